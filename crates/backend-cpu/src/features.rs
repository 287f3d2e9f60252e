//! Gathering whole rows of a table.

use graph_core::{Id, List, Result};

use crate::CpuQueue;
use crate::crew::{CHUNK, Grain};
use crate::machine::{AHEAD, prefetch};
use crate::queue::elements_mut;

const LINE: usize = 64;
/// About this many bytes are on their way to the cache. The processor streams the rest of a longer
/// row by itself.
const BYTES_AHEAD: usize = 4096;

pub fn gather_rows<P: Id>(
    queue: &CpuQueue,
    table: &[u8],
    row_bytes: usize,
    rows: &[P],
) -> Result<List<u8>> {
    let bytes = rows.len().saturating_mul(row_bytes);
    let mut gathered = queue.junk_from(&queue.process.features, bytes)?;
    if bytes == 0 {
        return Ok(gathered);
    }
    let lines = row_bytes.div_ceil(LINE);
    let at_once = CHUNK.div_ceil(lines);
    let parts = elements_mut(&mut gathered).chunks_mut(at_once * row_bytes);
    let crew = queue.crew(rows.len() * lines, Grain::Random);
    crew.for_each(parts.zip(rows.chunks(at_once)), |(into, rows)| {
        // A constant size turns the copy into one load and one store.
        match row_bytes {
            1 => copy(table, 1, rows, into),
            4 => copy(table, 4, rows, into),
            8 => copy(table, 8, rows, into),
            _ => copy(table, row_bytes, rows, into),
        }
    })?;
    Ok(gathered)
}

#[inline(always)]
fn copy<P: Id>(table: &[u8], row_bytes: usize, rows: &[P], into: &mut [u8]) {
    let ahead = (BYTES_AHEAD / row_bytes).clamp(1, AHEAD);
    let fetched = row_bytes.min(BYTES_AHEAD);
    let start_of = |row: &P| row.bits() as usize * row_bytes;
    for (at, (to, row)) in into.chunks_exact_mut(row_bytes).zip(rows).enumerate() {
        // TLB misses overlap only in a tight loop, so one touches both ends of the next rows.
        if at % AHEAD == 0 {
            for start in rows[at..].iter().skip(AHEAD).take(AHEAD).map(start_of) {
                prefetch(table, start);
                prefetch(table, start + fetched - 1);
            }
        }
        if let Some(start) = rows.get(at + ahead).map(start_of) {
            (1..fetched.div_ceil(LINE)).for_each(|line| prefetch(table, start + line * LINE));
        }
        to.copy_from_slice(&table[start_of(row)..][..row_bytes]);
    }
}
