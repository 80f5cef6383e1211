//! What the launches of the aligner's kernels have in common.

use std::sync::Arc;

use anyhow::Result;

use crate::align::contract::{Batch, Span};
use crate::device::{Gpu, Program, Session};
use crate::scoring::{FILLER, Scoring};

pub(super) const PRIMITIVES: &str = include_str!("../../../cl/primitives.cl");

/// A launch takes a worker a third of a millisecond however little it has to do. So once a worker
/// has made this many, it does small calls itself. A short run stays wholly on the device.
const BUSY_LAUNCHES: usize = 64;

/// Whether work of this size is better done on the host.
pub(super) fn is_too_small(session: &Session, cells: usize) -> bool {
    cells < session.gpu.min_launch_cells && session.queue.launched > BUSY_LAUNCHES
}

/// What a job or a launch asks of the device.
#[derive(Clone, Copy, Default)]
pub(super) struct Load {
    /// The cells that cl/sweep.cl would fill in the same time.
    pub cells: usize,
    pub bytes: usize,
}

impl Load {
    pub fn and(self, other: Self) -> Self {
        Self { cells: self.cells.saturating_add(other.cells), bytes: self.bytes + other.bytes }
    }

    /// The same with so many symbols of sequence.
    pub fn with_codes(self, bytes: usize) -> Self {
        self.and(Self { cells: 0, bytes })
    }

    pub fn fits_a_launch(self, gpu: &Gpu) -> bool {
        self.cells <= gpu.max_launch_cells && self.bytes <= gpu.scratch_budget
    }

    /// A job that does not is left to the host.
    pub fn fits_a_job(self, gpu: &Gpu) -> bool {
        self.cells <= gpu.max_job_cells && self.fits_a_launch(gpu)
    }
}

/// One of the aligner's programs.
pub(super) fn program(
    session: &Session,
    sources: &'static [&'static str],
    scoring: &Scoring,
    defines: &[(&str, i32)],
) -> Result<Arc<Program>> {
    let shared = [
        ("FILLER", FILLER.into()),
        ("PIECES", 1 + i32::from(scoring.two_piece())),
        ("OPEN_0", scoring.gaps[0].open),
        ("EXTEND_0", scoring.gaps[0].extend),
        ("OPEN_1", scoring.gaps[1].open),
        ("EXTEND_1", scoring.gaps[1].extend),
    ];
    session.build(sources, shared.iter().chain(defines).copied())
}

/// The sequences of one launch. A run of jobs on the same sequence shares one copy.
#[derive(Default)]
pub(super) struct Gathered {
    pub codes: Vec<u8>,
    last: [(Span, u32); 2],
}

impl Gathered {
    /// Returns the offsets of the two.
    pub fn add(&mut self, batch: Batch, query: Span, target: Span) -> [u32; 2] {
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
