//! The reference with some indels made in it, and the way back from it to the reference.

use std::ops::Range;

use super::list::Indel;
use crate::reference::Reference;
use crate::window::{Block, Blocks};

/// Its bases are numbered as the contig's are, up to its first indel.
pub(crate) struct Haplotype<'a> {
    /// Each indel, with the number of the haplotype's first base that it changes.
    pub indels: Vec<(i64, Indel<'a>)>,
    /// Its alignment to the contig.
    blocks: Blocks,
}

impl<'a> Haplotype<'a> {
    /// `None` if two of the indels, which ascend, are alleles of one place.
    pub fn new(indels: impl Iterator<Item = Indel<'a>>, contig_len: usize) -> Option<Self> {
        let (mut placed, mut blocks, mut offset, mut position) =
            (Vec::<(i64, Indel)>::new(), Vec::new(), 0, 0);
        for indel in indels {
            placed
                .last()
                .is_none_or(|(_, last)| last.position + last.deleted < indel.position)
                .then_some(())?;
            let len = indel.position - position;
            blocks.push(Block { offset, position, len });
            placed.push((offset + len, indel));
            (offset, position) =
                (offset + len + indel.inserted.len() as i64, indel.position + indel.deleted);
        }
        blocks.push(Block { offset, position, len: contig_len as i64 - position });
        Some(Self { indels: placed, blocks: blocks.into_iter().collect() })
    }

    pub fn cost(&self) -> i32 {
        self.indels.iter().map(|(_, indel)| indel.cost).sum()
    }

    /// Whether it has every indel of the other.
    pub fn includes(&self, other: &Self) -> bool {
        other
            .indels
            .iter()
            .all(|(_, theirs)| self.indels.iter().any(|(_, own)| own.key() == theirs.key()))
    }

    pub fn inserted(&self) -> i64 {
        self.indels.iter().map(|(_, indel)| indel.inserted.len() as i64).sum()
    }

    pub fn len(&self) -> i64 {
        self.blocks.offsets().end
    }

    /// The number of the base at a position of the contig or, if that is deleted, of the next.
    pub fn number_of(&self, position: i64) -> i64 {
        let block = self.blocks.iter().find(|block| position < block.position + block.len);
        block.map_or(self.len(), |block| block.offset + (position - block.position).max(0))
    }

    /// Appends the codes of a stretch of it.
    pub fn decode(
        &self,
        stretch: Range<i64>,
        reference: &Reference,
        contig: usize,
        codes: &mut Vec<u8>,
    ) {
        let ends = self
            .indels
            .iter()
            .map(|&(at, indel)| (at, indel.inserted))
            .chain([(self.len(), &[][..])]);
        let mut from = 0;
        for (at, inserted) in ends {
            for block in self.blocks.within(from.max(stretch.start)..at.min(stretch.end)) {
                reference.decode(
                    contig,
                    block.position as usize..(block.position + block.len) as usize,
                    codes,
                );
            }
            let [first, last] = [stretch.start, stretch.end]
                .map(|end| (end - at).clamp(0, inserted.len() as i64) as usize);
            codes.extend(&inserted[first..last]);
            from = at;
        }
    }

    /// A read's alignment to the haplotype, as one to the contig.
    pub fn lift(&self, read: &Blocks) -> Blocks {
        let lift = |own: &Block| {
            let (parts, diagonal) =
                (self.blocks.within(own.position..own.position + own.len), own.diagonal());
            parts.map(move |part| Block { offset: part.offset - diagonal, ..part })
        };
        read.iter().flat_map(lift).collect()
    }

    /// The insertion that holds a base of the haplotype, with that base's place in it.
    pub fn insertion_at(&self, number: i64) -> Option<(i64, Indel<'a>)> {
        let places = self.indels.iter().map(|&(at, indel)| (number - at, indel));
        places.into_iter().find(|(place, indel)| (0..indel.inserted.len() as i64).contains(place))
    }
}
