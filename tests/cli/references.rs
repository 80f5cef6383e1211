//! References with unusual letters.

use crate::shell::Shell;

const TO_RNA: &str = "sed '/>/!y/Tt/Uu/'";

#[test]
fn u_counts_as_t_in_the_reference_and_in_sam() {
    let shell = Shell::with_example();
    shell.ok(&format!("{TO_RNA} ref.fa > rna.fa"));
    shell.ok("awk -v OFS='\\t' '!/^@/ { gsub(/T/, NR % 2 ? \"U\" : \"u\", $10) } 1' aligned.sam > rna.sam");
    let run = |files: &str| format!("swpipe realign -q --no-PG --search -r {files}");
    for files in ["rna.fa aligned.sam", "ref.fa rna.sam", "rna.fa rna.sam"] {
        shell.same(&run("ref.fa aligned.sam"), &run(files));
    }
}

/// swpipe 0.1.0 built the fixture from `rna.fa`, and it must never be built again.
#[test]
fn an_index_from_when_u_was_no_base_still_gives_right_results() {
    let shell = Shell::new();
    shell.ok(&format!("cp \"$ROOT\"/tests/{{cases/{{ref.fa,fresh.sam}},fixtures/format1_rna.swx}} . && {TO_RNA} ref.fa > rna.fa"));
    let run = |rest: &str| format!("swpipe rescore -q --no-PG --fresh fresh.sam -r {rest}");
    let stored = run("rna.fa --index format1_rna.swx");
    shell.same(&run("ref.fa --search"), &stored);
    assert!(shell.run(&stored).stderr.contains("lacks the seeds that hold U"));
    shell.ok("sed '2s/^./N/' rna.fa > edited.fa");
    shell.fails(&run("edited.fa --index format1_rna.swx"), "another reference");
}
