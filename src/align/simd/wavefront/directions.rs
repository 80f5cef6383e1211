//! What a traceback needs of a wavefront.

use fearless_simd::{Select, Simd, SimdBase};

use super::cursor::MAX_HEIGHT;
use crate::align::simd::vector::{Lane, Vector, splat};

/// The direction bits of a band. They are right for every cell that scores more than a fresh
/// start, and a best path has no others.
#[derive(Default)]
pub(in crate::align::simd) struct Directions {
    bits: Vec<u8>,
    /// For each anti-diagonal, where in `bits` its row 0 would be.
    origins: Vec<usize>,
    len: usize,
}

impl Directions {
    pub(super) fn start(&mut self, cells: usize) {
        self.bits.resize(cells + MAX_HEIGHT, 0);
        self.origins.clear();
        self.len = 0;
    }

    /// Room for the next anti-diagonal, and for the lanes past it.
    #[inline(always)]
    pub(super) fn add(&mut self, first_row: usize, height: usize) -> &mut [u8] {
        self.origins.push(self.len.wrapping_sub(first_row));
        self.len += height;
        &mut self.bits[self.len - height..][..MAX_HEIGHT]
    }

    pub fn get(&self, row: usize, column: usize) -> u8 {
        self.bits[self.origins[row + column].wrapping_add(row)]
    }
}

/// The direction bits of one vector's cells. Without a traceback the compiler drops all this.
pub(super) struct Choices<S: Simd, T: Lane> {
    pub bits: Vector<S, T>,
}

impl<S: Simd, T: Lane> Choices<S, T> {
    #[inline(always)]
    pub fn new(simd: S) -> Self {
        Self { bits: splat::<S, T>(simd, 0) }
    }

    #[inline(always)]
    pub fn note_source(
        &mut self,
        gap: Vector<S, T>,
        so_far: Vector<S, T>,
        piece: usize,
        shift: u8,
    ) {
        let others = if piece == 0 { self.bits } else { self.bits & T::wrap(!(3 << shift)) };
        let source = others | T::wrap((piece as i32 + 1) << shift);
        self.bits = gap.simd_gt(so_far).select(source, self.bits);
    }

    #[inline(always)]
    pub fn note_flag(&mut self, extended: Vector<S, T>, opened: Vector<S, T>, bit: u8) {
        self.bits = extended.simd_gt(opened).select(self.bits | T::wrap(1 << bit), self.bits);
    }
}
