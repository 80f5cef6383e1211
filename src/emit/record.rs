//! Writes one record with what was decided for it. All else in it is copied.

use std::ops::Range;

use super::parts;
use super::rewrite::{Rewrite, Rewrites};
use super::tags::{self, Events, Fate};
use crate::cigar;
use crate::decide::Scores;
use crate::record::{BASE_LETTERS, Draft, Record, Tag, TagName, flag};
use crate::scoring::N;
use crate::settings::Settings;
use crate::window::{Arena, Placement};

/// Copies a record in which nothing but the tags at `score_tags` can change.
#[inline(always)]
pub(crate) fn copy_rescored(
    record: &[u8],
    score_tags: &[Range<u32>],
    scores: Option<&Scores>,
    settings: &Settings,
    texts: &[u8],
    out: &mut Vec<u8>,
) {
    let Some(scores) = scores else { return out.extend_from_slice(record) };
    let mut draft = Draft::copy_without(record, score_tags, out);
    write_scores(scores, Some(&settings.rival_tag), texts, &mut draft);
    draft.finish();
}

#[inline(always)]
fn write_scores(scores: &Scores, rival_tag: Option<&TagName>, texts: &[u8], draft: &mut Draft) {
    draft.integer(*b"NM", scores.edits as i32);
    draft.text(*b"MD", |text| text.extend_from_slice(&texts[scores.md.range()]));
    draft.integer(*b"AS", scores.best);
    if let (Some(name), Some(rival)) = (rival_tag, scores.rival) {
        draft.integer(*name, rival);
    }
}

pub(super) fn write(rewrites: &Rewrites, own: &Rewrite, out: &mut Vec<u8>) {
    let (record, claims, arena) = (&own.input.record, &own.input.claims, rewrites.arena);
    let demoted =
        own.outcome.swapped_with.filter(|_| own.fields.is_primary()).map(|id| &rewrites[id]);
    let cigar: Vec<u8>;
    let mut draft = match own.new.filter(|_| own.is_replaced) {
        Some(placement) => {
            cigar = own.new_cigar(arena).iter().flat_map(|op| op.to_bam().to_le_bytes()).collect();
            let (seq, qual) = bases_for(&demoted.unwrap_or(own).input.record, placement, arena);
            Draft::new(record.name(), own.fields, &cigar, (&seq, &qual), out)
        }
        None => {
            let mut draft = Draft::copy_of(record, out);
            if own.fields != record.fields {
                draft.set_fields(own.fields, record.span());
            }
            draft
        }
    };

    let rival_tag =
        if claims.rival_tag_is_taken { *b"ZS" } else { rewrites.context.settings.rival_tag };
    let (is_realigned, mate) = (own.is_realigned(arena), rewrites.mate_of(own));
    let events = Events {
        scored_in: own.new.map(|_| rival_tag),
        long_cigar_is_replaced: own.is_replaced && record.long_cigar().is_some(),
        is_realigned,
        gains_history: is_realigned && own.old.is_some(),
        has_moved: own.has_moved(),
        has_swapped: own.outcome.swapped_with.is_some(),
        is_promoted: demoted.is_some(),
        is_new_pair: mate.is_some_and(|mate| own.has_moved() || mate.has_moved()),
    };
    let carrier = Carrier { rewrites, own, events };
    for tag in record.tags() {
        carrier.carry(tag, tags::fate(tag, &events), record, &mut draft);
    }
    if let Some(source) = demoted.map(|demoted| &demoted.input.record) {
        for tag in source.tags() {
            let is_lacking = record.tags().all(|other| other.name() != tag.name());
            carrier.carry(tag, tags::inherited_fate(tag, &events, is_lacking), source, &mut draft);
        }
    }
    if events.gains_history {
        draft.text(*b"OA", |text| parts::write_history(rewrites, own, text));
    }
    // A mate that was unmapped had no CIGAR to tell of, but duplicate marking needs it now.
    if let Some(mate) = mate.filter(|mate| mate.old.is_none() && mate.has_moved())
        && own.fields.is_primary()
    {
        let (theirs, inherited) = (&mate.input.claims, &demoted.unwrap_or(own).input.claims);
        if theirs.has_mate_cigar && !inherited.has_mate_cigar && !claims.has_mate_cigar {
            draft.text(*b"MC", |text| cigar::write(&mate.new_cigar(arena), text));
        }
        if theirs.has_mate_mapq && !inherited.has_mate_mapq && !claims.has_mate_mapq {
            draft.integer(*b"MQ", mate.fields.mapq.into());
        }
    }
    if let Some(scores) = &own.outcome.scores {
        // A ZS of another type is somebody else's too.
        let is_foreign = |tag: Tag| tag.name() == rival_tag && tag.integer().is_none();
        let is_free = !claims.rival_tag_is_taken || !record.tags().any(is_foreign);
        write_scores(scores, is_free.then_some(&rival_tag), &arena.texts, &mut draft);
    }
    draft.finish();
}

/// Carries tags over to one record.
struct Carrier<'a> {
    rewrites: &'a Rewrites<'a>,
    own: &'a Rewrite<'a>,
    events: Events,
}

impl Carrier<'_> {
    /// Does to one of the tags of `source` what the table says.
    #[inline]
    fn carry(&self, tag: Tag, fate: Fate, source: &Record, draft: &mut Draft) {
        let Self { rewrites, own, events: Events { is_new_pair, .. } } = *self;
        let (name, value) = (tag.name(), || tag.text().unwrap_or_default());
        match (fate, rewrites.mate_of(own)) {
            (Fate::Drop, _) => {}
            (Fate::FollowBases, _)
                if own.fields.has(flag::REVERSE) != source.fields.has(flag::REVERSE)
                    && tag.text().is_some_and(|letters| letters.len() == source.seq_len) =>
            {
                let turn =
                    |&letter: &u8| if name == *b"E2" { complement_letter(letter) } else { letter };
                draft.text(name, |text| text.extend(value().iter().rev().map(turn)))
            }
            (Fate::Alternatives, _) => {
                draft.text(name, |text| parts::write_alternatives(rewrites, own, value(), text))
            }
            (Fate::OtherParts, _) => {
                draft.text(name, |text| parts::write_other_parts(rewrites, own, value(), text))
            }
            (Fate::Role, _) => draft.raw(if own.fields.is_primary() { b"tpAP" } else { b"tpAS" }),
            (Fate::MateCigar, Some(mate))
                if mate.new.is_some() && (mate.is_replaced || is_new_pair) =>
            {
                draft.text(name, |text| cigar::write(&mate.new_cigar(rewrites.arena), text))
            }
            (Fate::MateMapq, Some(mate))
                if mate.fields.mapq != mate.old_fields().mapq || is_new_pair =>
            {
                draft.integer(name, mate.fields.mapq.into())
            }
            (Fate::MateScore, Some(mate))
                if let Some(scores) = &mate.outcome.scores
                    && (tag.integer() == mate.input.claims.score || is_new_pair) =>
            {
                draft.integer(name, scores.best)
            }
            // The absent mate's new score is not known, and the old one would pass for it.
            (Fate::MateScore, None) if own.new.is_some() && own.fields.has(flag::PAIRED) => {}
            _ => draft.raw(tag.0),
        }
    }
}

/// BAM's code for a base has one bit for each of A, C, G and T.
fn complement(base: u8) -> u8 {
    base.reverse_bits() >> 4
}

fn complement_letter(letter: u8) -> u8 {
    let base = BASE_LETTERS.iter().position(|&known| known == letter);
    base.map_or(letter, |base| BASE_LETTERS[usize::from(complement(base as u8))])
}

/// SEQ and QUAL of `donor` for a new placement, with any `=` spelled out.
fn bases_for(donor: &Record, placement: &Placement, arena: &Arena) -> (Vec<u8>, Vec<u8>) {
    let strand = &placement.site.strand;
    let mut bases = Vec::from_iter((0..donor.seq_len).map(|at| donor.base(at)));
    let mut qual = donor.qual().to_vec();
    if strand.reverse != donor.fields.has(flag::REVERSE) {
        bases = bases.into_iter().rev().map(complement).collect();
        qual.reverse();
    }
    let with_codes = bases.iter_mut().zip(&arena.queries[strand.seq.range()]);
    for (base, &code) in with_codes.filter(|(base, _)| **base == 0) {
        *base = if code == N { 15 } else { 1 << (code & 3) };
    }
    (bases.chunks(2).map(|pair| pair[0] << 4 | pair.get(1).unwrap_or(&0)).collect(), qual)
}
