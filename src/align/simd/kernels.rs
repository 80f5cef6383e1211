//! Calls each layout with the instructions that the CPU has.

use fearless_simd::{Level, Simd, SimdBase, dispatch};

use super::bytes::Native;
use super::lanes::{self, DNA, DNA_BY_QUALITY, Group, SHARED_QUERY, Scale};
use super::strips::{self, Matrices, OVERHANG};
use super::transpose::{Codes, MAX_LANES, transpose};
use super::vector::Lane;
use super::wavefront::{self, Directions};
use super::{bound, row, striped};
use crate::align::banded::Row;
use crate::align::contract::*;
use crate::cpu::Vectors;
use crate::scoring::{Scoring, Substitution};

/// Runs a kernel at `level`, with a last const parameter for the number of gap pieces.
/// Each expansion is a function of its own, which keeps register allocation local.
macro_rules! with_pieces {
    ($level:expr, $scoring:expr, $($kernel:ident)::+[$($parameter:tt),*]($($argument:expr),*)) => {
        if $scoring.two_piece() {
            dispatch!($level, simd => $($kernel)::+::<_, $($parameter,)* 2>(simd, $($argument),*))
        } else {
            dispatch!($level, simd => $($kernel)::+::<_, $($parameter,)* 1>(simd, $($argument),*))
        }
    };
}

/// Runs a kernel of the strip layout on the widest unit that a backend has.
macro_rules! on_bytes {
    ($backend:expr, $unit:ident => $kernel:expr) => {
        match $backend.vectors.wide_bytes {
            #[cfg(target_arch = "x86_64")]
            Some($unit) => super::bytes::avx512::run($unit, #[inline(always)] || $kernel),
            _ => dispatch!($backend.level(), simd => {
                let $unit = Native(simd);
                $kernel
            }),
        }
    };
}

#[derive(Clone, Copy)]
pub(in crate::align) struct Vectorized {
    pub vectors: Vectors,
    /// A burst of AVX-512 slows the core for longer than it lasts, so fewer cells go to AVX2.
    pub wide_cells: usize,
}

impl Vectorized {
    pub fn new(vectors: Vectors) -> Self {
        Self { vectors, wide_cells: 1 << 24 }
    }

    pub(super) fn level(self) -> Level {
        self.vectors.level
    }

    pub(super) fn for_cells(self, cells: usize) -> Self {
        if cells >= self.wide_cells { self } else { self.up_to_avx2() }
    }

    pub(super) fn up_to_avx2(self) -> Self {
        #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
        if let Some(avx2) = self.level().as_avx2() {
            let vectors = Vectors { level: Level::Avx2(avx2), wide_bytes: None, ..self.vectors };
            return Self { vectors, ..self };
        }
        self
    }

    pub(super) fn vector_bytes(self) -> usize {
        dispatch!(self.level(), simd => vector_bytes(simd))
    }

    pub(super) fn lanes<T: Lane>(self, batch: Batch, group: &Group) -> [End; MAX_LANES] {
        let scoring = batch.scoring;
        match scoring.substitution {
            Substitution::Dna => {
                with_pieces!(self.level(), scoring, lanes::ends[T, DNA](batch, group))
            }
            Substitution::DnaByQuality => {
                with_pieces!(self.level(), scoring, lanes::ends[T, DNA_BY_QUALITY](batch, group))
            }
            Substitution::Matrix => {
                with_pieces!(self.level(), scoring, lanes::ends[T, SHARED_QUERY](batch, group))
            }
        }
    }

    /// The lanes of the strip layout.
    pub(super) fn byte_lanes(self) -> usize {
        self.vectors.wide_bytes.map_or_else(|| self.vector_bytes(), |_| MAX_LANES)
    }

    /// One sequence a lane, and the overhang.
    pub(super) fn transposed<'a>(
        self,
        codes: &[u8],
        spans: &[Span],
        filler: u8,
        out: &'a mut Vec<Codes>,
    ) -> &'a [Codes] {
        let sources = Vec::from_iter(spans.iter().map(|&span| (span, 0)));
        let len = spans.iter().map(|span| span.len()).max().unwrap_or(0) + OVERHANG;
        dispatch!(self.level(), simd => transpose(simd, codes, &sources, (0, len), filler, out));
        &out[..len]
    }

    pub(super) fn strips(self, scoring: &Scoring, matrices: Matrices) -> [End; MAX_LANES] {
        on_bytes!(self, unit => strips::ends(unit, scoring, matrices))
    }

    pub(super) fn candidates(
        self,
        scoring: &Scoring,
        sequences: (&[u8], &[Codes]),
        least: i32,
    ) -> u64 {
        on_bytes!(self, unit => bound::candidates(unit, scoring, sequences, least))
    }

    pub(super) fn striped<T: Lane>(self, batch: Batch, job: &Job) -> Option<End> {
        with_pieces!(self.level(), batch.scoring, striped::end[T](batch, job))
    }

    /// `None` if the job does not suit that layout.
    pub(super) fn wavefront<const TRACE: bool>(
        self,
        batch: Batch,
        job: &BandJob,
        directions: &mut Directions,
    ) -> Option<End> {
        let (level, scoring) = (self.level(), batch.scoring);
        (matches!(batch.mode, Mode::Clipped(_)) && scoring.substitution == Substitution::Dna)
            .then_some(())?;
        // Noisy reads score about half of what they could.
        let likely = scoring.highest(job.query.len(), job.target.len()) / 2;
        let fits = likely < Scale::of::<i16>(batch).ceiling.into();
        let narrow = fits.then(
            || with_pieces!(level, scoring, wavefront::end[i16, TRACE](batch, job, directions)),
        );
        narrow.flatten().or_else(
            || with_pieces!(level, scoring, wavefront::end[i32, TRACE](batch, job, directions)),
        )
    }

    pub(super) fn fill_row(self, scoring: &Scoring, row: Row) -> i32 {
        with_pieces!(self.level(), scoring, row::fill[](scoring, row))
    }
}

fn vector_bytes<S: Simd>(_: S) -> usize {
    S::u8s::LEN
}
