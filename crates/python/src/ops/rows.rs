//! Drawing from the rows of a matrix.

use graph_sampling::ops::{self, EdgeTypes, RowOptions};
use graph_sampling::{Fanout, Result};
use pyo3::prelude::*;

use crate::array::{Array, DType};
use crate::backend::{Backend, on_backend};
use crate::call::{LONG, run};
use crate::matrix::{Matrix, on_format, on_width};
use crate::sampler;

/// What all three ways of drawing are given.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Request {
    backend: Backend,
    matrix: Matrix,
    rows: Array,
    seed: u64,
    replace: bool,
    weights: Option<Array>,
    mask: Option<Array>,
}

impl Request {
    fn options(&self) -> Result<RowOptions> {
        let mut options = RowOptions::new().seed(self.seed).replace(self.replace);
        options = match &self.weights {
            Some(narrow) if narrow.element() == DType::F32 => {
                options.weights(narrow.trusted::<f32>()?)
            }
            Some(wide) => options.weights(wide.trusted::<f64>()?),
            None => options,
        };
        match &self.mask {
            Some(mask) => Ok(options.mask(mask.trusted()?)),
            None => Ok(options),
        }
    }
}

#[pyfunction]
pub fn sample_rows(py: Python<'_>, request: Request, fanout: i64) -> PyResult<Matrix> {
    let plain = request.matrix.is_csr && request.weights.is_none() && request.mask.is_none();
    let picks = usize::try_from(fanout).ok().filter(|_| plain);
    let size = picks.map_or(LONG, |picks| request.rows.len().saturating_mul(picks + 1));
    run(py, size, move || {
        let (fanout, options) = (Fanout::from_signed(fanout)?, request.options()?);
        on_format!(request.matrix, I, M => on_backend!(request.backend, backend => {
            let (matrix, rows) = (request.matrix.typed::<M>(), request.rows.trusted::<I>()?);
            ops::sample_rows(backend, matrix, rows, fanout, &options).map(Matrix::from)
        }))
    })
}

/// Without `num_types`, the `types` are offsets.
#[pyfunction]
pub fn sample_rows_by_type(
    py: Python<'_>,
    request: Request,
    types: Array,
    num_types: Option<usize>,
    sorted: bool,
    fanouts: Vec<i64>,
) -> PyResult<Matrix> {
    run(py, LONG, move || {
        let types = match num_types {
            Some(count) => EdgeTypes::new(types.trusted::<u64>()?, count),
            None => EdgeTypes::from_offsets(types.trusted()?),
        };
        let (types, fanouts) = (types.sorted(sorted), sampler::fanouts(&fanouts)?);
        let options = request.options()?;
        on_format!(request.matrix, I, M => on_backend!(request.backend, backend => {
            let (matrix, rows) = (request.matrix.typed::<M>(), request.rows.trusted::<I>()?);
            let picks = ops::sample_rows_by_type(backend, matrix, rows, &types, fanouts, &options);
            picks.map(Matrix::from)
        }))
    })
}

#[pyfunction]
pub fn sample_rows_by_tag(
    py: Python<'_>,
    request: Request,
    tag_offsets: Array,
    bias: Array,
    fanout: i64,
) -> PyResult<Matrix> {
    run(py, LONG, move || {
        let (fanout, options) = (Fanout::from_signed(fanout)?, request.options()?);
        let (offsets, bias) = (tag_offsets.trusted()?, bias.trusted::<f64>()?.to_vec()?);
        on_width!(request.matrix.is_wide(), I => on_backend!(request.backend, backend => {
            let (csr, rows) = (request.matrix.typed(), request.rows.trusted::<I>()?);
            let picks = ops::sample_rows_by_tag(backend, csr, rows, offsets, &bias, fanout, &options);
            picks.map(Matrix::from)
        }))
    })
}
