//! The host side of cl/band.cl: any mode, bands and tracebacks.

use anyhow::Result;

use super::launch::{self, Gathered, MAX_LAUNCH_CODES, PRIMITIVES};
use crate::align::banded::{direction, finish_path};
use crate::align::contract::*;
use crate::cigar::Op;
use crate::device::Argument::{Memory, Word};
use crate::device::Session;

const SOURCES: &[&str] = &[PRIMITIVES, include_str!("../../../cl/band.cl")];
const WIDTH: usize = 32;

/// A job's scratch memory, in words.
struct Needs {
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
        Self { widest, path: traced * path, directions: traced * cells.div_ceil(4) }
    }

    fn frontier(&self) -> usize {
        2 * 3 * self.widest
    }

    fn bytes(&self) -> usize {
        4 * (self.frontier() + 2 * self.path + self.directions)
    }
}

pub(super) fn fits(session: &Session, job: &BandJob) -> bool {
    Needs::of(job, true).bytes() <= session.gpu.scratch_budget
}

/// Each job's best alignment. Unless `trace`, only its score and ends are set.
pub(super) fn align(
    session: &mut Session,
    batch: Batch,
    mut jobs: &[&BandJob],
    trace: bool,
) -> Result<Vec<Option<Alignment>>> {
    let mut alignments = Vec::with_capacity(jobs.len());
    while !jobs.is_empty() {
        let launched = launch_band(session, batch, jobs, trace)?;
        jobs = &jobs[launched.len()..];
        alignments.extend(launched);
    }
    Ok(alignments)
}

/// Runs as many leading jobs as fit one launch.
fn launch_band(
    session: &mut Session,
    batch: Batch,
    jobs: &[&BandJob],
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
    let (mut bytes, mut words, mut path_words) = (0, 0, 1);
    for job in jobs {
        let needs = Needs::of(job, trace);
        bytes += needs.bytes();
        if !records.is_empty()
            && (bytes > session.gpu.scratch_budget || gathered.codes.len() > MAX_LAUNCH_CODES)
        {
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
