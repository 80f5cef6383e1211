//! Numbers the records, and finds where sorted input stops being sorted.

use anyhow::{Result, bail};

use super::layout::Layout;
use super::reach;
use super::unit::Unit;

pub(crate) fn number(
    units: impl Iterator<Item = Result<Unit>>,
    layout: Layout,
) -> impl Iterator<Item = Result<Unit>> {
    let (mut serial, mut offset, mut last_key, mut is_sorted) = (0, 0, 0, layout.is_sorted);
    units.map(move |unit| {
        let mut unit = unit?;
        for (index, slot) in unit.slots.iter_mut().enumerate() {
            (slot.serial, slot.offset) = (serial, offset);
            (serial, offset) = (serial + 1, offset + slot.bytes.len() as u64);
            let key = slot.fields.sort_key();
            if key < std::mem::replace(&mut last_key, key) && std::mem::take(&mut is_sorted) {
                unit.descent = Some(index);
            }
            slot.reach = layout.reach.filter(|_| is_sorted).map(|bases| reach::of(key, bases));
        }
        if let Some((index, flag)) = unit.descent.zip(layout.needs_order) {
            let name = unit.name(index).unwrap_or_default().escape_ascii();
            bail!("{flag} needs input sorted by coordinate, but record {name} lies before the one ahead of it");
        }
        Ok(unit)
    })
}
