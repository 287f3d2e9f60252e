//! Gathering or reducing the rows of a table in host memory. Kernels read a pinned table in place.
//! The rows of any other are staged: gathered on the host, and then copied.

use std::ops::Range;
use std::sync::Arc;

use graph_core::{
    Backend, Buffer, Cores, Count, HostTable, Id, List, MemoryOps, Number, Reducer, Result,
    sparse_row,
};

use super::CudaQueue;
use crate::abi::{Address, AnyArray, BLOCK, BUS_LINE, Kernel, READS_AHEAD, TableRows};

/// Staged rows are uploaded in parts of about this size. A worker fills one while another is copied.
const PART_BYTES: usize = 16 << 20;

/// A kernel that reads host memory gets enough threads to have this many bytes on their way. That is
/// a few times what the bus moves while one read completes. More threads would only wait, on
/// multiprocessors that training could use.
const BYTES_IN_FLIGHT: usize = 512 << 10;

impl CudaQueue {
    /// Also returns the number of hits in the cache. Waits.
    pub(super) fn gather_from_host<P: Id>(
        &mut self,
        table: HostTable<'_>,
        ids: &Buffer<P>,
    ) -> Result<(List<u8>, usize)> {
        let bytes = ids.len().saturating_mul(table.row_bytes);
        let (gathered, out) = match table.fills_cache {
            true => self.exact_output(bytes)?,
            false => self.output(bytes)?,
        };
        let rows = match (table.pinned, table.cache) {
            (Some(pinned), _) => self.table_rows(pinned, table.row_bytes, ids),
            (None, Some(cache)) => self.stage_misses(table, cache.host_index.host(), ids)?,
            (None, None) => {
                self.synchronize()?;
                self.stage_rows(out.data, table, &ids.to_host()?)?;
                return self.wait().map(|()| (gathered, 0));
            }
        };
        // Rows are copied in the widest unit, up to 16 bytes, to which every row is aligned.
        let width: usize = 1 << (rows.table | table.row_bytes as u64 | 16).trailing_zeros();
        // A long row gets a thread for each unit of the bus's lines that it may touch.
        let span = match table.row_bytes {
            short @ ..BUS_LINE => short,
            long => (long + BUS_LINE - line_alignment(rows)).next_multiple_of(BUS_LINE),
        };
        let (out, per_row) = (AnyArray { width, ..out }, span / width);
        let units = ids.len() * per_row;
        let threads = match table.pinned {
            Some(_) => units.min(self.bus_threads(width)),
            None => units,
        };
        let ((), hits) = self.with_cache(table, rows, |queue, rows| {
            let arguments = [&out as _, &units as _, &rows as _, &per_row as _];
            queue.launch(Kernel::gather_host_rows, threads, &arguments)
        })?;
        Ok((gathered, hits))
    }

    /// Also returns the number of hits in the cache. Waits.
    pub(super) fn reduce_from_host<P: Id>(
        &mut self,
        table: HostTable<'_>,
        reducer: Reducer,
        (ids, offsets): (&Buffer<P>, &Buffer<u64>),
    ) -> Result<(List<f32>, usize)> {
        if let Some(pinned) = table.pinned {
            let rows = self.table_rows(pinned, table.row_bytes, ids);
            let threads = self.bus_threads(reducer.dtype.size());
            return self.with_cache(table, rows, |queue, rows| {
                queue.reduce_on_device(rows, reducer, offsets, threads)
            });
        }
        // The host reduces a staged table, so only the results cross the bus, and a cache is no use.
        self.synchronize()?;
        let (ids, offsets, len) = (ids.to_host()?, offsets.to_host()?, offsets.len() - 1);
        let (reduced, out) = self.output(len.saturating_mul(reducer.width))?;
        self.stage(out.data, (len, reducer.width), |part, staging| {
            let groups = (&*ids, &offsets[part.start..part.end + 1]);
            reducer.on_host(table.bytes.host(), groups, staging, |_| ());
            Ok(())
        })?;
        self.wait().map(|()| (reduced, 0))
    }

    /// The threads for a kernel that reads host memory in units of `width` bytes.
    fn bus_threads(&self, width: usize) -> usize {
        let one_block_on_each = self.device.multiprocessors * BLOCK;
        (BYTES_IN_FLIGHT / READS_AHEAD / width).min(one_block_on_each)
    }

    /// Calls `launch` with `rows` and the table's cache, waits, and also returns the number of hits.
    fn with_cache<T>(
        &mut self,
        table: HostTable<'_>,
        mut rows: TableRows,
        launch: impl FnOnce(&mut Self, TableRows) -> Result<T>,
    ) -> Result<(T, usize)> {
        let mut hits = Count::Exact(0);
        if let Some(cache) = table.cache {
            rows.index = self.array(&cache.index).data;
            rows.cached = self.array(&cache.rows).data;
            (hits, rows.hits) = self.counter(usize::MAX)?;
            self.fill::<u64>(rows.hits, 0, 1)?;
        }
        let result = launch(self, rows)?;
        self.wait()?;
        Ok((result, self.resolve(hits)?))
    }

    /// Uploads the rows with these `ids` that the cache's `index` lacks, to scratch memory.
    fn stage_misses<P: Id>(
        &mut self,
        table: HostTable<'_>,
        index: &[u64],
        ids: &Buffer<P>,
    ) -> Result<TableRows> {
        self.synchronize()?;
        let (mut misses, mut places) = (Vec::new(), Vec::with_capacity(ids.len()));
        for &id in &*ids.to_host()? {
            places.push(misses.len() as u64);
            misses.extend((sparse_row(index, id.bits()) == 0).then_some(id));
        }
        let staged = self.scratch::<u8>(misses.len() * table.row_bytes)?;
        self.stage_rows(staged, table, &misses)?;
        Ok(TableRows {
            table: staged,
            places: self.upload(&places)?,
            ids: self.array(ids),
            row_bytes: table.row_bytes,
            ..TableRows::default()
        })
    }

    fn stage_rows<P: Id>(&mut self, to: Address, table: HostTable<'_>, ids: &[P]) -> Result<()> {
        let cores = if self.sleeps { Cores::One } else { Cores::All };
        let host = self.device.host.queue(cores)?;
        self.stage(to, (ids.len(), table.row_bytes), |part, staging| {
            host.gather_into(table.bytes.host(), table.row_bytes, &ids[part], staging)
        })
    }

    /// Uploads `len` rows of `width` elements, each part of which `fill` writes on the host.
    fn stage<T: Number>(
        &mut self,
        to: Address,
        (len, width): (usize, usize),
        fill: impl Fn(Range<usize>, &mut [T]) -> Result<()>,
    ) -> Result<()> {
        let row_bytes = width * size_of::<T>();
        let at_once = PART_BYTES.div_ceil(row_bytes.max(1));
        for start in (0..len).step_by(at_once).filter(|_| row_bytes > 0) {
            let part = start..len.min(start + at_once);
            let bytes = part.len() * row_bytes;
            // Parts of few sizes let the pool serve them all, because pinning is slow.
            let size = bytes.next_power_of_two().min(at_once * row_bytes);
            let mut staging = self.stream().pin(size)?;
            fill(part, bytemuck::cast_slice_mut(&mut staging[..bytes]))?;
            self.synchronize()?;
            let to = to + (start * row_bytes) as u64;
            self.stream().upload_staged(to, staging, bytes)?;
        }
        Ok(())
    }

    /// As [`output`](Self::output), for a result that takes no more memory than it needs.
    fn exact_output(&mut self, bytes: usize) -> Result<(List<u8>, AnyArray)> {
        self.ensure_fits(bytes)?;
        let memory = self.device.allocate_exactly(bytes)?;
        let address = memory.address();
        let mut list = List::on_device(Arc::new(memory), address, bytes);
        list.set_count(Count::Exact(bytes));
        let array = self.array(list.view());
        Ok((list, array))
    }
}

/// The largest power of two, up to a line, that divides the address of every row.
fn line_alignment(rows: TableRows) -> usize {
    1 << (rows.table | (rows.row_bytes | BUS_LINE) as u64).trailing_zeros()
}
