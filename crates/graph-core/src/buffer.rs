//! Immutable, shared arrays in host or device memory.
#![allow(unsafe_code)]

use std::any::{Any, type_name};
use std::borrow::Cow;
use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use crate::host::{self, HostMemory};
use crate::{Element, Integer, Number, Result, ensure, error};

/// Where a buffer's elements are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Location {
    /// In the process's own memory.
    Host,
    /// On the CUDA device with this number.
    Cuda(usize),
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Host => write!(f, "the host"),
            Self::Cuda(device) => write!(f, "CUDA device {device}"),
        }
    }
}

/// An allocation on a device, which is released on drop.
pub trait DeviceMemory: Send + Sync {
    /// The device that holds it.
    fn location(&self) -> Location;

    /// Copies the bytes at `address`, inside this allocation, to the host.
    fn download(&self, address: u64, into: &mut [u8]) -> Result<()>;
}

#[derive(Clone)]
pub(crate) enum Owner {
    Host(Arc<dyn Any + Send + Sync>),
    Device(Arc<dyn DeviceMemory>),
}

/// An immutable array, on the host or on a device. Clones and slices share the elements, which
/// stay valid and unchanged for as long as any of them is held.
///
/// Functions take `impl Into<Buffer<T>>`: a `Vec` or a `Buffer` is used without a copy, and a
/// borrowed slice is copied.
pub struct Buffer<T> {
    // Invariant: `owner` keeps `len` valid, aligned elements alive at `start`, in its location.
    pub(crate) start: *const T,
    pub(crate) len: usize,
    pub(crate) owner: Owner,
}

// SAFETY: the elements are never written through a buffer, and every owner is `Send + Sync`.
unsafe impl<T: Sync> Send for Buffer<T> {}
// SAFETY: as above.
unsafe impl<T: Sync> Sync for Buffer<T> {}

impl<T: Element> Buffer<T> {
    /// Shares the elements of any owner of host memory, such as a memory map, without a copy.
    pub fn from_owner(owner: impl AsRef<[T]> + Send + Sync + 'static) -> Self {
        let owner = Arc::new(owner);
        let elements = (*owner).as_ref();
        Self {
            start: elements.as_ptr(),
            len: elements.len(),
            owner: Owner::Host(owner),
        }
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Where the elements are.
    pub fn location(&self) -> Location {
        match &self.owner {
            Owner::Host(_) => Location::Host,
            Owner::Device(memory) => memory.location(),
        }
    }

    /// The elements, if they are on the host.
    pub fn as_slice(&self) -> Option<&[T]> {
        match View::from(self) {
            View::Host(elements) => Some(elements),
            View::Device { .. } => None,
        }
    }

    /// The device address of the first element, if the elements are on a device.
    ///
    /// They are complete, so any stream may read them at once. Hold the buffer until that stream
    /// is done: dropping the last clone hands the memory to later batches.
    pub fn device_ptr(&self) -> Option<u64> {
        matches!(self.owner, Owner::Device(_)).then_some(self.start.addr() as u64)
    }

    /// A host or device pointer to the first element. It may be written through only if the owner's
    /// original pointer may.
    #[doc(hidden)]
    pub fn as_ptr(&self) -> *const T {
        self.start
    }

    /// The elements on the host: borrowed if they are there already, downloaded otherwise.
    pub fn to_host(&self) -> Result<Cow<'_, [T]>> {
        let (memory, address) = match View::from(self) {
            View::Host(elements) => return Ok(Cow::Borrowed(elements)),
            View::Device {
                memory, address, ..
            } => (memory, address),
        };
        let len = self.len;
        let mut numbers = bytemuck::allocation::try_zeroed_vec::<T::Number>(len)
            .map_err(|()| error!(Overflow, "no host memory to download {len} elements"))?;
        memory.download(address, bytemuck::cast_slice_mut(&mut numbers))?;
        let (start, len, capacity) = numbers.into_raw_parts();
        // SAFETY: `T::Number` has the layout of `T`, and these are the bytes of valid elements.
        Ok(Cow::Owned(unsafe {
            Vec::from_raw_parts(start.cast(), len, capacity)
        }))
    }

    /// A copy of the elements on the host.
    pub fn to_vec(&self) -> Result<Vec<T>> {
        self.to_host().map(Cow::into_owned)
    }

    /// The elements as a `Vec`. If this buffer was made from one, and is its whole and only user,
    /// nothing is copied. A batch's arrays are copied, because their memory serves later batches.
    pub fn into_vec(self) -> Result<Vec<T>> {
        if let Owner::Host(owner) = &self.owner
            && let Ok(elements) = Arc::clone(owner).downcast::<Vec<T>>()
            && elements.len() == self.len
        {
            drop(self);
            return Ok(Arc::unwrap_or_clone(elements));
        }
        self.to_vec()
    }

    /// This buffer on the host: itself if it is there already, downloaded otherwise.
    pub fn download(&self) -> Result<Self> {
        Ok(match self.to_host()? {
            Cow::Borrowed(_) => self.clone(),
            Cow::Owned(elements) => elements.into(),
        })
    }

    /// A part of this buffer, without a copy. A range that is not inside it is a `Shape` error.
    pub fn slice(&self, range: Range<usize>) -> Result<Self> {
        let len = self.len;
        ensure!(
            range.start <= range.end && range.end <= len,
            Shape,
            "the range {range:?} is not inside a buffer of {len} elements"
        );
        Ok(Self {
            start: self.start.wrapping_add(range.start),
            len: range.len(),
            owner: self.owner.clone(),
        })
    }

    /// This buffer's bits viewed as another type of the same size, without a copy.
    #[doc(hidden)]
    pub fn reinterpret<N: Number>(&self) -> Buffer<N> {
        // SAFETY: every bit pattern is a valid `N`.
        unsafe { self.reinterpret_unchecked() }
    }

    /// # Safety
    ///
    /// Every element must have the bits of a valid `U`.
    #[doc(hidden)]
    pub unsafe fn reinterpret_unchecked<U: Element>(&self) -> Buffer<U> {
        assert_eq!(
            (size_of::<T>(), align_of::<T>()),
            (size_of::<U>(), align_of::<U>())
        );
        Buffer {
            start: self.start.cast(),
            len: self.len,
            owner: self.owner.clone(),
        }
    }
}

impl<T: Integer> Buffer<T> {
    /// A copy of the elements on the host, as another integer type. Tensor libraries often lack
    /// `u64`, which offsets and edge ids have.
    ///
    /// ```
    /// # use graph_core::Buffer;
    /// let offsets = Buffer::from(vec![0u64, 7, 300]);
    /// assert_eq!(offsets.to_vec_as::<i64>()?, [0, 7, 300]);
    /// assert!(offsets.to_vec_as::<u8>().is_err());
    /// # Ok::<(), graph_core::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// `Overflow` if a value does not fit.
    pub fn to_vec_as<U: Integer + TryFrom<T>>(&self) -> Result<Vec<U>> {
        let mut converted = Vec::new();
        host::reserve(&mut converted, self.len)?;
        for (at, &value) in self.to_host()?.iter().enumerate() {
            let name = type_name::<U>();
            let too_large = |_| error!(Overflow, "element {at} is {value}, which is no {name}");
            converted.push(U::try_from(value).map_err(too_large)?);
        }
        Ok(converted)
    }
}

impl<T: Number> Buffer<T> {
    /// The bytes of a buffer on the host as other numbers, unless their size or alignment forbids it.
    #[doc(hidden)]
    pub fn cast<U: Number>(&self) -> Option<Buffer<U>> {
        struct Cast<T>(Buffer<T>);
        impl<T: Number, U: Number> AsRef<[U]> for Cast<T> {
            fn as_ref(&self) -> &[U] {
                bytemuck::cast_slice(self.0.host())
            }
        }
        if self.is_empty() {
            return Some(Vec::new().into());
        }
        bytemuck::try_cast_slice::<T, U>(self.as_slice()?).ok()?;
        Some(Buffer::from_owner(Cast(self.clone())))
    }
}

impl<T> Buffer<T> {
    /// The elements of a buffer that is known to be on the host. It panics on any other.
    #[doc(hidden)]
    pub fn host(&self) -> &[T] {
        View::from(self).host()
    }
}

impl<T> Clone for Buffer<T> {
    fn clone(&self) -> Self {
        let owner = self.owner.clone();
        Self { owner, ..*self }
    }
}

impl<T: Element> fmt::Debug for Buffer<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.as_slice() {
            Some(elements) if elements.len() <= 32 => elements.fmt(f),
            _ => write!(f, "[{} elements on {}]", self.len, self.location()),
        }
    }
}

impl<T: Element> From<Vec<T>> for Buffer<T> {
    fn from(elements: Vec<T>) -> Self {
        Self::from_owner(elements)
    }
}

#[doc(hidden)]
impl<T: Number> From<HostMemory<T>> for Buffer<T> {
    fn from(memory: HostMemory<T>) -> Self {
        Self::from_owner(memory)
    }
}

impl<T: Element> From<&[T]> for Buffer<T> {
    fn from(elements: &[T]) -> Self {
        // Like `to_vec`, but on huge pages, in case this becomes a graph.
        let Ok(mut copy) = HostMemory::<T::Number>::zeroed(elements.len()) else {
            // A conversion cannot fail, so the allocator has the last word.
            return elements.to_vec().into();
        };
        copy.copy_from_slice(bytemuck::cast_slice(elements));
        // SAFETY: these are the bytes of valid elements.
        unsafe { Buffer::from_owner(copy).reinterpret_unchecked() }
    }
}

impl<T: Element> From<&Vec<T>> for Buffer<T> {
    fn from(elements: &Vec<T>) -> Self {
        elements.as_slice().into()
    }
}

impl<T: Element, const N: usize> From<[T; N]> for Buffer<T> {
    fn from(elements: [T; N]) -> Self {
        Self::from_owner(elements)
    }
}

impl<T: Element, const N: usize> From<&[T; N]> for Buffer<T> {
    fn from(elements: &[T; N]) -> Self {
        elements.as_slice().into()
    }
}

impl<T: Element> From<&Buffer<T>> for Buffer<T> {
    fn from(buffer: &Buffer<T>) -> Self {
        buffer.clone()
    }
}

/// The borrowed elements of a buffer, a list or a slice. Backends take their inputs in this form.
#[derive(Clone, Copy)]
pub enum View<'a, T> {
    /// On the host.
    Host(&'a [T]),
    /// On a device.
    Device {
        /// The allocation, for a queue to hold while its work is in flight.
        memory: &'a Arc<dyn DeviceMemory>,
        /// The address of the first element.
        address: u64,
        /// The number of elements.
        len: usize,
    },
}

impl<'a, T> View<'a, T> {
    /// The number of elements.
    pub fn len(self) -> usize {
        match self {
            Self::Host(elements) => elements.len(),
            Self::Device { len, .. } => len,
        }
    }

    /// Whether there are no elements.
    pub fn is_empty(self) -> bool {
        self.len() == 0
    }

    /// The elements, for a host backend.
    ///
    /// # Panics
    ///
    /// If the elements are on a device. [`place`](crate::MemoryOps::place) ensures that a host
    /// backend never gets such a view.
    pub fn host(self) -> &'a [T] {
        match self {
            Self::Host(elements) => elements,
            Self::Device { .. } => panic!("a device buffer reached a host backend"),
        }
    }
}

impl<'a, T> From<&'a Buffer<T>> for View<'a, T> {
    fn from(buffer: &'a Buffer<T>) -> Self {
        let Buffer { start, len, .. } = *buffer;
        match &buffer.owner {
            // SAFETY: the buffer's invariant, and the borrow keeps its owner alive.
            Owner::Host(_) => Self::Host(unsafe { std::slice::from_raw_parts(start, len) }),
            Owner::Device(memory) => {
                let address = start.addr() as u64;
                Self::Device {
                    memory,
                    address,
                    len,
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_vec_is_moved_out_only_of_its_last_whole_buffer() {
        let buffer = Buffer::from(vec![1u32, 2, 3]);
        let start = buffer.as_ptr();
        assert_eq!(buffer.slice(1..3).unwrap().into_vec().unwrap(), [2, 3]);
        let copy = buffer.clone().into_vec().unwrap();
        assert!(copy == [1, 2, 3] && copy.as_ptr() != start);
        let moved = buffer.into_vec().unwrap();
        assert!(moved == [1, 2, 3] && moved.as_ptr() == start);
    }
}
