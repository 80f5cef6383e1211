//! How the strip layout finds the scores of its cells.

use super::bytes::ByteUnit;
use super::transpose::Codes;
use crate::scoring::{CODES, Scoring, for_difference};

/// What a strip's cells score.
pub(super) trait Scores<U: ByteUnit> {
    /// What the lanes have at one swept position.
    type Symbol;
    const HOLDS_ROWS: bool;

    fn hold(&mut self, unit: U, strip: &[Codes]);
    fn get(&self, unit: U, symbol: &Self::Symbol, held: usize) -> U::Vector;
}

/// Scores DNA by the exclusive or of the two codes.
pub(super) struct Differences<U: ByteUnit, const WIDTH: usize> {
    scores: U::Table,
    recode: U::Table,
    held: [U::Vector; WIDTH],
}

impl<U: ByteUnit, const WIDTH: usize> Differences<U, WIDTH> {
    #[inline(always)]
    pub fn new(unit: U, scoring: &Scoring) -> Self {
        let recode = std::array::from_fn(|code| for_difference(code as u8) as i8);
        let (scores, recode) = (unit.table(&scoring.by_difference()), unit.table(&recode));
        Self { scores, recode, held: [unit.splat(0); WIDTH] }
    }
}

impl<U: ByteUnit, const WIDTH: usize> Scores<U> for Differences<U, WIDTH> {
    type Symbol = Codes;
    const HOLDS_ROWS: bool = true;

    #[inline(always)]
    fn hold(&mut self, unit: U, strip: &[Codes]) {
        for (held, codes) in self.held.iter_mut().zip(strip) {
            *held = unit.get_low(&self.recode, unit.load(codes));
        }
    }

    #[inline(always)]
    fn get(&self, unit: U, symbol: &Codes, held: usize) -> U::Vector {
        unit.get_low(&self.scores, unit.xor(self.held[held], unit.load(symbol)))
    }
}

/// What the strip scores against each symbol of a shared query, as in Rognes's SWIPE.
pub(super) struct Profile<U: ByteUnit, const WIDTH: usize> {
    tables: Vec<(usize, U::Table)>,
    scores: [[U::Vector; WIDTH]; CODES],
}

impl<U: ByteUnit, const WIDTH: usize> Profile<U, WIDTH> {
    #[inline(always)]
    pub fn new(unit: U, scoring: &Scoring, query: &[u8]) -> Self {
        let present = query.iter().fold(0u32, |present, &symbol| present | 1 << (symbol % 32));
        let mut tables = Vec::with_capacity(CODES);
        for symbol in (0..CODES).filter(|symbol| present >> symbol & 1 == 1) {
            tables.push((symbol, unit.table(&scoring.table[symbol])));
        }
        Self { tables, scores: [[unit.splat(0); WIDTH]; CODES] }
    }
}

impl<U: ByteUnit, const WIDTH: usize> Scores<U> for Profile<U, WIDTH> {
    type Symbol = u8;
    const HOLDS_ROWS: bool = false;

    #[inline(always)]
    fn hold(&mut self, unit: U, strip: &[Codes]) {
        let mut held = [unit.splat(0); WIDTH];
        for (held, codes) in held.iter_mut().zip(strip) {
            *held = unit.load(codes);
        }
        for (symbol, table) in &self.tables {
            for (score, codes) in self.scores[symbol % CODES].iter_mut().zip(held) {
                *score = unit.get(table, codes);
            }
        }
    }

    #[inline(always)]
    fn get(&self, _: U, &symbol: &u8, held: usize) -> U::Vector {
        self.scores[usize::from(symbol) % CODES][held]
    }
}
