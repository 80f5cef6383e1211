//! Takes a unit of templates through the steps: template, candidates, decide and emit. Each step
//! runs over many templates at once, so that the backend gets its jobs in large calls.

mod plain;

use std::time::Duration;

use anyhow::Result;

use self::plain::Plains;
use crate::align::{Backend, Engine};
use crate::context::Context;
use crate::decide::{self, Facts};
use crate::search::Seeder;
use crate::stream::{Finished, Unit};
use crate::tally::Tally;
use crate::template::Templates;
use crate::window::{Arena, Windows};
use crate::{candidates, emit};

/// One thread's backend and buffers.
pub(crate) struct Worker {
    backend: Box<dyn Backend>,
    seeder: Seeder,
    /// The plain records keep their texts while the others go through in batches.
    plain_arena: Arena,
    arena: Arena,
}

impl Worker {
    pub fn new(engine: &Engine) -> Self {
        let (backend, device) = engine.worker();
        let (plain_arena, arena) = Default::default();
        Self { backend, seeder: Seeder::new(device), plain_arena, arena }
    }

    /// How long its kernels have run on a device.
    pub fn device_time(&self) -> Duration {
        self.backend.device_time()
    }

    pub fn process(&mut self, context: &Context, unit: &Unit) -> Result<(Finished, Tally)> {
        let Self { backend, seeder, plain_arena, arena } = self;
        let (mut plains, others) = Plains::pick(context, unit, plain_arena, backend.as_mut())?;
        let mut finished = Finished::with_capacity(unit.slots.len());
        let (mut tally, mut heads) = (Tally::default(), &others[..]);
        while !heads.is_empty() {
            let templates = &Templates::read(unit, &mut heads, &context.settings)?;
            let windows = &mut Windows::new(
                &context.settings,
                &context.reference,
                arena,
                templates.records.len(),
            );
            let candidates =
                &candidates::gather(context, templates, windows, backend.as_mut(), seeder)?;
            let facts = Facts { context, templates, candidates };
            let outcomes = &decide::decide(facts, windows, backend.as_mut())?;
            for (id, template) in templates.templates.iter() {
                plains.write_before(template.head, &mut finished, &mut tally);
                emit::template((facts, outcomes), windows, id, &mut finished, &mut tally);
            }
        }
        plains.write_before(usize::MAX, &mut finished, &mut tally);
        Ok((finished, tally))
    }
}
