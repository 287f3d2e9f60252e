//! Adding up rows of a table, with the same bits on every backend. `kernels/reduce.cuh` takes the
//! same steps.

use half::slice::HalfFloatSliceExt;
use half::{bf16, f16};

use crate::{DType, Id};

/// How the feature rows of a node's picks become one row.
///
/// They are added in `f32`, in the order of the picks. A node without picks gets zeros.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Reduction {
    /// Their sum, divided by their number.
    #[default]
    Mean,
    /// Their sum.
    Sum,
}

/// How to reduce a table's rows, for [`reduce_rows`](crate::ArrayOps::reduce_rows).
#[derive(Clone, Copy, Debug)]
pub struct Reducer {
    /// The table's element type, which is one of [`Self::DTYPES`].
    pub dtype: DType,
    /// The number of elements in a row.
    pub width: usize,
    /// What to make of the sum.
    pub reduction: Reduction,
}

impl Reducer {
    /// The element types that can be reduced.
    pub const DTYPES: [DType; 3] = [DType::F32, DType::F16, DType::Bf16];

    /// Processors disagree on the bits of a NaN that they compute, so every NaN becomes this one.
    pub const NAN: f32 = f32::from_bits(0x7fc0_0000);

    /// The size of one of the table's rows.
    pub fn row_bytes(self) -> usize {
        self.width * self.dtype.size()
    }

    /// Reduces `rows[offsets[g]..offsets[g + 1]]` of a table on the host to row `g` of `into`. It
    /// calls `before` with each position in `rows` before it reads that row.
    #[inline(always)]
    pub fn on_host<P: Id>(
        self,
        table: &[u8],
        (rows, offsets): (&[P], &[u64]),
        into: &mut [f32],
        mut before: impl FnMut(usize),
    ) {
        let size = self.row_bytes();
        let mut widened = vec![
            0.0;
            if self.dtype == DType::F32 {
                0
            } else {
                self.width
            }
        ];
        for (sums, &[start, end]) in
            (into.chunks_exact_mut(self.width)).zip(offsets.array_windows())
        {
            sums.fill(0.0);
            for (at, row) in (start as usize..).zip(&rows[start as usize..end as usize]) {
                before(at);
                let bytes = &table[row.bits() as usize * size..][..size];
                let values = self.as_f32(bytes, &mut widened);
                sums.iter_mut()
                    .zip(values)
                    .for_each(|(sum, value)| *sum += value);
            }
            let divisor = match self.reduction {
                Reduction::Mean => (end - start).max(1) as f32,
                Reduction::Sum => 1.0,
            };
            for sum in sums {
                let result = *sum / divisor;
                *sum = if result.is_nan() { Self::NAN } else { result };
            }
        }
    }

    #[inline(always)]
    fn as_f32<'a>(self, bytes: &'a [u8], widened: &'a mut [f32]) -> &'a [f32] {
        match self.dtype {
            DType::F16 => bytemuck::cast_slice::<u8, f16>(bytes).convert_to_f32_slice(widened),
            DType::Bf16 => bytemuck::cast_slice::<u8, bf16>(bytes).convert_to_f32_slice(widened),
            _ => return bytemuck::cast_slice(bytes),
        }
        widened
    }
}
