//! Lets the ranks of a sharded graph talk through the Python half's `Channel`.

use graph_core::{Buffer, Error, List, Result, error};
use pyo3::prelude::*;

use crate::array::Array;

#[derive(FromPyObject)]
pub struct Transport(Py<PyAny>, usize, usize);

impl graph_ops::Transport for Transport {
    fn place(&self) -> (usize, usize) {
        (self.1, self.2)
    }

    fn announce(&self, counts: &[usize]) -> Result<Vec<usize>> {
        Python::attach(|py| self.0.call_method1(py, "announce", (counts,))?.extract(py))
            .map_err(failed)
    }

    fn deliver(
        &self,
        (sent, counts): (Buffer<u64>, &[usize]),
        (room, arriving): (List<u64>, &[usize]),
    ) -> Result<Buffer<u64>> {
        // The array keeps the memory alive, even if gloo writes to it after a timeout.
        let room = room.into_buffer(arriving.iter().sum());
        let arguments = (Array::signed(&sent), counts, Array::signed(&room), arriving);
        Python::attach(|py| self.0.call_method1(py, "deliver", arguments).map(drop))
            .map_err(failed)?;
        Ok(room)
    }
}

/// The channel keeps its own exception, and raises that in place of this error.
fn failed(cause: PyErr) -> Error {
    error!(Backend, "an exchange has failed: {cause}")
}
