//! A list of unknown length that never holds much more memory than its elements need.

use std::fs::File;
use std::io::Write;

use graph_core::host::HostMemory;
use graph_core::{Buffer, Number, Result};

use super::{Disk, Storage, chunks, values};

const MOST_IN_MEMORY: usize = 1 << 20;
const MOST_BEFORE_SPILLING: usize = 1 << 16;

/// A list that grows by adding chunks. A growing `Vec` may need its old and its doubled memory at
/// once, and aborts the process if it cannot get them.
pub struct ChunkedList<T> {
    storage: Storage,
    /// The file that full chunks go to if the storage is a disk, and its elements.
    spilled: Option<(File, Buffer<T>)>,
    chunks: Vec<HostMemory<T>>,
    len: usize,
    /// The number of unused elements at the end of the last chunk.
    room: usize,
}

impl<T: Number> ChunkedList<T> {
    pub fn new(storage: &Storage) -> Self {
        Self {
            storage: storage.clone(),
            spilled: None,
            chunks: Vec::new(),
            len: 0,
            room: 0,
        }
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn storage(&self) -> &Storage {
        &self.storage
    }

    /// The elements so far, which leaves this list empty.
    pub fn take(&mut self) -> Self {
        std::mem::replace(self, Self::new(&self.storage))
    }

    pub fn extend<A: Copy>(&mut self, mut values: &[A], convert: impl Fn(A) -> T) -> Result<()> {
        while !values.is_empty() {
            if self.room == 0 {
                self.add_chunk()?;
            }
            let (now, later) = values.split_at(values.len().min(self.room));
            let chunk = self.chunks.last_mut().map_or(&mut [][..], |chunk| chunk);
            let used = chunk.len() - self.room;
            for (to, &from) in chunk[used..].iter_mut().zip(now) {
                *to = convert(from);
            }
            (self.len, self.room, values) = (self.len + now.len(), self.room - now.len(), later);
        }
        Ok(())
    }

    fn add_chunk(&mut self) -> Result<()> {
        let mut most = MOST_IN_MEMORY;
        if let Storage::Disk(disk) = self.storage.clone() {
            most = MOST_BEFORE_SPILLING;
            if self.len >= most {
                self.spill(&disk)?;
            }
        }
        let room = self.len.next_power_of_two().clamp(1 << 10, most);
        self.chunks.push(HostMemory::zeroed(room)?);
        self.room = room;
        Ok(())
    }

    /// Moves all chunks to the file, and returns its elements.
    fn spill(&mut self, disk: &Disk) -> Result<Buffer<T>> {
        let (mut file, mut done) = match self.spilled.take() {
            Some((file, earlier)) => (file, earlier.len()),
            None => (disk.file()?, 0),
        };
        for chunk in self.chunks.drain(..) {
            let used = &chunk[..chunk.len().min(self.len - done)];
            (file.write_all(bytemuck::cast_slice(used))).map_err(|cause| disk.error(cause))?;
            done += used.len();
        }
        let elements = disk.map(&file, done * size_of::<T>())?.into_numbers();
        self.spilled = Some((file, elements.clone()));
        Ok(elements)
    }

    fn on_disk(&self) -> &[T] {
        self.spilled.as_ref().map_or(&[], |(_, it)| it.host())
    }

    pub fn iter(&self) -> impl Iterator<Item = T> {
        let in_memory = self.chunks.iter().flat_map(|chunk| chunk.iter().copied());
        values(self.on_disk()).chain(in_memory).take(self.len)
    }

    /// Visits the elements in slices, and frees each after its visit.
    pub fn drain(self, mut visit: impl FnMut(&[T]) -> Result<()>) -> Result<()> {
        chunks(self.on_disk(), 1).try_for_each(&mut visit)?;
        let mut left = self.len - self.on_disk().len();
        self.chunks.into_iter().try_for_each(|chunk| {
            let used = &chunk[..chunk.len().min(left)];
            left -= used.len();
            chunks(used, 1).try_for_each(&mut visit)
        })
    }

    /// Joins the chunks into one array. Each chunk is freed once it is copied, so the peak memory
    /// barely exceeds the array's.
    pub fn finish(mut self) -> Result<Buffer<T>> {
        let storage = self.storage.clone();
        if let Storage::Disk(disk) = &storage {
            return self.spill(disk);
        }
        let mut whole = storage.output(self.len * size_of::<T>())?;
        self.drain(|chunk| whole.push(chunk))?;
        Ok(whole.finish()?.into_numbers())
    }
}
