//! A graph with its seed nodes, and the folder of `.npy` files that we and the peers all read.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use graph_core::Number;
use graph_core::host::HostMemory;
use graph_sampling::{Backend, Buffer, Cpu, Csr, Graph};
use npyz::{AutoSerialize, NpyHeader, WriteOptions, WriterBuilder};

/// A graph whose rows are destinations, on huge pages, and the nodes to sample from.
pub struct Dataset {
    /// Where each node's in-edges start, and then their total.
    pub offsets: Buffer<i64>,
    /// Each edge's source.
    pub columns: Buffer<i32>,
    /// One epoch of seed nodes.
    pub seeds: Buffer<i32>,
}

impl Dataset {
    /// Reads a folder, apart from its weights.
    pub fn read(folder: &Path) -> Result<Self> {
        let dataset = Self {
            offsets: read(folder, "indptr")?,
            columns: read(folder, "indices")?,
            seeds: read(folder, "seeds")?,
        };
        ensure!(
            !dataset.offsets.is_empty() && !dataset.seeds.is_empty(),
            "{} has no offsets or no seeds",
            folder.display()
        );
        Ok(dataset)
    }

    /// Writes a folder, apart from its weights.
    pub fn write(&self, folder: &Path) -> Result<()> {
        write(folder, "indptr", &self.offsets)?;
        write(folder, "indices", &self.columns)?;
        write(folder, "seeds", &self.seeds)
    }

    /// The number of nodes.
    pub fn num_nodes(&self) -> usize {
        self.offsets.len() - 1
    }

    /// The size of the graph's two arrays.
    pub fn graph_bytes(&self) -> usize {
        self.offsets.len() * size_of::<i64>() + self.columns.len() * size_of::<i32>()
    }

    /// The graph, on `backend`.
    pub fn graph<B: Backend>(&self, backend: &B) -> Result<Graph<B, i32>> {
        let shape = (self.num_nodes(), self.num_nodes());
        let csr = Csr::new(&Cpu::new(), shape, &self.offsets, &self.columns)?;
        Ok(Graph::from_csr(backend, &csr)?)
    }
}

/// Calls `fill` to write `folder`, unless the folder exists from an earlier run.
pub fn ensure(folder: &Path, fill: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
    if folder.exists() {
        return Ok(());
    }
    eprintln!("Generating {}", folder.display());
    // An interrupted run must not leave half a graph under the final name.
    let partial = folder.with_extension("partial");
    fill(&partial)?;
    Ok(fs::rename(partial, folder)?)
}

/// A copy of `values`, on huge pages like the arrays that [`read`] returns.
pub fn on_huge_pages<T: Number>(values: &[T]) -> Result<Buffer<T>> {
    let mut copy = HostMemory::<T>::zeroed(values.len())?;
    copy.copy_from_slice(values);
    Ok(copy.into())
}

/// Reads the list `name.npy`, which must hold `T`s.
pub fn read<T: Number + AutoSerialize>(folder: &Path, name: &str) -> Result<Buffer<T>> {
    let path = folder.join(format!("{name}.npy"));
    let read = || {
        let mut file = File::open(&path)?;
        let header = NpyHeader::from_reader(&mut file)?;
        let (found, wanted) = (header.dtype().descr(), T::default_dtype().descr());
        ensure!(
            found == wanted,
            "its type is {found}, but the benchmark needs {wanted}"
        );
        let mut values = HostMemory::<T>::zeroed(header.len() as usize)?;
        file.read_exact(bytemuck::cast_slice_mut(&mut values))?;
        Ok(values.into())
    };
    read().with_context(|| format!("cannot read {}", path.display()))
}

/// Writes the list `name.npy`, making `folder` if need be.
pub fn write<T: Number + AutoSerialize>(
    folder: &Path,
    name: &str,
    values: &Buffer<T>,
) -> Result<()> {
    let path = folder.join(format!("{name}.npy"));
    let write = || -> Result<()> {
        fs::create_dir_all(folder)?;
        let mut file = WriteOptions::new_header_only()
            .dtype(T::default_dtype())
            .shape(&[values.len() as u64])
            .writer(File::create(&path)?)
            .write_header_only()?;
        file.write_all(bytemuck::cast_slice(&values.to_host()?))?;
        // Sync now, or the operating system would write the file to disk during the timings.
        Ok(file.sync_all()?)
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}
