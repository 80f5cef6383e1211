//! The library, through its public items alone.

use crate::{Aligner, BackendKind, Gap, Mode, Report, Scheme, Strands};

const GAP: Gap = Gap { open: 2, extend: 1 };

fn dna(mode: Mode) -> Aligner {
    Aligner::new(Scheme::dna(2, 4, GAP).unwrap(), mode, BackendKind::Cpu).unwrap()
}

#[test]
fn both_strands_find_a_reversed_query_with_its_counts() {
    let pairs = [("AGCCTGTAATC", "CCGATTACTTAGGCTAA"), ("ACGT", "ACGT")];
    let forward = dna(Mode::Local).align(&pairs, Report::Cigar).unwrap();
    assert!(forward[0].score < 18 && !forward[0].is_reverse && forward[0].identity().is_none());
    let mut aligner = dna(Mode::Local).with_strands(Strands::Both).unwrap();
    let [found, palindrome] = &aligner.align(&pairs, Report::Full).unwrap()[..] else { panic!() };
    assert_eq!((found.score, found.is_reverse, found.cigar.as_deref()), (18, true, Some("6M2D5M")));
    assert_eq!((found.matches, found.mismatches, found.gaps), (Some(11), Some(0), Some(2)));
    assert_eq!(found.identity(), Some(11.0 / 13.0));
    assert!(!palindrome.is_reverse);
}

#[test]
fn proteins_have_one_strand() {
    let aligner = |scheme| Aligner::new(scheme, Mode::Local, BackendKind::Cpu).unwrap();
    assert!(aligner(Scheme::protein("PAM30", GAP).unwrap()).with_strands(Strands::Both).is_err());
    let mut iupac = aligner(Scheme::ednafull(GAP).unwrap()).with_strands(Strands::Both).unwrap();
    assert_eq!(iupac.align(&[("uuYuu", "AAGAA")], Report::Score).unwrap()[0].score, 21);
}

#[test]
fn best_targets_are_ranked_and_cut_off() {
    let (mut aligner, targets) = (dna(Mode::Local), ["TT", "AAC", "AACC", "GAAC"]);
    let mut best = |targets: &[&str], top, least| {
        let found =
            aligner.best_targets(&["", "AACC"], targets, top, least, Report::Score).unwrap();
        Vec::from_iter(found[1].iter().map(|(target, alignment)| (*target, alignment.score)))
    };
    assert_eq!(best(&targets, usize::MAX, None), [(2, 8), (1, 6), (3, 6), (0, 0)]);
    assert_eq!(best(&targets, 2, Some(i32::MIN)), [(2, 8), (1, 6)]);
    assert_eq!(best(&targets, 9, Some(7)), [(2, 8)]);
    assert_eq!(best(&targets, 9, Some(i32::MAX)), []);
    assert_eq!(best(&targets, 0, None), []);
    assert_eq!(best(&[], 1, None), []);
}

#[test]
fn an_overlap_leaves_both_overhangs_free() {
    let pairs = [("CCCCGATTACA", "GATTACATTTT"), ("", "A")];
    let found = dna(Mode::Overlap).align(&pairs, Report::Cigar).unwrap();
    assert_eq!((found[0].score, found[0].query_start, found[0].target_end), (14, Some(4), Some(7)));
    assert_eq!((found[1].score, found[1].cigar.as_deref()), (0, Some("*")));
}
