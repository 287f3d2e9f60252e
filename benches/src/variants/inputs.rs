//! The variants' graphs. The peers' scripts derive theirs from the same arrays in the same modes.

use std::cell::OnceCell;
use std::path::PathBuf;

use anyhow::{Context, Result};
use graph_sampling::{Backend, Buffer, Cpu, Csr, Features, Graph};
use rand::RngExt;

use crate::dataset::{self, Dataset};
use crate::generate::{self, Size};
use crate::run::Run;
use crate::workload::FEATURE_WIDTH;

/// The name of the node features.
pub const FEATURES: &str = "x";
/// The node types. The first is the lower half of the node ids, and has the seeds.
pub const NODE_TYPES: [&str; 2] = ["a", "b"];
const MANY_RELATIONS: usize = 250;

/// Which graph a variant samples.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum GraphKind {
    /// The medium graph as generated.
    Plain,
    /// The medium graph with two node types, and a relation for each pair of them.
    Typed,
    /// The medium graph with a time on each edge.
    Timed,
    /// The medium graph with its edges split among many relations.
    Split,
    /// Every second edge of the medium graph, in both directions. Its seeds are edges.
    Undirected,
    /// The reference graph.
    Reference,
    /// The reference graph, with features in the backend's memory.
    Features,
    /// The reference graph, with features in the host's memory.
    HostFeatures,
}

/// The arrays that every backend and peer shares.
pub struct Inputs<'a> {
    /// The run that they are for.
    pub run: &'a Run,
    directed: Dataset,
    /// The undirected graph, and each edge's position in the list of forward edges then reverses.
    undirected: OnceCell<(Dataset, Buffer<u64>)>,
    features: OnceCell<Buffer<f32>>,
}

impl<'a> Inputs<'a> {
    /// Generates the medium graph. The rest is derived on first use.
    pub fn new(run: &'a Run) -> Result<Self> {
        let mut directed = generate::dataset(if run.options.quick {
            Size::TINY
        } else {
            Size::MEDIUM
        })?;
        let (half, count) = (directed.num_nodes() / 2, directed.seeds.len());
        directed.seeds = generate::distinct_nodes(&mut generate::stream(10, 0), half, count);
        Ok(Self {
            run,
            directed,
            undirected: OnceCell::new(),
            features: OnceCell::new(),
        })
    }

    /// The edges and seeds of `graph_kind`.
    pub fn dataset(&self, graph_kind: GraphKind) -> Result<&Dataset> {
        Ok(match graph_kind {
            GraphKind::Reference | GraphKind::Features | GraphKind::HostFeatures => {
                &self.run.dataset
            }
            GraphKind::Undirected => &self.undirected()?.0,
            _ => &self.directed,
        })
    }

    /// The graph of `graph_kind`, on `backend`.
    pub fn graph<B: Backend>(&self, backend: &B, graph_kind: GraphKind) -> Result<Graph<B, i32>> {
        let plain = || self.dataset(graph_kind)?.graph(backend);
        Ok(match graph_kind {
            GraphKind::Plain | GraphKind::Undirected | GraphKind::Reference => plain()?,
            GraphKind::Typed => self.typed(backend)?,
            GraphKind::Timed => plain()?.with_edge_times(self.times()?)?,
            GraphKind::Split => self.split(backend)?,
            GraphKind::Features => {
                plain()?.with_node_features(FEATURES, self.features()?.upload(backend)?)?
            }
            GraphKind::HostFeatures => plain()?.with_node_features(FEATURES, self.features()?)?,
        })
    }

    /// The folder from which the peers read `graph_kind`.
    pub fn folder(&self, graph_kind: GraphKind) -> PathBuf {
        match graph_kind {
            GraphKind::Reference | GraphKind::Features | GraphKind::HostFeatures => {
                self.run.folder.clone()
            }
            GraphKind::Undirected => self.run.options.cache.join("undirected"),
            _ => self.run.options.cache.join("directed"),
        }
    }

    /// Writes the generated arrays to the folders that [`Self::folder`] names.
    pub fn write(&self) -> Result<()> {
        let (folder, (undirected, origins)) =
            (self.folder(GraphKind::Undirected), self.undirected()?);
        undirected.write(&folder)?;
        dataset::write(&folder, "origins", origins)?;
        let folder = self.folder(GraphKind::Plain);
        self.directed.write(&folder)?;
        dataset::write(&folder, "times", &self.times()?)
    }

    /// Calls `visit` with each destination and its sources.
    fn for_rows(&self, mut visit: impl FnMut(i32, &[i32])) -> Result<()> {
        let columns = self.directed.columns.to_host()?;
        for (dst, span) in (0..).zip(self.directed.offsets.to_host()?.windows(2)) {
            visit(dst, &columns[span[0] as usize..span[1] as usize]);
        }
        Ok(())
    }

    /// Splits the edges round-robin into `count` lists of sources and destinations.
    fn split_edges(&self, count: usize) -> Result<Vec<(Vec<i32>, Vec<i32>)>> {
        let (mut lists, mut turns) = (vec![(Vec::new(), Vec::new()); count], (0..count).cycle());
        self.for_rows(|dst, sources| {
            for (&src, turn) in sources.iter().zip(&mut turns) {
                lists[turn].extend([(src, dst)]);
            }
        })?;
        Ok(lists)
    }

    /// A random time for each edge. Times ascend within each row, because pyg-lib needs that.
    fn times(&self) -> Result<Buffer<i64>> {
        let (mut times, mut rng) = (Vec::new(), generate::stream(11, 0));
        let end = self.directed.num_nodes() as i64;
        self.for_rows(|_, sources| {
            let start = times.len();
            times.extend(sources.iter().map(|_| rng.random_range(0..end)));
            times[start..].sort_unstable();
        })?;
        Ok(times.into())
    }

    fn typed<B: Backend>(&self, backend: &B) -> Result<Graph<B, i32>> {
        let half = self.directed.num_nodes() / 2;
        let locate = |node: i32| {
            let upper = node >= half as i32;
            (usize::from(upper), node - i32::from(upper) * half as i32)
        };
        let mut matrices = [(); 2].map(|()| [(); 2].map(|()| (vec![0i64], Vec::new())));
        self.for_rows(|dst, sources| {
            let by_source = &mut matrices[locate(dst).0];
            for (src_type, src) in sources.iter().copied().map(locate) {
                by_source[src_type].1.push(src);
            }
            for (offsets, columns) in by_source {
                offsets.push(columns.len() as i64);
            }
        })?;
        let mut builder = Graph::builder(backend);
        for (dst, by_source) in NODE_TYPES.into_iter().zip(matrices) {
            builder = builder.node_type(dst, half);
            for (src, (offsets, columns)) in NODE_TYPES.into_iter().zip(by_source) {
                let (offsets, columns) = (
                    dataset::on_huge_pages(&offsets)?,
                    dataset::on_huge_pages(&columns)?,
                );
                let csr = Csr::new(backend, (half, half), offsets, columns)?;
                builder = builder.relation_from_csr((src, &format!("{src}{dst}"), dst), &csr);
            }
        }
        Ok(builder.build()?)
    }

    fn split<B: Backend>(&self, backend: &B) -> Result<Graph<B, i32>> {
        let mut builder = Graph::builder(backend).node_type("node", self.directed.num_nodes());
        for (number, (src, dst)) in self.split_edges(MANY_RELATIONS)?.into_iter().enumerate() {
            builder = builder.relation(("node", &number.to_string(), "node"), src, dst);
        }
        Ok(builder.build()?)
    }

    fn undirected(&self) -> Result<&(Dataset, Buffer<u64>)> {
        cached(&self.undirected, || {
            let (src, dst) = self.split_edges(2)?.swap_remove(0);
            let (src, dst) = ([&src[..], &dst].concat(), [dst, src].concat());
            let graph = Graph::from_edges(&Cpu::new(), self.directed.num_nodes(), src, dst)?;
            let (csr, rng) = (graph.csr()?, &mut generate::stream(12, 0));
            let dataset = Dataset {
                offsets: csr.offsets().reinterpret(),
                columns: csr.columns().clone(),
                seeds: generate::distinct_nodes(rng, csr.num_entries(), self.directed.seeds.len()),
            };
            Ok((
                dataset,
                csr.edge_ids().context("sorting gave no edge ids")?.clone(),
            ))
        })
    }

    fn features(&self) -> Result<Features> {
        let len = self.run.dataset.num_nodes() * FEATURE_WIDTH;
        let values = cached(&self.features, || generate::weights(len))?;
        Ok(Features::new(values, FEATURE_WIDTH)?)
    }
}

fn cached<T>(cell: &OnceCell<T>, make: impl FnOnce() -> Result<T>) -> Result<&T> {
    match cell.get() {
        Some(value) => Ok(value),
        None => make().map(|value| cell.get_or_init(|| value)),
    }
}
