//! Checks that any bytes, under any options, give either an error or a valid graph and valid seeds.
#![no_main]

use std::io::Write;

use graph_io::Column::{Dst, Ignored, Src, Time, Type, Weight};
use graph_io::TextFormat::{AdjacencyList, EdgeIndex, Edges, Matrix, Metis};
use graph_io::{GraphArrays, IdTable, ReadOptions, read_graph, read_seeds, relational};

const DESCRIPTION: &str = r#"{
    "nodes": {"n": {"table": "TABLE", "id": "a", "features": {"y": "c"}}, "open": {}},
    "edges": {
        "key": {"foreign_key": "b", "src_type": "n", "dst_type": "n", "time": "c"},
        "rows": {"table": "TABLE", "src": "b", "dst": "a", "src_type": "open", "dst_type": "n"}
    }
}"#;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((contents, &[flags, columns])) = input.split_last_chunk() else {
        return;
    };
    // Parquet and zip are parsed by their own crates.
    if contents.starts_with(b"PAR1") || contents.starts_with(b"PK") {
        return;
    }
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(contents).unwrap();
    if let Ok(graph) = read_graph(file.path(), &options(flags, columns)) {
        check(graph);
    }
    let description = DESCRIPTION.replace("TABLE", &file.path().display().to_string());
    let dropping = ReadOptions {
        drop_unknown: flags & 1 == 1,
        ..ReadOptions::default()
    };
    if let Ok(graph) = relational::read_json(&description, &Default::default(), &dropping) {
        check(graph);
    }
    let names = IdTable::from_names(["a", "a b", "#c", "07"]).unwrap();
    for table in [None, Some(&names)] {
        if let Ok(seeds) = read_seeds::<u32>(file.path(), names.len(), table) {
            assert!(seeds.to_vec().unwrap().iter().all(|&seed| seed < 4));
        }
    }
});

fn options(flags: u8, columns: u8) -> ReadOptions {
    let has = |bit: u8| flags >> bit & 1 == 1;
    ReadOptions {
        weighted: has(0).then_some(true),
        header: has(1).then_some(has(2)),
        skip_rows: has(3).into(),
        named_ids: has(4),
        undirected: has(5),
        num_nodes: has(6).then_some(100),
        columns: match columns % 8 {
            1 => Some(vec![Src, Type, Dst]),
            2 => Some(vec![Ignored, Dst, Src]),
            3 => Some(vec![Src, Dst, Time]),
            4 => Some(vec![Src, Dst, Weight, Time, Type]),
            _ => None,
        },
        column_names: (columns % 8 == 5).then(|| vec![(Src, "b".into()), (Dst, "a".into())]),
        separator: (columns % 8 == 6).then(|| "::".into()),
        bipartite: has(7).then_some(true),
        format: [Edges, EdgeIndex, AdjacencyList, Matrix, Metis].get(usize::from(columns / 32)).copied(),
        ..ReadOptions::default()
    }
}

fn check(graph: GraphArrays) {
    for edges in &graph.relations {
        let [src, dst] = edges.ends.map(|end| graph.node_types[end].count as u64);
        let count = edges.sources.count();
        assert!(edges.sources.iter().all(|id| id < src));
        assert_eq!(edges.destinations.iter().filter(|&id| id < dst).count(), count);
        assert!(edges.edge_types.as_ref().is_none_or(|it| it.types.len() == count));
        assert!(edges.weights.as_ref().is_none_or(|it| it.count() == count));
    }
    for nodes in &graph.node_types {
        assert!(nodes.id_table.as_ref().is_none_or(|table| table.len() == nodes.count));
        assert!(nodes.features.iter().all(|(_, table)| table.num_rows() == nodes.count));
    }
}
