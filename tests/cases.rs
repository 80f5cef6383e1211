//! Runs tests/cases/cases.toml, whose head describes the format. Each case is a test of its own name.

#[expect(dead_code)]
#[path = "cli/shell.rs"]
mod shell;

use std::collections::BTreeSet;

use libtest_mimic::{Arguments, Trial};
use toml::{Table, Value};

use crate::shell::{ROOT, Sam, Shell, parse};

const COLUMNS: [&str; 11] =
    ["QNAME", "FLAG", "RNAME", "POS", "MAPQ", "CIGAR", "RNEXT", "PNEXT", "TLEN", "SEQ", "QUAL"];

fn strings(value: Option<&Value>) -> Vec<&str> {
    value.map_or(Vec::new(), |list| {
        list.as_array().unwrap().iter().map(|item| item.as_str().unwrap()).collect()
    })
}

fn meets(record: &Sam, want: &Table) -> bool {
    let ignored = want.get("ignore_flags").map_or(0, |bits| bits.as_integer().unwrap() as u32);
    let column_meets = |(index, name): (usize, &&str)| match want.get(*name) {
        None => true,
        Some(Value::Integer(flag)) if *name == "FLAG" => {
            i64::from(record.flag() & !ignored) == *flag
        }
        Some(Value::String(text)) => record.0[index] == *text,
        Some(number) => record.0[index] == number.to_string(),
    };
    let has = |pattern: &&str| {
        record.tags().iter().any(|tag| glob::Pattern::new(pattern).unwrap().matches(tag))
    };
    COLUMNS.iter().enumerate().all(column_meets)
        && strings(want.get("tags")).iter().all(has)
        && strings(want.get("no_tags")).iter().all(|name| record.tag(name).is_none())
}

fn run(case: &Value) {
    let outcome = Shell::new()
        .run(&format!("cd \"$ROOT/tests/cases\" || exit 9; {}", case["run"].as_str().unwrap()));
    let context = format!("{}\n{:.2000}\n{}", case["why"], outcome.stdout, outcome.stderr);
    let number = |key| case.get(key).map(|value| value.as_integer().unwrap());
    assert_eq!(i64::from(outcome.status), number("status").unwrap_or(0), "{context}");
    assert!(
        strings(case.get("stderr_has")).iter().all(|word| outcome.stderr.contains(word)),
        "{context}"
    );
    assert!(
        number("stderr_lines").is_none_or(|lines| outcome.stderr.lines().count() == lines as usize),
        "{context}"
    );
    if let Some(lines) = case.get("stdout") {
        assert_eq!(
            Vec::from_iter(outcome.stdout.split_terminator('\n')),
            strings(Some(lines)),
            "{context}"
        );
    }
    let records = parse(&outcome.stdout);
    if let Some(order) = case.get("order") {
        assert_eq!(
            Vec::from_iter(records.iter().map(|record| &record.0[0])),
            strings(Some(order)),
            "{context}"
        );
    }
    for want in case.get("records").map_or(&Vec::new(), |records| records.as_array().unwrap()) {
        let record = records.iter().find(|record| meets(record, want.as_table().unwrap()));
        let tags = record.unwrap_or_else(|| panic!("no record is {want}\n{context}")).tags();
        assert_eq!(
            BTreeSet::from_iter(tags.iter().map(|tag| &tag[..2])).len(),
            tags.len(),
            "{context}"
        );
    }
}

fn main() {
    let cases: Table =
        std::fs::read_to_string(format!("{ROOT}/tests/cases/cases.toml")).unwrap().parse().unwrap();
    let trial = |(name, case): (String, Value)| {
        Trial::test(format!("{}::{name}", case["group"].as_str().unwrap()), move || {
            run(&case);
            Ok(())
        })
    };
    libtest_mimic::run(&Arguments::from_args(), cases.into_iter().map(trial).collect()).exit()
}
