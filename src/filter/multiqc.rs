//! A run's report as MultiQC custom content: one file a section, merged across samples by id.

use std::path::{Path, PathBuf};

use serde_json::{Map, Value, json};

use crate::output::beside;
use crate::tally::{COUNTS, Count, MAX_MARGIN, Tally};

const SECTIONS: [&str; 5] = ["general", "changed", "skipped", "margin", "mapq"];

pub(crate) fn paths(prefix: &Path) -> [PathBuf; SECTIONS.len()] {
    SECTIONS.map(|name| beside(prefix, &format!(".swpipe_{name}_mqc.json")))
}

/// Every bin up to the last that is not empty, so that a line passes through the zeros.
fn points(histogram: &[u64]) -> Value {
    let used = histogram.iter().rposition(|&count| count > 0).map_or(1, |last| last + 1);
    histogram[..used].iter().enumerate().map(|(value, count)| json!([value, count])).collect()
}

pub(super) fn sections(sample: &str, tally: &Tally) -> [Value; SECTIONS.len()] {
    let in_group =
        |wanted: &'static str| COUNTS.iter().filter(move |(_, group, ..)| *group == wanted);
    let total = |group| in_group(group).map(|&(count, ..)| tally[count]).sum::<u64>();
    let percent = |count: u64| 100.0 * count as f64 / tally[Count::Records].max(1) as f64;
    let bars = |groups: &[&'static str], (rest, count): (&str, u64)| {
        let label = |key: &str, group: &str| {
            format!(
                "{}{}",
                if group == "held_back" { "held back: " } else { "" },
                key.replace('_', " ")
            )
        };
        let counts = groups
            .iter()
            .flat_map(|group| in_group(group))
            .map(|&(count, group, key, _)| (label(key, group), tally[count].into()));
        // The ordinary records come first, which gives them the calm colour.
        let ordinary = std::iter::once((rest.to_owned(), Value::from(count)));
        json!({ sample: Map::from_iter(ordinary.chain(counts)) })
    };
    let section = |index: usize,
                   plot: &str,
                   title: &str,
                   description: &str,
                   mut config: Value,
                   data: Value| {
        let id = format!("swpipe_{}", SECTIONS[index]);
        (config["id"], config["title"]) =
            (format!("{id}_plot").into(), format!("swpipe: {title}").into());
        json!({
            "id": id, "section_name": title, "description": description, "plot_type": plot, "pconfig": config, "data": data,
            "parent_id": "swpipe", "parent_name": "swpipe", "parent_description": "Exact rescoring and realignment of aligned reads.",
        })
    };
    let column = |title: &str, description: &str| json!({ "title": title, "description": description, "suffix": "%", "min": 0, "format": "{:,.2f}" });
    let unchanged = tally[Count::Records].saturating_sub(total("changed") + total("held_back"));
    let lines = |x: &str| json!({ "xlab": x, "ylab": "Primary records", "ymin": 0, "showlegend": true, "logswitch": true });
    [
        json!({
            "id": "swpipe_general",
            "namespace": "swpipe",
            "plot_type": "generalstats",
            "headers": {
                "swpipe_scored": column("Scored", "Records that swpipe scored"),
                "swpipe_changed": column("Realigned", "Records whose alignment swpipe changed"),
            },
            "data": { sample: { "swpipe_scored": percent(tally[Count::Scored]), "swpipe_changed": percent(total("changed")) } },
        }),
        section(
            1,
            "bargraph",
            "Changes",
            "Records by what happened to their alignment.",
            json!({ "ylab": "Records", "use_legend": true }),
            bars(&["changed", "held_back"], ("unchanged", unchanged)),
        ),
        section(
            2,
            "bargraph",
            "Scored and skipped",
            "Records that were scored, and by reason those that passed through unscored.",
            json!({ "ylab": "Records", "use_legend": true }),
            bars(&["skipped"], ("scored", tally[Count::Scored])),
        ),
        section(
            3,
            "linegraph",
            "Margin over the second best",
            &format!(
                "AS minus XS. A read near 0 fits another place as well. The ends, 0 and {MAX_MARGIN}, hold all beyond them."
            ),
            lines("AS - XS"),
            json!({ sample: points(&tally.margins) }),
        ),
        section(
            4,
            "linegraph",
            "MAPQ before and after",
            "The mapping quality of mapped primary records.",
            lines("MAPQ"),
            json!({ format!("{sample} before"): points(&tally.mapqs[0]), format!("{sample} after"): points(&tally.mapqs[1]) }),
        ),
    ]
}
