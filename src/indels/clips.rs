//! Piles of clips at one position, their consensus, and the overlap of two that face each other.

use std::cmp::Reverse;

use super::evidence::{Clip, Fragment};
use crate::scoring::N;

/// The most different sequences that are followed up at one position, which bounds the effort.
const MAX_PILES: usize = 4;
/// The longest clips of a pile make its consensus, up to this many.
const MAX_VOTERS: usize = 24;
/// Two facing piles must share this many bases.
const MIN_OVERLAP: usize = 14;

/// Clips at one position that agree.
pub(super) struct Pile {
    pub position: i64,
    pub is_right: bool,
    /// The consensus from inside the alignment outwards, and how much of it was aligned.
    pub tail: Vec<u8>,
    pub aligned: usize,
    pub shift: Option<i64>,
    pub fragments: Vec<Fragment>,
}

/// Sorts clips into piles. Also returns the number of positions that had more than are followed up.
pub(super) fn pile_up(mut clips: Vec<Clip>) -> (Vec<Pile>, u64) {
    clips.sort_unstable_by(|a, b| {
        let key = |clip: &Clip| (clip.position, clip.is_right, Reverse(clip.clipped.len()));
        key(a).cmp(&key(b)).then_with(|| a.cmp(b))
    });
    let (mut piles, mut crowded) = (Vec::new(), 0);
    for clips in clips.chunk_by(|a, b| (a.position, a.is_right) == (b.position, b.is_right)) {
        let mut rest = Vec::from_iter(clips);
        for _ in 0..MAX_PILES {
            let Some(first) = commonest(&rest) else { break };
            let members;
            (members, rest) = rest
                .into_iter()
                .partition::<Vec<_>, _>(|clip| agree(&clip.clipped, &first.clipped, 6));
            let voters = &members[..members.len().min(MAX_VOTERS)];
            let mut tail = consensus(voters.iter().map(|clip| &clip.aligned[..]));
            let aligned = tail.len();
            tail.reverse();
            tail.extend(consensus(voters.iter().map(|clip| &clip.clipped[..])));
            piles.push(Pile {
                position: first.position,
                is_right: first.is_right,
                tail,
                aligned,
                shift: members.iter().find_map(|clip| clip.shift),
                fragments: members.iter().map(|clip| clip.fragment).collect(),
            });
        }
        crowded += u64::from(!rest.is_empty());
    }
    (piles, crowded)
}

/// The longest of the clips that start as most do, so that odd ones cannot crowd those out.
fn commonest<'a>(clips: &[&'a Clip]) -> Option<&'a Clip> {
    let mut starts = Vec::from_iter(
        clips.iter().enumerate().map(|(index, clip)| (clip.clipped.first_chunk::<6>(), index)),
    );
    starts.sort_unstable();
    let most = starts
        .chunk_by(|a, b| a.0 == b.0)
        .max_by_key(|alike| (alike.len(), Reverse(alike[0].1)))?;
    Some(clips[most[0].1])
}

/// Whether no more than one in `rarity` of their common bases differ.
fn agree(a: &[u8], b: &[u8], rarity: usize) -> bool {
    let differ = |&(&a, &b): &(&u8, &u8)| a != b && a != N && b != N;
    rarity * a.iter().zip(b).filter(differ).count() <= a.len().min(b.len())
}

fn consensus<'a>(rows: impl Iterator<Item = &'a [u8]>) -> Vec<u8> {
    let mut counts: Vec<[u8; 5]> = Vec::new();
    for row in rows {
        counts.resize(counts.len().max(row.len()), [0; 5]);
        counts.iter_mut().zip(row).for_each(|(counts, &code)| counts[usize::from(code)] += 1);
    }
    let commonest = |counts: &[u8; 5]| {
        (0..N)
            .filter(|&code| counts[usize::from(code)] > 0)
            .max_by_key(|&code| counts[usize::from(code)])
    };
    counts.iter().map(|counts| commonest(counts).unwrap_or(N)).collect()
}

/// The pile of right clips, continued by the pile of left clips that its tail runs into. Together
/// they cross an insertion that is longer than any one clip.
pub(super) fn join_facing(right: &Pile, left: &Pile) -> Option<Pile> {
    let (before, after) = (&right.tail, Vec::from_iter(left.tail.iter().rev().copied()));
    let fits = |&overlap: &usize| agree(&before[before.len() - overlap..], &after[..overlap], 14);
    let mut overlaps = (MIN_OVERLAP..=before.len().min(after.len())).filter(fits);
    // In a repeat several fit, and the insertion's length is then unknown.
    let overlap = overlaps.next().filter(|_| overlaps.next().is_none())?;
    // Each tail is least sure at its far end, where few clips reach.
    let tail = [&before[..before.len() - overlap / 2], &after[overlap - overlap / 2..]].concat();
    let shift = (left.position - right.position) - (tail.len() - left.aligned) as i64
        + right.aligned as i64;
    let fragments = [&right.fragments[..], &left.fragments].concat();
    (tail.len() > right.aligned).then_some(Pile { tail, shift: Some(shift), fragments, ..*right })
}
