//! The raw folders of the Open Graph Benchmark.

use graph_core::ErrorKind::{Format, OutOfRange, Shape};
use graph_core::Result;
use graph_core::parts::NamedFeatures;
use graph_io::GraphArrays;
use test_support::assert_error;

use crate::{fixture, folder_of, gzip, open_typed, outline};

const PLAIN: [(&str, &str); 7] = [
    ("num-node-list", "4\n"),
    ("num-edge-list", "2\n"),
    ("edge", "0,1\n2,2\n"),
    ("node-feat", "1,0.5\n2,0\n3,0\n4,0\n"),
    ("node-label", "7\n\"\"\n8\n9\n"),
    ("node_year", "2001\n2002\n2003\n2004\n"),
    ("edge-feat", "0.5\n1.5\n"),
];

const TYPED: [(&str, &str); 7] = [
    ("num-node-dict", "author,paper\n3,2\n"),
    ("triplet-type-list", "author,writes,paper\n"),
    ("relations/author___writes___paper/edge", "2,0\n0,1\n"),
    ("relations/author___writes___paper/num-edge-list", "2\n"),
    ("relations/author___writes___paper/edge_reltype", "0\n0\n"),
    ("node-feat/paper/node-feat", "0.5\n1.5\n"),
    ("node-label/paper/node-label", "4\n5\n"),
];

fn read(files: &[(&str, &str)], flags: &str) -> Result<GraphArrays> {
    let files = Vec::from_iter(
        files
            .iter()
            .map(|(name, text)| (format!("raw/{name}.csv.gz"), gzip(text))),
    );
    open_typed(
        folder_of(&Vec::from_iter(
            files.iter().map(|(name, bytes)| (&name[..], bytes)),
        )),
        flags,
    )
}

/// Each table's name, width and values.
pub fn listed(tables: &NamedFeatures) -> Vec<String> {
    let shown = |(name, table): &(_, graph_core::Features)| {
        let values = table.values::<f32>().map(|it| format!("{it:?}"));
        let values = values.unwrap_or_else(|_| format!("{:?}", table.values::<i64>().unwrap()));
        format!("{name} {:?} {values}", table.row_shape())
    };
    tables.iter().map(shown).collect()
}

#[test]
fn a_data_set_comes_with_its_features_and_labels() {
    let graph = read(&PLAIN, "--undirected").unwrap();
    assert_eq!(outline(&graph), "node 4; edge: 0>1 2>2 1>0");
    assert_eq!(
        listed(&graph.relations[0].features),
        ["edge_attr [1] [0.5, 1.5, 0.5]"]
    );
    let tables = [
        "x [2] [1.0, 0.5, 2.0, 0.0, 3.0, 0.0, 4.0, 0.0]",
        "y [1] [7.0, NaN, 8.0, 9.0]",
        "node_year [1] [2001, 2002, 2003, 2004]",
    ];
    assert_eq!(listed(&graph.node_types[0].features), tables);

    let graph = read(&TYPED, "").unwrap();
    assert_eq!(outline(&graph), "author 3, paper 2; writes: 2>0 0>1");
    assert_eq!(
        listed(&graph.node_types[1].features),
        ["x [1] [0.5, 1.5]", "y [1] [4, 5]"]
    );
    assert_eq!(
        listed(&graph.relations[0].features),
        ["edge_reltype [1] [0, 0]"]
    );

    let graph = open_typed(fixture("ogb"), "").unwrap();
    assert_eq!(outline(&graph), "node 3; edge: 0>1 2>1");
    assert_eq!(
        listed(&graph.node_types[0].features),
        ["x [1] [0.5, 1.5, 2.5]", "y [1] [4, 5, 6]"]
    );
}

#[test]
fn files_that_disagree_are_named() {
    for (files, at, text, kind, words) in [
        (PLAIN, 0, "4\n5\n", Format, ["num-node-list", "2 graphs"]),
        (PLAIN, 1, "3\n", Format, ["edge.csv.gz", "claims 3"]),
        (
            PLAIN,
            2,
            "0,1\n4,2\n",
            OutOfRange,
            ["edge.csv.gz", "line 2"],
        ),
        (
            PLAIN,
            3,
            "1\n2\n",
            Shape,
            ["node-feat", "2 rows for 4 nodes"],
        ),
        (PLAIN, 3, "1,2\n2\n", Format, ["node-feat", "line 2"]),
        (
            TYPED,
            1,
            "author,writes,book\n",
            Format,
            ["triplet-type-list", "book"],
        ),
        (
            TYPED,
            2,
            "2,0\n0,2\n",
            OutOfRange,
            ["author___writes___paper", "edge 1"],
        ),
    ] {
        let mut files = files;
        files[at].1 = text;
        assert_error(read(&files, ""), kind, &words);
    }
}
