//! A tally as it stands in the JSON of `--stats`.

use serde_json::{Value, json};

use crate::tally::{COUNTS, Tally};

const HISTOGRAMS: [&str; 3] = ["as_minus_xs", "mapq_before", "mapq_after"];

pub(super) fn write(tally: &Tally, stats: &mut Value) {
    for &(count, group, key, _) in COUNTS {
        if !stats[group].is_object() {
            stats[group] = json!({});
        }
        stats[group][key] = tally[count].into();
    }
    let Tally { margins, mapqs: [before, after], .. } = tally;
    // Only the bins that are not empty are written, as `[value, count]`.
    let bins = |histogram: &Vec<u64>| {
        let bins = histogram.iter().enumerate().filter(|(_, count)| **count > 0);
        Value::from_iter(bins.map(|(value, count)| json!([value, count])))
    };
    stats["histograms"] =
        Value::from_iter(HISTOGRAMS.into_iter().zip([margins, before, after].map(bins)));
}

/// A count that an earlier version did not have is zero.
pub(super) fn read(stats: &Value) -> Option<Tally> {
    stats["records"]["total"].as_u64()?;
    let mut tally = Tally::default();
    for &(count, group, key, _) in COUNTS {
        tally[count] = stats[group].get(key).map_or(Some(0), Value::as_u64)?;
    }
    let Tally { margins, mapqs: [before, after], .. } = &mut tally;
    for (name, histogram) in HISTOGRAMS.into_iter().zip([margins, before, after]) {
        for bin in stats["histograms"][name].as_array()? {
            *histogram.get_mut(usize::try_from(bin[0].as_u64()?).ok()?)? = bin[1].as_u64()?;
        }
    }
    Some(tally)
}
