//! Graphs on either backend, with ids of either width.

use std::ops::Range;
use std::sync::Arc;

use graph_sampling::io::StoreWriter;
use graph_sampling::{self as library, Id, Result};
use pyo3::prelude::*;

use crate::append::{NewEdges, NewNodes, append};
use crate::array::{Array, DType};
use crate::backend::{Backend, on_backend};
use crate::call::{LONG, exception, run};
use crate::matrix::{Matrix, on_width};
use crate::sampler::{Sampler, SamplerOptions};
use crate::samplers::{Kind, Saint};
use crate::times::GivenTimes;

#[pyclass(frozen, from_py_object, module = "graph_sampling._native")]
#[derive(Clone)]
pub struct Graph(Arc<dyn AnyGraph>);

impl Graph {
    /// Those of its node types, and of its relations.
    pub fn names(&self) -> (Vec<String>, Vec<String>) {
        (
            self.node_types().into_iter().map(|it| it.name).collect(),
            self.relations().into_iter().map(|it| it.name).collect(),
        )
    }

    pub fn write(&self, writer: &StoreWriter) -> Result<u64> {
        self.0.write(writer)
    }
}

impl<B: library::Backend, I: Id> From<library::Graph<B, I>> for Graph {
    fn from(graph: library::Graph<B, I>) -> Self {
        Self(Arc::new(graph))
    }
}

type Names = (String, String, String);

#[derive(FromPyObject)]
enum Relation {
    Edges(Names, Array, Array),
    Matrix(Names, Matrix),
    Reverse(String, String),
}

enum Attribute {
    Weights((Array,)),
    TagBias((Array, Array)),
    /// The flag keeps it out of reverse relations that were detected and not declared.
    Mask((Array, bool)),
    EdgeTypes((Array, usize)),
    EdgeTimes((GivenTimes, bool)),
    NodeTimes((GivenTimes,)),
    /// With its source type and its destination type.
    EmptyRelation((String, String)),
}

/// A feature table with the name of its node type or relation, and its own name.
type Table = (String, String, Array);

impl Attribute {
    /// From the arguments of the `with_` method for `what`.
    fn new(what: &str, values: &Bound<'_, PyAny>) -> PyResult<Self> {
        match what {
            "weights" => values.extract().map(Self::Weights),
            "tag_bias" => values.extract().map(Self::TagBias),
            "mask" => values.extract().map(Self::Mask),
            "edge_types" => values.extract().map(Self::EdgeTypes),
            "edge_times" => values.extract().map(Self::EdgeTimes),
            "node_times" => values.extract().map(Self::NodeTimes),
            "empty_relation" => values.extract().map(Self::EmptyRelation),
            _ => unreachable!("Python attaches nothing else"),
        }
    }
}

#[derive(IntoPyObject)]
struct NodeTypeFacts {
    name: String,
    num_nodes: usize,
    has_times: bool,
    features: Vec<String>,
}

#[derive(IntoPyObject)]
struct RelationFacts {
    name: String,
    src_type: String,
    dst_type: String,
    num_edges: usize,
    max_in_degree: usize,
    reverse: Option<String>,
    has_weights: bool,
    has_mask: bool,
    has_times: bool,
    num_edge_types: Option<usize>,
    features: Vec<String>,
    _num_own_tables: usize,
}

trait AnyGraph: Send + Sync {
    fn is_wide(&self) -> bool;
    fn node_types(&self) -> Vec<NodeTypeFacts>;
    fn relations(&self) -> Vec<RelationFacts>;
    fn csr(&self, relation: &str) -> Result<Matrix>;
    fn edges(&self, relation: &str) -> Result<(Array, Array)>;
    fn degrees(&self, relation: &str, incoming: bool) -> Result<Array>;
    fn append(&self, nodes: &[NewNodes], edges: &[NewEdges]) -> Result<Graph>;
    fn edge_types(&self, relation: &str) -> Result<Option<Array>>;
    fn edge_mask(&self, relation: &str) -> Result<Option<Array>>;
    fn edge_times(&self, relation: &str) -> Result<Option<(Array, u64)>>;
    fn fingerprint(&self) -> Result<u64>;
    fn pin(&self) -> Result<usize>;
    fn hot_nodes(
        &self,
        tables: &[(usize, usize)],
        bytes: usize,
        skipped: Range<u64>,
    ) -> Result<Vec<Array>>;
    fn sharded_tables(&self) -> [Vec<Vec<&str>>; 2];
    fn table(&self, of_edges: bool, owner: &str, name: &str) -> Result<Option<Array>>;
    fn attach(&self, owner: &str, attribute: Attribute) -> Result<Graph>;
    fn attach_tables(&self, of_nodes: &[Table], of_edges: &[Table]) -> Result<Graph>;
    fn sampler(&self, options: SamplerOptions) -> Result<Sampler>;
    fn other_sampler(&self, kind: &Kind, seed: u64, gathers: bool) -> Result<Sampler>;
    fn saint_norms(
        &self,
        saint: &Saint,
        seed: u64,
        sizes: (usize, usize),
    ) -> Result<[Vec<Array>; 2]>;
    fn write(&self, writer: &StoreWriter) -> Result<u64>;
}

impl<B: library::Backend, I: Id> AnyGraph for library::Graph<B, I> {
    fn is_wide(&self) -> bool {
        size_of::<I>() == 8
    }

    fn node_types(&self) -> Vec<NodeTypeFacts> {
        let facts = |nodes: library::NodeTypeRef<B, I>| NodeTypeFacts {
            name: nodes.name().into(),
            num_nodes: nodes.num_nodes(),
            has_times: nodes.has_times(),
            features: nodes
                .feature_tables()
                .map(|(name, _)| name.into())
                .collect(),
        };
        self.node_types().map(facts).collect()
    }

    fn relations(&self) -> Vec<RelationFacts> {
        let facts = |relation: library::RelationRef<B, I>| RelationFacts {
            name: relation.name().into(),
            src_type: relation.src_type().into(),
            dst_type: relation.dst_type().into(),
            num_edges: relation.num_edges(),
            max_in_degree: relation.max_in_degree(),
            reverse: relation.reverse().map(String::from),
            has_weights: relation.has_weights(),
            has_mask: relation.has_mask(),
            has_times: relation.has_times(),
            num_edge_types: relation.num_edge_types(),
            _num_own_tables: relation.num_own_tables(),
            features: relation
                .feature_tables()
                .map(|(name, _)| name.into())
                .collect(),
        };
        self.relations().map(facts).collect()
    }

    fn csr(&self, relation: &str) -> Result<Matrix> {
        self.relation(relation)?.csr().map(Matrix::from)
    }

    fn edges(&self, relation: &str) -> Result<(Array, Array)> {
        let (sources, destinations) = self.relation(relation)?.edges()?;
        Ok((Array::new(&sources), Array::new(&destinations)))
    }

    fn degrees(&self, relation: &str, incoming: bool) -> Result<Array> {
        let degrees = match incoming {
            true => self.relation(relation)?.in_degrees(),
            false => self.relation(relation)?.out_degrees(),
        };
        Ok(Array::signed(&degrees?))
    }

    fn append(&self, nodes: &[NewNodes], edges: &[NewEdges]) -> Result<Graph> {
        append(self, nodes, edges).map(Graph::from)
    }

    fn edge_types(&self, relation: &str) -> Result<Option<Array>> {
        let table = self.relation(relation)?.edge_types()?;
        Ok(table.as_ref().map(Array::of_table))
    }

    fn edge_mask(&self, relation: &str) -> Result<Option<Array>> {
        let table = self.relation(relation)?.edge_mask()?;
        Ok(table.as_ref().map(Array::of_table))
    }

    fn edge_times(&self, relation: &str) -> Result<Option<(Array, u64)>> {
        let times = self.relation(relation)?.exact_edge_times()?;
        Ok(times.map(|(table, per_second)| (Array::of_table(&table), per_second)))
    }

    fn fingerprint(&self) -> Result<u64> {
        graph_ops::fingerprint(self)
    }

    fn pin(&self) -> Result<usize> {
        self.pin()
    }

    fn hot_nodes(
        &self,
        tables: &[(usize, usize)],
        bytes: usize,
        skipped: Range<u64>,
    ) -> Result<Vec<Array>> {
        let lists = self.hot_nodes(tables, bytes, &vec![skipped; self.node_types().len()])?;
        Ok(lists.iter().map(Array::new).collect())
    }

    fn sharded_tables(&self) -> [Vec<Vec<&str>>; 2] {
        self.sharded_tables()
    }

    fn table(&self, of_edges: bool, owner: &str, name: &str) -> Result<Option<Array>> {
        let is_it = |(other, _): &(&str, _)| *other == name;
        let found = match of_edges {
            true => self.relation(owner)?.feature_tables().find(is_it),
            false => self.node_type(owner)?.feature_tables().find(is_it),
        };
        Ok(found.map(|(_, table)| Array::of_table(table)))
    }

    fn attach(&self, owner: &str, attribute: Attribute) -> Result<Graph> {
        let (edges, nodes) = (|| self.relation(owner), || self.node_type(owner));
        let graph = match attribute {
            Attribute::Weights((values,)) => match values.element() {
                DType::F32 => edges()?.with_weights(values.trusted::<f32>()?),
                _ => edges()?.with_weights(values.trusted::<f64>()?),
            },
            Attribute::TagBias((tags, bias)) => {
                edges()?.with_tag_bias(tags.trusted::<u32>()?, &bias.trusted::<f64>()?.to_host()?)
            }
            Attribute::Mask((mask, alone)) => edges()?.alone(alone).with_mask(mask.trusted()?),
            Attribute::EdgeTypes((types, count)) => {
                edges()?.with_edge_types(types.trusted::<u32>()?, count)
            }
            Attribute::EdgeTimes((times, alone)) => edges()?
                .alone(alone)
                .with_checked_times(times.checked("times")?),
            Attribute::NodeTimes((times,)) => nodes()?.with_checked_times(times.checked("times")?),
            Attribute::EmptyRelation((src, dst)) => self.with_empty_relation((&src, owner, &dst)),
        };
        graph.map(Graph::from)
    }

    fn attach_tables(&self, of_nodes: &[Table], of_edges: &[Table]) -> Result<Graph> {
        let [of_nodes, of_edges] = [of_nodes, of_edges].map(|tables| {
            let tables = tables.iter();
            tables
                .map(|(owner, name, array)| Ok((&**owner, &**name, array.table()?)))
                .collect::<Result<_>>()
        });
        self.with_tables(of_nodes?, of_edges?).map(Graph::from)
    }

    fn sampler(&self, options: SamplerOptions) -> Result<Sampler> {
        options.build(self)
    }

    fn other_sampler(&self, kind: &Kind, seed: u64, gathers: bool) -> Result<Sampler> {
        kind.build(self, seed, gathers)
    }

    fn saint_norms(
        &self,
        saint: &Saint,
        seed: u64,
        (coverage, steps): (usize, usize),
    ) -> Result<[Vec<Array>; 2]> {
        let norms = saint.sampler(self)?.seed(seed).norms(coverage, steps)?;
        Ok(norms.map(|lists| lists.iter().map(Array::new).collect()))
    }

    fn write(&self, writer: &StoreWriter) -> Result<u64> {
        writer.write(self)
    }
}

#[pymethods]
impl Graph {
    #[new]
    fn new(
        py: Python<'_>,
        backend: Backend,
        wide: bool,
        node_types: Vec<(String, usize)>,
        relations: Vec<Relation>,
    ) -> PyResult<Self> {
        run(py, LONG, move || {
            on_width!(wide, I => on_backend!(backend, backend => {
                build::<_, I>(backend, &node_types, &relations).map(Self::from)
            }))
        })
    }

    #[getter]
    fn wide(&self) -> bool {
        self.0.is_wide()
    }

    fn node_types(&self) -> Vec<NodeTypeFacts> {
        self.0.node_types()
    }

    fn relations(&self) -> Vec<RelationFacts> {
        self.0.relations()
    }

    fn csr(&self, py: Python<'_>, relation: String) -> PyResult<Matrix> {
        let graph = Arc::clone(&self.0);
        run(py, LONG, move || graph.csr(&relation))
    }

    fn edges(&self, py: Python<'_>, relation: String) -> PyResult<(Array, Array)> {
        let graph = Arc::clone(&self.0);
        run(py, LONG, move || graph.edges(&relation))
    }

    fn degrees(&self, py: Python<'_>, relation: String, incoming: bool) -> PyResult<Array> {
        let graph = Arc::clone(&self.0);
        run(py, LONG, move || graph.degrees(&relation, incoming))
    }

    fn append(&self, py: Python<'_>, nodes: Vec<NewNodes>, edges: Vec<NewEdges>) -> PyResult<Self> {
        let graph = Arc::clone(&self.0);
        run(py, LONG, move || graph.append(&nodes, &edges))
    }

    fn edge_types(&self, py: Python<'_>, relation: String) -> PyResult<Option<Array>> {
        let graph = Arc::clone(&self.0);
        run(py, LONG, move || graph.edge_types(&relation))
    }

    fn edge_mask(&self, py: Python<'_>, relation: String) -> PyResult<Option<Array>> {
        let graph = Arc::clone(&self.0);
        run(py, LONG, move || graph.edge_mask(&relation))
    }

    fn fingerprint(&self, py: Python<'_>) -> PyResult<u64> {
        let graph = Arc::clone(&self.0);
        run(py, LONG, move || graph.fingerprint())
    }

    /// Pins a graph in host memory, and returns how many bytes that had to copy.
    fn pin(&self, py: Python<'_>) -> PyResult<usize> {
        let graph = Arc::clone(&self.0);
        run(py, LONG, move || graph.pin())
    }

    /// Each node type's rows for a cache that `tables` share: node types with the size of a row.
    fn hot_nodes(
        &self,
        py: Python<'_>,
        tables: Vec<(usize, usize)>,
        bytes: usize,
        skipped: (u64, u64),
    ) -> PyResult<Vec<Array>> {
        let graph = Arc::clone(&self.0);
        run(py, LONG, move || {
            graph.hot_nodes(&tables, bytes, skipped.0..skipped.1)
        })
    }

    fn sharded_tables(&self) -> [Vec<Vec<&str>>; 2] {
        self.0.sharded_tables()
    }

    /// An attached table. It may be a read-only mapping, so users must not be able to write to it.
    fn table(&self, of_edges: bool, owner: &str, name: &str) -> PyResult<Array> {
        let table = self.0.table(of_edges, owner, name).map_err(exception)?;
        Ok(table.expect("Python asks only for listed tables"))
    }

    /// The times, and how many of them make a second.
    fn edge_times(&self, py: Python<'_>, relation: String) -> PyResult<Option<(Array, u64)>> {
        let graph = Arc::clone(&self.0);
        run(py, LONG, move || graph.edge_times(&relation))
    }

    /// This graph with an attribute on the node type or relation called `owner`.
    fn attach(
        &self,
        py: Python<'_>,
        owner: String,
        what: &str,
        values: &Bound<'_, PyAny>,
    ) -> PyResult<Self> {
        let (graph, attribute) = (Arc::clone(&self.0), Attribute::new(what, values)?);
        run(py, LONG, move || graph.attach(&owner, attribute))
    }

    fn attach_tables(
        &self,
        py: Python<'_>,
        of_nodes: Vec<Table>,
        of_edges: Vec<Table>,
    ) -> PyResult<Self> {
        let graph = Arc::clone(&self.0);
        run(py, LONG, move || graph.attach_tables(&of_nodes, &of_edges))
    }

    fn sampler(&self, py: Python<'_>, kind: &str, options: &Bound<'_, PyAny>) -> PyResult<Sampler> {
        if kind == "neighbor" {
            return self.0.sampler(options.extract()?).map_err(exception);
        }
        let (graph, kind) = (Arc::clone(&self.0), Kind::new(kind, options)?);
        let (seed, gathers) = (
            options.get_item("seed")?.extract()?,
            options.get_item("gathers")?.extract()?,
        );
        run(py, LONG, move || graph.other_sampler(&kind, seed, gathers))
    }

    /// The norms of each node type and of each relation. `sizes` are the coverage and the steps.
    fn saint_norms(
        &self,
        py: Python<'_>,
        options: Saint,
        seed: u64,
        sizes: (usize, usize),
    ) -> PyResult<[Vec<Array>; 2]> {
        let graph = Arc::clone(&self.0);
        run(py, LONG, move || graph.saint_norms(&options, seed, sizes))
    }
}

fn build<B: library::Backend, I: Id>(
    backend: &B,
    node_types: &[(String, usize)],
    relations: &[Relation],
) -> Result<library::Graph<B, I>> {
    let mut builder = library::Graph::builder(backend);
    for (name, count) in node_types {
        builder = builder.node_type(name, *count);
    }
    for relation in relations {
        builder = match relation {
            Relation::Edges((src, name, dst), sources, destinations) => builder.relation(
                (src, name, dst),
                sources.trusted()?,
                destinations.trusted()?,
            ),
            Relation::Matrix((src, name, dst), csr) => {
                builder.relation_from_csr((src, name, dst), csr.typed())
            }
            Relation::Reverse(forward, name) => builder.reverse(forward, name),
        };
    }
    builder.build()
}

/// The position of `name` among the `names` of one `kind` of thing. No name means the only one.
#[pyfunction]
pub fn number_of(kind: &str, names: Vec<String>, name: Option<&str>) -> PyResult<usize> {
    graph_ops::number_of(kind, names.iter().map(String::as_str), name).map_err(exception)
}
