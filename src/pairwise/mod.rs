//! `pairwise`, and the library interface behind it.

mod aligner;
mod batches;
mod render;
mod scheme;
mod sequences;
mod text;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use serde_json::json;

pub use self::aligner::{Aligner, Alignment, Error, Mode, Report};
use self::batches::{Batches, Held, Targets, Work};
use self::render::Row;
pub(crate) use self::render::Style;
pub use self::scheme::Scheme;
use self::sequences::Source;
use crate::align::{BackendKind, Batch, Contest, End, Engine, Job, MAX_SCORE, Panel, Request};
use crate::output::Output;
use crate::pipeline::{Buffer, Pool};
use crate::progress::{self, say};

pub(crate) struct Options {
    pub query: PathBuf,
    pub target: PathBuf,
    pub output: PathBuf,
    pub scheme: Scheme,
    /// The file that the scheme was read from, which no output may replace.
    pub matrix_file: Option<PathBuf>,
    pub mode: Mode,
    pub report: Report,
    pub style: Style,
    pub all: bool,
    pub compute: Request,
    pub command_line: String,
    pub stats: Option<PathBuf>,
    pub quiet: bool,
}

#[derive(Default)]
struct Effort {
    queries: usize,
    cells: usize,
    /// Summed over threads: in the backend's calls, and of that on a device.
    aligning: Duration,
    on_device: Duration,
}

/// A query's best target and runner-up, each with its end if it aligns at all.
type BestTwo = [Option<(usize, Option<End>)>; 2];

impl Aligner {
    fn best_two(&mut self, queries: &Panel, targets: &Arc<Panel>) -> Result<Vec<BestTwo>> {
        let batch = Batch {
            scoring: &self.scheme.scoring,
            mode: self.mode.into(),
            queries: &queries.codes,
            targets: &targets.codes,
        };
        let rankings = self.backend.rank(
            batch,
            &queries.targets,
            Contest { panel: targets, keep: 2, min_score: -MAX_SCORE },
        )?;
        let fill_up = |ranking: Vec<(usize, End)>| {
            let unaligned = (0..targets.targets.len())
                .filter(|target| ranking.iter().all(|(ranked, _)| ranked != target));
            let mut all = ranking
                .iter()
                .map(|&(target, end)| (target, Some(end)))
                .chain(unaligned.map(|target| (target, None)));
            [all.next(), all.next()]
        };
        Ok(rankings.into_iter().map(fill_up).collect())
    }

    fn work(
        &mut self,
        Work { queries, targets }: Work,
        options: &Options,
        files: &[String; 2],
    ) -> Result<(Buffer, Effort)> {
        let coded = queries.encode(&self.scheme, &files[0])?;
        let (held, first, step) = match targets {
            Targets::Own(sequences) => (
                Arc::new(Held {
                    panel: Arc::new(sequences.encode(&self.scheme, &files[1])?),
                    sequences,
                }),
                0,
                1,
            ),
            Targets::InTurn(held, first) => (held, first, 1),
            Targets::Lone(held) | Targets::All(held) => (held, 0, 0),
        };
        let (Held { sequences, panel }, started, on_device) =
            (&*held, Instant::now(), self.backend.device_time());
        let ranked = options.all.then(|| self.best_two(&coded, panel)).transpose()?;
        let best = |index: usize| {
            ranked
                .as_ref()
                .and_then(|ranked| ranked[index][0])
                .unwrap_or((first + step * index, None))
        };
        let jobs: Vec<Job> = coded
            .targets
            .iter()
            .enumerate()
            .map(|(index, &query)| Job::new(query, panel.targets[best(index).0]))
            .collect();
        let ends = options.all.then(|| (0..jobs.len()).map(|index| best(index).1).collect());
        let alignments = self.solve([&coded.codes, &panel.codes], &jobs, ends, options.report)?;
        let cells = jobs
            .iter()
            .map(|job| {
                job.query.len() * if options.all { panel.codes.len() } else { job.target.len() }
            })
            .sum();
        let effort = Effort {
            queries: jobs.len(),
            cells,
            aligning: started.elapsed(),
            on_device: self.backend.device_time().saturating_sub(on_device),
        };

        let mut out = Buffer::default();
        for (index, (job, alignment)) in jobs.iter().zip(&alignments).enumerate() {
            let named = |(target, end): (usize, Option<End>)| {
                (sequences.get(target).name, end.map_or(0, |end| end.score))
            };
            let row = Row {
                query: queries.get(index),
                target: sequences.get(best(index).0),
                codes: [
                    &coded.codes[job.query.part(alignment.query.clone()).range()],
                    &panel.codes[job.target.part(alignment.target.clone()).range()],
                ],
                alignment,
                second: ranked.as_ref().map(|ranked| ranked[index][1].map(named)),
            };
            row.write(options.style, options.report, &self.scheme, &mut out)?;
        }
        Ok((out, effort))
    }
}

pub(crate) fn run(options: Options) -> Result<()> {
    let (started, options) = (Instant::now(), Arc::new(options));
    let inputs = [&options.query, &options.target].into_iter().chain(&options.matrix_file);
    let inputs = Vec::from_iter(inputs.map(PathBuf::as_path));
    let (queries, targets) = (Source::open(&options.query)?, Source::open(&options.target)?);
    let mut output = Output::create(&options.output, &inputs)?;
    let stats = options.stats.as_ref().map(|path| Output::create(path, &inputs)).transpose()?;
    let (engine, threads) = (Arc::new(Engine::new(options.compute)?), options.compute.threads);

    let files = [queries.name.clone(), targets.name.clone()];
    let mut batches =
        Batches::new(queries, targets, &options.scheme, options.all, options.style == Style::Sam)?;
    // It takes a hundred thousand short pairs to fill a GPU.
    (batches.max_bytes, batches.max_cells) = match options.compute.kind {
        BackendKind::Opencl => {
            ((128 * Buffer::BYTES / threads).max(Buffer::BYTES), (1 << 42) / threads)
        }
        _ => (Buffer::BYTES, 1 << 34),
    };
    match (options.style, batches.held()) {
        (Style::Tsv, _) => {
            output.write(render::tsv_header(options.report, options.all).as_bytes())?
        }
        (Style::Sam, Some(held)) => {
            output.write(&render::sam_header(&held.sequences, &options.command_line)?)?
        }
        _ => {}
    }

    let (backends, settings, shared) = (engine.clone(), options.clone(), options.clone());
    let new_aligner = move || Aligner {
        scheme: settings.scheme.clone(),
        mode: settings.mode,
        backend: backends.backend(),
    };
    let (mut total, bar) =
        (Effort::default(), progress::line("{human_pos} queries in {elapsed}", 0, options.quiet));
    for result in Pool::new(threads)?
        .map(batches, new_aligner, move |aligner, work| aligner.work(work, &shared, &files))?
    {
        let (text, Effort { queries, cells, aligning, on_device }) = result?;
        output.write(&text)?;
        bar.inc(queries as u64);
        total = Effort {
            queries: total.queries + queries,
            cells: total.cells + cells,
            aligning: total.aligning + aligning,
            on_device: total.on_device + on_device,
        };
    }
    drop(bar);

    let (seconds, backend) = (started.elapsed().as_secs_f64(), engine.description());
    if let Some(mut stats) = stats {
        let report = json!({
            "version": env!("CARGO_PKG_VERSION"), "command": "pairwise", "backend": backend, "threads": threads, "seconds": seconds,
            "queries": total.queries, "cells": total.cells,
            "align_seconds": total.aligning.as_secs_f64(), "device_seconds": total.on_device.as_secs_f64(),
        });
        stats.write(format!("{report:#}\n").as_bytes())?;
        stats.finish()?;
    }
    output.finish()?;
    engine.warning().into_iter().for_each(|warning| say(format_args!("warning: {warning}")));
    if !options.quiet {
        say(format_args!(
            "{} queries in {seconds:.2} s on {backend}, {:.1} GCUPS",
            total.queries,
            total.cells as f64 / seconds / 1e9
        ));
    }
    Ok(())
}
