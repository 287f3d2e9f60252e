//! Excluding the links that a batch is to predict.

use graph_sampling::{
    Backend, Csr, ErrorKind, Exclude, Fanout, Graph, Id, Layout, LinkSeeds, NeighborSampler,
    NodeSeeds, Subgraph,
};
use test_support::{assert_error, bits, from_bits, host, on_every_backend};

use crate::case::{Case, Links, Relation};

on_every_backend!(
    excluded_edges_use_up_no_fanout,
    neither_direction_appears_in_any_hop,
    only_the_given_pair_is_excluded,
    an_edge_leaves_its_parallel_edges_but_a_pair_does_not,
    a_named_relation_holds_the_reverses,
    seed_edges_follow_the_ids_of_a_matrix,
    exclusion_follows_later_changes_to_the_graph,
    seed_nodes_can_exclude_edges_by_id,
    an_excluded_edge_does_not_come_back_through_its_reverse,
    links_between_the_same_ends_each_exclude_their_own_edge,
);

fn excluded_edges_use_up_no_fanout<B: Backend>(backend: &B) {
    let mut star = Relation::new([0, 0], vec![(1, 0), (2, 0), (3, 0), (4, 0)], &[1]);
    for weights in [None, Some(vec![1e30, 5.0, 1e9, 1e-30])] {
        star.weights = weights;
        for seed in 0..20 {
            let case = Case {
                links: Some(Links {
                    pairs: star.pairs[..3].to_vec(),
                    edges: Some(vec![0, 1, 2]),
                    exclude: Exclude::Targets,
                    ..Links::default()
                }),
                replace: seed % 2 == 0,
                seed,
                ..Case::new(&[5], vec![star.clone()])
            };
            assert_eq!(case.check(backend)[0].relations[0].ids(), [3]);
        }
    }
}

fn neither_direction_appears_in_any_hop<B: Backend>(backend: &B) {
    let pairs = Vec::from_iter((0..9).map(|edge| (edge / 3, edge % 3)));
    for (layout, subgraph) in [
        (Layout::Blocks, Subgraph::Sampled),
        (Layout::Subgraph, Subgraph::Sampled),
        (Layout::Subgraph, Subgraph::Bidirectional),
        (Layout::Subgraph, Subgraph::Induced),
    ] {
        for fanout in [2, -1] {
            let rates = Relation::new([0, 1], pairs.clone(), &[fanout; 2]);
            let targets_seen = |exclude| {
                let case = Case {
                    links: Some(Links {
                        pairs: vec![pairs[1], pairs[5]],
                        edges: Some(vec![1, 5]),
                        exclude,
                        ..Links::default()
                    }),
                    layout,
                    subgraph,
                    ..Case::new(&[3, 3], vec![rates.clone(), rates.reversed(0)])
                };
                let sample = case.check(backend).remove(0);
                [0, 1].map(|r| {
                    sample.relations[r]
                        .ids()
                        .iter()
                        .any(|id| [1, 5].contains(id))
                })
            };
            assert_eq!(targets_seen(Exclude::TargetsAndReverses), [false, false]);
            if fanout == -1 {
                assert_eq!(targets_seen(Exclude::Nothing), [true, true]);
            }
            if fanout == -1 && subgraph != Subgraph::Bidirectional {
                assert_eq!(targets_seen(Exclude::Targets), [false, true]);
            }
        }
    }
}

fn only_the_given_pair_is_excluded<B: Backend>(backend: &B) {
    fn check<I: Id>(backend: &impl Backend, sources: [u64; 2], disjoint: bool) {
        let builder = Graph::<_, I>::builder(backend).node_type("item", 4);
        let builder = builder.node_type("user", sources[1] as usize + 1);
        let edges = builder.relation(
            ("user", "buys", "item"),
            from_bits(&sources),
            from_bits(&[3; 2]),
        );
        let sampler = NeighborSampler::new(&edges.build().unwrap(), [Fanout::All]);
        for (target, other) in [(0, 1), (1, 0)] {
            let links = LinkSeeds::pairs(from_bits(&[sources[target]]), from_bits(&[3]));
            let loader =
                (sampler.clone().disjoint(disjoint)).link_loader(links.exclude(Exclude::Targets));
            let batch = loader.unwrap().batch(0, 0).unwrap();
            assert_eq!(host(batch.edge_ids()), [other as u64]);
            let users = bits(batch.node_type("user").unwrap().ids());
            assert_eq!(users, [sources[target], sources[other]]);
        }
    }
    for disjoint in [false, true] {
        check::<u32>(backend, [1, 2], disjoint);
        check::<u32>(backend, [1, (1 << 31) + 1], disjoint);
        check::<i64>(backend, [1, 2], disjoint);
        check::<i64>(backend, [1, (1 << 32) + 1], disjoint);
    }
    check::<i64>(backend, [1, (1 << 62) + 1], false);

    let huge = Graph::<_, i64>::builder(backend)
        .node_type("a", 1 << 33)
        .node_type("b", 1);
    let graph = huge.relation(("a", "r", "b"), [1], [0]).build().unwrap();
    let sampler = NeighborSampler::new(&graph, [1]).disjoint(true);
    let batch = sampler
        .link_loader(LinkSeeds::edges([0]))
        .and_then(|loader| loader.batch(0, 0));
    assert_error(
        batch,
        ErrorKind::Overflow,
        &["8589934592", "disjoint", "2^33 - 1"],
    );
}

/// The ids of the edges that one exhaustive hop finds in each relation.
fn found<B: Backend>(graph: &Graph<B, u32>, links: LinkSeeds<u32>) -> Vec<Vec<u64>> {
    let loader = NeighborSampler::new(graph, [Fanout::All]).link_loader(links);
    let batch = loader.unwrap().batch(0, 0).unwrap();
    Vec::from_iter(batch.relations().iter().map(|edges| host(edges.edge_ids())))
}

fn an_edge_leaves_its_parallel_edges_but_a_pair_does_not<B: Backend>(backend: &B) {
    let graph = Graph::from_edges(backend, 3, [0, 0, 1, 1, 2], [1, 1, 0, 0, 1]).unwrap();
    let (edge, pair) = (LinkSeeds::edges([1]), LinkSeeds::pairs([0], [1]));
    assert_eq!(
        found(&graph, edge.clone().exclude(Exclude::Targets)),
        [[2, 3, 0, 4]]
    );
    assert_eq!(
        found(&graph, pair.clone().exclude(Exclude::Targets)),
        [[2, 3, 4]]
    );
    assert_eq!(
        found(&graph, edge.exclude(Exclude::TargetsAndReverses)),
        [[0, 4]]
    );
    assert_eq!(
        found(&graph, pair.exclude(Exclude::TargetsAndReverses)),
        [[4]]
    );
}

fn a_named_relation_holds_the_reverses<B: Backend>(backend: &B) {
    let graph = (Graph::builder(backend)
        .node_type("user", 2)
        .node_type("item", 2))
    .relation(("user", "buys", "item"), [0, 1], [1, 1])
    .relation(("item", "sold to", "user"), [0, 1, 1], [0, 1, 0]);
    let links = LinkSeeds::edges([0])
        .relation("buys")
        .reverse_relation("sold to");
    let links = links.exclude(Exclude::TargetsAndReverses);
    assert_eq!(
        found(&graph.clone().build().unwrap(), links.clone()),
        [[1], [0]]
    );

    // The target's own reverse goes as well.
    let mirrored = graph.reverse("buys", "bought by").build().unwrap();
    assert_eq!(found(&mirrored, links.clone()), [vec![1], vec![0], vec![]]);
    let loader = NeighborSampler::new(&mirrored, [1])
        .link_loader(links)
        .unwrap();
    assert_eq!(
        loader.batch(0, 0).unwrap().pairs().unwrap().relation(),
        "buys"
    );
}

fn seed_edges_follow_the_ids_of_a_matrix<B: Backend>(backend: &B) {
    let csr = Csr::new(backend, (3, 3), [0u64, 2, 2, 3], [1u32, 2, 0]).unwrap();
    let with_ids =
        |ids: [u64; 3]| Graph::from_csr(backend, &csr.with_edge_ids(backend, ids).unwrap());
    let links = LinkSeeds::edges([0]).exclude(Exclude::Targets);
    assert_eq!(
        found(&with_ids([2, 0, 1]).unwrap(), links.clone()),
        [[2, 1]]
    );

    let loader = |ids| NeighborSampler::new(&with_ids(ids)?, [1]).link_loader(links.clone());
    assert_error(
        loader([7, 0, 1]),
        ErrorKind::BadOption,
        &["0..3", "7", "pairs"],
    );
    assert_error(loader([2, 2, 1]), ErrorKind::NotListed, &["edges[0] is 0"]);
}

/// The index of pairs is cached, but masks and times move the edges that it points to.
fn exclusion_follows_later_changes_to_the_graph<B: Backend>(backend: &B) {
    let graph = Graph::from_edges(backend, 4, [1, 2, 3], [0; 3]).unwrap();
    let links = || LinkSeeds::pairs([2], [0]).exclude(Exclude::Targets);
    assert_eq!(found(&graph, links()), [[0, 2]]);
    let masked = graph.with_mask([false, true, true]).unwrap();
    assert_eq!(found(&masked, links()), [[2]]);
    assert_eq!(
        found(&masked.with_node_times([0, 0, 9, 1]).unwrap(), links()),
        [[2]]
    );
    assert_eq!(found(&graph, links()), [[0, 2]]);
}

fn seed_nodes_can_exclude_edges_by_id<B: Backend>(backend: &B) {
    let into_0 = |graph: &Graph<B, u32>, fanout: usize, edges: &[u64]| {
        let seeds = edges.iter().fold(NodeSeeds::new([0]), |seeds, &edge| {
            seeds.exclude_edges("edge", [edge])
        });
        let loader = NeighborSampler::new(graph, [fanout]).node_loader(seeds)?;
        loader.batch(0, 0)?.edge_ids().to_vec()
    };
    let sorted = Graph::from_edges(backend, 4, [1, 1, 3, 0], [0, 0, 0, 1]).unwrap();
    assert_eq!(into_0(&sorted, 1, &[2, 0, 2]).unwrap(), [1]);
    let graph = Graph::from_edges(backend, 4, [0, 1, 1, 3], [1, 0, 0, 0]).unwrap();
    assert_eq!(into_0(&graph, 9, &[2, 0]).unwrap(), [1, 3]);
    let masked = graph.with_mask([true, false, true, true]).unwrap();
    assert_eq!(into_0(&masked, 9, &[1, 2]).unwrap(), [3]);
    assert_error(into_0(&graph, 1, &[4]), ErrorKind::OutOfRange, &["is 4"]);

    let with_ids = |ids: [u64; 4]| {
        let csr = sorted.csr()?.with_edge_ids(backend, ids)?;
        into_0(&Graph::from_csr(backend, &csr)?, 9, &[0])
    };
    assert_eq!(with_ids([3, 0, 1, 2]).unwrap(), [3, 1]);
    for ids in [[0, 0, 1, 2], [0, 1, 2, 7]] {
        assert_error(with_ids(ids), ErrorKind::BadOption, &["0..4"]);
    }
}

fn an_excluded_edge_does_not_come_back_through_its_reverse<B: Backend>(backend: &B) {
    let graph = (Graph::builder(backend).node_type("user", 3))
        .relation(("user", "follows", "user"), [0u32, 0], [2, 1])
        .reverse("follows", "followed by");
    let sampler = NeighborSampler::new(&graph.build().unwrap(), [Fanout::All]);
    let sampler = sampler.subgraph(Subgraph::Bidirectional).unwrap();
    for relation in ["follows", "followed by"] {
        let loader = sampler.node_loader(NodeSeeds::new([0]).exclude_edges(relation, [1]));
        let batch = loader.unwrap().batch(0, 0).unwrap();
        let found = batch.relations().iter().map(|edges| host(edges.edge_ids()));
        assert_eq!(Vec::from_iter(found), [[0], [0]]);
    }
}

fn links_between_the_same_ends_each_exclude_their_own_edge<B: Backend>(backend: &B) {
    let graph = Graph::from_edges(backend, 3, [0, 2, 0, 0, 2, 0], [1; 6]).unwrap();
    let links = LinkSeeds::edges([5, 4, 0, 5, 2]).exclude(Exclude::Targets);
    assert_eq!(found(&graph, links), [[1, 3]]);
}
