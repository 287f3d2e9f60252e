//! The primitives, as launches on one stream.

mod counters;
mod features;
mod id_map;
mod pick;
mod primitives;
mod sort;

use std::sync::Arc;

use graph_core::{Buffer, Cores, Count, List, MemoryOps, Number, Result, View};

use crate::abi::{self, Address, Argument, BLOCK, Kernel, MAX_TILES, Words};
use crate::driver::{Current, Device, Memory, Stream};
use counters::Counters;

/// A multiprocessor holds at most this many blocks at once. Larger jobs loop over the grid.
const BLOCKS_PER_MULTIPROCESSOR: usize = 8;

/// The work of one batch or operation.
///
/// Every buffer that a launch names goes through [`words`](Self::words) or
/// [`scratch`](Self::scratch), which hold it until [`Queue::wait`] has seen the stream finish. So
/// the pool never hands out memory that some stream is still using, and streams need no events
/// between them. [`Queue::resolve`] lets go of nothing, so a primitive may call it midway.
pub struct CudaQueue {
    /// Present until the queue is dropped.
    stream: Option<Stream>,
    counters: Counters,
    /// Scratch memory, of which the first `lent` are in use by the current primitive.
    scratch: Vec<Arc<Memory>>,
    lent: usize,
    /// A loader's workers sleep while they wait, and leave the cores to the training loop.
    sleeps: bool,
    _current: Current,
    device: Arc<Device>,
}

impl CudaQueue {
    pub(crate) fn new(device: &Arc<Device>, cores: Cores) -> Result<Self> {
        Ok(Self {
            _current: device.context.enter()?,
            stream: Some(device.take_stream()?),
            counters: Counters::default(),
            scratch: Vec::new(),
            lent: 0,
            sleeps: cores == Cores::One,
            device: Arc::clone(device),
        })
    }

    fn stream(&mut self) -> (&mut Stream, &Device) {
        (
            self.stream.as_mut().expect("present until dropped"),
            &self.device,
        )
    }

    fn allocate<T>(&self, len: usize) -> Result<Arc<Memory>> {
        let bytes = len.saturating_mul(size_of::<T>());
        self.ensure_fits(bytes)?;
        self.device.allocate(bytes).map(Arc::new)
    }

    /// Room for `len` values of `T`, valid until the next [`Queue::wait`] or
    /// [`reuse_scratch`](Self::reuse_scratch).
    fn scratch<T>(&mut self, len: usize) -> Result<Address> {
        let bytes = len.saturating_mul(size_of::<T>());
        let spare = self.scratch.iter().enumerate().skip(self.lent);
        let fitting = spare.filter(|(_, memory)| memory.bytes() >= bytes);
        let best = fitting.min_by_key(|(_, memory)| memory.bytes());
        let at = best.map_or(self.scratch.len(), |(at, _)| at);
        if at == self.scratch.len() {
            self.scratch.push(self.allocate::<T>(len)?);
        }
        self.scratch.swap(at, self.lent);
        self.lent += 1;
        Ok(self.scratch[self.lent - 1].address())
    }

    /// Lets the next primitive have the scratch memory of the earlier ones, which its launches
    /// follow in the stream. A batch's scratch memory thus does not grow with its relations.
    fn reuse_scratch(&mut self) {
        self.lent = 0;
    }

    /// Sets every byte of `len` values of `T`.
    fn fill<T>(&mut self, address: Address, byte: u8, len: usize) -> Result<()> {
        match len {
            0 => Ok(()),
            _ => self.stream().0.fill(address, byte, len * size_of::<T>()),
        }
    }

    /// A copy of `values` in [scratch](Self::scratch) memory.
    fn upload<T: bytemuck::Pod>(&mut self, values: &[T]) -> Result<Address> {
        let address = self.scratch::<T>(values.len())?;
        if !values.is_empty() {
            let (stream, device) = self.stream();
            stream.upload(device, address, bytemuck::cast_slice(values))?;
        }
        Ok(address)
    }

    /// Placed elements as a kernel argument.
    fn words<'a, T: Number>(&mut self, elements: impl Into<View<'a, T>>) -> Words {
        let View::Device {
            memory, address, ..
        } = elements.into()
        else {
            panic!("a host buffer reached the CUDA backend without being placed");
        };
        self.stream().0.hold(Arc::clone(memory));
        Words {
            data: address,
            width: size_of::<T>(),
        }
    }

    fn words_or_positions<T: Number>(&mut self, elements: Option<&Buffer<T>>) -> Words {
        elements.map_or(Words::POSITIONS, |elements| self.words(elements))
    }

    fn numbers<T: Number>(&mut self, values: &Buffer<T>) -> abi::Numbers {
        abi::Numbers {
            words: self.words(values),
            infinity: T::INFINITY_BITS,
        }
    }

    /// A list of `len` elements for a kernel to fill.
    fn output<T: Number>(&mut self, len: usize) -> Result<(List<T>, Words)> {
        let mut list = self.list(len)?;
        list.set_count(Count::Exact(len));
        let words = self.words(list.view());
        Ok((list, words))
    }

    /// Enough blocks for a thread per element, as far as the device can run them at once.
    fn blocks(&self, threads: usize) -> usize {
        let most = self.device.multiprocessors * BLOCKS_PER_MULTIPROCESSOR;
        threads.div_ceil(BLOCK).clamp(1, most)
    }

    /// Room for the prefix sums of up to `len` values, whose sums within a tile fit `T`.
    fn prefix<T>(&mut self, len: usize) -> Result<abi::Prefix> {
        let (within_tile, tiles) = (self.scratch::<T>(len)?, self.blocks(len).min(MAX_TILES));
        Ok(self.stream().0.prefix(within_tile, tiles))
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
        let (stream, device) = self.stream();
        stream.launch(device, kernel, blocks, arguments)
    }
}

impl Drop for CudaQueue {
    fn drop(&mut self) {
        // An error may have cut the work short. A stream that fails to finish is not reused.
        let mut stream = self.stream.take().expect("present until dropped");
        if stream.wait(self.sleeps).is_ok() {
            stream.take_downloads(&mut Vec::new());
            stream.release();
            self.device.give_stream(stream);
        }
    }
}
