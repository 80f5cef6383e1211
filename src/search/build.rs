//! Builds the seed index in three parallel passes: count, scatter by leading hash bits, sort.
//! The result does not depend on the number of threads.

use anyhow::{Context, Result, ensure};
use memmap2::MmapMut;

use super::shape::{CHECK_BITS, MAX_BASES, STEP, Shape};
use crate::pipeline::in_parallel;
use crate::reference::Reference;

/// So many partitions keep each within a core's cache when it is sorted.
const PARTITION_BITS: u32 = 12;
/// The rest of a key then fits 32 bits.
const MAX_BUCKET_BITS: u32 = PARTITION_BITS + 32 - (CHECK_BITS + 1);
const BLOCK: usize = STEP << 18;

/// The bytes of an index, all but its header.
pub(super) fn sections(
    reference: &Reference,
    threads: usize,
    progress: &(dyn Fn(f64) + Sync),
) -> Result<(MmapMut, Shape)> {
    let bases = reference.bases();
    ensure!(bases <= MAX_BASES, "the reference is past the index's limit of {MAX_BASES} bases");
    let mut shape = Shape {
        // Odd, so that no seed is its own reverse complement, and long enough to be rare by chance.
        seed_len: if bases < 8_000_000 {
            15
        } else if bases < 500_000_000 {
            17
        } else {
            19
        },
        bucket_bits: (bases / STEP / 3).max(2).ilog2().min(MAX_BUCKET_BITS),
        entries: 0,
    };
    let partition_bits = PARTITION_BITS.min(shape.bucket_bits);
    let (partitions, rest_bits) =
        (1 << partition_bits, shape.bucket_bits - partition_bits + CHECK_BITS + 1);
    let share = bases.div_ceil(threads).next_multiple_of(BLOCK);
    let slices = || (0..bases).step_by(share).map(|start| start..bases.min(start + share));
    let scan = move |slice: std::ops::Range<usize>, visit: &mut dyn FnMut(u32, u64)| {
        let mut codes = Vec::new();
        for start in slice.step_by(BLOCK) {
            codes.clear();
            reference.decode_offsets(
                start..bases.min(start + BLOCK + shape.seed_len as usize - 1),
                &mut codes,
            );
            shape.each_seed(&codes, |at, key| {
                if at % STEP == 0 {
                    visit(((start + at) / STEP) as u32, key);
                }
            });
            progress(0.3 * BLOCK.min(bases - start) as f64 / bases as f64);
        }
    };

    let mut counts = vec![vec![0; partitions]; slices().count()];
    in_parallel(threads, slices().zip(&mut counts), |(slice, counts)| {
        scan(slice, &mut |_, key| counts[(key >> rest_bits) as usize] += 1);
    })?;
    let sizes: Vec<usize> = (0..partitions)
        .map(|partition| counts.iter().map(|counts| counts[partition]).sum())
        .collect();
    shape.entries = sizes.iter().sum();

    const NO_MEMORY: &str = "not enough memory to build the index, which takes 4 bytes a base";
    let mut bytes = MmapMut::map_anon(shape.bytes()).context(NO_MEMORY)?;
    let mut rests = MmapMut::map_anon(4 * shape.entries + 4).context(NO_MEMORY)?;
    let rests: &mut [u32] = bytemuck::cast_slice_mut(&mut rests);
    let (buckets, positions, checks) = shape.split(&mut bytes);
    let run_sizes =
        || (0..partitions).flat_map(|partition| counts.iter().map(move |counts| counts[partition]));
    let mut runs: Vec<Vec<_>> = counts.iter().map(|_| Vec::new()).collect();
    for (index, (positions, rests)) in
        cut(positions, run_sizes()).zip(cut(rests, run_sizes())).enumerate()
    {
        runs[index % counts.len()].push(positions.iter_mut().zip(rests));
    }
    in_parallel(threads, slices().zip(runs), |(slice, mut runs)| {
        scan(slice, &mut |position, key| {
            if let Some((position_slot, rest_slot)) = runs[(key >> rest_bits) as usize].next() {
                (*position_slot, *rest_slot) = (position, (key & ((1 << rest_bits) - 1)) as u32);
            }
        });
    })?;

    let firsts = sizes.iter().scan(0, |next, size| Some(std::mem::replace(next, *next + size)));
    let sizes = || sizes.iter().copied();
    let entries = cut(positions, sizes()).zip(cut(rests, sizes())).zip(cut(checks, sizes()));
    let ends = buckets[1..].chunks_mut(1 << (shape.bucket_bits - partition_bits));
    in_parallel(
        threads,
        entries.zip(ends).zip(firsts),
        |((((positions, rests), checks), ends), first)| {
            let mut keys: Vec<u64> = rests
                .iter()
                .zip(&*positions)
                .map(|(&rest, &position)| u64::from(rest) << 32 | u64::from(position))
                .collect();
            keys.sort_unstable();
            for ((key, position), check) in keys.into_iter().zip(positions).zip(checks) {
                (*position, *check) = (key as u32, (key >> 32) as u16);
                ends[(key >> (32 + CHECK_BITS + 1)) as usize] += 1;
            }
            ends.iter_mut().fold(first as u32, |before, end| {
                *end += before;
                *end
            });
            progress(0.4 / partitions as f64);
        },
    )?;
    Ok((bytes, shape))
}

fn cut<T>(
    mut values: &mut [T],
    sizes: impl Iterator<Item = usize>,
) -> impl Iterator<Item = &mut [T]> {
    sizes.map_while(move |size| values.split_off_mut(..size))
}
