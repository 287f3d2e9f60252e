//! Reorders tables that are larger than memory.
//!
//! The result is cut into *windows* of equal length. A first pass moves each row into the window of
//! its new position, and a second sorts each window in memory. Every window gets exactly as many
//! rows as it has places, so a hub costs no more than any other node.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;

use graph_core::host::HostMemory;
use graph_core::{DType, Features, Result, ensure};

use super::Disk;
use crate::table::{self, release};

/// A window of this many rows is sorted mostly within the processor's cache.
const FAST_WINDOW: usize = 1 << 20;
/// The first pass should write at least this many rows at a time, for the disk's sake.
const ROWS_PER_WRITE: usize = 1 << 12;
/// The most that is set aside for the program itself, its threads and its small buffers.
const MOST_OVERHEAD: usize = 32 << 20;

impl Disk {
    /// The bytes that are left for sorting, beside the offsets of this many nodes.
    pub(super) fn beside_offsets(&self, nodes: usize) -> Result<usize> {
        let offsets = nodes.saturating_mul(size_of::<u64>());
        let room = self.memory - MOST_OVERHEAD.min(self.memory / 4 * 3);
        ensure!(
            offsets <= room / 8 * 7,
            Overflow,
            "sorting the edges of {nodes} nodes needs {} MiB of memory, but {} MiB are allowed",
            (offsets / 6)
                .saturating_mul(7)
                .saturating_add(MOST_OVERHEAD)
                .div_ceil(1 << 20),
            self.memory >> 20
        );
        Ok(room - offsets)
    }

    /// Moves each of the `len` rows of the `tables` to a new position. `None` stands for a table of
    /// the rows' numbers. `fill` gives the positions of a range of rows, and is called in order. It
    /// may hold the offsets of this many `nodes`.
    pub(crate) fn permute(
        &self,
        len: usize,
        nodes: usize,
        tables: &[Option<&Features>],
        fill: impl FnMut(Range<usize>, &mut [u64]),
    ) -> Result<Vec<Features>> {
        let widest = tables.iter().map(|&it| row_bytes(it)).max().unwrap_or(0);
        // A row takes a position and a slot, and is held as it is mapped, read and reordered.
        let most = self.beside_offsets(nodes)? / (12 + 3 * widest.max(8));
        let wanted = FAST_WINDOW.max(len.saturating_mul(ROWS_PER_WRITE).isqrt());
        let window = 1 << wanted.min(most).min(2 * len).max(1).ilog2();
        let words = || HostMemory::zeroed((window * widest.max(8)).div_ceil(8));
        let mut sorter = Sorter {
            len,
            window,
            slots: HostMemory::zeroed(window)?,
            from: words()?,
            to: words()?,
            places: self.file()?,
            files: tables.iter().map(|_| self.file()).collect::<Result<_>>()?,
        };
        let mut positions = HostMemory::zeroed(window)?;
        (sorter.move_to_windows(tables, &mut positions, fill))
            .and_then(|()| sorter.sort_windows(tables))
            .map_err(|cause| self.error(cause))?;
        let mapped = |(&table, file): (&Option<&Features>, _)| {
            let bytes = self.map(file, len * row_bytes(table))?;
            let (dtype, shape) =
                table.map_or((DType::U64, &[][..]), |it| (it.dtype(), it.row_shape()));
            table::from_bytes(bytes, dtype, shape)
        };
        tables.iter().zip(&sorter.files).map(mapped).collect()
    }
}

fn row_bytes(table: Option<&Features>) -> usize {
    table.map_or(size_of::<u64>(), Features::row_bytes)
}

struct Sorter {
    len: usize,
    /// The rows in a window, which is a power of two.
    window: usize,
    /// Where each row of `from` goes in `to`.
    slots: HostMemory<u32>,
    from: HostMemory<u64>,
    to: HostMemory<u64>,
    /// Each row's final place within its window.
    places: File,
    files: Vec<File>,
}

impl Sorter {
    fn windows(&self) -> impl Iterator<Item = Range<usize>> + use<> {
        let Self { len, window, .. } = *self;
        (0..len)
            .step_by(window)
            .map(move |start| start..len.min(start + window))
    }

    fn move_to_windows(
        &mut self,
        tables: &[Option<&Features>],
        positions: &mut [u64],
        mut fill: impl FnMut(Range<usize>, &mut [u64]),
    ) -> io::Result<()> {
        let (bits, mask) = (self.window.ilog2(), self.window as u64 - 1);
        // The next free row of each window.
        let mut free = Vec::from_iter(self.windows().map(|rows| rows.start));
        for rows in self.windows() {
            let (positions, slots) = (&mut positions[..rows.len()], &mut self.slots[..rows.len()]);
            fill(rows.clone(), positions);
            let mut counts = vec![0; free.len()];
            positions
                .iter()
                .for_each(|&it| counts[(it >> bits) as usize] += 1);
            let start =
                |end: &mut u32, &count: &usize| Some(std::mem::replace(end, *end + count as u32));
            let mut next = Vec::from_iter(counts.iter().scan(0, start));
            let places: &mut [u32] = bytemuck::cast_slice_mut(&mut self.to);
            for (slot, &position) in slots.iter_mut().zip(&*positions) {
                let next = &mut next[(position >> bits) as usize];
                (*slot, places[*next as usize]) = (*next, (position & mask) as u32);
                *next += 1;
            }
            let write = |file: &File, mut bytes: &[u8], size: usize| {
                let mut runs = free.iter().zip(&counts).filter(|(_, count)| **count > 0);
                runs.try_for_each(|(first, count)| {
                    let run = bytes
                        .split_off(..count * size)
                        .expect("each row has a slot");
                    at(file, first * size)?.write_all(run)
                })
            };
            write(
                &self.places,
                bytemuck::cast_slice(&self.to),
                size_of::<u32>(),
            )?;
            for (&table, file) in tables.iter().zip(&self.files) {
                let size = row_bytes(table);
                let from = match table {
                    Some(table) => &table.bytes().host()[rows.start * size..rows.end * size],
                    None => {
                        let numbers = self.from.iter_mut().zip(rows.clone());
                        numbers.for_each(|(number, row)| *number = row as u64);
                        bytemuck::cast_slice(&self.from)
                    }
                };
                scatter(from, slots, bytemuck::cast_slice_mut(&mut self.to), size);
                release(from);
                write(file, bytemuck::cast_slice(&self.to), size)?;
            }
            free.iter_mut()
                .zip(counts)
                .for_each(|(free, count)| *free += count);
        }
        Ok(())
    }

    fn sort_windows(&mut self, tables: &[Option<&Features>]) -> io::Result<()> {
        for rows in self.windows() {
            let slots = &mut self.slots[..rows.len()];
            at(&self.places, rows.start * size_of::<u32>())?
                .read_exact(bytemuck::cast_slice_mut(slots))?;
            for (&table, file) in tables.iter().zip(&self.files) {
                let size = row_bytes(table);
                let [from, to] = [&mut self.from, &mut self.to].map(|words| {
                    &mut bytemuck::cast_slice_mut::<_, u8>(words)[..rows.len() * size]
                });
                at(file, rows.start * size)?.read_exact(from)?;
                scatter(from, slots, to, size);
                at(file, rows.start * size)?.write_all(to)?;
            }
        }
        Ok(())
    }
}

fn at(mut file: &File, byte: usize) -> io::Result<&File> {
    file.seek(SeekFrom::Start(byte as u64)).map(|_| file)
}

/// Copies each row of `size` bytes to its slot.
fn scatter(from: &[u8], slots: &[u32], to: &mut [u8], size: usize) {
    match size {
        4 => scatter_words::<4>(from, slots, to),
        8 => scatter_words::<8>(from, slots, to),
        _ => {
            for (row, &slot) in from.chunks_exact(size).zip(slots) {
                to[slot as usize * size..][..size].copy_from_slice(row);
            }
        }
    }
}

/// With a constant size, each copy is one instruction and not a call.
fn scatter_words<const SIZE: usize>(from: &[u8], slots: &[u32], to: &mut [u8]) {
    let to = to.as_chunks_mut::<SIZE>().0;
    for (&row, &slot) in from.as_chunks().0.iter().zip(slots) {
        to[slot as usize] = row;
    }
}
