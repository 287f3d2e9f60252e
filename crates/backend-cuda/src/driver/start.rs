//! Starts the driver, and checks that it is new enough.

use cust::{CudaApiVersion, CudaFlags};
use graph_core::{Result, ensure};

use super::context::ensure_not_forked;
use super::status::ErrorContext;

/// The committed PTX needs CUDA 12, which came with driver 525.
const OLDEST_CUDA: i32 = 12;

/// A driver that has started.
#[derive(Clone, Copy, Debug)]
pub struct Driver {
    /// The major and minor numbers of the newest CUDA that it supports.
    pub version: (i32, i32),
    /// How many GPUs it shows to this process.
    pub devices: usize,
}

impl Driver {
    /// Fails if this machine has no driver at all. One that it has may still fail to start.
    pub fn find() -> Result<()> {
        #[cfg(not(feature = "link-driver"))]
        super::lazy::load()?;
        Ok(())
    }

    /// Starts the driver, unless that has been done.
    pub fn start() -> Result<Self> {
        Self::find()?;
        ensure_not_forked()?;
        // This calls `sys` directly, because only the raw status tells a stub library from a
        // mismatched driver.
        // SAFETY: the call takes no pointers.
        unsafe { cust::sys::cuInit(CudaFlags::empty().bits()) }
            .error_context("starting the driver")?;
        let version = CudaApiVersion::get().error_context("reading the driver's version")?;
        let (major, minor) = (version.major(), version.minor());
        ensure!(
            major >= OLDEST_CUDA,
            Backend,
            "the CUDA driver is too old: it supports CUDA {major}.{minor}, but {OLDEST_CUDA}.0 (driver 525) is needed"
        );
        let devices = cust::device::Device::num_devices().error_context("counting devices")?;
        Ok(Self {
            version: (major, minor),
            devices: devices as usize,
        })
    }
}
