//! Messages on standard error, and how far a run has come.

mod gauge;
mod message;
mod meter;

pub(crate) use self::gauge::Gauge;
pub(crate) use self::message::{line, say};
pub(crate) use self::meter::Meter;
