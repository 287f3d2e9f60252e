//! An array's bytes, in memory or mapped from its file.
#![allow(unsafe_code)]

use std::collections::BTreeMap;
use std::fs::File;
use std::io;
use std::marker::PhantomData;
use std::ops::Deref;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use graph_core::host::HostMemory;
use graph_core::{Buffer, Number, Result, error};
use memmap2::{Mmap, MmapOptions};

/// Whether a file's bytes are read into memory or mapped.
#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    Read,
    Map,
    /// For features that exceed memory, where read-ahead would only evict pages that are still
    /// needed.
    MapWithoutReadAhead,
}

/// An array's bytes, aligned for its element type.
pub enum Bytes {
    Read(HostMemory<u64>, usize),
    Mapped(Mapping),
}

/// A read-only mapping of a file, which is listed in [`mappings`] for as long as it lives.
pub struct Mapping(Arc<Mmap>);

impl Drop for Mapping {
    fn drop(&mut self) {
        mappings().remove(&self.0.as_ptr().addr());
    }
}

/// The mappings by their first address.
fn mappings() -> MutexGuard<'static, BTreeMap<usize, Arc<Mmap>>> {
    static ALL: Mutex<BTreeMap<usize, Arc<Mmap>>> = Mutex::new(BTreeMap::new());
    ALL.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Takes `elements` out of the process's memory if they are mapped from a file. They stay readable.
pub fn release<T>(elements: &[T]) {
    /// A page fault also maps the pages around it, which may have been released already.
    const AROUND_A_FAULT: usize = 2 << 20;
    let address = elements.as_ptr().addr();
    let found = mappings()
        .range(..=address)
        .next_back()
        .map(|(_, it)| Arc::clone(it));
    let Some(map) = found.filter(|map| address - map.as_ptr().addr() < map.len()) else {
        return;
    };
    let offset = address - map.as_ptr().addr();
    let (start, end) = (
        offset.saturating_sub(AROUND_A_FAULT),
        offset + size_of_val(elements),
    );
    cfg_select! {
        unix => {
            let advice = memmap2::UncheckedAdvice::DontNeed;
            // SAFETY: the mapping is shared and read-only, so a later read gets the same bytes from
            // the file.
            let _only_a_hint = unsafe { map.unchecked_advise_range(advice, start, end - start) };
        }
        _ => {
            let _ = (start, end);
        }
    }
}

impl Bytes {
    pub fn filled(len: usize, fill: impl FnOnce(&mut [u8]) -> Result<()>) -> Result<Self> {
        let mut words = HostMemory::zeroed(len.div_ceil(size_of::<u64>()))?;
        fill(&mut bytemuck::cast_slice_mut(&mut words)[..len])?;
        Ok(Self::Read(words, len))
    }

    /// Maps the `len` bytes from `start`, which must be inside the file.
    pub fn mapped(file: &File, start: u64, len: usize, access: Access) -> io::Result<Self> {
        // SAFETY: the file must not change while it is mapped. This library never writes to a
        // finished file, and whoever asks for a mapping is told that nothing else may.
        let map = unsafe { MmapOptions::new().offset(start).len(len).map(file) }?;
        if access == Access::MapWithoutReadAhead {
            #[cfg(unix)]
            let _only_a_hint = map.advise(memmap2::Advice::Random);
        }
        let map = Arc::new(map);
        mappings().insert(map.as_ptr().addr(), Arc::clone(&map));
        Ok(Self::Mapped(Mapping(map)))
    }

    pub fn into_numbers<T: Number>(self) -> Buffer<T> {
        Buffer::from_owner(Numbers(self, PhantomData))
    }

    /// The bytes as booleans. It checks every byte, because a `bool` other than 0 or 1 is undefined
    /// behaviour.
    pub fn into_booleans(self) -> Result<Buffer<bool>> {
        match self.iter().position(|&byte| byte > 1) {
            Some(at) => Err(error!(
                Format,
                "element {at} has the byte {}, but a boolean is 0 or 1", self[at]
            )),
            None => Ok(Buffer::from_owner(Booleans(self))),
        }
    }
}

impl Deref for Bytes {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match self {
            Self::Read(words, len) => &bytemuck::cast_slice(words)[..*len],
            Self::Mapped(map) => &map.0,
        }
    }
}

struct Numbers<T>(Bytes, PhantomData<T>);

impl<T: Number> AsRef<[T]> for Numbers<T> {
    fn as_ref(&self) -> &[T] {
        bytemuck::cast_slice(&self.0)
    }
}

struct Booleans(Bytes);

impl AsRef<[bool]> for Booleans {
    fn as_ref(&self) -> &[bool] {
        bytemuck::checked::cast_slice(&self.0)
    }
}
