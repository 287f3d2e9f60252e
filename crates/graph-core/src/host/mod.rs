//! Host allocations that return an error instead of aborting, and use huge pages when they are
//! large.

mod cgroup;
mod limits;

use std::fmt::Display;
use std::ops::{Deref, DerefMut};

use memmap2::MmapMut;

use crate::{Error, Number, Result, error};
use limits::Reservation;
pub use limits::{ensure_fits, ensure_room, memory, spare_addresses};

const HUGE_PAGE: usize = 2 << 20;
/// A pool's arrays of at least this size are mapped directly, bypassing the allocator.
const MIN_MAPPED_POOL_BYTES: usize = 128 << 10;

/// A zeroed array of fixed length. Random reads from it miss the TLB far less than from a `Vec`.
pub struct HostMemory<T> {
    storage: Storage<T>,
    _reservation: Reservation,
}

enum Storage<T> {
    Heap(Vec<T>),
    Mapped { pages: MmapMut, bytes: usize },
}

impl<T: Number> HostMemory<T> {
    /// Allocates `len` zeros, or fails with `Overflow`. Untouched pages cost nothing.
    pub fn zeroed(len: usize) -> Result<Self> {
        Self::new(len, HUGE_PAGE)
    }

    /// As [`zeroed`](Self::zeroed), for an array that a pool will own. The system allocator would
    /// keep what a pool releases, once for each thread, so all but small arrays are mapped and go
    /// straight back to the system.
    pub fn for_a_pool(len: usize) -> Result<Self> {
        Self::new(len, MIN_MAPPED_POOL_BYTES).map_err(|error| {
            error!(
                Overflow,
                "{error}. If that is for batches, make them smaller or use fewer workers"
            )
        })
    }

    /// As [`zeroed`](Self::zeroed), for an array of which few pages will be touched. Many of those
    /// need not fit in memory together.
    pub fn mostly_untouched(len: usize) -> Result<Self> {
        ensure_room(len.saturating_mul(size_of::<T>()))?;
        Ok(Self {
            storage: Storage::zeroed(len, HUGE_PAGE)?,
            _reservation: Reservation::new(0)?,
        })
    }

    /// Large arrays must fit in memory together, because several may be allocated before any is used.
    fn new(len: usize, least_mapped_bytes: usize) -> Result<Self> {
        let _reservation = Reservation::new(len.saturating_mul(size_of::<T>()))?;
        Ok(Self {
            storage: Storage::zeroed(len, least_mapped_bytes)?,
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
        // Linux aligns a mapping to huge pages only if its size is a multiple of them.
        let page = if bytes < HUGE_PAGE { 1 } else { HUGE_PAGE };
        let pages = MmapMut::map_anon(bytes.next_multiple_of(page))
            .map_err(|cause| cannot_allocate(bytes, cause))?;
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

/// Makes room for `more` elements at the end of `list`, or fails with `Overflow`.
#[inline]
pub fn reserve<T>(list: &mut Vec<T>, more: usize) -> Result<()> {
    if more <= list.capacity() - list.len() {
        return Ok(());
    }
    let capacity = list.len().saturating_add(more).max(2 * list.capacity());
    let bytes = capacity.saturating_mul(size_of::<T>());
    ensure_room(bytes)?;
    (list.try_reserve_exact(capacity - list.len())).map_err(|cause| cannot_allocate(bytes, cause))
}

/// Collects `elements`, or fails with `Overflow` if they do not fit in memory.
pub fn collect<T>(elements: impl ExactSizeIterator<Item = T>) -> Result<Vec<T>> {
    let mut list = Vec::new();
    reserve(&mut list, elements.len())?;
    list.extend(elements);
    Ok(list)
}

fn cannot_allocate(bytes: usize, cause: impl Display) -> Error {
    error!(Overflow, "cannot allocate {bytes} bytes: {cause}")
}

#[cfg(all(test, unix))]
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
