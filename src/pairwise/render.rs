//! The output formats of `pairwise`.

use std::io::Write;

use anyhow::{Result, ensure};
use rustc_hash::FxHashMap;

use super::sequences::{Sequence, Sequences};
use super::{Report, Scheme};
use crate::align::Alignment;
use crate::cigar::{self, Kind, Parts};
use crate::header::Header;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Style {
    /// Tab-separated columns under a header line
    #[default]
    Tsv,
    /// PAF with AS, NM and cg tags; a pair that does not align gets no line
    Paf,
    /// SAM, for DNA; it holds all targets in memory
    Sam,
    /// The two sequences side by side
    Pretty,
}

pub(super) struct Row<'a> {
    pub query: Sequence<'a>,
    pub target: Sequence<'a>,
    /// The aligned stretches' codes.
    pub codes: [&'a [u8]; 2],
    pub alignment: &'a Alignment,
    /// With `--all`: the runner-up's name and score, if there is one.
    pub second: Option<Option<(&'a [u8], i32)>>,
}

pub(super) fn tsv_header(report: Report, has_second: bool) -> String {
    let columns = [
        "query",
        "target",
        "score",
        "query_end",
        "target_end",
        "query_start",
        "target_start",
        "cigar",
    ];
    let count = match report {
        Report::Score => 3,
        Report::Ends => 5,
        Report::Cigar => 8,
    };
    format!(
        "{}{}\n",
        columns[..count].join("\t"),
        if has_second { "\tsecond_target\tsecond_score" } else { "" }
    )
}

pub(super) fn sam_header(targets: &Sequences, command_line: &str) -> Result<Vec<u8>> {
    let (mut seen, mut contigs) = (FxHashMap::default(), Vec::new());
    for Sequence { name, letters, .. } in (0..targets.len())
        .map(|index| targets.get(index))
        .filter(|target| !target.letters.is_empty())
    {
        ensure!(!matches!(name, b"" | b"*" | b"="), "SAM needs every target to have a name");
        match seen.insert(name, letters) {
            None => contigs.push((name.to_vec(), letters.len())),
            Some(earlier) => ensure!(
                earlier == letters,
                "two different targets are named {}, which SAM cannot hold",
                name.escape_ascii()
            ),
        }
    }
    let mut header = Header::new(b"@HD\tVN:1.6\tSO:unsorted\n", contigs);
    header.add_program(command_line);
    Ok(header.text)
}

fn text(out: &mut Vec<u8>, value: &[u8]) {
    out.extend_from_slice(if value.is_empty() { b"*" } else { value });
    out.push(b'\t');
}

fn numbers(out: &mut Vec<u8>, values: &[impl itoa::Integer]) {
    values.iter().for_each(|&value| text(out, itoa::Buffer::new().format(value).as_bytes()));
}

impl Row<'_> {
    pub fn write(
        &self,
        style: Style,
        report: Report,
        scheme: &Scheme,
        out: &mut Vec<u8>,
    ) -> Result<()> {
        let is_aligned = self.alignment.cigar.iter().any(|op| op.kind == Kind::Match);
        match style {
            Style::Tsv => self.tsv(report, out),
            Style::Paf if !is_aligned => return Ok(()),
            Style::Paf => self.paf(scheme, out)?,
            Style::Sam => self.sam(scheme, is_aligned, out)?,
            Style::Pretty => self.pretty(scheme, out)?,
        }
        out.pop_if(|last| *last == b'\t');
        out.push(b'\n');
        Ok(())
    }

    fn tsv(&self, report: Report, out: &mut Vec<u8>) {
        let Alignment { score, query, target, cigar } = self.alignment;
        text(out, self.query.name);
        text(out, self.target.name);
        numbers(out, &[*score]);
        if report != Report::Score {
            numbers(out, &[query.end, target.end]);
        }
        if report == Report::Cigar {
            numbers(
                out,
                &[query, target]
                    .map(|stretch| if stretch.end == 0 { 0 } else { stretch.start + 1 }),
            );
            cigar::write(cigar, out);
            out.push(b'\t');
        }
        if let Some(second) = self.second {
            let (name, score) = second.unwrap_or_default();
            text(out, name);
            numbers(out, &[score]);
        }
    }

    /// The offsets in the aligned stretches of each column's two symbols.
    fn columns(&self) -> impl Iterator<Item = [Option<usize>; 2]> {
        cigar::steps(&self.alignment.cigar).flat_map(|(op, i, j)| {
            (0..op.len()).map(move |k| {
                [
                    op.kind.consumes_query().then_some(i + k),
                    op.kind.consumes_target().then_some(j + k),
                ]
            })
        })
    }

    /// `|` for equal letters, `+` for others that score above zero.
    fn mark(&self, scheme: &Scheme, column: [Option<usize>; 2]) -> u8 {
        let [Some(i), Some(j)] = column else { return b' ' };
        let (a, b) = (self.codes[0][i], self.codes[1][j]);
        match scheme.scoring.column(a, b) {
            0.. if a == b => b'|',
            1.. => b'+',
            _ => b'.',
        }
    }

    /// The number of columns that match, and of all columns.
    fn identity(&self, scheme: &Scheme) -> [usize; 2] {
        [
            self.columns().filter(|&column| self.mark(scheme, column) == b'|').count(),
            self.columns().count(),
        ]
    }

    fn tags(&self, edits: usize, out: &mut Vec<u8>) -> Result<()> {
        write!(out, "NM:i:{edits}\tAS:i:{}\t", self.alignment.score)?;
        self.second.flatten().map_or(Ok(()), |(_, score)| Ok(write!(out, "XS:i:{score}\t")?))
    }

    fn paf(&self, scheme: &Scheme, out: &mut Vec<u8>) -> Result<()> {
        let (Alignment { query, target, cigar, .. }, [matches, columns]) =
            (self.alignment, self.identity(scheme));
        text(out, self.query.name);
        numbers(out, &[self.query.letters.len(), query.start, query.end]);
        text(out, b"+");
        text(out, self.target.name);
        numbers(out, &[self.target.letters.len(), target.start, target.end, matches, columns, 255]);
        self.tags(columns - matches, out)?;
        out.extend(b"cg:Z:");
        cigar::write(cigar, out);
        Ok(())
    }

    fn sam(&self, scheme: &Scheme, is_aligned: bool, out: &mut Vec<u8>) -> Result<()> {
        let (Alignment { query, target, cigar, .. }, Sequence { name, letters, qualities }) =
            (self.alignment, self.query);
        ensure!(
            name.len() <= 254 && !name.starts_with(b"@"),
            "SAM cannot hold the name {}",
            name.escape_ascii()
        );
        text(out, name);
        if is_aligned {
            text(out, b"0");
            text(out, self.target.name);
            numbers(out, &[target.start + 1, 255]);
            cigar::write(
                &Parts {
                    hard: [0; 2],
                    soft: [query.start, letters.len() - query.end],
                    core: cigar,
                }
                .assemble(),
                out,
            );
        } else {
            out.extend(b"4\t*\t0\t0\t*");
        }
        out.extend(b"\t*\t0\t0\t");
        text(
            out,
            &Vec::from_iter(
                letters
                    .iter()
                    .map(u8::to_ascii_uppercase)
                    .map(|letter| if letter == b'U' { b'T' } else { letter }),
            ),
        );
        text(out, qualities);
        let [matches, columns] = self.identity(scheme);
        if is_aligned { self.tags(columns - matches, out) } else { Ok(()) }
    }

    fn pretty(&self, scheme: &Scheme, out: &mut Vec<u8>) -> Result<()> {
        const WIDTH: usize = 60;
        let (Alignment { score, query, target, .. }, [matches, total]) =
            (self.alignment, self.identity(scheme));
        let [query_name, target_name] =
            [self.query.name, self.target.name].map(String::from_utf8_lossy);
        write!(
            out,
            "{query_name} against {target_name}: score {score}, {matches} of {total} columns equal"
        )?;
        if let Some((name, score)) = self.second.flatten() {
            write!(out, "; second best {} with {score}", String::from_utf8_lossy(name))?;
        }
        out.push(b'\n');
        let (starts, digits) =
            ([query.start, target.start], query.end.max(target.end).to_string().len());
        let mut used = starts;
        for columns in self.columns().collect::<Vec<_>>().chunks(WIDTH) {
            for (side, (label, letters)) in
                [("query ", self.query.letters), ("target", self.target.letters)]
                    .into_iter()
                    .enumerate()
            {
                write!(out, "\n{label} {:>digits$} ", used[side] + 1)?;
                out.extend(
                    columns
                        .iter()
                        .map(|column| column[side].map_or(b'-', |at| letters[starts[side] + at])),
                );
                used[side] += columns.iter().filter(|column| column[side].is_some()).count();
                write!(out, " {}", used[side])?;
                if side == 0 {
                    write!(out, "\n{:1$}", "", digits + 8)?;
                    out.extend(columns.iter().map(|&column| self.mark(scheme, column)));
                }
            }
            out.push(b'\n');
        }
        Ok(())
    }
}
