//! The `auto` backend: the CPU, until enough heavy work has come to pay for starting a GPU.
//! Results are the same on both, so it may switch at any call.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use anyhow::Result;

use super::contract::*;
use super::opencl::{Gpu, OpenCl, Session, StillBuilding};
use super::simd::Vectorized;

/// A smaller call is done on the CPU before a launch and its copies would be.
const HEAVY_CALL: usize = 50_000_000;
/// A call with fewer jobs leaves most of a GPU idle.
const MANY_JOBS: usize = 256;
/// About a second of one core: what starting the driver and building a kernel take.
const START_UP: usize = 20_000_000_000;

type Opener = Box<dyn Fn() -> Option<Gpu> + Send + Sync>;

/// The GPU that the threads of a run share, opened once they have asked for enough cells.
pub(super) struct LazyGpu {
    open: Opener,
    demand: AtomicUsize,
    /// The demand at which the rest of the run is likely to outlast the start-up.
    threshold: usize,
    gpu: OnceLock<Option<Arc<Gpu>>>,
    failure: OnceLock<String>,
    used: AtomicBool,
}

impl LazyGpu {
    pub fn new(open: Opener, threads: usize) -> Self {
        let (demand, gpu, failure, used) = Default::default();
        Self { open, demand, threshold: START_UP / 10 * threads, gpu, failure, used }
    }

    pub fn used(&self) -> Option<&Gpu> {
        self.gpu.get()?.as_deref().filter(|_| self.used.load(Relaxed))
    }

    pub fn failure(&self) -> Option<&str> {
        self.failure.get().map(String::as_str)
    }

    fn wait(&self) -> Option<Arc<Gpu>> {
        self.gpu.get_or_init(|| (self.open)().map(Arc::new)).clone()
    }

    /// Starts to open the GPU once the demand has added up.
    fn add_demand(self: &Arc<Self>, cells: usize) {
        let before = self.demand.fetch_add(cells, Relaxed);
        if before < self.threshold && before + cells >= self.threshold {
            let this = self.clone();
            std::thread::Builder::new().spawn(move || this.wait().is_some()).ok();
        }
    }

    fn get(&self, wait: bool) -> Option<Arc<Gpu>> {
        let gpu = if wait { self.wait() } else { self.gpu.get().cloned().flatten() };
        gpu.filter(|_| self.failure.get().is_none())
    }
}

pub(crate) struct Auto {
    cpu: Vectorized,
    shared: Arc<LazyGpu>,
    device: Option<OpenCl>,
}

impl Auto {
    pub(super) fn new(cpu: Vectorized, shared: Arc<LazyGpu>) -> Self {
        Self { cpu, shared, device: None }
    }

    /// `None` if the CPU is to do it, which `call` may say too.
    fn try_device<T>(
        &mut self,
        wait: bool,
        call: impl FnOnce(&mut OpenCl) -> Result<Option<T>>,
    ) -> Option<T> {
        let gpu = self.shared.get(wait)?;
        let device = self.device.get_or_insert_with(|| OpenCl::new(gpu, self.cpu));
        device.patient = wait;
        let result = call(device);
        match &result {
            Ok(Some(_)) => self.shared.used.store(true, Relaxed),
            Err(error) if !error.is::<StillBuilding>() => {
                drop(self.shared.failure.set(format!("{error:#}")))
            }
            _ => {}
        }
        result.ok()?
    }

    fn run<T>(&mut self, cells: usize, call: impl Fn(&mut dyn Backend) -> Result<T>) -> Result<T> {
        if cells >= HEAVY_CALL {
            self.shared.add_demand(cells);
            if let Some(results) =
                self.try_device(cells >= START_UP, |device| call(device).map(Some))
            {
                return Ok(results);
            }
        }
        call(&mut self.cpu)
    }
}

/// One thread's way to the device for work other than alignment, under the backend's rules.
pub(crate) enum Accelerator {
    Absent,
    Required(OpenCl),
    WherePays(Auto),
}

impl Accelerator {
    /// Tells `auto` of time that a device could have spared.
    pub fn note_cpu_time(&self, time: Duration) {
        if let Self::WherePays(auto) = self {
            auto.shared.add_demand((time.as_secs_f64() * START_UP as f64) as usize);
        }
    }

    /// `None` if the CPU is to do the work, which `work` may say too.
    pub fn run<T>(
        &mut self,
        work: impl FnOnce(&mut Session) -> Result<Option<T>>,
    ) -> Result<Option<T>> {
        match self {
            Self::Absent => Ok(None),
            Self::Required(device) => device.on_device(work),
            Self::WherePays(auto) => Ok(auto.try_device(false, |device| device.on_device(work))),
        }
    }

    pub fn device_time(&self) -> Duration {
        match self {
            Self::Absent => Duration::ZERO,
            Self::Required(device) => device.device_time(),
            Self::WherePays(auto) => auto.device_time(),
        }
    }
}

impl Backend for Auto {
    fn ends(&mut self, batch: Batch, jobs: &[Job]) -> Result<Vec<Option<End>>> {
        let suits = batch.mode == Mode::LOCAL && jobs.len() >= MANY_JOBS;
        let cells =
            jobs.iter().filter(|_| suits).map(|job| job.query.len() * job.target.len()).sum();
        self.run(cells, |backend| backend.ends(batch, jobs))
    }

    fn band_ends(&mut self, batch: Batch, jobs: &[BandJob]) -> Result<Vec<Option<End>>> {
        self.cpu.band_ends(batch, jobs)
    }

    fn trace(&mut self, batch: Batch, jobs: &[BandJob]) -> Result<Vec<Option<Alignment>>> {
        self.cpu.trace(batch, jobs)
    }

    fn rank(&mut self, batch: Batch, queries: &[Span], contest: Contest) -> Result<Vec<Ranking>> {
        let rows: usize = queries.iter().map(|query| query.len()).sum();
        let suits = queries.len() * contest.panel.targets.len() >= MANY_JOBS;
        self.run(usize::from(suits) * rows * contest.panel.codes.len(), |backend| {
            backend.rank(batch, queries, contest)
        })
    }

    fn device_time(&self) -> Duration {
        self.device.as_ref().map_or(Duration::ZERO, Backend::device_time)
    }
}

#[test]
fn the_cpu_takes_over_from_a_failing_device() {
    use crate::scoring::{Gap, Scoring};
    // PoCL cannot build NVIDIA's instructions.
    let open = || {
        let mut gpu =
            Gpu::open(super::devices().ok()?.iter().find(|info| !info.is_gpu)?, true).ok()?;
        gpu.dialect.ptx = true;
        Some(gpu)
    };
    let shared = Arc::new(LazyGpu::new(Box::new(open), 1));
    let mut auto = Auto::new(Vectorized::new(crate::cpu::levels()[0].1), shared);
    let (scoring, codes) =
        (Scoring::dna(1, Some(4), [Gap { open: 6, extend: 1 }; 2]), [0, 1, 2, 3]);
    let batch = Batch { scoring: &scoring, mode: Mode::LOCAL, queries: &codes, targets: &codes };
    let job = Job::new(Span { start: 1, len: 3 }, Span { start: 0, len: 4 });
    assert_eq!(
        auto.run(START_UP, |backend| backend.ends(batch, &[job])).unwrap(),
        [Some(End::new(3, 3, 4))]
    );
    assert!(auto.shared.failure().is_some_and(|cause| cause.contains("failed")));
}
