//! `CudaQueue`, which runs the backend's primitives as kernel launches on one stream.

mod counters;
mod features;
mod host_tables;
mod id_map;
mod induce;
mod jobs;
mod pick;
mod primitives;
mod sort;
mod walk;

use std::sync::Arc;
use std::sync::atomic::Ordering;

use graph_core::{Buffer, Cores, Count, List, MemoryOps, Number, Result, View};

use crate::abi::{self, Address, AnyArray, Argument, BLOCK, Kernel, MAX_TILES};
use crate::driver::{ContextGuard, Device, Memory, Stream};
use counters::Counters;

/// A multiprocessor runs at most this many blocks at once, so a larger grid would gain nothing.
/// Kernels cover larger inputs with a grid-stride loop.
const BLOCKS_PER_MULTIPROCESSOR: usize = 8;

/// Queues the device work of one batch or one stand-alone operation.
///
/// Every buffer that is passed to a kernel goes through [`array`](Self::array) or
/// [`scratch`](Self::scratch), which keep it alive until [`MemoryOps::wait`] has seen the stream
/// finish. The pool therefore never hands out memory that a stream is still using, and streams need
/// no events to synchronise with each other. [`MemoryOps::resolve`] also waits but releases no
/// memory, so a primitive may call it between its launches.
pub struct CudaQueue {
    /// This is `None` only in `drop`, which returns the stream to the device.
    stream: Option<Stream>,
    counters: Counters,
    /// Temporary device memory. The current primitive is using the first `scratch_in_use` entries.
    scratch: Vec<Arc<Memory>>,
    scratch_in_use: usize,
    /// Whether to sleep instead of spinning during a wait. A loader's workers do, which leaves the
    /// cores to the training loop.
    sleeps: bool,
    _current: ContextGuard,
    device: Arc<Device>,
}

impl CudaQueue {
    pub(crate) fn new(device: &Arc<Device>, cores: Cores) -> Result<Self> {
        Ok(Self {
            _current: device.context.enter()?,
            stream: Some(device.take_stream()?),
            counters: Counters::default(),
            scratch: Vec::new(),
            scratch_in_use: 0,
            sleeps: cores == Cores::One,
            device: Arc::clone(device),
        })
    }

    fn stream(&mut self) -> &mut Stream {
        self.stream.as_mut().expect("present until dropped")
    }

    fn allocate<T>(&self, len: usize) -> Result<Arc<Memory>> {
        let bytes = len.saturating_mul(size_of::<T>());
        self.ensure_fits(bytes)?;
        self.device.allocate(bytes).map(Arc::new)
    }

    /// Returns the address of temporary memory for `len` values of `T`. It is valid until the next
    /// [`MemoryOps::wait`] or [`reuse_scratch`](Self::reuse_scratch).
    fn scratch<T>(&mut self, len: usize) -> Result<Address> {
        let bytes = len.saturating_mul(size_of::<T>());
        let spare = self.scratch.iter().enumerate().skip(self.scratch_in_use);
        let fitting = spare.filter(|(_, memory)| memory.bytes() >= bytes);
        let best = fitting.min_by_key(|(_, memory)| memory.bytes());
        let at = best.map_or(self.scratch.len(), |(at, _)| at);
        if at == self.scratch.len() {
            self.scratch.push(self.allocate::<T>(len)?);
        }
        self.scratch.swap(at, self.scratch_in_use);
        self.scratch_in_use += 1;
        Ok(self.scratch[self.scratch_in_use - 1].address())
    }

    /// Lets the next primitive reuse the scratch memory of earlier ones. That is safe because the
    /// stream runs launches in order, and it keeps a batch's scratch memory from growing with the
    /// number of relations.
    fn reuse_scratch(&mut self) {
        self.scratch_in_use = 0;
    }

    /// Sets every byte of `len` values of `T`.
    fn fill<T>(&mut self, address: Address, byte: u8, len: usize) -> Result<()> {
        match len {
            0 => Ok(()),
            _ => self.stream().fill(address, byte, len * size_of::<T>()),
        }
    }

    /// Uploads `values` to [scratch](Self::scratch) memory, and returns their address.
    fn upload<T: bytemuck::Pod>(&mut self, values: &[T]) -> Result<Address> {
        let address = self.scratch::<T>(values.len())?;
        if !values.is_empty() {
            self.stream()
                .upload(address, bytemuck::cast_slice(values))?;
        }
        Ok(address)
    }

    /// Returns `elements`, which must be on the device, as a kernel argument. Their memory is kept
    /// alive until the next wait.
    fn array<'a, T: Number>(&mut self, elements: impl Into<View<'a, T>>) -> AnyArray {
        let View::Device {
            memory, address, ..
        } = elements.into()
        else {
            panic!("a host buffer reached the CUDA backend without being uploaded by `place`");
        };
        self.stream().hold(Arc::clone(memory));
        AnyArray {
            data: address,
            width: size_of::<T>(),
        }
    }

    /// The array of `elements`, or else a null array, whose element `i` reads as `i`.
    fn array_or_null<'a, T: Number>(
        &mut self,
        elements: Option<impl Into<View<'a, T>>>,
    ) -> AnyArray {
        elements.map_or(AnyArray::POSITIONS, |elements| self.array(elements))
    }

    fn canonical_array<T: Number>(&mut self, values: &Buffer<T>) -> abi::CanonicalArray {
        abi::CanonicalArray {
            array: self.array(values),
            infinity: T::INFINITY_BITS,
        }
    }

    /// Allocates a list of `len` elements for a kernel to fill, and also returns it as an argument.
    fn output<T: Number>(&mut self, len: usize) -> Result<(List<T>, AnyArray)> {
        let mut list = self.list(len)?;
        list.set_count(Count::Exact(len));
        let array = self.array(list.view());
        Ok((list, array))
    }

    /// The number of blocks that gives `threads` threads, limited to what the device runs at once.
    fn blocks(&self, threads: usize) -> usize {
        let most = self.device.multiprocessors * BLOCKS_PER_MULTIPROCESSOR;
        threads.div_ceil(BLOCK).clamp(1, most)
    }

    /// As [`scratch`](Self::scratch) for each of `lens`, in one allocation. An empty part is null.
    fn scratch_parts<T>(&mut self, lens: &[usize]) -> Result<Vec<Address>> {
        let total = lens.iter().copied().fold(0, usize::saturating_add);
        let mut next = if total > 0 {
            self.scratch::<T>(total)?
        } else {
            0
        };
        let part = |&len: &usize| {
            let address = if len > 0 { next } else { 0 };
            next += (len * size_of::<T>()) as u64;
            address
        };
        Ok(lens.iter().map(part).collect())
    }

    /// Allocates a prefix sum over up to `len` values. The sums within one tile must fit `T`.
    fn prefix<T>(&mut self, len: usize) -> Result<abi::PrefixSum> {
        Ok(self.prefixes::<T>(&[len])?[0])
    }

    /// As [`prefix`](Self::prefix), for each job of one launch.
    fn prefixes<T>(&mut self, lens: &[usize]) -> Result<Vec<abi::PrefixSum>> {
        let tiles = self.blocks_of_jobs(lens).into_iter();
        let tiles = Vec::from_iter(tiles.map(|blocks| blocks.min(MAX_TILES)));
        let within = self.scratch_parts::<T>(lens)?;
        let before = self.scratch_parts::<u64>(&Vec::from_iter(tiles.iter().map(|it| it + 1)))?;
        let prefix = |job| abi::PrefixSum {
            within_tile: within[job],
            before_tile: before[job],
            finished: self.stream().finished_blocks(job),
            num_tiles: tiles[job],
        };
        Ok((0..lens.len()).map(prefix).collect())
    }

    /// Launches a kernel that loops over up to `threads` elements, unless there are none.
    fn launch(
        &mut self,
        kernel: Kernel,
        threads: usize,
        arguments: &[&dyn Argument],
    ) -> Result<()> {
        match threads {
            0 => Ok(()),
            _ => self.launch_blocks(kernel, self.blocks(threads), arguments),
        }
    }

    fn launch_blocks(
        &mut self,
        kernel: Kernel,
        blocks: usize,
        arguments: &[&dyn Argument],
    ) -> Result<()> {
        self.device.launches.fetch_add(1, Ordering::Relaxed);
        self.stream().launch(kernel, blocks, arguments)
    }
}

impl Drop for CudaQueue {
    fn drop(&mut self) {
        // An error may have cut the work short. A stream that fails to finish is not reused.
        let mut stream = self.stream.take().expect("present until dropped");
        if stream.wait(self.sleeps).is_ok() {
            stream.take_downloads(&mut Vec::new());
            stream.release();
            self.device.return_stream(stream);
        }
    }
}
