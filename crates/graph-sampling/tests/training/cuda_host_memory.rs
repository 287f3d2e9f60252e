//! A GPU gives the CPU's batches wherever the graph and its features are.

use backend_cpu::Cpu;
use backend_cuda::{Cuda, GraphMemory};
use graph_sampling::{Backend, Graph};
use rand::RngExt;
use test_support::{random, scaled};

use crate::case::Case;
use crate::generate::{self, CHOICES, Choice};
use crate::sample::Sample;

fn batches<B: Backend>(case: &Case, graph: &Graph<B, u32>) -> Vec<Result<Sample, String>> {
    let epoch = case.loader_on(graph).unwrap().epoch(1);
    Vec::from_iter(epoch.map(|it| it.map(|it| Sample::of(&it)).map_err(|it| it.to_string())))
}

#[test]
#[ignore = "needs a GPU or `cargo xtask emulate`"]
fn random_cases_in_host_memory_with_a_cache() {
    let gpu = Cuda::new(0).unwrap().graph_memory(GraphMemory::Host);
    let (mut random, mut edges, mut hits, mut lookups) = (random(3), 0, 0, 0);
    let cases = scaled(500, 40);
    for seed in 0..cases {
        let chosen = |&choice: &Choice| matches!(choice, Choice::Featured) || random.random();
        let case = generate::case(&Vec::from_iter(CHOICES.into_iter().filter(chosen)), seed);
        let expected = batches(&case, &case.graph(&Cpu::new()).unwrap());
        let graph = case.graph(&gpu).unwrap();
        let graph = graph.with_feature_cache(seed as usize % 5 * 50).unwrap();
        assert!(batches(&case, &graph) == expected, "seed {seed}: {case:?}");

        let relations = expected.iter().flatten().flat_map(|it| &it.relations);
        edges += relations.map(|it| it.edges.len()).sum::<usize>();
        for (_, table) in graph.node_types().flat_map(|it| it.feature_tables()) {
            (hits, lookups) = (hits + table.access().hits, lookups + table.access().lookups);
        }
    }
    assert!(edges > 10 * cases as usize && 0 < hits && hits < lookups);
}
