//! Memory follows the job, not the graph or the number of threads.

use std::fs;

use backend_cpu::Cpu;
use graph_sampling::{Graph, NeighborSampler, NodeSeeds};
use test_support::from_bits;
use test_support::graphs::Edges;

use crate::alone;

const NODES: usize = 10_000_000;

fn peak_bytes() -> usize {
    let status = fs::read_to_string("/proc/self/status").unwrap();
    let mut words = status.split_whitespace().skip_while(|&w| w != "VmHWM:");
    1024 * words.nth(1).unwrap().parse::<usize>().unwrap()
}

/// How far the process's resident memory rose at most during `work`.
fn growth(work: impl FnOnce()) -> usize {
    const RESET_PEAK: &str = "5";
    fs::write("/proc/self/clear_refs", RESET_PEAK).unwrap();
    let before = peak_bytes();
    work();
    peak_bytes().saturating_sub(before)
}

fn graph(cpu: &Cpu, edges: &Edges) -> Graph<Cpu, u32> {
    let [sources, destinations] = [&edges.sources, &edges.destinations].map(|ids| from_bits(ids));
    Graph::from_edges(cpu, edges.num_nodes, sources, destinations).unwrap()
}

#[test]
fn building_a_graph_needs_no_table_per_thread() {
    let _turn = alone();
    for num_edges in [100, 300_000] {
        let edges = Edges::random(NODES, num_edges, 1);
        let cpu = Cpu::with_threads(16).unwrap();
        let (grown, offsets) = (growth(|| drop(graph(&cpu, &edges))), 8 * NODES);
        assert!((offsets / 2..3 * offsets).contains(&grown), "{grown} bytes");
    }
}

#[test]
fn small_batches_keep_memory_flat_and_far_below_the_graph() {
    let _turn = alone();
    // Spread over all nodes, so that a table with a slot for each would be touched everywhere.
    let mut edges = Edges::random(NODES / 1000, 100_000, 2);
    let ends = edges.sources.iter_mut().chain(&mut edges.destinations);
    ends.for_each(|node| *node *= 1000);
    edges.num_nodes = NODES;
    let sampler = NeighborSampler::new(&graph(&Cpu::new(), &edges), [5, 5]);
    let loader = sampler.loader(from_bits(&edges.destinations[..80_000]));
    let batches = loader.batch_size(8).workers(2);
    let grown = growth(|| assert_eq!(batches.epoch(0).flatten().count(), 10_000));
    assert!(grown < NODES, "{grown} bytes");
}

#[test]
fn large_batches_keep_memory_flat_across_epochs() {
    let _turn = alone();
    let edges = Edges::random(100_000, 1_000_000, 3);
    let sampler = NeighborSampler::new(&graph(&Cpu::new(), &edges), [8, 8]);
    let loader = sampler.loader(Vec::from_iter(0..20_000)).shuffle(true);
    let loader = loader.workers(2);
    let edges_in = |epoch| -> usize { loader.epoch(epoch).map(|b| b.unwrap().num_edges()).sum() };
    let epoch_bytes = 16 * edges_in(0);
    let grown = growth(|| assert!((1..20).map(edges_in).all(|edges| edges > 0)));
    assert!(grown < epoch_bytes, "{grown} of {epoch_bytes} bytes");
}

#[test]
fn hundreds_of_sparse_relations_need_no_offset_per_node_or_row() {
    const RELATIONS: usize = 300;
    let (_turn, nodes, seeds) = (alone(), 200_000, 50_000);
    let mut builder = Graph::<_, u32>::builder(&Cpu::new()).node_type("entity", nodes);
    for number in 0..RELATIONS {
        let edges = Edges::random(nodes, 200, number as u64);
        let [sources, destinations] =
            [edges.sources, edges.destinations].map(|ids| from_bits(&ids));
        builder = builder.relation(
            ("entity", &number.to_string(), "entity"),
            sources,
            destinations,
        );
    }
    let mut graph = None;
    let grown = growth(|| graph = builder.build().ok());
    assert!(
        grown < RELATIONS * 8 * nodes / 8,
        "{grown} bytes for the graph"
    );

    let sampler = NeighborSampler::new(&graph.unwrap(), [2, 2]);
    let loader = sampler.node_loader(NodeSeeds::new(Vec::from_iter(0..seeds as u32)));
    let loader = loader.unwrap().batch_size(seeds);
    let grown = growth(|| assert!(loader.batch(0, 0).unwrap().num_edges() > 25_000));
    assert!(
        grown < RELATIONS * 8 * seeds / 8,
        "{grown} bytes for a batch"
    );
}
