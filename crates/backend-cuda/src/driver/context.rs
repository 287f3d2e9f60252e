//! A device's primary context, and a guard that makes it current and then restores the caller's.

use std::marker::PhantomData;
use std::mem::ManuallyDrop;
use std::sync::{Arc, LazyLock};

use cust::sys::{self, CUstreamCaptureMode};
use graph_core::{Location, Result, ensure};

use super::release;
use super::status::ErrorContext;

/// Fails in a child process that was forked after CUDA was first used, because the driver's state
/// does not survive a fork.
pub fn ensure_not_forked() -> Result<()> {
    static FIRST_PROCESS: LazyLock<u32> = LazyLock::new(std::process::id);
    ensure!(
        *FIRST_PROCESS == std::process::id(),
        Backend,
        "CUDA cannot be used after a fork: spawn the process instead, or use the CPU backend in it"
    );
    Ok(())
}

/// A retained primary context. Every allocation, stream and module holds it through an `Arc`, so
/// that the context outlives them.
pub struct Context {
    primary: ManuallyDrop<cust::context::Context>,
    ordinal: usize,
}

impl Context {
    pub fn retain(device: cust::device::Device, ordinal: usize) -> Result<Self> {
        let mut callers_context = std::ptr::null_mut();
        // SAFETY: the call writes one handle to a live local variable.
        unsafe { sys::cuCtxGetCurrent(&mut callers_context) }
            .error_context("reading the current context")?;
        let primary = cust::context::Context::new(device).error_context("opening the device")?;
        // SAFETY: that handle was current a moment ago, before `cust` replaced it.
        unsafe { sys::cuCtxSetCurrent(callers_context) }
            .error_context("restoring the current context")?;
        Ok(Self {
            primary: ManuallyDrop::new(primary),
            ordinal,
        })
    }

    pub fn location(&self) -> Location {
        Location::Cuda(self.ordinal)
    }

    /// Makes this the thread's current context until the guard is dropped.
    ///
    /// While any thread captures a CUDA graph, the driver by default takes an allocation or a wait
    /// in any other for a mistake, and fails the capture. Our work is never part of a capture, so
    /// the guard also exempts the thread from that check.
    pub fn enter(&self) -> Result<ContextGuard> {
        ensure_not_forked()?;
        // SAFETY: `self` retains the context.
        unsafe { sys::cuCtxPushCurrent_v2(self.primary.as_raw()) }
            .error_context("entering the context")?;
        let mut guard = ContextGuard {
            capture_mode: CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_RELAXED,
            _thread: PhantomData,
        };
        // SAFETY: the call swaps one valid mode for another.
        unsafe { sys::cuThreadExchangeStreamCaptureMode(&mut guard.capture_mode) }
            .error_context("setting the capture mode")?;
        Ok(guard)
    }

    /// As [`release`](Self::release), but without waiting for it.
    pub fn release_later(self: &Arc<Self>, free: impl FnOnce() + Send + 'static) {
        if ensure_not_forked().is_ok() {
            let context = Arc::clone(self);
            release::later(move || context.release(free));
        }
    }

    /// Calls `release`, which frees a driver object, with this context current. In a forked child
    /// no driver call is safe, so the object is leaked instead.
    pub fn release(&self, release: impl FnOnce()) {
        if let Ok(_current) = self.enter() {
            release();
        }
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        if ensure_not_forked().is_ok() {
            // SAFETY: `self.primary` is not used again.
            unsafe { ManuallyDrop::drop(&mut self.primary) }
        }
    }
}

/// Keeps a context current until it is dropped. The driver keeps a stack of contexts for each
/// thread, so the guard cannot be sent to another thread.
pub struct ContextGuard {
    /// The mode that the thread had before.
    capture_mode: CUstreamCaptureMode,
    _thread: PhantomData<*const ()>,
}

impl Drop for ContextGuard {
    fn drop(&mut self) {
        // SAFETY: the call swaps one valid mode for another.
        unsafe { sys::cuThreadExchangeStreamCaptureMode(&mut self.capture_mode) };
        // SAFETY: `enter` pushed a context on this thread, and the call writes one handle.
        unsafe { sys::cuCtxPopCurrent_v2(&mut std::ptr::null_mut()) };
    }
}
