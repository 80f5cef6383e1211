//! The output formats of `pairwise`.

use std::io::Write;

use anyhow::{Result, ensure};
use rustc_hash::FxHashMap;

use super::aligner::Report;
use super::columns::Columns;
use super::sequences::{Sequence, Sequences};
use super::strand::Strands;
use crate::align::Alignment;
use crate::cigar::{self, Kind, Parts};
use crate::header::Header;
use crate::record::flag;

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

/// What every line of a run's output holds.
#[derive(Clone, Copy)]
pub(crate) struct Layout {
    pub style: Style,
    pub report: Report,
    pub strands: Strands,
    /// Whether each query meets every target.
    pub is_ranked: bool,
}

impl Layout {
    pub(super) fn tsv_header(self) -> String {
        let groups = [
            (true, "query\ttarget\tscore"),
            (self.report != Report::Score, "\tquery_end\ttarget_end"),
            (self.report.has_path(), "\tquery_start\ttarget_start\tcigar"),
            (self.is_ranked, "\tsecond_target\tsecond_score"),
            (self.strands == Strands::Both, "\tstrand"),
            (
                self.report == Report::Full,
                "\tidentity\tmismatches\tgaps\tquery_length\ttarget_length",
            ),
            (true, "\n"),
        ];
        groups.into_iter().filter_map(|(is_shown, names)| is_shown.then_some(names)).collect()
    }
}

pub(super) struct Row<'a> {
    /// On the strand that aligns.
    pub query: Sequence<'a>,
    pub target: Sequence<'a>,
    pub alignment: &'a Alignment,
    pub columns: Columns<'a>,
    pub is_reverse: bool,
    /// Whether the query has a better row.
    pub is_secondary: bool,
    /// The name and score of the query's next best target.
    pub second: Option<(&'a [u8], i32)>,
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
    pub fn write(&self, layout: Layout, out: &mut Vec<u8>) -> Result<()> {
        let is_aligned = self.alignment.cigar.iter().any(|op| op.kind == Kind::Match);
        match layout.style {
            Style::Tsv => self.tsv(layout, out)?,
            Style::Paf if !is_aligned => return Ok(()),
            Style::Paf => self.paf(out)?,
            Style::Sam if !is_aligned && self.is_secondary => return Ok(()),
            Style::Sam => self.sam(is_aligned, out)?,
            Style::Pretty => self.pretty(out)?,
        }
        out.pop_if(|last| *last == b'\t');
        out.push(b'\n');
        Ok(())
    }

    fn tsv(&self, layout: Layout, out: &mut Vec<u8>) -> Result<()> {
        let Alignment { score, query, target, cigar } = self.alignment;
        text(out, self.query.name);
        text(out, self.target.name);
        numbers(out, &[*score]);
        if layout.report != Report::Score {
            numbers(out, &[query.end, target.end]);
        }
        if layout.report.has_path() {
            numbers(
                out,
                &[query, target]
                    .map(|stretch| if stretch.end == 0 { 0 } else { stretch.start + 1 }),
            );
            cigar::write(cigar, out);
            out.push(b'\t');
        }
        if layout.is_ranked {
            let (name, score) = self.second.unwrap_or_default();
            text(out, name);
            numbers(out, &[score]);
        }
        if layout.strands == Strands::Both {
            text(out, self.strand());
        }
        if layout.report == Report::Full {
            let counts = self.columns.counts();
            write!(out, "{:.4}\t", counts.identity())?;
            numbers(out, &[counts.mismatches, counts.gaps]);
            numbers(out, &[self.query.letters.len(), self.target.letters.len()]);
        }
        Ok(())
    }

    fn strand(&self) -> &'static [u8] {
        if self.is_reverse { b"-" } else { b"+" }
    }

    fn tags(&self, edits: usize, out: &mut Vec<u8>) -> Result<()> {
        write!(out, "NM:i:{edits}\tAS:i:{}\t", self.alignment.score)?;
        self.second.map_or(Ok(()), |(_, score)| Ok(write!(out, "XS:i:{score}\t")?))
    }

    fn paf(&self, out: &mut Vec<u8>) -> Result<()> {
        let (Alignment { query, target, cigar, .. }, counts) =
            (self.alignment, self.columns.counts());
        // PAF counts along the query as it was given.
        let length = self.query.letters.len();
        let query =
            if self.is_reverse { length - query.end..length - query.start } else { query.clone() };
        text(out, self.query.name);
        numbers(out, &[length, query.start, query.end]);
        text(out, self.strand());
        text(out, self.target.name);
        numbers(
            out,
            &[
                self.target.letters.len(),
                target.start,
                target.end,
                counts.matches,
                counts.total(),
                255,
            ],
        );
        self.tags(counts.edits(), out)?;
        out.extend(b"cg:Z:");
        cigar::write(cigar, out);
        Ok(())
    }

    fn sam(&self, is_aligned: bool, out: &mut Vec<u8>) -> Result<()> {
        let (Alignment { query, target, cigar, .. }, Sequence { name, letters, qualities }) =
            (self.alignment, self.query);
        ensure!(
            name.len() <= 254 && !name.starts_with(b"@"),
            "SAM cannot hold the name {}",
            name.escape_ascii()
        );
        let reverse = if self.is_reverse { flag::REVERSE } else { 0 };
        let secondary = if self.is_secondary { flag::SECONDARY } else { 0 };
        text(out, name);
        if is_aligned {
            numbers(out, &[reverse | secondary]);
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
            numbers(out, &[flag::UNMAPPED | reverse]);
            out.extend(b"*\t0\t0\t*");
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
        if is_aligned { self.tags(self.columns.counts().edits(), out) } else { Ok(()) }
    }

    fn pretty(&self, out: &mut Vec<u8>) -> Result<()> {
        const WIDTH: usize = 60;
        let (Alignment { score, query, target, .. }, counts) =
            (self.alignment, self.columns.counts());
        let (matches, total) = (counts.matches, counts.total());
        let strand = if self.is_reverse { " (reverse complement)" } else { "" };
        let [query_name, target_name] =
            [self.query.name, self.target.name].map(String::from_utf8_lossy);
        write!(
            out,
            "{query_name}{strand} against {target_name}: score {score}, {matches} of {total} columns equal"
        )?;
        if let Some((name, score)) = self.second {
            write!(out, "; second best {} with {score}", String::from_utf8_lossy(name))?;
        }
        out.push(b'\n');
        let (starts, digits) =
            ([query.start, target.start], query.end.max(target.end).to_string().len());
        let mut used = starts;
        for columns in self.columns.offsets().collect::<Vec<_>>().chunks(WIDTH) {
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
                    out.extend(columns.iter().map(|&column| self.columns.mark(column)));
                }
            }
            out.push(b'\n');
        }
        Ok(())
    }
}
