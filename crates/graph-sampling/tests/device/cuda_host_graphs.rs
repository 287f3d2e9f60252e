//! Graphs that stay in host memory, on a device that is too small for them.

use backend_cpu::Cpu;
use backend_cuda::{Cuda, GraphMemory};
use graph_sampling::{
    Backend, Batch, Csr, ErrorKind, Exclude, Graph, LinkSeeds, Negatives, NeighborSampler, Result,
    Subgraph, Temporal,
};
use test_support::graphs::Edges;
use test_support::{assert_error, from_bits, host};

use crate::{count, mapped, with_setting, with_settings};

const EDGES: usize = 600_000;
/// Less than the sources alone take.
const DEVICE_BYTES: &str = "2000000";

fn on_host() -> Cuda {
    Cuda::new(0).unwrap().graph_memory(GraphMemory::Host)
}

fn graph<B: Backend>(backend: &B, nodes: usize) -> Result<Graph<B, u32>> {
    let edges = Edges::random(nodes, EDGES, 1);
    let (sources, destinations) = (from_bits(&edges.sources), from_bits(&edges.destinations));
    Graph::from_edges(backend, nodes, sources, destinations)
}

type Contents = (Vec<u32>, Vec<u32>, Vec<u64>);

fn contents(batch: Result<Batch<u32>>) -> Contents {
    let batch = batch.unwrap();
    assert!(batch.num_edges() > 0);
    (
        host(batch.nodes()),
        host(batch.src()),
        host(batch.edge_ids()),
    )
}

/// Batches of every kind, with something of every kind attached.
fn all_kinds<B: Backend>(graph: &Graph<B, u32>) -> Result<Vec<Contents>> {
    let per_edge = |period: u32| Vec::from_iter((0..EDGES as u32).map(|edge| edge % period));
    let rich = graph
        .with_weights(Vec::from_iter(per_edge(7).into_iter().map(f64::from)))?
        .with_mask(Vec::from_iter(per_edge(5).into_iter().map(|it| it > 0)))?
        .with_edge_types(per_edge(2), 2)?
        .with_node_times(vec![3i64; graph.num_nodes()])?
        .with_edge_times(Vec::from_iter(per_edge(99).into_iter().map(i64::from)))?
        .with_feature_cache(1000)?;
    let links = LinkSeeds::edges([5u64, 599_999, 70_001])
        .negatives(Negatives::triplet(1))
        .exclude(Exclude::TargetsAndReverses)
        .cutoffs([80i64, 90, 95]);
    let timed = NeighborSampler::new(&rich, [2, 2]).temporal(Temporal::new())?;
    let (plain, seeds) = (NeighborSampler::new(graph, [3, 3]), [1, 2, 3, 4, 5, 6]);
    let batches = [
        plain.sample(&seeds),
        plain.clone().labor(true).sample(&seeds),
        plain.subgraph(Subgraph::Induced)?.sample(&seeds),
        NeighborSampler::new(&rich, [2, 2])
            .labor(true)
            .sample(&seeds),
        timed.link_loader(links)?.batch(0, 0),
    ];
    Ok(batches.map(contents).into())
}

fn gives_the_batches_of_the_cpu(nodes: usize) {
    let (expected, found) = (
        graph(&Cpu::new(), nodes).unwrap(),
        graph(&on_host(), nodes).unwrap(),
    );
    assert_eq!(all_kinds(&expected).unwrap(), all_kinds(&found).unwrap());
}

#[test]
#[ignore = "needs `cargo xtask emulate`"]
fn a_graph_that_does_not_fit_names_the_option_that_makes_it_work() {
    with_setting("EMULATOR_MEMORY", DEVICE_BYTES, || {
        let refused = graph(&Cuda::new(0).unwrap(), 20_000);
        assert_error(
            refused,
            ErrorKind::Overflow,
            &["--graph-memory host", "GraphMemory::Host"],
        );
        gives_the_batches_of_the_cpu(20_000);
        assert_eq!(count(c"registered_bytes"), 0);
    });
}

#[test]
#[ignore = "needs `cargo xtask emulate`"]
fn offsets_go_to_the_device_only_if_they_fit() {
    with_setting("EMULATOR_MEMORY", DEVICE_BYTES, || {
        for (nodes, pinned_offsets) in [(20_000, 0), (300_000, 300_001)] {
            let graph = graph(&on_host(), nodes).unwrap();
            assert_eq!(graph.pin().unwrap(), 0);
            assert_eq!(
                count(c"registered_bytes"),
                8 * (EDGES as u64 + pinned_offsets)
            );
        }
        gives_the_batches_of_the_cpu(300_000);
    });
}

#[test]
#[ignore = "needs a GPU or `cargo xtask emulate`"]
fn a_graph_in_host_memory_gives_the_batches_of_the_cpu() {
    gives_the_batches_of_the_cpu(20_000);
}

/// A graph of 1,000 nodes whose sources are a read-only mapping of `4 * edges` bytes.
fn of_a_file<B: Backend>(backend: &B, edges: usize) -> Graph<B, u32> {
    let offsets = Vec::from_iter((0..=1000).map(|node| (node * edges / 1000) as u64));
    let sources = mapped(&Vec::from_iter(
        (0..edges as u32).map(|edge| edge * 31 % 1000),
    ));
    let csr = Csr::new(&Cpu::new(), (1000, 1000), offsets, sources).unwrap();
    Graph::from_csr(backend, &csr).unwrap()
}

fn batch<B: Backend>(graph: &Graph<B, u32>) -> Result<Batch<u32>> {
    NeighborSampler::new(graph, [3, 3]).sample(&[1, 999])
}

fn copies_of_a_mapped_graph(bytes: usize) {
    let graph = of_a_file(&on_host(), 10_000);
    assert_eq!(
        contents(batch(&graph)),
        contents(batch(&of_a_file(&Cpu::new(), 10_000)))
    );
    assert_eq!(graph.pin().unwrap(), bytes);
}

#[test]
#[ignore = "needs `cargo xtask emulate`"]
fn a_mapped_graph_is_pinned_where_it_is() {
    with_settings(&[], || copies_of_a_mapped_graph(0));
}

#[test]
#[ignore = "needs `cargo xtask emulate`"]
fn a_mapped_graph_is_copied_if_the_gpu_cannot_pin_it() {
    with_setting("EMULATOR_PINS_READ_ONLY", "0", || {
        copies_of_a_mapped_graph(40_000)
    });
}

#[test]
#[ignore = "needs `cargo xtask emulate`"]
fn failing_to_pin_is_an_error_until_there_is_room() {
    with_setting("EMULATOR_PINNED_MEMORY", "1000000", || {
        let [first, second] = [0, 1].map(|_| of_a_file(&on_host(), 150_000));
        let expected = contents(batch(&first));
        assert_error(
            batch(&second),
            ErrorKind::Overflow,
            &["pinning the graph", "600000 bytes"],
        );
        drop(first);
        assert_eq!(contents(batch(&second)), expected);
    });
}
