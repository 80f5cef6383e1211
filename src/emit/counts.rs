//! The counts of the summary, each of which follows from an outcome.

use crate::candidates::ReadCandidates;
use crate::context::Context;
use crate::decide::{Action, Facts, Hold, Outcome, Scores};
use crate::record::{Fields, flag};
use crate::tally::{Count, MAX_MARGIN, Tally};
use crate::template::RecordId;
use crate::window::Unscorable;

/// What became of one record, as far as that is counted.
#[derive(Clone, Copy)]
pub(crate) struct Written {
    pub before: Fields,
    pub after: Fields,
    pub action: Action,
    pub held: Option<Hold>,
    pub scores: Result<Scores, Unscorable>,
    /// Its XS is of another type, so its second-best score went to ZS.
    pub rival_tag_is_taken: bool,
    pub is_crowded: bool,
}

impl Written {
    /// Of a record that changed in nothing but its scores.
    #[inline(always)]
    pub fn kept(fields: Fields, scores: Result<Scores, Unscorable>) -> Self {
        Self {
            before: fields,
            after: fields,
            action: Action::Kept,
            held: None,
            scores,
            rival_tag_is_taken: false,
            is_crowded: false,
        }
    }

    pub(super) fn of(facts: Facts, id: RecordId, outcome: &Outcome, after: Fields) -> Self {
        let (input, reason) = (facts.record(id), facts.candidates.placed[id].err());
        Self {
            before: input.record.fields,
            after,
            action: outcome.action,
            held: outcome.held,
            scores: outcome.scores.ok_or(reason.unwrap_or(Unscorable::Unmapped)),
            rival_tag_is_taken: input.claims.rival_tag_is_taken,
            is_crowded: outcome.is_crowded,
        }
    }

    /// What became of the record, if it then went through the steps again.
    pub fn followed_by(self, again: Self) -> Self {
        let action = self.action.max(again.action);
        // The second pass takes the first one's rivals for the input's.
        let is_floored = self.scores.is_ok_and(|scores| scores.is_floored);
        let scores = again.scores.map(|scores| Scores { is_floored, ..scores });
        Self { before: self.before, action, scores, ..again }
    }
}

#[inline(always)]
pub(crate) fn count_record(tally: &mut Tally, context: &Context, written: &Written) {
    let Written { before, after, .. } = written;
    if !context.written.contains(&after.sort_key()) {
        return;
    }
    tally[Count::Records] += 1;
    tally[Count::CrowdedReads] += u64::from(written.is_crowded);
    tally[Count::MapqChanged] += u64::from(after.mapq != before.mapq);
    if before.mate_contig >= 0 && context.contigs.in_reference(before.mate_contig).is_none() {
        tally[Count::MateSkipped] +=
            u64::from(before.has(flag::PAIRED) && !before.has(flag::MATE_UNMAPPED));
    }
    for (histogram, fields) in tally.mapqs.iter_mut().zip([before, after]) {
        histogram[usize::from(fields.mapq)] +=
            u64::from(fields.is_primary() && !fields.has(flag::UNMAPPED));
    }
    // A record that changed as far as it could is not counted as left unchanged.
    if let Some(count) = of_action(written.action).or_else(|| of_hold(written.held?)) {
        tally[count] += 1;
    }
    match written.scores {
        Ok(Scores { best, rival, is_floored, .. }) => {
            tally[Count::Scored] += 1;
            tally[Count::Floored] += u64::from(is_floored);
            tally[Count::RivalInZs] += u64::from(written.rival_tag_is_taken);
            let margin = |rival| best.saturating_sub(rival).clamp(0, MAX_MARGIN as i32) as usize;
            tally.margins[rival.map_or(MAX_MARGIN, margin)] += u64::from(after.is_primary());
        }
        Err(reason) => tally[of_unscorable(reason)] += 1,
    }
}

pub(crate) fn count_reads(tally: &mut Tally, context: &Context, reads: &[ReadCandidates]) {
    for read in reads {
        tally[Count::RivalSkipped] += u64::from(read.skipped_entries);
        tally[Count::EffortBound] += u64::from(read.is_capped);
        tally[Count::Unsearched] +=
            u64::from(context.search.is_some() && read.bases.is_some() && !read.was_searched);
    }
}

#[inline(always)]
fn of_action(action: Action) -> Option<Count> {
    match action {
        Action::Kept => None,
        Action::LeftAligned => Some(Count::LeftAligned),
        Action::Realigned => Some(Count::Realigned),
        Action::Haplotype => Some(Count::Haplotype),
        Action::Moved => Some(Count::Moved),
        Action::Placed => Some(Count::Placed),
    }
}

/// A candidate that cannot be compared with the record's own is no change withheld.
fn of_hold(reason: Hold) -> Option<Count> {
    match reason {
        Hold::PartnerOutOfReach => Some(Count::PartnerAbsent),
        Hold::WouldUnsort => Some(Count::WouldUnsort),
        Hold::SortedInput => Some(Count::SortedInput),
        Hold::Ends => Some(Count::Ends),
        Hold::WouldDuplicate | Hold::WouldJump => Some(Count::InRepeat),
        Hold::Incomparable | Hold::ContigNotInHeader => None,
    }
}

fn of_unscorable(reason: Unscorable) -> Count {
    match reason {
        Unscorable::Unmapped => Count::Unmapped,
        Unscorable::NoAlignedBase => Count::NoAlignedBase,
        Unscorable::NoSequence => Count::NoSequence,
        Unscorable::OffContig => Count::OffContig,
        Unscorable::OddCigar => Count::OddCigar,
        Unscorable::Bisulfite => Count::Bisulfite,
    }
}
