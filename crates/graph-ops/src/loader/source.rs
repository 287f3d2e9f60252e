//! What a sampler must provide to get a [`Loader`](super::Loader).

use std::fmt::Debug;

use graph_core::{Cores, Id, Key, Result};

use crate::Batch;

/// A sampler together with its checked inputs, such as seed nodes.
pub(crate) trait BatchSource<I: Id>: Debug + Send + Sync {
    /// Samples a batch for each place in the run and list of positions among the inputs. A batch
    /// must depend on nothing but those two.
    fn sample(&self, batches: Vec<(BatchId, Vec<usize>)>, cores: Cores) -> Result<Vec<Batch<I>>>;

    /// Fails if the graph's memory can no longer be trusted.
    fn ensure_unchanged(&self) -> Result<()>;

    /// How many batches of this size are best sampled in one call.
    fn batches_together(&self, batch_size: usize) -> usize;

    fn sample_one(&self, at: BatchId, inputs: Vec<usize>, cores: Cores) -> Result<Batch<I>> {
        Ok(self.sample(vec![(at, inputs)], cores)?.swap_remove(0))
    }
}

/// A batch's place in a training run.
#[derive(Clone, Copy, Debug)]
pub struct BatchId {
    /// The number of the epoch.
    pub epoch: u64,
    /// The batch's number within the epoch, counted over all ranks.
    pub batch: u64,
}

/// The independent uses of a random seed. A variant's position is part of every key, so new ones
/// go at the end.
#[derive(Clone, Copy)]
pub(crate) enum KeyPurpose {
    Neighbors,
    Shuffle,
    Negatives,
    Labor,
}

impl KeyPurpose {
    pub fn in_epoch(self, seed: u64, epoch: u64) -> Key {
        Key::new(seed).at(self as u64).at(epoch)
    }

    pub fn in_batch(self, seed: u64, at: BatchId) -> Key {
        self.in_epoch(seed, at.epoch).at(at.batch)
    }
}
