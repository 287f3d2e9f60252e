//! Opening a file by its contents, and saying where an error is.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, Cursor, Read};
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;
use graph_core::{Error, Result, ensure, error};

use crate::npy::{self, Array};

const GZIP_MAGIC: &[u8] = b"\x1f\x8b";

pub enum Input {
    Npy(Array),
    /// Unpacked, and without its byte-order mark.
    Text(Box<dyn Read>),
}

impl Input {
    /// Never seeks in text, so that it may come from a pipe.
    pub fn open(path: &Path) -> Result<Self> {
        let mut file = File::open(path).map_err(io_error)?;
        let mut start = read_start(&mut file)?;
        if start.starts_with(npy::MAGIC) {
            return Array::new(file).map(Self::Npy);
        }
        let mut rest: Box<dyn Read> = Box::new(file);
        if start.starts_with(GZIP_MAGIC) {
            rest = Box::new(MultiGzDecoder::new(Cursor::new(start).chain(rest)));
            start = read_start(&mut rest)?;
            ensure!(
                !start.starts_with(npy::MAGIC),
                Format,
                "this is a compressed .npy file: unpack it with gunzip first"
            );
        }
        let text = DecodeReaderBytesBuilder::new()
            .utf8_passthru(true)
            .strip_bom(true)
            .build(Cursor::new(start).chain(rest));
        Ok(Self::Text(Box::new(text)))
    }
}

fn read_start(reader: impl Read) -> Result<Vec<u8>> {
    let mut start = Vec::new();
    let mut reader = reader.take(npy::MAGIC.len() as u64);
    reader.read_to_end(&mut start).map_err(io_error)?;
    Ok(start)
}

pub fn io_error(cause: io::Error) -> Error {
    use io::ErrorKind::{InvalidData, InvalidInput, UnexpectedEof};
    match cause.kind() {
        UnexpectedEof => error!(Format, "the file is truncated: {cause}"),
        InvalidData | InvalidInput => error!(Format, "the file is damaged: {cause}"),
        _ => error!(Io, "{cause}"),
    }
}

/// Puts `place` before the error's message.
#[cold]
pub fn at(place: impl Display, error: Error) -> Error {
    Error::new(error.kind(), format!("{place}: {error}"))
}

/// Runs `read`, and puts the file's name before its error.
pub fn in_file<T>(path: &Path, read: impl FnOnce() -> Result<T>) -> Result<T> {
    read().map_err(|error| at(path.display(), error))
}
