//! The bounded buffer that joins a template's records.
//!
//! A record joins the template of its name if that began less than a buffer's length earlier in
//! the input. All distances are in bytes of records, so nothing depends on where units begin.

use std::collections::VecDeque;

use anyhow::{Result, bail};
use rustc_hash::FxHashMap;

use super::{Roster, Unit};

/// Sorted input is cut into cells, this many to a buffer's length.
const CELLS: u64 = 16;
/// A record may move this many cells either way, which bounds what the writer must hold back.
const CELLS_OF_REACH: u64 = 3;

#[derive(Clone, Copy)]
pub(crate) struct Layout {
    pub buffer_bytes: u64,
    /// Templates stand together, so a complete one need not wait for further records.
    pub grouped: bool,
    /// The input counts as sorted, up to its first descent, and records may move.
    pub keep_sorted: bool,
    /// A descent is an error.
    pub must_ascend: bool,
}

/// A template that may still gain records.
struct Open {
    name_hash: u64,
    /// The offset of its first record in the input.
    offset: u64,
    unit: usize,
    last_slot: usize,
    roster: Roster,
    has_deadline: bool,
}

struct Held {
    unit: Unit,
    open_templates: usize,
    /// The offset of its end in the input.
    end: u64,
}

pub(crate) struct Joiner<I> {
    input: Option<I>,
    layout: Layout,
    held: VecDeque<Held>,
    /// The number of units before those held.
    released: usize,
    current: Option<Open>,
    waiting: FxHashMap<u64, Open>,
    /// The offset and name of each template that has waited, oldest first.
    deadlines: VecDeque<(u64, u64)>,
    serial: u64,
    offset: u64,
    last_key: u64,
    /// The first key of each cell from `first_cell` on.
    cell_keys: VecDeque<u64>,
    first_cell: u64,
}

impl<I: Iterator<Item = Result<Unit>>> Iterator for Joiner<I> {
    type Item = Result<Unit>;

    fn next(&mut self) -> Option<Result<Unit>> {
        while !self.front_is_ready()
            && let Some(input) = &mut self.input
        {
            match input.next().map(|unit| self.admit(unit?)) {
                Some(Ok(())) => {}
                Some(Err(error)) => return Some(Err(error)),
                None => self.input = None,
            }
        }
        let Held { mut unit, end, .. } = self.held.pop_front()?;
        self.released += 1;
        let key_of =
            |cell: u64| self.cell_keys.get(cell.saturating_sub(self.first_cell) as usize).copied();
        // Input that has stopped being sorted never starts again.
        for (cell, slot) in unit.slots.iter_mut().map_while(|slot| Some((slot.cell?, slot))) {
            let lowest = cell.checked_sub(CELLS_OF_REACH).and_then(key_of).unwrap_or(0);
            slot.reach = Some([lowest, key_of(cell + 1 + CELLS_OF_REACH).unwrap_or(u64::MAX)]);
        }
        while self.first_cell + CELLS_OF_REACH < end / self.cell_bytes()
            && self.cell_keys.pop_front().is_some()
        {
            self.first_cell += 1;
        }
        Some(Ok(unit))
    }
}

impl<I> Joiner<I> {
    pub fn new(input: I, layout: Layout) -> Self {
        let (held, waiting, deadlines, cell_keys) = Default::default();
        Self {
            input: Some(input),
            layout,
            held,
            released: 0,
            current: None,
            waiting,
            deadlines,
            serial: 0,
            offset: 0,
            last_key: 0,
            cell_keys,
            first_cell: 0,
        }
    }

    fn cell_bytes(&self) -> u64 {
        self.layout.buffer_bytes / CELLS
    }

    fn front_is_ready(&self) -> bool {
        // The reach of the unit's last-joined record must be known.
        let known_until = (self.first_cell + self.cell_keys.len() as u64) * self.cell_bytes();
        let look_ahead = self.layout.buffer_bytes + (CELLS_OF_REACH + 2) * self.cell_bytes();
        self.held.front().is_some_and(|front| {
            front.open_templates == 0
                && (!self.layout.keep_sorted || known_until > front.end + look_ahead)
        })
    }

    fn admit(&mut self, unit: Unit) -> Result<()> {
        let (number, count) = (self.released + self.held.len(), unit.slots.len());
        self.held.push_back(Held {
            end: self.offset + unit.bytes.len() as u64,
            unit,
            open_templates: 0,
        });
        for index in 0..count {
            self.track_order(number, index)?;
            self.join(number, index);
            self.serial += 1;
            self.offset += self.held[number - self.released].unit.slots[index].bytes.len() as u64;
        }
        Ok(())
    }

    fn track_order(&mut self, number: usize, index: usize) -> Result<()> {
        let cell_bytes = self.cell_bytes();
        let unit = &mut self.held[number - self.released].unit;
        let key = unit.slots[index].fields.sort_key();
        if key < std::mem::replace(&mut self.last_key, key) {
            if self.layout.must_ascend {
                let name = unit.name(index).unwrap_or_default().escape_ascii();
                bail!(
                    "--write-index needs input sorted by coordinate, but record {name} lies before the one ahead of it"
                );
            }
            unit.descends |= std::mem::take(&mut self.layout.keep_sorted);
        }
        unit.slots[index].serial = self.serial;
        if self.layout.keep_sorted {
            let cell = self.offset / cell_bytes;
            unit.slots[index].cell = Some(cell);
            self.cell_keys.resize((cell + 1 - self.first_cell) as usize, key);
        }
        Ok(())
    }

    /// Closes a template of this unit.
    fn close(&mut self, unit: usize) {
        self.held[unit - self.released].open_templates -= 1;
    }

    fn has_name_of(&self, template: &Open, number: usize, index: usize) -> bool {
        let name = |unit: usize, slot| self.held[unit - self.released].unit.name(slot);
        name(template.unit, template.last_slot) == name(number, index)
    }

    /// Makes the open template that the record belongs to the current one, if it has any.
    fn find_template(&mut self, number: usize, index: usize) {
        let oldest = self.offset.saturating_sub(self.layout.buffer_bytes);
        while let Some(&(offset, name_hash)) =
            self.deadlines.front().filter(|(offset, _)| *offset < oldest)
        {
            self.deadlines.pop_front();
            if self.waiting.get(&name_hash).is_some_and(|template| template.offset == offset)
                && let Some(template) = self.waiting.remove(&name_hash)
            {
                self.close(template.unit);
            }
        }
        let slot = &self.held[number - self.released].unit.slots[index];
        let (name_hash, follows) = (slot.name_hash, slot.follows);
        if let Some(current) = &self.current {
            if current.offset >= oldest
                && (follows || index == 0 && self.has_name_of(current, number, index))
            {
                return;
            } else if current.offset < oldest || self.layout.grouped && current.roster.is_complete()
            {
                self.close(current.unit);
            } else if let Some(mut current) = self.current.take() {
                if !std::mem::replace(&mut current.has_deadline, true) {
                    self.deadlines.push_back((current.offset, current.name_hash));
                }
                if let Some(namesake) = self.waiting.insert(current.name_hash, current) {
                    self.close(namesake.unit);
                }
            }
        }
        self.current = None;
        if self.waiting.get(&name_hash).is_some_and(|open| self.has_name_of(open, number, index)) {
            self.current = self.waiting.remove(&name_hash);
        }
    }

    fn join(&mut self, number: usize, index: usize) {
        self.find_template(number, index);
        let held = &mut self.held[number - self.released];
        let slot = &mut held.unit.slots[index];
        let Some(template) = &mut self.current else {
            (slot.is_head, held.open_templates) = (true, held.open_templates + 1);
            let template = self.current.insert(Open {
                name_hash: slot.name_hash,
                offset: self.offset,
                unit: number,
                last_slot: index,
                roster: Roster::default(),
                has_deadline: false,
            });
            return template.roster.add(slot);
        };
        template.roster.add(slot);
        let ([home, here], mut at) =
            ([template.unit, number].map(|unit| unit - self.released), index);
        if home != here
            && let Ok([home, here]) = self.held.make_contiguous().get_disjoint_mut([home, here])
        {
            let mut slot = here.unit.slots[index].clone();
            let (bytes, start) = (&here.unit.bytes[slot.bytes], home.unit.bytes.len());
            home.unit.bytes.extend_from_slice(bytes);
            slot.bytes = start..start + bytes.len();
            at = home.unit.slots.len();
            home.unit.slots.push(slot);
        }
        self.held[home].unit.slots[template.last_slot].next = Some(at as u32);
        template.last_slot = at;
    }
}
