//! The flags of `rescore` and `realign`.

use std::io::IsTerminal;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use clap::{Args, ValueEnum, value_parser};

use super::common::{Compute, Scores, by_extension, command_line, usage, warn_ignored};
use super::shards::PartFlags;
use crate::filter::{IndelOptions, Options, SearchKind, multiqc_paths};
use crate::hts::Format;
use crate::limits::{MAX_CANDIDATES, MAX_INSERT, MAX_PAD, MAX_PENALTY};
use crate::output::{first_clash, is_standard};
use crate::preset::{Preset, PresetChoice};
use crate::record::TagName;
use crate::reduce::Orientation;
use crate::scoring::Scoring;
use crate::settings::Settings;
use crate::survey::{DataKind, Given};

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Container {
    Sam,
    Bam,
    Cram,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum ScoreOf {
    /// The best alignment in the window
    Best,
    /// The CIGAR as written
    Cigar,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum MapqRule {
    /// Only a record that moves to another locus gets a new one
    Keep,
    /// From the best two, for every record; without search it never rises
    Recompute,
}

#[derive(Args)]
pub(super) struct Flags {
    /// SAM, BAM or CRAM, told apart by content
    #[arg(value_name = "IN", default_value = "-")]
    input: PathBuf,
    /// The reference: FASTA, plain, gzip or bgzip; it needs no index
    #[arg(short, long, short_alias = 'T', value_name = "FASTA")]
    reference: PathBuf,
    #[command(flatten)]
    data: DataFlags,
    #[command(flatten)]
    part: PartFlags,
    #[command(flatten)]
    output: OutputFlags,
    #[command(flatten)]
    scoring: ScoringFlags,
    #[command(flatten)]
    rivals: RivalFlags,
    #[command(flatten)]
    pairs: PairFlags,
    #[command(flatten)]
    compute: Compute,
}

#[derive(Args)]
#[command(next_help_heading = "Input")]
struct DataFlags {
    /// What was sequenced [default: told from the header and the leading records]
    #[arg(long = "data", value_name = "KIND")]
    kind: Option<DataKind>,
    /// Treat ALT contigs (AH in the header, or listed in FASTA.alt) like any other
    #[arg(long)]
    no_alt: bool,
    /// Do not compare the header's M5 checksums with the reference
    #[arg(long)]
    no_md5: bool,
}

#[derive(Args)]
#[command(next_help_heading = "Output")]
struct OutputFlags {
    /// Write here; the file appears only once it is complete
    #[arg(short, long, value_name = "FILE", default_value = "-")]
    output: PathBuf,
    /// The output's format [default: from the extension of -o, else sam]
    #[arg(short = 'O', long = "output-fmt", value_name = "FORMAT", ignore_case = true)]
    container: Option<Container>,
    /// Write BAM
    #[arg(short, long)]
    bam: bool,
    /// Write uncompressed BAM, the fastest format for a pipe
    #[arg(short, long, conflicts_with = "level")]
    uncompressed: bool,
    /// BAM's compression level [default: 6]
    #[arg(long, value_name = "0-9",  value_parser = value_parser!(u8).range(..=9))]
    level: Option<u8>,
    /// The version of CRAM to write [default: 3.0]
    #[arg(long, value_name = "VERSION",  value_parser = ["3.0", "3.1"])]
    cram_version: Option<String>,
    /// Index the output as FILE.csi or FILE.crai; the input must be sorted
    #[arg(long)]
    write_index: bool,
    /// Give up the order of sorted input, so that realign may move and place reads
    #[arg(long, conflicts_with = "write_index")]
    unsorted: bool,
    /// Add no @PG line
    #[arg(long = "no-PG")]
    no_pg: bool,
    /// Write the summary as JSON
    #[arg(long, value_name = "FILE")]
    stats: Option<PathBuf>,
    /// Write sections for MultiQC, as PREFIX.swpipe_*_mqc.json
    #[arg(long, value_name = "PREFIX")]
    multiqc: Option<PathBuf>,
    /// The sample's name in those reports [default: SM of @RG, else a file's name]
    #[arg(long, value_name = "NAME")]
    sample: Option<String>,
    /// Write a line on the progress now and then, for a log
    #[arg(long)]
    progress: bool,
    /// Print no summary and no progress
    #[arg(short, long)]
    quiet: bool,
}

#[derive(Args)]
#[command(next_help_heading = "Scoring")]
struct ScoringFlags {
    /// Scores to start from; single flags override them [default: bwa]
    #[arg(short = 'x', long, value_enum)]
    preset: Option<PresetChoice>,
    #[command(flatten)]
    scores: Scores,
    /// What realign pays for each clipped end of a read; only if this is given does it clip bases that the input aligned
    #[arg(long, value_name = "N", value_parser = value_parser!(i32).range(0..=MAX_PENALTY))]
    clip_penalty: Option<i32>,
    /// Align every base, but those that overhang the contig
    #[arg(long, conflicts_with = "clip_penalty")]
    end_to_end: bool,
    /// Reference bases added on each side of a placement, plus three for each clipped base
    #[arg(long, value_name = "N", default_value_t = 32, value_parser = value_parser!(u32).range(..=MAX_PAD))]
    pad: u32,
    /// Leave clipped bases clipped, as for trimmed primers [default: if the header or the reads show a trimmer]
    #[arg(long, overrides_with = "no_keep_clips")]
    keep_clips: bool,
    /// Align clipped bases even if they seem to be a trimmer's
    #[arg(long)]
    no_keep_clips: bool,
    /// What AS is the score of
    #[arg(long = "as", value_name = "WHAT", default_value = "best")]
    score_of: ScoreOf,
}

#[derive(Args)]
#[command(next_help_heading = "Second-best score")]
struct RivalFlags {
    /// Look each read's seeds up in the whole reference
    #[arg(long)]
    search: bool,
    /// Search with this file from `swpipe index`, rather than index the reference first
    #[arg(long, value_name = "FILE")]
    index: Option<PathBuf>,
    /// Score each read against every position of both strands
    #[arg(long, conflicts_with_all = ["search", "index"])]
    exhaustive: bool,
    /// Ignore the input's XA and XS, as after a liftover
    #[arg(long)]
    fresh: bool,
    /// The tag for the second-best score
    #[arg(long, value_name = "TAG", default_value = "XS", value_parser = tag_name)]
    xs_tag: TagName,
    /// What becomes of MAPQ [default: recompute for realign with search, else keep]
    #[arg(long, value_name = "RULE")]
    mapq: Option<MapqRule>,
    /// The most XA entries, and the most search candidates, considered for one read
    #[arg(long, value_name = "N", default_value_t = 500, value_parser = value_parser!(u32).range(1..=MAX_CANDIDATES))]
    max_candidates: u32,
    /// The least score of a hit from search or rescue [default: 30 matches; end to end, one mismatch in ten]
    #[arg(long, value_name = "N", allow_negative_numbers = true, value_parser = value_parser!(i32).range(-MAX_PENALTY..=MAX_PENALTY))]
    min_score: Option<i32>,
    /// Seeds the draw between equal placements [default: 0]
    #[arg(long, value_name = "N")]
    seed: Option<u32>,
}

#[derive(Args)]
#[command(next_help_heading = "Pairs")]
struct PairFlags {
    /// How concordant mates lie [default: learned]
    #[arg(long)]
    orientation: Option<Orientation>,
    /// The concordant insert sizes [default: learned]
    #[arg(long, value_name = "MIN,MAX", value_parser = insert_range)]
    insert: Option<RangeInclusive<u32>>,
    /// What a pair pays for not being concordant, or inf [default: 17 matches]
    #[arg(long, value_name = "N", value_parser = unpaired_penalty)]
    unpaired_penalty: Option<i64>,
    /// Do not look for a read beside its mate
    #[arg(long)]
    no_rescue: bool,
    /// How far apart mates and parts may lie in the input, in MiB of records
    #[arg(long, value_name = "MIB", default_value_t = 8, value_parser = value_parser!(u32).range(1..=1 << 20))]
    join_buffer: u32,
}

fn tag_name(text: &str) -> Result<TagName, &'static str> {
    const WRITTEN: [&str; 11] = ["AS", "NM", "MD", "OA", "XA", "SA", "MC", "MQ", "YS", "CG", "RG"];
    match *text.as_bytes() {
        _ if WRITTEN.contains(&text) => Err("that tag has another meaning"),
        [first, second] if first.is_ascii_alphabetic() && second.is_ascii_alphanumeric() => {
            Ok([first, second])
        }
        _ => Err("a tag is a letter and then a letter or digit"),
    }
}

fn insert_range(text: &str) -> Result<RangeInclusive<u32>, String> {
    let bounds = text
        .split_once(',')
        .and_then(|(low, high)| Some(low.trim().parse().ok()?..=high.trim().parse().ok()?));
    bounds
        .filter(|range| !range.is_empty() && *range.end() <= MAX_INSERT)
        .ok_or(format!("expected MIN,MAX with MIN <= MAX <= {MAX_INSERT}"))
}

fn unpaired_penalty(text: &str) -> Result<i64, String> {
    const BEYOND_ANY_SCORE: i64 = 1 << 40;
    let number = text.parse().ok().filter(|number| (0..=MAX_PENALTY).contains(number));
    number
        .or((text == "inf").then_some(BEYOND_ANY_SCORE))
        .ok_or(format!("expected 0 to {MAX_PENALTY}, or inf"))
}

impl OutputFlags {
    fn format(&self) -> Result<Format> {
        let asks_for_bam = self.bam || self.uncompressed;
        ensure!(
            !asks_for_bam || self.container.is_none_or(|asked| asked == Container::Bam),
            usage("-b and -u write BAM, but -O asks for another format")
        );

        let container = self
            .container
            .or(asks_for_bam.then_some(Container::Bam))
            .or(by_extension(&self.output)?)
            .unwrap_or(Container::Sam);
        let can_index = container != Container::Sam && !is_standard(&self.output);
        ensure!(
            can_index || !self.write_index,
            usage("--write-index needs BAM or CRAM, written to a file with -o")
        );
        Ok(match container {
            Container::Sam => Format::Sam,
            Container::Bam => {
                Format::Bam { level: if self.uncompressed { 0 } else { self.level.unwrap_or(6) } }
            }
            Container::Cram => Format::Cram {
                minor_version: u8::from(self.cram_version.as_deref() == Some("3.1")),
            },
        })
    }

    /// Refuses two outputs that name one file, before either is opened.
    fn check_paths(&self, format: Format, indels: &IndelOptions) -> Result<()> {
        let mut outputs = vec![("the records", self.output.clone())];
        outputs.extend(self.stats.clone().map(|path| ("--stats", path)));
        outputs.extend(
            self.multiqc
                .iter()
                .flat_map(|prefix| multiqc_paths(prefix))
                .map(|path| ("--multiqc", path)),
        );
        outputs
            .extend(self.write_index.then(|| ("--write-index", format.index_beside(&self.output))));
        outputs.extend(indels.output.clone().map(|path| ("--write-indels", path)));
        let paths: Vec<&Path> = outputs.iter().map(|(_, path)| path.as_path()).collect();
        let Some((first, second)) = first_clash(&paths) else { return Ok(()) };
        Err(usage(format_args!(
            "{} and {} cannot go to the same place",
            outputs[second].0, outputs[first].0
        )))
    }
}

impl Flags {
    fn search(&self) -> Option<SearchKind> {
        match self.rivals.index.clone() {
            _ if self.rivals.exhaustive => Some(SearchKind::Exhaustive),
            index => {
                (self.rivals.search || index.is_some()).then_some(SearchKind::Seeded { index })
            }
        }
    }

    fn settings(&self, realign: bool, preset: Preset) -> Result<Settings> {
        let (Self { scoring, rivals, pairs, .. }, scheme) = (self, preset.scheme());
        let (matched, searches) =
            (scoring.scores.matched.unwrap_or(scheme.matched), self.search().is_some());
        let clip_penalty = scoring.clip_penalty.or(scheme.clip).filter(|_| !scoring.end_to_end);
        ensure!(
            matched > 0 || clip_penalty.is_none(),
            usage("local alignment needs --match above 0")
        );
        Ok(Settings {
            realign,
            scoring: Scoring::dna(
                matched,
                scoring.scores.mismatch.or(scheme.mismatch),
                scoring.scores.gaps(scheme.gaps),
            ),
            clip_penalty,
            may_clip: scoring.clip_penalty.is_some(),
            pad: scoring.pad as usize,
            keep_clips: scoring.keep_clips,
            score_cigar: scoring.score_of == ScoreOf::Cigar,
            fresh: rivals.fresh,
            rival_tag: rivals.xs_tag,
            absent_rival: clip_penalty.filter(|_| !preset.omits_absent_rival()).map(|_| 0),
            recompute_mapq: rivals
                .mapq
                .map_or(realign && searches, |rule| rule == MapqRule::Recompute),
            max_candidates: rivals.max_candidates as usize,
            min_score: rivals.min_score,
            seed: rivals.seed.unwrap_or(0),
            unpaired_penalty: pairs.unpaired_penalty.unwrap_or(17 * i64::from(matched.max(1))),
            rescue: !pairs.no_rescue && (realign || searches),
        })
    }

    fn warn_of_ignored_flags(&self, realign: bool, format: Format) {
        let Self { output, scoring, rivals, pairs, .. } = self;
        let looks_for_mates = realign || self.search().is_some();
        let chooses = looks_for_mates || rivals.mapq == Some(MapqRule::Recompute);
        let is_local = match scoring.preset {
            Some(PresetChoice::Named(preset)) => preset.scheme().clip.is_some(),
            choice => choice.is_none(),
        };
        let (by_rescore, without_search) = ("by rescore", "by rescore without search");
        for (flag, is_ignored, when) in [
            (
                "--level",
                output.level.is_some() && !matches!(format, Format::Bam { .. }),
                "unless the output is BAM",
            ),
            (
                "--cram-version",
                output.cram_version.is_some() && !matches!(format, Format::Cram { .. }),
                "unless the output is CRAM",
            ),
            (
                "--sample",
                output.sample.is_some() && output.stats.is_none() && output.multiqc.is_none(),
                "without --stats or --multiqc",
            ),
            ("--unsorted", output.unsorted && !realign, by_rescore),
            ("--seed", rivals.seed.is_some() && !realign, by_rescore),
            ("--clip-penalty", scoring.clip_penalty.is_some() && !realign && is_local, by_rescore),
            ("--no-rescue", pairs.no_rescue && !looks_for_mates, without_search),
            ("--min-score", rivals.min_score.is_some() && !chooses, without_search),
            ("--unpaired-penalty", pairs.unpaired_penalty.is_some() && !chooses, without_search),
            ("--insert", pairs.insert.is_some() && !chooses, without_search),
            ("--orientation", pairs.orientation.is_some() && !chooses, without_search),
        ] {
            if is_ignored {
                warn_ignored(flag, when);
            }
        }
    }

    /// `indels` is given for `realign`.
    pub fn options(self, indels: Option<IndelOptions>) -> Result<Options> {
        let (realign, indels) = (indels.is_some(), indels.unwrap_or_default());
        let Self { input, reference, data, part, output, scoring, rivals, pairs, compute } = &self;
        ensure!(!is_standard(reference), usage("the reference must be a file"));
        ensure!(
            !is_standard(input) || !std::io::stdin().is_terminal(),
            usage("name an input file, or pipe one in")
        );
        let format = output.format()?;
        output.check_paths(format, &indels)?;
        if let PresetChoice::Named(preset) =
            scoring.preset.unwrap_or(PresetChoice::Named(Preset::default()))
        {
            self.settings(realign, preset)?;
        }
        self.warn_of_ignored_flags(realign, format);
        Ok(Options {
            input: input.clone(),
            reference: reference.clone(),
            format,
            output: output.output.clone(),
            compute: compute.request(),
            realign,
            unsorted: output.unsorted && realign,
            use_alts: !data.no_alt,
            check_md5: !data.no_md5,
            given: Given {
                kind: data.kind,
                preset: scoring.preset,
                orientation: pairs.orientation,
                insert: pairs.insert.clone(),
                keep_clips: (scoring.keep_clips || scoring.no_keep_clips)
                    .then_some(scoring.keep_clips),
                is_sorted: output.write_index || indels.discover || part.part().is_some(),
                has_stale_tags: rivals.fresh,
            },
            search: self.search(),
            indels,
            part: part.part(),
            progress: output.progress,
            join_buffer_bytes: u64::from(pairs.join_buffer) << 20,
            command_line: (!output.no_pg).then(command_line),
            write_index: output.write_index,
            stats: output.stats.clone(),
            multiqc: output.multiqc.clone(),
            sample: output.sample.clone(),
            quiet: output.quiet,
            settings: Box::new(move |preset| self.settings(realign, preset)),
        })
    }
}
