//! Where a reader keeps its arrays: in memory, or in temporary files.
//!
//! An array on disk is a mapped [`Buffer`] like any other, so readers need only one code path. To
//! stay within a limit on memory, they go through it with [`chunks`] or [`values`], which unmap the
//! pages that have been read.

mod list;
mod permute;

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;
use std::sync::Arc;

use graph_core::host::HostMemory;
use graph_core::{Buffer, Error, Features, Number, Result, ensure};

pub use list::ChunkedList;

use crate::errors::os_error;
use crate::limits;
use crate::table::{self, Access, Bytes, release};

const CHUNK_BYTES: usize = 256 << 10;
/// The program itself and the blocks of a file that are being parsed take most of this.
const LEAST_MEMORY: usize = 16 << 20;

/// Where the arrays with an element for each edge or node are kept.
#[derive(Clone, Debug, Default)]
pub enum Storage {
    /// They must fit in memory.
    #[default]
    Memory,
    /// They are in temporary files.
    Disk(Disk),
}

/// A folder for temporary files, and the bytes of memory that the process may take meanwhile.
#[derive(Clone, Debug)]
pub struct Disk {
    folder: Arc<Path>,
    pub(crate) memory: usize,
}

impl Disk {
    /// The files have no names, so they vanish even if the process is killed.
    pub fn new(folder: &Path, memory: usize) -> Result<Self> {
        ensure!(
            memory >= LEAST_MEMORY,
            BadOption,
            "{memory} bytes are too few: converting needs at least {} MiB",
            LEAST_MEMORY >> 20
        );
        let folder = folder.into();
        Ok(Self { folder, memory })
    }

    fn file(&self) -> Result<File> {
        tempfile::tempfile_in(&self.folder).map_err(|cause| self.error(cause))
    }

    fn map(&self, file: &File, len: usize) -> Result<Bytes> {
        Bytes::mapped(file, 0, len, Access::Map).map_err(|cause| self.error(cause))
    }

    fn error(&self, cause: io::Error) -> Error {
        let folder = self.folder.display();
        os_error(cause).at(format_args!("cannot use a temporary file in {folder}"))
    }
}

impl Storage {
    /// Fails unless a graph can be built from a list of this many edges.
    pub(crate) fn ensure_edges_fit(&self, edges: usize) -> Result<()> {
        match self {
            Self::Memory => limits::listed_edges(edges),
            Self::Disk(_) => Ok(()),
        }
    }

    /// Fails unless a graph can have this many nodes.
    pub(crate) fn ensure_nodes_fit(&self, nodes: usize) -> Result<()> {
        match self {
            Self::Memory => limits::nodes(nodes),
            Self::Disk(disk) => disk.beside_offsets(nodes).map(drop),
        }
    }

    /// An array that will be written from start to end, and has exactly `bytes`.
    pub(crate) fn output(&self, bytes: usize) -> Result<Output<'_>> {
        let target = match self {
            Self::Memory => Target::Memory(HostMemory::zeroed(bytes.div_ceil(size_of::<u64>()))?),
            Self::Disk(disk) => {
                Target::Disk(disk, BufWriter::with_capacity(CHUNK_BYTES, disk.file()?))
            }
        };
        Ok(Output { target, len: 0 })
    }

    /// An array of the `len` elements.
    pub(crate) fn collect<T: Number>(
        &self,
        len: usize,
        mut elements: impl Iterator<Item = T>,
    ) -> Result<Buffer<T>> {
        let mut output = self.output(len.saturating_mul(size_of::<T>()))?;
        let mut chunk = Vec::new();
        for start in (0..len).step_by(CHUNK_BYTES / 8) {
            chunk.clear();
            chunk.extend(elements.by_ref().take((CHUNK_BYTES / 8).min(len - start)));
            output.push(&chunk)?;
        }
        Ok(output.finish()?.into_numbers())
    }

    /// The table in which row `positions[n]` is row `n` of `table`. No position may repeat.
    pub fn reorder(&self, table: &Features, positions: &[u64]) -> Result<Features> {
        if let Self::Disk(disk) = self {
            let fill = |rows, into: &mut [u64]| into.copy_from_slice(&positions[rows]);
            let tables = disk.permute(positions.len(), 0, &[Some(table)], fill)?;
            return Ok(tables.into_iter().next().expect("one table was given"));
        }
        let (from, size) = (table.bytes().host(), table.row_bytes());
        let bytes = Bytes::filled(from.len(), |to| {
            for (row, &position) in from.chunks_exact(size).zip(positions) {
                to[position as usize * size..][..size].copy_from_slice(row);
            }
            Ok(())
        })?;
        table::from_bytes(bytes, table.dtype(), table.row_shape())
    }
}

/// An array that is being written.
pub struct Output<'a> {
    target: Target<'a>,
    len: usize,
}

enum Target<'a> {
    Memory(HostMemory<u64>),
    Disk(&'a Disk, BufWriter<File>),
}

impl Output<'_> {
    pub fn push<T: Number>(&mut self, elements: &[T]) -> Result<()> {
        let bytes: &[u8] = bytemuck::cast_slice(elements);
        match &mut self.target {
            Target::Memory(words) => {
                bytemuck::cast_slice_mut(words)[self.len..][..bytes.len()].copy_from_slice(bytes);
            }
            Target::Disk(disk, file) => file.write_all(bytes).map_err(|it| disk.error(it))?,
        }
        self.len += bytes.len();
        Ok(())
    }

    pub fn finish(self) -> Result<Bytes> {
        match self.target {
            Target::Memory(words) => Ok(Bytes::Read(words, self.len)),
            Target::Disk(disk, mut file) => {
                file.flush().map_err(|cause| disk.error(cause))?;
                disk.map(file.get_ref(), self.len)
            }
        }
    }
}

/// Slices of an array, in order. A mapped slice leaves memory when the next one is taken.
pub struct Chunks<'a, T> {
    rest: std::slice::Chunks<'a, T>,
    last: &'a [T],
}

impl<'a, T> Iterator for Chunks<'a, T> {
    type Item = &'a [T];

    fn next(&mut self) -> Option<&'a [T]> {
        let next = self.rest.next()?;
        release(std::mem::replace(&mut self.last, next));
        Some(next)
    }
}

impl<T> Drop for Chunks<'_, T> {
    fn drop(&mut self) {
        release(self.last);
    }
}

/// Goes through `elements` in slices of whole rows, each of which has `width` elements.
pub fn chunks<T>(elements: &[T], width: usize) -> Chunks<'_, T> {
    let rows = CHUNK_BYTES.div_ceil(width * size_of::<T>());
    Chunks {
        rest: elements.chunks(rows * width),
        last: &[],
    }
}

pub fn values<T: Copy>(elements: &[T]) -> impl Iterator<Item = T> {
    chunks(elements, 1).flatten().copied()
}
