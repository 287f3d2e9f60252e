//! Arrays under construction, whose length the host may not know yet.
#![allow(unsafe_code)]

use std::ops::DerefMut;
use std::sync::Arc;

use crate::buffer::Owner;
use crate::{Buffer, DeviceMemory, Number, View};

/// A length that work in flight may still be computing. [`resolve`](crate::MemoryOps::resolve)
/// gives its value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Count {
    /// The host knows the value. Backends that run on the host make only this kind.
    Exact(usize),
    /// Only the device knows the value. Kernel launches are sized by the bound, so that they need
    /// not wait for it.
    Pending {
        /// Which of its queue's counters holds it.
        counter: usize,
        /// The most that it can be.
        bound: usize,
    },
}

impl Count {
    /// The most that this count can be, which for an exact count is its value.
    pub fn bound(self) -> usize {
        match self {
            Self::Exact(bound) | Self::Pending { bound, .. } => bound,
        }
    }
}

/// An exclusively owned array that primitives append to. Past its length its values are arbitrary.
pub struct List<T> {
    // Invariant: never cloned, so nothing else reaches these elements.
    room: Buffer<T>,
    len: Count,
}

impl<T: Number> List<T> {
    /// An empty list in host memory, whose capacity is all of `words`.
    pub fn on_host(words: impl DerefMut<Target = [u64]> + Send + Sync + 'static) -> Self {
        let mut owner = Arc::new(words);
        let words = Arc::get_mut(&mut owner).expect("not shared yet");
        let room: &mut [T] = bytemuck::cast_slice_mut(words);
        let (len, start) = (room.len(), room.as_mut_ptr());
        Self::new(start, len, Owner::Host(owner))
    }

    /// An empty list in the `bytes` of `memory` at `address`.
    pub fn on_device(memory: Arc<dyn DeviceMemory>, address: u64, bytes: usize) -> Self {
        let start = std::ptr::without_provenance(address as usize);
        Self::new(start, bytes / size_of::<T>(), Owner::Device(memory))
    }

    fn new(start: *const T, len: usize, owner: Owner) -> Self {
        let room = Buffer { start, len, owner };
        let len = Count::Exact(0);
        Self { room, len }
    }

    /// The number of elements so far.
    pub fn count(&self) -> Count {
        self.len
    }

    /// Sets the number of elements, whose bound must be within the capacity.
    pub fn set_count(&mut self, len: Count) {
        assert!(len.bound() <= self.capacity());
        self.len = len;
    }

    /// How many elements fit.
    pub fn capacity(&self) -> usize {
        self.room.len
    }

    /// The capacity to grow to when there must be room for `len` elements.
    pub fn capacity_for(&self, len: usize) -> usize {
        len.max(self.capacity().saturating_mul(3) / 2)
    }

    /// The elements, up to the bound of their count.
    pub fn view(&self) -> View<'_, T> {
        let len = self.len.bound();
        match View::from(&self.room) {
            View::Host(room) => View::Host(&room[..len]),
            View::Device {
                memory, address, ..
            } => View::Device {
                memory,
                address,
                len,
            },
        }
    }

    /// The whole capacity, for a host backend to write.
    pub fn room_mut(&mut self) -> &mut [T] {
        assert!(matches!(self.room.owner, Owner::Host(_)));
        // SAFETY: `on_host` took the pointer from a mutable borrow of an owner that only this list
        // holds, and any bits are a valid `T`.
        unsafe { std::slice::from_raw_parts_mut(self.room.start.cast_mut(), self.room.len) }
    }

    /// Takes the elements and the room out of this list, as another type of the same size.
    pub fn take_as<U: Number>(&mut self) -> List<U> {
        let taken = List {
            room: self.room.reinterpret(),
            len: self.len,
        };
        (self.room.len, self.len) = (0, Count::Exact(0));
        taken
    }

    /// Turns the list into a buffer of its first `len` elements.
    pub fn into_buffer(self, len: usize) -> Buffer<T> {
        assert!(len <= self.capacity());
        Buffer { len, ..self.room }
    }
}
