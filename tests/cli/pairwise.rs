//! `pairwise` against parasail.

use fastrand::Rng;

use crate::shell::Shell;
use crate::simulate::{dna, mutate};

fn fasta(sequences: &[String]) -> String {
    sequences.iter().enumerate().map(|(index, letters)| format!(">s{index}\n{letters}\n")).collect()
}

/// Writes q.fa and t.fa: every query with every target, pair by pair. Also writes each list alone.
fn all_pairs(shell: &Shell, queries: &[String], targets: &[String]) {
    let (left, right): (Vec<_>, Vec<_>) = queries
        .iter()
        .flat_map(|query| targets.iter().map(move |target| (query.clone(), target.clone())))
        .unzip();
    for (name, sequences) in
        [("q.fa", &left[..]), ("t.fa", &right), ("queries.fa", queries), ("targets.fa", targets)]
    {
        shell.write(name, fasta(sequences));
    }
}

fn agrees_with_parasail(shell: &Shell, ours: &str, theirs: &str) {
    for (mode, routine) in
        [("local", "sw"), ("semi-global", "sg_dx"), ("global", "nw"), ("overlap", "sg")]
    {
        let parasail = format!(
            "parasail_aligner -x -a {routine} {theirs} -q queries.fa -f targets.fa -g scores.csv <&- > /dev/null"
        );
        let scores = format!("{parasail} && sort -t , -k 1,1n -k 2,2n scores.csv | cut -d , -f 5");
        let run = |rest: &str| format!("swpipe pairwise -q {ours} --mode {mode} q.fa t.fa {rest}");
        shell.same(&scores, &run("--report score | tail -n +2 | cut -f 3"));
        shell.same(&run("--backend scalar"), &run("--backend cpu"));
        let all = format!("swpipe pairwise -q {ours} --mode {mode} --all queries.fa targets.fa");
        let best_two = run(
            "| awk 'NR > 1 { print int((NR - 2) / 12), $3 }' | sort -k 1,1n -k 2,2nr | awk 'NR % 12 == 1 || NR % 12 == 2 { print $2 }'",
        );
        shell.same(&best_two, &format!("{all} | awk 'NR > 1 {{ print $3; print $10 }}'"));
    }
}

#[test]
fn dna_scores_equal_parasails() {
    let (shell, mut rng) = (Shell::new(), Rng::with_seed(31));
    let ancestor = dna(&mut rng, 900);
    let mut related = |index: usize| {
        mutate(&mut rng, &ancestor[7 * index..][..20 + 60 * index], 20).replace('N', "A")
    };
    all_pairs(
        &shell,
        &Vec::from_iter((0..10).map(&mut related)),
        &Vec::from_iter((0..12).map(&mut related)),
    );
    agrees_with_parasail(&shell, "", "-d -M 1 -X 4 -o 7 -e 1");
}

#[test]
fn ednafull_scores_equal_parasails() {
    let (shell, mut rng) = (Shell::new(), Rng::with_seed(33));
    let ancestor = dna(&mut rng, 400);
    let mut related = |index: usize| {
        let bases = mutate(&mut rng, &ancestor[20 * index..][..160], 20);
        let blur = |base| {
            if rng.u8(..5) == 0 { char::from(rng.choice(*b"SWRYKMBVHDNU").unwrap()) } else { base }
        };
        String::from_iter(bases.chars().map(blur))
    };
    all_pairs(
        &shell,
        &Vec::from_iter((0..12).map(&mut related)),
        &Vec::from_iter((0..12).map(&mut related)),
    );
    agrees_with_parasail(&shell, "--matrix EDNAFULL --gap-open 9", "-m dnafull -o 10 -e 1");
}

#[test]
fn protein_scores_equal_parasails() {
    let (shell, mut rng) = (Shell::new(), Rng::with_seed(32));
    let mut residues = |len: usize| {
        String::from_iter(
            (0..len).map(|_| char::from(rng.choice(*b"ARNDCQEGHILKMFPSTWYVBZX").unwrap())),
        )
    };
    let domain = residues(120);
    let mut related =
        |index: usize| residues(1 + 9 * index) + &domain[5 * index..] + &residues(30 * (index % 3));
    all_pairs(
        &shell,
        &Vec::from_iter((0..6).map(&mut related)),
        &Vec::from_iter((0..12).map(&mut related)),
    );
    agrees_with_parasail(&shell, "--protein", "-m blosum62 -o 12 -e 1");
    agrees_with_parasail(
        &shell,
        "--matrix \"$ROOT/matrices/PAM250\" --gap-open 9 --gap-extend 2",
        "-m pam250 -o 11 -e 2",
    );
}

#[test]
fn empty_sequences_and_saved_files_work() {
    let shell = Shell::new();
    shell.write("q.fa", "\u{feff}\r\n>none\r\n>some text\r\nac\r\n\r\ngu\r\n>last");
    shell.write("t.fq", "@a\nACGT\n+\nIIII\n@b\nACGT\n+\nIIII\n@c\n\n+\n\n");
    let rows = |mode: &str| {
        shell.ok(&format!(
            "gzip < t.fq | swpipe pairwise --mode {mode} q.fa - | tail -n +2 | tr '\\t' ' '"
        ))
    };
    assert_eq!(rows("local"), "none a 0 0 0 0 0 *\nsome b 4 4 4 1 1 4M\nlast c 0 0 0 0 0 *\n");
    assert_eq!(rows("global"), "none a -10 0 4 0 1 4D\nsome b 4 4 4 1 1 4M\nlast c 0 0 0 0 0 *\n");
}

#[test]
fn the_other_formats_tell_the_same_alignment() {
    let shell = Shell::new();
    shell.write("q.fa", ">q\nTTGATTACAGGCT\n");
    shell.write("t.fa", ">t\nCCGATTACTTAGGCTAA\n");
    let run =
        |format: &str| format!("swpipe pairwise --match 2 --gap-open 2 q.fa t.fa -O {format}");
    assert_eq!(
        shell.ok(&run("paf")),
        "q\t13\t2\t13\t+\tt\t17\t2\t15\t11\t13\t255\tNM:i:2\tAS:i:18\tcg:Z:6M2D5M\n"
    );
    assert_eq!(
        shell.ok(&run("sam | samtools view")),
        "q\t0\tt\t3\t255\t2S6M2D5M\t*\t0\t0\tTTGATTACAGGCT\t*\tNM:i:2\tAS:i:18\n"
    );
    let pretty = "q against t: score 18, 11 of 13 columns equal\n\nquery   3 GATTAC--AGGCT 13\n          ||||||  |||||\ntarget  3 GATTACTTAGGCT 15\n\n";
    assert_eq!(shell.ok(&run("pretty")), pretty);
}

#[test]
fn bad_input_names_the_record_and_the_flag() {
    let shell = Shell::new();
    shell.write("two.fa", ">a\nACGT\n>b\nACGT\n");
    shell.write("three.fa", ">a\nACGT\n>b\nACGT\n>third\nMKLE\n");
    shell.write("digit.fa", ">odd\nMK1\n");
    shell.fails(
        "swpipe pairwise two.fa three.fa",
        "goes on with third: to meet every target with every query, use --all",
    );
    shell.fails(
        "swpipe pairwise three.fa three.fa",
        "record third: letter 3, 'L', is no DNA base: for proteins, use --protein",
    );
    shell.fails(
        "swpipe pairwise --protein digit.fa digit.fa",
        "record odd: letter 3, '1', is not in the matrix",
    );
    shell.write("wrapped.fq", "@a\nAC\nGT\n+\nII\nII\n");
    shell.fails("swpipe pairwise wrapped.fq two.fa", "FASTQ has four lines a record");
    shell.fails("swpipe pairwise --matrix two.fa two.fa two.fa", "two.fa: a matrix starts with");
}

#[test]
fn two_outputs_cannot_name_one_file() {
    let shell = Shell::new();
    shell.write("in.fa", ">a\nACGT\n");
    shell.ok(
        "mkdir d; touch old; ln old hard; ln -s old soft; ln -s ../new d/dangling; ln -s . here",
    );
    let run = |outputs: &str| shell.run(&format!("swpipe pairwise in.fa in.fa {outputs}"));
    for outputs in [
        "-o new --stats ./new",
        "-o new --stats d/../here/new",
        "-o new --stats d/dangling",
        "-o old --stats hard",
        "-o soft --stats \"$PWD/old\"",
        "--stats -",
        "--stats /dev/stdout",
        "-o /dev/fd/1 --stats -",
        "--stats hard > old",
    ] {
        let outcome = run(outputs);
        assert!(outcome.status == 2 && outcome.stderr.contains("same place"), "{outputs}");
    }
    shell.ok("test ! -e new && test ! -s old");
    for outputs in [
        "-o /dev/null --stats /dev/null",
        "-o new --stats d/new",
        "-o old --stats -",
        "--stats /dev/stderr",
    ] {
        assert_eq!(run(outputs).status, 0, "{outputs}");
    }
}

#[test]
fn an_ignored_flag_gets_a_warning() {
    let shell = Shell::new();
    shell.write("in.fa", ">a\nACGT\n");
    let run = |flags: &str| shell.run(&format!("swpipe pairwise -q in.fa in.fa {flags}"));
    for (ignored, with) in [
        ("--device 0", "--backend cpu"),
        ("--device 0", "--backend scalar"),
        ("--simd sse2", "--backend scalar"),
        ("--protein", "--matrix PAM30"),
    ] {
        let (outcome, flag) =
            (run(&format!("{ignored} {with}")), ignored.split(' ').next().unwrap());
        assert!(
            outcome.status == 0 && outcome.stderr.contains(&format!("warning: {flag} is ignored")),
            "{outcome:?}"
        );
        assert_eq!(run(with).stderr, "");
    }
}

#[test]
fn an_output_replaces_no_matrix_and_takes_no_false_name() {
    let shell = Shell::new();
    shell.write("in.fa", ">a\nACGT\n");
    shell.ok("cp \"$ROOT/matrices/PAM30\" m");
    for flag in ["-o", "--stats"] {
        shell.fails(&format!("swpipe pairwise in.fa in.fa --matrix m {flag} ./m"), "is an input");
    }
    shell.ok("cmp m \"$ROOT/matrices/PAM30\"");
    for name in ["out.bam", "out.CRAM", "out.tsv.xz"] {
        assert_eq!(
            shell.run(&format!("swpipe pairwise in.fa in.fa -o {name}")).status,
            2,
            "{name}"
        );
    }
}

#[test]
fn fastq_may_end_in_white_space_and_input_may_be_empty() {
    let shell = Shell::new();
    shell.write("clean.fq", "@a\nACGT\n+\nIIII\n");
    for end in ["  ", " \t\n", "\n \r\n\n "] {
        shell.write("spaced.fq", format!("@a\nACGT\n+\nIIII\n{end}"));
        shell.same("swpipe pairwise clean.fq clean.fq", "swpipe pairwise spaced.fq spaced.fq");
    }
    shell.ok("sed 's/$/\\r/' clean.fq > crlf.fq");
    shell.same("swpipe pairwise clean.fq clean.fq", "swpipe pairwise crlf.fq crlf.fq");
    assert_eq!(shell.ok("swpipe pairwise /dev/null clean.fq").lines().count(), 1);
}

#[test]
fn endless_targets_are_refused_under_a_memory_cap() {
    let shell = Shell::new();
    shell.write("q.fa", ">q\nACGT\n");
    shell.write("line", "A".repeat(100_000));
    let run = |cap: u32, targets: &str| {
        format!("ulimit -v {cap}; swpipe pairwise -t 1 --all q.fa <({targets} 2> /dev/null)")
    };
    let records = "yes \">t\n$(cat line)\"";
    shell.fails(&run(8_000_000, records), "past the limit of 2 GiB");
    shell.fails(&run(2_000_000, records), "not enough memory");
    shell.fails(&run(4_000_000, "echo '>t'; yes $(cat line)"), "past the limit of 256 MiB");
}

#[test]
fn blosum80_comes_in_both_scales() {
    let shell = Shell::new();
    let residues = Vec::from_iter("ARNDCQEGHILKMFPSTWYVBJZX*".chars().map(String::from));
    all_pairs(&shell, &residues, &residues);
    let run = |matrix: &str| format!("swpipe pairwise --mode global q.fa t.fa --matrix {matrix}");
    shell.same(&run("/usr/share/ncbi/data/BLOSUM80"), &run("BLOSUM80-BLAST"));
    all_pairs(&shell, &residues[..20], &residues[8..20]);
    agrees_with_parasail(&shell, "--matrix BLOSUM80", "-m blosum80 -o 12 -e 1");
}
