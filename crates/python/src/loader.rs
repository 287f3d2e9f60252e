//! Loaders of any sampler, and their epochs.

use std::ops::Range;
use std::sync::mpsc::channel;
use std::sync::{Arc, Mutex, PoisonError};
use std::task::Poll;
use std::time::Duration;

use graph_sampling::{self as library, Backend, Id, Result, Share};
use pyo3::prelude::*;

use crate::batch::Sampled;
use crate::call::{LONG, exception, run, spawn, wait};
use crate::seeds::SeedOptions;

/// How long dropping an epoch waits for its workers, which finish the batches that they are on.
const PATIENCE: Duration = Duration::from_millis(250);

/// A kind of batch.
pub trait Item: Into<Sampled> + Clone + Send + 'static {}

impl<T: Into<Sampled> + Clone + Send + 'static> Item for T {}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct LoaderOptions {
    pub seeds: SeedOptions,
    batch_size: usize,
    shuffle: bool,
    drop_last: bool,
    rank: usize,
    world_size: usize,
    exact: bool,
    workers: Option<usize>,
    prefetch: usize,
}

impl LoaderOptions {
    /// Applies the options that do not depend on the sampler.
    pub fn configure<B: Backend, I: Id, T: Item>(
        &self,
        loader: library::Loader<B, I, T>,
    ) -> Result<Loader> {
        let share = if self.exact {
            Share::Exact
        } else {
            Share::Padded
        };
        let mut loader = loader
            .batch_size(self.batch_size)
            .shuffle(self.shuffle)
            .drop_last(self.drop_last)
            .rank(self.rank, self.world_size, share)
            .prefetch(self.prefetch);
        if let Some(workers) = self.workers {
            loader = loader.workers(workers);
        }
        // Resuming at an epoch's end starts no workers, but it reports invalid options.
        loader.resume(0, loader.num_batches()).next().transpose()?;
        Ok(Loader(Arc::new(loader)))
    }
}

#[pyclass(frozen, module = "graph_sampling._native")]
pub struct Loader(Arc<dyn AnyLoader>);

trait AnyLoader: Send + Sync {
    fn num_batches(&self) -> usize;
    fn resume(&self, epoch: u64, position: usize) -> Result<Box<dyn AnyEpoch>>;
    fn batch(&self, epoch: u64, position: usize) -> Result<Sampled>;
    fn batches_together(&self) -> Result<usize>;
    fn batches(&self, epoch: u64, positions: Range<usize>) -> Result<Vec<Sampled>>;
}

impl<B: Backend, I: Id, T: Item> AnyLoader for library::Loader<B, I, T> {
    fn num_batches(&self) -> usize {
        self.num_batches()
    }

    fn resume(&self, epoch: u64, position: usize) -> Result<Box<dyn AnyEpoch>> {
        let mut epoch = self.resume(epoch, position);
        if position > self.num_batches() {
            epoch.next().transpose()?;
        }
        Ok(Box::new(epoch))
    }

    fn batch(&self, epoch: u64, position: usize) -> Result<Sampled> {
        self.batch(epoch, position).map(T::into)
    }

    fn batches_together(&self) -> Result<usize> {
        self.batches_together()
    }

    fn batches(&self, epoch: u64, positions: Range<usize>) -> Result<Vec<Sampled>> {
        Ok(self
            .batches(epoch, positions)?
            .into_iter()
            .map(T::into)
            .collect())
    }
}

#[pymethods]
impl Loader {
    #[getter]
    fn num_batches(&self) -> usize {
        self.0.num_batches()
    }

    fn resume(&self, py: Python<'_>, epoch: u64, position: usize) -> PyResult<Epoch> {
        let batches = py.detach(|| self.0.resume(epoch, position));
        Ok(Epoch {
            batches: Some(Mutex::new(batches.map_err(exception)?)),
            position,
        })
    }

    fn batch(&self, py: Python<'_>, epoch: u64, position: usize) -> PyResult<Sampled> {
        let loader = Arc::clone(&self.0);
        run(py, LONG, move || loader.batch(epoch, position))
    }

    fn batches_together(&self) -> PyResult<usize> {
        self.0.batches_together().map_err(exception)
    }

    /// It works on the calling thread, which is not the main one and so gets no Ctrl-C.
    fn batches(
        &self,
        py: Python<'_>,
        epoch: u64,
        start: usize,
        end: usize,
    ) -> PyResult<Vec<Sampled>> {
        py.detach(|| self.0.batches(epoch, start..end))
            .map_err(exception)
    }
}

trait AnyEpoch: Send {
    fn next_within(&mut self, timeout: Duration) -> Poll<Option<Result<Sampled>>>;
}

impl<I: Id, T: Item> AnyEpoch for library::Epoch<I, T> {
    fn next_within(&mut self, timeout: Duration) -> Poll<Option<Result<Sampled>>> {
        self.next_within(timeout).map_ok(T::into)
    }
}

#[pyclass(module = "graph_sampling._native")]
pub struct Epoch {
    /// The mutex is never locked: it only makes this `Sync`.
    batches: Option<Mutex<Box<dyn AnyEpoch>>>,
    #[pyo3(get)]
    position: usize,
}

#[pymethods]
impl Epoch {
    fn next(&mut self, py: Python<'_>) -> PyResult<Option<Sampled>> {
        let Some(batches) = &mut self.batches else {
            return Ok(None);
        };
        let batches = batches.get_mut().unwrap_or_else(PoisonError::into_inner);
        let batch = wait(py, |timeout| batches.next_within(timeout), &mut || Ok(()))?;
        self.position += usize::from(matches!(batch, Some(Ok(_))));
        batch.transpose().map_err(exception)
    }

    fn close(&mut self, py: Python<'_>) {
        let Some(batches) = self.batches.take() else {
            return;
        };
        // A worker on a huge batch must not hold up the way out of a `KeyboardInterrupt`.
        let (sender, dropped) = channel::<()>();
        py.detach(move || {
            let _or_dropped_here = spawn(Box::new(move || drop((batches, sender))));
            let _in_time_or_not = dropped.recv_timeout(PATIENCE);
        });
    }
}

impl Drop for Epoch {
    fn drop(&mut self) {
        Python::try_attach(|py| self.close(py));
    }
}
