//! The SAM header, kept as text so that it comes out as it came in.

/// In lower case, as they appear in `@PG` lines.
const PRIMER_TRIMMERS: [&str; 4] = ["ivar trim", "ivar-trim", "ampliconclip", "bamclipper"];

#[derive(Clone, Default)]
pub(crate) struct Header {
    /// Each line ends in a newline.
    pub text: Vec<u8>,
    /// Name and length, in the order that records refer to.
    pub contigs: Vec<(Vec<u8>, usize)>,
}

fn field<'a>(line: &'a [u8], key: &[u8; 3]) -> Option<&'a [u8]> {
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
            let mut lines = Vec::new();
            for (name, len) in &header.contigs {
                lines.extend([b"@SQ\tSN:", &name[..], format!("\tLN:{len}\n").as_bytes()].concat());
            }
            let at = header
                .text
                .split_inclusive(|&byte| byte == b'\n')
                .next()
                .filter(|line| line.starts_with(b"@HD"));
            let at = at.map_or(0, <[u8]>::len);
            header.text.splice(at..at, lines);
        }
        header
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

    pub fn primer_trimmer(&self) -> Option<&'static str> {
        let programs = self.lines(b"@PG").filter(|line| field(line, b"PN:") != Some(b"swpipe"));
        let text = String::from_utf8_lossy(&programs.collect::<Vec<_>>().concat()).to_lowercase();
        // As a word of its own: `bwa mem ampliconclip_test.fq` trims nothing.
        let is_word = |name: &str| {
            text.match_indices(name).any(|(at, _)| {
                let after = &text[at + name.len()..];
                after.starts_with(".sh")
                    || !after
                        .starts_with(|next: char| next.is_alphanumeric() || "_./".contains(next))
            })
        };
        PRIMER_TRIMMERS.into_iter().find(|name| is_word(name))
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

    #[test]
    fn a_file_name_is_no_primer_trimmer() {
        let trimmer = |line: &str| Header::new(line.as_bytes(), Vec::new()).primer_trimmer();
        assert_eq!(
            trimmer("@PG\tID:samtools\tCL:samtools ampliconclip -b p.bed"),
            Some("ampliconclip")
        );
        assert_eq!(trimmer("@PG\tID:x\tCL:/opt/BAMClipper.sh -b in.bam"), Some("bamclipper"));
        assert_eq!(trimmer("@PG\tID:bwa\tCL:bwa mem ref.fa ampliconclip_test.fq"), None);
    }
}
