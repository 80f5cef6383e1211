//! The host side of cl/sweep.cl: local alignment over whole matrices.

use std::sync::Arc;

use anyhow::Result;

use super::launch::{self, Gathered, Load, PRIMITIVES, is_too_small};
use crate::align::contract::*;
use crate::align::simd::Vectorized;
use crate::device::Argument::{Memory, Word};
use crate::device::{GROUP, Gpu, Program, Session};
use crate::scoring::{CODES, FILLER, N, Scoring, Substitution};

const SOURCES: &[&str] = &[PRIMITIVES, include_str!("../../../cl/sweep.cl")];
pub(super) const TEAM: usize = 8;
/// Rows for each work item. They suit reads of 100, 150 and 250 bases.
const HEIGHTS: [usize; 3] = [13, 19, 32];
/// A job's spans, bounds and result.
const RECORD_BYTES: usize = 36;
/// The bits below a located score that hold its row.
const ROW_BITS: u32 = 5;

/// Which build of the kernel a job needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Variant {
    pub halves: usize,
    height: usize,
    matrix: bool,
    tall: bool,
    /// Every query meets every target, for the score alone.
    crossed: bool,
    bounded: bool,
}

impl Variant {
    pub fn new(
        session: &Session,
        batch: Batch,
        query: Span,
        columns: usize,
        crossed: bool,
    ) -> Self {
        let highest = query.len().min(columns) * batch.scoring.best as usize;
        let limit = if crossed { i16::MAX as usize } else { usize::from(u16::MAX >> ROW_BITS) };
        // A pass costs about three rows more than it has.
        let cost = |height: &usize| query.len().div_ceil(TEAM * height) * (height + 3);
        let height = HEIGHTS.into_iter().min_by_key(cost).unwrap_or(HEIGHTS[0]);
        let plain = batch.scoring.substitution == Substitution::Dna
            && !batch.queries[query.range()].contains(&N);
        let halves = if session.gpu.dialect.paired && highest <= limit { 2 } else { 1 };
        Self {
            halves,
            height,
            matrix: !plain,
            tall: query.len() > TEAM * height,
            crossed,
            bounded: false,
        }
    }

    pub fn jobs_a_group(self) -> usize {
        GROUP / TEAM * self.halves
    }

    /// The scratch bytes for each column of a work group.
    pub fn seam_bytes(self, scoring: &Scoring) -> usize {
        usize::from(self.tall) * GROUP / TEAM * 4 * (2 + usize::from(scoring.two_piece()))
    }

    /// The rows that the passes over a query take, whether or not it fills the last.
    pub fn padded_rows(self, query: Span) -> usize {
        query.len().next_multiple_of(TEAM * self.height)
    }

    /// Whether one job of this size can run on the device.
    pub fn fits(self, gpu: &Gpu, scoring: &Scoring, query: Span, columns: usize) -> bool {
        let load = Load {
            cells: self.padded_rows(query) * columns,
            bytes: columns * self.seam_bytes(scoring),
        };
        load.with_codes(query.len() + columns).fits_a_job(gpu)
    }

    pub fn program(self, session: &Session, scoring: &Scoring) -> Result<Arc<Program>> {
        let like_filler = |code: &usize| {
            let code = *code as u8;
            (0..=FILLER)
                .all(|other| scoring.column(code, other) == -1 && scoring.column(other, code) == -1)
        };
        let symbols = (0..CODES).rev().take_while(like_filler).last().unwrap_or(CODES - 1) + 1;
        // A copy of the table for each memory bank is fastest, but a large table may not fit so often.
        let local_bytes =
            |copies: usize| copies * symbols * symbols.next_multiple_of(4) + 12 * GROUP + 64;
        let copies = if local_bytes(32) <= session.gpu.local_memory { 32 } else { 16 };
        let defines = [
            ("COPIES", copies),
            ("HALVES", self.halves as i32),
            ("ROWS", self.height as i32),
            ("MATRIX", self.matrix.into()),
            ("TALL", self.tall.into()),
            ("CROSSED", self.crossed.into()),
            ("BOUNDED", self.bounded.into()),
            ("LOCATE", (!self.crossed).into()),
            ("GROUP", GROUP as i32),
            ("TEAM", TEAM as i32),
            ("SYMBOLS", symbols as i32),
            ("MATCH", scoring.column(0, 0)),
            ("MISMATCH", scoring.column(0, 1)),
        ];
        launch::program(session, SOURCES, scoring, &defines)
    }
}

pub(super) fn suits(batch: Batch, job: &Job) -> bool {
    let highest = job.query.len().min(job.target.len()) * batch.scoring.best as usize;
    batch.mode == Mode::LOCAL && highest < 1 << (u32::BITS - ROW_BITS)
}

/// The kernel's record for each work group's jobs, given as rows and columns, and their total columns.
pub(super) fn blocks(shapes: &[(u32, u32)], jobs_a_group: usize) -> (Vec<[u32; 4]>, usize) {
    let mut total = 0;
    let blocks = shapes.chunks(jobs_a_group).zip(0..).map(|(shapes, number)| {
        let (rows, columns) =
            shapes.iter().fold((0, 0), |most, shape| (shape.0.max(most.0), shape.1.max(most.1)));
        total += columns as usize;
        [rows, columns, (total - columns as usize) as u32, number]
    });
    (blocks.collect(), total)
}

/// Sets the ends of the jobs that `picked` lists, all of which suit this kernel.
/// For a job with a bound on its diagonals, the score may be too high.
pub(super) fn set_ends(
    session: &mut Session,
    mut host: Vectorized,
    batch: Batch,
    jobs: &[Job],
    picked: &[usize],
    ends: &mut [Option<End>],
) -> Result<()> {
    let key = |&index: &usize| {
        let Job { query, target, diagonals, .. } = jobs[index];
        let mut variant = Variant::new(session, batch, query, target.len(), false);
        if diagonals != Diagonals::ALL {
            (variant.bounded, variant.halves) = (true, 1);
        }
        // The largest start first, so that the device does not end up waiting for one of them.
        (
            variant.fits(&session.gpu, batch.scoring, query, target.len()).then_some(variant),
            std::cmp::Reverse((query.len().div_ceil(TEAM * variant.height), target.len)),
            index,
        )
    };
    let mut order: Vec<_> = picked.iter().map(key).collect();
    order.sort_unstable();
    for mut kind in order.chunk_by(|a, b| a.0 == b.0) {
        let members = || kind.iter().map(|&(.., index)| jobs[index]);
        let cells = members().map(|job| job.query.len() * job.target.len()).sum();
        let Some(variant) = kind[0].0.filter(|_| !is_too_small(session, cells)) else {
            let found = host.ends(batch, &Vec::from_iter(members()))?;
            kind.iter().zip(found).for_each(|(&(.., index), end)| ends[index] = end);
            continue;
        };
        let program = variant.program(session, batch.scoring)?;
        while !kind.is_empty() {
            let (mut gathered, mut queries, mut targets) =
                (Gathered::default(), Vec::new(), Vec::new());
            let (mut load, mut widest) = (Load::default(), 0);
            for (slot, &(.., index)) in kind.iter().enumerate() {
                let Job { query, target, .. } = jobs[index];
                // A work group's seams are as wide as its widest job.
                let before = if slot % variant.jobs_a_group() == 0 { 0 } else { widest };
                widest = target.len().max(before);
                load = load.and(Load {
                    cells: variant.padded_rows(query) * target.len(),
                    bytes: RECORD_BYTES + (widest - before) * variant.seam_bytes(batch.scoring),
                });
                let codes = gathered.codes.len() + query.len() + target.len();
                if slot > 0 && !load.with_codes(codes).fits_a_launch(&session.gpu) {
                    break;
                }
                let [query_at, target_at] = gathered.add(batch, query, target);
                queries.push([query_at, query.len]);
                targets.push([target_at, target.len]);
            }
            let launched;
            (launched, kind) = kind.split_at(queries.len());
            if variant.bounded {
                let bound = |member: &(_, _, usize)| {
                    [jobs[member.2].diagonals.low, jobs[member.2].diagonals.high]
                };
                let mut bounds: Vec<[i32; 2]> = launched.iter().map(bound).collect();
                bounds.resize(launched.len().next_multiple_of(variant.jobs_a_group()), [0; 2]);
                session.queue.upload(&mut session.memory.bounds, &bounds)?;
            }
            let results = launch_sweep(
                session,
                batch,
                (&program, variant),
                &gathered.codes,
                queries,
                targets,
            )?;
            for (&(.., index), [score, query, target]) in launched.iter().zip(results) {
                let end = End { score: score as i32, query, target };
                ends[index] = jobs[index].reports(batch.mode, &end).then_some(end);
            }
        }
    }
    Ok(())
}

fn launch_sweep(
    session: &mut Session,
    batch: Batch,
    (program, variant): (&Program, Variant),
    codes: &[u8],
    mut queries: Vec<[u32; 2]>,
    mut targets: Vec<[u32; 2]>,
) -> Result<Vec<[u32; 3]>> {
    let shapes: Vec<_> =
        queries.iter().zip(&targets).map(|(query, target)| (query[1], target[1])).collect();
    let (blocks, columns) = blocks(&shapes, variant.jobs_a_group());
    let slots = blocks.len() * variant.jobs_a_group();
    queries.resize(slots, [0; 2]);
    targets.resize(slots, [0; 2]);
    let Session { queue, memory, .. } = session;
    queue.upload(&mut memory.table, &batch.scoring.table)?;
    queue.upload(&mut memory.codes, codes)?;
    queue.upload(&mut memory.queries, &queries)?;
    queue.upload(&mut memory.targets, &targets)?;
    queue.upload(&mut memory.shapes, &blocks)?;
    queue.reserve(&mut memory.scratch, columns * variant.seam_bytes(batch.scoring))?;
    queue.reserve(&mut memory.results, slots * size_of::<[u32; 3]>())?;
    let arguments = [
        Memory(&memory.table),
        Memory(&memory.codes),
        Memory(&memory.queries),
        Memory(&memory.codes),
        Memory(&memory.targets),
        Memory(&memory.shapes),
        Memory(&memory.bounds),
        Word(1),
        Word(1),
        Word(slots as u32),
        Memory(&memory.scratch),
        Memory(&memory.results),
    ];
    queue.launch(program, "sweep", (blocks.len(), GROUP), &arguments)?;
    queue.download(&memory.results, shapes.len())
}
