//! The letters of a FASTA that four bits a base do not keep: U is stored as T, and X, `-` and
//! other unknown letters as N. Checksums and CRAM need them as the user wrote them.

/// How one stored letter was written. Only the changes are kept, so that a genome of RNA, or one
/// masked with X, takes a single entry.
pub(super) struct Spelling {
    stored: u8,
    /// Each holds an offset above its lowest byte, and in that byte the letter from there on.
    changes: Vec<u64>,
}

impl Spelling {
    pub fn of(stored: u8) -> Self {
        Self { stored, changes: Vec::new() }
    }

    pub fn is_plain(&self) -> bool {
        self.changes.is_empty()
    }

    pub fn has_punctuation(&self) -> bool {
        self.changes.iter().any(|&change| (change as u8).is_ascii_punctuation())
    }

    /// Offsets must come in ascending order.
    #[inline]
    pub fn set_from(&mut self, offset: usize, letter: u8) {
        if letter != self.changes.last().map_or(self.stored, |&change| change as u8) {
            self.changes.push((offset as u64) << 8 | u64::from(letter));
        }
    }

    /// Turns the stored `letters`, which start at `offset`, into the written ones.
    pub fn restore(&self, offset: usize, letters: &mut [u8]) {
        let start_of = |change: &u64| ((change >> 8) as usize).saturating_sub(offset);
        let first = self.changes.partition_point(|change| start_of(change) == 0).saturating_sub(1);
        let (changes, len) = (&self.changes[first..], letters.len());
        let ends = changes.iter().skip(1).map(start_of).chain([len]);
        for (change, end) in changes.iter().take_while(|change| start_of(change) < len).zip(ends) {
            for letter in &mut letters[start_of(change)..end.min(len)] {
                *letter = if *letter == self.stored { *change as u8 } else { *letter };
            }
        }
    }
}
