//! A query with a stretch of the reference to align it in.

use std::ops::Range;

use super::bases::Strand;
use super::walk::Stretch;
use crate::align::{Alignment, End, Job, Span};
use crate::reduce::Locus;

#[derive(Clone)]
pub(crate) struct Site {
    pub contig: usize,
    pub strand: Strand,
    /// The stretch's codes, in the arena's windows.
    pub window: Span,
    pub window_start: usize,
}

impl Site {
    #[inline]
    pub fn job(&self, min_score: i32) -> Job {
        Job { min_score, ..Job::new(self.strand.query_span(), self.window) }
    }

    /// What turns a diagonal of this site's matrix into a [`Locus`]'s.
    pub fn diagonal_offset(&self) -> i64 {
        self.window_start as i64 - (self.strand.hard[0] + self.strand.query.start) as i64
    }

    /// Where an alignment in this site's matrix lies in SEQ and on the contig.
    pub fn stretch(&self, alignment: &Alignment) -> Stretch {
        let shifted = |range: &Range<usize>, by: usize| range.start + by..range.end + by;
        Stretch {
            score: alignment.score,
            query: shifted(&alignment.query, self.strand.query.start),
            reference: shifted(&alignment.target, self.window_start),
        }
    }

    /// The locus of an alignment's last column, which has its score and diagonal.
    pub fn locus_of_end(&self, end: End) -> Locus {
        let last = |used: u32| used as usize - 1..used as usize;
        self.locus(&self.stretch(&Alignment {
            score: end.score,
            query: last(end.query),
            target: last(end.target),
            cigar: Vec::new(),
        }))
    }

    pub fn locus(&self, stretch: &Stretch) -> Locus {
        let Stretch { score, query, reference } = stretch;
        Locus {
            score: *score,
            contig: self.contig,
            reverse: self.strand.reverse,
            reference: reference.start as i64..reference.end as i64,
            read: self.strand.in_read(query),
            diagonal: reference.end as i64 - (query.end + self.strand.hard[0]) as i64,
        }
    }
}
