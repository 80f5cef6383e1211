//! The bounded buffer that joins a template's records.
//!
//! A record joins the template of its name if that began less than a buffer's length earlier in
//! the input. All distances are in bytes of records, so nothing depends on where units begin.

use std::collections::VecDeque;

use anyhow::Result;
use rustc_hash::FxHashMap;

use super::roster::Roster;
use super::unit::Unit;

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
}

pub(crate) struct Joiner<I> {
    input: Option<I>,
    buffer_bytes: u64,
    /// Templates stand together, so a complete one need not wait for further records.
    is_grouped: bool,
    held: VecDeque<Held>,
    /// The number of units before those held.
    released: usize,
    /// The template of the last record.
    current: Option<Open>,
    waiting: FxHashMap<u64, Open>,
    /// The offset and name of each template that has waited, oldest first.
    deadlines: VecDeque<(u64, u64)>,
}

impl<I: Iterator<Item = Result<Unit>>> Iterator for Joiner<I> {
    type Item = Result<Unit>;

    fn next(&mut self) -> Option<Result<Unit>> {
        while self.held.front().is_none_or(|front| front.open_templates > 0)
            && let Some(input) = &mut self.input
        {
            match input.next() {
                Some(Ok(unit)) => self.admit(unit),
                Some(Err(error)) => return Some(Err(error)),
                None => self.input = None,
            }
        }
        self.released += 1;
        Some(Ok(self.held.pop_front()?.unit))
    }
}

impl<I> Joiner<I> {
    pub fn new(input: I, buffer_bytes: u64, is_grouped: bool) -> Self {
        let (held, released, current, waiting, deadlines) = Default::default();
        let input = Some(input);
        Self { input, buffer_bytes, is_grouped, held, released, current, waiting, deadlines }
    }

    fn admit(&mut self, unit: Unit) {
        let (number, count) = (self.released + self.held.len(), unit.slots.len());
        self.held.push_back(Held { unit, open_templates: 0 });
        (0..count).for_each(|index| self.join(number, index));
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
        let slot = &self.held[number - self.released].unit.slots[index];
        let (name_hash, follows) = (slot.name_hash, slot.follows);
        let oldest = slot.offset.saturating_sub(self.buffer_bytes);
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
        if let Some(current) = &self.current {
            if current.offset >= oldest
                && (follows || index == 0 && self.has_name_of(current, number, index))
            {
                return;
            } else if current.offset < oldest || self.is_grouped && current.roster.is_complete() {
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
                offset: slot.offset,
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixture;
    use crate::stream::number::number;

    /// The places in the input of each template's records, for units of `size` records.
    fn join(names: &[&str], size: usize, buffer_bytes: u64, is_grouped: bool) -> Vec<Vec<u64>> {
        let lines = Vec::from_iter(names.iter().map(|name| format!("{name} 1 * *")));
        let units = number(lines.chunks(size).map(|lines| Ok(fixture::unit(lines))), false, false);
        let templates = |unit: Result<Unit>| {
            let unit = unit.unwrap();
            let serials = |head| Vec::from_iter(unit.template(head).map(|slot| slot.serial));
            Vec::from_iter(unit.heads().map(serials))
        };
        Joiner::new(units, buffer_bytes, is_grouped).flat_map(templates).collect()
    }

    #[test]
    fn records_join_within_the_buffer_wherever_units_begin() {
        let names = ["a 65", "b 65", "c 0", "a 129", "d 0", "e 0", "b 129", "b 2177"];
        let record_bytes = fixture::unit(&["a 0 1 * *"]).bytes.len() as u64;
        for size in 1..=names.len() {
            let joined = |records: u64| join(&names, size, records * record_bytes, false);
            assert_eq!(joined(6), [&[0, 3][..], &[1, 6, 7], &[2], &[4], &[5]], "{size}");
            assert_eq!(joined(3), [&[0, 3][..], &[1], &[2], &[4], &[5], &[6, 7]], "{size}");
        }
    }

    #[test]
    fn in_grouped_input_only_an_incomplete_template_waits() {
        let names = ["a 0", "b 65", "c 0", "a 0", "b 129"];
        assert_eq!(join(&names, 2, 1 << 20, true), [&[0][..], &[1, 4], &[2], &[3]]);
    }
}
