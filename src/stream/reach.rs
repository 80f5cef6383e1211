//! How far each record of sorted input may move, which bounds what the orderer must hold back.

use std::collections::VecDeque;

use anyhow::Result;

use super::unit::Unit;

/// Sorted input is cut into cells, this many to the length of the join buffer.
const CELLS: u64 = 16;
/// A record may move this many cells either way.
const CELLS_OF_REACH: u64 = 3;

pub(super) struct Reaches<I> {
    input: Option<I>,
    cell_bytes: u64,
    /// Whether the input has been sorted so far.
    is_sorted: bool,
    /// Units with the number of their slots that are sorted.
    held: VecDeque<(Unit, usize)>,
    /// The first sort key of each cell from `first_cell` on.
    keys: VecDeque<u64>,
    first_cell: u64,
}

impl<I: Iterator<Item = Result<Unit>>> Iterator for Reaches<I> {
    type Item = Result<Unit>;

    fn next(&mut self) -> Option<Result<Unit>> {
        while !self.front_is_ready()
            && let Some(input) = &mut self.input
        {
            match input.next() {
                Some(Ok(unit)) => self.admit(unit),
                Some(Err(error)) => return Some(Err(error)),
                None => self.input = None,
            }
        }
        let (mut unit, sorted) = self.held.pop_front()?;
        let key_of = |cell: u64| self.keys.get((cell - self.first_cell) as usize).copied();
        let mut cell = 0;
        for slot in &mut unit.slots[..sorted] {
            cell = slot.offset / self.cell_bytes;
            let lowest = cell.checked_sub(CELLS_OF_REACH).and_then(key_of).unwrap_or(0);
            slot.reach = Some([lowest, key_of(cell + 1 + CELLS_OF_REACH).unwrap_or(u64::MAX)]);
        }
        while self.first_cell + CELLS_OF_REACH < cell && self.keys.pop_front().is_some() {
            self.first_cell += 1;
        }
        Some(Ok(unit))
    }
}

impl<I> Reaches<I> {
    pub fn new(input: I, buffer_bytes: u64, is_sorted: bool) -> Self {
        let (input, (held, keys)) = (Some(input), Default::default());
        Self { input, cell_bytes: buffer_bytes / CELLS, is_sorted, held, keys, first_cell: 0 }
    }

    fn front_is_ready(&self) -> bool {
        let Some((front, _)) = self.held.front() else { return false };
        let needed =
            front.slots.last().map(|last| last.offset / self.cell_bytes + 1 + CELLS_OF_REACH);
        !self.is_sorted || needed < Some(self.first_cell + self.keys.len() as u64)
    }

    fn admit(&mut self, unit: Unit) {
        let sorted = if self.is_sorted { unit.descent.unwrap_or(unit.slots.len()) } else { 0 };
        self.is_sorted &= unit.descent.is_none();
        for slot in &unit.slots[..sorted] {
            let cells = slot.offset / self.cell_bytes + 1 - self.first_cell;
            self.keys.resize(cells as usize, slot.fields.sort_key());
        }
        self.held.push_back((unit, sorted));
    }
}
