//! Gathering or reducing the rows of a table that is on the device or on the host.

use std::ops::Range;

use graph_core::{Buffer, DType, Id, List, Number, Reducer, Reduction, Result};

use super::CudaQueue;
use crate::abi::{AnyArray, Floats, Kernel};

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
        self.synchronize()?;
        let rows = rows.to_host()?;
        self.upload_rows(rows.len(), row_bytes, |part, staging| {
            for (into, row) in staging.chunks_exact_mut(row_bytes).zip(&rows[part]) {
                into.copy_from_slice(&table[row.bits() as usize * row_bytes..][..row_bytes]);
            }
        })
    }

    pub(super) fn reduce_on_device<P: Id>(
        &mut self,
        table: &Buffer<u8>,
        reducer: Reducer,
        (rows, offsets): (&Buffer<P>, &Buffer<u64>),
    ) -> Result<List<f32>> {
        let len = (offsets.len() - 1).saturating_mul(reducer.width);
        let (reduced, out) = self.output(len)?;
        let table = Floats {
            bits: AnyArray {
                data: self.array(table).data,
                width: reducer.dtype.size(),
            },
            is_bfloat: (reducer.dtype == DType::Bf16).into(),
        };
        let (rows, offsets) = (self.array(rows), self.array(offsets).data);
        let is_mean = u64::from(reducer.reduction == Reduction::Mean);
        self.launch(
            Kernel::reduce_rows,
            len,
            &[
                &out,
                &len,
                &table,
                &reducer.width,
                &rows,
                &offsets,
                &is_mean,
            ],
        )?;
        Ok(reduced)
    }

    /// Reduces where the table is, so that only the results cross the bus. Waits.
    pub(super) fn reduce_from_host<P: Id>(
        &mut self,
        table: &[u8],
        reducer: Reducer,
        (rows, offsets): (&Buffer<P>, &Buffer<u64>),
    ) -> Result<List<f32>> {
        self.synchronize()?;
        let (rows, offsets) = (rows.to_host()?, offsets.to_host()?);
        self.upload_rows(offsets.len() - 1, reducer.width, |part, staging| {
            let groups = (&*rows, &offsets[part.start..part.end + 1]);
            reducer.on_host(table, groups, staging, |_| ());
        })
    }

    /// A list of `len` rows of `width` elements, each part of which `fill` writes on the host.
    fn upload_rows<T: Number>(
        &mut self,
        len: usize,
        width: usize,
        fill: impl Fn(Range<usize>, &mut [T]),
    ) -> Result<List<T>> {
        let (list, out) = self.output(len.saturating_mul(width))?;
        let row_bytes = width * size_of::<T>();
        let at_once = PART_BYTES.div_ceil(row_bytes.max(1));
        for start in (0..len).step_by(at_once).filter(|_| row_bytes > 0) {
            let part = start..len.min(start + at_once);
            let (to, bytes) = (
                out.data + (start * row_bytes) as u64,
                part.len() * row_bytes,
            );
            let fill = |staging: &mut [u8]| fill(part, bytemuck::cast_slice_mut(staging));
            self.stream().upload_with(to, bytes, fill)?;
            self.synchronize()?;
        }
        Ok(list)
    }
}
