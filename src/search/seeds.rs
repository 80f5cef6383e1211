//! From a read's seeds to a ranked list of places worth scoring exactly.

use std::cmp::Reverse;
use std::ops::Range;

use fearless_simd::{Level, Simd, SimdBase, SimdMask, dispatch, u8x16};

use super::index::{CHECK_BITS, Index, STEP};
use crate::reference::Reference;
use crate::scoring::{N, ungraded};

/// Seed hits spent on one read for each candidate that it may have. The rarest seeds go first.
const HITS_A_CANDIDATE: usize = 4;
/// Hits within this many diagonals of the first are one prospect.
const CLUSTER: u64 = 8;
const BLOCK: usize = 16;
/// The estimate follows a read this far from its seed's diagonal.
const DRIFT: usize = 16;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Prospect {
    /// A rough local score, at 1 for a match and -4 for a mismatch.
    pub estimate: i32,
    pub contig: usize,
    pub reverse: bool,
    /// Where on the contig the query would start.
    pub position: i64,
}

struct Seed {
    offset: usize,
    key: u64,
    entries: Range<usize>,
}

#[derive(Default)]
pub(crate) struct Seeder {
    seeds: Vec<Seed>,
    hits: Vec<u64>,
    strands: [Vec<u8>; 2],
    windows: Vec<u8>,
}

/// A hit is its strand, its diagonal and its seed's offset in the query, packed to sort in that order.
const OFFSET_BITS: u32 = 12;
const REVERSE: u64 = 1 << 63;

impl Seeder {
    /// The best `limit` prospects of a query of fewer than 4,096 bases, given on both strands, and
    /// whether it had more seed hits than were spent.
    pub fn prospects(
        &mut self,
        index: &Index,
        reference: &Reference,
        query: [&[u8]; 2],
        limit: usize,
    ) -> (Vec<Prospect>, bool) {
        let len = query[0].len();
        self.look_up(index, query[0]);
        let is_cut = self.collect_hits(index, len, limit * HITS_A_CANDIDATE);
        self.hits.sort_unstable();
        self.hits
            .dedup_by(|later, first| (*later >> OFFSET_BITS) - (*first >> OFFSET_BITS) <= CLUSTER);

        let padded = len.next_multiple_of(BLOCK);
        for (codes, strand) in self.strands.iter_mut().zip(query) {
            codes.clear();
            codes.extend(
                strand.iter().map(|&code| if code == N { u8::MAX } else { ungraded(code) }),
            );
            codes.resize(padded, u8::MAX);
        }
        let mut prospects = Vec::with_capacity(self.hits.len());
        // A few windows at a time, so that their cache misses overlap.
        for hits in self.hits.chunks(32) {
            self.windows.clear();
            let (first, width) = (prospects.len(), padded + 2 * DRIFT);
            let diagonal = |hit: u64| ((hit & !REVERSE) >> OFFSET_BITS) as i64 - len as i64;
            reference
                .touch(hits.iter().flat_map(|&hit| [diagonal(hit), diagonal(hit) + len as i64]));
            for &hit in hits {
                let start = diagonal(hit) - DRIFT as i64;
                let (inside, end) = (start.max(0) as usize, self.windows.len() + width);
                self.windows.resize(self.windows.len() + (inside as i64 - start) as usize, N);
                reference.decode_offsets(
                    inside..reference.bases().min((start + width as i64) as usize),
                    &mut self.windows,
                );
                self.windows.resize(end, N);
                let contig = reference
                    .contig_at((diagonal(hit) + (hit % (1 << OFFSET_BITS)) as i64) as usize);
                let position = diagonal(hit) - reference.contigs[contig].offset as i64;
                prospects.push(Prospect {
                    estimate: 0,
                    contig,
                    reverse: hit & REVERSE != 0,
                    position,
                });
            }
            for (prospect, window) in prospects[first..].iter_mut().zip(self.windows.chunks(width))
            {
                let query = &self.strands[usize::from(prospect.reverse)];
                prospect.estimate =
                    dispatch!(Level::new(), simd => estimate(simd, query, len, window));
            }
        }
        let key = |prospect: &Prospect| {
            (Reverse(prospect.estimate), prospect.contig, prospect.reverse, prospect.position)
        };
        if prospects.len() > limit {
            prospects.select_nth_unstable_by_key(limit, key);
            prospects.truncate(limit);
        }
        prospects.sort_unstable_by_key(key);
        (prospects, is_cut)
    }

    /// Separate short loops, so that the cache misses of each overlap.
    fn look_up(&mut self, index: &Index, query: &[u8]) {
        let (buckets, _, checks) = index.sections();
        self.seeds.clear();
        index
            .shape
            .each_seed(query, |offset, key| self.seeds.push(Seed { offset, key, entries: 0..0 }));
        for seed in &mut self.seeds {
            let bucket = (seed.key >> (CHECK_BITS + 1)) as usize;
            seed.entries = buckets[bucket] as usize..buckets[bucket + 1] as usize;
        }
        std::hint::black_box(
            self.seeds
                .iter()
                .fold(0, |sum, seed| sum ^ checks.get(seed.entries.start).unwrap_or(&0)),
        );
        self.seeds.retain_mut(|seed| {
            let (bucket, check) =
                (checks.get(seed.entries.clone()).unwrap_or(&[]), seed.key as u16 >> 1);
            let [start, end] =
                [check, check + 1].map(|bound| bucket.partition_point(|entry| entry >> 1 < bound));
            seed.entries = seed.entries.start + start..seed.entries.start + end;
            start < end
        });
    }

    /// Returns whether the budget ran out.
    fn collect_hits(&mut self, index: &Index, len: usize, budget: usize) -> bool {
        let (_, positions, checks) = index.sections();
        self.seeds.sort_unstable_by_key(|seed| (seed.entries.len(), seed.offset));
        self.hits.clear();
        for seed in &self.seeds {
            for entry in seed.entries.clone() {
                if self.hits.len() == budget {
                    return true;
                }
                let reverse = (u64::from(checks[entry]) ^ seed.key) & 1 == 1;
                let offset = if reverse {
                    len - index.shape.seed_len as usize - seed.offset
                } else {
                    seed.offset
                };
                let diagonal = (positions[entry] as usize * STEP + len - offset) as u64;
                self.hits.push(
                    if reverse { REVERSE } else { 0 } | diagonal << OFFSET_BITS | offset as u64,
                );
            }
        }
        false
    }
}

/// Compares block by block, and changes diagonal where a block matches badly.
#[inline(always)]
fn estimate<S: Simd>(simd: S, query: &[u8], len: usize, window: &[u8]) -> i32 {
    const BAD_BLOCK: u32 = 4;
    /// What a block that holds a gap is taken to score at least.
    const GAPPED_BLOCK: i32 = 2;
    let (mut shift, mut running, mut best) = (DRIFT, 0, 0);
    let mut previous = 0;
    for (block, bases) in query.chunks_exact(BLOCK).enumerate() {
        let (bases, size) = (u8x16::from_slice(simd, bases), BLOCK.min(len - block * BLOCK) as u32);
        let window = &window[block * BLOCK..][..BLOCK + 2 * DRIFT];
        let mut matches = bases
            .simd_eq(u8x16::from_slice(simd, &window[shift..shift + BLOCK]))
            .to_bitmask()
            .count_ones();
        let mut gain = 0;
        if size - matches > BAD_BLOCK {
            let mut found = 0;
            for other in 0..=2 * DRIFT {
                let count = bases
                    .simd_eq(u8x16::from_slice(simd, &window[other..other + BLOCK]))
                    .to_bitmask()
                    .count_ones();
                found = found.max(count << 8 | other as u32);
            }
            if size - (found >> 8) < BAD_BLOCK - 1 && size > 8 {
                (matches, shift) = (found >> 8, found as usize & 0xff);
                // The gap lay in this block or the one before.
                gain = (GAPPED_BLOCK - previous).max(-8);
            }
        }
        previous = (5 * matches as i32 - 4 * size as i32).max(-12);
        running = (running + previous + if running > 0 { gain } else { 0 }).max(0);
        best = best.max(running);
    }
    best
}
