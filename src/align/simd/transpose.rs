//! Turns one sequence a lane into one vector a position.

use fearless_simd::{Select, Simd, SimdBase, u8x16};

use crate::align::contract::Span;

const TILE: usize = 16;
pub(super) const MAX_LANES: usize = 64;

/// One code for each lane.
pub(super) type Codes = [u8; MAX_LANES];

/// A sequence, and the position at which its lane starts it.
pub(super) type Source = (Span, usize);

/// Sets `out[k][lane]` to the lane's symbol at position `first + k`, or to `filler` where it has
/// none, for `count` positions.
#[inline(always)]
pub(super) fn transpose<S: Simd>(
    simd: S,
    codes: &[u8],
    sources: &[Source],
    (first, count): (usize, usize),
    filler: u8,
    out: &mut Vec<Codes>,
) {
    out.resize(out.len().max(count.next_multiple_of(TILE)), [0; MAX_LANES]);
    let fillers = u8x16::splat(simd, filler);
    let offsets = u8x16::from_fn(simd, |offset| offset as u8);
    for (block, sources) in sources.chunks(TILE).enumerate() {
        for (tile, out) in out.chunks_exact_mut(TILE).take(count.div_ceil(TILE)).enumerate() {
            let position = first + tile * TILE;
            let mut rows = [fillers; TILE];
            for (row, &(span, shift)) in rows.iter_mut().zip(sources) {
                let left = (span.len() + shift).saturating_sub(position).min(TILE);
                let at = (span.start as usize + position).wrapping_sub(shift);
                if position >= shift
                    && let Some(bytes) = codes.get(at..at + TILE)
                {
                    *row =
                        offsets.simd_lt(left as u8).select(u8x16::from_slice(simd, bytes), fillers);
                } else {
                    for offset in shift.saturating_sub(position)..left {
                        row[offset] = codes[at.wrapping_add(offset)];
                    }
                }
            }
            // Four perfect shuffles of sixteen rows transpose them.
            for _ in 0..4 {
                let old = rows;
                for k in 0..TILE / 2 {
                    (rows[2 * k], rows[2 * k + 1]) = old[k].interleave(old[k + TILE / 2]);
                }
            }
            for (row, out) in rows.iter().zip(out) {
                row.store_slice(&mut out[block * TILE..][..TILE]);
            }
        }
    }
}
