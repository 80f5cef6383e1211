//! Files as people have them.

use crate::shell::Shell;

const REALIGN: &str = "swpipe realign -q --no-PG";

#[test]
fn every_container_holds_the_same_records() {
    let shell = Shell::with_example();
    shell.ok("gzip -k ref.fa; cp ref.fa indexed.fa; samtools faidx indexed.fa");
    // CRAM does not keep the order of tags.
    let records = "samtools view -T indexed.fa --keep-tag AS,XS,OA";
    let wanted = format!("{REALIGN} -r ref.fa aligned.sam | {records}");
    for output in ["-b", "-u", "--level 1 -O bam", "-O cram", "-O cram --cram-version 3.1 -t 3"] {
        shell.same(&wanted, &format!("{REALIGN} -r ref.fa.gz aligned.sam {output} | {records}"));
    }
    for input in [
        "-b",
        "-u",
        "-O sam.gz",
        "-C",
        "-O cram,version=3.1",
        "-O cram,use_lzma=1,use_bzip2=1,level=9",
    ] {
        shell.ok(&format!("samtools view -h -T indexed.fa {input} aligned.sam > input"));
        shell.same(&wanted, &format!("{REALIGN} -r indexed.fa -t 4 input | {records}"));
        shell.same(&wanted, &format!("cat input | {REALIGN} -r ref.fa | {records}"));
    }
    assert_eq!(shell.ok("ls ref.*"), "ref.fa\nref.fa.gz\n");
}

#[test]
fn sorted_cram_gets_an_index() {
    let shell = Shell::with_example();
    shell.ok(&format!("samtools sort aligned.sam | {REALIGN} -r ref.fa -o out.cram --write-index"));
    let contig = shell.ok("samtools faidx ref.fa; tail -n 1 ref.fa.fai | cut -f 1");
    let scanned = format!("samtools view -T ref.fa out.cram | awk '$3 == \"{}\"'", contig.trim());
    shell.same(&scanned, &format!("samtools view -T ref.fa out.cram {contig}"));
    shell.fails(
        &format!("{REALIGN} -r ref.fa aligned.sam -o unsorted.bam --write-index"),
        "sorted by coordinate",
    );
    shell.ok("test ! -e unsorted.bam");
}

#[test]
fn how_a_file_was_saved_changes_nothing() {
    let shell = Shell::with_example();
    let wanted = format!("{REALIGN} -r ref.fa aligned.sam");
    let any_text = [
        "sed 's/$/\\r/'",
        "sed G",
        "head -c -1",
        "sed '1s/^/\\xef\\xbb\\xbf/'",
        "sed '1s/^/\\n/'",
        "gzip",
    ];
    for edit in any_text {
        shell.same(&wanted, &format!("{edit} < aligned.sam | {REALIGN} -r ref.fa"));
    }
    let fasta = [
        "sed '/>/!y/ACGT/acgt/'",
        "sed 's/>.*/& a description/'",
        "awk '/>/ { $0 = \"\\n\" $0 \"\\n\" } { printf \"%s\", $0 }'",
        "bgzip",
    ];
    for edit in any_text.into_iter().chain(fasta) {
        shell.write("saved.fa.fai", "stale\t5\t7\t5\t6\n");
        shell.same(
            &wanted,
            &format!("{edit} < ref.fa > saved.fa && {REALIGN} -r saved.fa aligned.sam"),
        );
    }
}

#[test]
fn a_primer_trimmer_in_the_header_keeps_clips() {
    let shell = Shell::new();
    shell.ok("cp \"$ROOT\"/tests/cases/ref.fa .; sed '1a @PG\\tID:ivar-trim\\tPN:ivar\\tCL:ivar trim -b p.bed' \"$ROOT\"/tests/cases/primer_clips.sam > in.sam");
    assert!(shell.run("swpipe realign -r ref.fa in.sam").stderr.contains("ivar trim"));
    assert_eq!(shell.records("swpipe realign -r ref.fa in.sam")[0].cigar(), "22S60M18S");
    assert_eq!(shell.records("swpipe realign -r ref.fa --no-keep-clips in.sam")[0].cigar(), "100M");
}

#[test]
fn the_test_files_of_htslib_pass_through_whole() {
    const FOLDER: &str = "/usr/share/htslib-test/test";
    let shell = Shell::new();
    let files = shell.ok(&format!("ls {FOLDER}/{{ce,xx,c1,c2,auxf,md}}#*.sam | grep -v blank"));
    assert!(files.lines().count() > 20);
    for file in files.lines() {
        let reference = format!("{}.fa", file.split('#').next().unwrap());
        let names = "samtools view | cut -f 1 | sort";
        shell.same(
            &format!("< '{file}' {names}"),
            &format!("{REALIGN} -r {reference} -u '{file}' | {names}"),
        );
    }
}

#[test]
fn a_mapped_sam_record_without_a_place_keeps_its_columns() {
    let shell = Shell::with_example();
    let records = [
        "a 0 chr1 5 9 * * 0 0",
        "b 16 chr1 0 9 4M * 0 0",
        "c 0 * 0 0 * * 0 0",
        "d 65 chr2 0 9 4M = 70 0",
        "e 4 chr1 5 0 * * 0 0",
    ];
    let lines = |end: &str| records.map(|record| record.replace(' ', "\t") + end).concat();
    shell.write("records", lines("\tACGT\t*\n"));
    for command in ["rescore", "realign"] {
        let line = format!("grep ^@ aligned.sam | cat - records | swpipe {command} -r ref.fa");
        assert_eq!(shell.ok(&format!("{line} | grep -v ^@ | cut -f 1-9")), lines("\n"));
    }
}

#[test]
fn the_long_version_names_htslib() {
    let (shell, ours) = (Shell::new(), format!("swpipe {}\n", env!("CARGO_PKG_VERSION")));
    assert_eq!(shell.ok("swpipe -V"), ours);
    let long = shell.ok("swpipe --version");
    let htslib = long.strip_prefix(&ours).unwrap().trim();
    assert!(htslib.starts_with("htslib 1."));
    shell.ok(&format!("grep -F '{htslib}' \"$ROOT/docs/limits.md\""));
}
