//! The host side of cl/band.cl: any mode but overlap, bands and tracebacks.

use anyhow::{Result, bail};

use super::launch::{self, Gathered, Load, PRIMITIVES};
use crate::align::banded::{direction, finish_path};
use crate::align::contract::*;
use crate::align::simd::Vectorized;
use crate::cigar::Op;
use crate::device::Argument::{Memory, Word};
use crate::device::Session;

const SOURCES: &[&str] = &[PRIMITIVES, include_str!("../../../cl/band.cl")];
const WIDTH: usize = 32;
/// A cell takes this kernel about so many times as long as it takes cl/sweep.cl.
const CELL_COST: usize = 32;

/// One core fills a job's cells about so many times as fast as one work group.
const CORE_LEAD: usize = 32;
/// A work group takes a tenth of a second for so many cells.
const LONG_JOB: usize = 1 << 22;

/// A job's rows and cells, and its scratch memory in words.
struct Needs {
    rows: usize,
    cells: usize,
    widest: usize,
    path: usize,
    directions: usize,
}

impl Needs {
    fn of(job: &BandJob, trace: bool) -> Self {
        let widths = (0..job.query.len()).map(|row| job.columns(row).len());
        let (widest, cells) =
            widths.fold((0, 0), |(widest, cells), width| (width.max(widest), cells + width));
        // At most an insertion, a deletion and an aligned run for each symbol of the shorter sequence.
        let path = 3 * job.query.len().min(job.target.len()) + 2;
        let traced = usize::from(trace);
        Self {
            rows: job.query.len(),
            cells,
            widest,
            path: traced * path,
            directions: traced * cells.div_ceil(4),
        }
    }

    fn frontier(&self) -> usize {
        2 * 3 * self.widest
    }

    fn load(&self) -> Load {
        const RECORD_WORDS: usize = 20;
        let words =
            RECORD_WORDS + 2 * self.rows + self.frontier() + 2 * self.path + self.directions;
        // The last step of a row takes as long however few cells it has.
        Load { cells: CELL_COST * (self.cells + WIDTH * self.rows), bytes: 4 * words }
    }
}

/// Each job's best alignment. Unless `trace`, only its score and ends are set.
pub(super) fn align(
    session: &mut Session,
    mut host: Vectorized,
    batch: Batch,
    jobs: &[BandJob],
    trace: bool,
) -> Result<Vec<Option<Alignment>>> {
    let mut alignments = vec![None; jobs.len()];
    let mut sent = Vec::with_capacity(jobs.len());
    let needs = Vec::from_iter(jobs.iter().map(|job| Needs::of(job, trace)));
    // The device would be idle but for a long job that has too little company.
    let most_cells = LONG_JOB.max(needs.iter().map(|needs| needs.cells).sum::<usize>() / CORE_LEAD);
    for (index, (job, needs)) in jobs.iter().zip(needs).enumerate() {
        let (load, alone) = (
            needs.load().with_codes(job.query.len() + job.target.len()),
            std::slice::from_ref(job),
        );
        if load.fits_a_job(&session.gpu) && needs.cells <= most_cells {
            sent.push((index, job, needs));
        } else if trace {
            alignments[index] = host.trace(batch, alone)?.pop().flatten();
        } else {
            let outline = |end: End| Alignment {
                score: end.score,
                query: 0..end.query as usize,
                target: 0..end.target as usize,
                cigar: Vec::new(),
            };
            alignments[index] = host.band_ends(batch, alone)?.pop().flatten().map(outline);
        }
    }
    let mut waiting = &sent[..];
    while !waiting.is_empty() {
        let (found, launched) = (launch_band(session, batch, waiting, trace)?, waiting);
        waiting = &waiting[found.len()..];
        launched.iter().zip(found).for_each(|(&(index, ..), found)| alignments[index] = found);
    }
    Ok(alignments)
}

/// Runs as many leading jobs as fit one launch.
fn launch_band(
    session: &mut Session,
    batch: Batch,
    jobs: &[(usize, &BandJob, Needs)],
    trace: bool,
) -> Result<Vec<Option<Alignment>>> {
    let defines = [
        ("HALVES", 1),
        ("UNREACHED", UNREACHED),
        ("STEM_SOURCE", direction::STEM_SOURCE.into()),
        ("SOURCE", direction::SOURCE.into()),
        ("INSERTION_GOES_ON", direction::INSERTION_GOES_ON.into()),
        ("DELETION_GOES_ON", direction::DELETION_GOES_ON.into()),
    ];
    let program = launch::program(session, SOURCES, batch.scoring, &defines)?;
    let (mut gathered, mut records, mut bands) = (Gathered::default(), Vec::new(), Vec::new());
    let (mut load, mut words, mut path_words) = (Load::default(), 0, 1);
    for (_, job, needs) in jobs {
        load = load.and(needs.load());
        let codes = gathered.codes.len() + job.query.len() + job.target.len();
        if !records.is_empty() && !load.with_codes(codes).fits_a_launch(&session.gpu) {
            break;
        }
        let (diagonals, rows) = match &job.band {
            Band::Diagonals(diagonals) => (*diagonals, u32::MAX),
            Band::Rows(rows) => {
                bands.extend(rows.iter().map(|row| [row.start, row.end]));
                (Diagonals::ALL, (bands.len() - rows.len()) as u32)
            }
        };
        let [query, target] = gathered.add(batch, job.query, job.target);
        let [frontier, path, directions] =
            [needs.frontier(), needs.path, needs.directions].map(|size| {
                words += size;
                (words - size) as u32
            });
        let (low, high, widest) =
            (diagonals.low as u32, diagonals.high as u32, needs.widest as u32);
        records.push([
            query,
            job.query.len,
            target,
            job.target.len,
            low,
            high,
            rows,
            widest,
            frontier,
            path,
            directions,
            0,
        ]);
        path_words += needs.path;
    }

    let (mode, penalty) = match batch.mode {
        Mode::Clipped(penalty) => (0, penalty as u32),
        Mode::EndToEnd => (1, 0),
        Mode::SemiGlobal => (2, 0),
        Mode::Global => (3, 0),
        Mode::Overlap => bail!("internal error: no kernel finds overlaps"),
    };
    let Session { queue, memory, .. } = session;
    queue.upload(&mut memory.table, &batch.scoring.table)?;
    queue.upload(&mut memory.codes, &gathered.codes)?;
    queue.upload(&mut memory.queries, &records)?;
    queue.upload(&mut memory.shapes, &bands)?;
    queue.reserve(&mut memory.scratch, 4 * words)?;
    queue.reserve(&mut memory.results, records.len() * size_of::<[u32; 8]>())?;
    queue.reserve(&mut memory.paths, 4 * path_words)?;
    queue.upload(&mut memory.paths, &[0u32])?;
    let arguments = [
        Memory(&memory.table),
        Memory(&memory.codes),
        Memory(&memory.queries),
        Memory(&memory.shapes),
        Word(mode),
        Word(penalty),
        Word(trace.into()),
        Memory(&memory.scratch),
        Memory(&memory.results),
        Memory(&memory.paths),
    ];
    queue.launch(&program, "band", (records.len(), WIDTH), &arguments)?;
    let results: Vec<[u32; 8]> = queue.download(&memory.results, records.len())?;
    let used = results.iter().map(|result| (result[5] + result[6]) as usize).max().unwrap_or(0);
    let paths: Vec<u32> = queue.download(&memory.paths, used)?;

    let alignment = |[score, query, target, rows, columns, path, path_len, _]: [u32; 8]| {
        let end = End { score: score as i32, query, target };
        let reversed = paths[path as usize..][..path_len as usize]
            .iter()
            .filter_map(|&word| Op::from_bam(word));
        let reported = end.score >= batch.mode.least_score();
        reported.then(|| {
            finish_path(batch.mode, end, (rows as usize, columns as usize), reversed.collect())
        })
    };
    Ok(results.into_iter().map(alignment).collect())
}
