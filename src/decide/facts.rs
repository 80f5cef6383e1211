//! What the steps before have made, which decisions read and never change.

use crate::candidates::{Candidates, ReadCandidates};
use crate::context::Context;
use crate::template::{InputRecord, RecordId, Template, Templates};
use crate::window::PlacementId;

#[derive(Clone, Copy)]
pub(crate) struct Facts<'a> {
    pub context: &'a Context,
    pub templates: &'a Templates<'a>,
    pub candidates: &'a Candidates,
}

impl<'a> Facts<'a> {
    #[inline]
    pub fn record(self, id: RecordId) -> &'a InputRecord<'a> {
        &self.templates.records[id]
    }

    #[inline]
    pub fn read_of(self, id: RecordId) -> &'a ReadCandidates {
        &self.candidates.reads[self.record(id).read]
    }

    #[inline]
    pub fn template_of(self, id: RecordId) -> &'a Template {
        &self.templates.templates[self.record(id).template]
    }

    /// Where the record came in, if it can be scored.
    #[inline]
    pub fn input_placement(self, id: RecordId) -> Option<PlacementId> {
        self.candidates.placed[id].ok()
    }
}
