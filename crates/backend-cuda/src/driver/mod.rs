//! Owned, thread-safe wrappers of the CUDA driver's objects.
//!
//! `cust` opens the device and loads the module. Streams and memory go through `cust::sys`, because
//! its own streams cannot be non-blocking and its buffers are freed without a current context.
#![allow(unsafe_code)]

mod context;
mod device;
mod foreign;
mod kernels;
#[cfg(not(feature = "link-driver"))]
mod lazy;
mod memory;
mod pinning;
mod release;
mod start;
mod status;
mod stream;
#[cfg(not(any(target_os = "linux", feature = "link-driver")))]
mod uncalled;

pub use context::ContextGuard;
pub use device::Device;
pub use foreign::{Fence, Streams};
pub use memory::Memory;
pub use pinning::pin;
pub use start::Driver;
pub use stream::Stream;
