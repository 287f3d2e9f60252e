//! Node types and relations, from two to hundreds.

use graph_sampling::{Backend, Csr, Fanout, Graph, Layout, NeighborSampler, NodeSeeds};
use rand::RngExt;
use test_support::{host, on_every_backend, random, scaled};

use crate::case::{Case, Relation};

on_every_backend!(
    every_hop_lists_every_type_and_relation,
    relations_draw_independently,
    hundreds_of_sparse_relations,
);

fn every_hop_lists_every_type_and_relation<B: Backend>(backend: &B) {
    let cites = Csr::new(backend, (3, 3), [0u64, 1, 1, 1], [2u32]).unwrap();
    let graph = (Graph::builder(backend).node_type("author", 2))
        .node_type("paper", 3)
        .node_type("venue", 0)
        .relation(("author", "writes", "paper"), [1, 0, 1], [0, 2, 2])
        .reverse("writes", "written by")
        .relation_from_csr(("paper", "cites", "paper"), &cites)
        .relation(("venue", "prints", "paper"), [], []);
    let graph = graph.build().unwrap();
    assert_eq!(
        (graph.num_nodes(), graph.num_edges(), graph.max_in_degree()),
        (5, 7, 2)
    );
    let back = graph.relation("written by").unwrap();
    assert_eq!(
        (back.src_type(), back.dst_type(), back.num_edges()),
        ("paper", "author", 3)
    );

    let sampler = NeighborSampler::new(&graph, [Fanout::All; 2]).layout(Layout::Subgraph);
    let loader = sampler
        .node_loader(NodeSeeds::of_type("paper", [0]))
        .unwrap();
    let batch = loader.batch(0, 0).unwrap();
    let nodes = batch.node_types().iter();
    assert_eq!(
        Vec::from_iter(nodes.map(|nodes| (nodes.name(), host(nodes.ids()), nodes.counts()))),
        [
            ("author", vec![1, 0], &[0, 1, 2][..]),
            ("paper", vec![0, 2], &[1, 2, 2]),
            ("venue", vec![], &[0, 0, 0]),
        ]
    );
    for (name, expected) in [
        ("writes", [vec![0], vec![1, 2]]),
        ("written by", [vec![], vec![0, 2]]),
        ("cites", [vec![0], vec![]]),
        ("prints", [vec![], vec![]]),
    ] {
        let blocks = batch.relation(name).unwrap().blocks().iter();
        assert_eq!(
            Vec::from_iter(blocks.map(|block| host(block.edge_ids()))),
            expected
        );
    }
    let last = &batch.relation("writes").unwrap().blocks()[1];
    assert_eq!(
        [host(last.src_nodes()), host(last.dst_nodes())],
        [[1, 0], [0, 2]]
    );
    assert_eq!(
        (batch.num_seeds(), batch.num_nodes(), batch.num_edges()),
        (1, 4, 6)
    );
}

fn relations_draw_independently<B: Backend>(backend: &B) {
    let star = Relation::new([0, 0], vec![(1, 0), (2, 0), (3, 0)], &[1]);
    let case = Case {
        seeds: vec![(0, vec![0; scaled(3000, 300)])],
        ..Case::new(&[4], vec![star.clone(), star])
    };
    let sample = &case.check(backend)[0];
    let [one, other] = [0, 1].map(|number| sample.relations[number].ids());
    test_support::frequencies::assert_uniform(one.into_iter().zip(other), 9);
}

/// From empty to dense, so that both kinds of row occur. The model also checks blocks' offsets.
fn hundreds_of_sparse_relations<B: Backend>(backend: &B) {
    let (mut random, counts) = (random(1), [500, 65]);
    let mut relations = Vec::new();
    while relations.len() < scaled(400, 16) {
        let number = relations.len();
        let types = [0; 2].map(|_| random.random_range(0..2));
        let len = [0, 1, 5, 15, 16, 30, 124, 125][random.random_range(0..8)];
        let pair = |_| {
            types
                .map(|t| random.random_range(0..counts[t] as u32))
                .into()
        };
        relations.push(Relation::new(types, (0..len).map(pair).collect(), &[2, 1]));
        relations.push(relations[number].reversed(number));
    }
    for layout in [Layout::Blocks, Layout::Subgraph] {
        let case = Case {
            seeds: vec![(0, vec![0, 31, 32, 499]), (1, vec![63, 64, 0, 0])],
            layout,
            features: true,
            ..Case::new(&counts, relations.clone())
        };
        let sample = &case.check(backend)[0];
        let used = sample
            .relations
            .iter()
            .filter(|relation| !relation.edges.is_empty());
        assert!((relations.len() / 8..relations.len()).contains(&used.count()));
    }
}
