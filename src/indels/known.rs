//! `--known`: the indels of VCF and BCF files.

use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, ensure};

use super::allele::{Allele, Bases};
use super::list::{COST_SCALE, List};
use crate::contigs::Contigs;
use crate::hts::{Variant, read_variants};
use crate::reference::Reference;
use crate::scoring::N;
use crate::tally::{Count, Tally};

/// Most known indels are not the sample's, so one costs about as much as a doubtful mismatch.
const COST: u8 = 4 * COST_SCALE as u8;

/// By the numbers of the header's contigs.
pub(crate) struct Known(Vec<List>);

impl Known {
    pub fn load(
        paths: &[PathBuf],
        contigs: &Contigs,
        reference: &Reference,
        tally: &mut Tally,
    ) -> Result<Self> {
        let mut known = Self(Vec::new());
        for path in paths {
            known
                .add_file(path, contigs, reference, tally)
                .with_context(|| path.display().to_string())?;
        }
        known.0.iter_mut().for_each(List::sort);
        tally[Count::IndelsKnown] += known.0.iter().map(List::len).sum::<usize>() as u64;
        Ok(known)
    }

    pub(super) fn on(&self, contig: i32) -> Option<&List> {
        self.0.get(usize::try_from(contig).ok()?)
    }

    fn add_file(
        &mut self,
        path: &Path,
        contigs: &Contigs,
        reference: &Reference,
        tally: &mut Tally,
    ) -> Result<()> {
        let (mut matching, mut differing, mut elsewhere, mut stranger) = (0, 0, 0, Vec::new());
        read_variants(path, |variant| {
            if !variant.passes || indel_alleles(variant).next().is_none() {
                return Ok(());
            }
            let Some((contig, number)) =
                reference.find(variant.contig).and_then(|at| Some((at, contigs.in_header(at)?)))
            else {
                elsewhere += 1;
                variant.contig.clone_into(&mut stranger);
                return Ok(());
            };
            let (bases, from) = (Bases { reference, contig }, codes(variant.alleles[0]));
            let is_there = |(&code, at): (&u8, i64)| code == bases.at(at) && at < bases.len();
            if !from.iter().zip(variant.position..).all(is_there) {
                differing += 1;
                return Ok(());
            }
            matching += 1;
            self.0.resize_with(self.0.len().max(number as usize + 1), List::default);
            for to in indel_alleles(variant) {
                match Allele::between(variant.position, &from, &codes(to)).leftmost(bases) {
                    Some(allele) => self.0[number as usize]
                        .push(&allele, allele.slide(bases), COST)
                        .context("the inserted bases of one contig are past the limit of 4 GiB")?,
                    None => tally[Count::KnownUnusable] += 1,
                }
            }
            Ok(())
        })?;
        let (name, fasta) = (stranger.escape_ascii(), reference.path.display());
        ensure!(
            elsewhere == 0 || matching + differing > 0,
            "none of its contigs, such as {name}, is in both {fasta} and the header: rename them, as with bcftools annotate --rename-chrs"
        );
        ensure!(
            differing <= matching,
            "in {differing} of {} indels REF is not what {fasta} has there: the file is for another assembly",
            differing + matching
        );
        tally[Count::KnownMismatched] += differing;
        tally[Count::KnownOffReference] += elsewhere;
        Ok(())
    }
}

/// The ALT alleles that are bases, and more or fewer than REF has.
fn indel_alleles<'a>(variant: &Variant<'a>) -> impl Iterator<Item = &'a [u8]> {
    let len = variant.alleles.first().map_or(0, |from| from.len());
    let is_indel = move |to: &&[u8]| to.len() != len && to.iter().all(u8::is_ascii_alphabetic);
    variant.alleles.iter().skip(1).copied().filter(is_indel)
}

fn codes(letters: &[u8]) -> Vec<u8> {
    let code = |letter: &u8| b"ACGT".iter().position(|known| known.eq_ignore_ascii_case(letter));
    letters.iter().map(|letter| code(letter).map_or(N, |code| code as u8)).collect()
}
