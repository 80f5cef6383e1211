//! What a record's tags claim, as far as decisions rest on it.

use std::ops::Range;

use crate::record::{Record, TagName};
use crate::settings::Settings;

#[derive(Default)]
pub(crate) struct Claims<'a> {
    pub score: Option<i64>,
    pub rival: Option<i64>,
    pub edits: Option<i64>,
    /// The tag meant for the second-best score holds something else.
    pub rival_tag_is_taken: bool,
    pub many_best_hits: bool,
    pub has_mate_cigar: bool,
    pub has_mate_mapq: bool,
    pub alternatives: Option<&'a [u8]>,
    pub other_parts: Option<&'a [u8]>,
    /// Where in the record AS, NM, MD and the second-best score lie, in order. It is `None` if a
    /// further tag may need a change even when no alignment does.
    pub score_tags: Option<[Range<u32>; 4]>,
}

impl<'a> Claims<'a> {
    /// `None` if a tag is malformed.
    #[inline(always)]
    pub fn of(record: &Record<'a>, rival_tag: TagName) -> Option<Self> {
        let (mut claims, mut tags) = (Self::default(), record.tags());
        let (mut xs, mut zs, mut has_mate_score) = (None, None, false);
        let (mut score_tags, mut count) = ([const { 0..0 }; 4], 0);
        while let Some(tag) = tags.next() {
            let (name, end) = (tag.name(), (record.bytes.len() - tags.rest.len()) as u32);
            match &name {
                b"AS" => claims.score = tag.integer(),
                b"NM" => claims.edits = tag.integer(),
                b"YS" => has_mate_score = true,
                b"XS" => xs = Some(tag.integer()),
                b"ZS" => zs = tag.integer(),
                b"X0" => claims.many_best_hits = tag.integer() > Some(1),
                b"MC" => claims.has_mate_cigar = true,
                b"MQ" => claims.has_mate_mapq = true,
                b"XA" => claims.alternatives = tag.text(),
                b"SA" => claims.other_parts = tag.text(),
                _ => {}
            }
            if matches!(&name, b"AS" | b"NM" | b"MD") || name == rival_tag {
                score_tags[count % 4] = end - tag.0.len() as u32..end;
                count += 1;
                claims.rival_tag_is_taken |= name == rival_tag && tag.integer().is_none();
            }
        }
        // An XS of another type sends the second-best score to ZS.
        claims.rival = xs.and_then(|score| score.or(zs));
        let is_plain = count <= 4
            && !has_mate_score
            && !claims.rival_tag_is_taken
            && claims.other_parts.is_none();
        claims.score_tags = is_plain.then_some(score_tags);
        tags.rest.is_empty().then_some(claims)
    }

    /// The XA list, unless the user has it ignored.
    #[inline]
    pub fn rivals_listed(&self, settings: &Settings) -> Option<&'a [u8]> {
        self.alternatives.filter(|_| !settings.fresh)
    }
}
