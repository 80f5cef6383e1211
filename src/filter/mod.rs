//! `rescore`, `realign` and `index`: sets the stages up and runs them.

mod checksums;
mod estimate;
mod files;
mod genome;
mod multiqc;
mod options;
mod report;
mod run;
mod stats;
mod summary;
mod trial;

pub(crate) use self::genome::index;
pub(crate) use self::multiqc::paths as multiqc_paths;
pub(crate) use self::options::{Options, SearchKind};
pub(crate) use self::run::run;
