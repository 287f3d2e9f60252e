//! Gathering the rows of a table that is on the device or on the host.

use graph_core::{Buffer, Id, List, Result};

use super::CudaQueue;
use crate::abi::{Kernel, Words};

/// Rows from the host go up in parts of about this size, which bounds the page-locked memory.
const PART_BYTES: usize = 32 << 20;

impl CudaQueue {
    pub(super) fn gather_on_device<P: Id>(
        &mut self,
        table: &Buffer<u8>,
        row_bytes: usize,
        rows: &Buffer<P>,
    ) -> Result<List<u8>> {
        let (gathered, out) = self.output(rows.len().saturating_mul(row_bytes))?;
        let table = self.words(table).data;
        // The widest unit, up to 8 bytes, to which every row is aligned.
        let width = 1 << (table | row_bytes as u64 | 8).trailing_zeros();
        let (out, table) = (Words { width, ..out }, Words { data: table, width });
        let (units_per_row, len, rows) = (row_bytes / width, rows.len(), self.words(rows));
        let units = len * units_per_row;
        if units_per_row == 1 {
            // Rows of a single unit need no division.
            self.launch(Kernel::gather, len, &[&out, &len, &table, &rows])?;
            return Ok(gathered);
        }
        self.launch(
            Kernel::gather_rows,
            units,
            &[&out, &units, &table, &units_per_row, &rows],
        )?;
        Ok(gathered)
    }

    /// The host gathers, since its table may be a memory map larger than any memory.
    pub(super) fn gather_from_host<P: Id>(
        &mut self,
        table: &[u8],
        row_bytes: usize,
        rows: &Buffer<P>,
    ) -> Result<List<u8>> {
        let (gathered, out) = self.output(rows.len().saturating_mul(row_bytes))?;
        self.synchronize()?;
        let (rows, mut to) = (rows.to_host()?, out.data);
        for part in rows
            .chunks(PART_BYTES.div_ceil(row_bytes.max(1)))
            .filter(|_| row_bytes > 0)
        {
            let gather = |staging: &mut [u8]| {
                for (into, row) in staging.chunks_exact_mut(row_bytes).zip(part) {
                    into.copy_from_slice(&table[row.bits() as usize * row_bytes..][..row_bytes]);
                }
            };
            let ((stream, device), bytes) = (self.stream(), part.len() * row_bytes);
            stream.upload_with(device, to, bytes, gather)?;
            self.synchronize()?;
            to += bytes as u64;
        }
        Ok(gathered)
    }
}
