//! Keeps the tags that list a read's other alignments true: SA, XA and OA.

use super::rewrite::{Rewrite, Rewrites};
use crate::cigar::{Kind, Parts};
use crate::record::Tag;
use crate::record::lists::{self, Entry};

fn copy_entry(entry: &[u8], text: &mut Vec<u8>) {
    text.extend(entry);
    text.push(b';');
}

/// Writes OA: the record's earlier entries, and then the alignment that it came with.
pub(super) fn write_history(rewrites: &Rewrites, own: &Rewrite, text: &mut Vec<u8>) {
    let earlier = own.input.record.tags().find(|tag| tag.name() == *b"OA").and_then(Tag::text);
    lists::entries(earlier.unwrap_or_default()).for_each(|entry| copy_entry(entry, text));
    if let Some(old) = own.old {
        rewrites.entry(old, own.old_fields().mapq).write_sa(text);
    }
}

/// Writes the XA of a record that moved. The old placement replaces the entry that it moved to.
pub(super) fn write_alternatives(
    rewrites: &Rewrites,
    own: &Rewrite,
    list: &[u8],
    text: &mut Vec<u8>,
) {
    let Some((old, new)) = own.old.zip(own.new) else { return text.extend(list) };
    let new = rewrites.entry(new, 0);
    let is_new = |entry: Entry| {
        (entry.contig, entry.reverse) == (new.contig, new.reverse)
            && entry.position.abs_diff(new.position) <= own.input.record.seq_len / 2
    };
    let by_position =
        || lists::entries(list).position(|entry| Entry::from_xa(entry).is_some_and(is_new));
    let taken = own.outcome.took_entry.or_else(by_position);
    for (number, entry) in lists::entries(list).enumerate() {
        match Some(number) == taken {
            true => rewrites.entry(old, 0).write_xa(text),
            false => copy_entry(entry, text),
        }
    }
}

/// Writes an SA list with the entries of changed parts brought up to date.
pub(super) fn write_other_parts(
    rewrites: &Rewrites,
    own: &Rewrite,
    list: &[u8],
    text: &mut Vec<u8>,
) {
    let (start, mut any_changed) = (text.len(), false);
    for spelled in lists::entries(list) {
        match Entry::from_sa(spelled).and_then(|entry| updated_part(rewrites, own, entry)) {
            Some(entry) => {
                entry.write_sa(text);
                any_changed = true;
            }
            None => copy_entry(spelled, text),
        }
    }
    if !any_changed {
        text.truncate(start);
        text.extend(list);
    }
}

/// `None` if the entry is right as it is, or speaks of no record here.
fn updated_part<'e>(rewrites: &Rewrites, own: &Rewrite, entry: Entry<'e>) -> Option<Entry<'e>> {
    let (listed, arena) = (Parts::of(&entry.cigar), rewrites.arena);
    let clips = |parts: &Parts| [0, 1].map(|side| parts.hard[side] + parts.soft[side]);
    let is_sibling =
        |part: &&Rewrite| part.input.read == own.input.read && part.input.is_chimeric();
    let mut parts =
        rewrites.iter().filter(is_sibling).filter_map(|part| Some((part, part.old?, part.new?)));
    let (part, old, new) = parts.find(|(_, old, _)| {
        let contig = &rewrites.context.reference.contigs[old.site.contig].name[..];
        (old.span().start, old.site.strand.reverse, contig)
            == (entry.position, entry.reverse, entry.contig)
            && clips(&old.parts(arena))[0] == clips(&listed)[0]
    })?;
    let (old_parts, new_parts, mut updated) = (old.parts(arena), new.parts(arena), entry.clone());
    // minimap2 lists a summary of the CIGAR, which holds for as long as the ends stay.
    let same_ends = old.span() == new.span() && old_parts.soft == new_parts.soft;
    if part.is_replaced && (listed.core == old_parts.core || !same_ends) {
        let parts = match entry.cigar.iter().any(|op| op.kind == Kind::HardClip) {
            true => new_parts,
            false => Parts { hard: [0; 2], soft: clips(&new_parts), ..new_parts },
        };
        (updated.position, updated.cigar) = (new.span().start, parts.assemble());
    }
    if part.is_replaced || part.input.claims.edits == Some(entry.edits.into()) {
        updated.edits = new.walk.edits;
    }
    if part.fields.mapq != part.old_fields().mapq {
        updated.mapq = part.fields.mapq;
    }
    (updated != entry).then_some(updated)
}
