//! Device memory, and the page-locked host memory that copies pass through.

use std::ops::{Deref, DerefMut};
use std::sync::Arc;

use cust::sys::{self, CUstream, CUstream_flags};
use graph_core::{DeviceMemory, Location, Pooled, Result};

use super::context::Context;
use super::status::{ErrorContext, HostErrorContext};
use crate::abi::Address;

/// Uninitialised device memory.
pub struct Allocation {
    pub address: Address,
    context: Arc<Context>,
}

impl Allocation {
    pub fn new(context: &Arc<Context>, bytes: usize) -> Result<Self> {
        let (_current, mut address) = (context.enter()?, 0);
        // SAFETY: the call writes one address to a live local variable.
        let status = unsafe { sys::cuMemAlloc_v2(&mut address, bytes) };
        status.error_context(format_args!(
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
        let address = self.address;
        self.context.release_later(move || {
            // SAFETY: `self` owned the allocation. No stream is using it, because a queue keeps
            // memory alive until its stream has finished.
            unsafe { sys::cuMemFree_v2(address) };
        });
    }
}

/// Device memory that returns to the pool when the last buffer or queue that holds it is dropped.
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
    // A plain copy would run on the default stream, behind the training step.
    let stream = non_blocking_stream()?;
    // SAFETY: the copy writes exactly the bytes of `into`, and is waited for. The driver checks the
    // source address. The stream is not used again.
    unsafe {
        let queued =
            sys::cuMemcpyDtoHAsync_v2(into.as_mut_ptr().cast(), address, into.len(), stream);
        let queued = queued.error_context("downloading");
        let done = sys::cuStreamSynchronize(stream).error_context("downloading");
        sys::cuStreamDestroy_v2(stream);
        queued.and(done)
    }
}

/// A new stream in the current context, which neither waits for the default stream nor holds it up.
pub(super) fn non_blocking_stream() -> Result<CUstream> {
    let (mut stream, flags) = (std::ptr::null_mut(), CUstream_flags::CU_STREAM_NON_BLOCKING);
    // SAFETY: the call writes one handle to a live local variable.
    unsafe { sys::cuStreamCreate(&mut stream, flags as u32) }.error_context("creating a stream")?;
    Ok(stream)
}

/// Page-locked (pinned) host memory, which a stream can copy to and from asynchronously.
pub struct Pinned {
    start: *mut u8,
    bytes: usize,
    context: Arc<Context>,
}

// SAFETY: a `Pinned` is the only owner of its bytes, as a `Vec` is.
unsafe impl Send for Pinned {}
// SAFETY: as above.
unsafe impl Sync for Pinned {}

impl Pinned {
    pub fn new(context: &Arc<Context>, bytes: usize) -> Result<Self> {
        let (_current, mut start) = (context.enter()?, std::ptr::null_mut());
        // SAFETY: the call writes one pointer to a live local variable.
        let status = unsafe { sys::cuMemAllocHost_v2(&mut start, bytes) };
        status.host_error_context(format_args!("allocating {bytes} bytes of it"))?;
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
        // SAFETY: `self` owns that many initialised bytes. While the device copies them, a `Stream`
        // owns `self` and does not access them.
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
        let start = self.start.expose_provenance();
        self.context.release_later(move || {
            // SAFETY: `self` owned the memory. No copy is using it, because a stream keeps it alive
            // until the copy has finished.
            unsafe { sys::cuMemFreeHost(std::ptr::with_exposed_provenance_mut(start)) };
        });
    }
}
