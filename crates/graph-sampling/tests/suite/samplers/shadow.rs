//! ShaDow, which is the neighbour sampler with induced edges.

use graph_sampling::{Backend, Fanout, Layout, NeighborSampler, Subgraph};
use test_support::graphs::Edges;
use test_support::{bits, on_every_backend};

use super::{assert_induced, both_ways, graph_of};

on_every_backend!(
    each_seed_or_all_together_get_the_edges_inside,
    the_nodes_of_blocks_can_be_induced,
);

fn each_seed_or_all_together_get_the_edges_inside<B: Backend>(backend: &B) {
    let graph = graph_of(backend, &both_ways(4, [(0, 1), (1, 2), (0, 2), (2, 3)]));
    let sampler = NeighborSampler::new(&graph, [Fanout::All])
        .subgraph(Subgraph::Induced)
        .unwrap();
    let together = sampler.sample(&[3, 0]).unwrap();
    assert_eq!(
        (bits(together.nodes()), together.num_edges()),
        (vec![3, 0, 2, 1], 8)
    );
    let apart = sampler.disjoint(true).sample(&[3, 0]).unwrap();
    assert_eq!(
        (bits(apart.nodes()), apart.num_edges()),
        (vec![3, 0, 2, 1, 2], 8)
    );
    assert_eq!(bits(apart.seed_numbers().unwrap()), [0, 1, 0, 1, 1]);
}

fn the_nodes_of_blocks_can_be_induced<B: Backend>(backend: &B) {
    let (edges, seeds) = (Edges::awkward(900, 9_000, 4), [5, 0, 77]);
    let blocks = NeighborSampler::new(&graph_of(backend, &edges), [3, 2]).layout(Layout::Blocks);
    let induced = blocks.clone().subgraph(Subgraph::InducedByBlocks).unwrap();
    let batch = induced.sample(&seeds).unwrap();
    assert_eq!(
        bits(batch.nodes()),
        bits(blocks.sample(&seeds).unwrap().nodes())
    );
    assert_induced(&batch, &edges, |_| true);
}
