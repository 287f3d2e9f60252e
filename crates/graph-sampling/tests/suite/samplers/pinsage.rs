//! PinSAGE's counts of visits.

use std::cmp::Reverse;

use graph_sampling::ErrorKind::{BadOption, OutOfRange, Overflow};
use graph_sampling::{Backend, PinSageSampler};
use test_support::frequencies::{assert_frequency, assert_uniform};
use test_support::graphs::Edges;
use test_support::{assert_error, bits, on_every_backend, scaled};

use super::{HUB, directed, graph_of, shop};

on_every_backend!(
    only_the_first_round_is_certain,
    ties_go_to_the_higher_id,
    only_whole_rounds_count,
    a_hub_is_visited_evenly,
    bad_options_are_named,
);

/// Each seed's neighbours with their counts.
fn visits<B: Backend>(sampler: &PinSageSampler<B, u32>, seeds: &[u32]) -> Vec<Vec<(u64, u64)>> {
    let (batch, mut rows) = (
        sampler.sample(seeds).unwrap(),
        vec![Vec::new(); seeds.len()],
    );
    let counts = batch
        .edge_features("counts")
        .unwrap()
        .values::<i64>()
        .unwrap();
    let (nodes, ends) = (
        bits(batch.nodes()),
        bits(batch.src()).into_iter().zip(bits(batch.dst())),
    );
    for ((src, dst), count) in ends.zip(bits(&counts)) {
        rows[dst as usize].push((nodes[src as usize], count));
    }
    rows
}

fn only_the_first_round_is_certain<B: Backend>(backend: &B) {
    let (chain, walks) = (
        directed(backend, 4, &[(0, 1), (1, 2), (2, 3)]),
        scaled(40_000, 3_000),
    );
    let rows = visits(&PinSageSampler::new(&chain, 5).walks(walks), &[0, 3, 0]);
    assert_eq!(rows[1], []);
    assert_ne!(rows[0], rows[2]);
    for row in [&rows[0], &rows[2]] {
        assert_eq!(Vec::from_iter(row.iter().map(|it| it.0)), [1, 2, 3]);
        for (&(node, count), chance) in row.iter().zip([1.0, 0.5, 0.25]) {
            assert_frequency(count as usize, walks, chance, node);
        }
    }
}

fn ties_go_to_the_higher_id<B: Backend>(backend: &B) {
    let cycle = directed(backend, 3, &[(0, 1), (1, 2), (2, 0)]);
    let sampler = |neighbors| {
        PinSageSampler::new(&cycle, neighbors)
            .walks(2)
            .stop_probability(0.0)
            .unwrap()
    };
    assert_eq!(visits(&sampler(2), &[0]), [[(2, 2), (1, 2)]]);
    assert_eq!(
        visits(&sampler(9).rounds(4), &[0]),
        [[(1, 4), (2, 2), (0, 2)]]
    );
    for idle in [sampler(0), sampler(2).walks(0), sampler(2).rounds(0)] {
        assert_eq!(visits(&idle, &[0, 1]), [[], []]);
    }
}

fn only_whole_rounds_count<B: Backend>(backend: &B) {
    let (sampler, walks) = (
        PinSageSampler::new(&shop(backend), 5),
        scaled(10_000, 2_000),
    );
    let sampler = sampler.metapath(["bought_by", "buys"]).unwrap();
    let rows = visits(&sampler.walks(walks).rounds(1), &[0, 3]);
    assert_eq!((rows[0].len(), rows[1].len()), (2, 0));
    assert_eq!(
        (rows[0][0].0 + rows[0][1].0, rows[0][0].1 + rows[0][1].1),
        (1, walks as u64)
    );
    assert_frequency(rows[0][0].1 as usize, walks, 0.5, "the first item");
}

fn a_hub_is_visited_evenly<B: Backend>(backend: &B) {
    let star = graph_of(
        backend,
        &Edges::new(HUB as usize + 1, (0..HUB).map(|leaf| (HUB, leaf))),
    );
    let rows = visits(&PinSageSampler::new(&star, 200), &[HUB as u32; 100]);
    let is_falling =
        |row: &Vec<(u64, u64)>| row.is_sorted_by_key(|&(node, count)| Reverse((count, node)));
    assert!(rows.iter().all(is_falling));
    let best = visits(&PinSageSampler::new(&star, 5), &[HUB as u32; 100]);
    assert!(
        best.iter()
            .zip(&rows)
            .all(|(best, all)| best[..] == all[..5])
    );
    let all = rows
        .concat()
        .into_iter()
        .flat_map(|(leaf, count)| vec![leaf; count as usize]);
    assert_uniform(all.map(|leaf| (leaf * 4 / HUB, leaf % 3)), 12);
}

fn bad_options_are_named<B: Backend>(backend: &B) {
    let sampler = PinSageSampler::new(&shop(backend), 2);
    assert_error(sampler.clone().stop_probability(-0.1), BadOption, &["-0.1"]);
    let open = sampler.clone().rounds(1).metapath(["buys"]).unwrap();
    assert_error(open.sample(&[0]), BadOption, &["must end there", "item"]);
    let closed = sampler.metapath(["buys", "bought_by"]).unwrap();
    assert_error(closed.sample(&[0, 3]), OutOfRange, &["seeds[1]", "user"]);
    assert_error(closed.walks(usize::MAX).sample(&[0]), Overflow, &["walks"]);
}
