//! Converts the driver's status codes to this library's errors.

use cust::error::CudaError;
use cust::sys::CUresult;
use graph_core::{Error, Result, error};

/// Turns a failed driver call into an error that says what was being done. `what` follows the word
/// "while" in the message, as in "while creating a stream".
pub trait ErrorContext<T> {
    fn error_context(self, what: impl std::fmt::Display) -> Result<T>;
}

impl ErrorContext<()> for CUresult {
    fn error_context(self, what: impl std::fmt::Display) -> Result<()> {
        match self {
            Self::CUDA_SUCCESS => Ok(()),
            _ => Err(failure(what, self as i32, &self)),
        }
    }
}

impl<T> ErrorContext<T> for Result<T, CudaError> {
    fn error_context(self, what: impl std::fmt::Display) -> Result<T> {
        self.map_err(|cause| failure(what, cause as i32, &cause))
    }
}

/// Builds the error for a status code. The code is named through `Debug`, because the `Display` of
/// `cust` panics when libcuda is NVIDIA's stub library.
fn failure(what: impl std::fmt::Display, code: i32, name: &dyn std::fmt::Debug) -> Error {
    let advice = match code {
        2 => return error!(Overflow, "out of device memory while {what}"),
        34 => ": libcuda.so.1 is the toolkit's stub, not a driver",
        100 => ": there is no CUDA device, or CUDA_VISIBLE_DEVICES hides it",
        803 => ": the driver's library and kernel module are of different releases",
        _ => "",
    };
    error!(Backend, "CUDA error {code} ({name:?}) while {what}{advice}")
}

/// Converts a raw status to the enum of `cust`. That enum lacks the codes that newer drivers added,
/// and holding one of them in it would be undefined behaviour, so they become `CUDA_ERROR_UNKNOWN`.
#[cfg(not(feature = "link-driver"))]
pub fn known_status(code: i32) -> CUresult {
    match code {
        0..=8
        | 34
        | 100..=102
        | 200..=202
        | 205..=224
        | 300..=304
        | 400
        | 401
        | 500
        | 600
        | 700..=705
        | 708..=720
        | 800..=809
        | 900..=911 => {
            // SAFETY: these are exactly the discriminants of that `repr(i32)` enum, apart from 999.
            unsafe { std::mem::transmute::<i32, CUresult>(code) }
        }
        _ => CUresult::CUDA_ERROR_UNKNOWN,
    }
}
