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
    /// Where in the record AS, NM, MD and the second-best score lie, in order.
    pub score_tags: [Range<u32>; 4],
    /// Whether a further tag may need a change even when no alignment does.
    pub needs_more: bool,
}

impl<'a> Claims<'a> {
    /// Fills in empty claims, or returns `None` if a tag is malformed. It works in place because a
    /// copy of freshly stored fields stalls the CPU.
    #[inline(always)]
    pub fn read(&mut self, record: &Record<'a>, rival_tag: TagName) -> Option<()> {
        let mut tags = record.tags();
        let (mut zs, mut needs_more, mut count) = (None, false, 0);
        while let Some(tag) = tags.next() {
            let name = tag.name();
            let mut is_score = true;
            match &name {
                b"AS" => {
                    (self.score, needs_more) = (tag.integer(), needs_more || !tag.is_integer())
                }
                b"NM" => {
                    (self.edits, needs_more) = (tag.integer(), needs_more || !tag.is_integer())
                }
                b"MD" => needs_more |= tag.kind() != b'Z',
                other => {
                    match other {
                        b"XS" => self.rival = tag.integer().or(self.rival),
                        b"ZS" => zs = tag.integer(),
                        b"YS" => needs_more = true,
                        b"X0" | b"NH" => self.many_best_hits |= tag.integer() > Some(1),
                        b"MC" => self.has_mate_cigar = true,
                        b"MQ" => self.has_mate_mapq = true,
                        b"XA" => self.alternatives = tag.text(),
                        b"SA" => self.other_parts = tag.text(),
                        _ => {}
                    }
                    is_score = name == rival_tag;
                    self.rival_tag_is_taken |= is_score && !tag.is_integer();
                }
            }
            if is_score {
                let end = (record.bytes.len() - tags.rest.len()) as u32;
                self.score_tags[count % 4] = end - tag.0.len() as u32..end;
                count += 1;
            }
        }
        // HISAT2 writes its second-best score to ZS, as swpipe does where XS is taken.
        self.rival = self.rival.or(zs);
        self.needs_more = needs_more
            || count > 4
            || self.rival_tag_is_taken
            || self.other_parts.is_some()
            || zs.is_some() && rival_tag == *b"XS";

        tags.rest.is_empty().then_some(())
    }

    /// The XA list, unless the user has it ignored.
    #[inline]
    pub fn rivals_listed(&self, settings: &Settings) -> Option<&'a [u8]> {
        self.alternatives.filter(|_| !settings.fresh)
    }
}
