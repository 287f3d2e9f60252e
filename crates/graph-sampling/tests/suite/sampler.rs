//! Single batches: their edges, their numbering, and what bad seeds and fanouts give.

use graph_core::Key;
use graph_sampling::ErrorKind::{BadFanout, OutOfRange, Overflow};
use graph_sampling::{Backend, Csr, Fanout, Graph, Layout};
use test_support::graphs::{Edges, offsets_of, values_below};
use test_support::{assert_error, from_bits, on_every_backend, scaled};

use crate::case::{Case, LAYOUTS, Weights};
use crate::sample::Sample;

on_every_backend!(
    threads: [1, 2, 8];
    large_batches_have_the_same_bytes,
    every_id_type_gives_the_same_batch,
    a_small_batch_of_a_vast_graph,
    each_layout_samples_its_own_rows,
    edge_ids_are_those_of_the_edge_list,
    a_matrix_keeps_its_own_edge_ids,
    a_repeated_seed_keeps_its_own_row,
    a_node_without_neighbors_picks_nothing,
    empty_inputs_give_empty_batches,
    a_vast_fanout_takes_all_neighbors,
    an_impossible_fanout_is_an_error,
    a_bad_seed_is_an_error_and_the_next_call_works,
    earlier_batches_and_later_ones_leave_each_other_alone,
    threads_can_share_a_sampler,
    the_draws_have_not_changed,
);

fn large_batches_have_the_same_bytes<B: Backend>(backend: &B) {
    let nodes = scaled(60_000, 6_000);
    let case = Case::new(Edges::awkward(nodes, 8 * nodes, 1), &[4, 3]);
    let seeds = values_below(nodes, scaled(20_000, 4_200), 2);
    for case in case.variants() {
        case.sample(backend, &seeds);
    }
}

fn every_id_type_gives_the_same_batch<B: Backend>(backend: &B) {
    let case = Case::new(Edges::awkward(900, 7000, 3), &[40, -1, 0, 2]);
    let seeds = [0, 899, 17, 300, 17];
    for case in case.variants() {
        case.sample_as::<u32>(backend, &seeds);
        case.sample_as::<i32>(backend, &seeds);
        case.sample_as::<u64>(backend, &seeds);
        case.sample_as::<i64>(backend, &seeds);
    }
}

fn a_small_batch_of_a_vast_graph<B: Backend>(backend: &B) {
    let (small, stride) = (Edges::random(256, 3000, 4), scaled(4096, 256));
    let pairs = small.sources.iter().zip(&small.destinations);
    let spread = pairs.map(|(source, destination)| (source * stride, destination * stride));
    let case = Case::new(Edges::new(256 * stride as usize, spread), &[5, 5]);
    let sample = case.sample(backend, &[stride, 1, 9 * stride]);
    assert!(sample.nodes.len() > 30);
}

fn each_layout_samples_its_own_rows<B: Backend>(backend: &B) {
    let edges = Edges::from_rows(6, &[&[4, 2], &[], &[5, 0], &[2], &[1]]);
    let [blocks, subgraph] = LAYOUTS.map(|layout| {
        let case = Case::new(edges.clone(), &[-1, -1]);
        Case { layout, ..case }.sample(backend, &[3, 0])
    });
    for sample in [&blocks, &subgraph] {
        assert_eq!(sample.nodes, [3, 0, 2, 4, 5, 1]);
        assert_eq!(sample.hops[0].src, [2, 3, 2]);
        assert_eq!(sample.hops[0].dst, [0, 1, 1]);
    }
    assert_eq!(blocks.hops[1].src, [2, 3, 2, 4, 1, 5]);
    assert_eq!(blocks.hops[1].dst, [0, 1, 1, 2, 2, 3]);
    assert_eq!(subgraph.hops[1].src, [4, 1, 5]);
    assert_eq!(subgraph.hops[1].dst, [2, 2, 3]);
}

fn edge_ids_are_those_of_the_edge_list<B: Backend>(backend: &B) {
    let case = Case::new(Edges::new(3, [(2, 1), (0, 2), (1, 0), (0, 1)]), &[-1]);
    assert_eq!(case.sample(backend, &[1]).hops[0].edge_ids, [0, 3]);
}

fn a_matrix_keeps_its_own_edge_ids<B: Backend>(backend: &B) {
    let case = Case::new(Edges::awkward(50, 400, 5), &[3, 3]);
    let rows = case.edges.incoming();
    let (offsets, ids) = (
        offsets_of(rows.iter().map(|r| r.len() as u64)),
        rows.concat(),
    );
    let columns = Vec::from_iter(ids.iter().map(|&e| case.edges.sources[e as usize] as u32));
    let csr = Csr::new(backend, (50, 50), offsets, columns).unwrap();
    let graph = Graph::from_csr(backend, &csr.with_edge_ids(backend, ids).unwrap()).unwrap();
    assert_eq!((graph.num_nodes(), graph.num_edges()), (50, 400));
    assert_eq!(Some(graph.max_in_degree()), rows.iter().map(Vec::len).max());
    let batch = case.sampler_of(&graph).sample(&[0, 7, 49]).unwrap();
    case.check(&Sample::of(&batch), 0, 0);
}

fn a_repeated_seed_keeps_its_own_row<B: Backend>(backend: &B) {
    let edges = Edges::from_rows(3, &[&[], &[2], &[0, 2]]);
    let sample = Case::new(edges, &[-1]).sample(backend, &[2, 1, 2]);
    assert_eq!(sample.nodes, [2, 1, 2, 0]);
    assert_eq!(sample.hops[0].edge_ids, [1, 2, 0, 1, 2]);
    assert_eq!(sample.hops[0].src, [3, 0, 0, 3, 0]);
    assert_eq!(sample.hops[0].dst, [0, 0, 1, 2, 2]);

    // Such a batch has more nodes and edges than its graph.
    for case in Case::new(Edges::random(3, 20, 6), &[-1, 9, -1]).variants() {
        assert!(case.sample(backend, &[1; 300]).nodes.len() > 300);
    }
}

fn a_node_without_neighbors_picks_nothing<B: Backend>(backend: &B) {
    for case in Case::new(Edges::new(5, [(0, 1)]), &[3, 3]).variants() {
        let sample = case.sample(backend, &[4, 0]);
        assert_eq!(sample.nodes, [4, 0]);
        assert!(sample.hops.iter().all(|hop| hop.edge_ids.is_empty()));
    }
}

fn empty_inputs_give_empty_batches<B: Backend>(backend: &B) {
    let some = || Edges::random(4, 20, 7);
    for (edges, fanouts, seeds) in [
        (some(), &[2, -1][..], &[][..]),
        (some(), &[0, 0], &[1, 3]),
        (some(), &[], &[1, 3]),
        (Edges::new(4, []), &[2, -1], &[1, 3]),
        (Edges::new(0, []), &[2, -1], &[]),
    ] {
        for case in Case::new(edges, fanouts).variants() {
            let sample = case.sample(backend, seeds);
            assert_eq!(sample.nodes, seeds);
            assert!(sample.hops.iter().all(|hop| hop.edge_ids.is_empty()));
        }
    }
}

fn a_vast_fanout_takes_all_neighbors<B: Backend>(backend: &B) {
    for fanout in [1 << 32, (1 << 32) + 1, 1_000_000_000_000, i64::MAX] {
        let hop = Case::star(3, fanout).trials(backend, 2);
        assert_eq!(hop.edge_ids, [0, 1, 2, 0, 1, 2]);
    }
}

fn an_impossible_fanout_is_an_error<B: Backend>(backend: &B) {
    let sampler = |fanout| {
        let case = Case::new(Case::star(3, 0).edges, &[1, fanout]);
        case.sampler::<B, u32>(backend).replace(true)
    };
    for fanout in [1 << 31, (1 << 32) + 1, 1_000_000_000_000] {
        let words = ["fanouts[1]", &fanout.to_string(), "2147483647"];
        assert_error(sampler(fanout).sample(&[0]), Overflow, &words);
    }
    assert_error(Fanout::from_signed(-2), BadFanout, &["-2"]);

    // The largest fanout is allowed, but its picks from so many rows fit no machine.
    let largest = sampler(i32::MAX.into());
    assert_error(largest.sample(&[0; 4000]), Overflow, &[]);
    assert_eq!(largest.sample(&[1]).unwrap().num_edges(), 0);
}

fn a_bad_seed_is_an_error_and_the_next_call_works<B: Backend>(backend: &B) {
    let case = Case::new(Edges::random(3, 9, 8), &[2, 2]);
    let sampler = case.sampler::<B, i64>(backend);
    for seed in [3, 1_000_000_000, -1, 1 << 32, i64::MIN] {
        let words = [&format!("seeds[1] is {seed},"), "0..3"];
        assert_error(sampler.sample(&[2, seed, 7]), OutOfRange, &words);
        case.check(&Sample::of(&sampler.sample(&[2, 0]).unwrap()), 0, 0);
    }
    let narrow = case.sampler::<B, i32>(backend);
    assert_error(narrow.sample(&[-1]), OutOfRange, &["seeds[0] is -1,"]);
}

fn earlier_batches_and_later_ones_leave_each_other_alone<B: Backend>(backend: &B) {
    let case = Case::new(Edges::random(5000, 40_000, 9), &[6, 6]);
    let sampler = case.sampler::<B, u32>(backend);
    let batch = |number| {
        let seeds = values_below(5000, scaled(600, 10), number);
        sampler.sample_at(&from_bits(&seeds), 0, number).unwrap()
    };
    let first = batch(1);
    let (outliving_its_batch, expected) = {
        let second = batch(2);
        let ids = second.blocks()[1].edge_ids();
        (ids.clone(), ids.to_vec().unwrap())
    };
    for number in 3..scaled(100, 20) {
        batch(number);
    }
    case.check(&Sample::of(&batch(100)), 0, 100);
    case.check(&Sample::of(&first), 0, 1);
    assert_eq!(outliving_its_batch.to_vec().unwrap(), expected);
}

fn threads_can_share_a_sampler<B: Backend>(backend: &B) {
    let case = &Case::new(Edges::awkward(8000, 30_000, 10), &[5, 5]);
    let sampler = &case.sampler::<B, u32>(backend);
    std::thread::scope(|scope| {
        for epoch in 0..4 {
            scope.spawn(move || {
                let seeds = from_bits(&values_below(8000, scaled(8000, 200), epoch));
                let batch = sampler.sample_at(&seeds, epoch, u64::MAX).unwrap();
                case.check(&Sample::of(&batch), epoch, u64::MAX);
            });
        }
    });
}

/// The oracle shares its arithmetic with the backends, so only stored values can show that it
/// changed. A release may change the draws, but on purpose.
fn the_draws_have_not_changed<B: Backend>(backend: &B) {
    let pairs = (0..600).map(|edge| (edge * edge % 47, edge * edge * edge % 53 % 47));
    let uniform = Case::new(Edges::new(47, pairs), &[3, 2]);
    let powers = (0..600).map(|edge| (1u64 << (edge % 7 * 5)) as f64);
    let weighted = Case {
        weights: Some(Weights::Double(powers.collect())),
        ..uniform.clone()
    };
    let cases = [uniform, weighted];
    let cases = cases.iter().flat_map(Case::variants);
    let checksums = cases.filter(|c| c.layout == Layout::Blocks).map(|case| {
        let sampler = case.sampler::<B, u32>(backend);
        let loader = sampler.loader(Vec::from_iter(0..47)).batch_size(30);
        let batches = loader.shuffle(true).epoch(1);
        let words = batches.flat_map(|batch| Sample::of(&batch.unwrap()).words());
        words.fold(Key::new(0), Key::at).bits() as u32
    });
    let stored = [2_728_953_528, 2_890_012_445, 3_595_943_094, 178_924_759];
    assert_eq!(Vec::from_iter(checksums), stored);
}
