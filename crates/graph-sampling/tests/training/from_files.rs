//! What a graph knows from its file, directly and by way of a store: twins, and gaps in the ids.

use std::collections::BTreeSet;

use graph_sampling::io::{GraphReader, StoreWriter};
use graph_sampling::{
    Backend, ErrorKind, Exclude, Fanout, Graph, LinkSeeds, Negatives, NeighborSampler, NodeSeeds,
    Temporal,
};
use test_support::{assert_error, host, on_every_backend};

use crate::leaks::seen;

on_every_backend!(
    a_twin_is_hidden_with_its_edge,
    gaps_in_the_ids_are_no_negatives,
    a_store_remembers_that_its_times_were_float32,
);

fn stored<B: Backend>(backend: &B, graph: &Graph<B, u32>) -> Graph<B, u32> {
    let folder = tempfile::tempdir().unwrap();
    StoreWriter::new(folder.path()).write(graph).unwrap();
    let file = GraphReader::new().read(folder.path()).unwrap();
    file.into_graph(backend).unwrap()
}

fn both<B: Backend>(backend: &B, reader: GraphReader, text: &str) -> [Graph<B, u32>; 2] {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(file.path(), text).unwrap();
    let graph = reader
        .read(file.path())
        .unwrap()
        .into_graph(backend)
        .unwrap();
    [stored(backend, &graph), graph]
}

fn a_twin_is_hidden_with_its_edge<B: Backend>(backend: &B) {
    let text = "0,0\n0,1\n1,1\n1,1\n0,1\n1,0\n0,0\n";
    let twins = [0, 7, 2, 3, 8, 9, 6, 1, 4, 5];
    for graph in both(backend, GraphReader::new().undirected(true), text) {
        let all = |graph: &Graph<B, u32>| NeighborSampler::new(graph, [Fanout::All; 2]);
        let reached = |graph: &Graph<B, u32>, seeds: NodeSeeds<u32>| {
            let batch = all(graph).node_loader(seeds).unwrap().batch(0, 0).unwrap();
            BTreeSet::from_iter(host(batch.edge_ids()))
        };
        for (edge, twin) in (0..).zip(twins) {
            let others = BTreeSet::from_iter((0..10).filter(|id| ![edge, twin].contains(id)));
            let link = LinkSeeds::edges([edge]).exclude(Exclude::Targets);
            assert_eq!(
                BTreeSet::from_iter(seen(&all(&graph), link).concat()),
                others
            );
            let seeds = NodeSeeds::new([0, 1]);
            assert_eq!(
                reached(&graph, seeds.clone().exclude_edges("edge", [edge])),
                others
            );
            let masked = graph.with_mask(Vec::from_iter((0..10).map(|id| id != edge)));
            assert_eq!(reached(&masked.unwrap(), seeds), others);
        }
    }
}

fn gaps_in_the_ids_are_no_negatives<B: Backend>(backend: &B) {
    let drawn = |graph: &Graph<B, u32>, negatives: Negatives| {
        let links = LinkSeeds::edges([0]).negatives(negatives);
        let loader = NeighborSampler::new(graph, [0]).link_loader(links).unwrap();
        host(loader.batch(0, 0).unwrap().nodes())
    };
    let text = "1,2\n2,5\n5,9\n";
    for graph in both(backend, GraphReader::new(), text) {
        // An account whose only edge is held out still exists.
        let graph = graph.with_mask([true, true, false]).unwrap();
        for negatives in [
            Negatives::triplet(200),
            Negatives::binary(200.0).filtered(true),
            Negatives::binary(200.0).dst_weights(&[1.0; 10]),
        ] {
            assert_eq!(drawn(&graph, negatives), [1, 2, 5, 9]);
        }
    }
    for graph in both(backend, GraphReader::new().num_nodes(10), text) {
        assert_eq!(drawn(&graph, Negatives::triplet(200)).len(), 10);
    }
}

fn a_store_remembers_that_its_times_were_float32<B: Backend>(backend: &B) {
    let graph = Graph::from_edges(backend, 2, [1u32], [0]).unwrap();
    let graph = stored(backend, &graph.with_edge_times([1.7e9f32]).unwrap());
    let sampler = NeighborSampler::new(&graph, [1]).temporal(Temporal::new());
    let loader = sampler
        .unwrap()
        .node_loader(NodeSeeds::new([0]).cutoffs([1_700_000_001]));
    assert_error(loader, ErrorKind::BadOption, &["float32"]);
}
