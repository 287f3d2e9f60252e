//! Joining, cutting and reordering matrices.

use graph_sampling::ops;
use pyo3::prelude::*;

use crate::array::Array;
use crate::backend::{Backend, on_backend};
use crate::call::run;
use crate::matrix::{Matrix, on_format, on_width};

/// There is at least one part.
#[pyfunction]
pub fn disjoint_union(py: Python<'_>, backend: Backend, parts: Vec<Matrix>) -> PyResult<Matrix> {
    run(py, Matrix::total_size(&parts), move || {
        on_format!(parts[0], I, M => on_backend!(backend, backend => {
            ops::disjoint_union(backend, parts.iter().map(Matrix::typed::<M>)).map(Matrix::from)
        }))
    })
}

/// The ranges are those of the entries, the rows and the columns.
#[pyfunction]
pub fn slice(
    py: Python<'_>,
    backend: Backend,
    matrix: Matrix,
    ranges: [(usize, usize); 3],
) -> PyResult<Matrix> {
    let [entries, rows, columns] = ranges.map(|(start, end)| start..end);
    run(py, entries.len().max(rows.len()), move || {
        on_format!(matrix, I, M => on_backend!(backend, backend => {
            ops::slice(backend, matrix.typed::<M>(), entries, rows, columns).map(Matrix::from)
        }))
    })
}

#[pyfunction]
pub fn partition(
    py: Python<'_>,
    backend: Backend,
    matrix: Matrix,
    offsets: [Vec<usize>; 3],
) -> PyResult<Vec<Matrix>> {
    let [entries, rows, columns] = offsets;
    run(py, matrix.size().max(entries.len()), move || {
        on_format!(matrix, I, M => on_backend!(backend, backend => {
            let parts = ops::partition(backend, matrix.typed::<M>(), &entries, &rows, &columns)?;
            Ok(parts.into_iter().map(Matrix::from).collect())
        }))
    })
}

/// The matrix in the other format.
#[pyfunction]
pub fn convert(py: Python<'_>, backend: Backend, matrix: Matrix) -> PyResult<Matrix> {
    run(py, matrix.size(), move || {
        on_width!(matrix.is_wide(), I => on_backend!(backend, backend => match matrix.is_csr {
            true => ops::csr_to_coo::<I>(backend, matrix.typed()).map(Matrix::from),
            false => ops::coo_to_csr::<I>(backend, matrix.typed()).map(Matrix::from),
        }))
    })
}

#[pyfunction]
pub fn transpose(py: Python<'_>, backend: Backend, matrix: Matrix) -> PyResult<Matrix> {
    run(py, matrix.size(), move || {
        on_format!(matrix, I, M => on_backend!(backend, backend => {
            ops::transpose(backend, matrix.typed::<M>()).map(Matrix::from)
        }))
    })
}

/// The sorted matrix and its tag offsets.
#[pyfunction]
pub fn sort_by_tag(
    py: Python<'_>,
    backend: Backend,
    csr: Matrix,
    tags: Array,
    num_tags: usize,
) -> PyResult<(Matrix, Array)> {
    let size = csr.size().saturating_mul(num_tags.max(1));
    run(py, size, move || {
        on_width!(csr.is_wide(), I => on_backend!(backend, backend => {
            let tags = tags.trusted::<u32>()?;
            let sorted = ops::sort_by_tag::<I, u32>(backend, csr.typed(), tags, num_tags)?;
            Ok((sorted.matrix().clone().into(), Array::signed(sorted.tag_offsets())))
        }))
    })
}
