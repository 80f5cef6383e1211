//! A cheap lower bound on a local DNA score. It spares the diagonals that cannot beat it.

use crate::align::contract::{Batch, Diagonals, Job, Mode};
use crate::scoring::{N, Substitution};

const SEED: usize = 8;
/// Where in the query seeds are taken, in eighths of its length.
const SEEDS_AT: [usize; 4] = [2, 6, 4, 0];

/// The job with `min_score` raised to the score of an alignment that it is known to have.
pub(super) fn with_lower_bound(batch: Batch, mut job: Job) -> Job {
    let (query, target) = (&batch.queries[job.query.range()], &batch.targets[job.target.range()]);
    let is_plain = batch.mode == Mode::LOCAL
        && job.diagonals == Diagonals::ALL
        && batch.scoring.substitution == Substitution::Dna;
    // Against a much longer target, most diagonals remain whatever the bound.
    if !is_plain || job.min_score > 0 || query.len() < 6 * SEED || target.len() > 3 * query.len() {
        return job;
    }
    let seeds = SEEDS_AT.into_iter().map(|eighths| (query.len() - SEED) * eighths / 8);
    let hits = seeds.filter_map(|at| Some((at, find(query[at..].first_chunk()?, target)?)));
    for (i, j) in hits.take(2) {
        let before = i.min(j);
        job.min_score =
            job.min_score.max(best_stretch(batch, &query[i - before..], &target[j - before..]));
        if 4 * i64::from(job.min_score) > 3 * query.len() as i64 * i64::from(batch.scoring.best) {
            break;
        }
    }
    job
}

/// For so short a text, setting up a real searcher takes longer than this.
fn find(seed: &[u8; SEED], target: &[u8]) -> Option<usize> {
    target.array_windows().position(|window| window == seed)
}

/// The best run of whole blocks along one diagonal. An N counts as a mismatch, which it never falls below.
fn best_stretch(batch: Batch, query: &[u8], target: &[u8]) -> i32 {
    const BLOCK: usize = 8;
    const ONES: u64 = u64::MAX / 255;
    let (matched, loss) = (batch.scoring.best, batch.scoring.best - batch.scoring.worst);
    let (mut running, mut best) = (0, 0);
    for (a, b) in query.as_chunks::<BLOCK>().0.iter().zip(target.as_chunks::<BLOCK>().0) {
        let (a, b) = (u64::from_le_bytes(*a), u64::from_le_bytes(*b));
        let different = (a ^ b) | (a & (u64::from(N) * ONES));
        let count = ((different | different >> 1 | different >> 2) & ONES).wrapping_mul(ONES) >> 56;
        running = (running + BLOCK as i32 * matched - count as i32 * loss).max(0);
        best = best.max(running);
    }
    best
}
