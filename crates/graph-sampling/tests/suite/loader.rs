//! Which batches an epoch has.

use graph_sampling::ErrorKind::{BadOption, OutOfRange};
use graph_sampling::{Backend, LinkSeeds, Loader, Negatives, NodeSeeds};
use test_support::frequencies::assert_uniform;
use test_support::graphs::{Edges, values_below};
use test_support::{Serial, assert_error, from_bits, on_every_backend, scaled};

use crate::case::Case;
use crate::sample::{Sample, sorted};

on_every_backend!(
    each_batch_is_what_sample_at_gives,
    one_batch_needs_no_loader_and_may_be_empty,
    workers_and_prefetch_change_no_byte,
    a_short_last_batch_is_kept_or_dropped,
    each_epoch_shuffles_all_seeds_anew,
    seeds_may_come_from_an_earlier_batch,
    bad_seeds_and_options_are_the_only_item,
);

fn epoch<B: Backend>(loader: &Loader<B, u32>, number: u64) -> Vec<Sample> {
    let batches = loader.epoch(number);
    batches.map(|batch| Sample::of(&batch.unwrap())).collect()
}

fn seed_order<B: Backend>(loader: &Loader<B, u32>, number: u64) -> Vec<u64> {
    Vec::from_iter(epoch(loader, number).iter().map(Sample::seeds)).concat()
}

/// A loader over the nodes `0..len` that samples no hops.
fn bare_loader<B: Backend>(backend: &B, len: usize, seed: u64) -> Loader<B, u32> {
    let sampler = Case::new(Edges::new(len, []), &[]).sampler(backend);
    sampler.seed(seed).loader(Vec::from_iter(0..len as u32))
}

fn each_batch_is_what_sample_at_gives<B: Backend>(backend: &B) {
    let seeds = values_below(300, 100, 1);
    for case in Case::new(Edges::awkward(300, 2500, 2), &[3, 2]).variants() {
        let loader = case.sampler(backend).loader(from_bits(&seeds));
        let loader = loader.batch_size(32);
        assert_eq!(seed_order(&loader, 0), seeds);
        for (number, sample) in (0..).zip(epoch(&loader.shuffle(true), 3)) {
            case.check(&sample, 3, number);
        }
    }
}

fn one_batch_needs_no_loader_and_may_be_empty<B: Backend>(backend: &B) {
    let sampler = Case::new(Edges::awkward(300, 2500, 2), &[3, 2]).sampler::<_, u32>(backend);
    let links = |edges: &[u64]| LinkSeeds::edges(edges).negatives(Negatives::binary(2.0));
    let loader = sampler.link_loader(links(&[9, 8, 7, 6])).unwrap();
    let expected = loader.batch_size(2).batch(5, 1).unwrap();
    let actual = sampler.sample_links(links(&[7, 6]), 5, 1).unwrap();
    Sample::of(&actual).assert_equals(&Sample::of(&expected));

    let no_nodes = sampler.sample_nodes(NodeSeeds::new([0; 0]), 0, 0).unwrap();
    let no_links = sampler.sample_links(links(&[]), 0, 0).unwrap();
    assert!(no_links.pairs().unwrap().src().is_empty());
    for batch in [no_nodes, no_links] {
        assert_eq!((batch.num_nodes(), batch.blocks().len()), (0, 2));
    }
}

fn workers_and_prefetch_change_no_byte<B: Backend>(backend: &B) {
    let case = Case::new(Edges::awkward(2000, 20_000, 3), &[4, 4]);
    let (seeds, size) = (Vec::from_iter(0..scaled(2000, 200)), scaled(90, 19));
    let oracle = case.sampler(&Serial).loader(&seeds);
    let expected = epoch(&oracle.batch_size(size).shuffle(true), 1);
    let loader = case.sampler(backend).loader(seeds);
    let loader = loader.batch_size(size).shuffle(true);
    for (workers, prefetch) in [(1, 1), (2, 2), (3, usize::MAX), (8, 1), (4096, 3)] {
        let actual = epoch(&loader.clone().workers(workers).prefetch(prefetch), 1);
        assert_eq!(actual.len(), expected.len());
        for (actual, expected) in actual.iter().zip(&expected) {
            actual.assert_equals(expected);
        }
    }
}

fn a_short_last_batch_is_kept_or_dropped<B: Backend>(backend: &B) {
    for (len, size, kept, dropped) in [
        (10, 4, &[4, 4, 2][..], &[4, 4][..]),
        (8, 4, &[4, 4], &[4, 4]),
        (3, 4, &[3], &[]),
        (3, usize::MAX, &[3], &[]),
        (2, 1, &[1, 1], &[1, 1]),
        (0, 4, &[], &[]),
    ] {
        for (drop_last, expected) in [(false, kept), (true, dropped)] {
            let loader = bare_loader(backend, len, 0).batch_size(size);
            let loader = loader.shuffle(true).drop_last(drop_last);
            let sizes = Vec::from_iter(epoch(&loader, 0).iter().map(|batch| batch.num_seeds));
            assert_eq!(sizes, expected);
            assert_eq!(loader.num_batches(), expected.len());
        }
    }
}

fn each_epoch_shuffles_all_seeds_anew<B: Backend>(backend: &B) {
    for len in [30, 255, 256, 257, 1000, 4099] {
        let loader = bare_loader(backend, len, 0).shuffle(true);
        let order = seed_order(&loader, 0);
        assert_eq!(sorted(&order), Vec::from_iter(0..len as u64));
        assert!(!order.is_sorted());
        assert_ne!(order, seed_order(&loader, 1));
        assert_ne!(
            order,
            seed_order(&bare_loader(backend, len, 1).shuffle(true), 0)
        );
        // One shuffle of the whole list, so the batch size only cuts it.
        assert_eq!(order, seed_order(&loader.batch_size(100), 0));
    }
}

/// The shuffle runs on the host for every backend, so testing it on one is enough.
#[test]
fn every_order_of_a_tiny_list_is_equally_likely() {
    for (len, orders) in [(1, 1), (2, 2), (3, 6), (4, 24), (5, 120)] {
        let loader = bare_loader(&Serial, len, 0).shuffle(true);
        let epochs = 0..50 * orders.max(10) as u64;
        assert_uniform(epochs.map(|number| seed_order(&loader, number)), orders);
    }
}

#[test]
fn a_long_shuffle_forgets_places_and_neighbors() {
    let len = 100_000;
    let order = seed_order(&bare_loader(&Serial, len, 0).shuffle(true), 0);
    let tenth = |at: u64| at * 10 / len as u64;
    let moves = || (0..).zip(order.iter().copied());
    assert_uniform(moves().map(|(to, from)| (tenth(to), tenth(from))), 100);
    assert_uniform(moves().map(|(to, from)| (to % 10, from % 10)), 100);
    assert_uniform(order.chunks(2).map(|p| (tenth(p[0]), tenth(p[1]))), 100);
}

fn seeds_may_come_from_an_earlier_batch<B: Backend>(backend: &B) {
    let sampler = Case::star(6, 3).sampler::<B, u32>(backend);
    let earlier = sampler.sample(&[0]).unwrap();
    let loader = sampler.loader(earlier.nodes()).batch_size(3);
    assert_eq!(seed_order(&loader, 0), Sample::of(&earlier).nodes);
}

fn bad_seeds_and_options_are_the_only_item<B: Backend>(backend: &B) {
    let sampler = Case::star(2, 1).sampler::<B, u32>(backend);
    let good = sampler.loader([0, 1, 2]);
    let bad_seed = sampler.loader([0, 1, 2, 0, 3]).batch_size(2).shuffle(true);
    for (loader, kind, message) in [
        (bad_seed, OutOfRange, "seeds[4] is 3, outside 0..3"),
        (good.clone().batch_size(0), BadOption, "batch_size is 0"),
        (good.clone().workers(0), BadOption, "workers is 0"),
        (good.clone().workers(4097), BadOption, "workers is 4097"),
        (good.clone().prefetch(0), BadOption, "prefetch is 0"),
    ] {
        let mut batches = loader.epoch(0);
        assert_error(batches.next().unwrap(), kind, &[message]);
        assert!(batches.next().is_none());
    }
    assert_eq!(seed_order(&good, 0), [0, 1, 2]);
}
