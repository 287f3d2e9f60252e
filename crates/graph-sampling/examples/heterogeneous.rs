//! Papers and their authors: named node types and relations, with fanouts per relation.

use graph_sampling::{Graph, NeighborSampler, NodeSeeds, default_backend};

fn main() -> graph_sampling::Result<()> {
    let papers: Vec<u32> = (0..3_000).map(|edge| edge % 1_000).collect();
    let authors: Vec<u32> = (0..3_000).map(|edge| edge * 31 % 397).collect();
    let cited: Vec<u32> = (0..3_000).map(|edge| edge * 7_919 % 997).collect();
    let train_papers: Vec<u32> = (0..200).collect();

    let graph = Graph::builder(&default_backend()?)
        .node_type("paper", 1_000)
        .node_type("author", 400)
        .relation(("paper", "cites", "paper"), &papers, cited)
        .relation(("author", "writes", "paper"), authors, papers)
        .reverse("writes", "written_by")
        .build()?;
    let sampler = NeighborSampler::new(&graph, [5, 5]).relation_fanouts("cites", [2, 0])?;
    let loader = sampler.node_loader(NodeSeeds::of_type("paper", train_papers))?;

    for batch in loader.batch_size(100).epoch(0) {
        let batch = batch?;
        println!("{} authors", batch.node_type("author")?.ids().len());
        for edges in batch.relations() {
            let per_hop: Vec<_> = edges
                .blocks()
                .iter()
                .map(|block| block.num_edges())
                .collect();
            println!(
                "  {} {} {}: {per_hop:?}",
                edges.src_type(),
                edges.name(),
                edges.dst_type()
            );
        }
    }
    Ok(())
}

#[test]
fn runs() -> graph_sampling::Result<()> {
    main()
}
