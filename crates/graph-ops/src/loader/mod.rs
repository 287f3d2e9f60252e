//! Epochs of batches, sampled ahead of the training step.

mod epoch;
mod schedule;
mod shuffle;
mod source;
mod workers;

use std::marker::PhantomData;
use std::ops::Range;
use std::sync::Arc;

use graph_core::{Backend, Cores, Id, MappedFiles, Result, ensure};

pub use epoch::Epoch;
pub use schedule::Share;
pub use source::BatchId;
pub(crate) use source::{BatchSource, KeyPurpose};

use crate::{Batch, Graph};
use schedule::Schedule;
use shuffle::Shuffle;
use workers::{Pace, Workers};

/// More workers than this could exhaust the system's threads, and would be no faster.
const MAX_WORKERS: usize = 4096;

/// Cuts seed nodes or links into batches and samples them on worker threads. It comes from a
/// sampler, as in [`NeighborSampler::loader`](crate::NeighborSampler::loader), and gives any number
/// of [epochs](Self::epoch) of batches of the type `T`.
#[derive(Clone, Debug)]
pub struct Loader<B: Backend, I: Id, T = Batch<I>> {
    source: Result<Arc<dyn BatchSource<T>>>,
    mapped_files: MappedFiles,
    seed: u64,
    schedule: Schedule,
    shuffle: bool,
    workers: usize,
    prefetch: usize,
    graph: PhantomData<(B, I)>,
}

impl<B: Backend, I: Id, T: Clone + Send + 'static> Loader<B, I, T> {
    /// A loader over the `len` inputs of a `source`. If that is an error, every epoch gives it as
    /// its first item. `seed` is the random seed of the shuffle.
    pub(crate) fn new(
        graph: &Graph<B, I>,
        source: Result<impl BatchSource<T> + 'static>,
        len: usize,
        seed: u64,
    ) -> Self {
        Self {
            source: source.map(|source| Arc::new(source) as _),
            mapped_files: graph.mapped_files.clone(),
            seed,
            schedule: Schedule {
                len,
                batch_size: 1024,
                drop_last: false,
                rank: 0,
                world_size: 1,
                share: Share::Padded,
            },
            shuffle: false,
            workers: graph.backend.workers(),
            prefetch: 2,
            graph: PhantomData,
        }
    }

    /// Sets the number of seed nodes or links in a batch. The default is 1024, but 1 for the parts of a
    /// cluster sampler and the steps of GraphSAINT.
    #[must_use]
    pub fn batch_size(mut self, batch_size: usize) -> Self {
        self.schedule.batch_size = batch_size;
        self
    }

    /// Sets whether each epoch shuffles all seeds anew. The default keeps their order.
    #[must_use]
    pub fn shuffle(self, shuffle: bool) -> Self {
        Self { shuffle, ..self }
    }

    /// Sets whether a short last batch is left out, on every rank. The default keeps it.
    #[must_use]
    pub fn drop_last(mut self, drop_last: bool) -> Self {
        self.schedule.drop_last = drop_last;
        self
    }

    /// Takes only the share of process `rank` of `world_size`, in each epoch's one global order.
    /// Every process must build its loader with the same seeds, options and random seed.
    #[must_use]
    pub fn rank(mut self, rank: usize, world_size: usize, share: Share) -> Self {
        self.schedule = Schedule {
            rank,
            world_size,
            share,
            ..self.schedule
        };
        self
    }

    /// Sets how many threads sample batches, from 1 to 4096. The default is one per thread of a CPU
    /// backend, and enough to fill a GPU. It never changes a batch.
    #[must_use]
    pub fn workers(self, workers: usize) -> Self {
        Self { workers, ..self }
    }

    /// Sets how many batches each worker may be ahead: at least 1, and 2 by default. It never
    /// changes a batch. On a GPU a worker samples up to 8 small batches together, which may take
    /// 128 MiB, and is always allowed to be that far ahead.
    #[must_use]
    pub fn prefetch(self, prefetch: usize) -> Self {
        Self { prefetch, ..self }
    }

    /// The number of batches in an epoch, which is the same on every rank. If the options are
    /// invalid it is 1, and that batch is the error that says so.
    pub fn num_batches(&self) -> usize {
        self.schedule.check().map_or(1, |()| self.schedule.steps())
    }

    /// Starts the workers on an epoch. Each `epoch` number has its own shuffle and draws, and the
    /// same number gives the same batches again.
    ///
    /// A seed that is no node (`OutOfRange`) or an invalid option (`BadOption`) gives an error as
    /// the first item.
    pub fn epoch(&self, epoch: u64) -> Epoch<I, T> {
        self.resume(epoch, 0)
    }

    /// The rest of an epoch, from the [`position`](Epoch::position) that an earlier run had reached.
    /// The earlier batches cost nothing. The two numbers are all the state there is: given the same
    /// graph, seeds and options, any process gets the batches of an unbroken run.
    pub fn resume(&self, epoch: u64, position: usize) -> Epoch<I, T> {
        Epoch::new(self.start(epoch, position), position, self.num_batches())
    }

    /// Samples one batch of an epoch on the calling thread, or on all cores if it is large.
    ///
    /// # Errors
    ///
    /// `OutOfRange` unless `position` is below [`num_batches`](Self::num_batches), and whatever the
    /// epoch would give in its place.
    pub fn batch(&self, epoch: u64, position: usize) -> Result<T> {
        self.schedule.check()?;
        self.ensure_position(position, position < self.num_batches())?;
        let (at, inputs) = self.inputs(epoch, position);
        self.source()?.sample(at, inputs, Cores::All)
    }

    /// How many batches are best sampled in one call of [`batches`](Self::batches).
    #[doc(hidden)]
    pub fn batches_together(&self) -> Result<usize> {
        Ok(self.source()?.batches_together(self.schedule.batch_size))
    }

    /// Samples the batches at some `positions` of an epoch together, without workers. This is how a
    /// sharded graph is sampled, since its ranks must all do the same in the same order.
    #[doc(hidden)]
    pub fn batches(&self, epoch: u64, positions: Range<usize>) -> Result<Vec<T>> {
        self.schedule.check()?;
        self.ensure_position(positions.end, positions.end <= self.num_batches())?;
        let cores = if self.workers == 1 {
            Cores::One
        } else {
            Cores::All
        };
        let batches = positions.map(|position| self.inputs(epoch, position));
        self.source()?.sample_together(batches.collect(), cores)
    }

    /// Samples all the inputs as the one batch that has this place in a run.
    #[doc(hidden)]
    pub fn sample_all(&self, at: BatchId, cores: Cores) -> Result<T> {
        self.source()?
            .sample(at, graph_core::host::collect(0..self.schedule.len)?, cores)
    }

    fn start(&self, epoch: u64, first: usize) -> Result<Workers<T>> {
        let Self {
            workers, prefetch, ..
        } = *self;
        self.schedule.check()?;
        for (name, value) in [("workers", workers), ("prefetch", prefetch)] {
            ensure!(value > 0, BadOption, "{name} is 0, but must be at least 1");
        }
        ensure!(
            workers <= MAX_WORKERS,
            BadOption,
            "workers is {workers}, but the limit is {MAX_WORKERS}"
        );
        let source = Arc::clone(self.source()?);
        self.ensure_position(first, first <= self.num_batches())?;
        let (loader, left) = (self.clone(), self.num_batches() - first);
        // A lone batch has no other batches to share the cores with.
        let cores = if left == 1 && workers > 1 {
            Cores::All
        } else {
            Cores::One
        };
        // A short epoch is still spread over all workers.
        let together = source.batches_together(self.schedule.batch_size);
        let together = together.min(left.div_ceil(workers)).max(1);
        let sample = move |items: Range<usize>| {
            let batches = items.map(|item| loader.inputs(epoch, first + item));
            source.sample_together(batches.collect(), cores)
        };
        let pace = Pace {
            together,
            ahead: workers.saturating_mul(prefetch.max(together)),
        };
        Workers::start(left, workers, pace, Arc::new(sample))
    }

    fn source(&self) -> Result<&Arc<dyn BatchSource<T>>> {
        let source = self.source.as_ref().map_err(Clone::clone)?;
        self.mapped_files.ensure_unchanged().map(|()| source)
    }

    fn ensure_position(&self, position: usize, valid: bool) -> Result<()> {
        let batches = self.num_batches();
        ensure!(
            valid,
            OutOfRange,
            "the position is {position}, but an epoch has {batches} batches"
        );
        Ok(())
    }

    /// The place of a step's batch in the run, and the positions of its inputs.
    fn inputs(&self, epoch: u64, step: usize) -> (BatchId, Vec<usize>) {
        let positions = self.schedule.positions(step);
        let positions = if self.shuffle {
            let key = KeyPurpose::Shuffle.in_epoch(self.seed, epoch);
            let shuffle = Shuffle::new(self.schedule.len, key);
            shuffle.sources(positions).collect()
        } else {
            positions.collect()
        };
        let batch = self.schedule.number(step);
        (BatchId { epoch, batch }, positions)
    }
}
