//! The bytes that needletail parses: without trailing blank lines, and bounded for each record.

use std::collections::VecDeque;
use std::io::{self, BufRead, Read};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::limits::MAX_RECORD_BYTES;

pub(super) struct Text<R> {
    bytes: R,
    /// White space that was read ahead to see whether the file ends with it.
    ahead: VecDeque<u8>,
    /// The bytes read since the last whole record. The parser's owner resets it.
    record_bytes: Arc<AtomicUsize>,
}

impl<R: BufRead> Text<R> {
    pub fn new(bytes: R, record_bytes: Arc<AtomicUsize>) -> Self {
        Self { bytes, ahead: VecDeque::new(), record_bytes }
    }

    /// needletail would hold a record of any size.
    fn count(&self, bytes: usize) -> io::Result<usize> {
        if self.record_bytes.fetch_add(bytes, Relaxed) > MAX_RECORD_BYTES {
            let limit = MAX_RECORD_BYTES >> 20;
            return Err(io::Error::other(format!("a record is past the limit of {limit} MiB")));
        }
        Ok(bytes)
    }

    /// Reads to the end of a run of white space. If the file ends there, only two line breaks stay,
    /// which an empty record needs. needletail would take more for the start of a FASTQ record.
    fn read_white_space(&mut self) -> io::Result<()> {
        loop {
            let next = self.bytes.fill_buf()?;
            let (len, white) = (next.len(), next.len() - next.trim_ascii_start().len());
            self.ahead.extend(&next[..white]);
            self.bytes.consume(self.count(white)?);
            if len == 0 {
                self.ahead.retain(|&byte| byte == b'\n');
                self.ahead.truncate(2);
            }
            if len == 0 || white < len {
                return Ok(());
            }
        }
    }
}

impl<R: BufRead> Read for Text<R> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        if self.ahead.is_empty() {
            let read = self.bytes.read(into)?;
            let kept = into[..self.count(read)?].trim_ascii_end().len();
            if kept < read {
                self.ahead.extend(&into[kept..read]);
                self.read_white_space()?;
            }
            if kept > 0 {
                return Ok(kept);
            }
        }
        self.ahead.read(into)
    }
}

#[test]
fn only_white_space_at_the_very_end_is_dropped() {
    for step in 1..12 {
        let bytes = io::BufReader::with_capacity(step, &b"a b \n\t\nc\r\n \t\n  "[..]);
        let (mut text, mut piece, mut all) =
            (Text::new(bytes, Arc::default()), vec![0; step], Vec::new());
        while let read @ 1.. = text.read(&mut piece).unwrap() {
            all.extend_from_slice(&piece[..read]);
        }
        assert_eq!(all, b"a b \n\t\nc\n\n");
    }
}
