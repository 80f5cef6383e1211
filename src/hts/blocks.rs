//! BGZF blocks as they stand in a file, which any thread can inflate (SAM specification 4.1).

use std::io;
use std::ptr::NonNull;

use libdeflate_sys as deflate;

use crate::pipeline::Buffer;

/// The most bytes of a block, inflated or not.
pub(super) const MAX_BLOCK: usize = 0x10000;
pub(super) const HEADER_BYTES: usize = 18;
/// The checksum of the inflated bytes, and their number.
const FOOTER_BYTES: usize = 8;

/// The size of the block that `bytes` start with, if they hold a header that is plainly BGZF's.
pub(super) fn block_size(bytes: &[u8]) -> Option<usize> {
    let &[0x1f, 0x8b, 8, flags, .., 6, 0, b'B', b'C', 2, 0, low, high] =
        bytes.first_chunk::<HEADER_BYTES>()?
    else {
        return None;
    };
    let size = usize::from(u16::from_le_bytes([low, high])) + 1;
    (flags & 4 != 0 && size >= HEADER_BYTES + FOOTER_BYTES).then_some(size)
}

/// What the block that `bytes` end with claims to inflate to. htslib does not hold it to that.
pub(super) fn claimed_size(bytes: &[u8]) -> usize {
    bytes.last_chunk().map_or(0, |size| u32::from_le_bytes(*size) as usize)
}

pub(super) fn corrupt() -> io::Error {
    io::Error::other("the file is cut off or corrupt: a block cannot be read")
}

/// A run of a file's bytes.
#[derive(Default)]
pub(super) struct Blocks {
    /// Its first bytes, which htslib had inflated already.
    pub inflated: Vec<u8>,
    /// The whole blocks after those.
    pub deflated: Buffer,
}

impl Blocks {
    pub fn inflate(self) -> io::Result<Buffer> {
        let (inflater, mut bytes) = (Inflater::new()?, Buffer::default());
        bytes.extend_from_slice(&self.inflated);
        let mut rest = &self.deflated[..];
        while !rest.is_empty() {
            let block = block_size(rest).and_then(|size| rest.split_off(..size));
            block.and_then(|block| inflater.append(block, &mut bytes)).ok_or_else(corrupt)?;
        }
        Ok(bytes)
    }
}

struct Inflater(NonNull<deflate::libdeflate_decompressor>);

impl Inflater {
    fn new() -> io::Result<Self> {
        // SAFETY: the call has no preconditions.
        let state = NonNull::new(unsafe { deflate::libdeflate_alloc_decompressor() });
        state.map(Self).ok_or(io::ErrorKind::OutOfMemory.into())
    }

    /// `None` if the block is corrupt.
    fn append(&self, block: &[u8], bytes: &mut Vec<u8>) -> Option<()> {
        let (data, footer) = block.get(HEADER_BYTES..)?.split_last_chunk::<FOOTER_BYTES>()?;
        bytes.reserve(MAX_BLOCK);
        let (into, mut size) = (bytes.spare_capacity_mut().as_mut_ptr().cast(), 0);
        // SAFETY: `MAX_BLOCK` bytes are reserved, and only the `size` that were written are read
        // and added to the length.
        unsafe {
            let status = deflate::libdeflate_deflate_decompress(
                self.0.as_ptr(),
                data.as_ptr().cast(),
                data.len(),
                into,
                MAX_BLOCK,
                &mut size,
            );
            let is_sound = status == deflate::libdeflate_result_LIBDEFLATE_SUCCESS
                && footer.starts_with(&deflate::libdeflate_crc32(0, into, size).to_le_bytes());
            is_sound.then(|| bytes.set_len(bytes.len() + size))
        }
    }
}

impl Drop for Inflater {
    fn drop(&mut self) {
        // SAFETY: the state is ours, and is not used again.
        unsafe { deflate::libdeflate_free_decompressor(self.0.as_ptr()) }
    }
}
