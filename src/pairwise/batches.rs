//! Matches queries with their targets, in batches for the workers.

use std::sync::Arc;

use anyhow::{Result, bail, ensure};

use super::Scheme;
use super::sequences::{Sequences, Source};
use crate::align::Panel;
use crate::limits::MAX_HELD_LETTERS;

/// Targets that stay in memory for the whole run.
pub(super) struct Held {
    pub sequences: Sequences,
    pub panel: Arc<Panel>,
}

pub(super) enum Targets {
    /// One for each query of the batch.
    Own(Sequences),
    /// The run's query k meets target k.
    InTurn(Arc<Held>),
    Lone(Arc<Held>),
    All(Arc<Held>),
}

pub(super) struct Work {
    pub queries: Sequences,
    pub targets: Targets,
    /// The queries of earlier batches.
    pub before: usize,
    pub cells: usize,
}

pub(super) struct Batches {
    queries: Source,
    targets: Source,
    /// `Own` holds the targets read ahead.
    plan: Targets,
    read: usize,
    ended: bool,
    pub max_bytes: usize,
    pub max_cells: usize,
    pub max_queries: usize,
    /// The matrices that each pair takes.
    pub strands: usize,
}

impl Batches {
    /// `hold` keeps all targets in memory, even if they go pair by pair.
    pub fn new(
        queries: Source,
        mut targets: Source,
        scheme: &Scheme,
        all: bool,
        hold: bool,
    ) -> Result<Self> {
        let (mut ahead, mut letters) = (Sequences::default(), 0);
        while (all || hold || ahead.len() < 2)
            && let Some(len) = targets.read_into(&mut ahead)?
        {
            ensure!(
                letters < MAX_HELD_LETTERS,
                "{}: the targets are past the limit of {} GiB: split them",
                targets.name,
                MAX_HELD_LETTERS >> 30
            );
            letters += len;
        }
        ensure!(!all || ahead.len() > 0, "{} holds no sequence", targets.name);
        let plan = if all || hold || ahead.len() == 1 {
            let held = Arc::new(Held {
                panel: Arc::new(ahead.encode(scheme, &targets.name)?),
                sequences: ahead,
            });
            match held.sequences.len() {
                _ if all => Targets::All(held),
                1 => Targets::Lone(held),
                _ => Targets::InTurn(held),
            }
        } else {
            Targets::Own(ahead)
        };
        Ok(Self {
            queries,
            targets,
            plan,
            read: 0,
            ended: false,
            max_bytes: 0,
            max_cells: 0,
            max_queries: usize::MAX,
            strands: 1,
        })
    }

    pub fn held(&self) -> Option<&Held> {
        match &self.plan {
            Targets::Own(_) => None,
            Targets::InTurn(held) | Targets::Lone(held) | Targets::All(held) => Some(held),
        }
    }

    /// The columns that the next query meets, if it has a target.
    fn next_target(&mut self, own: &mut Sequences) -> Result<Option<usize>> {
        Ok(match &self.plan {
            Targets::Own(ahead) if self.read < ahead.len() => {
                own.push(ahead.get(self.read))?;
                Some(ahead.get(self.read).letters.len())
            }
            Targets::Own(_) => self.targets.read_into(own)?,
            Targets::InTurn(held) => held.panel.targets.get(self.read).map(|target| target.len()),
            Targets::Lone(held) | Targets::All(held) => Some(held.panel.codes.len()),
        })
    }

    fn read(&mut self) -> Result<Work> {
        let (mut queries, mut own, mut cells, before) =
            (Sequences::default(), Sequences::default(), 0, self.read);
        while !self.ended
            && queries.bytes() + own.bytes() < self.max_bytes
            && cells < self.max_cells
            && queries.len() < self.max_queries
        {
            let rows = self.queries.read_into(&mut queries)?;
            if rows.is_none() && self.queries.may_go_on() {
                break;
            }
            let lengths = (rows, self.next_target(&mut own)?);
            let (query_file, target_file, count) =
                (&self.queries.name, &self.targets.name, self.read);
            let unequal = |shorter: &str, longer: &str, name: &[u8]| {
                let name = name.escape_ascii();
                format!(
                    "{shorter} ends after {count} sequences, but {longer} goes on with {name}: to meet every target with every query, use --all"
                )
            };
            match (lengths, &self.plan) {
                ((Some(rows), Some(columns)), _) => {
                    (cells, self.read) = (cells + self.strands * rows * columns, self.read + 1)
                }
                ((None, None), _) | ((None, _), Targets::Lone(_) | Targets::All(_)) => {
                    self.ended = true
                }
                ((Some(_), None), _) => {
                    bail!(unequal(target_file, query_file, queries.get(queries.len() - 1).name))
                }
                ((None, Some(_)), Targets::Own(_)) => {
                    bail!(unequal(query_file, target_file, own.get(own.len() - 1).name))
                }
                ((None, Some(_)), Targets::InTurn(held)) => {
                    bail!(unequal(query_file, target_file, held.sequences.get(count).name))
                }
            }
        }
        let targets = match &self.plan {
            Targets::Own(_) => Targets::Own(own),
            Targets::InTurn(held) => Targets::InTurn(held.clone()),
            Targets::Lone(held) => Targets::Lone(held.clone()),
            Targets::All(held) => Targets::All(held.clone()),
        };
        Ok(Work { queries, targets, before, cells })
    }
}

impl Iterator for Batches {
    type Item = Result<Work>;

    fn next(&mut self) -> Option<Result<Work>> {
        (!self.ended).then(|| self.read())
    }
}
