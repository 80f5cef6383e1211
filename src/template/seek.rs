//! Candidates from the whole reference: seeded search and the exhaustive scan.

use std::cmp::Reverse;
use std::ops::Range;

use anyhow::Result;

use super::Round;
use super::bases::Strand;
use super::probe::{Probe, top_of};
use crate::align::{Batch, Contest, End};
use crate::reduce::{self, Locus};
use crate::search::{Index, Search, SeedHit as Prospect, Tiles};
use crate::tally::Count;

/// A search ends once this many candidates in a row have failed to improve the best two.
const PATIENCE: usize = 24;
/// A prospect's estimate is taken to fall short of its score by at most this many matches.
const ESTIMATE_SLACK: i32 = 25;
/// Hits kept beyond the best two, since the pair may prefer one of them.
const KEPT: usize = 24;
/// Tiles kept for each strand. The best two hits may each lie in two.
const KEPT_TILES: usize = 6;

/// One read's search.
struct Hunt {
    read: usize,
    strands: [Strand; 2],
    /// Those of the round's prospects that are yet to be tried.
    prospects: Range<usize>,
    hits: Vec<(Prospect, End)>,
    best: Option<Locus>,
    second: i32,
    failures: usize,
}

impl Hunt {
    /// Returns whether `locus` improves the best two.
    fn offer(&mut self, locus: Locus, apart: usize) -> bool {
        let Some(best) = &mut self.best else {
            self.best = Some(locus);
            return true;
        };
        let before = (best.score, self.second);
        if best.is_distinct(&locus, apart) {
            self.second = self.second.max(locus.score.min(best.score));
        }
        if locus.score > best.score {
            *best = locus;
        }
        before != (best.score, self.second)
    }
}

impl Round<'_> {
    pub(super) fn search(&mut self) -> Result<()> {
        let Some(search) = self.context.search.as_deref() else { return Ok(()) };
        let mut sought = Vec::new();
        for read in 0..self.reads.len() {
            match self.short_query(read, false).zip(self.short_query(read, true)) {
                Some(strands) => sought.push((read, strands.into())),
                None => {
                    self.tally[Count::Unsearched] += u64::from(self.reads[read].primary.is_some())
                }
            }
        }
        sought.iter().for_each(|&(read, _)| self.reads[read].was_searched = true);
        match search {
            Search::Seeded(index) => self.search_seeds(index, sought),
            Search::Exhaustive(tiles) => self.scan_tiles(tiles, sought),
        }
    }

    fn prospect_probe(&mut self, hunt: &Hunt, prospect: Prospect) -> Probe {
        let strand = hunt.strands[usize::from(prospect.is_reverse())].clone();
        let (len, pad) = (strand.query.len(), self.context.settings.pad as i64);
        let (contig, start) = prospect.place(&self.context.reference, len);
        self.probe(hunt.read, strand, contig, start - pad..start + len as i64 + pad)
    }

    /// Whether the read already has a candidate there, or a part of one.
    fn is_known(&self, hunt: &Hunt, prospect: Prospect) -> bool {
        let (read, reverse) = (&self.reads[hunt.read], prospect.is_reverse());
        let strand = &hunt.strands[usize::from(reverse)];
        let (contig, start) = prospect.place(&self.context.reference, strand.query.len());
        let diagonal = start - (strand.hard[0] + strand.query.start) as i64;
        read.has_exon(contig, reverse, diagonal)
            || read.candidates.iter().map(|known| &known.locus).any(|known| {
                (known.contig, known.reverse) == (contig, reverse)
                    && known.diagonal.abs_diff(diagonal) <= self.context.settings.pad as u64 / 4
            })
    }

    fn start_hunt(&self, read: usize, strands: [Strand; 2], prospects: Range<usize>) -> Hunt {
        let known = &self.reads[read];
        let best = top_of(&known.candidates).cloned();
        let second = best.as_ref().and_then(|best| {
            reduce::second_best(best, known.candidates.iter().map(|known| &known.locus), known.len)
        });
        Hunt {
            read,
            strands,
            prospects,
            hits: Vec::new(),
            best,
            second: second.unwrap_or(i32::MIN),
            failures: 0,
        }
    }

    /// Below this a hit changes neither the best two nor the choice of the pair.
    fn wanted_score(&self, hunt: &Hunt) -> i32 {
        let settings = &self.context.settings;
        let for_the_pair =
            hunt.best.as_ref().map_or(i32::MIN, |best| best.score - 4 * settings.mismatch_loss());
        hunt.second.min(for_the_pair).max(settings.min_score(hunt.strands[0].query.len()))
    }

    fn search_seeds(&mut self, index: &Index, sought: Vec<(usize, [Strand; 2])>) -> Result<()> {
        let (settings, reference) = (&self.context.settings, &*self.context.reference);
        let codes =
            |strand: &Strand| &self.arena.queries[strand.seq.part(strand.query.clone()).range()];
        let queries =
            Vec::from_iter(sought.iter().map(|(_, strands)| strands.each_ref().map(codes)));
        let prospects = self.seeder.hits(index, reference, &queries, settings.max_candidates)?;
        self.tally[Count::EffortBound] += prospects.capped.iter().filter(|&&is| is).count() as u64;
        let start = |((read, strands), part)| self.start_hunt(read, strands, part);
        let mut hunts: Vec<Hunt> = sought.into_iter().zip(prospects.parts).map(start).collect();
        // Each pass takes a few more prospects of every read. The first sets the bar for the rest.
        for most in std::iter::once(4).chain(std::iter::repeat(PATIENCE)) {
            let (first_window, mut probes, mut tried) =
                (self.arena.windows.len(), Vec::new(), Vec::new());
            for (number, hunt) in hunts.iter_mut().enumerate() {
                let (wanted, len) = (self.wanted_score(hunt), hunt.strands[0].query.len());
                // The estimate's scale: 5 for each mismatch that a score falls short of perfect.
                let in_matches = match settings.clip_penalty {
                    Some(_) => wanted / settings.scoring.best.max(1),
                    None => len as i32 - 5 * (settings.perfect_score(len) - wanted) / 2,
                };
                let mut room = most.min(PATIENCE.saturating_sub(hunt.failures));
                while room > 0
                    && let [prospect, ..] = prospects.all[hunt.prospects.clone()]
                    && prospect.estimate() + ESTIMATE_SLACK >= in_matches
                {
                    hunt.prospects.start += 1;
                    if self.is_known(hunt, prospect) {
                        continue;
                    }
                    room -= 1;
                    let mut probe = self.prospect_probe(hunt, prospect);
                    probe.job.min_score = wanted;
                    probes.push(probe);
                    tried.push((number, prospect));
                }
            }
            if probes.is_empty() {
                break;
            }
            for ((probe, end), (number, prospect)) in
                probes.iter().zip(self.ends_of(&probes)?).zip(tried)
            {
                let hunt = &mut hunts[number];
                hunt.hits.extend(end.map(|end| (prospect, end)));
                let improves = end.is_some_and(|end| {
                    hunt.offer(probe.site.locus_of_end(end), self.reads[hunt.read].len / 2)
                });
                hunt.failures = if improves { 0 } else { hunt.failures + 1 };
            }
            self.arena.windows.truncate(first_window);
        }

        let mut kept = Vec::new();
        for mut hunt in hunts {
            let (wanted, mut hits) = (self.wanted_score(&hunt), std::mem::take(&mut hunt.hits));
            hits.sort_by_key(|(_, end)| Reverse(end.score));
            for (prospect, end) in
                hits.into_iter().take(KEPT).filter(|(_, end)| end.score >= wanted)
            {
                kept.push((self.prospect_probe(&hunt, prospect), end));
            }
        }
        self.accept(&kept).map(drop)
    }

    fn scan_tiles(&mut self, tiles: &Tiles, mut sought: Vec<(usize, [Strand; 2])>) -> Result<()> {
        let (settings, reference) = (&self.context.settings, &*self.context.reference);
        let class_of =
            |(_, strands): &(usize, [Strand; 2])| Tiles::class_of(strands[0].query.len());
        sought.sort_by_key(class_of);
        for sought in sought.chunk_by(|a, b| class_of(a) == class_of(b)) {
            let panel =
                tiles.panel(class_of(&sought[0]), reference, |len| settings.widest_hit(len));
            let strands = || {
                sought
                    .iter()
                    .flat_map(|(read, strands)| strands.iter().map(|strand| (*read, strand)))
            };
            let queries: Vec<_> =
                strands().map(|(_, strand)| strand.seq.part(strand.query.clone())).collect();
            let min_score =
                queries.iter().map(|query| settings.min_score(query.len())).min().unwrap_or(0);
            let batch = Batch {
                targets: &panel.codes,
                ..self.arena.batch(self.context, settings.score_mode())
            };
            let rankings = self.backend.rank(
                batch,
                &queries,
                Contest { panel, keep: KEPT_TILES, min_score },
            )?;

            let mut hits = Vec::new();
            for ((read, strand), ranking) in strands().zip(rankings) {
                for (tile, end) in ranking
                    .into_iter()
                    .filter(|(_, end)| end.score >= settings.min_score(strand.query.len()))
                {
                    let offsets = panel.targets[tile].range();
                    let contig = reference.contig_at(offsets.start);
                    let start = (offsets.start - reference.contigs[contig].offset) as i64;
                    hits.push((
                        self.probe(
                            read,
                            strand.clone(),
                            contig,
                            start..start + offsets.len() as i64,
                        ),
                        end,
                    ));
                }
            }
            let loci = self.accept(&hits)?;
            // A tile that holds the best alignment, or a part of it, may hide the second.
            let hidden = hits.into_iter().zip(loci).filter_map(|((probe, _), locus)| {
                let read = &self.reads[probe.read];
                let top = top_of(&read.candidates)
                    .filter(|top| !top.is_distinct(&locus, read.len / 2))?;
                Some((probe, top.clone()))
            });
            self.probe_both_sides(hidden.collect::<Vec<_>>())?;
        }
        Ok(())
    }
}
