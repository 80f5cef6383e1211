//! A placement with its window, and the best score in that window.

use std::ops::Range;

use anyhow::{Result, ensure};

use super::bases::Strand;
use super::proof::is_optimum;
use super::walk::{Stretch, Walk, Walker};
use super::{Arena, Round, band};
use crate::align::{self, Alignment, Band, BandJob, End, Job, Mode, Picked, Span, UNREACHED};
use crate::cigar::{self, Kind, Parts};
use crate::limits::MAX_SHORT_READ;
use crate::record::Record;
use crate::reduce::{Locus, Standing};

/// A short query is banded too if its alignment covers more than this.
pub(super) const MAX_FULL_SPAN: usize = 100_000;

/// A query and a stretch of one strand of the reference.
#[derive(Clone)]
pub(super) struct Site {
    pub contig: usize,
    pub strand: Strand,
    pub window: Span,
    pub window_start: usize,
}

impl Site {
    pub fn query(&self) -> Span {
        self.strand.seq.part(self.strand.query.clone())
    }

    pub fn job(&self, min_score: i32) -> Job {
        Job { min_score, ..Job::new(self.query(), self.window) }
    }

    /// What turns a diagonal of this site's matrix into a [`Locus`]'s.
    pub fn diagonal_offset(&self) -> i64 {
        self.window_start as i64 - (self.strand.hard[0] + self.strand.query.start) as i64
    }

    pub fn stretch(&self, alignment: &Alignment) -> Stretch {
        let shifted = |range: &Range<usize>, by: usize| range.start + by..range.end + by;
        let (query, reference) = (
            shifted(&alignment.query, self.strand.query.start),
            shifted(&alignment.target, self.window_start),
        );
        Stretch { score: alignment.score, query, reference }
    }

    /// The locus of an alignment's last column, which has its score and diagonal.
    pub fn locus_of_end(&self, end: End) -> Locus {
        let last = |used: u32| used as usize - 1..used as usize;
        self.locus(&self.stretch(&Alignment {
            score: end.score,
            query: last(end.query),
            target: last(end.target),
            cigar: Vec::new(),
        }))
    }

    pub fn locus(&self, stretch: &Stretch) -> Locus {
        let [start, end] = [stretch.query.start, stretch.query.end]
            .map(|offset| (offset + self.strand.hard[0]) as u32);
        let len = self.strand.read_len() as u32;
        Locus {
            score: stretch.score,
            contig: self.contig,
            reverse: self.strand.reverse,
            reference: stretch.reference.start as i64..stretch.reference.end as i64,
            read: if self.strand.reverse { len - end..len - start } else { start..end },
            diagonal: stretch.reference.end as i64 - i64::from(end),
        }
    }
}

/// Which alignments of a placement count.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Freedom {
    Window,
    /// The band, which runs this far into the left and right clip.
    Band([usize; 2]),
    /// A spliced record's own.
    Path,
}

pub(super) struct Placement {
    pub site: Site,
    /// In the round's CIGARs, without clips.
    pub core: Range<usize>,
    pub freedom: Freedom,
    pub walk: Walk,
    /// The best alignment known so far: at first a part of the CIGAR.
    pub best: Stretch,
    /// Whether that is known to be the best without a matrix.
    pub is_scored: bool,
    /// Its read and standing, and the item or XA entry that it came from, if it is a candidate.
    pub entry: Option<(usize, Standing, usize)>,
}

impl Placement {
    pub fn locus(&self) -> Locus {
        self.site.locus(&self.best)
    }

    /// What `realign` maximises, for the CIGAR as it is.
    pub fn objective(&self, mode: Mode) -> i32 {
        self.walk.objective(&self.site.strand.query, mode)
    }

    /// Whether `realign` may find a better alignment, or a gap to move.
    pub fn may_change(&self, mode: Mode) -> bool {
        self.freedom != Freedom::Path
            && (self.objective(mode) < self.best.score || self.core.len() > 1)
    }

    pub fn parts<'a>(&self, arena: &'a Arena) -> Parts<'a> {
        let (strand, aligned) = (&self.site.strand, &self.walk.whole.query);
        Parts {
            hard: strand.hard,
            soft: [aligned.start, strand.seq.len() - aligned.end],
            core: &arena.cigars[self.core.clone()],
        }
    }

    pub fn band_job(&self, reach: [usize; 2], pad: usize, arena: &Arena) -> BandJob {
        let (site, whole) = (&self.site, &self.walk.whole);
        let start = (
            whole.query.start - site.strand.query.start,
            whole.reference.start - site.window_start,
        );
        let rows = band::around(
            &arena.cigars[self.core.clone()],
            start,
            reach,
            (site.strand.query.len(), site.window.len()),
            pad,
        );
        BandJob { query: site.query(), target: site.window, band: Band::Rows(rows) }
    }
}

/// An alignment inside its contig and inside the strand's query.
pub(super) struct Path {
    pub contig: usize,
    pub position: usize,
    /// The offset in SEQ at which `core` starts.
    pub offset: usize,
    /// In the round's CIGARs.
    pub core: Range<usize>,
}

impl Round<'_> {
    /// Adds a placement, and returns its index. `record` is given if the CIGAR is its own.
    /// `walk_plain` does the same for the simplest.
    pub(super) fn place(
        &mut self,
        path: Path,
        mut strand: Strand,
        record: Option<&Record>,
    ) -> Result<usize> {
        let (settings, reference) = (&self.context.settings, &*self.context.reference);
        let Arena { queries, windows, cigars, texts } = &mut *self.arena;
        let (core, contig_len) = (&cigars[path.core.clone()], reference.contigs[path.contig].len);
        let (start, end) = (path.position, path.position + cigar::target_len(core));
        let aligned = path.offset..path.offset + cigar::query_len(core);
        if settings.clip_penalty.is_none() {
            // End to end, only bases that overhang the contig are clipped.
            strand.query = strand.query.start.max(aligned.start.saturating_sub(start))
                ..strand.query.end.min(aligned.end + contig_len - end);
        }
        let introns: usize =
            core.iter().filter(|op| op.kind == Kind::Intron).map(|op| op.len()).sum();
        let longest = align::longest_sequence(&settings.scoring);
        ensure!(
            strand.seq.len().max(end - start - introns) <= longest,
            "the read or its span is past the limit of {longest} bases"
        );
        ensure!(
            windows.len() < 1 << 30,
            "the read's placements are past the limit of 1 GiB of windows: lower --max-candidates"
        );

        let clipped = [aligned.start - strand.query.start, strand.query.end - aligned.end];
        let (freedom, margins) = if core.iter().any(|op| op.kind == Kind::Intron) {
            (Freedom::Path, [0; 2])
        } else if strand.query.len() <= MAX_SHORT_READ && end - start <= MAX_FULL_SPAN {
            (Freedom::Window, clipped.map(|clipped| settings.margin(clipped)))
        } else {
            let seq = &queries[strand.seq.range()];
            let code = |position: usize| {
                (position < contig_len).then(|| reference.code(path.contig, position))
            };
            let (left, right) =
                (&seq[strand.query.start..aligned.start], &seq[aligned.end..strand.query.end]);
            let reach = settings.clip_penalty.map_or(clipped, |_| {
                let before = band::reach_into_clip(
                    &settings.scoring,
                    left.iter().rev().copied(),
                    |k| code(start.checked_sub(k + 1)?),
                    settings.pad,
                );
                [
                    before,
                    band::reach_into_clip(
                        &settings.scoring,
                        right.iter().copied(),
                        |k| code(end + k),
                        settings.pad,
                    ),
                ]
            });
            (Freedom::Band(reach), reach.map(|reach| settings.pad + reach))
        };
        let window_start = start.saturating_sub(margins[0]);
        let window = Span::appended(windows, |windows| {
            let mut from = window_start;
            if freedom == Freedom::Path {
                for (intron, _, at) in cigar::steps(core).filter(|(op, ..)| op.kind == Kind::Intron)
                {
                    reference.decode(path.contig, from..start + at, windows);
                    from = start + at + intron.len();
                }
            }
            reference.decode(path.contig, from..contig_len.min(end + margins[1]), windows);
        });

        let spelled_with_equals = record.filter(|record| super::bases::holds_equals(record));
        if let Some(record) = spelled_with_equals {
            for (op, i, j) in cigar::steps(core).filter(|(op, ..)| op.kind.is_aligned()) {
                for k in (0..op.len()).filter(|k| record.base(aligned.start + i + k) == 0) {
                    let (at, code) =
                        (aligned.start + i + k, reference.code(path.contig, start + j + k));
                    queries[strand.seq.start as usize + at] =
                        settings.scoring.query_code(code, record.qual()[at]);
                }
            }
        }
        let (seq, target) =
            (&queries[strand.seq.range()], &windows[window.range()][start - window_start..]);
        let walker = Walker {
            scoring: &settings.scoring,
            reference,
            contig: path.contig,
            seq,
            target,
            spelled_with_equals,
        };
        let walk = walker.walk(core, (aligned.start, start), texts);

        let best = match (freedom, settings.clip_penalty) {
            (Freedom::Path, _) => walk.whole.clone(),
            (_, Some(_)) if walk.best.score > 0 => walk.best.clone(),
            (_, Some(_)) => Stretch { score: 0, ..walk.whole.clone() },
            (_, None) => {
                let is_end_to_end = clipped == [0; 2]
                    && [core.first(), core.last()]
                        .iter()
                        .flatten()
                        .all(|op| op.kind.is_aligned() && op.len > 0);
                Stretch {
                    score: if is_end_to_end { walk.whole.score } else { UNREACHED },
                    ..walk.whole.clone()
                }
            }
        };
        let (query, codes) = (&seq[strand.query.clone()], &windows[window.range()]);
        let diagonal = (freedom == Freedom::Window && core.len() == 1 && clipped == [0; 2])
            .then_some(start - window_start);
        let is_scored =
            freedom == Freedom::Path || is_optimum(best.score, settings, query, codes, diagonal);
        let site = Site { contig: path.contig, strand, window, window_start };
        self.placements.push(Placement {
            site,
            core: path.core,
            freedom,
            walk,
            best,
            is_scored,
            entry: None,
        });
        Ok(self.placements.len() - 1)
    }

    /// Finds the best alignment of each placement from `first` on. Its own CIGAR wins a tie, so
    /// the backend looks only for higher scores.
    pub(super) fn score_placements(&mut self, first: usize) -> Result<()> {
        let settings = &self.context.settings;
        let batch = self.arena.batch(self.context, settings.score_mode());
        let (mut whole, mut banded) = (Picked::default(), Picked::default());
        for (index, placement) in self.placements.iter().enumerate().skip(first) {
            match placement.freedom {
                _ if placement.is_scored => {}
                Freedom::Window => whole.add(index, placement.site.job(placement.best.score + 1)),
                Freedom::Band(reach) => {
                    banded.add(index, placement.band_job(reach, settings.pad, self.arena))
                }
                Freedom::Path => {}
            }
        }
        let improved = whole.ended(self.backend.ends(batch, &whole.jobs)?);
        for (&index, alignment) in
            improved.indices.iter().zip(align::starts(self.backend, batch, &improved.jobs)?)
        {
            let placement = &mut self.placements[index];
            placement.best = placement.site.stretch(&alignment);
        }
        for (&index, end) in banded.indices.iter().zip(self.backend.band_ends(batch, &banded.jobs)?)
        {
            let Placement { site, best, .. } = &mut self.placements[index];
            if let Some(end) = end.filter(|end| end.score > best.score) {
                // The start would take a traceback, and the input's is close enough to judge rivals by.
                let (query, reference) = (
                    site.strand.query.start + end.query as usize,
                    site.window_start + end.target as usize,
                );
                *best = Stretch {
                    score: end.score,
                    query: best.query.start.min(query - 1)..query,
                    reference: best.reference.start.min(reference - 1)..reference,
                };
            }
        }
        for placement in self.placements[first..]
            .iter_mut()
            .filter(|placement| placement.best.score == UNREACHED)
        {
            placement.best = placement.walk.whole.clone();
        }
        Ok(())
    }
}
