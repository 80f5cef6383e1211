//! Inputs whose cost could grow faster than their size, under a cap on memory.

use crate::shell::Shell;

/// A reference of one contig that repeats a ten-base unit, and the header for it.
fn repeat_reference(shell: &Shell, len: usize) -> String {
    shell.write("ref.fa", format!(">one\n{}\n", "ACGGTCATTC".repeat(len / 10)));
    format!("@SQ\tSN:one\tLN:{len}\n")
}

#[test]
fn a_read_may_have_a_hundred_thousand_secondaries() {
    let shell = Shell::new();
    let mut sam = repeat_reference(&shell, 5_000_100);
    sam += &format!("r\t0\tone\t1\t0\t30M\t*\t0\t0\t{}\t*\n", "ACGGTCATTC".repeat(3));
    sam.extend(
        (1..=100_000).map(|k| format!("r\t256\tone\t{}\t0\t30M\t*\t0\t0\t*\t*\n", 50 * k + 1)),
    );
    shell.write("in.sam", sam);
    for command in ["rescore", "realign"] {
        let line = format!(
            "ulimit -v 4000000; swpipe {command} -t 1 --backend cpu -r ref.fa in.sam | grep -c 'AS:i:30.XS:i:30'"
        );
        assert_eq!(shell.ok(&line).trim(), "100001");
    }
}

#[test]
fn a_huge_deletion_in_a_short_read_needs_no_matrix() {
    let shell = Shell::new();
    let header = repeat_reference(&shell, 10_000_000);
    let record =
        format!("r\t0\tone\t1\t60\t10M9999980D10M\t*\t0\t0\t{}\t*\n", "ACGGTCATTC".repeat(2));
    shell.write("in.sam", header + &record);
    let records =
        shell.records("ulimit -v 2000000; swpipe realign -t 1 --backend cpu -r ref.fa in.sam");
    assert_eq!((records[0].cigar(), records[0].tag("NM")), ("10M9999980D10M", Some("9999980")));
}
