//! A seeded genome with repeats, and reads from it.

use std::fmt::Write;

use fastrand::Rng;

use crate::shell::Shell;

pub fn dna(rng: &mut Rng, len: usize) -> String {
    (0..len).map(|_| rng.choice(['A', 'C', 'G', 'T']).unwrap()).collect()
}

pub fn reverse_complement(bases: &str) -> String {
    bases.chars().rev().map(|base| "ACGT".find(base).map_or('N', |at| b"TGCA"[at].into())).collect()
}

/// About one substitution in `rarity` bases, and a gap for every four of those.
pub fn mutate(rng: &mut Rng, bases: &str, rarity: u32) -> String {
    let (mut mutated, mut rest) = (String::new(), bases.chars());
    while let Some(base) = rest.next() {
        let len = rng.usize(1..7);
        match rng.u32(..8 * rarity) {
            0 => drop(rest.nth(len)),
            1 => mutated += &dna(rng, len),
            2 => mutated.push('N'),
            3..10 => mutated += &dna(rng, 1),
            _ => mutated.push(base),
        }
    }
    mutated
}

/// Unique stretches between diverged copies of one repeat, tandem repeats and runs of one base.
pub fn genome(rng: &mut Rng, pieces: usize) -> String {
    let repeat = dna(rng, 500);
    let mut piece = |index: usize| {
        let (rarity, period) = (rng.u32(20..300), rng.usize(1..90));
        let special = match index % 3 {
            0 => mutate(rng, &repeat, rarity),
            1 => reverse_complement(&mutate(rng, &repeat, rarity)),
            _ => {
                let tandem = dna(rng, period).repeat(4 + 20 / period);
                mutate(rng, &tandem, 60)
            }
        };
        dna(rng, 700) + &special
    };
    (0..pieces).map(&mut piece).collect()
}

/// Writes ref.fa, and `pairs` pairs of 100 bases to r1.fq and r2.fq. Some are noisy or chimeric.
pub fn library(shell: &Shell, seed: u64, pairs: usize) {
    let mut rng = Rng::with_seed(seed);
    let bases = genome(&mut rng, 18);
    let (first, second) = bases.split_at(bases.len() * 2 / 3);
    shell.write("ref.fa", format!(">one\n{first}\n>two\n{second}\n"));
    let mut files = [String::new(), String::new()];
    for pair in 0..pairs {
        let (start, insert) = (rng.usize(..bases.len() - 500), rng.usize(280..420));
        let mut ends = [
            bases[start..start + insert].to_owned(),
            reverse_complement(&bases[start..start + insert]),
        ];
        ends.rotate_left(pair % 2);
        for (file, end) in files.iter_mut().zip(ends) {
            let rarity = rng.choice([12, 60, 200, 200, 1000]).unwrap();
            let mut read = mutate(&mut rng, &end, rarity)[..100].to_owned();
            if rng.u8(..25) == 0 {
                read.replace_range(55.., &bases[rng.usize(..bases.len() - 45)..][..45]);
            }
            let quality: String = (0..100).map(|_| rng.char('#'..='I')).collect();
            writeln!(file, "@{pair}_{start}\n{read}\n+\n{quality}").unwrap();
        }
    }
    shell.write("r1.fq", &files[0]);
    shell.write("r2.fq", &files[1]);
}

/// A library aligned to bwa.sam, with XA and SA tags, and to minimap2.sam, with secondary records.
pub fn aligned(seed: u64, pairs: usize) -> Shell {
    let shell = Shell::new();
    library(&shell, seed, pairs);
    shell.ok("bwa index ref.fa && bwa mem ref.fa r1.fq r2.fq | samtools fixmate -O sam - bwa.sam");
    shell.ok("minimap2 -ax sr --secondary=yes ref.fa r1.fq r2.fq | samtools fixmate -O sam - minimap2.sam");
    shell
}
