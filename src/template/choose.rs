//! Picks each read's placement and MAPQ, and moves the records whose placement lost.

use anyhow::Result;

use super::bases::Strand;
use super::placement::{Path, Placement};
use super::{Candidate, Item, Round, Source};
use crate::align::{self, Alignment};
use crate::record::flag;
use crate::reduce::{self, Entrant, Lead, Locus, Pairing, Standing};
use crate::tally::Count;

/// Bounds the combinations that a pair is reduced over.
const MAX_ENTRANTS: usize = 1000;

/// The candidate that a read's primary takes, and how sure that is.
struct Choice {
    read: usize,
    candidate: usize,
    mapq: u8,
    /// For a pair, whether it is concordant, and the other read.
    pair: Option<(bool, usize)>,
}

impl Candidate {
    pub(super) fn entrant(&self) -> Entrant<'_> {
        Entrant {
            locus: &self.locus,
            standing: self.standing,
            eligible: self.standing == Standing::Primary,
            draw: 0,
        }
    }
}

impl Round<'_> {
    /// How the template's mates add up, if it is a pair.
    pub(super) fn pairing(&self, template: usize) -> Option<Pairing<'_>> {
        let is_proper = |read: usize| {
            self.primary(read).is_some_and(|item| item.record.fields.has(flag::PROPER))
        };
        let vouched = self.templates[template].mates?.into_iter().all(is_proper)
            && self.context.trust_proper_pairs;
        let library = self.context.library.as_ref().filter(|_| !self.context.is_rna)?;
        Some(Pairing { library, unpaired_penalty: self.context.settings.unpaired_penalty, vouched })
    }

    /// The alignment whose score is the item's AS.
    pub(super) fn locus(&self, item: &Item) -> Option<Locus> {
        Some(self.placements[item.scored?].locus())
    }

    fn primary(&self, read: usize) -> Option<&Item<'_>> {
        self.reads[read].primary.as_ref().map(|(item, _)| &self.items[*item])
    }

    pub(super) fn choose(&mut self) -> Result<()> {
        let settings = &self.context.settings;
        let mut moves = Vec::new();
        for index in 0..self.templates.len() {
            let template = &self.templates[index];
            let reads = &mut self.reads[template.reads.clone()];
            let has_options = reads
                .iter()
                .flat_map(|read| &read.candidates)
                .any(|candidate| candidate.standing != Standing::Primary);
            let is_pinned = template.is_pinned || self.context.is_rna && template.mates.is_some();
            let may_move = settings.realign && has_options && !is_pinned;
            if !may_move && !settings.recompute_mapq {
                continue;
            }
            for read in reads.iter_mut().filter(|read| read.candidates.len() > MAX_ENTRANTS) {
                read.candidates.sort_by_key(|Candidate { locus, standing, .. }| {
                    (*standing != Standing::Primary, -locus.score, locus.contig, locus.diagonal)
                });
                read.candidates.truncate(MAX_ENTRANTS);
            }
            let mut choices = self.decide(index, may_move);
            if !self.templates[index].is_whole && choices.iter().any(|choice| self.is_move(choice))
            {
                self.tally[Count::PartnerAbsent] += 1;
                choices = self.decide(index, false);
            }
            self.set_mapqs(index, &choices);
            moves.extend(choices.into_iter().filter(|choice| self.is_move(choice)));
        }
        self.make_moves(&moves)
    }

    fn chosen(&self, choice: &Choice) -> &Candidate {
        &self.reads[choice.read].candidates[choice.candidate]
    }

    fn is_move(&self, choice: &Choice) -> bool {
        self.chosen(choice).standing != Standing::Primary
    }

    /// Whether the choice takes its read to another locus, and not just out of its window.
    fn leaves_locus(&self, choice: &Choice) -> bool {
        let own = self.primary(choice.read).and_then(|item| self.locus(item));
        self.is_move(choice)
            && own.is_none_or(|own| {
                own.is_distinct(&self.chosen(choice).locus, self.reads[choice.read].len / 2)
            })
    }

    fn entrants(&self, read: usize, may_move: bool) -> Vec<Entrant<'_>> {
        let (Some((_, bases)), Some(primary)) = (&self.reads[read].primary, self.primary(read))
        else {
            return Vec::new();
        };
        let own = &bases.own;
        let query = [own.query.start, own.query.end].map(|offset| (own.hard[0] + offset) as u32);
        let query = if own.reverse {
            own.read_len() as u32 - query[1]..own.read_len() as u32 - query[0]
        } else {
            query[0]..query[1]
        };
        let candidates = &self.reads[read].candidates;
        let entrants = candidates.iter().map(|candidate| {
            let (mut entrant, locus) = (candidate.entrant(), &candidate.locus);
            let same_read = match candidate.source {
                Source::Placement { placement, .. } => {
                    self.placements[placement].site.strand.read_len() == own.read_len()
                }
                Source::Probe(..) => true,
            };
            let fits = same_read && query.start <= locus.read.start && locus.read.end <= query.end;
            // The parts of a chimeric read stay, since each explains only some of it.
            entrant.eligible |= may_move
                && fits
                && !primary.is_chimeric()
                && self.context.contigs.in_header(locus.contig).is_some();
            if candidates.len() > 1 {
                entrant.draw =
                    reduce::draw(self.context.settings.seed, primary.record.name(), locus);
            }
            entrant
        });
        entrants.collect()
    }

    /// The score of a rival that no candidate shows: one too low to count, or one that the aligner saw.
    fn unseen_rival(&self, item: &Item, stays: bool) -> i32 {
        let uncounted = self.context.settings.min_score(self.reads[item.read].len) - 1;
        self.floor(item).filter(|_| stays).map_or(uncounted, |floor| floor.max(uncounted))
    }

    fn decide(&self, template: usize, may_move: bool) -> Vec<Choice> {
        let loss = self.context.settings.mismatch_loss();
        let unseen = |read: usize, entrant: &Entrant| {
            self.primary(read)
                .map_or(0, |item| self.unseen_rival(item, entrant.standing == Standing::Primary))
        };
        if let (Some(reads), Some(pairing)) =
            (self.templates[template].mates, self.pairing(template))
        {
            let mates = reads.map(|read| self.entrants(read, may_move));
            if let Some(best) = pairing.best([&mates[0], &mates[1]]) {
                let choice = |own: usize| {
                    let (other, read) = (1 - own, reads[own]);
                    let pair = [&mates[own][best[own]], &mates[other][best[other]]];
                    let lead = pairing.lead(
                        pair,
                        [&mates[own], &mates[other]],
                        self.reads[read].len,
                        unseen(read, pair[0]),
                    );
                    Choice {
                        read,
                        candidate: best[own],
                        mapq: lead.mapq(loss),
                        pair: Some((pairing.is_concordant(pair[0], pair[1]), reads[other])),
                    }
                };
                return vec![choice(0), choice(1)];
            }
        }
        let single = |read: usize| {
            let entrants = self.entrants(read, may_move);
            let candidate = reduce::best_single(&entrants)?;
            let lead = Lead::of_single(
                entrants[candidate].locus,
                &entrants,
                self.reads[read].len,
                unseen(read, &entrants[candidate]),
            );
            Some(Choice { read, candidate, mapq: lead.mapq(loss), pair: None })
        };
        self.templates[template].reads.clone().filter_map(single).collect()
    }

    fn set_mapqs(&mut self, template: usize, choices: &[Choice]) {
        let settings = &self.context.settings;
        let input_mapq = |item: &Item| item.input.map_or(0, |_| item.record.fields.mapq);
        for index in self.templates[template].items.clone() {
            let item = &self.items[index];
            let choice = choices
                .iter()
                .find(|choice| choice.read == item.read && item.record.fields.is_primary());
            let mapq = match (choice, &self.locus(item)) {
                (Some(choice), _)
                    if self.reads[item.read].was_searched
                        && (settings.recompute_mapq || self.leaves_locus(choice)) =>
                {
                    choice.mapq
                }
                // With no search, no more certain than the aligner was of this read or of its anchor.
                (Some(choice), _) if self.leaves_locus(choice) => {
                    let anchor = choice
                        .pair
                        .filter(|(concordant, _)| *concordant)
                        .and_then(|(_, mate)| self.primary(mate));
                    choice.mapq.min(input_mapq(item).max(anchor.map_or(0, input_mapq)))
                }
                _ if !settings.recompute_mapq => continue,
                (Some(choice), _) => choice.mapq.min(input_mapq(item)),
                (None, Some(_))
                    if item.record.fields.has(flag::SECONDARY) && !item.is_chimeric() =>
                {
                    0
                }
                (None, Some(own)) => Lead::of_single(own, &[], 0, self.unseen_rival(item, true))
                    .mapq(settings.mismatch_loss())
                    .min(input_mapq(item)),
                (None, None) => continue,
            };
            // A partner that is out of reach would keep the old value in its MQ or SA.
            if self.templates[template].is_whole
                || !item.claims.has_mate_mapq && !item.is_chimeric()
            {
                self.items[index].fields.mapq = mapq;
            } else if mapq != item.fields.mapq {
                self.tally[Count::PartnerAbsent] += 1;
            }
        }
    }

    fn make_moves(&mut self, moves: &[Choice]) -> Result<()> {
        let probed = moves.iter().filter_map(|choice| match &self.chosen(choice).source {
            Source::Probe(_, ended) => Some(*ended),
            Source::Placement { .. } => None,
        });
        let (probed, batch) = (
            Vec::from_iter(probed),
            self.arena.batch(self.context, self.context.settings.score_mode()),
        );
        let mut traced = align::paths(self.backend, batch, &probed)?.into_iter();
        let first_placement = self.placements.len();
        for choice in moves {
            let (candidate, leaves_locus) =
                (self.chosen(choice).clone(), self.leaves_locus(choice));
            let alignment =
                matches!(candidate.source, Source::Probe(..)).then(|| traced.next()).flatten();
            let Some((primary, bases)) = &mut self.reads[choice.read].primary else { continue };
            let (primary, strand) =
                (*primary, bases.on_strand(candidate.locus.reverse, &mut self.arena.queries));
            let Some(path) = self.path_of(&candidate, alignment, &strand) else {
                self.items[primary].fields.mapq = self.items[primary].record.fields.mapq;
                continue;
            };
            let (placement, was_mapped) =
                (self.place(path, strand, None)?, self.items[primary].input.is_some());
            let mut taker = primary;
            match (candidate.standing, &candidate.source) {
                (Standing::Secondary, &Source::Placement { origin, .. })
                    if leaves_locus && was_mapped =>
                {
                    self.swap_roles(primary, origin);
                    taker = origin;
                }
                (Standing::Listed, &Source::Placement { origin, .. }) if leaves_locus => {
                    self.items[primary].took_entry = Some(origin)
                }
                _ => {}
            }
            self.set_output(taker, placement);
            self.items[taker].has_moved = leaves_locus;
            self.tally[if !was_mapped {
                Count::Placed
            } else if leaves_locus {
                Count::Moved
            } else {
                Count::Realigned
            }] += 1;
            self.tally[Count::Unmapped] -= u64::from(!was_mapped);
            if leaves_locus {
                let (items, concordant) = (
                    self.templates[self.items[taker].template].items.clone(),
                    choice.pair.is_some_and(|pair| pair.0),
                );
                for item in self.items[items].iter_mut().filter(|item| {
                    item.fields.has(flag::PAIRED) && !item.fields.has(flag::SECONDARY)
                }) {
                    item.fields.set(flag::PROPER, concordant);
                }
            }
            self.items[taker].scored = Some(placement);
        }
        self.score_placements(first_placement)
    }

    /// The candidate's path, as one of the primary's bases.
    fn path_of(
        &mut self,
        candidate: &Candidate,
        traced: Option<Alignment>,
        strand: &Strand,
    ) -> Option<Path> {
        match &candidate.source {
            Source::Placement { placement, .. } => self.path_as(*placement, strand),
            Source::Probe(site, _) => {
                let (stretch, cigar) =
                    traced.map(|alignment| (site.stretch(&alignment), alignment.cigar))?;
                self.path_within(
                    strand,
                    (site.contig, stretch.reference.start),
                    stretch.query.start as i64,
                    &cigar,
                )
            }
        }
    }

    fn swap_roles(&mut self, primary: usize, secondary: usize) {
        self.items[secondary].fields = self.items[primary].fields;
        self.items[secondary].swapped_with = Some(primary);
        let demoted = &mut self.items[primary];
        (demoted.swapped_with, demoted.has_moved, demoted.fields.mapq) = (Some(secondary), true, 0);
        demoted.fields.set(flag::SECONDARY, true);
        demoted.fields.set(flag::PROPER, false);
    }

    /// Points the item's fields at a placement.
    pub(super) fn set_output(&mut self, item: usize, placement: usize) {
        let (Placement { site, walk, .. }, item) =
            (&self.placements[placement], &mut self.items[item]);
        item.output = Some(placement);
        item.fields.contig =
            self.context.contigs.in_header(site.contig).unwrap_or(item.fields.contig);
        item.fields.position = walk.whole.reference.start as i32;
        item.fields.set(flag::REVERSE, site.strand.reverse);
        item.fields.set(flag::UNMAPPED, false);
    }

    /// The least XS that the input vouches for.
    pub(super) fn floor(&self, item: &Item) -> Option<i32> {
        let settings = &self.context.settings;
        let (read, score) = (&self.reads[item.read], self.placements[item.scored?].best.score);
        // Search does not see even an equal rival of a read that scores too low.
        if item.has_moved || read.was_searched && score >= settings.min_score(read.len) {
            return None;
        }
        let Placement { walk, best, .. } = &self.placements[item.input?];
        item.claims.floor(&item.record.fields, walk, [score, best.score], settings)
    }
}
