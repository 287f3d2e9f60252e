//! A long training run keeps its memory and its threads flat.
#![cfg(target_os = "linux")]

use graph_sampling::{
    Cpu, Exclude, Features, Graph, LinkSeeds, Negatives, NeighborSampler, NodeSeeds, Result,
    Subgraph, Temporal,
};
use rand::RngExt;
use test_support::graphs::{Edges, values_below};
use test_support::{from_bits, random};

const BATCHES: usize = 100_000;
const NODES: usize = 200_000;
const EDGES: usize = 2_000_000;

fn status(field: &str) -> usize {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let mut words = status.split_whitespace().skip_while(|&word| word != field);
    words.nth(1).unwrap().parse().unwrap()
}

#[test]
#[ignore = "samples 100,000 batches"]
fn memory_stays_flat() -> Result<()> {
    let (_turn, mut random) = (crate::alone(), random(0));
    let edges = Edges::random(NODES, EDGES, 1);
    let [src, dst] = [edges.sources, edges.destinations].map(|ids| from_bits::<i32>(&ids));
    let graph = Graph::from_edges(&Cpu::with_threads(3)?, NODES, src, dst)?
        .with_node_features("x", Features::new(vec![1_f32; 16 * NODES], 16)?)?
        .with_edge_features("y", Features::new(vec![1_u8; EDGES], 1)?)?;
    let times = values_below(1000, EDGES, 2);
    let weighted = graph.with_weights(Vec::from_iter(times.iter().map(|&it| it as f32)))?;
    let timed = graph.with_edge_times(times)?;

    let nodes = || NodeSeeds::new(from_bits::<i32>(&values_below(NODES, 50_000, 3)));
    let labels = Features::new(vec![0_i64; 50_000], 1)?;
    let links = LinkSeeds::edges(values_below(EDGES, 50_000, 4))
        .negatives(Negatives::binary(1.0).filtered(true))
        .exclude(Exclude::TargetsAndReverses);
    let loaders = [
        NeighborSampler::new(&graph, [10, 5]).node_loader(nodes().labels(labels))?,
        NeighborSampler::new(&weighted, [5, 5]).node_loader(nodes())?,
        (NeighborSampler::new(&graph, [4, 3]).subgraph(Subgraph::Bidirectional)?)
            .link_loader(links)?,
        (NeighborSampler::new(&timed, [5, 3]).temporal(Temporal::new())?)
            .node_loader(nodes().cutoffs(values_below(1000, 50_000, 5)))?,
    ];

    // For each tenth of the run, the resident kibibytes after each of its epochs.
    let mut resident = vec![Vec::new(); 10];
    let (mut batches, mut sampled, threads) = (0, 0, status("Threads:"));
    for (epoch, loader) in (0..).zip(loaders.iter().cycle()) {
        let Some(tenth) = resident.get_mut(batches * 10 / BATCHES) else {
            break;
        };
        let size = 1024_f64.powf(random.random()) as usize;
        let loader = loader.clone().batch_size(size).shuffle(true);
        // Most epochs are dropped while their workers are ahead.
        for batch in loader
            .workers(random.random_range(2..=4))
            .epoch(epoch)
            .take(100)
        {
            (batches, sampled) = (batches + 1, sampled + batch?.num_edges());
        }
        tenth.push(status("VmRSS:"));
    }
    let medians = Vec::from_iter(resident.iter_mut().map(|sizes| {
        sizes.sort_unstable();
        sizes[sizes.len() / 2]
    }));
    println!(
        "{batches} batches with {sampled} edges; the peak was {} KiB",
        status("VmHWM:")
    );
    println!("Median resident KiB in each tenth of them: {medians:?}");

    // A leak of 200 bytes a batch would show, and so would pools that keep every size.
    let allowed = 200 * (BATCHES * 9 / 10) / 1024;
    assert!(medians[9] < medians[0] + allowed);
    assert!(status("Threads:") < threads + 8);
    Ok(())
}
