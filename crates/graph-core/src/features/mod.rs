//! Tables with a row per node, edge or seed, of any element type.

mod remote;

use std::sync::Arc;

use crate::host::HostMemory;
use crate::host_table::Remote;
use crate::{
    Backend, Buffer, Cores, DType, Element, Id, List, Loan, Location, MemoryOps, Queue, Reading,
    Reducer, Reduction, Result, check, ensure, error,
};

/// A table of features or labels: rows of equal width, one after another, of any element type.
///
/// It shares its [`Buffer`], which may be in memory, a memory map
/// ([`Buffer::from_owner`]) or a device.
#[derive(Clone, Debug)]
pub struct Features {
    // Invariant: these are the bytes of aligned, valid elements of the type `dtype`.
    bytes: Buffer<u8>,
    dtype: DType,
    width: usize,
    row_bytes: usize,
    row_shape: Arc<[usize]>,
    /// Set if another library owns the memory and may free it. Only the Python package makes such
    /// tables.
    loan: Option<Arc<Loan>>,
    /// Set once a table on the host has been attached to a graph on a GPU.
    remote: Option<Arc<Remote>>,
}

impl Features {
    /// A table that holds `values` in rows of `width` elements. It is a `Shape` error unless the
    /// number of values is a multiple of `width`.
    pub fn new<T: Element>(values: impl Into<Buffer<T>>, width: usize) -> Result<Self> {
        let values = values.into();
        let len = values.len();
        ensure!(
            len.checked_rem(width) == Some(0),
            Shape,
            "{len} values do not make rows of width {width}"
        );
        let bytes = Buffer {
            start: values.start.cast(),
            len: len * size_of::<T>(),
            owner: values.owner,
        };
        Ok(Self {
            bytes,
            dtype: T::DTYPE,
            width,
            row_bytes: width.saturating_mul(size_of::<T>()),
            row_shape: [width].into(),
            loan: None,
            remote: None,
        })
    }

    /// A table with one value in each row, and rows of the shape `[]`.
    #[doc(hidden)]
    pub fn list<T: Element>(values: impl Into<Buffer<T>>) -> Result<Self> {
        Self::new(values, 1)?.with_row_shape(&[])
    }

    /// This table with another shape for each row, such as `[]` for a plain list of labels or `[3,
    /// 32, 32]` for images. Batches and stores keep the shape. It is a `Shape` error unless the
    /// shape has as many values as a row, and at most 31 dimensions.
    pub fn with_row_shape(&self, row_shape: &[usize]) -> Result<Self> {
        let (width, dimensions) = (self.width, row_shape.len());
        // NumPy 1 allows 32 dimensions, and the row index takes one.
        ensure!(
            dimensions <= 31,
            Shape,
            "a row's shape has {dimensions} dimensions, but the limit is 31"
        );
        let values = row_shape.iter().copied().try_fold(1, usize::checked_mul);
        ensure!(
            values == Some(width),
            Shape,
            "rows of width {width} cannot have the shape {row_shape:?}"
        );
        Ok(Self {
            row_shape: row_shape.into(),
            ..self.clone()
        })
    }

    /// The shape of a row: `[width]`, unless it was given another.
    pub fn row_shape(&self) -> &[usize] {
        &self.row_shape
    }

    /// The number of rows.
    pub fn num_rows(&self) -> usize {
        self.bytes.len() / self.row_bytes
    }

    /// The number of values in a row.
    pub fn width(&self) -> usize {
        self.width
    }

    /// The type of the values.
    #[doc(hidden)]
    pub fn dtype(&self) -> DType {
        self.dtype
    }

    /// Where the values are.
    pub fn location(&self) -> Location {
        self.bytes.location()
    }

    /// The values, row after row, without a copy. It is a `BadOption` error unless `T` is their
    /// type.
    pub fn values<T: Element>(&self) -> Result<Buffer<T>> {
        ensure!(
            self.dtype == T::DTYPE,
            BadOption,
            "the values are {}, but were asked for as {}",
            self.dtype.rust_name(),
            T::DTYPE.rust_name()
        );
        let Buffer { start, len, owner } = self.bytes.clone();
        Ok(Buffer {
            start: start.cast(),
            len: len / size_of::<T>(),
            owner,
        })
    }

    /// This table in the memory of `backend`. A GPU gathers from its own memory far faster than
    /// from the host's, so upload what fits.
    pub fn upload(&self, backend: &impl Backend) -> Result<Self> {
        let (queue, _reading) = (&mut backend.queue(Cores::All)?, self.read()?);
        if queue.location() == self.location() {
            return Ok(self.clone());
        }
        let bytes = queue.place("the table", &self.bytes)?;
        queue.wait()?;
        Ok(self.with_bytes(bytes))
    }

    /// This table on the host: itself if it is there already, downloaded otherwise.
    pub fn download(&self) -> Result<Self> {
        if self.location() == Location::Host {
            return Ok(self.clone());
        }
        // The copy goes into `u64`s, whose alignment suits every element type.
        let (bytes, len) = (self.bytes.to_host()?, self.bytes.len());
        let mut list = List::on_host(HostMemory::zeroed(len.div_ceil(size_of::<u64>()))?);
        list.room_mut()[..len].copy_from_slice(&bytes);
        Ok(self.with_bytes(list.into_buffer(len)))
    }

    /// A new table on the host with these rows, followed by those of `more`.
    #[doc(hidden)]
    pub fn followed_by(&self, more: &Self) -> Result<Self> {
        let kind = |it: &Self| format!("{} of the shape {:?}", it.dtype.name(), it.row_shape);
        ensure!(
            (more.dtype, &more.row_shape) == (self.dtype, &self.row_shape),
            Shape,
            "the new rows are {}, but the graph's are {}",
            kind(more),
            kind(self)
        );
        let _reading = (self.read()?, more.read()?);
        self.with_filled_rows(self.num_rows() + more.num_rows(), |bytes| {
            let (first, rest) = bytes.split_at_mut(self.bytes.len());
            first.copy_from_slice(&self.bytes.to_host()?);
            rest.copy_from_slice(&more.bytes.to_host()?);
            Ok(())
        })
    }

    /// A new table on the host with this many `rows` of this one's kind, whose bytes `fill` writes.
    #[doc(hidden)]
    pub fn with_filled_rows(
        &self,
        rows: usize,
        fill: impl FnOnce(&mut [u8]) -> Result<()>,
    ) -> Result<Self> {
        let len = rows.saturating_mul(self.row_bytes);
        let room = HostMemory::zeroed(len.div_ceil(size_of::<u64>()))?;
        self.with_rows_in(List::on_host(room), rows, fill)
    }

    /// As [`with_filled_rows`](Self::with_filled_rows), in the room of a `list` on the host.
    #[doc(hidden)]
    pub fn with_rows_in(
        &self,
        mut list: List<u8>,
        rows: usize,
        fill: impl FnOnce(&mut [u8]) -> Result<()>,
    ) -> Result<Self> {
        let len = rows * self.row_bytes;
        let bytes = &mut list.room_mut()[..len];
        fill(bytes)?;
        if self.dtype == DType::Bool {
            bytes
                .iter_mut()
                .for_each(|byte| *byte = u8::from(*byte != 0));
        }
        Ok(self.with_bytes(list.into_buffer(len)))
    }

    /// A table of these `rows`, in the memory of `backend`. It is an `OutOfRange` error if one of
    /// them is not a row of this table.
    pub fn select_rows<P: Id>(
        &self,
        backend: &impl Backend,
        rows: impl Into<Buffer<P>>,
    ) -> Result<Self> {
        let queue = &mut backend.queue(Cores::All)?;
        check::reachable(queue, "the table", self.location())?;
        let rows = queue.place("rows", &rows.into())?;
        check::in_range(queue, "rows", &rows, self.num_rows(), "rows")?;
        let selected = self.gather(queue, &rows)?.ok_or_else(memory_was_moved)?;
        queue.wait().map(|()| selected)
    }

    /// Gathers `rows`, which must be in range, into a new table in the memory of `queue`. Returns
    /// `None` if this table's [`Loan`] has ended, because its memory may be gone.
    #[doc(hidden)]
    pub fn gather<P: Id>(&self, queue: &mut impl Queue, rows: &Buffer<P>) -> Result<Option<Self>> {
        // Every backend has finished with a table on the host when its primitive returns.
        let Some(_reading) = Loan::read(self.loan.as_deref()) else {
            return Ok(None);
        };
        // Whole rows are copied into a new list, and lists are aligned for every element type.
        let bytes = match self.remote_of(queue) {
            Some(remote) => self.look_up(remote, rows, |table| queue.gather_host_rows(table, rows)),
            None => queue.gather_rows(&self.bytes, self.row_bytes, rows),
        }?;
        Ok(Some(self.with_bytes(bytes)))
    }

    /// How to reduce this table's rows, or `BadOption` if its elements are of the wrong type.
    #[doc(hidden)]
    pub fn reducer(&self, reduction: Reduction) -> Result<Reducer> {
        ensure!(
            Reducer::DTYPES.contains(&self.dtype),
            BadOption,
            "the table holds {}, but only float32, float16 and bfloat16 can be reduced",
            self.dtype.name()
        );
        Ok(Reducer {
            dtype: self.dtype,
            width: self.width,
            reduction,
        })
    }

    /// As [`gather`](Self::gather), but each group of `rows` that `offsets` delimit becomes one row
    /// of `f32`.
    #[doc(hidden)]
    pub fn reduce<P: Id>(
        &self,
        queue: &mut impl Queue,
        (rows, offsets): (&Buffer<P>, &Buffer<u64>),
        reduction: Reduction,
    ) -> Result<Option<Self>> {
        let Some(_reading) = Loan::read(self.loan.as_deref()) else {
            return Ok(None);
        };
        let reducer = self.reducer(reduction)?;
        let values = match self.remote_of(queue) {
            Some(remote) => self.look_up(remote, rows, |table| {
                queue.reduce_host_rows(table, reducer, rows, offsets)
            }),
            None => queue.reduce_rows(&self.bytes, reducer, rows, offsets),
        }?;
        let reduced = Self::new(values, self.width)?;
        reduced.with_row_shape(&self.row_shape).map(Some)
    }

    /// This table, marked so that it is read only for as long as `loan` lasts.
    #[doc(hidden)]
    #[must_use]
    pub fn on_loan(self, loan: Option<Arc<Loan>>) -> Self {
        Self { loan, ..self }
    }

    /// This table with the loan, the pin and the cache of `other`, which has the same bytes.
    #[doc(hidden)]
    #[must_use]
    pub fn held_as(self, other: &Self) -> Self {
        Self {
            loan: other.loan.clone(),
            remote: other.remote.clone(),
            ..self
        }
    }

    /// The size of a row.
    #[doc(hidden)]
    pub fn row_bytes(&self) -> usize {
        self.row_bytes
    }

    /// The loan under which the table's memory is borrowed, if it is borrowed.
    #[doc(hidden)]
    pub fn loan(&self) -> Option<&Arc<Loan>> {
        self.loan.as_ref()
    }

    /// A guard that keeps borrowed memory from being freed. Hold it while reading the table's
    /// [`bytes`](Self::bytes).
    #[doc(hidden)]
    pub fn read(&self) -> Result<Reading<'_>> {
        Loan::read(self.loan.as_deref()).ok_or_else(memory_was_moved)
    }

    /// The values' bytes.
    #[doc(hidden)]
    pub fn bytes(&self) -> &Buffer<u8> {
        &self.bytes
    }

    fn with_bytes(&self, bytes: Buffer<u8>) -> Self {
        let row_shape = Arc::clone(&self.row_shape);
        Self {
            bytes,
            row_shape,
            loan: None,
            remote: None,
            ..*self
        }
    }
}

fn memory_was_moved() -> crate::Error {
    error!(
        Backend,
        "another thread moved an array's memory while this call was about to read it: call again"
    )
}
