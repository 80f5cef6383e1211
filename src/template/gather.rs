//! From a template's records to its reads and the placements that the input lists for them.

use anyhow::{Result, bail, ensure};

use super::bases::{Bases, Strand};
use super::placement::{Freedom, Path, Placement};
use super::{Candidate, Claims, Item, Read, Round, Source, Template};
use crate::cigar::{self, Kind, Op, Parts};
use crate::record::flag;
use crate::record::lists::{self, Entry};
use crate::reduce::{Pairing, Standing};
use crate::stream::Roster;
use crate::tally::Count;

impl Item<'_> {
    pub(super) fn is_chimeric(&self) -> bool {
        self.record.fields.has(flag::SUPPLEMENTARY) || self.claims.other_parts.is_some()
    }
}

impl<'a> Round<'a> {
    pub(super) fn gather(&mut self, head: usize, written_before: usize) -> Result<()> {
        let (first_item, first_read, first_placement) =
            (self.items.len(), self.reads.len(), self.placements.len());
        let (mut roster, mut read_of) = (Roster::default(), [None::<(usize, bool)>; 4]);
        let unit = self.unit;
        for slot in unit.template(head) {
            let Some(record) = unit.record(slot) else {
                bail!("internal error: a checked record is malformed")
            };
            let Some(claims) = Claims::of(&record, self.context.settings.rival_tag) else {
                bail!("record {} has a corrupt tag", record.name().escape_ascii())
            };
            roster.add(slot);
            // A name may come twice, and each primary then starts a read of its own.
            let (fields, known) = (record.fields, &mut read_of[record.fields.segment()]);
            let (read, has_primary) = known
                .filter(|&(_, has_primary)| !(has_primary && fields.is_primary()))
                .unwrap_or_else(|| {
                    self.reads.push(Read {
                        primary: None,
                        len: 0,
                        candidates: Vec::new(),
                        was_searched: false,
                        exons: Vec::new(),
                    });
                    (self.reads.len() - 1, false)
                });
            *known = Some((read, has_primary || fields.is_primary()));
            let template = self.templates.len();
            self.items.push(Item {
                slot,
                record,
                claims,
                template,
                read,
                input: None,
                output: None,
                scored: None,
                fields,
                has_moved: false,
                swapped_with: None,
                took_entry: None,
                mate: None,
            });
        }

        // Primaries first, since the others may borrow their bases.
        let (items, mut is_pinned) = (first_item..self.items.len(), false);
        for primaries in [true, false] {
            for index in items.clone() {
                let Item { fields, slot, .. } = self.items[index];
                if fields.is_primary() == primaries {
                    let skipped = self.place_record(index).map_err(|error| {
                        let name = self.items[index].record.name();
                        error.context(format!("record {}", name.escape_ascii()))
                    })?;
                    is_pinned |= slot.reach.is_some()
                        || primaries && skipped.is_some_and(|reason| reason != Count::Unmapped);
                    skipped.into_iter().for_each(|reason| self.tally[reason] += 1);
                }
            }
        }
        is_pinned |= self.placements[first_placement..]
            .iter()
            .any(|placement| placement.freedom == Freedom::Path);
        let is_whole = roster.is_complete() && roster.primaries.iter().all(|&count| count <= 1);
        let mates = read_of[1]
            .zip(read_of[2])
            .filter(|_| roster.primaries[1..3] == [1, 1])
            .map(|(first, last)| [first.0, last.0]);
        self.templates.push(Template {
            items,
            written_before,
            reads: first_read..self.reads.len(),
            placements: first_placement..self.placements.len(),
            mates,
            is_whole,
            is_pinned,
        });
        Ok(())
    }

    /// Returns why the record cannot be scored, if so.
    fn place_record(&mut self, index: usize) -> Result<Option<Count>> {
        let (context, item) = (self.context, &self.items[index]);
        let (record, fields, read) = (item.record, item.record.fields, item.read);
        let keeps_clips = context.settings.keep_clips || item.is_chimeric();
        let decode = |hard, queries: &mut Vec<u8>| {
            Bases::decode(&record, hard, &context.settings.scoring, queries)
        };
        if fields.has(flag::PAIRED) && !fields.has(flag::MATE_UNMAPPED) && fields.mate_contig >= 0 {
            self.tally[Count::MateSkipped] +=
                u64::from(context.contigs.in_reference(fields.mate_contig).is_none());
        }
        if fields.has(flag::UNMAPPED) || fields.contig < 0 {
            if context.settings.realign
                && fields.is_primary()
                && fields.has(flag::UNMAPPED)
                && record.seq_len > 0
            {
                self.reads[read].primary = Some((index, decode([0; 2], &mut self.arena.queries)));
                self.reads[read].len = record.seq_len;
            }
            return Ok(Some(Count::Unmapped));
        }
        let contig = context.contigs.require(fields.contig, &context.reference)?;

        let first_op = self.arena.cigars.len();
        for op in record.cigar() {
            let Some(op) = op else { return Ok(Some(Count::OddCigar)) };
            self.arena.cigars.push(op);
        }
        let ops = &self.arena.cigars[first_op..];
        let (Parts { hard, soft, core }, len) = (Parts::of(ops), cigar::query_len(ops));
        ensure!(
            ops.is_empty() || [0, len].contains(&record.seq_len),
            "the CIGAR covers {len} bases, but SEQ has {}",
            record.seq_len
        );
        let core_start = first_op + ops.iter().take_while(|op| op.kind.is_clip()).count();
        let Ok(position) = usize::try_from(fields.position) else {
            return Ok(Some(Count::OffContig));
        };
        if let Some(reason) = self
            .flaw(contig, position, core)
            .or((hard[0] + len + hard[1] > i32::MAX as usize).then_some(Count::OddCigar))
        {
            return Ok(Some(reason));
        }
        let path =
            Path { contig, position, offset: soft[0], core: core_start..core_start + core.len() };

        let query = if keeps_clips { soft[0]..len - soft[1] } else { 0..len };
        let mut bases = (record.seq_len > 0).then(|| decode(hard, &mut self.arena.queries));
        let strand = bases.as_ref().map(|bases| bases.own.clone()).or_else(|| {
            let (_, lender) = self.reads[read].primary.as_mut()?;
            lender.on_strand(fields.has(flag::REVERSE), &mut self.arena.queries).within(hard, len)
        });
        let Some(strand) = strand else { return Ok(Some(Count::NoSequence)) };
        let placement = self.place(
            path,
            Strand { query: query.clone(), ..strand },
            bases.is_some().then_some(&record),
        )?;
        let item = &mut self.items[index];
        [item.input, item.output, item.scored] = [Some(placement); 3];

        let is_part = !fields.is_primary() && self.items[index].is_chimeric();
        let standing = if fields.is_primary() { Standing::Primary } else { Standing::Secondary };
        let candidate = match standing {
            Standing::Secondary if !is_part && context.settings.keep_clips => {
                self.without_primers(placement, read)?
            }
            _ => (!is_part).then_some(placement),
        };
        if let Some(candidate) = candidate {
            self.placements[candidate].entry = Some((read, standing, index));
        }
        if fields.is_primary() || self.reads[read].len == 0 {
            self.reads[read].len = len;
        }
        if let Some(mut bases) = bases.take().filter(|_| fields.is_primary()) {
            bases.own.query = query;
            if let Some(list) =
                self.items[index].claims.alternatives.filter(|_| !context.settings.fresh)
            {
                self.place_alternatives(list, read, &mut bases)?;
            }
            self.reads[read].primary = Some((index, bases));
        }
        Ok(None)
    }

    /// A secondary's placement as a rival: cut to the bases that trimming left to the primary.
    fn without_primers(&mut self, placement: usize, read: usize) -> Result<Option<usize>> {
        let Some((_, bases)) = &mut self.reads[read].primary else { return Ok(Some(placement)) };
        let strand = bases
            .on_strand(self.placements[placement].site.strand.reverse, &mut self.arena.queries);
        self.path_as(placement, &strand).map(|path| self.place(path, strand, None)).transpose()
    }

    /// A placement's path, as one of other bases of the same read.
    pub(super) fn path_as(&mut self, placement: usize, strand: &Strand) -> Option<Path> {
        let Placement { site, walk, core, .. } = &self.placements[placement];
        let offset = (site.strand.hard[0] + walk.whole.query.start) as i64 - strand.hard[0] as i64;
        let (start, core) =
            ((site.contig, walk.whole.reference.start), self.arena.cigars[core.clone()].to_vec());
        self.path_within(strand, start, offset, &core)
    }

    /// What keeps an alignment from being scored.
    fn flaw(&self, contig: usize, position: usize, core: &[Op]) -> Option<Count> {
        if !core.iter().any(|op| op.kind.is_aligned() && op.len > 0) {
            Some(Count::NoAlignedBase)
        } else if core.iter().any(|op| op.kind.is_clip()) {
            Some(Count::OddCigar)
        } else {
            (position + cigar::target_len(core) > self.context.reference.contigs[contig].len)
                .then_some(Count::OffContig)
        }
    }

    fn place_alternatives(&mut self, list: &[u8], read: usize, bases: &mut Bases) -> Result<()> {
        let mut entries: Vec<(usize, Option<Entry>)> =
            lists::entries(list).map(Entry::from_xa).enumerate().collect();
        let limit = self.context.settings.max_candidates;
        if entries.len() > limit {
            // By what they claim, so that the list's order changes nothing.
            entries.sort_by_key(|(_, entry)| {
                entry.as_ref().map_or((u32::MAX, &[][..], 0, false), |entry| {
                    (entry.edits, entry.contig, entry.position, entry.reverse)
                })
            });
            entries.truncate(limit);
            self.tally[Count::EffortBound] += 1;
        }
        for (number, entry) in entries {
            let usable = entry.and_then(|entry| {
                let (contig, parts) =
                    (self.context.reference.find(entry.contig)?, Parts::of(&entry.cigar));
                let strand = bases.on_strand(entry.reverse, &mut self.arena.queries);
                let (before, len) = (
                    parts.hard[0] + parts.soft[0],
                    parts.hard[0] + cigar::query_len(&entry.cigar) + parts.hard[1],
                );
                let offset = [(strand.read_len(), strand.hard[0]), (strand.seq.len(), 0)]
                    .into_iter()
                    .find(|(total, _)| *total == len)?
                    .1;
                self.flaw(contig, entry.position, parts.core).is_none().then_some(())?;
                let path = self.path_within(
                    &strand,
                    (contig, entry.position),
                    before as i64 - offset as i64,
                    parts.core,
                )?;
                Some((path, strand))
            });
            match usable {
                Some((path, strand)) => {
                    let placement = self.place(path, strand, None)?;
                    self.placements[placement].entry = Some((read, Standing::Listed, number));
                }
                None => self.tally[Count::RivalSkipped] += 1,
            }
        }
        Ok(())
    }

    /// The part of an alignment that lies in the strand's query, from and to an aligned base.
    /// `offset` is where in SEQ it starts.
    pub(super) fn path_within(
        &mut self,
        strand: &Strand,
        (contig, position): (usize, usize),
        offset: i64,
        core: &[Op],
    ) -> Option<Path> {
        let (mut kept, mut start) = (Vec::new(), None);
        for (op, i, j) in cigar::steps(core) {
            let (from, to) = (offset + i as i64, offset + (i + op.len()) as i64);
            let inside = from.max(strand.query.start as i64)..to.min(strand.query.end as i64);
            if op.kind.is_aligned() && !inside.is_empty() {
                start.get_or_insert((
                    inside.start as usize,
                    position + j + (inside.start - from) as usize,
                ));
                cigar::push(&mut kept, Kind::Match, (inside.end - inside.start) as usize);
            } else if !op.kind.is_aligned() && start.is_some() {
                cigar::push(&mut kept, op.kind, op.len());
            }
        }
        kept.truncate(kept.iter().rposition(|op| op.kind == Kind::Match)? + 1);
        let ((offset, position), first) = (start?, self.arena.cigars.len());
        self.arena.cigars.extend(kept);
        Some(Path { contig, position, offset, core: first..self.arena.cigars.len() })
    }

    /// Whether the template's records have more to depend on than their own windows.
    /// `admit_plain` must turn all such templates away.
    fn has_decisions(&self, template: usize) -> bool {
        let (Template { placements, items, .. }, settings) =
            (&self.templates[template], &self.context.settings);
        let primaries = self.items[items.clone()]
            .iter()
            .filter(|item| item.input.is_some() && item.fields.is_primary());
        let is_lonely =
            |pairing: Pairing| placements.len() == 1 || placements.len() == 2 && !pairing.vouched;
        let may_rescue = settings.rescue && self.pairing(template).is_some_and(is_lonely);
        placements.len() > primaries.count()
            || may_rescue
            || settings.recompute_mapq
            || self.context.search.is_some()
    }

    /// Makes candidates of the scored placements, in the templates that have something to decide.
    pub(super) fn enter_placements(&mut self) {
        let settings = &self.context.settings;
        for template in 0..self.templates.len() {
            if !self.has_decisions(template) {
                continue;
            }
            for index in self.templates[template].placements.clone() {
                let Some((read, standing, origin)) = self.placements[index].entry else { continue };
                // End to end, less of the read always scores more, so only the same query compares.
                let query_len =
                    |placement: usize| self.placements[placement].site.strand.query.len();
                let primary =
                    self.reads[read].primary.as_ref().and_then(|(item, _)| self.items[*item].input);
                if settings.clip_penalty.is_none()
                    && primary.is_some_and(|primary| query_len(index) < query_len(primary))
                {
                    continue;
                }
                if let Placement { freedom: Freedom::Path, site, walk, core, .. } =
                    &self.placements[index]
                {
                    let first = walk.whole.reference.start as i64
                        - (site.strand.hard[0] + walk.whole.query.start) as i64;
                    let blocks = cigar::steps(&self.arena.cigars[core.clone()])
                        .filter(|(op, ..)| op.kind.is_aligned());
                    self.reads[read].exons.extend(blocks.map(|(_, i, j)| {
                        (site.contig, site.strand.reverse, first + j as i64 - i as i64)
                    }));
                }
                let source = Source::Placement { placement: index, origin };
                self.reads[read].candidates.push(Candidate {
                    locus: self.placements[index].locus(),
                    standing,
                    source,
                });
            }
        }
    }
}
