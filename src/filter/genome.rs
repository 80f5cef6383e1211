//! Loads the reference and makes it searchable, and the `index` command.

use std::io::ErrorKind;
use std::path::Path;
use std::time::Instant;

use anyhow::{Context as _, Result};

use super::options::{HostFiles, SearchKind};
use crate::context::Host;
use crate::hts::Decompressor;
use crate::output::{Output, beside, open_input};
use crate::progress::{self, say};
use crate::reference::Reference;
use crate::search::{Index, Search, Tiles};

/// Opens the file at once, and returns the slow part.
pub(super) fn reference_loader(
    path: &Path,
    threads: usize,
) -> Result<impl FnOnce() -> Result<Reference> + use<>> {
    let ((file, name), path) = (open_input(path)?, path.to_owned());
    Ok(move || {
        let mut text = Decompressor::new(file).with_context(|| name.clone())?;
        text.use_threads(threads);
        Reference::load(&path, |bytes| text.append_to(bytes, 1 << 18)).context(name)
    })
}

/// The list of ALT contigs that bwa would find beside the reference. It is empty if there is none.
pub(super) fn alt_list(reference: &Path) -> Result<Vec<u8>> {
    let path = beside(reference, ".alt");
    match std::fs::read(&path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(Vec::new()),
        read => read.with_context(|| format!("cannot read {}", path.display())),
    }
}

fn build_index(reference: &Reference, threads: usize, quiet: bool) -> Result<Index> {
    const STEPS: u64 = 1 << 40;
    let bar = progress::line("indexing the reference, {percent}% in {elapsed}", STEPS, quiet);
    Index::build(reference, threads, &|share| bar.inc((share * STEPS as f64) as u64))
}

pub(crate) fn index(reference: &Path, path: &Path, threads: usize, quiet: bool) -> Result<()> {
    let (started, load) = (Instant::now(), reference_loader(reference, threads)?);
    let mut output = Output::create(path, &[reference])?;
    let reference = load()?;
    let index = build_index(&reference, threads, quiet)?;
    output.write(index.as_bytes())?;
    output.finish()?;
    if !quiet {
        say(format_args!(
            "indexed {} bases into {} bytes in {:.1} s",
            reference.bases(),
            index.as_bytes().len(),
            started.elapsed().as_secs_f64()
        ));
    }
    Ok(())
}

pub(super) fn open_search(
    kind: &SearchKind,
    reference: &Reference,
    threads: usize,
    quiet: bool,
) -> Result<Search> {
    Ok(match kind {
        SearchKind::Exhaustive => Search::Exhaustive(Tiles::new(reference)?),
        SearchKind::Seeded { index } => {
            Search::Seeded(open_index(index.as_deref(), reference, threads, quiet)?)
        }
    })
}

/// The stored index if there is one, and else a new one.
fn open_index(
    path: Option<&Path>,
    reference: &Reference,
    threads: usize,
    quiet: bool,
) -> Result<Index> {
    path.map_or_else(|| build_index(reference, threads, quiet), |path| Index::open(path, reference))
}

/// Opens the host's FASTA at once, and returns the slow part.
pub(super) fn host_loader(
    files: &HostFiles,
    threads: usize,
    quiet: bool,
) -> Result<impl FnOnce() -> Result<Host>> {
    let load = reference_loader(&files.fasta, threads)?;
    Ok(move || {
        let reference = load()?;
        let index = open_index(files.index.as_deref(), &reference, threads, quiet)?;
        Ok(Host { reference, index })
    })
}
