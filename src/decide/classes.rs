//! Which of two genomes a template comes from.

use super::facts::Facts;
use super::outcome::{Class, Origin};
use crate::candidates::Comparison;
use crate::template::RecordId;

/// `None` if the record's read was not sought in the host.
pub(super) fn of_record(facts: Facts, id: RecordId) -> Option<Origin> {
    let (read, settings) = (facts.record(id).read, &facts.context.settings);
    let own = facts.read_of(id).host?;
    let mates = facts.template_of(id).mates.filter(|mates| mates.contains(&read));
    let others = mates.into_iter().flatten().filter(|&mate| mate != read);
    let of_mate = others.filter_map(|mate| Some(facts.candidates.reads[mate].host?.compared));
    Some(Origin {
        host_score: own.best.or(settings.absent_rival),
        class: class(of_mate.chain([own.compared]), settings.mismatch_loss()),
    })
}

fn class(reads: impl Iterator<Item = Comparison>, mismatch: i32) -> Class {
    let (mut lead, mut is_found) = (0, false);
    for Comparison { graft, host, least } in reads {
        // Search does not tell scores below the least apart.
        let [graft, host] = [graft, host].map(|score| score.unwrap_or(i32::MIN).max(least - 1));
        is_found |= graft.max(host) >= least;
        lead += i64::from(graft) - i64::from(host);
    }
    match lead {
        _ if !is_found => Class::Neither,
        // Less than half a mismatch comes from a read's last bases, or from bases of poor quality.
        _ if 2 * lead.abs() < i64::from(mismatch.max(1)) => Class::Both,
        1.. => Class::Graft,
        _ => Class::Host,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(scores: &[[i32; 2]]) -> Class {
        let found = |score: i32| (score > 0).then_some(score);
        let compared = |&[graft, host]: &[i32; 2]| Comparison {
            graft: found(graft),
            host: found(host),
            least: 30,
        };
        class(scores.iter().map(compared), 5)
    }

    #[test]
    fn the_mates_scores_add_up() {
        assert_eq!(of(&[[100, 100], [100, 95]]), Class::Graft);
        assert_eq!(of(&[[100, 95], [80, 100]]), Class::Host);
        assert_eq!(of(&[[100, 95], [95, 100]]), Class::Both);
        assert_eq!(of(&[[100, 99]]), Class::Both);
    }

    #[test]
    fn a_score_below_the_least_is_no_evidence() {
        assert_eq!(of(&[[25, 0], [0, 0]]), Class::Neither);
        assert_eq!(of(&[[25, 0], [95, 100]]), Class::Host);
    }
}
