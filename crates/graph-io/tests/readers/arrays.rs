use graph_core::ErrorKind::{BadOption, BadWeight, Format, Io, OutOfRange, Shape};
use graph_core::Result;
use graph_io::Destinations;
use test_support::{assert_error, host, npy};

use crate::{NAME, graph, gzip, narrow, open, pairs, read, spelled, weights};

pub const INTEGER_TYPES: [&str; 14] = [
    "|i1", "|u1", "<i2", ">i2", "<u2", ">u2", "<i4", ">i4", "<u4", ">u4", "<i8", ">i8", "<u8",
    ">u8",
];

#[test]
fn an_edge_index_may_have_any_integer_type_and_order() {
    // The array spans several chunks, and its largest id is in the first.
    let edges: Vec<(u32, u32)> = (0..20_001).map(|e| (e % 100, 120 / (e + 1))).collect();
    let (sources, destinations): (Vec<_>, Vec<_>) = edges
        .iter()
        .map(|&(a, b)| (i64::from(a), i64::from(b)))
        .unzip();
    let by_edge: Vec<i64> = edges
        .iter()
        .flat_map(|&(a, b)| [a.into(), b.into()])
        .collect();
    for element in INTEGER_TYPES {
        let fortran = npy::raw(element, "(2, 20001)", true, &npy::encode(element, &by_edge));
        let by_end = npy::encode(element, &[&sources[..], &destinations].concat());
        let tall = npy::raw(
            element,
            "(20001, 2)",
            false,
            &npy::encode(element, &by_edge),
        );
        let tall_fortran = npy::raw(element, "(20001, 2)", true, &by_end);
        for file in [
            npy::edge_index(element, &sources, &destinations),
            fortran,
            tall,
            tall_fortran,
        ] {
            let graph = read(file, "").unwrap();
            assert_eq!(graph.num_nodes, 121);
            assert!(pairs(&graph) == edges, "{element}");
        }
    }
    let high_bit = read(npy::edge_index("|u1", &[255], &[0]), "").unwrap();
    assert_eq!(pairs(&high_bit), [(255, 0)]);
    let empty = read(npy::edge_index("<i8", &[], &[]), "").unwrap();
    assert_eq!((empty.num_nodes, pairs(&empty)), (0, vec![]));
}

#[test]
fn a_bad_edge_index_is_an_error_that_names_the_place() {
    let good = npy::edge_index("<i8", &[0, 1, 2], &[1, 2, 0]);
    let zeros = |element, shape, bytes| npy::raw(element, shape, false, &vec![0; bytes]);
    let nested = format!("{}2,{}", "(".repeat(500), ")".repeat(500));
    let in_fortran_order = npy::raw("|i1", "(2, 3)", true, &[0, 0, 0, 0, 255, 0]);
    for (file, kind, words) in [
        (
            npy::edge_index(">i2", &[0, 1, 2], &[1, -7, -9]),
            OutOfRange,
            ["index [1, 1]", "-7"],
        ),
        (in_fortran_order, OutOfRange, ["index [0, 2]", "-1"]),
        (
            good[..good.len() - 1].to_vec(),
            Format,
            ["truncated", "48 bytes"],
        ),
        (good[..20].to_vec(), Format, ["truncated", "header"]),
        (good[..7].to_vec(), Format, ["no whole", "header"]),
        (
            [&good[..], &good[..]].concat(),
            Format,
            ["longer", "48 bytes"],
        ),
        (
            zeros("<i8", "(2, 1000000000000)", 16),
            Format,
            ["truncated", "16000000000000 bytes"],
        ),
        (
            zeros("<i8", "(2, 9223372036854775808)", 0),
            Format,
            ["claims", "9223372036854775808"],
        ),
        (
            b"\x93NUMPY\x02\x00\xff\xff\xff\xff{".to_vec(),
            Format,
            ["4294967295", "limit"],
        ),
        (zeros("<i8", "(2, -1)", 0), Format, ["damaged", "negative"]),
        (
            zeros("<i8", &nested, 0),
            Format,
            ["records", "never loaded"],
        ),
        (
            zeros("|O", "(2, 1)", 16),
            Format,
            ["pickled", "never loaded"],
        ),
        (zeros("<f4", "(2, 1)", 8), Format, ["floats", "astype"]),
        (zeros("<U1", "(2, 1)", 8), Format, ["<U1", "integers"]),
        (zeros("<i4", "(3, 3)", 36), Shape, ["[3, 3]", "argwhere"]),
        (zeros("<i4", "(4,)", 16), Shape, ["[4]", "[2, E]"]),
        (gzip(&good), Format, ["compressed", "gunzip"]),
    ] {
        assert_error(read(file, ""), kind, &[NAME, words[0], words[1]]);
    }
    assert_error(read(good, "--weighted"), Format, &[NAME, "no weights"]);
}

#[test]
fn a_square_array_has_its_sources_on_top_unless_columns_are_named() {
    let file = npy::edge_index("<i8", &[0, 1], &[2, 3]);
    assert_eq!(spelled(&graph(&file, "")), "0>2 1>3");
    assert_eq!(spelled(&graph(&file, "--columns src,dst")), "0>1 2>3");
    assert_eq!(spelled(&graph(&file, "--columns dst,src")), "1>0 3>2");
    assert_error(read(&file, "--header"), BadOption, &[NAME, "--header"]);
    assert_error(
        read(&file, "--num-nodes 3"),
        OutOfRange,
        &["index [1, 1]", "0..3"],
    );
}

#[test]
fn sparse_ids_in_an_array_go_through_a_table() {
    for (element, id, shown) in [
        ("<i8", 1 << 50, "1125899906842624"),
        (">i8", i64::MIN, "-9223372036854775808"),
        ("<u8", -1, "18446744073709551615"),
    ] {
        let graph = graph(npy::edge_index(element, &[id], &[7]), "");
        assert_eq!(
            (graph.num_nodes, spelled(&graph)),
            (2, format!("{shown}>7"))
        );
    }
}

/// A folder of 4 nodes and 3 edges, in which `name` is replaced by `contents`, or removed.
fn read_folder(name: &str, contents: Option<Vec<u8>>, flags: &str) -> Result<crate::OneRelation> {
    let folder = tempfile::tempdir().unwrap();
    for (file, usual) in [
        ("indptr.npy", npy::list("<i8", &[0, 2, 2, 3, 3])),
        ("indices.npy", npy::list("<i4", &[1, 2, 0])),
        ("weights.npy", npy::weights(&[0.5, 0.0, 2.0])),
    ] {
        if let Some(contents) = if file == name {
            contents.clone()
        } else {
            Some(usual)
        } {
            std::fs::write(folder.path().join(file), contents).unwrap();
        }
    }
    open(folder.path(), flags)
}

#[test]
fn a_folder_has_a_node_for_each_row() {
    let doubles = [0.5f64, 0.0, 2.0].map(f64::to_be_bytes);
    let mut files = vec![(
        "weights.npy",
        npy::raw(">f8", "(3,)", false, doubles.as_flattened()),
    )];
    for element in INTEGER_TYPES {
        files.push(("indptr.npy", npy::list(element, &[0, 2, 2, 3, 3])));
        files.push(("indices.npy", npy::list(element, &[1, 2, 0])));
    }
    for (name, contents) in files {
        let graph = read_folder(name, Some(contents), "--weighted").unwrap();
        let Destinations::Grouped(offsets) = &graph.destinations else {
            panic!("compressed rows were read as a list");
        };
        assert_eq!(graph.num_nodes, 4);
        assert_eq!(host(offsets), [0, 2, 2, 3, 3]);
        assert_eq!(narrow(&graph.sources), [1, 2, 0]);
        assert_eq!(weights(&graph), [0.5, 0.0, 2.0]);
    }
}

#[test]
fn a_bad_folder_is_an_error_that_names_the_file() {
    let list = |values| npy::list("<i8", values);
    for (name, contents, kind, words) in [
        ("indptr.npy", list(&[]), Shape, ["empty", "start with 0"]),
        ("indptr.npy", list(&[1, 2, 3]), Shape, ["index 0", "is 1"]),
        (
            "indptr.npy",
            list(&[0, 9, 2, 3]),
            Shape,
            ["index 2", "2 is less than the 9"],
        ),
        (
            "indptr.npy",
            list(&[0, -2, 2, 3]),
            OutOfRange,
            ["index 1", "-2"],
        ),
        (
            "indptr.npy",
            list(&[0, 1, 2, 4]),
            Shape,
            ["index 3", "is 4, but there are 3"],
        ),
        (
            "indptr.npy",
            b"0 2 2 3 3".to_vec(),
            Format,
            ["only a .npy", "numpy.save"],
        ),
        (
            "indices.npy",
            list(&[1, 4, 0]),
            OutOfRange,
            ["index 1", "4 is outside 0..4"],
        ),
        (
            "indices.npy",
            list(&[1, 0, 1 << 32]),
            OutOfRange,
            ["index 2", "4294967296"],
        ),
        (
            "indices.npy",
            npy::edge_index("<i8", &[0, 1], &[1, 0]),
            Shape,
            ["[2, 2]", "dimension"],
        ),
        (
            "weights.npy",
            npy::weights(&[1.0, 1.0]),
            Shape,
            ["2 weights", "3 edges"],
        ),
        (
            "weights.npy",
            npy::weights(&[1.0, -1.0, 1.0]),
            BadWeight,
            ["index 1", "-1"],
        ),
        (
            "weights.npy",
            npy::weights(&[1.0, 1.0, f32::NAN]),
            BadWeight,
            ["index 2", "NaN"],
        ),
        (
            "weights.npy",
            npy::raw("<f2", "(3,)", false, &[0; 6]),
            Format,
            ["<f2", "float32"],
        ),
    ] {
        assert_error(
            read_folder(name, Some(contents), "--weighted"),
            kind,
            &[name, words[0], words[1]],
        );
        assert_error(read_folder(name, None, "--weighted"), Io, &[name]);
    }
    let empty = tempfile::tempdir().unwrap();
    let error = open(empty.path(), "");
    assert_error(error, Format, &["indptr.npy", "Parquet"]);
}

#[test]
fn weights_are_not_opened_unless_asked_for() {
    let graph = read_folder("weights.npy", Some(b"broken".to_vec()), "").unwrap();
    assert!(graph.weights.is_none());
}

#[test]
fn a_folder_takes_more_nodes_and_reverses() {
    let wider = read_folder("", None, "--num-nodes 9").unwrap();
    assert_eq!(
        (wider.num_nodes, spelled(&wider).as_str()),
        (9, "1>0 2>0 0>2")
    );
    assert_eq!(
        spelled(&read_folder("", None, "--undirected").unwrap()),
        "1>0 2>0 0>2 0>1 0>2 2>0"
    );
    assert_error(
        read_folder("", None, "--num-nodes 3"),
        OutOfRange,
        &["4 rows"],
    );
}
