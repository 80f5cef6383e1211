//! The indels in use. Discovery adds to them ahead of the workers, and the writer lets go of those
//! that the output has passed.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::known::Known;
use super::list::{Indel, List};
use crate::limits::MAX_INDEL;

/// Discovery works on tiles of this many bases.
pub(super) const TILE: i64 = 1024;
/// A record is held back for no more than so many bases, and meets the discovered indels within half
/// as many of its position.
pub(crate) const LOOK_AHEAD: i64 = 100_000;
/// No indel that matters to a record starts further than this before it: one with its repeat,
/// beyond a clip and another deletion.
pub(crate) const LOOK_BACK: i64 = 5 * MAX_INDEL as i64;

/// A contig's number in the header, and a tile's on the contig.
pub(super) type TileId = (i32, i64);

pub(super) fn tile_at(contig: i32, position: i64) -> TileId {
    (contig, position.div_euclid(TILE))
}

#[derive(Default)]
pub(crate) struct Catalog {
    known: Option<Arc<Known>>,
    discovered: Mutex<VecDeque<(TileId, Arc<List>)>>,
}

impl Catalog {
    pub fn new(known: Option<Known>) -> Self {
        Self { known: known.map(Arc::new), ..Self::default() }
    }

    fn discovered(&self) -> MutexGuard<'_, VecDeque<(TileId, Arc<List>)>> {
        self.discovered.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Tiles come in order.
    pub(super) fn add(&self, tile: TileId, indels: List) {
        self.discovered().push_back((tile, Arc::new(indels)));
    }

    /// Forgets the indels that no record at or after this place can need.
    pub fn forget_before(&self, contig: i32, position: i64) {
        let (first, mut tiles) = (tile_at(contig, position - LOOK_BACK), self.discovered());
        while tiles.pop_front_if(|(tile, _)| *tile < first).is_some() {}
    }

    /// All that is known now, which includes all that the records released so far can need.
    pub fn snapshot(&self) -> Indels {
        Indels {
            known: self.known.clone(),
            discovered: self.discovered().iter().cloned().collect(),
        }
    }
}

#[derive(Clone, Default)]
pub(crate) struct Indels {
    known: Option<Arc<Known>>,
    discovered: Arc<[(TileId, Arc<List>)]>,
}

impl Indels {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.known.is_none() && self.discovered.is_empty()
    }

    /// Those that touch a stretch of a contig of the header, in order and each once, for a record at
    /// `position`.
    pub fn near(&self, contig: i32, position: i32, stretch: Range<i64>) -> Vec<Indel<'_>> {
        let settled = stretch.start..stretch.end.min(i64::from(position) + LOOK_AHEAD / 2);
        let [first, last] =
            [stretch.start - 3 * MAX_INDEL as i64, settled.end].map(|at| tile_at(contig, at));
        let tiles =
            self.discovered[self.discovered.partition_point(|(tile, _)| *tile < first)..].iter();
        let lists = tiles.take_while(|(tile, _)| *tile <= last).map(|(_, list)| list);
        let mut near = Vec::from_iter(lists.flat_map(|list| list.near(settled.clone(), false)));
        if let Some(list) = self.known.as_ref().and_then(|known| known.on(contig)) {
            near.extend(list.near(stretch, true));
            near.sort_by(|a, b| a.key().cmp(&b.key()));
            near.dedup_by(|known, first| {
                let is_same = known.key() == first.key();
                if is_same {
                    (first.is_known, first.cost) = (true, first.cost.min(known.cost));
                }
                is_same
            });
        }
        near
    }
}
