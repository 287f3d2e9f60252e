//! Checks that any bytes, under any options, give either an error or a valid graph and valid seeds.
#![no_main]

use std::io::Write;

use graph_io::Column::{Dst, Ignored, Src, Time, Type, Weight};
use graph_io::{Destinations, GraphArrays, IdTable, Ids, ReadOptions, read_graph, read_seeds};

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
        ..ReadOptions::default()
    }
}

fn check(graph: GraphArrays) {
    let (nodes, edges) = (graph.num_nodes, graph.sources.count());
    let check_ids = |ids: Ids| {
        let ids = ids.into_buffer::<u64>().unwrap().to_vec().unwrap();
        assert!(ids.len() == edges && ids.iter().all(|&id| id < nodes as u64));
    };
    check_ids(graph.sources);
    match graph.destinations {
        Destinations::Listed(ids) => check_ids(ids),
        Destinations::Grouped(offsets) => {
            assert_eq!(offsets.as_slice().unwrap()[nodes..], [edges as u64]);
        }
    }
    assert!(graph.id_table.is_none_or(|table| table.len() == nodes));
    assert!(graph.edge_types.is_none_or(|it| it.types.len() == edges));
}
