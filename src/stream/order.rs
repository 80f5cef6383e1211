//! Puts finished records back in input order, or in coordinate order where the input was sorted.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use anyhow::{Result, anyhow};

use super::Slot;
use crate::pipeline::Buffer;

struct Piece {
    bytes: Range<usize>,
    serial: u64,
    key: u64,
    /// In sorted input, no later record takes a lower key than this.
    floor: Option<u64>,
}

/// The records that a unit became.
pub(crate) struct Finished {
    pub bytes: Buffer,
    pieces: Vec<Piece>,
    /// Whether the bytes can go out as they are, once their turn has come.
    in_order: bool,
}

impl Finished {
    pub fn with_capacity(records: usize) -> Self {
        Self { bytes: Buffer::default(), pieces: Vec::with_capacity(records), in_order: true }
    }

    /// Notes that the bytes appended since the last call take the place of `slot`.
    #[inline]
    pub fn close_record(&mut self, slot: &Slot, key: u64) {
        let (last, floor) = (self.pieces.last(), slot.reach.map(|[lowest, _]| lowest));
        self.in_order &= floor.is_none() && last.is_none_or(|last| last.serial + 1 == slot.serial);
        let bytes = last.map_or(0, |last| last.bytes.end)..self.bytes.len();
        self.pieces.push(Piece { bytes, serial: slot.serial, key, floor });
    }
}

type Kept = (Piece, Arc<Buffer>);

pub(crate) struct Orderer<I> {
    input: Option<I>,
    /// By serial number from `next`.
    early: VecDeque<Option<Kept>>,
    next: u64,
    /// Records of sorted input that a later one may still come before.
    unsettled: Vec<Kept>,
    floor: u64,
    ready: VecDeque<Buffer>,
}

impl<I: Iterator<Item = Result<Finished>>> Iterator for Orderer<I> {
    type Item = Result<Buffer>;

    fn next(&mut self) -> Option<Result<Buffer>> {
        while self.ready.is_empty()
            && let Some(input) = &mut self.input
        {
            match input.next() {
                Some(Ok(finished)) => self.admit(finished),
                Some(Err(error)) => return Some(Err(error)),
                None if !self.early.is_empty() => {
                    return Some(Err(anyhow!("internal error: a record went missing")));
                }
                None => {
                    self.input = None;
                    self.settle(u64::MAX);
                }
            }
        }
        self.ready.pop_front().map(Ok)
    }
}

impl<I> Orderer<I> {
    pub fn new(input: I) -> Self {
        Self {
            input: Some(input),
            early: VecDeque::new(),
            next: 0,
            unsettled: Vec::new(),
            floor: 0,
            ready: VecDeque::new(),
        }
    }

    fn admit(&mut self, Finished { bytes, pieces, in_order, .. }: Finished) {
        if in_order
            && self.early.is_empty()
            && pieces.first().is_some_and(|first| first.serial == self.next)
        {
            self.settle(u64::MAX);
            self.next += pieces.len() as u64;
            return self.ready.push_back(bytes);
        }
        let bytes = Arc::new(bytes);
        for piece in pieces {
            let place = (piece.serial - self.next) as usize;
            if place >= self.early.len() {
                self.early.resize_with(place + 1, || None);
            }
            self.early[place] = Some((piece, bytes.clone()));
        }
        while let Some(kept) = self.early.front_mut().and_then(Option::take) {
            self.early.pop_front();
            self.next += 1;
            let floor = kept.0.floor.unwrap_or(u64::MAX);
            if floor > self.floor {
                self.settle(floor);
            }
            // A record at the floor is next in any case, so a pile on one position is never held.
            if kept.0.key <= floor { self.emit(kept) } else { self.unsettled.push(kept) }
        }
    }

    /// Lets out the records up to `floor`.
    fn settle(&mut self, floor: u64) {
        self.floor = floor;
        let mut unsettled = std::mem::take(&mut self.unsettled);
        unsettled.sort_by_key(|(piece, _)| piece.key);
        let count = unsettled.partition_point(|(piece, _)| piece.key <= floor);
        unsettled.drain(..count).for_each(|kept| self.emit(kept));
        self.unsettled = unsettled;
    }

    fn emit(&mut self, (piece, bytes): Kept) {
        if self.ready.back().is_none_or(|last| last.len() >= Buffer::BYTES) {
            self.ready.push_back(Buffer::default());
        }
        if let Some(last) = self.ready.back_mut() {
            last.extend_from_slice(&bytes[piece.bytes]);
        }
    }
}
