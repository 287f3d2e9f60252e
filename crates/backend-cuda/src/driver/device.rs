//! An opened GPU: its context, its kernels and what is pooled on it.

use std::mem::ManuallyDrop;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use cust::device::DeviceAttribute;
use cust::module::Module;
use cust::sys::CUfunction;
use cust::{CudaApiVersion, CudaFlags};
use graph_core::{Pool, Pooled, Result, ensure};

use super::context::{Context, ensure_not_forked};
use super::memory::{Allocation, Memory, Pinned};
use super::status::Doing;
use super::stream::Stream;
use crate::abi::{KERNEL_NAMES, Kernel};

const PTX: &str = include_str!("../../ptx/kernels.ptx");

/// What the committed PTX needs: CUDA 13, which came with driver 580, and a Turing GPU.
const OLDEST_CUDA: i32 = 13;
const OLDEST_CAPABILITY: (i32, i32) = (7, 5);

/// Idle device memory is kept up to this fraction of the card.
const POOL_SHARE: usize = 8;
const PINNED_POOL_BYTES: usize = 512 << 20;

pub struct Device {
    pub name: String,
    pub multiprocessors: usize,
    pub total_bytes: usize,
    pub context: Arc<Context>,
    memory: Arc<Pool<Allocation>>,
    pinned: Arc<Pool<Pinned>>,
    idle_streams: Mutex<Vec<Stream>>,
    module: ManuallyDrop<Module>,
    functions: Vec<CUfunction>,
}

// SAFETY: the driver lets any thread use a module and its functions, and neither changes.
unsafe impl Send for Device {}
// SAFETY: as above.
unsafe impl Sync for Device {}

impl Device {
    pub fn open(ordinal: usize) -> Result<Self> {
        start_driver()?;
        let count = cust::device::Device::num_devices().doing("counting devices")? as usize;
        ensure!(
            ordinal < count,
            Backend,
            "there is no CUDA device {ordinal}: this machine has {count}, numbered from 0"
        );
        let device =
            cust::device::Device::get_device(ordinal as u32).doing("finding the device")?;
        let attribute = |which| device.get_attribute(which).doing("describing the device");
        let name = device.name().doing("naming the device")?;
        let capability = (
            attribute(DeviceAttribute::ComputeCapabilityMajor)?,
            attribute(DeviceAttribute::ComputeCapabilityMinor)?,
        );
        ensure!(
            capability >= OLDEST_CAPABILITY,
            Backend,
            "CUDA device {ordinal} ({name}) has compute capability {}.{}, but 7.5 is the oldest supported",
            capability.0,
            capability.1
        );
        let multiprocessors = attribute(DeviceAttribute::MultiprocessorCount)? as usize;
        let total_bytes = device.total_memory().doing("sizing the device")?;

        let context = Arc::new(Context::retain(device, ordinal)?);
        let _current = context.enter()?;
        let module = Module::from_ptx(PTX, &[]).doing("compiling the kernels")?;
        let function = |name| {
            Ok(module
                .get_function(name)
                .doing("finding a kernel")?
                .to_raw())
        };
        Ok(Self {
            functions: KERNEL_NAMES.iter().map(function).collect::<Result<_>>()?,
            module: ManuallyDrop::new(module),
            memory: Pool::new(total_bytes / POOL_SHARE),
            pinned: Pool::new(PINNED_POOL_BYTES),
            idle_streams: Mutex::default(),
            context: Arc::clone(&context),
            name,
            multiprocessors,
            total_bytes,
        })
    }

    pub(super) fn function(&self, kernel: Kernel) -> CUfunction {
        self.functions[kernel as usize]
    }

    /// At least `bytes` of device memory that no stream is using.
    pub fn allocate(&self, bytes: usize) -> Result<Memory> {
        let allocate = |bytes| {
            Allocation::new(&self.context, bytes).or_else(|_| {
                self.memory.clear();
                Allocation::new(&self.context, bytes)
            })
        };
        self.memory.take(bytes, allocate).map(Memory)
    }

    /// At least `bytes` of page-locked host memory that no stream is using.
    pub fn pin(&self, bytes: usize) -> Result<Pooled<Pinned>> {
        self.pinned
            .take(bytes, |bytes| Pinned::new(&self.context, bytes))
    }

    pub fn take_stream(&self) -> Result<Stream> {
        let idle = self.idle_streams().pop();
        idle.map_or_else(|| Stream::new(&self.context), Ok)
    }

    /// Keeps a stream that has no work left for the next queue.
    pub fn give_stream(&self, stream: Stream) {
        self.idle_streams().push(stream);
    }

    fn idle_streams(&self) -> MutexGuard<'_, Vec<Stream>> {
        self.idle_streams
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Device {
    fn drop(&mut self) {
        // SAFETY: it is not used again, and every queue, which holds the device, has ended.
        self.context
            .release(|| unsafe { ManuallyDrop::drop(&mut self.module) });
    }
}

fn start_driver() -> Result<()> {
    #[cfg(not(feature = "link-driver"))]
    super::lazy::load()?;
    ensure_not_forked()?;
    // Through `sys`, whose status can tell a stub library and a mismatched driver apart.
    // SAFETY: it takes no pointers.
    unsafe { cust::sys::cuInit(CudaFlags::empty().bits()) }.doing("starting the driver")?;
    let version = CudaApiVersion::get().doing("reading the driver's version")?;
    let (major, minor) = (version.major(), version.minor());
    ensure!(
        major >= OLDEST_CUDA,
        Backend,
        "the CUDA driver is too old: it supports CUDA {major}.{minor}, but {OLDEST_CUDA}.0 (driver 580) is needed"
    );
    Ok(())
}
