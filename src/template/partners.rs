//! Keeps what a record says about its mate and its other parts true.

use std::ops::Range;

use super::{Item, Round};
use crate::cigar::{Kind, Parts};
use crate::record::lists::{self, Entry};
use crate::record::{Fields, flag};

impl Item<'_> {
    fn points_at(&self, other: &Self) -> bool {
        let (own, other) = (&self.record.fields, &other.record.fields);
        (own.mate_contig, own.mate_position) == (other.contig, other.position)
    }
}

impl Round<'_> {
    fn span(&self, placement: Option<usize>) -> Option<&Range<usize>> {
        Some(&self.placements[placement?].walk.whole.reference)
    }

    /// The record that the item's mate fields speak of: a secondary that speaks of it in turn, or
    /// else the mate's primary.
    fn mate_of(
        &self,
        index: usize,
        primaries: [Option<usize>; 2],
        secondaries: &[(i32, i32, usize)],
    ) -> Option<usize> {
        let item = &self.items[index];
        let side = 2usize.checked_sub(item.fields.segment()).filter(|side| *side < 2)?;
        let primary = primaries[side]?;
        if !item.fields.has(flag::SECONDARY)
            || item.has_moved
            || item.fields.has(flag::MATE_UNMAPPED)
        {
            return Some(primary);
        }
        let wanted = (item.record.fields.mate_contig, item.record.fields.mate_position);
        let from =
            secondaries.partition_point(|&(contig, position, _)| (contig, position) < wanted);
        let there = secondaries[from..]
            .iter()
            .take_while(|&&(contig, position, _)| (contig, position) == wanted);
        let mut mates = there
            .map(|&(.., other)| other)
            .filter(|&other| self.items[other].fields.segment() == side + 1);
        let old_primary = self.items[primary].swapped_with.unwrap_or(primary);
        let paired = mates.clone().find(|&other| self.items[other].points_at(item));
        paired.or(item.points_at(&self.items[old_primary]).then_some(primary)).or(mates.next())
    }

    pub(super) fn update_mates(&mut self, template: usize) {
        let items = self.templates[template].items.clone();
        let is_quiet = |item: &Item| item.claims.own_tags.is_some() && item.is_unchanged();
        if self.templates[template].mates.is_none()
            || self.items[items.clone()].iter().all(is_quiet)
        {
            return;
        }
        let is_primary_of = |index: &usize, segment| {
            self.items[*index].fields.is_primary() && self.items[*index].fields.segment() == segment
        };
        let primaries =
            [1, 2].map(|segment| items.clone().find(|index| is_primary_of(index, segment)));
        let secondaries = items
            .clone()
            .map(|index| (index, &self.items[index].record.fields))
            .filter(|(_, fields)| fields.has(flag::SECONDARY));
        let mut secondaries: Vec<_> =
            secondaries.map(|(index, fields)| (fields.contig, fields.position, index)).collect();
        secondaries.sort_unstable();
        for index in items.clone() {
            self.items[index].mate = self.mate_of(index, primaries, &secondaries);
        }
        if self.items[items.clone()].iter().all(|item| item.input == item.output && !item.has_moved)
        {
            return;
        }
        // An unmapped mate stands at its partner's position (SAM specification 2.4).
        for index in items.clone() {
            let item = &self.items[index];
            let Some(mate) =
                item.mate.map(|mate| &self.items[mate]).filter(|_| item.fields.has(flag::UNMAPPED))
            else {
                continue;
            };
            let old = mate.swapped_with.map_or(mate, |demoted| &self.items[demoted]).record.fields;
            let beside = Fields {
                contig: mate.fields.contig,
                position: mate.fields.position,
                ..item.fields
            };
            if (item.fields.contig, item.fields.position) == (old.contig, old.position)
                && item.may_take(beside)
            {
                self.items[index].fields = beside;
            }
        }
        for index in items {
            if let Some(mate) = self.items[index].mate {
                self.items[index].fields = self.facing(&self.items[index], &self.items[mate]);
            }
        }
    }

    /// The item's fields, brought up to date with its mate.
    fn facing(&self, item: &Item, mate: &Item) -> Fields {
        let (mut fields, old) = (item.fields, &mate.record.fields);
        if item.has_moved
            || mate.has_moved
            || (mate.fields.contig, mate.fields.position) != (old.contig, old.position)
        {
            (fields.mate_contig, fields.mate_position) = (mate.fields.contig, mate.fields.position);
            fields.set(flag::MATE_UNMAPPED, mate.fields.has(flag::UNMAPPED));
            fields.set(flag::MATE_REVERSE, mate.fields.has(flag::REVERSE));
        }
        // Beside an unmapped mate, aligners write the record's own position.
        let own = &item.record.fields;
        if mate.fields.has(flag::UNMAPPED)
            && fields.has(flag::SECONDARY)
            && (own.mate_contig, own.mate_position) == (own.contig, own.position)
            && !item.has_moved
        {
            fields.mate_position = fields.position;
        }
        let has_changed =
            |item: &Item| item.has_moved || self.span(item.input) != self.span(item.output);
        if (has_changed(item) || has_changed(mate))
            && (fields.is_primary() || fields.template_len != 0)
        {
            let extent = |item: &Item| {
                let of_cigar = || item.record.span();
                let start = i64::from(item.fields.position);
                (start, start + self.span(item.output).map_or_else(of_cigar, Range::len) as i64)
            };
            let (own, other) = (extent(item), extent(mate));
            let len = i32::try_from(own.1.max(other.1) - own.0.min(other.0)).unwrap_or(0);
            let order = |item: &Item| {
                (item.fields.position, item.fields.has(flag::REVERSE), item.fields.segment())
            };
            let together = fields.contig == mate.fields.contig
                && !fields.has(flag::UNMAPPED)
                && !mate.fields.has(flag::UNMAPPED);
            fields.template_len = if !together {
                0
            } else if order(item) < order(mate) {
                len
            } else {
                -len
            };
        }
        fields
    }

    /// Writes an SA list with the entries of changed parts brought up to date.
    pub(super) fn write_other_parts(&self, item: &Item, list: &[u8], text: &mut Vec<u8>) {
        let start = text.len();
        let mut any_changed = false;
        for spelled in lists::entries(list) {
            match Entry::from_sa(spelled).and_then(|entry| self.updated_part(item, entry)) {
                Some(entry) => (entry.write_sa(text), any_changed = true).0,
                None => text.extend([spelled, b";"].concat()),
            }
        }
        if !any_changed {
            text.truncate(start);
            text.extend(list);
        }
    }

    /// `None` if the entry is right as it is, or speaks of no record here.
    fn updated_part<'e>(&self, item: &Item, entry: Entry<'e>) -> Option<Entry<'e>> {
        let listed = Parts::of(&entry.cigar);
        let clips = |parts: &Parts| [0, 1].map(|side| parts.hard[side] + parts.soft[side]);
        let siblings = self.items[self.templates[item.template].items.clone()]
            .iter()
            .filter(|other| other.read == item.read && other.is_chimeric());
        let mut placed = siblings.filter_map(|part| {
            Some((part, &self.placements[part.input?], &self.placements[part.output?]))
        });
        let (part, old, new) = placed.find(|(_, old, _)| {
            let place = (
                &self.context.reference.contigs[old.site.contig].name[..],
                old.walk.whole.reference.start,
                old.site.strand.reverse,
            );
            place == (entry.contig, entry.position, entry.reverse)
                && clips(&old.parts(self.arena))[0] == clips(&listed)[0]
        })?;
        let (old_parts, new_parts) = (old.parts(self.arena), new.parts(self.arena));
        let mut updated = entry.clone();
        // minimap2 lists a summary of the CIGAR, which holds for as long as the ends stay.
        let same_ends = old.walk.whole.reference == new.walk.whole.reference
            && old_parts.soft == new_parts.soft;
        if part.input != part.output && (listed.core == old_parts.core || !same_ends) {
            let keeps_hard = entry.cigar.iter().any(|op| op.kind == Kind::HardClip);
            let parts = if keeps_hard {
                new_parts
            } else {
                Parts { hard: [0; 2], soft: clips(&new_parts), ..new_parts }
            };
            (updated.position, updated.cigar) = (new.walk.whole.reference.start, parts.assemble());
        }
        if part.input != part.output || part.claims.edits == Some(entry.edits.into()) {
            updated.edits = new.walk.edits;
        }
        if part.fields.mapq != part.record.fields.mapq {
            updated.mapq = part.fields.mapq;
        }
        (updated != entry).then_some(updated)
    }
}
