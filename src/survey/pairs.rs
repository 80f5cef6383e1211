//! The pairs that a library is learned from.

use crate::record::{Fields, Record, flag};
use crate::reduce::Orientation;

const CONFIDENT_MAPQ: u8 = 20;

/// The orientation and insert of each confident pair, from its leftmost mate.
pub(crate) fn confident_pairs<'a>(
    records: impl Iterator<Item = Record<'a>>,
) -> Vec<(Orientation, u32)> {
    let is_confident = |fields: &Fields| {
        let is_placed = fields.has(flag::PAIRED)
            && !fields.has(flag::UNMAPPED | flag::MATE_UNMAPPED)
            && fields.contig == fields.mate_contig;
        is_placed && fields.is_primary() && fields.template_len > 0 && fields.mapq >= CONFIDENT_MAPQ
    };
    let observe = |fields: Fields| match (fields.has(flag::REVERSE), fields.has(flag::MATE_REVERSE))
    {
        (false, true) => (Orientation::Fr, fields.template_len as u32),
        (true, false) => (Orientation::Rf, fields.template_len as u32),
        _ => (Orientation::Ff, fields.template_len as u32),
    };
    records.map(|record| record.fields).filter(is_confident).map(observe).collect()
}

/// Whether so many mates lie far apart that they are contacts, and not the ends of one fragment.
pub(super) fn are_contacts(records: &[Record]) -> bool {
    const ENOUGH: usize = 200;
    const FAR: u32 = 20_000;
    let is_confident = |fields: &&Fields| {
        fields.has(flag::PAIRED)
            && !fields.has(flag::UNMAPPED | flag::MATE_UNMAPPED)
            && fields.mate_contig >= 0
            && fields.is_primary()
            && fields.mapq >= CONFIDENT_MAPQ
    };
    let is_far = |fields: &&Fields| {
        !fields.has(flag::PROPER)
            && (fields.contig != fields.mate_contig
                || fields.position.abs_diff(fields.mate_position) > FAR)
    };
    let mates = records.iter().map(|record| &record.fields).filter(is_confident);
    let (all, far) = (mates.clone().count(), mates.filter(is_far).count());
    all >= ENOUGH && 5 * far >= 2 * all
}
