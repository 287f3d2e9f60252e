//! Memory and streams of other libraries that use the same device.

use std::ptr::null_mut;
use std::sync::Arc;

use cust::sys::{self, CUevent_flags};
use graph_core::{Buffer, DeviceMemory, List, Location, Number, Result};

use super::context::Context;
use super::memory::download;
use super::status::Doing;
use crate::Cuda;

/// Whose work to [wait for](Cuda::wait_for).
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Streams {
    /// The legacy default stream, which PyTorch uses unless it is told otherwise.
    Default,
    /// Every stream, since another library may have destroyed the one that it named.
    All,
}

struct Foreign<O> {
    context: Arc<Context>,
    _owner: O,
}

impl<O: Send + Sync> DeviceMemory for Foreign<O> {
    fn location(&self) -> Location {
        self.context.location()
    }

    fn download(&self, address: u64, into: &mut [u8]) -> Result<()> {
        download(&self.context, address, into)
    }
}

impl Cuda {
    /// Another library's `len` elements at `address`, without a copy.
    ///
    /// # Safety
    ///
    /// They must be aligned, on this device, and allocated for as long as `owner` lives. Unless
    /// they are also unchanging, the buffer may only be copied or gathered from.
    #[doc(hidden)]
    pub unsafe fn borrow<T: Number>(
        &self,
        owner: impl Send + Sync + 'static,
        address: u64,
        len: usize,
    ) -> Buffer<T> {
        let memory = Arc::new(Foreign {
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
            // SAFETY: it takes no arguments.
            return unsafe { sys::cuCtxSynchronize() }.doing("waiting for the device");
        }
        let mut event = null_mut();
        let flags = CUevent_flags::CU_EVENT_BLOCKING_SYNC as u32
            | CUevent_flags::CU_EVENT_DISABLE_TIMING as u32;
        // SAFETY: it writes one handle.
        unsafe { sys::cuEventCreate(&mut event, flags) }.doing("creating an event")?;
        // SAFETY: the event is alive until the last call, and the null stream is the default one.
        unsafe {
            let recorded = sys::cuEventRecord(event, null_mut()).doing("recording an event");
            let done = sys::cuEventSynchronize(event).doing("waiting for the default stream");
            sys::cuEventDestroy_v2(event);
            recorded.and(done)
        }
    }
}
