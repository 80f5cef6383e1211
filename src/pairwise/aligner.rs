//! The public interface: batches of pairs in, alignments out.

use anyhow::{Context, Result, ensure};

use super::Scheme;
use crate::align::{self, Backend, BackendKind, Batch, End, Engine, Job, Picked, Request, Span};
use crate::cigar;

/// Which ends of the sequences an alignment must reach.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
#[non_exhaustive]
pub enum Mode {
    /// The best-scoring stretch of both (Smith-Waterman)
    #[default]
    Local,
    /// All of the query, anywhere in the target
    SemiGlobal,
    /// All of both (Needleman-Wunsch)
    Global,
    /// An end of one on an end of the other, or one inside the other: all end gaps are free
    Overlap,
}

/// How much to find out. Each level does only its own work.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
#[non_exhaustive]
pub enum Report {
    /// The score
    Score,
    /// The score, and where the alignment ends
    Ends,
    /// The score, both ends and the path
    #[default]
    Cigar,
}

/// One pair's result. Starts count from 0 and ends are exclusive. What the [`Report`] did not ask
/// for is `None`. Of equal alignments, the one that ends first in the query wins.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Alignment {
    /// In local mode, 0 if nothing aligns; all positions are then 0.
    pub score: i32,
    /// With [`Report::Cigar`].
    pub query_start: Option<usize>,
    /// With [`Report::Ends`] or more.
    pub query_end: Option<usize>,
    /// With [`Report::Cigar`].
    pub target_start: Option<usize>,
    /// With [`Report::Ends`] or more.
    pub target_end: Option<usize>,
    /// With [`Report::Cigar`]: in M, I and D with gaps leftmost, or `*` if nothing aligns.
    pub cigar: Option<String>,
}

/// A scheme or a sequence that cannot be used, or a device that failed. Its text names the cause.
#[derive(Debug)]
pub struct Error(pub(super) anyhow::Error);

impl std::fmt::Display for Error {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{:#}", self.0)
    }
}

impl std::error::Error for Error {}

/// Aligns on the calling thread. For several threads, make one each.
pub struct Aligner {
    pub(super) scheme: Scheme,
    pub(super) mode: Mode,
    pub(super) backend: Box<dyn Backend>,
}

impl Aligner {
    /// Fails if `backend` is [`BackendKind::Opencl`] and there is no device.
    pub fn new(scheme: Scheme, mode: Mode, backend: BackendKind) -> Result<Self, Error> {
        let engine = Engine::new(Request { kind: backend, ..Request::default() }).map_err(Error)?;
        Ok(Self { scheme, mode, backend: engine.backend() })
    }

    /// Aligns each query with its target. Pairs run side by side, so pass thousands at a time.
    pub fn align(
        &mut self,
        pairs: &[(impl AsRef<[u8]>, impl AsRef<[u8]>)],
        report: Report,
    ) -> Result<Vec<Alignment>, Error> {
        const CODES_A_CALL: usize = 64 << 20;
        let (mut alignments, mut codes, mut jobs) =
            (Vec::with_capacity(pairs.len()), Vec::new(), Vec::new());
        for (index, (query, target)) in pairs.iter().enumerate() {
            let mut add = |role, letters| {
                self.scheme
                    .append(letters, &mut codes)
                    .with_context(|| format!("{role} {index}"))
                    .map_err(Error)
            };
            jobs.push(Job::new(add("query", query.as_ref())?, add("target", target.as_ref())?));
            if codes.len() >= CODES_A_CALL || index + 1 == pairs.len() {
                let found = self.solve([&codes, &codes], &jobs, None, report).map_err(Error)?;
                alignments.extend(found.iter().map(|found| Alignment::new(found, report)));
                (codes, jobs) = Default::default();
            }
        }
        Ok(alignments)
    }

    /// Unless the report is `Cigar`, starts are 0 and CIGARs empty. `ends` spares the forward pass.
    pub(super) fn solve(
        &mut self,
        [queries, targets]: [&[u8]; 2],
        jobs: &[Job],
        ends: Option<Vec<Option<End>>>,
        report: Report,
    ) -> Result<Vec<align::Alignment>> {
        let batch =
            Batch { scoring: &self.scheme.scoring, mode: self.mode.into(), queries, targets };
        let ends = ends.map_or_else(|| self.backend.ends(batch, jobs), Ok)?;
        let outline = |end: &Option<End>| {
            let End { score, query, target } = end.unwrap_or(End::new(0, 0, 0));
            align::Alignment {
                score,
                query: 0..query as usize,
                target: 0..target as usize,
                cigar: Vec::new(),
            }
        };
        let mut alignments: Vec<_> = ends.iter().map(outline).collect();
        if report == Report::Cigar {
            let ended =
                Picked { indices: (0..jobs.len()).collect(), jobs: jobs.to_vec() }.ended(ends);
            for (&index, alignment) in
                ended.indices.iter().zip(align::paths(self.backend.as_mut(), batch, &ended.jobs)?)
            {
                alignments[index] = alignment;
            }
        }
        Ok(alignments)
    }
}

impl Scheme {
    /// Appends a sequence that is short enough for its scores to stay in range.
    pub(super) fn append(&self, letters: &[u8], codes: &mut Vec<u8>) -> Result<Span> {
        let longest = align::longest_sequence(&self.scoring);
        ensure!(letters.len() <= longest, "it is past the limit of {longest} letters");
        let start = codes.len() as u32;
        self.encode(letters, codes)?;
        Ok(Span { start, len: letters.len() as u32 })
    }
}

impl From<Mode> for align::Mode {
    fn from(mode: Mode) -> Self {
        match mode {
            Mode::Local => Self::LOCAL,
            Mode::SemiGlobal => Self::SemiGlobal,
            Mode::Global => Self::Global,
            Mode::Overlap => Self::Overlap,
        }
    }
}

impl Alignment {
    fn new(found: &align::Alignment, report: Report) -> Self {
        let (has_ends, has_path, mut text) =
            (report != Report::Score, report == Report::Cigar, Vec::new());
        cigar::write(&found.cigar, &mut text);
        Self {
            score: found.score,
            query_start: has_path.then_some(found.query.start),
            query_end: has_ends.then_some(found.query.end),
            target_start: has_path.then_some(found.target.start),
            target_end: has_ends.then_some(found.target.end),
            cigar: has_path.then(|| String::from_utf8_lossy(&text).into_owned()),
        }
    }
}
