//! The seed index and its file. docs/index-format.md describes the bytes.

use std::fs::File;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use bytemuck::cast_slice;
use memmap2::Mmap;

use super::build;
use super::shape::{CHECK_BITS, HEADER_BYTES, Shape};
use crate::cpu::prefetch;
use crate::progress::say;
use crate::reference::Reference;

const MAGIC: &[u8; 8] = b"SWPIPEIX";
const VERSION: u32 = 1;
const AGAIN: &str = "build it again with `swpipe index`";

/// A seed of a query, with the index's entries for it once it is looked up.
pub(super) struct Seed {
    pub offset: usize,
    pub key: u64,
    pub entries: Range<usize>,
}

pub(crate) struct Index {
    /// A device keeps its copy for as long as these live.
    pub(super) bytes: Arc<Mmap>,
    pub(super) shape: Shape,
}

impl Index {
    /// `progress` is told of each further share of the work that is done, which add up to 1.
    pub fn build(
        reference: &Reference,
        threads: usize,
        progress: &(dyn Fn(f64) + Sync),
    ) -> Result<Self> {
        let (mut bytes, shape) = build::sections(reference, threads, progress)?;
        let body = crc32fast::hash(&bytes[HEADER_BYTES..]);
        let words = [
            VERSION,
            shape.seed_len,
            shape.bucket_bits,
            shape.entries as u32,
            reference.checksum(),
            body,
        ];
        bytes[..8].copy_from_slice(MAGIC);
        bytes[8..32].copy_from_slice(words.map(u32::to_le_bytes).as_flattened());
        let header = crc32fast::hash(&bytes[..HEADER_BYTES - 4]);
        bytes[HEADER_BYTES - 4..HEADER_BYTES].copy_from_slice(&header.to_le_bytes());
        Ok(Self { bytes: Arc::new(bytes.make_read_only()?), shape })
    }

    pub fn open(path: &Path, reference: &Reference) -> Result<Self> {
        let file = File::open(path).with_context(|| format!("cannot open {}", path.display()))?;
        // SAFETY: swpipe replaces an index by renaming, so a mapped one is never written to.
        #[expect(unsafe_code)]
        let bytes = unsafe { Mmap::map(&file) }
            .with_context(|| format!("cannot map {}", path.display()))?;
        let shape = check(&bytes, reference).with_context(|| path.display().to_string())?;
        let Some(shape) = shape else {
            say(format_args!(
                "warning: {} lacks the seeds that hold U, so this run builds an index in memory: {AGAIN}",
                path.display()
            ));
            return Self::build(reference, 1, &|_| ());
        };
        Ok(Self { bytes: Arc::new(bytes), shape })
    }

    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// From this length up, search finds every placement of a whole read with up to two mismatches.
    pub fn shortest_read(&self) -> usize {
        self.shape.shortest_read()
    }

    /// Whether a read is so short that its seeds are looked up with mismatches too.
    pub fn needs_near_seeds(&self, len: usize) -> bool {
        self.shape.needs_near_seeds(len)
    }

    /// Finds each seed's entries, and drops the seeds that have none. The loops are separate and
    /// short, so that the cache misses of each overlap.
    #[inline]
    pub(super) fn look_up(&self, seeds: &mut Vec<Seed>) {
        let (buckets, positions, checks) = self.sections();
        let bucket_of = |seed: &Seed| (seed.key >> (CHECK_BITS + 1)) as usize;
        seeds.iter().for_each(|seed| prefetch(&buckets[bucket_of(seed)]));
        for seed in seeds.iter_mut() {
            let bucket = bucket_of(seed);
            seed.entries = buckets[bucket] as usize..buckets[bucket + 1] as usize;
            checks.get(seed.entries.start).into_iter().for_each(prefetch);
        }
        seeds.retain_mut(|seed| {
            let (bucket, check) =
                (checks.get(seed.entries.clone()).unwrap_or(&[]), seed.key as u16 >> 1);
            let [start, end] =
                [check, check + 1].map(|bound| bucket.partition_point(|entry| entry >> 1 < bound));
            seed.entries = seed.entries.start + start..seed.entries.start + end;
            positions
                .get(seed.entries.start)
                .filter(|_| start < end)
                .into_iter()
                .for_each(prefetch);
            start < end
        });
    }

    pub(super) fn sections(&self) -> (&[u32], &[u32], &[u16]) {
        let [buckets, positions, checks] =
            self.shape.sections().map(|section| &self.bytes[section]);
        (cast_slice(buckets), cast_slice(positions), cast_slice(checks))
    }
}

/// Returns `None` for an index of this reference from when U did not count as T.
fn check(bytes: &[u8], reference: &Reference) -> Result<Option<Shape>> {
    ensure!(bytes.starts_with(MAGIC), "this is not a swpipe index");
    ensure!(bytes.len() >= HEADER_BYTES, "the index is cut off: {AGAIN}");
    let word = |index: usize| u32::from_le_bytes(bytes.as_chunks().0[index]);
    let [version, seed_len, bucket_bits, entries, of_reference, of_body] =
        [2, 3, 4, 5, 6, 7].map(word);
    ensure!(
        version == VERSION,
        "the index has format {version}, but this swpipe reads format {VERSION}: upgrade swpipe, or {AGAIN}"
    );
    let sane = (1..32).contains(&seed_len) && (1..=32).contains(&bucket_bits);
    ensure!(
        sane && word(15) == crc32fast::hash(&bytes[..HEADER_BYTES - 4]),
        "the index is corrupt: {AGAIN}"
    );
    let shape = Shape { seed_len, bucket_bits, entries: entries as usize };
    ensure!(bytes.len() >= shape.bytes(), "the index is cut off: {AGAIN}");
    let is_current = of_reference == reference.checksum();
    ensure!(
        is_current || Some(of_reference) == reference.checksum_with_u_apart(),
        "the index was built from another reference than {}: {AGAIN}",
        reference.path.display()
    );
    ensure!(of_body == crc32fast::hash(&bytes[HEADER_BYTES..]), "the index is corrupt: {AGAIN}");
    Ok(is_current.then_some(shape))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_changed_or_missing_byte_goes_unnoticed() {
        let mut rng = fastrand::Rng::with_seed(6);
        let bases = (0..400).map(|_| b"ACGT"[rng.usize(..4)]);
        let reference = Reference::from_text(&Vec::from_iter(b">a\n".iter().copied().chain(bases)));
        let bytes = Index::build(&reference, 2, &|_| ()).unwrap().as_bytes().to_vec();
        assert!(check(&bytes, &reference).unwrap().is_some());
        for at in 0..bytes.len() {
            let mut changed = bytes.clone();
            changed[at] ^= rng.u8(1..);
            assert!(
                check(&changed, &reference).is_err() && check(&bytes[..at], &reference).is_err(),
                "{at}"
            );
        }
    }
}
