//! Tables of every element type and home, gathered by the workers.

use std::io::Write;

use graph_sampling::{
    Backend, Batch, Buffer, Element, Features, Graph, Loader, NeighborSampler, NodeSeeds,
};
use half::{bf16, f16};
use memmap2::Mmap;
use test_support::graphs::{Edges, values_below};
use test_support::{assert_same, bits, from_bits, host, on_every_backend, scaled};

on_every_backend!(
    every_element_type_from_every_home,
    rows_stay_valid_while_they_are_held,
    a_table_is_shared_and_replaced_by_name,
);

const ROWS: usize = 300;

/// A loader over as many nodes, edges and seeds as `table` has rows, which all share it.
fn loader<B: Backend>(backend: &B, table: &Features) -> Loader<B, u32> {
    let edges = Edges::random(ROWS, ROWS, 1);
    let graph = Graph::from_edges(
        backend,
        ROWS,
        from_bits(&edges.sources),
        from_bits(&edges.destinations),
    );
    let graph = graph
        .unwrap()
        .with_node_features("x", table.clone())
        .unwrap();
    let sampler = NeighborSampler::new(
        &graph.with_edge_features("x", table.clone()).unwrap(),
        [3, 3],
    );
    let seeds = NodeSeeds::new(Vec::from_iter((0..ROWS as u32).rev())).labels(table.clone());
    sampler.node_loader(seeds).unwrap().shuffle(true)
}

/// The tables of a batch, each with the rows that it must have.
fn gathered(batch: &Batch<u32>) -> [(Features, Vec<u64>); 3] {
    let inputs = batch.inputs().iter().map(|&input| input as u64).collect();
    let tables = [
        (
            batch.node_features("x").unwrap().clone(),
            bits(batch.nodes()),
        ),
        (
            batch.edge_features("x").unwrap().clone(),
            host(batch.edge_ids()),
        ),
        (batch.labels().unwrap().clone(), inputs),
    ];
    for (table, rows) in &tables {
        assert_eq!(table.num_rows(), rows.len());
        assert_eq!(table.location(), batch.nodes().location());
    }
    tables
}

/// Compares bytes, so that NaNs count too.
fn bytes_of<T: Element>(table: &Features) -> Vec<u8> {
    bytemuck::cast_slice(&host(&table.values::<T>().unwrap())).to_vec()
}

fn assert_rows(actual: &[u8], table: &[u8], rows: &[u64]) {
    let table = Vec::from_iter(table.chunks(table.len() / ROWS));
    let expected = Vec::from_iter(rows.iter().map(|&row| table[row as usize])).concat();
    assert_same(actual, &expected, "the gathered rows");
}

/// A file's bytes after a header, as a `.npy` file has them.
struct Mapped<T>(Mmap, fn(&[u8]) -> &[T]);

impl<T> AsRef<[T]> for Mapped<T> {
    fn as_ref(&self) -> &[T] {
        self.1(&self.0[size_of::<T>()..])
    }
}

#[allow(unsafe_code)]
fn map(header: usize, bytes: &[u8]) -> Mmap {
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(&[&vec![0; header], bytes].concat()).unwrap();
    // SAFETY: the file has no name, so nothing else can change it.
    unsafe { Mmap::map(&file) }.unwrap()
}

/// A table's bytes, the table in memory and in a memory map, and how to read a gathered one.
type Tables = (Vec<u8>, [Features; 2], fn(&Features) -> Vec<u8>);

fn tables<T: Element + bytemuck::CheckedBitPattern>(width: usize, byte_values: usize) -> Tables {
    let bytes = from_bits::<u8>(&values_below(byte_values, ROWS * width * size_of::<T>(), 2));
    let mapped = Mapped::<T>(map(size_of::<T>(), &bytes), bytemuck::checked::cast_slice);
    let homes = [
        Buffer::from(mapped.as_ref().to_vec()),
        Buffer::from_owner(mapped),
    ];
    (
        bytes,
        homes.map(|values| Features::new(values, width).unwrap()),
        bytes_of::<T>,
    )
}

fn every_element_type_from_every_home<B: Backend>(backend: &B) {
    for (bytes, [in_memory, mapped], read) in [
        tables::<bool>(5, 2),
        tables::<u8>(1, 256),
        tables::<i8>(33, 256),
        tables::<u16>(1, 256),
        tables::<i16>(8, 256),
        tables::<f16>(7, 256),
        tables::<bf16>(64, 256),
        tables::<u32>(2, 256),
        tables::<i32>(1, 256),
        tables::<f32>(100, 256),
        tables::<u64>(3, 256),
        tables::<i64>(1, 256),
        tables::<f64>(2, 256),
    ] {
        for table in [mapped.upload(backend).unwrap(), in_memory, mapped] {
            let loader = loader(backend, &table).batch_size(scaled(70, 7));
            for batch in loader.epoch(0).take(scaled(5, 1)) {
                for (gathered, rows) in gathered(&batch.unwrap()) {
                    assert_eq!(gathered.width(), table.width());
                    assert_rows(&read(&gathered), &bytes, &rows);
                }
            }
        }
    }
}

fn rows_stay_valid_while_they_are_held<B: Backend>(backend: &B) {
    let (bytes, [_, mapped], read) = tables::<f32>(100, 256);
    let mut held = Vec::new();
    for table in [mapped.upload(backend).unwrap(), mapped] {
        let loader = loader(backend, &table).batch_size(30).workers(3);
        // The dropped batches' memory is reused around the held ones.
        for epoch in 0..scaled(20, 2) {
            let batches = loader.epoch(epoch).map(|batch| gathered(&batch.unwrap()));
            held.extend(batches.step_by(7).flatten());
        }
    }
    assert!(!held.is_empty());
    for (gathered, rows) in held {
        assert_rows(&read(&gathered), &bytes, &rows);
    }
}

fn a_table_is_shared_and_replaced_by_name<B: Backend>(backend: &B) {
    let values = Buffer::from([1u8, 2]);
    let table = Features::new(&values, 1).unwrap();
    let shared = table.values::<u8>().unwrap();
    assert!(std::ptr::eq(
        shared.as_slice().unwrap(),
        values.as_slice().unwrap()
    ));

    let graph = Graph::from_edges(backend, 2, [1u32], [0]).unwrap();
    let graph = graph.with_node_features("x", table.clone()).unwrap();
    let graph = graph.with_node_features("y", table).unwrap();
    let other = Features::new([7u8, 8], 1).unwrap();
    let replaced = graph.with_node_features("x", other).unwrap();
    for (graph, expected) in [(graph, [[1, 2], [1, 2]]), (replaced, [[7, 8], [1, 2]])] {
        let batch = NeighborSampler::new(&graph, [1]).sample(&[0]).unwrap();
        let tables = ["x", "y"].map(|name| bytes_of::<u8>(batch.node_features(name).unwrap()));
        assert_eq!(tables, expected);
        let names = batch.node_types()[0].feature_tables().map(|(name, _)| name);
        assert!(names.eq(["x", "y"]));
    }
}
