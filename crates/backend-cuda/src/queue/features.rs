//! Gathering or reducing the rows of a table that is on the device.

use graph_core::{Buffer, DType, Id, List, Reducer, Reduction, Result};

use super::CudaQueue;
use crate::abi::{AnyArray, Floats, Kernel, TableRows};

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

    /// The rows with these `ids` in a table that has no cache.
    pub(super) fn table_rows<P: Id>(
        &mut self,
        table: &Buffer<u8>,
        row_bytes: usize,
        ids: &Buffer<P>,
    ) -> TableRows {
        TableRows {
            table: self.array(table).data,
            ids: self.array(ids),
            row_bytes,
            ..TableRows::default()
        }
    }

    /// Reduces the groups of `rows` that `offsets` delimit, on at most this many `threads`.
    pub(super) fn reduce_on_device(
        &mut self,
        rows: TableRows,
        reducer: Reducer,
        offsets: &Buffer<u64>,
        threads: usize,
    ) -> Result<List<f32>> {
        let len = (offsets.len() - 1).saturating_mul(reducer.width);
        let (reduced, out) = self.output(len)?;
        let floats = Floats {
            width: reducer.dtype.size(),
            is_bfloat: (reducer.dtype == DType::Bf16).into(),
        };
        let offsets = self.array(offsets).data;
        let is_mean = u64::from(reducer.reduction == Reduction::Mean);
        self.launch(
            Kernel::reduce_rows,
            len.min(threads),
            &[&out, &len, &rows, &floats, &offsets, &is_mean],
        )?;
        Ok(reduced)
    }
}
