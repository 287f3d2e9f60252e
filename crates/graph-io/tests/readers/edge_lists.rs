use graph_core::ErrorKind::{BadOption, Format, Io, OutOfRange, Overflow};
use graph_io::{Destinations, Progress};
use rand::RngExt;
use rand::seq::IndexedRandom;
use test_support::{assert_error, random};

use crate::{EDGES, NAME, graph, gzip, options, pairs, read, spelled, with_file};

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
        "id,friend_id\n0,12\n12,3\n3,3\n",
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
        let graph = read(contents, "").unwrap_or_else(|error| panic!("{shown}: {error}"));
        assert_eq!(pairs(&graph), EDGES, "{shown}");
        assert_eq!(graph.num_nodes, 13);
        assert!(graph.weights.is_none());
    }
}

#[test]
fn a_file_without_rows_is_an_empty_graph() {
    for contents in ["", "\n", "# nothing\n"] {
        let graph = read(contents, "").unwrap();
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
        ("0;1\n1.000;2\n", ["\"1.000\"", "thousands"]),
        ("0;1\n1,000;2\n", ["line 2", "\"1,000\""]),
        ("0;1\n2;1,000\n", ["line 2", "\"1,000\""]),
        ("0,1\n#N/A,2\n", ["line 2", "#N/A"]),
        ("0,1\n1,2\nsource,target\n", ["line 3", "\"source\""]),
        ("0,1,\"a\n2,3,b\"\n", ["line 1", "not closed"]),
        // A mistyped first row is not a header.
        ("l 2\n0 1\n", ["line 1", "\"l 2\""]),
        ("1x,2\n0,1\n", ["line 1", "\"1x,2\""]),
        ("a,b\n1,O\n0,1\n", ["line 2", "\"1,O\""]),
        ("12\n0 1\n", ["line 1", "\"12\""]),
        ("1:2\n0 1\n", ["line 1", "\"1:2\""]),
        ("NA,NA\n0,1\n", ["line 1", "\"NA\""]),
        // Rows whose numbers would land in the wrong columns.
        ("0 1\n1 2 3 4\n", ["line 2", "4 numbers, but line 1 has 2"]),
        ("0 1 5\n1 5\n", ["line 2", "2 numbers, but line 1 has 3"]),
        ("0\t1\t5\ta\n1\t\t5\tb\n", ["line 2", "2 numbers"]),
        ("0,1,5\n,2,5\n", ["line 2", "source is missing"]),
        (",a,b\n0,5,6\n", ["line 1", "row numbers"]),
        ("\"from\" \"to\"\n\"1\" 5 6\n", ["line 1", "2 columns"]),
        (
            "id,Source,Target\n0,5,6\n",
            ["\"Source\" in column 2", "--columns _,src,dst"],
        ),
        (
            "dst_id,src_id\n5,6\n",
            ["\"src_id\" in column 2", "--columns dst,src"],
        ),
        (
            "%%MatrixMarket matrix\n3 3 1\n1 2 1\n",
            ["line 1", "Matrix Market"],
        ),
        ("BZh91AY\x01\0", ["line 1", "not text"]),
        (
            "edge_id,user,friend\n0,5,6\n",
            ["\"edge_id\"", "--columns src=user,dst=friend"],
        ),
        ("ID,a,b\n0,5,6\n", ["\"ID\"", "--columns"]),
        ("row,a,b\n0,5,6\n", ["\"row\"", "--columns"]),
        // A first row that counts the nodes and edges, above ids that start at 0, start at 1, are
        // far apart, or are names.
        ("9 2\n0 1\n1 2\n", ["line 1", "--skip-rows 1"]),
        ("# n m\n4 2\n1 2\n2 4\n", ["counts", "--skip-rows 2"]),
        ("3 2\n10 20\n20 30\n", ["line 1", "--header=false"]),
        ("3 2\nada bob\nbob eve\n", ["line 1", "counts"]),
        ("3 3 2\n0 1\n1 2\n", ["line 2", "--skip-rows 1"]),
        ("a,b\n0,1\na,b\n1,2\n", ["line 3", "repeats the header"]),
        ("0,1\n1.23E+15,2\n", ["line 2", "rounded"]),
        ("0,1\n1.23e+05,2\n", ["line 2", "rounded"]),
    ];
    for (contents, [place, cause]) in cases {
        assert_error(read(contents, ""), Format, &[NAME, place, cause]);
    }
    let negative = read("0 1\n2 -1\n", "");
    assert_error(
        negative,
        OutOfRange,
        &["line 2", "-1 is negative", "--named-ids"],
    );
}

#[test]
fn flags_settle_what_the_file_cannot() {
    for (contents, flags) in [
        ("0,1\n0,12\n12,3\n3,3\n", "--header"),
        ("Edges\n0,1\n0,12\n12,3\n3,3\n", "--header"),
        ("1st,2nd\n0,12\n12,3\n3,3\n", "--header"),
        ("# sizes\n\n13 3\n0 12\n12 3\n3 3\n", "--skip-rows 3"),
        ("\"a\nb\n0,1\n0,12\n12,3\n3,3\n", "--skip-rows 2 --header"),
        (",0,1\n0,0,12\n1,12,3\n2,3,3\n", "--columns _,src,dst"),
        (",a,b\n0,0,12\n1,12,3\n2,3,3\n", "--columns _,src,dst"),
        (",0,12\n,12,3\n,3,3\n", "--columns _,src,dst"),
        (
            "\"a\" \"b\"\n\"1\" 0 12\n\"2\" 12 3\n\"3\" 3 3\n",
            "--columns _,src,dst",
        ),
        (
            "a,b,source,target\n0,12,1,1\n12,3,1,1\n3,3,1,1\n",
            "--columns src,dst,_,_",
        ),
        ("x y,0,12\n,12,3\nz,3,3\n", "--columns _,src,dst"),
        ("source,target\n12,0\n3,12\n3,3\n", "--columns dst,src"),
    ] {
        assert_eq!(pairs(&graph(contents, flags)), EDGES, "{contents:?}");
    }
    assert_eq!(
        pairs(&graph("9 2\n0 1\n1 2\n", "--header=false"))[0],
        (9, 2)
    );
    assert_error(
        read("a,source,target\n1,2,3\n", "--columns src,dst"),
        Format,
        &["line 1", "column 3", "\"target\""],
    );
    for (flags, cause) in [
        ("--columns src", "no dst"),
        ("--columns src,dst,src", "src twice"),
        ("--columns src,dst --weighted", "no weight"),
        ("--named-ids --num-nodes 20", "--named-ids"),
    ] {
        assert_error(read(CLEAN, flags), BadOption, &[NAME, cause]);
    }
}

#[test]
fn num_nodes_keeps_isolated_nodes_and_bounds_the_ids() {
    assert_eq!(graph(CLEAN, "--num-nodes 20").num_nodes, 20);
    assert_eq!(graph("", "--num-nodes 20").num_nodes, 20);
    let sparse = graph("0 2000000\n", "--num-nodes 2000001");
    assert_eq!(pairs(&sparse), [(0, 2_000_000)]);
    // In the second file the bad id comes after the first lines, so the fast path meets it.
    for rows in [1, 500] {
        let text = format!("{}0 12\n", "0 1\n".repeat(rows));
        assert_error(
            read(text, "--num-nodes 12"),
            OutOfRange,
            &[&format!("line {}", rows + 1), "12 is outside 0..12"],
        );
    }
    assert_error(
        read("0 1\n007 1\n", "--num-nodes 12"),
        Format,
        &["line 2", "--num-nodes"],
    );
    assert_error(
        read(CLEAN, "--num-nodes 1000000000000000"),
        Overflow,
        &["1000000000000000 nodes"],
    );
}

#[test]
fn a_line_past_the_limit_is_refused() {
    for end in ["", "\n1 2\n"] {
        let endless = format!("0 1\n{}{end}", "1".repeat((16 << 20) + 1));
        assert_error(read(endless, ""), Format, &["line 2", "16 MiB"]);
    }
}

#[test]
fn progress_reaches_the_end_and_can_stop_the_reading() {
    let text = "1000 2000\n".repeat(300_000);
    let (sender, reports) = std::sync::mpsc::channel();
    let mut options = options("");
    options.progress = Progress::new(move |done, total| {
        sender.send((done, total)).unwrap();
        Ok(())
    });
    with_file(&text, |path| graph_io::read_graph(path, &options)).unwrap();
    let reports: Vec<_> = reports.try_iter().collect();
    assert!(reports.len() > 3 && reports.is_sorted(), "{reports:?}");
    assert_eq!(reports.last(), Some(&(3_000_000, Some(3_000_000))));

    options.progress = Progress::new(|done, _| {
        graph_core::ensure!(done < 2_000_000, Io, "enough");
        Ok(())
    });
    assert_error(
        with_file(&text, |path| graph_io::read_graph(path, &options)),
        Io,
        &["enough"],
    );
}

#[test]
fn destinations_are_listed_only_once_they_are_out_of_order() {
    let mut edges: Vec<(u32, u32)> = (0..100_000)
        .map(|edge| (edge % 977, edge / 7 * 2))
        .collect();
    for is_sorted in [true, false] {
        let text: String = edges
            .iter()
            .map(|(from, to)| format!("{from},{to}\n"))
            .collect();
        let graph = graph(text, "");
        assert_eq!(
            matches!(graph.destinations, Destinations::Grouped(_)),
            is_sorted
        );
        assert!(pairs(&graph) == edges);
        edges.push((5, 5));
    }
}

#[test]
fn the_fast_path_reads_ids_of_every_length_as_the_slow_one_does() {
    let ids: Vec<_> = (1..=20)
        .flat_map(|digits| {
            [
                "9".repeat(digits),
                "12345678901234567890"[..digits].to_owned(),
                "0".repeat(digits),
            ]
        })
        .collect();
    let expected: Vec<_> = ids.iter().map(|id| format!("{id}>{id}")).collect();
    for (separator, rest) in [(" ", "\n"), (", ", "\r\n"), ("\t", "\t1.5\r")] {
        let text: String = ids
            .iter()
            .map(|id| format!("{id}{separator}{id}{rest}"))
            .collect();
        assert_eq!(
            spelled(&graph(text.repeat(3), "")),
            vec![expected.join(" "); 3].join(" ")
        );
    }
}

#[test]
fn long_files_keep_their_rows_and_line_numbers_across_chunks() {
    let mut random = random(1);
    let edges: Vec<(u32, u32)> = (0..100_000)
        .map(|_| (random.random_range(0..50_000), random.random_range(0..99)))
        .collect();
    let mut text = String::new();
    for (source, destination) in &edges {
        let unusual = ["\t", ", "]
            .choose(&mut random)
            .filter(|_| source % 100 == 0);
        let separator = unusual.unwrap_or(&" ");
        text += &format!("{source}{separator}{destination}\r\n");
    }
    // One of these shifts puts a chunk's end between a CR and its LF.
    for shift in 0..14 {
        let shifted = format!("{}{text}1", " ".repeat(shift));
        assert_error(read(shifted, ""), Format, &["line 100001:"]);
    }
    let packed = gzip(&text);
    assert_eq!(pairs(&read(&text, "").unwrap()), edges);
    assert_eq!(pairs(&read(&packed, "").unwrap()), edges);

    for kept in [5, packed.len() / 2, packed.len() - 4] {
        assert_error(read(&packed[..kept], ""), Format, &[NAME, "truncated"]);
    }
    let mut damaged = packed.clone();
    damaged[packed.len() - 6] ^= 1;
    assert_error(read(damaged, ""), Format, &[NAME, "damaged"]);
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
        match read(
            &text,
            ["", "--weighted", "--named-ids"]
                .choose(&mut random)
                .unwrap(),
        ) {
            Ok(graph) => assert!(
                pairs(&graph)
                    .iter()
                    .all(|&(a, b)| (a.max(b) as usize) < graph.num_nodes)
            ),
            Err(error) => assert!(error.to_string().contains("line "), "{text:?}: {error}"),
        }
    }
}
