//! Lines that hold only A, C, G, T and N, as nearly all of a genome's do. They need nothing of what
//! came before them, so any thread can pack them.

use crate::pipeline::Buffer;
use crate::scoring::N;

/// The bases of a piece of FASTA, of which there is at least one.
pub(super) struct PlainBases {
    pub len: usize,
    /// The values of the first base and the last.
    pub ends: [u8; 2],
    /// The whole pairs from the first base on, and those from the second, since it is not yet known
    /// in which half of a byte the first will lie.
    pub packed: [Buffer; 2],
}

impl PlainBases {
    /// `None` if `text` holds anything else. `values` is scratch space.
    pub fn of(text: &[u8], values: &mut Vec<u8>) -> Option<Self> {
        values.clear();
        join_lines(text, values);
        let ends = to_values(values).then(|| Some([*values.first()?, *values.last()?]))??;
        let packed = [0, 1].map(|first| {
            let mut bytes = Buffer::default();
            pack(&values[first..], &mut bytes);
            bytes
        });
        Some(Self { len: values.len(), ends, packed })
    }
}

/// Appends the lines of `text` without the white space at their ends.
pub(super) fn join_lines(text: &[u8], letters: &mut Vec<u8>) {
    let mut start = 0;
    for end in memchr::memchr_iter(b'\n', text).chain([text.len()]) {
        letters.extend_from_slice(text[start..end].trim_ascii_end());
        start = end + 1;
    }
}

/// Turns the letters into their values if all are plain, by arithmetic that the compiler vectorises.
pub(super) fn to_values(letters: &mut [u8]) -> bool {
    let is_plain =
        |letter: u8| b"ACGTN".iter().fold(false, |found, &known| found | (letter & !0x20 == known));
    let are_plain = letters.iter().fold(true, |all, &letter| all & is_plain(letter));
    if are_plain {
        for letter in letters {
            *letter = if *letter & 8 == 0 { (*letter >> 1 ^ *letter >> 2) & 3 } else { N };
        }
    }
    are_plain
}

/// Appends a byte for each whole pair of values.
pub(super) fn pack(values: &[u8], bytes: &mut Vec<u8>) {
    let pairs = values.as_chunks().0.iter().map(|&pair| u16::from_le_bytes(pair));
    bytes.extend(pairs.map(|pair| (pair | pair >> 4) as u8));
}
