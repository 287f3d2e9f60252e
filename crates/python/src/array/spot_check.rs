//! Notices writes that bypass a tensor's version counter, by remembering a few of its rows.
//!
//! Such writes come from `tensor.data`, NumPy views, fused optimizers and other processes. They
//! nearly always change either the whole table or the rows of the batch that was just trained on.
//! So a third of the remembered rows are spread over the table, a third are the first rows of the
//! last batch, which are its seeds, and a third are spread over that batch.

use std::sync::{Mutex, PoisonError};

use graph_sampling::{Id, Result};
use pyo3::prelude::*;

use super::{Array, DType};
use crate::backend::{Backend, on_backend};
use crate::call::exception;

/// A check reads at most this many rows, and fewer if they exceed this many bytes.
const MOST_ROWS: usize = 18;
const MOST_BYTES: usize = 24_000;

#[pyclass(frozen, module = "graph_sampling._native")]
pub struct SpotCheck {
    /// It is on the host.
    table: Array,
    backend: Backend,
    /// The remembered rows, and their bytes unless the table's loan had ended.
    remembered: Mutex<(Vec<u64>, Option<Vec<u8>>)>,
}

#[pymethods]
impl SpotCheck {
    #[new]
    fn new(table: Array, backend: Backend) -> Self {
        let check = Self {
            table,
            backend,
            remembered: Mutex::default(),
        };
        check.remember(&[]);
        check
    }

    /// Whether the remembered rows are unchanged. It then remembers rows of the batch that is about
    /// to be handed out, whose row ids are `next_ids`, if there is one.
    fn passes(&self, py: Python<'_>, next_ids: Option<&Array>) -> PyResult<bool> {
        let pick = || match next_ids {
            None => Ok(Vec::new()),
            Some(ids) if ids.dtype == DType::I32 => self.pick::<i32>(ids),
            Some(ids) => self.pick::<i64>(ids),
        };
        // Only a GPU can keep us waiting. Releasing the GIL would take longer than the host's work.
        let rows = match next_ids.and_then(Array::cuda) {
            Some(_) => py.detach(pick),
            None => pick(),
        };
        let (rows, before) = self.remember(&rows.map_err(exception)?);
        Ok(before.is_some() && before == self.read(&rows))
    }
}

impl SpotCheck {
    fn row_bytes(&self) -> usize {
        self.table.bytes().len() / self.table.shape[0].max(1)
    }

    /// A third of the remembered rows.
    fn third(&self) -> usize {
        (MOST_ROWS.min(MOST_BYTES / self.row_bytes().max(1)) / 3).max(1)
    }

    /// Positions that are spread over `0..len`, from its end.
    fn spread(&self, len: usize) -> impl Iterator<Item = u64> + use<> {
        (0..len as u64).rev().step_by(len / self.third() + 1)
    }

    /// The first few of a batch's `ids`, and a few that are spread over them.
    fn pick<I: Id>(&self, ids: &Array) -> Result<Vec<u64>> {
        let first = 0..self.third().min(ids.len()) as u64;
        let positions = Vec::from_iter(first.chain(self.spread(ids.len())));
        if ids.cuda().is_none() {
            let ids = ids.numbers::<I>()?;
            let id_at = |at: u64| ids.host()[at as usize].bits();
            return Ok(positions.into_iter().map(id_at).collect());
        }
        let table = ids.table()?;
        let picked = on_backend!(&self.backend, backend => table.select_rows(backend, positions))?;
        let picked = picked.values::<I>()?.download()?;
        Ok(picked.host().iter().map(|id| id.bits()).collect())
    }

    /// Remembers rows of the table and those of a batch. Returns what was remembered before.
    fn remember(&self, batch_rows: &[u64]) -> (Vec<u64>, Option<Vec<u8>>) {
        let table_rows = self.spread(self.table.shape[0]);
        let rows = Vec::from_iter(table_rows.chain(batch_rows.iter().copied()));
        let contents = self.read(&rows);
        let mut remembered = self
            .remembered
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        std::mem::replace(&mut remembered, (rows, contents))
    }

    fn read(&self, rows: &[u64]) -> Option<Vec<u8>> {
        let _reading = self.table.values.read().ok()?;
        let (bytes, size) = (self.table.bytes().host(), self.row_bytes());
        let rows = rows
            .iter()
            .map(|&row| &bytes[row as usize * size..][..size]);
        Some(Vec::from_iter(rows).concat())
    }
}
