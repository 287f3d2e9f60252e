//! Defines the driver functions that this crate and `cust` call. Each one forwards to
//! the driver's library, which is loaded on first use. A program therefore builds without a CUDA
//! toolkit and starts without a driver.
#![allow(non_snake_case)]

use std::cell::Cell;
use std::ffi::{c_char, c_int, c_uint, c_void};
use std::sync::LazyLock;

use cust::sys::{
    self, CUcontext, CUdevice, CUdevice_attribute, CUdeviceptr, CUevent, CUfunction, CUjit_option,
    CUmodule, CUresult, CUstream, CUstreamCaptureMode, CUstreamCaptureStatus,
};
use graph_core::{Result, ensure, error};
use libloading::Library;

const LIBRARY: &str = cfg_select! {
    windows => "nvcuda.dll",
    _ => "libcuda.so.1",
};

static DRIVER: LazyLock<Result<Library>> = LazyLock::new(|| {
    ensure!(
        !cfg!(target_os = "macos"),
        Backend,
        "there is no CUDA driver for macOS: use the CPU backend"
    );
    // SAFETY: NVIDIA's library is made to be loaded at run time, and is never unloaded.
    unsafe { Library::new(LIBRARY) }.map_err(|cause| {
        let detail =
            std::error::Error::source(&cause).map_or(cause.to_string(), ToString::to_string);
        error!(
            Backend,
            "no CUDA driver was found ({detail}): install NVIDIA's driver, or use the CPU backend"
        )
    })
});

/// Fails unless the driver can be loaded.
pub fn load() -> Result<()> {
    DRIVER.as_ref().map(drop).map_err(Clone::clone)
}

thread_local! {
    /// What the last call that failed on this thread returned.
    static LAST_FAILURE: Cell<c_int> = const { Cell::new(UNKNOWN) };
}
const UNKNOWN: c_int = CUresult::CUDA_ERROR_UNKNOWN as c_int;

/// Converts a raw status to the enum of `cust`. That enum lacks the codes that newer drivers added,
/// and holding one of them in it would be undefined behaviour, so they become `CUDA_ERROR_UNKNOWN`.
fn known_status(code: c_int) -> CUresult {
    if code != 0 {
        LAST_FAILURE.set(code);
    }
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
            unsafe { std::mem::transmute::<c_int, CUresult>(code) }
        }
        _ => CUresult::CUDA_ERROR_UNKNOWN,
    }
}

/// The driver's own code for the call that has just failed with `code`.
pub fn true_code(code: c_int) -> c_int {
    if code == UNKNOWN {
        LAST_FAILURE.get()
    } else {
        code
    }
}

/// `cuGetErrorName`, for any code.
///
/// # Safety
///
/// `name` must be valid for writes.
pub unsafe fn error_name(code: c_int, name: *mut *const c_char) {
    type Function = unsafe extern "C" fn(c_int, *mut *const c_char) -> c_int;
    // SAFETY: that is the function's signature, and the caller vouches for `name`.
    unsafe {
        if let Ok(driver) = &*DRIVER
            && let Ok(function) = driver.get::<Function>("cuGetErrorName")
        {
            function(code, name);
        }
    }
}

macro_rules! forward {
    ($($name:ident($($argument:ident: $type:ty),*);)*) => {$(
        const _: unsafe extern "C" fn($($type),*) -> CUresult = sys::$name;

        // Exported from a shared library, this could stand in for the real function in PyTorch, or
        // the real one for this.
        #[cfg(target_os = "linux")]
        std::arch::global_asm!(concat!(".hidden ", stringify!($name)));

        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name($($argument: $type),*) -> CUresult {
            type Function = unsafe extern "C" fn($($type),*) -> c_int;
            static FUNCTION: LazyLock<Option<Function>> = LazyLock::new(|| {
                // SAFETY: the constant above proves that this is the function's signature.
                let symbol = unsafe { DRIVER.as_ref().ok()?.get::<Function>(stringify!($name)) };
                symbol.ok().map(|function| *function)
            });
            match *FUNCTION {
                // SAFETY: the caller upholds the contract of the function that it named.
                Some(function) => known_status(unsafe { function($($argument),*) }),
                None => CUresult::CUDA_ERROR_SHARED_OBJECT_SYMBOL_NOT_FOUND,
            }
        }
    )*};
}

forward! {
    cuInit(flags: c_uint);
    cuDriverGetVersion(version: *mut c_int);
    cuGetErrorString(status: CUresult, text: *mut *const c_char);
    cuDeviceGetCount(count: *mut c_int);
    cuDeviceGet(device: *mut CUdevice, ordinal: c_int);
    cuDeviceGetName(name: *mut c_char, len: c_int, device: CUdevice);
    cuDeviceGetAttribute(value: *mut c_int, attribute: CUdevice_attribute, device: CUdevice);
    cuDeviceTotalMem_v2(bytes: *mut usize, device: CUdevice);
    cuDevicePrimaryCtxRetain(context: *mut CUcontext, device: CUdevice);
    cuDevicePrimaryCtxRelease_v2(device: CUdevice);
    cuCtxGetCurrent(context: *mut CUcontext);
    cuCtxSetCurrent(context: CUcontext);
    cuCtxPushCurrent_v2(context: CUcontext);
    cuCtxPopCurrent_v2(context: *mut CUcontext);
    cuCtxSynchronize();
    cuThreadExchangeStreamCaptureMode(mode: *mut CUstreamCaptureMode);
    cuStreamIsCapturing(stream: CUstream, status: *mut CUstreamCaptureStatus);
    cuModuleLoadDataEx(module: *mut CUmodule, image: *const c_void, count: c_uint, options: *mut CUjit_option, values: *mut *mut c_void);
    cuModuleUnload(module: CUmodule);
    cuModuleGetFunction(function: *mut CUfunction, module: CUmodule, name: *const c_char);
    cuStreamCreate(stream: *mut CUstream, flags: c_uint);
    cuStreamDestroy_v2(stream: CUstream);
    cuStreamSynchronize(stream: CUstream);
    cuEventCreate(event: *mut CUevent, flags: c_uint);
    cuEventRecord(event: CUevent, stream: CUstream);
    cuEventSynchronize(event: CUevent);
    cuEventDestroy_v2(event: CUevent);
    cuMemAlloc_v2(address: *mut CUdeviceptr, bytes: usize);
    cuMemFree_v2(address: CUdeviceptr);
    cuMemAllocHost_v2(start: *mut *mut c_void, bytes: usize);
    cuMemFreeHost(start: *mut c_void);
    cuMemHostRegister_v2(start: *mut c_void, bytes: usize, flags: c_uint);
    cuMemHostUnregister(start: *mut c_void);
    cuMemHostGetDevicePointer_v2(address: *mut CUdeviceptr, start: *mut c_void, flags: c_uint);
    cuMemcpyHtoDAsync_v2(to: CUdeviceptr, from: *const c_void, bytes: usize, stream: CUstream);
    cuMemcpyDtoHAsync_v2(to: *mut c_void, from: CUdeviceptr, bytes: usize, stream: CUstream);
    cuMemcpyAsync(to: CUdeviceptr, from: CUdeviceptr, bytes: usize, stream: CUstream);
    cuMemsetD8Async(to: CUdeviceptr, byte: u8, bytes: usize, stream: CUstream);
    cuLaunchKernel(
        function: CUfunction, grid_x: c_uint, grid_y: c_uint, grid_z: c_uint,
        block_x: c_uint, block_y: c_uint, block_z: c_uint, shared_bytes: c_uint,
        stream: CUstream, arguments: *mut *mut c_void, extra: *mut *mut c_void
    );
}
