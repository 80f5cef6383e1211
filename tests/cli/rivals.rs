//! What counts as a rival, and what a move must keep true, on small made-up cases.

use fastrand::Rng;

use crate::shell::{Sam, Shell};
use crate::simulate::{dna, reverse_complement};

/// Contig `a` is random. Contig `b` holds its bases 100 to 200 at 300, with two of them changed.
struct Scene {
    shell: Shell,
    a: String,
}

impl Scene {
    fn new() -> Self {
        let (shell, mut rng) = (Shell::new(), Rng::with_seed(41));
        let (a, before, after) = (dna(&mut rng, 1000), dna(&mut rng, 300), dna(&mut rng, 600));
        shell.write(
            "ref.fa",
            format!(">a\n{a}\n>b\n{before}{}{after}\n", changed(&a[100..200], &[45, 70])),
        );
        Self { shell, a }
    }

    /// Each record has spaces for tabs, and `READ` for `read`.
    fn realign(&self, flags: &str, read: &str, records: &[&str]) -> Vec<Sam> {
        let records = records.join("\n").replace("READ", read).replace(' ', "\t");
        self.shell.write("in.sam", format!("@SQ\tSN:a\tLN:1000\n@SQ\tSN:b\tLN:1000\n{records}\n"));
        self.shell.records(&format!("swpipe realign -r ref.fa {flags} in.sam"))
    }
}

fn changed(bases: &str, at: &[usize]) -> String {
    let mut bases = bases.to_owned();
    at.iter().for_each(|&at| bases.replace_range(at..=at, &reverse_complement(&bases[at..=at])));
    bases
}

#[test]
fn end_to_end_a_part_of_the_read_does_not_beat_all_of_it() {
    let scene = Scene::new();
    let records = ["r 0 a 101 60 100M * 0 0 READ *", "r 256 b 301 0 40M60H * 0 0 * *"];
    let primary = &scene.realign("-x bowtie2", &changed(&scene.a[100..200], &[80]), &records)[0];
    assert_eq!((primary.0[2].as_str(), primary.number("AS"), primary.tag("XS")), ("a", -6, None));
}

#[test]
fn trimmed_primers_do_not_count_for_a_secondary() {
    let scene = Scene::new();
    let records = ["r 0 a 101 60 80M20S * 0 0 READ *", "r 256 b 301 0 100M * 0 0 * *"];
    assert_eq!(scene.realign("--keep-clips", &scene.a[100..200], &records)[0].number("XS"), 70);
}

#[test]
fn a_spliced_read_is_not_its_own_rival() {
    let scene = Scene::new();
    let read = format!("{}{}", &scene.a[400..490], &scene.a[690..700]);
    for search in ["--search", "--exhaustive"] {
        let record = &scene.realign(search, &read, &["r 0 a 401 60 90M200N10M * 0 0 READ *"])[0];
        assert_eq!((record.0[4].as_str(), record.number("XS")), ("60", 0));
    }
}

#[test]
fn search_claims_no_certainty_for_a_read_too_short_for_it() {
    let scene = Scene::new();
    let record = &scene.realign(
        "--search",
        &scene.a[100..129],
        &["r 0 a 101 0 29M * 0 0 READ * AS:i:29 XS:i:29"],
    )[0];
    assert_eq!((record.0[4].as_str(), record.number("XS")), ("0", 29));
}

#[test]
fn a_record_never_lists_itself_in_xa() {
    let scene = Scene::new();
    let record = &scene.realign(
        "--fresh --search",
        &scene.a[100..200],
        &["r 0 b 301 9 100M * 0 0 READ * XA:Z:a,+101,100M,0;"],
    )[0];
    assert_eq!((record.0[2].as_str(), record.tag("XA")), ("a", Some("b,+301,100M,2;")));
}

#[test]
fn every_record_learns_of_a_rescued_mate() {
    let scene = Scene::new();
    let mate = format!(
        "r 133 a 101 0 * = 101 0 {} * MC:Z:100M YT:Z:UP YF:Z:NS",
        reverse_complement(&scene.a[300..400])
    );
    let records =
        ["r 73 a 101 30 100M = 101 0 READ * YT:Z:UP", "r 329 b 301 0 100M = 301 0 * *", &mate];
    let records = scene.realign("", &scene.a[100..200], &records);
    let fields = |record: &Sam| [1, 2, 3, 6, 7].map(|column| record.0[column].as_str()).join(" ");
    assert_eq!(
        Vec::from_iter(records.iter().map(fields)),
        ["99 a 101 = 301", "353 b 301 a 301", "147 a 301 = 101"]
    );
    assert_eq!(records[0].tag("MC"), Some("100M"));
    assert!(records.iter().all(|record| record.tag("YT").or(record.tag("YF")).is_none()));
}

#[test]
fn a_demoted_primary_is_no_proper_pair() {
    let scene = Scene::new();
    let mate = format!("r 145 a 301 60 100M b 301 0 {} *", &scene.a[300..400]);
    let records = ["r 97 b 301 9 100M a 301 0 READ *", "r 353 a 101 0 100M = 301 0 * *", &mate];
    let flags =
        Vec::from_iter(scene.realign("", &scene.a[100..200], &records).iter().map(Sam::flag));
    assert_eq!(flags, [99, 353, 147]);
}

#[test]
fn a_secondary_does_not_become_a_copy_of_its_primary() {
    let scene = Scene::new();
    let records = ["r 0 a 101 60 100M * 0 0 READ *", "r 256 a 121 0 100M * 0 0 * *"];
    assert_eq!(scene.realign("", &scene.a[100..200], &records)[1].0[3], "121");
}
