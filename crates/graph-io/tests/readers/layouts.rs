//! The layouts of text that `--format` chooses, and graphs with two node types.

use graph_core::ErrorKind::{BadOption, Format, OutOfRange, Shape};
use test_support::{assert_error, npy};

use crate::{NAME, fixture, graph, open_typed, outline, read, typed, weights};

#[test]
fn each_layout_gives_its_edges_however_it_is_saved() {
    for (format, text, expected) in [
        (
            "adjacency-list",
            "a: b, c\nb: c\nc:\n",
            "node 3; edge: a>b a>c b>c",
        ),
        (
            "matrix --bipartite",
            "user,7,8\n1,1,0\n2,0,1\n",
            "src 2, dst 2; edge: 1>7 2>8",
        ),
        ("edge-index", "0 2 2\n1 0 3\n", "node 4; edge: 0>1 2>0 2>3"),
        (
            "edge-index",
            "0.0e+00;2.0e+00;\n1;0;\n",
            "node 3; edge: 0>1 2>0",
        ),
        (
            "edge-index --header",
            "0,1\na,b\nb,c\n",
            "node 3; edge: a>b b>c",
        ),
        (
            "adjacency-list",
            "# by NetworkX\n0 1 2\n1\n5\n",
            "node 6; edge: 0>1 0>2",
        ),
        ("adjacency-list", "0: 1, 2\n1:\n", "node 3; edge: 0>1 0>2"),
        (
            "adjacency-list",
            "0\t1 2\n1\t0\n",
            "node 3; edge: 0>1 0>2 1>0",
        ),
        (
            "adjacency-list",
            "a b,c,d\nc,,\ne,,\n",
            "node 4; edge: a b>c a b>d",
        ),
        (
            "adjacency-list",
            "9000000\n7 8000000\n",
            "node 3; edge: 7>8000000",
        ),
        ("matrix", "0 1 0\n0 0 0\n0.5 0 0\n", "node 3; edge: 0>1 2>0"),
        ("matrix", "0;0,5\n0,0;0\n", "node 2; edge: 0>1"),
        ("matrix", ",a,b\na,0,1\nb,0,0\n", "node 2; edge: a>b"),
        ("matrix", ",0,1\n0,0,0\n1,1,0\n", "node 2; edge: 1>0"),
        (
            "matrix",
            "\"a\" \"b\"\n\"a\" 0 0\n\"b\" 2 0\n",
            "node 2; edge: b>a",
        ),
        ("matrix", "a,b\n0,1\n0,0\n", "node 2; edge: a>b"),
        (
            "matrix --bipartite",
            ",x,y,z\na,0,1,0\n",
            "src 1, dst 3; edge: a>y",
        ),
        (
            "metis",
            "% a path\n4 2\n2\n1 4\n\n2\n",
            "node 4; edge: 0>1 1>0 1>3 3>1",
        ),
        (
            "metis",
            "3 1 111 2\n1 5 5 2 9\n1 5 5 1 9\n1 5 5",
            "node 3; edge: 0>1 1>0",
        ),
    ] {
        let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        for text in [text, &windows] {
            assert_eq!(
                typed(text, &format!("--format {format}")),
                expected,
                "{text:?}"
            );
        }
    }
    assert!(!graph("0 1\n1\n2\n", "--format adjacency-list").inferred_count);
}

#[test]
fn each_layout_that_has_weights_gives_them() {
    for (format, text) in [
        ("edge-index", "0 1\n1 0\n2 0.5\n"),
        ("matrix", "0 2\n0.5 0\n"),
        ("metis", "2 1 1\n2 2\n1 0.5\n"),
    ] {
        assert_eq!(
            weights(&graph(text, &format!("--format {format} --weighted"))),
            [2.0, 0.5]
        );
    }
}

#[test]
fn a_layout_that_does_not_hold_is_an_error() {
    for (format, text, kind, words) in [
        (
            "adjacency-list",
            "a\tb,c\n",
            Format,
            ["line 1", "--separator tab"],
        ),
        (
            "matrix",
            "0,1\n0,1\n1,0\n",
            Shape,
            ["one more row", "--header"],
        ),
        (
            "matrix --bipartite",
            "u,a\n1,1\n2,0\n3,1\n",
            Format,
            ["\"u\"", "names of the rows"],
        ),
        ("edge-index", "0 1\n1\n", Format, ["line 2", "1 cells"]),
        (
            "edge-index",
            "0 1\n1 0\n2 2\n",
            Format,
            ["3 lines", "--header"],
        ),
        (
            "edge-index",
            "[[0, 1],\n[1, 0]]\n",
            Format,
            ["line 1", "brackets"],
        ),
        (
            "adjacency-list",
            "0 1 2\n1 2 x\n",
            Format,
            ["line 2", "\"x\""],
        ),
        (
            "adjacency-list --weighted",
            "0 1\n",
            Format,
            ["no weights", "--weighted"],
        ),
        ("matrix", "0 1\n1\n", Format, ["line 2", "1 cells"]),
        ("matrix", "0 1\nnan 0\n", Format, ["line 2", "\"nan\""]),
        ("matrix", "0 1 1\n1 0 0\n", Shape, ["2 by 3", "--bipartite"]),
        (
            "matrix",
            ",a,b\nb,0,1\na,0,0\n",
            Format,
            ["same order", "--bipartite"],
        ),
        (
            "matrix --columns src,dst",
            "0\n",
            BadOption,
            ["--columns", "does not apply"],
        ),
        ("metis", "2 1\n2\n3\n", OutOfRange, ["line 3", "1 to 2"]),
        ("metis", "9 1\n2\n1\n", Format, ["line 1", "claims 9 nodes"]),
        ("metis", "1 0\n\n1\n", Format, ["line 3", "more than"]),
        (
            "metis",
            "2 1 1\n2\n1 1\n",
            Format,
            ["line 2", "weight is missing"],
        ),
        ("metis", "2 1 7\n", Format, ["line 1", "flags"]),
    ] {
        assert_error(
            read(text, &format!("--format {format}")),
            kind,
            &[NAME, words[0], words[1]],
        );
    }
}

#[test]
fn bipartite_keeps_the_ids_of_the_two_columns_apart() {
    let expected = "src 2, dst 2; edge: 7>3 3>3 3>9";
    assert_eq!(typed("user,item\n7,3\n3,3\n3,9\n", "--bipartite"), expected);
    assert_eq!(
        typed(
            npy::edge_index("<i8", &[7, 3, 3], &[3, 3, 9]),
            "--bipartite"
        ),
        expected
    );
    let mixed = crate::with_file("bob,9\nada,3\n", |it| {
        open_typed(it, "--bipartite --undirected")
    })
    .unwrap();
    assert_eq!(outline(&mixed), "src 2, dst 2; edge: bob>9 ada>3");
    assert_eq!(mixed.relations[0].reverse.as_deref(), Some("rev_edge"));
    let items = mixed.node_types[1].id_table.as_ref().unwrap();
    assert_eq!(items.integers().unwrap().host(), [3, 9]);

    let matrix = "%%MatrixMarket matrix coordinate pattern general\n3 2 1\n3 1\n";
    assert_eq!(typed(matrix, "--bipartite"), "src 3, dst 2; edge: 2>0");
    let table = open_typed(fixture("pandas.parquet"), "--bipartite").unwrap();
    assert_eq!(outline(&table), "src 3, dst 2; edge: 0>12 12>3 3>3");
    assert_error(
        read("1 2\n", "--bipartite --num-nodes 5"),
        BadOption,
        &["--bipartite"],
    );
}
