//! Writing a record in BAM's byte layout.

use std::ops::Range;

use super::{FIXED, Fields, Record, TagName, Tags, cigar_span, flag};
use crate::cigar::{Kind, MAX_LENGTH, Op};

/// A record at the end of a buffer, which takes tags until it is finished.
pub(crate) struct Draft<'a> {
    out: &'a mut Vec<u8>,
    start: usize,
    /// A CIGAR of too many operations for its field, bound for the CG tag.
    long_cigar: &'a [u8],
}

impl<'a> Draft<'a> {
    /// Starts as `record`, with none of its tags.
    #[inline]
    pub fn copy_of(record: &Record, out: &'a mut Vec<u8>) -> Self {
        let start = out.len();
        out.extend_from_slice(&record.bytes[..record.tags_at]);
        Self { out, start, long_cigar: &[] }
    }

    /// Starts as `record`, less the tags at `holes`, which ascend but for empty ones.
    #[inline(always)]
    pub fn copy_without(record: &[u8], holes: &[Range<u32>], out: &'a mut Vec<u8>) -> Self {
        let (start, mut from) = (out.len(), 0);
        for hole in holes.iter().filter(|hole| !hole.is_empty()) {
            if from < hole.start as usize {
                out.extend_from_slice(&record[from..hole.start as usize]);
            }
            from = hole.end as usize;
        }
        if from < record.len() {
            out.extend_from_slice(&record[from..]);
        }
        Self { out, start, long_cigar: &[] }
    }

    /// `cigar` and `seq` are in BAM's encoding. `name` has at most 254 bytes.
    pub fn new(
        name: &[u8],
        fields: Fields,
        cigar: &'a [u8],
        (seq, qual): (&[u8], &[u8]),
        out: &'a mut Vec<u8>,
    ) -> Self {
        let span = cigar_span(cigar);
        let placeholder = [(Kind::SoftClip, qual.len()), (Kind::Intron, span.min(MAX_LENGTH))]
            .map(|(kind, len)| Op { kind, len: len as u32 }.to_bam().to_le_bytes());
        let (short, long_cigar) = match cigar.len() / 4 > usize::from(u16::MAX) {
            true => (placeholder.as_flattened(), cigar),
            false => (cigar, &[][..]),
        };
        let mut fixed = [0; FIXED];
        fixed[12] = name.len() as u8 + 1;
        fixed[16..18].copy_from_slice(&((short.len() / 4) as u16).to_le_bytes());
        fixed[20..24].copy_from_slice(&(qual.len() as u32).to_le_bytes());
        let start = out.len();
        for part in [&fixed, name, &[0], short, seq, qual] {
            out.extend_from_slice(part);
        }
        let mut draft = Self { out, start, long_cigar };
        draft.set_fields(fields, span);
        draft
    }

    /// `span` is the number of reference bases that the CIGAR covers.
    pub fn set_fields(&mut self, fields: Fields, span: usize) {
        let span = if fields.has(flag::UNMAPPED) { 1 } else { span.max(1) };
        let fixed = &mut self.out[self.start..self.start + FIXED];
        fixed[4..8].copy_from_slice(&fields.contig.to_le_bytes());
        fixed[8..12].copy_from_slice(&fields.position.to_le_bytes());
        fixed[13] = fields.mapq;
        fixed[14..16].copy_from_slice(&bin(fields.position.into(), span).to_le_bytes());
        fixed[18..20].copy_from_slice(&fields.flag.to_le_bytes());
        fixed[24..28].copy_from_slice(&fields.mate_contig.to_le_bytes());
        fixed[28..32].copy_from_slice(&fields.mate_position.to_le_bytes());
        fixed[32..36].copy_from_slice(&fields.template_len.to_le_bytes());
    }

    /// The tags so far.
    pub fn tags(&self) -> Tags<'_> {
        Record::parse(&self.out[self.start..]).map_or(Tags { rest: &[] }, |record| record.tags())
    }

    /// Appends tags that are already encoded.
    #[inline]
    pub fn raw(&mut self, tags: &[u8]) {
        self.out.extend_from_slice(tags);
    }

    /// Takes the smallest type that holds the value, as htslib does.
    #[inline]
    pub fn integer(&mut self, [first, second]: TagName, value: i32) {
        let (kind, size) = match value {
            0..=255 => (b'C', 1),
            -128..0 => (b'c', 1),
            256..=65535 => (b'S', 2),
            -32768..-128 => (b's', 2),
            65536.. => (b'I', 4),
            _ => (b'i', 4),
        };
        let ([a, b, c, d], end) = (value.to_le_bytes(), self.out.len() + 3 + size);
        self.raw(&[first, second, kind, a, b, c, d]);
        self.out.truncate(end);
    }

    #[inline]
    pub fn text(&mut self, [first, second]: TagName, write: impl FnOnce(&mut Vec<u8>)) {
        self.raw(&[first, second, b'Z']);
        write(self.out);
        self.out.push(0);
    }

    #[inline]
    pub fn finish(mut self) {
        if !self.long_cigar.is_empty() {
            self.raw(b"CGBI");
            self.raw(&((self.long_cigar.len() / 4) as u32).to_le_bytes());
            self.raw(self.long_cigar);
        }
        let block_size = (self.out.len() - self.start - 4) as u32;
        self.out[self.start..self.start + 4].copy_from_slice(&block_size.to_le_bytes());
    }
}

/// The smallest bin of the BAI scheme that holds the stretch (specification 5.3).
fn bin(start: i64, span: usize) -> u16 {
    let last = start + span as i64 - 1;
    let levels = [(14, 4681), (17, 585), (20, 73), (23, 9), (26, 1)];
    let level = levels.into_iter().find(|(shift, _)| start >> shift == last >> shift);
    level.map_or(0, |(shift, first)| (first + (start >> shift)) as u16)
}
