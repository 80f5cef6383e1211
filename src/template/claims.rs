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
        let (mut zs, mut needs_more) = (None, false);
        let (mut score_tags, mut count) = ([const { 0..0 }; 4], 0);
        while let Some(tag) = tags.next() {
            let name = tag.name();
            let mut is_score = true;
            match &name {
                b"AS" => {
                    (claims.score, needs_more) = (tag.integer(), needs_more || !tag.is_integer())
                }
                b"NM" => {
                    (claims.edits, needs_more) = (tag.integer(), needs_more || !tag.is_integer())
                }
                b"MD" => needs_more |= tag.kind() != b'Z',
                other => {
                    match other {
                        b"XS" => claims.rival = tag.integer().or(claims.rival),
                        b"ZS" => zs = tag.integer(),
                        b"YS" => needs_more = true,
                        b"X0" | b"NH" => claims.many_best_hits |= tag.integer() > Some(1),
                        b"MC" => claims.has_mate_cigar = true,
                        b"MQ" => claims.has_mate_mapq = true,
                        b"XA" => claims.alternatives = tag.text(),
                        b"SA" => claims.other_parts = tag.text(),
                        _ => {}
                    }
                    is_score = name == rival_tag;
                    claims.rival_tag_is_taken |= is_score && !tag.is_integer();
                }
            }
            if is_score {
                let end = (record.bytes.len() - tags.rest.len()) as u32;
                score_tags[count % 4] = end - tag.0.len() as u32..end;
                count += 1;
            }
        }
        // HISAT2 writes its second-best score to ZS, as swpipe does where XS is taken.
        claims.rival = claims.rival.or(zs);
        needs_more |= count > 4
            || claims.rival_tag_is_taken
            || claims.other_parts.is_some()
            || zs.is_some() && rival_tag == *b"XS";
        claims.score_tags = (!needs_more).then_some(score_tags);
        tags.rest.is_empty().then_some(claims)
    }

    /// The XA list, unless the user has it ignored.
    #[inline]
    pub fn rivals_listed(&self, settings: &Settings) -> Option<&'a [u8]> {
        self.alternatives.filter(|_| !settings.fresh)
    }
}
