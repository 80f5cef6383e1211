//! Follows a CIGAR along read and reference: its score, its best stretch, NM and MD.

use std::ops::Range;

use crate::cigar::{Kind, Op};
use crate::record::Record;
use crate::reference::Reference;
use crate::scoring::Scoring;

/// A part of an alignment, by offsets in SEQ and positions on the contig.
#[derive(Clone, Default)]
pub(super) struct Stretch {
    pub score: i32,
    pub query: Range<usize>,
    pub reference: Range<usize>,
}

#[derive(Clone)]
pub(super) struct Walk {
    /// All of the CIGAR between its clips. Introns are free.
    pub whole: Stretch,
    /// Its best-scoring part, which is empty if none scores above zero.
    pub best: Stretch,
    pub edits: u32,
    /// In the round's texts.
    pub md: Range<usize>,
}

pub(super) struct Walker<'a> {
    pub scoring: &'a Scoring,
    pub reference: &'a Reference,
    pub contig: usize,
    pub seq: &'a [u8],
    /// The reference from the alignment's first base on, without introns.
    pub target: &'a [u8],
    /// The record, if its SEQ holds an `=`: that matches for NM and MD even against an N.
    pub spelled_with_equals: Option<&'a Record<'a>>,
}

impl Walker<'_> {
    /// `core` has no clips, and starts at this offset in SEQ and position on the contig.
    pub fn walk(&self, core: &[Op], start: (usize, usize), md: &mut Vec<u8>) -> Walk {
        let ((mut offset, mut position), mut target) = (start, self.target);
        let (mut score, mut edits, mut md_run, md_start) = (0i32, 0, 0, md.len());
        let (mut running, mut running_from, mut best) = (0i32, start, Stretch::default());
        let end_run = |md: &mut Vec<u8>, run: &mut usize| {
            md.extend_from_slice(itoa::Buffer::new().format(std::mem::take(run)).as_bytes())
        };
        for op in core.iter().filter(|op| op.len > 0) {
            let mut left = op.len();
            while left > 0 {
                // One step: a run of matches, one other column, or a whole gap.
                let matches = if op.kind.is_aligned() {
                    common_prefix(&self.seq[offset..][..left], target)
                } else {
                    0
                };
                let (len, gain) = match op.kind {
                    _ if matches > 0 => {
                        md_run += matches;
                        (matches, matches as i32 * self.scoring.best)
                    }
                    Kind::Match | Kind::Equal | Kind::Different => {
                        if self.spelled_with_equals.is_some_and(|record| record.base(offset) == 0) {
                            md_run += 1;
                        } else {
                            end_run(md, &mut md_run);
                            md.push(self.reference.letter(self.contig, position));
                            edits += 1;
                        }
                        (1, self.scoring.column(self.seq[offset], target[0]))
                    }
                    Kind::Insertion | Kind::Deletion => {
                        if op.kind == Kind::Deletion {
                            end_run(md, &mut md_run);
                            md.push(b'^');
                            md.extend(
                                (position..position + left)
                                    .map(|position| self.reference.letter(self.contig, position)),
                            );
                        }
                        edits += op.len;
                        (left, -self.scoring.gap(left) as i32)
                    }
                    _ => (left, 0),
                };
                if running <= 0 {
                    (running, running_from) = (0, (offset, position));
                }
                offset += if op.kind.consumes_query() { len } else { 0 };
                position += if op.kind.consumes_target() { len } else { 0 };
                target = &target
                    [if op.kind.consumes_target() && op.kind != Kind::Intron { len } else { 0 }..];
                (left, score, running) = (left - len, score.saturating_add(gain), running + gain);
                if running > best.score {
                    best = Stretch {
                        score: running,
                        query: running_from.0..offset,
                        reference: running_from.1..position,
                    };
                }
            }
        }
        end_run(md, &mut md_run);
        let whole = Stretch { score, query: start.0..offset, reference: start.1..position };
        Walk { whole, best, edits, md: md_start..md.len() }
    }
}

/// How many leading query codes, graded or not, match the target's. An N matches nothing.
#[inline]
fn common_prefix(query: &[u8], target: &[u8]) -> usize {
    const ONES: u64 = u64::MAX / 255;
    let differences = |query: u64, target: u64| {
        let is_n = query & !(query >> 1) & !(query >> 2) | target;
        (query ^ target) & (3 * ONES) | is_n & (4 * ONES)
    };
    let (words, tail) = query.as_chunks::<8>();
    for (index, (query, target)) in words.iter().zip(target.as_chunks::<8>().0).enumerate() {
        let different = differences(u64::from_le_bytes(*query), u64::from_le_bytes(*target));
        if different != 0 {
            return 8 * index + different.trailing_zeros() as usize / 8;
        }
    }
    let pairs = tail.iter().zip(&target[8 * words.len()..]);
    8 * words.len()
        + pairs
            .take_while(|&(&query, &target)| differences(query.into(), target.into()) == 0)
            .count()
}
