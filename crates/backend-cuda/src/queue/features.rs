//! Gathering the rows of a table that is on the device or on the host.

use graph_core::{Buffer, Id, List, Result};

use super::CudaQueue;
use crate::abi::{AnyArray, Kernel};

/// Rows of a host table are uploaded in parts of about this size, to limit the page-locked memory
/// that an upload needs.
const PART_BYTES: usize = 32 << 20;

impl CudaQueue {
    pub(super) fn gather_on_device<P: Id>(
        &mut self,
        table: &Buffer<u8>,
        row_bytes: usize,
        rows: &Buffer<P>,
    ) -> Result<List<u8>> {
        let (gathered, out) = self.output(rows.len().saturating_mul(row_bytes))?;
        let table = self.array(table).data;
        // Rows are copied in the widest unit, up to 8 bytes, to which every row is aligned.
        let width = 1 << (table | row_bytes as u64 | 8).trailing_zeros();
        let (out, table) = (AnyArray { width, ..out }, AnyArray { data: table, width });
        let (units_per_row, len, rows) = (row_bytes / width, rows.len(), self.array(rows));
        let units = len * units_per_row;
        if units_per_row == 1 {
            // When a row is a single unit, the plain gather does the same without a division.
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

    /// Gathers on the host and uploads only the chosen rows, because the table may be a
    /// memory-mapped file that is larger than both host and device memory.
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
            let bytes = part.len() * row_bytes;
            self.stream().upload_with(to, bytes, gather)?;
            self.synchronize()?;
            to += bytes as u64;
        }
        Ok(gathered)
    }
}
