//! The banded layout: neighbouring cells of one row in 32-bit lanes, deletions by a prefix scan.

use fearless_simd::{Select, Simd, SimdBase};

use super::vector::{Table, load_codes, prefix_max};
use crate::align::banded::{Row, direction};
use crate::align::contract::UNREACHED;
use crate::scoring::Scoring;

/// Computes what [`crate::align::scalar::fill_row`] does. Equal pieces need only `PIECES` = 1.
#[inline(always)]
pub(super) fn fill<S: Simd, const PIECES: usize>(simd: S, scoring: &Scoring, row: Row) -> i32 {
    let lanes = S::i32s::LEN;
    let splat = |value: i32| S::i32s::splat(simd, value);
    let lane_numbers = S::i32s::from_fn(simd, |lane| lane as i32);
    let table = Table::new(simd, &scoring.table[usize::from(row.symbol)]);
    let (zero, unreached, start) = (splat(0), splat(UNREACHED), splat(row.start));
    let mut carried = scoring.gaps.map(|gap| row.left - gap.first());
    let mut top = unreached;

    for j in (0..row.width).step_by(lanes) {
        let cells = j..j + lanes;
        let corner = S::i32s::from_slice(simd, &row.corners[cells.clone()]);
        let aligned =
            corner.max(start) + table.get::<i32>(load_codes::<S, i32>(simd, &row.target[j..]));
        let (mut stem, mut stem_source, mut insertions) =
            (aligned.max(unreached), zero, [zero; PIECES]);
        for (piece, insertion) in insertions.iter_mut().enumerate() {
            *insertion = S::i32s::from_slice(simd, &row.insertions_in[piece][cells.clone()]);
            stem_source = insertion
                .simd_gt(stem)
                .select(splat((piece as i32 + 1) << direction::STEM_SOURCE), stem_source);
            stem = stem.max(*insertion);
        }
        let (mut score, mut source, mut bits) = (stem, zero, stem_source);
        for (piece, insertion) in insertions.into_iter().enumerate() {
            let gap = scoring.gaps[piece];
            let (opening, extend) = (stem - gap.open, splat(gap.extend));
            let decay = [extend, extend << 1, extend << 2, extend << 3, extend << 4];
            let leaving = prefix_max(opening - extend, &decay, UNREACHED);
            let deletion = leaving
                .shift_elements_right::<1>(UNREACHED)
                .max(splat(carried[piece]) - lane_numbers * extend);
            carried[piece] = leaving[lanes - 1].max(carried[piece] - lanes as i32 * gap.extend);
            (insertion.max(opening) - extend)
                .store_slice(&mut row.insertions_out[piece][cells.clone()]);

            source = deletion
                .simd_gt(score)
                .select(splat((piece as i32 + 1) << direction::SOURCE), source);
            score = score.max(deletion);
            bits |= insertion
                .simd_gt(opening)
                .select(splat(1 << direction::INSERTION_GOES_ON << piece), zero);
            bits |= deletion
                .simd_gt(opening)
                .select(splat(1 << direction::DELETION_GOES_ON << piece), zero);
        }
        score.store_slice(&mut row.scores[cells.clone()]);
        aligned.store_slice(&mut row.aligned[cells.clone()]);
        top = lane_numbers.simd_lt((row.width - j) as i32).select(top.max(aligned), top);
        if let Some(directions) = row.directions.get_mut(cells) {
            let bits = bits | source;
            directions.iter_mut().zip(bits.as_slice()).for_each(|(byte, &bits)| *byte = bits as u8);
        }
    }
    top.reduce_max()
}
