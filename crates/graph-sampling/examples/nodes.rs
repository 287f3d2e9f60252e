//! Node classification, with features and labels in each batch. The loader is one of two ranks, and
//! is resumed in the middle of an epoch.

use graph_sampling::{Features, Graph, NeighborSampler, NodeSeeds, Share, default_backend};

fn main() -> graph_sampling::Result<()> {
    let sources: Vec<u32> = (0..20_000).map(|edge| edge * 7_919 % 997).collect();
    let destinations: Vec<u32> = (0..20_000).map(|edge| edge % 1_000).collect();
    let x: Vec<f32> = (0..16_000).map(|value| value as f32).collect();
    let train_nodes: Vec<u32> = (0..600).collect();
    let classes: Vec<i64> = (0..600).map(|node| node % 7).collect();

    let backend = default_backend()?;
    let graph = Graph::from_edges(&backend, 1_000, sources, destinations)?
        .with_node_features("x", Features::new(x, 16)?.upload(&backend)?)?;
    let seeds = NodeSeeds::new(train_nodes).labels(Features::new(classes, 1)?);
    let loader = NeighborSampler::new(&graph, [10, 5])
        .seed(42)
        .node_loader(seeds)?;
    let loader = loader
        .batch_size(64)
        .shuffle(true)
        .rank(0, 2, Share::Padded);

    // Train on one batch and stop. The epoch's number and this position are the whole checkpoint.
    let mut epoch = loader.epoch(0);
    epoch.next().transpose()?;
    let position = epoch.position();
    drop(epoch);

    for batch in loader.resume(0, position) {
        let batch = batch?;
        let x = batch.node_features("x")?.values::<f32>()?;
        let labels = batch.labels().map_or(0, Features::num_rows);
        println!(
            "{} nodes, {} feature values, {labels} labels",
            batch.num_nodes(),
            x.len()
        );
    }
    Ok(())
}

#[test]
fn runs() -> graph_sampling::Result<()> {
    main()
}
