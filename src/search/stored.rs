//! The file of a seed index, and the checks that it must pass to be used.

use std::fs::File;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use memmap2::Mmap;

use super::index::{Index, MAGIC, VERSION};
use super::shape::{HEADER_BYTES, Shape};
use crate::checksum::crc32;
use crate::progress::say;
use crate::reference::Reference;

const AGAIN: &str = "build it again with `swpipe index`";

/// An index that has been read through, which needs no reference and so can go on while that loads.
pub(crate) struct StoredIndex {
    name: String,
    bytes: Mmap,
    contents: Contents,
}

impl StoredIndex {
    pub fn open(path: &Path, threads: usize) -> Result<Self> {
        let name = path.display().to_string();
        let file = File::open(path).with_context(|| format!("cannot open {name}"))?;
        // SAFETY: swpipe replaces an index by renaming, so a mapped one is never written to.
        #[expect(unsafe_code)]
        let bytes = unsafe { Mmap::map(&file) }.with_context(|| format!("cannot map {name}"))?;
        let contents = Contents::of(&bytes, threads).with_context(|| name.clone())?;
        Ok(Self { name, bytes, contents })
    }

    pub fn into_index_of(self, reference: &Reference, threads: usize) -> Result<Index> {
        let Self { name, bytes, contents } = self;
        if contents.is_current(reference, threads).with_context(|| name.clone())? {
            return Ok(Index { bytes: Arc::new(bytes), shape: contents.shape });
        }
        say(format_args!(
            "warning: {name} lacks the seeds that hold U, so this run builds an index in memory: {AGAIN}"
        ));
        Index::build(reference, threads, &|_| ())
    }
}

/// What a sound header says of a file that is intact.
struct Contents {
    shape: Shape,
    reference_checksum: u32,
}

impl Contents {
    fn of(bytes: &[u8], threads: usize) -> Result<Self> {
        ensure!(bytes.starts_with(MAGIC), "this is not a swpipe index");
        ensure!(bytes.len() >= HEADER_BYTES, "the index is cut off: {AGAIN}");
        let word = |index: usize| u32::from_le_bytes(bytes.as_chunks().0[index]);
        let [version, seed_len, bucket_bits, entries, reference_checksum, of_body] =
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
            of_body == crc32([&bytes[HEADER_BYTES..]], threads)?,
            "the index is corrupt: {AGAIN}"
        );
        Ok(Self { shape, reference_checksum })
    }

    /// False for an index of this reference from when U did not count as T.
    fn is_current(&self, reference: &Reference, threads: usize) -> Result<bool> {
        let is_current = self.reference_checksum == reference.checksum(threads)?;
        ensure!(
            is_current || Some(self.reference_checksum) == reference.checksum_with_u_apart(),
            "the index was built from another reference than {}: {AGAIN}",
            reference.path.display()
        );
        Ok(is_current)
    }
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
        let check = |bytes: &[u8]| Contents::of(bytes, 2)?.is_current(&reference, 2);
        assert!(check(&bytes).unwrap());
        for at in 0..bytes.len() {
            let mut changed = bytes.clone();
            changed[at] ^= rng.u8(1..);
            assert!(check(&changed).is_err() && check(&bytes[..at]).is_err(), "{at}");
        }
    }
}
