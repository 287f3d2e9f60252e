//! Gathering or reducing whole rows of a table.

use graph_core::{Id, List, Number, Reducer, Result};

use crate::machine::{prefetch, vectorized};
use crate::queue::elements_mut;
use crate::threads::{CHUNK, MinChunk, split_off};
use crate::{CpuQueue, arrays};

const LINE: usize = 64;
/// Rows are prefetched in blocks of about this many bytes, and then copied. Prefetches that are
/// issued between the copies overlap far less.
const BLOCK_BYTES: usize = 32 << 10;
/// If a row is longer than this, the processor's own prefetcher fetches the rest of it.
const PREFETCHED_BYTES: usize = 4096;

pub fn gather_rows<P: Id>(
    queue: &CpuQueue,
    table: &[u8],
    row_bytes: usize,
    rows: &[P],
) -> Result<List<u8>> {
    let as_numbers = match row_bytes {
        1 => gather_numbers::<u8, P>(queue, table, rows),
        2 => gather_numbers::<u16, P>(queue, table, rows),
        4 => gather_numbers::<u32, P>(queue, table, rows),
        8 => gather_numbers::<u64, P>(queue, table, rows),
        _ => None,
    };
    if let Some(gathered) = as_numbers {
        return gathered;
    }
    let bytes = rows.len().saturating_mul(row_bytes);
    let mut gathered = queue.unfilled_list_from(&queue.process.features, bytes)?;
    queue.gather_into(table, row_bytes, rows, elements_mut(&mut gathered))?;
    Ok(gathered)
}

impl CpuQueue {
    /// Copies `rows` of a table, which must be in range, to memory that the caller provides.
    pub fn gather_into<P: Id>(
        &self,
        table: &[u8],
        row_bytes: usize,
        rows: &[P],
        into: &mut [u8],
    ) -> Result<()> {
        assert_eq!(into.len(), rows.len() * row_bytes);
        if into.is_empty() {
            return Ok(());
        }
        let lines = row_bytes.div_ceil(LINE);
        let at_once = CHUNK.div_ceil(lines);
        let parts = into.chunks_mut(at_once * row_bytes);
        let threads = self.loop_threads(rows.len() * lines, MinChunk::Random);
        threads.for_each(parts.zip(rows.chunks(at_once)), |(into, rows)| {
            copy(table, row_bytes, rows, into);
        })
    }
}

/// The fast path for a table whose rows are one `T` each, so that a row takes one load and one
/// store. Returns `None` if the table is not aligned for `T`.
fn gather_numbers<T: Number, P: Id>(
    queue: &CpuQueue,
    table: &[u8],
    rows: &[P],
) -> Option<Result<List<u8>>> {
    let values = bytemuck::try_cast_slice::<u8, T>(table).ok()?;
    Some(arrays::gather(queue, values, rows))
}

pub fn reduce_rows<P: Id>(
    queue: &CpuQueue,
    table: &[u8],
    reducer: Reducer,
    rows: &[P],
    offsets: &[u64],
) -> Result<List<f32>> {
    let (len, row_bytes) = (offsets.len() - 1, reducer.row_bytes());
    let len = len.saturating_mul(reducer.width);
    let mut reduced = queue.unfilled_list_from(&queue.process.features, len)?;
    let mut rest = elements_mut(&mut reduced);
    let threads = queue.loop_threads(rows.len() * row_bytes.div_ceil(LINE), MinChunk::Random);
    let parts = threads.runs(offsets).map(|run| {
        let into = split_off(&mut rest, run.len() * reducer.width);
        (&offsets[run.start..run.end + 1], into)
    });
    threads.for_each(parts, |(offsets, into)| {
        let prefetch = prefetcher(table, row_bytes, rows);
        vectorized(
            #[inline(always)]
            || reducer.on_host(table, (rows, offsets), into, prefetch),
        );
    })?;
    Ok(reduced)
}

fn copy<P: Id>(table: &[u8], row_bytes: usize, rows: &[P], into: &mut [u8]) {
    let prefetch = prefetcher(table, row_bytes, rows);
    for (at, (to, row)) in into.chunks_exact_mut(row_bytes).zip(rows).enumerate() {
        prefetch(at);
        to.copy_from_slice(&table[row.bits() as usize * row_bytes..][..row_bytes]);
    }
}

/// A function to call with each position in `rows`, which prefetches a block of the table's rows
/// at the first position of each.
#[inline(always)]
fn prefetcher<P: Id>(table: &[u8], row_bytes: usize, rows: &[P]) -> impl Fn(usize) {
    let fetched = row_bytes.min(PREFETCHED_BYTES);
    let block = (BLOCK_BYTES / fetched.max(LINE)).next_power_of_two();
    #[inline(always)]
    move |at| {
        if at & (block - 1) == 0 {
            for row in rows[at..].iter().take(block) {
                let start = row.bits() as usize * row_bytes;
                (0..fetched.div_ceil(LINE)).for_each(|line| prefetch(table, start + line * LINE));
                prefetch(table, start + fetched - 1);
            }
        }
    }
}
