//! The readers, on files that the tests write.

mod arrays;
mod edge_lists;
mod seed_lists;

use std::io::Write;
use std::path::Path;

use graph_core::Result;
use graph_io::{Destinations, GraphArrays, Ids, ReadOptions, Weights};
use test_support::host;

/// The name of the file that [`with_file`] writes.
const NAME: &str = "input.dat";

fn with_file<T>(contents: impl AsRef<[u8]>, read: impl FnOnce(&Path) -> T) -> T {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join(NAME);
    std::fs::write(&path, contents).unwrap();
    read(&path)
}

fn read(contents: impl AsRef<[u8]>, weighted: bool) -> Result<GraphArrays> {
    with_file(contents, |path| {
        graph_io::read_graph(
            path,
            &ReadOptions {
                weighted: Some(weighted),
                ..Default::default()
            },
        )
    })
}

fn narrow(ids: &Ids) -> Vec<u32> {
    match ids {
        Ids::U32(ids) => host(ids),
        Ids::U64(_) => panic!("a small graph has 64-bit ids"),
    }
}

fn pairs(graph: &GraphArrays) -> Vec<(u32, u32)> {
    let Destinations::Listed(destinations) = &graph.destinations else {
        panic!("a list was read as compressed rows");
    };
    assert_eq!(graph.sources.count(), destinations.count());
    narrow(&graph.sources)
        .into_iter()
        .zip(narrow(destinations))
        .collect()
}

fn weights(graph: &GraphArrays) -> Vec<f64> {
    match graph.weights.as_ref().expect("weights were asked for") {
        Weights::F32(weights) => host(weights).into_iter().map(f64::from).collect(),
        Weights::F64(weights) => host(weights),
    }
}

fn gzip(contents: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(contents.as_ref()).unwrap();
    encoder.finish().unwrap()
}
