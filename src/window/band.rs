//! The band in which a long query is aligned: around its input path, and on into its clips.

use std::ops::Range;

use crate::align::UNREACHED;
use crate::cigar::{self, Op};
use crate::scoring::Scoring;

/// The band leaves a clip once the score has dropped by this many matches.
const DROP_IN_MATCHES: i32 = 100;

/// How many bases of a clip the band covers. Both sequences run away from the alignment's end.
pub(super) fn reach_into_clip(
    scoring: &Scoring,
    clip: impl Iterator<Item = u8>,
    flank: impl Fn(usize) -> Option<u8>,
    pad: usize,
) -> usize {
    // Entry k is diagonal k - pad, with one more that stays outside the band.
    let mut scores = vec![UNREACHED; 2 * pad + 2];
    let mut insertions = vec![[UNREACHED; 2]; scores.len()];
    for (length, score) in scores[pad..=2 * pad].iter_mut().enumerate() {
        *score = -scoring.gap(length) as i32;
    }
    let grown = |gap: [i32; 2], from: i32| {
        [0, 1].map(|piece| {
            gap[piece].max(from - scoring.gaps[piece].open) - scoring.gaps[piece].extend
        })
    };
    // Entry row + k is the flank's base on diagonal k - pad.
    let mut bases = Vec::from_iter((0..2 * pad).map(|k| k.checked_sub(pad).and_then(&flank)));
    let mut best = 0;
    let rows = clip.enumerate().take_while(|&(row, symbol)| {
        bases.push(flank(row + pad));
        let (mut top, mut deletion) = (UNREACHED, [UNREACHED; 2]);
        for (k, base) in bases[row..].iter().enumerate() {
            let aligned = base.map_or(UNREACHED, |other| scores[k] + scoring.column(symbol, other));
            insertions[k] = grown(insertions[k + 1], scores[k + 1]);
            let stem = insertions[k].into_iter().fold(aligned.max(UNREACHED), i32::max);
            scores[k] = deletion.into_iter().fold(stem, i32::max);
            deletion = grown(deletion, scores[k]);
            top = top.max(scores[k]);
        }
        best = best.max(top);
        top >= best - DROP_IN_MATCHES * scoring.best
    });
    rows.count()
}

/// The columns of each row. `core` starts at `start`, a row and a column; the band runs on for
/// `reach` rows before and after it, and rows beyond those are empty.
pub(super) fn around(
    core: &[Op],
    start: (usize, usize),
    reach: [usize; 2],
    (rows, columns): (usize, usize),
    pad: usize,
) -> Vec<Range<u32>> {
    let first_row = start.0 - reach[0];
    // The column at which the path enters each row, and at which it leaves the last.
    let mut path: Vec<i32> =
        (-(reach[0] as i32)..0).map(|offset| start.1 as i32 + offset).collect();
    for (op, _, column) in cigar::steps(core).filter(|(op, ..)| op.kind.consumes_query()) {
        path.extend(
            (0..op.len())
                .map(|k| (start.1 + column + k * usize::from(op.kind.is_aligned())) as i32),
        );
    }
    let end = start.1 + cigar::target_len(core);
    path.extend((end..=end + reach[1]).map(|column| column as i32));

    // A gap may move `pad` rows as well as `pad` columns, so the band is square around it.
    let (pad, covered) = (pad.max(1), path.len() - 1);
    let inside = |column: i32| column.clamp(0, columns as i32) as u32;
    let mut band = vec![0..0; first_row];
    band.extend((0..covered).map(|row| {
        let low = (path[row] - pad as i32).min(path[row.saturating_sub(pad)]);
        let high = (path[row] + pad as i32).max(path[covered.min(row + pad)]);
        inside(low)..inside(high + 1)
    }));
    let last = band.last().map_or(0, |row| row.end);
    band.resize(rows, last..last);
    band
}
