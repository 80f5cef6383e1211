//! Candidates that the input does not list: rescued mates, and rivals behind a better alignment.

use std::cmp::Reverse;
use std::ops::Range;

use anyhow::Result;

use super::bases::Strand;
use super::placement::{Freedom, Site};
use super::{Candidate, Round, Source};
use crate::align::{self, Diagonals, End, Job, Span};
use crate::limits::MAX_SHORT_READ;
use crate::reduce::{Locus, Standing};

/// The most placements of one mate that windows are opened beside.
const ANCHORS: usize = 16;

/// A job whose best alignment, if it has one, becomes a candidate of a read.
#[derive(Clone)]
pub(super) struct Probe {
    pub read: usize,
    pub site: Site,
    pub job: Job,
}

impl Probe {
    fn part(&self, columns: Range<usize>, diagonals: Diagonals) -> Self {
        let site = Site {
            window: self.site.window.part(columns.clone()),
            window_start: self.site.window_start + columns.start,
            ..self.site.clone()
        };
        Self { read: self.read, job: Job { diagonals, ..site.job(self.job.min_score) }, site }
    }

    /// Probes for the diagonals on one side of those within `apart` of `hidden_by`. No hit covers
    /// more than `widest` columns, so only that many need the slower job with a bound on diagonals.
    fn beside(
        &self,
        hidden_by: &Locus,
        apart: usize,
        right: bool,
        widest: usize,
        probes: &mut Vec<Self>,
    ) {
        let (rows, columns) = (self.job.query.len() as i64, self.job.target.len() as i64);
        let inside =
            |from: i64, to: i64| from.clamp(0, columns) as usize..to.clamp(0, columns) as usize;
        let (centre, widest, all) =
            (hidden_by.diagonal - self.site.diagonal_offset(), widest as i64, Diagonals::ALL);
        let is_long = columns > 3 * widest;
        let (bounded, plain);
        if right {
            let low = centre + apart as i64 + 1;
            let near = inside(low, if is_long { low + rows + widest } else { columns });
            bounded = (
                near.clone(),
                Diagonals { low: (low - near.start as i64).clamp(-rows, columns) as i32, ..all },
            );
            plain = inside(low + rows, columns);
        } else {
            let high = centre - apart as i64 - 1;
            let near = inside(if is_long { high - widest } else { 0 }, high + rows);
            bounded = (
                near.clone(),
                Diagonals { high: (high - near.start as i64).clamp(-rows, columns) as i32, ..all },
            );
            plain = inside(0, high + 1);
        }
        let parts = [Some(bounded), is_long.then_some((plain, all))].into_iter().flatten();
        probes.extend(
            parts
                .filter(|(columns, _)| !columns.is_empty())
                .map(|(columns, diagonals)| self.part(columns, diagonals)),
        );
    }
}

impl Round<'_> {
    /// The primary's bases on a strand, if the read is short enough for whole matrices.
    pub(super) fn short_query(&mut self, read: usize, reverse: bool) -> Option<Strand> {
        let (_, bases) = self.reads[read]
            .primary
            .as_mut()
            .filter(|(_, bases)| bases.own.query.len() <= MAX_SHORT_READ)?;
        Some(bases.on_strand(reverse, &mut self.arena.queries))
    }

    /// `stretch` is cut at the contig's ends.
    pub(super) fn probe(
        &mut self,
        read: usize,
        strand: Strand,
        contig: usize,
        stretch: Range<i64>,
    ) -> Probe {
        let reference = &self.context.reference;
        let [start, end] = [stretch.start, stretch.end]
            .map(|position| position.clamp(0, reference.contigs[contig].len as i64) as usize);
        let window = Span::appended(&mut self.arena.windows, |windows| {
            reference.decode(contig, start..end, windows)
        });
        let site = Site { contig, strand, window, window_start: start };
        Probe {
            read,
            job: site.job(self.context.settings.min_score(site.strand.query.len())),
            site,
        }
    }

    pub(super) fn ends_of(&mut self, probes: &[Probe]) -> Result<Vec<Option<End>>> {
        let jobs: Vec<Job> = probes.iter().map(|probe| probe.job).collect();
        self.backend.ends(self.arena.batch(self.context, self.context.settings.score_mode()), &jobs)
    }

    /// Makes candidates of the hits, and returns their loci.
    pub(super) fn accept(&mut self, hits: &[(Probe, End)]) -> Result<Vec<Locus>> {
        let ended: Vec<_> = hits.iter().map(|(probe, end)| (probe.job, *end)).collect();
        let batch = self.arena.batch(self.context, self.context.settings.score_mode());
        let mut loci = Vec::with_capacity(hits.len());
        for ((Probe { read, site, job }, end), alignment) in
            hits.iter().zip(align::starts(self.backend, batch, &ended)?)
        {
            let locus = site.locus(&site.stretch(&alignment));
            let source = Source::Probe(site.clone(), (*job, *end));
            let read = &mut self.reads[*read];
            if !read.has_exon(locus.contig, locus.reverse, locus.diagonal) {
                read.candidates.push(Candidate {
                    locus: locus.clone(),
                    standing: Standing::Found,
                    source,
                });
            }
            loci.push(locus);
        }
        Ok(loci)
    }

    fn run_probes(&mut self, probes: Vec<Probe>) -> Result<Vec<(Probe, Locus)>> {
        let ends = self.ends_of(&probes)?;
        let hits: Vec<(Probe, End)> =
            probes.into_iter().zip(ends).filter_map(|(probe, end)| Some((probe, end?))).collect();
        let loci = self.accept(&hits)?;
        Ok(hits.into_iter().map(|(probe, _)| probe).zip(loci).collect())
    }

    /// Looks for a second hit in each wide window, on both sides of the alignment that hides it.
    pub(super) fn probe_both_sides(
        &mut self,
        hidden: impl IntoIterator<Item = (Probe, Locus)>,
    ) -> Result<()> {
        let mut probes = Vec::new();
        for (probe, locus) in hidden {
            let widest = self.context.settings.widest_hit(probe.job.query.len());
            for right in [false, true] {
                probe.beside(&locus, self.reads[probe.read].len / 2, right, widest, &mut probes);
            }
        }
        self.run_probes(probes).map(drop)
    }

    /// In a tandem repeat several candidates' windows hold the same best alignment. Those placed
    /// at a distinct diagonal are scored again on their own side of it.
    pub(super) fn uncover_hidden_rivals(&mut self) -> Result<()> {
        let (settings, mut probes) = (&self.context.settings, Vec::new());
        for (index, read) in
            self.reads.iter().enumerate().filter(|(_, read)| read.candidates.len() > 1)
        {
            let Some(top) = top_of(&read.candidates) else { continue };
            let same = read
                .candidates
                .iter()
                .filter(|candidate| !candidate.locus.is_distinct(top, read.len / 2));
            if same.clone().count() < 2 {
                continue;
            }
            for candidate in same {
                let (site, placed_at, min_score) = match &candidate.source {
                    Source::Placement { placement, .. } => {
                        let placement = &self.placements[*placement];
                        if placement.freedom != Freedom::Window {
                            continue;
                        }
                        (
                            &placement.site,
                            placement.site.locus(&placement.walk.whole).diagonal,
                            settings.score_mode().least_score(),
                        )
                    }
                    // A tile has had both its sides searched.
                    Source::Probe(site, (job, _))
                        if job.diagonals == Diagonals::ALL
                            && site.window.len() <= job.query.len() + 2 * settings.pad =>
                    {
                        (
                            site,
                            site.diagonal_offset()
                                + (site.window.len() as i64 - job.query.len() as i64) / 2,
                            job.min_score,
                        )
                    }
                    Source::Probe(..) => continue,
                };
                if placed_at.abs_diff(top.diagonal) > read.len as u64 / 2 {
                    let probe = Probe { read: index, site: site.clone(), job: site.job(min_score) };
                    probe.beside(
                        top,
                        read.len / 2,
                        placed_at > top.diagonal,
                        site.window.len(),
                        &mut probes,
                    );
                }
            }
        }
        self.run_probes(probes).map(drop)
    }

    /// Each good candidate with no concordant partner opens a window for the other mate.
    pub(super) fn rescue_mates(&mut self) -> Result<()> {
        let (context, settings) = (self.context, &self.context.settings);
        let Some(library) = context.library.as_ref().filter(|_| settings.rescue) else {
            return Ok(());
        };
        // Windows that found nothing are let go, since a large insert range makes them large.
        let (mut probes, mut hits, mut kept) = (Vec::new(), Vec::new(), self.arena.windows.len());
        for template in 0..self.templates.len() {
            for (anchored, sought) in self.templates[template]
                .mates
                .into_iter()
                .flat_map(|[first, last]| [(first, last), (last, first)])
            {
                for anchor in self.lonely_anchors(template, anchored, sought) {
                    let (reverse, windows) = library.mate_windows(&anchor, self.reads[sought].len);
                    let Some(strand) = self.short_query(sought, reverse) else { continue };
                    for window in windows {
                        let pad = settings.pad as i64;
                        probes.push(self.probe(
                            sought,
                            strand.clone(),
                            anchor.contig,
                            window.start - pad..window.end + pad,
                        ));
                    }
                }
            }
            if self.arena.windows.len() - kept > super::ROUND_BYTES
                || template + 1 == self.templates.len()
            {
                hits.extend(self.keep_hits(std::mem::take(&mut probes), kept)?);
                kept = self.arena.windows.len();
            }
        }
        let loci = self.accept(&hits)?;
        self.probe_both_sides(hits.into_iter().map(|(probe, _)| probe).zip(loci))
    }

    /// Runs probes whose windows are the last in the arena, from `first` on, and frees those with no hit.
    fn keep_hits(&mut self, probes: Vec<Probe>, mut first: usize) -> Result<Vec<(Probe, End)>> {
        let ends = self.ends_of(&probes)?;
        let mut hits: Vec<(Probe, End)> =
            probes.into_iter().zip(ends).filter_map(|(probe, end)| Some((probe, end?))).collect();
        for (Probe { site, job, .. }, _) in &mut hits {
            self.arena.windows.copy_within(site.window.range(), first);
            (site.window.start, job.target.start) = (first as u32, first as u32);
            first += site.window.len();
        }
        self.arena.windows.truncate(first);
        Ok(hits)
    }

    fn lonely_anchors(&self, template: usize, anchored: usize, sought: usize) -> Vec<Locus> {
        let (anchors, partners) =
            (&self.reads[anchored].candidates, &self.reads[sought].candidates);
        let Some((top, pairing)) =
            top_of(anchors).and_then(|top| Some((top, self.pairing(template)?)))
        else {
            return Vec::new();
        };
        let settings = &self.context.settings;
        let margin = pairing.unpaired_penalty.min(4 * i64::from(settings.mismatch_loss()));
        let is_lonely = |anchor: &&Candidate| {
            let pairs_with =
                |partner: &Candidate| pairing.is_concordant(&partner.entrant(), &anchor.entrant());
            i64::from(anchor.locus.score) >= i64::from(top.score) - margin
                && !partners.iter().any(pairs_with)
        };
        let mut lonely: Vec<Locus> =
            anchors.iter().filter(is_lonely).map(|anchor| anchor.locus.clone()).collect();
        lonely.sort_by_key(|locus| {
            (
                Reverse(locus.score),
                locus.contig,
                locus.reverse,
                locus.diagonal,
                locus.reference.start,
            )
        });
        lonely.dedup_by(|later, first| !later.is_distinct(first, 0));
        lonely.truncate(ANCHORS.min(settings.max_candidates));
        lonely
    }
}

/// The best candidate, by an order in which the list's own plays no part.
pub(super) fn top_of(candidates: &[Candidate]) -> Option<&Locus> {
    let key = |candidate: &&Candidate| {
        let Locus { score, contig, reverse, diagonal, .. } = candidate.locus;
        (score, candidate.standing, Reverse((contig, reverse, diagonal)))
    };
    Some(&candidates.iter().max_by_key(key)?.locus)
}
