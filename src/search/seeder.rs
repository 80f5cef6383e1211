//! Seeds a round's reads, on a device where there is one that pays.

use std::time::{Duration, Instant};

use anyhow::Result;

use super::device;
use super::index::Index;
use super::seeds::{Prospects, Scratch};
use crate::align::device::Accelerator;
use crate::reference::Reference;

/// The CPU seeds this many reads before it asks again whether the device is ready.
const STINT: usize = 64;

pub(crate) struct Seeder {
    scratch: Scratch,
    accelerator: Accelerator,
}

impl Seeder {
    pub fn new(accelerator: Accelerator) -> Self {
        Self { scratch: Scratch::default(), accelerator }
    }

    /// The best `limit` prospects of each short query, given on both strands.
    pub fn prospects(
        &mut self,
        index: &Index,
        reference: &Reference,
        queries: &[[&[u8]; 2]],
        limit: usize,
    ) -> Result<Prospects> {
        let (mut prospects, suits_device) = (Prospects::default(), limit <= device::MAX_LIMIT);
        for (number, stint) in queries.chunks(STINT).enumerate() {
            let rest = &queries[number * STINT..];
            let launch =
                |session: &mut _| device::prospects(session, index, reference, rest, limit);
            if suits_device && let Some(found) = self.accelerator.run(launch)? {
                prospects.append(found);
                break;
            }
            let started = Instant::now();
            for &query in stint {
                self.scratch.add_prospects(index, reference, query, limit, &mut prospects);
            }
            // Each 200 MB that must first be sent puts the device off by as much again.
            let burden = 1 + index.as_bytes().len() / 200_000_000;
            if suits_device {
                self.accelerator.note_cpu_time(started.elapsed() / burden as u32);
            }
        }
        Ok(prospects)
    }

    pub fn device_time(&self) -> Duration {
        self.accelerator.device_time()
    }
}

#[test]
fn opencl_finds_the_same_prospects() {
    use crate::align::{BackendKind, Engine, Request};
    use crate::scoring::{N, extend_reverse_complement, graded};
    let mut rng = fastrand::Rng::with_seed(8);
    let mutated = |rng: &mut fastrand::Rng, codes: &[u8], rate: u8| {
        let edit = |&code: &u8| match rng.u8(..rate) {
            0 => vec![rng.u8(..=N)],
            1 if rng.u8(..4) == 0 => vec![code; rng.usize(..5)],
            _ => vec![code],
        };
        Vec::from_iter(codes.iter().flat_map(edit))
    };
    // Copies of copies, near and far and on both strands, so that seeds are of every rarity.
    let mut genome = Vec::from_iter((0..600).map(|_| rng.u8(..4)));
    while genome.len() < 150_000 {
        let (len, end) = (rng.usize(2..400), genome.len());
        let start = if rng.u8(..4) == 0 { end - len } else { rng.usize(..end.min(3000) - len) };
        let rate = rng.u8(10..);
        let copy = mutated(&mut rng, &genome[start..start + len], rate);
        genome.extend(copy.iter().cycle().take(if len < 20 { 300 } else { copy.len() }));
        if rng.u8(..4) == 0 {
            extend_reverse_complement(&mut genome, start..start + len);
        }
    }
    let letters = Vec::from_iter(genome.iter().map(|&code| b"ACGTN"[usize::from(code)]));
    let reference =
        Reference::from_text(&[b">a\n", &letters[..700], b"\n>b\n", &letters[700..]].concat());
    let index = Index::build(&reference, 1, &|_| ()).unwrap();
    let reads = Vec::from_iter((0..150).map(|number| {
        let len = [rng.usize(..40), 150, rng.usize(..1000)][number % 3];
        let start = [0, genome.len() - len].get(number % 20).copied();
        let start = start.unwrap_or_else(|| rng.usize(..genome.len() - len));
        let mut codes = mutated(&mut rng, &genome[start..start + len], 60);
        codes.truncate(1000);
        codes.iter_mut().filter(|_| number % 7 == 0).for_each(|code| *code = graded(*code, 30));
        let len = codes.len();
        extend_reverse_complement(&mut codes, 0..len);
        codes
    }));
    let queries =
        Vec::from_iter(reads.iter().map(|both| <[_; 2]>::from(both.split_at(both.len() / 2))));

    let [mut on_cpu, mut on_device] = [BackendKind::Cpu, BackendKind::Opencl].map(|kind| {
        Seeder::new(Engine::new(Request { kind, ..Request::default() }).unwrap().accelerator())
    });
    for limit in [1, 7, 60, 500] {
        let [want, got] = [&mut on_cpu, &mut on_device]
            .map(|seeder| seeder.prospects(&index, &reference, &queries, limit).unwrap());
        assert!(got.cut == want.cut && want.cut > 0, "{} and {}", got.cut, want.cut);
        for (number, (wanted, part)) in want.parts.into_iter().zip(got.parts).enumerate() {
            assert_eq!(got.all[part], want.all[wanted], "read {number}, limit {limit}");
        }
    }
    assert!(on_device.device_time() > Duration::ZERO);
}
