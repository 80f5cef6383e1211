//! Finding OpenCL devices, and choosing among them.

use std::sync::{Mutex, PoisonError};

use anyhow::{Result, anyhow, bail};
use opencl3::device::{CL_DEVICE_TYPE_ALL, CL_DEVICE_TYPE_GPU, Device};
use opencl3::error_codes::{CL_PLATFORM_NOT_FOUND_KHR, DLOPEN_RUNTIME_LOAD_FAILED};
use opencl3::platform::get_platforms;

#[derive(Clone)]
pub(crate) struct DeviceInfo {
    pub(super) device: Device,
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
