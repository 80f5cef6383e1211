//! The columns of an alignment, and how many of them match.

use crate::cigar::{self, Op};
use crate::scoring::Scoring;

/// A path with the codes of the stretches that it aligns.
pub(super) struct Columns<'a> {
    pub scoring: &'a Scoring,
    pub query: &'a [u8],
    pub target: &'a [u8],
    pub cigar: &'a [Op],
}

/// Every column is one of these three.
#[derive(Clone, Copy, Default)]
pub(super) struct Counts {
    pub matches: usize,
    pub mismatches: usize,
    pub gaps: usize,
}

impl Counts {
    pub fn edits(self) -> usize {
        self.mismatches + self.gaps
    }

    pub fn total(self) -> usize {
        self.matches + self.edits()
    }

    /// The share of columns that match, or 0 if there are none.
    pub fn identity(self) -> f64 {
        self.matches as f64 / self.total().max(1) as f64
    }
}

impl Columns<'_> {
    /// The offsets in the aligned stretches of each column's two symbols.
    pub fn offsets(&self) -> impl Iterator<Item = [Option<usize>; 2]> {
        cigar::steps(self.cigar).flat_map(|(op, i, j)| {
            (0..op.len()).map(move |k| {
                [
                    op.kind.consumes_query().then_some(i + k),
                    op.kind.consumes_target().then_some(j + k),
                ]
            })
        })
    }

    /// `|` for equal letters, `+` for others that score above zero, and a space for a gap.
    pub fn mark(&self, column: [Option<usize>; 2]) -> u8 {
        let [Some(i), Some(j)] = column else { return b' ' };
        let (a, b) = (self.query[i], self.target[j]);
        match self.scoring.column(a, b) {
            0.. if a == b => b'|',
            1.. => b'+',
            _ => b'.',
        }
    }

    pub fn counts(&self) -> Counts {
        let mut counts = Counts::default();
        self.offsets().for_each(|column| match self.mark(column) {
            b'|' => counts.matches += 1,
            b' ' => counts.gaps += 1,
            _ => counts.mismatches += 1,
        });
        counts
    }
}
