//! A unit of templates in, rewritten records out. Each step runs over many templates at once, so
//! that the backend gets its jobs in large calls.

mod band;
mod bases;
mod choose;
mod claims;
mod context;
mod gather;
mod partners;
mod placement;
mod plain;
mod probe;
mod proof;
mod refine;
mod rewrite;
mod scores;
mod seek;
mod walk;

use std::ops::Range;
use std::time::Duration;

use anyhow::Result;

use self::bases::Bases;
use self::claims::Claims;
pub(crate) use self::context::{Context, Contigs, Settings};
use self::placement::{Placement, Site};
use self::plain::Plains;
use crate::align::{Backend, Batch, Ended, Engine, Mode};
use crate::cigar::Op;
use crate::record::{Fields, Record};
use crate::reduce::{Locus, Standing};
use crate::search::Seeder;
use crate::stream::{Finished, Slot, Unit};
use crate::tally::Tally;

/// A round ends early once its windows take this much, as those of long reads do.
const ROUND_BYTES: usize = 4 << 20;
/// A record's window is asked for this many records before its turn.
const PREFETCH_AHEAD: usize = 8;

/// Buffers that the parts of a round point into.
#[derive(Default)]
struct Arena {
    queries: Vec<u8>,
    windows: Vec<u8>,
    cigars: Vec<Op>,
    /// MD strings.
    texts: Vec<u8>,
}

#[derive(Default)]
struct Lengths {
    queries: usize,
    windows: usize,
    cigars: usize,
    texts: usize,
}

impl Arena {
    fn lengths(&self) -> Lengths {
        let Self { queries, windows, cigars, texts } = self;
        Lengths {
            queries: queries.len(),
            windows: windows.len(),
            cigars: cigars.len(),
            texts: texts.len(),
        }
    }

    fn truncate(&mut self, Lengths { queries, windows, cigars, texts }: Lengths) {
        self.queries.truncate(queries);
        self.windows.truncate(windows);
        self.cigars.truncate(cigars);
        self.texts.truncate(texts);
    }

    fn batch<'a>(&'a self, context: &'a Context, mode: Mode) -> Batch<'a> {
        Batch {
            scoring: &context.settings.scoring,
            mode,
            queries: &self.queries,
            targets: &self.windows,
        }
    }
}

/// One record, and what has been decided for it.
struct Item<'a> {
    slot: &'a Slot,
    record: Record<'a>,
    claims: Claims<'a>,
    template: usize,
    read: usize,
    /// Placements: as it came, and as it will be written. `None` if it cannot be scored.
    input: Option<usize>,
    output: Option<usize>,
    /// The placement whose best score is its AS: the input's, or the one that it moved to.
    scored: Option<usize>,
    fields: Fields,
    /// It left its locus, or swapped roles with another record.
    has_moved: bool,
    /// The record that it swapped roles and places with.
    swapped_with: Option<usize>,
    /// The XA entry that it moved to.
    took_entry: Option<usize>,
    /// The record that its mate fields speak of.
    mate: Option<usize>,
}

impl Item<'_> {
    fn is_unchanged(&self) -> bool {
        self.input == self.output && self.fields == self.record.fields
    }
}

#[derive(Clone)]
enum Source {
    /// A record, by item, or an XA entry, by its place in the list.
    Placement {
        placement: usize,
        origin: usize,
    },
    Probe(Site, Ended),
}

#[derive(Clone)]
struct Candidate {
    locus: Locus,
    standing: Standing,
    source: Source,
}

/// One sequenced read, with all that competes to place it.
struct Read {
    /// The primary record, if it is here with its bases.
    primary: Option<(usize, Bases)>,
    /// The length that distinctness is measured by.
    len: usize,
    candidates: Vec<Candidate>,
    was_searched: bool,
    /// The contig, strand and diagonal of each block of its spliced placements.
    exons: Vec<(usize, bool, i64)>,
}

impl Read {
    /// Whether a hit there is only a part of a spliced placement.
    fn has_exon(&self, contig: usize, reverse: bool, diagonal: i64) -> bool {
        self.exons.iter().any(|exon| {
            (exon.0, exon.1) == (contig, reverse)
                && exon.2.abs_diff(diagonal) <= self.len as u64 / 2
        })
    }
}

struct Template {
    /// How many of the round's plain records come before it.
    written_before: usize,
    items: Range<usize>,
    reads: Range<usize>,
    placements: Range<usize>,
    /// The reads of a pair whose primaries are both here, once each.
    mates: Option<[usize; 2]>,
    /// Every record that the others speak of is here.
    is_whole: bool,
    /// Its records stay in their windows: it is sorted, spliced or partly unscorable.
    is_pinned: bool,
}

/// The state of one round.
struct Round<'a> {
    context: &'a Context,
    unit: &'a Unit,
    backend: &'a mut dyn Backend,
    seeder: &'a mut Seeder,
    arena: &'a mut Arena,
    tally: &'a mut Tally,
    templates: Vec<Template>,
    items: Vec<Item<'a>>,
    reads: Vec<Read>,
    placements: Vec<Placement>,
    plains: Plains<'a>,
}

/// One thread's backend and buffers.
pub(crate) struct Worker {
    backend: Box<dyn Backend>,
    seeder: Seeder,
    arena: Arena,
}

impl Worker {
    pub fn new(engine: &Engine) -> Self {
        let (backend, handle) = engine.worker();
        Self { backend, seeder: Seeder::new(handle), arena: Arena::default() }
    }

    /// How long its kernels have run on a device.
    pub fn device_time(&self) -> Duration {
        self.backend.device_time()
    }

    pub fn process(&mut self, context: &Context, unit: &Unit) -> Result<(Finished, Tally)> {
        let (mut finished, mut tally) =
            (Finished::with_capacity(unit.slots.len()), Tally::default());
        let (mut heads, mut prefetched) = (unit.heads().peekable(), 0);
        while heads.peek().is_some() {
            let Self { backend, seeder, arena } = self;
            arena.truncate(Lengths::default());
            let records = unit.slots.len();
            let mut round = Round {
                context,
                unit,
                backend: backend.as_mut(),
                seeder,
                arena,
                tally: &mut tally,
                templates: Vec::with_capacity(records / 8),
                items: Vec::with_capacity(records / 4),
                reads: Vec::with_capacity(records / 4),
                placements: Vec::with_capacity(records / 2),
                plains: Plains::with_capacity(records),
            };
            while round.arena.windows.len() < ROUND_BYTES
                && let Some(head) = heads.next()
            {
                let ahead = records.min(head + PREFETCH_AHEAD);
                let slots = &unit.slots[std::mem::replace(&mut prefetched, ahead)..ahead];
                slots.iter().for_each(|slot| context.prefetch_window(&slot.fields));
                if !round.admit_plain(head) {
                    round.gather(head, round.plains.records())?;
                }
            }
            round.run(&mut finished)?;
        }
        Ok((finished, tally))
    }
}

impl Round<'_> {
    fn run(mut self, finished: &mut Finished) -> Result<()> {
        self.confirm_plains()?;
        self.score_placements(0)?;
        self.enter_placements();
        self.search()?;
        self.uncover_hidden_rivals()?;
        self.rescue_mates()?;
        self.choose()?;
        if self.context.settings.realign {
            self.refine()?;
        }
        let mut order = Vec::from_iter(0..self.templates.len());
        order.sort_by_key(|&template| self.templates[template].written_before);
        let mut written = 0;
        for template in order {
            let before = self.templates[template].written_before;
            self.write_plains(std::mem::replace(&mut written, before)..before, finished);
            self.update_mates(template);
            self.write(template, finished);
        }
        self.write_plains(written..self.plains.records(), finished);
        Ok(())
    }
}
