//! How far a loader's workers run ahead, when they stop, and how their errors arrive.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::thread::sleep;
use std::time::{Duration, Instant};

use graph_core::Cores;
use graph_sampling::{Backend, ErrorKind, Graph, Loader, NeighborSampler, Result};
use test_support::{assert_error, on_every_backend};

use crate::case::Case;

on_every_backend!(
    workers_run_exactly_as_far_ahead_as_allowed,
    dropping_an_epoch_stops_its_workers,
    an_error_arrives_after_the_batches_before_it,
    a_panic_in_a_worker_arrives_as_an_error,
);

/// A backend that counts the batches begun on it.
#[derive(Clone, Debug)]
struct Watched<B> {
    inner: B,
    watch: Arc<Watch>,
}

#[derive(Debug, Default)]
struct Watch {
    begun: AtomicUsize,
    /// Counting from 1, so that 0 is never.
    panic_at: AtomicUsize,
}

impl<B: Backend> Backend for Watched<B> {
    type Queue = B::Queue;
    type Host = B::Host;

    fn queue(&self, cores: Cores) -> Result<B::Queue> {
        let begun = self.watch.begun.fetch_add(1, SeqCst) + 1;
        assert_ne!(begun, self.watch.panic_at.load(SeqCst), "a planned panic");
        self.inner.queue(cores)
    }

    fn workers(&self) -> usize {
        self.inner.workers()
    }
}

impl Watch {
    /// Waits for `expected` batches to begin, and then gives any further one time to show.
    fn assert_settles_at(&self, expected: usize) {
        let start = Instant::now();
        while self.begun.load(SeqCst) < expected && start.elapsed() < Duration::from_secs(120) {
            sleep(Duration::from_millis(1));
        }
        sleep(Duration::from_millis(50));
        assert_eq!(self.begun.load(SeqCst), expected);
    }
}

/// A loader of 1,000 batches.
fn watched<B: Backend>(backend: &B) -> (Loader<Watched<B>, u32>, Arc<Watch>) {
    let watch = Arc::<Watch>::default();
    let backend = Watched {
        inner: backend.clone(),
        watch: watch.clone(),
    };
    let graph = Graph::from_edges(&backend, 2, [1], [0]).unwrap();
    watch.begun.store(0, SeqCst);
    let loader = NeighborSampler::new(&graph, [1]).loader([0; 1000]);
    (loader.batch_size(1), watch)
}

fn workers_run_exactly_as_far_ahead_as_allowed<B: Backend>(backend: &B) {
    for (workers, prefetch) in [(1, 1), (3, 2), (2, 5)] {
        let (loader, watch) = watched(backend);
        let mut batches = loader.workers(workers).prefetch(prefetch).epoch(0);
        watch.assert_settles_at(workers * prefetch);
        assert_eq!(batches.by_ref().take(7).flatten().count(), 7);
        watch.assert_settles_at(workers * prefetch + 7);
    }
}

fn dropping_an_epoch_stops_its_workers<B: Backend>(backend: &B) {
    for taken in [0, 5] {
        let (loader, watch) = watched(backend);
        let loader = loader.workers(3).prefetch(2);
        let mut batches = loader.epoch(0);
        drop(loader);
        assert!(Arc::strong_count(&watch) > 1);
        assert_eq!(batches.by_ref().take(taken).flatten().count(), taken);
        drop(batches);
        assert_eq!(Arc::strong_count(&watch), 1, "a worker lives on");
        assert!(watch.begun.load(SeqCst) <= taken + 3 * 2);

        let (loader, _) = watched(backend);
        assert_eq!(loader.epoch(0).take(taken).flatten().count(), taken);
        assert_eq!(loader.epoch(1).next().unwrap().unwrap().num_edges(), 1);
    }
}

fn an_error_arrives_after_the_batches_before_it<B: Backend>(backend: &B) {
    // Only node 0 has a neighbour, and a batch of its picks fits no machine.
    let case = Case::star(9, i32::MAX.into());
    let sampler = case.sampler::<B, u32>(backend).replace(true);
    let seeds = [1, 2, 3, 4, 5, 0, 7, 0, 9]
        .map(|node| [node; 1000])
        .concat();
    for workers in [1, 2, 8] {
        let loader = sampler.loader(&seeds).batch_size(1000).workers(workers);
        let mut batches = loader.epoch(0);
        for node in 1..=5 {
            let batch = batches.next().unwrap().unwrap();
            assert_eq!(batch.nodes().to_vec().unwrap(), [node; 1000]);
        }
        assert_error(batches.next().unwrap(), ErrorKind::Overflow, &[]);
        assert!(batches.next().is_none());
    }
}

fn a_panic_in_a_worker_arrives_as_an_error<B: Backend>(backend: &B) {
    let (loader, watch) = watched(backend);
    watch.panic_at.store(4, SeqCst);
    let mut batches = loader.workers(1).epoch(0);
    assert_eq!(batches.by_ref().take(3).flatten().count(), 3);
    assert_error(batches.next().unwrap(), ErrorKind::Backend, &["batch 3"]);
    assert!(batches.next().is_none());
}
