//! The bounded buffer that joins a template's records.
//!
//! A record joins the template of its name if that began less than a buffer's length earlier in
//! the input. In sorted input, a template that lacks a record waits for some bases too, since in a
//! deep pile a buffer is soon full.

use std::collections::VecDeque;
use std::collections::hash_map::Entry;
use std::ops::Range;

use anyhow::Result;
use rustc_hash::FxHashMap;

use super::layout::Layout;
use super::roster::Roster;
use super::unit::Unit;

/// A template that may still gain records.
struct Open {
    name_hash: u64,
    /// The offset of its first record in the input.
    offset: u64,
    /// The sort keys over which it waits for a missing record, whatever the bytes.
    awaited: Range<u64>,
    unit: usize,
    last_slot: usize,
    roster: Roster,
    has_deadline: bool,
}

impl Open {
    /// `oldest` is the lowest offset that is still in the buffer when a record with this key comes.
    fn has_expired(&self, oldest: u64, key: u64) -> bool {
        self.offset < oldest && (!self.awaited.contains(&key) || self.roster.is_complete())
    }
}

struct Held {
    unit: Unit,
    open_templates: usize,
}

pub(crate) struct Joiner<I> {
    input: Option<I>,
    layout: Layout,
    held: VecDeque<Held>,
    /// The number of units before those held.
    released: usize,
    /// The template of the last record.
    current: Option<Open>,
    waiting: FxHashMap<u64, Open>,
    /// The offset and name of each template that has waited, oldest first.
    deadlines: VecDeque<(u64, u64)>,
    /// The same for those that have left the buffer, and still wait.
    overdue: VecDeque<(u64, u64)>,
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
    pub fn new(input: I, layout: Layout) -> Self {
        let (held, released, current, waiting, deadlines, overdue) = Default::default();
        Self { input: Some(input), layout, held, released, current, waiting, deadlines, overdue }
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

    /// Closes the waiting template that began at `offset` if it has expired. Returns whether it waits on.
    fn expire(&mut self, (offset, name_hash): (u64, u64), oldest: u64, key: u64) -> bool {
        let Entry::Occupied(waiting) = self.waiting.entry(name_hash) else { return false };
        if waiting.get().offset != offset {
            return false;
        } else if !waiting.get().has_expired(oldest, key) {
            return true;
        }
        let unit = waiting.remove().unit;
        self.close(unit);
        false
    }

    /// Makes the open template that the record belongs to the current one, if it has any.
    fn find_template(&mut self, number: usize, index: usize) {
        let slot = &self.held[number - self.released].unit.slots[index];
        let (name_hash, follows, key) = (slot.name_hash, slot.follows, slot.fields.sort_key());
        let oldest = slot.offset.saturating_sub(self.layout.buffer_bytes);
        while let Some(deadline) = self.deadlines.pop_front_if(|(offset, _)| *offset < oldest) {
            if self.expire(deadline, oldest, key) {
                self.overdue.push_back(deadline);
            }
        }
        while let Some(&deadline) = self.overdue.front()
            && !self.expire(deadline, oldest, key)
        {
            self.overdue.pop_front();
        }
        if let Some(current) = &self.current {
            let has_expired = current.has_expired(oldest, key);
            if !has_expired && (follows || index == 0 && self.has_name_of(current, number, index)) {
                return;
            } else if has_expired || self.layout.is_grouped && current.roster.is_complete() {
                self.close(current.unit);
            } else if let Some(mut current) = self.current.take() {
                if current.offset < oldest {
                    self.overdue.push_back((current.offset, current.name_hash));
                } else if !std::mem::replace(&mut current.has_deadline, true) {
                    self.deadlines.push_back((current.offset, current.name_hash));
                }
                if let Some(namesake) = self.waiting.insert(current.name_hash, current) {
                    self.close(namesake.unit);
                }
            }
        }
        let is_its_own =
            |open: &Open| !open.has_expired(oldest, key) && self.has_name_of(open, number, index);
        let is_awaited = self.waiting.get(&name_hash).is_some_and(is_its_own);
        self.current = is_awaited.then(|| self.waiting.remove(&name_hash)).flatten();
    }

    fn join(&mut self, number: usize, index: usize) {
        self.find_template(number, index);
        let held = &mut self.held[number - self.released];
        let slot = &mut held.unit.slots[index];
        let Some(template) = &mut self.current else {
            let key = slot.fields.sort_key();
            (slot.is_head, held.open_templates) = (true, held.open_templates + 1);
            let template = self.current.insert(Open {
                name_hash: slot.name_hash,
                offset: slot.offset,
                awaited: key..key.saturating_add(if self.layout.is_sorted {
                    self.layout.mate_distance
                } else {
                    0
                }),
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
    fn join(names: &[&str], size: usize, layout: Layout) -> Vec<Vec<u64>> {
        let lines = Vec::from_iter(names.iter().map(|name| format!("{name} 1 * *")));
        let units = number(lines.chunks(size).map(|lines| Ok(fixture::unit(lines))), layout);
        let templates = |unit: Result<Unit>| {
            let unit = unit.unwrap();
            let serials = |head| Vec::from_iter(unit.template(head).map(|slot| slot.serial));
            Vec::from_iter(unit.heads().map(serials))
        };
        Joiner::new(units, layout).flat_map(templates).collect()
    }

    #[test]
    fn records_join_within_the_buffer_wherever_units_begin() {
        let names = ["a 65", "b 65", "c 0", "a 129", "d 0", "e 0", "b 129", "b 2177"];
        let record_bytes = fixture::unit(&["a 0 1 * *"]).bytes.len() as u64;
        for size in 1..=names.len() {
            let joined = |records: u64| {
                join(
                    &names,
                    size,
                    Layout { buffer_bytes: records * record_bytes, ..Layout::default() },
                )
            };
            assert_eq!(joined(6), [&[0, 3][..], &[1, 6, 7], &[2], &[4], &[5]], "{size}");
            assert_eq!(joined(3), [&[0, 3][..], &[1], &[2], &[4], &[5], &[6, 7]], "{size}");
        }
    }

    #[test]
    fn in_a_sorted_pile_a_mate_is_awaited_past_the_buffer() {
        let layout =
            Layout { buffer_bytes: 1, is_sorted: true, mate_distance: 9, ..Layout::default() };
        assert_eq!(
            join(&["a 65", "b 0", "a 129", "b 256", "a 256"], 2, layout),
            [&[0, 2][..], &[1], &[3], &[4]]
        );
    }

    #[test]
    fn in_grouped_input_only_an_incomplete_template_waits() {
        let names = ["a 0", "b 65", "c 0", "a 0", "b 129"];
        let layout = Layout { buffer_bytes: 1 << 20, is_grouped: true, ..Layout::default() };
        assert_eq!(join(&names, 2, layout), [&[0][..], &[1, 4], &[2], &[3]]);
    }
}
