//! Ranks a panel in local alignment under any score table. Each vector of targets is transposed
//! once for all queries, and a query's best few so far tell which scores still matter.

use std::cmp::Reverse;

use super::kernels::Vectorized;
use super::plan::MAX_LANE_ROWS;
use super::strips::{self, Matrices, Swept};
use super::transpose::{Codes, MAX_LANES};
use super::{bound, matrices};
use crate::align::contract::*;
use crate::scoring::FILLER;

/// A target alone takes about as long as so many lanes do.
const LANES_A_TARGET: usize = 4;

pub(super) fn rank(
    cpu: Vectorized,
    batch: Batch,
    queries: &[Span],
    contest: Contest,
) -> Vec<Ranking> {
    let targets = &contest.panel.targets;
    // The longest targets have the highest chance scores, which the others must then beat.
    let mut order = Vec::from_iter(0..targets.len());
    order.sort_unstable_by_key(|&target| Reverse(targets[target].len));
    let new_search = |&query| Search::new(cpu, batch, contest, query);
    let mut searches = Vec::from_iter(queries.iter().map(new_search));
    let (mut held, mut rest) = (Vec::new(), &order[..]);
    while !rest.is_empty() {
        let mut members = &rest[..rest.len().min(cpu.byte_lanes())];
        let spans = Vec::from_iter(members.iter().map(|&target| targets[target]));
        if fills_lanes(&spans, cpu.byte_lanes()) {
            let held = cpu.transposed(batch.targets, &spans, FILLER, &mut held);
            searches.iter_mut().for_each(|search| search.meet(members, held));
        } else {
            members = &members[..1];
            searches.iter_mut().for_each(|search| search.put_off(members, -MAX_SCORE));
        }
        rest = &rest[members.len()..];
    }
    searches.into_iter().map(Search::finish).collect()
}

/// Whether targets, the longest first, do better side by side than one at a time.
fn fills_lanes(targets: &[Span], lanes: usize) -> bool {
    const MAX_COLUMNS: usize = 1 << 20;
    let (longest, all) = (targets[0].len(), targets.iter().map(|target| target.len()));
    longest <= MAX_COLUMNS && LANES_A_TARGET * all.sum::<usize>() >= longest * lanes
}

/// One query's way through the panel.
struct Search<'a> {
    cpu: Vectorized,
    batch: Batch<'a>,
    contest: Contest<'a>,
    query: Span,
    ranking: Ranking,
    /// The targets that bytes cannot score, with the least that they do score.
    later: Vec<(usize, i32)>,
    met: usize,
    overflowed: usize,
    /// The bound is tried once so many targets are met. That grows whenever it rules out too few.
    bound_from: usize,
}

impl<'a> Search<'a> {
    fn new(cpu: Vectorized, batch: Batch<'a>, contest: Contest<'a>, query: Span) -> Self {
        let (ranking, later, met, overflowed, bound_from) = Default::default();
        Self { cpu, batch, contest, query, ranking, later, met, overflowed, bound_from }
    }

    fn least(&self) -> i32 {
        let last = self.ranking.get(self.contest.keep - 1);
        last.map_or(self.contest.min_score, |(_, end)| end.score).max(1)
    }

    /// Ranks the targets of one vector.
    fn meet(&mut self, members: &[usize], held: &[Codes]) {
        /// So many targets wait at most, which bounds the memory of many queries.
        const MAX_LATER: usize = 1024;
        let (scoring, least) = (self.batch.scoring, self.least());
        let query = &self.batch.queries[self.query.range()];
        if 2 * self.overflowed > self.met || query.len() > MAX_LANE_ROWS {
            self.put_off(members, -MAX_SCORE);
        } else if let Some(few) = self.few_candidates(members, (query, held)) {
            self.met += members.len();
            self.align(&few);
        } else {
            let (swept, least) = (Swept::Query(query), &[least; MAX_LANES][..members.len()]);
            let matrices = Matrices { held, swept, band: Diagonals::ALL, least };
            self.met += members.len();
            for (&target, end) in members.iter().zip(self.cpu.strips(scoring, matrices)) {
                if end.score > strips::ceiling(scoring) {
                    self.overflowed += 1;
                    self.put_off(&[target], strips::ceiling(scoring) + 1);
                } else if end.score >= least[0] {
                    self.contest.enter(&mut self.ranking, target, end);
                }
            }
        }
        if self.later.len() >= MAX_LATER {
            self.catch_up();
        }
    }

    /// The members that the bound leaves, if they are few enough to take one at a time.
    fn few_candidates(
        &mut self,
        members: &[usize],
        sequences: (&[u8], &[Codes]),
    ) -> Option<Vec<(usize, i32)>> {
        let (scoring, least) = (self.batch.scoring, self.least());
        (self.met >= self.bound_from && bound::applies(scoring, least)).then_some(())?;
        let lanes = self.cpu.candidates(scoring, sequences, least);
        let candidates = members.iter().enumerate().filter(|(lane, _)| lanes >> lane & 1 == 1);
        let candidates = Vec::from_iter(candidates.map(|(_, &target)| (target, least)));
        // The bound spares a third of the lanes' time.
        if 3 * LANES_A_TARGET * candidates.len() > self.cpu.byte_lanes() {
            self.bound_from = self.met + self.met / 4;
        }
        (LANES_A_TARGET * candidates.len() <= self.cpu.byte_lanes()).then_some(candidates)
    }

    fn put_off(&mut self, targets: &[usize], least: i32) {
        self.later.extend(targets.iter().map(|&target| (target, least)));
    }

    fn catch_up(&mut self) {
        let later = std::mem::take(&mut self.later);
        self.align(&later)
    }

    /// Ranks targets, each given with the least score that matters, by the other layouts.
    fn align(&mut self, targets: &[(usize, i32)]) {
        let job = |&(target, least): &(usize, i32)| Job {
            min_score: least.max(self.least()),
            ..Job::new(self.query, self.contest.panel.targets[target])
        };
        let jobs = Vec::from_iter(targets.iter().map(job));
        for (&(target, _), end) in targets.iter().zip(matrices::ends(self.cpu, self.batch, &jobs)) {
            end.into_iter().for_each(|end| self.contest.enter(&mut self.ranking, target, end));
        }
    }

    fn finish(mut self) -> Ranking {
        self.catch_up();
        self.ranking
    }
}
