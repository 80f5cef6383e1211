//! What the launches of the aligner's kernels have in common.

use std::sync::Arc;

use anyhow::Result;

use crate::align::contract::{Batch, Span};
use crate::device::{Program, Session};
use crate::scoring::{FILLER, Scoring};

pub(super) const PRIMITIVES: &str = include_str!("../../../cl/primitives.cl");

/// Launches stay short, since a display's driver ends a kernel that runs for seconds.
pub(super) const MAX_LAUNCH_CELLS: usize = 1 << 38;
pub(super) const MAX_LAUNCH_CODES: usize = 256 << 20;

/// A launch takes a worker a third of a millisecond however little it has to do. So once a worker
/// has made this many, it does small calls itself. A short run stays wholly on the device.
const BUSY_LAUNCHES: usize = 64;

/// Whether work of this size is better done on the host.
pub(super) fn is_too_small(session: &Session, cells: usize) -> bool {
    cells < session.gpu.min_launch_cells && session.queue.launched > BUSY_LAUNCHES
}

/// One of the aligner's programs.
pub(super) fn program(
    session: &Session,
    sources: &'static [&'static str],
    scoring: &Scoring,
    defines: &[(&str, i32)],
) -> Result<Arc<Program>> {
    let shared = [
        ("PTX", session.gpu.dialect.ptx.into()),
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
