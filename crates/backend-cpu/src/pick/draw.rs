//! Drawing from rows that have been found: sizing the output, and sharing the rows among threads.

use std::ops::Range;

use graph_core::{Buffer, Count, Id, List, Pick, Picks, Result, Rule};

use super::labor::Ranked;
use super::rows::Rows;
use super::tiles::Tile;
use super::uniform::Uniform;
use super::weighted::Weighted;
use super::writer::Writer;
use crate::CpuQueue;
use crate::queue::elements_mut;
use crate::threads::MinChunk;

/// If the worst case is at most this many picks, in all and per row, reserving room for it is
/// cheaper than counting the picks first.
const UNCOUNTED: usize = 1 << 22;
const UNCOUNTED_PER_ROW: usize = 32;

/// Appends the picks of `rows`, and returns where those of each row start, and then their total.
pub fn pick_rows<I: Id>(
    queue: &mut CpuQueue,
    rows: &Rows<'_, I>,
    picks: &mut Picks<I>,
) -> Result<List<u64>> {
    let pick = rows.pick;
    let mut list = queue.unfilled_list(rows.len() + 1)?;
    let offsets = elements_mut(&mut list);
    let before = picks.count().bound();
    let per_row = pick.fanouts.iter().copied().fold(0, u64::saturating_add);
    let mut bound = (rows.len() as u64)
        .saturating_mul(per_row)
        .min(pick.bound as u64) as usize;
    let alone = queue.loop_threads(bound, MinChunk::Random).count == 1;
    let mut is_tight = bound <= UNCOUNTED_PER_ROW * rows.len();
    if alone && !is_tight && rows.is_filtered() {
        // An exact count would apply the filter twice, which is most of the work on short rows.
        (bound, is_tight) = (bound.min(rows.most_picks()), true);
    }
    let total = if alone && is_tight && bound <= UNCOUNTED {
        picks.reserve(queue, before + bound)?;
        let writer = Writer::new(pick, picks, bound);
        draw(pick, rows, 0..rows.len(), offsets, writer)
    } else {
        // Counting sizes the result, and lets each thread write its parts in place.
        let total = count(queue, rows, offsets)?;
        picks.reserve(queue, before.saturating_add(total))?;
        let mut rest = Writer::new(pick, picks, total);
        let threads = queue.loop_threads(total, MinChunk::Random);
        let parts = threads.runs(offsets).map(|run| {
            let writer = rest.split_off((offsets[run.end] - offsets[run.start]) as usize);
            (run, writer)
        });
        threads.for_each(parts, |(run, writer)| {
            draw(pick, rows, run, &mut [], writer);
        })?;
        total
    };
    offsets[rows.len()] = total as u64;
    picks.set_count(Count::Exact(before + total));
    Ok(list)
}

/// Sets where each row's picks start, and returns their total, which saturates.
fn count<I: Id>(queue: &CpuQueue, rows: &Rows<'_, I>, offsets: &mut [u64]) -> Result<usize> {
    let threads = queue.loop_threads(rows.len(), MinChunk::Random);
    threads.for_chunks(&mut offsets[..rows.len()], |run, counts| {
        rows.count(run, counts);
    })?;
    let mut total = 0u64;
    for offset in offsets.iter_mut() {
        total = total.saturating_add(std::mem::replace(offset, total));
    }
    Ok(offsets[rows.len()].try_into().unwrap_or(usize::MAX))
}

/// Writes the picks of the rows in `run`, and returns their number.
fn draw<I: Id>(
    pick: &Pick<'_, I>,
    rows: &Rows<'_, I>,
    run: Range<usize>,
    starts: &mut [u64],
    mut writer: Writer<'_, I>,
) -> usize {
    let excluded = pick.filter.excluded.map_or(&[][..], Buffer::host);
    let mut total = 0;
    let mut draw_tiles = |draw: &mut dyn FnMut(&Tile, &mut [u64])| {
        rows.for_each_tile(run.clone(), starts, &mut |tile| {
            total += writer.write(tile, |positions| draw(tile, positions));
        });
    };
    match pick.rule {
        Rule::Weighted(table) => {
            let mut weighted = Weighted::new(table, pick.replace, excluded);
            draw_tiles(&mut |tile, positions| weighted.draw(tile, positions));
        }
        Rule::Labor(labor) => {
            let mut ranked = Ranked::new(labor, &pick.entries, excluded);
            draw_tiles(&mut |tile, positions| ranked.draw(tile, positions));
        }
        Rule::Uniform | Rule::Biased { .. } => {
            let mut uniform = Uniform::new(pick.replace, excluded);
            draw_tiles(&mut |tile, positions| uniform.draw(tile, positions));
        }
    }
    total
}
