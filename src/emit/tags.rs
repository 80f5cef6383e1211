//! The one table of what becomes of each tag. A tag that is not listed is copied.

use crate::record::{Tag, TagName};

/// What a tag speaks of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Subject {
    /// The read or its library, or something that swpipe does not know.
    Read,
    /// This record alone, so that a promoted secondary does not inherit it.
    Record,
    /// AS, NM and MD, which swpipe writes anew.
    Score,
    /// The alignment that the record came with.
    Alignment,
    /// The alignments of both mates.
    Pair,
    /// A mapping quality by itself or of the pair.
    Certainty,
    /// Reference Ns under the alignment to Bowtie 2, and assigned genes to featureCounts.
    Count,
    /// How the aligner came to choose the locus, or none.
    Locus,
    /// Each base of SEQ, with a letter in its direction.
    EachBase,
    /// All of the primary's SEQ.
    AllBases,
    /// A CIGAR that is too long for its field.
    LongCigar,
    History,
    Alternatives,
    OtherParts,
    /// Whether the record is primary, as minimap2 tells it.
    Role,
    MateCigar,
    MateMapq,
    MateScore,
    /// Bowtie 2's verdict on the pair.
    PairVerdict,
    /// The remarks of `--rivals`, `--explain` and `--host`.
    RivalCount,
    Explanation,
    Origin,
}

/// The type matters as much as the name: XM:i counts mismatches, and XM:Z is Bismark's.
fn subject(tag: Tag) -> Subject {
    let kind = if tag.is_integer() { b'i' } else { tag.kind() };
    match (&tag.name(), kind) {
        (b"AS" | b"NM", b'i') | (b"MD", b'Z') => Subject::Score,
        (b"cs" | b"cg" | b"ds" | b"BQ" | b"ZQ" | b"Zs", b'Z')
        | (b"de" | b"dv" | b"mg" | b"mc" | b"mi" | b"YI", b'f')
        | (b"nM" | b"XM" | b"XO" | b"XG" | b"nn" | b"UQ" | b"ZQ" | b"H0" | b"H1" | b"H2", b'i') => {
            Subject::Alignment
        }
        (b"PQ", b'i') | (b"ct", b'Z') => Subject::Pair,
        (b"SM" | b"AM", b'i') => Subject::Certainty,
        (b"XN", b'i') => Subject::Count,
        (b"X0" | b"X1" | b"cm" | b"s1" | b"s2", b'i')
        | (b"XT" | b"uT", b'A')
        | (b"pa", b'f')
        | (b"YF", b'Z') => Subject::Locus,
        (b"OQ" | b"U2" | b"E2" | b"BI" | b"BD", _) => Subject::EachBase,
        (b"MM" | b"ML" | b"MN" | b"Mm" | b"Ml", _) => Subject::AllBases,
        (b"CG", b'B') => Subject::LongCigar,
        (b"OA", b'Z') => Subject::History,
        (b"XA", b'Z') => Subject::Alternatives,
        (b"XS", b'i' | b'A') | (b"XA" | b"ts" | b"HI" | b"CC" | b"CP", _) => Subject::Record,
        (b"SA", b'Z') => Subject::OtherParts,
        (b"tp", b'A') => Subject::Role,
        (b"MC", b'Z') => Subject::MateCigar,
        (b"MQ", b'i') => Subject::MateMapq,
        (b"YS", b'i') => Subject::MateScore,
        (b"YT", b'Z') => Subject::PairVerdict,
        (b"ZN", b'i') => Subject::RivalCount,
        (b"ZR", b'Z') => Subject::Explanation,
        (b"ZH", b'i') | (b"ZC", b'Z') => Subject::Origin,
        _ => Subject::Read,
    }
}

/// What happened to a record, as far as its tags care.
#[derive(Clone, Copy, Default)]
pub(super) struct Events {
    pub is_scored: bool,
    /// The names under which an integer is an old second-best score.
    pub old_rivals: [Option<TagName>; 2],
    /// bwa aln wrote it, whose SM and AM follow from its counts of hits, and not from the alignment.
    pub has_hit_counts: bool,
    /// featureCounts has assigned it.
    pub is_counted: bool,
    pub mate_is_realigned: bool,
    /// Its CIGAR came in the CG tag, and is written anew.
    pub long_cigar_is_replaced: bool,
    /// Position, strand or CIGAR differ from the input's.
    pub is_realigned: bool,
    /// It had an alignment, which OA now tells of.
    pub gains_history: bool,
    pub has_moved: bool,
    pub has_swapped: bool,
    /// It became the primary, and has the old primary's bases.
    pub is_promoted: bool,
    /// It or its mate moved, so that they are a new pair.
    pub is_new_pair: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Fate {
    Copy,
    /// It is left out, and may be written anew after the others.
    Drop,
    /// It is reversed if its bases change strand.
    FollowBases,
    /// These are brought up to date.
    Alternatives,
    OtherParts,
    Role,
    MateCigar,
    MateMapq,
    MateScore,
}

/// The remarks that a record is to get.
#[derive(Clone, Copy)]
pub(super) struct Asked {
    /// Only a scored primary gets a list, and any other record keeps the XA that it has.
    pub list: bool,
    pub count: bool,
    pub explanation: bool,
    pub origin: bool,
}

/// Whether the tag is an earlier remark, which the new ones replace.
pub(super) fn is_renewed(tag: Tag, asked: Asked) -> bool {
    match subject(tag) {
        Subject::Alternatives => asked.list,
        Subject::RivalCount => asked.count,
        Subject::Explanation => asked.explanation,
        Subject::Origin => asked.origin,
        _ => false,
    }
}

/// The fate of one of the record's own tags.
pub(super) fn fate(tag: Tag, events: &Events) -> Fate {
    let subject = subject(tag);
    match subject {
        Subject::EachBase | Subject::AllBases if events.is_promoted => Fate::Drop,
        _ => fate_of(subject, tag, events),
    }
}

/// The fate of a tag of the old primary on the record that was promoted over it. `is_lacking` says
/// that this has no tag of the name.
pub(super) fn inherited_fate(tag: Tag, events: &Events, is_lacking: bool) -> Fate {
    use Subject::*;
    match subject(tag) {
        Record | Alignment | Pair | Certainty | Locus | LongCigar | History | Alternatives => {
            Fate::Drop
        }
        subject @ (EachBase | AllBases) => fate_of(subject, tag, events),
        subject if is_lacking => fate_of(subject, tag, events),
        _ => Fate::Drop,
    }
}

fn fate_of(subject: Subject, tag: Tag, events: &Events) -> Fate {
    use Subject::*;
    match subject {
        _ if events.old_rivals.contains(&Some(tag.name())) && tag.is_integer() => Fate::Drop,
        Score if events.is_scored => Fate::Drop,
        Alignment if events.is_realigned => Fate::Drop,
        Pair if events.is_realigned || events.mate_is_realigned => Fate::Drop,
        Certainty if events.is_realigned && !events.has_hit_counts => Fate::Drop,
        Count if events.is_realigned && !events.is_counted => Fate::Drop,
        Locus | Certainty if events.is_realigned && events.has_moved => Fate::Drop,
        LongCigar if events.long_cigar_is_replaced => Fate::Drop,
        History if events.gains_history => Fate::Drop,
        PairVerdict if events.is_new_pair => Fate::Drop,
        EachBase => Fate::FollowBases,
        Alternatives if events.is_realigned || events.has_moved => Fate::Alternatives,
        Role if events.has_swapped => Fate::Role,
        OtherParts => Fate::OtherParts,
        MateCigar => Fate::MateCigar,
        MateMapq => Fate::MateMapq,
        MateScore => Fate::MateScore,
        _ => Fate::Copy,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn scored() -> Events {
        Events { is_scored: true, old_rivals: [Some(*b"XS"), None], ..Events::default() }
    }

    fn dropped(tags: &[&'static [u8]], events: Events) -> Vec<&'static [u8]> {
        tags.iter().copied().filter(|tag| fate(Tag(tag), &events) == Fate::Drop).collect()
    }

    #[test]
    fn each_larger_change_drops_more() {
        let tags: [&[u8]; 6] = [b"ASC9", b"XSC9", b"XMC1", b"X0C1", b"RGZa\0", b"XMZz.\0"];
        let realigned = Events { is_realigned: true, ..scored() };
        assert_eq!(dropped(&tags, Events::default()), tags[..0]);
        assert_eq!(dropped(&tags, scored()), tags[..2]);
        assert_eq!(dropped(&tags, realigned), tags[..3]);
        assert_eq!(dropped(&tags, Events { has_moved: true, ..realigned }), tags[..4]);
    }

    #[test]
    fn a_name_of_another_type_or_another_tools_is_kept() {
        let (tags, events) = (
            [&b"ASZa\0"[..], b"MDC1", b"XNC1", b"SMC9"],
            Events { is_realigned: true, ..scored() },
        );
        assert_eq!(dropped(&tags, events), tags[2..]);
        assert_eq!(
            dropped(&tags, Events { is_counted: true, has_hit_counts: true, ..events }),
            tags[..0]
        );
    }

    #[test]
    fn an_xs_that_tells_the_strand_is_no_score() {
        assert_eq!(fate(Tag(b"XSA+"), &scored()), Fate::Copy);
    }

    #[test]
    fn a_promoted_secondary_inherits_what_speaks_of_the_read() {
        let events = &Events { is_promoted: true, has_moved: true, has_swapped: true, ..scored() };
        let inherited = |tag, is_lacking| inherited_fate(Tag(tag), events, is_lacking);
        assert_eq!(
            [true, false].map(|lacks| inherited(b"RGZa\0", lacks)),
            [Fate::Copy, Fate::Drop]
        );
        assert_eq!(inherited(b"HIC1", true), Fate::Drop);
        // The bases come from the old primary, and so their qualities do.
        assert_eq!(fate(Tag(b"OQZ#\0"), events), Fate::Drop);
        assert_eq!(inherited(b"OQZ#\0", false), Fate::FollowBases);
    }
}
