//! Pairs of coded sequences in; scores, ends and paths out. One contract, three backends.

mod auto;
mod banded;
mod contract;
mod engine;
mod opencl;
mod passes;
mod scalar;
mod simd;
#[cfg(test)]
mod tests;

/// What other kernels than the aligner's need.
pub(crate) mod device {
    pub(crate) use super::auto::Accelerator;
    pub(crate) use super::opencl::{Argument, Memory, Queue, Session};
}

pub(crate) use contract::*;
pub use engine::BackendKind;
pub(crate) use engine::{Engine, Request, SimdCap};
pub(crate) use opencl::{devices, preferred_gpu};
pub(crate) use passes::{Ended, Picked, paths, shift_gaps_left, starts};
