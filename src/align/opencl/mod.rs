//! The OpenCL backend. Its kernels are in cl/.

mod band;
mod device;
#[expect(unsafe_code)]
mod queue;
mod rank;
mod sweep;

use std::fmt::{Display, Write};
use std::sync::{Arc, PoisonError};
use std::time::Duration;

use anyhow::{Context, Result};
use opencl3::program::Program;

pub(crate) use self::device::{Gpu, StillBuilding, devices, preferred_gpu};
pub(crate) use self::queue::{Argument, Memory, Queue};
use super::contract::*;
use super::passes::Picked;
use super::scalar;
use super::simd::Vectorized;
use crate::scoring::{FILLER, Scoring};

const PRIMITIVES: &str = include_str!("../../../cl/primitives.cl");

/// Launches stay short, since a display's driver ends a kernel that runs for seconds.
const MAX_LAUNCH_CELLS: usize = 1 << 38;
const MAX_LAUNCH_CODES: usize = 256 << 20;

/// A launch takes a thread a third of a millisecond however little it has to do. So once a thread
/// has made this many, it does trifles itself. A short run stays wholly on the device.
const BUSY_LAUNCHES: usize = 64;

pub(crate) struct OpenCl {
    gpu: Arc<Gpu>,
    session: Option<Session>,
    /// Traces the matrices that are too large for the device, from checkpoints.
    host: Vectorized,
    /// Whether to wait for programs to build, rather than fail with [`StillBuilding`].
    pub patient: bool,
}

#[derive(Default)]
pub(crate) struct Memories {
    pub table: Memory,
    pub codes: Memory,
    pub queries: Memory,
    pub targets: Memory,
    pub shapes: Memory,
    pub bounds: Memory,
    pub scratch: Memory,
    pub results: Memory,
    pub paths: Memory,
}

/// One thread's hold on the device.
pub(crate) struct Session {
    pub gpu: Arc<Gpu>,
    pub queue: Queue,
    pub memory: Memories,
    patient: bool,
    host: Vectorized,
}

impl Session {
    /// Whether work of this size is better done on the host.
    fn leaves_to_host(&self, cells: usize) -> bool {
        cells < self.gpu.trifle_cells && self.queue.launched > BUSY_LAUNCHES
    }

    /// The one set of tables that a run keeps on the device. The first thread to ask sends them.
    pub fn tables(
        &mut self,
        send: impl FnOnce(&mut Queue) -> Result<Vec<Memory>>,
    ) -> Result<Arc<[Memory]>> {
        let mut tables = self.gpu.tables.lock().unwrap_or_else(PoisonError::into_inner);
        if tables.is_empty() {
            *tables = send(&mut self.queue)?.into();
        }
        Ok(tables.clone())
    }

    /// One of the aligner's programs.
    fn program(
        &self,
        sources: &'static [&'static str],
        scoring: &Scoring,
        defines: &[(&str, i32)],
    ) -> Result<Arc<Program>> {
        let shared = [
            ("PTX", self.gpu.dialect.ptx.into()),
            ("FILLER", FILLER.into()),
            ("PIECES", 1 + i32::from(scoring.two_piece())),
            ("OPEN_0", scoring.gaps[0].open),
            ("EXTEND_0", scoring.gaps[0].extend),
            ("OPEN_1", scoring.gaps[1].open),
            ("EXTEND_1", scoring.gaps[1].extend),
        ];
        self.build(sources, shared.iter().chain(defines).copied())
    }

    /// Programs are told apart by their `defines`.
    pub fn build<'a>(
        &self,
        sources: &'static [&'static str],
        defines: impl Iterator<Item = (&'a str, impl Display)>,
    ) -> Result<Arc<Program>> {
        let mut options = String::from("-w");
        for (name, value) in defines {
            write!(options, " -D{name}={value}")?;
        }
        self.gpu.program(sources, &options, self.patient)
    }
}

/// The sequences of one launch. A run of jobs on the same sequence shares one copy.
#[derive(Default)]
struct Gathered {
    codes: Vec<u8>,
    last: [(Span, u32); 2],
}

impl Gathered {
    /// Returns the offsets of the two.
    fn add(&mut self, batch: Batch, query: Span, target: Span) -> [u32; 2] {
        for (last, (span, codes)) in
            self.last.iter_mut().zip([(query, batch.queries), (target, batch.targets)])
        {
            if last.0 != span {
                *last = (span, self.codes.len() as u32);
                self.codes.extend(&codes[span.range()]);
            }
        }
        self.last.map(|(_, offset)| offset)
    }
}

impl OpenCl {
    pub(super) fn new(gpu: Arc<Gpu>, host: Vectorized) -> Self {
        Self { gpu, session: None, host, patient: true }
    }

    pub fn on_device<T>(&mut self, work: impl FnOnce(&mut Session) -> Result<T>) -> Result<T> {
        let failed = || format!("OpenCL device {} failed", self.gpu.name);
        let mut session = match self.session.take() {
            Some(session) => session,
            None => {
                let queue = Queue::new(self.gpu.context.clone()).with_context(failed)?;
                Session {
                    gpu: self.gpu.clone(),
                    queue,
                    memory: Memories::default(),
                    patient: true,
                    host: self.host,
                }
            }
        };
        session.patient = self.patient;
        let result = work(&mut session);
        match &result {
            // opencl3 panics if a failed driver refuses to release its objects.
            Err(error) if !error.is::<StillBuilding>() => std::mem::forget(session),
            _ => self.session = Some(session),
        }
        result.with_context(failed)
    }
}

/// In cells of a whole matrix, which the host fills several times as fast.
fn band_cells(jobs: &[BandJob]) -> usize {
    jobs.iter().map(|job| 8 * job.cells(0..job.query.len())).sum()
}

impl Backend for OpenCl {
    fn ends(&mut self, batch: Batch, jobs: &[Job]) -> Result<Vec<Option<End>>> {
        let cells = jobs.iter().map(|job| job.query.len() * job.target.len()).sum();
        if self.session.as_ref().is_some_and(|session| session.leaves_to_host(cells)) {
            return self.host.ends(batch, jobs);
        }
        let mut ends = vec![None; jobs.len()];
        let (mut swept, mut banded) = (Vec::new(), Picked::default());
        for (index, job) in jobs.iter().enumerate() {
            if job.is_empty() {
                ends[index] = scalar::end(batch, job);
            } else if sweep::suits(batch, job) {
                swept.push(index);
            } else {
                banded.add(index, job.banded());
            }
        }
        self.on_device(|session| session.sweep(batch, jobs, &swept, &mut ends))?;
        // Inside a band the fast kernel only sifts: it lets gaps run outside, which the contract does not.
        for index in swept
            .into_iter()
            .filter(|&index| jobs[index].diagonals != Diagonals::ALL && ends[index].is_some())
        {
            banded.add(index, jobs[index].banded());
        }
        for (&index, end) in banded.indices.iter().zip(self.band_ends(batch, &banded.jobs)?) {
            ends[index] = end.filter(|end| jobs[index].reports(batch.mode, end));
        }
        Ok(ends)
    }

    fn band_ends(&mut self, batch: Batch, jobs: &[BandJob]) -> Result<Vec<Option<End>>> {
        let end = |alignment: Alignment| {
            End::new(alignment.score, alignment.query.end, alignment.target.end)
        };
        self.on_device(|session| match session.leaves_to_host(band_cells(jobs)) {
            true => session.host.band_ends(batch, jobs),
            false => {
                let found = session.band(batch, &Vec::from_iter(jobs), false)?;
                Ok(found.into_iter().map(|alignment| alignment.map(end)).collect())
            }
        })
    }

    fn trace(&mut self, batch: Batch, jobs: &[BandJob]) -> Result<Vec<Option<Alignment>>> {
        self.on_device(|session| {
            if session.leaves_to_host(band_cells(jobs)) {
                return session.host.trace(batch, jobs);
            }
            let fits: Vec<bool> = jobs.iter().map(|job| session.has_room_for(job)).collect();
            let small: Vec<&BandJob> =
                jobs.iter().zip(&fits).filter(|(_, fits)| **fits).map(|(job, _)| job).collect();
            let mut traced = session.band(batch, &small, true)?.into_iter();
            let alignment = |(job, fits)| match fits {
                true => Ok(traced.next().flatten()),
                false => Ok(session.host.trace(batch, std::slice::from_ref(job))?.pop().flatten()),
            };
            jobs.iter().zip(fits).map(alignment).collect()
        })
    }

    fn rank(&mut self, batch: Batch, queries: &[Span], contest: Contest) -> Result<Vec<Ranking>> {
        if batch.mode != Mode::LOCAL || contest.panel.targets.is_empty() {
            return rank_by_ends(self, batch, queries, contest);
        }
        // Scores alone are faster, so only the winners are swept again for their ends.
        let winners = self.on_device(|session| session.best_targets(batch, queries, contest))?;
        let jobs = queries.iter().zip(&winners).flat_map(|(&query, targets)| {
            targets.iter().map(move |&target| Job::new(query, contest.panel.targets[target]))
        });
        let mut ends = self.ends(batch, &jobs.collect::<Vec<_>>())?.into_iter().flatten();
        Ok(winners
            .into_iter()
            .map(|targets| targets.into_iter().zip(&mut ends).collect())
            .collect())
    }

    fn device_time(&self) -> Duration {
        self.session.as_ref().map_or(Duration::ZERO, |session| session.queue.kernel_time)
    }
}
