//! Every query against a panel that stays on the device, which also keeps each query's best few.

use std::cmp::Reverse;
use std::sync::{Arc, PoisonError, Weak};

use anyhow::Result;

use super::queue::{self, Argument::Memory, Argument::Word};
use super::sweep::{GROUP, TEAM, Variant, blocks};
use super::{MAX_LAUNCH_CELLS, Session};
use crate::align::contract::*;

/// A panel on the device, its targets longest first and padded to whole work groups.
pub(super) struct Resident {
    of: Weak<Panel>,
    codes: queue::Memory,
    targets: queue::Memory,
    /// Each target's index in the panel.
    names: queue::Memory,
    shapes: Vec<(u32, u32)>,
    /// The queries that share a work group.
    spread: usize,
}

impl Session {
    fn resident(&mut self, panel: &Arc<Panel>) -> Result<Arc<Resident>> {
        let mut residents = self.gpu.panels.lock().unwrap_or_else(PoisonError::into_inner);
        residents.retain(|resident| resident.of.strong_count() > 0);
        if let Some(resident) =
            residents.iter().find(|resident| resident.of.as_ptr() == Arc::as_ptr(panel))
        {
            return Ok(resident.clone());
        }
        // A few targets would leave most of a work group idle, so several queries then share one.
        let wanted = panel.targets.len();
        let fills = |&slots: &usize| wanted.next_multiple_of(slots) - wanted <= wanted / 50;
        let slots = [32, 16, 8, 4].into_iter().find(fills).unwrap_or(2);
        let mut names: Vec<u32> = (0..wanted.next_multiple_of(slots) as u32).collect();
        let span = |name: u32| panel.targets.get(name as usize).copied().unwrap_or_default();
        names.sort_by_key(|&name| Reverse(span(name).len));
        let spans: Vec<[u32; 2]> =
            names.iter().map(|&name| [span(name).start, span(name).len]).collect();
        let (mut codes, mut targets, mut on_device) = Default::default();
        self.queue.upload(&mut codes, &panel.codes)?;
        self.queue.upload(&mut targets, &spans)?;
        self.queue.upload(&mut on_device, &names)?;
        self.queue.finish()?;
        let shapes = spans.iter().map(|span| (0, span[1])).collect();
        let spread = 2 * GROUP / TEAM / slots;
        let resident = Arc::new(Resident {
            of: Arc::downgrade(panel),
            codes,
            targets,
            names: on_device,
            shapes,
            spread,
        });
        residents.push(resident.clone());
        Ok(resident)
    }

    /// For each query, the indices of its best targets in local alignment.
    pub(super) fn best_targets(
        &mut self,
        batch: Batch,
        queries: &[Span],
        contest: Contest,
    ) -> Result<Vec<Vec<usize>>> {
        let resident = self.resident(contest.panel)?;
        let (count, widest) = (resident.shapes.len(), resident.shapes[0].1 as usize);
        let spread = resident.spread;
        let key = |index: usize| {
            (
                Variant::new(self, batch, queries[index], widest, true),
                Reverse(queries[index].len),
                index,
            )
        };
        let mut order: Vec<_> = (0..queries.len()).map(key).collect();
        order.sort_unstable();
        let mut winners = vec![Vec::new(); queries.len()];
        for kind in order.chunk_by(|a, b| a.0 == b.0) {
            let variant = kind[0].0;
            let members = Vec::from_iter(kind.iter().map(|&(.., index)| queries[index]));
            if self.leaves_to_host(
                members.iter().map(|query| query.len() * contest.panel.codes.len()).sum(),
            ) {
                for (&(.., index), ranking) in
                    kind.iter().zip(self.host.rank(batch, &members, contest)?)
                {
                    winners[index] = ranking.into_iter().map(|(target, _)| target).collect();
                }
                continue;
            }
            let program = variant.program(self, batch.scoring)?;
            let (blocks, columns) = blocks(&resident.shapes, variant.jobs_a_group() / spread);
            let seam_bytes = columns * variant.seam_bytes(batch.scoring) / spread;
            let cells = queries[kind[0].2].len() * contest.panel.codes.len();
            let at_once = (self.gpu.scratch_budget / (seam_bytes + 4 * count))
                .min(MAX_LAUNCH_CELLS / cells.max(1));
            for members in kind.chunks((at_once / spread).max(1) * spread) {
                let (mut codes, mut spans) = (Vec::<u8>::new(), Vec::new());
                for &(.., index) in members {
                    spans.push([codes.len() as u32, queries[index].len]);
                    codes.extend(&batch.queries[queries[index].range()]);
                }
                let bunches = members.len().div_ceil(spread);
                spans.resize(bunches * spread, [0; 2]);
                let Self { queue, memory, .. } = self;
                queue.upload(&mut memory.table, &batch.scoring.table)?;
                queue.upload(&mut memory.codes, &codes)?;
                queue.upload(&mut memory.queries, &spans)?;
                queue.upload(&mut memory.shapes, &blocks)?;
                queue.reserve(&mut memory.scratch, spans.len() * seam_bytes)?;
                queue.reserve(&mut memory.results, spans.len() * count * 4)?;
                queue.reserve(&mut memory.paths, members.len() * contest.keep * 8)?;
                let arguments = [
                    Memory(&memory.table),
                    Memory(&memory.codes),
                    Memory(&memory.queries),
                    Memory(&resident.codes),
                    Memory(&resident.targets),
                    Memory(&memory.shapes),
                    Memory(&memory.bounds),
                    Word(bunches as u32),
                    Word(spread as u32),
                    Memory(&memory.scratch),
                    Memory(&memory.results),
                ];
                queue.launch(&program, "sweep", (bunches * blocks.len(), GROUP), &arguments)?;
                let arguments = [
                    Memory(&memory.results),
                    Memory(&resident.names),
                    Word(count as u32),
                    Word(contest.keep as u32),
                    Memory(&memory.paths),
                ];
                queue.launch(&program, "keep_best", (members.len(), GROUP), &arguments)?;
                let kept: Vec<[u32; 2]> =
                    queue.download(&memory.paths, members.len() * contest.keep)?;
                for (&(.., index), kept) in members.iter().zip(kept.chunks(contest.keep)) {
                    let placed =
                        kept.iter().filter(|[score, _]| *score as i32 >= contest.min_score.max(1));
                    winners[index] = placed.map(|[_, name]| *name as usize).collect();
                }
            }
        }
        Ok(winners)
    }
}
