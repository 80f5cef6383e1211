//! What single records show of indels: their gaps, and their clips.

use std::ops::Range;
use std::sync::Arc;

use super::allele::{Allele, Bases};
use super::catalog::{LOOK_AHEAD, TileId, tile_at};
use crate::cigar::{self, Kind, Op, Parts};
use crate::contigs::Contigs;
use crate::header::first_word;
use crate::limits::{MAX_INDEL, MAX_SHORT_READ};
use crate::record::lists::{self, Entry};
use crate::record::{Record, flag};
use crate::reference::Reference;
use crate::scoring::N;
use crate::stream::{Slot, Unit};
use crate::window::code_of_letter;

/// A gap with fewer aligned bases on one side is too often the aligner's way with a bad end.
const GAP_FLANK: usize = 4;
/// A shorter clip could match anywhere.
const MIN_CLIP: usize = 6;
const MAX_CLIP: usize = 200;
/// A clip comes with up to this many aligned bases, since an aligner often runs past the indel.
const CONTEXT: usize = 24;
/// A base of lower quality is more noise than evidence.
const MIN_QUALITY: u8 = 8;
/// How Illumina's TruSeq, Nextera and small-RNA adapters start, and MGI's two.
const ADAPTERS: [&[u8; 12]; 5] =
    [b"AGATCGGAAGAG", b"CTGTCTCTTATA", b"TGGAATTCTCGG", b"AAGTCGGAGGCC", b"AAGTCGGATCGT"];

/// What tells one fragment from another.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Fragment {
    /// The hash of its name.
    pub name: u64,
    /// Its first position and its length. Duplicates that nobody marked share these.
    pub place: (i32, u32),
}

impl Fragment {
    fn of(slot: &Slot) -> Self {
        let fields = &slot.fields;
        let place = match fields.template_len {
            0 => (fields.position, u32::from(fields.has(flag::REVERSE))),
            len => (fields.position.min(fields.mate_position), len.unsigned_abs()),
        };
        Self { name: slot.name_hash, place }
    }
}

/// One fragment's word for an indel.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Vote {
    pub allele: Allele,
    pub fragment: Fragment,
    pub is_long_read: bool,
}

/// The end of a read that the aligner clipped.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Clip {
    /// The position between the aligned bases and the clipped ones.
    pub position: i64,
    pub is_right: bool,
    /// The codes from the boundary on: outwards for the clipped ones, inwards for the aligned.
    pub clipped: Vec<u8>,
    pub aligned: Vec<u8>,
    /// By how many bases a supplementary record lies further out than the clip would.
    pub shift: Option<i64>,
    pub fragment: Fragment,
}

pub(super) enum Sign {
    /// The read covers these positions, which sets the bar for the number of votes.
    Cover(Range<i64>),
    /// A gap, with the position where the record has it.
    Gap(i64, Box<Vote>),
    Clip(Box<Clip>),
}

/// What a unit's records show.
pub(crate) struct Evidence {
    /// Each with its contig's number in the header.
    pub(super) signs: Vec<(i32, Sign)>,
    /// The last tile whose indels the records can need.
    pub(super) needed: TileId,
}

/// Takes the evidence from records.
pub(crate) struct Witness {
    pub reference: Arc<Reference>,
    pub contigs: Arc<Contigs>,
    /// Clips are a trimmer's, and so no evidence.
    pub keep_clips: bool,
    pub is_rna: bool,
}

impl Witness {
    pub fn hear(&self, unit: &Unit) -> Evidence {
        let (mut signs, mut ops) = (Vec::with_capacity(unit.slots.len() * 9 / 8), Vec::new());
        let mut needed = (-1, 0);
        for slot in unit.slots.iter().filter(|slot| !slot.fields.has(flag::UNMAPPED)) {
            let (fields, Some(record)) = (&slot.fields, unit.record(slot)) else { continue };
            // Its clips, and deletions in them, may lead this far.
            let reach = (record.span() + 3 * record.seq_len + 2 * MAX_INDEL) as i64;
            needed = needed
                .max(tile_at(fields.contig, i64::from(fields.position) + reach.min(LOOK_AHEAD)));
            if !fields.has(flag::SECONDARY | flag::DUPLICATE | flag::FAILED)
                && let Some(read) = self.read(record, slot, &mut ops)
            {
                read.signs(self.keep_clips, |sign| signs.push((fields.contig, sign)));
            }
        }
        Evidence { signs, needed }
    }

    fn read<'a>(
        &'a self,
        record: Record<'a>,
        slot: &Slot,
        ops: &'a mut Vec<Op>,
    ) -> Option<Read<'a>> {
        let contig = self.contigs.in_reference(slot.fields.contig)?;
        ops.clear();
        record.cigar().try_for_each(|op| op.map(|op| ops.push(op)))?;
        let (bases, start) =
            (Bases { reference: &self.reference, contig }, i64::from(slot.fields.position));
        let fits = (0..=bases.len() - cigar::target_len(ops) as i64).contains(&start)
            && record.seq_len > 0
            && cigar::query_len(ops) == record.seq_len;
        fits.then(|| Read {
            record,
            parts: Parts::of(ops),
            bases,
            start,
            fragment: Fragment::of(slot),
        })
    }
}

struct Read<'a> {
    record: Record<'a>,
    parts: Parts<'a>,
    bases: Bases<'a>,
    start: i64,
    fragment: Fragment,
}

impl Read<'_> {
    fn signs(&self, keep_clips: bool, mut note: impl FnMut(Sign)) {
        let (core, mut from) = (self.parts.core, self.start);
        let end = self.start + cigar::target_len(core) as i64;
        let aligned = cigar::query_len(core);
        for (op, i, j) in cigar::steps(core).filter(|(op, ..)| !op.kind.is_aligned()) {
            let (position, offset) = (self.start + j as i64, self.parts.soft[0] + i);
            let (deleted, inserted) = match op.kind {
                Kind::Deletion => (op.len(), 0),
                Kind::Insertion => (0, op.len()),
                Kind::Intron => {
                    note(Sign::Cover(
                        std::mem::replace(&mut from, position + i64::from(op.len))..position,
                    ));
                    continue;
                }
                _ => continue,
            };
            if i >= GAP_FLANK && aligned - i - inserted >= GAP_FLANK && op.len() <= MAX_INDEL {
                let inserted = (offset..offset + inserted)
                    .map(|at| code_of_letter(self.record.base(at)))
                    .collect();
                if let Some(allele) =
                    (Allele { position, deleted: deleted as i64, inserted }).leftmost(self.bases)
                {
                    let allele = allele.simplified(self.bases);
                    let is_long_read = self.record.seq_len > MAX_SHORT_READ;
                    note(Sign::Gap(
                        position,
                        Box::new(Vote { allele, fragment: self.fragment, is_long_read }),
                    ));
                }
            }
        }
        note(Sign::Cover(from..end));
        for (is_right, position) in [(false, self.start), (true, end)] {
            if !keep_clips && self.parts.soft[usize::from(is_right)] >= MIN_CLIP {
                self.clip(is_right, position)
                    .into_iter()
                    .for_each(|clip| note(Sign::Clip(Box::new(clip))));
            }
        }
    }

    fn clip(&self, is_right: bool, position: i64) -> Option<Clip> {
        let (Parts { soft, core, .. }, record) = (&self.parts, &self.record);
        let code = |at: usize| {
            if record.qual()[at] < MIN_QUALITY { N } else { code_of_letter(record.base(at)) }
        };
        let run = |ops: &mut dyn Iterator<Item = &Op>| {
            ops.take_while(|op| op.kind.is_aligned()).map(|op| op.len()).sum::<usize>().min(CONTEXT)
        };
        let (clipped, aligned): (Vec<u8>, Vec<u8>) = if is_right {
            let boundary = record.seq_len - soft[1];
            let inner = (0..boundary).rev().take(run(&mut core.iter().rev()));
            (
                (boundary..record.seq_len).take(MAX_CLIP).map(code).collect(),
                inner.map(code).collect(),
            )
        } else {
            let inner = (soft[0]..record.seq_len).take(run(&mut core.iter()));
            ((0..soft[0]).rev().take(MAX_CLIP).map(code).collect(), inner.map(code).collect())
        };
        let is_read_end = is_right != record.fields.has(flag::REVERSE);
        let is_adapter = is_read_end
            && (self.reaches_mate_start(is_right, position)
                || holds_adapter(&clipped, &aligned, !is_right));
        let is_legible = 4 * clipped.iter().filter(|&&code| code == N).count() <= clipped.len();
        let shift = self.shift_of_other_part(is_right, position);
        (is_legible && !is_adapter).then_some(Clip {
            position,
            is_right,
            clipped,
            aligned,
            shift,
            fragment: self.fragment,
        })
    }

    /// Whether the read's last aligned base lies where its mate starts, so that the fragment ends there.
    fn reaches_mate_start(&self, is_right: bool, position: i64) -> bool {
        const SLACK: i64 = 3;
        let fields = &self.record.fields;
        let faces = fields.has(flag::PAIRED)
            && !fields.has(flag::MATE_UNMAPPED)
            && fields.contig == fields.mate_contig
            && fields.has(flag::REVERSE) != fields.has(flag::MATE_REVERSE);
        let mate_start = match is_right {
            true => self.start + i64::from(fields.template_len).abs(),
            false => fields.mate_position.into(),
        };
        faces && position.abs_diff(mate_start) <= SLACK as u64
    }

    /// From the SA tag, if it lists a part nearby that aligns the clipped bases.
    fn shift_of_other_part(&self, is_right: bool, position: i64) -> Option<i64> {
        let list = self.record.tags().find(|tag| tag.name() == *b"SA")?.text()?;
        let (Parts { hard, soft, .. }, name) =
            (&self.parts, &self.bases.reference.contigs[self.bases.contig].name);
        let boundary =
            (hard[0] + if is_right { self.record.seq_len - soft[1] } else { soft[0] }) as i64;
        lists::entries(list).filter_map(Entry::from_sa).find_map(|entry| {
            let parts = Parts::of(&entry.cigar);
            let (first, start) = ((parts.hard[0] + parts.soft[0]) as i64, entry.position as i64);
            let (last, end) = (
                first + cigar::query_len(parts.core) as i64,
                start + cigar::target_len(parts.core) as i64,
            );
            let (is_beyond, shift) = match is_right {
                true => (last > boundary, (start - first) - (position - boundary)),
                false => (first < boundary, (position - boundary) - (end - last)),
            };
            let is_alongside = first_word(entry.contig) == name
                && entry.reverse == self.record.fields.has(flag::REVERSE);
            (is_alongside && is_beyond && shift.abs() <= MAX_INDEL as i64).then_some(shift)
        })
    }
}

/// Whether a well-known adapter starts at about the clip's boundary. Its first bases may have been
/// aligned by chance.
fn holds_adapter(clipped: &[u8], aligned: &[u8], is_reverse: bool) -> bool {
    let tail = Vec::from_iter(aligned.iter().take(6).rev().chain(clipped));
    let letter =
        |code: u8| b"ACGTN"[usize::from(if is_reverse && code < N { 3 - code } else { code })];
    let starts_at = |start: usize, adapter: &[u8; 12]| {
        let (all, pairs) =
            (adapter.len().min(tail.len() - start), tail[start..].iter().zip(adapter));
        8 * pairs.filter(|&(&&code, &known)| letter(code) != known).count() <= all
    };
    (0..=aligned.len().min(6)).any(|start| ADAPTERS.iter().any(|adapter| starts_at(start, adapter)))
}
