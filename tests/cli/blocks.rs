//! Files so large that several workers each take a part.

use crate::shell::Shell;

const RESCORE: &str = "swpipe rescore -q --no-PG -r ref.fa";

/// `raw` is BAM without its blocks, of several megabytes, and one of its records has three.
fn with_large_bam() -> Shell {
    let shell = Shell::with_example();
    let bases = "ACGT".repeat(500_000);
    shell.write("long", format!("long\t4\t*\t0\t0\t*\t*\t0\t0\t{bases}\t*\n"));
    shell.ok("for _ in $(seq 8); do grep -v ^@ aligned.sam; done > many; cat aligned.sam many long many > in.sam");
    shell.ok("samtools view --no-PG -u in.sam | gzip -d > raw");
    shell
}

#[test]
fn where_blocks_end_changes_nothing() {
    let shell = with_large_bam();
    let wanted = shell.ok(&format!("{RESCORE} in.sam | cksum"));
    for blocks in [
        "samtools view --no-PG -b in.sam",
        "bgzip -l 0 < raw",
        "split -b 100003 --filter bgzip raw",
        "cat raw",
        "gzip -1 < raw",
        "(head -c 1500001 raw | bgzip; tail -c +1500002 raw | gzip -1)",
    ] {
        shell.ok(&format!("{blocks} > in.bam"));
        for line in [format!("{RESCORE} -t 1 in.bam"), format!("cat in.bam | {RESCORE} -t 4")] {
            assert_eq!(shell.ok(&format!("{line} | cksum")), wanted, "{blocks}; {line}");
        }
        let bytes = |threads| format!("{RESCORE} -u -t {threads} in.bam | cksum");
        shell.same(&bytes(1), &bytes(3));
    }
}

#[test]
fn a_fault_far_into_a_file_names_its_cause() {
    let shell = with_large_bam();
    shell.ok("bgzip -l 0 < raw > whole");
    let mut changed = shell.read("whole");
    changed[4_000_000] ^= 1;
    shell.write("changed", changed);
    for (input, cause) in [
        ("cat changed", "a block cannot be read"),
        ("head -c 4000000 whole", "a block cannot be read"),
        ("(cat whole; echo and some text after the end)", "a block cannot be read"),
        ("head -c -28 whole", "its end marker is missing"),
        ("head -c 4000000 raw | bgzip", "cut off inside a record"),
        ("(cat raw; printf ab) | bgzip", "cut off inside a record"),
        ("(cat raw; printf '\\0\\0\\0\\177'; cat raw) | bgzip", "past the limit of 256 MiB"),
        ("cat whole whole", "samtools cat"),
    ] {
        shell.ok(&format!("{input} > in.bam"));
        for threads in [1, 4] {
            shell.fails(&format!("{RESCORE} -t {threads} in.bam > /dev/null"), cause);
        }
    }
}

#[test]
fn a_large_reference_is_the_same_however_it_comes() {
    let (shell, mut rng) = (Shell::new(), fastrand::Rng::with_seed(34));
    let mut text = Vec::new();
    for (name, width) in [("a", 61), ("b", 1_200_001), ("c", 70)] {
        text.extend(format!(">{name}\n").bytes());
        for _ in 0..1_300_000 / width {
            text.extend((0..width).map(|_| rng.choice(b"ACGTacgtN").unwrap()).chain(b"\n"));
        }
    }
    shell.write("ref.fa", text);
    // With a space in each line, no piece is plain.
    let wanted = "sed '/>/!s/^./& /' ref.fa | swpipe index -q - -t 1 -o - | cksum";
    for input in ["ref.fa -t 1", "ref.fa -t 4", "- < ref.fa", "<(bgzip < ref.fa) -t 3"] {
        shell.same(wanted, &format!("swpipe index -q {input} -o - | cksum"));
    }
}
