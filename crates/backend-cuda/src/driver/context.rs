//! A device's primary context, and making it current without disturbing the caller's.

use std::marker::PhantomData;
use std::mem::ManuallyDrop;
use std::sync::LazyLock;

use cust::sys;
use graph_core::{Location, Result, ensure};

use super::status::Doing;

/// Fails in a child that was forked after CUDA was first used, where the driver's state is dead.
pub fn ensure_not_forked() -> Result<()> {
    static FIRST_USER: LazyLock<u32> = LazyLock::new(std::process::id);
    ensure!(
        *FIRST_USER == std::process::id(),
        Backend,
        "CUDA cannot be used after a fork: spawn the process instead, or use the CPU backend in it"
    );
    Ok(())
}

/// A retained primary context. Whatever lives in it holds it through an `Arc`.
pub struct Context {
    primary: ManuallyDrop<cust::context::Context>,
    ordinal: usize,
}

impl Context {
    pub fn retain(device: cust::device::Device, ordinal: usize) -> Result<Self> {
        let mut callers = std::ptr::null_mut();
        // SAFETY: it writes one handle.
        unsafe { sys::cuCtxGetCurrent(&mut callers) }.doing("reading the current context")?;
        let primary = cust::context::Context::new(device).doing("opening the device")?;
        // SAFETY: that handle was current a moment ago, before `cust` replaced it.
        unsafe { sys::cuCtxSetCurrent(callers) }.doing("restoring the current context")?;
        Ok(Self {
            primary: ManuallyDrop::new(primary),
            ordinal,
        })
    }

    pub fn location(&self) -> Location {
        Location::Cuda(self.ordinal)
    }

    /// Makes this the thread's current context until the guard is dropped.
    pub fn enter(&self) -> Result<Current> {
        ensure_not_forked()?;
        // SAFETY: `self` retains the context.
        unsafe { sys::cuCtxPushCurrent_v2(self.primary.as_raw()) }.doing("entering the context")?;
        Ok(Current(PhantomData))
    }

    /// Releases something in this context. After a fork it is leaked, since no call is safe.
    pub fn release(&self, release: impl FnOnce()) {
        if let Ok(_current) = self.enter() {
            release();
        }
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        if ensure_not_forked().is_ok() {
            // SAFETY: it is not used again.
            unsafe { ManuallyDrop::drop(&mut self.primary) }
        }
    }
}

/// Proof that a context is current on this thread, which it therefore cannot leave.
pub struct Current(PhantomData<*const ()>);

impl Drop for Current {
    fn drop(&mut self) {
        // SAFETY: `enter` pushed a context on this thread, and the call writes one handle.
        unsafe { sys::cuCtxPopCurrent_v2(&mut std::ptr::null_mut()) };
    }
}
