//! Small inputs on which other libraries have failed.

use graph_sampling::ErrorKind::{BadOption, BadWeight, Overflow, Shape};
use graph_sampling::ops::{self, BlockOptions, CooGraph, CooRelation, EdgeTypes, RowOptions};
use graph_sampling::{Backend, Coo, Csr, Fanout};
use test_support::frequencies::assert_uniform;
use test_support::{assert_error, host, scaled};

use crate::plain::{Plain, PlainGraph, distinct};

test_support::on_every_backend!(
    zero_weights_are_never_picked,
    a_bad_or_missing_weight_names_its_edge,
    weights_whose_sum_overflows_still_work,
    a_tiny_bias_fills_the_fanout,
    a_huge_fanout_is_everything_or_a_quick_error,
    each_type_has_its_own_fanout,
    empty_inputs_give_empty_results,
    edge_ids_survive_sampling_and_to_block,
    no_id_is_reserved,
    sizes_past_the_id_type_never_wrap,
    a_type_without_sources_has_an_empty_list,
    empty_graphs_survive_batching,
    blocks_without_destinations_keep_their_sources,
);

/// A matrix with one row, whose columns are its positions.
fn row(backend: &impl Backend, degree: usize) -> Csr<i64> {
    let columns: Vec<_> = (0..degree as i64).collect();
    Csr::new(backend, (1, degree), [0, degree as u64], columns).unwrap()
}

fn zero_weights_are_never_picked<B: Backend>(backend: &B) {
    let csr = Csr::new(backend, (2, 4), [0, 4, 6], [0_i64, 1, 2, 3, 0, 1]).unwrap();
    let (one, three, all) = (Fanout::Count(1), Fanout::Count(3), Fanout::All);
    for (fanout, counts) in [(one, [1, 1]), (three, [2, 3]), (all, [2, 2])] {
        for (replace, count) in [false, true].into_iter().zip(counts) {
            let options = RowOptions::new()
                .weights([0.0, 2.0, 0.0, 1.0, 0.0, 0.0])
                .replace(replace);
            let picks = ops::sample_rows(backend, &csr, [0, 1].repeat(50), fanout, &options);
            let ids = host(picks.unwrap().edge_ids().unwrap());
            assert_eq!(ids.len(), 50 * count);
            assert!(ids.iter().all(|id| [1, 3].contains(id)), "{ids:?}");
        }
    }
}

fn a_bad_or_missing_weight_names_its_edge<B: Backend>(backend: &B) {
    let csr = row(backend, 4)
        .with_edge_ids(backend, [3, 2, 0, 1])
        .unwrap();
    for fanout in [0, 2] {
        let sample = |weights: &[f64]| {
            ops::sample_rows(
                backend,
                &csr,
                [0],
                fanout,
                &RowOptions::new().weights(weights),
            )
        };
        assert_error(sample(&[1.0; 3]), Shape, &["weights", "edge 3"]);
        for bad in [f64::NAN, f64::INFINITY, -1.0] {
            assert_error(
                sample(&[1.0, 1.0, bad, 1.0]),
                BadWeight,
                &["edge 2", &bad.to_string()],
            );
        }
    }
}

fn weights_whose_sum_overflows_still_work<B: Backend>(backend: &B) {
    let (rows, options) = (
        vec![0; scaled(40_000, 2_000)],
        RowOptions::new().weights([1e308; 4]),
    );
    let picks = ops::sample_rows(backend, &row(backend, 4), rows, 1, &options).unwrap();
    assert_uniform(host(picks.columns()), 4);
}

fn a_tiny_bias_fills_the_fanout<B: Backend>(backend: &B) {
    let (csr, bias, options) = (&row(backend, 100), &[0.1_f32, 1e-9], &RowOptions::new());
    let picks = ops::sample_rows_by_tag(backend, csr, [0], [0, 30, 100], bias, 99, options);
    let columns = host(picks.unwrap().columns());
    assert_eq!((columns.len(), distinct(columns).len()), (99, 99));
}

fn a_huge_fanout_is_everything_or_a_quick_error<B: Backend>(backend: &B) {
    // Row 1 is empty.
    let csr = &Csr::new(backend, (2, 3), [0, 3, 3], [0_u32, 1, 2]).unwrap();
    let (types, offsets) = (&EdgeTypes::new([0_u64; 3], 1), [0, 3, 0, 0]);
    let every_way = |rows: &[u32], fanout: usize, replace: bool| {
        let options = &RowOptions::new().replace(replace);
        [
            ops::sample_rows(backend, csr, rows, fanout, options),
            ops::sample_rows(
                backend,
                csr,
                rows,
                fanout,
                &options.clone().weights([1_f32; 3]),
            ),
            ops::sample_rows_by_type(backend, csr, rows, types, [fanout], options),
            ops::sample_rows_by_tag(backend, csr, rows, offsets, &[1.0], fanout, options),
        ]
    };
    for fanout in [1_000_000_000_000, (1 << 32) + 1, usize::MAX] {
        for picks in every_way(&[0], fanout, false) {
            assert_eq!(host(picks.unwrap().columns()), [0, 1, 2]);
        }
        for refusal in every_way(&[0], fanout, true) {
            assert_error(refusal, Overflow, &[&fanout.to_string()]);
        }
    }
    let largest = i32::MAX as usize;
    for refusal in every_way(&[0; 5_000], largest, true) {
        assert_error(refusal, Overflow, &["bytes"]);
    }
    for picks in every_way(&[1; 5_000], largest, true) {
        assert_eq!(picks.unwrap().num_entries(), 0);
    }
}

fn each_type_has_its_own_fanout<B: Backend>(backend: &B) {
    let picked_types = |types: [u64; 6], fanouts: &[Fanout]| {
        let (csr, listed) = (row(backend, 6), EdgeTypes::new(types, fanouts.len()));
        let picks =
            ops::sample_rows_by_type(backend, &csr, [0], &listed, fanouts, &RowOptions::new());
        let ids = host(picks.unwrap().edge_ids().unwrap());
        ids.into_iter()
            .map(|id| types[id as usize])
            .collect::<Vec<_>>()
    };
    let (none, one) = (Fanout::Count(0), Fanout::Count(1));
    assert_eq!(
        picked_types([0, 0, 1, 1, 1, 2], &[one, Fanout::All, none]),
        [0, 1, 1, 1]
    );
    assert_eq!(picked_types([0, 1, 0, 1, 0, 1], &[one, one]), [0, 1]);
}

fn empty_inputs_give_empty_results<B: Backend>(backend: &B) {
    let nothing: [i64; 0] = [];
    let unique = ops::unique(backend, nothing).unwrap();
    assert!(unique.values().is_empty() && unique.inverse().is_empty());
    assert!(unique.counts(backend).unwrap().is_empty());
    let compacted = ops::unique_and_compact(backend, nothing, nothing, nothing).unwrap();
    assert!(compacted.unique_ids().is_empty());
    let no_types = CooGraph::<i64>::new([], []).unwrap();
    let block = ops::to_block(backend, &no_types, &BlockOptions::new()).unwrap();
    assert!(block.graph().node_counts().is_empty());
    assert_error(block.src_nodes(), BadOption, &["0 node types"]);

    let (full, edgeless, options) = (
        &row(backend, 3),
        &row(backend, 0),
        &RowOptions::new().replace(true),
    );
    let (no_types, no_fanouts) = (&EdgeTypes::new([0_u64; 0], 0), &[Fanout::All; 0][..]);
    for picks in [
        ops::sample_rows(backend, full, nothing, 2, options),
        ops::sample_rows(backend, full, [0], 0, options),
        ops::sample_rows(backend, edgeless, [0], 2, options),
        ops::sample_rows_by_type(backend, edgeless, [0], no_types, no_fanouts, options),
        ops::sample_rows_by_tag(backend, edgeless, [0], [0], &[1.0; 0], 2, options),
    ] {
        let picks = picks.unwrap();
        assert_eq!((picks.num_rows(), picks.num_entries()), (1, 0));
        assert!(picks.edge_ids().is_none());
    }
}

fn edge_ids_survive_sampling_and_to_block<B: Backend>(backend: &B) {
    let incoming = Coo::new(backend, (3, 3), [1_i64, 2, 0, 1], [2, 0, 1, 0]).unwrap();
    let picks = ops::sample_rows(backend, &incoming, [1], Fanout::All, &RowOptions::new()).unwrap();
    assert_eq!(host(picks.edge_ids().unwrap()), [0, 3]);
    let graph = CooGraph::from_coo(ops::transpose(backend, &picks).unwrap()).unwrap();
    let block = ops::to_block(backend, &graph, &BlockOptions::new().dst_nodes([1])).unwrap();
    assert_eq!(host(block.edge_ids().unwrap()), [0, 3]);
    assert_eq!(host(block.src_nodes().unwrap()), [1, 2, 0]);
}

fn no_id_is_reserved<B: Backend>(backend: &B) {
    let wide = ops::unique(backend, [5, -1, i64::MAX, 5, 0]).unwrap();
    assert_eq!(host(wide.values()), [5, -1, i64::MAX, 0]);
    assert_eq!(host(wide.inverse()), [0, 1, 2, 0, 3]);
    let narrow = ops::unique(backend, [5, u32::MAX, i32::MAX as u32, 5, 0]).unwrap();
    assert_eq!(host(narrow.inverse()), [0, 1, 2, 0, 3]);
}

fn sizes_past_the_id_type_never_wrap<B: Backend>(backend: &B) {
    let with_nodes =
        |count: u32| CooGraph::from_edges(backend, count as usize, [count - 1], [0]).unwrap();
    let fits = ops::batch_graphs(backend, [&with_nodes(u32::MAX - 2), &with_nodes(2)]).unwrap();
    assert_eq!(
        host(fits.graph().edges().unwrap().rows()),
        [u32::MAX - 3, u32::MAX - 1]
    );
    let too_many = ops::batch_graphs(backend, [&with_nodes(u32::MAX), &with_nodes(2)]);
    assert_error(too_many, Overflow, &["4294967297", "u32"]);

    let widest = Coo::new(backend, (1, i64::MAX as usize), [0_i64], [0]).unwrap();
    assert_error(
        ops::disjoint_union(backend, [&widest; 2]),
        Overflow,
        &["columns"],
    );
    assert_error(
        ops::disjoint_union(backend, [&widest; 3]),
        Overflow,
        &["columns"],
    );
    let last_id = row(backend, 1).with_edge_ids(backend, [i64::MAX]).unwrap();
    assert_error(
        ops::disjoint_union(backend, [&last_id; 2]),
        Overflow,
        &["entry 1", "edge id"],
    );
}

fn a_type_without_sources_has_an_empty_list<B: Backend>(backend: &B) {
    for turn in 0..3 {
        let mut sources = [vec![5, 6], vec![], vec![6_i64, 7]];
        sources.rotate_left(turn);
        let relations = (0..).zip(&sources).map(|(from, nodes)| {
            let edges = Coo::new(backend, (8, 8), nodes, vec![0; nodes.len()]).unwrap();
            CooRelation::new(from, 0, edges)
        });
        let graph = CooGraph::new([8; 3], relations.collect::<Vec<_>>()).unwrap();
        let options = BlockOptions::new().include_dst_in_src(false);
        let block = ops::to_block(backend, &graph, &options).unwrap();
        assert_eq!(
            block
                .src_nodes_by_type()
                .iter()
                .map(host)
                .collect::<Vec<_>>(),
            sources
        );
        let counts = sources.iter().map(Vec::len).chain([1, 0, 0]);
        assert_eq!(block.graph().node_counts(), counts.collect::<Vec<_>>());
    }
}

fn empty_graphs_survive_batching<B: Backend>(backend: &B) {
    let graphs = [(2, 1), (0, 0), (3, 2), (1, 0)].map(|(nodes, edges)| {
        let sources: Vec<_> = (1..=edges).collect();
        CooGraph::from_edges(backend, nodes, sources, vec![0; edges as usize]).unwrap()
    });
    let batch = ops::batch_graphs(backend, &graphs).unwrap();
    assert_eq!(
        host(&batch.graph_numbers(backend, 0).unwrap()),
        [0, 0, 2, 2, 2, 3]
    );
    let again = ops::unbatch_graphs(backend, &batch).unwrap();
    assert!(
        again
            .iter()
            .map(PlainGraph::from)
            .eq(graphs.iter().map(PlainGraph::from))
    );

    let csrs = graphs.map(|graph| ops::coo_to_csr(backend, graph.edges().unwrap()).unwrap());
    let (union, nodes) = (
        ops::disjoint_union(backend, &csrs).unwrap(),
        &[0, 2, 2, 5, 6],
    );
    let again = ops::partition(backend, &union, &[0, 1, 1, 3, 3], nodes, nodes).unwrap();
    assert!(
        again
            .iter()
            .map(Plain::from)
            .eq(csrs.iter().map(Plain::from))
    );
}

fn blocks_without_destinations_keep_their_sources<B: Backend>(backend: &B) {
    let graph = CooGraph::from_edges(backend, 3, [0_i64], [1]).unwrap();
    let options = BlockOptions::new().dst_nodes([]).src_nodes([0, 1, 2]);
    let block = ops::to_block(backend, &graph, &options).unwrap();
    let both = ops::batch_graphs(backend, [block.graph(); 2]).unwrap();
    assert_eq!(both.graph().node_counts(), [6, 0]);
    assert_eq!(
        ops::unbatch_graphs(backend, &both).unwrap()[1].node_counts(),
        [3, 0]
    );
}
