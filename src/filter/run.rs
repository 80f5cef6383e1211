//! One run of `rescore` or `realign`, from opening its files to its summary.

use std::sync::{Arc, Mutex, PoisonError};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result, anyhow};

use super::checksums::Checksums;
use super::files::ReportFiles;
use super::options::{Options, SearchKind};
use super::report::Report;
use super::{estimate, genome, summary, trial};
use crate::align::Engine;
use crate::context::Context;
use crate::contigs::Contigs;
use crate::header::Header;
use crate::hts::{Chunk, Encoder, Format, Input, Writer};
use crate::output::Output;
use crate::pipeline::{Buffer, Pool, Stage};
use crate::progress::{self, say};
use crate::reference::Reference;
use crate::stream::{self, Layout, Orderer, Unit};
use crate::survey::{Sample, Survey};
use crate::tally::{Count, Tally};
use crate::worker::Worker;

/// What the workers add up as they go.
#[derive(Default)]
struct Totals {
    tally: Tally,
    device_time: Duration,
}

pub(crate) fn run(options: &Options) -> Result<()> {
    let (started, threads) = (Instant::now(), options.compute.threads);
    let loading = std::thread::Builder::new()
        .spawn(genome::reference_loader(&options.reference, threads)?)?;
    let mut inputs = vec![options.input.as_path(), &options.reference];
    if let Some(SearchKind::Seeded { index: Some(index) }) = &options.search {
        inputs.push(index);
    }
    let output = Output::create(&options.output, &inputs)?;
    let report_files = ReportFiles::create(options, &inputs)?;
    let engine = Arc::new(Engine::new(options.compute)?);
    crate::cpu::set_level(engine.level());
    let mut input = Input::open(&options.input)?;
    let reference = Arc::new(
        loading.join().map_err(|_| anyhow!("internal error: loading the reference failed"))??,
    );

    let needs_fasta = input.is_cram() || matches!(options.format, Format::Cram { .. });
    let fasta = needs_fasta.then(|| reference.indexed_fasta()).transpose()?;
    input.prepare(fasta.as_ref(), threads.div_ceil(2))?;
    input.chunk_bytes = chunk_bytes(options, &reference);
    let open_search = |kind| genome::open_search(kind, &reference, threads, options.quiet);
    let search = options.search.as_ref().map(open_search).transpose()?.map(Arc::new);

    let (pool, name, input_header) =
        (Pool::new(threads)?, input.name.clone(), input.header.clone());
    let mut units = parse(&pool, input)?;
    let sample = Sample::read(&mut units)?;
    let header = output_header(options, input_header.clone(), &reference);
    let alt_list = options.use_alts.then(|| genome::alt_list(&options.reference)).transpose()?;
    let contigs = Arc::new(Contigs::new(&header, &reference, alt_list.as_deref()));
    let survey = Survey::of(&input_header, &sample, (&contigs, &reference), &options.given)
        .context(name.clone())?;
    let mut settings = (options.settings)(survey.preset)?;
    settings.keep_clips |= survey.trimmer.is_some();
    summary::warn_of_survey(options, &survey);
    let checked = options.check_md5.then(|| Checksums::start(&header, &contigs, reference.clone()));
    let (mut checksums, checker) = checked.transpose()?.flatten().unzip();
    let mut context = Context { settings, survey, reference, contigs, search };
    estimate::warn_of_long_run(&sample, &context, &engine, threads);
    if let Some(library) =
        trial::library(&sample, &context, options, &engine).context(name.clone())?
    {
        context.survey.library = Some(library);
    }

    let layout = Layout {
        buffer_bytes: options.join_buffer_bytes,
        is_grouped: context.survey.is_grouped,
        keep_sorted: context.survey.is_sorted && options.realign && !options.unsorted,
        must_ascend: options.write_index,
    };
    let (context, totals) = (Arc::new(context), Arc::new(Mutex::new(Totals::default())));
    let bar = progress::line("{human_pos} records in {elapsed}", 0, options.quiet);
    let (shared, backends) = ((context.clone(), totals.clone(), bar.downgrade()), engine.clone());
    let process = move |worker: &mut Worker, unit: Unit| {
        let ((context, totals, bar), before) = (&shared, worker.device_time());
        if unit.descent.is_some() {
            say(format_args!(
                "warning: {name} starts sorted by coordinate but does not stay so; from there on its order is kept"
            ));
        }
        let (finished, tally) = worker.process(context, &unit).with_context(|| name.clone())?;
        bar.upgrade().inspect(|bar| bar.inc(tally[Count::Records]));
        let mut totals = totals.lock().unwrap_or_else(PoisonError::into_inner);
        totals.tally += &tally;
        totals.device_time += worker.device_time().saturating_sub(before);
        Ok(finished)
    };
    let units = sample.units.into_iter().map(Ok).chain(units).inspect(move |unit| {
        checksums.iter_mut().zip(unit).for_each(|(checksums, unit)| checksums.note(unit));
    });
    let joined = stream::join(units, layout);
    let ordered = Orderer::new(pool.map(joined, move || Worker::new(&backends), process)?);
    let encoder = Encoder::new(options.format, &header)?;
    let mut writer = Writer::new(output, options.format, &header, fasta.as_ref(), threads)?;
    for encoded in pool.map(ordered, || (), move |_, records| encoder.encode(records))? {
        writer.write(&encoded?)?;
    }
    drop(bar);
    checker.map(JoinHandle::join);

    let Totals { tally, device_time } =
        std::mem::take(&mut *totals.lock().unwrap_or_else(PoisonError::into_inner));
    let report = Report {
        options,
        context: &context,
        sample: options.sample_name(&header),
        backend: engine.description(),
        tally,
        device_time,
        elapsed: started.elapsed(),
    };
    let report_files = report_files.write(&report)?;
    writer.finish(options.write_index.then_some(&options.output), threads)?;
    report_files.into_iter().try_for_each(Output::finish)?;
    engine.warning().into_iter().for_each(|warning| say(format_args!("warning: {warning}")));
    if !options.quiet {
        summary::print(&report);
    }
    Ok(())
}

/// The input's records in units, parsed and checked by the workers.
fn parse(pool: &Pool, input: Input) -> Result<Stage<Unit>> {
    let (contigs, name) = (input.header.contigs.len(), input.name.clone());
    let to_unit = move |_: &mut (), chunk: Chunk| {
        chunk
            .into_records()
            .and_then(|bytes| Unit::new(bytes, contigs))
            .with_context(|| name.clone())
    };
    pool.map(input, || (), to_unit)
}

fn output_header(options: &Options, mut header: Header, reference: &Reference) -> Header {
    if header.contigs.is_empty() && options.realign && options.search.is_some() {
        let contigs = reference.contigs.iter().filter(|contig| contig.len > 0);
        header = Header::new(
            &header.text,
            contigs.map(|contig| (contig.name.clone(), contig.len)).collect(),
        );
    }
    if options.unsorted {
        header.claim_no_order();
    }
    options.command_line.iter().for_each(|command| header.add_program(command));
    header
}

/// Smaller where each record costs more, so that a short input still feeds every thread.
fn chunk_bytes(options: &Options, reference: &Reference) -> usize {
    match options.search {
        None => Buffer::BYTES,
        Some(SearchKind::Seeded { .. }) => Buffer::BYTES / 2,
        Some(SearchKind::Exhaustive) => {
            (Buffer::BYTES * 100_000 / reference.bases()).clamp(8 << 10, Buffer::BYTES)
        }
    }
}
