//! Feature tables that stay in host memory, and their cache.

use backend_cpu::Cpu;
use backend_cuda::Cuda;
use graph_core::{Cores, MemoryOps, Pinning};
use graph_sampling::{
    Backend, Buffer, ErrorKind, FeatureAccess, FeaturePath, Features, Graph, NeighborSampler,
    Reduction,
};
use test_support::{assert_error, host};

use crate::{count, mapped, with_setting, with_settings};

const NODES: usize = 320;
const INDEX_BYTES: usize = NODES / 4;

/// Node `n` has `n % 16` outgoing edges.
fn graph<B: Backend>(backend: &B) -> Graph<B, u32> {
    let nodes = 0..NODES as u32;
    let sources = Vec::from_iter(nodes.flat_map(|node| (0..node % 16).map(move |_| node)));
    let destinations = Vec::from_iter((0..sources.len()).map(|edge| (edge * 7 % NODES) as u32));
    Graph::from_edges(backend, NODES, sources, destinations).unwrap()
}

fn with_x<B: Backend>(backend: &B, table: Features) -> Graph<B, u32> {
    graph(backend).with_node_features("x", table).unwrap()
}

fn access<B: Backend>(graph: &Graph<B, u32>) -> FeatureAccess {
    let nodes = graph.node_types().next().unwrap();
    nodes.feature_tables().next().unwrap().1.access()
}

fn floats(width: usize) -> Vec<f32> {
    Vec::from_iter((0..NODES * width).map(|at| (at as f32).sin()))
}

/// The gathered rows and the reduced ones.
fn rows_and_means<B: Backend>(graph: &Graph<B, u32>) -> (Vec<f32>, Vec<f32>) {
    let sampler = NeighborSampler::new(graph, [3, 9]).reduce_last_hop("x", Reduction::Mean);
    let batch = sampler.unwrap().sample(&[0, 5, 319, 77]).unwrap();
    let tables = [batch.node_features("x"), batch.relations()[0].reduced()];
    tables
        .map(|it| host(&it.unwrap().values::<f32>().unwrap()))
        .into()
}

#[test]
#[ignore = "needs a GPU or `cargo xtask emulate`"]
fn rows_of_any_size_and_alignment_are_read_in_place() {
    let gpu = Cuda::new(0).unwrap();
    let seeds = Vec::from_iter((0..NODES as u32).rev().step_by(3).chain([0]));
    for (row_bytes, skipped) in [1, 6, 24, 127, 128, 130, 132, 136, 400, 1024]
        .into_iter()
        .flat_map(|it| [(it, 0), (it, 16), (it, 5)])
    {
        let bytes = Vec::from_iter((0..skipped + NODES * row_bytes).map(|at| (at % 251) as u8));
        let values = Buffer::from(bytes.clone()).slice(skipped..bytes.len());
        let graph = with_x(&gpu, Features::new(values.unwrap(), row_bytes).unwrap());
        let rows = seeds
            .iter()
            .map(|&it| &bytes[skipped + it as usize * row_bytes..][..row_bytes]);
        let expected = Vec::from_iter(rows).concat();
        for graph in [
            graph
                .with_feature_cache(INDEX_BYTES + 100 * row_bytes)
                .unwrap(),
            graph,
        ] {
            let batch = NeighborSampler::new(&graph, [0]).sample(&seeds).unwrap();
            let found = host(&batch.node_features("x").unwrap().values::<u8>().unwrap());
            assert!(found == expected, "{row_bytes} bytes, {skipped} in");
            assert_eq!(access(&graph).path, FeaturePath::InPlace);
        }
    }
}

#[test]
#[ignore = "needs a GPU or `cargo xtask emulate`"]
fn the_cache_has_the_nodes_with_most_edges_and_counts_its_hits() {
    let table = Features::new(floats(33), 33).unwrap();
    let plain = with_x(&Cuda::new(0).unwrap(), table.clone());
    // There is room for the 40 nodes of degree 14 and 15, and for the first 3 of degree 13.
    let cached = plain
        .with_feature_cache(INDEX_BYTES + 44 * 132 - 1)
        .unwrap();
    let sample = |seeds: &[u32]| NeighborSampler::new(&cached, [0]).sample(seeds).unwrap();
    sample(&[15, 318, 13, 45]);
    sample(&[0, 12, 61, 319]);
    let found = access(&cached);
    assert_eq!((found.cached_rows, found.hits, found.lookups), (43, 5, 8));
    assert_eq!(found.hit_rate(), Some(5.0 / 8.0));
    assert_eq!((access(&plain).cached_rows, access(&plain).lookups), (0, 0));

    let on_cpu = with_x(&Cpu::new(), table)
        .with_feature_cache(1 << 20)
        .unwrap();
    assert_eq!(
        (access(&on_cpu).path, access(&on_cpu).cached_rows),
        (FeaturePath::Local, 0)
    );
    let nodes = plain.node_type("node").unwrap();
    let whole = nodes.with_feature_cache("x", usize::MAX).unwrap();
    for graph in [&plain, &cached, &whole] {
        assert_eq!(rows_and_means(graph), rows_and_means(&on_cpu));
    }
    assert_eq!(
        (access(&whole).cached_rows, access(&whole).hit_rate()),
        (NODES, Some(1.0))
    );
    assert_error(
        nodes.with_feature_cache("y", 9),
        ErrorKind::NotListed,
        &["\"y\""],
    );
}

#[test]
#[ignore = "needs `cargo xtask emulate`"]
fn a_table_that_cannot_be_pinned_is_staged() {
    with_setting("EMULATOR_PINS_READ_ONLY", "0", || {
        let table = Features::new(mapped(&floats(40)), 40).unwrap();
        let expected = rows_and_means(&with_x(&Cpu::new(), table.clone()));
        let graph = with_x(&Cuda::new(0).unwrap(), table);
        for bytes in [0, 20_000, 1 << 20] {
            let graph = graph.with_feature_cache(bytes).unwrap();
            assert_eq!(rows_and_means(&graph), expected);
            let found = access(&graph);
            assert_eq!(
                (found.path, found.hits > 0),
                (FeaturePath::Staged, bytes > 0)
            );
            assert!(found.reason.unwrap().contains("read-only mapping"));
        }
    });
}

#[test]
#[ignore = "needs a GPU or `cargo xtask emulate`"]
fn staged_rows_come_in_several_parts() {
    let (width, rows) = (1 << 18, Vec::from_iter((0..35u32).map(|at| at % 3)));
    let table = Features::new(Vec::from_iter(0..3 * width as u32), width).unwrap();
    let [cpu, gpu] = [
        table.select_rows(&Cpu::new(), &rows),
        table.select_rows(&Cuda::new(0).unwrap(), &rows),
    ]
    .map(|it| host(&it.unwrap().values::<u32>().unwrap()));
    assert!(cpu == gpu);
}

#[test]
#[ignore = "needs `cargo xtask emulate`"]
fn graphs_share_a_registration_and_the_last_one_ends_it() {
    with_settings(&[], || {
        let values = Buffer::from(floats(10));
        let table = |range| Features::new(values.slice(range).unwrap(), 4).unwrap();
        let [gpu, other] = [0, 0].map(|it| Cuda::new(it).unwrap());
        let whole = with_x(
            &gpu,
            Features::new(values.slice(0..1600).unwrap(), 5).unwrap(),
        );
        let (inside, across) = (
            with_x(&other, table(8..1288)),
            with_x(&gpu, table(800..2080)),
        );
        assert_eq!(count(c"registered_bytes"), 6400);
        assert!(access(&across).reason.unwrap().contains("overlaps"));
        drop(whole);
        assert_eq!(access(&inside).path, FeaturePath::InPlace);
        for (graph, range) in [(inside, 8..1288), (across, 800..2080)] {
            assert_eq!(
                rows_and_means(&graph),
                rows_and_means(&with_x(&Cpu::new(), table(range)))
            );
        }
        assert_eq!(count(c"registered_bytes"), 0);
    });
}

#[test]
#[ignore = "needs `cargo xtask emulate`"]
fn a_table_beyond_the_limit_of_pinned_memory_is_staged() {
    with_setting("EMULATOR_PINNED_MEMORY", "1000000", || {
        let table = Features::new(floats(1000), 1000).unwrap();
        let gpu = Cuda::new(0).unwrap();
        let copy = gpu
            .queue(Cores::One)
            .unwrap()
            .pin(table.bytes(), Pinning::Copy);
        assert_error(
            copy,
            ErrorKind::Overflow,
            &["pinned host memory", "1280000"],
        );

        let graph = with_x(&gpu, table);
        assert!(
            access(&graph)
                .reason
                .unwrap()
                .contains("pinned host memory")
        );
        let sampler = NeighborSampler::new(&graph, [0]);
        let all = Vec::from_iter(0..NODES as u32);
        assert_error(
            sampler.sample(&all),
            ErrorKind::Overflow,
            &["pinned host memory"],
        );
        let rows = sampler
            .sample(&[1])
            .unwrap()
            .node_features("x")
            .unwrap()
            .values::<f32>();
        assert_eq!(host(&rows.unwrap()), floats(1000)[1000..2000]);
    });
}

#[test]
#[ignore = "needs `cargo xtask emulate`"]
fn a_cache_takes_no_more_than_its_size_and_may_not_fit() {
    with_setting("EMULATOR_MEMORY", "9000000", || {
        let gpu = Cuda::new(0).unwrap();
        let graph = with_x(&gpu, Features::new(floats(8192), 8192).unwrap());
        let refused = graph.with_feature_cache(10 << 20);
        assert_error(
            refused,
            ErrorKind::Overflow,
            &["out of device memory", "cache smaller"],
        );
        gpu.empty_cache().unwrap();
        let before = count(c"live_bytes");
        let cached = graph.with_feature_cache(1_100_000).unwrap();
        gpu.empty_cache().unwrap();
        assert_eq!(access(&cached).cached_rows, 33);
        assert!(count(c"live_bytes") - before <= 1_100_000);
        assert_eq!(rows_and_means(&cached), rows_and_means(&graph));
    });
}
