//! The programs that the header's `@PG` lines name, and what they tell of the data.

use crate::header::{Header, field};
use crate::preset::Preset;

/// Programs that clip bases on purpose, by their names and subcommands in lower case. Many write no
/// `@PG` line of their own, but pipelines add one.
const TRIMMERS: [&str; 13] = [
    "ivar trim",
    "ivar-trim",
    "ampliconclip",
    "bamclipper",
    "align_trim",
    "clipbam",
    "trimprimers",
    "clipoverlap",
    "trimbam",
    "clipreads",
    "primerclip",
    "amplipy",
    "katana",
];
const BISULFITE_ALIGNERS: [&str; 13] = [
    "bismark",
    "bwa-meth",
    "bwameth",
    "bsmap",
    "bsmapz",
    "biscuit",
    "bs seeker",
    "bs_seeker2-align",
    "bsbolt",
    "abismal",
    "walt",
    "bitmapperbs",
    "hisat-3n",
];
/// The starts of the options with which other aligners take converted bases.
const BISULFITE_OPTIONS: [&str; 5] =
    ["--base-change", "--bisulfite", "--bs-mapping", "--mode=cmet", "--slam-seq"];
const HI_C_TOOLS: [&str; 6] =
    ["hicup", "pairtools", "juicer", "hic-pro", "hicbuildmatrix", "pairsamtools"];
/// These run another program, whose name comes next.
const LAUNCHERS: [&str; 8] = ["java", "perl", "python", "python2", "python3", "bash", "sh", "env"];

/// One `@PG` line.
struct Program {
    /// Its ID, its name, and its command with the subcommand, in lower case and with no folder.
    names: Vec<String>,
    /// The words of its command line.
    words: Vec<String>,
    version: String,
}

impl Program {
    fn of(line: &[u8]) -> Self {
        let text = |key| String::from_utf8_lossy(field(line, key).unwrap_or_default()).into_owned();
        let command = text(b"CL:").replace(['"', '\''], " ");
        let words = Vec::from_iter(command.split_whitespace().map(String::from));
        let bare = |word: &String| {
            let name = word.rsplit('/').next().unwrap_or(word).to_lowercase();
            let endings = [".sh", ".py", ".pl", ".jar"];
            endings.iter().find_map(|ending| name.strip_suffix(ending)).unwrap_or(&name).to_owned()
        };
        // Later words are files and options, whose names say nothing: `bwa mem bismark/ref.fa`.
        let mut commands = words.iter().filter(|word| !word.starts_with('-')).map(bare);
        let program = commands.find(|word| !LAUNCHERS.contains(&word.as_str())).unwrap_or_default();
        // fgbio and the GATK take options before their subcommands, which start in upper case.
        let is_toolkit = ["fgbio", "gatk"].iter().any(|kit| program.starts_with(kit));
        let mut rest = words.iter().skip_while(|word| bare(word) != program).skip(1);
        let subcommand = match is_toolkit {
            true => rest.find(|word| word.starts_with(char::is_uppercase)),
            false => rest.next(),
        };
        let subcommand = subcommand.filter(|word| word.chars().all(char::is_alphanumeric));
        let command = format!("{program} {}", subcommand.map_or(String::new(), bare));
        let names = vec![text(b"ID:").to_lowercase(), text(b"PN:").to_lowercase(), command];
        Self { names, words, version: text(b"VN:") }
    }

    /// Whether `name` is one of its names, or whole words of one, as in `GATK ClipReads.1`.
    fn is(&self, name: &str) -> bool {
        let is_edge = |next: Option<char>| !next.is_some_and(char::is_alphanumeric);
        self.names.iter().any(|own| {
            own.match_indices(name).any(|(at, _)| {
                is_edge(own[..at].chars().next_back())
                    && is_edge(own[at + name.len()..].chars().next())
            })
        })
    }

    fn has_option(&self, start: &str) -> bool {
        self.words.iter().any(|word| word.starts_with(start))
    }

    /// Its one-letter options with their values, as getopt reads them. `plain` lists those that take
    /// no value.
    fn short_options(&self, plain: &str) -> Vec<(char, &str)> {
        let (mut options, mut words) = (Vec::new(), self.words.iter());
        while let Some(word) = words.next() {
            let letters =
                word.strip_prefix('-').filter(|rest| !rest.starts_with('-')).unwrap_or("");
            for (at, letter) in letters.char_indices() {
                let attached = &letters[at + letter.len_utf8()..];
                if plain.contains(letter) {
                    options.push((letter, ""));
                    continue;
                }
                let value = if attached.is_empty() {
                    words.next().map_or("", String::as_str)
                } else {
                    attached
                };
                options.push((letter, value));
                break;
            }
        }
        options
    }

    /// The value of a long option, in lower case.
    fn long_option(&self, name: &str) -> Option<String> {
        let mut words = self.words.iter().flat_map(|word| word.splitn(2, '='));
        words.find(|word| *word == name).and(words.next()).map(str::to_lowercase)
    }

    fn aligner(&self) -> Option<Aligner> {
        let of = |name, preset, mismatch| Aligner {
            name,
            preset,
            mismatch,
            splices: false,
            ignores_pairing: false,
        };
        let spliced =
            |aligner| Aligner { splices: !self.has_option("--no-spliced-alignment"), ..aligner };
        let last = |options: &[(char, &str)], wanted| {
            options
                .iter()
                .rfind(|(letter, _)| *letter == wanted)
                .map(|(_, value)| value.to_lowercase())
        };
        Some(if self.is("hisat2") {
            spliced(of("hisat2", Preset::Bowtie2, Some(6)))
        } else if self.is("tophat") || self.is("tophat2") {
            spliced(of("tophat", Preset::Bowtie2, Some(6)))
        } else if self.is("star") {
            spliced(of("STAR", Preset::Bwa, Some(2)))
        } else if self.is("bowtie2") {
            let is_local = |word: &String| word.starts_with("--") && word.ends_with("-local");
            match self.words.iter().any(is_local) {
                true => of("bowtie2", Preset::Bowtie2Local, Some(8)),
                false => of("bowtie2", Preset::Bowtie2, Some(6)),
            }
        } else if self.is("bwa") {
            let options = self.short_options("15CMPSVYajpqu");
            let number = |letter| last(&options, letter).and_then(|value| value.parse::<u8>().ok());
            // bwa scales its mismatch by -A, unless that is given too.
            let matched = number('A').map_or(1, i32::from);
            let mismatch = matched + number('B').map_or(4 * matched, i32::from);
            let is_noisy = last(&options, 'x').is_some_and(|kind| kind != "intractg");
            let (preset, mismatch) =
                if is_noisy { (Preset::MapOnt, 2) } else { (Preset::Bwa, mismatch) };
            let ignores_pairing =
                self.is("mem") && options.iter().any(|(letter, _)| "SP5".contains(*letter));
            Aligner { ignores_pairing, ..of("bwa", preset, Some(mismatch.max(1))) }
        } else if let Some(name) = ["minimap2", "winnowmap"].into_iter().find(|name| self.is(name))
        {
            let kind = last(&self.short_options("2DHLPQSVXYachy"), 'x').unwrap_or_default();
            let preset = match kind.as_str() {
                "sr" | "short" | "splice:sr" => Preset::Sr,
                "map-hifi" | "map-ccs" | "splice:hq" | "lr:hqae" => Preset::MapHifi,
                kind if kind.starts_with("asm") => Preset::MapHifi,
                _ => Preset::MapOnt,
            };
            Aligner {
                splices: kind.starts_with("splice") || kind == "cdna",
                ..of(name, preset, None)
            }
        } else if self.is("pbmm2") {
            let kind = self.long_option("--preset").unwrap_or_default();
            let is_noisy = kind == "subread" || kind == "unrolled";
            let preset = if is_noisy { Preset::MapOnt } else { Preset::MapHifi };
            Aligner { splices: kind == "isoseq", ..of("pbmm2", preset, None) }
        } else if self.is("strobealign") {
            of("strobealign", Preset::Sr, None)
        } else {
            of(["dorado", "ngmlr"].into_iter().find(|name| self.is(name))?, Preset::MapOnt, None)
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Aligner {
    pub name: &'static str,
    /// The preset that is closest to its scores.
    pub preset: Preset,
    /// What one mismatch takes off the input's AS, against a match, if that is known.
    pub mismatch: Option<i32>,
    pub splices: bool,
    /// It was told to place each mate on its own, as for Hi-C.
    pub ignores_pairing: bool,
}

pub(super) struct Programs {
    others: Vec<Program>,
    /// swpipe has run after all others, so that the scores are no longer the aligner's.
    is_rescored: bool,
}

impl Programs {
    pub fn of(header: &Header) -> Self {
        let mut others = Vec::from_iter(header.lines(b"@PG").map(Program::of));
        let last =
            others.iter().rfind(|program| program.is("swpipe") || program.aligner().is_some());
        let is_rescored = last.is_some_and(|program| program.is("swpipe"));
        others.retain(|program| !program.is("swpipe"));
        Self { others, is_rescored }
    }

    fn first_of(&self, names: &[&'static str]) -> Option<&'static str> {
        names.iter().copied().find(|name| self.others.iter().any(|program| program.is(name)))
    }

    /// The one that ran last.
    pub fn aligner(&self) -> Option<Aligner> {
        let aligner = self.others.iter().rev().find_map(Program::aligner)?;
        Some(Aligner { mismatch: aligner.mismatch.filter(|_| !self.is_rescored), ..aligner })
    }

    pub fn trimmer(&self) -> Option<&'static str> {
        self.first_of(&TRIMMERS)
    }

    pub fn tell_of_bisulfite(&self) -> bool {
        // BSBolt calls itself bwa, in a version of its own.
        let converts = |program: &Program| {
            program.version.starts_with("BSB")
                || BISULFITE_OPTIONS.iter().any(|option| program.has_option(option))
        };
        self.first_of(&BISULFITE_ALIGNERS).is_some() || self.others.iter().any(converts)
    }

    pub fn tell_of_hi_c(&self) -> bool {
        self.first_of(&HI_C_TOOLS).is_some()
            || self.aligner().is_some_and(|aligner| aligner.ignores_pairing)
            || self
                .others
                .iter()
                .any(|program| program.long_option("--preset").is_some_and(|kind| kind == "hic"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn programs(fields: &str) -> Programs {
        Programs::of(&Header::new(format!("@PG\t{fields}").as_bytes(), Vec::new()))
    }

    #[test]
    fn trimmers_are_told_by_their_names_and_not_by_those_of_files() {
        for (fields, trimmer) in [
            ("ID:samtools.1\tCL:samtools ampliconclip -b p.bed", Some("ampliconclip")),
            ("ID:x\tCL:/opt/BAMClipper.sh -b in.bam", Some("bamclipper")),
            ("ID:ivar-trim\tPN:ivar\tCL:ivar trim -e", Some("ivar trim")),
            ("ID:x\tCL:python3 /opt/artic/align_trim.py s.bed", Some("align_trim")),
            ("ID:x\tCL:java -Xmx4g -jar fgbio-2.1.jar --tmp-dir t ClipBam -i a", Some("clipbam")),
            ("ID:GATK ClipReads", Some("clipreads")),
            ("ID:x\tCL:bam clipOverlap --in a.bam", Some("clipoverlap")),
            ("ID:bwa\tCL:bwa mem ref.fa ampliconclip_test.fq", None),
            ("ID:minimap2\tCL:minimap2 align_trim/ref.fa katana", None),
            ("ID:swpipe\tPN:swpipe\tCL:swpipe primerclip", None),
        ] {
            assert_eq!(programs(fields).trimmer(), trimmer, "{fields}");
        }
    }

    #[test]
    fn the_preset_follows_the_aligner_and_its_options() {
        for (command, preset) in [
            ("bwa-mem2 mem ref.fa", Preset::Bwa),
            ("bwa mem -x ont2d ref.fa", Preset::MapOnt),
            ("\"/usr/bin/bowtie2-align-s --wrapper basic-0 -x local\"", Preset::Bowtie2),
            ("bowtie2-align-l --very-sensitive-local -x ref", Preset::Bowtie2Local),
            ("minimap2 -t 8 -ax sr ref.fa", Preset::Sr),
            ("minimap2 -a -xmap-hifi -R x ref.fa", Preset::MapHifi),
            ("minimap2 -a ref.fa", Preset::MapOnt),
            ("pbmm2 align --preset SUBREAD ref.fa", Preset::MapOnt),
        ] {
            let aligner = programs(&format!("ID:x\tCL:{command}")).aligner();
            assert_eq!(aligner.map(|aligner| aligner.preset), Some(preset), "{command}");
        }
    }

    #[test]
    fn hi_c_and_bisulfite_are_told_by_programs_and_options() {
        let told = |fields| (programs(fields).tell_of_hi_c(), programs(fields).tell_of_bisulfite());
        for fields in ["CL:bwa mem -SP5M r", "CL:bwa-mem2 mem -t 4 -S -P r", "ID:pairtools_parse"] {
            assert_eq!(told(fields), (true, false), "{fields}");
        }
        for fields in
            ["ID:Bismark", "ID:BSMAP_2.9", "ID:bwa\tVN:BSB-1", "CL:hisat2 --base-change C,T"]
        {
            assert_eq!(told(fields), (false, true), "{fields}");
        }
        assert_eq!(
            told(r"CL:bwa mem -t5 -M -R @RG\tID:SP5 bismark/ref.fa hicup.fq"),
            (false, false)
        );
    }
}
