//! Writing NumPy's `.npz` archives.

use std::io::{self, Seek, SeekFrom, Write};

use graph_core::{Features, Id, Result, check, host};
use npyz::{DType, WriteOptions, WriterBuilder};
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, DateTime, System, ZipWriter};

use crate::errors::os_error;
use crate::{IdTable, table};

const CHUNK_ELEMENTS: usize = 1 << 13;

/// Writes an uncompressed archive. Equal arrays give equal bytes, whatever the time and the system.
pub struct NpzWriter<W: Write + Seek>(ZipWriter<QuietAfterFailure<W>>);

/// Discards whatever follows a failed write. An archive that is dropped tries to finish itself, and
/// would print a second error on stderr.
struct QuietAfterFailure<W> {
    writer: W,
    has_failed: bool,
    position: u64,
    end: u64,
}

impl<W> QuietAfterFailure<W> {
    fn attempt<T>(
        &mut self,
        pretended: T,
        act: impl FnOnce(&mut W) -> io::Result<T>,
    ) -> io::Result<T> {
        if self.has_failed {
            return Ok(pretended);
        }
        act(&mut self.writer)
            .inspect_err(|it| self.has_failed = it.kind() != io::ErrorKind::Interrupted)
    }
}

impl<W: Write> Write for QuietAfterFailure<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let count = self.attempt(bytes.len(), |it| it.write(bytes))?;
        self.position += count as u64;
        self.end = self.end.max(self.position);
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.attempt((), Write::flush)
    }
}

impl<W: Seek> Seek for QuietAfterFailure<W> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let pretended = match to {
            SeekFrom::Start(position) => position,
            SeekFrom::Current(step) => self.position.saturating_add_signed(step),
            SeekFrom::End(step) => self.end.saturating_add_signed(step),
        };
        self.position = self.attempt(pretended, |it| it.seek(to))?;
        Ok(self.position)
    }
}

impl<W: Write + Seek> NpzWriter<W> {
    /// Starts an archive.
    pub fn new(writer: W) -> Self {
        Self(ZipWriter::new(QuietAfterFailure {
            writer,
            has_failed: false,
            position: 0,
            end: 0,
        }))
    }

    /// Adds `ids` as a list of `int64`, the type that NumPy and PyTorch index with.
    pub fn add_ids<I: Id>(&mut self, name: &str, ids: &[I]) -> Result<()> {
        self.try_add_ids(name, ids).map_err(cannot_write(name))
    }

    /// Adds the ids that `table` has for `nodes`: integers, or the bytes of names and their offsets.
    pub fn add_own_ids<I: Id>(&mut self, name: &str, table: &IdTable, nodes: &[I]) -> Result<()> {
        let len = table.len();
        if let Some(at) = nodes.iter().position(|node| node.bits() >= len as u64) {
            return Err(check::out_of_range(
                "nodes",
                at,
                nodes[at],
                len,
                "ids in the table",
            ));
        }
        let nodes = nodes.iter().map(|node| node.bits() as usize);
        if let Some(ids) = table.integers() {
            let ids = ids.to_host()?;
            self.add_ids(name, &host::collect(nodes.map(|node| ids[node]))?)?;
        } else if let Some((bytes, offsets)) = table.name_arrays() {
            let (bytes, offsets) = (bytes.to_host()?, offsets.to_host()?);
            let (mut names, mut ends) = (Vec::new(), vec![0]);
            host::reserve(&mut ends, nodes.len())?;
            for node in nodes {
                let name = &bytes[offsets[node] as usize..offsets[node + 1] as usize];
                host::reserve(&mut names, name.len())?;
                names.extend_from_slice(name);
                ends.push(names.len() as u64);
            }
            self.add_table(name, &Features::new(names, 1)?.with_row_shape(&[])?)?;
            self.add_ids(&format!("{name}_offsets"), &ends)?;
        }
        Ok(())
    }

    /// Adds a table with its own element type and shape.
    pub fn add_table(&mut self, name: &str, table: &Features) -> Result<()> {
        let bytes = table.bytes().to_host()?;
        let mut add = || {
            self.start(name, bytes.len() as u64)?;
            table::write_header(&mut self.0, table)?;
            self.0.write_all(&bytes)
        };
        add().map_err(cannot_write(name))
    }

    fn start(&mut self, name: &str, bytes: u64) -> io::Result<()> {
        let options = SimpleFileOptions::default()
            .compression_method(CompressionMethod::Stored)
            .last_modified_time(DateTime::DEFAULT)
            .system(System::Unix)
            .large_file(bytes >= 1 << 31);
        Ok(self.0.start_file(format!("{name}.npy"), options)?)
    }

    fn try_add_ids<I: Id>(&mut self, name: &str, ids: &[I]) -> io::Result<()> {
        let len = ids.len() as u64;
        self.start(name, len * 8)?;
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
        flush().map_err(|cause| os_error(cause).at("cannot finish the archive"))
    }
}

fn cannot_write(name: &str) -> impl Fn(io::Error) -> graph_core::Error {
    move |cause| os_error(cause).at(format_args!("cannot write the array {name}"))
}
