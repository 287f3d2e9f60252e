//! Temporal link prediction: each event samples only the latest edges of the day before it.

use graph_sampling::{
    Graph, Layout, LinkSeeds, Negatives, NeighborSampler, Temporal, default_backend,
};

const DAY: i64 = 86_400;

fn main() -> graph_sampling::Result<()> {
    let sources: Vec<u32> = (0..20_000).map(|event| event * 7_919 % 499).collect();
    let destinations: Vec<u32> = (0..20_000).map(|event| event % 500).collect();
    let seconds: Vec<i64> = (0..20_000)
        .map(|event| event * 104_729 % (7 * DAY))
        .collect();
    let train_events: Vec<u64> = (0..600).collect();

    let graph = Graph::from_edges(&default_backend()?, 500, sources, destinations)?
        .with_edge_times(&seconds)?;
    // A strict cut-off keeps an event's own edge out of its neighbourhood.
    let past = Temporal::new().strict(true).window(DAY).latest(true);
    let sampler = NeighborSampler::new(&graph, [5, 5])
        .layout(Layout::Subgraph)
        .temporal(past)?;
    let links = LinkSeeds::edges(train_events)
        .cutoffs(&seconds[..600])
        .negatives(Negatives::triplet(1));

    for batch in sampler.link_loader(links)?.batch_size(200).epoch(0) {
        let batch = batch?;
        let seed_numbers = batch
            .seed_numbers()
            .expect("time implies disjoint mode")
            .to_host()?;
        let of_first = seed_numbers.iter().filter(|&&seed| seed == 0).count();
        println!(
            "{} seeds, {} nodes, {of_first} of them the first seed's",
            batch.num_seeds(),
            batch.num_nodes()
        );
    }
    Ok(())
}

#[test]
fn runs() -> graph_sampling::Result<()> {
    main()
}
