//! Choosing a backend, and handing one to each thread.

use std::sync::Arc;

use anyhow::{Context, Result};

use super::auto::{Accelerator, Auto, LazyGpu};
use super::contract::Backend;
use super::opencl::{self, Gpu, OpenCl};
use super::scalar::Scalar;
use super::simd::Vectorized;
use crate::cpu;

/// Where alignments are computed. All choices give the same results.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
#[non_exhaustive]
pub enum BackendKind {
    /// The CPU, and a GPU where that pays
    #[default]
    Auto,
    /// The CPU's vector units
    Cpu,
    /// An OpenCL device, or an error if there is none
    Opencl,
    /// The plain definition, which is slow
    Scalar,
}

/// The widest vectors to use, if the CPU has them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum SimdCap {
    Sse2,
    #[value(name = "sse4.2")]
    Sse4_2,
    Avx2,
    Avx512,
    Neon,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Request {
    pub kind: BackendKind,
    pub device: Option<usize>,
    pub simd: Option<SimdCap>,
    pub threads: usize,
}

enum Source {
    Scalar,
    Cpu,
    Device(Arc<Gpu>),
    Auto(Arc<LazyGpu>),
}

pub(crate) struct Engine {
    source: Source,
    cpu: Vectorized,
    level_name: &'static str,
}

impl Engine {
    pub fn new(Request { kind, device, simd, threads }: Request) -> Result<Self> {
        let mut levels = cpu::levels();
        levels.truncate(match simd {
            Some(SimdCap::Sse2) => 1,
            Some(SimdCap::Sse4_2 | SimdCap::Neon) => 2,
            Some(SimdCap::Avx2) => 3,
            Some(SimdCap::Avx512) | None => usize::MAX,
        });
        let (level_name, level) =
            levels.pop().context("this CPU has no vector unit that swpipe knows")?;
        let source = match (kind, device) {
            (BackendKind::Scalar, _) => Source::Scalar,
            (BackendKind::Cpu, _) => Source::Cpu,
            (BackendKind::Opencl, _) | (BackendKind::Auto, Some(_)) => {
                let devices = opencl::devices()?;
                let index = device.or(opencl::preferred_gpu(&devices)).unwrap_or(0);
                let missing =
                    || format!("there is no OpenCL device {index}: `swpipe devices` lists them");
                Source::Device(Arc::new(Gpu::open(
                    devices.get(index).with_context(missing)?,
                    portable(),
                )?))
            }
            (BackendKind::Auto, None) => {
                let open = || {
                    let devices = opencl::devices().ok()?;
                    Gpu::open(&devices[opencl::preferred_gpu(&devices)?], portable()).ok()
                };
                Source::Auto(Arc::new(LazyGpu::new(Box::new(open), threads.max(1))))
            }
        };
        Ok(Self { source, cpu: Vectorized::new(level), level_name })
    }

    pub fn level(&self) -> fearless_simd::Level {
        self.cpu.level
    }

    pub fn backend(&self) -> Box<dyn Backend> {
        match &self.source {
            Source::Scalar => Box::new(Scalar),
            Source::Cpu => Box::new(self.cpu),
            Source::Device(gpu) => Box::new(OpenCl::new(gpu.clone(), self.cpu)),
            Source::Auto(shared) => Box::new(Auto::new(self.cpu, shared.clone())),
        }
    }

    pub fn accelerator(&self) -> Accelerator {
        match &self.source {
            Source::Scalar | Source::Cpu => Accelerator::Absent,
            Source::Device(gpu) => Accelerator::Required(OpenCl::new(gpu.clone(), self.cpu)),
            Source::Auto(shared) => Accelerator::WherePays(Auto::new(self.cpu, shared.clone())),
        }
    }

    /// What has done the work so far.
    pub fn description(&self) -> String {
        let cpu = format!("cpu ({})", self.level_name);
        match &self.source {
            Source::Scalar => "scalar".into(),
            Source::Device(gpu) => format!("opencl ({})", gpu.name),
            Source::Auto(shared) => {
                shared.used().map_or(cpu.clone(), |gpu| format!("{cpu} and opencl ({})", gpu.name))
            }
            Source::Cpu => cpu,
        }
    }

    /// Why `auto` gave up its GPU, if it did.
    pub fn warning(&self) -> Option<String> {
        let Source::Auto(shared) = &self.source else { return None };
        Some(format!("{}; the CPU took over, with the same results", shared.failure()?))
    }

    /// A rough rate in cells a second, to tell how long a run will take.
    pub fn rough_speed(&self, threads: usize) -> f64 {
        let has_gpu =
            || opencl::devices().is_ok_and(|devices| opencl::preferred_gpu(&devices).is_some());
        match self.source {
            Source::Scalar => 2e8 * threads as f64,
            Source::Device(_) | Source::Auto(_) if has_gpu() => 2e12,
            _ => 4e10 * threads as f64,
        }
    }
}

/// A way to run an NVIDIA card on the kernels that other cards get.
fn portable() -> bool {
    std::env::var_os("SWPIPE_PORTABLE_KERNELS").is_some()
}
