//! Host allocations that fail with an error, and sit on huge pages when they are large.

use std::ops::{Deref, DerefMut};
use std::sync::LazyLock;

use memmap2::MmapMut;

use crate::{Buffer, Number, Result, cgroup, ensure, error};

const HUGE_PAGE: usize = 2 << 20;
const SMALLEST_RETURNED: usize = 128 << 10;

/// A zeroed array of fixed length. Random reads from it miss the TLB far less than from a `Vec`.
pub struct HostMemory<T>(Storage<T>);

enum Storage<T> {
    Heap(Vec<T>),
    Mapped { pages: MmapMut, bytes: usize },
}

impl<T: Number> HostMemory<T> {
    /// Allocates `len` zeros, or fails with `Overflow`. Untouched pages cost nothing.
    pub fn zeroed(len: usize) -> Result<Self> {
        Self::mapped_from(HUGE_PAGE, len)
    }

    /// The same for a pool. The allocator would keep what a pool releases, once for each thread, so
    /// all but small arrays are mapped and go back to the system.
    pub fn for_a_pool(len: usize) -> Result<Self> {
        Self::mapped_from(SMALLEST_RETURNED, len)
    }

    fn mapped_from(least_bytes: usize, len: usize) -> Result<Self> {
        let bytes = len.saturating_mul(size_of::<T>());
        if bytes < least_bytes {
            return Ok(Self(Storage::Heap(vec![T::zeroed(); len])));
        }
        ensure_fits(bytes)?;
        // Linux aligns a mapping to huge pages only if its size is a multiple of them.
        let page = if bytes < HUGE_PAGE { 1 } else { HUGE_PAGE };
        let pages = MmapMut::map_anon(bytes.next_multiple_of(page))
            .map_err(|cause| error!(Overflow, "cannot allocate {bytes} bytes: {cause}"))?;
        #[cfg(target_os = "linux")]
        let _only_a_hint = (page > 1).then(|| pages.advise(memmap2::Advice::HugePage));
        Ok(Self(Storage::Mapped { pages, bytes }))
    }
}

impl<T: Number> Deref for HostMemory<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        match &self.0 {
            Storage::Heap(elements) => elements,
            Storage::Mapped { pages, bytes } => bytemuck::cast_slice(&pages[..*bytes]),
        }
    }
}

impl<T: Number> DerefMut for HostMemory<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        match &mut self.0 {
            Storage::Heap(elements) => elements,
            Storage::Mapped { pages, bytes } => bytemuck::cast_slice_mut(&mut pages[..*bytes]),
        }
    }
}

impl<T: Number> AsRef<[T]> for HostMemory<T> {
    fn as_ref(&self) -> &[T] {
        self
    }
}

#[doc(hidden)]
impl<T: Number> From<HostMemory<T>> for Buffer<T> {
    fn from(memory: HostMemory<T>) -> Self {
        Self::from_owner(memory)
    }
}

/// Fails with `Overflow` if `bytes` exceed the [`memory`]. The system would grant several
/// smaller allocations of that total, and then kill the process for using them.
pub fn ensure_fits(bytes: usize) -> Result<()> {
    let limit = memory();
    ensure!(
        bytes <= limit,
        Overflow,
        "the result needs at least {bytes} bytes, but this process may use {limit}"
    );
    Ok(())
}

/// The bytes of memory that this machine has, or its container's limit at the first call if that is
/// less. It is a huge number where neither is known.
pub fn memory() -> usize {
    static BYTES: LazyLock<usize> =
        LazyLock::new(|| physical_memory().min(cgroup::memory_limit().unwrap_or(usize::MAX)));
    *BYTES
}

#[cfg(unix)]
#[allow(unsafe_code)]
fn physical_memory() -> usize {
    // SAFETY: `sysconf` only reads a system constant.
    let [pages, size] =
        [libc::_SC_PHYS_PAGES, libc::_SC_PAGESIZE].map(|name| unsafe { libc::sysconf(name) });
    // A failure is -1, which saturates to no limit.
    (pages as usize)
        .saturating_mul(size as usize)
        .min(isize::MAX as usize)
}

/// Elsewhere memory is not overcommitted, so the allocation itself fails.
#[cfg(not(unix))]
fn physical_memory() -> usize {
    isize::MAX as usize
}
