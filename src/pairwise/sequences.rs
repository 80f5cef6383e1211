//! FASTA and FASTQ records, in batches.

use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use anyhow::{Context, Result, anyhow};
use needletail::FastxReader;
use needletail::errors::ParseErrorKind;
use needletail::parser::{FastaReader, FastqReader, Format};

use super::Scheme;
use crate::align::{Panel, Span};
use crate::hts::Decompressor;
use crate::output::open_input;
use crate::pipeline::Buffer;

const FASTQ_LAYOUT: &str =
    "; FASTQ has four lines a record, ending in LF or CRLF, with no blank lines between";

#[derive(Default)]
pub(super) struct Sequences {
    text: Buffer,
    /// Each record's name, letters and qualities.
    spans: Vec<[std::ops::Range<usize>; 3]>,
}

#[derive(Clone, Copy)]
pub(super) struct Sequence<'a> {
    pub name: &'a [u8],
    pub letters: &'a [u8],
    /// Empty in FASTA.
    pub qualities: &'a [u8],
}

impl Sequences {
    pub fn len(&self) -> usize {
        self.spans.len()
    }

    pub fn bytes(&self) -> usize {
        self.text.len() + self.spans.len() * size_of::<[usize; 6]>()
    }

    pub fn get(&self, index: usize) -> Sequence<'_> {
        let [name, letters, qualities] = self.spans[index].clone().map(|span| &self.text[span]);
        Sequence { name, letters, qualities }
    }

    pub fn push(&mut self, Sequence { name, letters, qualities }: Sequence) {
        self.spans.push([name, letters, qualities].map(|part| {
            self.text.extend_from_slice(part);
            self.text.len() - part.len()..self.text.len()
        }));
    }

    /// `file` names where they came from.
    pub fn encode(&self, scheme: &Scheme, file: &str) -> Result<Panel> {
        let mut codes = Vec::with_capacity(self.text.len());
        let append = |index| {
            let Sequence { name, letters, .. } = self.get(index);
            scheme
                .append(letters, &mut codes)
                .with_context(|| format!("{file}: record {}", name.escape_ascii()))
        };
        let targets = (0..self.len()).map(append).collect::<Result<Vec<Span>>>()?;
        Ok(Panel { codes, targets })
    }
}

pub(super) struct Source {
    pub name: String,
    /// `None` for an empty file.
    reader: Option<Box<dyn FastxReader>>,
}

impl Source {
    pub fn open(path: &Path) -> Result<Self> {
        let (file, name) = open_input(path)?;
        let reader = Self::reader(file).with_context(|| name.clone())?;
        Ok(Self { name, reader })
    }

    fn reader(file: std::fs::File) -> Result<Option<Box<dyn FastxReader>>> {
        let mut text = BufReader::new(Decompressor::new(file)?);
        // needletail wants a record at the first byte, and a line after the last name.
        let start = text.fill_buf()?;
        let skipped = start.len()
            - start.strip_prefix("\u{feff}".as_bytes()).unwrap_or(start).trim_ascii_start().len();
        text.consume(skipped);
        Ok(match text.fill_buf()?.first() {
            None => None,
            Some(b'>') => Some(Box::new(FastaReader::new(text.chain(&b"\n\n"[..])))),
            Some(b'@') => Some(Box::new(FastqReader::new(text))),
            Some(_) => {
                return Err(anyhow!(
                    "this is not FASTA or FASTQ, plain or gzip: it starts with neither > nor @"
                ));
            }
        })
    }

    /// Adds the next record, and returns its length.
    pub fn read_into(&mut self, sequences: &mut Sequences) -> Result<Option<usize>> {
        let Some(record) = self.reader.as_mut().and_then(|reader| reader.next()) else {
            return Ok(None);
        };
        let record = record.map_err(|error| {
            let is_layout = error.format == Some(Format::Fastq) && error.kind != ParseErrorKind::Io;
            anyhow!("{}: {error}{}", self.name, if is_layout { FASTQ_LAYOUT } else { "" })
        })?;
        anyhow::ensure!(
            !record.id().contains(&b'\r'),
            "{}: a line ends in a bare carriage return: lines must end in LF or CRLF",
            self.name
        );
        let name = record
            .id()
            .trim_ascii_start()
            .split(u8::is_ascii_whitespace)
            .next()
            .unwrap_or_default();
        let mut letters = std::borrow::Cow::Borrowed(record.raw_seq().trim_ascii());
        if memchr::memchr3(b'\n', b' ', b'\t', &letters).is_some() {
            letters.to_mut().retain(|letter| !letter.is_ascii_whitespace());
        }
        sequences.push(Sequence {
            name,
            letters: &letters,
            qualities: record.qual().unwrap_or_default(),
        });
        Ok(Some(letters.len()))
    }
}
