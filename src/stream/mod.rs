//! The order of records: bringing a template's records together, and putting them back.

mod join;
mod lead;
mod order;

use std::hash::BuildHasher;
use std::ops::Range;

use anyhow::{Result, bail, ensure};
use memchr::memmem::Finder;

pub(crate) use self::join::{Joiner, Layout};
pub(crate) use self::lead::Lead;
pub(crate) use self::order::{Finished, Orderer};
use crate::pipeline::Buffer;
use crate::record::{self, Fields, Record, flag, lists};

/// The sort keys that a record of sorted input may take, both included.
pub(crate) type Reach = [u64; 2];

/// What the joiner knows of a record without touching its bytes.
#[derive(Clone)]
pub(crate) struct Slot {
    pub bytes: Range<usize>,
    /// Its place in the input.
    pub serial: u64,
    /// `None` unless the input counts as sorted here.
    pub reach: Option<Reach>,
    pub fields: Fields,
    name_hash: u64,
    /// Whether the record before it in its unit has the same name.
    follows: bool,
    /// The entries in its SA tag.
    other_parts: u32,
    /// The next slot of its template.
    next: Option<u32>,
    is_head: bool,
    /// The stretch of sorted input that it lies in.
    cell: Option<u64>,
}

/// A batch of records. Joining moves each template's records to the unit of its first.
pub(crate) struct Unit {
    pub bytes: Buffer,
    pub slots: Vec<Slot>,
    /// Whether sorted input stops being sorted here.
    pub descends: bool,
}

impl Unit {
    /// Checks the frame of each record. `contigs` is the number in the header.
    pub fn survey(bytes: Buffer, contigs: usize) -> Result<Self> {
        let (mut slots, mut start, mut previous) = (Vec::with_capacity(bytes.len() / 200), 0, None);
        let sa = Finder::new("SAZ");
        for framed in record::split(&bytes) {
            let record = match (Record::parse(framed), previous.map(<[u8]>::escape_ascii)) {
                (Some(record), _) => record,
                (None, Some(name)) => bail!("the record after {name} is corrupt"),
                (None, None) => bail!("a record is corrupt"),
            };
            let (fields, name) = (record.fields, record.name());
            let known = |contig: i32| (-1..contigs as i64).contains(&contig.into());
            ensure!(
                known(fields.contig) && known(fields.mate_contig),
                "record {} is on a contig that the header lacks",
                name.escape_ascii()
            );
            let parts = sa
                .find(record.tags().rest)
                .and_then(|_| record.tags().find(|tag| tag.name() == *b"SA")?.text());
            slots.push(Slot {
                bytes: start..start + framed.len(),
                serial: 0,
                reach: None,
                fields,
                name_hash: rustc_hash::FxBuildHasher.hash_one(name),
                follows: previous.replace(name) == Some(name),
                other_parts: parts.map_or(0, |list| lists::entries(list).count() as u32),
                next: None,
                is_head: false,
                cell: None,
            });
            start += framed.len();
        }
        Ok(Self { bytes, slots, descends: false })
    }

    #[inline]
    pub fn record(&self, slot: &Slot) -> Option<Record<'_>> {
        Record::parse(&self.bytes[slot.bytes.clone()])
    }

    fn name(&self, slot: usize) -> Option<&[u8]> {
        Some(self.record(&self.slots[slot])?.name())
    }

    /// The first slot of each template, in input order.
    pub fn heads(&self) -> impl Iterator<Item = usize> {
        (0..self.slots.len()).filter(|&slot| self.slots[slot].is_head)
    }

    pub fn template(&self, head: usize) -> impl Iterator<Item = &Slot> {
        let next = |slot: &&Slot| Some(&self.slots[slot.next? as usize]);
        std::iter::successors(Some(&self.slots[head]), next)
    }
}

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
