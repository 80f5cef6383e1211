//! Finding OpenCL devices, and choosing among them.

use std::sync::{Mutex, PoisonError};

use anyhow::{Result, anyhow, bail};
use opencl3::device::{CL_DEVICE_TYPE_ALL, CL_DEVICE_TYPE_GPU, Device};
use opencl3::error_codes::{CL_PLATFORM_NOT_FOUND_KHR, DLOPEN_RUNTIME_LOAD_FAILED};
use opencl3::platform::get_platforms;

/// The work items in the largest group of any kernel.
pub(crate) const GROUP: usize = 128;

#[derive(Clone)]
pub(crate) struct DeviceInfo {
    pub(super) device: Device,
    pub name: String,
    pub platform: String,
    pub is_gpu: bool,
    /// Whether it shares the host's memory, as the graphics chip inside a CPU does.
    is_integrated: bool,
    pub memory: u64,
    /// Why swpipe does not use it, if it does not.
    pub flaw: Option<&'static str>,
}

impl DeviceInfo {
    /// Returns `None` if the device fails a query, so that it hides no other.
    fn of(device: Device, platform: &str) -> Option<Self> {
        let name = device.name().ok()?;
        Some(Self {
            device,
            platform: platform.into(),
            is_gpu: device.dev_type().ok()? & CL_DEVICE_TYPE_GPU != 0,
            is_integrated: device.host_unified_memory().unwrap_or(false),
            memory: device.global_mem_size().ok()?,
            flaw: flaw(&name, device.max_work_group_size().ok()?, device.local_mem_size().ok()?),
            name,
        })
    }
}

fn flaw(name: &str, largest_group: usize, local_memory: u64) -> Option<&'static str> {
    if name.contains("llvmpipe") {
        Some("it ends long loops early, which gives wrong scores")
    } else if largest_group < GROUP {
        Some("its work groups are too small")
    } else if local_memory < 32 << 10 {
        Some("it has less than 32 KiB of local memory")
    } else {
        None
    }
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
        let ids = platform.get_devices(CL_DEVICE_TYPE_ALL).unwrap_or_default();
        let name = platform.name().unwrap_or_default();
        found.extend(ids.into_iter().filter_map(|id| DeviceInfo::of(Device::new(id), &name)));
    }
    if found.is_empty() {
        bail!(NO_DRIVER);
    }
    Ok(found)
}

/// The first of the usable GPUs with the most memory. A card comes before an integrated chip,
/// which counts the host's memory as its own.
pub(crate) fn preferred_gpu(devices: &[DeviceInfo]) -> Option<usize> {
    (0..devices.len())
        .rev()
        .filter(|&index| devices[index].is_gpu && devices[index].flaw.is_none())
        .max_by_key(|&index| (!devices[index].is_integrated, devices[index].memory))
}

/// The preferred GPU, or else the first usable device, or else the first.
pub(crate) fn default_device(devices: &[DeviceInfo]) -> usize {
    let usable = || devices.iter().position(|device| device.flaw.is_none());
    preferred_gpu(devices).or_else(usable).unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn no_device() -> Device {
        Device::new(std::ptr::null_mut())
    }

    fn gpu(name: &str, is_integrated: bool, memory: u64) -> DeviceInfo {
        let (flaw, platform) = (flaw(name, 256, 32 << 10), String::new());
        DeviceInfo {
            device: no_device(),
            name: name.into(),
            platform,
            is_gpu: true,
            is_integrated,
            memory,
            flaw,
        }
    }

    #[test]
    fn a_card_comes_before_an_integrated_chip_with_more_memory() {
        let devices = [
            gpu("chip", true, 50),
            gpu("small", false, 4),
            gpu("large", false, 8),
            gpu("twin", false, 8),
        ];
        assert_eq!([1, 2, 4].map(|count| default_device(&devices[..count])), [0, 1, 2]);
    }

    #[test]
    fn llvmpipe_is_never_chosen() {
        let llvmpipe = gpu("llvmpipe (LLVM 15.0.6, 256 bits)", false, 50);
        let devices = [llvmpipe, DeviceInfo { is_gpu: false, ..gpu("cpu", true, 1) }];
        assert_eq!((preferred_gpu(&devices), default_device(&devices)), (None, 1));
    }

    #[test]
    fn a_device_that_fails_a_query_is_left_out() {
        assert!(DeviceInfo::of(devices().unwrap()[0].device, "").is_some());
        assert!(DeviceInfo::of(no_device(), "").is_none());
    }
}
