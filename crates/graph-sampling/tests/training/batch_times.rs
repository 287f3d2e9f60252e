//! The cut-offs and the edges' times that a batch gives, and the tables that a reverse shares.

use graph_sampling::{Backend, Features, Graph, NeighborSampler, NodeSeeds, Temporal};
use rand::RngExt;
use test_support::{host, on_every_backend, random, scaled};

use crate::case::real;
use crate::generate::{self, CHOICES, Choice};

on_every_backend!(
    they_are_those_of_the_graph_and_the_inputs,
    a_cut_off_with_a_fraction_makes_all_floats,
    a_reverse_shares_the_tables_that_it_lacks,
);

fn they_are_those_of_the_graph_and_the_inputs<B: Backend>(backend: &B) {
    let (mut random, mut compared) = (random(5), 0);
    for seed in 0..scaled(150, 10) {
        let chosen = |&it: &Choice| it == Choice::Timed || it != Choice::Linked && random.random();
        let case = generate::case(&Vec::from_iter(CHOICES.into_iter().filter(chosen)), seed);
        let values = |table: Features| match case.real_times {
            true => host(&table.values::<f64>().unwrap()),
            false => Vec::from_iter(host(&table.values::<i64>().unwrap()).into_iter().map(real)),
        };
        for batch in case.loader(backend).unwrap().epoch(0).map(Result::unwrap) {
            let seeds = batch.node_types().iter().zip(&case.types);
            let seeds =
                seeds.flat_map(|(it, own)| host(it.seeds()).into_iter().map(move |id| (own, id)));
            let cutoffs =
                seeds
                    .zip(batch.inputs())
                    .map(|((own, id), &input)| match &case.cutoffs {
                        Some(cutoffs) => real(cutoffs[input]),
                        None => real(own.times.as_ref().unwrap()[id as usize]),
                    });
            assert_eq!(
                values(batch.cutoffs().unwrap().unwrap()),
                Vec::from_iter(cutoffs)
            );
            for (edges, relation) in batch.relations().iter().zip(&case.relations) {
                let nodes = host(batch.node_type(edges.src_type()).unwrap().ids());
                let sources = host(edges.src())
                    .into_iter()
                    .map(|it| u64::from(nodes[it as usize]));
                let (times, ids) = match &relation.times {
                    Some(times) => (Some(times), host(edges.edge_ids())),
                    None => (
                        case.types[relation.types[0]].times.as_ref(),
                        sources.collect(),
                    ),
                };
                let expected =
                    times.map(|it| Vec::from_iter(ids.iter().map(|&id| real(it[id as usize]))));
                compared += expected.as_ref().map_or(0, Vec::len);
                assert_eq!(edges.times().unwrap().map(values), expected, "seed {seed}");
            }
        }
    }
    assert!(compared > 10);
}

fn a_cut_off_with_a_fraction_makes_all_floats<B: Backend>(backend: &B) {
    let graph = Graph::from_edges(backend, 2, [0u32], [1])
        .unwrap()
        .with_edge_times([4])
        .unwrap();
    let sampler = NeighborSampler::new(&graph, [1]);
    let plain = sampler.sample(&[1]).unwrap();
    assert!(plain.cutoffs().unwrap().is_none());
    assert_eq!(
        host(
            &plain
                .edge_times()
                .unwrap()
                .unwrap()
                .values::<i64>()
                .unwrap()
        ),
        [4]
    );
    let sampler = sampler.temporal(Temporal::new()).unwrap();
    let batch = sampler
        .sample_nodes(NodeSeeds::new([1]).cutoffs([4.5]), 0, 0)
        .unwrap();
    let times = [batch.cutoffs(), batch.edge_times()];
    assert_eq!(
        times.map(|it| host(&it.unwrap().unwrap().values::<f64>().unwrap())),
        [[4.5], [4.0]]
    );
}

fn a_reverse_shares_the_tables_that_it_lacks<B: Backend>(backend: &B) {
    let builder = Graph::<_, u32>::builder(backend)
        .node_type("a", 2)
        .node_type("b", 2);
    let builder = builder.relation(("a", "there", "b"), [0, 1], [1, 0]);
    let mut graph = builder.reverse("there", "back").build().unwrap();
    for (relation, name, values) in [
        ("there", "x", [1, 2]),
        ("there", "y", [3, 4]),
        ("back", "y", [5, 6]),
    ] {
        let table = Features::new::<i32>(values, 1).unwrap();
        graph = graph
            .relation(relation)
            .unwrap()
            .with_edge_features(name, table)
            .unwrap();
    }
    let seeds = NodeSeeds::of_type("a", [1]).and("b", [1]);
    let batch = NeighborSampler::new(&graph, [1])
        .sample_nodes(seeds, 0, 0)
        .unwrap();
    let rows = |relation| {
        let tables = batch.relation(relation).unwrap().feature_tables();
        Vec::from_iter(tables.map(|(name, it)| (name, host(&it.values::<i32>().unwrap())[0])))
    };
    assert_eq!(rows("there"), [("x", 1), ("y", 3)]);
    assert_eq!(rows("back"), [("y", 6), ("x", 2)]);
}
