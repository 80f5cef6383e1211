//! The host side of cl/seeds.cl, which does what [`super::seeds`] does for many reads at once.

use anyhow::{Result, ensure};

use super::index::Index;
use super::seeds::{self, SeedHit, SeedHits};
use super::shape::{CHECK_BITS, GOLDEN, STEP};
use crate::device::{Argument::Memory as On, Argument::Word, GROUP, Memory, Queue, Session};
use crate::limits::MAX_SHORT_READ;
use crate::reference::Reference;
use crate::scoring::N;

const SOURCES: &[&str] = &[include_str!("../../cl/seeds.cl")];
/// A work group keeps a read's hits in local memory. A higher limit is left to the CPU.
pub(super) const MAX_LIMIT: usize = 512;
/// Each work group has its own hash table, of up to 400 KiB.
const MAX_GROUPS: usize = 512;
const READS_A_LAUNCH: usize = 8192;

/// The index's three sections, and the reference padded to whole words.
fn send_tables(queue: &mut Queue, index: &Index, reference: &Reference) -> Result<[Memory; 4]> {
    let ((buckets, positions, checks), padding) = (index.sections(), [N * 0x11; 8]);
    let mut tables: [Memory; 4] = Default::default();
    queue.upload(&mut tables[0], buckets)?;
    queue.upload(&mut tables[1], positions)?;
    queue.upload(&mut tables[2], checks)?;
    queue.upload_parts(&mut tables[3], reference.packed().chain([&padding[..]]))?;
    Ok(tables)
}

/// `None` if the device has no room for the tables. `limit` is at most `MAX_LIMIT`.
pub(super) fn hits(
    session: &mut Session,
    index: &Index,
    reference: &Reference,
    queries: &[[&[u8]; 2]],
    limit: usize,
) -> Result<Option<SeedHits>> {
    let words = reference.bases().div_ceil(16);
    let (buckets, positions, checks) = index.sections();
    let sizes = [size_of_val(buckets), size_of_val(positions), size_of_val(checks), 8 * words + 8];
    let defines = [
        ("GROUP", GROUP as u64),
        ("MAX_ROWS", MAX_SHORT_READ.next_power_of_two() as u64),
        ("MAX_LIMIT", MAX_LIMIT as u64),
        ("N", N.into()),
        ("STEP", STEP as u64),
        ("CHECK_BITS", CHECK_BITS.into()),
        ("GOLDEN", GOLDEN),
    ];
    let defines = defines.into_iter().chain(seeds::CONSTANTS);
    let program =
        session.build(SOURCES, defines.map(|(name, value)| (name, format!("{value:#x}"))))?;
    // An index fits one reference only, so it is the key for both.
    let send = |queue: &mut Queue| send_tables(queue, index, reference);
    let Some(tables) = session.resident(&index.bytes, &sizes, send)? else { return Ok(None) };

    let budget = limit * seeds::HITS_A_CANDIDATE;
    let scratch_words = 3 * budget + (4 * budget).next_power_of_two();
    let most_groups = (session.gpu.scratch_budget / (4 * scratch_words)).clamp(1, MAX_GROUPS);
    let (Session { queue, memory, .. }, mut hits) = (session, SeedHits::default());
    for queries in queries.chunks(READS_A_LAUNCH) {
        let (mut codes, mut spans) = (Vec::<u8>::new(), Vec::new());
        for [forward, _] in queries {
            spans.push([codes.len() as u32, forward.len() as u32]);
            codes.extend(*forward);
        }
        let groups = queries.len().min(most_groups);
        queue.upload(&mut memory.codes, &codes)?;
        queue.upload(&mut memory.queries, &spans)?;
        queue.upload(&mut memory.shapes, &[0u32; 2])?;
        queue.reserve(&mut memory.scratch, groups * 4 * scratch_words)?;
        queue.reserve(&mut memory.results, queries.len() * size_of::<[u32; 3]>())?;
        queue.reserve(&mut memory.paths, queries.len() * limit * size_of::<u64>())?;
        let arguments = [
            On(&tables[0]),
            On(&tables[1]),
            On(&tables[2]),
            On(&tables[3]),
            Word(words as u32),
            Word(positions.len() as u32),
            Word(index.shape.seed_len),
            Word(index.shape.bucket_bits),
            On(&memory.codes),
            On(&memory.queries),
            Word(queries.len() as u32),
            Word(limit as u32),
            On(&memory.shapes),
            On(&memory.scratch),
            Word(scratch_words as u32),
            On(&memory.results),
            On(&memory.paths),
        ];
        queue.launch(&program, "seed_hits", (groups, GROUP), &arguments)?;
        let summaries: Vec<[u32; 3]> = queue.download(&memory.results, queries.len())?;
        let total = summaries.iter().map(|[_, count, _]| *count as usize).sum();
        let found: Vec<u64> = queue.download(&memory.paths, total)?;
        let part = |&[first, count, _]: &[u32; 3]| first as usize..first as usize + count as usize;
        let parts = Vec::from_iter(summaries.iter().map(part));
        ensure!(parts.iter().all(|part| part.end <= total), "a kernel's results do not add up");
        let capped = summaries.iter().map(|&[.., is_capped]| is_capped != 0).collect();
        hits.append(SeedHits { all: found.into_iter().map(SeedHit).collect(), parts, capped });
    }
    Ok(Some(hits))
}
