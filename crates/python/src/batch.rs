//! Batches with ids of either width. Python wraps only the parts that are asked for.

use std::ops::Range;

use graph_sampling::{self as library, Buffer, Id, Result};
use pyo3::prelude::*;

use crate::array::Array;
use crate::backend::{Backend, on_backend};
use crate::call::exception;

#[pyclass(frozen, module = "graph_sampling._native")]
pub struct Batch(Box<dyn AnyBatch>);

/// What a sampler gives.
#[derive(IntoPyObject)]
#[expect(clippy::large_enum_variant, reason = "it is converted at once")]
pub enum Sampled {
    Batch(Batch),
    Walks(Walks),
}

/// The fields of the Python class of this name.
#[derive(IntoPyObject)]
pub struct Walks {
    nodes: Array,
    edge_ids: Option<Array>,
    lengths: Array,
    inputs: Array,
}

impl<I: Id> From<library::Batch<I>> for Sampled {
    fn from(batch: library::Batch<I>) -> Self {
        Self::Batch(Batch(Box::new(batch)))
    }
}

impl<I: Id> From<library::Walks<I>> for Sampled {
    fn from(walks: library::Walks<I>) -> Self {
        let (count, steps) = (walks.num_walks(), walks.max_length());
        Self::Walks(Walks {
            nodes: Array::new(walks.nodes()).in_rows(count, steps + 1),
            edge_ids: walks
                .edge_ids()
                .map(|ids| Array::signed(ids).in_rows(count, steps)),
            lengths: Array::signed(walks.lengths()),
            inputs: positions(walks.inputs()),
        })
    }
}

fn positions(inputs: &[usize]) -> Array {
    Array::new(&Vec::from_iter(inputs.iter().map(|&at| at as i64)).into())
}

/// Ids, seed numbers and counts.
type Nodes = (Array, Option<Array>, Vec<usize>);
/// Sources, destinations, edge ids and the number of hops.
type Edges = (Array, Array, Array, usize);
/// The relation, sources, destinations, which pairs are valid, and the number of positive pairs.
type Pairs = (String, Array, Array, Array, usize);
/// The names of the tables of each node type, and of each relation.
type TableNames = (Vec<Vec<String>>, Vec<Vec<String>>);

#[derive(IntoPyObject)]
struct Block {
    src_nodes: Array,
    dst_nodes: Array,
    src: Array,
    dst: Array,
    edge_ids: Array,
    rows: (usize, usize),
}

trait AnyBatch: Send + Sync {
    fn sizes(&self) -> (usize, usize, usize);
    fn nodes(&self, node_type: usize) -> Nodes;
    fn seeds(&self, node_type: usize) -> Array;
    fn edges(&self, relation: usize) -> Edges;
    fn block(&self, relation: usize, hop: usize) -> Block;
    fn edge_counts(&self, relation: usize) -> Vec<usize>;
    fn edge_range(&self, relation: usize, hop: usize) -> Result<Range<usize>>;
    fn offsets(&self, relation: usize, hop: usize) -> Result<Buffer<u64>>;
    fn node_features(&self, node_type: usize, name: &str) -> Result<&library::Features>;
    fn edge_features(&self, relation: usize, name: &str) -> Result<&library::Features>;
    fn reduced(&self, relation: usize) -> Result<&library::Features>;
    fn reduced_table(&self) -> Option<&str>;
    fn reduce_again(&self, relation: usize, table: &Array, backend: &Backend) -> Result<Array>;
    fn inputs(&self) -> &[usize];
    fn labels(&self) -> Option<&library::Features>;
    fn pairs(&self) -> Option<Pairs>;
    fn cutoffs(&self) -> Result<Option<library::Features>>;
    fn edge_times(&self, relation: usize) -> Result<Option<library::Features>>;
    fn table_names(&self) -> TableNames;
}

impl<I: Id> AnyBatch for library::Batch<I> {
    fn sizes(&self) -> (usize, usize, usize) {
        (self.num_seeds(), self.num_nodes(), self.num_edges())
    }

    fn nodes(&self, node_type: usize) -> Nodes {
        let nodes = &self.node_types()[node_type];
        let seed_numbers = nodes.seed_numbers().map(Array::new);
        (Array::new(nodes.ids()), seed_numbers, nodes.counts().into())
    }

    fn seeds(&self, node_type: usize) -> Array {
        Array::new(self.node_types()[node_type].seeds())
    }

    fn edges(&self, relation: usize) -> Edges {
        let edges = &self.relations()[relation];
        let [src, dst] = [edges.src(), edges.dst()].map(Array::new);
        (
            src,
            dst,
            Array::signed(edges.edge_ids()),
            edges.blocks().len(),
        )
    }

    fn block(&self, relation: usize, hop: usize) -> Block {
        let block = &self.relations()[relation].blocks()[hop];
        let rows = block.rows();
        Block {
            src_nodes: Array::new(block.src_nodes()),
            dst_nodes: Array::new(block.dst_nodes()),
            src: Array::new(block.src()),
            dst: Array::new(block.dst()),
            edge_ids: Array::signed(block.edge_ids()),
            rows: (rows.start, rows.end),
        }
    }

    fn edge_counts(&self, relation: usize) -> Vec<usize> {
        let blocks = self.relations()[relation].blocks();
        blocks.iter().map(|block| block.src().len()).collect()
    }

    fn edge_range(&self, relation: usize, hop: usize) -> Result<Range<usize>> {
        self.relations()[relation].blocks()[hop].edge_range()
    }

    fn offsets(&self, relation: usize, hop: usize) -> Result<Buffer<u64>> {
        self.relations()[relation].blocks()[hop].offsets()
    }

    fn node_features(&self, node_type: usize, name: &str) -> Result<&library::Features> {
        self.node_types()[node_type].features(name)
    }

    fn edge_features(&self, relation: usize, name: &str) -> Result<&library::Features> {
        self.relations()[relation].features(name)
    }

    fn reduced(&self, relation: usize) -> Result<&library::Features> {
        self.relations()[relation].reduced()
    }

    fn reduced_table(&self) -> Option<&str> {
        let mut picks = self.relations().iter().filter_map(|it| it.reduced_picks());
        Some(picks.next()?.table())
    }

    fn reduce_again(&self, relation: usize, table: &Array, backend: &Backend) -> Result<Array> {
        let picks = self.relations()[relation].reduced_picks();
        let (picks, table) = (picks.expect("Python asks first"), table.table()?);
        let reduced = on_backend!(backend, backend => picks.again(backend, &table))?;
        Ok(Array::of_table(&reduced))
    }

    fn inputs(&self) -> &[usize] {
        self.inputs()
    }

    fn labels(&self) -> Option<&library::Features> {
        self.labels()
    }

    fn pairs(&self) -> Option<Pairs> {
        let pairs = self.pairs()?;
        let [src, dst] = [pairs.src(), pairs.dst()].map(Array::new);
        let valid = Array::new(pairs.valid());
        Some((
            pairs.relation().into(),
            src,
            dst,
            valid,
            pairs.num_positive(),
        ))
    }

    fn cutoffs(&self) -> Result<Option<library::Features>> {
        self.cutoffs()
    }

    fn edge_times(&self, relation: usize) -> Result<Option<library::Features>> {
        self.relations()[relation].times()
    }

    fn table_names(&self) -> TableNames {
        let name = |(name, _): (&str, _)| name.to_owned();
        let of_nodes = self
            .node_types()
            .iter()
            .map(|it| it.feature_tables().map(name).collect());
        let of_edges = self
            .relations()
            .iter()
            .map(|it| it.feature_tables().map(name).collect());
        (of_nodes.collect(), of_edges.collect())
    }
}

#[pymethods]
impl Batch {
    /// The numbers of seeds, nodes and edges.
    #[getter]
    fn sizes(&self) -> (usize, usize, usize) {
        self.0.sizes()
    }

    fn nodes(&self, node_type: usize) -> Nodes {
        self.0.nodes(node_type)
    }

    fn seeds(&self, node_type: usize) -> Array {
        self.0.seeds(node_type)
    }

    fn edges(&self, relation: usize) -> Edges {
        self.0.edges(relation)
    }

    fn block(&self, relation: usize, hop: usize) -> Block {
        self.0.block(relation, hop)
    }

    fn edge_counts(&self, relation: usize) -> Vec<usize> {
        self.0.edge_counts(relation)
    }

    fn edge_range(&self, relation: usize, hop: usize) -> PyResult<(usize, usize)> {
        let range = self.0.edge_range(relation, hop).map_err(exception)?;
        Ok((range.start, range.end))
    }

    fn offsets(&self, py: Python<'_>, relation: usize, hop: usize) -> PyResult<Array> {
        let offsets = py.detach(|| self.0.offsets(relation, hop));
        Ok(Array::signed(&offsets.map_err(exception)?))
    }

    fn node_features(&self, node_type: usize, name: &str) -> PyResult<Array> {
        let table = self.0.node_features(node_type, name);
        table.map(Array::of_table).map_err(exception)
    }

    fn edge_features(&self, relation: usize, name: &str) -> PyResult<Array> {
        let table = self.0.edge_features(relation, name);
        table.map(Array::of_table).map_err(exception)
    }

    fn reduced(&self, relation: usize) -> PyResult<Array> {
        let reduced = self.0.reduced(relation);
        reduced.map(Array::of_table).map_err(exception)
    }

    /// The name of the table that the last hop was reduced to, if it was.
    #[getter]
    fn reduced_table(&self) -> Option<&str> {
        self.0.reduced_table()
    }

    /// Reduces one relation's picks in `table`, as it is now.
    fn reduce_again(
        &self,
        py: Python<'_>,
        relation: usize,
        table: Array,
        backend: Backend,
    ) -> PyResult<Array> {
        let reduced = py.detach(|| self.0.reduce_again(relation, &table, &backend));
        reduced.map_err(exception)
    }

    fn inputs(&self) -> Array {
        positions(self.0.inputs())
    }

    fn labels(&self) -> Option<Array> {
        self.0.labels().map(Array::of_table)
    }

    fn pairs(&self) -> Option<Pairs> {
        self.0.pairs()
    }

    fn cutoffs(&self, py: Python<'_>) -> PyResult<Option<Array>> {
        let cutoffs = py.detach(|| self.0.cutoffs()).map_err(exception)?;
        Ok(cutoffs.as_ref().map(Array::of_table))
    }

    fn edge_times(&self, py: Python<'_>, relation: usize) -> PyResult<Option<Array>> {
        let times = py
            .detach(|| self.0.edge_times(relation))
            .map_err(exception)?;
        Ok(times.as_ref().map(Array::of_table))
    }

    fn table_names(&self) -> TableNames {
        self.0.table_names()
    }
}
