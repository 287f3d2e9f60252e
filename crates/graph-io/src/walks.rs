//! Writing random walks as they are sampled.

use std::io::{self, Write};

use graph_core::{Id, Result, ensure};
use npyz::{DType, WriteOptions, WriterBuilder};

use crate::IdTable;
use crate::errors::{os_error, quoted};

/// Writes walks, a batch at a time.
pub struct WalkWriter<W> {
    writer: W,
    is_text: bool,
    ids: Option<IdTable>,
    steps: usize,
    line: Vec<u8>,
}

impl<W: Write> WalkWriter<W> {
    /// Starts a `.npy` array of `int64` node numbers, with a row for each of `walks`.
    pub fn npy(mut writer: W, walks: u64, steps: usize) -> Result<Self> {
        let mut header = || -> io::Result<()> {
            let options = WriteOptions::new_header_only().dtype(DType::parse("'<i8'")?);
            let options = options.shape(&[walks, (steps as u64).saturating_add(1)]);
            options.writer(&mut writer).write_header_only().map(drop)
        };
        header().map_err(os_error)?;
        Ok(Self {
            writer,
            is_text: false,
            ids: None,
            steps,
            line: Vec::new(),
        })
    }

    /// Starts text, with a line for each walk. It has the `ids` of the nodes that the walk reached,
    /// separated by spaces, so an id with white space in it is an error.
    pub fn text(writer: W, ids: Option<IdTable>, steps: usize) -> Result<Self> {
        for table in ids.iter().filter(|it| it.integers().is_none()) {
            for id in (0..table.len()).map(|number| table.spelling(number)) {
                ensure!(
                    !id.is_empty() && !String::from_utf8_lossy(&id).contains(char::is_whitespace),
                    Format,
                    "the id {} would not be read back as one word: write a .npy file, or replace the \
                     white space in the ids",
                    quoted(&id)
                );
            }
        }
        Ok(Self {
            writer,
            is_text: true,
            ids,
            steps,
            line: Vec::new(),
        })
    }

    /// Adds walks that have taken these `lengths`. `nodes` has a full row for each.
    pub fn write<I: Id>(&mut self, nodes: &[I], lengths: &[u64]) -> Result<()> {
        let (line, mut digits) = (&mut self.line, itoa::Buffer::new());
        for (row, &length) in nodes.chunks(self.steps + 1).zip(lengths) {
            line.clear();
            if self.is_text {
                for node in &row[..=length as usize] {
                    match &self.ids {
                        Some(table) => line.extend(&*table.spelling(node.bits() as usize)),
                        None => line.extend(digits.format(node.bits()).as_bytes()),
                    }
                    line.push(b' ');
                }
                line.pop();
                line.push(b'\n');
            } else {
                line.extend(row.iter().flat_map(|node| node.bits().to_le_bytes()));
            }
            self.writer.write_all(line).map_err(os_error)?;
        }
        Ok(())
    }

    /// Writes what is still buffered.
    pub fn finish(mut self) -> Result<()> {
        self.writer.flush().map_err(os_error)
    }
}
