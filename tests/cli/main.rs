//! Tests of the built command, against samtools, bwa, minimap2, parasail and its own scalar backend.

mod coprocess;
mod cram;
mod devices;
mod faults;
mod formats;
mod manual;
mod pairwise;
mod properties;
mod references;
mod rivals;
mod search;
mod shell;
mod simulate;
mod strands;
