//! Lists of candidates for each link: given, distinct, and filtered by known pairs.

use std::collections::BTreeSet;

use graph_sampling::{
    Backend, Cpu, ErrorKind, Graph, LinkSeeds, Negatives, NeighborSampler, Result,
};
use test_support::frequencies::assert_distribution;
use test_support::{assert_error, host, on_every_backend, scaled};

on_every_backend!(
    given_lists_follow_their_links,
    distinct_negatives_are_drawn_one_by_one,
    distinct_negatives_run_out,
    known_pairs_are_avoided,
);

/// For each link in the loader's order, its negative pairs, or `None` for those that are not valid.
type Lists = Vec<Vec<Option<(u32, u32)>>>;

fn lists<B: Backend>(
    graph: &Graph<B, u32>,
    links: &[(u32, u32)],
    negatives: Negatives,
) -> Result<Lists> {
    let (sources, destinations): (Vec<_>, Vec<_>) = links.iter().copied().unzip();
    let seeds = LinkSeeds::pairs(sources, destinations).negatives(negatives);
    let loader = NeighborSampler::new(graph, [1]).link_loader(seeds)?;
    let mut lists = vec![Vec::new(); links.len()];
    for batch in loader
        .batch_size(links.len().div_ceil(2))
        .shuffle(true)
        .epoch(1)
    {
        let batch = batch?;
        let (pairs, nodes) = (batch.pairs().unwrap(), host(batch.nodes()));
        let ends = host(pairs.src()).into_iter().zip(host(pairs.dst()));
        let ends = ends.map(|(src, dst)| (nodes[src as usize], nodes[dst as usize]));
        let all = Vec::from_iter(
            ends.zip(host(pairs.valid()))
                .map(|(it, valid)| valid.then_some(it)),
        );
        let (own, negatives) = all.split_at(pairs.num_positive());
        assert!(own.iter().all(Option::is_some));
        for (list, &link) in negatives
            .chunks(negatives.len() / own.len())
            .zip(batch.inputs())
        {
            lists[link] = list.to_vec();
        }
    }
    Ok(lists)
}

fn path<B: Backend>(backend: &B, nodes: usize) -> Graph<B, u32> {
    Graph::from_edges(backend, nodes, [0u32, 1], [1, 2]).unwrap()
}

fn given_lists_follow_their_links<B: Backend>(backend: &B) {
    let given = Negatives::given([4i64, 3, 0, -1, 2, 2], 2);
    let found = lists(&path(backend, 5), &[(0, 1), (1, 2), (3, 4)], given).unwrap();
    assert_eq!(
        found,
        [
            [Some((0, 4)), Some((0, 3))],
            [Some((1, 0)), None],
            [Some((3, 2)); 2]
        ]
    );
}

fn distinct_negatives_are_drawn_one_by_one<B: Backend>(backend: &B) {
    // The link's own destination has so much weight in the second case that redrawing gives up.
    for own_weight in [1.0, 1e9] {
        let weights = [1.0, own_weight, 2.0, 0.0, 4.0];
        let negatives = Negatives::triplet(2).dst_weights(&weights).distinct(true);
        let found = lists(
            &path(backend, 5),
            &vec![(0, 1); scaled(6_000, 600)],
            negatives,
        )
        .unwrap();
        let pairs = [(0, 2), (0, 4), (2, 0), (2, 4), (4, 0), (4, 2)];
        let chance = |(one, next): (u32, u32)| {
            let [one, next] = [one, next].map(|node| weights[node as usize]);
            one / 7.0 * next / (7.0 - one)
        };
        let drawn = found
            .iter()
            .map(|list| (list[0].unwrap().1, list[1].unwrap().1));
        assert_distribution(drawn, pairs.map(|pair| (pair, chance(pair))));
    }
}

fn distinct_negatives_run_out<B: Backend>(backend: &B) {
    let negatives = Negatives::triplet(5).distinct(true).filtered(true);
    let list = lists(&path(backend, 5), &[(0, 3)], negatives)
        .unwrap()
        .remove(0);
    assert_eq!(
        BTreeSet::from_iter(list[..3].iter().map(|it| it.unwrap().1)),
        [0, 2, 4].into()
    );
    assert_eq!(list[3..], [None, None]);
}

fn known_pairs_are_avoided<B: Backend>(backend: &B) {
    let drawn = |graph: &Graph<B, u32>, negatives: Negatives| {
        let negatives = negatives.known_pairs([0, 2, 0], [2, 2, 1]);
        BTreeSet::from_iter(
            lists(graph, &[(0, 1)], negatives)
                .unwrap()
                .concat()
                .into_iter()
                .flatten(),
        )
    };
    let directed = path(backend, 3);
    assert_eq!(drawn(&directed, Negatives::triplet(50)), [(0, 0)].into());
    let free = [(0, 0), (1, 0), (1, 1), (2, 0), (2, 1)];
    assert_eq!(drawn(&directed, Negatives::binary(200.0)), free.into());
    // Redrawing never finds these, so they are listed.
    let heavy = Negatives::binary(200.0)
        .dst_weights(&[1.0, 1.0, 1e30])
        .src_weights(&[1.0; 3]);
    assert_eq!(drawn(&directed, heavy), free.into());
    let symmetric = Graph::from_edges(backend, 3, [0u32, 1, 1, 2], [1, 2, 0, 1]).unwrap();
    assert_eq!(
        drawn(&symmetric, Negatives::binary(200.0)),
        [(0, 0), (1, 1)].into()
    );
}

#[test]
fn bad_lists_are_refused() {
    use ErrorKind::{BadOption, OutOfRange, Shape};
    let known = |sources: &[i32], destinations: &[i32]| {
        Negatives::triplet(1).known_pairs(sources, destinations)
    };
    for (negatives, kind, words) in [
        (
            Negatives::given([1u32; 3], 2),
            Shape,
            "2 for each of the 2 links",
        ),
        (
            Negatives::given([0, 1, 2, -2], 2),
            OutOfRange,
            "candidates[1][1] is -2",
        ),
        (
            Negatives::given([0, 5], 1),
            OutOfRange,
            "candidates[1][0] is 5",
        ),
        (
            Negatives::given([0, 1], 1).filtered(true),
            BadOption,
            "used as they are",
        ),
        (
            Negatives::binary(1.0).distinct(true),
            BadOption,
            "option of triplet",
        ),
        (known(&[0], &[]), Shape, "known sources has 1"),
        (
            known(&[0, -3], &[1, 1]),
            OutOfRange,
            "source of known pair 1 is -3",
        ),
        (
            known(&[0], &[5]),
            OutOfRange,
            "destination of known pair 0 is 5",
        ),
    ] {
        assert_error(
            lists(&path(&Cpu::new(), 5), &[(0, 1), (1, 2)], negatives),
            kind,
            &[words],
        );
    }
}
