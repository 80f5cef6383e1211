//! FASTA in and out. It is read as a stream, so no index is needed and a stale one does no harm;
//! FASTA libraries would hold a whole chromosome as text, at twice the packed genome's rate.

use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use super::{Contig, LETTERS, PAGE_BYTES, Reference};
use crate::limits::MAX_CONTIG;
use crate::output::{self, beside};
use crate::scoring::N;

const MAX_NAME_LINE: usize = 1 << 20;

/// Builds a reference from a file's bytes, cut anywhere.
#[derive(Default)]
struct Loader {
    reference: Reference,
    /// The name line being read, if any.
    name_line: Option<Vec<u8>>,
    /// Values not yet packed.
    values: Vec<u8>,
    bases: usize,
    started: bool,
}

impl Reference {
    /// `fill` appends the file's next bytes, and none at its end.
    pub fn load(
        path: &Path,
        mut fill: impl FnMut(&mut Vec<u8>) -> std::io::Result<usize>,
    ) -> Result<Self> {
        let (mut loader, mut text) = (Loader::default(), Vec::new());
        while fill(&mut text)? > 0 {
            loader.feed(&text)?;
            text.clear();
        }
        loader.feed(b"\n")?;
        loader.values.push(N);
        loader.pack();
        ensure!(loader.bases > 0, "the file holds no sequence");
        Ok(Self { path: path.into(), ..loader.reference })
    }

    /// The path of a FASTA with an index beside it, as htslib needs for CRAM: the reference itself
    /// if its index is in order, or else a temporary copy.
    pub fn indexed_fasta(&self) -> Result<PathBuf> {
        if self.has_current_index().unwrap_or(false) {
            return Ok(self.path.clone());
        }
        let failed =
            || format!("cannot copy the reference to {} for CRAM", std::env::temp_dir().display());
        let (file, path) = output::temporary(&std::env::temp_dir()).with_context(failed)?;
        output::remove_at_exit(beside(&path, ".fai"));
        self.write_copy(BufWriter::new(file), &beside(&path, ".fai")).with_context(failed)?;
        Ok(path)
    }

    fn has_current_index(&self) -> Result<bool> {
        let index = beside(&self.path, ".fai");
        let text = std::fs::read(&index)?;
        let expected = self
            .contigs
            .iter()
            .map(|contig| [&contig.name, format!("\t{}\t", contig.len).as_bytes()].concat());
        let lines: Vec<&[u8]> = text.split_inclusive(|&byte| byte == b'\n').collect();
        let agrees = lines.len() == self.contigs.len()
            && lines.iter().zip(expected).all(|(line, start)| line.starts_with(&start));
        let mut first = [0];
        std::io::Read::read_exact(&mut std::fs::File::open(&self.path)?, &mut first)?;
        let seekable = first == *b">" || beside(&self.path, ".gzi").exists();
        Ok(agrees
            && seekable
            && index.metadata()?.modified()? >= self.path.metadata()?.modified()?)
    }

    fn write_copy(&self, mut fasta: impl Write, index_path: &Path) -> std::io::Result<()> {
        const LINE: usize = 4096;
        let (mut index, mut written) = (Vec::new(), 0);
        for (number, Contig { name, len, .. }) in self.contigs.iter().enumerate() {
            fasta.write_all(&[b">", &name[..], b"\n"].concat())?;
            written += name.len() + 2;
            index.extend(
                [name, format!("\t{len}\t{written}\t{LINE}\t{}\n", LINE + 1).as_bytes()].concat(),
            );
            for start in (0..*len).step_by(LINE) {
                let letters = (start..*len.min(&(start + LINE)))
                    .map(|position| self.letter(number, position));
                fasta.write_all(&letters.chain([b'\n']).collect::<Vec<u8>>())?;
            }
            written += len + len.div_ceil(LINE);
        }
        fasta.flush()?;
        std::fs::write(index_path, index)
    }
}

impl Loader {
    fn feed(&mut self, mut text: &[u8]) -> Result<()> {
        if !std::mem::replace(&mut self.started, true) {
            text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text);
        }
        while !text.is_empty() {
            let stop = if self.name_line.is_some() { b'\n' } else { b'>' };
            let end = memchr::memchr(stop, text);
            let part = &text[..end.unwrap_or(text.len())];
            text = &text[end.map_or(text.len(), |end| end + 1)..];
            match self.name_line.take() {
                Some(mut line) => {
                    line.extend_from_slice(part);
                    ensure!(
                        line.len() <= MAX_NAME_LINE,
                        "a name line is over 1 MiB long: lines must end in LF or CRLF"
                    );
                    match end {
                        Some(_) => self.start_contig(&line)?,
                        None => self.name_line = Some(line),
                    }
                }
                None => {
                    self.add_bases(part)?;
                    self.name_line = end.map(|_| Vec::new());
                }
            }
        }
        self.pack();
        Ok(())
    }

    fn start_contig(&mut self, line: &[u8]) -> Result<()> {
        ensure!(
            !line.trim_ascii_end().contains(&b'\r'),
            "a line ends in a bare carriage return: lines must end in LF or CRLF"
        );
        let Reference { contigs, by_name, .. } = &mut self.reference;
        let name = line.trim_ascii_start().split(u8::is_ascii_whitespace).next().unwrap_or(line);
        ensure!(!name.is_empty(), "contig {} has no name", contigs.len() + 1);
        ensure!(
            by_name.insert(name.into(), contigs.len()).is_none(),
            "contig {} appears twice",
            name.escape_ascii()
        );
        contigs.push(Contig { name: name.into(), offset: self.bases, len: 0 });
        Ok(())
    }

    fn add_bases(&mut self, text: &[u8]) -> Result<()> {
        let Some(contig) = self.reference.contigs.last_mut() else {
            ensure!(
                text.trim_ascii().is_empty(),
                "this is not FASTA, plain or gzip: it does not start with >"
            );
            return Ok(());
        };
        let (first, mut start) = (self.values.len(), 0);
        for end in memchr::memchr_iter(b'\n', text).chain([text.len()]) {
            self.values.extend_from_slice(text[start..end].trim_ascii_end());
            start = end + 1;
        }
        // Arithmetic, which the compiler vectorises, serves the blocks that hold only ACGTN.
        let mut spaced = false;
        for block in self.values[first..].chunks_mut(1024) {
            let common = |letter: u8| {
                b"ACGTN".iter().fold(false, |found, &known| found | (letter & !0x20 == known))
            };
            if block.iter().fold(true, |all, &letter| all & common(letter)) {
                for letter in block {
                    *letter = if *letter & 8 == 0 { (*letter >> 1 ^ *letter >> 2) & 3 } else { N };
                }
                continue;
            }
            for letter in block {
                *letter = match LETTERS.iter().position(|known| known.eq_ignore_ascii_case(letter))
                {
                    Some(value) => value as u8,
                    None if letter.is_ascii_alphabetic() || b"*-.".contains(letter) => N,
                    None if letter.is_ascii_whitespace() => (spaced = true, u8::MAX).1,
                    None => bail!(
                        "contig {} holds '{}', which is no base",
                        contig.name.escape_ascii(),
                        letter.escape_ascii()
                    ),
                };
            }
        }
        if spaced {
            self.values.retain(|&value| value != u8::MAX);
        }
        contig.len += self.values.len() - first;
        self.bases = contig.offset + contig.len;
        ensure!(
            contig.len <= MAX_CONTIG,
            "contig {} is past the limit of {MAX_CONTIG} bases",
            contig.name.escape_ascii()
        );
        Ok(())
    }

    fn pack(&mut self) {
        let (mut pairs, odd) = self.values.as_chunks::<2>();
        let pages = &mut self.reference.pages;
        while !pairs.is_empty() {
            let mut page = pages
                .pop_if(|page| page.len() < PAGE_BYTES)
                .unwrap_or_else(|| Vec::with_capacity(PAGE_BYTES));
            let fitting;
            (fitting, pairs) = pairs.split_at(pairs.len().min(PAGE_BYTES - page.len()));
            page.extend(
                fitting
                    .iter()
                    .map(|&pair| u16::from_le_bytes(pair))
                    .map(|pair| (pair | pair >> 4) as u8),
            );
            pages.push(page);
        }
        let packed = self.values.len() - odd.len();
        self.values.drain(..packed);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn load_in_pieces(text: &[u8], piece: usize) -> Result<Reference> {
        let mut pieces = text.chunks(piece);
        Reference::load(Path::new("test"), |bytes| bytes.write(pieces.next().unwrap_or(&[])))
    }

    impl Reference {
        pub fn from_text(text: &[u8]) -> Self {
            load_in_pieces(text, 1 << 16).unwrap()
        }
    }

    #[test]
    fn layout_and_read_boundaries_change_nothing() {
        let clean = Reference::from_text(b">a\nACGTNRYA\n>b\nTTG\n");
        assert_eq!(
            (0..8).map(|position| clean.letter(0, position)).collect::<Vec<_>>(),
            b"ACGTNRYA"
        );
        for piece in 3..40 {
            let saved = load_in_pieces(
                "\u{feff}\r\n>a one > two\r\nacg \r\n\r\nTn rYA\r\n>b\tx\r\nTTG".as_bytes(),
                piece,
            )
            .unwrap();
            assert_eq!(saved.checksum(), clean.checksum(), "{piece}");
        }
    }

    #[test]
    fn any_stretch_decodes_across_pages() {
        let mut rng = fastrand::Rng::with_seed(5);
        let codes: Vec<u8> = (0..2 * PAGE_BYTES + 301).map(|_| rng.u8(..5)).collect();
        let letters: Vec<u8> = codes.iter().map(|&code| LETTERS[usize::from(code)]).collect();
        let reference = Reference::from_text(&[b">a\n", &letters[..]].concat());
        for _ in 0..2000 {
            let start = codes.len() - rng.usize(..600);
            let (stretch, mut decoded) = (start..rng.usize(start..=codes.len()), vec![9]);
            reference.decode(0, stretch.clone(), &mut decoded);
            assert_eq!(decoded[1..], codes[stretch]);
        }
    }
}
