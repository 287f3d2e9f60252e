//! Files that say what they are: those that are read, and those that are refused by name.

use graph_core::ErrorKind::Format;
use test_support::{assert_error, npy};

use crate::{EDGES, fixture, folder_of, graph, open, pairs, read, spelled, typed, weights};

#[test]
fn neo4j_and_konect_declare_their_ends_and_node_types() {
    for (text, flags, expected) in [
        (
            ":START_ID(U),:END_ID(F),:TYPE\n1,1,A\n",
            "--columns src,dst,type",
            "U 1, F 1; edge: 1>1",
        ),
        (
            ":END_ID,:START_ID,:TYPE\n2,1,KNOWS\n",
            "",
            "node 3; edge: 1>2",
        ),
        (
            "who:START_ID(P);:TYPE;:END_ID(P)\r\na;KNOWS;b\r\n",
            "",
            "node 2; edge: a>b",
        ),
        (
            ":START_ID(User),:END_ID(Film)\n1,1\n",
            "",
            "User 1, Film 1; edge: 1>1",
        ),
        (
            "% bip unweighted\n% 2 1 2\n1 1\n1 2\n",
            "",
            "src 1, dst 2; edge: 1>1 1>2",
        ),
        (
            "% bip unweighted\n1 1\n1 2\n",
            "--bipartite=false",
            "node 3; edge: 1>1 1>2",
        ),
    ] {
        assert_eq!(typed(text, flags), expected, "{text:?}");
    }
    let text = ":START_ID,year:int,weight:float,:END_ID\n1,2020,0.5,2\n";
    assert_eq!(weights(&graph(text, "--weighted")), [0.5]);
    assert_error(
        read(text.replace("weight", "w"), "--weighted"),
        Format,
        &["\"w:float\""],
    );
}

#[test]
fn networkx_has_its_weights_among_the_attributes() {
    let text = "0 12 {'weight': 1.5}\n12 3 {'a': 'x, y', 'weight': 2, 'b': 1}\n3 3 {'weight': np.float64(0.25)}\n";
    let graph = graph(text, "--weighted");
    assert_eq!(
        (pairs(&graph), weights(&graph)),
        (EDGES.to_vec(), vec![1.5, 2.0, 0.25])
    );
    for attributes in ["{}", "{'a': {'weight': 1}}"] {
        assert_error(
            read(format!("0 1 {attributes}\n"), "--weighted"),
            Format,
            &["line 1", "one weight"],
        );
    }
}

#[test]
fn older_and_newer_writers_of_arrays_are_read() {
    let data = npy::encode("<i8", &[0, 12, 3, 12, 3, 3]);
    assert_eq!(
        pairs(&graph(npy::raw("<i8", "(2L, 3L)", false, &data), "")),
        EDGES
    );
    let graph = open(fixture("coords.npz"), "--weighted").unwrap();
    assert_eq!(
        (graph.num_nodes, pairs(&graph), weights(&graph)),
        (13, EDGES.to_vec(), vec![0.5, 0.0, 2.0])
    );
}

#[test]
fn decimals_are_read_exactly() {
    let path = fixture("decimals.parquet");
    let graph = open(&path, "--columns src=large,dst=scaled").unwrap();
    assert_eq!(
        spelled(&graph),
        "9007199254740993>5944 12345678901234567890123>5948"
    );
    assert_error(
        open(&path, "--columns src=large,dst=nearly"),
        Format,
        &["row 1", "not a whole number"],
    );
}

#[test]
fn a_folder_that_may_hold_deleted_or_unfinished_rows_is_refused() {
    let part = std::fs::read(fixture("pandas.parquet")).unwrap();
    for (mark, inner, name) in [
        ("_delta_log/0.json", "year=2024", "Delta"),
        (".hoodie/hoodie.properties", "2024/01", "Hudi"),
        ("metadata/v1.metadata.json", "data", "Iceberg"),
        ("_spark_metadata/0", "year=2024", "Spark stream"),
        ("_temporary/0/_SUCCESS", "_temporary/0/task", "not finished"),
    ] {
        let folder = folder_of(&[(mark, &[][..]), (&format!("{inner}/0.parquet"), &part)]);
        for path in [folder.path(), &folder.path().join(inner)] {
            assert_error(open(path, ""), Format, &[name, "deleted or unfinished"]);
        }
    }
}

#[test]
fn a_format_that_is_not_read_is_named_with_its_conversion() {
    for (start, name, call) in [
        (
            "<?xml version='1.0'?>\n<graphml xmlns=\"x\">\n",
            "GraphML",
            "nx.read_graphml(",
        ),
        ("<gexf version=\"1.2\">\n", "GEXF", "nx.read_gexf("),
        ("Creator \"a\"\r\ngraph\r\n[\r\n", "GML", "nx.read_gml("),
        ("*Vertices 3\n", "Pajek", "nx.read_pajek("),
        (
            "MATLAB 5.0 MAT-file, Platform: posix\0\0",
            ".mat",
            "scipy.io.loadmat(",
        ),
    ] {
        assert_error(read(start, ""), Format, &[name, call]);
    }
    assert_eq!(
        spelled(&graph("graph tree\ntree graph\n", "")),
        "graph>tree tree>graph"
    );
}
