//! `realign` inside each record's window: a strictly better alignment, or else gaps moved left.

use anyhow::Result;
use rustc_hash::FxHashMap;

use super::placement::{Freedom, Path, Placement};
use super::{Item, Round};
use crate::align::{self, Alignment, Picked};
use crate::cigar::{self, Kind, Op};
use crate::record::{Fields, flag};
use crate::reduce::Standing;
use crate::tally::Count;

impl Round<'_> {
    pub(super) fn refine(&mut self) -> Result<()> {
        let settings = &self.context.settings;
        let batch = self.arena.batch(self.context, settings.realign_mode());
        let (mut whole, mut banded, mut unsettled) =
            (Picked::default(), Picked::default(), Vec::new());
        for (index, item) in self.items.iter().enumerate() {
            let Some(placement) = item.output.map(|placement| &self.placements[placement]) else {
                continue;
            };
            let objective = placement.objective(batch.mode);
            if placement.may_change(batch.mode) || item.input != item.output {
                unsettled.push(index);
            }
            match placement.freedom {
                // Clip penalties only lower a score, so nothing beats AS.
                _ if objective >= placement.best.score => {}
                Freedom::Window => whole.add(index, placement.site.job(objective + 1)),
                Freedom::Band(reach) => {
                    banded.add(index, placement.band_job(reach, settings.pad, self.arena))
                }
                Freedom::Path => {}
            }
        }
        let improved = whole.ended(self.backend.ends(batch, &whole.jobs)?);
        let mut better = FxHashMap::default();
        for (&index, alignment) in
            improved.indices.iter().zip(align::paths(self.backend, batch, &improved.jobs)?)
        {
            better.insert(index, alignment);
        }
        for ((&index, job), alignment) in
            banded.indices.iter().zip(&banded.jobs).zip(self.backend.trace(batch, &banded.jobs)?)
        {
            let objective = self.items[index]
                .output
                .map(|placement| self.placements[placement].objective(batch.mode));
            if let Some(mut alignment) =
                alignment.filter(|alignment| Some(alignment.score) > objective)
            {
                align::shift_gaps_left(batch, job.query, job.target, &mut alignment);
                better.insert(index, alignment);
            }
        }
        unsettled.into_iter().try_for_each(|index| self.settle(index, better.remove(&index)))
    }

    /// Gives the item its final CIGAR, if that may change.
    fn settle(&mut self, index: usize, better: Option<Alignment>) -> Result<()> {
        let item = &self.items[index];
        let Some(Placement { site, walk, core, freedom, .. }) =
            item.output.map(|placement| &self.placements[placement])
        else {
            return Ok(());
        };
        let (core, is_untouched) = (&self.arena.cigars[core.clone()], item.input == item.output);
        let (seq, window) = (
            &self.arena.queries[site.strand.seq.range()],
            &self.arena.windows[site.window.range()],
        );
        let target =
            |stretch: &std::ops::Range<usize>| &window[stretch.start - site.window_start..];
        // In a tandem repeat a secondary's window may hold its primary, which it must not duplicate.
        let is_taken = |alignment: &Alignment| {
            let (locus, candidates) =
                (site.locus(&site.stretch(alignment)), &self.reads[item.read].candidates);
            let mut primaries =
                candidates.iter().filter(|other| other.standing == Standing::Primary);
            item.record.fields.has(flag::SECONDARY)
                && is_untouched
                && primaries.any(|primary| !primary.locus.is_distinct(&locus, 0))
        };
        let (stretch, cigar, count) = match better.filter(|alignment| !is_taken(alignment)) {
            Some(alignment) => (site.stretch(&alignment), alignment.cigar, Count::Realigned),
            None if *freedom == Freedom::Path || is_untouched && core.len() == 1 => return Ok(()),
            None => match cigar::left_align(
                core,
                &self.context.settings.scoring,
                &seq[walk.whole.query.start..],
                target(&walk.whole.reference),
            ) {
                Some(shifted) => (walk.whole.clone(), shifted, Count::LeftAligned),
                None if is_untouched => return Ok(()),
                None => (walk.whole.clone(), core.to_vec(), Count::LeftAligned),
            },
        };
        if let Some(reason) = self.obstacle(item, &walk.whole.reference, &stretch.reference) {
            self.tally[reason] += 1;
            return Ok(());
        }
        self.tally[count] += u64::from(is_untouched);

        let (query, target) = (&seq[stretch.query.start..], target(&stretch.reference));
        let spells = item
            .record
            .cigar()
            .flatten()
            .any(|Op { kind, .. }| matches!(kind, Kind::Equal | Kind::Different));
        let is_match =
            |i: usize, j: usize| query[i] != crate::scoring::N && query[i] & 3 == target[j];
        let cigar = if spells { cigar::spell_out(&cigar, is_match) } else { cigar };
        let first = self.arena.cigars.len();
        let path = Path {
            contig: site.contig,
            position: stretch.reference.start,
            offset: stretch.query.start,
            core: first..first + cigar.len(),
        };
        let strand = site.strand.clone();
        self.arena.cigars.extend(cigar);
        let placement = self.place(path, strand, None)?;
        self.set_output(index, placement);
        Ok(())
    }

    /// What keeps the item's alignment from changing, from covering `old` to covering `new`.
    fn obstacle(
        &self,
        item: &Item,
        old: &std::ops::Range<usize>,
        new: &std::ops::Range<usize>,
    ) -> Option<Count> {
        let fields = &item.record.fields;
        // An absent mate knows the CIGAR only through MC, which mates carry both or not at all.
        let mate_cares =
            old != new || item.claims.has_mate_cigar || fields.has(flag::MATE_UNMAPPED);
        let has_partner = item.is_chimeric() || fields.has(flag::PAIRED) && mate_cares;
        if has_partner && !self.templates[item.template].is_whole {
            return Some(Count::PartnerAbsent);
        }
        (!item.may_take(Fields { position: new.start as i32, ..item.fields }))
            .then_some(Count::WouldUnsort)
    }
}

impl Item<'_> {
    /// Whether the writer can still put the record in order at this position.
    pub(super) fn may_take(&self, fields: Fields) -> bool {
        self.slot
            .reach
            .is_none_or(|[lowest, highest]| (lowest..=highest).contains(&fields.sort_key()))
    }
}
