//! From an end to a start and a path: the passes that follow the forward one, on any backend.

use anyhow::{Context, Result};

use super::contract::*;
use crate::cigar::{self, Kind, Op};

/// A job with the end that the forward pass found for it.
pub(crate) type Ended = (Job, End);

const LOST: &str = "internal error: a second pass lost an alignment";

/// Each alignment with its start. Its CIGAR is empty unless it came at no further cost.
pub(crate) fn starts(
    backend: &mut dyn Backend,
    batch: Batch,
    ended: &[Ended],
) -> Result<Vec<Alignment>> {
    let mut alignments = Vec::with_capacity(ended.len());
    let (mut mirrored, mut banded) = (Picked::default(), Picked::default());
    let mut codes = Vec::new();
    for (index, &(job, end)) in ended.iter().enumerate() {
        let (rows, columns) = (end.query as usize, end.target as usize);
        let mut alignment =
            Alignment { score: end.score, query: 0..rows, target: 0..columns, cigar: Vec::new() };
        if let Some(length) = ungapped_length(batch, &job, end) {
            (alignment.query.start, alignment.target.start) = (rows - length, columns - length);
            cigar::push(&mut alignment.cigar, Kind::Match, length);
        } else if job.diagonals != Diagonals::ALL {
            // A band's edge does not treat a path and its mirror image alike.
            banded.add(index, job.banded());
        } else if batch.mode == Mode::Overlap {
            // The mirrored job could start at cells where no overlap may end.
            banded.add(index, BandJob { band: Band::Diagonals(near(batch, end)), ..job.banded() });
        } else if batch.mode != Mode::Global && columns > 0 {
            mirrored.add(index, mirror(batch, &job, end, &mut codes));
        }
        alignments.push(alignment);
    }
    let ends = backend.ends(Batch { queries: &codes, targets: &codes, ..batch }, &mirrored.jobs)?;
    for (&index, end) in mirrored.indices.iter().zip(ends) {
        let (end, Alignment { query, target, .. }) = (end.context(LOST)?, &mut alignments[index]);
        (query.start, target.start) =
            (query.end - end.query as usize, target.end - end.target as usize);
    }
    for (&index, alignment) in banded.indices.iter().zip(backend.trace(batch, &banded.jobs)?) {
        alignments[index] = alignment.context(LOST)?;
    }
    Ok(alignments)
}

/// Each alignment in full, gaps leftmost.
pub(crate) fn paths(
    backend: &mut dyn Backend,
    batch: Batch,
    ended: &[Ended],
) -> Result<Vec<Alignment>> {
    let mut alignments = starts(backend, batch, ended)?;
    // Between its first and last column, where the mode fixes those, a path is a global alignment.
    let fixed = usize::from(batch.mode.ends_aligned());
    let mut inner = Picked::default();
    for (index, ((job, _), alignment)) in ended.iter().zip(&mut alignments).enumerate() {
        if !alignment.cigar.is_empty() {
            continue;
        }
        let Alignment { score, query, target, cigar } = alignment;
        let (rows, columns) =
            (query.start + fixed..query.end - fixed, target.start + fixed..target.end - fixed);
        cigar::push(cigar, Kind::Match, fixed);
        if rows.is_empty() || columns.is_empty() {
            cigar::push(cigar, Kind::Insertion, rows.len());
            cigar::push(cigar, Kind::Deletion, columns.len());
            cigar::push(cigar, Kind::Match, fixed);
            continue;
        }
        let symbols = [
            &batch.queries[job.query.part(query.clone()).range()],
            &batch.targets[job.target.part(target.clone()).range()],
        ];
        let clips = [query.start, job.query.len() - query.end]
            .map(|clipped| if clipped > 0 { batch.mode.clip_score(clipped) } else { 0 });
        if let Some(path) = one_gap_path(batch, symbols, *score - clips[0] - clips[1], fixed) {
            *cigar = path;
            continue;
        }
        let least = i64::from(*score) - 2 * fixed as i64 * i64::from(batch.scoring.best);
        let band = Band::Diagonals(reachable(batch, rows.len(), columns.len(), least));
        inner.add(
            index,
            BandJob { query: job.query.part(rows), target: job.target.part(columns), band },
        );
    }
    let traced = backend.trace(Batch { mode: Mode::Global, ..batch }, &inner.jobs)?;
    for (&index, path) in inner.indices.iter().zip(traced) {
        let cigar = &mut alignments[index].cigar;
        path.context(LOST)?.cigar.iter().for_each(|op| cigar::push(cigar, op.kind, op.len()));
        cigar::push(cigar, Kind::Match, fixed);
    }
    for ((job, _), alignment) in ended.iter().zip(&mut alignments) {
        shift_gaps_left(batch, job.query, job.target, alignment);
    }
    Ok(alignments)
}

pub(crate) fn shift_gaps_left(batch: Batch, query: Span, target: Span, alignment: &mut Alignment) {
    let query = &batch.queries[query.part(alignment.query.clone()).range()];
    let target = &batch.targets[target.part(alignment.target.clone()).range()];
    if alignment.cigar.len() > 1
        && let Some(shifted) =
            cigar::left_align(&alignment.cigar, batch.scoring, i32::MIN, query, target)
    {
        alignment.cigar = shifted;
    }
}

/// Jobs made for some of a list's items, with the index of each one's item.
pub(crate) struct Picked<T> {
    pub indices: Vec<usize>,
    pub jobs: Vec<T>,
}

impl<T> Default for Picked<T> {
    fn default() -> Self {
        Self { indices: Vec::new(), jobs: Vec::new() }
    }
}

impl<T> Picked<T> {
    pub fn add(&mut self, index: usize, job: T) {
        self.indices.push(index);
        self.jobs.push(job);
    }

    /// Drops the jobs of the items from `index` on, which were added last.
    pub fn keep_before(&mut self, index: usize) {
        while self.indices.pop_if(|last| *last >= index).is_some() {
            self.jobs.pop();
        }
    }
}

impl Picked<Job> {
    /// The jobs that have an end, each with it.
    pub fn ended(&self, ends: Vec<Option<End>>) -> Picked<Ended> {
        let all = self.indices.iter().zip(&self.jobs).zip(ends);
        let (indices, jobs) =
            all.filter_map(|((&index, &job), end)| Some((index, (job, end?)))).unzip();
        Picked { indices, jobs }
    }
}

/// The length of the shortest path with no gap that has the end's score. Most reads have one.
fn ungapped_length(batch: Batch, job: &Job, end: End) -> Option<usize> {
    let query = &batch.queries[job.query.range()][..end.query as usize];
    let target = &batch.targets[job.target.range()][..end.target as usize];
    let columns = query.iter().rev().zip(target.iter().rev());
    let mut scores = columns.map(|(&symbol, &other)| batch.scoring.column(symbol, other));
    let mut missing = end.score;
    if let Mode::Clipped(penalty) = batch.mode {
        missing -= batch.mode.clip_score(job.query.len() - query.len());
        let inside = scores.by_ref().take(query.len() - 1).position(|score| {
            missing -= score;
            missing == -penalty
        });
        if let Some(last) = inside {
            return Some(last + 1);
        }
    }
    let spans = match batch.mode {
        Mode::Global => query.len() == target.len(),
        Mode::Overlap => true,
        _ => query.len() <= target.len(),
    };
    (spans && missing == scores.sum::<i32>()).then_some(query.len().min(target.len()))
}

/// The diagonals that an alignment with this end can touch.
fn near(batch: Batch, End { score, query, target }: End) -> Diagonals {
    let slack = batch.scoring.highest(query as usize, target as usize) - i64::from(score);
    let detour = batch.scoring.longest_gap(slack).min((query + target) as usize) as i32;
    let diagonal = target as i32 - query as i32;
    // A path that ends in a gap leaves from the cell beside its last one.
    Diagonals { low: diagonal - detour - 1, high: diagonal + detour + 1 }
}

/// The path through all of both sequences that has `score` and just one gap, leftmost, if there
/// is one. `margin` columns stay on each side of the gap.
fn one_gap_path(
    batch: Batch,
    [query, target]: [&[u8]; 2],
    score: i32,
    margin: usize,
) -> Option<Vec<Op>> {
    let (columns, gap) = (query.len().min(target.len()), query.len().abs_diff(target.len()));
    let column = |(&symbol, &other): (&u8, &u8)| batch.scoring.column(symbol, other);
    let before = query.iter().zip(target).map(column);
    let after =
        query[query.len() - columns..].iter().zip(&target[target.len() - columns..]).map(column);
    let at_start = after.clone().sum::<i32>() - batch.scoring.gap(gap) as i32;
    let further = before.zip(after).scan(at_start, |total, (before, after)| {
        *total += before - after;
        Some(*total)
    });
    let totals = std::iter::once(at_start).chain(further).take(columns + 1 - margin);
    let split = margin + totals.skip(margin).position(|total| total == score)?;
    let mut path = Vec::with_capacity(3);
    cigar::push(&mut path, Kind::Match, split);
    cigar::push(
        &mut path,
        if query.len() > target.len() { Kind::Insertion } else { Kind::Deletion },
        gap,
    );
    cigar::push(&mut path, Kind::Match, columns - split);
    Some(path)
}

/// The job on both sequences reversed from `end`. No cell before `end` has its score, so the
/// mirrored job's best alignment starts there unforced.
fn mirror(batch: Batch, job: &Job, end: End, codes: &mut Vec<u8>) -> Job {
    let (rows, columns) = (end.query as usize, end.target as usize);
    let slack = rows as i64 * i64::from(batch.scoring.best) - i64::from(end.score);
    let first_column = columns.saturating_sub(rows + batch.scoring.longest_gap(slack));
    let mut reversed =
        |symbols: &[u8]| Span::appended(codes, |codes| codes.extend(symbols.iter().rev()));
    let query = reversed(&batch.queries[job.query.part(0..rows).range()]);
    let target = reversed(&batch.targets[job.target.part(first_column..columns).range()]);
    Job { min_score: end.score, ..Job::new(query, target) }
}

/// The diagonals that a global alignment scoring `least` or more can touch.
fn reachable(batch: Batch, rows: usize, columns: usize, least: i64) -> Diagonals {
    let (shorter, skew) = (rows.min(columns), columns as i32 - rows as i32);
    let affordable = |&detour: &usize| {
        let gaps = batch.scoring.gap(detour) + batch.scoring.gap(detour + rows.abs_diff(columns));
        (shorter - detour) as i64 * i64::from(batch.scoring.best) - gaps >= least
    };
    let detour = (1..=shorter).take_while(affordable).count() as i32;
    Diagonals { low: skew.min(0) - detour, high: skew.max(0) + detour }
}
