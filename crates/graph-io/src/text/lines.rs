//! Splitting a stream into numbered lines, without a copy of each.

use std::io::Read;

use graph_core::{Error, Result, error};

use crate::input::{at, io_error};

const MAX_LINE_BYTES: usize = 16 << 20;
const CHUNK_BYTES: u64 = 256 << 10;

/// Puts a line's number before the error's message.
#[cold]
pub fn at_line(line: u64, error: Error) -> Error {
    at(format_args!("line {line}"), error)
}

/// Visits each line that is not empty, with its number from 1. LF, CRLF and CR all end a line.
pub fn for_each_line(
    mut reader: impl Read,
    mut visit: impl FnMut(u64, &[u8]) -> Result<()>,
) -> Result<()> {
    let (mut buffer, mut number, mut after_cr) = (Vec::new(), 1, false);
    let too_long = |number| {
        let limit = MAX_LINE_BYTES >> 20;
        at_line(
            number,
            error!(Format, "the line is longer than the limit of {limit} MiB"),
        )
    };
    loop {
        let kept = buffer.len();
        let read = (&mut reader).take(CHUNK_BYTES).read_to_end(&mut buffer);
        if let Err(cause) = read {
            let unvisited = memchr::memchr_iter(b'\n', &buffer).count() as u64;
            return Err(at_line(number + unvisited, io_error(cause)));
        }
        let finished = buffer.len() == kept;
        if finished {
            buffer.push(b'\n');
        }
        let mut start = 0;
        for end in memchr::memchr2_iter(b'\n', b'\r', &buffer[kept..]) {
            let (line, ending) = (&buffer[start..kept + end], buffer[kept + end]);
            if line.len() > MAX_LINE_BYTES {
                return Err(too_long(number));
            }
            if !line.is_empty() {
                visit(number, line)?;
            }
            number += u64::from(!(after_cr && ending == b'\n' && line.is_empty()));
            (start, after_cr) = (kept + end + 1, ending == b'\r');
        }
        if finished {
            return Ok(());
        }
        buffer.drain(..start);
        if buffer.len() > MAX_LINE_BYTES {
            return Err(too_long(number));
        }
    }
}
