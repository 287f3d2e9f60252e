//! Node types and relations, from two to hundreds.

use graph_sampling::ErrorKind::BadOption;
use graph_sampling::{
    Backend, Csr, Fanout, Graph, Layout, NeighborSampler, NodeSeeds, Subgraph, Temporal,
};
use rand::RngExt;
use test_support::{assert_error, host, on_every_backend, random, scaled};

use crate::case::{Case, Relation};

on_every_backend!(
    every_hop_lists_every_type_and_relation,
    nothing_stands_in_for_an_unnamed_type_or_an_unlisted_hop,
    types_and_times_come_back_by_edge_id,
    relations_draw_independently,
    what_hides_an_edge_hides_its_reverse,
    one_relation_has_fanouts_per_edge_type,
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

/// One user who buys items 2, 1 and 0, in that order.
fn purchases<B: Backend>(backend: &B) -> Graph<B, u32> {
    let types = Graph::builder(backend)
        .node_type("user", 1)
        .node_type("item", 3);
    let buys = types.relation(("user", "buys", "item"), [0; 3], [2, 1, 0]);
    buys.reverse("buys", "sold to").build().unwrap()
}

/// The ids of the edges that one batch of `seeds` has in each relation.
fn edge_ids<B: Backend>(sampler: &NeighborSampler<B, u32>, seeds: NodeSeeds<u32>) -> Vec<Vec<u64>> {
    let batch = sampler.node_loader(seeds).unwrap().batch(0, 0).unwrap();
    Vec::from_iter(batch.relations().iter().map(|edges| host(edges.edge_ids())))
}

fn what_hides_an_edge_hides_its_reverse<B: Backend>(backend: &B) {
    let everyone = || NodeSeeds::of_type("user", [0]).and("item", [2, 1, 0]);
    let graph = purchases(backend);
    for relation in graph.relations() {
        let masked = relation.with_mask([true, false, true]).unwrap();
        let sampler = NeighborSampler::new(&masked, [Fanout::All]);
        assert_eq!(edge_ids(&sampler, everyone()), [[0, 2], [0, 2]]);

        let timed = relation.with_edge_times([5u64, 5, 9]).unwrap();
        let latest = NeighborSampler::new(&timed, [1]).temporal(Temporal::new().latest(true));
        let found = edge_ids(&latest.unwrap(), everyone().cutoffs([8; 4]));
        assert_eq!(found, [vec![0, 1], vec![1]]);
    }
}

fn one_relation_has_fanouts_per_edge_type<B: Backend>(backend: &B) {
    let graph = purchases(backend);
    let graph = graph
        .relation("sold to")
        .unwrap()
        .with_edge_types([1, 0, 1], 2)
        .unwrap();
    let sampler = NeighborSampler::new(&graph, [1, 1])
        .relation_fanouts_per_edge_type("sold to", [[0, 5], [5, 0]])
        .unwrap();
    assert_eq!(
        edge_ids(&sampler, NodeSeeds::of_type("user", [0])),
        [vec![0, 2], vec![0, 2, 1]]
    );

    let loader = sampler
        .node_loader(NodeSeeds::of_type("user", [0]))
        .unwrap();
    let batch = loader.batch(0, 0).unwrap();
    let blocks = batch.relation("sold to").unwrap().blocks();
    assert_eq!(
        [0, 1].map(|hop| blocks[hop].edge_range().unwrap()),
        [0..2, 2..3]
    );
}

fn nothing_stands_in_for_an_unnamed_type_or_an_unlisted_hop<B: Backend>(backend: &B) {
    let graph = (Graph::builder(backend)
        .node_type("user", 1)
        .node_type("item", 1))
    .relation(("user", "buys", "item"), [0u32], [0])
    .reverse("buys", "sold to");
    let sampler = NeighborSampler::new(&graph.build().unwrap(), [1]);
    for subgraph in [Subgraph::Induced, Subgraph::Bidirectional] {
        let sampler = sampler.clone().subgraph(subgraph).unwrap();
        let loader = sampler
            .node_loader(NodeSeeds::of_type("item", [0]))
            .unwrap();
        let batch = loader.batch(0, 0).unwrap();
        let block = &batch.relation("buys").unwrap().blocks()[0];
        assert_error(block.edge_range(), BadOption, &["by hop"]);
        assert_error(batch.node_features("x"), BadOption, &["2 node types"]);
        assert_error(batch.edge_features("x"), BadOption, &["2 relations"]);
    }
}

fn types_and_times_come_back_by_edge_id<B: Backend>(backend: &B) {
    for destinations in [[0u32, 1, 1], [1, 0, 1]] {
        let plain = Graph::from_edges(backend, 2, [0, 0, 1], destinations).unwrap();
        let edges = plain.relation("edge").unwrap();
        assert!(edges.edge_types().unwrap().is_none() && edges.edge_times().unwrap().is_none());
        let graph = plain.with_edge_types([2u8, 1, 0], 3).unwrap();
        let graph = graph.with_edge_times([7.5, -1.0, 0.0]).unwrap();
        let graph = graph.with_mask([true, false, true]).unwrap();
        let edges = graph.relation("edge").unwrap();
        let [types, times] =
            [edges.edge_types(), edges.edge_times()].map(|it| it.unwrap().unwrap());
        assert_eq!(host(&types.values::<i64>().unwrap()), [2, 1, 0]);
        assert_eq!(host(&times.values::<f64>().unwrap()), [7.5, -1.0, 0.0]);
    }
    let csr = Csr::new(backend, (1, 1), [0u64, 2], [0u32, 0]).unwrap();
    let graph = Graph::from_csr(backend, &csr.with_edge_ids(backend, [1u64, 1]).unwrap());
    let graph = graph.unwrap().with_edge_times([5, 6]).unwrap();
    assert_error(
        graph.relation("edge").unwrap().edge_times(),
        BadOption,
        &["0..2"],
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
