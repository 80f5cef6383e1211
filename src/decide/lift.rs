//! Turns a read's alignment to a haplotype into one to the reference, and joins it to the ends of
//! the read's own alignment that the indels do not touch.

use std::ops::Range;

use super::ends;
use super::trial::{SCORING, Trial};
use crate::indels::{Haplotype, Indel};
use crate::reference::Reference;
use crate::scoring::{N, ungraded};
use crate::window::{Block, Blocks};

/// A read must reach this far past both sides of an indel that no other read was seen to carry.
const FLANK_OF_KNOWN: i64 = 4;
/// Where the rest of an end stays unexplained, fewer bases than this may fit an indel by chance.
const BEFORE_A_CLIP: i64 = 6;
/// What the bases that are newly clipped in an insertion may have scored on the reference.
const MOST_FIT_LOST: i32 = 5;
/// With fewer bases on the reference, a read is not worth placing anew.
const MIN_ALIGNED: i64 = 30;

/// `alignment` is of the trial's bases to the haplotype. `None` if it is not to be taken.
pub(super) fn to_reference(
    own: &Blocks,
    trial: &Trial,
    (haplotype, alignment): (&Haplotype, &Blocks),
    fragment: Range<i64>,
    (reference, contig): (&Reference, usize),
) -> Option<Blocks> {
    let alignment = ends::clip_at_gaps_near_ends(alignment);
    let covered = alignment.positions();
    let is_clipped = [
        alignment.offsets().start > trial.offsets.start,
        alignment.offsets().end < trial.offsets.end,
    ];
    let is_vouched_for = |&(at, indel): &(i64, Indel)| {
        let past = at + indel.inserted.len() as i64;
        // The bases on each side that the reference cannot explain, and those beyond the indel.
        let telling = [past - covered.start, covered.end - at - indel.slide];
        let flanks = [at - covered.start, covered.end - past - indel.slide];
        (0..2).all(|side| {
            (!is_clipped[side] || telling[side] >= BEFORE_A_CLIP)
                && (indel.is_discovered || flanks[side] >= FLANK_OF_KNOWN)
        })
    };
    haplotype.indels.iter().all(is_vouched_for).then_some(())?;

    let mut new = haplotype.lift(&alignment);
    let mut in_insertion =
        [covered.start, covered.end - 1].map(|end| haplotype.insertion_at(end).is_some());
    // A read that starts inside a tandem duplication may have more bases in the first copy.
    if let Some((place, indel)) = haplotype.insertion_at(covered.start) {
        let first = *alignment.first()?;
        let in_first_copy = Block {
            position: indel.position + place,
            len: first.len.min(indel.slide - place),
            ..first
        };
        if in_first_copy.len > new.columns() {
            (new, in_insertion[1]) = (Blocks::from_iter([in_first_copy]), true);
        }
    }
    if in_insertion[1] {
        // The inserted bases may start as the reference goes on.
        let (offset, position) = (new.offsets().end, new.positions().end);
        let matches = |&k: &i64| {
            let code = trial
                .query
                .get((offset + k - trial.offsets.start) as usize)
                .map_or(N, |&code| ungraded(code));
            code != N
                && ((position + k) as usize) < reference.contigs[contig].len
                && code == reference.code(contig, (position + k) as usize)
        };
        let more = Block { offset, position, len: (0..).take_while(matches).count() as i64 };
        new = new.iter().copied().chain([more]).collect();
    }
    (new.columns() >= MIN_ALIGNED).then_some(())?;
    let new = ends::within_fragment(&new, &fragment);

    // Bases that fit the reference well are not clipped away for an insertion that fits them too.
    let fit = |block: Block| {
        let column = |k: i64| {
            SCORING.column(
                trial.query[(block.offset + k - trial.offsets.start) as usize],
                reference.code(contig, (block.position + k) as usize),
            )
        };
        (0..block.len).map(column).sum::<i32>()
    };
    let lost = [trial.offsets.start..new.offsets().start, new.offsets().end..trial.offsets.end];
    let loses_fit = |(side, lost): (bool, Range<i64>)| {
        side && own.within(lost).map(fit).sum::<i32>() > MOST_FIT_LOST
    };
    (!in_insertion.into_iter().zip(lost).any(loses_fit) || own.len() > 1).then_some(())?;

    let is_read_end =
        [trial.offsets.start <= own.offsets().start, trial.offsets.end >= own.offsets().end];
    let joined = join_start(own, &new, in_insertion[0], is_read_end[0])?;
    Some(
        join_start(&own.mirrored(), &joined.mirrored(), in_insertion[1], is_read_end[1])?
            .mirrored(),
    )
}

/// `new` with the start of `own`, unless an indel has changed that start.
fn join_start(own: &Blocks, new: &Blocks, in_insertion: bool, is_read_end: bool) -> Option<Blocks> {
    let first = *new.first()?;
    match own.shared(new).first().filter(|shared| !in_insertion && shared.offset < first.end()) {
        Some(shared) => Some(
            own.within(i64::MIN..shared.offset)
                .chain(new.within(shared.offset..i64::MAX))
                .collect(),
        ),
        None => is_read_end.then(|| new.clone()),
    }
}
