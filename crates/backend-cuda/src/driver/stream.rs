//! An ordered line of launches and copies.

use std::ffi::c_void;
use std::ptr::null_mut;
use std::sync::Arc;

use cust::sys::{self, CUevent, CUevent_flags, CUstream, CUstream_flags};
use graph_core::{DeviceMemory, Pooled, Result};

use super::context::Context;
use super::memory::Allocation;
use super::status::Doing;
use super::{Device, Pinned};
use crate::abi::{Address, Argument, BLOCK, Kernel, MAX_TILES, Prefix};

/// Uploads up to this size go through page-locked memory, so that the host need not wait for them.
/// It covers the seeds of any batch that may wait only once.
const MOST_STAGED_BYTES: usize = 128 << 20;

const MAX_ARGUMENTS: usize = 8;

/// A stream, and all that its unfinished work uses. Its context must be current in every call.
///
/// Device addresses are not checked here: a wrong one is a fault on the device, which the next wait
/// reports. Host memory is safe, because a copy's host side is held until the copy is done.
pub struct Stream {
    stream: CUstream,
    /// Lets a thread sleep until the stream is done.
    done: CUevent,
    /// The tile sums of a `Prefix` and its count of finished blocks. One prefix is live at a time.
    tiles: Allocation,
    in_use: Vec<Arc<dyn DeviceMemory>>,
    staged: Vec<Pooled<Pinned>>,
    downloads: Vec<(Pooled<Pinned>, usize)>,
    busy: bool,
    context: Arc<Context>,
}

// SAFETY: the driver lets any thread use a stream and an event.
unsafe impl Send for Stream {}

impl Stream {
    pub(super) fn new(context: &Arc<Context>) -> Result<Self> {
        let tile_bytes = (MAX_TILES + 2) * size_of::<u64>();
        let mut new = Self {
            stream: null_mut(),
            done: null_mut(),
            tiles: Allocation::new(context, tile_bytes)?,
            in_use: Vec::new(),
            staged: Vec::new(),
            downloads: Vec::new(),
            busy: false,
            context: Arc::clone(context),
        };
        // Non-blocking, or it would take turns with the training step on the default stream.
        let flags = CUstream_flags::CU_STREAM_NON_BLOCKING as u32;
        // SAFETY: it writes one handle.
        unsafe { sys::cuStreamCreate(&mut new.stream, flags) }.doing("creating a stream")?;
        let flags = CUevent_flags::CU_EVENT_BLOCKING_SYNC as u32
            | CUevent_flags::CU_EVENT_DISABLE_TIMING as u32;
        // SAFETY: it writes one handle.
        unsafe { sys::cuEventCreate(&mut new.done, flags) }.doing("creating an event")?;
        new.fill(new.tiles.address, 0, tile_bytes)?;
        Ok(new)
    }

    /// Keeps `memory` from being reused until the next [`release`](Self::release).
    pub fn hold(&mut self, memory: Arc<dyn DeviceMemory>) {
        self.in_use.push(memory);
    }

    /// A prefix sum that `num_tiles` blocks build, with a partial sum per element at `within_tile`.
    pub fn prefix(&self, within_tile: Address, num_tiles: usize) -> Prefix {
        let finished = self.tiles.address;
        let before_tile = finished + size_of::<u64>() as u64;
        Prefix {
            within_tile,
            before_tile,
            finished,
            num_tiles,
        }
    }

    /// `arguments` must match the kernel's parameters.
    pub fn launch(
        &mut self,
        device: &Device,
        kernel: Kernel,
        blocks: usize,
        arguments: &[&dyn Argument],
    ) -> Result<()> {
        let mut pointers = [null_mut::<c_void>(); MAX_ARGUMENTS];
        for (pointer, argument) in pointers[..arguments.len()].iter_mut().zip(arguments) {
            *pointer = argument.bytes().as_ptr().cast_mut().cast();
        }
        let (function, pointers) = (device.function(kernel), pointers.as_mut_ptr());
        let (blocks, threads, stream) = (blocks as u32, BLOCK as u32, self.start_work());
        // SAFETY: the driver copies one value per parameter before it returns. The types in `abi`
        // have the parameters' sizes.
        unsafe {
            sys::cuLaunchKernel(
                function,
                blocks,
                1,
                1,
                threads,
                1,
                1,
                0,
                stream,
                pointers,
                null_mut(),
            )
        }
        .doing(format_args!("launching {kernel:?}"))
    }

    pub fn fill(&mut self, to: Address, byte: u8, bytes: usize) -> Result<()> {
        // SAFETY: no host memory is involved.
        unsafe { sys::cuMemsetD8Async(to, byte, bytes, self.start_work()) }.doing("filling memory")
    }

    pub fn copy(&mut self, to: Address, from: Address, bytes: usize) -> Result<()> {
        // SAFETY: no host memory is involved.
        unsafe { sys::cuMemcpyDtoDAsync_v2(to, from, bytes, self.start_work()) }.doing("copying")
    }

    pub fn upload(&mut self, device: &Device, to: Address, bytes: &[u8]) -> Result<()> {
        if bytes.len() <= MOST_STAGED_BYTES {
            return self.upload_with(device, to, bytes.len(), |staging| {
                staging.copy_from_slice(bytes)
            });
        }
        // SAFETY: `bytes` is borrowed until the wait.
        let status = unsafe {
            sys::cuMemcpyHtoDAsync_v2(to, bytes.as_ptr().cast(), bytes.len(), self.start_work())
        };
        status.doing("uploading").and(self.wait(true))
    }

    /// Uploads the `len` bytes that `write` puts in page-locked memory.
    pub fn upload_with(
        &mut self,
        device: &Device,
        to: Address,
        len: usize,
        write: impl FnOnce(&mut [u8]),
    ) -> Result<()> {
        let (mut staging, stream) = (device.pin(len)?, self.start_work());
        write(&mut staging[..len]);
        let from = self.staged.push_mut(staging).as_ptr();
        // SAFETY: `staged` keeps that memory unchanged until a wait.
        unsafe { sys::cuMemcpyHtoDAsync_v2(to, from.cast(), len, stream) }.doing("uploading")
    }

    /// Starts a download of `len` words, for [`take_downloads`](Self::take_downloads).
    pub fn download(&mut self, device: &Device, from: Address, len: usize) -> Result<()> {
        let (bytes, stream) = (len * size_of::<u64>(), self.start_work());
        let to = self
            .downloads
            .push_mut((device.pin(bytes)?, bytes))
            .0
            .as_mut_ptr();
        // SAFETY: `downloads` holds that memory, and nothing reads it until a wait.
        unsafe { sys::cuMemcpyDtoHAsync_v2(to.cast(), from, bytes, stream) }.doing("downloading")
    }

    /// Appends the downloaded words, in order. The stream must have been waited for.
    pub fn take_downloads(&mut self, into: &mut Vec<u64>) {
        assert!(!self.busy);
        for (pinned, bytes) in self.downloads.drain(..) {
            into.extend_from_slice(bytemuck::cast_slice(&pinned[..bytes]));
        }
    }

    /// Blocks until all work is done. Spinning returns sooner, and sleeping leaves the core free.
    pub fn wait(&mut self, sleep: bool) -> Result<()> {
        if self.busy && sleep {
            // SAFETY: both handles are alive.
            unsafe { sys::cuEventRecord(self.done, self.stream) }.doing("recording an event")?;
            // SAFETY: the event is alive.
            unsafe { sys::cuEventSynchronize(self.done) }.doing("waiting for the device")?;
        } else if self.busy {
            // SAFETY: the stream is alive.
            unsafe { sys::cuStreamSynchronize(self.stream) }.doing("waiting for the device")?;
        }
        self.busy = false;
        self.staged.clear();
        Ok(())
    }

    /// Lets go of all that was [held](Self::hold). The stream must have been waited for.
    pub fn release(&mut self) {
        assert!(!self.busy);
        self.in_use.clear();
    }

    fn start_work(&mut self) -> CUstream {
        self.busy = true;
        self.stream
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        Arc::clone(&self.context).release(|| {
            // If waiting fails, the context is dead and runs nothing more.
            let _ = self.wait(false);
            // SAFETY: the handles are not used again. The driver refuses a null one.
            unsafe {
                sys::cuEventDestroy_v2(self.done);
                sys::cuStreamDestroy_v2(self.stream);
            }
        });
    }
}
