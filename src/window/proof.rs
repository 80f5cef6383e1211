//! Spares the matrix for a read with one mismatch, where that provably changes nothing.

use fearless_simd::{Simd, SimdBase, SimdMask, dispatch, u8x32};

use crate::cpu;
use crate::scoring::{N, Scoring, Substitution};
use crate::settings::Settings;

const WORD: usize = 8;
/// Places are tried this many at a time.
const STEP: usize = 32;

/// Whether `score` is known to be the query's best in the window. `diagonal` is given if the
/// score is the best along a diagonal that holds all of the query.
#[inline]
pub(super) fn is_optimum(
    score: i32,
    settings: &Settings,
    query: &[u8],
    window: &[u8],
    diagonal: Option<usize>,
) -> bool {
    let beats_others = |own| no_other_diagonal_beats(score, &settings.scoring, query, window, own);
    score == settings.perfect_score(query.len())
        || settings.clip_penalty.is_some() && diagonal.is_some_and(beats_others)
}

/// Whether no local alignment that leaves diagonal `own` scores above `score`.
///
/// If `score` is short of perfect by no more than a mismatch or a gap costs, a better alignment
/// has neither. It is then an exact match that covers the query's middle, which is easy to rule out.
#[inline]
fn no_other_diagonal_beats(
    score: i32,
    scoring: &Scoring,
    query: &[u8],
    window: &[u8],
    own: usize,
) -> bool {
    let deficit = query.len() as i32 * scoring.best - score;
    let cheapest_flaw = (scoring.best - scoring.column(0, 1)).min(scoring.gap(1) as i32);
    if scoring.substitution != Substitution::Dna || deficit > cheapest_flaw {
        return false;
    }
    // The most bases that a better alignment leaves out.
    let slack = (deficit / scoring.best) as usize;
    let Some(word) =
        query.get(slack..query.len().saturating_sub(slack)).and_then(<[u8]>::first_chunk::<WORD>)
    else {
        return false;
    };
    let reachable = &window[..(window.len() - query.len() + 2 * slack + WORD).min(window.len())];
    dispatch!(cpu::level(), simd => {
        is_only_at(simd, word, reachable, own + slack) && lacks_n(simd, query) && lacks_n(simd, window)
    })
}

#[inline(always)]
fn is_only_at<S: Simd>(simd: S, word: &[u8; WORD], codes: &[u8], own: usize) -> bool {
    let Some(last) = codes.len().checked_sub(STEP + WORD - 1) else { return false };
    for step in 0..=last.div_ceil(STEP) {
        let first = last.min(step * STEP);
        let (codes, mut different) = (&codes[first..][..STEP + WORD - 1], u8x32::splat(simd, 0));
        for (at, &code) in word.iter().enumerate() {
            different |= u8x32::from_slice(simd, &codes[at..][..STEP]) ^ code;
        }
        let expected = 1 << own.wrapping_sub(first).min(STEP);
        if different.simd_eq(0).to_bitmask() & !expected != 0 {
            return false;
        }
    }
    true
}

#[inline(always)]
fn lacks_n<S: Simd>(simd: S, codes: &[u8]) -> bool {
    let Some(last) = codes.last_chunk() else { return !codes.contains(&N) };
    let mut all = u8x32::load_array_ref(simd, last);
    for step in codes.as_chunks().0 {
        all |= u8x32::load_array_ref(simd, step);
    }
    all.simd_lt(N).all_true()
}

#[test]
fn agrees_with_the_scalar_aligner() {
    use crate::align::{BackendKind, Batch, Engine, Job, Mode, Request, Span};
    let mut scalar =
        Engine::new(Request { kind: BackendKind::Scalar, ..Request::default() }).unwrap().backend();
    let (mut rng, mut proofs) = (fastrand::Rng::with_seed(9), 0);
    for _ in 0..20_000 {
        let gap = crate::scoring::Gap { open: rng.i32(0..9), extend: 1 };
        let scoring = Scoring::dna(rng.i8(1..3), Some(rng.i8(1..9)), [gap; 2]);
        let (period, own, len) = (rng.usize(1..90), rng.usize(..40), rng.usize(5..50));
        let unit = Vec::from_iter((0..period).map(|_| rng.u8(..4)));
        let mut window = Vec::from_iter(unit.into_iter().cycle().take(own + len + rng.usize(..40)));
        let mut query = window[own..own + len].to_vec();
        let flawed = if rng.bool() { &mut window[own..] } else { &mut query[..] };
        flawed[rng.usize(..len)] = rng.u8(..=N);
        let mut best = |target: Span| {
            let batch =
                Batch { scoring: &scoring, mode: Mode::LOCAL, queries: &query, targets: &window };
            let mut job = Job::new(Span { start: 0, len: len as u32 }, target);
            if target.len() == len {
                (job.diagonals.low, job.diagonals.high) = (0, 0);
            }
            scalar.ends(batch, &[job]).unwrap()[0].map_or(0, |end| end.score)
        };
        let score = best(Span { start: own as u32, len: len as u32 });
        if no_other_diagonal_beats(score, &scoring, &query, &window, own) {
            assert_eq!(
                best(Span { start: 0, len: window.len() as u32 }),
                score,
                "{query:?} {window:?}"
            );
            proofs += 1;
        }
    }
    assert!(proofs > 2000, "{proofs}");
}
