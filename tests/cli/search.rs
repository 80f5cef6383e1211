//! Seeded search against the exhaustive scan, and that against whole matrices.

use fastrand::Rng;

use crate::shell::{Sam, Shell};
use crate::simulate::{self, dna, mutate, reverse_complement};

fn best_two(record: &Sam) -> (i32, i32) {
    let (own, rival) = (record.number("AS"), record.number("XS"));
    (own.max(rival), own.min(rival))
}

#[test]
fn the_exhaustive_scan_finds_the_best_score_of_both_strands() {
    let shell = Shell::new();
    simulate::library(&shell, 11, 60);
    let contigs = shell.ok("grep -v '>' ref.fa");
    shell.write(
        "both.fa",
        String::from_iter(
            contigs
                .lines()
                .map(|bases| format!(">+\n{bases}\n>-\n{}\n", reverse_complement(bases))),
        ),
    );
    let optimum =
        shell.ok("swpipe pairwise -q --all --report score r1.fq both.fa | tail -n +2 | cut -f 3");
    shell.ok("samtools import -0 r1.fq -o unaligned.bam");
    let run = |backend: &str| {
        format!(
            "swpipe realign -q --no-PG -r ref.fa --exhaustive unaligned.bam --backend {backend}"
        )
    };
    for (record, optimum) in shell.records(&run("cpu")).iter().zip(optimum.lines()) {
        let optimum: i32 = optimum.parse().unwrap();
        assert_eq!(
            record.tag("AS"),
            (optimum >= 30).then(|| optimum.to_string()).as_deref(),
            "{record:?}"
        );
    }
    shell.same(&run("cpu"), &run("scalar"));
    shell.same(&run("cpu"), &run("opencl"));
}

#[test]
fn seeds_find_the_close_rivals_that_the_scan_finds() {
    let shell = simulate::aligned(12, 600);
    let run = |search: &str| {
        shell.records(&format!(
            "swpipe rescore -q -r ref.fa --fresh {search} bwa.sam | samtools view -F 0x904"
        ))
    };
    let pairs: Vec<_> = run("--exhaustive")
        .iter()
        .map(best_two)
        .zip(run("--search").iter().map(best_two))
        .collect();
    let close: Vec<_> =
        pairs.iter().filter(|((best, second), _)| *best >= 80 && best - second < 30).collect();
    let exact = close.iter().filter(|(truth, found)| truth == found).count();
    assert!(close.len() > 200 && exact * 100 >= close.len() * 95, "{exact} of {}", close.len());
}

#[test]
fn a_tandem_copy_in_the_same_window_is_a_rival() {
    let (shell, mut rng) = (Shell::new(), Rng::with_seed(13));
    let (unit, flank) = (dna(&mut rng, 31), dna(&mut rng, 300));
    let read = &unit.repeat(2)[..60];
    // The second copy starts 31 bases on, and ends in a base that does not match.
    let tandem = format!("{}{}", &unit.repeat(3)[..90], reverse_complement(&read[59..]));
    shell.write("ref.fa", format!(">one\n{flank}{tandem}{}\n", dna(&mut rng, 300)));
    shell.write("in.sam", format!("@SQ\tSN:one\tLN:691\nr\t0\tone\t301\t60\t60M\t*\t0\t0\t{read}\t*\tXA:Z:one,+332,60M,1;\n"));
    for flags in ["", "--fresh --search", "--fresh --exhaustive"] {
        assert_eq!(
            best_two(&shell.records(&format!("swpipe rescore -r ref.fa {flags} in.sam"))[0]),
            (60, 59),
            "{flags}"
        );
    }
}

#[test]
fn unaligned_pairs_come_out_aligned() {
    let shell = Shell::new();
    simulate::library(&shell, 14, 500);
    let line = "samtools import -1 r1.fq -2 r2.fq | swpipe realign -r ref.fa --search --stats stats.json | samtools view -f 2 -q 30";
    let records = shell.records(line);
    assert!(records.len() > 700, "{}", records.len());
    let first_contig = shell.ok("sed -n 2p ref.fa").trim().len();
    for record in records {
        let origin: usize = record.0[0].split_once('_').unwrap().1.parse().unwrap();
        let position = record.0[3].parse::<usize>().unwrap()
            + if record.0[2] == "two" { first_contig } else { 0 };
        assert!(position.abs_diff(origin) < 450, "{record:?}");
    }
    assert!(shell.stats("stats.json")["library"]["insert"][1].as_u64() < Some(700));
}

#[test]
fn a_stored_index_equals_a_fresh_one_and_a_wrong_one_is_refused() {
    let shell = simulate::aligned(15, 100);
    shell.ok("swpipe index ref.fa -o ref.swx");
    let run = |rest: &str| format!("swpipe rescore -q --no-PG bwa.sam {rest}");
    shell.same(&run("-r ref.fa --search"), &run("-r ref.fa --index ref.swx"));
    shell.ok("head -c -1 ref.swx > cut.swx; sed '2s/^./N/' ref.fa > edited.fa");
    shell.fails(&run("-r ref.fa --index cut.swx"), "cut off");
    shell.fails(&run("-r edited.fa --index ref.swx"), "another reference");
    shell.fails(&run("-r ref.fa --index ref.fa"), "not a swpipe index");
}

#[test]
fn the_index_does_not_depend_on_threads() {
    let (shell, mut rng) = (Shell::new(), Rng::with_seed(16));
    let bases = dna(&mut rng, 1_000_000);
    shell.write("ref.fa", format!(">a\n{bases}\n>b\n{}\n", mutate(&mut rng, &bases, 50)));
    shell.same("swpipe index -t 1 ref.fa -o - | cksum", "swpipe index -t 3 ref.fa -o - | cksum");
}

/// The fixture must never be built again: it stands for the files that users keep.
#[test]
fn an_index_of_format_1_still_opens() {
    let line = "cd \"$ROOT/tests\" && swpipe rescore -r cases/ref.fa --fresh --index fixtures/format1.swx cases/fresh.sam";
    assert_eq!(best_two(&Shell::new().records(line)[0]), (60, 55));
}
