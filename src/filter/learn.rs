//! What a run learns from its leading records before it writes any.

use anyhow::Result;

use super::Options;
use crate::align::Engine;
use crate::cigar::Kind;
use crate::progress::say;
use crate::record::{self, Fields, Record, flag};
use crate::reduce::{Library, Orientation};
use crate::search::Search;
use crate::stream::{Joiner, Layout, Lead, Unit};
use crate::template::{Context, Settings, Worker};

/// Unaligned pairs are placed mate by mate first, this many records of them.
const TRIAL_RECORDS: usize = 2000;
const CONFIDENT_MAPQ: u8 = 20;

pub(super) fn is_rna(lead: &Lead) -> bool {
    lead.records().any(|record| record.cigar().flatten().any(|op| op.kind == Kind::Intron))
}

/// The orientation and insert of each confident pair, from its leftmost mate.
fn pairs<'a>(records: impl Iterator<Item = Record<'a>>) -> Vec<(Orientation, u32)> {
    let is_confident = |fields: &Fields| {
        let is_placed = fields.has(flag::PAIRED)
            && !fields.has(flag::UNMAPPED | flag::MATE_UNMAPPED)
            && fields.contig == fields.mate_contig;
        is_placed && fields.is_primary() && fields.template_len > 0 && fields.mapq >= CONFIDENT_MAPQ
    };
    let observe = |fields: Fields| match (fields.has(flag::REVERSE), fields.has(flag::MATE_REVERSE))
    {
        (false, true) => (Orientation::Fr, fields.template_len as u32),
        (true, false) => (Orientation::Rf, fields.template_len as u32),
        _ => (Orientation::Ff, fields.template_len as u32),
    };
    records.map(|record| record.fields).filter(is_confident).map(observe).collect()
}

pub(super) fn library(
    lead: &Lead,
    context: &Context,
    options: &Options,
    engine: &Engine,
) -> Result<Library> {
    let mut seen = pairs(lead.records());
    let is_unknown = seen.len() < Library::ENOUGH_PAIRS
        && (options.orientation.is_none() || options.insert.is_none());
    if is_unknown
        && context.search.is_some()
        && context.settings.realign
        && lead.records().any(|record| record.fields.has(flag::PAIRED))
    {
        let trial = Context {
            settings: Settings { recompute_mapq: true, ..context.settings.clone() },
            ..context.clone()
        };
        let layout = Layout {
            buffer_bytes: options.join_buffer_bytes,
            grouped: false,
            keep_sorted: false,
            must_ascend: false,
        };
        seen.clear();
        for unit in Joiner::new(
            [Unit::survey(lead.copy(TRIAL_RECORDS), i32::MAX as usize)].into_iter(),
            layout,
        ) {
            let (finished, _) = Worker::new(engine).process(&trial, &unit?)?;
            seen.extend(pairs(record::split(&finished.bytes).filter_map(Record::parse)));
        }
    }
    Ok(Library::learn(&seen, options.orientation, options.insert.clone()))
}

pub(super) fn warn_of_long_run(lead: &Lead, context: &Context, engine: &Engine, threads: usize) {
    let Some(Search::Exhaustive(_)) = context.search.as_deref() else { return };
    let (reads, bases) = lead
        .records()
        .fold((0.0, 0.0), |(reads, bases), record| (reads + 1.0, bases + record.seq_len as f64));
    let hours =
        2.0 * bases * context.reference.bases() as f64 / engine.rough_speed(threads) / 3600.0;
    let a_million = hours * 1e6 / reads;
    // A pipe does not tell how many reads will come.
    if lead.is_all && hours > 0.25 {
        say(format_args!(
            "warning: --exhaustive will take roughly {hours:.1} hours; --search is far faster"
        ));
    } else if !lead.is_all && a_million > 0.25 {
        say(format_args!(
            "warning: --exhaustive will take roughly {a_million:.1} hours for each million reads; --search is far faster"
        ));
    }
}
