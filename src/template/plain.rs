//! The short way for a plain template, as most are: primaries with no rival, part or lost mate,
//! whose CIGARs prove to be the best in their windows. Any other goes the long way, which gives
//! the same records for these too: a change to windows or decisions there must be followed here.

use std::ops::Range;

use anyhow::Result;

use super::claims::Claims;
use super::placement::MAX_FULL_SPAN;
use super::proof::is_optimum;
use super::scores::{Scores, copy_rescored, count_record};
use super::walk::{Walk, Walker};
use super::{Arena, Round, bases};
use crate::align::{Job, Picked, Span};
use crate::cigar::{self, Kind, Op, Parts};
use crate::limits::MAX_SHORT_READ;
use crate::record::{Record, flag};
use crate::reference::Contig;
use crate::scoring::N;
use crate::stream::{Finished, Slot};
use crate::tally::Count;

struct Plain<'a> {
    slot: &'a Slot,
    /// The first slot of its template, until that has to go the long way after all.
    head: Option<u32>,
    own_tags: [Range<u32>; 4],
    /// `None` if it is unmapped.
    scores: Option<Scores>,
}

#[derive(Default)]
pub(super) struct Plains<'a> {
    records: Vec<Plain<'a>>,
    /// Jobs that must find nothing: a higher AS, and a better alignment for `realign`.
    doubts: [Picked<Job>; 2],
}

impl Plains<'_> {
    pub fn with_capacity(records: usize) -> Self {
        Self { records: Vec::with_capacity(records), ..Self::default() }
    }

    pub fn records(&self) -> usize {
        self.records.len()
    }
}

impl<'a> Round<'a> {
    /// Takes the template in if it looks plain.
    pub(super) fn admit_plain(&mut self, head: usize) -> bool {
        let (context, unit) = (self.context, self.unit);
        if context.search.is_some() || context.settings.recompute_mapq {
            return false;
        }
        let (first, lengths) = (self.plains.records(), self.arena.lengths());
        // Rescue spares a pair only if the aligner vouches for it, or placed neither mate.
        let all =
            |bits: u16, set: bool| unit.template(head).all(|slot| slot.fields.has(bits) == set);
        let needs_no_rescue = !context.settings.rescue
            || context.trust_proper_pairs && all(flag::PROPER, true) && all(flag::UNMAPPED, false)
            || all(flag::PAIRED, false)
            || all(flag::UNMAPPED, true);
        let is_plain = needs_no_rescue
            && all(flag::SECONDARY | flag::SUPPLEMENTARY, false)
            && unit.template(head).all(|slot| self.add_plain(slot, head).is_some());
        if !is_plain {
            self.plains.records.truncate(first);
            self.plains.doubts.iter_mut().for_each(|doubts| doubts.keep_before(first));
            self.arena.truncate(lengths);
        }
        is_plain
    }

    #[inline(always)]
    fn add_plain(&mut self, slot: &'a Slot, head: usize) -> Option<()> {
        let (record, settings) = (self.unit.record(slot)?, &self.context.settings);
        // The long way counts a mate that lies off the reference.
        let mate = record.fields.mate_contig;
        (mate < 0 || self.context.contigs.in_reference(mate).is_some()).then_some(())?;
        let claims = Claims::of(&record, settings.rival_tag)?;
        let own_tags =
            claims.own_tags.clone().filter(|_| claims.alternatives.is_none() || settings.fresh)?;
        let scores = match record.fields.has(flag::UNMAPPED) {
            true => None,
            false => Some(self.score_plain(&record, &claims)?),
        };
        self.plains.records.push(Plain { slot, head: Some(head as u32), own_tags, scores });
        Some(())
    }

    /// The record's scores, if its doubts come to nothing.
    #[inline(always)]
    fn score_plain(&mut self, record: &Record, claims: &Claims) -> Option<Scores> {
        let (settings, reference) = (&self.context.settings, &*self.context.reference);
        let contig = self.context.contigs.in_reference(record.fields.contig)?;
        let (start, len) = (usize::try_from(record.fields.position).ok()?, record.seq_len);
        (1..=MAX_SHORT_READ).contains(&len).then_some(())?;
        let Contig { offset, len: contig_len, .. } = reference.contigs[contig];
        let is_flawless = record.cigar_bytes()
            == Op { kind: Kind::Match, len: len as u32 }.to_bam().to_le_bytes()
            && start + len <= contig_len
            && reference.spells(offset + start, len, record.seq_onward());
        let walk = match is_flawless {
            true => Walk::flawless(len, start, &settings.scoring, &mut self.arena.texts),
            false => self.walk_plain(record, contig, start)?,
        };
        let best = walk.score(settings);
        let floor = claims.floor(&record.fields, &walk, [best; 2], settings);
        Some(Scores::new(&walk, best, [None, floor], settings))
    }

    /// Follows the record's CIGAR, and notes the doubts that are left about it.
    fn walk_plain(&mut self, record: &Record, contig: usize, start: usize) -> Option<Walk> {
        let (settings, reference) = (&self.context.settings, &*self.context.reference);
        let (before, contig_len) = (self.arena.lengths(), reference.contigs[contig].len);
        let Arena { queries, windows, cigars, texts } = &mut *self.arena;
        for op in record.cigar() {
            cigars.push(op.filter(|op| op.len > 0 && op.kind != Kind::Intron)?);
        }
        let (ops, len) = (&cigars[before.cigars..], record.seq_len);
        let Parts { hard: [0, 0], soft, core } = Parts::of(ops) else { return None };
        let end = start + cigar::target_len(core);
        let is_simple = match core {
            [op] => op.kind.is_aligned(),
            // `realign` may move a gap.
            [first, .., last] if first.kind.is_aligned() && last.kind.is_aligned() => {
                !settings.realign && !core.iter().any(|op| op.kind.is_clip())
            }
            _ => false,
        };
        let fits = cigar::query_len(ops) == len && end <= contig_len.min(start + MAX_FULL_SPAN);
        (is_simple && fits && (settings.clip_penalty.is_some() || soft == [0; 2])).then_some(())?;

        let (query, clipped) =
            if settings.keep_clips { (soft[0]..len - soft[1], [0; 2]) } else { (0..len, soft) };
        let seq = bases::decode(record, &settings.scoring, queries);
        let stretch = start.saturating_sub(settings.margin(clipped[0]))
            ..contig_len.min(end + settings.margin(clipped[1]));
        let window =
            Span::appended(windows, |windows| reference.decode(contig, stretch.clone(), windows));
        let (codes, others, own) =
            (&queries[seq.range()], &windows[window.range()], start - stretch.start);
        let walker = Walker {
            scoring: &settings.scoring,
            reference,
            contig,
            seq: codes,
            target: &others[own..],
            spelled_with_equals: None,
        };
        let walk = walker.walk(core, (soft[0], start), texts);

        let (best, objective) =
            (walk.score(settings), walk.objective(&query, settings.realign_mode()));
        let diagonal = (core.len() == 1 && clipped == [0; 2]).then_some(own);
        let is_proven = is_optimum(best, settings, &codes[query.clone()], others, diagonal);
        // An `=` reads as N here, and so costs the walk a match. A proof does not pass with an N.
        let may_hold_equals = !is_proven && memchr::memchr(N, codes).is_some();
        (!(may_hold_equals && bases::holds_equals(record))).then_some(())?;
        let job = Job::new(seq.part(query), window);
        let to_beat = [
            (!is_proven).then_some(best),
            (settings.realign && objective < best).then_some(objective),
        ];
        for (doubts, score) in self.plains.doubts.iter_mut().zip(to_beat) {
            if let Some(score) = score {
                doubts.add(self.plains.records.len(), Job { min_score: score + 1, ..job });
            }
        }
        cigars.truncate(before.cigars);
        if to_beat == [None; 2] {
            queries.truncate(before.queries);
            windows.truncate(before.windows);
        }
        Some(walk)
    }

    /// Runs the doubts, and sends the templates for which one holds the long way.
    pub(super) fn confirm_plains(&mut self) -> Result<()> {
        let settings = &self.context.settings;
        let modes = [settings.score_mode(), settings.realign_mode()];
        for (doubts, mode) in std::mem::take(&mut self.plains.doubts).into_iter().zip(modes) {
            let ends = self.backend.ends(self.arena.batch(self.context, mode), &doubts.jobs)?;
            for index in doubts.ended(ends).indices {
                let records = &mut self.plains.records;
                let Some(head) = records[index].head else { continue };
                let is_sibling = |plain: &Plain| plain.head == Some(head);
                let first = index
                    - records[..index].iter().rev().take_while(|plain| is_sibling(plain)).count();
                let siblings = records[first..].iter_mut().take_while(|plain| is_sibling(plain));
                siblings.for_each(|plain| plain.head = None);
                self.gather(head as usize, first)?;
            }
        }
        Ok(())
    }

    pub(super) fn write_plains(&mut self, which: Range<usize>, finished: &mut Finished) {
        let (rival_tag, texts) = (self.context.settings.rival_tag, &self.arena.texts);
        let plains = self.plains.records[which].iter().filter(|plain| plain.head.is_some());
        for Plain { slot, own_tags, scores, .. } in plains {
            let record = &self.unit.bytes[slot.bytes.clone()];
            copy_rescored(record, own_tags, scores.as_ref(), rival_tag, texts, &mut finished.bytes);
            finished.close_record(slot, slot.fields.sort_key());
            count_record(self.tally, [&slot.fields; 2], scores.as_ref());
            self.tally[Count::Unmapped] += u64::from(scores.is_none());
        }
    }
}
