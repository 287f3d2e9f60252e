//! Converts the driver's status codes to this library's errors.

use std::ffi::{CStr, c_char, c_int};
use std::fmt::Display;

use cust::error::CudaError;
use cust::sys::CUresult;
use graph_core::{Error, Result, error};

#[cfg(not(feature = "link-driver"))]
use super::lazy::{error_name, true_code};

const OUT_OF_MEMORY: c_int = 2;

/// Turns a failed driver call into an error that says what was being done. `what` follows the word
/// "while" in the message, as in "while creating a stream".
pub trait ErrorContext<T> {
    fn error_context(self, what: impl Display) -> Result<T>;
}

impl ErrorContext<()> for CUresult {
    fn error_context(self, what: impl Display) -> Result<()> {
        match self {
            Self::CUDA_SUCCESS => Ok(()),
            _ => Err(failure(what, self as c_int)),
        }
    }
}

impl<T> ErrorContext<T> for Result<T, CudaError> {
    fn error_context(self, what: impl Display) -> Result<T> {
        self.map_err(|cause| failure(what, cause as c_int))
    }
}

/// As [`ErrorContext`], for a call that pins host memory.
pub trait HostErrorContext {
    fn host_error_context(self, what: impl Display) -> Result<()>;
}

impl HostErrorContext for CUresult {
    fn host_error_context(self, what: impl Display) -> Result<()> {
        match self as c_int {
            OUT_OF_MEMORY => Err(error!(Overflow, "out of pinned host memory while {what}")),
            _ => self.error_context(what),
        }
    }
}

fn failure(what: impl Display, code: c_int) -> Error {
    let code = true_code(code);
    let advice = match code {
        OUT_OF_MEMORY => return Error::device_full(format_args!(" while {what}")),
        34 => ": libcuda.so.1 is the toolkit's stub, not a driver",
        46 => ": the GPU may be in exclusive mode, and in use by another process",
        100 => ": there is no CUDA device, or CUDA_VISIBLE_DEVICES hides it",
        803 => ": the driver's library and kernel module are of different releases",
        _ => "",
    };
    let name = name(code).map_or(String::new(), |name| format!(" ({name})"));
    error!(Backend, "CUDA error {code}{name} while {what}{advice}")
}

/// The driver's name for a status. NVIDIA's stub library has none.
fn name(code: c_int) -> Option<String> {
    let mut name: *const c_char = std::ptr::null();
    // SAFETY: the call writes one pointer to a live local variable.
    unsafe { error_name(code, &mut name) };
    // SAFETY: unless it is null, that points to a static string.
    (!name.is_null()).then(|| unsafe { CStr::from_ptr(name) }.to_string_lossy().into())
}

#[cfg(feature = "link-driver")]
#[allow(
    clashing_extern_declarations,
    reason = "the enum of `cust` lacks newer codes"
)]
unsafe extern "C" {
    #[link_name = "cuGetErrorName"]
    fn error_name(code: c_int, name: *mut *const c_char) -> c_int;
}

#[cfg(feature = "link-driver")]
fn true_code(code: c_int) -> c_int {
    code
}
