//! Every sampler gives the serial oracle's bytes, through every way of using its loader.

use std::sync::LazyLock;

use graph_sampling::{
    Backend, Batch, ClusterSampler, Graph, HgtSampler, Id, Loader, NodeSeeds, PinSageSampler,
    Result, SaintSampler, Share, WalkSampler, Walks,
};
use test_support::graphs::{Edges, values_below};
use test_support::{Serial, assert_same, bits, from_bits, on_every_backend, scaled};

on_every_backend!(
    threads: [1, 2, 8];
    walks_are_those_of_the_oracle,
    batches_are_those_of_the_oracle,
);

const NODES: usize = 3_000;

/// A graph as it is, with weights that are far apart, and with a mask and edge types.
fn variants<B: Backend, I: Id>(backend: &B) -> Result<[Graph<B, I>; 3]> {
    let edges = Edges::awkward(NODES, 8 * NODES, 6);
    let graph = Graph::from_edges(
        backend,
        NODES,
        from_bits(&edges.sources),
        from_bits(&edges.destinations),
    )?;
    let values = values_below(7, edges.num_edges(), 7);
    let weight = |&value: &u64| [0.0, 1e-12, 0.3, 1.0, 1.0, 2.5, 1e3][value as usize];
    let weighted = graph.with_weights(Vec::from_iter(values.iter().map(weight)))?;
    let masked = graph.with_mask(Vec::from_iter(values.iter().map(|&it| it != 2)))?;
    Ok([graph, weighted, masked.with_edge_types(values, 7)?])
}

fn words_of_walks<I: Id>(walks: Walks<I>) -> Vec<u64> {
    let edge_ids = walks.edge_ids().map(bits).unwrap_or_default();
    [bits(walks.nodes()), bits(walks.lengths()), edge_ids].concat()
}

fn words_of_batch<I: Id>(batch: Batch<I>) -> Vec<u64> {
    [
        bits(batch.nodes()),
        bits(batch.src()),
        bits(batch.dst()),
        bits(batch.edge_ids()),
    ]
    .concat()
}

fn all_walks<B: Backend, I: Id>(backend: &B) -> Result<Vec<u64>> {
    let (starts, mut words) = (
        from_bits::<I>(&values_below(NODES, scaled(600, 150), 8)),
        Vec::new(),
    );
    for graph in variants(backend)? {
        let plain = WalkSampler::new(&graph, 12).seed(3);
        let with_ids = plain.clone().edge_ids(true);
        for sampler in [
            with_ids.clone().backward(true),
            with_ids.clone().stop_probability(0.1)?,
            with_ids.node2vec(0.25, 4.0)?,
            plain.clone().node2vec(2.0, 0.5)?.backward(true),
            plain,
        ] {
            words.extend(words_of_walks(sampler.sample_at(&starts, 1, 2)?));
        }
        // Nearly every step ends in a race, in which the oracle is slow.
        let extreme = WalkSampler::new(&graph, 3).node2vec(1e-9, 7.0)?;
        words.extend(words_of_walks(extreme.sample(&starts[..40])?));
    }
    Ok(words)
}

fn walks_are_those_of_the_oracle<B: Backend>(backend: &B) {
    static EXPECTED: LazyLock<Vec<u64>> = LazyLock::new(|| all_walks::<_, u32>(&Serial).unwrap());
    assert_same(&all_walks::<_, u32>(backend).unwrap(), &EXPECTED, "32 bits");
    assert_same(&all_walks::<_, i64>(backend).unwrap(), &EXPECTED, "64 bits");
}

/// An epoch of 4 batches, which must also be what resuming gives and what two ranks share.
fn epoch<B: Backend, T: Clone + Send + 'static>(
    make: impl Fn() -> Result<Loader<B, u32, T>>,
    words: fn(T) -> Vec<u64>,
) -> Result<Vec<u64>> {
    let from = |loader: Loader<B, u32, T>, position| -> Result<Vec<_>> {
        let batches = loader.shuffle(true).resume(1, position);
        batches.map(|batch| batch.map(words)).collect()
    };
    let whole = from(make()?, 0)?;
    assert_eq!(whole.len(), 4);
    assert!(whole[0] != whole[1] && from(make()?.workers(1), 3)? == whole[3..]);
    let second_rank = from(make()?.rank(1, 2, Share::Exact), 0)?;
    assert!(second_rank.iter().eq(whole.iter().skip(1).step_by(2)));
    Ok(whole.concat())
}

fn all_batches<B: Backend>(backend: &B) -> Result<Vec<u64>> {
    let (seeds, mut words) = (Vec::from_iter(0..80), Vec::new());
    for graph in variants::<_, u32>(backend)? {
        let walks = WalkSampler::new(&graph, 3);
        let clusters = ClusterSampler::new(&graph, values_below(8, NODES, 9), 8)?;
        let (hgt, pinsage) = (
            HgtSampler::new(&graph, [30, 60]),
            PinSageSampler::new(&graph, 5).walks(20),
        );
        words.extend(epoch(
            || Ok(walks.loader(&seeds[..])?.batch_size(20)),
            words_of_walks,
        )?);
        let makers: [&dyn Fn() -> Result<Loader<B, u32>>; 6] = [
            &|| Ok(clusters.loader(0..8)?.batch_size(2)),
            &|| SaintSampler::nodes(&graph, 200)?.loader(4),
            &|| SaintSampler::edges(&graph, 200)?.loader(4),
            &|| SaintSampler::walks(&walks, 100)?.loader(4),
            &|| Ok(hgt.loader(NodeSeeds::new(&seeds[..]))?.batch_size(20)),
            &|| Ok(pinsage.loader(&seeds[..])?.batch_size(20)),
        ];
        for make in makers {
            words.extend(epoch(make, words_of_batch)?);
        }
    }
    Ok(words)
}

fn batches_are_those_of_the_oracle<B: Backend>(backend: &B) {
    assert_same(
        &all_batches(backend).unwrap(),
        &all_batches(&Serial).unwrap(),
        "the batches",
    );
}

#[test]
#[ignore = "needs a GPU or `cargo xtask emulate`"]
fn cuda_graphs_in_host_memory_give_the_same() {
    let gpu = backend_cuda::Cuda::new(0)
        .unwrap()
        .graph_memory(backend_cuda::GraphMemory::Host);
    walks_are_those_of_the_oracle(&gpu);
    batches_are_those_of_the_oracle(&gpu);
}
