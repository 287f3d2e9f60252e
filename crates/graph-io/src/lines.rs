//! Splitting a stream into blocks of whole lines. LF, CRLF and CR all end a line.

use std::fmt;
use std::io::Read;

use graph_core::{Error, Result, error, host};

use crate::errors::io_error;

pub const MAX_LINE_BYTES: usize = 16 << 20;
/// The size of a block, chosen so that it fits in a core's cache with the rows that are parsed from
/// it.
const BLOCK_BYTES: u64 = 256 << 10;

/// A line's number, from 1.
#[derive(Clone, Copy)]
pub struct LineNumber(pub u64);

impl LineNumber {
    /// Puts the number before the error's message.
    pub fn locate(self, error: Error) -> Error {
        error.at(self)
    }
}

impl fmt::Display for LineNumber {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "line {}", self.0)
    }
}

/// An owned copy of a line, without its line ending.
pub struct Line {
    pub number: LineNumber,
    pub text: Vec<u8>,
}

/// Whole lines, each with its ending.
#[derive(Default)]
pub struct Block {
    bytes: Vec<u8>,
    /// Where the unread lines start.
    start: usize,
    first_line: u64,
}

impl Block {
    pub fn cursor(&self) -> Cursor<'_> {
        Cursor {
            rest: &self.bytes[self.start..],
            line: LineNumber(self.first_line),
        }
    }
}

/// The lines of a block that are yet to be visited.
pub struct Cursor<'a> {
    pub rest: &'a [u8],
    pub line: LineNumber,
}

impl<'a> Cursor<'a> {
    /// Moves to the next line if `tail`, a suffix of `rest`, starts with a line ending. Returns the
    /// number of the line that ended.
    #[inline(always)]
    pub fn end_line_at(&mut self, tail: &'a [u8]) -> Option<LineNumber> {
        let ([b'\n', rest @ ..] | [b'\r', b'\n', rest @ ..] | [b'\r', rest @ ..]) = tail else {
            return None;
        };
        let ended = self.line;
        (self.rest, self.line) = (rest, LineNumber(ended.0 + 1));
        Some(ended)
    }
}

impl<'a> Iterator for Cursor<'a> {
    type Item = (LineNumber, &'a [u8]);

    fn next(&mut self) -> Option<Self::Item> {
        let (line, tail) = self
            .rest
            .split_at(memchr::memchr2(b'\n', b'\r', self.rest)?);
        // Files that were joined end to end keep their byte-order marks.
        let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line);
        Some((self.end_line_at(tail)?, line))
    }
}

/// A stream of text. The first lines are read one at a time, and the rest a block at a time.
pub struct Lines<R> {
    reader: R,
    /// The block that [`Self::next_line`] has partly consumed.
    begun: Block,
    /// The start of the next block's first line.
    carried: Vec<u8>,
    next_line: u64,
    pub is_exhausted: bool,
}

impl<R: Read> Lines<R> {
    pub fn new(reader: R) -> Self {
        Self {
            reader,
            begun: Block::default(),
            carried: Vec::new(),
            next_line: 1,
            is_exhausted: false,
        }
    }

    pub fn next_line(&mut self) -> Result<Option<Line>> {
        let mut block = Block::default();
        if !self.next_block(&mut block)? {
            return Ok(None);
        }
        let mut cursor = block.cursor();
        let line = cursor.next().map(|(number, text)| Line {
            number,
            text: text.to_vec(),
        });
        (block.start, block.first_line) = (block.bytes.len() - cursor.rest.len(), cursor.line.0);
        self.begun = block;
        Ok(line)
    }

    /// Fills `block` with the next lines, unless there are none.
    pub fn next_block(&mut self, block: &mut Block) -> Result<bool> {
        if self.begun.start < self.begun.bytes.len() {
            *block = std::mem::take(&mut self.begun);
            return Ok(true);
        }
        (block.start, block.first_line) = (0, self.next_line);
        let bytes = &mut block.bytes;
        bytes.clear();
        bytes.append(&mut self.carried);
        while !self.is_exhausted {
            let searched = bytes.len().saturating_sub(1);
            // The rows that are parsed from a block take up to eight times its size.
            host::ensure_room(8 * BLOCK_BYTES as usize)?;
            host::reserve(bytes, BLOCK_BYTES as usize + 1)?;
            match (&mut self.reader).take(BLOCK_BYTES).read_to_end(bytes) {
                Ok(read) => self.is_exhausted = (read as u64) < BLOCK_BYTES,
                Err(cause) => {
                    return Err(
                        LineNumber(self.next_line + count_lines(bytes)).locate(io_error(cause))
                    );
                }
            }
            if bytes.len() > MAX_LINE_BYTES
                && memchr::memchr2(b'\n', b'\r', &bytes[..=MAX_LINE_BYTES]).is_none()
            {
                let limit = MAX_LINE_BYTES >> 20;
                let error = error!(Format, "the line is longer than the limit of {limit} MiB");
                return Err(LineNumber(self.next_line).locate(error));
            }
            if self.is_exhausted {
                bytes.push(b'\n');
                break;
            }
            // A CR in the last byte may be the first half of a CRLF, so it does not end a line yet.
            let settled = bytes.strip_suffix(b"\r").unwrap_or(bytes);
            if let Some(last) = memchr::memrchr2(b'\n', b'\r', &settled[searched..]) {
                self.carried.extend(bytes.drain(searched + last + 1..));
                break;
            }
        }
        self.next_line += count_lines(bytes);
        Ok(!bytes.is_empty())
    }
}

fn count_lines(bytes: &[u8]) -> u64 {
    let is_lone = |&at: &usize| bytes.get(at + 1) != Some(&b'\n');
    let lone_returns = memchr::memchr_iter(b'\r', bytes).filter(is_lone).count();
    (memchr::memchr_iter(b'\n', bytes).count() + lone_returns) as u64
}
