//! Loaders of any sampler, and their epochs.

use std::sync::mpsc::channel;
use std::sync::{Arc, Mutex, PoisonError};
use std::task::Poll;
use std::time::Duration;

use graph_core::ensure;
use graph_sampling::{
    self as library, Backend, Exclude, Id, LinkSeeds, Negatives, NeighborSampler, NodeSeeds,
    Result, Share,
};
use pyo3::prelude::*;

use crate::array::Array;
use crate::batch::Batch;
use crate::call::{LONG, exception, run, spawn, wait};
use crate::times::GivenTimes;

/// How long dropping an epoch waits for its workers, which finish the batches that they are on.
const PATIENCE: Duration = Duration::from_millis(250);

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct LoaderOptions {
    seeds: Seeds,
    /// For seed nodes: relations, each with edge ids.
    #[pyo3(default)]
    exclude_edges: Vec<(String, Array)>,
    cutoffs: Option<GivenTimes>,
    labels: Option<Array>,
    batch_size: usize,
    shuffle: bool,
    drop_last: bool,
    rank: usize,
    world_size: usize,
    exact: bool,
    workers: Option<usize>,
    prefetch: usize,
}

#[derive(FromPyObject)]
#[expect(clippy::large_enum_variant, reason = "there is one for each loader")]
enum Seeds {
    Plain(Array),
    Typed(Vec<(String, Array)>),
    Links(Links),
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct Links {
    /// Edge ids, or sources and destinations.
    targets: (Array, Option<Array>),
    relation: Option<String>,
    reverse_relation: Option<String>,
    /// How many there are, the weights of both ends, and whether they are filtered.
    negatives: Option<(Amount, Option<Array>, Option<Array>, bool)>,
    exclude: Option<String>,
}

#[derive(Clone, Copy, FromPyObject)]
enum Amount {
    PerLink(usize),
    Ratio(f64),
}

impl LoaderOptions {
    pub fn build<B: Backend, I: Id>(&self, sampler: &NeighborSampler<B, I>) -> Result<Loader> {
        macro_rules! annotated {
            ($seeds:expr) => {{
                let mut seeds = $seeds;
                if let Some(cutoffs) = &self.cutoffs {
                    seeds = seeds.checked_cutoffs(cutoffs.checked("cutoffs"));
                }
                match &self.labels {
                    Some(labels) => seeds.labels(labels.table()?),
                    None => seeds,
                }
            }};
        }
        let node_loader = |mut seeds: NodeSeeds<I>| {
            for (relation, edges) in &self.exclude_edges {
                seeds = seeds.exclude_edges(relation, edges.trusted::<u64>()?);
            }
            sampler.node_loader(annotated!(seeds))
        };
        let loader = match &self.seeds {
            Seeds::Plain(ids) => node_loader(NodeSeeds::new(ids.trusted()?)),
            Seeds::Typed(lists) => node_loader(typed_seeds(lists)?),
            Seeds::Links(links) => sampler.link_loader(annotated!(links.seeds()?)),
        }?;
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
        // An epoch's end has no workers to start, but reports options that mean nothing.
        loader.resume(0, loader.num_batches()).next().transpose()?;
        Ok(Loader(Arc::new(loader)))
    }
}

fn typed_seeds<I: Id>(lists: &[(String, Array)]) -> Result<NodeSeeds<I>> {
    ensure!(!lists.is_empty(), BadOption, "seeds names no node type");
    let first = NodeSeeds::of_type(&lists[0].0, lists[0].1.trusted()?);
    let mut rest = lists[1..].iter();
    rest.try_fold(first, |seeds, (name, ids)| {
        Ok(seeds.and(name, ids.trusted()?))
    })
}

impl Links {
    fn seeds<I: Id>(&self) -> Result<LinkSeeds<I>> {
        let mut links = match &self.targets {
            (edges, None) => LinkSeeds::edges(edges.trusted()?),
            (src, Some(dst)) => LinkSeeds::pairs(src.trusted()?, dst.trusted()?),
        };
        if let Some(name) = &self.relation {
            links = links.relation(name);
        }
        if let Some(name) = &self.reverse_relation {
            links = links.reverse_relation(name);
        }
        if let Some((amount, src_weights, dst_weights, filtered)) = &self.negatives {
            let mut negatives = match *amount {
                Amount::Ratio(ratio) => Negatives::binary(ratio),
                Amount::PerLink(per_link) => Negatives::triplet(per_link),
            };
            if let Some(weights) = src_weights {
                negatives = negatives.src_weights(&weights.trusted::<f64>()?.to_host()?);
            }
            if let Some(weights) = dst_weights {
                negatives = negatives.dst_weights(&weights.trusted::<f64>()?.to_host()?);
            }
            links = links.negatives(negatives.filtered(*filtered));
        }
        Ok(match self.exclude.as_deref() {
            None => links,
            Some("targets") => links.exclude(Exclude::Targets),
            Some("targets_and_reverses") => links.exclude(Exclude::TargetsAndReverses),
            Some(_) => links.exclude(Exclude::Nothing),
        })
    }
}

#[pyclass(frozen, module = "graph_sampling._native")]
pub struct Loader(Arc<dyn AnyLoader>);

trait AnyLoader: Send + Sync {
    fn num_batches(&self) -> usize;
    fn resume(&self, epoch: u64, position: usize) -> Result<Box<dyn AnyEpoch>>;
    fn batch(&self, epoch: u64, position: usize) -> Result<Batch>;
}

impl<B: Backend, I: Id> AnyLoader for library::Loader<B, I> {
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

    fn batch(&self, epoch: u64, position: usize) -> Result<Batch> {
        self.batch(epoch, position).map(Batch::from)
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

    fn batch(&self, py: Python<'_>, epoch: u64, position: usize) -> PyResult<Batch> {
        let loader = Arc::clone(&self.0);
        run(py, LONG, move || loader.batch(epoch, position))
    }
}

trait AnyEpoch: Send {
    fn next_within(&mut self, timeout: Duration) -> Poll<Option<Result<Batch>>>;
}

impl<I: Id> AnyEpoch for library::Epoch<I> {
    fn next_within(&mut self, timeout: Duration) -> Poll<Option<Result<Batch>>> {
        self.next_within(timeout).map_ok(Batch::from)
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
    fn next(&mut self, py: Python<'_>) -> PyResult<Option<Batch>> {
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
