//! Which indels have more votes than errors would give, and what carrying each costs a read.

use std::ops::Range;

use super::allele::{Allele, Bases};
use super::evidence::Vote;
use super::list::{COST_SCALE, List};

/// `covers` are the stretches of `tile` that reads cover.
pub(super) fn count(
    mut votes: Vec<Vote>,
    covers: &[Range<i64>],
    tile: Range<i64>,
    bases: Bases,
) -> List {
    votes.sort_unstable();
    votes.dedup_by(|a, b| (&a.allele, a.fragment.name) == (&b.allele, b.fragment.name));
    let (mut list, mut depths) = (List::default(), None);
    for votes in votes.chunk_by(|a, b| a.allele == b.allele).filter(|votes| are_independent(votes))
    {
        let (allele, support) = (&votes[0].allele, votes.len() as f64);
        let depths: &Vec<i32> = depths.get_or_insert_with(|| depth_along(covers, &tile));
        let (depth, slide) = (
            f64::from(depths[(allele.position - tile.start) as usize]).max(support),
            allele.slide(bases),
        );
        let is_from_long_reads =
            2 * votes.iter().filter(|vote| vote.is_long_read).count() > votes.len();
        if support >= least_support(allele, slide, depth, is_from_long_reads) {
            // The odds against the indel, as a score: a match is worth two bits.
            let odds = ((depth - support).max(1.0) / support).max(1.0);
            let cost = 1 + (odds.powi(COST_SCALE / 2) as u64).ilog2().min(4 * COST_SCALE as u32);
            list.push(allele, slide, cost as u8);
        }
    }
    list
}

/// Two fragments suffice if they lie differently. Those at one place may be copies of one faulty
/// molecule, or an amplicon's, so it takes more of them.
fn are_independent(votes: &[Vote]) -> bool {
    const AT_ONE_PLACE: usize = 6;
    votes.len() >= AT_ONE_PLACE
        || votes.iter().any(|vote| vote.fragment.place != votes[0].fragment.place)
}

/// The number of reads at the base before each position, or at the position itself.
fn depth_along(covers: &[Range<i64>], tile: &Range<i64>) -> Vec<i32> {
    let mut steps = vec![0; (tile.end - tile.start) as usize + 1];
    let index = |position: i64| (position.clamp(tile.start, tile.end) - tile.start) as usize;
    for cover in covers {
        steps[index(cover.start)] += 1;
        steps[index(cover.end + 1)] -= 1;
    }
    steps.iter().scan(0, |depth, step| (*depth += step, Some(*depth)).1).collect()
}

/// Errors are mostly gaps of a base or two, and far commoner in repeats and in long reads. Some
/// recur at one place, so no depth brings the bar below a set share of the reads.
fn least_support(allele: &Allele, slide: i64, depth: f64, is_from_long_reads: bool) -> f64 {
    let is_short = allele.size() < 5;
    let slips =
        if is_short { 0.002 * (slide - 2 * allele.size() - 3).clamp(0, 20) as f64 } else { 0.0 };
    let (error_rate, least_share) = match (is_from_long_reads, is_short) {
        (true, true) => (0.02 + slips, 0.15),
        (true, false) => (0.002, 0.03),
        (false, true) => (0.0005 + slips, 0.01),
        (false, false) => (0.0001, 0.002),
    };
    let errors = depth * error_rate;
    (errors + 3.0 * errors.sqrt()).max(depth * least_share)
}

#[test]
fn the_bar_rises_with_depth_and_in_repeats() {
    let one_base = &Allele { position: 9, deleted: 1, inserted: Vec::new() };
    assert!(least_support(one_base, 0, 30.0, false) < 2.0);
    assert!(least_support(one_base, 20, 30.0, false) > 2.0);
    assert_eq!(least_support(one_base, 0, 100_000.0, false), 1000.0);
}
