//! Parses blocks of lines on several cores. The threads end when the file has been read, so the
//! process may fork at any other time.

use std::io::Read;
use std::sync::mpsc::channel;
use std::thread;

use graph_core::{Result, host};

use crate::Storage;
use crate::edges::Rows;
use crate::errors::os_error;
use crate::lines::{Block, Cursor, Lines};

/// One thread reads the blocks and joins the results, and it cannot keep more parsers than this
/// busy.
const MAX_PARSERS: usize = 8;
const BLOCKS_PER_PARSER: usize = 4;
/// Under a limit on memory, there is at most one parser for this many bytes.
const MEMORY_PER_PARSER: usize = 32 << 20;

/// Parses the remaining lines, and passes each block and its rows to `join`, in order and on this
/// thread. Of several errors it gives the first in the file.
pub fn parse_blocks(
    mut lines: Lines<impl Read>,
    storage: &Storage,
    parse: impl Fn(Cursor, &mut Rows) -> Result<()> + Sync,
    mut join: impl FnMut(Cursor, &mut Rows) -> Result<()>,
) -> Result<()> {
    if lines.is_exhausted {
        let (mut block, mut rows) = (Block::default(), Rows::default());
        lines.next_block(&mut block)?;
        parse(block.cursor(), &mut rows)?;
        return join(block.cursor(), &mut rows);
    }
    let memory = match storage {
        Storage::Memory => host::memory(),
        Storage::Disk(disk) => disk.memory,
    };
    let most = (memory / MEMORY_PER_PARSER).clamp(1, MAX_PARSERS);
    let count = thread::available_parallelism().map_or(1, |cores| cores.get().min(most));
    thread::scope(|scope| {
        let mut parsers = Vec::new();
        for _ in 0..count {
            let ((give, given), (give_back, given_back)) = (channel::<(Block, Rows)>(), channel());
            let parse = &parse;
            let work = move || {
                for (block, mut rows) in given {
                    let parsed = parse(block.cursor(), &mut rows);
                    let _unless_reading_has_failed = give_back.send(parsed.map(|()| (block, rows)));
                }
            };
            (thread::Builder::new().spawn_scoped(scope, work))
                .map_err(|cause| os_error(cause).at("cannot start a thread"))?;
            parsers.push((give, given_back));
        }
        let (mut sent, mut joined, mut spare) = (0, 0, None);
        let mut more = Ok(true);
        loop {
            while matches!(more, Ok(true)) && sent - joined < count * BLOCKS_PER_PARSER {
                let (mut block, rows) = spare.take().unwrap_or_default();
                more = lines.next_block(&mut block);
                if matches!(more, Ok(true)) {
                    parsers[sent % count]
                        .0
                        .send((block, rows))
                        .expect("a parser has panicked");
                    sent += 1;
                }
            }
            if joined == sent {
                return more.map(drop);
            }
            let parsed = parsers[joined % count].1.recv();
            let (block, mut rows) = parsed.expect("a parser has panicked")?;
            join(block.cursor(), &mut rows)?;
            (joined, spare) = (joined + 1, Some((block, rows)));
        }
    })
}
