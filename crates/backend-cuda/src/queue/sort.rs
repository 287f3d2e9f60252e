//! Launches the kernels of `kernels/sort.cuh`, which make up a radix sort.

use graph_core::{Buffer, Id, Result};

use super::CudaQueue;
use crate::abi::{AnyArray, BLOCK, Kernel, SortPass};

/// The number of bits that values below `bound` need.
pub(super) fn bits_below(bound: usize) -> u32 {
    usize::BITS - bound.saturating_sub(1).leading_zeros()
}

impl CudaQueue {
    /// Sorts keys of `key_bits` bits stably. Returns the sorted keys and each one's old position.
    pub(super) fn sort<K: Id>(
        &mut self,
        keys: &Buffer<K>,
        key_bits: u32,
    ) -> Result<(AnyArray, Buffer<u64>)> {
        let count = keys.len();
        let tiles = self.blocks(count);
        let (tile, num_cells) = (count.div_ceil(tiles).next_multiple_of(BLOCK), tiles * BLOCK);
        let (cells, starts) = (
            self.scratch::<u32>(num_cells)?,
            self.prefix::<u64>(num_cells)?,
        );
        let passes = key_bits.div_ceil(BLOCK.ilog2()).max(1) as usize;

        // A pass cannot sort in place, so the passes alternate between two sets of output arrays.
        let mut sets = Vec::new();
        for _ in 0..passes.min(2) {
            sets.push((self.output::<K>(count)?.1, self.output::<u64>(count)?));
        }
        let (mut keys, mut positions) = (self.array(keys), AnyArray::POSITIONS);
        for number in 0..passes {
            let shift = number as u64 * u64::from(BLOCK.ilog2());
            let pass = SortPass {
                keys,
                positions,
                count,
                tile,
                shift,
            };
            (keys, (_, positions)) = sets[number % 2];
            self.launch_blocks(Kernel::count_digits, tiles, &[&pass, &cells])?;
            self.launch_blocks(
                Kernel::sum_digits,
                starts.num_tiles,
                &[&cells, &num_cells, &starts],
            )?;
            self.launch_blocks(
                Kernel::scatter_digits,
                tiles,
                &[&pass, &starts, &keys, &positions],
            )?;
        }
        let (_, (order, _)) = sets.swap_remove((passes - 1) % 2);
        Ok((keys, order.into_buffer(count)))
    }
}
