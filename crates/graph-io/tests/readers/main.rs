//! The readers, on files that the tests write and on a few that other programs wrote.

mod arrays;
mod declared;
mod doubts;
mod edge_lists;
mod edge_values;
mod errors;
mod layouts;
mod matrices;
mod node_ids;
mod ogb;
mod parquet;
mod published;
mod seed_lists;
mod tables;

use std::io::Write;
use std::path::{Path, PathBuf};

use graph_core::Result;
use graph_core::parts::TimeValues;
use graph_core::weights::Reals;
use graph_io::{
    Destinations, EdgeTypes, GraphArrays, IdTable, Ids, ReadOptions, Reading, Spelling,
};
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
            "--bipartite" | "--bipartite=false" => options.bipartite = Some(flag == "--bipartite"),
            "--drop-unknown" => options.drop_unknown = true,
            "--separator" => options.separator = Some(value().trim_matches('"').into()),
            "--format" => options.format = Some(value().parse().unwrap()),
            "--columns" => {
                let entries = Vec::from_iter(value().split(','));
                let named = |entry: &&str| {
                    entry
                        .split_once('=')
                        .map(|(role, name)| (role.parse().unwrap(), name.into()))
                };
                options.column_names = entries.iter().map(named).collect();
                options.columns = entries.iter().map(|name| name.parse().ok()).collect();
            }
            _ => panic!("there is no flag {flag}"),
        }
    }
    options
}

/// A graph of one node type and one relation.
#[derive(Debug)]
struct OneRelation {
    num_nodes: usize,
    inferred_count: bool,
    id_table: Option<IdTable>,
    sources: Ids,
    destinations: Destinations,
    weights: Option<Reals>,
    times: Option<TimeValues>,
    edge_types: Option<EdgeTypes>,
    reading: Reading,
}

fn open_typed(path: impl AsRef<Path>, flags: &str) -> Result<GraphArrays> {
    graph_io::read_graph(path.as_ref(), &options(flags))
}

fn open(path: impl AsRef<Path>, flags: &str) -> Result<OneRelation> {
    let graph = open_typed(path, flags)?;
    let ([nodes], [edges]) = (
        graph.node_types.try_into().unwrap(),
        graph.relations.try_into().unwrap(),
    );
    Ok(OneRelation {
        num_nodes: nodes.count,
        inferred_count: nodes.inferred_count,
        id_table: nodes.id_table,
        sources: edges.sources,
        destinations: edges.destinations,
        weights: edges.weights,
        times: edges.times,
        edge_types: edges.edge_types,
        reading: graph.reading,
    })
}

/// A temporary folder with these files.
fn folder_of(files: &[(&str, impl AsRef<[u8]>)]) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (name, contents) in files {
        let path = folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, contents).unwrap();
    }
    folder
}

/// The node types with their counts, and then each relation's edges by the file's own ids, as in
/// `user 2, item 1; buys: a>7 b>7`.
fn outline(graph: &GraphArrays) -> String {
    let types = graph
        .node_types
        .iter()
        .map(|it| format!("{} {}", it.name, it.count));
    let relations = graph.relations.iter().map(|edges| {
        let [src, dst] = edges
            .ends
            .map(|end| graph.node_types[end].id_table.as_ref());
        let ends = edges.sources.iter().zip(edges.destinations.iter());
        let ends =
            ends.map(|(from, to)| format!(" {}>{}", id(src, from as u32), id(dst, to as u32)));
        format!("; {}:{}", edges.name, String::from_iter(ends))
    });
    Vec::from_iter(types).join(", ") + &String::from_iter(relations)
}

#[track_caller]
fn typed(contents: impl AsRef<[u8]>, flags: &str) -> String {
    outline(&with_file(contents, |path| open_typed(path, flags)).unwrap())
}

fn read(contents: impl AsRef<[u8]>, flags: &str) -> Result<OneRelation> {
    with_file(contents, |path| open(path, flags))
}

#[track_caller]
fn graph(contents: impl AsRef<[u8]>, flags: &str) -> OneRelation {
    let start = &contents.as_ref()[..contents.as_ref().len().min(200)];
    read(&contents, flags).unwrap_or_else(|error| panic!("{}: {error}", start.escape_ascii()))
}

fn narrow(ids: &Ids) -> Vec<u32> {
    match ids {
        Ids::U32(ids) => host(ids),
        Ids::U64(_) => panic!("a small graph has 64-bit ids"),
    }
}

fn pairs(graph: &OneRelation) -> Vec<(u32, u32)> {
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
fn spelled(graph: &OneRelation) -> String {
    let table = graph.id_table.as_ref();
    let edge = |(source, destination)| format!("{}>{}", id(table, source), id(table, destination));
    pairs(graph)
        .into_iter()
        .map(edge)
        .collect::<Vec<_>>()
        .join(" ")
}

fn weights(graph: &OneRelation) -> Vec<f64> {
    match graph.weights.as_ref().expect("weights were asked for") {
        Reals::F32(weights) => host(weights).into_iter().map(f64::from).collect(),
        Reals::F64(weights) => host(weights),
    }
}

fn whole_times(graph: &OneRelation) -> Vec<i64> {
    match &graph.times {
        Some(TimeValues::Whole(times)) => host(times),
        other => panic!("the times are {other:?}"),
    }
}

fn types(graph: &OneRelation) -> Vec<String> {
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
