//! The contract between the algorithms and the machines that run them.

use std::fmt::Debug;
use std::ops::Range;

use crate::weights::{Reals, WeightTable};
use crate::{
    Buffer, Count, Element, Id, IdMap, List, Location, Number, Pick, Picks, Result, View, check,
};

/// Where sampling runs: a cheap, shared handle to the CPU's threads or to one GPU.
///
/// Use it as a bound to write code for any backend. Every backend gives the same bytes. The
/// trait's members are internal, so it cannot be implemented outside this project.
pub trait Backend: Clone + Debug + Send + Sync + 'static {
    /// What runs the primitives.
    #[doc(hidden)]
    type Queue: Queue;

    /// A queue for one batch or operation. Cheap once warm.
    #[doc(hidden)]
    fn queue(&self, cores: Cores) -> Result<Self::Queue>;

    /// How many batches a loader should work on at once.
    #[doc(hidden)]
    fn workers(&self) -> usize;
}

/// How much of the CPU a queue may use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cores {
    /// The calling thread alone, because other batches occupy the rest.
    One,
    /// All of the backend's threads, for calls that are large enough to gain from them.
    All,
}

/// Runs primitives in order, perhaps after the calls that ask for them have returned.
///
/// Results may be passed to later primitives of the same queue at once, but may be read or handed
/// to a user only after [`wait`](Self::wait). Inputs must be [placed](Self::place) and satisfy
/// what each primitive states: `graph-ops` checks user data before it gets here. Any input may be
/// empty. Integers are compared and added as their zero-extended bits.
pub trait Queue: Sized {
    /// Whether counts stay [pending](Count::Pending) until a wait. It then pays to reserve lists
    /// for the worst case, since growing one has to wait.
    const DEFERRED: bool;

    /// The index of an [`IdMap`].
    type Table;

    /// Where this queue's buffers are.
    fn location(&self) -> Location;

    /// Fails with `Overflow` if `bytes` can never be held at once.
    fn ensure_fits(&self, bytes: usize) -> Result<()>;

    /// An empty list with room for at least `capacity` elements.
    fn list<T: Number>(&mut self, capacity: usize) -> Result<List<T>>;

    /// Copies `elements`, from the host or this queue's location, to the end of a list that has an
    /// exact count and room for them.
    fn append<T: Number>(&mut self, list: &mut List<T>, elements: View<'_, T>) -> Result<()>;

    /// Blocks until all work so far is done. Free if there is none.
    fn wait(&mut self) -> Result<()>;

    /// The value of a count from this queue. Waits if it is not known yet.
    fn resolve(&mut self, count: Count) -> Result<usize>;

    /// Draws entries from rows and appends them to `picks`, which grows if it must. Returns where
    /// each row's picks start, counting from this call's first, and then their total.
    fn pick<I: Id>(&mut self, pick: &Pick<'_, I>, picks: &mut Picks<I>) -> Result<List<u64>>;

    /// Replaces each of `ids[start..]` by its number in `map`, adding the new ones in order.
    fn intern<I: Id>(
        &mut self,
        map: &mut IdMap<I, Self::Table>,
        ids: &mut List<I>,
        start: Count,
    ) -> Result<()>;

    /// Each id's number in `map`, or all ones if it has none.
    fn lookup<I: Id>(
        &mut self,
        map: &mut IdMap<I, Self::Table>,
        ids: &Buffer<I>,
    ) -> Result<Buffer<I>>;

    /// For each of `picks[start..]`, `majors[its owner] << shift | its column`, which fits 64 bits.
    fn pair<I: Id>(
        &mut self,
        majors: View<'_, I>,
        shift: u32,
        picks: &Picks<I>,
        start: Count,
    ) -> Result<List<u64>>;

    /// Writes these `bits` of each of `from[start..]` to `to[at..]`, which has room for them. The
    /// range lies in `0..64` and is not empty. It leaves the count of `to` as it is.
    fn extract<I: Id>(
        &mut self,
        from: &List<u64>,
        start: Count,
        bits: Range<u32>,
        to: &mut List<I>,
        at: Count,
    ) -> Result<()>;

    /// The first position at which `test` holds. Waits.
    fn find<T: Number>(&mut self, values: &Buffer<T>, test: Test<'_, T>) -> Result<Option<usize>>;

    /// The largest step between neighbours in non-decreasing `offsets`, or 0. Waits.
    fn widest(&mut self, offsets: &Buffer<u64>) -> Result<u64>;

    /// `values[position]` for each of `positions`, which are in range.
    fn gather<T: Number, P: Id>(
        &mut self,
        values: &Buffer<T>,
        positions: &Buffer<P>,
    ) -> Result<Buffer<T>>;

    /// The `rows`, which are in range, of a table with `row_bytes` in each. Unlike any other input,
    /// the table may be on the host wherever the queue is; a device then waits.
    fn gather_rows<P: Id>(
        &mut self,
        table: &Buffer<u8>,
        row_bytes: usize,
        rows: &Buffer<P>,
    ) -> Result<Buffer<u8>>;

    /// The larger of `one[i]` and `other[i]`, for two buffers of one length.
    fn maximum(&mut self, one: &Buffer<u64>, other: &Buffer<u64>) -> Result<Buffer<u64>>;

    /// Each value's [canonical bits](Number::canonical_bits), cut or extended with zeros to a `U`.
    fn convert<T: Number, U: Number>(&mut self, values: &Buffer<T>) -> Result<List<U>>;

    /// `major[i] * stride + minor[i]`, for two buffers of one length. It fits 64 bits.
    fn combine<I: Id>(
        &mut self,
        major: &Buffer<I>,
        stride: u64,
        minor: &Buffer<u32>,
    ) -> Result<Buffer<u64>>;

    /// The positions of the values that are not zero, ascending. -0.0 is zero. Waits.
    fn nonzero<T: Number>(&mut self, values: &Buffer<T>) -> Result<Buffer<u64>>;

    /// For each of `values`, where it would go in non-decreasing `sorted`.
    fn search(
        &mut self,
        sorted: &Buffer<u64>,
        values: &Buffer<u64>,
        side: Side,
    ) -> Result<Buffer<u64>>;

    /// Each `r` as often as `offsets[r + 1] - offsets[r]`, for offsets that run from 0 to `len`.
    fn repeat<I: Id>(&mut self, offsets: &Buffer<u64>, len: usize) -> Result<Buffer<I>>;

    /// Where each key in `0..num_keys` starts in `keys`, which are in that range and never
    /// decrease, and then their length. It undoes [`repeat`](Self::repeat).
    fn starts<K: Id>(&mut self, keys: &Buffer<K>, num_keys: usize) -> Result<Buffer<u64>>;

    /// One figure for each key in `0..num_keys`, where all of `keys` are in that range.
    fn tally<K: Id>(
        &mut self,
        keys: &Buffer<K>,
        num_keys: usize,
        tally: Tally,
    ) -> Result<Buffer<u64>>;

    /// Sorts entries stably by their `keys`, which are in `0..num_keys`. Entries without
    /// `edge_ids` have their positions as ids. The buffers have one length.
    fn group<K: Id, I: Id>(
        &mut self,
        keys: &Buffer<K>,
        num_keys: usize,
        columns: &Buffer<I>,
        edge_ids: Option<&Buffer<u64>>,
    ) -> Result<Grouped<I>>;

    /// The positions of `keys` in the order that sorts each group by key, stably. `offsets` cut all
    /// of them into groups.
    fn sort_groups<K: Id>(
        &mut self,
        offsets: &Buffer<u64>,
        keys: &Buffer<K>,
    ) -> Result<Buffer<u64>>;

    /// Joins shifted pieces. Also returns the first position in the result whose value, before the
    /// shift, was outside its piece's range. Waits.
    fn splice<I: Id>(&mut self, pieces: &[Piece<I>]) -> Result<(List<I>, Option<usize>)>;

    /// Prepares positive, finite weights, given by position, for [`Rule::Weighted`](crate::Rule).
    /// `offsets` cut all of them into groups of at most [`MAX_DEGREE`](crate::weights::MAX_DEGREE).
    fn weigh(&mut self, offsets: &Buffer<u64>, weights: Reals) -> Result<WeightTable>;

    /// Makes room in `list` for `capacity` elements in all. Growing waits for a pending count.
    fn reserve<T: Number>(&mut self, list: &mut List<T>, capacity: usize) -> Result<()> {
        if capacity > list.capacity() {
            let len = self.resolve(list.count())?;
            list.set_count(Count::Exact(len));
            let mut larger = self.list(capacity.max(list.capacity().saturating_mul(3) / 2))?;
            self.append(&mut larger, list.view())?;
            *list = larger;
        }
        Ok(())
    }

    /// The finished elements of `list`. Waits for a pending count.
    fn finish<T: Number>(&mut self, list: List<T>) -> Result<Buffer<T>> {
        let len = self.resolve(list.count())?;
        Ok(list.into_buffer(len))
    }

    /// `buffer` in this queue's location: itself if it is there, uploaded if it is on the host.
    /// Nothing is downloaded unasked, so the `name`d argument on another device is an error.
    #[allow(unsafe_code)]
    fn place<T: Element>(&mut self, name: &str, buffer: &Buffer<T>) -> Result<Buffer<T>> {
        check::reachable(self, name, buffer.location())?;
        if buffer.location() == self.location() {
            return Ok(buffer.clone());
        }
        let mut copy = self.list::<T::Number>(buffer.len())?;
        self.append(&mut copy, View::from(&buffer.reinterpret()))?;
        // SAFETY: these are the bytes of valid elements.
        Ok(unsafe { copy.into_buffer(buffer.len()).reinterpret_unchecked() })
    }

    /// [`gather`](Self::gather) for any element type, `bool` included.
    #[allow(unsafe_code)]
    fn gather_elements<T: Element, P: Id>(
        &mut self,
        values: &Buffer<T>,
        positions: &Buffer<P>,
    ) -> Result<Buffer<T>> {
        let gathered = self.gather(&values.reinterpret::<T::Number>(), positions)?;
        // SAFETY: each is a copy of a valid element.
        Ok(unsafe { gathered.reinterpret_unchecked() })
    }

    /// One element, brought to the host. Waits.
    fn read<T: Element>(&mut self, buffer: &Buffer<T>, position: usize) -> Result<T> {
        self.wait()?;
        Ok(buffer.slice(position..position + 1)?.to_host()?[0])
    }
}

/// What [`Queue::find`] looks for.
#[derive(Clone, Copy)]
pub enum Test<'a, T> {
    /// The value's canonical bits are at least this. For a float, the bits of infinity find what
    /// is negative, infinite or NaN.
    AtLeast(u64),
    /// The value is zero or -0.0.
    Zero,
    /// The value is less than the one before it.
    Descent,
    /// As `Descent`, but only where these rows, one per value, are equal at the two positions.
    DescentWithin(&'a Buffer<T>),
    /// The row's `tags + 1` tag offsets do not rise from 0 to its degree. All values must be rows.
    BadTagOffsets {
        /// The matrix's row offsets.
        offsets: &'a Buffer<u64>,
        /// `tags + 1` offsets for each row.
        tag_offsets: &'a Buffer<u64>,
        /// The number of tags.
        tags: usize,
    },
}

/// Which end of a run of equal elements [`Queue::search`] gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    /// The number of elements less than the value.
    Left,
    /// The number of elements less than or equal to the value.
    Right,
}

/// What [`Queue::tally`] finds for each key.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tally {
    /// How often it occurs.
    Count,
    /// Where it first occurs, or all ones.
    First,
}

/// Entries sorted by [`Queue::group`].
pub struct Grouped<I> {
    /// Where each key's entries start, and then their total.
    pub offsets: Buffer<u64>,
    /// Each entry's column.
    pub columns: Buffer<I>,
    /// Each entry's edge id.
    pub edge_ids: Buffer<u64>,
}

/// A part of the result of [`Queue::splice`].
pub struct Piece<I> {
    /// The values, or none for 0, 1, 2 and so on.
    pub values: Option<Buffer<I>>,
    /// The number of values.
    pub len: usize,
    /// What to add to each, wrapping.
    pub shift: u64,
    /// Where each must lie before the shift, if that needs checking.
    pub allowed: Option<Range<u64>>,
}
