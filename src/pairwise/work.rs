//! One batch of the command: from sequences to lines of output.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::aligner::Aligner;
use super::batches::{Held, Targets, Work};
use super::hits::Hit;
use super::options::Options;
use super::orientation::{self, Orientations};
use super::render::Row;
use super::sequences::{Sequence, Sequences};
use super::strand::reverse_complement;
use crate::pipeline::Buffer;

#[derive(Default)]
pub(super) struct Effort {
    pub queries: usize,
    pub cells: usize,
    /// Summed over threads: in the backend's calls, and of that on a device.
    pub aligning: Duration,
    pub on_device: Duration,
    pub orientations: Orientations,
}

impl Effort {
    pub fn add(&mut self, other: &Self) {
        self.queries += other.queries;
        self.cells += other.cells;
        self.aligning += other.aligning;
        self.on_device += other.on_device;
        self.orientations.sampled += other.orientations.sampled;
        self.orientations.reversed += other.orientations.reversed;
    }
}

/// `files` names the queries' file and the targets'.
pub(super) fn answer(
    aligner: &mut Aligner,
    Work { queries, targets, before, cells }: Work,
    options: &Options,
    files: &[String; 2],
) -> Result<(Buffer, Effort)> {
    let coded = aligner.queries(queries.encode(&options.scheme, &files[0])?);
    let (held, first, step) = match targets {
        Targets::Own(sequences) => {
            let panel = Arc::new(sequences.encode(&options.scheme, &files[1])?);
            (Arc::new(Held { panel, sequences }), 0, 1)
        }
        Targets::InTurn(held) => (held, before, 1),
        Targets::Lone(held) | Targets::All(held) => (held, 0, 0),
    };
    let Held { sequences, panel } = &*held;
    let mut finder = aligner.finder(&coded, panel);
    let (started, on_device) = (Instant::now(), finder.backend.device_time());
    let (mut hits, mut runners_up) = (Vec::new(), Vec::new());
    if let Some(top) = options.top {
        for ranking in finder.ranked(top.saturating_add(1), options.min_score)? {
            for (place, &hit) in ranking.iter().enumerate().take(top) {
                hits.push(hit);
                runners_up.push(ranking.get(place + 1).copied());
            }
        }
    } else {
        hits = finder.pairs(|query| first + step * query)?;
        hits.retain(|hit| options.min_score.is_none_or(|least| hit.score() >= least));
    }
    let alignments = finder.alignments(&hits, options.layout.report.has_path())?;
    let mut effort = Effort {
        queries: queries.len(),
        cells,
        aligning: started.elapsed(),
        on_device: finder.backend.device_time().saturating_sub(on_device),
        orientations: Orientations::default(),
    };
    if options.watches_strand {
        let own_target = (step > 0).then_some(first);
        effort.orientations =
            orientations(options, before, &hits, [&queries, sequences], own_target);
    }

    let mut out = Buffer::default();
    for (index, (hit, alignment)) in hits.iter().zip(&alignments).enumerate() {
        let (mut query, letters, qualities) =
            (queries.get(hit.query), &mut Vec::new(), &mut Vec::new());
        if hit.is_reverse {
            *letters = reverse_complement(query.letters);
            qualities.extend(query.qualities.iter().rev());
            query = Sequence { name: query.name, letters, qualities };
        }
        let named = |hit: Hit| (sequences.get(hit.target).name, hit.score());
        let row = Row {
            query,
            target: sequences.get(hit.target),
            alignment,
            columns: finder.columns(hit, alignment),
            is_reverse: hit.is_reverse,
            is_secondary: index > 0 && hits[index - 1].query == hit.query,
            second: runners_up.get(index).copied().flatten().map(named),
        };
        row.write(options.layout, &mut out)?;
    }
    Ok((out, effort))
}

/// `own_target` is that of the first query, if each has its own.
fn orientations(
    options: &Options,
    before: usize,
    hits: &[Hit],
    [queries, targets]: [&Sequences; 2],
    own_target: Option<usize>,
) -> Orientations {
    let letters = |query: usize| queries.get(query).letters;
    // A query that has half of a perfect score cannot do far better.
    let is_poor = |&query: &usize| {
        let best = hits.get(hits.partition_point(|hit| hit.query < query));
        let perfect = letters(query).len() as i64 * i64::from(options.scheme.scoring.best);
        best.is_none_or(|hit| hit.query != query || 2 * i64::from(hit.score()) < perfect)
    };
    let sample = Vec::from_iter(orientation::sample(before, queries.len()));
    let poor = sample.iter().copied().filter(is_poor);
    let reversed = match own_target {
        Some(first) => poor
            .map(|query| {
                let (letters, target) = (letters(query), first + query);
                orientation::count_reversed(&[letters], letters.len(), targets, target..target + 1)
            })
            .sum(),
        None => {
            let poor = Vec::from_iter(poor.map(letters));
            orientation::count_reversed(&poor, queries.letters(), targets, 0..targets.len())
        }
    };
    Orientations { sampled: sample.len(), reversed }
}
