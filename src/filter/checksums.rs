//! Compares the header's M5 checksums with the reference's bases.

use std::sync::Arc;
use std::thread::{Builder, JoinHandle};

use anyhow::Result;
use crossbeam_channel::{Sender, unbounded};

use crate::contigs::Contigs;
use crate::header::Header;
use crate::progress::say;
use crate::reference::Reference;
use crate::shard::Keys;
use crate::stream::Unit;

/// Hashing a genome takes seconds. So it has a thread of its own, and takes only the contigs that
/// records lie on.
pub(super) struct Checksums {
    /// By the header's numbers, the reference's contig and its M5, until that is sent to be checked.
    unchecked: Vec<Option<(usize, String)>>,
    queue: Sender<(usize, String)>,
}

impl Checksums {
    /// `None` if the header has no M5. The thread ends once this is dropped and all that it was sent
    /// is checked.
    pub fn start(
        header: &Header,
        contigs: &Contigs,
        reference: Arc<Reference>,
    ) -> Result<Option<(Self, JoinHandle<()>)>> {
        let mut unchecked = vec![None; header.contigs.len()];
        for (name, checksum) in header.contig_fields(b"M5:") {
            if let Some(contig) = reference.find(name)
                && let Some(number) = contigs.in_header(contig)
            {
                unchecked[number as usize] =
                    Some((contig, String::from_utf8_lossy(checksum).into_owned()));
            }
        }
        if unchecked.iter().all(Option::is_none) {
            return Ok(None);
        }
        let (queue, sent) = unbounded::<(usize, String)>();
        let check = move || {
            let differs = |(contig, claimed): &(usize, String)| {
                !reference.md5(*contig).eq_ignore_ascii_case(claimed)
            };
            for (contig, _) in sent.iter().filter(differs) {
                say(format_args!(
                    "warning: contig {} has another M5 in the header than its bases in {} give: the reads were aligned to a different sequence",
                    reference.contigs[contig].name.escape_ascii(),
                    reference.path.display()
                ));
            }
        };
        Ok(Some((Self { unchecked, queue }, Builder::new().spawn(check)?)))
    }

    pub fn note(&mut self, unit: &Unit, written: &Keys) {
        let slots = unit.slots.iter().filter(|slot| written.contains(&slot.fields.sort_key()));
        let numbers = slots.filter_map(|slot| usize::try_from(slot.fields.contig).ok());
        for claim in numbers.filter_map(|number| self.unchecked.get_mut(number)?.take()) {
            self.queue.send(claim).ok();
        }
    }
}
