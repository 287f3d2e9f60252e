//! Every operation gives the serial oracle's bytes, also at sizes that reach the parallel paths.

use backend_cpu::Cpu;
use graph_sampling::ops::{self, BlockOptions, CooGraph, EdgeTypes, RowOptions};
use graph_sampling::{Backend, Coo, Csr, Id, Result};
use test_support::graphs::{Edges, values_below};
use test_support::{Serial, assert_same, bits, from_bits, scaled};

test_support::on_every_backend!(
    small_inputs_give_the_oracles_bytes,
    large_inputs_give_the_oracles_bytes
);

/// The arrays of each result, under the name of its operation.
#[derive(Default)]
struct Results(Vec<(&'static str, Vec<u64>)>);

impl Results {
    fn add<const N: usize>(&mut self, name: &'static str, arrays: [Vec<u64>; N]) {
        self.0.extend(arrays.map(|array| (name, array)));
    }

    fn coo<I: Id>(&mut self, name: &'static str, coo: &Coo<I>) {
        let ids = coo.edge_ids().map(bits).unwrap_or_default();
        self.add(name, [bits(coo.rows()), bits(coo.columns()), ids]);
    }

    fn csr<I: Id>(&mut self, name: &'static str, csr: &Csr<I>) {
        let ids = csr.edge_ids().map(bits).unwrap_or_default();
        self.add(name, [bits(csr.offsets()), bits(csr.columns()), ids]);
    }

    fn assert_same(&self, oracle: &Self) {
        assert_eq!(self.0.len(), oracle.0.len());
        for ((name, actual), (_, due)) in self.0.iter().zip(&oracle.0) {
            assert_same(actual, due, name);
        }
    }
}

fn run_all<I: Id>(backend: &impl Backend, edges: &Edges) -> Result<Results> {
    let mut results = Results::default();
    let (nodes, len) = (edges.num_nodes, edges.num_edges());
    let (sources, destinations) = (
        from_bits::<I>(&edges.sources),
        from_bits(&edges.destinations),
    );
    let graph = CooGraph::from_edges(backend, nodes, &sources, &destinations)?;
    let coo = graph.edges().unwrap();

    let scattered = edges
        .sources
        .iter()
        .map(|id| id.wrapping_mul(0x9e37_79b9_7f4a_7c15));
    for ids in [sources.clone(), from_bits(&scattered.collect::<Vec<_>>())] {
        let unique = ops::unique(backend, ids)?;
        let counts = unique.counts(backend)?;
        results.add(
            "unique",
            [bits(unique.values()), bits(unique.inverse()), bits(&counts)],
        );
    }
    let seeds = ops::unique(backend, &destinations)?.values().clone();
    let it = ops::unique_and_compact(backend, sources, destinations, &seeds)?;
    results.add(
        "unique_and_compact",
        [bits(it.unique_ids()), bits(it.src()), bits(it.dst())],
    );
    for options in [
        BlockOptions::new().dst_nodes(seeds),
        BlockOptions::new().include_dst_in_src(false),
    ] {
        let block = ops::to_block(backend, &graph, &options)?;
        results.add(
            "to_block",
            [bits(block.src_nodes()?), bits(block.edge_ids()?)],
        );
        results.coo("to_block", block.graph().edges().unwrap());
    }

    let csr = &ops::coo_to_csr(backend, coo)?;
    results.csr("coo_to_csr", csr);
    let sorted = ops::csr_to_coo(backend, csr)?;
    results.coo("csr_to_coo", &sorted);
    results.csr("sorted coo_to_csr", &ops::coo_to_csr(backend, &sorted)?);
    let flipped = ops::transpose(backend, csr)?;
    results.csr("transpose", &flipped);
    let union = ops::disjoint_union(backend, [csr, &flipped])?;
    results.csr("disjoint_union", &union);
    let cuts = [0, nodes, 2 * nodes];
    results.csr(
        "partition",
        &ops::partition(backend, &union, &[0, len, 2 * len], &cuts, &cuts)?[1],
    );
    let batch = ops::batch_graphs(backend, [&graph, &graph])?;
    results.coo("batch", batch.graph().edges().unwrap());
    results.add("graph_numbers", [bits(&batch.graph_numbers(backend, 0)?)]);

    let labels = values_below(3, len, 1);
    let tagged = ops::sort_by_tag(backend, csr, &labels, 3)?;
    let (by_tag, offsets) = (tagged.matrix(), tagged.tag_offsets());
    results.csr("sort_by_tag", by_tag);
    results.add("sort_by_tag", [bits(offsets)]);
    let rows = &from_bits::<I>(&[vec![0, 1, 2], values_below(nodes, nodes, 2)].concat());
    let weights: Vec<_> = values_below(9, len, 3)
        .iter()
        .map(|&it| it as f32 / 7.0)
        .collect();
    let types = &EdgeTypes::new(labels, 3);
    for replace in [false, true] {
        let options = &RowOptions::new().seed(5).replace(replace);
        let weighted = &options.clone().weights(&weights);
        results.coo(
            "uniform",
            &ops::sample_rows(backend, csr, rows, 4, options)?,
        );
        results.coo(
            "weighted",
            &ops::sample_rows(backend, coo, rows, 4, weighted)?,
        );
        let picks = ops::sample_rows_by_type(backend, csr, rows, types, [2, 0, 1], weighted)?;
        results.coo("by type", &picks);
        let bias = &[0.1, 0.0, 3.0];
        let picks = ops::sample_rows_by_tag(backend, by_tag, rows, offsets, bias, 4, options)?;
        results.coo("by tag", &picks);
    }
    Ok(results)
}

fn compare<I: Id>(backend: &impl Backend, edges: &Edges) {
    let oracle = run_all::<I>(&Serial, edges).unwrap();
    run_all::<I>(backend, edges).unwrap().assert_same(&oracle);
}

fn small_inputs_give_the_oracles_bytes<B: Backend>(backend: &B) {
    for seed in 0..scaled(40, 2) {
        let edges = Edges::awkward(3 + seed, 23 * seed, seed as u64);
        compare::<u32>(backend, &edges);
        compare::<i64>(backend, &edges);
    }
}

fn large() -> Edges {
    Edges::awkward(scaled(30_000, 300), scaled(300_000, 3_000), 0)
}

fn large_inputs_give_the_oracles_bytes<B: Backend>(backend: &B) {
    compare::<i64>(backend, &large());
}

#[test]
fn threads_change_no_byte() {
    let (edges, cpu) = (large(), |threads| Cpu::with_threads(threads).unwrap());
    let oracle = run_all::<u32>(&Serial, &edges).unwrap();
    for threads in [1, 2, 8] {
        run_all::<u32>(&cpu(threads), &edges)
            .unwrap()
            .assert_same(&oracle);
    }
}
