//! The public interface: batches of pairs in, alignments out.

use std::mem::take;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, ensure};

use super::Scheme;
use super::columns::Counts;
use super::hits::{Finder, Hit, Queries};
use super::strand::Strands;
use crate::align::{self, Backend, BackendKind, Batch, Engine, Panel, Request};
use crate::cigar;
use crate::limits::MAX_HELD_LETTERS;

/// Longer input goes to the backend in parts, so that its offsets fit 32 bits.
const CODES_A_CALL: usize = 64 << 20;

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
    /// All that, with identity, mismatches, gaps and lengths
    Full,
}

impl Report {
    pub(crate) fn has_path(self) -> bool {
        matches!(self, Self::Cigar | Self::Full)
    }
}

/// One pair's result. Starts count from 0 and ends are exclusive. What the [`Report`] did not ask
/// for is `None`. Of equal alignments, the one that ends first in the query wins.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Alignment {
    /// In local mode, 0 if nothing aligns; all positions are then 0.
    pub score: i32,
    /// With [`Report::Cigar`] or more.
    pub query_start: Option<usize>,
    /// With [`Report::Ends`] or more.
    pub query_end: Option<usize>,
    /// With [`Report::Cigar`] or more.
    pub target_start: Option<usize>,
    /// With [`Report::Ends`] or more.
    pub target_end: Option<usize>,
    /// With [`Report::Cigar`] or more: in M, I and D with gaps leftmost, or `*` if nothing aligns.
    pub cigar: Option<String>,
    /// Whether it is the query's reverse complement that aligns. Positions and CIGAR are then its.
    pub is_reverse: bool,
    /// With [`Report::Full`]: the columns of equal letters, unless those score below zero as N does.
    pub matches: Option<usize>,
    /// With [`Report::Full`]: the other columns of two letters.
    pub mismatches: Option<usize>,
    /// With [`Report::Full`]: the letters that stand against a gap.
    pub gaps: Option<usize>,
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
    scheme: Scheme,
    mode: Mode,
    strands: Strands,
    backend: Box<dyn Backend>,
}

impl Aligner {
    /// Fails if `backend` is [`BackendKind::Opencl`] and there is no device.
    pub fn new(scheme: Scheme, mode: Mode, backend: BackendKind) -> Result<Self, Error> {
        let engine = Engine::new(Request { kind: backend, ..Request::default() }).map_err(Error)?;
        Ok(Self::on(engine.backend(), scheme, mode, Strands::Forward))
    }

    pub(super) fn on(
        backend: Box<dyn Backend>,
        scheme: Scheme,
        mode: Mode,
        strands: Strands,
    ) -> Self {
        Self { scheme, mode, strands, backend }
    }

    /// A new aligner takes the forward strand alone. Fails for [`Strands::Both`] with proteins.
    pub fn with_strands(self, strands: Strands) -> Result<Self, Error> {
        if strands == Strands::Both && !self.scheme.is_dna() {
            return Err(Error(anyhow!("only DNA has two strands")));
        }
        Ok(Self { strands, ..self })
    }

    /// Aligns each query with its target. Pairs run side by side, so pass thousands at a time.
    pub fn align(
        &mut self,
        pairs: &[(impl AsRef<[u8]>, impl AsRef<[u8]>)],
        report: Report,
    ) -> Result<Vec<Alignment>, Error> {
        let mut alignments = Vec::with_capacity(pairs.len());
        let (mut queries, mut targets) = <(Panel, Panel)>::default();
        for (index, (query, target)) in pairs.iter().enumerate() {
            self.add(&mut queries, "query", index, query.as_ref())?;
            self.add(&mut targets, "target", index, target.as_ref())?;
            if queries.codes.len() + targets.codes.len() >= CODES_A_CALL || index + 1 == pairs.len()
            {
                let (queries, targets) =
                    (self.queries(take(&mut queries)), Arc::new(take(&mut targets)));
                let mut finder = self.finder(&queries, &targets);
                let hits = finder.pairs(|query| query).map_err(Error)?;
                alignments.extend(describe(&mut finder, &hits, report)?);
            }
        }
        Ok(alignments)
    }

    /// Aligns each query with every target, and gives its best `top` targets by their indices: the
    /// highest score first, then the lowest index. Those that score below `min_score` are left out.
    pub fn best_targets(
        &mut self,
        queries: &[impl AsRef<[u8]>],
        targets: &[impl AsRef<[u8]>],
        top: usize,
        min_score: Option<i32>,
        report: Report,
    ) -> Result<Vec<Vec<(usize, Alignment)>>, Error> {
        let mut panel = Panel::default();
        for (index, target) in targets.iter().enumerate() {
            self.add(&mut panel, "target", index, target.as_ref())?;
        }
        let (targets, mut waiting) = (Arc::new(panel), Panel::default());
        let mut best = vec![Vec::new(); queries.len()];
        for (index, query) in queries.iter().enumerate() {
            self.add(&mut waiting, "query", index, query.as_ref())?;
            if waiting.codes.len() >= CODES_A_CALL || index + 1 == queries.len() {
                let before = index + 1 - waiting.targets.len();
                let queries = self.queries(take(&mut waiting));
                let mut finder = self.finder(&queries, &targets);
                let hits = finder.ranked(top, min_score).map_err(Error)?.concat();
                for (hit, alignment) in hits.iter().zip(describe(&mut finder, &hits, report)?) {
                    best[before + hit.query].push((hit.target, alignment));
                }
            }
        }
        Ok(best)
    }

    fn add(
        &self,
        panel: &mut Panel,
        role: &str,
        index: usize,
        letters: &[u8],
    ) -> Result<(), Error> {
        let mut append = || {
            let limit = MAX_HELD_LETTERS >> 30;
            ensure!(
                panel.codes.len() < MAX_HELD_LETTERS,
                "it is past the limit of {limit} GiB in all"
            );
            self.scheme.append(letters, &mut panel.codes)
        };
        let span = append().with_context(|| format!("{role} {index}")).map_err(Error)?;
        panel.targets.push(span);
        Ok(())
    }

    pub(super) fn queries(&self, forward: Panel) -> Queries {
        Queries::new(forward, &self.scheme, self.strands)
    }

    pub(super) fn finder<'a>(
        &'a mut self,
        queries: &'a Queries,
        targets: &'a Arc<Panel>,
    ) -> Finder<'a> {
        let (scoring, mode) = (&self.scheme.scoring, self.mode.into());
        let batch = Batch { scoring, mode, queries: &queries.codes, targets: &targets.codes };
        Finder { backend: self.backend.as_mut(), batch, queries, targets }
    }
}

fn describe(finder: &mut Finder, hits: &[Hit], report: Report) -> Result<Vec<Alignment>, Error> {
    let found = finder.alignments(hits, report.has_path()).map_err(Error)?;
    let alignment = |(hit, found): (&Hit, &align::Alignment)| {
        let counts = (report == Report::Full).then(|| finder.columns(hit, found).counts());
        Alignment::new(found, hit.is_reverse, counts, report)
    };
    Ok(hits.iter().zip(&found).map(alignment).collect())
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
    /// With [`Report::Full`]: the share of columns that match, from 0 to 1.
    pub fn identity(&self) -> Option<f64> {
        let (matches, mismatches, gaps) = (self.matches?, self.mismatches?, self.gaps?);
        Some(Counts { matches, mismatches, gaps }.identity())
    }

    fn new(
        found: &align::Alignment,
        is_reverse: bool,
        counts: Option<Counts>,
        report: Report,
    ) -> Self {
        let (has_ends, has_path, mut text) =
            (report != Report::Score, report.has_path(), Vec::new());
        cigar::write(&found.cigar, &mut text);
        Self {
            score: found.score,
            query_start: has_path.then_some(found.query.start),
            query_end: has_ends.then_some(found.query.end),
            target_start: has_path.then_some(found.target.start),
            target_end: has_ends.then_some(found.target.end),
            cigar: has_path.then(|| String::from_utf8_lossy(&text).into_owned()),
            is_reverse,
            matches: counts.map(|counts| counts.matches),
            mismatches: counts.map(|counts| counts.mismatches),
            gaps: counts.map(|counts| counts.gaps),
        }
    }
}
