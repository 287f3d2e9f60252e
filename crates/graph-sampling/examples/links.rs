//! Link prediction: each batch excludes the edges that it is to predict, and adds negative pairs
//! that are not edges of the graph.

use graph_sampling::{
    Exclude, Graph, Layout, LinkSeeds, Negatives, NeighborSampler, default_backend,
};

fn main() -> graph_sampling::Result<()> {
    // An undirected graph lists each edge in both directions.
    let one_end: Vec<u32> = (0..5_000).map(|edge| edge % 1_000).collect();
    let other_end: Vec<u32> = (0..5_000).map(|edge| edge * 7_919 % 997).collect();
    let sources = [&one_end[..], &other_end].concat();
    let destinations = [other_end, one_end].concat();
    let train_edges: Vec<u64> = (0..1_000).collect();

    let graph = Graph::from_edges(&default_backend()?, 1_000, sources, destinations)?;
    let links = LinkSeeds::edges(train_edges)
        .negatives(Negatives::binary(1.0).filtered(true))
        .exclude(Exclude::TargetsAndReverses);
    let sampler = NeighborSampler::new(&graph, [10, 5]).layout(Layout::Subgraph);

    for batch in sampler
        .link_loader(links)?
        .batch_size(256)
        .shuffle(true)
        .epoch(0)
    {
        let batch = batch?;
        // Score the embeddings at `pairs.src()` against those at `pairs.dst()`.
        let pairs = batch.pairs().expect("a link loader gives pairs");
        let (positive, all) = (pairs.num_positive(), pairs.src().len());
        println!(
            "{positive} links and {} negatives in {} edges",
            all - positive,
            batch.num_edges()
        );
    }
    Ok(())
}

#[test]
fn runs() -> graph_sampling::Result<()> {
    main()
}
