//! The readers, on files that the tests write and on a few that other programs wrote.

mod arrays;
mod edge_lists;
mod edge_values;
mod errors;
mod matrices;
mod node_ids;
mod parquet;
mod published;
mod seed_lists;

use std::io::Write;
use std::path::{Path, PathBuf};

use graph_core::Result;
use graph_core::parts::TimeValues;
use graph_core::weights::Reals;
use graph_io::{Destinations, GraphArrays, IdTable, Ids, ReadOptions, Spelling};
use test_support::host;

/// The name of the file that [`with_file`] writes.
const NAME: &str = "input.dat";

/// The edges of most test files.
const EDGES: [(u32, u32); 3] = [(0, 12), (12, 3), (3, 3)];

fn with_file<T>(contents: impl AsRef<[u8]>, read: impl FnOnce(&Path) -> T) -> T {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join(NAME);
    std::fs::write(&path, contents).unwrap();
    read(&path)
}

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("tests/readers/fixtures")
        .join(name)
}

/// The options that these flags of the command stand for.
fn options(flags: &str) -> ReadOptions {
    let mut options = ReadOptions {
        spelling: Spelling::Flag,
        ..ReadOptions::default()
    };
    let mut words = flags.split_whitespace();
    while let Some(flag) = words.next() {
        let mut value = || words.next().unwrap();
        match flag {
            "--weighted" => options.weighted = Some(true),
            "--header" | "--header=false" => options.header = Some(flag == "--header"),
            "--named-ids" => options.named_ids = true,
            "--undirected" => options.undirected = true,
            "--skip-rows" => options.skip_rows = value().parse().unwrap(),
            "--num-nodes" => options.num_nodes = value().parse().ok(),
            "--columns" => {
                options.columns = value().split(',').map(|name| name.parse().ok()).collect()
            }
            _ => panic!("there is no flag {flag}"),
        }
    }
    options
}

fn open(path: impl AsRef<Path>, flags: &str) -> Result<GraphArrays> {
    graph_io::read_graph(path.as_ref(), &options(flags))
}

fn read(contents: impl AsRef<[u8]>, flags: &str) -> Result<GraphArrays> {
    with_file(contents, |path| open(path, flags))
}

#[track_caller]
fn graph(contents: impl AsRef<[u8]>, flags: &str) -> GraphArrays {
    let start = &contents.as_ref()[..contents.as_ref().len().min(200)];
    read(&contents, flags).unwrap_or_else(|error| panic!("{}: {error}", start.escape_ascii()))
}

fn narrow(ids: &Ids) -> Vec<u32> {
    match ids {
        Ids::U32(ids) => host(ids),
        Ids::U64(_) => panic!("a small graph has 64-bit ids"),
    }
}

fn pairs(graph: &GraphArrays) -> Vec<(u32, u32)> {
    let destinations = match &graph.destinations {
        Destinations::Listed(destinations) => narrow(destinations),
        Destinations::Grouped(offsets) => {
            assert_eq!(offsets.len(), graph.num_nodes + 1);
            let offsets = host(offsets);
            let rows = (0..).zip(offsets.array_windows());
            rows.flat_map(|(row, &[start, end])| (start..end).map(move |_| row))
                .collect()
        }
    };
    assert_eq!(graph.sources.count(), destinations.len());
    narrow(&graph.sources)
        .into_iter()
        .zip(destinations)
        .collect()
}

/// The id that `number` stands for.
fn id(table: Option<&IdTable>, number: u32) -> String {
    table.map_or(number.to_string(), |table| {
        table.get(number as usize).unwrap().into_owned()
    })
}

/// The edges by the file's own ids, as in `a>b b>c`.
fn spelled(graph: &GraphArrays) -> String {
    let table = graph.id_table.as_ref();
    let edge = |(source, destination)| format!("{}>{}", id(table, source), id(table, destination));
    pairs(graph)
        .into_iter()
        .map(edge)
        .collect::<Vec<_>>()
        .join(" ")
}

fn weights(graph: &GraphArrays) -> Vec<f64> {
    match graph.weights.as_ref().expect("weights were asked for") {
        Reals::F32(weights) => host(weights).into_iter().map(f64::from).collect(),
        Reals::F64(weights) => host(weights),
    }
}

fn whole_times(graph: &GraphArrays) -> Vec<i64> {
    match &graph.times {
        Some(TimeValues::Whole(times)) => host(times),
        other => panic!("the times are {other:?}"),
    }
}

fn types(graph: &GraphArrays) -> Vec<String> {
    let types = graph.edge_types.as_ref().expect("a column has types");
    host(&types.types)
        .into_iter()
        .map(|number| id(types.names.as_ref(), number))
        .collect()
}

fn gzip(contents: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(contents.as_ref()).unwrap();
    encoder.finish().unwrap()
}
