//! Launches, waits and allocations per batch, most of them as the stand-in driver counts them.

use backend_cuda::Cuda;
use graph_sampling::{Fanout, Graph, Layout, Loader, NeighborSampler};
use test_support::from_bits;
use test_support::graphs::Edges;

use crate::{count, graph, on_stand_in};

/// Driver calls made by this thread.
#[derive(Debug, PartialEq)]
struct Calls {
    launches: u64,
    waits: u64,
    allocations: u64,
    copies: u64,
    fills: u64,
}

fn calls(work: impl FnOnce()) -> Calls {
    let names = [c"launches", c"waits", c"allocations", c"copies", c"fills"];
    let before = names.map(count);
    work();
    let [launches, waits, allocations, copies, fills] =
        std::array::from_fn(|at| count(names[at]) - before[at]);
    Calls {
        launches,
        waits,
        allocations,
        copies,
        fills,
    }
}

/// What a warm batch costs: two copies of the seeds up and counts down, a cleared table, and one wait.
fn one_wait(launches: u64) -> Calls {
    Calls {
        launches,
        waits: 1,
        allocations: 0,
        copies: 3,
        fills: 1,
    }
}

#[test]
#[ignore = "needs `cargo xtask emulate`"]
fn a_warm_batch_waits_once_and_allocates_nothing() {
    if !on_stand_in() {
        return;
    }
    // The id map is dense on the first graph and hashed on the second.
    for graph in [graph(500, 8000), graph(20_000, 8000)] {
        let weighted = graph.with_weights(vec![1.5f32; 8000]).unwrap();
        for layout in [Layout::Blocks, Layout::Subgraph] {
            // The seeds, then per hop: count, emit, claim, flag, number.
            let cases = [
                (&graph, false, 16),
                (&graph, true, 16),
                (&weighted, true, 16),
                (&weighted, false, 19),
            ];
            for (graph, replace, launches) in cases {
                let sampler = NeighborSampler::new(graph, [4, 3, 2])
                    .layout(layout)
                    .replace(replace);
                let sample = |number: u32| {
                    drop(
                        sampler
                            .sample_at(&[number, 7, 9, 7], 0, number.into())
                            .unwrap(),
                    )
                };
                sample(0);
                for number in 1..4 {
                    assert_eq!(
                        calls(|| sample(number)),
                        one_wait(launches),
                        "{layout:?}, {replace}"
                    );
                }
            }
        }
    }
}

#[test]
#[ignore = "needs `cargo xtask emulate`"]
fn all_neighbours_wait_once_too_if_they_fit_the_budget() {
    if on_stand_in() {
        let sampler = NeighborSampler::new(&graph(500, 4000), [Fanout::All; 2]);
        let sample = || drop(sampler.sample(&[1, 2, 3]).unwrap());
        sample();
        assert_eq!(calls(sample), one_wait(11));
    }
}

#[test]
#[ignore = "needs `cargo xtask emulate`"]
fn past_the_budget_a_batch_waits_for_each_hop_and_takes_only_what_it_needs() {
    if on_stand_in() {
        // Isolated seeds pick nothing, but their worst case is 10^14 edges.
        let sampler = NeighborSampler::new(&graph(800, 4000), [10_000_000; 2]).replace(true);
        let sample = || assert_eq!(sampler.sample(&[799]).unwrap().num_edges(), 0);
        sample();
        let calls = calls(sample);
        assert_eq!((calls.waits, calls.allocations), (3, 0));
    }
}

#[test]
#[ignore = "needs `cargo xtask emulate`"]
fn results_are_downloaded_only_on_request() {
    if on_stand_in() {
        let batch = NeighborSampler::new(&graph(500, 4000), [3])
            .sample(&[1, 2])
            .unwrap();
        let look =
            || assert!(batch.blocks()[0].num_edges() > 0 && batch.src().device_ptr().is_some());
        assert_eq!(calls(look).copies, 0);
        assert_eq!(calls(|| drop(batch.src().to_vec().unwrap())).copies, 1);
    }
}

fn launches_per_batch(gpu: &Cuda, loader: &Loader<Cuda, u32>) -> f64 {
    let before = gpu.launches();
    let batches = loader.epoch(0).map(Result::unwrap).count();
    (gpu.launches() - before) as f64 / batches as f64
}

#[test]
#[ignore = "needs a GPU or `cargo xtask emulate`"]
fn the_batches_of_a_loader_share_their_launches() {
    let (gpu, edges) = (Cuda::new(0).unwrap(), Edges::random(500, 8000, 1));
    let graph = Graph::from_edges(
        &gpu,
        500,
        from_bits(&edges.sources),
        from_bits(&edges.destinations),
    );
    let sampler = NeighborSampler::new(&graph.unwrap(), [4, 3, 2]);
    let loader = sampler.loader(Vec::from_iter(0..128)).batch_size(2);
    assert_eq!(launches_per_batch(&gpu, &loader), 16.0 / 8.0);
}

#[test]
#[ignore = "needs a GPU or `cargo xtask emulate`"]
fn a_hub_outside_an_induced_subgraph_adds_only_one_launch() {
    let gpu = Cuda::new(0).unwrap();
    let launches = |hub_degree: usize| {
        let sources = Vec::from_iter((0..5000).chain(std::iter::repeat_n(0, hub_degree)));
        let destinations = Vec::from_iter((0..5000).chain(std::iter::repeat_n(5000, hub_degree)));
        let graph = Graph::from_edges(&gpu, 5001, sources, destinations).unwrap();
        let sampler = NeighborSampler::new(&graph, [0]).subgraph(graph_sampling::Subgraph::Induced);
        let loader = sampler.unwrap().loader(Vec::from_iter(0..5000));
        launches_per_batch(&gpu, &loader.batch_size(5000))
    };
    assert_eq!(launches(20_000), launches(1) + 1.0);
}

#[test]
#[ignore = "needs a GPU or `cargo xtask emulate`"]
fn all_relations_share_their_launches() {
    let gpu = Cuda::new(0).unwrap();
    let launches = |relations: u64, is_disjoint| {
        let mut builder = Graph::builder(&gpu).node_type("node", 200);
        for number in 0..relations {
            let edges = Edges::random(200, 40, number);
            let (sources, destinations) =
                (from_bits(&edges.sources), from_bits(&edges.destinations));
            builder =
                builder.relation(("node", &number.to_string(), "node"), sources, destinations);
        }
        let sampler = NeighborSampler::new(&builder.build().unwrap(), [Fanout::All; 2]);
        launches_per_batch(&gpu, &sampler.disjoint(is_disjoint).loader([3, 4]))
    };
    // The seeds, then per hop: count, emit, collect, claim, flag, number, return.
    for is_disjoint in [false, true] {
        assert_eq!([2, 250].map(|it| launches(it, is_disjoint)), [15.0; 2]);
    }
}
