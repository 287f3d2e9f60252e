//! Which positions of an epoch's order each batch of one rank gets.

use std::ops::Range;

use graph_core::{Result, ensure};

/// What ranks do with the seeds that are left when no full batch remains for each of them.
///
/// Either way they split those seeds evenly into one last batch each, so every rank takes the same
/// number of steps and none waits for ever in a collective.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Share {
    /// For training: the last batches are of one size, filled up with the epoch's first seeds.
    Padded,
    /// For evaluation: every seed occurs exactly once, so a rank's last batch may be empty.
    Exact,
}

/// Step `s` of rank `r` is batch `s * world_size + r` of the epoch, so until the last step the
/// ranks between them sample exactly the batches that one process would.
#[derive(Clone, Copy, Debug)]
pub(super) struct Schedule {
    pub len: usize,
    pub batch_size: usize,
    pub drop_last: bool,
    pub rank: usize,
    pub world_size: usize,
    pub share: Share,
}

impl Schedule {
    pub fn check(&self) -> Result<()> {
        let Self {
            rank, world_size, ..
        } = *self;
        ensure!(
            self.batch_size > 0,
            BadOption,
            "batch_size is 0, but must be at least 1"
        );
        ensure!(
            rank < world_size,
            BadOption,
            "rank is {rank}, but must be below the world size, {world_size}"
        );
        ensure!(
            !self.drop_last || self.share != Share::Exact,
            BadOption,
            "drop_last leaves seeds out, so it cannot give every seed exactly once"
        );
        Ok(())
    }

    pub fn steps(&self) -> usize {
        match self.drop_last {
            true => self.len / self.seeds_per_step(),
            false => self.len.div_ceil(self.seeds_per_step()),
        }
    }

    /// The batch's number among those of all ranks.
    pub fn number(&self, step: usize) -> u64 {
        (step * self.world_size + self.rank) as u64
    }

    /// The positions of a step's seeds. Padding goes past the last, and wraps round.
    pub fn positions(&self, step: usize) -> impl Iterator<Item = usize> {
        let (first, len) = (step * self.seeds_per_step(), self.len);
        let Range { start, end } = self.part_of(self.seeds_per_step().min(len - first));
        (start..end).map(move |offset| match first.checked_add(offset) {
            Some(position) if position < len => position,
            _ => ((first as u128 + offset as u128) % len as u128) as usize,
        })
    }

    /// This rank's part of the `seeds` of one step.
    fn part_of(&self, seeds: usize) -> Range<usize> {
        let (rank, ranks) = (self.rank as u128, self.world_size as u128);
        let total = match self.share {
            Share::Padded => (seeds as u128).next_multiple_of(ranks),
            Share::Exact => seeds as u128,
        };
        let cut = |rank: u128| (total * rank).div_ceil(ranks) as usize;
        cut(rank)..cut(rank + 1)
    }

    fn seeds_per_step(&self) -> usize {
        self.batch_size.saturating_mul(self.world_size)
    }
}
