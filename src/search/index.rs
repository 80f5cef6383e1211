//! The seed index and its file. docs/index-format.md describes the bytes.

use std::fs::File;
use std::ops::Range;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use bytemuck::{cast_slice, cast_slice_mut};
use memmap2::Mmap;

use crate::reference::Reference;
use crate::scoring::N;

const MAGIC: &[u8; 8] = b"SWPIPEIX";
const VERSION: u32 = 1;
const HEADER_BYTES: usize = 64;
/// Every third reference position is indexed, and every position of a read is looked up.
pub(super) const STEP: usize = 3;
/// Entries and their positions are counted in 32 bits.
pub(super) const MAX_BASES: usize = STEP * u32::MAX as usize;
/// The bits of a seed's hash, after those of its bucket, that an entry keeps.
pub(super) const CHECK_BITS: u32 = 15;
/// Multiplying by this mixes a number's low bits into its high ones.
pub(super) const GOLDEN: u64 = 0x9E37_79B9_7F4A_7C15;

#[derive(Clone, Copy)]
pub(super) struct Shape {
    pub seed_len: u32,
    pub bucket_bits: u32,
    pub entries: usize,
}

impl Shape {
    /// The byte ranges of the buckets' first entries, the entries' positions, and their checks.
    fn sections(self) -> [Range<usize>; 3] {
        let positions = HEADER_BYTES + 4 * ((1 << self.bucket_bits) + 1);
        let checks = positions + 4 * self.entries;
        [HEADER_BYTES..positions, positions..checks, checks..checks + 2 * self.entries]
    }

    pub fn bytes(self) -> usize {
        self.sections()[2].end
    }

    pub fn split(self, bytes: &mut [u8]) -> (&mut [u32], &mut [u32], &mut [u16]) {
        let [buckets, positions, _] = self.sections();
        let (buckets, rest) = bytes[HEADER_BYTES..].split_at_mut(buckets.len());
        let (positions, checks) = rest.split_at_mut(positions.len());
        (cast_slice_mut(buckets), cast_slice_mut(positions), cast_slice_mut(checks))
    }

    /// Calls `visit` with the offset and key of each seed in `codes` that has no N. A key is the
    /// bucket, the check, and one bit for which strand spells the lower number.
    #[inline(always)]
    pub fn each_seed(self, codes: &[u8], mut visit: impl FnMut(usize, u64)) {
        let (len, mask) = (self.seed_len as usize, (1u64 << (2 * self.seed_len)) - 1);
        let (mut forward, mut reverse, mut first_whole) = (0u64, 0u64, len - 1);
        for (at, &code) in codes.iter().enumerate() {
            forward = (forward << 2 | u64::from(code & 3)) & mask;
            reverse = reverse >> 2 | u64::from(!code & 3) << (2 * len - 2);
            if code == N {
                first_whole = at + len;
            } else if at >= first_whole {
                let hash = forward.min(reverse).wrapping_mul(GOLDEN);
                visit(
                    at + 1 - len,
                    hash >> (64 - self.bucket_bits - CHECK_BITS) << 1
                        | u64::from(reverse < forward),
                );
            }
        }
    }
}

pub(crate) struct Index {
    bytes: Mmap,
    pub(super) shape: Shape,
}

impl Index {
    /// Writes the header in front of finished sections.
    pub(super) fn seal(
        mut bytes: memmap2::MmapMut,
        shape: Shape,
        reference: &Reference,
    ) -> Result<Self> {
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
        Ok(Self { bytes: bytes.make_read_only()?, shape })
    }

    pub fn open(path: &Path, reference: &Reference) -> Result<Self> {
        let file = File::open(path).with_context(|| format!("cannot open {}", path.display()))?;
        // SAFETY: swpipe replaces an index by renaming, so a mapped one is never written to.
        #[expect(unsafe_code)]
        let bytes = unsafe { Mmap::map(&file) }
            .with_context(|| format!("cannot map {}", path.display()))?;
        let shape = check(&bytes, reference).with_context(|| path.display().to_string())?;
        Ok(Self { bytes, shape })
    }

    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub(super) fn sections(&self) -> (&[u32], &[u32], &[u16]) {
        let [buckets, positions, checks] =
            self.shape.sections().map(|section| &self.bytes[section]);
        (cast_slice(buckets), cast_slice(positions), cast_slice(checks))
    }
}

fn check(bytes: &[u8], reference: &Reference) -> Result<Shape> {
    const AGAIN: &str = "build it again with `swpipe index`";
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
    ensure!(
        of_reference == reference.checksum(),
        "the index was built from another reference than {}: {AGAIN}",
        reference.path.display()
    );
    ensure!(of_body == crc32fast::hash(&bytes[HEADER_BYTES..]), "the index is corrupt: {AGAIN}");
    Ok(shape)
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
        assert!(check(&bytes, &reference).is_ok());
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
