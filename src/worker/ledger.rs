//! Counts a unit's records as they reach their final form, and gives them their remarks.

use crate::context::Context;
use crate::emit::{self, Written};
use crate::record::Record;
use crate::stream::Finished;
use crate::tally::Tally;

pub(super) struct Ledger<'a> {
    context: &'a Context,
    pub tally: Tally,
    /// The records that are to get remarks, by their numbers among the finished ones.
    remarked: Vec<(usize, Written)>,
}

impl<'a> Ledger<'a> {
    pub fn new(context: &'a Context) -> Self {
        Self { context, tally: Tally::default(), remarked: Vec::new() }
    }

    #[inline]
    pub fn enter(&mut self, number: usize, written: Written) {
        emit::count_record(&mut self.tally, self.context, &written);
        if self.context.has_remarks() {
            self.remarked.push((number, written));
        }
    }

    pub fn close(mut self, finished: &mut Finished) -> Tally {
        let mut bytes = Vec::new();
        for (number, written) in self.remarked {
            let Some(record) = Record::parse(finished.record(number)) else { continue };
            bytes.clear();
            let was_taken = emit::write_remarks(&record, &written, self.context, &mut bytes);
            if was_taken {
                emit::count_left_out(&mut self.tally, self.context, &written);
            }
            if bytes != record.bytes {
                finished.replace(number, &bytes, written.after.sort_key());
            }
        }
        self.tally
    }
}
