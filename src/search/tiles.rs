//! The whole reference as overlapping tiles, so that every alignment that counts lies inside one.

use std::sync::{Arc, OnceLock};

use anyhow::{Result, ensure};

use crate::align::{Panel, Span};
use crate::limits::{MAX_EXHAUSTIVE_BASES, MAX_SHORT_READ};
use crate::reference::Reference;

/// Longer reads need more overlap, so each class of length has its own tiles.
const CLASSES: [usize; 3] = [152, 304, MAX_SHORT_READ];
/// A tile is this many overlaps long, which balances them against searching a tile twice.
const OVERLAPS_A_TILE: usize = 12;

pub(crate) struct Tiles([OnceLock<Arc<Panel>>; CLASSES.len()]);

impl Tiles {
    pub fn new(reference: &Reference) -> Result<Self> {
        ensure!(
            reference.bases() <= MAX_EXHAUSTIVE_BASES,
            "--exhaustive takes references of up to {MAX_EXHAUSTIVE_BASES} bases: use --search"
        );
        Ok(Self(Default::default()))
    }

    pub fn class_of(read_len: usize) -> usize {
        CLASSES.partition_point(|&longest| longest < read_len)
    }

    /// A target's start is its offset among the bases of all contigs. `span` gives the most
    /// reference bases that an alignment of a read of some length can cover.
    pub fn panel(
        &self,
        class: usize,
        reference: &Reference,
        span: impl Fn(usize) -> usize,
    ) -> &Arc<Panel> {
        self.0[class].get_or_init(|| {
            let (mut panel, overlap) = (Panel::default(), span(CLASSES[class]));
            reference.decode_offsets(0..reference.bases(), &mut panel.codes);
            for contig in &reference.contigs {
                // An even number of equal tiles, since a GPU takes them in twos.
                let step = contig
                    .len
                    .div_ceil(contig.len.div_ceil(2 * OVERLAPS_A_TILE * overlap).max(1) * 2)
                    .max(overlap);
                for start in (0..contig.len).step_by(step) {
                    let len = (step + overlap).min(contig.len - start);
                    panel
                        .targets
                        .push(Span { start: (contig.offset + start) as u32, len: len as u32 });
                }
            }
            Arc::new(panel)
        })
    }
}
