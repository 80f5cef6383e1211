//! The tags that every scored record gets anew, and what the summary counts of them.

use std::ops::Range;

use super::Settings;
use super::walk::Walk;
use crate::align::Span;
use crate::record::{Draft, Fields, TagName, flag};
use crate::tally::{Count, MAX_MARGIN, Tally};

pub(super) struct Scores {
    edits: u32,
    /// In the round's texts.
    md: Span,
    best: i32,
    rival: Option<i32>,
    /// Whether only the input vouches for so high a rival.
    is_floored: bool,
}

impl Scores {
    /// `best` is the optimum in the window of the CIGAR that gave `walk`.
    #[inline]
    pub fn new(
        walk: &Walk,
        best: i32,
        [found, floor]: [Option<i32>; 2],
        settings: &Settings,
    ) -> Self {
        Self {
            edits: walk.edits,
            md: Span { start: walk.md.start as u32, len: walk.md.len() as u32 },
            best: walk.reported_score(best, settings),
            rival: found.max(floor).or(settings.absent_rival),
            is_floored: floor > found.max(Some(0)),
        }
    }

    /// Keep tag and score apart: Rust 1.95 miscompiles them here as one `Option<(TagName, i32)>`.
    #[inline(always)]
    pub fn write(&self, rival_tag: Option<&TagName>, texts: &[u8], draft: &mut Draft) {
        draft.integer(*b"NM", self.edits as i32);
        draft.text(*b"MD", |text| text.extend_from_slice(&texts[self.md.range()]));
        draft.integer(*b"AS", self.best);
        if let (Some(name), Some(rival)) = (rival_tag, self.rival) {
            draft.integer(*name, rival);
        }
    }
}

/// Copies a record in which nothing but the tags at `own_tags` can change.
#[inline(always)]
pub(super) fn copy_rescored(
    record: &[u8],
    own_tags: &[Range<u32>],
    scores: Option<&Scores>,
    rival_tag: TagName,
    texts: &[u8],
    out: &mut Vec<u8>,
) {
    let Some(scores) = scores else { return out.extend_from_slice(record) };
    let mut draft = Draft::copy_without(record, own_tags, out);
    scores.write(Some(&rival_tag), texts, &mut draft);
    draft.finish();
}

#[inline(always)]
pub(super) fn count_record(tally: &mut Tally, [old, new]: [&Fields; 2], scores: Option<&Scores>) {
    tally[Count::Records] += 1;
    tally[Count::MapqChanged] += u64::from(new.mapq != old.mapq);
    for (histogram, fields) in tally.mapqs.iter_mut().zip([old, new]) {
        histogram[usize::from(fields.mapq)] +=
            u64::from(fields.is_primary() && !fields.has(flag::UNMAPPED));
    }
    let Some(&Scores { best, rival, is_floored, .. }) = scores else { return };
    tally[Count::Scored] += 1;
    tally[Count::Floored] += u64::from(is_floored);
    let margin = |rival| best.saturating_sub(rival).clamp(0, MAX_MARGIN as i32) as usize;
    tally.margins[rival.map_or(MAX_MARGIN, margin)] += u64::from(new.is_primary());
}
