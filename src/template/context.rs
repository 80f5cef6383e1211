//! What all workers share: the user's settings, the reference, and what the lead records showed.

use std::sync::Arc;

use anyhow::{Result, anyhow};
use rustc_hash::FxHashMap;

use crate::align::Mode;
use crate::header::Header;
use crate::record::{Fields, TagName};
use crate::reduce::Library;
use crate::reference::Reference;
use crate::scoring::Scoring;
use crate::search::Search;

#[derive(Clone)]
pub(crate) struct Settings {
    pub realign: bool,
    pub scoring: Scoring,
    /// `None` to align end to end.
    pub clip_penalty: Option<i32>,
    pub pad: usize,
    pub keep_clips: bool,
    pub score_cigar: bool,
    pub fresh: bool,
    pub rival_tag: TagName,
    /// What is written for a record with no rival.
    pub absent_rival: Option<i32>,
    pub recompute_mapq: bool,
    pub max_candidates: usize,
    pub min_score: Option<i32>,
    pub seed: u32,
    pub unpaired_penalty: i64,
    pub rescue: bool,
}

impl Settings {
    /// The mode whose optimum is AS.
    pub fn score_mode(&self) -> Mode {
        self.clip_penalty.map_or(Mode::EndToEnd, |_| Mode::LOCAL)
    }

    /// The mode whose optimum `realign` writes.
    pub fn realign_mode(&self) -> Mode {
        self.clip_penalty.map_or(Mode::EndToEnd, Mode::Clipped)
    }

    /// How far a window reaches beyond an end of its placement at which so many bases are clipped.
    pub fn margin(&self, clipped: usize) -> usize {
        self.pad + 3 * clipped
    }

    /// What the worst mismatch takes off a score, against a match.
    pub fn mismatch_loss(&self) -> i32 {
        self.scoring.column(0, 0) - self.scoring.column(0, 1)
    }

    pub fn perfect_score(&self, query_len: usize) -> i32 {
        query_len as i32 * self.scoring.best
    }

    /// The score from which a hit of rescue or search counts.
    pub fn min_score(&self, query_len: usize) -> i32 {
        self.min_score.unwrap_or_else(|| match self.clip_penalty {
            Some(_) => 30 * self.scoring.best,
            // One mismatch in ten bases, as in Bowtie 2.
            None => {
                self.perfect_score(query_len) - self.mismatch_loss() * (query_len as i32 + 1) / 10
            }
        })
    }

    /// The most reference bases that a hit which counts can cover.
    pub fn widest_hit(&self, query_len: usize) -> usize {
        let slack = self.perfect_score(query_len) - self.min_score(query_len);
        query_len + self.scoring.longest_gap(slack.into())
    }
}

#[derive(Clone)]
pub(crate) struct Context {
    pub settings: Settings,
    pub reference: Arc<Reference>,
    pub contigs: Arc<Contigs>,
    pub search: Option<Arc<Search>>,
    /// `None` while it is being learned: mates are then placed on their own.
    pub library: Option<Library>,
    /// Whether the aligner's proper pairs count as concordant whatever their insert.
    pub trust_proper_pairs: bool,
    /// Mates may then lie an intron apart, so insert sizes are no reason to move one.
    pub is_rna: bool,
}

impl Context {
    #[inline]
    pub fn prefetch_window(&self, fields: &Fields) {
        if let Some(contig) = self.contigs.in_reference(fields.contig) {
            let start = self.reference.contigs[contig].offset as i64 + i64::from(fields.position);
            self.reference.prefetch(start - self.settings.pad as i64);
        }
    }
}

/// Matches the header's contigs with the reference's, by name.
pub(crate) struct Contigs {
    listed: Vec<(Vec<u8>, usize)>,
    to_reference: Vec<Option<usize>>,
    to_header: Vec<Option<i32>>,
}

impl Contigs {
    pub fn new(header: &Header, reference: &Reference) -> Self {
        let find = |(name, len): &(Vec<u8>, usize)| {
            reference.find(name).filter(|&found| reference.contigs[found].len == *len)
        };
        let to_reference: Vec<_> = header.contigs.iter().map(find).collect();
        let numbers: FxHashMap<usize, i32> = to_reference
            .iter()
            .zip(0..)
            .filter_map(|(found, number)| Some(((*found)?, number)))
            .collect();
        let to_header =
            (0..reference.contigs.len()).map(|contig| numbers.get(&contig).copied()).collect();
        Self { listed: header.contigs.clone(), to_reference, to_header }
    }

    #[inline]
    pub fn in_reference(&self, number: i32) -> Option<usize> {
        *self.to_reference.get(usize::try_from(number).ok()?)?
    }

    pub fn in_header(&self, contig: usize) -> Option<i32> {
        self.to_header[contig]
    }

    /// The reference's contig for a record's, or an error that says why there is none.
    pub fn require(&self, number: i32, reference: &Reference) -> Result<usize> {
        self.in_reference(number).ok_or_else(|| {
            let ((name, len), path) = (&self.listed[number as usize], reference.path.display());
            let shown = name.escape_ascii();
            if let Some(found) = reference.find(name) {
                let actual = reference.contigs[found].len;
                return anyhow!("contig {shown} has {len} bases in the header but {actual} in {path}: is that the reference the reads were aligned to?");
            }
            let other = match &name[..] {
                b"chrM" => b"MT".to_vec(),
                b"MT" => b"chrM".to_vec(),
                _ => name.strip_prefix(b"chr").map_or_else(|| [b"chr", &name[..]].concat(), <[u8]>::to_vec),
            };
            let hint = reference.find(&other).map(|_| format!(", which has {}: rename one, as with samtools reheader", other.escape_ascii()));
            anyhow!("contig {shown} is not in {path}{}", hint.unwrap_or_default())
        })
    }
}
