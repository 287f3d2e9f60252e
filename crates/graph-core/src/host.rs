//! Host allocations that return an error instead of aborting, and use huge pages when they are
//! large.

use std::ops::{Deref, DerefMut};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use memmap2::MmapMut;

use crate::{Number, Result, cgroup, ensure, error};

const HUGE_PAGE: usize = 2 << 20;
/// A pool's arrays of at least this size are mapped directly, bypassing the allocator.
const MIN_MAPPED_POOL_BYTES: usize = 128 << 10;
/// A pool's arrays of at least this size count against the memory limit together. Smaller ones are
/// often sized for a worst case, and most of their pages are never touched.
const MIN_RESERVED_BYTES: usize = 256 << 20;

/// A zeroed array of fixed length. Random reads from it miss the TLB far less than from a `Vec`.
pub struct HostMemory<T> {
    storage: Storage<T>,
    _reservation: Option<Reservation>,
}

enum Storage<T> {
    Heap(Vec<T>),
    Mapped { pages: MmapMut, bytes: usize },
}

impl<T: Number> HostMemory<T> {
    /// Allocates `len` zeros, or fails with `Overflow`. Untouched pages cost nothing.
    pub fn zeroed(len: usize) -> Result<Self> {
        let storage = Storage::zeroed(len, HUGE_PAGE)?;
        Ok(Self {
            storage,
            _reservation: None,
        })
    }

    /// As [`zeroed`](Self::zeroed), for an array that a pool will own. The system allocator would
    /// keep what a pool releases, once for each thread, so all but small arrays are mapped and go
    /// straight back to the system. Large arrays must fit in memory together, because several
    /// workers may each want one.
    pub fn for_a_pool(len: usize) -> Result<Self> {
        let storage = Storage::zeroed(len, MIN_MAPPED_POOL_BYTES)?;
        let bytes = len * size_of::<T>();
        let _reservation = (bytes >= MIN_RESERVED_BYTES)
            .then(|| Reservation::new(bytes))
            .transpose()?;
        Ok(Self {
            storage,
            _reservation,
        })
    }
}

impl<T: Number> Storage<T> {
    fn zeroed(len: usize, least_mapped_bytes: usize) -> Result<Self> {
        let bytes = len.saturating_mul(size_of::<T>());
        if bytes < least_mapped_bytes {
            return Ok(Self::Heap(vec![T::zeroed(); len]));
        }
        ensure_fits(bytes)?;
        // Linux aligns a mapping to huge pages only if its size is a multiple of them.
        let page = if bytes < HUGE_PAGE { 1 } else { HUGE_PAGE };
        let pages = MmapMut::map_anon(bytes.next_multiple_of(page))
            .map_err(|cause| error!(Overflow, "cannot allocate {bytes} bytes: {cause}"))?;
        #[cfg(target_os = "linux")]
        let _only_a_hint = (page > 1).then(|| pages.advise(memmap2::Advice::HugePage));
        Ok(Self::Mapped { pages, bytes })
    }
}

impl<T: Number> Deref for HostMemory<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        match &self.storage {
            Storage::Heap(elements) => elements,
            Storage::Mapped { pages, bytes } => bytemuck::cast_slice(&pages[..*bytes]),
        }
    }
}

impl<T: Number> DerefMut for HostMemory<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        match &mut self.storage {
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

/// A number of bytes that count against the [`memory`] until this is dropped.
struct Reservation(usize);

static RESERVED_BYTES: AtomicUsize = AtomicUsize::new(0);

impl Reservation {
    fn new(bytes: usize) -> Result<Self> {
        let (reservation, others, limit) = (
            Self(bytes),
            RESERVED_BYTES.fetch_add(bytes, Ordering::Relaxed),
            memory(),
        );
        ensure!(
            others + bytes <= limit,
            Overflow,
            "an array needs {bytes} bytes, but other batches and results hold {others} of the {limit} that \
             this process may use: make them smaller, or use fewer workers"
        );
        Ok(reservation)
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        RESERVED_BYTES.fetch_sub(self.0, Ordering::Relaxed);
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

/// The bytes of memory that this process may use: the machine's memory, or its container's limit if
/// that is lower. The limit is read once, at the first call. If neither is known, the result is
/// `isize::MAX`.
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

/// Other systems do not overcommit memory, so an allocation that is too large fails by itself.
#[cfg(not(unix))]
fn physical_memory() -> usize {
    isize::MAX as usize
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;
    use crate::ErrorKind;

    #[test]
    fn large_arrays_must_fit_the_memory_together() {
        let untouched = || HostMemory::<u8>::for_a_pool(memory() / 5 * 2);
        let (first, _second) = (untouched().unwrap(), untouched().unwrap());
        let error = untouched().err().unwrap();
        assert_eq!(error.kind(), ErrorKind::Overflow);
        assert!(error.to_string().contains("fewer workers"));
        drop(first);
        assert!(untouched().is_ok());
    }
}
