//! What the header and the leading records say of the data. It is decided once, before any record
//! is written, so that no result depends on batches or threads.

mod pairs;
mod sample;

use std::ops::RangeInclusive;

pub(crate) use self::pairs::confident_pairs;
pub(crate) use self::sample::Sample;
use crate::cigar::Kind;
use crate::header::Header;
use crate::reduce::{Library, Orientation};

/// What the user said of the data, which holds whatever the survey finds.
#[derive(Clone, Default)]
pub(crate) struct Given {
    pub orientation: Option<Orientation>,
    pub insert: Option<RangeInclusive<u32>>,
    pub keep_clips: Option<bool>,
    pub is_sorted: bool,
}

#[derive(Clone, Default)]
pub(crate) struct Survey {
    pub is_sorted: bool,
    /// Each template's records stand together, as aligners write them.
    pub is_grouped: bool,
    /// `None` while it is being learned, and mates are placed on their own.
    pub library: Option<Library>,
    /// Whether the aligner's proper pairs count as concordant whatever their insert.
    pub trusts_proper_pairs: bool,
    pub is_rna: bool,
    /// The primer trimmer that the header names, unless the user said what becomes of clips.
    pub trimmer: Option<&'static str>,
}

impl Survey {
    pub fn of(header: &Header, sample: &Sample, given: &Given) -> Self {
        let is_sorted = given.is_sorted || header.says_sorted() || sample.ascends();
        let pairs = confident_pairs(sample.records());
        let mut ops = sample.records().flat_map(|record| record.cigar().flatten());
        Self {
            is_sorted,
            is_grouped: !is_sorted && sample.is_grouped(),
            library: Some(Library::learn(&pairs, given.orientation, given.insert.clone())),
            trusts_proper_pairs: given.insert.is_none() && given.orientation.is_none(),
            is_rna: ops.any(|op| op.kind == Kind::Intron),
            trimmer: header.primer_trimmer().filter(|_| given.keep_clips.is_none()),
        }
    }

    /// The library, if a pair's insert is a reason to place a mate. In RNA it is not, since mates
    /// may lie an intron apart.
    #[inline]
    pub fn pair_library(&self) -> Option<&Library> {
        self.library.as_ref().filter(|_| !self.is_rna)
    }
}
