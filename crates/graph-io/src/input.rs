//! Opens a file, detects its format from its first bytes, and counts the bytes read for progress
//! reports.

use std::cell::Cell;
use std::fs::File;
use std::io::{self, Cursor, Read, Seek, SeekFrom};
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;
use graph_core::{Result, ensure};

use crate::Progress;
use crate::errors::io_error;
use crate::npy::{self, Array};

const GZIP_MAGIC: &[u8] = b"\x1f\x8b";
const REPORT_BYTES: u64 = 1 << 20;

/// Counts the bytes that are read from a graph's files, and reports them.
#[derive(Default)]
pub struct ByteCounter {
    progress: Progress,
    done: Cell<u64>,
    pub total: Option<u64>,
}

impl ByteCounter {
    pub fn new(progress: &Progress, files: &[impl AsRef<Path>]) -> Self {
        let size = |path: &Path| Some(path.metadata().ok().filter(|file| file.is_file())?.len());
        Self {
            progress: progress.clone(),
            done: Cell::new(0),
            total: files.iter().map(|path| size(path.as_ref())).sum(),
        }
    }

    pub fn add(&self, bytes: u64) -> Result<()> {
        let before = self.done.replace(self.done.get().saturating_add(bytes));
        if before > 0 && before / REPORT_BYTES == self.done.get() / REPORT_BYTES {
            return Ok(());
        }
        (self.progress).report(
            self.done.get().min(self.total.unwrap_or(u64::MAX)),
            self.total,
        )
    }

    /// Reports that reading is complete, even if some bytes were never needed.
    pub fn finish(&self) -> Result<()> {
        (self.progress).report(self.total.unwrap_or(self.done.get()), self.total)
    }
}

/// A file whose reads are counted.
pub struct CountedFile<'a>(pub File, &'a ByteCounter);

impl Read for CountedFile<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.0.read(buffer)?;
        self.1.add(count as u64).map_err(io::Error::other)?;
        Ok(count)
    }
}

impl Seek for CountedFile<'_> {
    fn seek(&mut self, position: SeekFrom) -> io::Result<u64> {
        self.0.seek(position)
    }
}

impl CountedFile<'_> {
    pub fn size(&self) -> Result<u64> {
        let metadata = self.0.metadata().map_err(io_error)?;
        ensure!(
            metadata.is_file(),
            Io,
            "only text can come from a pipe: this format needs a regular file"
        );
        Ok(metadata.len())
    }
}

#[derive(Clone, Copy)]
enum Binary {
    Npy,
    Npz,
    Parquet,
}

impl Binary {
    fn of(start: &[u8]) -> Option<Self> {
        match start {
            npy::MAGIC => Some(Self::Npy),
            [b'P', b'K', 3, 4, ..] | [b'P', b'K', 5, 6, ..] => Some(Self::Npz),
            // An edge list may start with the gene name PAR1, so the next byte must not be text.
            [b'P', b'A', b'R', b'1', next, ..] if next.is_ascii_control() && *next != b'\t' => {
                Some(Self::Parquet)
            }
            _ => None,
        }
    }
}

pub enum Input<'a> {
    Npy(Array<'a>),
    Npz(CountedFile<'a>),
    Parquet(File),
    /// Text, already decompressed and without its byte-order mark.
    Text(Box<dyn Read + 'a>),
}

impl<'a> Input<'a> {
    /// Opens the file at `path`. It never seeks in text, so text may come from a pipe.
    pub fn open(path: &Path, counter: &'a ByteCounter) -> Result<Self> {
        let mut file = open_counted(path, counter)?;
        let mut start = read_start(&mut file)?;
        if let Some(format) = Binary::of(&start) {
            let size = file.size()?;
            file.rewind().map_err(io_error)?;
            return Ok(match format {
                Binary::Npy => Self::Npy(Array::new(file, size)?),
                Binary::Npz => Self::Npz(file),
                Binary::Parquet => Self::Parquet(file.0),
            });
        }
        let mut rest: Box<dyn Read> = Box::new(file);
        if start.starts_with(GZIP_MAGIC) {
            rest = Box::new(MultiGzDecoder::new(Cursor::new(start).chain(rest)));
            start = read_start(&mut rest)?;
            ensure!(
                Binary::of(&start).is_none(),
                Format,
                "only text is read compressed: unpack this file with gunzip first"
            );
        }
        let text = DecodeReaderBytesBuilder::new()
            .utf8_passthru(true)
            .strip_bom(true)
            .build(Cursor::new(start).chain(rest));
        Ok(Self::Text(Box::new(text)))
    }
}

/// Opens a file that must be a `.npy` array.
pub fn open_array<'a>(path: &Path, counter: &'a ByteCounter) -> Result<Array<'a>> {
    let file = open_counted(path, counter)?;
    let size = file.size()?;
    Array::new(file, size)
}

/// Opens a file whose format is known.
pub fn open_counted<'a>(path: &Path, counter: &'a ByteCounter) -> Result<CountedFile<'a>> {
    Ok(CountedFile(File::open(path).map_err(io_error)?, counter))
}

fn read_start(reader: impl Read) -> Result<Vec<u8>> {
    let mut start = Vec::new();
    let mut reader = reader.take(npy::MAGIC.len() as u64);
    reader.read_to_end(&mut start).map_err(io_error)?;
    Ok(start)
}
