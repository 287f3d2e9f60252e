//! Joining and cutting matrices and graphs.

use graph_sampling::Backend;
use graph_sampling::ops::{self, Matrix};
use rand::RngExt;
use test_support::host;

use crate::cases;
use crate::plain::{Entry, Plain, PlainGraph, random_schema};

test_support::on_every_backend!(
    union_then_partition_is_the_identity,
    batch_then_unbatch_is_the_identity
);

/// The union, and where each part's entries, rows and columns start.
fn diagonal(parts: &[Plain]) -> (Plain, [Vec<usize>; 3]) {
    let mut union = Plain {
        shape: (0, 0),
        entries: Vec::new(),
    };
    let mut offsets = [vec![0], vec![0], vec![0]];
    for part in parts {
        let (before, (rows, columns)) = (union.entries.len(), union.shape);
        union.entries.extend(part.entries.iter().map(|entry| Entry {
            row: entry.row + rows as u64,
            column: entry.column + columns as u64,
            id: entry.id + before as u64,
        }));
        union.shape = (rows + part.shape.0, columns + part.shape.1);
        offsets[0].push(union.entries.len());
        offsets[1].push(union.shape.0);
        offsets[2].push(union.shape.1);
    }
    (union, offsets)
}

fn check_round_trip<M: Matrix<i64>>(backend: &impl Backend, parts: Vec<M>, read: fn(&M) -> Plain) {
    let plain: Vec<_> = parts.iter().map(read).collect();
    let (due, [entries, rows, columns]) = diagonal(&plain);
    let union = ops::disjoint_union(backend, &parts).unwrap();
    assert_eq!(read(&union), due);

    let again = ops::partition(backend, &union, &entries, &rows, &columns).unwrap();
    assert_eq!(again.iter().map(read).collect::<Vec<_>>(), plain);
    for first in 0..=parts.len() {
        let last = parts.len().min(first + 2);
        let [entries, rows, columns] = [&entries, &rows, &columns].map(|at| at[first]..at[last]);
        let slice = ops::slice(backend, &union, entries, rows, columns).unwrap();
        assert_eq!(read(&slice), diagonal(&plain[first..last]).0);
    }
}

fn union_then_partition_is_the_identity<B: Backend>(backend: &B) {
    for mut random in cases() {
        let count = random.random_range(0..6);
        let parts: Vec<_> = (0..count).map(|_| Plain::small(&mut random)).collect();
        let coos = parts.iter().map(|part| part.coo(backend));
        check_round_trip(backend, coos.collect(), |coo| coo.into());
        let csrs = parts.iter().map(|part| part.csr(backend));
        check_round_trip(backend, csrs.collect(), |csr| csr.into());
    }
}

fn batch_then_unbatch_is_the_identity<B: Backend>(backend: &B) {
    for mut random in cases() {
        let (schema, count) = (random_schema(&mut random), random.random_range(0..5));
        let plain: Vec<_> = (0..count)
            .map(|_| PlainGraph::random(&mut random, &schema))
            .collect();
        let graphs: Vec<_> = plain.iter().map(|graph| graph.graph(backend)).collect();
        let batch = ops::batch_graphs(backend, &graphs).unwrap();
        assert_eq!(batch.num_graphs(), count);

        let whole = PlainGraph::from(batch.graph());
        assert_eq!(
            whole.node_counts.len(),
            if count == 0 { 0 } else { schema.0 }
        );
        for (r, (from, into, edges)) in whole.relations.iter().enumerate() {
            let parts: Vec<_> = plain
                .iter()
                .map(|graph| graph.relations[r].2.clone())
                .collect();
            let (due, [entries, rows, columns]) = diagonal(&parts);
            assert_eq!(*edges, due);
            assert_eq!(batch.edge_offsets(r).unwrap(), entries);
            assert_eq!(batch.node_offsets(*from).unwrap(), rows);
            assert_eq!(batch.node_offsets(*into).unwrap(), columns);
        }
        for node_type in 0..whole.node_counts.len() {
            let due = (0..)
                .zip(&plain)
                .flat_map(|(g, it)| vec![g; it.node_counts[node_type]]);
            let numbers = batch.graph_numbers(backend, node_type).unwrap();
            assert_eq!(host(&numbers), due.collect::<Vec<_>>());
        }
        let again = ops::unbatch_graphs(backend, &batch).unwrap();
        assert_eq!(
            again.iter().map(PlainGraph::from).collect::<Vec<_>>(),
            plain
        );
    }
}
