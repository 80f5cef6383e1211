//! The indel that a pile of clips shows, found from where its bases match the reference again.
//!
//! All here runs outwards from the alignment, so that left and right clips are treated alike.

use std::cmp::Reverse;

use memchr::memmem;

use super::allele::{Allele, Bases};
use super::clips::Pile;
use crate::limits::MAX_INDEL;
use crate::scoring::N;

/// How far to either side a clip is looked for.
const RANGE: i64 = 500;
/// The length of the words that are looked up, and the least that a clip's far end may have.
const WORD: usize = 10;
const SHORTEST_WORD: usize = 7;
/// A word that occurs more often nearby lies in a repeat, and says nothing.
const MAX_OCCURRENCES: usize = 8;
const MISMATCH: i32 = -4;

/// A part of the tail that matches the reference `shift` bases further out than it would lie.
struct Match {
    shift: i64,
    start: usize,
    end: usize,
    score: i32,
}

struct Outwards<'a> {
    tail: &'a [u8],
    /// The reference, of which the tail's first base lies on `origin`.
    flank: Vec<u8>,
    origin: i64,
}

impl Outwards<'_> {
    fn column(&self, offset: usize, shift: i64) -> i32 {
        match (self.tail[offset], self.flank[(self.origin + offset as i64 + shift) as usize]) {
            (N, _) => 0,
            (own, theirs) if own == theirs => 1,
            _ => MISMATCH,
        }
    }

    /// The stretch of the tail that matches best at a shift.
    fn best_at(&self, shift: i64) -> Match {
        let (mut best, mut running) = (Match { shift, start: 0, end: 0, score: 0 }, (0, 0));
        for offset in 0..self.tail.len() {
            running = if running.0 > 0 { running } else { (0, offset) };
            running.0 += self.column(offset, shift);
            if running.0 > best.score {
                best = Match { shift, start: running.1, end: offset + 1, score: running.0 };
            }
        }
        best
    }

    /// The shifts at which words of the clipped bases occur.
    fn shifts(&self, aligned: usize) -> Vec<i64> {
        let word = WORD.min(self.tail.len() - aligned);
        let (last, mut shifts) = (self.tail.len() - word, Vec::new());
        for offset in (aligned..last)
            .step_by(WORD / 2)
            .take(24)
            .chain([last])
            .filter(|_| word >= SHORTEST_WORD)
        {
            let from = self.origin + offset as i64 - RANGE;
            let near = &self.flank[from as usize..][..2 * RANGE as usize + word];
            let (bases, before) = (&self.tail[offset..offset + word], shifts.len());
            let (finder, mut at) = (memmem::Finder::new(bases), 0);
            while let Some(found) =
                finder.find(&near[at..]).filter(|_| shifts.len() <= before + MAX_OCCURRENCES)
            {
                shifts.push((at + found) as i64 - RANGE);
                at += found + 1;
            }
            if bases.contains(&N) || shifts.len() > before + MAX_OCCURRENCES {
                shifts.truncate(before);
            }
        }
        shifts
    }

    /// The match that the read goes on with. It must be better than chance would give at its
    /// distance, and than the same bases at any other shift.
    fn continuation(&self, pile: &Pile) -> Option<Match> {
        let mut shifts = self.shifts(pile.aligned);
        shifts.extend(pile.shift.filter(|shift| shift.abs() <= MAX_INDEL as i64));
        shifts.sort_unstable();
        shifts.dedup();
        let matches = Vec::from_iter(shifts.into_iter().map(|shift| self.best_at(shift)));
        let is_telling = |found: &&Match| {
            let unexplained = found.start.saturating_sub(pile.aligned) as u64;
            let places = (found.shift.unsigned_abs() + 1) * (unexplained + 1);
            let runs_out = found.end + 3 >= self.tail.len();
            let new_bases = found.score.min(found.end as i32 - pile.aligned as i32);
            new_bases >= if runs_out { 6 + places.ilog2() as i32 / 2 } else { 16 }
        };
        let is_outdone = |found: &Match| {
            matches.iter().any(|other| {
                let shared = found.end.min(other.end).saturating_sub(found.start.max(other.start));
                other.shift != found.shift
                    && 2 * shared > found.end - found.start
                    && other.score >= found.score
            })
        };
        // After a second indel the tail matches at another shift, so the nearest match is the first's.
        let clear = matches.iter().filter(is_telling).filter(|found| !is_outdone(found));
        let shift = clear.min_by_key(|found| (found.start, Reverse(found.score)))?.shift;
        matches.into_iter().find(|found| found.shift == shift && shift != 0)
    }

    /// The indel, by offsets from the tail's first base.
    fn allele(&self, found: &Match) -> Option<Allele> {
        let scores = (0..found.end).scan(0, |score, offset| {
            *score += self.column(offset, 0);
            Some((*score, offset + 1))
        });
        let leaves =
            scores.max().filter(|(score, _)| *score > 0).map_or(0, |(_, end)| end).min(found.start);
        let flank = |from: i64, to: i64| {
            &self.flank[(self.origin + from) as usize..(self.origin + to) as usize]
        };
        let (novel, returns) = (&self.tail[leaves..found.start], found.start as i64 + found.shift);
        if returns <= leaves as i64 {
            // The read goes back to bases that it has passed, as at a tandem duplication.
            let inserted = [novel, flank(returns, leaves as i64)].concat();
            return Some(Allele { position: leaves as i64, deleted: 0, inserted });
        }
        // A few bases between the two matches are mismatches beside the gap. Many are another event.
        let replaced = flank(leaves as i64, returns);
        (replaced.len().min(novel.len()) <= 6)
            .then(|| Allele::between(leaves as i64, replaced, novel))
    }
}

pub(super) fn resolve(pile: &Pile, bases: Bases) -> Option<Allele> {
    let margin = pile.shift.map_or(0, i64::abs).clamp(RANGE, MAX_INDEL as i64);
    let (aligned, len) = (pile.aligned as i64, pile.tail.len() as i64);
    let first = if pile.is_right { pile.position - aligned } else { pile.position + aligned };
    let flank = match pile.is_right {
        true => bases.stretch(first - margin, first + len + margin),
        false => bases.stretch(first - len - margin, first + margin).into_iter().rev().collect(),
    };
    let outwards = Outwards { tail: &pile.tail, flank, origin: margin };
    let mut allele = outwards.allele(&outwards.continuation(pile)?)?;
    if pile.is_right {
        allele.position += first;
    } else {
        allele.position = first - allele.position - allele.deleted;
        allele.inserted.reverse();
    }
    Some(allele.leftmost(bases)?.simplified(bases))
}
