//! Reading FASTA. It is read as a stream, so no index is needed and a stale one does no harm;
//! FASTA libraries would hold a whole chromosome as text, at twice the packed genome's rate.

use std::path::Path;

use anyhow::{Result, bail, ensure};

use super::spelling::Spelling;
use super::{Contig, LETTERS, PAGE_BYTES, Reference, T};
use crate::encoding::check_text;
use crate::limits::MAX_CONTIG;
use crate::scoring::N;

const MAX_NAME_LINE: usize = 1 << 20;

/// These stand in `VALUES` for bytes that are no base.
const SPACE: u8 = u8::MAX;
const INVALID: u8 = u8::MAX - 1;

/// The stored value of each byte.
const VALUES: [u8; 256] = {
    let (mut values, mut at) = ([INVALID; 256], 0);
    while at < values.len() {
        match (at as u8).to_ascii_uppercase() {
            b'U' => values[at] = T,
            b'A'..=b'Z' | b'*' | b'-' | b'.' => values[at] = N,
            byte if byte.is_ascii_whitespace() => values[at] = SPACE,
            _ => {}
        }
        at += 1;
    }
    let mut value = 0;
    while value < LETTERS.len() {
        values[LETTERS[value] as usize] = value as u8;
        values[LETTERS[value].to_ascii_lowercase() as usize] = value as u8;
        value += 1;
    }
    values
};

/// Builds a reference from a file's bytes, cut anywhere.
struct Loader {
    reference: Reference,
    /// The name line being read, if any.
    name_line: Option<Vec<u8>>,
    /// Values not yet packed.
    values: Vec<u8>,
    bases: usize,
    started: bool,
}

pub(super) fn load(
    path: &Path,
    mut fill: impl FnMut(&mut Vec<u8>) -> std::io::Result<usize>,
) -> Result<Reference> {
    let (contigs, by_name, pages, values) = Default::default();
    let (t_spelling, n_spelling) = (Spelling::of(b'T'), Spelling::of(b'N'));
    let reference =
        Reference { path: path.into(), contigs, by_name, pages, t_spelling, n_spelling };
    let mut loader = Loader { reference, name_line: None, values, bases: 0, started: false };
    let mut text = Vec::new();
    while fill(&mut text)? > 0 {
        loader.feed(&text)?;
        text.clear();
    }
    loader.feed(b"\n")?;
    loader.values.push(N);
    loader.pack();
    ensure!(loader.bases > 0, "the file holds no sequence");
    Ok(loader.reference)
}

impl Loader {
    fn feed(&mut self, mut text: &[u8]) -> Result<()> {
        if !std::mem::replace(&mut self.started, true) {
            check_text(text)?;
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
        let Reference { contigs, t_spelling, n_spelling, .. } = &mut self.reference;
        let Some(contig) = contigs.last_mut() else {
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
        let (mut spaced, mut offset) = (false, self.bases);
        for block in self.values[first..].chunks_mut(1024) {
            let common = |letter: u8| {
                b"ACGTN".iter().fold(false, |found, &known| found | (letter & !0x20 == known))
            };
            if block.iter().fold(true, |all, &letter| all & common(letter)) {
                t_spelling.set_from(offset, b'T');
                n_spelling.set_from(offset, b'N');
                offset += block.len();
                for letter in block {
                    *letter = if *letter & 8 == 0 { (*letter >> 1 ^ *letter >> 2) & 3 } else { N };
                }
                continue;
            }
            for letter in block {
                let value = VALUES[usize::from(*letter)];
                match value {
                    T => t_spelling.set_from(offset, letter.to_ascii_uppercase()),
                    N => n_spelling.set_from(offset, letter.to_ascii_uppercase()),
                    SPACE => spaced = true,
                    INVALID => bail!(
                        "contig {} holds '{}', which is no base",
                        contig.name.escape_ascii(),
                        letter.escape_ascii()
                    ),
                    _ => {}
                }
                offset += usize::from(value != SPACE);
                *letter = value;
            }
        }
        if spaced {
            self.values.retain(|&value| value != SPACE);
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
    use std::io::Write;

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
    fn md5_is_that_of_samtools_dict() {
        let (mut rng, mut text) = (fastrand::Rng::with_seed(9), Vec::new());
        for contig in 0..20 {
            text.extend(format!(">c{contig}\n").bytes());
            for _ in 0..rng.usize(1..40) {
                let alphabets = ["ACGT", "ACGTN", "acgu", "X", "ACGTUNXRYtunx-*. \n"];
                let letters = rng.choice(alphabets).unwrap().as_bytes();
                let len = if contig == 3 { 20_000 } else { rng.usize(..1500) };
                text.extend((0..len).map(|_| rng.choice(letters).unwrap()).chain(b"A\n"));
            }
        }
        let mut file = tempfile::NamedTempFile::new().unwrap();
        file.write_all(&text).unwrap();
        let dict =
            std::process::Command::new("samtools").args(["dict", "-H"]).arg(file.path()).output();
        let dict = String::from_utf8(dict.unwrap().stdout).unwrap();
        let wanted = Vec::from_iter(dict.split('\t').filter_map(|field| field.strip_prefix("M5:")));
        for piece in [7, 5000, 1 << 20] {
            let reference = load_in_pieces(&text, piece).unwrap();
            assert_eq!(Vec::from_iter((0..20).map(|contig| reference.md5(contig))), wanted);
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
