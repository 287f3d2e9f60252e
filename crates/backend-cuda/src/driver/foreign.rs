//! Borrowing device memory from other libraries, such as PyTorch, and waiting for their streams.

use std::ptr::null_mut;
use std::sync::Arc;

use cust::sys::{self, CUevent_flags};
use graph_core::{Buffer, DeviceMemory, List, Location, Number, Result};

use super::context::Context;
use super::memory::download;
use super::status::ErrorContext;
use crate::Cuda;

/// The streams that [`Cuda::wait_for`] waits for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Streams {
    /// The legacy default stream, which PyTorch uses unless it is told otherwise.
    Default,
    /// Every stream of the device. A single stream cannot be chosen, because the library that named
    /// it may have destroyed it since.
    All,
}

struct ForeignMemory<O> {
    context: Arc<Context>,
    _owner: O,
}

impl<O: Send + Sync> DeviceMemory for ForeignMemory<O> {
    fn location(&self) -> Location {
        self.context.location()
    }

    fn download(&self, address: u64, into: &mut [u8]) -> Result<()> {
        download(&self.context, address, into)
    }
}

impl Cuda {
    /// Wraps `len` elements that another library holds at `address` as a buffer, without a copy.
    ///
    /// # Safety
    ///
    /// The elements must be aligned, be on this device, and stay allocated for as long as `owner`
    /// lives. If they can change during that time, the buffer may only be copied or gathered from.
    #[doc(hidden)]
    pub unsafe fn borrow<T: Number>(
        &self,
        owner: impl Send + Sync + 'static,
        address: u64,
        len: usize,
    ) -> Buffer<T> {
        let memory = Arc::new(ForeignMemory {
            context: Arc::clone(&self.0.context),
            _owner: owner,
        });
        List::on_device(memory, address, len * size_of::<T>()).into_buffer(len)
    }

    /// Blocks until the work queued so far on these streams is done.
    #[doc(hidden)]
    pub fn wait_for(&self, streams: Streams) -> Result<()> {
        let _current = self.0.context.enter()?;
        if streams == Streams::All {
            // SAFETY: the call takes no arguments.
            return unsafe { sys::cuCtxSynchronize() }.error_context("waiting for the device");
        }
        let mut event = null_mut();
        let flags = CUevent_flags::CU_EVENT_BLOCKING_SYNC as u32
            | CUevent_flags::CU_EVENT_DISABLE_TIMING as u32;
        // SAFETY: the call writes one handle to a live local variable.
        unsafe { sys::cuEventCreate(&mut event, flags) }.error_context("creating an event")?;
        // SAFETY: the event is alive until the last call, and the null stream is the default one.
        unsafe {
            let recorded =
                sys::cuEventRecord(event, null_mut()).error_context("recording an event");
            let done =
                sys::cuEventSynchronize(event).error_context("waiting for the default stream");
            sys::cuEventDestroy_v2(event);
            recorded.and(done)
        }
    }
}
