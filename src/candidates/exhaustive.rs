//! `--exhaustive`: each read against every tile of the reference.

use anyhow::Result;

use super::list::Reads;
use super::probe::{Hit, Prober, counted_score};
use crate::align::{Batch, Contest};
use crate::context::Context;
use crate::search::Tiles;
use crate::template::ReadId;
use crate::window::Strand;

/// Tiles kept for each strand. The best two hits may each lie in two.
const KEPT_TILES: usize = 6;

type Sought = (ReadId, [Strand; 2]);

pub(super) fn add(tiles: &Tiles, prober: &mut Prober, reads: &mut Reads) -> Result<()> {
    let mut sought = prober.reads_to_search(reads);
    let class_of = |(_, strands): &Sought| Tiles::class_of(strands[0].query.len());
    sought.sort_by_key(class_of);
    for sought in sought.chunk_by(|a, b| class_of(a) == class_of(b)) {
        let hits = best_tiles(tiles, class_of(&sought[0]), sought, prober, reads)?;
        let loci = prober.accept(&hits, reads)?;
        // A tile that holds the best alignment, or a part of it, may hide the second.
        let hiding = hits.into_iter().zip(loci).filter_map(|((probe, _), locus)| {
            let read = &reads[probe.read];
            let top = read.top().filter(|top| !top.is_distinct(&locus, read.apart()))?;
            Some((probe, top.clone()))
        });
        prober.run_on_both_sides(hiding.collect(), reads)?;
    }
    Ok(())
}

/// The best tiles for both strands of reads whose lengths are of one class.
fn best_tiles(
    tiles: &Tiles,
    class: usize,
    sought: &[Sought],
    prober: &mut Prober,
    reads: &Reads,
) -> Result<Vec<Hit>> {
    let context @ Context { settings, reference, .. } = prober.context;
    let panel = tiles.panel(class, reference, |len| settings.widest_hit(len));
    let strands = sought.iter().flat_map(|(_, both)| both);
    let queries = Vec::from_iter(strands.map(Strand::query_span));
    let counted = |(read, both): &Sought, found: Option<i32>| {
        let best = reads[*read].top().map(|top| top.score).max(found);
        counted_score(context, both[0].query.len(), best)
    };
    let min_score = sought.iter().map(|sought| counted(sought, None)).min().unwrap_or(0);
    let batch = Batch { targets: &panel.codes, ..prober.windows.batch(settings.score_mode()) };
    let contest = Contest { panel, keep: KEPT_TILES, min_score };
    let (rankings, mut hits) = (prober.backend.rank(batch, &queries, contest)?, Vec::new());
    for (sought @ (read, both), rankings) in sought.iter().zip(rankings.chunks(2)) {
        let best = rankings.iter().flatten().map(|(_, end)| end.score).max();
        // The contest's own bar depends on the other reads, so no read's may lie below its first.
        let least = counted(sought, best).max(counted(sought, None));
        for (strand, ranking) in both.iter().zip(rankings) {
            for &(tile, end) in ranking.iter().filter(|(_, end)| end.score >= least) {
                let offsets = panel.targets[tile].range();
                let contig = reference.contig_at(offsets.start);
                let start = (offsets.start - reference.contigs[contig].offset) as i64;
                let stretch = start..start + offsets.len() as i64;
                hits.push((prober.probe((*read, strand.clone()), (contig, stretch), least), end));
            }
        }
    }
    Ok(hits)
}
