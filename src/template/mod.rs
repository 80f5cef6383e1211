//! A unit of templates in, rewritten records out. Each step runs over many templates at once, so
//! that the backend gets its jobs in large calls.

mod band;
mod bases;
mod choose;
mod context;
mod gather;
mod partners;
mod placement;
mod probe;
mod proof;
mod refine;
mod rewrite;
mod seek;
mod walk;

use std::ops::Range;

use anyhow::Result;

use self::bases::Bases;
pub(crate) use self::context::{Context, Contigs, Settings};
use self::placement::{Placement, Site};
use crate::align::{Backend, Batch, Ended, Mode};
use crate::cigar::Op;
use crate::record::{Fields, Record};
use crate::reduce::{Locus, Standing};
use crate::search::Seeder;
use crate::stream::{Finished, Slot, Unit};
use crate::tally::Tally;

/// A round ends early once its windows take this much, as those of long reads do.
const ROUND_BYTES: usize = 4 << 20;

/// Buffers that the parts of a round point into.
#[derive(Default)]
struct Arena {
    queries: Vec<u8>,
    windows: Vec<u8>,
    cigars: Vec<Op>,
    /// MD strings.
    texts: Vec<u8>,
}

impl Arena {
    fn lengths(&self) -> [usize; 4] {
        [self.queries.len(), self.windows.len(), self.cigars.len(), self.texts.len()]
    }

    fn truncate(&mut self, [queries, windows, cigars, texts]: [usize; 4]) {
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

/// The tags of the input that decisions rest on.
#[derive(Default)]
struct Claims<'a> {
    score: Option<i64>,
    rival: Option<i64>,
    edits: Option<i64>,
    /// The tag meant for the second-best score holds something else.
    rival_tag_is_taken: bool,
    many_best_hits: bool,
    has_mate_cigar: bool,
    has_mate_mapq: bool,
    alternatives: Option<&'a [u8]>,
    other_parts: Option<&'a [u8]>,
    /// Where in the record AS, NM, MD and the second-best score lie, in order, unless a further tag may need a change.
    own_tags: Option<[Range<u32>; 4]>,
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
    /// How many of the round's early records come before it.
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
}

/// One thread's backend and buffers.
pub(crate) struct Worker {
    pub backend: Box<dyn Backend>,
    seeder: Seeder,
    arena: Arena,
}

impl Worker {
    pub fn new(backend: Box<dyn Backend>) -> Self {
        Self { backend, seeder: Seeder::default(), arena: Arena::default() }
    }

    pub fn process(&mut self, context: &Context, unit: &Unit) -> Result<(Finished, Tally)> {
        let (mut finished, mut tally) =
            (Finished::with_capacity(unit.slots.len()), Tally::default());
        let mut templates = unit.templates().peekable();
        while templates.peek().is_some() {
            let Self { backend, seeder, arena } = self;
            arena.truncate([0; 4]);
            let records = unit.slots.len();
            let mut early = Finished::with_capacity(records);
            let mut round = Round {
                context,
                unit,
                backend: backend.as_mut(),
                seeder,
                arena,
                tally: &mut tally,
                templates: Vec::with_capacity(records / 2),
                items: Vec::with_capacity(records / 2),
                reads: Vec::with_capacity(records / 2),
                placements: Vec::with_capacity(records / 2),
            };
            while round.arena.windows.len() < ROUND_BYTES
                && let Some(slots) = templates.next()
            {
                round.admit(slots, &mut early)?;
            }
            round.run(early, &mut finished)?;
        }
        Ok((finished, tally))
    }
}

impl Round<'_> {
    /// Takes a template in. Most need neither the backend nor a decision, and are written to
    /// `early` while they are still in the cache.
    fn admit(&mut self, slots: impl Iterator<Item = usize>, early: &mut Finished) -> Result<()> {
        let (lengths, template) = (self.arena.lengths(), self.templates.len());
        self.gather(slots, early.records())?;
        let settings = &self.context.settings;
        let is_final = |placement: &Placement| {
            placement.is_scored
                && !(settings.realign && placement.may_change(settings.realign_mode()))
        };
        let Template { items, reads, placements, .. } = &self.templates[template];
        let firsts = [items.start, reads.start, placements.start];
        if self.placements[placements.clone()].iter().all(is_final) && !self.has_decisions(template)
        {
            self.update_mates(template);
            self.write(template, early);
            self.templates.pop();
            self.items.truncate(firsts[0]);
            self.reads.truncate(firsts[1]);
            self.placements.truncate(firsts[2]);
            self.arena.truncate(lengths);
        }
        Ok(())
    }

    fn run(mut self, mut early: Finished, finished: &mut Finished) -> Result<()> {
        self.score_placements(0)?;
        self.enter_placements();
        self.search()?;
        self.uncover_hidden_rivals()?;
        self.rescue_mates()?;
        self.choose()?;
        if self.context.settings.realign {
            self.refine()?;
        }
        for template in 0..self.templates.len() {
            self.update_mates(template);
            finished.take_over(&mut early, self.templates[template].written_before);
            self.write(template, finished);
        }
        finished.take_over(&mut early, usize::MAX);
        Ok(())
    }
}
