//! Graphs with so many sparse relations that the CPU finds their rows through an index by node, and
//! loaders whose batches a GPU samples together.

use graph_sampling::ErrorKind::Overflow;
use graph_sampling::{
    Backend, Fanout, Graph, Layout, NeighborSampler, NodeSeeds, Subgraph, Temporal,
};
use test_support::graphs::{Edges, values_below};
use test_support::{Serial, assert_error, from_bits, on_every_backend};

use crate::sample::Sample;

on_every_backend!(
    every_option_gives_the_batches_of_the_oracle,
    a_changed_relation_is_not_sampled_through_an_old_index,
    batches_do_not_depend_on_those_sampled_with_them,
    an_error_comes_in_the_place_of_its_batch,
);

const NODES: usize = 200;
const EDGES: usize = 45;
const RELATIONS: u64 = 20;

/// Most rows have one edge and some have many. Some relations have attributes of each kind.
fn graph<B: Backend>(backend: &B) -> Graph<B, u32> {
    let mut builder = Graph::builder(backend).node_type("node", NODES);
    for number in 0..RELATIONS {
        let mut edges = Edges::awkward(NODES, EDGES, number);
        // The index has copies of rows of up to 16 edges.
        edges.destinations[..number as usize].fill(50);
        let (sources, destinations) = (from_bits(&edges.sources), from_bits(&edges.destinations));
        builder = builder.relation(("node", &number.to_string(), "node"), sources, destinations);
    }
    let mut graph = builder.build().unwrap();
    for number in 0..RELATIONS / 2 {
        let (relation, values) = (
            graph.relation(&number.to_string()).unwrap(),
            values_below(3, EDGES, number),
        );
        let changed = match number % 4 {
            0 => relation.with_mask(Vec::from_iter(values.iter().map(|&it| it > 0))),
            1 => relation.with_weights(Vec::from_iter(values.iter().map(|&it| it as f32))),
            2 => relation.with_edge_types(values, 3),
            _ => relation.with_edge_times(values),
        };
        graph = changed.unwrap();
    }
    graph
}

fn samples<B: Backend>(backend: &B) -> Vec<Vec<Sample>> {
    let (graph, mut samples) = (graph(backend), Vec::new());
    let seeds = || NodeSeeds::new([0, 1, 7, 7, 50, 199]);
    for fanout in [Fanout::Count(1), Fanout::Count(2), Fanout::All] {
        let plain = NeighborSampler::new(&graph, [fanout, Fanout::Count(1)]);
        let plain = plain.relation_fanouts("12", [0, 2]).unwrap();
        let temporal = plain.clone().temporal(Temporal::new()).unwrap();
        for (sampler, seeds) in [
            (plain.clone().layout(Layout::Subgraph), seeds()),
            (plain.clone().replace(true), seeds()),
            (plain.clone().subgraph(Subgraph::Induced).unwrap(), seeds()),
            (plain, seeds().exclude_edges("15", Vec::from_iter(0..30))),
            (temporal, seeds().cutoffs([0, 1, 2, 0, 1, 2])),
        ] {
            samples.push(Sample::all(sampler.node_loader(seeds).unwrap().epoch(0)));
        }
    }
    samples
}

fn every_option_gives_the_batches_of_the_oracle<B: Backend>(backend: &B) {
    for (case, (actual, expected)) in samples(backend).iter().zip(samples(&Serial)).enumerate() {
        assert!(*actual == expected, "case {case}");
    }
}

fn a_changed_relation_is_not_sampled_through_an_old_index<B: Backend>(backend: &B) {
    let edges_of_the_last = |graph: &Graph<B, u32>| {
        let batch =
            NeighborSampler::new(graph, [Fanout::All]).sample(&Vec::from_iter(0..NODES as u32));
        batch.unwrap().relation("19").unwrap().src().len()
    };
    let graph = graph(backend);
    assert_eq!(edges_of_the_last(&graph), EDGES);
    let mask = Vec::from_iter((0..EDGES).map(|edge| edge < 5));
    let masked = graph.relation("19").unwrap().with_mask(mask).unwrap();
    assert_eq!([&masked, &graph].map(edges_of_the_last), [5, EDGES]);
}

fn batches_do_not_depend_on_those_sampled_with_them<B: Backend>(backend: &B) {
    let sampler = NeighborSampler::new(&graph(backend), [1, 1]);
    for sampler in [sampler.clone().disjoint(true), sampler] {
        let loader = sampler
            .loader(Vec::from_iter(3..24))
            .batch_size(2)
            .workers(1);
        let alone = (0..loader.num_batches()).map(|at| loader.batch(0, at));
        assert!(Sample::all(loader.epoch(0)) == Sample::all(alone));
    }
}

fn an_error_comes_in_the_place_of_its_batch<B: Backend>(backend: &B) {
    // Only node 1 has a neighbour, and no machine holds that many copies of it.
    let graph = Graph::from_edges(backend, 2, [0u32], [1]).unwrap();
    let sampler = NeighborSampler::new(&graph, [i32::MAX as usize]).replace(true);
    let seeds = [0, 0, 0, 1, 0].map(|seed| [seed; 1024]).concat();
    let mut epoch = sampler.loader(seeds).workers(1).epoch(0);
    for batch in 0..3 {
        assert_eq!(epoch.next().unwrap().unwrap().inputs()[0], 1024 * batch);
    }
    assert_error(epoch.next().unwrap(), Overflow, &["bytes"]);
    assert!(epoch.next().is_none());
}
