//! Drawing entries from rows.
//!
//! A first pass counts each row's picks, which sizes the result and lets threads write their
//! parts of it in place. A second pass draws. Its cost is the cache misses on the picked entries,
//! so it prefetches each as it is drawn and reads it some rows later.

mod rows;
mod seen;
mod uniform;
mod weighted;
mod writer;

use graph_core::{Count, Id, List, Pick, Picks, Result, Rule};

use self::rows::Rows;
use self::writer::Writer;
use crate::CpuQueue;
use crate::crew::{Grain, split_off};
use crate::queue::elements_mut;

pub fn pick<I: Id>(
    queue: &mut CpuQueue,
    pick: &Pick<'_, I>,
    picks: &mut Picks<I>,
) -> Result<List<u64>> {
    let rows = Rows::new(pick);
    let mut list = queue.junk(rows.len() + 1)?;
    let offsets = elements_mut(&mut list);
    let crew = queue.crew(rows.len(), Grain::Random);
    crew.for_chunks(&mut offsets[..rows.len()], |run, counts| {
        rows.count(run, counts);
    })?;
    let mut total = 0u64;
    for offset in offsets.iter_mut() {
        total = total.saturating_add(std::mem::replace(offset, total));
    }
    let total = offsets[rows.len()] as usize;

    let before = picks.count().bound();
    picks.reserve(queue, before.saturating_add(total))?;
    picks.set_count(Count::Exact(before + total));
    let mut owners = &mut elements_mut(&mut picks.owners)[before..];
    let mut columns = &mut elements_mut(&mut picks.columns)[before..];
    let mut edge_ids = &mut elements_mut(&mut picks.edge_ids)[before..];
    let crew = queue.crew(total, Grain::Random);
    let parts = crew.runs(offsets).map(|run| {
        let len = (offsets[run.end] - offsets[run.start]) as usize;
        let owners = split_off(&mut owners, len);
        let columns = split_off(&mut columns, len);
        let edge_ids = split_off(&mut edge_ids, len);
        (run, Writer::new(pick, owners, columns, edge_ids))
    });
    crew.for_each(parts, |(run, mut writer)| {
        match pick.rule {
            Rule::Weighted(table) => weighted::draw_rows(&rows, run, table, &mut writer),
            _ => uniform::draw_rows(&rows, run, &mut writer),
        }
        writer.finish();
    })?;
    Ok(list)
}
