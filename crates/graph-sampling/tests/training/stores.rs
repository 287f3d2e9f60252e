//! A graph from a store gives the batches of the graph that was written.

use graph_sampling::Backend;
use graph_sampling::io::{GraphReader, StoreWriter};
use rand::RngExt;
use test_support::{on_every_backend, random, scaled};

use crate::generate::{self, CHOICES, Choice};
use crate::sample::Sample;

on_every_backend!(random_graphs_survive_a_store);

fn random_graphs_survive_a_store<B: Backend>(backend: &B) {
    let (mut random, folder, mut edges) = (random(2), tempfile::tempdir().unwrap(), 0);
    let cases = scaled(150, 6);
    for seed in 0..cases {
        let path = folder.path().join(seed.to_string());
        let likely = |choice| matches!(choice, Choice::Typed | Choice::Featured);
        let chosen = |&choice: &Choice| random.random_bool(if likely(choice) { 0.8 } else { 0.5 });
        let case = generate::case(&Vec::from_iter(CHOICES.into_iter().filter(chosen)), seed);
        let batches = |graph| {
            let epoch = case.loader_on(&graph).unwrap().epoch(1);
            let sample = |batch: graph_sampling::Result<_>| {
                batch.map(|it| Sample::of(&it)).map_err(|it| it.to_string())
            };
            Vec::from_iter(epoch.map(sample))
        };
        let graph = case.graph(backend).unwrap();
        StoreWriter::new(&path).write(&graph).unwrap();
        let expected = batches(graph);
        for mmap in [false, true] {
            let file = GraphReader::new().mmap(mmap).read(&path).unwrap();
            let found = batches(file.into_graph(backend).unwrap());
            assert!(found == expected, "seed {seed}, mapped: {mmap}: {case:?}");
        }
        let relations = expected.iter().flatten().flat_map(|it| &it.relations);
        edges += relations.map(|it| it.edges.len()).sum::<usize>();
    }
    assert!(edges > 10 * cases as usize, "{edges}");
}
