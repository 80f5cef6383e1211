//! The order of records: numbering them, bringing a template's records together, and putting them
//! back. Distances are in bytes of records, so nothing depends on where units begin.

mod join;
mod layout;
mod number;
mod order;
mod reach;
mod roster;
mod unit;

pub(crate) use self::join::Joiner;
pub(crate) use self::layout::Layout;
pub(crate) use self::number::number;
pub(crate) use self::order::{Finished, Orderer};
pub(crate) use self::roster::Roster;
pub(crate) use self::unit::{Slot, Unit};
