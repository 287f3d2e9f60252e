//! Device memory, and the page-locked host memory that copies pass through.

use std::ops::{Deref, DerefMut};
use std::sync::Arc;

use cust::sys;
use graph_core::{DeviceMemory, Location, Pooled, Result};

use super::context::Context;
use super::status::Doing;
use crate::abi::Address;

/// Uninitialised device memory.
pub struct Allocation {
    pub address: Address,
    context: Arc<Context>,
}

impl Allocation {
    pub fn new(context: &Arc<Context>, bytes: usize) -> Result<Self> {
        let (_current, mut address) = (context.enter()?, 0);
        // SAFETY: it writes one address.
        let status = unsafe { sys::cuMemAlloc_v2(&mut address, bytes) };
        status.doing(format_args!(
            "allocating {bytes} bytes on {}",
            context.location()
        ))?;
        Ok(Self {
            address,
            context: Arc::clone(context),
        })
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        self.context.release(|| {
            // SAFETY: this owns the address, and a queue holds what its stream may still use.
            unsafe { sys::cuMemFree_v2(self.address) };
        });
    }
}

/// Device memory that returns to the pool when the last buffer or queue lets go of it.
pub struct Memory(pub(super) Pooled<Allocation>);

impl Memory {
    pub fn address(&self) -> Address {
        self.0.memory().address
    }

    pub fn bytes(&self) -> usize {
        self.0.bytes()
    }
}

impl DeviceMemory for Memory {
    fn location(&self) -> Location {
        self.0.memory().context.location()
    }

    fn download(&self, address: Address, into: &mut [u8]) -> Result<()> {
        download(&self.0.memory().context, address, into)
    }
}

pub(super) fn download(context: &Context, address: Address, into: &mut [u8]) -> Result<()> {
    let _current = context.enter()?;
    if into.is_empty() {
        return Ok(());
    }
    // SAFETY: it fills exactly `into` before it returns, and the driver checks the source.
    unsafe { sys::cuMemcpyDtoH_v2(into.as_mut_ptr().cast(), address, into.len()) }
        .doing("downloading")
}

/// Page-locked host memory, which a stream can copy to and from while the host goes on.
pub struct Pinned {
    start: *mut u8,
    bytes: usize,
    context: Arc<Context>,
}

// SAFETY: it owns its bytes, as a `Vec` does.
unsafe impl Send for Pinned {}

impl Pinned {
    pub fn new(context: &Arc<Context>, bytes: usize) -> Result<Self> {
        let (_current, mut start) = (context.enter()?, std::ptr::null_mut());
        // SAFETY: it writes one pointer.
        let status = unsafe { sys::cuMemAllocHost_v2(&mut start, bytes) };
        status.doing(format_args!("locking {bytes} bytes of host memory"))?;
        let start = start.cast::<u8>();
        // SAFETY: those bytes were just allocated.
        unsafe { start.write_bytes(0, bytes) };
        Ok(Self {
            start,
            bytes,
            context: Arc::clone(context),
        })
    }
}

impl Deref for Pinned {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        // SAFETY: this owns that many initialised bytes, and `Stream` hides it during a copy.
        unsafe { std::slice::from_raw_parts(self.start, self.bytes) }
    }
}

impl DerefMut for Pinned {
    fn deref_mut(&mut self) -> &mut [u8] {
        // SAFETY: as in `deref`, and the borrow is exclusive.
        unsafe { std::slice::from_raw_parts_mut(self.start, self.bytes) }
    }
}

impl Drop for Pinned {
    fn drop(&mut self) {
        self.context.release(|| {
            // SAFETY: this owns the pointer, and a stream holds what it may still copy.
            unsafe { sys::cuMemFreeHost(self.start.cast()) };
        });
    }
}
