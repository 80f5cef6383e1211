//! Counts the finished records for and against each indel.

use std::collections::BTreeMap;

use super::allele::{Allele, Bases};
use super::catalog::Indels;
use super::list::Indel;
use crate::cigar::Parts;
use crate::contigs::Contigs;
use crate::record::{self, Record, flag};
use crate::reference::Reference;
use crate::window::{Blocks, code_of_letter};

/// A clip speaks for an indel if this many of its bases can be compared, and nearly all match.
const TELLING_CLIP: i64 = 8;

#[derive(Clone, Copy, Default)]
pub(super) struct Reads {
    /// Those against the indel and those for it, each on the forward and the reverse strand.
    pub counts: [[u64; 2]; 2],
    pub is_discovered: bool,
    pub is_known: bool,
}

/// The counts from one buffer of records.
#[derive(Default)]
pub(crate) struct Support {
    /// By the contig's number in the header.
    pub(super) indels: BTreeMap<(i32, Allele), Reads>,
}

impl Support {
    pub fn of(records: &[u8], indels: &Indels, contigs: &Contigs, reference: &Reference) -> Self {
        let (mut support, mut ops) = (Self::default(), Vec::new());
        let counts = |record: &Record| {
            record.fields.is_primary()
                && !record.fields.has(flag::UNMAPPED | flag::DUPLICATE | flag::FAILED)
        };
        for record in record::split(records).filter_map(Record::parse).filter(counts) {
            let (fields, start) = (&record.fields, i64::from(record.fields.position));
            let Some(contig) = contigs.in_reference(fields.contig).filter(|_| start >= 0) else {
                continue;
            };
            let near = indels.near(
                fields.contig,
                fields.position,
                start..start + record.span() as i64 + 1,
            );
            if near.is_empty() {
                continue;
            }
            ops.clear();
            ops.extend(record.cigar().flatten());
            let Parts { soft, core, .. } = Parts::of(&ops);
            let blocks = Blocks::of(core, (soft[0], start as usize));
            for indel in near {
                let is_for = has_gap(&blocks, &record, &indel)
                    || clip_shows(&blocks, &record, &indel, Bases { reference, contig });
                if is_for || crosses(&blocks, &indel) {
                    let reads = support.indels.entry((fields.contig, indel.allele())).or_default();
                    (reads.is_discovered, reads.is_known) = (indel.is_discovered, indel.is_known);
                    reads.counts[usize::from(is_for)][usize::from(fields.has(flag::REVERSE))] += 1;
                }
            }
        }
        support
    }
}

fn base(record: &Record, offset: i64) -> Option<u8> {
    usize::try_from(offset)
        .ok()
        .filter(|&at| at < record.seq_len)
        .map(|at| code_of_letter(record.base(at)))
}

fn has_gap(blocks: &Blocks, record: &Record, indel: &Indel) -> bool {
    blocks.windows(2).any(|pair| {
        let differ = |&(code, at): &(&u8, i64)| base(record, at) != Some(*code);
        indel.is_gap(pair[0], pair[1])
            && 5 * indel.inserted.iter().zip(pair[0].end()..).filter(differ).count()
                <= indel.inserted.len()
    })
}

/// Whether the read runs without a gap from before the indel to where it would differ.
fn crosses(blocks: &Blocks, indel: &Indel) -> bool {
    blocks.iter().any(|block| {
        block.position < indel.position && block.position + block.len > indel.position + indel.slide
    })
}

/// Whether the read is clipped where the indel makes it leave the reference, and goes on as the
/// indel has it. That is all that a read can show of an insertion that it does not span.
fn clip_shows(blocks: &Blocks, record: &Record, indel: &Indel, bases: Bases) -> bool {
    let (size, offsets, positions) =
        (indel.inserted.len() as i64, blocks.offsets(), blocks.positions());
    // The base of the changed sequence at a distance from the indel's position.
    let changed = |at: i64| match at {
        ..0 => bases.at(indel.position + at),
        _ if at < size => indel.inserted[at as usize],
        _ => bases.at(indel.position + indel.deleted + at - size),
    };
    let matches = |pairs: &mut dyn Iterator<Item = (i64, i64)>| {
        let compared =
            pairs.take(30).map_while(|(offset, at)| Some(base(record, offset)? == changed(at)));
        let (all, same) =
            compared.fold((0, 0), |(all, same), is_same| (all + 1, same + i64::from(is_same)));
        all >= TELLING_CLIP && 10 * same >= 9 * all
    };
    let (right, left) =
        (positions.end - indel.position, positions.start - indel.position - indel.deleted);
    (right - indel.slide).abs() <= 5 && matches(&mut (offsets.end..).zip(right..))
        || left.abs() <= 5 && matches(&mut (1..).map(|k| (offsets.start - k, left + size - k)))
}
