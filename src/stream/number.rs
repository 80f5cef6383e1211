//! Numbers the records, and finds where sorted input stops being sorted.

use anyhow::{Result, bail};

use super::unit::Unit;

/// Marks the first descent if the input `is_sorted` so far, and refuses it if it `must_ascend`.
pub(super) fn number(
    units: impl Iterator<Item = Result<Unit>>,
    mut is_sorted: bool,
    must_ascend: bool,
) -> impl Iterator<Item = Result<Unit>> {
    let (mut serial, mut offset, mut last_key) = (0, 0, 0);
    units.map(move |unit| {
        let (mut unit, mut descent) = (unit?, None);
        for (index, slot) in unit.slots.iter_mut().enumerate() {
            (slot.serial, slot.offset) = (serial, offset);
            (serial, offset) = (serial + 1, offset + slot.bytes.len() as u64);
            let key = slot.fields.sort_key();
            if key < std::mem::replace(&mut last_key, key) {
                descent.get_or_insert(index);
            }
        }
        if let Some(index) = descent.filter(|_| must_ascend) {
            let name = unit.name(index).unwrap_or_default().escape_ascii();
            bail!(
                "--write-index needs input sorted by coordinate, but record {name} lies before the one ahead of it"
            );
        }
        unit.descent = descent.filter(|_| std::mem::take(&mut is_sorted));
        Ok(unit)
    })
}
