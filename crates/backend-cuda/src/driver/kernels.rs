//! The kernels, compiled from the embedded PTX and loaded on one device.

use std::mem::ManuallyDrop;
use std::sync::Arc;

use cust::module::Module;
use cust::sys::CUfunction;
use graph_core::Result;

use super::context::Context;
use super::status::ErrorContext;
use crate::abi::{KERNEL_NAMES, Kernel};

const PTX: &str = include_str!("../../ptx/kernels.ptx");

pub struct Kernels {
    module: ManuallyDrop<Module>,
    /// Each kernel's handle, in the order of [`Kernel`].
    functions: Vec<CUfunction>,
    context: Arc<Context>,
}

// SAFETY: the driver lets any thread use a module and its functions, and neither changes.
unsafe impl Send for Kernels {}
// SAFETY: as above.
unsafe impl Sync for Kernels {}

impl Kernels {
    pub fn load(context: &Arc<Context>) -> Result<Self> {
        let _current = context.enter()?;
        let module = Module::from_ptx(PTX, &[]).error_context("compiling the kernels")?;
        let function = |name| {
            let function = module
                .get_function(name)
                .error_context("finding a kernel")?;
            Ok(function.to_raw())
        };
        Ok(Self {
            functions: KERNEL_NAMES.iter().map(function).collect::<Result<_>>()?,
            module: ManuallyDrop::new(module),
            context: Arc::clone(context),
        })
    }

    pub fn function(&self, kernel: Kernel) -> CUfunction {
        self.functions[kernel as usize]
    }
}

impl Drop for Kernels {
    fn drop(&mut self) {
        // SAFETY: the module is not used again. No kernel is still running, because every stream
        // holds these kernels and waits for its work when it is dropped.
        self.context
            .release(|| unsafe { ManuallyDrop::drop(&mut self.module) });
    }
}
