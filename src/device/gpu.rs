//! Finding OpenCL devices, and what all threads share of one: its context and built programs.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use anyhow::{Context as _, Result, anyhow, bail};
use opencl3::context::Context;
use opencl3::device::{CL_DEVICE_TYPE_ALL, CL_DEVICE_TYPE_GPU, Device};
use opencl3::error_codes::{CL_PLATFORM_NOT_FOUND_KHR, DLOPEN_RUNTIME_LOAD_FAILED};
use opencl3::platform::get_platforms;
use opencl3::program::Program;

use super::queue::Memory;

#[derive(Clone)]
pub(crate) struct DeviceInfo {
    device: Device,
    pub name: String,
    pub platform: String,
    pub is_gpu: bool,
    pub memory: u64,
}

/// Every device of every platform, in the order that `--device` counts them.
pub(crate) fn devices() -> Result<Vec<DeviceInfo>> {
    const NO_DRIVER: &str =
        "no OpenCL driver found: install your GPU's driver, or pocl-opencl-icd to run on the CPU";
    // Drivers start up on the first call, and may show no device to a second one meanwhile.
    static LISTING: Mutex<()> = Mutex::new(());
    let _alone = LISTING.lock().unwrap_or_else(PoisonError::into_inner);
    let platforms = get_platforms().map_err(|error| match error.0 {
        DLOPEN_RUNTIME_LOAD_FAILED => {
            anyhow!("no OpenCL library found: install ocl-icd-libopencl1 and your GPU's driver")
        }
        CL_PLATFORM_NOT_FOUND_KHR => anyhow!(NO_DRIVER),
        _ => anyhow!("cannot list OpenCL platforms: {error}"),
    })?;
    let mut found = Vec::new();
    for platform in platforms {
        // One broken driver must not hide the devices of the others.
        for device in platform
            .get_devices(CL_DEVICE_TYPE_ALL)
            .unwrap_or_default()
            .into_iter()
            .map(Device::new)
        {
            found.push(DeviceInfo {
                device,
                name: device.name()?,
                platform: platform.name()?,
                is_gpu: device.dev_type()? & CL_DEVICE_TYPE_GPU != 0,
                memory: device.global_mem_size()?,
            });
        }
    }
    if found.is_empty() {
        bail!(NO_DRIVER);
    }
    Ok(found)
}

/// The first of the GPUs with the most memory: a card rather than an integrated chip.
pub(crate) fn preferred_gpu(devices: &[DeviceInfo]) -> Option<usize> {
    (0..devices.len())
        .rev()
        .filter(|&index| devices[index].is_gpu)
        .max_by_key(|&index| devices[index].memory)
}

/// Which definitions of cl/primitives.cl to build with.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Dialect {
    pub ptx: bool,
    /// Two alignments share a register where their scores fit.
    pub paired: bool,
}

/// The error of a call that would have had to wait for a program to build.
#[derive(Debug)]
pub(crate) struct StillBuilding;

impl std::fmt::Display for StillBuilding {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("an OpenCL program is still building")
    }
}

type Build = Arc<OnceLock<Result<Arc<Program>, String>>>;

pub(crate) struct Gpu {
    pub name: String,
    pub dialect: Dialect,
    /// Work of fewer cells is done on the host before a launch would be.
    pub trifle_cells: usize,
    pub(super) context: Arc<Context>,
    /// The scratch memory, in bytes, that one thread's launch may plan on.
    pub scratch_budget: usize,
    memory: usize,
    largest_buffer: usize,
    /// By build options.
    programs: Mutex<HashMap<String, Build>>,
    pub(super) panels: Mutex<Vec<Arc<super::rank::Resident>>>,
    pub(super) tables: Mutex<Arc<[Memory]>>,
}

impl Gpu {
    pub fn open(info: &DeviceInfo, portable: bool) -> Result<Self> {
        let context = Context::from_device(&info.device)
            .with_context(|| format!("cannot open {}", info.name))?;
        let generation = info
            .device
            .compute_capability_major_nv()
            .ok()
            .filter(|_| info.platform.contains("NVIDIA") && !portable);
        let (memory, largest_buffer) =
            (info.memory as usize, info.device.max_mem_alloc_size()? as usize);
        Ok(Self {
            name: info.name.clone(),
            dialect: Dialect { ptx: generation.is_some(), paired: generation >= Some(9) },
            trifle_cells: 1 << 25,
            context: Arc::new(context),
            scratch_budget: (memory / 64).min(largest_buffer).min(1 << 30),
            memory,
            largest_buffer,
            programs: Mutex::default(),
            panels: Mutex::default(),
            tables: Mutex::default(),
        })
    }

    /// Whether buffers of these sizes can stay on the device and leave half of it free.
    pub fn can_hold(&self, sizes: &[usize]) -> bool {
        sizes.iter().all(|size| size + Memory::MAX_SLACK <= self.largest_buffer)
            && sizes.iter().sum::<usize>() <= self.memory / 2
    }

    /// Builds each program once. Unless `wait`, that happens in the background.
    pub(super) fn program(
        &self,
        sources: &'static [&'static str],
        options: &str,
        wait: bool,
    ) -> Result<Arc<Program>> {
        let mut programs = self.programs.lock().unwrap_or_else(PoisonError::into_inner);
        let is_new = !programs.contains_key(options);
        let slot = programs.entry(options.to_owned()).or_default().clone();
        drop(programs);
        let (context, options) = (self.context.clone(), options.to_owned());
        let build = move || {
            // One string, since opencl3 crashes on several.
            Program::create_and_build_from_source(&context, &sources.concat(), &options)
                .map(Arc::new)
        };
        if !wait && slot.get().is_none() {
            if is_new {
                std::thread::Builder::new().spawn(move || slot.get_or_init(build).is_ok())?;
            }
            bail!(StillBuilding);
        }
        slot.get_or_init(build)
            .clone()
            .map_err(|log| anyhow!("cannot build a kernel: {}", log.replace('\n', " ")))
    }
}
