//! Where a band crosses each anti-diagonal.

use crate::align::contract::BandJob;

/// An anti-diagonal has fewer rows. A fixed size spares the loop its checks of bounds.
pub(super) const MAX_HEIGHT: usize = 256;

/// The anti-diagonal at which a row enters the band, and the first at which it has left.
pub(super) type Stay = [u32; 2];

/// Those of all rows, and one more that never comes. `None` if an anti-diagonal has too many rows.
pub(super) fn stays(job: &BandJob) -> Option<Vec<Stay>> {
    let stay = |row: usize| {
        let columns = job.columns(row);
        [columns.start, columns.end].map(|at| (row + at) as u32)
    };
    let stays = Vec::from_iter((0..job.query.len()).map(stay).chain([[u32::MAX; 2]]));
    let lower = stays.get(MAX_HEIGHT - 1..).unwrap_or_default();
    stays.iter().zip(lower).all(|(upper, lower)| upper[1] <= lower[0]).then_some(stays)
}

/// An anti-diagonal, with the rows in which it is inside the band.
#[derive(Clone, Copy, Default)]
pub(super) struct Cursor {
    /// The anti-diagonals up to this one.
    pub steps: usize,
    pub low: usize,
    pub high: usize,
}

impl Cursor {
    /// Moves to the next anti-diagonal. Returns whether that starts a row lower, and its height.
    #[inline(always)]
    pub fn advance(&mut self, stays: &[Stay]) -> (bool, usize) {
        let has_come = |step: u32| step as usize <= self.steps;
        let (is_lower, is_longer) = (has_come(stays[self.low][1]), has_come(stays[self.high][0]));
        (self.low, self.high) =
            (self.low + usize::from(is_lower), self.high + usize::from(is_longer));
        self.steps += 1;
        (is_lower, self.high.saturating_sub(self.low))
    }
}
