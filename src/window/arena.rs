//! The buffers that a batch's sequences and CIGARs lie in. A worker recycles them.

use crate::align::{Batch, Mode};
use crate::cigar::Op;
use crate::scoring::Scoring;

#[derive(Default)]
pub(crate) struct Arena {
    /// The codes of reads.
    pub queries: Vec<u8>,
    /// The codes of stretches of the reference.
    pub windows: Vec<u8>,
    pub cigars: Vec<Op>,
    /// MD strings.
    pub texts: Vec<u8>,
}

/// The lengths of an arena's sequences and CIGARs at some moment.
#[derive(Clone, Copy, Default)]
pub(crate) struct Mark([usize; 3]);

impl Arena {
    #[inline]
    pub fn mark(&self) -> Mark {
        Mark([self.queries.len(), self.windows.len(), self.cigars.len()])
    }

    /// Frees the sequences and CIGARs that came after the mark. The texts stay.
    #[inline]
    pub fn rewind(&mut self, Mark([queries, windows, cigars]): Mark) {
        self.queries.truncate(queries);
        self.windows.truncate(windows);
        self.cigars.truncate(cigars);
    }

    pub fn batch<'a>(&'a self, scoring: &'a Scoring, mode: Mode) -> Batch<'a> {
        Batch { scoring, mode, queries: &self.queries, targets: &self.windows }
    }

    pub fn clear(&mut self) {
        self.rewind(Mark::default());
        self.texts.clear();
    }
}
