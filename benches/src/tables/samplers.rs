//! Walks, clusters, GraphSAINT, ShaDow, PinSAGE and HGT on the reference graph, beside each peer
//! that has them.
//!
//! Walks follow the stored rows: ours go backward, and the peers take the rows as out-edges.

use anyhow::Result;
use graph_sampling::{
    Backend, Batch, ClusterSampler, Graph, HgtSampler, Loader, NeighborSampler, NodeSeeds,
    PinSageSampler, SaintSampler, Subgraph, WalkSampler, Walks,
};

use crate::dataset;
use crate::options::Device;
use crate::peers::{self, Comparison, Job, Script};
use crate::run::Run;
use crate::sampling::time_items;
use crate::tables::beside_peers::BesidePeers;
use crate::timing::{Length, Timing};

#[derive(Clone, Copy)]
enum Work {
    Walks {
        steps: usize,
    },
    WeightedWalks {
        steps: usize,
    },
    Node2Vec {
        steps: usize,
        p: f64,
        q: f64,
    },
    /// One batch with a walk from each of this many nodes, which fills a GPU.
    ManyWalks {
        steps: usize,
        walks: usize,
    },
    Saint {
        walks: usize,
        steps: usize,
    },
    /// The parts are equal ranges of ids, as they are after PyG has renumbered a graph.
    Clusters {
        parts: usize,
        per_batch: usize,
    },
    /// One subgraph for all seeds, as in DGL.
    Shadow {
        fanouts: [usize; 2],
    },
    /// A subgraph for each seed, as in PyG.
    DisjointShadow {
        fanout: usize,
        hops: usize,
    },
    PinSage {
        rounds: usize,
        walks: usize,
        neighbors: usize,
    },
    Hgt {
        nodes: usize,
        hops: usize,
    },
}

const DGL: usize = 0;
const PYG: usize = 1;

/// Each work, with the peers that can do it and how many times as fast as each we want to be.
#[rustfmt::skip]
const ROWS: [(Work, &[usize], f64); 13] = [
    (Work::Walks { steps: 80 }, &[DGL, PYG], 10.0),
    (Work::WeightedWalks { steps: 80 }, &[DGL], 8.0),
    (Work::Node2Vec { steps: 80, p: 2.0, q: 0.5 }, &[DGL], 5.0),
    (Work::Node2Vec { steps: 80, p: 0.5, q: 2.0 }, &[DGL], 5.0),
    (Work::Node2Vec { steps: 80, p: 0.25, q: 4.0 }, &[DGL], 5.0),
    (Work::ManyWalks { steps: 80, walks: 1 << 20 }, &[], 0.0),
    (Work::Saint { walks: 20_000, steps: 3 }, &[DGL, PYG], 4.0),
    (Work::Clusters { parts: 1000, per_batch: 32 }, &[DGL, PYG], 4.0),
    (Work::Shadow { fanouts: [10, 5] }, &[DGL], 4.0),
    (Work::DisjointShadow { fanout: 10, hops: 2 }, &[PYG], 4.0),
    (Work::PinSage { rounds: 3, walks: 200, neighbors: 10 }, &[DGL], 8.0),
    (Work::PinSage { rounds: 2, walks: 10, neighbors: 3 }, &[DGL], 8.0),
    (Work::Hgt { nodes: 1024, hops: 4 }, &[PYG], 8.0),
];

/// Prints the rows `sampler/WORK`, and then the peers' rows.
pub fn print<B: Backend>(run: &Run, backend: &B) -> Result<()> {
    let mut table = BesidePeers::counting(
        "The other samplers. Items are steps of walks, nodes of HGT, and otherwise edges",
        ["Items a batch", "M items/s"],
    );
    let mut scripts = [
        Script::new(run, run.options.dgl_python.as_ref(), "dgl_samplers.py"),
        Script::new(run, run.options.pyg_python.as_ref(), "pyg_samplers.py"),
    ];
    let is_gpu = matches!(run.options.backend, Device::Cuda);
    for (work, rivals, times) in ROWS {
        let (name, rivals) = (work.name(), if is_gpu { &[] } else { rivals });
        let row = format!("sampler/{name}");
        if (rivals.is_empty() && !is_gpu) || !run.wants(&row) {
            continue;
        }
        let mut ours = work.prepare(run, &run.dataset.graph(backend)?)?;
        if is_gpu {
            table.row(
                &row,
                &Comparison::without_peer(run, &mut [&mut ours])?,
                None,
            );
        }
        for &peer in rivals {
            let job = Job {
                // Whether a few hubs are in a subgraph changes its size.
                tolerance: if run.options.quick { 0.6 } else { 0.1 },
                ..Job::new(run, &row, &name)
            };
            let comparison = scripts[peer].compare(&job, &mut [&mut ours])?;
            if comparison.rival.is_some() || peer == rivals[0] {
                table.row(&row, &comparison, Some(times));
            }
        }
    }
    peers::print_settings(
        "The peers of those samplers, at every setting tried",
        &scripts,
    );
    Ok(())
}

type Timer<'a> = Box<dyn FnMut() -> Result<Timing> + 'a>;

impl Work {
    /// The scripts read the numbers from the name.
    fn name(self) -> String {
        match self {
            Self::Walks { steps } => format!("walks-{steps}"),
            Self::WeightedWalks { steps } => format!("weighted-{steps}"),
            Self::Node2Vec { steps, p, q } => format!("node2vec-{p}-{q}-{steps}"),
            Self::ManyWalks { steps, walks } => format!("walks-{steps}-{walks}"),
            Self::Saint { walks, steps } => format!("saint-{walks}-{steps}"),
            Self::Clusters { parts, per_batch } => format!("clusters-{parts}-{per_batch}"),
            Self::Shadow { fanouts: [a, b] } => format!("shadow-{a}-{b}"),
            Self::DisjointShadow { fanout, hops } => format!("disjoint-{fanout}-{hops}"),
            Self::PinSage {
                rounds,
                walks,
                neighbors,
            } => format!("pinsage-{rounds}-{walks}-{neighbors}"),
            Self::Hgt { nodes, hops } => format!("hgt-{nodes}-{hops}"),
        }
    }

    fn prepare<'a, B: Backend>(self, run: &'a Run, graph: &Graph<B, i32>) -> Result<Timer<'a>> {
        let (seeds, size, count) = (&run.dataset.seeds, run.batch_size(), graph.num_nodes());
        let walker = |graph, steps| WalkSampler::new(graph, steps).backward(true);
        let steps_of = |loader: Loader<B, i32, Walks<i32>>| {
            timer(run, loader, |walks| walks.num_walks() * walks.max_length())
        };
        let edges_of = |loader: Loader<B, i32>| timer(run, loader, |batch| batch.num_edges());
        Ok(match self {
            Self::Walks { steps } => steps_of(walker(graph, steps).loader(seeds)?.batch_size(size)),
            Self::WeightedWalks { steps } => {
                let weighted = graph.with_weights(dataset::read::<f32>(&run.folder, "weights")?)?;
                steps_of(walker(&weighted, steps).loader(seeds)?.batch_size(size))
            }
            Self::Node2Vec { steps, p, q } => steps_of(
                walker(graph, steps)
                    .node2vec(p, q)?
                    .loader(seeds)?
                    .batch_size(size),
            ),
            Self::ManyWalks { steps, walks } => {
                let starts = Vec::from_iter(0..walks.min(count) as i32);
                steps_of(walker(graph, steps).loader(starts)?.batch_size(walks))
            }
            Self::Saint { walks, steps } => {
                edges_of(SaintSampler::walks(&walker(graph, steps), walks)?.loader(32)?)
            }
            Self::Clusters { parts, per_batch } => {
                let partition =
                    Vec::from_iter((0..count).map(|node| (node * parts / count) as u32));
                let loader = ClusterSampler::new(graph, partition, parts)?.loader(0..parts)?;
                edges_of(loader.batch_size(per_batch).shuffle(true).drop_last(true))
            }
            Self::Shadow { fanouts } => {
                let sampler =
                    NeighborSampler::new(graph, fanouts).subgraph(Subgraph::InducedByBlocks)?;
                edges_of(sampler.loader(seeds).batch_size(size))
            }
            Self::DisjointShadow { fanout, hops } => {
                let sampler = NeighborSampler::new(graph, vec![fanout; hops]).disjoint(true);
                edges_of(
                    sampler
                        .subgraph(Subgraph::Induced)?
                        .loader(seeds)
                        .batch_size(size),
                )
            }
            Self::PinSage {
                rounds,
                walks,
                neighbors,
            } => {
                let sampler = PinSageSampler::new(graph, neighbors)
                    .walks(walks)
                    .rounds(rounds);
                edges_of(sampler.backward(true).loader(seeds)?.batch_size(size))
            }
            Self::Hgt { nodes, hops } => {
                let loader =
                    HgtSampler::new(graph, vec![nodes; hops]).loader(NodeSeeds::new(seeds))?;
                timer(run, loader.batch_size(size), |batch: Batch<i32>| {
                    batch.num_nodes()
                })
            }
        })
    }
}

fn timer<'a, B: Backend, T: Clone + Send + 'static>(
    run: &'a Run,
    loader: Loader<B, i32, T>,
    items: fn(T) -> usize,
) -> Timer<'a> {
    Box::new(move || time_items(run, Length::Round, &loader, items))
}
