//! CRAM in and out, against the local reference alone.

use std::ffi::CStr;
use std::fs::File;
use std::io;
use std::path::Path;
use std::ptr::NonNull;

use anyhow::{Context, Result, bail, ensure};

use super::sam::{Dictionary, Owned, each_borrowed};
use super::{adopt, c, c_path};
use crate::header::Header;

/// Never closed on drop: closing a writer adds the end marker.
struct Handle(NonNull<c::htsFile>);

// SAFETY: the handle has one owner, and htslib ties it to no thread.
unsafe impl Send for Handle {}

impl Handle {
    fn over(file: NonNull<c::hFILE>, mode: &CStr) -> Option<Self> {
        // SAFETY: `file` is open, and belongs to the new handle from here on.
        NonNull::new(unsafe { c::hts_hopen(file.as_ptr(), c"-".as_ptr(), mode.as_ptr()) }).map(Self)
    }

    /// `fasta` has its index beside it.
    fn prepare(&mut self, fasta: &Path, threads: usize) -> Result<()> {
        // SAFETY: the handle is open, and htslib copies the path.
        unsafe {
            ensure!(
                c::hts_set_fai_filename(self.0.as_ptr(), c_path(fasta)?.as_ptr()) == 0,
                "cannot use {} for CRAM",
                fasta.display()
            );
            ensure!(
                threads < 2 || c::hts_set_threads(self.0.as_ptr(), threads as i32) == 0,
                "cannot start a thread: lower --threads"
            );
        }
        Ok(())
    }
}

pub(super) struct CramReader {
    handle: Handle,
    dictionary: Dictionary,
}

impl CramReader {
    pub fn new(file: NonNull<c::hFILE>) -> Result<(Self, Header)> {
        const UNREADABLE: &str = "the CRAM header is cut off or corrupt";
        let handle = Handle::over(file, c"r").context(UNREADABLE)?;
        // SAFETY: the handle is open.
        let dictionary = Dictionary(
            NonNull::new(unsafe { c::sam_hdr_read(handle.0.as_ptr()) }).context(UNREADABLE)?,
        );
        let header = dictionary.to_header();
        Ok((Self { handle, dictionary }, header))
    }

    pub fn prepare(&mut self, fasta: &Path, threads: usize) -> Result<()> {
        // With threads htslib overlooks a missing end marker, so they need one seen in advance.
        // SAFETY: the handle is open.
        let has_marker = unsafe { c::hts_check_EOF(self.handle.0.as_ptr()) } == 1;
        self.handle.prepare(fasta, if has_marker { threads } else { 1 })
    }

    /// Appends records until `out` holds `bytes` or the file ends.
    pub fn read(&mut self, out: &mut Vec<u8>, bytes: usize) -> Result<()> {
        let (file, record) = (self.handle.0.as_ptr(), Owned::new()?);
        while out.len() < bytes {
            // SAFETY: the handle is an open CRAM file, and the header is its own.
            match unsafe {
                (
                    c::sam_read1(file, self.dictionary.0.as_ptr(), record.0.as_ptr()),
                    c::cram_eof((*file).fp.cram),
                )
            } {
                (0.., _) => record.append_to(out)?,
                (-1, 2) => bail!("the file is cut off: its end marker is missing"),
                (-1, _) => break,
                _ => bail!(
                    "the CRAM is cut off or corrupt, or was written against another reference"
                ),
            }
        }
        Ok(())
    }
}

pub(super) struct CramWriter {
    handle: Handle,
    dictionary: Dictionary,
}

impl CramWriter {
    pub fn new(
        file: File,
        header: &Header,
        fasta: &Path,
        minor_version: u8,
        threads: usize,
    ) -> Result<Self> {
        let dictionary = Dictionary::of_text(&header.text)
            .context("CRAM needs a valid header, and a line of this one is malformed")?;
        let mut handle =
            Handle::over(adopt(file, c"w")?, c"wc").ok_or_else(io::Error::last_os_error)?;
        let version = if minor_version == 0 { c"3.0" } else { c"3.1" };
        // SAFETY: the handle is open, and this option takes a C string.
        ensure!(
            unsafe {
                c::hts_set_opt(
                    handle.0.as_ptr(),
                    c::hts_fmt_option_CRAM_OPT_VERSION,
                    version.as_ptr(),
                )
            } == 0,
            "unknown CRAM version"
        );
        handle.prepare(fasta, threads)?;
        // SAFETY: both are open, and htslib copies the header.
        check(unsafe { c::sam_hdr_write(handle.0.as_ptr(), dictionary.0.as_ptr()) })?;
        Ok(Self { handle, dictionary })
    }

    pub fn write(&mut self, records: &[u8]) -> Result<()> {
        // SAFETY: both are open, and htslib copies the record.
        each_borrowed(records, |record| {
            check(unsafe {
                c::sam_write1(self.handle.0.as_ptr(), self.dictionary.0.as_ptr(), record)
            })
        })
    }

    pub fn finish(self) -> Result<()> {
        // SAFETY: the handle is open, and is not used again.
        check(unsafe { c::hts_close(self.handle.0.as_ptr()) })
    }
}

fn check(status: i32) -> Result<()> {
    let error = io::Error::last_os_error();
    match error.raw_os_error() {
        _ if status >= 0 => Ok(()),
        Some(libc::EPIPE | libc::ENOSPC | libc::EDQUOT | libc::EFBIG | libc::EIO) => {
            Err(error.into())
        }
        _ => bail!("CRAM encoding failed: the reference may not be the one in the header"),
    }
}
