//! Graphs and batch sizes other than the reference workload's, to show tuning that suits only that.

use std::path::{Path, PathBuf};

use anyhow::Result;
use graph_sampling::io::GraphReader;
use graph_sampling::{Buffer, Cpu, Csr, Graph, Id, ops};
use rand::seq::SliceRandom;

use crate::dataset::{self, Dataset};
use crate::generate::{self, Size};
use crate::run::Run;

/// The web crawl, in the folder that `GRAPH_SAMPLING_DATA` names.
const CRAWL: &str = "cnr-2000/cnr-2000.edges.txt.gz";

/// A workload that differs from the reference workload in one respect.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shape {
    Crawl,
    Hubs,
    LowDegree,
    ShuffledEdges,
    WideIds,
    ManyNodes,
    /// One batch at a time, of this many seeds.
    SingleBatches(usize),
}

impl Shape {
    pub const ALL: [Self; 9] = [
        Self::Crawl,
        Self::Hubs,
        Self::LowDegree,
        Self::ShuffledEdges,
        Self::WideIds,
        Self::ManyNodes,
        Self::SingleBatches(1),
        Self::SingleBatches(32),
        Self::SingleBatches(16_384),
    ];

    pub fn name(self) -> String {
        match self {
            Self::Crawl => "cnr-2000".into(),
            Self::Hubs => "hubs".into(),
            Self::LowDegree => "low-degree".into(),
            Self::ShuffledEdges => "shuffled-edges".into(),
            Self::WideIds => "64-bit-ids".into(),
            Self::ManyNodes => "50m-nodes".into(),
            Self::SingleBatches(seeds) => format!("batch-of-{seeds}"),
        }
    }

    /// The folder of its graph, which is generated on first use. None if it needs missing data.
    pub fn folder(self, run: &Run) -> Result<Option<PathBuf>> {
        let quick = if run.options.quick { "-tiny" } else { "" };
        let folder = run.options.cache.join(self.name() + quick);
        let generate = |size| {
            let size = if run.options.quick { Size::TINY } else { size };
            dataset::ensure(&folder, |partial| generate::dataset(size)?.write(partial))
        };
        match self {
            Self::WideIds | Self::SingleBatches(_) => return Ok(Some(run.folder.clone())),
            Self::Hubs => generate(Size::HUBS)?,
            Self::LowDegree => generate(Size::LOW_DEGREE)?,
            Self::ManyNodes => generate(Size::MANY_NODES)?,
            Self::ShuffledEdges => dataset::ensure(&folder, |partial| {
                let reference = generate::dataset(Run::size(&run.options))?;
                shuffle_edges(&reference, partial)
            })?,
            Self::Crawl => {
                let data = std::env::var_os("GRAPH_SAMPLING_DATA").filter(|_| !run.options.quick);
                let file = data.map(|data| Path::new(&data).join(CRAWL));
                let Some(file) = file.filter(|file| file.exists()) else {
                    return Ok(None);
                };
                dataset::ensure(&folder, |partial| shuffle_nodes(&file, partial))?;
            }
        }
        Ok(Some(folder))
    }
}

/// The graph of `dataset`, which was read from `folder`, with node ids of type `I`. It uses
/// the folder's edge ids, if there are any.
pub fn graph<I: Id>(cpu: &Cpu, dataset: &Dataset, folder: &Path) -> Result<Graph<Cpu, I>> {
    let shape = (dataset.num_nodes(), dataset.num_nodes());
    let mut csr = Csr::new(
        cpu,
        shape,
        &dataset.offsets,
        convert::<I>(&dataset.columns)?,
    )?;
    if folder.join("edge_ids.npy").exists() {
        csr = csr.with_edge_ids(cpu, dataset::read::<i64>(folder, "edge_ids")?)?;
    }
    // Packing gives the graph that `Graph::from_edges` builds from shuffled edges, without the sort.
    Ok(Graph::from_csr(cpu, &csr)?.packed()?)
}

/// `ids` as another type, on huge pages.
pub fn convert<I: Id>(ids: &Buffer<i32>) -> Result<Buffer<I>> {
    let mut converted = graph_core::host::HostMemory::<I>::zeroed(ids.len())?;
    for (to, &id) in converted.iter_mut().zip(ids.to_host()?.iter()) {
        *to = I::with_bits(id as u64);
    }
    Ok(converted.into())
}

/// Writes the graph that is built from the edges of `dataset` in a random order.
fn shuffle_edges(dataset: &Dataset, folder: &Path) -> Result<()> {
    let cpu = Cpu::new();
    let mut edges = edges(&dataset.graph(&cpu)?.csr()?)?;
    edges.shuffle(&mut generate::stream(20, 0));
    let csr = build(dataset.num_nodes(), edges, &dataset.seeds, folder)?;
    let edge_ids = csr.edge_ids().expect("shuffled edges are out of order");
    dataset::write::<i64>(folder, "edge_ids", &edge_ids.reinterpret())
}

/// Writes the graph in `file` under random node ids. A crawl's own ids give linked pages close
/// numbers, which would flatter the caches.
fn shuffle_nodes(file: &Path, folder: &Path) -> Result<()> {
    let graph: Graph<_, i32> = GraphReader::new().read(file)?.into_graph(&Cpu::new())?;
    let (nodes, rng) = (graph.num_nodes(), &mut generate::stream(21, 0));
    let ids = generate::distinct_nodes(rng, nodes, nodes).to_vec()?;
    let mut edges = edges(&graph.csr()?)?;
    for (source, destination) in &mut edges {
        (*source, *destination) = (ids[*source as usize], ids[*destination as usize]);
    }
    let seeds = generate::distinct_nodes(rng, nodes, Size::REFERENCE.seeds());
    build(nodes, edges, &seeds, folder).map(drop)
}

/// Each edge's source and destination.
fn edges(csr: &Csr<i32>) -> Result<Vec<(i32, i32)>> {
    let coo = ops::csr_to_coo(&Cpu::new(), csr)?;
    let (sources, destinations) = (coo.columns().to_host()?, coo.rows().to_host()?);
    Ok(sources
        .iter()
        .copied()
        .zip(destinations.iter().copied())
        .collect())
}

/// Builds the graph of `edges`, and writes all of it but the edge ids.
fn build(
    nodes: usize,
    edges: Vec<(i32, i32)>,
    seeds: &Buffer<i32>,
    folder: &Path,
) -> Result<Csr<i32>> {
    let (sources, destinations): (Vec<_>, Vec<_>) = edges.into_iter().unzip();
    let csr = Graph::from_edges(&Cpu::new(), nodes, sources, destinations)?.csr()?;
    let dataset = Dataset {
        offsets: csr.offsets().reinterpret(),
        columns: csr.columns().clone(),
        seeds: seeds.clone(),
    };
    dataset.write(folder).map(|()| csr)
}
