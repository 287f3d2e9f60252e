//! An opened GPU, with its context, its kernels and its pools of memory and streams.

use std::sync::atomic::AtomicU64;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use backend_cpu::Cpu;
use cust::device::DeviceAttribute;
use graph_core::{Pool, Result, ensure};

use super::context::{Context, ensure_not_forked};
use super::kernels::Kernels;
use super::memory::{Allocation, Memory, Pinned};
use super::release;
use super::start::Driver;
use super::status::ErrorContext;
use super::stream::Stream;

/// The committed PTX needs a Volta GPU or newer.
const OLDEST_CAPABILITY: (i32, i32) = (7, 0);

/// The pool keeps idle device memory up to the device's total memory divided by this number.
const POOL_DIVISOR: usize = 8;
const PINNED_POOL_BYTES: usize = 512 << 20;

pub struct Device {
    pub name: String,
    pub multiprocessors: usize,
    pub total_bytes: usize,
    pub context: Arc<Context>,
    /// For the work that is done on the host.
    pub host: Cpu,
    /// How many kernels have been launched.
    pub launches: AtomicU64,
    memory: Arc<Pool<Allocation>>,
    pinned: Arc<Pool<Pinned>>,
    idle_streams: Mutex<Vec<Stream>>,
    kernels: Arc<Kernels>,
}

impl Device {
    pub fn open(ordinal: usize) -> Result<Self> {
        let count = Driver::start()?.devices;
        ensure!(
            ordinal < count,
            Backend,
            "there is no CUDA device {ordinal}: this machine has {count}, numbered from 0"
        );
        let device =
            cust::device::Device::get_device(ordinal as u32).error_context("finding the device")?;
        let attribute = |which| {
            device
                .get_attribute(which)
                .error_context("reading the device's attributes")
        };
        let name = device.name().error_context("reading the device's name")?;
        let capability = (
            attribute(DeviceAttribute::ComputeCapabilityMajor)?,
            attribute(DeviceAttribute::ComputeCapabilityMinor)?,
        );
        ensure!(
            capability >= OLDEST_CAPABILITY,
            Backend,
            "CUDA device {ordinal} ({name}) has compute capability {}.{}, but 7.0 is the oldest supported",
            capability.0,
            capability.1
        );
        let multiprocessors = attribute(DeviceAttribute::MultiprocessorCount)? as usize;
        let total_bytes = device
            .total_memory()
            .error_context("reading the device's memory size")?;

        let context = Arc::new(Context::retain(device, ordinal)?);
        Ok(Self {
            kernels: Arc::new(Kernels::load(&context)?),
            memory: Pool::new(total_bytes / POOL_DIVISOR),
            pinned: Pool::new(PINNED_POOL_BYTES),
            idle_streams: Mutex::default(),
            host: Cpu::new(),
            launches: AtomicU64::new(0),
            context,
            name,
            multiprocessors,
            total_bytes,
        })
    }

    /// Takes at least `bytes` of device memory that no stream is using.
    pub fn allocate(&self, bytes: usize) -> Result<Memory> {
        let memory = self.memory.take(bytes, |bytes| self.allocate_anew(bytes));
        memory.map(Memory)
    }

    /// As [`allocate`](Self::allocate), without the room to spare that lets batches reuse it.
    pub fn allocate_exactly(&self, bytes: usize) -> Result<Memory> {
        let memory = (self.memory).take_exactly(bytes, |bytes| self.allocate_anew(bytes));
        memory.map(Memory)
    }

    /// If the device is full, this frees the pool's idle memory and tries once more.
    fn allocate_anew(&self, bytes: usize) -> Result<Allocation> {
        Allocation::new(&self.context, bytes).or_else(|_| {
            self.empty_cache()?;
            Allocation::new(&self.context, bytes)
        })
    }

    /// Returns the idle memory of both pools to the driver.
    pub fn empty_cache(&self) -> Result<()> {
        ensure_not_forked()?;
        self.memory.clear();
        self.pinned.clear();
        release::finish();
        Ok(())
    }

    pub fn take_stream(&self) -> Result<Stream> {
        let idle = self.idle_streams().pop();
        idle.map_or_else(
            || Stream::new(&self.context, &self.kernels, &self.pinned),
            Ok,
        )
    }

    /// Keeps `stream` for the next queue to use. The stream must have no unfinished work.
    pub fn return_stream(&self, stream: Stream) {
        self.idle_streams().push(stream);
    }

    fn idle_streams(&self) -> MutexGuard<'_, Vec<Stream>> {
        self.idle_streams
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }
}
