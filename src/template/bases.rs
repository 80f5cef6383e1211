//! A record's bases as the aligner's codes, on either strand.

use std::ops::Range;

use crate::align::Span;
use crate::record::{Record, flag};
use crate::scoring::{N, Scoring, Substitution, extend_reverse_complement, graded};

/// The two codes of each byte of SEQ. `=` is N until the reference says otherwise.
const PAIRS: [[u8; 2]; 256] = {
    const fn code(base: usize) -> u8 {
        if base.is_power_of_two() { base.ilog2() as u8 } else { N }
    }
    let (mut pairs, mut byte) = ([[0; 2]; 256], 0);
    while byte < 256 {
        pairs[byte] = [code(byte >> 4), code(byte & 15)];
        byte += 1;
    }
    pairs
};

/// The bases on one strand.
#[derive(Clone)]
pub(super) struct Strand {
    pub seq: Span,
    pub reverse: bool,
    /// Hard-clipped bases, left and right.
    pub hard: [usize; 2],
    /// The part of `seq` that may be aligned.
    pub query: Range<usize>,
}

impl Strand {
    /// With hard-clipped bases.
    pub fn read_len(&self) -> usize {
        self.hard[0] + self.seq.len() + self.hard[1]
    }

    /// The bases of the read that `hard` leaves, if they are all here.
    pub fn within(&self, hard: [usize; 2], len: usize) -> Option<Self> {
        let start = hard[0].checked_sub(self.hard[0])?;
        let fits = hard[0] + len + hard[1] == self.read_len() && start + len <= self.seq.len();
        fits.then(|| Self {
            seq: self.seq.part(start..start + len),
            reverse: self.reverse,
            hard,
            query: 0..len,
        })
    }
}

#[derive(Clone)]
pub(super) struct Bases {
    /// As the record has them.
    pub own: Strand,
    other: Option<Span>,
}

impl Bases {
    pub fn decode(
        record: &Record,
        hard: [usize; 2],
        scoring: &Scoring,
        codes: &mut Vec<u8>,
    ) -> Self {
        let start = codes.len();
        codes.resize(start + 2 * record.seq().len(), N);
        for (pair, &byte) in codes[start..].as_chunks_mut().0.iter_mut().zip(record.seq()) {
            *pair = PAIRS[usize::from(byte)];
        }
        codes.truncate(start + record.seq_len);
        if scoring.substitution == Substitution::DnaByQuality {
            codes[start..]
                .iter_mut()
                .zip(record.qual())
                .for_each(|(code, &quality)| *code = graded(*code, quality));
        }
        let seq = Span { start: start as u32, len: record.seq_len as u32 };
        Self {
            own: Strand {
                seq,
                reverse: record.fields.has(flag::REVERSE),
                hard,
                query: 0..record.seq_len,
            },
            other: None,
        }
    }

    pub fn on_strand(&mut self, reverse: bool, codes: &mut Vec<u8>) -> Strand {
        let Strand { seq, hard: [left, right], query, .. } = self.own.clone();
        if reverse == self.own.reverse {
            return self.own.clone();
        }
        let turned = *self.other.get_or_insert_with(|| {
            Span::appended(codes, |codes| extend_reverse_complement(codes, seq.range()))
        });
        Strand {
            seq: turned,
            reverse,
            hard: [right, left],
            query: seq.len() - query.end..seq.len() - query.start,
        }
    }
}

pub(super) fn holds_equals(record: &Record) -> bool {
    let (pairs, last) = record.seq().split_at(record.seq_len / 2);
    pairs.iter().fold(false, |found, byte| found | (byte & 15 == 0) | (byte >> 4 == 0))
        || last.iter().any(|byte| byte >> 4 == 0)
}
