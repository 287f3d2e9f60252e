//! The seeded arrays that the basic operations, and the peers' counterparts, work on.

use std::path::Path;

use anyhow::Result;
use graph_sampling::{Buffer, Cpu, NeighborSampler};
use rand::RngExt;
use rand::seq::SliceRandom;

use crate::dataset::{self, Dataset};
use crate::generate::{self, Size};

/// The fanout of the hop and of row-wise sampling.
pub const FANOUT: usize = 15;
/// The fanout of each edge type.
pub const TYPE_FANOUTS: [usize; 4] = [6, 4, 3, 2];
/// The bias of each tag.
pub const BIAS: [f32; 4] = [1.0, 2.0, 4.0, 8.0];
/// The number of nodes in each small graph.
pub const PART_NODES: usize = 256;
/// The number of edges in each small graph.
pub const PART_EDGES: usize = 1024;

/// The inputs, in host memory. Their sizes all grow in proportion to one number of rows.
pub struct Inputs {
    /// One hop in the run's graph, with its original ids.
    pub hop: Hop,
    /// A generated square matrix like the reference graph. Its seeds are all its rows, shuffled.
    pub matrix: Dataset,
    /// The matrix's rows and columns, entry by entry, in a random order.
    pub shuffled: [Buffer<i32>; 2],
    /// A random permutation of the entries' positions.
    pub permutation: Buffer<i32>,
    /// A weight for each entry.
    pub weights: Buffer<f32>,
    /// A random tag for each entry. The mask keeps the entries with an odd tag.
    pub tags: Buffer<i32>,
    /// The ranges of edge ids that have each type.
    pub type_offsets: Vec<u64>,
    /// The sources and destinations of small random graphs, one graph after another.
    pub parts: [Buffer<i32>; 2],
}

/// Sampled edges that still have the graph's node ids.
pub struct Hop {
    /// The number of nodes in the whole graph.
    pub num_nodes: usize,
    /// The distinct nodes that were sampled from.
    pub rows: Buffer<i32>,
    /// Each edge's source.
    pub src: Buffer<i32>,
    /// Each edge's destination.
    pub dst: Buffer<i32>,
}

impl Inputs {
    /// Inputs of `rows` rows, which must not exceed the nodes of `graph`.
    pub fn new(graph: &Dataset, rows: usize) -> Result<Self> {
        let rng = &mut generate::stream(3, rows);
        let matrix = generate::dataset(Size::all_seeds(rows))?;
        let (offsets, columns) = (matrix.offsets.to_host()?, matrix.columns.to_host()?);
        let entries = columns.len();
        let mut shuffled: Vec<[i32; 3]> = (0..rows)
            .flat_map(|row| (offsets[row]..offsets[row + 1]).map(move |at| (row, at as usize)))
            .map(|(row, at)| [row as i32, columns[at], at as i32])
            .collect();
        shuffled.shuffle(rng);
        let field = |field: usize| on_huge_pages(shuffled.iter().map(|entry| entry[field]));
        let mut below = |bound: usize, len: usize| {
            on_huge_pages((0..len).map(|_| rng.random_range(0..bound as i32)))
        };
        // A multiple of four, so that a slice can take the middle half.
        let part_edges = 4 * rows.div_ceil(256) * PART_EDGES;
        let types = TYPE_FANOUTS.len();
        Ok(Self {
            hop: Hop::new(graph, rows)?,
            shuffled: [field(0), field(1)],
            permutation: field(2),
            weights: generate::weights(entries)?,
            tags: below(BIAS.len(), entries),
            type_offsets: (0..=types)
                .map(|kind| (entries * kind / types) as u64)
                .collect(),
            parts: [below(PART_NODES, part_edges), below(PART_NODES, part_edges)],
            matrix,
        })
    }

    /// Writes everything, constants included, for `python/dgl_operations.py`.
    pub fn write(&self, folder: &Path) -> Result<()> {
        for (name, values) in [
            ("hop_rows", &self.hop.rows),
            ("hop_src", &self.hop.src),
            ("hop_dst", &self.hop.dst),
            ("indices", &self.matrix.columns),
            ("seeds", &self.matrix.seeds),
            ("shuffled_rows", &self.shuffled[0]),
            ("shuffled_columns", &self.shuffled[1]),
            ("permutation", &self.permutation),
            ("tags", &self.tags),
            ("part_src", &self.parts[0]),
            ("part_dst", &self.parts[1]),
        ] {
            dataset::write(folder, name, values)?;
        }
        dataset::write(folder, "indptr", &self.matrix.offsets)?;
        dataset::write(folder, "weights", &self.weights)?;
        let constants = serde_json::json!({
            "hop_nodes": self.hop.num_nodes,
            "fanout": FANOUT,
            "type_fanouts": TYPE_FANOUTS,
            "type_offsets": self.type_offsets,
            "bias": BIAS,
            "part_nodes": PART_NODES,
            "part_edges": PART_EDGES,
        });
        Ok(std::fs::write(
            folder.join("constants.json"),
            constants.to_string(),
        )?)
    }
}

impl Hop {
    fn new(graph: &Dataset, rows: usize) -> Result<Self> {
        let num_nodes = graph.num_nodes();
        let rows = generate::distinct_nodes(&mut generate::stream(4, rows), num_nodes, rows);
        let batch =
            NeighborSampler::new(&graph.graph(&Cpu::new())?, [FANOUT]).sample(&rows.to_host()?)?;
        let nodes = batch.nodes().to_host()?;
        let original = |ends: &Buffer<i32>| -> Result<_> {
            Ok(on_huge_pages(
                ends.to_host()?.iter().map(|&end| nodes[end as usize]),
            ))
        };
        Ok(Self {
            num_nodes,
            rows,
            src: original(batch.src())?,
            dst: original(batch.dst())?,
        })
    }
}

/// Collects `values` on huge pages, where NumPy puts the peers' arrays too.
pub fn on_huge_pages<T: graph_sampling::Element>(values: impl Iterator<Item = T>) -> Buffer<T> {
    values.collect::<Vec<_>>().as_slice().into()
}
