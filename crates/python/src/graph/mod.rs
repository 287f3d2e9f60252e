//! The Python class of a graph. It converts arguments, and calls the library without the GIL.

mod any_graph;

use std::sync::Arc;

use graph_sampling::io::StoreWriter;
use graph_sampling::{self as library, Id, Result};
use pyo3::prelude::*;

use crate::append::{NewEdges, NewNodes};
use crate::array::Array;
use crate::backend::{Backend, on_backend};
use crate::call::{LONG, exception, run};
use crate::matrix::{Matrix, on_width};
use crate::sampler::Sampler;
use crate::samplers::{Kind, Saint};
use any_graph::{AnyGraph, Attribute, NodeTypeFacts, RelationFacts, Table};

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
