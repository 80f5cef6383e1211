//! Sort keys, which ascend in coordinate order. Records with no contig come last.

#[inline]
pub(crate) fn sort_key(contig: i32, position: i32) -> u64 {
    if contig < 0 {
        u64::MAX
    } else {
        (contig as u64) << 32 | u64::from(position.wrapping_add(1) as u32)
    }
}

/// The contig and position. A key between two contigs stands for the end of the first.
pub(crate) fn place_of_key(key: u64) -> Option<(i32, i32)> {
    Some((i32::try_from(key >> 32).ok()?, (i64::from(key as u32) - 1).min(i32::MAX.into()) as i32))
}

/// The key so many bases further along the same contig, as far as that goes.
pub(crate) fn shifted_key(key: u64, bases: i64) -> u64 {
    let on_contig = (i64::from(key as u32) + bases).clamp(0, u32::MAX.into());
    if key == u64::MAX { key } else { key >> 32 << 32 | on_contig as u64 }
}
