//! What `sample` counts and reports.

use std::fmt;
use std::path::PathBuf;

use graph_sampling::{Backend, Batch, Fanout, FeaturePath, Graph, Id};
use serde::Serialize;

use crate::args::SampleArgs;
use crate::generated;
use crate::output::count;

/// Sums over all batches. The fields that serde does not skip make up the output of `--json`.
#[derive(Default, Serialize)]
pub struct Totals {
    batches: usize,
    edges: usize,
    /// The time from the start of the first batch to the end of the last. It includes the time
    /// spent writing files, because workers keep sampling meanwhile and leaving it out would
    /// overstate the rate.
    pub seconds: f64,
    /// The part of `seconds` in which files were being written.
    pub write_seconds: f64,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    features: Vec<HostTable>,
    #[serde(skip)]
    seeds: usize,
    #[serde(skip)]
    hops: Vec<Hop>,
    #[serde(skip)]
    graph_name: String,
    #[serde(skip)]
    pub graph_size: String,
    #[serde(skip)]
    backend_name: String,
    #[serde(skip)]
    out: Option<PathBuf>,
}

struct Hop {
    fanout: Fanout,
    nodes: usize,
    edges: usize,
}

/// How a GPU got the rows of a table in host memory.
#[derive(Serialize)]
struct HostTable {
    /// The name of its node type or relation.
    owner: String,
    name: String,
    /// Why it is not read in place, if it is not.
    staged_because: Option<String>,
    cached_rows: usize,
    hit_rate: Option<f64>,
}

impl fmt::Display for HostTable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Features {:?} of {:?}: ", self.name, self.owner)?;
        match &self.staged_because {
            None => write!(f, "read in place from host memory")?,
            Some(reason) => write!(f, "staged on the host ({reason})")?,
        }
        match self.hit_rate.filter(|_| self.cached_rows > 0) {
            Some(rate) => {
                let (rows, percent) = (count(self.cached_rows), 100.0 * rate);
                writeln!(f, ", {rows} rows cached, {percent:.1}% hits")
            }
            None => writeln!(f),
        }
    }
}

impl Totals {
    pub fn new(backend_name: String, args: &SampleArgs) -> Self {
        let hop = |&fanout| Hop {
            fanout,
            nodes: 0,
            edges: 0,
        };
        Self {
            hops: args.fanouts.0.iter().map(hop).collect(),
            graph_name: match &args.graph {
                Some(path) => path.display().to_string(),
                None => generated::NAME.to_owned(),
            },
            backend_name,
            out: args.out.clone(),
            ..Self::default()
        }
    }

    /// Records how the graph's tables in host memory have been read.
    pub fn add_tables<B: Backend, I: Id>(&mut self, graph: &Graph<B, I>) {
        let of_nodes = graph
            .node_types()
            .map(|it| (it.name(), Vec::from_iter(it.feature_tables())));
        let of_edges = graph
            .relations()
            .map(|it| (it.name(), Vec::from_iter(it.feature_tables())));
        for (owner, tables) in of_nodes.chain(of_edges) {
            let tables = tables.into_iter().map(|(name, it)| (name, it.access()));
            for (name, access) in tables.filter(|(_, it)| it.path != FeaturePath::Local) {
                self.features.push(HostTable {
                    owner: owner.into(),
                    name: name.into(),
                    hit_rate: access.hit_rate(),
                    cached_rows: access.cached_rows,
                    staged_because: access.reason,
                });
            }
        }
    }

    pub fn add<I: Id>(&mut self, batch: &Batch<I>) {
        self.batches += 1;
        self.seeds += batch.num_seeds();
        self.edges += batch.num_edges();
        for (number, hop) in self.hops.iter_mut().enumerate() {
            for nodes in batch.node_types() {
                hop.nodes += nodes.counts()[number + 1];
            }
            for edges in batch.relations() {
                hop.edges += edges.blocks()[number].num_edges();
            }
        }
    }
}

impl fmt::Display for Totals {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mean = |total: usize| count((total + self.batches / 2) / self.batches.max(1));
        writeln!(f, "Graph    {}", self.graph_name)?;
        writeln!(f, "Size     {}", self.graph_size)?;
        writeln!(f, "Backend  {}", self.backend_name)?;
        self.features.iter().try_for_each(|table| table.fmt(f))?;
        writeln!(f, "\nMean per batch  Fanout  Nodes so far         Edges")?;
        writeln!(f, "{:22}{:>14}", "  seeds", mean(self.seeds))?;
        for (number, hop) in self.hops.iter().enumerate() {
            let fanout = match hop.fanout {
                Fanout::Count(fanout) => fanout.to_string(),
                _ => "all".to_owned(),
            };
            let (nodes, edges) = (mean(hop.nodes), mean(hop.edges));
            writeln!(f, "  hop {number:<3}{fanout:>13}{nodes:>14}{edges:>14}")?;
        }
        let rate = |amount: usize| amount as f64 / self.seconds.max(1e-9);
        writeln!(f, "\nBatches  {}", count(self.batches))?;
        writeln!(f, "Edges    {}", count(self.edges))?;
        write!(f, "Time     {:.3} s", self.seconds)?;
        if let Some(out) = &self.out {
            let (seconds, out) = (self.write_seconds, out.display());
            write!(f, ", of which {seconds:.3} s writing to {out}")?;
        }
        writeln!(
            f,
            "\nRate     {:.1} million edges/s, {:.1} batches/s",
            rate(self.edges) / 1e6,
            rate(self.batches)
        )
    }
}
