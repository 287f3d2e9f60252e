//! Exports arrays to other libraries through DLPack.
#![allow(unsafe_code)]

use std::ffi::{CStr, c_void};
use std::ptr::{NonNull, null_mut};

use dlpk::sys::{self, DLDataTypeCode, DLDeviceType, DLManagedTensor, DLManagedTensorVersioned};
use graph_sampling::Buffer;
use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

use super::{Array, DType};
use crate::backend::Backend;

pub const LEGACY: &CStr = c"dltensor";
const VERSIONED: &CStr = c"dltensor_versioned";

pub fn code(dtype: DType) -> DLDataTypeCode {
    match dtype {
        DType::Bool => DLDataTypeCode::kDLBool,
        DType::I8 | DType::I16 | DType::I32 | DType::I64 => DLDataTypeCode::kDLInt,
        DType::U8 | DType::U16 | DType::U32 | DType::U64 => DLDataTypeCode::kDLUInt,
        DType::F16 | DType::F32 | DType::F64 => DLDataTypeCode::kDLFloat,
        DType::Bf16 => DLDataTypeCode::kDLBfloat,
    }
}

/// The strides of a contiguous array, in elements.
pub fn strides(shape: &[i64]) -> Vec<i64> {
    let stride = |axis: usize| shape[axis + 1..].iter().product();
    (0..shape.len()).map(stride).collect()
}

/// The memory and the description of an exported tensor, which live until the consumer calls the
/// deleter.
pub struct Export {
    bytes: Buffer<u8>,
    dtype: DType,
    cuda: Option<usize>,
    shape: Vec<i64>,
    strides: Vec<i64>,
    backend: Backend,
    stream: Option<usize>,
}

impl Export {
    pub fn new(array: &Array, backend: Backend, stream: Option<usize>) -> Self {
        let shape: Vec<i64> = array.shape.iter().map(|&len| len as i64).collect();
        Self {
            bytes: array.bytes().clone(),
            dtype: array.dtype,
            cuda: array.cuda(),
            strides: strides(&shape),
            shape,
            backend,
            stream,
        }
    }

    pub fn into_capsule(
        mut self,
        py: Python<'_>,
        versioned: bool,
        copied: bool,
    ) -> PyResult<Bound<'_, PyCapsule>> {
        let dl_tensor = self.describe();
        let manager_ctx = Box::into_raw(Box::new(self)).cast();
        let (managed, name) = if versioned {
            let managed = DLManagedTensorVersioned {
                version: sys::DLPackVersion { major: 1, minor: 0 },
                manager_ctx,
                deleter: Some(delete_versioned),
                flags: u64::from(copied) * sys::DLPACK_FLAG_BITMASK_IS_COPIED,
                dl_tensor,
            };
            (leak(managed), VERSIONED)
        } else {
            let managed = DLManagedTensor {
                dl_tensor,
                manager_ctx,
                deleter: Some(delete_legacy),
            };
            (leak(managed), LEGACY)
        };
        // SAFETY: the pointer is what the name says, and stays valid until its deleter is called.
        unsafe { PyCapsule::new_with_pointer_and_destructor(py, managed, name, Some(destroy)) }
    }

    fn describe(&mut self) -> sys::DLTensor {
        let (device_type, device_id) = match self.cuda {
            Some(number) => (DLDeviceType::kDLCUDA, number as i32),
            None => (DLDeviceType::kDLCPU, 0),
        };
        sys::DLTensor {
            data: match self.bytes.is_empty() {
                true => null_mut(),
                false => self.bytes.as_ptr().cast_mut().cast(),
            },
            device: sys::DLDevice {
                device_type,
                device_id,
            },
            ndim: self.shape.len() as i32,
            dtype: sys::DLDataType {
                code: code(self.dtype),
                bits: 8 * self.dtype.size() as u8,
                lanes: 1,
            },
            shape: self.shape.as_mut_ptr(),
            strides: self.strides.as_mut_ptr(),
            byte_offset: 0,
        }
    }
}

fn leak<T>(value: T) -> NonNull<c_void> {
    NonNull::from(Box::leak(Box::new(value))).cast()
}

/// # Safety
///
/// `context` must come from [`Export::into_capsule`], and not be used again.
unsafe fn dropexport(context: *mut c_void) {
    // SAFETY: the caller's promise.
    let export = unsafe { Box::from_raw(context.cast::<Export>()) };
    super::deferred_drop::drop_when_idle(&export.backend, export.bytes, export.stream);
}

unsafe extern "C" fn delete_legacy(managed: *mut DLManagedTensor) {
    // SAFETY: DLPack calls a deleter once, with the tensor that `into_capsule` leaked.
    unsafe { dropexport(Box::from_raw(managed).manager_ctx) }
}

unsafe extern "C" fn delete_versioned(managed: *mut DLManagedTensorVersioned) {
    // SAFETY: as above.
    unsafe { dropexport(Box::from_raw(managed).manager_ctx) }
}

/// The capsule's destructor. A consumer renames a capsule when it takes the tensor, so a capsule
/// that still has its first name was never consumed, and its tensor is freed here.
unsafe extern "C" fn destroy(capsule: *mut ffi::PyObject) {
    // SAFETY: Python passes a capsule from `into_capsule`, whose name says what it points to.
    unsafe {
        let named = |name: &CStr| {
            let is_named = ffi::PyCapsule_IsValid(capsule, name.as_ptr()) != 0;
            is_named.then(|| ffi::PyCapsule_GetPointer(capsule, name.as_ptr()))
        };
        if let Some(managed) = named(LEGACY) {
            delete_legacy(managed.cast());
        } else if let Some(managed) = named(VERSIONED) {
            delete_versioned(managed.cast());
        }
    }
}
