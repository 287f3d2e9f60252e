//! Epochs of batches, sampled ahead of the training step.

mod shuffle;
mod workers;

use std::fmt;
use std::iter::FusedIterator;

use graph_core::{Backend, Buffer, Cores, Id, Result, View, ensure};

use crate::sampler::Stream;
use crate::{Batch, NeighborSampler};
use shuffle::Shuffle;
use workers::Workers;

/// More workers than this could exhaust the system's threads, and would be no faster.
const MAX_WORKERS: usize = 4096;

/// Cuts seed nodes into batches and samples them on worker threads. It comes from
/// [`NeighborSampler::loader`], and gives any number of [epochs](Self::epoch).
#[derive(Clone, Debug)]
pub struct Loader<B: Backend, I: Id> {
    sampler: NeighborSampler<B, I>,
    /// Checked, and on the host.
    seeds: Result<Buffer<I>>,
    num_seeds: usize,
    batch_size: usize,
    shuffle: bool,
    drop_last: bool,
    workers: usize,
    prefetch: usize,
}

impl<B: Backend, I: Id> Loader<B, I> {
    pub(crate) fn new(sampler: NeighborSampler<B, I>, seeds: Buffer<I>) -> Self {
        let checked = seeds.to_host().and_then(|on_host| {
            sampler.check_seeds(&on_host)?;
            Ok(match on_host {
                std::borrow::Cow::Borrowed(_) => seeds.clone(),
                std::borrow::Cow::Owned(downloaded) => downloaded.into(),
            })
        });
        Self {
            seeds: checked,
            num_seeds: seeds.len(),
            batch_size: 1024,
            shuffle: false,
            drop_last: false,
            workers: sampler.graph.backend.workers(),
            prefetch: 2,
            sampler,
        }
    }

    /// Sets the number of seeds in a batch. The default is 1024.
    #[must_use]
    pub fn batch_size(self, batch_size: usize) -> Self {
        Self { batch_size, ..self }
    }

    /// Sets whether each epoch shuffles all seeds anew. The default keeps their order.
    #[must_use]
    pub fn shuffle(self, shuffle: bool) -> Self {
        Self { shuffle, ..self }
    }

    /// Sets whether a short last batch is left out. The default keeps it.
    #[must_use]
    pub fn drop_last(self, drop_last: bool) -> Self {
        Self { drop_last, ..self }
    }

    /// Sets how many batches are sampled at once, from 1 to 4096. The default is one per thread of
    /// a CPU backend, and enough to fill a GPU. It never changes a batch.
    #[must_use]
    pub fn workers(self, workers: usize) -> Self {
        Self { workers, ..self }
    }

    /// Sets how many batches each worker may be ahead: at least 1, and 2 by default. It never
    /// changes a batch.
    #[must_use]
    pub fn prefetch(self, prefetch: usize) -> Self {
        Self { prefetch, ..self }
    }

    /// The number of batches in an epoch.
    pub fn num_batches(&self) -> usize {
        match (self.batch_size, self.drop_last) {
            (0, _) => 0,
            (size, true) => self.num_seeds / size,
            (size, false) => self.num_seeds.div_ceil(size),
        }
    }

    /// Starts the workers on an epoch. Each `epoch` number has its own shuffle and draws, and the
    /// same number gives the same batches again.
    ///
    /// A seed that is no node (`OutOfRange`) or an option of 0 (`BadOption`) is the first item.
    pub fn epoch(&self, epoch: u64) -> Epoch<I> {
        let workers = self.start(epoch);
        let len = if workers.is_ok() {
            self.num_batches()
        } else {
            1
        };
        Epoch {
            workers: Some(workers),
            next: 0,
            len,
        }
    }

    fn start(&self, epoch: u64) -> Result<Workers<Batch<I>>> {
        let Self {
            batch_size,
            workers,
            prefetch,
            ..
        } = *self;
        for (name, value) in [
            ("batch_size", batch_size),
            ("workers", workers),
            ("prefetch", prefetch),
        ] {
            ensure!(value > 0, BadOption, "{name} is 0, but must be at least 1");
        }
        ensure!(
            workers <= MAX_WORKERS,
            BadOption,
            "workers is {workers}, but the limit is {MAX_WORKERS}"
        );
        let (sampler, seeds) = (self.sampler.clone(), self.seeds.clone()?);
        let key = sampler.key(Stream::Shuffle, epoch);
        let shuffle = self.shuffle.then(|| Shuffle::new(seeds.len(), key));
        // A lone batch has no other batches to share the cores with.
        let cores = if self.num_batches() == 1 && workers > 1 {
            Cores::All
        } else {
            Cores::One
        };

        Workers::start(self.num_batches(), workers, prefetch, move |number| {
            let seeds = View::from(&seeds).host();
            let first = number * batch_size;
            let positions = first..seeds.len().min(first.saturating_add(batch_size));
            let batch = match &shuffle {
                Some(shuffle) => shuffle.sources(positions).map(|at| seeds[at]).collect(),
                None => seeds[positions].to_vec(),
            };
            sampler.sample_checked(&batch, epoch, number as u64, cores)
        })
    }
}

/// The batches of one epoch, in order. It ends after the first error. Dropping it stops its
/// workers, and returns once each has finished the batch that it is on.
pub struct Epoch<I: Id> {
    workers: Option<Result<Workers<Batch<I>>>>,
    next: usize,
    len: usize,
}

impl<I: Id> Iterator for Epoch<I> {
    type Item = Result<Batch<I>>;

    fn next(&mut self) -> Option<Self::Item> {
        let workers = self.workers.as_ref().filter(|_| self.next < self.len)?;
        let batch = workers
            .as_ref()
            .map_err(Clone::clone)
            .and_then(|workers| workers.take(self.next));
        self.next += 1;
        if batch.is_err() {
            (self.workers, self.next) = (None, self.len);
        }
        Some(batch)
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        let left = self.len - self.next;
        (left.min(1), Some(left))
    }
}

impl<I: Id> FusedIterator for Epoch<I> {}

impl<I: Id> fmt::Debug for Epoch<I> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Epoch at batch {} of {}", self.next, self.len)
    }
}
