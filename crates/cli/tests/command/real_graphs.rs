//! Published graphs, which are not part of the repository. `GRAPH_SAMPLING_DATA` names their folder.

use std::fs::{self, File};
use std::io;
use std::path::Path;

use crate::checker::{Checker, Run};
use crate::scratch::Scratch;

fn read_edge_index(path: &Path) -> Vec<(i64, i64)> {
    let ids: Vec<i64> = npyz::NpyFile::new(File::open(path).unwrap())
        .unwrap()
        .into_vec()
        .unwrap();
    let (sources, destinations) = ids.split_at(ids.len() / 2);
    sources
        .iter()
        .copied()
        .zip(destinations.iter().copied())
        .collect()
}

fn read_packed_text(path: &Path) -> Vec<(i64, i64)> {
    let text = io::read_to_string(flate2::read::GzDecoder::new(File::open(path).unwrap())).unwrap();
    let edge = |line: &str| {
        let (source, destination) = line.split_once('\t').unwrap();
        (source.parse().unwrap(), destination.parse().unwrap())
    };
    text.lines()
        .filter(|line| !line.starts_with('#'))
        .map(edge)
        .collect()
}

/// Checks the published counts, and then the batches of about 3,000 evenly spread seeds.
fn check(name: &str, read: fn(&Path) -> Vec<(i64, i64)>, [nodes, edges, max_in_degree]: [i64; 3]) {
    let Some(path) = test_support::real_data(name) else {
        return;
    };
    let scratch = Scratch::new();
    fs::copy(&path, scratch.path("graph")).unwrap_or_else(|error| panic!("{path:?}: {error}"));
    assert_eq!(scratch.counts("graph"), [nodes, edges, max_in_degree]);

    let seeds: Vec<i64> = (0..nodes).step_by(1 + nodes as usize / 3000).collect();
    scratch.write("seeds.npy", test_support::npy::list("<i8", &seeds));
    let checker = Checker::new(read(&path), |_| true);
    for subgraph in [false, true] {
        let run = Run {
            fanouts: &[15, 10, 5],
            batch_size: 1024,
            subgraph,
            replace: false,
        };
        assert_eq!(
            checker.sample(&scratch, "graph --seeds seeds.npy", run, seeds.len()),
            seeds
        );
    }
}

#[test]
fn cora() {
    check("cora/edge_index.npy", read_edge_index, [2708, 10_556, 168]);
}

#[test]
fn slashdot() {
    check(
        "slashdot0902/soc-Slashdot0902.txt.gz",
        read_packed_text,
        [82_168, 948_464, 2553],
    );
}

#[test]
fn cnr_2000() {
    check(
        "cnr-2000/cnr-2000.edges.txt.gz",
        read_packed_text,
        [325_557, 3_216_152, 18_235],
    );
}
