//! Sparse matrices of either format and id width.

use std::any::Any;
use std::sync::Arc;

use graph_sampling::{Coo, Csr, Id, Result};
use pyo3::prelude::*;

use crate::array::{Array, DType};
use crate::backend::{Backend, on_backend};
use crate::call::run;

/// Rows or offsets, columns, and edge ids.
type Arrays = (Array, Array, Option<Array>);

#[pyclass(frozen, from_py_object, module = "graph_sampling._native")]
#[derive(Clone)]
pub struct Matrix {
    typed: Arc<dyn Any + Send + Sync>,
    arrays: Arrays,
    pub is_csr: bool,
    #[pyo3(get)]
    shape: (usize, usize),
    /// By row, and by column within a row.
    #[pyo3(get)]
    sorted: (bool, bool),
}

/// Evaluates `$body` with `$I` as the id type, which is `$wide` or not.
macro_rules! on_width {
    ($wide:expr, $I:ident => $body:expr) => {
        if $wide {
            type $I = i64;
            $body
        } else {
            type $I = i32;
            $body
        }
    };
}
pub(crate) use on_width;

/// Evaluates `$body` with `$I` as the id type of a matrix, and `$M` as its own type.
macro_rules! on_format {
    ($matrix:expr, $I:ident, $M:ident => $body:expr) => {
        $crate::matrix::on_width!($matrix.is_wide(), $I => if $matrix.is_csr {
            type $M = graph_sampling::Csr<$I>;
            $body
        } else {
            type $M = graph_sampling::Coo<$I>;
            $body
        })
    };
}
pub(crate) use on_format;

impl Matrix {
    /// The matrix as the type that Python has made sure it is.
    pub fn typed<M: 'static>(&self) -> &M {
        let matrix = self.typed.downcast_ref();
        matrix.expect("Python gives every matrix of a call the format and width that it needs")
    }

    pub fn is_wide(&self) -> bool {
        self.arrays.1.element() == DType::I64
    }

    /// How much work a pass over it is.
    pub fn size(&self) -> usize {
        let (rows, columns) = self.shape;
        self.arrays.1.len().max(rows).max(columns)
    }

    pub fn total_size<'a>(matrices: impl IntoIterator<Item = &'a Self>) -> usize {
        let sizes = matrices.into_iter().map(Self::size);
        sizes.fold(0, usize::saturating_add)
    }
}

impl<I: Id> From<Coo<I>> for Matrix {
    fn from(coo: Coo<I>) -> Self {
        let edge_ids = coo.edge_ids().map(Array::signed);
        Self {
            arrays: (Array::new(coo.rows()), Array::new(coo.columns()), edge_ids),
            is_csr: false,
            shape: (coo.num_rows(), coo.num_columns()),
            sorted: (coo.rows_sorted(), coo.columns_sorted()),
            typed: Arc::new(coo),
        }
    }
}

impl<I: Id> From<Csr<I>> for Matrix {
    fn from(csr: Csr<I>) -> Self {
        let (offsets, edge_ids) = (Array::signed(csr.offsets()), csr.edge_ids());
        Self {
            arrays: (
                offsets,
                Array::new(csr.columns()),
                edge_ids.map(Array::signed),
            ),
            is_csr: true,
            shape: (csr.num_rows(), csr.num_columns()),
            sorted: (true, csr.columns_sorted()),
            typed: Arc::new(csr),
        }
    }
}

#[pymethods]
impl Matrix {
    #[new]
    fn new(
        py: Python<'_>,
        backend: Backend,
        is_csr: bool,
        shape: (usize, usize),
        arrays: Arrays,
        sorted: (bool, bool),
    ) -> PyResult<Self> {
        let size = arrays.0.len().max(arrays.1.len());
        run(py, size, move || {
            on_width!(arrays.1.element() == DType::I64, I => on_backend!(backend, backend => {
                match is_csr {
                    true => csr::<I>(backend, shape, &arrays, sorted.1).map(Self::from),
                    false => coo::<I>(backend, shape, &arrays, sorted).map(Self::from),
                }
            }))
        })
    }

    fn arrays(&self) -> Arrays {
        self.arrays.clone()
    }
}

fn coo<I: Id>(
    backend: &impl graph_sampling::Backend,
    shape: (usize, usize),
    (rows, columns, edge_ids): &Arrays,
    sorted: (bool, bool),
) -> Result<Coo<I>> {
    let mut coo = Coo::new(backend, shape, rows.trusted()?, columns.trusted()?)?;
    if let Some(edge_ids) = edge_ids {
        coo = coo.with_edge_ids(backend, edge_ids.trusted::<i64>()?)?;
    }
    match sorted {
        (_, true) => coo.declare_columns_sorted(backend),
        (true, false) => coo.declare_rows_sorted(backend),
        (false, false) => Ok(coo),
    }
}

fn csr<I: Id>(
    backend: &impl graph_sampling::Backend,
    shape: (usize, usize),
    (offsets, columns, edge_ids): &Arrays,
    columns_sorted: bool,
) -> Result<Csr<I>> {
    let mut csr = Csr::new(
        backend,
        shape,
        offsets.trusted::<i64>()?,
        columns.trusted()?,
    )?;
    if let Some(edge_ids) = edge_ids {
        csr = csr.with_edge_ids(backend, edge_ids.trusted::<i64>()?)?;
    }
    match columns_sorted {
        true => csr.declare_columns_sorted(backend),
        false => Ok(csr),
    }
}
