//! `rescore`, `realign` and `index`: sets the stages up and runs them.

mod learn;
mod multiqc;
mod summary;

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result, anyhow};

use self::summary::Summary;
use crate::align::{Engine, Request};
use crate::header::Header;
use crate::hts::{Chunk, Decompressor, Encoder, Format, Input, Writer};
use crate::output::{Output, open_input};
use crate::pipeline::{Buffer, Pool};
use crate::progress::{self, say};
use crate::reduce::Orientation;
use crate::reference::Reference;
use crate::search::{Index, Search, Tiles};
use crate::stream::{Joiner, Layout, Lead, Orderer, Unit};
use crate::tally::Tally;
use crate::template::{Context, Contigs, Settings, Worker};

pub(crate) enum SearchKind {
    Seeded { index: Option<PathBuf> },
    Exhaustive,
}

pub(crate) struct Options {
    pub input: PathBuf,
    pub output: PathBuf,
    pub reference: PathBuf,
    pub format: Format,
    pub compute: Request,
    pub settings: Settings,
    /// Whether a primer trimmer in the header turns `keep_clips` on.
    pub detect_trimmer: bool,
    pub search: Option<SearchKind>,
    pub orientation: Option<Orientation>,
    pub insert: Option<RangeInclusive<u32>>,
    pub join_buffer_bytes: u64,
    /// For the `@PG` line, if there is to be one.
    pub command_line: Option<String>,
    pub write_index: bool,
    pub stats: Option<PathBuf>,
    pub multiqc: Option<PathBuf>,
    pub sample: Option<String>,
    pub quiet: bool,
}

/// Opens the file at once, and returns the slow part.
fn reference_loader(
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

impl Options {
    fn open_search(&self, reference: &Reference) -> Result<Option<Search>> {
        Ok(Some(match &self.search {
            None => return Ok(None),
            Some(SearchKind::Exhaustive) => Search::Exhaustive(Tiles::new(reference)?),
            Some(SearchKind::Seeded { index: Some(path) }) => {
                Search::Seeded(Index::open(path, reference)?)
            }
            Some(SearchKind::Seeded { index: None }) => {
                Search::Seeded(build_index(reference, self.compute.threads, self.quiet)?)
            }
        }))
    }

    fn output_header(&self, mut header: Header, reference: &Reference) -> Header {
        if header.contigs.is_empty() && self.settings.realign && self.search.is_some() {
            let contigs = reference.contigs.iter().filter(|contig| contig.len > 0);
            header = Header::new(
                &header.text,
                contigs.map(|contig| (contig.name.clone(), contig.len)).collect(),
            );
        }
        self.command_line.iter().for_each(|command| header.add_program(command));
        header
    }

    /// Smaller where each record costs more, so that a short input still feeds every thread.
    fn chunk_bytes(&self, reference: &Reference) -> usize {
        match self.search {
            None => Buffer::BYTES,
            Some(SearchKind::Seeded { .. }) => Buffer::BYTES / 2,
            Some(SearchKind::Exhaustive) => {
                (Buffer::BYTES * 100_000 / reference.bases()).clamp(8 << 10, Buffer::BYTES)
            }
        }
    }
}

/// What the workers add up as they go.
#[derive(Default)]
struct Totals {
    tally: Tally,
    device_time: Duration,
}

pub(crate) fn run(options: &Options) -> Result<()> {
    let (started, threads) = (Instant::now(), options.compute.threads);
    let loading =
        std::thread::Builder::new().spawn(reference_loader(&options.reference, threads)?)?;
    let mut inputs = vec![options.input.as_path(), &options.reference];
    if let Some(SearchKind::Seeded { index: Some(index) }) = &options.search {
        inputs.push(index);
    }
    let output = Output::create(&options.output, &inputs)?;
    let reports = summary::Reports::create(options, &inputs)?;
    let engine = Arc::new(Engine::new(options.compute)?);
    crate::cpu::set_level(engine.level());
    let mut input = Input::open(&options.input)?;
    let reference = Arc::new(
        loading.join().map_err(|_| anyhow!("internal error: loading the reference failed"))??,
    );

    let needs_fasta = input.is_cram() || matches!(options.format, Format::Cram { .. });
    let fasta = needs_fasta.then(|| reference.indexed_fasta()).transpose()?;
    input.prepare(fasta.as_ref(), threads.div_ceil(2))?;
    input.chunk_bytes = options.chunk_bytes(&reference);
    let (name, header) =
        (input.name.clone(), options.output_header(input.header.clone(), &reference));
    let trimmer = input.header.primer_trimmer().filter(|_| options.detect_trimmer);
    let mut context = Context {
        settings: Settings {
            keep_clips: options.settings.keep_clips || trimmer.is_some(),
            ..options.settings.clone()
        },
        search: options.open_search(&reference)?.map(Arc::new),
        contigs: Arc::new(Contigs::new(&header, &reference)),
        reference,
        library: None,
        trust_proper_pairs: options.insert.is_none() && options.orientation.is_none(),
        is_rna: false,
    };

    let pool = Pool::new(threads)?;
    let (listed, named) = (input.header.contigs.len(), name.clone());
    let survey = move |_: &mut (), chunk: Chunk| {
        chunk
            .into_records()
            .and_then(|records| Unit::survey(records, listed))
            .with_context(|| named.clone())
    };
    let mut units = pool.map(input, || (), survey)?;
    let lead = Lead::read(&mut units)?;
    learn::warn_of_long_run(&lead, &context, &engine, threads);
    context.is_rna = learn::is_rna(&lead);
    context.library =
        Some(learn::library(&lead, &context, options, &engine).with_context(|| name.clone())?);
    let is_sorted = header.says_sorted() || options.write_index || lead.ascends();
    let layout = Layout {
        buffer_bytes: options.join_buffer_bytes,
        grouped: !is_sorted && lead.is_grouped(),
        keep_sorted: is_sorted && options.settings.realign,
        must_ascend: options.write_index,
    };

    let (context, totals) = (Arc::new(context), Arc::new(Mutex::new(Totals::default())));
    let bar = progress::line("{human_pos} records in {elapsed}", 0, options.quiet);
    let (shared, backends) = ((context.clone(), totals.clone(), bar.downgrade()), engine.clone());
    let process = move |worker: &mut Worker, unit: Unit| {
        let ((context, totals, bar), before) = (&shared, worker.device_time());
        if unit.descends {
            say(format_args!(
                "warning: {name} starts sorted by coordinate but does not stay so; from there on its order is kept"
            ));
        }
        let (finished, tally) = worker.process(context, &unit).with_context(|| name.clone())?;
        bar.upgrade().inspect(|bar| bar.inc(tally[crate::tally::Count::Records]));
        let mut totals = totals.lock().unwrap_or_else(PoisonError::into_inner);
        totals.tally += &tally;
        totals.device_time += worker.device_time().saturating_sub(before);
        Ok(finished)
    };
    let joined = Joiner::new(lead.units.into_iter().map(Ok).chain(units), layout);
    let ordered = Orderer::new(pool.map(joined, move || Worker::new(&backends), process)?);
    let encoder = Encoder::new(options.format, &header)?;
    let mut writer = Writer::new(output, options.format, &header, fasta.as_ref(), threads)?;
    for encoded in pool.map(ordered, || (), move |_, records| encoder.encode(records))? {
        writer.write(&encoded?)?;
    }
    drop(bar);

    let Totals { tally, device_time } =
        std::mem::take(&mut *totals.lock().unwrap_or_else(PoisonError::into_inner));
    let summary = Summary {
        options,
        context: &context,
        header: &header,
        engine: &engine,
        trimmer,
        tally,
        device_time,
        elapsed: started.elapsed(),
    };
    let reports = reports.write(&summary)?;
    writer.finish(options.write_index.then_some(&options.output), threads)?;
    reports.into_iter().try_for_each(Output::finish)?;
    summary.print();
    Ok(())
}
