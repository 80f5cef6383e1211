//! The least XS that the input vouches for. Aligners list few of the rivals that they saw.

use crate::context::Context;
use crate::record::Fields;
use crate::template::Claims;
use crate::window::Walk;

/// A record as it came.
pub(crate) struct Claimed<'a> {
    pub fields: &'a Fields,
    pub claims: &'a Claims<'a>,
    /// Along its CIGAR.
    pub walk: &'a Walk,
    /// With hard-clipped bases, which a rival may have aligned.
    pub read_len: usize,
}

impl Claimed<'_> {
    /// `score` is the record's AS, and `in_window` the best score where it came in.
    #[inline(always)]
    pub(super) fn floor(&self, [score, in_window]: [i32; 2], context: &Context) -> Option<i32> {
        let (Self { fields, claims, walk, .. }, settings) = (self, &context.settings);
        if settings.has_no_floor {
            return None;
        }
        let is_tie = fields.is_primary() && (fields.mapq == 0 || claims.many_best_hits);
        let Some((theirs, rival)) = claims.score.zip(claims.rival) else {
            return is_tie.then_some(score);
        };
        let by_cigar = walk.score(settings);
        let ours = [score, in_window, by_cigar, walk.reported_score(by_cigar, settings)];
        let (len, scoring) = (self.read_len as i64, &settings.scoring);
        if ours.into_iter().any(|ours| i64::from(ours) == theirs) {
            let lowest = settings.clip_penalty.map_or(len * i64::from(scoring.worst), |_| 0);
            if (lowest..=len * i64::from(scoring.best)).contains(&rival) {
                return i32::try_from(rival).ok();
            }
        } else if !is_tie {
            return self.converted(score, [theirs, rival], context);
        }
        is_tie.then_some(score)
    }

    /// A rival that the aligner saw on its own scale keeps its distance, counted in mismatches.
    fn converted(&self, score: i32, [theirs, rival]: [i64; 2], context: &Context) -> Option<i32> {
        let (settings, len) = (&context.settings, self.read_len as f64);
        let is_end_to_end = theirs <= 0;
        // Above zero, bwa's XS of 0 means that it saw no rival.
        (if is_end_to_end { rival <= 0 } else { rival > 0 }).then_some(())?;
        let their_mismatch = match context.survey.aligner.and_then(|aligner| aligner.mismatch) {
            Some(known) => f64::from(known),
            // That is Bowtie 2's scale, and HISAT2's.
            None if is_end_to_end => 6.0,
            // Most scales are bwa's times a factor, which the record's own score shows.
            None => {
                let aligned = self.walk.whole.query.len() as f64;
                5.0 * theirs as f64
                    / (aligned - 5.0 * f64::from(self.walk.edits)).max(aligned / 4.0).max(1.0)
            }
        };
        let mismatches = (theirs - rival) as f64 / their_mismatch;
        (mismatches.abs() <= len).then_some(())?;
        let floor =
            score - (mismatches.max(0.0) * f64::from(settings.mismatch_loss())).round() as i32;
        (floor >= settings.clip_penalty.map_or(settings.min_score(self.read_len), |_| 0))
            .then_some(floor)
    }
}
