//! `to_block`.

use graph_sampling::ops::{self, BlockOptions, CooGraph};
use graph_sampling::{Backend, Buffer};
use rand::RngExt;
use rand::seq::SliceRandom;
use test_support::{Random, bits, from_bits, host};

use crate::cases;
use crate::plain::{Entry, Plain, PlainGraph, distinct, random_schema};

test_support::on_every_backend!(
    blocks_match_brute_force,
    a_block_costs_nothing_per_node_of_the_graph
);

/// `needed` and some other nodes below `count`, in any order after those that are to be `first`.
fn padded(random: &mut Random, first: &[u64], needed: &[u64], count: usize) -> Vec<u64> {
    let wanted = |node: &u64| needed.contains(node) || random.random();
    let mut rest: Vec<_> = (0..count as u64).filter(wanted).collect();
    rest.shuffle(random);
    distinct([first, &rest].concat())
}

fn blocks_match_brute_force<B: Backend>(backend: &B) {
    for mut random in cases() {
        let schema = random_schema(&mut random);
        let graph = PlainGraph::random(&mut random, &schema);
        let (types, counts) = (schema.0, &graph.node_counts);
        let [give_dst, give_src, include] = random.random();

        let mut dst = vec![Vec::new(); types];
        for (_, into, edges) in &graph.relations {
            dst[*into].extend(edges.list(|edge| edge.column));
        }
        for (nodes, &count) in dst.iter_mut().zip(counts) {
            *nodes = match (give_dst, random.random_ratio(1, 4)) {
                (false, _) => distinct(nodes.clone()),
                (true, false) => padded(&mut random, &[], nodes, count),
                (true, true) => Vec::new(),
            };
        }
        let mut kept = graph.relations.clone();
        let mut src = vec![Vec::new(); types];
        for (from, into, edges) in &mut kept {
            edges.entries.retain(|_| !dst[*into].is_empty());
            src[*from].extend(edges.list(|edge| edge.row));
        }
        for ((nodes, dst), &count) in src.iter_mut().zip(&dst).zip(counts) {
            let first = if include { &dst[..] } else { &[] };
            *nodes = match give_src {
                true => padded(&mut random, first, nodes, count),
                false => distinct([first, nodes].concat()),
            };
        }

        let mut options = BlockOptions::new().include_dst_in_src(include);
        if give_dst {
            options = options.dst_nodes_by_type(dst.iter().map(|nodes| from_bits(nodes)));
        }
        if give_src {
            options = options.src_nodes_by_type(src.iter().map(|nodes| from_bits(nodes)));
        }
        let block = ops::to_block(backend, &graph.graph(backend), &options).unwrap();

        let lists = |lists: &[Buffer<i64>]| lists.iter().map(bits).collect::<Vec<_>>();
        assert_eq!(lists(block.src_nodes_by_type()), src);
        assert_eq!(lists(block.dst_nodes_by_type()), dst);
        let ids = kept.iter().map(|(_, _, edges)| edges.list(|edge| edge.id));
        assert!(block.edge_ids_by_relation().iter().map(bits).eq(ids));
        let relations = kept.iter().map(|(from, into, edges)| {
            let renumbered = renumber(edges, &src[*from], &dst[*into]);
            (*from, types + into, renumbered)
        });
        let due = PlainGraph {
            node_counts: src.iter().chain(&dst).map(Vec::len).collect(),
            relations: relations.collect(),
        };
        assert_eq!(PlainGraph::from(block.graph()), due);
    }
}

fn renumber(edges: &Plain, src: &[u64], dst: &[u64]) -> Plain {
    let position = |nodes: &[u64], node| nodes.iter().position(|&it| it == node).unwrap() as u64;
    let entries = (0..).zip(&edges.entries).map(|(id, edge)| Entry {
        row: position(src, edge.row),
        column: position(dst, edge.column),
        id,
    });
    Plain {
        shape: (src.len(), dst.len()),
        entries: entries.collect(),
    }
}

fn a_block_costs_nothing_per_node_of_the_graph<B: Backend>(backend: &B) {
    let last = i64::MAX - 1;
    let graph =
        CooGraph::from_edges(backend, i64::MAX as usize, [last, 0], [1 << 40, last]).unwrap();
    let block = ops::to_block(backend, &graph, &BlockOptions::new()).unwrap();
    assert_eq!(host(block.src_nodes().unwrap()), [1 << 40, last, 0]);
    assert_eq!(host(block.dst_nodes().unwrap()), [1 << 40, last]);
    assert_eq!(
        (host(block.src().unwrap()), host(block.dst().unwrap())),
        (vec![1, 2], vec![0, 1])
    );
}
