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
use self::wavefront::Directions;
use super::banded::{Row, Sweeper, fits_directions, follow};
use super::contract::*;
use crate::scoring::{Scoring, Substitution};

impl Backend for Vectorized {
    fn ends(&mut self, batch: Batch, jobs: &[Job]) -> Result<Vec<Option<End>>> {
        Ok(matrices::ends(*self, batch, jobs))
    }

    fn band_ends(&mut self, batch: Batch, jobs: &[BandJob]) -> Result<Vec<Option<End>>> {
        let fill_row = |scoring: &Scoring, row: Row| self.fill_row(scoring, row);
        let mut sweeper = Sweeper::new(batch, &fill_row);
        let end = |job| {
            self.wavefront::<false>(batch, job, &mut Directions::default())
                .or_else(|| sweeper.end(job))
        };
        Ok(jobs.iter().map(end).collect())
    }

    fn trace(&mut self, batch: Batch, jobs: &[BandJob]) -> Result<Vec<Option<Alignment>>> {
        let fill_row = |scoring: &Scoring, row: Row| self.fill_row(scoring, row);
        let mut sweeper = Sweeper::new(batch, &fill_row);
        let mut directions = Directions::default();
        let trace = |job: &BandJob| {
            let end =
                fits_directions(job).then(|| self.wavefront::<true>(batch, job, &mut directions));
            match end.flatten() {
                Some(end) => {
                    Some(follow(batch, job, end, |row, column| directions.get(row, column)))
                }
                None => sweeper.trace(job),
            }
        };
        Ok(jobs.iter().map(trace).collect())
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
