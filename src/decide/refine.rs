//! `realign` inside each record's window: a strictly better alignment, or else gaps moved left.

use anyhow::Result;
use rustc_hash::FxHashMap;

use super::facts::Facts;
use super::gate::{self, Change};
use super::outcome::{Action, Outcome, Outcomes};
use crate::align::{self, Alignment, Backend, Picked};
use crate::cigar::{self, Kind, Op};
use crate::handle::Handle;
use crate::record::flag;
use crate::scoring::N;
use crate::template::RecordId;
use crate::window::{Freedom, Path, PlacementId, Stretch, Windows};

pub(super) fn refine(
    facts: Facts,
    windows: &mut Windows,
    backend: &mut dyn Backend,
    outcomes: &mut Outcomes,
) -> Result<()> {
    let mut better = better_alignments(facts, windows, backend, outcomes)?;
    for id in outcomes.handles() {
        let Some(placement) = outcomes[id].placement else { continue };
        settle(facts, (id, placement), better.remove(&id), windows, &mut outcomes[id])?;
    }
    Ok(())
}

/// The best alignment in each record's window, where it beats the record's own.
fn better_alignments(
    facts: Facts,
    windows: &Windows,
    backend: &mut dyn Backend,
    outcomes: &Outcomes,
) -> Result<FxHashMap<RecordId, Alignment>> {
    let settings = &facts.context.settings;
    let batch = windows.batch(settings.realign_mode());
    let (mut whole, mut banded, mut to_beat) = (Picked::default(), Picked::default(), Vec::new());
    for (id, outcome) in outcomes.iter() {
        let Some(placement) = outcome.placement.map(|id| &windows[id]) else { continue };
        match (placement.better_alignment_job(batch.mode), placement.freedom) {
            (Some(job), Freedom::Band(reach)) => {
                banded.add(id.index(), placement.band_job(reach, settings.pad, windows.arena));
                to_beat.push(job.min_score);
            }
            (Some(job), _) => whole.add(id.index(), job),
            (None, _) => {}
        }
    }
    let improved = whole.ended(backend.ends(batch, &whole.jobs)?);
    let ids = improved.indices.iter().map(|&index| RecordId::at(index));
    let mut better = FxHashMap::from_iter(ids.zip(align::paths(backend, batch, &improved.jobs)?));
    for (number, traced) in backend.trace(batch, &banded.jobs)?.into_iter().enumerate() {
        if let Some(mut alignment) = traced.filter(|found| found.score >= to_beat[number]) {
            let job = &banded.jobs[number];
            align::shift_gaps_left(batch, job.query, job.target, &mut alignment);
            better.insert(RecordId::at(banded.indices[number]), alignment);
        }
    }
    Ok(better)
}

/// Gives the record its final CIGAR, if that differs from its placement's and the gate allows it.
fn settle(
    facts: Facts,
    (id, own): (RecordId, PlacementId),
    better: Option<Alignment>,
    windows: &mut Windows,
    outcome: &mut Outcome,
) -> Result<()> {
    let (from, record) = (&windows[own], &facts.record(id).record);
    let has_moved = outcome.action != Action::Kept;
    let better = better.map(|found| (Action::Realigned, from.site.stretch(&found), found.cigar));
    let better = better.filter(|(_, to, _)| {
        !record.fields.has(flag::SECONDARY)
            || has_moved
            || gate::check(facts, windows, id, Change::Slide { from, to }).is_ok()
    });
    let proposal = better.or_else(|| {
        // A new placement is written anew even if no gap moves, for its = and X.
        let unchanged = || from.parts(windows.arena).core.to_vec();
        let ops = from.left_aligned(&facts.context.settings, windows.arena);
        Some((
            Action::LeftAligned,
            from.walk.whole.clone(),
            ops.or_else(|| has_moved.then(unchanged))?,
        ))
    });
    let Some((action, to, ops)) = proposal else { return Ok(()) };
    match gate::check(facts, windows, id, Change::Realign { from, to: &to }) {
        Ok(()) => {
            let placement = place(facts, (id, own), &to, ops, windows)?;
            outcome.take(action, placement, windows, &facts.context.contigs);
        }
        Err(reason) => outcome.hold(reason),
    }
    Ok(())
}

/// Adds the placement of an alignment in the window of `own`, spelled in the record's style.
fn place(
    facts: Facts,
    (id, own): (RecordId, PlacementId),
    to: &Stretch,
    mut ops: Vec<Op>,
    windows: &mut Windows,
) -> Result<PlacementId> {
    let mut kinds = facts.record(id).record.cigar().flatten().map(|op| op.kind);
    if kinds.any(|kind| matches!(kind, Kind::Equal | Kind::Different)) {
        let (query, target) = windows[own].codes_from(to, windows.arena);
        ops = cigar::spell_out(&ops, |i, j| query[i] != N && query[i] & 3 == target[j]);
    }
    let (site, first) = (&windows[own].site, windows.arena.cigars.len());
    let (contig, strand, core) = (site.contig, site.strand.clone(), first..first + ops.len());
    windows.arena.cigars.extend(ops);
    let path = Path { contig, position: to.reference.start, offset: to.query.start, core };
    windows.add(path, strand, None)
}
