//! One insertion or deletion in its one spelling, which is the leftmost.

use crate::limits::MAX_INDEL;
use crate::reference::Reference;
use crate::scoring::N;

/// One contig's bases, which read as N beyond its ends.
#[derive(Clone, Copy)]
pub(super) struct Bases<'a> {
    pub reference: &'a Reference,
    pub contig: usize,
}

impl Bases<'_> {
    pub fn len(self) -> i64 {
        self.reference.contigs[self.contig].len as i64
    }

    #[inline]
    pub fn at(self, position: i64) -> u8 {
        match (0..self.len()).contains(&position) {
            true => self.reference.code(self.contig, position as usize),
            false => N,
        }
    }

    pub fn stretch(self, start: i64, end: i64) -> Vec<u8> {
        let [from, to] = [start, end].map(|at| at.clamp(0, self.len()));
        let mut codes = vec![N; (from - start).clamp(0, end - start) as usize];
        self.reference.decode(self.contig, from as usize..to as usize, &mut codes);
        codes.resize((end - start) as usize, N);
        codes
    }
}

/// It either deletes or inserts.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Allele {
    /// The first deleted base, or the base that the inserted ones come before.
    pub position: i64,
    pub deleted: i64,
    pub inserted: Vec<u8>,
}

impl Allele {
    /// `None` if it is past the limit, holds an N, or has no base before and after it.
    pub fn leftmost(mut self, bases: Bases) -> Option<Self> {
        let size = self.size();
        let is_usable = (1..=MAX_INDEL as i64).contains(&size)
            && !self.inserted.contains(&N)
            && self.position > 0
            && self.position + self.deleted < bases.len();
        is_usable.then_some(())?;
        let last = |shift: i64| match self.deleted {
            0 => self.inserted[(size - 1 - shift).rem_euclid(size) as usize],
            _ => bases.at(self.position + size - 1 - shift),
        };
        let repeats =
            |&shift: &i64| last(shift) != N && bases.at(self.position - 1 - shift) == last(shift);
        let shift = (0..self.position.min(MAX_INDEL as i64 + 1) - 1).take_while(repeats).count();
        (shift < MAX_INDEL).then_some(())?;
        if self.deleted == 0 {
            self.inserted.rotate_right(shift % size as usize);
        }
        self.position -= shift as i64;
        Some(self)
    }

    /// An insertion that is a tandem duplication but for one base, as the duplication itself. That base
    /// is then a substitution in the second copy, where callers of SNPs can see it.
    pub fn simplified(self, bases: Bases) -> Self {
        const LEAST: i64 = 16;
        const FURTHER: i64 = 6;
        let mut mended = self.clone();
        let Some(last) = mended.inserted.last_mut().filter(|_| self.size() >= LEAST) else {
            return self;
        };
        *last = bases.at(self.position - 1);
        let is_duplication = |other: &Self| {
            other.position + FURTHER < self.position
                && (self.size()..self.size() + LEAST / 2).contains(&other.slide(bases))
        };
        mended.leftmost(bases).filter(is_duplication).unwrap_or(self)
    }

    pub fn size(&self) -> i64 {
        self.deleted + self.inserted.len() as i64
    }

    /// How far right it could move and spell the same sequence.
    pub fn slide(&self, bases: Bases) -> i64 {
        let next = |shift: i64| match self.deleted {
            0 => self.inserted[shift as usize % self.inserted.len()],
            _ => bases.at(self.position + shift),
        };
        let repeats = |&shift: &i64| {
            next(shift) != N && next(shift) == bases.at(self.position + self.deleted + shift)
        };
        (0..2 * MAX_INDEL as i64).take_while(repeats).count() as i64
    }

    /// The one gap that turns `from`, which starts at `position`, into `to` with the fewest mismatches.
    pub fn between(position: i64, from: &[u8], to: &[u8]) -> Self {
        let (columns, size) = (from.len().min(to.len()), from.len().abs_diff(to.len()));
        let after = from[from.len() - columns..].iter().zip(&to[to.len() - columns..]);
        let gains = from.iter().zip(to).zip(after).scan(0, |gain, ((a, b), (c, d))| {
            *gain += i32::from(a == b) - i32::from(c == d);
            Some(*gain)
        });
        let split = std::iter::once(0)
            .chain(gains)
            .enumerate()
            .min_by_key(|&(_, gain)| -gain)
            .map_or(0, |(split, _)| split);
        let position = position + split as i64;
        match from.len() > to.len() {
            true => Self { position, deleted: size as i64, inserted: Vec::new() },
            false => Self { position, deleted: 0, inserted: to[split..split + size].to_vec() },
        }
    }
}

#[test]
fn every_spelling_of_an_indel_in_a_repeat_gives_the_leftmost() {
    let reference = &Reference::from_text(b">a\nGGTACACACTG");
    let bases = Bases { reference, contig: 0 };
    for position in 3..=7 {
        let unit = bases.stretch(position, position + 2);
        let deletion =
            Allele { position, deleted: 2, inserted: Vec::new() }.leftmost(bases).unwrap();
        let insertion = Allele { position, deleted: 0, inserted: unit }.leftmost(bases).unwrap();
        assert_eq!((deletion.position, deletion.slide(bases)), (3, 4));
        assert_eq!(
            (insertion.position, insertion.slide(bases), insertion.inserted),
            (3, 6, vec![0, 1])
        );
    }
}
