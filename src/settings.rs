//! What the user chose for `rescore` and `realign`, and the figures that follow from it.

use crate::align::Mode;
use crate::record::TagName;
use crate::scoring::Scoring;

#[derive(Clone)]
pub(crate) struct Settings {
    pub realign: bool,
    pub scoring: Scoring,
    /// `None` to align end to end.
    pub clip_penalty: Option<i32>,
    /// Whether `realign` may clip bases that the input aligned.
    pub may_clip: bool,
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
