//! What a sampler must provide to get a [`Loader`](super::Loader).

use std::fmt::Debug;

use graph_core::{Cores, Id, Key, Result};

/// A sampler together with its checked inputs, such as seed nodes. Its batches are of the type `T`.
pub(crate) trait BatchSource<T>: Debug + Send + Sync {
    /// Samples the batch that has this place in the run, and these positions among the inputs. It
    /// must depend on nothing but those two.
    fn sample(&self, at: BatchId, inputs: Vec<usize>, cores: Cores) -> Result<T>;

    /// How many batches of this size are best sampled in one call.
    fn batches_together(&self, _batch_size: usize) -> usize {
        1
    }

    fn sample_together(&self, batches: Vec<(BatchId, Vec<usize>)>, cores: Cores) -> Result<Vec<T>> {
        let batches = batches.into_iter();
        batches
            .map(|(at, inputs)| self.sample(at, inputs, cores))
            .collect()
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
#[derive(Clone, Copy, Debug)]
pub(crate) enum KeyPurpose {
    Neighbors,
    Shuffle,
    Negatives,
    Labor,
    Walks,
    PinSage,
    Saint,
    SaintNorms,
    Hgt,
}

impl KeyPurpose {
    pub fn in_epoch(self, seed: u64, epoch: u64) -> Key {
        Key::new(seed).at(self as u64).at(epoch)
    }

    pub fn in_batch(self, seed: u64, at: BatchId) -> Key {
        self.in_epoch(seed, at.epoch).at(at.batch)
    }

    /// With the seeds in the key, requests that share a batch number still draw differently.
    pub fn for_seeds<I: Id>(self, seed: u64, at: BatchId, seeds: &[impl AsRef<[I]>]) -> Key {
        let lists = seeds
            .iter()
            .map(|list| list.as_ref().iter().map(|id| id.bits()));
        lists.fold(self.in_batch(seed, at), Key::at_list)
    }
}
