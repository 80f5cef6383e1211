//! The OpenCL backend. Its kernels are in cl/.

mod band;
mod launch;
mod rank;
mod sweep;
mod variant;

use anyhow::Result;

use self::launch::is_too_small;
use super::contract::*;
use super::passes::Picked;
use super::scalar;
use super::simd::Vectorized;
use crate::device::Session;

/// A full device fills cells about this many times as fast as one core, or less.
const HOST_SLOWDOWN: usize = 2000;

pub(super) struct OpenCl<'a> {
    pub session: &'a mut Session,
    /// Takes the work that is too small for a launch, or too large for the device.
    pub host: Vectorized,
}

/// In cells of a whole matrix, which the host fills several times as fast.
fn band_cells(jobs: &[BandJob]) -> usize {
    jobs.iter().map(|job| 8 * job.cells(0..job.query.len())).sum()
}

impl Backend for OpenCl<'_> {
    fn ends(&mut self, batch: Batch, jobs: &[Job]) -> Result<Vec<Option<End>>> {
        let cells = jobs.iter().map(|job| job.query.len() * job.target.len()).sum();
        if is_too_small(self.session, cells) {
            return self.host.ends(batch, jobs);
        }
        let mut ends = vec![None; jobs.len()];
        let (mut swept, mut banded) = (Vec::new(), Picked::default());
        for (index, job) in jobs.iter().enumerate() {
            if job.is_empty() {
                ends[index] = scalar::end(batch, job);
            } else if sweep::suits(batch, job) {
                swept.push(index);
            } else {
                banded.add(index, job.banded());
            }
        }
        sweep::set_ends(self.session, self.host, batch, jobs, &swept, &mut ends)?;
        // Inside a band the fast kernel only sifts: it lets gaps run outside, which the contract does not.
        for index in swept
            .into_iter()
            .filter(|&index| jobs[index].diagonals != Diagonals::ALL && ends[index].is_some())
        {
            banded.add(index, jobs[index].banded());
        }
        for (&index, end) in banded.indices.iter().zip(self.band_ends(batch, &banded.jobs)?) {
            ends[index] = end.filter(|end| jobs[index].reports(batch.mode, end));
        }
        Ok(ends)
    }

    fn band_ends(&mut self, batch: Batch, jobs: &[BandJob]) -> Result<Vec<Option<End>>> {
        let end = |alignment: Alignment| {
            End::new(alignment.score, alignment.query.end, alignment.target.end)
        };
        if is_too_small(self.session, band_cells(jobs)) {
            return self.host.band_ends(batch, jobs);
        }
        let found = band::align(self.session, self.host, batch, jobs, false)?;
        Ok(found.into_iter().map(|alignment| alignment.map(end)).collect())
    }

    fn trace(&mut self, batch: Batch, jobs: &[BandJob]) -> Result<Vec<Option<Alignment>>> {
        if is_too_small(self.session, band_cells(jobs)) {
            return self.host.trace(batch, jobs);
        }
        band::align(self.session, self.host, batch, jobs, true)
    }

    fn rank(&mut self, batch: Batch, queries: &[Span], contest: Contest) -> Result<Vec<Ranking>> {
        if batch.mode != Mode::LOCAL || contest.panel.targets.is_empty() {
            return rank_by_ends(self, batch, queries, contest);
        }
        // Scores alone are faster, so only the winners are swept again for their ends.
        let winners = rank::best_targets(self.session, self.host, batch, queries, contest)?;
        let Some(winners) = winners else { return self.host.rank(batch, queries, contest) };
        let jobs = queries.iter().zip(&winners).flat_map(|(&query, targets)| {
            targets.iter().map(move |&target| Job::new(query, contest.panel.targets[target]))
        });
        let jobs = Vec::from_iter(jobs);
        // A few winners of a large panel would leave the device idle, and need programs of their own.
        let is_few = contest.keep * HOST_SLOWDOWN <= contest.panel.targets.len();
        let backend: &mut dyn Backend = if is_few { &mut self.host } else { self };
        let mut ends = backend.ends(batch, &jobs)?.into_iter().flatten();
        Ok(winners
            .into_iter()
            .map(|targets| targets.into_iter().zip(&mut ends).collect())
            .collect())
    }
}
