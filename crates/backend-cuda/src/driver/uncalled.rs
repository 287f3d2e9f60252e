//! Defines the driver functions that only the unused parts of `cust` call. Linux's linkers drop those
//! parts first, but others want every function that a library mentions.
#![allow(non_snake_case)]

use cust::sys::CUresult;

macro_rules! unsupported {
    ($($name:ident)*) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $name() -> CUresult {
            CUresult::CUDA_ERROR_NOT_SUPPORTED
        }
    )*};
}

unsupported! {
    cuArray3DCreate_v2 cuArray3DGetDescriptor_v2 cuArrayDestroy cuCtxCreate_v2 cuCtxDestroy_v2
    cuCtxGetApiVersion cuCtxGetCacheConfig cuCtxGetDevice cuCtxGetFlags cuCtxGetLimit
    cuCtxGetSharedMemConfig cuCtxGetStreamPriorityRange cuCtxSetCacheConfig cuCtxSetLimit
    cuCtxSetSharedMemConfig cuDestroyExternalMemory cuDevicePrimaryCtxReset_v2
    cuDevicePrimaryCtxSetFlags_v2 cuEventElapsedTime cuEventQuery cuFuncGetAttribute
    cuFuncSetCacheConfig cuFuncSetSharedMemConfig cuGraphDestroy cuImportExternalMemory
    cuLinkComplete cuLinkCreate_v2 cuLinkDestroy cuMemGetInfo_v2 cuMemcpyHtoD_v2 cuModuleLoadData
    cuOccupancyAvailableDynamicSMemPerBlock cuOccupancyMaxActiveBlocksPerMultiprocessor
    cuOccupancyMaxPotentialBlockSize cuStreamCreateWithPriority cuStreamGetFlags cuStreamGetPriority
    cuStreamWaitEvent cuSurfObjectCreate cuSurfObjectDestroy cuSurfObjectGetResourceDesc
    cuTexObjectCreate cuTexObjectDestroy cuTexObjectGetResourceDesc
}
