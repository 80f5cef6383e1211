//! What `realign` must not do to any aligner's output. The cases of group `harm` have more.

use std::collections::BTreeSet;

use fastrand::Rng;

use crate::shell::{Sam, Shell};
use crate::simulate::{self, dna};

const REALIGN: &str = "swpipe realign -q --no-PG -r ref.fa";

#[test]
fn a_second_realign_changes_nothing() {
    for seed in [51, 52] {
        let shell = simulate::aligned(seed, 2500);
        shell.ok("samtools sort -o sorted.bam minimap2.sam");
        for input in ["bwa.sam", "minimap2.sam", "sorted.bam"] {
            for flags in ["", "-x indel", "-x bowtie2", "--clip-penalty 5"] {
                // The library is given, since each run would learn it from other records.
                let run = format!("{REALIGN} {flags} --orientation fr --insert 200,500");
                shell.ok(&format!("{run} {input} -o once.sam"));
                shell.same("cut -f 1-9 once.sam", &format!("{run} once.sam | cut -f 1-9"));
            }
        }
    }
}

#[test]
fn no_record_copies_another_or_lists_itself() {
    let shell = simulate::aligned(53, 3000);
    for input in ["bwa.sam", "minimap2.sam"] {
        let copies = |line: &str| {
            let (records, mut seen) = (shell.records(line), BTreeSet::new());
            let mapped = records.iter().filter(|record| record.flag() & 4 == 0);
            let is_copy = |record: &&Sam| {
                let own = format!(
                    "{},{}{},{},",
                    record.0[2],
                    if record.flag() & 16 == 0 { '+' } else { '-' },
                    record.0[3],
                    record.cigar()
                );
                record.tag("XA").is_some_and(|list| list.contains(&own))
                    || !seen.insert((record.0[0].clone(), record.flag() & 0xc0, own))
            };
            mapped.filter(is_copy).count()
        };
        assert!(
            copies(&format!("{REALIGN} {input}")) <= copies(&format!("cat {input}")),
            "{input}"
        );
    }
}

#[test]
fn in_sorted_input_no_aligned_base_is_clipped_and_no_gap_opens_near_an_end() {
    let shell = simulate::aligned(54, 3000);
    let clips = |cigar: &str| {
        let left = cigar.split_once('S').and_then(|(size, _)| size.parse().ok());
        let right = cigar
            .strip_suffix('S')
            .map(|rest| rest.rsplit(char::is_alphabetic).next().unwrap().parse().unwrap());
        [left, right].map(|size: Option<usize>| size.unwrap_or(0))
    };
    let gaps_near_ends = |cigar: &str| {
        let ops = Vec::from_iter(
            cigar.split_inclusive(char::is_alphabetic).filter(|op| !op.ends_with(['S', 'H'])),
        );
        [ops[0], ops[ops.len() - 1]]
            .map(|op| ops.len() > 1 && op[..op.len() - 1].parse::<usize>().unwrap() < 6)
    };
    for preset in ["bwa", "indel", "bowtie2"] {
        let records = shell.records(&format!("samtools sort bwa.sam | {REALIGN} -x {preset}"));
        let changed = Vec::from_iter(
            records
                .iter()
                .filter_map(|record| Some((record.tag("OA")?.split(',').nth(3)?, record.cigar()))),
        );
        assert!(changed.len() > 10, "{preset}");
        for (old, new) in changed {
            let is_safe = |side: usize| {
                clips(new)[side] <= clips(old)[side]
                    && gaps_near_ends(new)[side] <= gaps_near_ends(old)[side]
            };
            assert!(is_safe(0) && is_safe(1), "{preset}: {old} to {new}");
        }
    }
}

/// The `data` of `--stats` for 300 records that `record` makes of a number, a position and its bases.
fn survey(flags: &str, record: impl Fn(usize, usize, &str) -> String) -> serde_json::Value {
    let (shell, bases) = (Shell::new(), dna(&mut Rng::with_seed(55), 60_000));
    shell.write("ref.fa", format!(">one\n{bases}\n"));
    let line = |number: usize| {
        record(number, number * 97 + 1, &bases[number * 97..][..100]).replace(' ', "\t") + "\n"
    };
    shell.write(
        "in.sam",
        "@SQ\tSN:one\tLN:60000\n".to_owned() + &String::from_iter((0..300).map(line)),
    );
    shell.ok(&format!("{REALIGN} {flags} in.sam -o out.sam --stats stats.json"));
    shell.stats("stats.json")["data"].take()
}

#[test]
fn the_kind_of_data_is_told_from_the_reads_alone_and_can_be_overridden() {
    let converted = |number, at, bases: &str| {
        format!("{number} 0 one {at} 60 100M * 0 0 {} *", bases.replace('G', "A"))
    };
    assert_eq!(survey("", converted)["kind"], "bisulfite");
    assert_eq!(survey("--data dna", converted)["kind"], "dna");
    let tagged =
        |number, at, bases: &str| format!("{number} 0 one {at} 60 100M * 0 0 {bases} * YD:Z:f");
    assert_eq!(survey("", tagged)["kind"], "bisulfite");
    let contact = |number, at: usize, bases: &str| {
        format!("{number} 65 one {at} 60 100M = {} 0 {bases} *", at + 25_000)
    };
    assert_eq!(survey("", contact)["kind"], "hi-c");
    let spliced = |number: usize, at, bases: &str| {
        format!(
            "{number} 0 one {at} 60 {} * 0 0 {bases} *",
            if number % 20 == 0 { "99M80N1M" } else { "100M" }
        )
    };
    assert_eq!(survey("", spliced)["kind"], "rna");
    let damaged = |number, at, bases: &str| {
        format!(
            "{number} 0 one {at} 60 100M * 0 0 {}{} *",
            bases[..8].replace('C', "T"),
            &bases[8..]
        )
    };
    assert_eq!(survey("", damaged)["kind"], "dna");
}

#[test]
fn both_records_of_a_lifted_pair_learn_of_a_change() {
    let (shell, bases) = (Shell::new(), dna(&mut Rng::with_seed(56), 900));
    shell.write("ref.fa", format!(">one\n{bases}\n"));
    let sam = format!(
        "@SQ SN:one LN:900\nr 353 one 111 60 10S90M = 301 290 {} *\nr 145 one 301 60 100M = 111 -290 {} * MC:Z:10S90M\n",
        &bases[100..200],
        &bases[300..400]
    );
    shell.write("in.sam", sam.replace(' ', "\t"));
    let records = shell.records(&format!("{REALIGN} in.sam"));
    assert_eq!([3, 5, 8].map(|column| records[0].0[column].as_str()), ["101", "100M", "300"]);
    assert_eq!((records[1].0[7].as_str(), records[1].tag("MC")), ("101", Some("100M")));
}

#[test]
fn oa_has_the_records_own_nm_and_foreign_types_keep_their_names() {
    let (shell, bases) = (Shell::new(), dna(&mut Rng::with_seed(57), 900));
    shell.write("ref.fa", format!(">one\n{bases}\n"));
    let sam = format!(
        "@SQ SN:one LN:900\nr 0 one 111 60 10S90M * 0 0 {} * NM:i:3 AS:Z:theirs SM:i:9 PQ:i:9\n",
        &bases[100..200]
    );
    shell.write("in.sam", sam.replace(' ', "\t"));
    let record = &shell.records(&format!("{REALIGN} in.sam"))[0];
    assert_eq!(
        record.tags().join(" "),
        "AS:Z:theirs OA:Z:one,111,+,10S90M,60,3; NM:i:0 MD:Z:100 XS:i:0"
    );
}
