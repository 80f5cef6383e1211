//! The GPU of the `auto` backend, which is opened only once enough heavy work has come.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use super::gpu::Gpu;

/// About what starting the driver and building a kernel take.
pub(crate) const START_UP: Duration = Duration::from_secs(1);

type Opener = Box<dyn Fn() -> Option<Gpu> + Send + Sync>;

/// All threads of a run share one.
pub(crate) struct LazyGpu {
    open: Opener,
    /// The nanoseconds of CPU time that a GPU could have spared so far.
    demand: AtomicU64,
    /// The demand at which the rest of the run is likely to outlast the start-up.
    threshold: u64,
    gpu: OnceLock<Option<Arc<Gpu>>>,
    failure: OnceLock<String>,
    used: AtomicBool,
}

impl LazyGpu {
    pub(super) fn new(open: Opener, threads: usize) -> Self {
        let (demand, gpu, failure, used) = Default::default();
        let threshold = START_UP.as_nanos() as u64 / 10 * threads as u64;
        Self { open, demand, threshold, gpu, failure, used }
    }

    /// The GPU, if it has done any work.
    pub fn used(&self) -> Option<&Gpu> {
        self.gpu.get()?.as_deref().filter(|_| self.used.load(Relaxed))
    }

    pub(super) fn note_use(&self) {
        self.used.store(true, Relaxed);
    }

    pub fn failure(&self) -> Option<&str> {
        self.failure.get().map(String::as_str)
    }

    /// No thread gets the GPU after this. The first cause is the one that is kept.
    pub(super) fn give_up(&self, cause: &anyhow::Error) {
        self.failure.get_or_init(|| format!("{cause:#}"));
    }

    /// Starts to open the GPU in the background once the demand has added up.
    pub(super) fn add_demand(self: &Arc<Self>, time: Duration) {
        let nanoseconds = time.as_nanos() as u64;
        let before = self.demand.fetch_add(nanoseconds, Relaxed);
        if before < self.threshold && before.saturating_add(nanoseconds) >= self.threshold {
            let this = self.clone();
            std::thread::Builder::new().spawn(move || this.get(true).is_some()).ok();
        }
    }

    /// The GPU, if it is open and has not failed. With `wait`, it is opened first.
    pub(super) fn get(&self, wait: bool) -> Option<&Arc<Gpu>> {
        let gpu = match wait {
            true => self.gpu.get_or_init(|| (self.open)().map(Arc::new)),
            false => self.gpu.get()?,
        };
        gpu.as_ref().filter(|_| self.failure.get().is_none())
    }
}
