//! Keeps the fields in which a record speaks of its mate true.

use std::ops::Range;

use super::rewrite::{Rewrite, Rewrites};
use crate::record::{Fields, flag};
use crate::template::RecordId;

/// A contig and a position.
type Place = (i32, i32);

fn place(fields: &Fields) -> Place {
    (fields.contig, fields.position)
}

fn mate_place(fields: &Fields) -> Place {
    (fields.mate_contig, fields.mate_position)
}

pub(super) fn update(rewrites: &mut Rewrites) {
    match Vec::from_iter(rewrites.ids.iter().take(2))[..] {
        [a, b] if rewrites.template.is_lifted_pair => {
            (rewrites[a].mate, rewrites[b].mate) = (Some(b), Some(a))
        }
        _ if rewrites.template.mates.is_some() => find_mates(rewrites),
        _ => return,
    }
    if !rewrites.iter().any(|rewrite| rewrite.is_replaced || rewrite.has_moved()) {
        return;
    }
    for id in rewrites.ids.iter() {
        if let Some(fields) = beside_mate(rewrites, &rewrites[id]) {
            rewrites[id].fields = fields;
        }
    }
    for id in rewrites.ids.iter() {
        if let Some(mate) = rewrites.mate_of(&rewrites[id]) {
            rewrites[id].fields = facing(&rewrites[id], mate);
        }
    }
}

/// Tells each record which its mate fields speak of: a secondary that speaks of it in turn, or else
/// the mate's primary.
fn find_mates(rewrites: &mut Rewrites) {
    let (mut primaries, mut secondaries) = ([None; 4], Vec::new());
    for id in rewrites.ids.iter() {
        let (fields, old) = (&rewrites[id].fields, rewrites[id].old_fields());
        if fields.is_primary() {
            primaries[fields.segment()].get_or_insert(id);
        }
        if old.has(flag::SECONDARY) {
            secondaries.push((fields.segment(), place(old), mate_place(old), id));
        }
    }
    secondaries.sort_unstable();
    for id in rewrites.ids.iter() {
        let (own, old) = (&rewrites[id], rewrites[id].old_fields());
        let segment @ (1 | 2) = 3 - own.fields.segment() else { continue };
        let Some(primary) = primaries[segment] else { continue };
        let may_pair_otherwise = own.fields.has(flag::SECONDARY)
            && !own.has_moved()
            && !own.fields.has(flag::MATE_UNMAPPED);
        let wanted = (segment, mate_place(old));
        let first_from = |back: Place| {
            let from =
                secondaries.partition_point(|other| ((other.0, other.1), other.2) < (wanted, back));
            secondaries.get(from).filter(|other| (other.0, other.1) == wanted)
        };
        let old_primary: RecordId = rewrites[primary].outcome.swapped_with.unwrap_or(primary);
        rewrites[id].mate = Some(match first_from(place(old)) {
            _ if !may_pair_otherwise => primary,
            Some(&(_, _, back, other)) if back == place(old) => other,
            _ if mate_place(old) == place(rewrites[old_primary].old_fields()) => primary,
            _ => match first_from((i32::MIN, i32::MIN)) {
                Some(&(.., other)) => other,
                None => continue,
            },
        });
    }
}

/// An unmapped read stands at its mate's position (SAM specification 2.4), and so follows it.
fn beside_mate(rewrites: &Rewrites, own: &Rewrite) -> Option<Fields> {
    let mate = rewrites.mate_of(own).filter(|_| own.fields.has(flag::UNMAPPED))?;
    let old = mate.outcome.swapped_with.map_or(mate, |demoted| &rewrites[demoted]).old_fields();
    let beside =
        Fields { contig: mate.fields.contig, position: mate.fields.position, ..own.fields };
    (place(&own.fields) == place(old) && own.input.slot.may_take(&beside)).then_some(beside)
}

/// The record's fields, brought up to date with its mate.
fn facing(own: &Rewrite, mate: &Rewrite) -> Fields {
    let (mut fields, old) = (own.fields, own.old_fields());
    if own.has_moved() || mate.has_moved() || place(&mate.fields) != place(mate.old_fields()) {
        (fields.mate_contig, fields.mate_position) = place(&mate.fields);
        fields.set(flag::MATE_UNMAPPED, mate.fields.has(flag::UNMAPPED));
        fields.set(flag::MATE_REVERSE, mate.fields.has(flag::REVERSE));
    }
    // Beside an unmapped mate, aligners write a secondary's own position.
    let named_itself = fields.has(flag::SECONDARY) && mate_place(old) == place(old);
    if mate.fields.has(flag::UNMAPPED) && named_itself && !own.has_moved() {
        fields.mate_position = fields.position;
    }
    let has_changed = |record: &Rewrite| {
        let [old, new] = record.spans();
        record.has_moved() || old != new
    };
    let has_one_sign = old.template_len.signum() * mate.old_fields().template_len.signum() > 0
        && (own.is_replaced || mate.is_replaced)
        && fields.is_primary();
    if (has_changed(own) || has_changed(mate) || has_one_sign)
        && (fields.is_primary() || fields.template_len != 0)
    {
        fields.template_len = template_len(own, mate);
    }
    fields
}

/// Between the outermost aligned bases, and positive for the mate that comes first.
fn template_len(own: &Rewrite, mate: &Rewrite) -> i32 {
    let is_unmapped = own.fields.has(flag::UNMAPPED) || mate.fields.has(flag::UNMAPPED);
    if is_unmapped || own.fields.contig != mate.fields.contig {
        return 0;
    }
    let [(start, end), (mate_start, mate_end)] = [own, mate].map(|record| {
        let len = record.spans()[1].map_or_else(|| record.input.record.span(), Range::len);
        (i64::from(record.fields.position), i64::from(record.fields.position) + len as i64)
    });
    let len = i32::try_from(end.max(mate_end) - start.min(mate_start)).unwrap_or(0);
    let order = |fields: &Fields| (fields.position, fields.has(flag::REVERSE), fields.segment());
    if order(&own.fields) < order(&mate.fields) { len } else { -len }
}
