//! The order of records: numbering them, bringing a template's records together, and putting them
//! back. Distances are in bytes of records, so nothing depends on where units begin.

mod join;
mod number;
mod order;
mod reach;
mod roster;
mod unit;

use anyhow::Result;

use self::join::Joiner;
pub(crate) use self::order::{Finished, Orderer};
pub(crate) use self::roster::Roster;
pub(crate) use self::unit::{Slot, Unit};

#[derive(Clone, Copy)]
pub(crate) struct Layout {
    pub buffer_bytes: u64,
    /// Templates stand together.
    pub is_grouped: bool,
    /// The input counts as sorted, up to its first descent, and records may move.
    pub keep_sorted: bool,
    /// A descent is an error.
    pub must_ascend: bool,
}

/// Makes each template's records ready to be processed together.
pub(crate) fn join(
    units: impl Iterator<Item = Result<Unit>>,
    layout: Layout,
) -> impl Iterator<Item = Result<Unit>> {
    let numbered = number::number(units, layout.keep_sorted, layout.must_ascend);
    let with_reach = reach::Reaches::new(numbered, layout.buffer_bytes, layout.keep_sorted);
    Joiner::new(with_reach, layout.buffer_bytes, layout.is_grouped)
}
