//! How much of the input has been read and processed.

use std::fs::File;
use std::io::Seek;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

#[derive(Default)]
pub(crate) struct Gauge {
    /// A handle that shares its offset with the reader's, and the bytes that are to be read.
    file: Option<(File, Range<u64>)>,
    read: AtomicU64,
    done: AtomicU64,
    /// The sort key that sorted input has come to, or 0.
    key: AtomicU64,
}

impl Gauge {
    /// A pipe tells neither its size nor its offset.
    pub fn of(file: Option<File>) -> Self {
        let with_size = |file: File| {
            file.metadata().ok().filter(|found| found.is_file()).map(|found| (file, 0..found.len()))
        };
        Self { file: file.and_then(with_size), ..Self::default() }
    }

    pub fn between(mut self, start: u64, end: u64) -> Self {
        self.file.iter_mut().for_each(|(_, bytes)| *bytes = start..end);
        self
    }

    pub fn add_read(&self, records: usize) {
        self.read.fetch_add(records as u64, Relaxed);
    }

    pub fn add_done(&self, records: usize, key: Option<u64>) {
        self.done.fetch_add(records as u64, Relaxed);
        self.key.fetch_max(key.unwrap_or(0), Relaxed);
    }

    pub(super) fn records(&self) -> u64 {
        self.done.load(Relaxed)
    }

    pub(super) fn key(&self) -> u64 {
        self.key.load(Relaxed)
    }

    /// The reader runs ahead, so its share counts only as far as its records are done.
    pub(super) fn share(&self) -> Option<f64> {
        let (file, bytes) = self.file.as_ref()?;
        let offset = { file }.stream_position().ok()?;
        let read = offset.saturating_sub(bytes.start) as f64
            / bytes.end.saturating_sub(bytes.start).max(1) as f64;
        Some((read * self.records() as f64 / self.read.load(Relaxed).max(1) as f64).min(1.0))
    }
}
