//! A CUDA stream, which runs launches and copies in the order in which they were queued.

use std::ffi::c_void;
use std::ptr::null_mut;
use std::sync::Arc;

use cust::sys::{self, CUevent, CUevent_flags, CUstream};
use graph_core::{DeviceMemory, Pool, Pooled, Result};

use super::context::Context;
use super::kernels::Kernels;
use super::memory::{Allocation, Pinned, non_blocking_stream};
use super::status::ErrorContext;
use crate::abi::{Address, Argument, BLOCK, Kernel, MAX_JOBS};

/// Uploads up to this size go through page-locked memory, so that the host need not wait for them.
/// The size is enough for the seeds of any batch that is small enough to wait for the device only
/// once.
const MAX_STAGED_BYTES: usize = 128 << 20;

const MAX_ARGUMENTS: usize = 8;

/// A stream, together with the memory that its unfinished work uses. The stream's context must be
/// current whenever a method is called.
///
/// Device addresses are not checked here: a wrong one causes a fault on the device, which the next
/// wait reports. Host memory is always safe, because the host side of a copy is kept alive until
/// the copy has finished.
pub struct Stream {
    stream: CUstream,
    /// An event on which a thread can sleep until the stream has finished.
    done: CUevent,
    /// For each job of a launch, a `PrefixSum`'s count of finished blocks. All are 0 between
    /// launches.
    finished: Allocation,
    in_use: Vec<Arc<dyn DeviceMemory>>,
    staged: Vec<Pooled<Pinned>>,
    downloads: Vec<(Pooled<Pinned>, usize)>,
    busy: bool,
    kernels: Arc<Kernels>,
    pinned: Arc<Pool<Pinned>>,
    context: Arc<Context>,
}

// SAFETY: the driver lets any thread use a stream and an event.
unsafe impl Send for Stream {}

impl Stream {
    pub(super) fn new(
        context: &Arc<Context>,
        kernels: &Arc<Kernels>,
        pinned: &Arc<Pool<Pinned>>,
    ) -> Result<Self> {
        let finished_bytes = MAX_JOBS * size_of::<u32>();
        let mut new = Self {
            stream: null_mut(),
            done: null_mut(),
            finished: Allocation::new(context, finished_bytes)?,
            in_use: Vec::new(),
            staged: Vec::new(),
            downloads: Vec::new(),
            busy: false,
            kernels: Arc::clone(kernels),
            pinned: Arc::clone(pinned),
            context: Arc::clone(context),
        };
        new.stream = non_blocking_stream()?;
        let flags = CUevent_flags::CU_EVENT_BLOCKING_SYNC as u32
            | CUevent_flags::CU_EVENT_DISABLE_TIMING as u32;
        // SAFETY: the call writes one handle to a field of `new`.
        unsafe { sys::cuEventCreate(&mut new.done, flags) }.error_context("creating an event")?;
        new.fill(new.finished.address, 0, finished_bytes)?;
        Ok(new)
    }

    /// Keeps `memory` from being reused until the next [`release`](Self::release).
    pub fn hold(&mut self, memory: Arc<dyn DeviceMemory>) {
        self.in_use.push(memory);
    }

    /// The count of finished blocks for the prefix sum of the job with this number.
    pub fn finished_blocks(&self, job: usize) -> Address {
        assert!(job < MAX_JOBS);
        self.finished.address + (job * size_of::<u32>()) as u64
    }

    /// Queues a kernel on `blocks` thread blocks. `arguments` must match the kernel's parameters.
    pub fn launch(
        &mut self,
        kernel: Kernel,
        blocks: usize,
        arguments: &[&dyn Argument],
    ) -> Result<()> {
        let mut pointers = [null_mut::<c_void>(); MAX_ARGUMENTS];
        for (pointer, argument) in pointers[..arguments.len()].iter_mut().zip(arguments) {
            *pointer = argument.bytes().as_ptr().cast_mut().cast();
        }
        let (function, pointers) = (self.kernels.function(kernel), pointers.as_mut_ptr());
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
        .error_context(format_args!("launching {kernel:?}"))
    }

    pub fn fill(&mut self, to: Address, byte: u8, bytes: usize) -> Result<()> {
        // SAFETY: no host memory is involved.
        unsafe { sys::cuMemsetD8Async(to, byte, bytes, self.start_work()) }
            .error_context("filling memory")
    }

    pub fn copy(&mut self, to: Address, from: Address, bytes: usize) -> Result<()> {
        // SAFETY: the only host memory with a device address is pinned, which `hold` keeps alive.
        unsafe { sys::cuMemcpyAsync(to, from, bytes, self.start_work()) }.error_context("copying")
    }

    pub fn upload(&mut self, to: Address, bytes: &[u8]) -> Result<()> {
        if bytes.len() <= MAX_STAGED_BYTES {
            let mut staging = self.pin(bytes.len())?;
            staging[..bytes.len()].copy_from_slice(bytes);
            return self.upload_staged(to, staging, bytes.len());
        }
        // SAFETY: `bytes` stays borrowed until the wait below, by which time the copy has finished.
        let status = unsafe {
            sys::cuMemcpyHtoDAsync_v2(to, bytes.as_ptr().cast(), bytes.len(), self.start_work())
        };
        status.error_context("uploading").and(self.wait(true))
    }

    /// Starts to upload the first `len` bytes of `staging`, which comes from [`pin`](Self::pin).
    pub fn upload_staged(
        &mut self,
        to: Address,
        staging: Pooled<Pinned>,
        len: usize,
    ) -> Result<()> {
        let stream = self.start_work();
        let from = self.staged.push_mut(staging)[..len].as_ptr();
        // SAFETY: `self.staged` keeps that memory alive and unchanged until the next wait.
        unsafe { sys::cuMemcpyHtoDAsync_v2(to, from.cast(), len, stream) }
            .error_context("uploading")
    }

    /// Starts to download `len` values of `u64`. After a wait,
    /// [`take_downloads`](Self::take_downloads) returns them.
    pub fn download(&mut self, from: Address, len: usize) -> Result<()> {
        let (bytes, stream) = (len * size_of::<u64>(), self.start_work());
        let pinned = self.pin(bytes)?;
        let to = self.downloads.push_mut((pinned, bytes)).0.as_mut_ptr();
        // SAFETY: `downloads` holds that memory, and nothing reads it until a wait.
        unsafe { sys::cuMemcpyDtoHAsync_v2(to.cast(), from, bytes, stream) }
            .error_context("downloading")
    }

    /// Appends the downloaded values to `into`, in order. Call [`wait`](Self::wait) first.
    pub fn take_downloads(&mut self, into: &mut Vec<u64>) {
        assert!(!self.busy);
        for (pinned, bytes) in self.downloads.drain(..) {
            into.extend_from_slice(bytemuck::cast_slice(&pinned[..bytes]));
        }
    }

    /// Blocks until all queued work has finished. With `sleep` the thread leaves its core free.
    /// Without it the thread spins, which returns sooner.
    pub fn wait(&mut self, sleep: bool) -> Result<()> {
        if self.busy && sleep {
            // SAFETY: both handles are alive.
            unsafe { sys::cuEventRecord(self.done, self.stream) }
                .error_context("recording an event")?;
            // SAFETY: the event is alive.
            unsafe { sys::cuEventSynchronize(self.done) }
                .error_context("waiting for the device")?;
        } else if self.busy {
            // SAFETY: the stream is alive.
            unsafe { sys::cuStreamSynchronize(self.stream) }
                .error_context("waiting for the device")?;
        }
        self.busy = false;
        self.staged.clear();
        Ok(())
    }

    /// Drops all the memory given to [`hold`](Self::hold). Call [`wait`](Self::wait) first.
    pub fn release(&mut self) {
        assert!(!self.busy);
        self.in_use.clear();
    }

    /// Takes at least `bytes` of page-locked host memory that no stream is using.
    pub fn pin(&self, bytes: usize) -> Result<Pooled<Pinned>> {
        self.pinned
            .take(bytes, |bytes| Pinned::new(&self.context, bytes))
    }

    fn start_work(&mut self) -> CUstream {
        self.busy = true;
        self.stream
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        Arc::clone(&self.context).release(|| {
            // An error can be ignored: it means that the context has failed and runs no more work.
            let _ = self.wait(false);
            // SAFETY: the handles are not used again. The driver refuses a null one.
            unsafe {
                sys::cuEventDestroy_v2(self.done);
                sys::cuStreamDestroy_v2(self.stream);
            }
        });
    }
}
