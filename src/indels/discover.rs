//! `--discover`: the stage that holds sorted records back until the indels around them are settled.
//!
//! The reference is cut into tiles, and a tile's indels depend only on the reads around it. So they
//! are the same wherever units begin, and in a shard as in the whole file.

use std::collections::{BTreeMap, VecDeque};
use std::ops::{Range, RangeInclusive};
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::Result;

use super::allele::Bases;
use super::catalog::{Catalog, TILE, TileId, tile_at};
use super::clips::{self, Pile};
use super::evidence::{Clip, Evidence, Sign, Vote, Witness};
use super::{junction, votes};

use crate::record::sort_key;
use crate::stream::Unit;
use crate::tally::{Count, Tally};

/// Clips face each other across an insertion if the left ones lie this far from the right ones.
const FACING: Range<i64> = -60..12;
/// In RNA a clip that matches further on than this more likely crosses an intron.
const SHORTEST_INTRON: i64 = 20;

#[derive(Default)]
struct Tile {
    covers: Vec<Range<i64>>,
    votes: Vec<Vote>,
    clips: Vec<Clip>,
}

pub(crate) struct Discovery<I> {
    input: Option<I>,
    witness: Arc<Witness>,

    catalog: Arc<Catalog>,
    /// Takes the counts of the tiles that start at these sort keys.
    tally: (Arc<Mutex<Tally>>, RangeInclusive<u64>),
    /// Each unit with the last tile that its records can need.
    held: VecDeque<(Unit, TileId)>,
    tiles: BTreeMap<TileId, Tile>,
    /// The piles of the last tile that showed no indel by themselves.
    unresolved: (i32, Vec<Pile>),
    /// The tile of the last record.
    current: TileId,
}

impl<I: Iterator<Item = Result<(Evidence, Unit)>>> Iterator for Discovery<I> {
    type Item = Result<Unit>;

    fn next(&mut self) -> Option<Result<Unit>> {
        while self.held.front().is_none_or(|(_, needed)| !self.is_settled(*needed))
            && let Some(input) = &mut self.input
        {
            match input.next() {
                Some(Ok(heard)) => self.admit(heard),
                Some(Err(error)) => return Some(Err(error)),
                None => {
                    self.input = None;
                    self.advance_to((i32::MAX, i64::MAX));
                }
            }
        }
        Some(Ok(self.held.pop_front()?.0))
    }
}

impl<I> Discovery<I> {
    pub fn new(
        input: I,
        witness: Arc<Witness>,
        catalog: Arc<Catalog>,
        tally: (Arc<Mutex<Tally>>, RangeInclusive<u64>),
    ) -> Self {
        let (held, tiles, unresolved) = Default::default();
        Self {
            input: Some(input),
            witness,
            catalog,
            tally,
            held,
            tiles,
            unresolved,
            current: (-1, 0),
        }
    }

    /// A vote lies at most a tile before its evidence, which lies at or after its record's position.
    fn is_settled(&self, (contig, tile): TileId) -> bool {
        (contig, tile + 1) < self.current
    }

    fn admit(&mut self, (Evidence { signs, needed }, unit): (Evidence, Unit)) {
        signs.into_iter().for_each(|(contig, sign)| self.file(contig, sign));
        if let Some(last) = unit.slots.last().map(|slot| slot.fields) {
            self.advance_to(if last.contig < 0 {
                (i32::MAX, i64::MAX)
            } else {
                tile_at(last.contig, last.position.into())
            });
        }
        self.held.push_back((unit, needed));
    }

    fn file(&mut self, contig: i32, sign: Sign) {
        match sign {
            Sign::Cover(cover) => {
                for tile in tile_at(contig, cover.start).1..=tile_at(contig, cover.end).1 {
                    self.tiles.entry((contig, tile)).or_default().covers.push(cover.clone());
                }
            }
            Sign::Gap(position, vote) => self.vote(contig, position, *vote),
            Sign::Clip(clip) => {
                self.tiles.entry(tile_at(contig, clip.position)).or_default().clips.push(*clip)
            }
        }
    }

    fn vote(&mut self, contig: i32, seen_at: i64, vote: Vote) {
        if vote.allele.position >= seen_at - TILE {
            self.tiles.entry(tile_at(contig, vote.allele.position)).or_default().votes.push(vote);
        }
    }

    /// Settles all that no record from this tile on can change.
    fn advance_to(&mut self, current: TileId) {
        let mut from = std::mem::replace(&mut self.current, current);
        while let Some((&id, tile)) = self.tiles.range_mut(from..current).next() {
            let clips = std::mem::take(&mut tile.clips);
            self.resolve(id, clips);
            from = (id.0, id.1 + 1);
        }
        while self.tiles.first_key_value().is_some_and(|(&id, _)| self.is_settled(id))
            && let Some((id, Tile { covers, votes, .. })) = self.tiles.pop_first()
            && let Some(contig) = self.witness.contigs.in_reference(id.0)
        {
            let bases = Bases { reference: &self.witness.reference, contig };
            let list = votes::count(votes, &covers, id.1 * TILE..(id.1 + 1) * TILE, bases);
            if list.len() > 0 {
                self.count(id, Count::IndelsDiscovered, list.len() as u64);
                self.catalog.add(id, list);
            }
        }
    }

    /// Turns a tile's clips into votes.
    fn resolve(&mut self, id: TileId, clips: Vec<Clip>) {
        let witness = self.witness.clone();
        let Some(contig) = witness.contigs.in_reference(id.0).filter(|_| !clips.is_empty()) else {
            return;
        };
        let (bases, (piles, crowded)) =
            (Bases { reference: &witness.reference, contig }, clips::pile_up(clips));
        self.count(id, Count::CrowdedClips, crowded);
        let (last_contig, mut unresolved) = std::mem::take(&mut self.unresolved);
        unresolved
            .retain(|pile| last_contig == id.0 && pile.position >= id.1 * TILE + FACING.start);
        for pile in piles {
            if self.take_votes(id.0, &pile, pile.position, bases) {
                continue;
            }
            let near = unresolved
                .iter()
                .rev()
                .take_while(|other| other.position >= pile.position + FACING.start);
            for other in near.filter(|other| other.is_right != pile.is_right) {
                let (right, left) = if pile.is_right { (&pile, other) } else { (other, &pile) };
                if FACING.contains(&(left.position - right.position))
                    && let Some(joined) = clips::join_facing(right, left)
                {
                    self.take_votes(id.0, &joined, pile.position, bases);
                }
            }
            unresolved.push(pile);
        }
        self.unresolved = (id.0, unresolved);
    }

    /// Returns whether the pile shows an indel.
    fn take_votes(&mut self, contig: i32, pile: &Pile, seen_at: i64, bases: Bases) -> bool {
        let Some(allele) = junction::resolve(pile, bases) else { return false };
        if !self.witness.is_rna || allele.deleted < SHORTEST_INTRON {
            for &fragment in &pile.fragments {
                self.vote(
                    contig,
                    seen_at,
                    Vote { allele: allele.clone(), fragment, is_long_read: false },
                );
            }
        }
        true
    }

    fn count(&self, (contig, tile): TileId, count: Count, number: u64) {
        let (tally, keys) = &self.tally;
        if number > 0 && keys.contains(&sort_key(contig, (tile * TILE) as i32)) {
            tally.lock().unwrap_or_else(PoisonError::into_inner)[count] += number;
        }
    }
}
