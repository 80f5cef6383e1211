//! How far each record of sorted input may move, which bounds what the orderer must hold back.

use super::unit::Reach;
use crate::record::shifted_key;

/// The lowest keys are multiples of this, so that the orderer sorts in steps and not at each record.
const STEP: u64 = 512;

/// It depends on the position alone, so that no depth holds a change back.
pub(super) fn of(key: u64, bases: i64) -> Reach {
    let lowest = if key == u64::MAX { key } else { shifted_key(key, -bases) / STEP * STEP };
    [lowest, shifted_key(key, bases)]
}
