//! The reference genome, four bits a base, loaded once and shared.

mod fasta;

use std::ops::Range;
use std::path::PathBuf;

use fearless_simd::{Level, Simd, SimdBase, dispatch, u8x16};
use rustc_hash::FxHashMap;

use crate::scoring::N;

/// The letter of each stored value. The first five are the aligner's codes; the rest score as N.
const LETTERS: &[u8; 16] = b"ACGTNRYMKSWBDHVU";
/// Pages, unlike one growing vector, never exist twice while they are loaded.
const PAGE_BYTES: usize = 1 << 20;

pub(crate) struct Contig {
    pub name: Vec<u8>,
    /// Its first base's offset among the bases of all contigs.
    pub offset: usize,
    pub len: usize,
}

#[derive(Default)]
pub(crate) struct Reference {
    pub path: PathBuf,
    pub contigs: Vec<Contig>,
    by_name: FxHashMap<Vec<u8>, usize>,
    /// Two bases a byte, the first in the low half.
    pages: Vec<Vec<u8>>,
}

impl Reference {
    pub fn find(&self, name: &[u8]) -> Option<usize> {
        self.by_name.get(name).copied()
    }

    pub fn bases(&self) -> usize {
        self.contigs.last().map_or(0, |last| last.offset + last.len)
    }

    /// The contig that holds the base at `offset`.
    pub fn contig_at(&self, offset: usize) -> usize {
        self.contigs.partition_point(|contig| contig.offset <= offset).saturating_sub(1)
    }

    #[inline]
    fn value(&self, offset: usize) -> u8 {
        self.pages[offset / 2 / PAGE_BYTES][offset / 2 % PAGE_BYTES] >> (offset % 2 * 4) & 15
    }

    /// Brings the bases at these offsets into the cache, all at once.
    pub fn touch(&self, offsets: impl Iterator<Item = i64>) {
        let last = self.bases() as i64 - 1;
        std::hint::black_box(
            offsets.fold(0, |sum, offset| sum ^ self.value(offset.clamp(0, last) as usize)),
        );
    }

    pub fn code(&self, contig: usize, position: usize) -> u8 {
        self.value(self.contigs[contig].offset + position).min(N)
    }

    pub fn letter(&self, contig: usize, position: usize) -> u8 {
        LETTERS[usize::from(self.value(self.contigs[contig].offset + position))]
    }

    /// Appends the codes of a stretch of one contig.
    #[inline]
    pub fn decode(&self, contig: usize, stretch: Range<usize>, codes: &mut Vec<u8>) {
        let offset = self.contigs[contig].offset;
        self.decode_offsets(offset + stretch.start..offset + stretch.end, codes);
    }

    /// The same by offsets among the bases of all contigs.
    pub fn decode_offsets(&self, offsets: Range<usize>, codes: &mut Vec<u8>) {
        dispatch!(Level::baseline(), simd => self.unpack(simd, offsets, codes));
    }

    #[inline(always)]
    fn unpack<S: Simd>(
        &self,
        simd: S,
        Range { mut start, end }: Range<usize>,
        codes: &mut Vec<u8>,
    ) {
        const STEP: usize = 32;
        let final_len = codes.len() + end.saturating_sub(start);
        while start < end {
            let page = &self.pages[start / 2 / PAGE_BYTES][start / 2 % PAGE_BYTES..];
            let steps = page.as_chunks::<{ STEP / 2 }>().0;
            if start % 2 == 1 || steps.is_empty() {
                codes.push(self.value(start).min(N));
                start += 1;
                continue;
            }
            // The last step may run past `end`.
            for step in steps.iter().take((end - start).div_ceil(STEP)) {
                let bytes = u8x16::load_array_ref(simd, step);
                let (first, second) = (bytes & 15).min(N).interleave((bytes >> 4).min(N));
                codes.extend_from_slice([first.to_array(), second.to_array()].as_flattened());
                start += STEP;
            }
        }
        codes.truncate(final_len);
    }

    /// Covers names, lengths and bases, but not case or line length.
    pub fn checksum(&self) -> u32 {
        let mut checksum = crc32fast::Hasher::new();
        for contig in &self.contigs {
            checksum.update(&contig.name);
            checksum.update(&(contig.len as u64).to_le_bytes());
        }
        self.pages.iter().for_each(|page| checksum.update(page));
        checksum.finalize()
    }
}
