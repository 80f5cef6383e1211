//! Connects the stages from parsed records to written ones, and runs them.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use anyhow::{Context as _, Result};

use super::checksums::Checksums;
use super::options::Options;
use super::source::Records;
use crate::align::Engine;
use crate::context::Context;
use crate::header::Header;
use crate::hts::{Encoder, Writer};
use crate::indels::{Catalog, Discovery, IndelWriter, Known, Support, Witness};
use crate::output::Output;
use crate::pipeline::{Buffer, Pool, Stage};
use crate::progress::{Meter, say};
use crate::record::{self, Record, place_of_key};
use crate::stream::{self, Finished, Joiner, Orderer, Unit};
use crate::survey::DataKind;
use crate::tally::Tally;
use crate::worker::Worker;

/// What the stages share.
pub(super) struct Stages<'a> {
    pub options: &'a Options,
    pub context: Arc<Context>,
    pub engine: Arc<Engine>,
    pub pool: &'a Pool,
    pub header: &'a Header,
    /// The input's name, for messages.
    pub name: String,
}

pub(super) struct Totals {
    pub tally: Tally,
    pub device_time: Duration,
    /// The file of `--write-indels`, to be finished once the records are.
    pub indels: Option<Output>,
}

impl Stages<'_> {
    pub fn load_known(&self, tally: &mut Tally) -> Result<Option<Known>> {
        let (paths, context) = (&self.options.indels.known, &self.context);
        (!paths.is_empty())
            .then(|| Known::load(paths, &context.contigs, &context.reference, tally))
            .transpose()
    }

    pub fn run(
        &self,
        records: Records,
        (known, tally): (Option<Known>, Tally),
        writer: &mut Writer,
        indel_file: Option<Output>,
    ) -> Result<Totals> {
        let (Self { options, context, header, .. }, Records { units, layout, gauge }) =
            (self, records);
        let (catalog, tally, device_time) =
            (Arc::new(Catalog::new(known)), Arc::new(Mutex::new(tally)), Arc::default());
        let meter = Meter::start(gauge, header, options.progress, options.quiet)?;
        let checked = options
            .check_md5
            .then(|| Checksums::start(header, &context.contigs, context.reference.clone()));
        let (mut checksums, checker) = checked.transpose()?.flatten().unzip();

        let units = self.discover(Box::new(stream::number(units, layout)), &catalog, &tally)?;
        let last = *context.processed.end();
        let is_needed = move |unit: &Result<Unit>| {
            let first = unit.as_ref().ok().and_then(|unit| unit.slots.first());
            first.is_none_or(|first| first.fields.sort_key() <= last)
        };
        let written = context.written.clone();
        let joined = Joiner::new(units, layout).take_while(is_needed).inspect(move |unit| {
            checksums
                .iter_mut()
                .zip(unit)
                .for_each(|(checksums, unit)| checksums.note(unit, &written));
        });
        let finished =
            self.process(joined, layout.reach.is_some(), &catalog, (&tally, &device_time), &meter)?;
        let ordered = Orderer::new(finished, options.part.is_some());
        let (reference, contigs) = (context.reference.clone(), context.contigs.clone());
        let vcf = indel_file.map(|file| {
            IndelWriter::new(file, header, reference, contigs, context.written.clone())
        });
        let mut vcf = vcf.transpose()?;
        for encoded in self.encode(ordered, &catalog)? {
            let Encoded { bytes, support, last_key } = encoded?;
            writer.write(&bytes)?;
            vcf.iter_mut().zip(support).for_each(|(vcf, support)| vcf.add(support));
            if let Some((contig, position)) =
                last_key.and_then(place_of_key).filter(|_| options.indels.discover)
            {
                catalog.forget_before(contig, position.into());
                vcf.iter_mut().try_for_each(|vcf| vcf.write_before(contig, position.into()))?;
            }
        }
        drop(meter);
        checker.map(std::thread::JoinHandle::join);
        Ok(Totals {
            tally: std::mem::take(&mut *tally.lock().unwrap_or_else(PoisonError::into_inner)),
            device_time: *device_time.lock().unwrap_or_else(PoisonError::into_inner),
            indels: vcf.map(IndelWriter::finish).transpose()?,
        })
    }

    fn discover(
        &self,
        units: Stage<Unit>,
        catalog: &Arc<Catalog>,
        tally: &Arc<Mutex<Tally>>,
    ) -> Result<Stage<Unit>> {
        let Context { reference, contigs, settings, survey, written, .. } = &*self.context;
        if !self.options.indels.discover || survey.kind == DataKind::Bisulfite {
            return Ok(units);
        }
        let (reference, contigs, keep_clips) =
            (reference.clone(), contigs.clone(), settings.keep_clips);
        let witness = Arc::new(Witness {
            reference,
            contigs,
            keep_clips,
            is_rna: survey.kind == DataKind::Rna,
        });
        let own = witness.clone();
        let heard =
            self.pool.map(units, || (), move |(), unit: Unit| Ok((own.hear(&unit), unit)))?;
        Ok(Box::new(Discovery::new(
            heard,
            witness,
            catalog.clone(),
            (tally.clone(), written.clone()),
        )))
    }

    fn process(
        &self,
        units: impl Iterator<Item = Result<Unit>> + Send + 'static,
        keeps_order: bool,
        catalog: &Arc<Catalog>,
        (tally, device_time): (&Arc<Mutex<Tally>>, &Arc<Mutex<Duration>>),
        meter: &Meter,
    ) -> Result<Stage<Finished>> {
        let (context, name, engine) =
            (self.context.clone(), self.name.clone(), self.engine.clone());
        let (catalog, tally, device_time, gauge) =
            (catalog.clone(), tally.clone(), device_time.clone(), meter.gauge());
        let process = move |worker: &mut Worker, unit: Unit| {
            if unit.descent.is_some() && keeps_order {
                say(format_args!(
                    "warning: {name} starts sorted by coordinate but does not stay so; from there on its order is kept"
                ));
            }
            let (context, before) = (
                Context { indels: catalog.snapshot(), ..Context::clone(&context) },
                worker.device_time(),
            );
            let (finished, counts) =
                worker.process(&context, &unit).with_context(|| name.clone())?;
            *tally.lock().unwrap_or_else(PoisonError::into_inner) += &counts;
            *device_time.lock().unwrap_or_else(PoisonError::into_inner) +=
                worker.device_time().saturating_sub(before);
            gauge.add_done(
                finished.len(),
                unit.slots
                    .first()
                    .filter(|_| context.survey.is_sorted)
                    .map(|slot| slot.fields.sort_key()),
            );
            Ok(finished)
        };
        self.pool.map(units, move || Worker::new(&engine), process)
    }

    fn encode(
        &self,
        ordered: impl Iterator<Item = Result<Buffer>> + Send + 'static,
        catalog: &Arc<Catalog>,
    ) -> Result<Stage<Encoded>> {
        let (encoder, context, catalog) = (
            Encoder::new(self.options.format, self.header)?,
            self.context.clone(),
            catalog.clone(),
        );
        let (is_part, indels) = (self.options.part.is_some(), &self.options.indels);
        let (counts_support, discovers) = (indels.output.is_some(), indels.discover);
        let encode = move |(): &mut (), mut records: Buffer| {
            let key = |record: &[u8]| Record::parse(record).map(|record| record.fields.sort_key());
            let last_key =
                discovers.then(|| record::split(&records).last().and_then(key)).flatten();
            let support = counts_support.then(|| {
                Support::of(&records, &catalog.snapshot(), &context.contigs, &context.reference)
            });
            if is_part {
                let (all, is_inside) = (std::mem::take(&mut records), |record: &&[u8]| {
                    key(record).is_some_and(|key| context.written.contains(&key))
                });
                record::split(&all)
                    .filter(is_inside)
                    .for_each(|record| records.extend_from_slice(record));
            }
            Ok(Encoded { bytes: encoder.encode(records)?, support, last_key })
        };
        self.pool.map(ordered, || (), encode)
    }
}

/// Some records as the writer takes them.
struct Encoded {
    bytes: Buffer,
    support: Option<Support>,
    last_key: Option<u64>,
}
