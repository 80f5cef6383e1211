//! The indels that reads are realigned to: those that the user knows, and those that the reads
//! themselves show. `decide/haplotype.rs` does the realigning.

mod allele;
mod catalog;
mod clips;
mod discover;
mod evidence;
mod haplotype;
mod junction;
mod known;
mod list;
mod support;
mod vcf;
mod votes;

pub(crate) use self::catalog::{Catalog, Indels, LOOK_AHEAD, LOOK_BACK};
pub(crate) use self::discover::Discovery;
pub(crate) use self::evidence::Witness;
pub(crate) use self::haplotype::Haplotype;
pub(crate) use self::known::Known;
pub(crate) use self::list::{COST_SCALE, Indel};
pub(crate) use self::support::Support;
pub(crate) use self::vcf::IndelWriter;
