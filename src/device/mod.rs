//! Finding a GPU, its queues and its resident buffers. The aligner and the seeder both run their
//! kernels through here, and this module knows nothing of either.

mod gpu;
mod handle;
mod lazy;
mod list;
#[expect(unsafe_code)]
mod queue;
mod resident;
mod session;

pub(crate) use opencl3::program::Program;

pub(crate) use self::gpu::Gpu;
pub(crate) use self::handle::{Choice, Handle};
pub(crate) use self::lazy::START_UP;
#[cfg(test)]
pub(crate) use self::list::default_device;
pub(crate) use self::list::{GROUP, devices, preferred_gpu};
pub(crate) use self::queue::{Argument, Memory, Queue};
pub(crate) use self::session::Session;
