//! The report of a run: a few lines for people, and JSON for programs (docs/stats.md).

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use serde_json::{Value, json};

use super::{Options, SearchKind, multiqc};
use crate::align::Engine;
use crate::header::Header;
use crate::output::{Output, beside, is_standard};
use crate::progress::say;
use crate::tally::{COUNTS, Count, Tally};
use crate::template::Context;

pub(super) struct Summary<'a> {
    pub options: &'a Options,
    pub context: &'a Context,
    pub header: &'a Header,
    pub engine: &'a Engine,
    pub trimmer: Option<&'static str>,
    pub tally: Tally,
    pub device_time: Duration,
    pub elapsed: Duration,
}

/// The bins that are not empty, as `[value, count]`.
pub(super) fn bins(histogram: &[u64]) -> Value {
    histogram
        .iter()
        .enumerate()
        .filter(|(_, count)| **count > 0)
        .map(|(value, count)| json!([value, count]))
        .collect()
}

impl Summary<'_> {
    /// The name that the user gave, else the header's, else a file's.
    pub fn sample(&self) -> String {
        let Options { sample, output, input, multiqc, .. } = self.options;
        let paths = multiqc.iter().chain([output, input]).filter(|path| !is_standard(path));
        let of_file = paths
            .filter_map(|path| path.file_stem())
            .map(|stem| stem.to_string_lossy().into_owned())
            .next();
        sample
            .clone()
            .or_else(|| self.header.sample())
            .or(of_file)
            .unwrap_or_else(|| "stdin".into())
    }

    fn json(&self) -> Value {
        let search = self.options.search.as_ref().map(|kind| {
            if matches!(kind, SearchKind::Exhaustive) { "exhaustive" } else { "seeded" }
        });
        let library = self.context.library.as_ref().map(|library| {
            json!({ "orientation": format!("{:?}", library.orientation).to_lowercase(), "insert": [library.insert.start(), library.insert.end()] })
        });
        let mut report = json!({
            "version": env!("CARGO_PKG_VERSION"),
            "command": if self.context.settings.realign { "realign" } else { "rescore" },
            "sample": self.sample(),
            "backend": self.engine.description(),
            "threads": self.options.compute.threads,
            "seconds": self.elapsed.as_secs_f64(),
            "device_seconds": self.device_time.as_secs_f64(),
            "search": search,
            "keep_clips": self.context.settings.keep_clips,
            "library": library,
        });
        for &(count, group, key, _) in COUNTS {
            report[group][key] = self.tally[count].into();
        }
        let Tally { margins, mapqs: [before, after], .. } = &self.tally;
        report["histograms"] = json!({ "as_minus_xs": bins(margins), "mapq_before": bins(before), "mapq_after": bins(after) });
        report
    }

    pub fn print(&self) {
        self.engine
            .warning()
            .into_iter()
            .for_each(|warning| say(format_args!("warning: {warning}")));
        if self.options.quiet {
            return;
        }
        let (records, scored, seconds) =
            (self.tally[Count::Records], self.tally[Count::Scored], self.elapsed.as_secs_f64());
        say(format_args!(
            "{records} records, {scored} scored, in {seconds:.2} s on {}",
            self.engine.description()
        ));
        let phrases = |wanted: &'static str| {
            let counted = COUNTS
                .iter()
                .filter(move |&&(count, group, ..)| group == wanted && self.tally[count] > 0);
            counted.map(|&(count, _, _, words)| (count, format!("{} {words}", self.tally[count])))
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
            say(format_args!(
                "{}{phrase}",
                if count == Count::RivalInZs { "warning: " } else { "" }
            ))
        });
        if let Some(trimmer) = self.trimmer {
            say(format_args!(
                "the header names {trimmer}, so clips were kept as with --keep-clips"
            ));
        }
        if self.options.search.is_none() && scored > 0 {
            say("XS rests on the input's candidates alone; --search looks in the whole reference");
        }
    }
}

/// The report files, opened before the run so that a bad path fails at once.
pub(super) struct Reports {
    stats: Option<Output>,
    multiqc: Vec<Output>,
}

impl Reports {
    pub fn create(options: &Options, inputs: &[&Path]) -> Result<Self> {
        let section = |prefix: &PathBuf, name: &str| {
            Output::create(&beside(prefix, &format!(".swpipe_{name}_mqc.json")), inputs)
        };
        let sections = options
            .multiqc
            .iter()
            .flat_map(|prefix| multiqc::SECTIONS.map(|name| section(prefix, name)));
        let stats = options.stats.as_ref().map(|path| Output::create(path, inputs)).transpose()?;
        Ok(Self { stats, multiqc: sections.collect::<Result<_>>()? })
    }

    /// Returns the files, to be finished once the main output is.
    pub fn write(self, summary: &Summary) -> Result<Vec<Output>> {
        let stats = self.stats.map(|output| (output, summary.json()));
        let write = |(mut output, report): (Output, Value)| {
            output.write(format!("{report:#}\n").as_bytes()).map(|()| output)
        };
        stats
            .into_iter()
            .chain(self.multiqc.into_iter().zip(multiqc::sections(summary)))
            .map(write)
            .collect()
    }
}
