//! An array's bytes, in memory or mapped from its file.
#![allow(unsafe_code)]

use std::fs::File;
use std::io;
use std::marker::PhantomData;
use std::ops::Deref;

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
    Mapped(Mmap),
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
        Ok(Self::Mapped(map))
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
            Self::Mapped(map) => map,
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
