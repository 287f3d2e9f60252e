//! Matrix Market files and SciPy's archives.

use std::io::{Cursor, Write};

use graph_core::ErrorKind::{BadOption, BadWeight, Format, OutOfRange, Overflow, Shape};
use test_support::{assert_error, npy};

use crate::{EDGES, NAME, fixture, graph, gzip, open, pairs, read, spelled, weights};

fn market(kind: &str, body: &str) -> String {
    format!("%%MatrixMarket matrix coordinate {kind}\n{body}")
}

#[test]
fn an_entry_is_an_edge_from_its_row_to_its_column() {
    let general = market(
        "real general",
        "% sizes\n\n 5 5 3\n1 2 0.5\n3\t1  0\r\n1 2 2E0",
    );
    for file in [
        general.clone().into_bytes(),
        gzip(format!("\u{feff}{}", general.to_uppercase())),
    ] {
        let graph = graph(file, "--weighted");
        assert_eq!(
            (graph.num_nodes, spelled(&graph).as_str()),
            (5, "0>1 2>0 0>1")
        );
        assert_eq!(weights(&graph), [0.5, 0.0, 2.0]);
    }
    for (kind, body, flags) in [
        ("pattern symmetric", "3 3 2\n3 1\n2 2\n", ""),
        ("pattern symmetric", "3 3 2\n3 1\n2 2\n", "--undirected"),
        (
            "pattern general",
            "3 2 2\n3 1\n2 2\n",
            "--undirected --num-nodes 3",
        ),
        ("integer skew-symmetric", "3 3 2\n3 1 -4\n2 2 0\n", ""),
        ("complex hermitian", "3 3 2\n3 1 1 -1\n2 2 1 0\n", ""),
    ] {
        assert_eq!(
            spelled(&graph(market(kind, body), flags)),
            "2>0 1>1 0>2",
            "{kind}"
        );
    }
}

#[test]
fn a_bad_matrix_market_file_is_an_error_that_names_the_line() {
    let long = format!("2 2 70000\n{}", "1 2\n".repeat(70_001));
    for (banner, body, flags, kind, words) in [
        ("pattern general", "", "", Format, ["line 1", "no sizes"]),
        (
            "pattern general",
            "2 2\n",
            "",
            Format,
            ["line 2", "entries"],
        ),
        (
            "pattern general",
            "2 2 2\n1 1\n",
            "",
            Format,
            ["line 2", "truncated"],
        ),
        (
            "pattern general",
            &long,
            "",
            Format,
            ["line 70003", "more than the 70000"],
        ),
        (
            "pattern general",
            "2 2 1\n0 1\n",
            "",
            OutOfRange,
            ["line 3", "1 to 2"],
        ),
        (
            "pattern general",
            "2 2 1\n1 3\n",
            "",
            OutOfRange,
            ["line 3", "column \"3\""],
        ),
        (
            "pattern general",
            "2 3 0\n",
            "",
            Shape,
            ["2 by 3", "--num-nodes 3"],
        ),
        (
            "pattern general",
            "3 3 0\n",
            "--num-nodes 2",
            OutOfRange,
            ["line 2", "only 2"],
        ),
        (
            "pattern general",
            "100000000 100000000 0\n",
            "",
            Overflow,
            ["line 2", "--num-nodes"],
        ),
        (
            "pattern general",
            "2 2 1000000000000000\n",
            "",
            Overflow,
            ["line 2", "1000000000000000 edges"],
        ),
        (
            "pattern general",
            "2 2 0\n",
            "--weighted",
            Format,
            ["line 1", "no weights"],
        ),
        (
            "pattern general",
            "2 2 0\n",
            "--skip-rows 1",
            BadOption,
            ["--skip-rows", "Matrix Market"],
        ),
        (
            "real general",
            "2 2 1\n1 1\n",
            "",
            Format,
            ["line 3", "3 numbers"],
        ),
        ("real upper", "2 2 0\n", "", Format, ["line 1", "banner"]),
        (
            "real skew-symmetric",
            "2 2 1\n2 1 4\n",
            "--weighted",
            BadWeight,
            ["line 3", "-4"],
        ),
    ] {
        assert_error(
            read(market(banner, body), flags),
            kind,
            &[NAME, words[0], words[1]],
        );
    }
    assert_error(
        read("%%MatrixMarket matrix array real general\n1 1\n1\n", ""),
        Format,
        &["dense"],
    );
    assert_error(
        read("%%Matrix matrix coordinate real general\n4 4 0\n", ""),
        Format,
        &["banner"],
    );
}

#[test]
fn scipys_archives_keep_their_order_and_their_zeros() {
    for (name, edges, values) in [
        ("coo.npz", "0>12 12>3 3>3", [0.5, 0.0, 2.0]),
        ("csr.npz", "0>12 3>3 12>3", [0.5, 2.0, 0.0]),
        ("csc.npz", "3>3 12>3 0>12", [2.0, 0.0, 0.5]),
    ] {
        for (flags, nodes) in [("--weighted", 13), ("--weighted --num-nodes 20", 20)] {
            let graph = open(fixture(name), flags).unwrap();
            assert_eq!((graph.num_nodes, spelled(&graph).as_str()), (nodes, edges));
            assert_eq!(weights(&graph), values);
        }
    }
    assert_eq!(pairs(&open(fixture("arrays.npz"), "").unwrap()), EDGES);
}

fn archive(members: &[(&str, Vec<u8>)]) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    let stored =
        zip::write::SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored);
    for (name, contents) in members {
        zip.start_file(*name, stored).unwrap();
        zip.write_all(contents).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

#[test]
fn a_bad_archive_is_an_error_that_names_the_array() {
    let list = |values| npy::list("<i8", values);
    let format = |name: &str| npy::raw("|S3", "()", false, name.as_bytes());
    let matrix = |name, contents| {
        let mut members = vec![
            ("format.npy", format("csr")),
            ("shape.npy", list(&[2, 2])),
            ("indptr.npy", list(&[0, 1, 1])),
            ("indices.npy", list(&[1])),
            ("data.npy", list(&[77])),
        ];
        members.retain(|&(other, _)| other != name);
        members.push((name, contents));
        archive(&members)
    };
    let good = matrix("data.npy", list(&[77]));
    assert_eq!(weights(&graph(&good, "--weighted")), [77.0]);
    let mut changed = good.clone();
    changed[good
        .windows(3)
        .position(|bytes| bytes == [b'\n', 77, 0])
        .unwrap()
        + 1] = 78;
    let (edges, pickle) = (
        npy::edge_index("<i8", &[0], &[1]),
        npy::raw("|O", "(1,)", false, b"."),
    );
    for (file, kind, words) in [
        (
            matrix("format.npy", format("dia")),
            Format,
            ["dia", "tocsr"],
        ),
        (
            matrix("format.npy", format("coo")),
            Format,
            ["row.npy", "lacks"],
        ),
        (
            matrix("shape.npy", list(&[2, 5])),
            Shape,
            ["2 by 5", "--num-nodes 5"],
        ),
        (
            matrix("shape.npy", list(&[1 << 40, 1 << 40])),
            Overflow,
            ["1099511627776", "limit"],
        ),
        (
            matrix("shape.npy", list(&[3, 3])),
            Shape,
            ["indptr.npy", "call for 4"],
        ),
        (
            matrix("indptr.npy", list(&[0, 2, 1])),
            Shape,
            ["indptr.npy: index 2", "less"],
        ),
        (
            matrix("indices.npy", list(&[2])),
            OutOfRange,
            ["indices.npy: index 0", "0..2"],
        ),
        (
            matrix("data.npy", list(&[-1])),
            BadWeight,
            ["data.npy: index 0", "-1"],
        ),
        (
            matrix("data.npy", pickle),
            Format,
            ["data.npy", "never loaded"],
        ),
        (changed, Format, ["data.npy", "damaged"]),
        (
            good[..good.len() - 30].to_vec(),
            Format,
            ["archive", "truncated"],
        ),
        (
            archive(&[("a.npy", edges.clone()), ("b.npy", edges)]),
            Format,
            ["b.npy", "edge_index"],
        ),
        (
            archive(&[("edges.csv", b"0,1".to_vec())]),
            Format,
            ["edges.csv", "unpack"],
        ),
    ] {
        assert_error(read(file, "--weighted"), kind, &[NAME, words[0], words[1]]);
    }
}
