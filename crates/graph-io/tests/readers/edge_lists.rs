use graph_core::ErrorKind::{BadWeight, Format, OutOfRange, Overflow};
use rand::RngExt;
use rand::seq::IndexedRandom;
use test_support::{assert_error, random};

use crate::{NAME, gzip, pairs, read, weights};

const CLEAN: &str = "0 12\n12 3\n3 3\n";

#[test]
fn every_spelling_gives_the_clean_graph() {
    let utf16 = "\u{feff}0\t12\r\n12\t3\r\n3\t3".encode_utf16();
    let binary = [
        gzip(CLEAN),
        [gzip("0 12\n1"), gzip("2 3\n3 3\n")].concat(),
        gzip("\u{feff}0,12\n12,3\n3,3\n"),
        utf16.flat_map(u16::to_le_bytes).collect(),
        b"Kanten\xfcbersicht\n0 12\n12 3\n3 3".to_vec(),
    ];
    let text = [
        CLEAN,
        "0\t12\r\n12\t3\r\n3\t3",
        "0 12\r12 3\r3 3\r",
        "\u{feff}0;12\n12;3\n3;3\n",
        "0, 12\n12 , 3\n3,3\n",
        "  0   12  \n\t12\t3\n3 \t 3\n",
        "0\t\t12\n12\t3\n3\t\t3\n",
        "# a \"comment\n% another\n\n0 12 # why\n \n#1 2\n12 3\t#\n3 3\n",
        "\"0\",\"12\"\n\" 12 \",\"3\"\n3,3\n",
        "0,12,\n,,\n12,3,\n3,3,\n",
        ",src,dst\n,0,12\n,12,3\n,3,3\n",
        "0,12,5,\"a, \"\"b\"\" # c\"\n12,3,,d\n3,3,-1,\n",
        "0\t12\ta b\n12\t3\t\n3\t3\tc\n",
        "0 12 {}\n12 3 {'weight': 2}\n3 3 {}\n",
        "source,target\n0,12\n12,3\n3,3\n",
        "V1 V2\n0 12\n12 3\n3 3\n",
        "sep=;\nTable 1;\n;\nfrom node;to node\n0;12\n12;3\n3;3\n",
        "2024 links to and from pages\n0 12\n12 3\n3 3\n",
        "0.0 12.0\n+12 3.00\n3.000000 3.\n",
        "0.000e+00 1.200e+01\n1.2E1 3.000e+00\n3 3\n",
    ];
    for contents in binary
        .iter()
        .map(Vec::as_slice)
        .chain(text.map(str::as_bytes))
    {
        let shown = contents.escape_ascii();
        let graph = read(contents, false).unwrap_or_else(|error| panic!("{shown}: {error}"));
        assert_eq!(pairs(&graph), [(0, 12), (12, 3), (3, 3)], "{shown}");
        assert_eq!(graph.num_nodes, 13);
        assert!(graph.weights.is_none());
    }
}

#[test]
fn a_file_without_rows_is_an_empty_graph() {
    for contents in ["", "\n", "# nothing\n"] {
        let graph = read(contents, false).unwrap();
        assert_eq!((graph.num_nodes, pairs(&graph)), (0, vec![]));
    }
}

#[test]
fn a_doubtful_row_is_an_error_that_names_it() {
    let cases = [
        ("0 1\n2\n", ["line 2", "destination is missing"]),
        ("0,1,5\n2,,5\n", ["line 2", "destination is missing"]),
        ("0 1\r\n\r\n2 x\r\n", ["line 3", "\"x\""]),
        ("0 1\n1.5 2\n", ["line 2", "\"1.5\""]),
        ("0 1\n1e3 2\n", ["\"1e3\"", "rounded"]),
        ("0 1\n007 2\n", ["\"007\"", "leading zero"]),
        ("0;1\n1.000;2\n", ["\"1.000\"", "thousands"]),
        ("0;1\n1,000;2\n", ["line 2", "\"000;2\""]),
        ("0;1\n2;1,000\n", ["line 2", "\"1,000\""]),
        ("0 1\n2 18446744073709551617\n", ["line 2", "64 bits"]),
        ("0,1\n#N/A,2\n", ["line 2", "#N/A"]),
        ("0,1\nsource,target\n", ["line 2", "\"source\""]),
        ("0,1,\"a\n2,3,b\"\n", ["line 1", "not closed"]),
        // A mistyped first row is not a header.
        ("l 2\n0 1\n", ["line 1", "\"l 2\""]),
        ("1x,2\n0,1\n", ["line 1", "\"1x\""]),
        ("a,b\n1,O\n0,1\n", ["line 2", "\"1,O\""]),
        ("12\n0 1\n", ["line 1", "\"12\""]),
        ("1:2\n0 1\n", ["line 1", "\"1:2\""]),
        ("NA,NA\n0,1\n", ["line 1", "\"NA\""]),
        ("alice bob\nbob carol\n", ["line 2", "bob carol"]),
        // Rows whose numbers would land in the wrong columns.
        ("0 1\n1 2 3 4\n", ["line 2", "4 numbers, but line 1 has 2"]),
        ("0 1 5\n1 5\n", ["line 2", "2 numbers, but line 1 has 3"]),
        ("0\t1\t5\ta\n1\t\t5\tb\n", ["line 2", "2 numbers"]),
        ("0,1,5\n,2,5\n", ["line 2", "2 numbers"]),
        (",a,b\n0,5,6\n", ["line 1", "row numbers"]),
        ("\"from\" \"to\"\n\"1\" 5 6\n", ["line 1", "2 columns"]),
        (
            "id,Source,Target\n0,5,6\n",
            ["\"Source\" in column 2", "reorder"],
        ),
        (
            "dst_id,src_id\n5,6\n",
            ["\"src_id\" in column 2", "reorder"],
        ),
        (
            "%%MatrixMarket matrix\n3 3 1\n1 2 1\n",
            ["line 1", "Matrix Market"],
        ),
        ("PK\x03\x04\x14\0\0\0", ["line 1", "not text"]),
    ];
    for (contents, [place, cause]) in cases {
        assert_error(read(contents, false), Format, &[NAME, place, cause]);
    }
    let negative = read("0 1\n2 -1\n", false);
    assert_error(negative, OutOfRange, &["line 2", "\"-1\" is negative"]);
}

#[test]
fn sizes_past_the_limits_are_refused() {
    for id in ["1000000000000000", "18446744073709551615"] {
        assert_error(
            read(format!("0 1\n2 {id}\n"), false),
            Overflow,
            &["line 2", id],
        );
    }
    let endless = format!("0 1\n{}", "1".repeat(17 << 20));
    assert_error(read(endless, false), Format, &["line 2", "16 MiB"]);
}

#[test]
fn weights_come_from_the_third_column() {
    for contents in [
        "0 1 0.5\n1 2 1234e-3\n2 0 0\n",
        "src,dst,weight,time\n0,1,.5,7\n1,2,1.234,8\n2,0,-0.0,9\n",
        "0;1;0,5\n1;2;1,234\n2;0;0\n",
        "0,1,\"0,5\"\n1,2,\"1,234\"\n2,0,0\n",
    ] {
        let graph = read(contents, true).unwrap();
        assert_eq!(pairs(&graph), [(0, 1), (1, 2), (2, 0)]);
        assert_eq!(weights(&graph), [0.5, 1.234, 0.0]);
    }
}

#[test]
fn a_doubtful_weight_is_an_error_only_if_weights_are_read() {
    for (contents, kind, words) in [
        ("0 1\n", Format, ["line 1", "third column"]),
        ("0,1,2\n1,2,\n", Format, ["line 2", "missing"]),
        ("0 1 2\n1 2 heavy\n", Format, ["line 2", "\"heavy\""]),
        ("0 1 2\n1 2 -10\n", BadWeight, ["line 2", "-10"]),
        ("0 1 NaN\n", BadWeight, ["line 1", "NaN"]),
        ("0 1 1e999\n", BadWeight, ["line 1", "1e999"]),
        ("0;1;2\n1;2;1,234\n", Format, ["line 2", "thousands"]),
        (
            "0;1;1.234\n1;2;0,5\n",
            Format,
            ["line 2", "line 1 has a point"],
        ),
        (
            "src,dst,time,weight\n0,1,7,2\n",
            Format,
            ["line 1", "column 4"],
        ),
    ] {
        assert_error(read(contents, true), kind, &words);
        read(contents, false).unwrap();
    }
    let split_by_its_comma = read("src,dst,weight\n0,1,0,5\n", true);
    assert_error(split_by_its_comma, Format, &["line 1", "decimal commas"]);
}

#[test]
fn long_files_keep_their_rows_and_line_numbers_across_chunks() {
    let mut random = random(1);
    let edges: Vec<(u32, u32)> = (0..100_000)
        .map(|_| (random.random_range(0..50_000), random.random_range(0..99)))
        .collect();
    let mut text = String::new();
    for (source, destination) in &edges {
        let separator = [" ", "\t", ", "].choose(&mut random).unwrap();
        text += &format!("{source}{separator}{destination}\r\n");
    }
    // One of these shifts puts a chunk's end between a CR and its LF.
    for shift in 0..14 {
        let shifted = format!("{}{text}1 x", " ".repeat(shift));
        assert_error(read(shifted, false), Format, &["line 100001:"]);
    }
    let packed = gzip(&text);
    assert_eq!(pairs(&read(&text, false).unwrap()), edges);
    assert_eq!(pairs(&read(&packed, false).unwrap()), edges);

    for kept in [5, packed.len() / 2, packed.len() - 4] {
        assert_error(read(&packed[..kept], false), Format, &[NAME, "truncated"]);
    }
    let mut damaged = packed.clone();
    damaged[packed.len() - 6] ^= 1;
    assert_error(read(damaged, false), Format, &[NAME, "damaged"]);
}

#[test]
fn no_mixture_of_awkward_pieces_panics() {
    let pieces = [
        "0", "12", "-", ".", "e", "x", "é", " ", "\t", ",", ";", "\"", "#", "%", "\n", "\r",
        "1 2 3\n",
    ];
    let mut random = random(2);
    for _ in 0..1000 {
        let text: String = (0..10)
            .map(|_| *pieces.choose(&mut random).unwrap())
            .collect();
        match read(&text, random.random()) {
            Ok(graph) => assert!(
                pairs(&graph)
                    .iter()
                    .all(|&(a, b)| (a.max(b) as usize) < graph.num_nodes)
            ),
            Err(error) => assert!(error.to_string().contains("line "), "{text:?}: {error}"),
        }
    }
}
