//! The wavefront layout, for local or clipped DNA inside a band: one anti-diagonal a step, with a
//! lane for each of its rows. Its cells do not depend on each other, so it needs no prefix scan.

use std::mem::{swap, take};

use fearless_simd::{Bytes, Select, Simd, SimdBase};

use super::lanes::Scale;
use super::vector::{Lane, Table, Vector, splat};
use crate::align::banded::direction;
use crate::align::contract::{BandJob, Batch, End};
use crate::scoring::N;

/// An anti-diagonal has fewer rows. A fixed size spares the loop its checks of bounds.
const MAX_HEIGHT: usize = 256;
/// At least the lanes of a vector.
const MARGIN: usize = 32;
/// The best score is looked for once in about this many cells.
const CHUNK: usize = 4096;

/// An anti-diagonal's values by row, from entry `MARGIN` on. Those on either side score nothing.
#[derive(Clone, Copy)]
#[repr(align(64))]
struct Front<T>([T; MAX_HEIGHT + 2 * MARGIN]);

impl<T: Lane> Front<T> {
    /// The values from row `at + shift - 1` on.
    #[inline(always)]
    fn load<S: Simd>(&self, simd: S, at: usize, shift: usize) -> Vector<S, T> {
        load(simd, &self.0[MARGIN - 1 + shift..], at)
    }

    #[inline(always)]
    fn store<S: Simd>(&mut self, at: usize, values: Vector<S, T>) {
        values.store_slice(&mut self.0[MARGIN + at..][..Vector::<S, T>::LEN]);
    }
}

#[inline(always)]
fn load<S: Simd, T: Lane>(simd: S, values: &[T], at: usize) -> Vector<S, T> {
    Vector::<S, T>::from_slice(simd, &values[at..][..Vector::<S, T>::LEN])
}

#[derive(Clone, Copy)]
struct Gaps<T, const PIECES: usize> {
    deletions: [Front<T>; PIECES],
    insertions: [Front<T>; PIECES],
}

/// An anti-diagonal, with the rows in which it is inside the band.
#[derive(Clone, Copy, Default)]
struct Cursor {
    /// The anti-diagonals up to this one.
    steps: usize,
    low: usize,
    high: usize,
}

impl Cursor {
    /// Moves to the next anti-diagonal. Returns whether that starts a row lower, and its height.
    #[inline(always)]
    fn advance(&mut self, stays: &[[u32; 2]]) -> (bool, usize) {
        let has_come = |step: u32| step as usize <= self.steps;
        let (is_lower, is_longer) = (has_come(stays[self.low][1]), has_come(stays[self.high][0]));
        (self.low, self.high) =
            (self.low + usize::from(is_lower), self.high + usize::from(is_longer));
        self.steps += 1;
        (is_lower, self.high.saturating_sub(self.low))
    }
}

/// The direction bits of a band. They are right for every cell that scores more than a fresh
/// start, and a best path has no others.
#[derive(Default)]
pub(super) struct Directions {
    bits: Vec<u8>,
    /// For each anti-diagonal, where in `bits` its row 0 would be.
    origins: Vec<usize>,
}

impl Directions {
    pub fn get(&self, row: usize, column: usize) -> u8 {
        self.bits[self.origins[row + column].wrapping_add(row)]
    }
}

/// The job's end, and with `TRACE` its directions. `None` if its score does not fit a `T`, its band
/// is too wide, or no cell scores more than a fresh start.
#[inline(always)]
pub(super) fn end<S: Simd, T: Lane, const TRACE: bool, const PIECES: usize>(
    simd: S,
    batch: Batch,
    job: &BandJob,
    directions: &mut Directions,
) -> Option<End> {
    let (scoring, scale, lanes) = (batch.scoring, Scale::of::<T>(batch), Vector::<S, T>::LEN);
    let (rows, columns) = (job.query.len(), job.target.len());
    let query =
        widened::<T>(batch.queries[job.query.range()].iter().map(|&code| code + (code & N)));
    let reversed = widened::<T>(batch.targets[job.target.range()].iter().rev().copied());
    // The anti-diagonals at which each row enters the band, and has left it.
    let stay =
        |row: usize| [job.columns(row).start, job.columns(row).end].map(|at| (row + at) as u32);
    let stays = &Vec::from_iter((0..rows).map(stay).chain([[u32::MAX; 2]]));

    let is_low = |(upper, lower): (&[u32; 2], &[u32; 2])| upper[1] <= lower[0];
    stays.iter().zip(stays.get(MAX_HEIGHT - 1..).unwrap_or_default()).all(is_low).then_some(())?;

    let (table, floor) =
        (Table::new(simd, &scoring.by_difference()), scale.vector::<S, T>(simd, scale.floor));
    let (mut first, mut extend) = ([floor; PIECES], [floor; PIECES]);
    for piece in 0..PIECES {
        first[piece] = splat::<S, T>(simd, scoring.gaps[piece].first());
        extend[piece] = splat::<S, T>(simd, scoring.gaps[piece].extend);
    }
    // From its middle on, this holds the lanes past the band's edge down to the floor.
    let mut limits = [floor[0]; 2 * MAX_HEIGHT];
    limits[..MAX_HEIGHT].fill(T::wrap(T::HIGHEST));
    let empty = Front([floor[0]; _]);
    let mut scores = [empty; 3];
    // Above the first row an alignment starts with nothing clipped.
    scores.iter_mut().for_each(|front| front.0[MARGIN - 1] = scale.vector::<S, T>(simd, 0)[0]);
    let mut gaps = [Gaps { deletions: [empty; PIECES], insertions: [empty; PIECES] }; 2];
    let ([mut corners, mut last, mut cells], [mut gaps_in, mut gaps_out]) =
        (scores.each_mut(), gaps.each_mut());

    let (mut cursor, mut was_lower, mut in_last_row, mut traced) =
        (Cursor::default(), false, End::NONE, 0);
    if TRACE {
        directions.bits.resize(job.cells(0..rows) + MAX_HEIGHT, 0);
        directions.origins.clear();
    }
    let (mut best, mut chunk) = (Best::new(floor[0], stays, lanes), Chunk::new(floor[0]));
    while cursor.low < rows {
        chunk.start = cursor;
        let (mut len, mut top) = (0, floor);
        while len < CHUNK && cursor.low < rows {
            let (is_lower, height) = cursor.advance(stays);
            // It is lower already, but the compiler cannot know that.
            let height = height % MAX_HEIGHT;
            let (shift, turn) =
                (usize::from(is_lower), usize::from(std::mem::replace(&mut was_lower, is_lower)));
            if cursor.low == 1 {
                [&mut corners, &mut last, &mut cells]
                    .into_iter()
                    .for_each(|front| front.0[MARGIN - 1] = floor[0]);
            }
            if cursor.high == rows && height > 0 {
                let (corner, column) =
                    (corners.0[MARGIN + shift + turn + height - 2], cursor.steps - rows);
                let [symbol, other] = [
                    batch.queries[job.query.range()][rows - 1],
                    batch.targets[job.target.range()][column],
                ];
                in_last_row.offer(End::new(
                    scale.score(corner) + scoring.column(symbol, other),
                    rows,
                    column + 1,
                ));
            }
            let bits: &mut [u8] =
                if TRACE { &mut directions.bits[traced..][..MAX_HEIGHT] } else { &mut [] };
            if TRACE {
                directions.origins.push(traced.wrapping_sub(cursor.low));
                traced += height;
            }
            let symbols = &query[cursor.low..][..MAX_HEIGHT];
            let others =
                &reversed[(columns + cursor.low).saturating_sub(cursor.steps)..][..MAX_HEIGHT];
            let (limits, logged) = (
                &limits[MAX_HEIGHT - height..][..MAX_HEIGHT],
                &mut chunk.scores[len..][..MAX_HEIGHT],
            );
            for at in (0..MAX_HEIGHT / lanes).map(|number| number * lanes) {
                let difference = load::<S, T>(simd, symbols, at) ^ load::<S, T>(simd, others, at);
                let corner = corners.load(simd, at, shift + turn);
                let mut stem = (corner + table.get_low::<T>(difference.to_bytes())).max(floor);
                let (mut insertions, mut deletions) = ([floor; PIECES], [floor; PIECES]);
                let mut choices = Choices::<S, T>::new(simd);
                for piece in 0..PIECES {
                    insertions[piece] = gaps_in.insertions[piece].load(simd, at, shift);
                    deletions[piece] = gaps_in.deletions[piece].load(simd, at, shift + 1);
                    choices.note_source(insertions[piece], stem, piece, direction::STEM_SOURCE);
                    stem = stem.max(insertions[piece]);
                }
                let (limit, mut cell) = (load::<S, T>(simd, limits, at), stem);
                for piece in 0..PIECES {
                    let opened = stem - first[piece];
                    let grown = |gap: Vector<S, T>| (gap - extend[piece]).max(opened).min(limit);
                    choices.note_source(deletions[piece], cell, piece, direction::SOURCE);
                    choices.note_flag(
                        insertions[piece] - extend[piece],
                        opened,
                        direction::INSERTION_GOES_ON + piece as u8,
                    );
                    choices.note_flag(
                        deletions[piece] - extend[piece],
                        opened,
                        direction::DELETION_GOES_ON + piece as u8,
                    );
                    cell = cell.max(deletions[piece]);
                    gaps_out.insertions[piece].store(at, grown(insertions[piece]));
                    gaps_out.deletions[piece].store(at, grown(deletions[piece]));
                }
                cell = cell.min(limit);
                if TRACE {
                    for (byte, &lane) in bits[at..][..lanes].iter_mut().zip(choices.bits.as_slice())
                    {
                        *byte = lane.into() as u8;
                    }
                }
                cells.store(at, cell);
                cell.store_slice(&mut logged[at..][..lanes]);
                (len, top) = (len + lanes, top.max(cell));
                if at + lanes > height {
                    break;
                }
            }
            (corners, last, cells) = (last, cells, corners);
            swap(&mut gaps_in, &mut gaps_out);
        }
        chunk.len = len;
        // Otherwise the compiler takes `top` apart inside the loop.
        best.consider(std::hint::black_box(top).reduce_max(), &mut chunk);
        if scale.score(best.score) > scale.ceiling {
            return None;
        }
    }
    let (row, column) = best.first_cell();
    let mut end = End::new(scale.score(best.score) + batch.mode.clip_score(1), row + 1, column + 1);
    end.offer(in_last_row);
    (scale.score(best.score) > scale.floor).then_some(end)
}

/// The direction bits of one vector's cells. Without a traceback the compiler drops all this.
struct Choices<S: Simd, T: Lane> {
    bits: Vector<S, T>,
}

impl<S: Simd, T: Lane> Choices<S, T> {
    #[inline(always)]
    fn new(simd: S) -> Self {
        Self { bits: splat::<S, T>(simd, 0) }
    }

    #[inline(always)]
    fn note_source(&mut self, gap: Vector<S, T>, so_far: Vector<S, T>, piece: usize, shift: u8) {
        let others = if piece == 0 { self.bits } else { self.bits & T::wrap(!(3 << shift)) };
        let source = others | T::wrap((piece as i32 + 1) << shift);
        self.bits = gap.simd_gt(so_far).select(source, self.bits);
    }

    #[inline(always)]
    fn note_flag(&mut self, extended: Vector<S, T>, opened: Vector<S, T>, bit: u8) {
        self.bits = extended.simd_gt(opened).select(self.bits | T::wrap(1 << bit), self.bits);
    }
}

/// Each code in a lane's top byte, as [`Table`] takes it, and a margin of N.
#[inline(always)]
fn widened<T: Lane>(codes: impl Iterator<Item = u8>) -> Vec<T> {
    let codes = codes.chain([N; MAX_HEIGHT]);
    Vec::from_iter(codes.map(|code| T::wrap(i32::from(code) << (T::BITS - 8))))
}

/// The scores of the anti-diagonals after `start`, each in whole vectors.
struct Chunk<T> {
    start: Cursor,
    scores: Box<[T; CHUNK + MAX_HEIGHT]>,
    len: usize,
}

impl<T: Lane> Chunk<T> {
    fn new(floor: T) -> Self {
        Self { start: Cursor::default(), scores: Box::new([floor; _]), len: 0 }
    }
}

/// The best score so far. Most chunks raise it, so a chunk is searched only if it must be.
struct Best<'a, T> {
    score: T,
    /// A chunk that has the score and has not been searched, unless it is empty.
    chunk: Chunk<T>,
    /// The first row and column with the score, among the chunks that have been.
    cell: (usize, usize),
    stays: &'a [[u32; 2]],
    lanes: usize,
}

impl<'a, T: Lane> Best<'a, T> {
    fn new(floor: T, stays: &'a [[u32; 2]], lanes: usize) -> Self {
        Self { score: floor, chunk: Chunk::new(floor), cell: (0, 0), stays, lanes }
    }

    /// Takes note of a chunk whose best score is `top`.
    fn consider(&mut self, top: T, chunk: &mut Chunk<T>) {
        if top > self.score {
            (self.score, self.cell) = (top, (usize::MAX, 0));
            swap(&mut self.chunk, chunk);
        } else if top == self.score && self.cell != (0, 0) {
            // No tie beats the first cell, which also stands for none above the floor.
            self.first_cell();
            swap(&mut self.chunk, chunk);
        }
    }

    fn first_cell(&mut self) -> (usize, usize) {
        let (mut cursor, mut rest) =
            (self.chunk.start, &self.chunk.scores[..take(&mut self.chunk.len)]);
        while !rest.is_empty() {
            let (_, height) = cursor.advance(self.stays);
            if let Some(lane) = rest[..height].iter().position(|&score| score == self.score) {
                let row = cursor.low + lane;
                self.cell = self.cell.min((row, cursor.steps - 1 - row));
            }
            rest = &rest[(height + 1).next_multiple_of(self.lanes)..];
        }
        self.cell
    }
}
