//! CRC-32 of gigabytes.

use anyhow::Result;
use crc32fast::Hasher;

use crate::pipeline::in_parallel;

const PIECE_BYTES: usize = 4 << 20;

/// The checksum of the parts end to end.
pub(crate) fn crc32<'a>(parts: impl IntoIterator<Item = &'a [u8]>, threads: usize) -> Result<u32> {
    let pieces = Vec::from_iter(parts.into_iter().flat_map(|part| part.chunks(PIECE_BYTES)));
    let hash = |piece: &[u8]| {
        let mut hasher = Hasher::new();
        hasher.update(piece);
        hasher
    };
    let mut whole = Hasher::new();
    for piece in in_parallel(threads.min(pieces.len()), pieces.into_iter(), hash)? {
        whole.combine(&piece);
    }
    Ok(whole.finalize())
}

#[test]
fn parts_and_threads_change_nothing() {
    let mut bytes = vec![0; 3 * PIECE_BYTES + 5];
    fastrand::Rng::with_seed(32).fill(&mut bytes);
    for (cut, threads) in [(0, 1), (7, 2), (PIECE_BYTES + 1, 9)] {
        let parts = <[_; 2]>::from(bytes.split_at(cut));
        assert_eq!(crc32(parts, threads).unwrap(), crc32fast::hash(&bytes));
    }
    assert_eq!(crc32([], 4).unwrap(), crc32fast::hash(&[]));
}
