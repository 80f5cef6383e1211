//! What a concordant pair looks like, and learning that from the data.

use std::ops::{Range, RangeInclusive};

use super::Locus;
use crate::limits::MAX_INSERT;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Orientation {
    /// The mates point at each other
    Fr,
    /// They point away from each other
    Rf,
    /// They lie on the same strand
    Ff,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Library {
    pub orientation: Orientation,
    /// Between the outermost aligned bases.
    pub insert: RangeInclusive<u32>,
    /// The inserts that most pairs have, as far as that was learned.
    pub typical: RangeInclusive<u32>,
}

impl Library {
    /// With fewer pairs than this, nothing is learned.
    pub const ENOUGH_PAIRS: usize = 20;
    const USUAL_INSERT: RangeInclusive<u32> = 0..=1000;

    /// Whatever the user did not give comes from `pairs`.
    pub fn learn(
        pairs: &[(Orientation, u32)],
        orientation: Option<Orientation>,
        insert: Option<RangeInclusive<u32>>,
    ) -> Self {
        let inserts = |wanted: Orientation| {
            pairs.iter().filter(move |(seen, _)| *seen == wanted).map(|&(_, insert)| insert)
        };
        let kinds = [Orientation::Ff, Orientation::Rf, Orientation::Fr].into_iter();
        let commonest = kinds
            .max_by_key(|&kind| inserts(kind).count())
            .filter(|_| pairs.len() >= Self::ENOUGH_PAIRS);
        let orientation = orientation.or(commonest).unwrap_or(Orientation::Fr);
        let mut sizes: Vec<u32> =
            inserts(orientation).filter(|&insert| insert <= MAX_INSERT).collect();
        sizes.sort_unstable();
        // So many half-widths of the quartile range beyond it, kept apart for amplicons of one size.
        let fenced = |halves: u32| {
            let (low, high) = (sizes[sizes.len() / 4], sizes[sizes.len() * 3 / 4]);
            let fence = halves * (high - low).max(high / 10) / 2;
            low.saturating_sub(fence)..=(high + fence).min(MAX_INSERT)
        };
        match insert.or((sizes.len() < Self::ENOUGH_PAIRS).then_some(Self::USUAL_INSERT)) {
            Some(insert) => Self::given(orientation, insert),
            // For a normal distribution, four and two standard deviations.
            None => Self { orientation, insert: fenced(5), typical: fenced(2) },
        }
    }

    pub fn given(orientation: Orientation, insert: RangeInclusive<u32>) -> Self {
        Self { orientation, typical: insert.clone(), insert }
    }

    pub fn is_typical(&self, a: &Locus, b: &Locus) -> bool {
        self.lies_within(&self.typical, a, b)
    }

    pub fn is_concordant(&self, a: &Locus, b: &Locus) -> bool {
        self.lies_within(&self.insert, a, b)
    }

    fn lies_within(&self, inserts: &RangeInclusive<u32>, a: &Locus, b: &Locus) -> bool {
        let (forward, reverse) =
            if a.reverse { (&b.reference, &a.reference) } else { (&a.reference, &b.reference) };
        let oriented = match self.orientation {
            Orientation::Fr => a.reverse != b.reverse && forward.start < reverse.end,
            Orientation::Rf => a.reverse != b.reverse && reverse.start <= forward.start,
            Orientation::Ff => a.reverse == b.reverse,
        };
        let insert = forward.end.max(reverse.end) - forward.start.min(reverse.start);
        a.contig == b.contig
            && oriented
            && u32::try_from(insert).is_ok_and(|insert| inserts.contains(&insert))
    }

    /// The strand and the stretches in which a concordant mate of `mate_len` bases lies.
    pub fn mate_windows(
        &self,
        anchor: &Locus,
        mate_len: usize,
    ) -> (bool, impl Iterator<Item = Range<i64>> + use<>) {
        let (near, far) =
            (i64::from(*self.insert.start()) - mate_len as i64, i64::from(*self.insert.end()));
        let Range { start, end } = anchor.reference;
        let same_strand = self.orientation == Orientation::Ff;
        let is_left = anchor.reverse == (self.orientation == Orientation::Rf);
        let right = (same_strand || is_left).then_some(start + near..start + far);
        let left = (same_strand || !is_left).then_some(end - far..end - near);
        (anchor.reverse == same_strand, right.into_iter().chain(left))
    }
}

#[test]
fn outliers_and_a_minority_orientation_are_ignored() {
    let mut pairs: Vec<_> = (0..100).map(|k| (Orientation::Rf, 3000 + 10 * k)).collect();
    pairs.extend([(Orientation::Rf, 5_000_000), (Orientation::Fr, 300)].repeat(10));
    assert_eq!(
        Library::learn(&pairs, None, None),
        Library { orientation: Orientation::Rf, insert: 2000..=5000, typical: 2750..=4250 }
    );
    assert_eq!(Library::learn(&pairs[..5], None, None), Library::given(Orientation::Fr, 0..=1000));
}
