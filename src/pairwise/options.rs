//! What the user chose for `pairwise`.

use std::path::PathBuf;

use super::aligner::Mode;
use super::render::Layout;
use super::scheme::Scheme;
use crate::align::Request;

pub(crate) struct Options {
    pub query: PathBuf,
    pub target: PathBuf,
    pub output: PathBuf,
    pub scheme: Scheme,
    /// The file that the scheme was read from, which no output may replace.
    pub matrix_file: Option<PathBuf>,
    pub mode: Mode,
    pub layout: Layout,
    /// With `--all`: the most targets that a query gets a line for.
    pub top: Option<usize>,
    pub min_score: Option<i32>,
    /// Whether to warn of queries on the other strand.
    pub watches_strand: bool,
    pub compute: Request,
    pub command_line: String,
    pub stats: Option<PathBuf>,
    pub quiet: bool,
}
