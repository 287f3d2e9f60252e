//! Implements the three traits of the backend contract. Primitives that need few launches are
//! written here, and the longer ones have modules of their own.

use graph_core::walk::{Walk, Walked};
use graph_core::weights::{Reals, WeightTable};
use graph_core::{
    ArrayOps, Buffer, Combine, Count, Error, Grouped, Half, HostTable, Id, IdMap, Incoming, List,
    Location, MemoryOps, NodeSet, Number, Pick, Picks, Piece, Pinning, Reducer, Result,
    SamplingOps, Side, Tally, Test, View, weight_tree,
};

use super::CudaQueue;
use super::id_map::Table;
use super::sort::bits_below;
use crate::abi::{self, AnyArray, Argument, BLOCK, Kernel, WARP};
use crate::driver;

impl CudaQueue {
    /// Runs a kernel whose parameters are its output, the output's length and then `inputs`.
    fn map<T: Number>(
        &mut self,
        kernel: Kernel,
        len: usize,
        inputs: &[&dyn Argument],
    ) -> Result<List<T>> {
        let (list, out) = self.output(len)?;
        self.launch(
            kernel,
            len,
            &[&[&out as &dyn Argument, &len], inputs].concat(),
        )?;
        Ok(list)
    }

    /// Finds where each of `count` values would be inserted among the first `len` elements of
    /// `sorted`, as `searchsorted` does.
    fn search_arrays<T: Number>(
        &mut self,
        (sorted, len): (AnyArray, usize),
        (values, count): (AnyArray, usize),
        side: Side,
    ) -> Result<Buffer<T>> {
        let past_equal = u64::from(side == Side::Right);
        let places = self.map(
            Kernel::search,
            count,
            &[&sorted, &len, &values, &past_equal],
        )?;
        self.finish(places)
    }
}

/// A table on the host that is neither pinned nor cached.
fn staged(bytes: &Buffer<u8>, row_bytes: usize) -> HostTable<'_> {
    HostTable {
        bytes,
        row_bytes,
        pinned: None,
        cache: None,
        fills_cache: false,
    }
}

impl MemoryOps for CudaQueue {
    const DEFERRED: bool = true;

    fn location(&self) -> Location {
        self.device.context.location()
    }

    fn ensure_fits(&self, bytes: usize) -> Result<()> {
        let (device, total) = (self.location(), self.device.total_bytes);
        match bytes <= total {
            true => Ok(()),
            false => Err(Error::device_full(format_args!(
                ": the result needs at least {bytes} bytes, but {device} has {total}"
            ))),
        }
    }

    fn pin<T: Number>(&mut self, buffer: &Buffer<T>, how: Pinning) -> Result<Buffer<T>> {
        match buffer.is_empty() {
            true => self.list(0).map(|list| list.into_buffer(0)),
            false => driver::pin(&self.device.context, buffer, how),
        }
    }

    fn list<T: Number>(&mut self, capacity: usize) -> Result<List<T>> {
        let memory = self.allocate::<T>(capacity)?;
        let (address, bytes) = (memory.address(), memory.bytes());
        Ok(List::on_device(memory, address, bytes))
    }

    fn append<T: Number>(&mut self, list: &mut List<T>, elements: View<'_, T>) -> Result<()> {
        let len = list.count().bound();
        list.set_count(Count::Exact(len + elements.len()));
        let to = self.array(list.view()).data + (len * size_of::<T>()) as u64;
        match elements {
            _ if elements.is_empty() => Ok(()),
            View::Host(elements) => self.stream().upload(to, bytemuck::cast_slice(elements)),
            View::Device { len, .. } => {
                let from = self.array(elements).data;
                self.stream().copy(to, from, len * size_of::<T>())
            }
        }
    }

    fn wait(&mut self) -> Result<()> {
        self.synchronize()?;
        self.stream().release();
        self.scratch.clear();
        self.reuse_scratch();
        Ok(())
    }

    fn resolve(&mut self, count: Count) -> Result<usize> {
        if let Count::Pending { .. } = self.exact_if_known(count) {
            self.synchronize()?;
        }
        Ok(self.exact_if_known(count).bound())
    }
}

impl SamplingOps for CudaQueue {
    type Table = Table;

    fn pick_all<I: Id>(
        &mut self,
        requests: &[Pick<'_, I>],
        picks: &mut [&mut Picks<I>],
    ) -> Result<Vec<Option<List<u64>>>> {
        self.pick_entries(requests, picks)
    }

    fn weigh(&mut self, offsets: &Buffer<u64>, weights: Reals) -> Result<WeightTable> {
        let groups = offsets.len().saturating_sub(1);
        let (sums, sums_at) = self.output(weights.count())?;
        let (exponents, exponents_at) = self.output(groups)?;
        let (offsets, reals) = (self.array(offsets).data, self.reals(&weights));
        self.launch(
            Kernel::weigh,
            groups * WARP,
            &[&offsets, &groups, &reals, &sums_at.data, &exponents_at.data],
        )?;
        let (tree, tree_at) = self.output(weight_tree::len(weights.count()))?;
        let leaves = weights.count() / weight_tree::LEAF;
        for level in (0..u64::from(u64::BITS)).step_by(BLOCK.ilog2() as usize) {
            let count = leaves >> level;
            self.launch(
                Kernel::sum_weights,
                count,
                &[&reals, &tree_at.data, &level, &count],
            )?;
        }
        Ok(WeightTable {
            weights,
            tree: self.finish(tree)?,
            sums: self.finish(sums)?,
            exponents: self.finish(exponents)?,
        })
    }

    fn intern_all<I: Id>(
        &mut self,
        maps: &mut [&mut IdMap<I, Table>],
        incoming: &mut [Incoming<'_, I>],
    ) -> Result<()> {
        self.number_ids(maps, incoming)
    }

    fn lookup<I: Id>(&mut self, map: &mut IdMap<I, Table>, ids: &Buffer<I>) -> Result<Buffer<I>> {
        self.look_up_ids(map, ids)
    }

    fn induce<I: Id>(
        &mut self,
        sources: &NodeSet<I>,
        requests: &[Pick<'_, I>],
    ) -> Result<Vec<Picks<I>>> {
        self.induce_edges(sources, requests)
    }

    fn walk<I: Id>(&mut self, request: &Walk<'_, I>) -> Result<Walked<I>> {
        self.take_walks(request)
    }
}

impl ArrayOps for CudaQueue {
    fn find<T: Number>(&mut self, values: &Buffer<T>, test: Test<'_, T>) -> Result<Option<usize>> {
        let (len, values) = (values.len(), self.canonical_array(values));
        let (kernel, details): (_, &[&dyn Argument]) = match test {
            Test::AtLeast(bound) => (Kernel::find_between, &[&{ bound }, &u64::MAX]),
            Test::Zero => (Kernel::find_between, &[&0u64, &0u64]),
            Test::Descent => (Kernel::find_descent, &[&AnyArray::POSITIONS]),
            Test::DescentWithin(rows) => (Kernel::find_descent, &[&self.array(rows)]),
            Test::BadTagOffsets {
                offsets,
                tag_offsets,
                tags,
            } => (
                Kernel::find_bad_tag_offsets,
                &[&self.array(offsets).data, &self.array(tag_offsets).data, &{
                    tags
                }],
            ),
        };
        self.lowest_position(|queue, first| {
            queue.launch(
                kernel,
                len,
                &[&[&values as &dyn Argument, &len, &first], details].concat(),
            )
        })
    }

    fn max_group_len(&mut self, offsets: &Buffer<u64>) -> Result<u64> {
        let (steps, offsets) = (offsets.len().saturating_sub(1), self.array(offsets).data);
        let max_group_len = self.reduce(0, |queue, result| {
            queue.launch(Kernel::max_group_len, steps, &[&offsets, &steps, &result])
        })?;
        Ok(max_group_len as u64)
    }

    fn gather_rows<P: Id>(
        &mut self,
        table: &Buffer<u8>,
        row_bytes: usize,
        rows: &Buffer<P>,
    ) -> Result<Buffer<u8>> {
        let gathered = match table.location() {
            Location::Host => self.gather_from_host(staged(table, row_bytes), rows)?.0,
            _ => self.gather_on_device(table, row_bytes, rows)?,
        };
        self.finish(gathered)
    }

    fn reduce_rows<P: Id>(
        &mut self,
        table: &Buffer<u8>,
        reducer: Reducer,
        rows: &Buffer<P>,
        offsets: &Buffer<u64>,
    ) -> Result<Buffer<f32>> {
        if table.location() == Location::Host {
            let table = staged(table, reducer.row_bytes());
            return Ok(self.reduce_host_rows(table, reducer, rows, offsets)?.0);
        }
        let rows = self.table_rows(table, reducer.row_bytes(), rows);
        let reduced = self.reduce_on_device(rows, reducer, offsets, usize::MAX)?;
        self.finish(reduced)
    }

    fn gather_host_rows<P: Id>(
        &mut self,
        table: HostTable<'_>,
        rows: &Buffer<P>,
    ) -> Result<(Buffer<u8>, usize)> {
        let (gathered, hits) = self.gather_from_host(table, rows)?;
        Ok((self.finish(gathered)?, hits))
    }

    fn reduce_host_rows<P: Id>(
        &mut self,
        table: HostTable<'_>,
        reducer: Reducer,
        rows: &Buffer<P>,
        offsets: &Buffer<u64>,
    ) -> Result<(Buffer<f32>, usize)> {
        let (reduced, hits) = self.reduce_from_host(table, reducer, (rows, offsets))?;
        Ok((self.finish(reduced)?, hits))
    }

    fn convert<T: Number, U: Number>(&mut self, values: &Buffer<T>) -> Result<List<U>> {
        let numbers = self.canonical_array(values);
        self.map(Kernel::convert, values.len(), &[&numbers])
    }

    fn combine<I: Id, J: Id>(
        &mut self,
        one: &Buffer<I>,
        other: &Buffer<J>,
        how: Combine,
    ) -> Result<Buffer<u64>> {
        let (len, one, other) = (one.len(), self.array(one), self.array(other));
        let combined = match how {
            Combine::Maximum => self.map(Kernel::maximum, len, &[&one, &other]),
            Combine::Stride(stride) => self.map(Kernel::combine, len, &[&one, &stride, &other]),
        };
        self.finish(combined?)
    }

    fn half<I: Id>(&mut self, words: &Buffer<u64>, half: Half) -> Result<Buffer<I>> {
        let (len, words) = (words.len(), self.array(words).data);
        let halves = self.map(Kernel::half_of_words, len, &[&words, &(half as u64)])?;
        self.finish(halves)
    }

    fn nonzero<T: Number>(&mut self, values: &Buffer<T>) -> Result<Buffer<u64>> {
        let (len, values) = (values.len(), self.canonical_array(values));
        let (nonzero, (total, total_at)) = (self.prefix::<u32>(len)?, self.counter(len)?);
        self.launch_blocks(
            Kernel::count_nonzero,
            nonzero.num_tiles,
            &[&values, &len, &nonzero, &total_at],
        )?;
        let total = self.resolve(total)?;
        let (positions, out) = self.output(total)?;
        self.launch(Kernel::list_nonzero, len, &[&values, &len, &nonzero, &out])?;
        self.finish(positions)
    }

    fn search(
        &mut self,
        sorted: &Buffer<u64>,
        values: &Buffer<u64>,
        side: Side,
    ) -> Result<Buffer<u64>> {
        let (sorted, values) = (
            (self.array(sorted), sorted.len()),
            (self.array(values), values.len()),
        );
        self.search_arrays(sorted, values, side)
    }

    fn repeat<I: Id>(&mut self, offsets: &Buffer<u64>, len: usize) -> Result<Buffer<I>> {
        // A position's row is the number of rows that end at or before it.
        let ends = offsets.slice(offsets.len().min(1)..offsets.len())?;
        let ends = (self.array(&ends), ends.len());
        self.search_arrays(ends, (AnyArray::POSITIONS, len), Side::Right)
    }

    fn starts<K: Id>(&mut self, keys: &Buffer<K>, num_keys: usize) -> Result<Buffer<u64>> {
        let keys = (self.array(keys), keys.len());
        let every_key = (AnyArray::POSITIONS, num_keys.saturating_add(1));
        self.search_arrays(keys, every_key, Side::Left)
    }

    fn tally<K: Id>(
        &mut self,
        keys: &Buffer<K>,
        num_keys: usize,
        tally: Tally,
    ) -> Result<Buffer<u64>> {
        let (len, keys, (tallies, out)) = (keys.len(), self.array(keys), self.output(num_keys)?);
        let keep_first = tally == Tally::First;
        self.fill::<u64>(out.data, if keep_first { 0xff } else { 0 }, num_keys)?;
        self.launch(
            Kernel::tally,
            len,
            &[&keys, &len, &out.data, &u64::from(keep_first)],
        )?;
        self.finish(tallies)
    }

    fn group<K: Id, I: Id>(
        &mut self,
        keys: &Buffer<K>,
        num_keys: usize,
        columns: &Buffer<I>,
        edge_ids: Option<&Buffer<u64>>,
    ) -> Result<Grouped<I>> {
        let (sorted, order) = self.sort(keys, bits_below(num_keys))?;
        let every_key = (AnyArray::POSITIONS, num_keys.saturating_add(1));
        Ok(Grouped {
            offsets: self.search_arrays((sorted, keys.len()), every_key, Side::Left)?,
            columns: self.gather(columns, &order)?,
            edge_ids: match edge_ids {
                Some(edge_ids) => self.gather(edge_ids, &order)?,
                None => order,
            },
        })
    }

    fn sort_groups<K: Id>(
        &mut self,
        offsets: &Buffer<u64>,
        keys: &Buffer<K>,
    ) -> Result<Buffer<u64>> {
        // Sorting by key and then stably by group leaves each group sorted by key.
        let (_, by_key) = self.sort(keys, 8 * size_of::<K>() as u32)?;
        self.wait()?;
        let groups = self.repeat::<u64>(offsets, keys.len())?;
        let groups = self.gather(&groups, &by_key)?;
        let (_, by_group) = self.sort(&groups, bits_below(offsets.len()))?;
        self.gather(&by_key, &by_group)
    }

    fn splice<I: Id>(&mut self, pieces: &[Piece<I>]) -> Result<(List<I>, Option<usize>)> {
        let (mut table, mut len) = (Vec::with_capacity(pieces.len()), 0usize);
        for piece in pieces.iter().filter(|piece| piece.len > 0) {
            let allowed = piece.allowed.clone().unwrap_or_default();
            table.push(abi::Piece {
                values: self.array_or_null(piece.values.as_ref()),
                start: len,
                shift: piece.shift,
                checked: piece.allowed.is_some().into(),
                lowest: allowed.start,
                limit: allowed.end,
            });
            len = len.saturating_add(piece.len);
        }
        let ((joined, out), pieces) = (self.output(len)?, self.upload(&table)?);
        let outside = self.lowest_position(|queue, first| {
            queue.launch(
                Kernel::splice,
                len,
                &[&out, &len, &pieces, &table.len(), &first],
            )
        })?;
        Ok((joined, outside))
    }
}
