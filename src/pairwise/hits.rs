//! Finds each query's targets and strand, and then the alignments themselves.

use std::cmp::Reverse;
use std::sync::Arc;

use anyhow::Result;

use super::columns::Columns;
use super::scheme::Scheme;
use super::strand::Strands;
use crate::align::{
    self, Alignment, Backend, Batch, Contest, End, Job, MAX_SCORE, Mode, Panel, Picked, Span,
};

/// Coded queries. If both strands are aligned, the reverse ones follow all the forward ones.
pub(super) struct Queries {
    pub codes: Vec<u8>,
    spans: Vec<Span>,
    count: usize,
}

impl Queries {
    pub fn new(
        Panel { mut codes, targets: mut spans }: Panel,
        scheme: &Scheme,
        strands: Strands,
    ) -> Self {
        let count = spans.len();
        if strands == Strands::Both {
            for index in 0..count {
                spans.push(scheme.append_reverse_complement(spans[index], &mut codes));
            }
        }
        Self { codes, spans, count }
    }

    /// The indices in `spans` of a query's strands, the forward one first.
    fn strands(&self, query: usize) -> impl Iterator<Item = usize> + use<> {
        std::iter::once(query).chain((self.spans.len() > self.count).then_some(self.count + query))
    }
}

/// A query's best end on one target.
#[derive(Clone, Copy)]
pub(super) struct Hit {
    pub query: usize,
    pub target: usize,
    pub is_reverse: bool,
    /// `None` if nothing aligns.
    end: Option<End>,
}

impl Hit {
    pub fn score(&self) -> i32 {
        self.end.map_or(0, |end| end.score)
    }
}

pub(super) struct Finder<'a> {
    pub backend: &'a mut dyn Backend,
    pub batch: Batch<'a>,
    pub queries: &'a Queries,
    pub targets: &'a Arc<Panel>,
}

impl<'a> Finder<'a> {
    /// Each query on the target that `target_of` gives for its index.
    pub fn pairs(&mut self, target_of: impl Fn(usize) -> usize) -> Result<Vec<Hit>> {
        let Queries { spans, count, .. } = self.queries;
        let job = |(&span, query)| Job::new(span, self.targets.targets[target_of(query)]);
        let jobs = Vec::from_iter(spans.iter().zip((0..*count).cycle()).map(job));
        let ends = self.backend.ends(self.batch, &jobs)?;
        let hit = |query: usize| {
            let (target, end) = (target_of(query), ends[query]);
            let forward = Hit { query, target, is_reverse: false, end };
            let reverse =
                ends.get(count + query).map(|&end| Hit { is_reverse: true, end, ..forward });
            reverse.filter(|reverse| reverse.score() > forward.score()).unwrap_or(forward)
        };
        Ok((0..*count).map(hit).collect())
    }

    /// Each query's best `keep` targets among those that score `min_score`: the highest score
    /// first, then the earliest target. A target counts once, on its better strand.
    pub fn ranked(&mut self, keep: usize, min_score: Option<i32>) -> Result<Vec<Vec<Hit>>> {
        let (Queries { spans, count, .. }, targets) = (self.queries, self.targets.targets.len());
        let (keep, min_score) = (keep.min(targets), min_score.unwrap_or(-MAX_SCORE));
        if keep == 0 {
            return Ok(vec![Vec::new(); *count]);
        }
        let contest = Contest {
            panel: self.targets,
            keep,
            min_score: min_score.clamp(-MAX_SCORE, MAX_SCORE),
        };
        let rankings = self.backend.rank(self.batch, spans, contest)?;
        let takes_unaligned = self.batch.mode == Mode::LOCAL && min_score <= 0;
        let merge = |query: usize| {
            let mut hits = Vec::with_capacity(2 * keep.min(1 << 10));
            for strand in self.queries.strands(query) {
                let is_reverse = strand != query;
                let hit = |&(target, end)| Hit { query, target, is_reverse, end: Some(end) };
                hits.extend(rankings[strand].iter().map(hit));
            }
            if takes_unaligned && rankings[query].len() < keep {
                hits.extend((0..keep).map(|target| Hit {
                    query,
                    target,
                    is_reverse: false,
                    end: None,
                }));
            }
            hits.sort_unstable_by_key(|hit| (hit.target, Reverse(hit.score()), hit.is_reverse));
            hits.dedup_by_key(|hit| hit.target);
            hits.sort_unstable_by_key(|hit| (Reverse(hit.score()), hit.target));
            hits.truncate(keep);
            hits
        };
        Ok((0..*count).map(merge).collect())
    }

    fn job(&self, hit: &Hit) -> Job {
        let strand = hit.query + usize::from(hit.is_reverse) * self.queries.count;
        Job::new(self.queries.spans[strand], self.targets.targets[hit.target])
    }

    /// Without `paths`, starts are 0 and CIGARs empty.
    pub fn alignments(&mut self, hits: &[Hit], paths: bool) -> Result<Vec<Alignment>> {
        let outline = |hit: &Hit| {
            let End { score, query, target } = hit.end.unwrap_or(End::new(0, 0, 0));
            Alignment {
                score,
                query: 0..query as usize,
                target: 0..target as usize,
                cigar: Vec::new(),
            }
        };
        let mut alignments = Vec::from_iter(hits.iter().map(outline));
        if paths {
            let mut ended = Picked::default();
            for (index, hit) in hits.iter().enumerate() {
                hit.end.into_iter().for_each(|end| ended.add(index, (self.job(hit), end)));
            }
            let found = align::paths(self.backend, self.batch, &ended.jobs)?;
            for (&index, alignment) in ended.indices.iter().zip(found) {
                alignments[index] = alignment;
            }
        }
        Ok(alignments)
    }

    pub fn columns<'b>(&self, hit: &Hit, alignment: &'b Alignment) -> Columns<'b>
    where
        'a: 'b,
    {
        let (Job { query, target, .. }, batch) = (self.job(hit), self.batch);
        Columns {
            scoring: batch.scoring,
            query: &batch.queries[query.part(alignment.query.clone()).range()],
            target: &batch.targets[target.part(alignment.target.clone()).range()],
            cigar: &alignment.cigar,
        }
    }
}
