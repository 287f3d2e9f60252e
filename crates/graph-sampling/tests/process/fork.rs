//! Sampling after a fork, as the workers of a Python data loader do.
#![allow(unsafe_code)]

use std::panic::{AssertUnwindSafe, catch_unwind};

use backend_cpu::Cpu;
use backend_cuda::Cuda;
use graph_sampling::{Backend, Batch, ErrorKind, Graph, NeighborSampler, Result};
use test_support::graphs::Edges;
use test_support::{assert_error, assert_same, host};

use crate::alone;

/// Runs `work` in a forked child, and asserts that it neither panics nor hangs.
fn in_child(work: impl FnOnce()) {
    // SAFETY: the child runs only `work` and exits, and the C library's allocator survives a fork.
    let child = unsafe { libc::fork() };
    if child == 0 {
        // SAFETY: this only sets a timer, whose signal ends a child that hangs.
        unsafe { libc::alarm(120) };
        let failed = catch_unwind(AssertUnwindSafe(work)).is_err();
        // SAFETY: it ends the child at once, without the exit handlers that belong to the parent.
        unsafe { libc::_exit(failed.into()) }
    }
    let mut status = -1;
    // SAFETY: `status` is a valid place for the result.
    let ended = unsafe { libc::waitpid(child, &mut status, 0) };
    assert_eq!((ended, status), (child, 0), "the child failed or hung");
}

/// A sampler, and all of its nodes as seeds.
fn sampler<B: Backend>(backend: &B, nodes: usize) -> (NeighborSampler<B, u64>, Vec<u64>) {
    let edges = Edges::random(nodes, 10 * nodes, 1);
    let graph = Graph::from_edges(backend, nodes, edges.sources, edges.destinations).unwrap();
    let seeds = Vec::from_iter(0..nodes as u64);
    (NeighborSampler::new(&graph, [5, 5]), seeds)
}

fn edge_ids(batches: impl IntoIterator<Item = Result<Batch<u64>>>) -> Vec<u64> {
    let ids = |batch: Result<Batch<u64>>| host(batch.unwrap().edge_ids());
    batches.into_iter().flat_map(ids).collect()
}

#[test]
fn children_and_grandchildren_sample_what_the_parent_did() {
    let _turn = alone();
    let (sampler, seeds) = sampler(&Cpu::with_threads(4).unwrap(), 40_000);
    let loader = sampler.loader(&seeds).batch_size(10_000).shuffle(true);
    let draw = || edge_ids(loader.epoch(0).chain([sampler.sample(&seeds)]));
    let expected = draw();
    let check = || assert_same(&draw(), &expected, "edge ids");
    in_child(|| {
        check();
        in_child(check);
    });
    check();
}

#[test]
fn an_epoch_begun_before_a_fork_is_an_error_in_the_child_only() {
    let _turn = alone();
    let (sampler, seeds) = sampler(&Cpu::with_threads(4).unwrap(), 10_000);
    let loader = sampler.loader(seeds).batch_size(100);
    let expected = edge_ids(loader.epoch(0));
    let mut begun = loader.epoch(0);
    in_child(|| {
        assert_error(begun.next().unwrap(), ErrorKind::Backend, &["fork"]);
        assert_same(&edge_ids(loader.epoch(0)), &expected, "a new epoch");
    });
    assert_same(&edge_ids(begun), &expected, "the parent's epoch");
}

#[test]
#[ignore = "needs a GPU or `cargo xtask emulate`"]
fn cuda_is_a_clear_error_in_the_child_only() {
    let _turn = alone();
    let (sampler, seeds) = sampler(&Cuda::new(0).unwrap(), 100);
    let mut held = Some(sampler.sample(&seeds).unwrap());
    let expected = edge_ids([sampler.sample(&seeds)]);
    in_child(|| {
        let batch = held.take().unwrap();
        for result in [
            sampler.sample(&seeds).map(drop),
            sampler.loader(&seeds).epoch(0).next().unwrap().map(drop),
            batch.nodes().to_vec().map(drop),
            Cuda::new(0).map(drop),
        ] {
            assert_error(result, ErrorKind::Backend, &["fork"]);
        }
    });
    assert_eq!(edge_ids(held.map(Ok)), expected);
    assert_eq!(edge_ids([sampler.sample(&seeds)]), expected);
}
