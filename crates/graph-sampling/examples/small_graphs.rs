//! Graph classification: many small graphs become one, with each node's graph number for pooling.

use graph_sampling::default_backend;
use graph_sampling::ops::{self, CooGraph};

fn main() -> graph_sampling::Result<()> {
    let backend = default_backend()?;
    let ring = |nodes: u32| {
        let sources: Vec<u32> = (0..nodes).collect();
        let destinations: Vec<u32> = (1..=nodes).map(|node| node % nodes).collect();
        CooGraph::from_edges(&backend, nodes as usize, sources, destinations)
    };
    let dataset = (3..99).map(ring).collect::<Result<Vec<_>, _>>()?;

    for graphs in dataset.chunks(32) {
        let batch = ops::batch_graphs(&backend, graphs)?;
        let graph_numbers = batch.graph_numbers(&backend, 0)?.to_vec()?;
        let edges = batch.graph().num_edges();
        println!(
            "{} graphs, {edges} edges; graph numbers {:?}...",
            batch.num_graphs(),
            &graph_numbers[..8]
        );
    }
    Ok(())
}

#[test]
fn runs() -> graph_sampling::Result<()> {
    main()
}
