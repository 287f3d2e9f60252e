//! Sharing an epoch between processes, and resuming it.

use graph_sampling::{Backend, ErrorKind, Graph, Loader, NeighborSampler, Share};
use test_support::{assert_error, on_every_backend, scaled};

use crate::properties::shop;
use crate::sample::Sample;

on_every_backend!(
    ranks_take_equal_steps_through_one_shuffle,
    ranks_sample_the_batches_of_one_process,
    an_epoch_resumes_from_any_position,
    skipped_batches_are_never_sampled,
);

fn plain<B: Backend>(backend: &B, len: usize) -> Loader<B, u32> {
    let graph = Graph::from_edges(backend, 2, [0, 1], [1, 0]).unwrap();
    NeighborSampler::new(&graph, [1])
        .loader(vec![0; len])
        .shuffle(true)
}

/// The inputs of each batch.
fn inputs<B: Backend>(loader: &Loader<B, u32>) -> Vec<Vec<usize>> {
    let batches = Vec::from_iter(
        loader
            .epoch(5)
            .map(|batch| batch.unwrap().inputs().to_vec()),
    );
    assert_eq!(batches.len(), loader.num_batches());
    batches
}

fn ranks_take_equal_steps_through_one_shuffle<B: Backend>(backend: &B) {
    const BATCH: usize = 4;
    for &len in scaled(&[0, 1, 2, 4, 11, 12, 13, 24, 25, 59][..], &[0, 2, 13]) {
        let loader = plain(backend, len).batch_size(BATCH);
        let order = inputs(&loader).concat();
        assert!((0..len).all(|input| order.contains(&input)) && order.len() == len);
        for world in [1, 2, 3, 7] {
            // For each step, each rank's inputs.
            let steps = |share, drop_last| {
                let loader = loader.clone().drop_last(drop_last);
                let ranks = (0..world).map(|rank| inputs(&loader.clone().rank(rank, world, share)));
                let ranks = Vec::from_iter(ranks);
                assert!(ranks.iter().all(|rank| rank.len() == ranks[0].len()));
                let step =
                    |step: usize| Vec::from_iter(ranks.iter().map(|rank| rank[step].clone()));
                Vec::from_iter((0..ranks[0].len()).map(step))
            };
            let spread = |step: &Vec<Vec<usize>>| {
                let sizes = step.iter().map(Vec::len);
                assert!(sizes.clone().all(|size| size <= BATCH));
                sizes.clone().max().unwrap() - sizes.min().unwrap()
            };
            let exact = steps(Share::Exact, false);
            assert_eq!(exact.concat().concat(), order);
            assert!(exact.iter().all(|step| spread(step) <= 1));

            let padded = steps(Share::Padded, false);
            let wrapped = order
                .iter()
                .copied()
                .cycle()
                .take(len.next_multiple_of(world));
            assert_eq!(padded.concat().concat(), Vec::from_iter(wrapped));
            assert!(padded.iter().all(|step| spread(step) == 0));
            assert_eq!(
                [exact.len(), padded.len()],
                [len.div_ceil(BATCH * world); 2]
            );

            assert_eq!(steps(Share::Padded, true), padded[..len / (BATCH * world)]);
        }
    }
}

fn ranks_sample_the_batches_of_one_process<B: Backend>(backend: &B) {
    let case = shop(49);
    let loader = case.loader(backend).unwrap().batch_size(8);
    let alone = Sample::all(loader.epoch(2));
    let model = crate::model::Model::new(&case);
    for rank in 0..3 {
        let share = Sample::all(loader.clone().rank(rank, 3, Share::Exact).epoch(2));
        assert!(share[0] == alone[rank] && share[1] == alone[3 + rank]);
        // One link is left, so two ranks end with an empty batch that lists every type and hop.
        assert_eq!(share[2].inputs.len(), usize::from(rank == 0));
        model.check(&share[2]);
    }
}

fn an_epoch_resumes_from_any_position<B: Backend>(backend: &B) {
    let loader = || {
        let loader = shop(50).loader(backend).unwrap().batch_size(6);
        loader.rank(1, 2, Share::Padded)
    };
    let (first, second) = (loader().prefetch(4), loader().workers(3).prefetch(1));
    let unbroken = Sample::all(first.epoch(7));
    assert!(unbroken.len() == 5 && unbroken != Sample::all(first.epoch(8)));
    for position in 0..=unbroken.len() {
        let mut stopped = first.epoch(7);
        assert!(Sample::all(stopped.by_ref().take(position)) == unbroken[..position]);
        assert_eq!(stopped.position(), position);
        let mut resumed = second.resume(7, position);
        assert_eq!(resumed.position(), position);
        assert!(Sample::all(resumed.by_ref()) == unbroken[position..]);
        assert_eq!(resumed.position(), unbroken.len());
    }
    for (position, expected) in unbroken.iter().enumerate() {
        assert!(Sample::of(&second.batch(7, position).unwrap()) == *expected);
    }
}

/// The skipped batches are ones that fail if they are sampled: they would fit in no memory.
fn skipped_batches_are_never_sampled<B: Backend>(backend: &B) {
    let graph = Graph::from_edges(backend, 2, [0u32], [1]).unwrap();
    let sampler = NeighborSampler::new(&graph, [i32::MAX as usize]).replace(true);
    let loader = sampler.loader([vec![1; 100 * 1024], vec![0; 3 * 1024]].concat());
    assert_eq!(Sample::all(loader.resume(0, 100)).len(), 3);
    let mut too_soon = loader.resume(0, 99);
    assert_error(too_soon.next().unwrap(), ErrorKind::Overflow, &["bytes"]);
    assert_eq!(too_soon.position(), 99);
}
