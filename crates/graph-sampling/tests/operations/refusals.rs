//! Bad input gets the right kind of error, and a message that names the place.

use graph_sampling::ErrorKind::{
    BadOption, BadWeight, Duplicate, NotListed, OutOfRange, Overflow, Shape, Unsorted,
};
use graph_sampling::ops::{self, BlockOptions, CooGraph, CooRelation, EdgeTypes, RowOptions};
use graph_sampling::{Backend, Coo, Csr, Fanout};
use test_support::assert_error;

test_support::on_every_backend!(
    bad_ids,
    bad_blocks,
    bad_graphs,
    bad_cuts,
    bad_samples,
    tables_too_large_to_hold
);

fn matrix(backend: &impl Backend) -> Csr<i64> {
    let csr = Csr::new(backend, (3, 4), [0, 3, 3, 4], [3, 1, 2, 0]).unwrap();
    csr.with_edge_ids(backend, [2, 0, 3, 1]).unwrap()
}

fn bad_ids<B: Backend>(backend: &B) {
    let compact =
        |dst: &[i64], first: &[i64]| ops::unique_and_compact(backend, &[8][..], dst, first);
    assert_error(compact(&[8, -3], &[5]), NotListed, &["dst_ids[1] is -3"]);
    for repeat in 1..9 {
        let mut first: Vec<_> = (10..19).chain([18]).collect();
        first[repeat] = first[repeat / 2];
        let places = [
            format!("unique_dst_ids[{repeat}] is"),
            format!("[{}]:", repeat / 2),
        ];
        assert_error(compact(&[], &first), Duplicate, &[&places[0], &places[1]]);
    }
}

fn bad_blocks<B: Backend>(backend: &B) {
    let graph = CooGraph::from_edges(backend, 8, [7_i64, 2, 4], [2, 5, 5]).unwrap();
    let (new, seeded) = (BlockOptions::new, || BlockOptions::new().dst_nodes([5, 2]));
    for (options, kind, words) in [
        (
            new().dst_nodes_by_type([[5], [2]]),
            Shape,
            "dst_nodes has 2 lists",
        ),
        (
            new().dst_nodes([5, -1]),
            OutOfRange,
            "dst_nodes[0][1] is -1",
        ),
        (
            new().dst_nodes([2]),
            NotListed,
            "relation 0's destinations[1] is 5",
        ),
        (
            seeded().src_nodes([5, 2, 8]),
            OutOfRange,
            "src_nodes[0][2] is 8",
        ),
        (
            seeded().src_nodes([5, 2, 5]),
            Duplicate,
            "src_nodes[0][2] is 5",
        ),
        (
            seeded().src_nodes([5, 2, 7]),
            NotListed,
            "relation 0's sources[2] is 4",
        ),
        (
            seeded().src_nodes([2, 5, 7, 4]),
            Shape,
            "src_nodes[0][1] is not 2",
        ),
        (
            seeded().src_nodes([2, 7, 4]),
            Shape,
            "src_nodes[0][0] is not 5",
        ),
        (
            new().src_nodes([5, 2, 7, 4]),
            Shape,
            "must start with the destinations",
        ),
    ] {
        assert_error(ops::to_block(backend, &graph, &options), kind, &[words]);
    }
}

fn bad_graphs<B: Backend>(backend: &B) {
    let edges = Coo::new(backend, (2, 2), [0_i64], [1]).unwrap();
    let graph =
        |counts: &[usize], into| CooGraph::new(counts, [CooRelation::new(0, into, edges.clone())]);
    assert_error(graph(&[2], 1), OutOfRange, &["relations[0]", "type 1"]);
    assert_error(graph(&[2, 3], 1), Shape, &["relations[0]", "2 and 3"]);
    assert_error(graph(&[2, usize::MAX], 0), Overflow, &["i64"]);

    let [one, two, across] =
        [graph(&[2], 0), graph(&[2, 2], 0), graph(&[2, 2], 1)].map(Result::unwrap);
    assert_error(
        ops::batch_graphs(backend, [&one, &two]),
        Shape,
        &["graphs[1] has 2 node types"],
    );
    assert_error(
        ops::batch_graphs(backend, [&two, &across]),
        Shape,
        &["relation 0", "graphs[1]"],
    );
    let batch = ops::batch_graphs(backend, [&one]).unwrap();
    assert_error(
        batch.graph_numbers(backend, 1),
        OutOfRange,
        &["node_type is 1"],
    );
}

fn bad_cuts<B: Backend>(backend: &B) {
    let csr = &matrix(backend);
    let slice = |entries, rows, columns| ops::slice(backend, csr, entries, rows, columns);
    assert_error(
        slice(0..usize::MAX, 0..3, 0..4),
        Shape,
        &["entries", "0..4"],
    );
    assert_error(slice(0..2, 0..1, 0..4), Shape, &["row 1", "entry 3"]);
    assert_error(
        slice(0..3, 0..1, 0..3),
        OutOfRange,
        &["entry 0", "column 3"],
    );
    assert_error(
        slice(3..4, 2..3, 0..4),
        OutOfRange,
        &["entry 3", "edge id 1"],
    );
    let partition =
        |entries: &[usize]| ops::partition(backend, csr, entries, &[0, 1, 3], &[0, 4, 4]);
    assert_error(partition(&[]), Shape, &["entry_offsets is empty"]);
    assert_error(partition(&[0, 4]), Shape, &["row_offsets has 3"]);
    assert_error(partition(&[0, 9, 4]), Shape, &["entry_offsets[2] is 4"]);
    assert_error(partition(&[0, 3, 4]), OutOfRange, &["entry 3", "part 1"]);
}

fn bad_samples<B: Backend>(backend: &B) {
    let (csr, options) = (&matrix(backend), &RowOptions::new());
    assert_error(
        ops::sample_rows(backend, csr, [0, 3], 1, options),
        OutOfRange,
        &["rows[1] is 3"],
    );
    let masked = &RowOptions::new().mask([true; 3]);
    assert_error(
        ops::sample_rows(backend, csr, [0], 1, masked),
        Shape,
        &["mask", "edge 3"],
    );

    for (types, fanouts, kind, words) in [
        (EdgeTypes::new([0_u64; 4], 3), 2, Shape, "fanouts has 2"),
        (
            EdgeTypes::new([0, 0, 2, 0], 2),
            2,
            OutOfRange,
            "types[2] is 2",
        ),
        (EdgeTypes::new([0; 4], 0), 0, OutOfRange, "0 types"),
        (
            EdgeTypes::new([0, 0, 1, 1], 2).sorted(true),
            2,
            Unsorted,
            "edge 0",
        ),
        (
            EdgeTypes::from_offsets([0, 1, 3]),
            2,
            Shape,
            "edge 3 has no type",
        ),
        (EdgeTypes::from_offsets([0, 5, 4]), 2, Shape, "[2] is 4"),
        (EdgeTypes::from_offsets([]), 1, Shape, "empty"),
    ] {
        let fanouts = &[Fanout::Count(0); 2][..fanouts];
        let picks = ops::sample_rows_by_type(backend, csr, [0], &types, fanouts, options);
        assert_error(picks, kind, &[words]);
    }

    let by_tag = |offsets: &[u64], bias: &[f64], options| {
        ops::sample_rows_by_tag(backend, csr, [2, 0], offsets, bias, 1, options)
    };
    let offsets = &[0, 3, 0, 0, 0, 1];
    assert_error(by_tag(offsets, &[1.0], masked), BadOption, &["mask"]);
    assert_error(
        by_tag(offsets, &[f64::NAN], options),
        BadWeight,
        &["bias[0]"],
    );
    assert_error(by_tag(offsets, &[1.0; 2], options), Shape, &["6 elements"]);
    assert_error(
        by_tag(&[0, 2, 0, 0, 0, 1], &[1.0], options),
        Shape,
        &["row 0", "[0, 2]"],
    );
    assert_error(by_tag(&[0; 3], &[], options), Shape, &["row 2"]);
}

fn tables_too_large_to_hold<B: Backend>(backend: &B) {
    let (csr, huge) = (&matrix(backend), i64::MAX as usize);
    for num_tags in [1 << 40, usize::MAX / 3, usize::MAX] {
        assert_error(
            ops::sort_by_tag(backend, csr, [0_u64; 4], num_tags),
            Overflow,
            &[],
        );
        let (types, options) = (EdgeTypes::new([0_u64; 4], num_tags), RowOptions::new());
        let picks =
            ops::sample_rows_by_type(backend, csr, [0], &types, &[Fanout::All][..], &options);
        assert_error(picks, Overflow, &["types"]);
    }
    let tall = Coo::new(backend, (huge, 1), [0_i64], [0]).unwrap();
    assert_error(ops::coo_to_csr(backend, &tall), Overflow, &["bytes"]);
    let wide = Csr::new(backend, (1, huge), [0, 1], [0_i64]).unwrap();
    assert_error(ops::transpose(backend, &wide), Overflow, &["bytes"]);
    let vast = ops::batch_graphs(backend, [&CooGraph::<i64>::new([huge], []).unwrap()]).unwrap();
    assert_error(vast.graph_numbers(backend, 0), Overflow, &["bytes"]);
}
