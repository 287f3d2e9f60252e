//! Borrows GPU tensors from other libraries through DLPack, after waiting for the work that they
//! have queued.
#![allow(unsafe_code)]

use dlpk::sys::{DLDeviceType, DLTensor};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

use super::{Array, DType, dlpack, on_dtype};
use crate::backend::{Backend, Chosen};
use crate::call::{LONG, run};

/// Borrows the tensor in a capsule that was made for the legacy default stream.
///
/// The capsule is held rather than consumed, so its destructor frees the tensor. That runs with the
/// GIL, which the producer's deleter may need and a loader's worker must never wait for.
pub fn borrow(capsule: &Bound<'_, PyCapsule>, name: &str, backend: &Backend) -> PyResult<Array> {
    let refuse = |why: &str| PyValueError::new_err(format!("{name} {why}"));
    // A managed tensor starts with the tensor.
    let tensor = capsule.pointer_checked(Some(dlpack::LEGACY))?;
    let tensor = tensor.cast::<DLTensor>().as_ptr();
    // SAFETY: a capsule of that name holds a tensor. Its enums may have values that ours lack, so
    // they are read as numbers first.
    let (device, [code, bits, lanes @ ..]) = unsafe {
        let device = (&raw const (*tensor).device).cast::<[i32; 2]>().read();
        (
            device,
            (&raw const (*tensor).dtype).cast::<[u8; 4]>().read(),
        )
    };
    let cuda = match &backend.0 {
        Chosen::Cuda(cuda, number) if device == [DLDeviceType::kDLCUDA as i32, *number as i32] => {
            cuda.clone()
        }
        _ => return Err(refuse("is not on the device that it claims")),
    };
    let is_it = |dtype: &&DType| {
        (dlpack::code(**dtype) as u8, 8 * dtype.size() as u8) == (code, bits)
            && u16::from_ne_bytes(lanes) == 1
    };
    let Some(&dtype) = DType::ALL.iter().find(is_it) else {
        let message = format!("{name} holds no bools, integers or floats of 8 to 64 bits");
        return Err(PyTypeError::new_err(message));
    };
    // SAFETY: as above, and its enums are now known to be valid.
    let tensor = unsafe { &*tensor };
    if tensor.ndim < 1 {
        let message = format!("{name} must be an array, not a single value");
        return Err(PyTypeError::new_err(message));
    }
    // SAFETY: the shape, and the strides unless they are null, have `ndim` numbers.
    let per_axis = |list| unsafe { std::slice::from_raw_parts(list, tensor.ndim as usize) };
    let shape = per_axis(tensor.shape.cast_const());
    let len = shape.iter().product::<i64>() as usize;
    if len > 0 && !tensor.strides.is_null() {
        let (given, plain) = (per_axis(tensor.strides), dlpack::strides(shape));
        if (0..shape.len()).any(|axis| shape[axis] > 1 && given[axis] != plain[axis]) {
            return Err(refuse("is on a GPU, so it must be contiguous"));
        }
    }
    let address = tensor.data.addr() as u64 + tensor.byte_offset;
    if !address.is_multiple_of(dtype.size() as u64) {
        return Err(refuse("is on a GPU, so it must be aligned"));
    }
    let owner = capsule.clone().unbind();
    let array = on_dtype!(dtype, T => {
        // SAFETY: the capsule keeps these elements allocated, and the array is not private.
        let elements = unsafe { cuda.borrow::<T>(owner, address, len) };
        Array::new(&elements)
    });
    let array = array.viewed(dtype, shape.iter().map(|&len| len as usize).collect());
    run(capsule.py(), LONG, move || {
        cuda.wait_for_default_stream().map(|()| array)
    })
}
