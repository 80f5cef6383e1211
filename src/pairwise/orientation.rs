//! Notices queries that lie on the other strand when only the forward one is aligned.
//!
//! It counts the words that a sample of queries share with their targets. That takes one pass over
//! the targets, where aligning the other strand would take a matrix.

use rustc_hash::FxHashMap;

use super::sequences::Sequences;
use super::strand::reverse_complement;

/// The first batch gives about so many queries to the sample, and the k-th a k-th as many.
const SAMPLE: usize = 64;
/// No more of a query than this is looked at.
const QUERY_LETTERS: usize = 1000;
/// Targets with more letters than this are read only for batches of `MANY_ROWS` letters, whose
/// matrices take far longer than the pass.
const FEW_COLUMNS: usize = 1 << 20;
const MANY_ROWS: usize = 2000;
/// A reversed query shares so many words on the other strand, and so many times those on its own.
const CLEAR_LEAD: usize = 4;

#[derive(Clone, Copy, Default)]
pub(super) struct Orientations {
    pub sampled: usize,
    pub reversed: usize,
}

impl Orientations {
    pub fn warning(self) -> Option<String> {
        let Self { sampled, reversed } = self;
        (reversed > 0 && 10 * reversed >= sampled).then(|| {
            format!(
                "{reversed} of {sampled} sampled queries would align far better reversed, but only \
                 the forward strand was tried: use --strand both"
            )
        })
    }
}

/// The queries to look at, of a batch of `count` that comes after `before` others.
pub(super) fn sample(before: usize, count: usize) -> impl Iterator<Item = usize> {
    // An odd step sees both mates of interleaved pairs.
    let step = ((before + count) / SAMPLE) | 1;
    (before.next_multiple_of(step) - before..count).step_by(step)
}

/// How many of `queries` lie on the other strand of `targets`. `rows` is their batch's letters.
pub(super) fn count_reversed(
    queries: &[&[u8]],
    rows: usize,
    sequences: &Sequences,
    targets: std::ops::Range<usize>,
) -> usize {
    if queries.is_empty() {
        return 0;
    }
    let targets = targets.map(|target| sequences.get(target).letters);
    let columns: usize = targets.clone().map(<[u8]>::len).sum();
    if columns > FEW_COLUMNS && rows < MANY_ROWS {
        return 0;
    }
    // About one word in a thousand of this length is in the targets by chance.
    let length = (columns.max(1).ilog(4) + 6).max(10);
    let mut owners = FxHashMap::<u64, Vec<(usize, usize)>>::default();
    for (query, letters) in queries.iter().enumerate() {
        let forward = &letters[..letters.len().min(QUERY_LETTERS)];
        for (strand, letters) in [forward, &reverse_complement(forward)].into_iter().enumerate() {
            words(letters, length)
                .for_each(|word| owners.entry(word).or_default().push((query, strand)));
        }
    }
    let mut shared = vec![[0; 2]; queries.len()];
    for word in targets.flat_map(|letters| words(letters, length)) {
        for (query, strand) in owners.remove(&word).unwrap_or_default() {
            shared[query][strand] += 1;
        }
    }
    shared.iter().filter(|&&[forward, reverse]| reverse >= CLEAR_LEAD * forward.max(1)).count()
}

/// Each run of `length` plain bases, at two bits a base.
fn words(letters: &[u8], length: u32) -> impl Iterator<Item = u64> {
    let (mut word, mut run) = (0, 0);
    letters.iter().filter_map(move |letter| {
        let is_plain = matches!(letter.to_ascii_uppercase(), b'A' | b'C' | b'G' | b'T' | b'U');
        run = if is_plain { run + 1 } else { 0 };
        word = (word << 2 | u64::from(letter >> 1 & 3)) & ((1 << (2 * length)) - 1);
        (run >= length).then_some(word)
    })
}
