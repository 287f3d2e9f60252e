//! Draws that do not depend on the rest of the batch.

use std::collections::BTreeMap;

use graph_sampling::{Backend, Cpu, ErrorKind, Graph, NeighborSampler};
use rand::RngExt;
use test_support::frequencies::assert_uniform;
use test_support::{assert_error, host, on_every_backend, random, scaled};

use crate::case::Case;
use crate::generate::{self, CHOICES, Choice};
use crate::sample::Sample;

on_every_backend!(
    a_seed_gets_the_same_in_any_batch_and_epoch,
    seeds_and_random_seeds_draw_independently,
);

/// For each input, the graph's ids of all edges of its seed or of its link's seeds, in order.
fn by_input(case: &Case, samples: &[Sample]) -> BTreeMap<usize, Vec<Vec<(usize, u64)>>> {
    let mut found = BTreeMap::<_, Vec<_>>::new();
    for sample in samples {
        let seeds = sample.nodes.iter().map(|nodes| nodes.counts[0]).sum();
        let mut edges = vec![Vec::new(); seeds];
        let seed_of = |node_type: usize, node: u32| {
            sample.nodes[node_type].seed_numbers.as_ref().unwrap()[node as usize] as usize
        };
        for (number, relation) in sample.relations.iter().enumerate() {
            for &(_, dst, id) in &relation.edges {
                edges[seed_of(case.relations[number].types[1], dst)].push((number, id));
            }
        }
        let Some(links) = &case.links else {
            found.extend(
                sample
                    .inputs
                    .iter()
                    .copied()
                    .zip(edges.into_iter().map(|it| vec![it])),
            );
            continue;
        };
        let (types, inputs) = (case.relations[links.relation].types, &sample.inputs);
        let draws = links.negatives.clone().unwrap_or_default();
        for (at, &(src, dst)) in sample.pairs.as_ref().unwrap().iter().enumerate() {
            let link = match at.checked_sub(inputs.len()) {
                Some(negative) if draws.triplet => negative / draws.amount as usize,
                _ => at % inputs.len(),
            };
            for (node_type, node) in types.into_iter().zip([src, dst]) {
                let id = sample.nodes[node_type].ids[node as usize];
                let own = &edges[seed_of(node_type, node)];
                found
                    .entry(inputs[link])
                    .or_default()
                    .push([&[(usize::MAX, id.into())], &own[..]].concat());
            }
        }
    }
    found
}

fn a_seed_gets_the_same_in_any_batch_and_epoch<B: Backend>(backend: &B) {
    let (mut random, mut edges) = (random(11), 0);
    let cases = scaled(300, 12);
    for seed in 0..cases {
        let chosen =
            |&it: &Choice| it == Choice::Disjoint || it != Choice::Exhaustive && random.random();
        let mut case = generate::case(&Vec::from_iter(CHOICES.into_iter().filter(chosen)), seed);
        case.per_seed = true;
        // With a fraction, the number of a link's binary negatives depends on its place.
        let draws = case.links.iter_mut().flat_map(|it| &mut it.negatives);
        draws.for_each(|it| it.amount = it.amount.ceil());
        case.labor = !case.replace && seed % 3 == 0;
        let together = by_input(&case, &case.check(backend));
        let loader = case.loader(backend).unwrap().batch_size(1).shuffle(true);
        let alone = by_input(&case, &Sample::all(loader.epoch(seed)));
        assert!(together == alone, "seed {seed}: {case:?}");
        edges += alone.values().flatten().map(Vec::len).sum::<usize>();
    }
    assert!(edges > 5 * cases as usize, "{edges}");
}

fn seeds_and_random_seeds_draw_independently<B: Backend>(backend: &B) {
    // Node 0 has six neighbours, and is the only neighbour of each of the seeds from 7 on.
    let seeds = Vec::from_iter(7..1_807u32);
    let sources = Vec::from_iter((1..7).chain(seeds.iter().map(|_| 0)));
    let destinations = [&[0; 6], &seeds[..]].concat();
    let graph = Graph::from_edges(backend, 1_807, sources, destinations).unwrap();
    let picks = |seed| {
        let sampler = NeighborSampler::new(&graph, [1, 1])
            .disjoint(true)
            .per_seed(true);
        let batch = sampler.seed(seed).sample(&seeds).unwrap();
        host(batch.edge_ids()).into_iter().filter(|&edge| edge < 6)
    };
    assert_uniform(picks(1).zip(picks(2)), 36);
}

#[test]
fn it_needs_disjoint_mode() {
    let graph = Graph::from_edges(&Cpu::new(), 2, [0u32], [1]).unwrap();
    let batch = NeighborSampler::new(&graph, [1])
        .per_seed(true)
        .sample(&[1]);
    assert_error(batch, ErrorKind::BadOption, &["disjoint must be set"]);
}
