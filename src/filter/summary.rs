//! A run's report in a few lines for people, on standard error.

use super::report::Report;
use crate::progress::say;
use crate::tally::{COUNTS, Count};

pub(super) fn print(report: &Report) {
    let (records, scored, seconds) =
        (report.tally[Count::Records], report.tally[Count::Scored], report.elapsed.as_secs_f64());
    say(format_args!(
        "{records} records, {scored} scored, in {seconds:.2} s on {}",
        report.backend
    ));
    let phrases = |wanted: &'static str| {
        let counted = COUNTS
            .iter()
            .filter(move |&&(count, group, ..)| group == wanted && report.tally[count] > 0);
        counted.map(|&(count, _, _, words)| (count, format!("{} {words}", report.tally[count])))
    };
    for (group, title) in
        [("changed", "changed"), ("skipped", "passed through"), ("held_back", "left unchanged")]
    {
        let phrases: Vec<String> = phrases(group).map(|(_, phrase)| phrase).collect();
        if !phrases.is_empty() {
            say(format_args!("{title}: {}", phrases.join(", ")));
        }
    }
    phrases("notes").for_each(|(count, phrase)| {
        say(format_args!("{}{phrase}", if count == Count::RivalInZs { "warning: " } else { "" }))
    });
    if let Some(trimmer) = report.context.survey.trimmer {
        say(format_args!("the header names {trimmer}, so clips were kept as with --keep-clips"));
    }
    if report.options.search.is_none() && scored > 0 {
        say("XS rests on the input's candidates alone; --search looks in the whole reference");
    }
}
