//! Borrowing device memory from other libraries, such as PyTorch, and waiting for their streams.

use std::ptr::null_mut;
use std::sync::Arc;

use cust::sys::{self, CUevent, CUevent_flags, CUstreamCaptureStatus};
use graph_core::{Buffer, DeviceMemory, List, Location, Number, Result, error};

use super::context::Context;
use super::memory::download;
use super::status::ErrorContext;
use crate::Cuda;

/// Streams on which another library queues work.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Streams {
    /// The legacy default stream, which PyTorch uses unless it is told otherwise.
    Default,
    /// The stream with this handle, which is never destroyed. PyTorch's own streams are such.
    Lasting(usize),
    /// Every stream of the device. This stands for one that may have been destroyed since.
    All,
}

/// The end of the work that was queued on some [`Streams`] at one moment.
pub struct Fence {
    /// It is null for all streams, and the wait then includes later work too.
    event: CUevent,
    context: Arc<Context>,
}

// SAFETY: the driver lets any thread use an event.
unsafe impl Send for Fence {}

impl Fence {
    /// Blocks until that work is done.
    pub fn wait(&self) -> Result<()> {
        let _current = self.context.enter()?;
        // SAFETY: the event is alive.
        unsafe {
            match self.event.is_null() {
                true => sys::cuCtxSynchronize(),
                false => sys::cuEventSynchronize(self.event),
            }
        }
        .error_context("waiting for another library's stream")
    }
}

impl Drop for Fence {
    fn drop(&mut self) {
        if !self.event.is_null() {
            // SAFETY: the event is not used again.
            (self.context).release(|| _ = unsafe { sys::cuEventDestroy_v2(self.event) });
        }
    }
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
            context: Arc::clone(&self.device.context),
            _owner: owner,
        });
        List::on_device(memory, address, len * size_of::<T>()).into_buffer(len)
    }

    /// A fence after the work that is queued on these streams, or `None` while they are being
    /// captured as a CUDA graph, which waiting for them would break.
    ///
    /// # Safety
    ///
    /// A [lasting](Streams::Lasting) stream must be a live stream of this device.
    #[doc(hidden)]
    pub unsafe fn fence(&self, streams: Streams) -> Result<Option<Fence>> {
        let (context, event) = (Arc::clone(&self.device.context), null_mut());
        let (_current, mut fence) = (context.enter()?, Fence { event, context });
        let stream = match streams {
            Streams::Default => null_mut(),
            Streams::Lasting(handle) => std::ptr::with_exposed_provenance_mut(handle),
            Streams::All => return Ok(Some(fence)),
        };
        let mut status = CUstreamCaptureStatus::CU_STREAM_CAPTURE_STATUS_NONE;
        // SAFETY: the caller vouches for the stream, and the call writes one valid status.
        match unsafe { sys::cuStreamIsCapturing(stream, &mut status) } {
            sys::CUresult::CUDA_ERROR_STREAM_CAPTURE_IMPLICIT => return Ok(None),
            other => other.error_context("asking about another library's stream")?,
        }
        if status != CUstreamCaptureStatus::CU_STREAM_CAPTURE_STATUS_NONE {
            return Ok(None);
        }
        let flags = CUevent_flags::CU_EVENT_BLOCKING_SYNC as u32
            | CUevent_flags::CU_EVENT_DISABLE_TIMING as u32;
        // SAFETY: the call writes one handle to a field of `fence`.
        unsafe { sys::cuEventCreate(&mut fence.event, flags) }
            .error_context("creating an event")?;
        // SAFETY: both handles are alive.
        unsafe { sys::cuEventRecord(fence.event, stream) }.error_context("recording an event")?;
        Ok(Some(fence))
    }

    /// Blocks until the work queued so far on the default stream is done.
    #[doc(hidden)]
    pub fn wait_for_default_stream(&self) -> Result<()> {
        // SAFETY: the default stream always exists.
        let fence = unsafe { self.fence(Streams::Default) }?;
        let during_capture =
            || error!(Backend, "a GPU array cannot be read during a graph capture");
        fence.ok_or_else(during_capture)?.wait()
    }
}
