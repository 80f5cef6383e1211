//! Text from a pipe, cut after whole records so that they can be answered when the writer pauses.
//!
//! needletail returns nothing until its buffer is full or its input ends. So each run of records
//! is handed to it as an input of its own.

use std::fs::File;
use std::io::{self, Cursor, Read};
use std::mem::{replace, take};
use std::os::fd::OwnedFd;
use std::time::Duration;

use anyhow::{Result, ensure};
use crossbeam_channel::{Receiver, RecvTimeoutError, bounded};
use needletail::parser::Format;

use crate::limits::MAX_RECORD_BYTES;
use crate::pipeline::spawn;

const CHUNK_BYTES: usize = 64 << 10;
/// Records are handed on without a pause once they make up this much.
const RUN_BYTES: usize = 256 << 10;
const PAUSE: Duration = Duration::from_millis(10);
/// Nothing marks the end of a FASTA record, so it takes a longer silence to end one.
const LONG_PAUSE: Duration = Duration::from_millis(200);

/// A line of one of these widths may well be the first of several, so it takes a longer one still.
const USUAL_WIDTHS: [usize; 4] = [50, 60, 70, 80];
const LONGEST_PAUSE: Duration = Duration::from_secs(3);

pub(super) enum Arrival {
    Records(Vec<u8>),
    /// All whole records have been handed on, and the writer is silent.
    Pause,
    /// The input has ended or is not made of records. [`Feed::rest`] has what is left.
    Rest,
}

pub(super) struct Feed {
    pub format: Format,
    chunks: Receiver<io::Result<Vec<u8>>>,
    text: Vec<u8>,
    /// The bytes of `text` that have been looked at, and those that are whole records.
    scanned: usize,
    whole: usize,
    /// The lines that the last record has begun. In FASTA, blank ones do not count.
    lines: usize,
    /// Whether any FASTA record has had more than one line of letters.
    is_wrapped: bool,
    /// The longest last line among the FASTA records that silence has ended.
    longest_answered: usize,
    is_malformed: bool,
    /// Whether records have been handed on since the last pause.
    owes_pause: bool,
    pause_is_next: bool,
}

/// The first bytes of a pipe, as many as have arrived.
pub(super) fn read_chunk(file: &mut File) -> io::Result<Vec<u8>> {
    let mut chunk = vec![0; CHUNK_BYTES];
    loop {
        match file.read(&mut chunk) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            read => {
                chunk.truncate(read?);
                return Ok(chunk);
            }
        }
    }
}

/// A pipe that gives `start` and then the rest of `file`, for htslib, which takes only descriptors.
pub(super) fn rejoined(start: Vec<u8>, file: File) -> Result<File> {
    let (reader, mut writer) = io::pipe()?;
    // With a reading end of its own, the thread can get no SIGPIPE.
    let kept_open = reader.try_clone()?;
    spawn("reader", move || {
        let mut bytes = io::BufReader::with_capacity(CHUNK_BYTES, Cursor::new(start).chain(file));
        io::copy(&mut bytes, &mut writer).ok();
        drop((writer, kept_open));
    })?;
    Ok(OwnedFd::from(reader).into())
}

impl Feed {
    /// `start` is what has been read of `file`, and begins a record.
    pub fn new(format: Format, start: Vec<u8>, mut file: File) -> Result<Self> {
        let (sender, chunks) = bounded(16);
        spawn("reader", move || {
            let mut chunk = Ok(start);
            while !chunk.as_ref().is_ok_and(Vec::is_empty) && sender.send(chunk).is_ok() {
                chunk = read_chunk(&mut file);
            }
        })?;
        let (text, scanned, whole, lines) = Default::default();
        let (is_wrapped, is_malformed, owes_pause, pause_is_next) = Default::default();
        Ok(Self {
            format,
            chunks,
            text,
            scanned,
            whole,
            lines,
            is_wrapped,
            longest_answered: 0,
            is_malformed,
            owes_pause,
            pause_is_next,
        })
    }

    pub fn wait(&mut self) -> Result<Arrival> {
        if take(&mut self.pause_is_next) {
            return Ok(Arrival::Pause);
        }
        while self.whole < RUN_BYTES {
            if self.is_malformed || self.text.len() > MAX_RECORD_BYTES {
                return Ok(Arrival::Rest);
            }
            let is_owing = self.whole > 0 || self.owes_pause;
            let chunk = if is_owing {
                self.chunks.recv_timeout(PAUSE)
            } else if let Some(silence) = self.silence_that_ends() {
                self.chunks.recv_timeout(silence)
            } else {
                self.chunks.recv().map_err(Into::into)
            };
            match chunk {
                Ok(chunk) => self.add(&chunk?)?,
                Err(RecvTimeoutError::Disconnected) => return Ok(Arrival::Rest),
                Err(RecvTimeoutError::Timeout) => {
                    if !is_owing {
                        self.longest_answered = self.longest_answered.max(self.last_line_len());
                        (self.whole, self.lines) = (self.text.len(), 0);
                    }
                    self.pause_is_next = true;
                    break;
                }
            }
        }
        self.owes_pause = !self.pause_is_next;
        let rest = self.text.split_off(self.whole);
        self.scanned -= take(&mut self.whole);
        Ok(Arrival::Records(replace(&mut self.text, rest)))
    }

    /// If the text is a FASTA record that has probably ended, the silence that confirms it.
    fn silence_that_ends(&self) -> Option<Duration> {
        let ends_in = |end: &[u8]| self.format == Format::Fasta && self.text.ends_with(end);
        if ends_in(b"\n\n") || ends_in(b"\n\r\n") {
            return Some(LONG_PAUSE);
        }
        (!self.is_wrapped && self.lines == 2 && ends_in(b"\n")).then(|| {
            let width = self.last_line_len();
            let may_wrap = USUAL_WIDTHS.contains(&width) && self.longest_answered <= width;
            if may_wrap { LONGEST_PAUSE } else { LONG_PAUSE }
        })
    }

    fn last_line_len(&self) -> usize {
        self.text.trim_ascii_end().iter().rev().take_while(|&&byte| byte != b'\n').count()
    }

    fn add(&mut self, mut chunk: &[u8]) -> Result<()> {
        if self.format == Format::Fasta && self.text.is_empty() {
            chunk = chunk.trim_ascii_start();
            ensure!(
                chunk.first().is_none_or(|&first| first == b'>'),
                "a record goes on after a pause that was taken for its end: write each record at \
                 once, or name a file with -o"
            );
        }
        self.text.extend_from_slice(chunk);
        while let Some(&first) = self.text.get(self.scanned) {
            if self.scanned == 0 || self.text[self.scanned - 1] == b'\n' {
                self.begin_line(first);
            }
            let end = memchr::memchr(b'\n', &self.text[self.scanned..]);
            self.scanned = end.map_or(self.text.len(), |end| self.scanned + end + 1);
            if self.format == Format::Fastq
                && self.lines == 4
                && end.is_some()
                && !self.is_malformed
            {
                (self.whole, self.lines) = (self.scanned, 0);
            }
        }
        Ok(())
    }

    fn begin_line(&mut self, first: u8) {
        match (self.format, first) {
            (Format::Fastq, _) => {
                self.is_malformed |= self.lines == 0 && first != b'@';
                self.lines += 1;
            }
            (Format::Fasta, b'>') => (self.whole, self.lines) = (self.scanned, 1),
            (Format::Fasta, b'\r' | b'\n') => {}
            (Format::Fasta, _) => {
                self.lines += 1;
                self.is_wrapped |= self.lines > 2;
            }
        }
    }

    /// All that has not been handed on, to the end of the input.
    pub fn rest(self) -> impl Read + Send {
        Rest { chunk: Cursor::new(self.text), chunks: self.chunks }
    }
}

struct Rest {
    chunk: Cursor<Vec<u8>>,
    chunks: Receiver<io::Result<Vec<u8>>>,
}

impl Read for Rest {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        if self.chunk.position() == self.chunk.get_ref().len() as u64
            && let Ok(chunk) = self.chunks.recv()
        {
            self.chunk = Cursor::new(chunk?);
        }
        self.chunk.read(into)
    }
}
