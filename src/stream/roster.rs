//! Whether all records of a template have come.

use super::unit::Slot;
use crate::record::flag;

/// Counts a template's records against those that they speak of, for each segment.
#[derive(Clone, Copy, Default)]
pub(crate) struct Roster {
    seen: [bool; 4],
    pub primaries: [u32; 4],
    missing_parts: [i64; 4],
}

impl Roster {
    pub fn add(&mut self, slot: &Slot) {
        let segment = slot.fields.segment();
        self.seen[segment] = true;
        if slot.fields.is_primary() {
            self.primaries[segment] += 1;
            self.missing_parts[segment] += i64::from(slot.other_parts);
        } else if !slot.fields.has(flag::SECONDARY) || slot.other_parts > 0 {
            // bwa mem -M flags the other parts as secondary.
            self.missing_parts[segment] -= 1;
        }
    }

    /// Whether every primary and every part of a chimeric read is here.
    pub fn is_complete(&self) -> bool {
        let has_all = |segment: usize| {
            !self.seen[segment] || self.primaries[segment] > 0 && self.missing_parts[segment] <= 0
        };
        (0..4).all(has_all) && self.seen[1] == self.seen[2]
    }
}
