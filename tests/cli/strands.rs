//! `pairwise` on both strands, and with several targets for a query.

use fastrand::Rng;

use crate::shell::Shell;
use crate::simulate::{dna, mutate, reverse_complement};

const ON_POCL: &str = "--device $(swpipe devices | awk '/Portable/ { print $2 }')";
const TARGETS: usize = 9;

fn fasta<'a>(records: impl Iterator<Item = (usize, &'a String)>) -> String {
    records.map(|(index, letters)| format!(">s{index}\n{letters}\n")).collect()
}

/// Writes targets.fa, and reads of them in forward.fa, in reverse.fa, and on either strand in mixed.fa.
fn reads() -> Shell {
    let (shell, mut rng) = (Shell::new(), Rng::with_seed(61));
    let ancestor = dna(&mut rng, 200);
    let mut targets = Vec::from_iter((3..TARGETS).map(|_| mutate(&mut rng, &ancestor, 30)));
    targets.extend([String::new(), targets[0].clone(), reverse_complement(&targets[1])]);
    let mut forward =
        Vec::from_iter((0..20).map(|at| mutate(&mut rng, &ancestor[5 * at..][..90], 40)));
    forward.extend(["".into(), "NN".into(), dna(&mut rng, 50)]);
    let reverse = Vec::from_iter(forward.iter().map(|read| reverse_complement(read)));
    let mixed = (0..forward.len()).map(|at| (at, &[&forward, &reverse][at % 2][at]));
    shell.write("mixed.fa", fasta(mixed));
    shell.write("one.fa", format!(">one\n{ancestor}\n"));
    for (name, records) in [("forward", &forward), ("reverse", &reverse), ("targets", &targets)] {
        shell.write(&format!("{name}.fa"), fasta(records.iter().enumerate()));
    }
    shell
}

fn rows(shell: &Shell, arguments: &str) -> Vec<Vec<String>> {
    let text = shell.ok(&format!("swpipe pairwise {arguments}"));
    text.lines().skip(1).map(|line| line.split('\t').map(String::from).collect()).collect()
}

fn score(row: &[String]) -> i32 {
    row[2].parse().unwrap()
}

/// Each query's row on the better of two runs on one strand.
fn better_strand(shell: &Shell, arguments: &str) -> Vec<Vec<String>> {
    let [forward, reverse] =
        ["forward", "reverse"].map(|name| rows(shell, &format!("{name}.fa {arguments}")));
    let better =
        |(forward, reverse): (Vec<String>, Vec<String>)| match score(&reverse) > score(&forward) {
            true => [reverse, vec!["-".into()]].concat(),
            false => [forward, vec!["+".into()]].concat(),
        };
    forward.into_iter().zip(reverse).map(better).collect()
}

#[test]
fn the_top_targets_are_the_best_of_all_pairs_on_either_strand() {
    let shell = reads();
    for flags in ["", "--mode overlap", "--mode global", "--matrix EDNAFULL"] {
        let by_target = Vec::from_iter((0..TARGETS).map(|target| {
            shell.ok(&format!("grep -A 1 -x '>s{target}' targets.fa > t.fa"));
            let wanted = better_strand(&shell, &format!("t.fa {flags}"));
            assert_eq!(rows(&shell, &format!("forward.fa t.fa {flags} --strand both")), wanted);
            wanted
        }));
        for (top, least) in [(1, -9999), (3, 60), (50, 0)] {
            let mut wanted = Vec::new();
            for query in 0..by_target[0].len() {
                let mut ranking = Vec::from_iter(by_target.iter().map(|rows| &rows[query]));
                ranking.retain(|row| score(row) >= least);
                ranking.sort_by_key(|row| -score(row));
                for (place, row) in ranking.iter().enumerate().take(top) {
                    let none = ["*".into(), "0".into()];
                    let next = ranking.get(place + 1).map_or(&none[..], |next| &next[1..3]);
                    wanted.push([&row[..8], next, &row[8..]].concat());
                }
            }
            for backend in ["--backend scalar", "--backend cpu", ON_POCL] {
                let run = format!(
                    "forward.fa targets.fa {flags} --strand both --all --top {top} --min-score {least} {backend}"
                );
                assert_eq!(rows(&shell, &run), wanted, "{run}");
            }
        }
    }
}

#[test]
fn a_reverse_query_is_told_alike_in_every_format() {
    let shell = Shell::new();
    shell.write("q.fq", "@q\nAGCCTGTAATCAR\n+\nABCDEFGHIJKLM\n");
    shell.write("t.fa", ">t\nCCGATTACTTAGGCTAA\n>u\nGTAATC\n");
    let run = |rest: &str| {
        let flags = "--match 2 --gap-open 2 --strand both --all --top 2";
        shell.ok(&format!("swpipe pairwise q.fq t.fa {flags} {rest} | tr '\\t' ' '"))
    };
    assert_eq!(
        run("--report full"),
        "query target score query_end target_end query_start target_start cigar second_target \
         second_score strand identity mismatches gaps query_length target_length\n\
         q t 18 13 15 3 3 6M2D5M u 12 - 0.8462 0 2 13 17\nq u 12 11 6 6 1 6M * 0 + 1.0000 0 0 13 6\n"
    );
    assert!(
        run("-O paf")
            .starts_with("q 13 0 11 - t 17 2 15 11 13 255 NM:i:2 AS:i:18 XS:i:12 cg:Z:6M2D5M\n")
    );
    assert_eq!(
        run("-O sam | samtools view"),
        "q 16 t 3 255 2S6M2D5M * 0 0 YTGATTACAGGCT MLKJIHGFEDCBA NM:i:2 AS:i:18 XS:i:12\n\
         q 256 u 1 255 5S6M2S * 0 0 AGCCTGTAATCAR ABCDEFGHIJKLM NM:i:0 AS:i:12\n"
    );
    assert!(run("-O pretty").starts_with("q (reverse complement) against t: score 18"));
}

#[test]
fn reversed_queries_get_a_warning() {
    let shell = reads();
    let warns = |arguments: &str| {
        let outcome = shell.run(&format!("swpipe pairwise {arguments}"));
        assert_eq!(outcome.status, 0, "{outcome:?}");
        outcome.stderr.contains("use --strand both")
    };
    for arguments in
        ["one.fa", "one.fa --all", "forward.fa --mode global", "one.fa --matrix EDNAFULL"]
    {
        assert!(warns(&format!("mixed.fa {arguments}")), "{arguments}");
        assert!(!warns(&format!("forward.fa {arguments}")), "{arguments}");
    }
    for flags in ["--strand forward", "--strand both", "--protein"] {
        assert!(!warns(&format!("mixed.fa one.fa {flags}")), "{flags}");
    }
}

#[test]
fn a_threshold_works_on_pairs_and_senseless_flags_are_refused() {
    let shell = reads();
    shell.same(
        "swpipe pairwise forward.fa one.fa | awk 'NR == 1 || $3 >= 75'",
        "swpipe pairwise forward.fa one.fa --min-score 75",
    );
    for (flags, status, words) in [
        ("--top 2", 2, "--all"),
        ("--all --top 0", 2, "--top"),
        ("--protein --strand both", 2, "needs DNA"),
        ("--report full -O paf", 0, "--report full is ignored"),
        ("--matrix EDNAFULL -O sam", 0, "queries in"),
    ] {
        let outcome = shell.run(&format!("swpipe pairwise one.fa one.fa {flags}"));
        assert!(outcome.status == status && outcome.stderr.contains(words), "{outcome:?}");
    }
}
