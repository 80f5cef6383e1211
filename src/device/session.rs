//! What one worker holds on a device: a queue, and the buffers that its launches reuse.

use std::any::Any;
use std::fmt::{Display, Write};
use std::sync::Arc;

use anyhow::Result;
use opencl3::program::Program;

use super::gpu::Gpu;
use super::queue::{Memory, Queue};

/// Each launch fills the buffers that it needs, so all kernels can share them.
#[derive(Default)]
pub(crate) struct Buffers {
    pub table: Memory,
    pub codes: Memory,
    pub queries: Memory,
    pub targets: Memory,
    pub shapes: Memory,
    pub bounds: Memory,
    pub scratch: Memory,
    pub results: Memory,
    pub paths: Memory,
}

pub(crate) struct Session {
    pub gpu: Arc<Gpu>,
    pub queue: Queue,
    pub memory: Buffers,
    /// Otherwise a program that is not yet built is an error, and builds in the background.
    pub(super) wait_for_builds: bool,
}

impl Session {
    pub(super) fn new(gpu: Arc<Gpu>) -> Result<Self> {
        let queue = Queue::new(gpu.context.clone(), gpu.threads)?;
        Ok(Self { gpu, queue, memory: Buffers::default(), wait_for_builds: true })
    }

    /// Programs are told apart by their `defines`.
    pub fn build<'a>(
        &self,
        sources: &'static [&'static str],
        defines: impl IntoIterator<Item = (&'a str, impl Display)>,
    ) -> Result<Arc<Program>> {
        let mut options = String::from("-w");
        for (name, value) in defines {
            write!(options, " -D{name}={value}")?;
        }
        self.gpu.program(sources, &options, self.wait_for_builds)
    }

    /// The device's copy of `original`, in buffers of these `sizes`, or `None` if there is no room
    /// for it. The first worker to ask sends it, and all share it.
    pub fn resident<T: Any + Send + Sync>(
        &mut self,
        original: &Arc<impl Any + Send + Sync>,
        sizes: &[usize],
        send: impl FnOnce(&mut Queue) -> Result<T>,
    ) -> Result<Option<Arc<T>>> {
        self.gpu.residents.get_or_send(original, sizes, || {
            let copy = send(&mut self.queue)?;
            // Other queues may read the copy as soon as this returns.
            self.queue.finish()?;
            Ok(copy)
        })
    }
}
