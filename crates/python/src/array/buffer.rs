//! Exchanges host memory with Python, in both directions, through the buffer protocol.
#![allow(unsafe_code)]

use std::ffi::c_int;
use std::ptr::NonNull;

use graph_core::Number;
use graph_sampling::Buffer;
use pyo3::buffer::PyBuffer;
use pyo3::exceptions::PyBufferError;
use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::PyMemoryView;

use super::{Array, DType, on_dtype};

/// Memory that is borrowed from Python. Any thread may drop this without the GIL, whereas dropping
/// a `PyBuffer` would wait for the GIL.
struct Borrowed<T> {
    // Invariant: the elements are aligned, and stay exported for as long as `_view` is alive, which
    // nothing else holds. PyTorch can free exported memory regardless. But such arrays are read
    // under a `Loan`, which is ended before the memory is freed.
    elements: NonNull<[T]>,
    _view: Py<PyMemoryView>,
}

// SAFETY: it is a shared slice of plain numbers and a reference that any thread may hold.
unsafe impl<T: Number> Send for Borrowed<T> {}
// SAFETY: as above.
unsafe impl<T: Number> Sync for Borrowed<T> {}

impl<T> AsRef<[T]> for Borrowed<T> {
    fn as_ref(&self) -> &[T] {
        // SAFETY: the invariant. Python may write meanwhile, so the elements are only ever copied:
        // `Array::trusted` refuses them, and any bits are a valid number.
        unsafe { self.elements.as_ref() }
    }
}

pub fn borrow(
    memory: &Bound<'_, PyMemoryView>,
    dtype: DType,
    shape: Vec<usize>,
) -> PyResult<Array> {
    let view = PyMemoryView::from(memory)?;
    let bytes = PyBuffer::<u8>::get(&view)?;
    let (start, len) = (bytes.buf_ptr(), shape.iter().product::<usize>());
    let aligned = len == 0 || start.addr().is_multiple_of(dtype.size());
    if !(bytes.is_c_contiguous() && aligned && bytes.len_bytes() == len * dtype.size()) {
        return Err(PyBufferError::new_err("the memory is not that array's"));
    }
    let array = on_dtype!(dtype, T => {
        let start = NonNull::new(start.cast::<T>()).filter(|_| len > 0);
        Array::new(&Buffer::from_owner(Borrowed {
            elements: NonNull::slice_from_raw_parts(start.unwrap_or(NonNull::dangling()), len),
            _view: view.unbind(),
        }))
    });
    Ok(array.viewed(dtype, shape))
}

/// Calls `write` with the bytes of `memory`, without the GIL. They must be new, so that no other
/// thread has them.
pub fn fill<T: Send>(
    memory: &Bound<'_, PyMemoryView>,
    write: impl FnOnce(&mut [u8]) -> T + Send,
) -> PyResult<T> {
    let exported = PyBuffer::<u8>::get(memory)?;
    if exported.readonly() || !exported.is_c_contiguous() {
        return Err(PyBufferError::new_err("the memory cannot be written"));
    }
    let start = NonNull::new(exported.buf_ptr().cast()).unwrap_or(NonNull::dangling());
    // SAFETY: the bytes are writable, and stay exported until this function returns.
    let bytes = unsafe { NonNull::slice_from_raw_parts(start, exported.len_bytes()).as_mut() };
    Ok(memory.py().detach(|| write(bytes)))
}

/// Views as `bool` the bytes of a Python array of bools, which may hold any value. The result must
/// either be a feature table, whose rows are only copied as bytes, or hold only 0 and 1.
pub fn as_bools(bytes: &Buffer<u8>) -> Buffer<bool> {
    // SAFETY: the library reads no element of a table as a `bool`, and a mask is a checked copy.
    unsafe { bytes.reinterpret_unchecked() }
}

/// Lends the bytes of `array`, to be read and written.
///
/// # Safety
///
/// `view` must be valid for writes.
pub unsafe fn lend(
    array: &Bound<'_, Array>,
    view: *mut ffi::Py_buffer,
    flags: c_int,
) -> PyResult<()> {
    let bytes = array.get().bytes();
    if bytes.device_ptr().is_some() {
        return Err(PyBufferError::new_err("the array is on a GPU"));
    }
    let (start, len) = (bytes.as_ptr().cast_mut().cast(), bytes.len() as isize);
    // SAFETY: the view holds `array`, and so its memory. Python lets users write only to results,
    // which the library made in writable memory and no longer relies on.
    match unsafe { ffi::PyBuffer_FillInfo(view, array.as_ptr(), start, len, 0, flags) } {
        0 => Ok(()),
        _ => Err(PyErr::fetch(array.py())),
    }
}
