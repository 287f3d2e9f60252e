//! The array type that carries elements of any type between Python and the library.

mod buffer;
mod copy;
mod cuda;
mod deferred_drop;
mod dlpack;
mod loans;
mod spot_check;
mod tables;

use std::ffi::c_int;

use graph_core::{Backend as _, Cores, Number, Pinning, check, ensure};
use graph_sampling::{Buffer, Element, Features, Id, Location, Reduction, Result};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyCapsule, PyInt, PyList, PyMemoryView};

pub use deferred_drop::finish_drops;
pub use graph_core::{DType, on_dtype};
pub use loans::end_loans;
pub use spot_check::SpotCheck;

use crate::backend::{Backend, Chosen, on_backend};
use crate::call::{LONG, exception, run};

/// Contiguous elements, on the host or on a GPU.
#[pyclass(frozen, from_py_object, module = "graph_sampling._native")]
#[derive(Clone)]
pub struct Array {
    values: Features,
    dtype: DType,
    #[pyo3(get)]
    shape: Vec<usize>,
    /// Whether this is a copy that users never see, so that it cannot change after it was checked.
    private: bool,
}

impl Array {
    pub fn new<T: Element>(values: &Buffer<T>) -> Self {
        Self {
            values: Features::new(values, 1).expect("any length makes rows of one"),
            dtype: T::DTYPE,
            shape: vec![values.len()],
            private: false,
        }
    }

    /// Edge ids or offsets as int64, which PyTorch can index by. No value exceeds 2^63 - 1.
    pub fn signed(values: &Buffer<u64>) -> Self {
        Self::new(&values.reinterpret::<i64>())
    }

    /// This list as a result with two dimensions. It cannot be used as a table.
    pub fn in_rows(self, rows: usize, columns: usize) -> Self {
        assert_eq!(self.shape, [rows * columns]);
        let shape = vec![rows, columns];
        Self { shape, ..self }
    }

    /// The bits of `values` as a dtype of the same size.
    pub fn from_bits<N: Number>(values: &Buffer<N>, dtype: DType) -> Self {
        let array = on_dtype!(dtype, T => Self::new(&values.reinterpret::<T>()));
        array.viewed(dtype, vec![values.len()])
    }

    pub fn of_table(table: &Features) -> Self {
        Self {
            values: table.clone(),
            dtype: table.dtype(),
            shape: [&[table.num_rows()], table.row_shape()].concat(),
            private: false,
        }
    }

    /// The same memory, labelled with another shape and with a dtype of the same element size.
    fn viewed(self, dtype: DType, shape: Vec<usize>) -> Self {
        Self {
            dtype,
            shape,
            ..self
        }
    }

    pub fn len(&self) -> usize {
        self.bytes().len() / self.dtype.size()
    }

    pub fn element(&self) -> DType {
        self.dtype
    }

    pub fn bytes(&self) -> &Buffer<u8> {
        self.values.bytes()
    }

    /// The elements of a private copy, which the library can check once and then rely on.
    pub fn trusted<T: Element>(&self) -> Result<Buffer<T>> {
        assert!(self.private, "Python copies what the library indexes by");
        self.values.values()
    }

    /// As [`trusted`](Self::trusted), but with the bits viewed as another type of the same size.
    pub fn trusted_bits<N: Number>(&self) -> Result<Buffer<N>> {
        match self.dtype {
            DType::Bool => Ok(self.trusted::<bool>()?.reinterpret()),
            dtype => on_dtype!(dtype, T => Ok(self.trusted::<T>()?.reinterpret())),
        }
    }

    pub fn trusted_ids<I: Id>(arrays: &[Self]) -> Result<Vec<Buffer<I>>> {
        arrays.iter().map(Self::trusted).collect()
    }

    /// The array as a feature table. It need not be private, because the library only copies its
    /// rows.
    pub fn table(&self) -> Result<Features> {
        let row_shape = &self.shape[1..];
        let width = row_shape.iter().product();
        let table = match self.dtype {
            DType::Bool => Features::new(buffer::as_bools(self.bytes()), width),
            dtype => on_dtype!(dtype, T => Features::new(self.numbers::<T>()?, width)),
        };
        table?.held_as(&self.values).with_row_shape(row_shape)
    }

    /// The elements as the type that [`on_dtype`] gives.
    fn numbers<T: Number>(&self) -> Result<Buffer<T>> {
        match self.dtype {
            DType::Bool => Ok(self.bytes().reinterpret()),
            _ => self.values.values(),
        }
    }
}

fn parse_dtype(name: &str) -> PyResult<DType> {
    let found = DType::ALL.iter().find(|dtype| dtype.name() == name);
    found
        .copied()
        .ok_or_else(|| PyTypeError::new_err(format!("there is no element type {name}")))
}

#[pymethods]
#[allow(unsafe_code)]
impl Array {
    /// Borrows the bytes of an array on the host.
    #[staticmethod]
    fn from_buffer(
        memory: &Bound<'_, PyMemoryView>,
        dtype: &str,
        shape: Vec<usize>,
    ) -> PyResult<Self> {
        buffer::borrow(memory, parse_dtype(dtype)?, shape)
    }

    /// A private copy of a list of plain integers, if they fit the id type `dtype`.
    #[staticmethod]
    fn from_integers(values: &Bound<'_, PyList>, dtype: &str) -> Option<Self> {
        fn collect<T: Id + TryFrom<i64>>(values: &Bound<'_, PyList>) -> Option<Array> {
            let id = |it: Bound<'_, PyAny>| {
                it.cast_exact::<PyInt>()
                    .ok()?
                    .extract::<i64>()
                    .ok()?
                    .try_into()
                    .ok()
            };
            Some(Array::new(
                &values.iter().map(id).collect::<Option<Vec<T>>>()?.into(),
            ))
        }
        let array = match dtype {
            "int32" => collect::<i32>(values),
            "int64" => collect::<i64>(values),
            _ => None,
        };
        Some(Self {
            private: true,
            ..array?
        })
    }

    /// Borrows an array on the GPU of `backend`, after waiting for the work on the default stream.
    #[staticmethod]
    fn from_dlpack(capsule: &Bound<'_, PyCapsule>, name: &str, backend: Backend) -> PyResult<Self> {
        cuda::borrow(capsule, name, &backend)
    }

    #[pyo3(signature = (backend, *, versioned, copied, stream))]
    fn to_dlpack<'py>(
        &self,
        py: Python<'py>,
        backend: Backend,
        versioned: bool,
        copied: bool,
        stream: Option<usize>,
    ) -> PyResult<Bound<'py, PyCapsule>> {
        let export = dlpack::Export::new(self, backend, stream);
        export.into_capsule(py, versioned, copied)
    }

    unsafe fn __getbuffer__(
        this: Bound<'_, Self>,
        view: *mut pyo3::ffi::Py_buffer,
        flags: c_int,
    ) -> PyResult<()> {
        // SAFETY: Python passes a view to fill.
        unsafe { buffer::lend(&this, view, flags) }
    }

    #[getter]
    fn dtype(&self) -> &'static str {
        self.dtype.name()
    }

    /// The number of the array's GPU, or `None` on the host.
    #[getter]
    fn cuda(&self) -> Option<usize> {
        match self.values.location() {
            Location::Cuda(number) => Some(number),
            _ => None,
        }
    }

    /// A private copy as `dtype`, in the memory of `backend`.
    fn copy(&self, py: Python<'_>, name: String, dtype: &str, backend: Backend) -> PyResult<Self> {
        let (array, dtype) = (self.clone(), parse_dtype(dtype)?);
        run(py, self.len(), move || {
            let _reading = array.values.read()?;
            copy::private(&array, &name, dtype, &backend)
        })
    }

    /// This array if it is on the host, and otherwise a copy on the host.
    fn download(&self, py: Python<'_>) -> PyResult<Self> {
        let (array, size) = (self.clone(), self.cuda().map_or(0, |_| self.len()));
        run(py, size, move || {
            let values = array.values.download()?;
            Ok(Self { values, ..array })
        })
    }

    /// The same elements under a new loan. If `storage` is given, `end_loans` for that storage ends
    /// the loan.
    fn lent(&self, py: Python<'_>, storage: Option<usize>) -> Self {
        let values = self.values.clone().on_loan(Some(loans::new(py, storage)));
        Self {
            values,
            ..self.clone()
        }
    }

    /// Whether the library may still read the array, which it may not once the array's loan has
    /// ended.
    #[getter]
    fn is_readable(&self) -> bool {
        self.values.loan().is_none_or(|loan| loan.is_open())
    }

    /// Ends the array's loan, so that workers leave the array out of their batches.
    fn end_loan(&self, py: Python<'_>) {
        py.detach(|| self.values.loan().map(|loan| loan.end()));
    }

    /// Gathers these `rows` of the array, in the memory of `backend`.
    fn select_rows(&self, py: Python<'_>, rows: Self, backend: Backend) -> PyResult<Self> {
        let table = self.table().map_err(exception)?;
        run(py, rows.len().saturating_mul(table.width()), move || {
            let selected = on_backend!(backend, backend => match rows.dtype {
                DType::I32 => table.select_rows(backend, rows.numbers::<i32>()?),
                _ => table.select_rows(backend, rows.numbers::<i64>()?),
            });
            Ok(Self::of_table(&selected?))
        })
    }

    /// As `select_rows` on the CPU, but the result is written to `memory`.
    fn select_rows_into(
        &self,
        rows: &Self,
        memory: &Bound<'_, PyMemoryView>,
        backend: &Backend,
    ) -> PyResult<()> {
        #[allow(irrefutable_let_patterns, reason = "only Linux has another backend")]
        let Chosen::Cpu(cpu) = &backend.0 else {
            unreachable!("Python pins only batches on the CPU");
        };
        let gather = |into: &mut [u8]| match rows.dtype {
            DType::I32 => tables::gather_into(cpu, &self.table()?, &rows.numbers::<i32>()?, into),
            _ => tables::gather_into(cpu, &self.table()?, &rows.numbers::<i64>()?, into),
        };
        buffer::fill(memory, gather)?.map_err(exception)
    }

    /// This table as the GPU of `backend` reads it, with an empty cache of its own. Unless
    /// `may_pin`, it is staged if it is not pinned yet.
    fn pinned(&self, py: Python<'_>, backend: Backend, may_pin: bool) -> PyResult<Self> {
        let table = self.table().map_err(exception)?;
        let how = if may_pin {
            Pinning::InPlace
        } else {
            Pinning::Existing
        };
        run(py, self.len(), move || {
            let table =
                on_backend!(backend, it => table.pinned_for(&mut it.queue(Cores::One)?, how));
            Ok(Self::of_table(&table.with_own_cache()))
        })
    }

    /// Caches these `rows`, which come from `Graph.hot_nodes`, in place of any others.
    fn fill_cache(&self, py: Python<'_>, rows: Self, backend: Backend) -> PyResult<()> {
        let table = self.table().map_err(exception)?;
        run(py, LONG, move || {
            let rows = rows.numbers()?;
            on_backend!(backend, it => table.fill_cache(&mut it.queue(Cores::All)?, &rows))
        })
    }

    fn clear_cache(&self) {
        self.values.clear_cache();
    }

    fn access(&self) -> PyResult<tables::Access> {
        Ok(self.table().map_err(exception)?.access().into())
    }

    #[getter]
    fn row_bytes(&self) -> usize {
        self.shape[1..].iter().product::<usize>() * self.dtype.size()
    }

    /// Fails unless a hop can be reduced to this table.
    fn check_reducible(&self, name: &str) -> PyResult<()> {
        let reducer = self.table().and_then(|it| it.reducer(Reduction::Sum));
        reducer.map(drop).map_err(|error| exception(error.at(name)))
    }

    /// Fails if these ids look like a mask, with a 0 or a 1 for each of `count` `things`. They must
    /// be a private copy on the host.
    fn refuse_mask(&self, name: &str, count: usize, things: &str) -> PyResult<()> {
        let checked = || {
            on_dtype!(self.dtype, T => {
                let ids = self.numbers::<T>()?;
                check::not_a_mask(name, ids.host().iter().map(|id| id.bits()), count, things)
            })
        };
        checked().map_err(exception)
    }

    /// Whether the array shares memory with one of the `others`.
    fn overlaps(&self, others: Vec<PyRef<'_, Self>>) -> bool {
        let span = |array: &Self| {
            let start = array.bytes().as_ptr().addr();
            (start, start + array.bytes().len())
        };
        let (start, end) = span(self);
        let mut spans = others.iter().map(|other| span(other));
        spans.any(|(other_start, other_end)| start < other_end && other_start < end)
    }

    /// One row of an array with two dimensions.
    fn row(&self, row: usize) -> PyResult<Self> {
        let slice = || {
            ensure!(self.shape.len() == 2, Shape, "only a matrix has rows");
            let (width, dtype) = (self.shape[1], self.dtype);
            let span = row * width..(row + 1) * width;
            let mut row = on_dtype!(dtype, T => Self::new(&self.numbers::<T>()?.slice(span)?));
            row.values = row.values.on_loan(self.values.loan().cloned());
            Ok(row.viewed(dtype, vec![width]))
        };
        slice().map_err(exception)
    }
}
