//! The CPU backend: five layouts, each written once for every vector level.

mod bound;
mod bytes;
mod kernels;
mod lanes;
mod lookup;
mod matrices;
mod plan;
mod row;
mod search;
mod sieve;
mod striped;
mod strips;
mod transpose;
mod vector;
mod wavefront;

use anyhow::Result;

pub(super) use self::kernels::Vectorized;
use super::banded::{Row, Sweeper};
use super::contract::*;
use crate::scoring::{Scoring, Substitution};

impl Backend for Vectorized {
    fn ends(&mut self, batch: Batch, jobs: &[Job]) -> Result<Vec<Option<End>>> {
        Ok(matrices::ends(*self, batch, jobs))
    }

    fn band_ends(&mut self, batch: Batch, jobs: &[BandJob]) -> Result<Vec<Option<End>>> {
        let fill_row = |scoring: &Scoring, row: Row| self.fill_row(scoring, row);
        let mut sweeper = Sweeper::new(batch, &fill_row);
        let suits = batch.mode == Mode::LOCAL && batch.scoring.substitution == Substitution::Dna;
        let end = |job: &BandJob| match suits.then(|| self.wavefront(batch, job)).flatten() {
            Some(end) => (end.score > 0).then_some(end),
            None => sweeper.end(job),
        };
        Ok(jobs.iter().map(end).collect())
    }

    fn trace(&mut self, batch: Batch, jobs: &[BandJob]) -> Result<Vec<Option<Alignment>>> {
        let fill_row = |scoring: &Scoring, row: Row| self.fill_row(scoring, row);
        let mut sweeper = Sweeper::new(batch, &fill_row);
        Ok(jobs.iter().map(|job| sweeper.trace(job)).collect())
    }

    fn rank(&mut self, batch: Batch, queries: &[Span], contest: Contest) -> Result<Vec<Ranking>> {
        // DNA gains more from the sieve.
        if batch.mode != Mode::LOCAL || batch.scoring.substitution != Substitution::Matrix {
            return rank_by_ends(self, batch, queries, contest);
        }
        let rows: usize = queries.iter().map(|query| query.len()).sum();
        Ok(search::rank(self.for_cells(rows * contest.panel.codes.len()), batch, queries, contest))
    }
}
