//! The CPU backend: three layouts, each written once for every lane width and vector level.

mod lanes;
mod plan;
mod row;
mod sieve;
mod striped;
mod transpose;
mod vector;

use anyhow::Result;
use fearless_simd::{Level, Simd, SimdBase, dispatch};

use self::lanes::{DNA, DNA_BY_QUALITY, Group, SHARED_QUERY, Scale};
use self::plan::{Fit, Task};
use self::sieve::{Sieve, Verdict};
use self::transpose::MAX_LANES;
use self::vector::Lane;
use super::banded::{Row, Sweeper};
use super::contract::*;
use super::scalar;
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

#[derive(Clone, Copy)]
pub(super) struct Vectorized {
    pub level: Level,
    /// A burst of AVX-512 slows the core for longer than it lasts, so fewer cells go to AVX2.
    pub wide_cells: usize,
}

impl Backend for Vectorized {
    fn ends(&mut self, batch: Batch, jobs: &[Job]) -> Result<Vec<Option<End>>> {
        let mut ends = vec![None; jobs.len()];
        // With AVX-512, each of the sieve's loads would span two cache lines.
        let tasks = dispatch!(self.up_to_avx2().level, simd => sift(simd, batch, jobs, &mut ends));
        let is_wide = tasks.iter().map(Task::cells).sum::<usize>() >= self.wide_cells;
        let unit = if is_wide { *self } else { self.up_to_avx2() };
        unit.fill_matrices(batch, &tasks, &mut ends);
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
    pub fn new(level: Level) -> Self {
        Self { level, wide_cells: 1 << 24 }
    }

    fn up_to_avx2(self) -> Self {
        #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
        if let Some(avx2) = self.level.as_avx2() {
            return Self { level: Level::Avx2(avx2), ..self };
        }
        self
    }

    fn fill_matrices(self, batch: Batch, tasks: &[Task], ends: &mut [Option<End>]) {
        let (mut waiting, mut alone) = (Vec::with_capacity(tasks.len()), Vec::new());
        for (index, task) in tasks.iter().enumerate() {
            match plan::suits_lanes(batch, &task.job) {
                true => waiting.push((plan::shape(batch, task), index)),
                false => alone.push(index),
            }
        }
        waiting.sort_unstable();
        self.run_lanes::<i8>(batch, tasks, &mut waiting, &mut alone, ends);
        self.run_lanes::<i16>(batch, tasks, &mut waiting, &mut alone, ends);
        self.run_lanes::<i32>(batch, tasks, &mut waiting, &mut alone, ends);

        let fill_row = |scoring: &Scoring, row: Row| self.fill_row(scoring, row);
        let mut sweeper = Sweeper::new(batch, &fill_row);
        for index in alone.into_iter().chain(waiting.into_iter().map(|(_, index)| index)) {
            let task @ Task { job, .. } = &tasks[index];
            let end = if batch.mode == Mode::LOCAL && job.diagonals == Diagonals::ALL {
                self.striped::<i16>(batch, job).or_else(|| self.striped::<i32>(batch, job))
            } else {
                sweeper.end(&job.banded())
            };
            ends[task.index] = end.and_then(|end| task.report(batch.mode, end));
        }
    }

    /// Runs the `waiting` jobs that fit lanes of `T`. Those that need wider lanes stay, and those
    /// with too little company go to `alone`.
    fn run_lanes<T: Lane>(
        self,
        batch: Batch,
        tasks: &[Task],
        waiting: &mut Vec<((u64, u64), usize)>,
        alone: &mut Vec<usize>,
        ends: &mut [Option<End>],
    ) {
        let scale = Scale::of::<T>(batch);
        let vector_bytes = dispatch!(self.level, simd => vector_bytes(simd));
        let fit = |index: usize| plan::fit(batch, &tasks[index].job, scale);
        let fitting: Vec<_> = waiting.extract_if(.., |(_, index)| fit(*index) != Fit::No).collect();
        let (mut tried, mut overflowed) = (0, 0);
        let kinds = fitting.chunk_by(|a, b| a.0.0 == b.0.0);
        for members in kinds.flat_map(|kind| kind.chunks(vector_bytes / size_of::<T>())) {
            if 2 * overflowed > tried && members.iter().any(|&(_, index)| fit(index) == Fit::Likely)
            {
                waiting.extend(members);
                continue;
            }
            let group = plan::group(members.iter().map(|&(_, index)| &tasks[index]));
            if !plan::pays(batch, &group, vector_bytes) {
                alone.extend(members.iter().map(|&(_, index)| index));
                continue;
            }
            for (&(shape, index), end) in members.iter().zip(self.lanes::<T>(batch, &group)) {
                tried += 1;
                if end.score > scale.ceiling {
                    overflowed += 1;
                    waiting.push((shape, index));
                } else if end.target > tasks[index].job.target.len {
                    // So poor a match that starting on the filler beat it.
                    alone.push(index);
                } else {
                    ends[tasks[index].index] = tasks[index].report(batch.mode, end);
                }
            }
        }
        waiting.sort_unstable();
    }

    fn lanes<T: Lane>(self, batch: Batch, group: &Group) -> [End; MAX_LANES] {
        let scoring = batch.scoring;
        match scoring.substitution {
            Substitution::Dna => {
                with_pieces!(self.level, scoring, lanes::ends[T, DNA](batch, group))
            }
            Substitution::DnaByQuality => {
                with_pieces!(self.level, scoring, lanes::ends[T, DNA_BY_QUALITY](batch, group))
            }
            Substitution::Matrix => {
                with_pieces!(self.level, scoring, lanes::ends[T, SHARED_QUERY](batch, group))
            }
        }
    }

    fn striped<T: Lane>(self, batch: Batch, job: &Job) -> Option<End> {
        with_pieces!(self.level, batch.scoring, striped::end[T](batch, job))
    }

    fn fill_row(self, scoring: &Scoring, row: Row) -> i32 {
        with_pieces!(self.level, scoring, row::fill[](scoring, row))
    }
}

/// Sets the ends that need no matrix, and returns the other jobs.
#[inline(always)]
fn sift<S: Simd>(simd: S, batch: Batch, jobs: &[Job], ends: &mut [Option<End>]) -> Vec<Task> {
    let (mut sieve, mut tasks) = (Sieve::new(batch), Vec::new());
    for (index, job) in jobs.iter().enumerate() {
        let task = Task::new(batch, index, *job);
        let verdict = match &mut sieve {
            _ if job.is_empty() => Some(Verdict::Settled(scalar::end(batch, job))),
            Some(sieve) => sieve.sift(simd, job, task.useful),
            None => None,
        };
        match verdict {
            Some(Verdict::Settled(end)) => ends[index] = end,
            Some(Verdict::Within(min_score, band)) => tasks.push(task.narrowed(min_score, band)),
            Some(Verdict::AtLeast(min_score)) => {
                tasks.push(Task::new(batch, index, Job { min_score, ..*job }))
            }
            None => tasks.push(task),
        }
    }
    tasks
}

fn vector_bytes<S: Simd>(_: S) -> usize {
    S::u8s::LEN
}
