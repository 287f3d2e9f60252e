//! What buffers, matrices and graphs accept, and how they refuse the rest.

use graph_sampling::ErrorKind::{OutOfRange, Overflow, Shape, Unsorted};
use graph_sampling::{Backend, Buffer, Coo, Csr, Graph, Location};
use test_support::{assert_error, host, on_every_backend, scaled};

on_every_backend!(
    bad_offsets_name_their_place,
    bad_entries_name_their_place,
    the_first_of_many_bad_entries_is_named,
    shapes_must_fit_the_id_type_and_memory,
    edge_ids_are_checked_and_widened,
    claims_of_order_are_checked,
    a_graph_stores_edges_by_destination,
    buffers_are_sliced_where_they_are,
);

fn bad_offsets_name_their_place<B: Backend>(backend: &B) {
    let csr = |offsets: &[i32]| Csr::new(backend, (3, 3), offsets, [0u32, 1, 2, 0]);
    for (offsets, message) in [
        (&[][..], "offsets is empty"),
        (&[1, 2, 3, 4], "offsets[0] is 1,"),
        (&[-1, 2, 3, 4], "offsets[0] is -1,"),
        (&[0, 3, 2, 4], "offsets[2] is 2, less than the 3"),
        (&[0, -2, 2, 4], "offsets[1] is -2,"),
        (&[0, 1, 2, -4], "offsets[3] is -4,"),
        (&[0, 1, 2, 3], "offsets[3] is 3,"),
        (&[0, 1, 2, 5], "offsets[3] is 5,"),
        (&[0, 1, 4], "offsets has 3 elements"),
        (&[0, 1, 2, 4, 4], "offsets has 5 elements"),
    ] {
        assert_error(csr(offsets), Shape, &[message]);
    }
    assert_eq!(host(csr(&[0, 0, 4, 4]).unwrap().offsets()), [0, 0, 4, 4]);
}

fn bad_entries_name_their_place<B: Backend>(backend: &B) {
    let good = [0i64, 1, 2];
    for value in [3, -1, 1 << 32, i64::MIN] {
        let (bad, place) = ([0, value, 2], format!("[1] is {value}, outside 0..3"));
        for (name, result) in [
            ("rows", Coo::new(backend, (3, 9), bad, good).map(drop)),
            ("columns", Coo::new(backend, (9, 3), good, bad).map(drop)),
            (
                "columns",
                Csr::new(backend, (1, 3), [0u32, 3], bad).map(drop),
            ),
            (
                "sources",
                Graph::from_edges(backend, 3, bad, good).map(drop),
            ),
            (
                "destinations",
                Graph::from_edges(backend, 3, good, bad).map(drop),
            ),
        ] {
            assert_error(result, OutOfRange, &[&format!("{name}{place}")]);
        }
    }
    let uneven = Coo::new(backend, (3, 3), good, [0]);
    assert_error(uneven, Shape, &["rows has 3", "columns has 1"]);
    let uneven = Graph::from_edges(backend, 3, good, [0]);
    assert_error(uneven, Shape, &["sources has 3", "destinations has 1"]);
    let no_nodes = Graph::from_edges(backend, 0, [0i64], [0]);
    assert_error(no_nodes, OutOfRange, &["sources[0] is 0"]);
}

fn the_first_of_many_bad_entries_is_named<B: Backend>(backend: &B) {
    let nodes = scaled(300_000, 5_000);
    let ids = Vec::from_iter(0..2 * nodes as u32);
    let message = format!("sources[{nodes}] is {nodes},");
    let graph = Graph::from_edges(backend, nodes, &ids, &ids);
    assert_error(graph, OutOfRange, &[&message]);
}

fn shapes_must_fit_the_id_type_and_memory<B: Backend>(backend: &B) {
    let words = ["2147483648", "i32", "2147483647"];
    let graph = Graph::<B, i32>::from_edges(backend, 1 << 31, [0], [0]);
    assert_error(graph, Overflow, &words);
    let coo = Coo::<i32>::new(backend, (1 << 31, 1), [0], [0]);
    assert_error(coo, Overflow, &words);
    let csr = Csr::<i32>::new(backend, (1, 1 << 31), [0u32, 1], [0]);
    assert_error(csr, Overflow, &words);
    for nodes in [1 << 50, usize::MAX] {
        let graph = Graph::<B, u64>::from_edges(backend, nodes, [0], [0]);
        assert_error(graph, Overflow, &[]);
    }

    let widest = Csr::new(backend, (1, u32::MAX as usize), [0u32, 1], [u32::MAX - 1]).unwrap();
    let graph = Graph::from_csr(backend, &widest);
    assert_error(graph, Shape, &["1 rows", "4294967295 columns"]);
}

fn edge_ids_are_checked_and_widened<B: Backend>(backend: &B) {
    let coo = Coo::new(backend, (2, 2), [0u32, 1], [1, 0]).unwrap();
    let csr = Csr::new(backend, (1, 2), [0u32, 2], [1u32, 0]).unwrap();
    assert!(coo.edge_ids().is_none() && csr.edge_ids().is_none());
    assert_error(
        coo.with_edge_ids(backend, [1i32]),
        Shape,
        &["edge_ids has 1"],
    );
    assert_error(
        csr.with_edge_ids(backend, [1i32]),
        Shape,
        &["edge_ids has 1"],
    );
    let words = ["edge_ids[1] is -1,"];
    assert_error(coo.with_edge_ids(backend, [0i32, -1]), OutOfRange, &words);
    assert_error(csr.with_edge_ids(backend, [0i64, -1]), OutOfRange, &words);
    let csr = csr.with_edge_ids(backend, [u32::MAX; 2]).unwrap();
    assert_eq!(host(csr.edge_ids().unwrap()), [(1 << 32) - 1; 2]);
}

fn claims_of_order_are_checked<B: Backend>(backend: &B) {
    let coo = |rows: [u32; 3], columns: [u32; 3]| Coo::new(backend, (3, 3), rows, columns).unwrap();
    let csr = |offsets: [u32; 3]| Csr::new(backend, (2, 3), offsets, [1u32, 2, 0]).unwrap();
    let claim = coo([0, 2, 1], [0; 3]).declare_rows_sorted(backend);
    assert_error(claim, Unsorted, &["rows[2] is 1"]);
    let claim = coo([0, 1, 1], [1, 2, 0]).declare_columns_sorted(backend);
    assert_error(claim, Unsorted, &["columns[2] is 0"]);
    let claim = csr([0, 1, 3]).declare_columns_sorted(backend);
    assert_error(claim, Unsorted, &["columns[2] is 0"]);

    let sorted = coo([0, 0, 1], [1, 2, 0]).declare_columns_sorted(backend);
    assert!(sorted.is_ok_and(|coo| coo.rows_sorted() && coo.columns_sorted()));
    let sorted = csr([0, 2, 3]).declare_columns_sorted(backend);
    assert!(sorted.unwrap().columns_sorted());
}

fn a_graph_stores_edges_by_destination<B: Backend>(backend: &B) {
    let graph = Graph::from_edges(backend, 4, [2u32, 0, 1, 0], [1, 2, 0, 1]).unwrap();
    let sizes = (graph.num_nodes(), graph.num_edges(), graph.max_in_degree());
    assert_eq!(sizes, (4, 4, 2));
    assert_eq!(host(graph.csr().unwrap().offsets()), [0, 1, 3, 4, 4]);
    assert_eq!(host(graph.csr().unwrap().columns()), [1, 2, 0, 0]);
    assert_eq!(host(graph.csr().unwrap().edge_ids().unwrap()), [2, 0, 3, 1]);
}

fn buffers_are_sliced_where_they_are<B: Backend>(backend: &B) {
    let given = Buffer::from(vec![5u32, 6, 7, 8]);
    let coo = Coo::new(backend, (9, 9), &given, &given).unwrap();
    let part = coo.rows().slice(1..4).unwrap().slice(1..3).unwrap();
    assert_eq!(host(&part), [7, 8]);
    if part.location() == Location::Host {
        let shared = std::ptr::eq(part.as_slice().unwrap(), &given.as_slice().unwrap()[2..]);
        assert!(shared && part.device_ptr().is_none());
    } else {
        assert_eq!(
            part.device_ptr(),
            Some(coo.rows().device_ptr().unwrap() + 8)
        );
        assert!(part.as_slice().is_none());
    }
    assert!(host(&part.slice(2..2).unwrap()).is_empty());
    for (start, end) in [(1, 3), (2, 1), (3, 3)] {
        let words = [&format!("{start}..{end}"), "2 elements"];
        assert_error(part.slice(start..end), Shape, &words);
    }
}
