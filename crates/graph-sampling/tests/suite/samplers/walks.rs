//! Random walks: their exact distributions, their ends and their errors.

use graph_sampling::ErrorKind::{BadOption, NotListed, OutOfRange, Overflow, Shape};
use graph_sampling::{Backend, NewEdges, WalkSampler};
use test_support::frequencies::{assert_distribution, assert_uniform};
use test_support::graphs::Edges;
use test_support::{assert_error, bits, on_every_backend, scaled};

use super::{HUB, both_ways, directed, graph_of, shop};

on_every_backend!(
    a_walk_follows_edges_until_a_dead_end,
    walks_without_steps_or_starts,
    parallel_edges_count_apart,
    a_walk_stops_before_each_step_with_its_chance,
    the_examples_of_node2vec,
    whole_walks_have_their_exact_distribution,
    extreme_biases_are_exact_and_end,
    every_neighbor_of_a_hub_has_its_chance,
    edges_that_are_not_eligible_are_never_taken,
    a_metapath_repeats,
    steps_and_batches_are_independent,
    a_changed_graph_is_transposed_again,
    bad_options_are_named,
);

fn trials() -> usize {
    scaled(40_000, 3_000)
}

/// The nodes of many walks from `start`.
fn walks_from<B: Backend>(sampler: &WalkSampler<B, u32>, start: u32) -> Vec<Vec<u64>> {
    let walks = sampler.sample(&vec![start; trials()]).unwrap();
    let nodes = bits(walks.nodes());
    Vec::from_iter(nodes.chunks(walks.max_length() + 1).map(<[u64]>::to_vec))
}

/// The third node of those walks from 0 whose second is 1.
fn after_0_and_1<B: Backend>(sampler: &WalkSampler<B, u32>) -> impl Iterator<Item = u64> + use<B> {
    let walks = walks_from(sampler, 0).into_iter();
    walks.filter(|walk| walk[1] == 1).map(|walk| walk[2])
}

fn a_walk_follows_edges_until_a_dead_end<B: Backend>(backend: &B) {
    const NONE: u64 = u64::MAX;
    let graph = directed(backend, 4, &[(2, 3), (1, 2)]);
    let sampler = WalkSampler::new(&graph, 3).edge_ids(true);
    let walks = sampler.sample(&[0, 1, 3]).unwrap();
    assert_eq!(bits(walks.nodes()), [0, 0, 0, 0, 1, 2, 3, 3, 3, 3, 3, 3]);
    assert_eq!(bits(walks.lengths()), [0, 2, 0]);
    let edge_ids = [NONE, NONE, NONE, 1, 0, NONE, NONE, NONE, NONE];
    assert_eq!(bits(walks.edge_ids().unwrap()), edge_ids);

    let walks = sampler.backward(true).sample(&[3]).unwrap();
    assert_eq!(bits(walks.nodes()), [3, 2, 1, 1]);
    assert_eq!(bits(walks.edge_ids().unwrap()), [0, 1, NONE]);
}

fn walks_without_steps_or_starts<B: Backend>(backend: &B) {
    let graph = directed(backend, 2, &[(0, 1)]);
    let sampler = WalkSampler::new(&graph, 0).edge_ids(true);
    let walks = sampler.sample(&[1, 0]).unwrap();
    assert_eq!(bits(walks.nodes()), [1, 0]);
    assert_eq!(bits(walks.lengths()), [0, 0]);
    assert!(walks.edge_ids().unwrap().is_empty());
    for nodes in [0, 3] {
        let sampler = WalkSampler::new(&directed(backend, nodes, &[]), 5);
        let walks = sampler.node2vec(2.0, 3.0).unwrap().sample(&[]).unwrap();
        assert!(walks.nodes().is_empty() && walks.edge_ids().is_none());
    }
}

fn parallel_edges_count_apart<B: Backend>(backend: &B) {
    let graph = directed(backend, 3, &[(0, 1), (0, 2), (0, 1), (0, 0)]);
    let sampler = WalkSampler::new(&graph, 1).edge_ids(true);
    let walks = sampler.sample(&vec![0; trials()]).unwrap();
    assert_uniform(bits(walks.edge_ids().unwrap()), 4);
}

fn a_walk_stops_before_each_step_with_its_chance<B: Backend>(backend: &B) {
    let sampler = WalkSampler::new(&directed(backend, 1, &[(0, 0)]), 2);
    let lengths = |sampler: graph_sampling::Result<WalkSampler<B, u32>>| {
        bits(
            sampler
                .unwrap()
                .sample(&vec![0; trials()])
                .unwrap()
                .lengths(),
        )
    };
    assert_distribution(
        lengths(sampler.clone().stop_probability(0.25)),
        [(0, 1.0 / 4.0), (1, 3.0 / 16.0), (2, 9.0 / 16.0)],
    );
    assert_distribution(
        lengths(sampler.clone().stop_probabilities(&[0.0, 0.3])),
        [(1, 0.3), (2, 0.7)],
    );
    assert_distribution(lengths(sampler.stop_probability(1.0)), [(0, 1.0)]);
}

fn the_examples_of_node2vec<B: Backend>(backend: &B) {
    let graph = graph_of(backend, &both_ways(4, [(0, 1), (1, 2), (0, 2), (1, 3)]));
    assert_distribution(
        after_0_and_1(&WalkSampler::new(&graph, 2).node2vec(2.0, 0.5).unwrap()),
        [(0, 1.0 / 7.0), (2, 2.0 / 7.0), (3, 4.0 / 7.0)],
    );
    // The edge 0 -> 2 does not make 2 near to 0, because it is the way back that counts.
    let graph = directed(backend, 4, &[(0, 1), (0, 2), (1, 2), (1, 3)]);
    assert_distribution(
        after_0_and_1(&WalkSampler::new(&graph, 2).node2vec(1.0, 4.0).unwrap()),
        [(2, 0.5), (3, 0.5)],
    );
}

/// Each list of edge ids that a walk from 0 can have, with its probability.
fn exact_walks(
    pairs: &[(u64, u64)],
    weights: &[f64],
    (p, q): (f64, f64),
    steps: usize,
) -> Vec<(Vec<u64>, f64)> {
    let leads =
        |from: u64, to: u64| (0..pairs.len()).any(|e| pairs[e] == (from, to) && weights[e] > 0.0);
    let extend = |(taken, chance): (Vec<u64>, f64)| {
        let last = taken.last().map(|&edge| pairs[edge as usize]);
        let weight = |edge: usize| match (last, pairs[edge]) {
            (_, (from, _)) if from != last.map_or(0, |it| it.1) => 0.0,
            (Some((previous, _)), (_, to)) if to == previous => weights[edge] / p,
            (Some((previous, _)), (_, to)) if !leads(to, previous) => weights[edge] / q,
            _ => weights[edge],
        };
        let total: f64 = (0..pairs.len()).map(weight).sum();
        let longer = |edge| {
            (
                [&taken[..], &[edge as u64]].concat(),
                chance * weight(edge) / total,
            )
        };
        match total > 0.0 {
            true => Vec::from_iter((0..pairs.len()).filter(|&it| weight(it) > 0.0).map(longer)),
            false => vec![(taken, chance)],
        }
    };
    (0..steps).fold(vec![(Vec::new(), 1.0)], |walks, _| {
        walks.into_iter().flat_map(extend).collect()
    })
}

fn assert_exact<B: Backend>(backend: &B, bias: (f64, f64), is_weighted: bool, backward: bool) {
    const STEPS: usize = 3;
    let pairs = [
        (1, 3),
        (0, 1),
        (2, 0),
        (1, 0),
        (0, 2),
        (1, 2),
        (1, 1),
        (1, 2),
        (2, 1),
        (3, 0),
        (2, 4),
    ];
    let mut weights = [3.0, 1.0, 2.0, 0.5, 2.0, 1.0, 1.0, 4.0, 1.0, 0.0, 0.25];
    let stored = pairs.map(|(from, to)| if backward { (to, from) } else { (from, to) });
    let mut graph = directed(backend, 5, &stored);
    match is_weighted {
        true => graph = graph.with_weights(weights).unwrap(),
        false => weights.fill(1.0),
    }
    let sampler = WalkSampler::new(&graph, STEPS)
        .backward(backward)
        .edge_ids(true);
    let walks = sampler
        .node2vec(bias.0, bias.1)
        .unwrap()
        .sample(&vec![0; trials()])
        .unwrap();
    let (edge_ids, lengths) = (bits(walks.edge_ids().unwrap()), bits(walks.lengths()));
    let taken = edge_ids.chunks(STEPS).zip(lengths);
    assert_distribution(
        taken.map(|(row, length)| row[..length as usize].to_vec()),
        exact_walks(&pairs, &weights, bias, STEPS),
    );
}

fn whole_walks_have_their_exact_distribution<B: Backend>(backend: &B) {
    for bias in [
        (1.0, 1.0),
        (2.0, 0.5),
        (0.5, 2.0),
        (0.25, 4.0),
        (3.0, 2.0),
        (0.2, 0.5),
    ] {
        for (is_weighted, backward) in [(false, false), (true, false), (false, true), (true, true)]
        {
            assert_exact(backend, bias, is_weighted, backward);
        }
    }
}

/// With these, most steps use up their attempts and end in a race.
fn extreme_biases_are_exact_and_end<B: Backend>(backend: &B) {
    for bias in [
        (1e-3, 1.0),
        (1e-300, 2.0),
        (1e300, 1e300),
        (1e-300, 1e300),
        (3.0, 1e-300),
    ] {
        assert_exact(backend, bias, false, false);
        assert_exact(backend, bias, true, false);
    }
    let graph = directed(backend, 4, &[(0, 1), (1, 2), (1, 3), (2, 0)]);
    let sampler = WalkSampler::new(&graph, 2).node2vec(f64::from_bits(1), 3.0);
    assert_distribution(after_0_and_1(&sampler.unwrap()), [(2, 0.75), (3, 0.25)]);
    let sampler = WalkSampler::new(&graph, 2).node2vec(1.0, f64::MAX);
    assert_distribution(after_0_and_1(&sampler.unwrap()), [(2, 1.0)]);
}

fn every_neighbor_of_a_hub_has_its_chance<B: Backend>(backend: &B) {
    // Node 1 is the hub. The first quarter of its other neighbours also lead to node 0.
    let (quarter, leaves) = (|node: u64| (node - 2) * 4 / HUB, 2..HUB + 2);
    let spokes = leaves.clone().map(|leaf| (1, leaf));
    let back = leaves
        .filter(|&leaf| quarter(leaf) == 0)
        .map(|leaf| (leaf, 0));
    let edges = Edges::new(HUB as usize + 2, spokes.chain(back).chain([(0, 1)]));
    let graph = graph_of(backend, &edges);
    let weight = |&to: &u64| {
        if to < 2 {
            1.0
        } else {
            quarter(to) as f32 + 1.0
        }
    };
    let weighted = graph.with_weights(Vec::from_iter(edges.destinations.iter().map(weight)));

    let plain = after_0_and_1(&WalkSampler::new(&graph, 2));
    assert_uniform(plain.map(|node| (quarter(node), node % 5)), 20);
    for (graph, q, odds) in [
        (&graph, 3.0, [3.0, 1.0, 1.0, 1.0]),
        (weighted.as_ref().unwrap(), 1.0, [1.0, 2.0, 3.0, 4.0]),
        (weighted.as_ref().unwrap(), 0.5, [1.0, 4.0, 6.0, 8.0]),
    ] {
        let sampler = WalkSampler::new(graph, 2).node2vec(1.0, q).unwrap();
        let total: f64 = odds.iter().sum();
        let chances = (0..).zip(odds.map(|it| it / total));
        assert_distribution(after_0_and_1(&sampler).map(quarter), chances);
    }
}

fn edges_that_are_not_eligible_are_never_taken<B: Backend>(backend: &B) {
    let graph = directed(backend, 3, &[(0, 1), (0, 2), (1, 2), (1, 0)]);
    for graph in [
        graph.with_weights([1.0, 0.0, 0.0, 0.0]),
        graph.with_mask([true, false, false, false]),
    ] {
        let walks = walks_from(&WalkSampler::new(&graph.unwrap(), 2), 0);
        assert_distribution(walks, [(vec![0, 1, 1], 1.0)]);
    }
    let typed = graph.with_edge_types([1, 0, 1, 0], 2).unwrap();
    for (backward, start) in [(false, 0), (true, 2)] {
        assert_uniform(
            walks_from(&WalkSampler::new(&typed, 1).backward(backward), start),
            2,
        );
    }
}

fn a_metapath_repeats<B: Backend>(backend: &B) {
    let sampler = WalkSampler::new(&shop(backend), 3)
        .metapath(["bought_by", "buys"])
        .unwrap();
    assert_distribution(
        walks_from(&sampler, 0),
        [
            (vec![0, 0, 0, 0], 0.5),
            (vec![0, 0, 1, 0], 0.25),
            (vec![0, 0, 1, 1], 0.25),
        ],
    );
    let walks = sampler.sample(&[3]).unwrap();
    assert_eq!(
        [0, 1, 2, 3].map(|it| walks.node_type(it)),
        ["item", "user", "item", "user"]
    );
    assert_eq!(bits(walks.lengths()), [0]);
}

fn steps_and_batches_are_independent<B: Backend>(backend: &B) {
    let complete = Edges::new(3, (0..9).map(|edge| (edge / 3, edge % 3)));
    let sampler = WalkSampler::new(&graph_of(backend, &complete), 2);
    assert_uniform(walks_from(&sampler, 0).chunks_exact(2), 81);
    let starts = vec![0; trials()];
    let ends = |seed, epoch, batch| {
        let walks = sampler.clone().seed(seed).sample_at(&starts, epoch, batch);
        bits(walks.unwrap().nodes()).into_iter().skip(2).step_by(3)
    };
    for other in [ends(1, 0, 0), ends(0, 1, 0), ends(0, 0, 1)] {
        assert_uniform(ends(0, 0, 0).zip(other), 9);
    }
}

fn a_changed_graph_is_transposed_again<B: Backend>(backend: &B) {
    let walk = |graph| bits(WalkSampler::new(graph, 2).sample(&[0]).unwrap().nodes());
    let graph = directed(backend, 3, &[(0, 1)]);
    assert_eq!(walk(&graph), [0, 1, 1]);
    let grown = graph.append([], [NewEdges::new([1], [2])]).unwrap();
    assert_eq!(walk(&grown), [0, 1, 2]);
    let masked = grown.with_mask([false, true]).unwrap();
    assert_eq!(walk(&masked), [0, 0, 0]);
    assert_eq!(walk(&graph), [0, 1, 1]);
}

fn bad_options_are_named<B: Backend>(backend: &B) {
    let graph = directed(backend, 3, &[(0, 1)]);
    let plain = || WalkSampler::new(&graph, 2);
    assert_error(plain().sample(&[0, 3]), OutOfRange, &["starts[1]", "3"]);
    for bad in [0.0, -1.0, f64::NAN, f64::INFINITY] {
        assert_error(
            plain().node2vec(bad, 1.0),
            BadOption,
            &[&format!("p is {bad}")],
        );
        assert_error(
            plain().node2vec(1.0, bad),
            BadOption,
            &[&format!("q is {bad}")],
        );
    }
    assert_error(plain().stop_probability(1.5), BadOption, &["1.5"]);
    assert_error(plain().stop_probabilities(&[0.5]), Shape, &["2 steps"]);
    assert_error(
        plain().stop_probabilities(&[0.5, f64::NAN]),
        BadOption,
        &["step 1"],
    );
    let endless = WalkSampler::new(&graph, usize::MAX).sample(&[0]);
    assert_error(endless, Overflow, &["steps"]);

    let shop = shop(backend);
    let typed = |length, path: &[&str]| WalkSampler::new(&shop, length).metapath(path);
    assert_error(
        WalkSampler::new(&shop, 1).sample(&[0]),
        BadOption,
        &["needs a metapath"],
    );
    assert_error(typed(1, &["sells"]), NotListed, &["sells"]);
    assert_error(typed(1, &[]), BadOption, &["no relations"]);
    let once = typed(1, &["buys"]).unwrap();
    assert_error(once.sample(&[3]), OutOfRange, &["starts[0]", "user"]);
    for path in [&["buys"][..], &["buys", "buys"]] {
        let words = ["does not chain", "step 0", "\"item\"", "\"user\""];
        assert_error(typed(2, path).unwrap().sample(&[0]), BadOption, &words);
    }
    let biased = once.node2vec(2.0, 1.0).unwrap();
    assert_error(biased.sample(&[0]), BadOption, &["one node type"]);
}
