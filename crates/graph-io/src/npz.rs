//! Writing NumPy's `.npz` archives.

use std::io::{self, Seek, Write};

use graph_core::{Id, Result, error};
use npyz::{DType, WriteOptions, WriterBuilder};
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, DateTime, System, ZipWriter};

const CHUNK_ELEMENTS: usize = 1 << 13;

/// An uncompressed archive whose bytes depend on nothing but its arrays.
pub struct NpzWriter<W: Write + Seek>(ZipWriter<W>);

impl<W: Write + Seek> NpzWriter<W> {
    /// Starts an archive.
    pub fn new(writer: W) -> Self {
        Self(ZipWriter::new(writer))
    }

    /// Adds `ids` as a list of `int64`, the type that NumPy and PyTorch index with.
    pub fn add_ids<I: Id>(&mut self, name: &str, ids: &[I]) -> Result<()> {
        self.try_add_ids(name, ids)
            .map_err(|cause| error!(Io, "cannot write the array {name}: {cause}"))
    }

    fn try_add_ids<I: Id>(&mut self, name: &str, ids: &[I]) -> io::Result<()> {
        let len = ids.len() as u64;
        let options = SimpleFileOptions::default()
            .compression_method(CompressionMethod::Stored)
            .last_modified_time(DateTime::DEFAULT)
            .system(System::Unix)
            .large_file(len * 8 >= 1 << 31);
        self.0.start_file(format!("{name}.npy"), options)?;
        WriteOptions::new_header_only()
            .dtype(DType::parse("'<i8'")?)
            .shape(&[len])
            .writer(&mut self.0)
            .write_header_only()?;
        let mut bytes = Vec::with_capacity(CHUNK_ELEMENTS);
        for chunk in ids.chunks(CHUNK_ELEMENTS) {
            bytes.clear();
            bytes.extend(chunk.iter().map(|id| id.bits().to_le_bytes()));
            self.0.write_all(bytes.as_flattened())?;
        }
        Ok(())
    }

    /// Writes the archive's index, without which it cannot be read.
    pub fn finish(self) -> Result<()> {
        let flush = || self.0.finish()?.flush();
        flush().map_err(|cause| error!(Io, "cannot finish the archive: {cause}"))
    }
}
