//! The two strands of DNA, as letters.

/// Which strands of a DNA query are aligned.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
#[non_exhaustive]
pub enum Strands {
    /// The query as it is given
    #[default]
    Forward,
    /// Its reverse complement too, which is reported if it scores higher
    Both,
}

const BASES: &[u8; 16] = b"ACGTURYKMBVDHSWN";
const COMPLEMENTS: &[u8; 16] = b"TGCAAYRMKVBHDSWN";

/// The complement of an IUPAC code, in the same case.
pub(super) fn complement(letter: u8) -> Option<u8> {
    const TABLE: [u8; 256] = {
        let (mut table, mut at) = ([0; 256], 0);
        while at < BASES.len() {
            table[BASES[at] as usize] = COMPLEMENTS[at];
            table[BASES[at].to_ascii_lowercase() as usize] = COMPLEMENTS[at].to_ascii_lowercase();
            at += 1;
        }
        table
    };
    Some(TABLE[usize::from(letter)]).filter(|&other| other != 0)
}

pub(super) fn reverse_complement(letters: &[u8]) -> Vec<u8> {
    letters.iter().rev().map(|&letter| complement(letter).unwrap_or(letter)).collect()
}
