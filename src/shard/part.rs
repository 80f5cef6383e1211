//! The part of a file that the user asks for.

use std::fmt;
use std::ops::RangeInclusive;

use anyhow::{Context, Result, ensure};

use crate::header::{Header, first_word};
use crate::limits::MAX_SHARDS;
use crate::record::sort_key;

/// The sort keys of a stretch of the sorted order.
pub(crate) type Keys = RangeInclusive<u64>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Part {
    /// Its text can only be read with the header at hand, since a contig's name may hold a colon.
    Region(String),
    /// The first is number 1.
    Shard { number: u64, count: u64 },
}

impl Part {
    pub fn shard(text: &str) -> Result<Self, String> {
        let numbers = text
            .split_once('/')
            .and_then(|(k, n)| Some((k.trim().parse().ok()?, n.trim().parse().ok()?)));
        let numbers =
            numbers.filter(|(number, count)| (1..=*count).contains(number) && *count <= MAX_SHARDS);
        let (number, count) =
            numbers.ok_or(format!("expected K/N, with K from 1 to N and N up to {MAX_SHARDS}"))?;
        Ok(Self::Shard { number, count })
    }

    pub fn flag(&self) -> &'static str {
        if matches!(self, Self::Region(_)) { "--region" } else { "--shard" }
    }
}

impl fmt::Display for Part {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Region(text) => f.write_str(text),
            Self::Shard { number, count } => write!(f, "{number}/{count}"),
        }
    }
}

/// Reads `CONTIG`, `CONTIG:START` or `CONTIG:START-END` as samtools does, and `*` for the records
/// with no position.
pub(super) fn keys_of_region(text: &str, header: &Header) -> Result<Keys> {
    if text == "*" {
        return Ok(u64::MAX..=u64::MAX);
    }
    let find = |name: &str| {
        let name = name
            .strip_prefix('{')
            .and_then(|rest| rest.strip_suffix('}'))
            .unwrap_or(name)
            .as_bytes();
        header.contigs.iter().position(|(known, _)| known == name || first_word(known) == name)
    };
    let (name, stretch) =
        text.rsplit_once(':').filter(|_| find(text).is_none()).unwrap_or((text, ""));
    let contig = find(name)
        .with_context(|| format!("--region names contig {name}, which the header lacks"))?
        as i32;
    let (start, end) = stretch.split_once('-').unwrap_or((stretch, ""));
    let number = |text: &str, absent: u64| match text {
        "" => Ok(absent),
        _ => text
            .replace(',', "")
            .parse()
            .ok()
            .with_context(|| format!("--region has '{text}' where a position belongs")),
    };
    let (start, end) = (number(start, 1)?, number(end, u64::MAX)?);
    ensure!((1..=end).contains(&start), "--region needs a START from 1 to END");
    let key = |position: u64| sort_key(contig, (position - 1).min(i32::MAX as u64) as i32);
    // A record on a contig may lack a position, and then comes first there.
    Ok(if start == 1 { sort_key(contig, -1) } else { key(start) }..=key(end))
}

#[test]
fn regions_are_read_as_samtools_reads_them() {
    let header = Header::new(b"", vec![(b"a".into(), 9000), (b"HLA:01:02".into(), 50)]);
    let keys = |text| keys_of_region(text, &header).ok();
    assert_eq!(keys("a:1,001-2000"), Some(sort_key(0, 1000)..=sort_key(0, 1999)));
    assert_eq!(keys("HLA:01:02"), Some(sort_key(1, -1)..=sort_key(1, i32::MAX)));
    assert_eq!(keys("HLA:01:02:7"), Some(sort_key(1, 6)..=sort_key(1, i32::MAX)));
    assert_eq!(["b", "a:0-5", "a:9-5", "a:x"].map(keys), [None, None, None, None]);
}
