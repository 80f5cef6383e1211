//! The CPU backend: three layouts, each written once for every lane width and vector level.

mod hint;
mod lanes;
mod plan;
mod row;
mod striped;
mod transpose;
mod vector;

use anyhow::Result;
use fearless_simd::{Level, Simd, SimdBase, dispatch};

use self::lanes::{DNA, DNA_BY_QUALITY, Group, SHARED_QUERY, Scale};
use self::plan::Fit;
use self::transpose::MAX_LANES;
use self::vector::Lane;
use super::banded::{Row, Sweeper};
use super::contract::*;
use super::scalar;
use crate::scoring::{Scoring, Substitution};

/// The vector levels that this CPU has, by name, widest last.
pub(crate) fn levels() -> Vec<(&'static str, Level)> {
    let best = Level::new();
    #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
    let known = [
        ("sse2", best.as_sse2().map(Level::Sse2)),
        ("sse4.2", best.as_sse4_2().map(Level::Sse4_2)),
        ("avx2", best.as_avx2().map(Level::Avx2)),
        ("avx512", best.as_avx512().map(Level::Avx512)),
    ];
    #[cfg(not(any(target_arch = "x86", target_arch = "x86_64")))]
    let known = [(if cfg!(target_arch = "aarch64") { "neon" } else { "portable" }, Some(best))];
    known.into_iter().filter_map(|(name, level)| Some((name, level?))).collect()
}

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

#[derive(Clone, Copy)]
pub(super) struct Vectorized(pub Level);

impl Backend for Vectorized {
    fn ends(&mut self, batch: Batch, jobs: &[Job]) -> Result<Vec<Option<End>>> {
        let jobs = &Vec::from_iter(jobs.iter().map(|&job| hint::with_lower_bound(batch, job)));
        let mut ends = vec![None; jobs.len()];
        let (mut waiting, mut alone) = (Vec::with_capacity(jobs.len()), Vec::new());
        for (index, job) in jobs.iter().enumerate() {
            if job.is_empty() {
                ends[index] = scalar::end(batch, job);
            } else if plan::suits_lanes(batch, job) {
                waiting.push((plan::shape(batch, job), index));
            } else {
                alone.push(index);
            }
        }
        waiting.sort_unstable();
        self.run_lanes::<i8>(batch, jobs, &mut waiting, &mut alone, &mut ends);
        self.run_lanes::<i16>(batch, jobs, &mut waiting, &mut alone, &mut ends);
        self.run_lanes::<i32>(batch, jobs, &mut waiting, &mut alone, &mut ends);

        let fill_row = |scoring: &Scoring, row: Row| self.fill_row(scoring, row);
        let mut sweeper = Sweeper::new(batch, &fill_row);
        for index in alone.into_iter().chain(waiting.into_iter().map(|(_, index)| index)) {
            let job = &jobs[index];
            let end = if batch.mode == Mode::LOCAL && job.diagonals == Diagonals::ALL {
                self.striped::<i16>(batch, job).or_else(|| self.striped::<i32>(batch, job))
            } else {
                sweeper.end(&job.banded())
            };
            ends[index] = end.filter(|end| job.reports(batch.mode, end));
        }
        Ok(ends)
    }

    fn band_ends(&mut self, batch: Batch, jobs: &[BandJob]) -> Result<Vec<Option<End>>> {
        let fill_row = |scoring: &Scoring, row: Row| self.fill_row(scoring, row);
        let mut sweeper = Sweeper::new(batch, &fill_row);
        Ok(jobs.iter().map(|job| sweeper.end(job)).collect())
    }

    fn trace(&mut self, batch: Batch, jobs: &[BandJob]) -> Result<Vec<Option<Alignment>>> {
        let fill_row = |scoring: &Scoring, row: Row| self.fill_row(scoring, row);
        let mut sweeper = Sweeper::new(batch, &fill_row);
        Ok(jobs.iter().map(|job| sweeper.trace(job)).collect())
    }
}

impl Vectorized {
    /// Runs the `waiting` jobs that fit lanes of `T`. Those that need wider lanes stay, and those
    /// with too little company go to `alone`.
    fn run_lanes<T: Lane>(
        self,
        batch: Batch,
        jobs: &[Job],
        waiting: &mut Vec<((u64, u64), usize)>,
        alone: &mut Vec<usize>,
        ends: &mut [Option<End>],
    ) {
        let scale = Scale::of::<T>(batch);
        let vector_bytes = dispatch!(self.0, simd => vector_bytes(simd));
        let fit = |index: usize| plan::fit(batch, &jobs[index], scale);
        let fitting: Vec<_> = waiting.extract_if(.., |(_, index)| fit(*index) != Fit::No).collect();
        let (mut tried, mut overflowed) = (0, 0);
        let kinds = fitting.chunk_by(|a, b| a.0.0 == b.0.0);
        for members in kinds.flat_map(|kind| kind.chunks(vector_bytes / size_of::<T>())) {
            if 2 * overflowed > tried && members.iter().any(|&(_, index)| fit(index) == Fit::Likely)
            {
                waiting.extend(members);
                continue;
            }
            let group = plan::group(batch, members.iter().map(|&(_, index)| jobs[index]).collect());
            if !plan::pays(batch, &group, vector_bytes) {
                alone.extend(members.iter().map(|&(_, index)| index));
                continue;
            }
            for (&(shape, index), end) in members.iter().zip(self.lanes::<T>(batch, &group)) {
                tried += 1;
                if end.score > scale.ceiling {
                    overflowed += 1;
                    waiting.push((shape, index));
                } else if end.target > jobs[index].target.len {
                    // So poor a match that starting on the filler beat it.
                    alone.push(index);
                } else if jobs[index].reports(batch.mode, &end) {
                    ends[index] = Some(end);
                }
            }
        }
        waiting.sort_unstable();
    }

    fn lanes<T: Lane>(self, batch: Batch, group: &Group) -> [End; MAX_LANES] {
        let scoring = batch.scoring;
        match scoring.substitution {
            Substitution::Dna => with_pieces!(self.0, scoring, lanes::ends[T, DNA](batch, group)),
            Substitution::DnaByQuality => {
                with_pieces!(self.0, scoring, lanes::ends[T, DNA_BY_QUALITY](batch, group))
            }
            Substitution::Matrix => {
                with_pieces!(self.0, scoring, lanes::ends[T, SHARED_QUERY](batch, group))
            }
        }
    }

    fn striped<T: Lane>(self, batch: Batch, job: &Job) -> Option<End> {
        with_pieces!(self.0, batch.scoring, striped::end[T](batch, job))
    }

    fn fill_row(self, scoring: &Scoring, row: Row) -> i32 {
        with_pieces!(self.0, scoring, row::fill[](scoring, row))
    }
}

fn vector_bytes<S: Simd>(_: S) -> usize {
    S::u8s::LEN
}
