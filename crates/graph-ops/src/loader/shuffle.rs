//! A random permutation that is computed, not stored.

use graph_core::Key;

const ROUNDS: usize = 8;

/// A Feistel network mixes poorly when its halves take very few values.
const SMALLEST_SIDE: u64 = 16;

/// A keyed permutation of `0..len`. Any position costs constant time, so a worker finds its batch
/// without the rest of the epoch, and an epoch starts at once however many seeds it has.
///
/// It is a Feistel network on a square of cells, repeated until it lands inside `0..len`.
pub(super) struct Shuffle {
    len: u64,
    side: u64,
    rounds: [Key; ROUNDS],
}

impl Shuffle {
    pub fn new(len: usize, key: Key) -> Self {
        let len = len as u64;
        let side = (len.isqrt() + 1).max(SMALLEST_SIDE);
        let rounds = std::array::from_fn(|round| key.at(round as u64));
        Self { len, side, rounds }
    }

    /// The input that the permutation puts at each of `positions`.
    pub fn sources(&self, positions: impl Iterator<Item = usize>) -> impl Iterator<Item = usize> {
        let cell = |position| (position as u64 / self.side, position as u64 % self.side);
        let mut cells: Vec<_> = positions.map(cell).collect();
        // Each round runs over all cells, so that the processor can overlap the work on them.
        for round in self.rounds {
            cells
                .iter_mut()
                .for_each(|cell| *cell = self.step(round, *cell));
        }
        cells.into_iter().map(|mut cell| {
            while cell.0 * self.side + cell.1 >= self.len {
                cell = self
                    .rounds
                    .iter()
                    .fold(cell, |cell, &round| self.step(round, cell));
            }
            (cell.0 * self.side + cell.1) as usize
        })
    }

    fn step(&self, round: Key, (left, right): (u64, u64)) -> (u64, u64) {
        let sum = left + round.at(right).below(self.side);
        (right, sum.min(sum.wrapping_sub(self.side)))
    }
}
