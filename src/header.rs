//! The SAM header, kept as text so that it comes out as it came in.

#[derive(Clone, Default)]
pub(crate) struct Header {
    /// Each line ends in a newline.
    pub text: Vec<u8>,
    /// Name and length, in the order that records refer to.
    pub contigs: Vec<(Vec<u8>, usize)>,
}

/// A contig's name without the description that some aligners leave on it.
pub(crate) fn first_word(name: &[u8]) -> &[u8] {
    name.split(u8::is_ascii_whitespace).next().unwrap_or(name)
}

pub(crate) fn field<'a>(line: &'a [u8], key: &[u8; 3]) -> Option<&'a [u8]> {
    line.split(|&byte| byte == b'\t').find_map(|field| field.strip_prefix(key))
}

impl Header {
    /// BAM may list its contigs in binary alone, and pad its text with NULs.
    pub fn new(text: &[u8], contigs: Vec<(Vec<u8>, usize)>) -> Self {
        let mut text = text[..memchr::memchr(0, text).unwrap_or(text.len())].to_vec();
        if text.last().is_some_and(|&last| last != b'\n') {
            text.push(b'\n');
        }
        let mut header = Self { text, contigs };
        if header.lines(b"@SQ").next().is_none() {
            let contigs = std::mem::take(&mut header.contigs);
            header.add_contigs(contigs);
        }
        header
    }

    /// Lists further contigs after the last one, so that no record's number changes.
    pub fn add_contigs(&mut self, contigs: Vec<(Vec<u8>, usize)>) {
        let (mut at, mut end) = (0, 0);
        for line in self.text.split_inclusive(|&byte| byte == b'\n') {
            let comes_before = line.starts_with(b"@SQ") || end == 0 && line.starts_with(b"@HD");
            end += line.len();
            at = if comes_before { end } else { at };
        }
        let line = |(name, len): &(Vec<u8>, usize)| {
            [b"@SQ\tSN:", &name[..], format!("\tLN:{len}\n").as_bytes()].concat()
        };
        self.text.splice(at..at, Vec::from_iter(contigs.iter().flat_map(line)));
        self.contigs.extend(contigs);
    }

    pub fn lines(&self, kind: &'static [u8; 3]) -> impl Iterator<Item = &[u8]> {
        self.text.split(|&byte| byte == b'\n').filter(move |line| line.starts_with(kind))
    }

    pub fn says_sorted(&self) -> bool {
        self.lines(b"@HD").any(|line| field(line, b"SO:") == Some(b"coordinate"))
    }

    /// The first read group's sample.
    pub fn sample(&self) -> Option<String> {
        Some(
            String::from_utf8_lossy(self.lines(b"@RG").find_map(|line| field(line, b"SM:"))?)
                .into_owned(),
        )
    }

    /// The name of each contig that has this field, up to its first space, with the field's value.
    pub fn contig_fields(&self, key: &[u8; 3]) -> impl Iterator<Item = (&[u8], &[u8])> {
        self.lines(b"@SQ")
            .filter_map(|line| Some((first_word(field(line, b"SN:")?), field(line, key)?)))
    }

    /// Takes back a claim that the records are sorted by coordinate.
    pub fn claim_no_order(&mut self) {
        let Some(line) = self.lines(b"@HD").next().filter(|_| self.says_sorted()) else { return };
        let fields = line.split(|&byte| byte == b'\t').filter(|field| !field.starts_with(b"SS:"));
        let fields =
            fields.map(|field| if field == b"SO:coordinate" { b"SO:unsorted" } else { field });
        let (start, new) = (
            memchr::memmem::find(&self.text, line).unwrap_or(0),
            Vec::from_iter(fields).join(&b'\t'),
        );
        self.text.splice(start..start + line.len(), new);
    }

    /// Chains one `@PG` line to the last program that no other follows.
    pub fn add_program(&mut self, command: &str) {
        let ids: Vec<&[u8]> = self.lines(b"@PG").filter_map(|line| field(line, b"ID:")).collect();
        let followed: Vec<&[u8]> =
            self.lines(b"@PG").filter_map(|line| field(line, b"PP:")).collect();
        let mut names = (0..).map(|n| if n == 0 { "swpipe".into() } else { format!("swpipe.{n}") });
        let id: String = names.find(|id| !ids.contains(&id.as_bytes())).unwrap_or_default();
        let mut line = format!("@PG\tID:{id}\tPN:swpipe").into_bytes();
        if let Some(previous) = ids.iter().rfind(|id| !followed.contains(id)).or(ids.last()) {
            line.extend([b"\tPP:", *previous].concat());
        }
        let command = command.replace(char::is_control, " ");
        line.extend(format!("\tVN:{}\tCL:{command}\n", env!("CARGO_PKG_VERSION")).bytes());
        self.text.extend(line);
    }

    /// The start of a BAM file, before compression (SAM specification 4.2).
    pub fn to_bam(&self) -> Vec<u8> {
        let word = |value: usize| (value as u32).to_le_bytes();
        let mut bytes =
            [b"BAM\x01", &word(self.text.len()), &self.text[..], &word(self.contigs.len())]
                .concat();
        for (name, len) in &self.contigs {
            bytes.extend([&word(name.len() + 1), &name[..], &[0], &word(*len)].concat());
        }
        bytes
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_stays_one_field_and_ids_stay_unique() {
        let mut header = Header::new(b"@PG\tID:swpipe\tPP:bwa\n@PG\tID:bwa", Vec::new());
        header.add_program("swpipe a\tb\n@SQ");
        let added = header.lines(b"@PG").last().unwrap();
        assert_eq!(
            [b"ID:", b"PP:", b"CL:"].map(|key| field(added, key).unwrap()),
            [&b"swpipe.1"[..], b"swpipe", b"swpipe a b @SQ"]
        );
    }
}
