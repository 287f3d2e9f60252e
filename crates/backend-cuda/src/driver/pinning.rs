//! Pins host memory, so that kernels can read it over the bus.

use std::collections::BTreeMap;
use std::ffi::c_void;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use cust::sys::{self, CUresult};
use graph_core::{
    Buffer, DeviceMemory, List, Location, Number, Pinning, Result, ensure, error, host,
};

use super::context::{Context, ensure_not_forked};
use super::memory::Pinned;
use super::status::{ErrorContext, HostErrorContext};
use crate::abi::Address;

/// Pinned pages cannot be swapped out or dropped, so this share of the memory is never registered.
const FREE_DIVISOR: usize = 4;

/// A range that we have registered with the driver, for all devices.
struct Registration {
    bytes: usize,
    users: usize,
    /// The range is unregistered before its owner can free it.
    _owner: Box<dyn Send + Sync>,
    context: Arc<Context>,
}

/// The registrations by their first address. The driver refuses to register a byte twice, so
/// buffers that share memory also share a registration.
fn registrations() -> MutexGuard<'static, BTreeMap<usize, Registration>> {
    static ALL: Mutex<BTreeMap<usize, Registration>> = Mutex::new(BTreeMap::new());
    ALL.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Host memory as a device sees it.
struct Mapped<T> {
    elements: Buffer<T>,
    address: Address,
    /// The key of the registration that it uses, unless another library has pinned it.
    registration: Option<usize>,
    location: Location,
}

impl<T: Number> DeviceMemory for Mapped<T> {
    fn location(&self) -> Location {
        self.location
    }

    fn download(&self, address: Address, into: &mut [u8]) -> Result<()> {
        let bytes: &[u8] = bytemuck::cast_slice(self.elements.host());
        into.copy_from_slice(&bytes[(address - self.address) as usize..][..into.len()]);
        Ok(())
    }
}

impl<T> Drop for Mapped<T> {
    fn drop(&mut self) {
        let Some(start) = self.registration.filter(|_| ensure_not_forked().is_ok()) else {
            return;
        };
        let mut all = registrations();
        let registration = all.get_mut(&start).expect("it has a user");
        registration.users -= 1;
        if registration.users == 0 {
            registration.context.release(|| {
                // SAFETY: we registered this range. No kernel is reading it, because a queue keeps
                // its inputs alive until its stream has finished.
                unsafe { sys::cuMemHostUnregister(pointer(start)) };
            });
            all.remove(&start);
        }
    }
}

/// A pinned copy of some elements.
struct Copied(Pinned);

impl<T: Number> AsRef<[T]> for Copied {
    fn as_ref(&self) -> &[T] {
        bytemuck::cast_slice(&self.0)
    }
}

/// See [`graph_core::MemoryOps::pin`]. `context` must be current, and `buffer` must not be empty.
pub fn pin<T: Number>(
    context: &Arc<Context>,
    buffer: &Buffer<T>,
    how: Pinning,
) -> Result<Buffer<T>> {
    let (mut elements, bytes) = (buffer.clone(), size_of_val(buffer.host()));
    if how == Pinning::Copy {
        ensure_room(&registrations(), bytes)?;
        let mut copy = Pinned::new(context, bytes)?;
        copy.copy_from_slice(bytemuck::cast_slice(buffer.host()));
        elements = Buffer::from_owner(Copied(copy));
    }
    let mut mapped = Mapped {
        registration: register(context, &elements, how)?,
        location: context.location(),
        address: 0,
        elements,
    };
    let address = device_address(mapped.elements.as_ptr().expose_provenance())?;
    mapped.address = address;
    Ok(List::on_device(Arc::new(mapped), address, bytes).into_buffer(buffer.len()))
}

/// Makes sure that `elements` are pinned. If that is by a registration of ours, it counts one more
/// user and returns the key.
fn register<T: Number>(
    context: &Arc<Context>,
    elements: &Buffer<T>,
    how: Pinning,
) -> Result<Option<usize>> {
    let (start, bytes) = (
        elements.as_ptr().expose_provenance(),
        size_of_val(elements.host()),
    );
    let (end, mut all) = (start + bytes, registrations());
    if let Some((&first, earlier)) = all.range_mut(..end).next_back()
        && first + earlier.bytes > start
    {
        ensure!(
            first <= start && end <= first + earlier.bytes,
            Backend,
            "it overlaps a part of another array that is pinned"
        );
        earlier.users += 1;
        return Ok(Some(first));
    }
    if let [Ok(first), Ok(last)] = [start, end - 1].map(device_address)
        && last.wrapping_sub(first) == bytes as u64 - 1
    {
        return Ok(None);
    }
    if how != Pinning::InPlace {
        return Err(error!(
            Backend,
            "it is a part of a larger array that is not pinned"
        ));
    }
    ensure_room(&all, bytes)?;
    let flags = sys::CU_MEMHOSTREGISTER_PORTABLE | sys::CU_MEMHOSTREGISTER_DEVICEMAP;
    // SAFETY: the registration below holds these bytes until they are unregistered.
    let attempt = |flags| unsafe { sys::cuMemHostRegister_v2(pointer(start), bytes, flags) };
    // A read-only mapping needs a flag that not every GPU supports. Other memory must not get that
    // flag, because its owner may still copy into it from the GPU.
    let mut status = attempt(flags);
    if let CUresult::CUDA_ERROR_INVALID_VALUE | CUresult::CUDA_ERROR_OPERATING_SYSTEM = status {
        status = attempt(flags | sys::CU_MEMHOSTREGISTER_READ_ONLY);
        ensure!(
            status != CUresult::CUDA_ERROR_NOT_SUPPORTED,
            Backend,
            "this GPU cannot pin a read-only mapping"
        );
    }
    status.host_error_context(format_args!("pinning {bytes} bytes"))?;
    let registration = Registration {
        bytes,
        users: 1,
        _owner: Box::new(elements.clone()),
        context: Arc::clone(context),
    };
    all.insert(start, registration);
    Ok(Some(start))
}

/// The driver would try to read a mapped file of any size into memory.
fn ensure_room(all: &BTreeMap<usize, Registration>, bytes: usize) -> Result<()> {
    let pinned: usize = all.values().map(|it| it.bytes).sum();
    let room = (host::memory() - host::memory() / FREE_DIVISOR).saturating_sub(pinned);
    ensure!(
        bytes <= room,
        Overflow,
        "{bytes} bytes are too many to pin: the host has room for {room} more"
    );
    Ok(())
}

/// Where the current context's kernels find a pinned byte.
fn device_address(host: usize) -> Result<Address> {
    let mut address = 0;
    // SAFETY: the call only looks the pointer up, and writes one address to a live local variable.
    unsafe { sys::cuMemHostGetDevicePointer_v2(&mut address, pointer(host), 0) }
        .error_context("finding pinned memory")?;
    Ok(address)
}

fn pointer(address: usize) -> *mut c_void {
    std::ptr::with_exposed_provenance_mut(address)
}
