//! Lets the ranks of a sharded graph talk through the Python half's `Channel`.

use graph_core::host::HostMemory;
use graph_core::{Buffer, Result, error};
use pyo3::prelude::*;

use crate::array::Array;

#[derive(Debug, FromPyObject)]
pub struct Transport(Py<PyAny>, usize, usize);

impl graph_ops::Transport for Transport {
    fn place(&self) -> (usize, usize) {
        (self.1, self.2)
    }

    fn exchange(&self, words: Buffer<u64>, counts: &[usize]) -> Result<(Buffer<u64>, Vec<usize>)> {
        // The channel keeps its own exception, and raises it in place of this one.
        let failed = |cause| error!(Backend, "an exchange has failed: {cause}");
        let announce = |py: Python<'_>| self.0.call_method1(py, "announce", (counts,))?.extract(py);
        let arriving: Vec<usize> = Python::attach(announce).map_err(failed)?;
        let room = Buffer::from(HostMemory::zeroed(arriving.iter().sum())?);
        let arguments = (
            Array::signed(&words),
            counts,
            Array::signed(&room),
            &arriving,
        );
        Python::attach(|py| self.0.call_method1(py, "move", arguments).map(drop))
            .map_err(failed)?;
        Ok((room, arriving))
    }
}
