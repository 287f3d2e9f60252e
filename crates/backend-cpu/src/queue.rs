//! The primitives' entry points, and the memory and threads that they share.

use std::ops::Range;
use std::sync::Arc;

use graph_core::host::{self, HostMemory};
use graph_core::weights::{Reals, WeightTable};
use graph_core::{
    Buffer, Count, Grouped, Id, IdMap, List, Location, Number, Pick, Picks, Piece, Pool, Queue,
    Result, Side, Tally, Test, View,
};

use crate::crew::{Crew, Grain};
use crate::process::{Process, SMALLEST_POOLED_BYTES};
use crate::{arrays, features, find, group, id_map, pick, segments};

/// Runs each primitive to its end before it returns.
pub struct CpuQueue {
    pub(crate) process: Arc<Process>,
    pub(crate) threads: usize,
}

impl CpuQueue {
    /// As many threads as a loop over `len` elements can use.
    pub(crate) fn crew(&self, len: usize, grain: Grain) -> Crew<'_> {
        Crew {
            process: &self.process,
            threads: (len / grain as usize).clamp(1, self.threads),
        }
    }

    /// A list of `len` elements of any value.
    pub(crate) fn junk<T: Number>(&self, len: usize) -> Result<List<T>> {
        self.junk_from(&self.process.lists, len)
    }

    /// The same, with memory from `pool` if it is large.
    pub(crate) fn junk_from<T: Number>(
        &self,
        pool: &Arc<Pool<HostMemory<u64>>>,
        len: usize,
    ) -> Result<List<T>> {
        let bytes = len.saturating_mul(size_of::<T>());
        let mut list = if bytes < SMALLEST_POOLED_BYTES {
            List::on_host(vec![0; bytes.div_ceil(8)])
        } else {
            host::ensure_fits(bytes)?;
            let allocate = |bytes| HostMemory::for_a_pool(bytes / 8);
            List::on_host(pool.take(bytes, allocate)?)
        };
        list.set_count(Count::Exact(len));
        Ok(list)
    }

    /// A list of `len` elements, each chunk of which `fill` writes.
    pub(crate) fn filled<T: Number>(
        &self,
        len: usize,
        grain: Grain,
        fill: impl Fn(Range<usize>, &mut [T]) + Sync,
    ) -> Result<List<T>> {
        let mut list = self.junk(len)?;
        let crew = self.crew(len, grain);
        crew.for_chunks(elements_mut(&mut list), fill)?;
        Ok(list)
    }
}

/// The elements of a list, without its spare room.
pub fn elements_mut<T: Number>(list: &mut List<T>) -> &mut [T] {
    let len = list.count().bound();
    &mut list.room_mut()[..len]
}

/// The elements of a list, for good.
pub fn finished<T: Number>(list: List<T>) -> Buffer<T> {
    let len = list.count().bound();
    list.into_buffer(len)
}

impl Queue for CpuQueue {
    const DEFERRED: bool = false;

    type Table = id_map::Table;

    fn location(&self) -> Location {
        Location::Host
    }

    fn ensure_fits(&self, bytes: usize) -> Result<()> {
        host::ensure_fits(bytes)
    }

    fn list<T: Number>(&mut self, capacity: usize) -> Result<List<T>> {
        let mut list = self.junk(capacity)?;
        list.set_count(Count::Exact(0));
        Ok(list)
    }

    fn append<T: Number>(&mut self, list: &mut List<T>, elements: View<'_, T>) -> Result<()> {
        let (start, elements) = (list.count().bound(), elements.host());
        list.set_count(Count::Exact(start + elements.len()));
        let crew = self.crew(elements.len(), Grain::Streaming);
        crew.for_chunks(&mut elements_mut(list)[start..], |range, chunk| {
            chunk.copy_from_slice(&elements[range]);
        })
    }

    fn wait(&mut self) -> Result<()> {
        Ok(())
    }

    fn resolve(&mut self, count: Count) -> Result<usize> {
        Ok(count.bound())
    }

    fn pick<I: Id>(&mut self, pick: &Pick<'_, I>, picks: &mut Picks<I>) -> Result<List<u64>> {
        pick::pick(self, pick, picks)
    }

    fn intern<I: Id>(
        &mut self,
        map: &mut IdMap<I, Self::Table>,
        ids: &mut List<I>,
        start: Count,
    ) -> Result<()> {
        id_map::intern(self, map, &mut elements_mut(ids)[start.bound()..])
    }

    fn lookup<I: Id>(
        &mut self,
        map: &mut IdMap<I, Self::Table>,
        ids: &Buffer<I>,
    ) -> Result<Buffer<I>> {
        id_map::lookup(self, map, ids.host()).map(finished)
    }

    fn pair<I: Id>(
        &mut self,
        majors: View<'_, I>,
        shift: u32,
        picks: &Picks<I>,
        start: Count,
    ) -> Result<List<u64>> {
        let [owners, columns] =
            [&picks.owners, &picks.columns].map(|list| &list.view().host()[start.bound()..]);
        arrays::pair(self, majors.host(), shift, owners, columns)
    }

    fn extract<I: Id>(
        &mut self,
        from: &List<u64>,
        start: Count,
        bits: Range<u32>,
        to: &mut List<I>,
        at: Count,
    ) -> Result<()> {
        let from = &from.view().host()[start.bound()..];
        arrays::extract(
            self,
            from,
            bits,
            &mut to.room_mut()[at.bound()..][..from.len()],
        )
    }

    fn find<T: Number>(&mut self, values: &Buffer<T>, test: Test<'_, T>) -> Result<Option<usize>> {
        find::find(self, values.host(), test)
    }

    fn widest(&mut self, offsets: &Buffer<u64>) -> Result<u64> {
        segments::widest(self, offsets.host())
    }

    fn gather<T: Number, P: Id>(
        &mut self,
        values: &Buffer<T>,
        positions: &Buffer<P>,
    ) -> Result<Buffer<T>> {
        arrays::gather(self, values.host(), positions.host()).map(finished)
    }

    fn gather_rows<P: Id>(
        &mut self,
        table: &Buffer<u8>,
        row_bytes: usize,
        rows: &Buffer<P>,
    ) -> Result<Buffer<u8>> {
        let table = self.place("the table", table)?;
        features::gather_rows(self, table.host(), row_bytes, rows.host()).map(finished)
    }

    fn maximum(&mut self, one: &Buffer<u64>, other: &Buffer<u64>) -> Result<Buffer<u64>> {
        arrays::maximum(self, one.host(), other.host()).map(finished)
    }

    fn convert<T: Number, U: Number>(&mut self, values: &Buffer<T>) -> Result<List<U>> {
        arrays::convert(self, values.host())
    }

    fn combine<I: Id>(
        &mut self,
        major: &Buffer<I>,
        stride: u64,
        minor: &Buffer<u32>,
    ) -> Result<Buffer<u64>> {
        arrays::combine(self, major.host(), stride, minor.host()).map(finished)
    }

    fn nonzero<T: Number>(&mut self, values: &Buffer<T>) -> Result<Buffer<u64>> {
        find::nonzero(self, values.host()).map(finished)
    }

    fn search(
        &mut self,
        sorted: &Buffer<u64>,
        values: &Buffer<u64>,
        side: Side,
    ) -> Result<Buffer<u64>> {
        find::search(self, sorted.host(), values.host(), side).map(finished)
    }

    fn repeat<I: Id>(&mut self, offsets: &Buffer<u64>, len: usize) -> Result<Buffer<I>> {
        segments::repeat(self, offsets.host(), len).map(finished)
    }

    fn starts<K: Id>(&mut self, keys: &Buffer<K>, num_keys: usize) -> Result<Buffer<u64>> {
        group::starts(self, keys.host(), num_keys).map(finished)
    }

    fn tally<K: Id>(
        &mut self,
        keys: &Buffer<K>,
        num_keys: usize,
        tally: Tally,
    ) -> Result<Buffer<u64>> {
        arrays::tally(self, keys.host(), num_keys, tally).map(finished)
    }

    fn group<K: Id, I: Id>(
        &mut self,
        keys: &Buffer<K>,
        num_keys: usize,
        columns: &Buffer<I>,
        edge_ids: Option<&Buffer<u64>>,
    ) -> Result<Grouped<I>> {
        group::group(self, keys.host(), num_keys, columns, edge_ids)
    }

    fn sort_groups<K: Id>(
        &mut self,
        offsets: &Buffer<u64>,
        keys: &Buffer<K>,
    ) -> Result<Buffer<u64>> {
        segments::sort(self, offsets.host(), keys.host()).map(finished)
    }

    fn splice<I: Id>(&mut self, pieces: &[Piece<I>]) -> Result<(List<I>, Option<usize>)> {
        arrays::splice(self, pieces)
    }

    fn weigh(&mut self, offsets: &Buffer<u64>, weights: Reals) -> Result<WeightTable> {
        let (sums, exponents) = match &weights {
            Reals::F32(weights) => segments::weigh(self, offsets.host(), weights.host()),
            Reals::F64(weights) => segments::weigh(self, offsets.host(), weights.host()),
        }?;
        Ok(WeightTable {
            weights,
            sums: finished(sums),
            exponents: finished(exponents),
        })
    }
}
