//! Writes each record with what was decided for it. All else in it is copied.

use super::placement::Placement;
use super::scores::{Scores, copy_rescored, count_record};
use super::{Item, Round};
use crate::cigar;
use crate::record::lists::{self, Entry};
use crate::record::{BASE_LETTERS, Draft, Tag, TagName, flag};
use crate::reduce;
use crate::scoring::N;
use crate::stream::Finished;
use crate::tally::Count;

/// Whether a tag describes the alignment that it came with. The type matters: XM:Z is Bismark's.
fn describes_alignment(tag: Tag) -> bool {
    match &tag.name() {
        b"cs" | b"cg" | b"BQ" => tag.kind() == b'Z',
        b"de" | b"dv" => tag.kind() == b'f',
        b"nM" | b"XM" | b"XO" | b"XG" | b"XN" | b"nn" => tag.integer().is_some(),
        _ => false,
    }
}

/// Whether a tag describes how the aligner came to choose the locus, or none.
fn describes_locus(tag: Tag) -> bool {
    match &tag.name() {
        b"X0" | b"X1" | b"cm" | b"s1" | b"s2" => tag.integer().is_some(),
        b"XT" | b"uT" => tag.kind() == b'A',
        b"YF" => tag.kind() == b'Z',
        _ => false,
    }
}

/// Text tags with a letter for each base of SEQ, in its direction.
const PER_BASE: [&TagName; 5] = [b"OQ", b"U2", b"E2", b"BI", b"BD"];
/// Tags that hold only for the primary's whole SEQ.
const OF_WHOLE_READ: [&TagName; 5] = [b"MM", b"ML", b"MN", b"Mm", b"Ml"];
/// Tags that a promoted secondary does not inherit.
const OF_RECORD: [&TagName; 7] = [b"OA", b"XA", b"XS", b"ts", b"HI", b"CC", b"CP"];

fn complement(base: u8) -> u8 {
    base.reverse_bits() >> 4
}

impl Round<'_> {
    pub(super) fn write(&mut self, template: usize, finished: &mut Finished) {
        let items = self.templates[template].items.clone();
        let is_still = self.items[items.clone()].iter().all(Item::is_unchanged);
        for place in items {
            // A promoted record takes the place of the old primary, so that it still comes first.
            let item = &self.items[self.items[place].swapped_with.unwrap_or(place)];
            let scores = self.scores(item);
            match &item.claims.own_tags {
                Some(own_tags) if is_still => {
                    let (scores, rival_tag) = (scores.as_ref(), self.context.settings.rival_tag);
                    let texts = &self.arena.texts;
                    copy_rescored(
                        item.record.bytes,
                        own_tags,
                        scores,
                        rival_tag,
                        texts,
                        &mut finished.bytes,
                    )
                }
                _ => self.write_record(item, scores.as_ref(), &mut finished.bytes),
            }
            finished.close_record(self.items[place].slot, item.fields.sort_key());
            count_record(self.tally, [&item.record.fields, &item.fields], scores.as_ref());
            self.tally[Count::RivalInZs] +=
                u64::from(scores.is_some() && item.claims.rival_tag_is_taken);
        }
    }

    fn score(&self, item: &Item) -> Option<i32> {
        let best = self.placements[item.scored?].best.score;
        Some(self.placements[item.output?].walk.reported_score(best, &self.context.settings))
    }

    fn scores(&self, item: &Item) -> Option<Scores> {
        let (walk, rivals) =
            (&self.placements[item.output?].walk, [self.rival(item), self.floor(item)]);
        Some(Scores::new(
            walk,
            self.placements[item.scored?].best.score,
            rivals,
            &self.context.settings,
        ))
    }

    fn rival(&self, item: &Item) -> Option<i32> {
        let read = &self.reads[item.read];
        let is_part = !item.fields.is_primary() && item.is_chimeric();
        if is_part || read.candidates.is_empty() {
            return None;
        }
        let loci = read.candidates.iter().map(|candidate| &candidate.locus);
        reduce::second_best(&self.locus(item)?, loci, read.len)
    }

    /// Whether position, strand or CIGAR differ from the input's.
    fn is_realigned(&self, item: &Item) -> bool {
        let describe = |placement: &Placement| {
            let parts = placement.parts(self.arena);
            (
                placement.site.contig,
                placement.site.strand.reverse,
                placement.walk.whole.reference.start,
                parts.hard,
                parts.soft,
                parts.core,
            )
        };
        let describe = |placement: Option<usize>| {
            placement.map(|placement| describe(&self.placements[placement]))
        };
        item.input != item.output && describe(item.input) != describe(item.output)
    }

    fn entry(&self, placement: usize, mapq: u8) -> Entry<'_> {
        let placement @ Placement { site, walk, .. } = &self.placements[placement];
        let (contig, cigar) = (
            &self.context.reference.contigs[site.contig].name,
            placement.parts(self.arena).assemble(),
        );
        Entry {
            contig,
            position: walk.whole.reference.start,
            reverse: site.strand.reverse,
            cigar,
            mapq,
            edits: walk.edits,
        }
    }

    /// SEQ and QUAL of `donor` for a new placement, with any `=` spelled out.
    fn bases_for(&self, donor: &Item, Placement { site, .. }: &Placement) -> (Vec<u8>, Vec<u8>) {
        let record = &donor.record;
        let (mut bases, mut qual): (Vec<u8>, _) =
            ((0..record.seq_len).map(|at| record.base(at)).collect(), record.qual().to_vec());
        if site.strand.reverse != record.fields.has(flag::REVERSE) {
            bases = bases.into_iter().rev().map(complement).collect();
            qual.reverse();
        }
        for (base, &code) in bases
            .iter_mut()
            .zip(&self.arena.queries[site.strand.seq.range()])
            .filter(|(base, _)| **base == 0)
        {
            *base = if code == N { 15 } else { 1 << (code & 3) };
        }
        (bases.chunks(2).map(|pair| pair[0] << 4 | pair.get(1).unwrap_or(&0)).collect(), qual)
    }

    fn write_record(&self, item: &Item, scores: Option<&Scores>, out: &mut Vec<u8>) {
        let (record, placement) =
            (&item.record, item.output.map(|placement| &self.placements[placement]));
        let promoted_over = item
            .swapped_with
            .filter(|_| item.fields.is_primary())
            .map(|demoted| &self.items[demoted]);
        let cigar: Vec<u8>;
        let mut draft = match placement.filter(|_| item.input != item.output) {
            Some(placement) => {
                cigar = placement
                    .parts(self.arena)
                    .assemble()
                    .iter()
                    .flat_map(|op| op.to_bam().to_le_bytes())
                    .collect();
                let (seq, qual) = self.bases_for(promoted_over.unwrap_or(item), placement);
                Draft::new(record.name(), item.fields, &cigar, (&seq, &qual), out)
            }
            None => {
                let mut draft = Draft::copy_of(record, out);
                if item.fields != record.fields {
                    draft.set_fields(item.fields, record.span());
                }
                draft
            }
        };

        let is_realigned = self.is_realigned(item);
        let rival_tag =
            if item.claims.rival_tag_is_taken { *b"ZS" } else { self.context.settings.rival_tag };
        let is_replaced = |tag: Tag| match &tag.name() {
            b"AS" | b"NM" | b"MD" => placement.is_some(),
            b"CG" => item.input != item.output && record.long_cigar().is_some(),
            b"OA" => is_realigned && item.input.is_some(),
            name if *name == rival_tag => placement.is_some() && tag.integer().is_some(),
            _ => {
                is_realigned && (describes_alignment(tag) || item.has_moved && describes_locus(tag))
            }
        };
        let comes_with_bases =
            |tag: Tag| PER_BASE.contains(&&tag.name()) || OF_WHOLE_READ.contains(&&tag.name());
        for tag in record
            .tags()
            .filter(|&tag| !(is_replaced(tag) || promoted_over.is_some() && comes_with_bases(tag)))
        {
            self.carry_tag(item, item, tag, &mut draft);
        }
        if let Some(demoted) = promoted_over {
            let is_lacking = |tag: Tag| {
                comes_with_bases(tag) || !record.tags().any(|own| own.name() == tag.name())
            };
            let is_of_read = |tag: Tag| {
                !describes_alignment(tag)
                    && !describes_locus(tag)
                    && !OF_RECORD.contains(&&tag.name())
                    && tag.name() != *b"CG"
            };
            for tag in demoted
                .record
                .tags()
                .filter(|&tag| !is_replaced(tag) && is_of_read(tag) && is_lacking(tag))
            {
                self.carry_tag(item, demoted, tag, &mut draft);
            }
        }

        if let Some(old) = item.input.filter(|_| is_realigned) {
            draft.text(*b"OA", |text| {
                let earlier = record
                    .tags()
                    .find(|tag| tag.name() == *b"OA")
                    .and_then(Tag::text)
                    .unwrap_or_default();
                lists::entries(earlier).for_each(|entry| text.extend([entry, b";"].concat()));
                self.entry(old, record.fields.mapq).write_sa(text);
            });
        }
        // A mate that was unmapped had no CIGAR to tell of, but duplicate marking needs it now.
        if let Some(mate) = item
            .mate
            .map(|mate| &self.items[mate])
            .filter(|mate| mate.input.is_none() && mate.has_moved && item.fields.is_primary())
        {
            let claims = &promoted_over.unwrap_or(item).claims;
            if mate.claims.has_mate_cigar && !claims.has_mate_cigar && !item.claims.has_mate_cigar {
                self.write_mate_cigar(mate, &mut draft);
            }
            if mate.claims.has_mate_mapq && !claims.has_mate_mapq && !item.claims.has_mate_mapq {
                draft.integer(*b"MQ", mate.fields.mapq.into());
            }
        }
        // A ZS of another type is somebody else's too.
        let is_taken = |tag: Tag| tag.name() == rival_tag && tag.integer().is_none();
        let is_free = !item.claims.rival_tag_is_taken || !record.tags().any(is_taken);
        if let Some(scores) = scores {
            scores.write(is_free.then_some(&rival_tag), &self.arena.texts, &mut draft);
        }
        draft.finish();
    }

    fn write_mate_cigar(&self, mate: &Item, draft: &mut Draft) {
        let ops = mate.output.map(|output| self.placements[output].parts(self.arena).assemble());
        draft.text(*b"MC", |text| cigar::write(&ops.unwrap_or_default(), text));
    }

    /// Copies one of `source`'s tags to `item`, brought up to date if it speaks of something that changed.
    #[inline]
    fn carry_tag(&self, item: &Item, source: &Item, tag: Tag, draft: &mut Draft) {
        let (name, mate) = (tag.name(), item.mate.map(|mate| &self.items[mate]));
        let is_new_mate = |mate: &Item| item.has_moved || mate.has_moved;
        match (&name, mate) {
            (b"MC", Some(mate))
                if mate.output.is_some() && (mate.input != mate.output || is_new_mate(mate)) =>
            {
                self.write_mate_cigar(mate, draft)
            }
            (b"MQ", Some(mate))
                if mate.fields.mapq != mate.record.fields.mapq || is_new_mate(mate) =>
            {
                draft.integer(name, mate.fields.mapq.into())
            }
            (b"YS", Some(mate))
                if tag.integer().is_some()
                    && (tag.integer() == mate.claims.score || is_new_mate(mate)) =>
            {
                match self.score(mate) {
                    Some(score) => draft.integer(name, score),
                    None => draft.raw(tag.0),
                }
            }
            // The absent mate's new score is not known, and the old one would pass for it.
            (b"YS", None)
                if tag.integer().is_some()
                    && item.output.is_some()
                    && item.fields.has(flag::PAIRED) => {}
            // Bowtie 2's verdict on the pair.
            (b"YT", Some(mate)) if tag.kind() == b'Z' && is_new_mate(mate) => {}
            (b"SA", _) if tag.kind() == b'Z' => draft.text(name, |text| {
                self.write_other_parts(item, tag.text().unwrap_or_default(), text)
            }),
            _ if !item.has_moved => draft.raw(tag.0),
            _ => self.carry_tag_elsewhere(item, source, tag, draft),
        }
    }

    /// The same for a record that changed its locus or its role.
    fn carry_tag_elsewhere(&self, item: &Item, source: &Item, tag: Tag, draft: &mut Draft) {
        let is_turned = item.fields.has(flag::REVERSE) != source.record.fields.has(flag::REVERSE);
        match (&tag.name(), tag.text(), item.input.zip(item.output)) {
            (b"XA", Some(list), Some((old, new))) if item.swapped_with.is_none() => {
                draft.text(tag.name(), |text| {
                    // The old placement takes the place of the entry that the record moved to.
                    let new = self.entry(new, 0);
                    let is_new = |entry: Entry| {
                        (entry.contig, entry.reverse) == (new.contig, new.reverse)
                            && entry.position.abs_diff(new.position) <= item.record.seq_len / 2
                    };
                    let taken = item.took_entry.or_else(|| {
                        lists::entries(list)
                            .position(|entry| Entry::from_xa(entry).is_some_and(is_new))
                    });
                    for (number, entry) in lists::entries(list).enumerate() {
                        if Some(number) == taken {
                            self.entry(old, 0).write_xa(text)
                        } else {
                            text.extend([entry, b";"].concat())
                        }
                    }
                })
            }
            (b"tp", ..) if tag.kind() == b'A' && item.swapped_with.is_some() => {
                draft.raw(if item.fields.is_primary() { b"tpAP" } else { b"tpAS" })
            }
            (name, Some(letters), _)
                if is_turned
                    && PER_BASE.contains(&name)
                    && letters.len() == source.record.seq_len =>
            {
                let turn = |letter: &u8| match BASE_LETTERS.iter().position(|known| known == letter)
                {
                    Some(base) if name == b"E2" => {
                        BASE_LETTERS[usize::from(complement(base as u8))]
                    }
                    _ => *letter,
                };
                draft.text(*name, |text| text.extend(letters.iter().rev().map(turn)));
            }
            _ => draft.raw(tag.0),
        }
    }
}
