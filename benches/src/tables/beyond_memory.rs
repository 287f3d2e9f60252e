//! Sampling and gathering from a mapped store that is larger than the machine's memory.

use std::time::Instant;

use anyhow::{Result, ensure};
use graph_core::host::{self, HostMemory};
use graph_sampling::io::{GraphReader, StoreWriter};
use graph_sampling::{Batch, Buffer, Cpu, ErrorKind, Features, Graph, NeighborSampler};

use crate::report::{Table, figure};
use crate::run::Run;

const ROW: &str = "store/beyond-memory";
/// The number of feature tables. They are overlapping views of one array, where table `t` starts at
/// row `t`, so writing them all takes only the memory of one.
const TABLES: usize = 8;
const FANOUTS: [usize; 2] = [10, 5];
const BATCH_SIZE: usize = 128;
const BATCHES: usize = 32;

/// The element at `position` in that array. The factor is odd, so 2^32 positions all differ.
fn value(position: usize) -> u32 {
    (position as u32).wrapping_mul(0x9e37_79b1)
}

/// Prints the row `store/beyond-memory`, if `--beyond-memory` asks for it.
pub fn print(run: &Run, cpu: &Cpu) -> Result<()> {
    if !(run.options.beyond_memory && run.wants(ROW)) {
        return Ok(());
    }
    let (memory, nodes) = (host::memory(), run.dataset.num_nodes());
    let wanted = if run.options.quick {
        1 << 20
    } else {
        memory + memory / 8
    };
    let width = wanted.div_ceil(TABLES * nodes * size_of::<u32>());
    std::fs::create_dir_all(&run.options.cache)?;
    let scratch = tempfile::tempdir_in(&run.options.cache)?;
    let path = scratch.path().join("store");

    let graph = with_tables(run.dataset.graph(cpu)?, width)?;
    let began = Instant::now();
    let bytes = StoreWriter::new(&path).write(&graph)?;
    let write_seconds = began.elapsed().as_secs_f64();
    drop(graph);
    let refusal = GraphReader::new()
        .read(&path)
        .err()
        .map(|error| error.kind());
    ensure!(
        run.options.quick || refusal == Some(ErrorKind::Overflow),
        "reading the store without a mapping was not refused"
    );

    let began = Instant::now();
    let mapped: Graph<_, i32> = GraphReader::new().mmap(true).read(&path)?.into_graph(cpu)?;
    let map_seconds = began.elapsed().as_secs_f64();

    let loader = |graph| {
        let sampler = NeighborSampler::new(graph, FANOUTS);
        sampler.loader(&run.dataset.seeds).batch_size(BATCH_SIZE)
    };
    let in_memory = run.dataset.graph(cpu)?;
    let expected = loader(&in_memory)
        .epoch(0)
        .take(BATCHES)
        .collect::<Result<Vec<_>, _>>()?;
    let (began, mut rows) = (Instant::now(), 0);
    for (batch, expected) in loader(&mapped).epoch(0).take(BATCHES).zip(&expected) {
        rows += check(&batch?, expected, width)?;
    }
    let milliseconds = began.elapsed().as_secs_f64() * 1e3 / expected.len() as f64;
    Table::new(
        "A store larger than memory",
        [
            "Row",
            "Memory, GB",
            "Store, GB",
            "Seconds to write",
            "Seconds to map",
            "ms a batch",
            "Rows checked",
        ],
    )
    .row([
        &ROW,
        &figure(memory as f64 / 1e9),
        &figure(bytes as f64 / 1e9),
        &figure(write_seconds),
        &figure(map_seconds),
        &figure(milliseconds),
        &rows,
    ]);
    Ok(())
}

fn with_tables(mut graph: Graph<Cpu, i32>, width: usize) -> Result<Graph<Cpu, i32>> {
    let nodes = graph.num_nodes();
    let mut values = HostMemory::zeroed((nodes + TABLES) * width)?;
    for (position, to) in values.iter_mut().enumerate() {
        *to = value(position);
    }
    let values = Buffer::from(values);
    for table in 0..TABLES {
        let rows = values.slice(table * width..(table + nodes) * width)?;
        graph = graph.with_node_features(&table.to_string(), Features::new(rows, width)?)?;
    }
    Ok(graph)
}

/// Checks the batch's nodes, edges and feature values. Returns the number of feature rows.
fn check(batch: &Batch<i32>, expected: &Batch<i32>, width: usize) -> Result<usize> {
    let nodes = batch.nodes().to_host()?;
    ensure!(
        nodes == expected.nodes().to_host()?
            && batch.edge_ids().to_host()? == expected.edge_ids().to_host()?,
        "the mapped graph and the graph in memory give different batches"
    );
    for table in 0..TABLES {
        let row =
            |&node: &i32| (table + node as usize) * width..(table + node as usize + 1) * width;
        let values = batch.node_features(&table.to_string())?.values::<u32>()?;
        ensure!(
            nodes
                .iter()
                .flat_map(row)
                .map(value)
                .eq(values.to_host()?.iter().copied()),
            "table {table} has wrong rows"
        );
    }
    Ok(TABLES * nodes.len())
}
