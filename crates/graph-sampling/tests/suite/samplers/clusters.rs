//! Batches of whole parts.

use graph_sampling::ErrorKind::{Duplicate, OutOfRange, Shape};
use graph_sampling::{Backend, ClusterSampler, Features};
use test_support::graphs::{Edges, values_below};
use test_support::{assert_error, bits, on_every_backend};

use super::{assert_induced, directed, graph_of, shop};

on_every_backend!(
    nodes_follow_the_order_of_the_parts,
    an_epoch_has_every_node_once,
    each_node_type_has_a_partition,
    bad_partitions_are_named,
);

fn nodes_follow_the_order_of_the_parts<B: Backend>(backend: &B) {
    let graph = directed(backend, 5, &[(0, 1), (2, 0), (3, 4), (1, 3)]);
    let table = Features::new([10u32, 11, 12, 13, 14], 1).unwrap();
    let graph = graph.with_node_features("x", table).unwrap();
    let sampler = ClusterSampler::new(&graph, [1, 0, 1, 0, 2], 4).unwrap();
    for parts in [&[1, 0][..], &[1, 3, 0]] {
        let batch = sampler.sample(parts).unwrap();
        assert_eq!(bits(batch.nodes()), [0, 2, 1, 3]);
        assert_eq!(bits(batch.src()), [1, 0, 2]);
        assert_eq!(bits(batch.dst()), [0, 2, 3]);
        assert_eq!(bits(batch.edge_ids()), [1, 0, 3]);
        let rows = batch.node_features("x").unwrap().values::<u32>().unwrap();
        assert_eq!(bits(&rows), [10, 12, 11, 13]);
    }
    for nothing in [&[3][..], &[]] {
        let batch = sampler.sample(nothing).unwrap();
        assert_eq!((batch.num_nodes(), batch.num_edges()), (0, 0));
    }
}

fn an_epoch_has_every_node_once<B: Backend>(backend: &B) {
    let (edges, is_eligible) = (Edges::awkward(900, 20_000, 1), |edge: u64| edge % 4 != 1);
    let mask = Vec::from_iter((0..20_000).map(is_eligible));
    let graph = graph_of(backend, &edges).with_mask(mask).unwrap();
    let sampler = ClusterSampler::new(&graph, values_below(10, 900, 2), 11).unwrap();
    let (loader, mut seen) = (sampler.loader(0..11).unwrap(), Vec::new());
    for batch in loader.batch_size(3).shuffle(true).epoch(0) {
        let batch = batch.unwrap();
        assert_induced(&batch, &edges, is_eligible);
        seen.extend(bits(batch.nodes()));
    }
    seen.sort_unstable();
    assert_eq!(seen, Vec::from_iter(0..900));
}

fn each_node_type_has_a_partition<B: Backend>(backend: &B) {
    let partitions = [("item", vec![0, 1, 1, 1]), ("user", vec![0, 1, 0])];
    let sampler = ClusterSampler::per_node_type(&shop(backend), partitions, 2).unwrap();
    let batch = sampler.sample(&[1]).unwrap();
    assert_eq!(bits(batch.node_type("user").unwrap().ids()), [1]);
    assert_eq!(bits(batch.node_type("item").unwrap().ids()), [1, 2, 3]);
    for relation in batch.relations() {
        assert_eq!(bits(relation.edge_ids()), [2, 3]);
    }
}

fn bad_partitions_are_named<B: Backend>(backend: &B) {
    let graph = directed(backend, 3, &[(0, 1)]);
    assert_error(
        ClusterSampler::new(&graph, [0, 1], 2),
        Shape,
        &["partition", "2", "3"],
    );
    for bad in [2, -1] {
        let sampler = ClusterSampler::new(&graph, [0, bad, 1], 2);
        assert_error(sampler, OutOfRange, &["partition[1]", &bad.to_string()]);
    }
    let sampler = ClusterSampler::new(&graph, [0, 1, 1], 2).unwrap();
    assert_error(sampler.sample(&[0, 2]), OutOfRange, &["parts[1]"]);
    assert_error(
        sampler.sample(&[1, 0, 1]),
        Duplicate,
        &["parts[2]", "parts[0]"],
    );
    let partial = ClusterSampler::per_node_type(&shop(backend), [("user", [0; 3])], 1);
    assert_error(partial, Shape, &["item"]);
}
