//! Operations on whole graphs of edge lists.

use std::sync::Arc;

use graph_sampling::ops::{self, BlockOptions, CooGraph, CooRelation};
use graph_sampling::{Buffer, Coo, Id, Result};
use pyo3::prelude::*;

use crate::array::Array;
use crate::backend::{Backend, on_backend};
use crate::call::{LONG, exception, run};
use crate::matrix::{Matrix, on_width};

/// The node counts, and each relation's source type, destination type and edges.
type Parts = (Vec<usize>, Vec<(usize, usize, Matrix)>);

fn joined<I: Id>((node_counts, relations): &Parts) -> Result<CooGraph<I>> {
    let relation = |(src, dst, edges): &(_, _, Matrix)| {
        CooRelation::new(*src, *dst, edges.typed::<Coo<I>>().clone())
    };
    let relations: Vec<_> = relations.iter().map(relation).collect();
    CooGraph::new(node_counts.clone(), relations)
}

fn parts<I: Id>(graph: &CooGraph<I>) -> Parts {
    let relation = |it: &CooRelation<I>| (it.src_type(), it.dst_type(), it.edges().clone().into());
    let relations = graph.relations().iter().map(relation).collect();
    (graph.node_counts().into(), relations)
}

fn size((_, relations): &Parts) -> usize {
    Matrix::total_size(relations.iter().map(|(_, _, edges)| edges))
}

#[pyfunction]
pub fn check_graph(wide: bool, graph: Parts) -> PyResult<()> {
    on_width!(wide, I => joined::<I>(&graph).map(drop).map_err(exception))
}

/// The block's graph, its sources and destinations by type, and its edge ids by relation.
#[pyfunction]
pub fn to_block(
    py: Python<'_>,
    backend: Backend,
    wide: bool,
    graph: Parts,
    dst_nodes: Option<Vec<Array>>,
    src_nodes: Option<Vec<Array>>,
    include_dst_in_src: bool,
) -> PyResult<(Parts, [Vec<Array>; 3])> {
    let given = dst_nodes.iter().chain(&src_nodes).flatten();
    let size = given.map(Array::len).fold(size(&graph), usize::max);
    run(py, size, move || {
        on_width!(wide, I => {
            let mut options = BlockOptions::<I>::new().include_dst_in_src(include_dst_in_src);
            if let Some(lists) = dst_nodes {
                options = options.dst_nodes_by_type(Array::trusted_ids::<I>(&lists)?);
            }
            if let Some(lists) = src_nodes {
                options = options.src_nodes_by_type(Array::trusted_ids::<I>(&lists)?);
            }
            let graph = joined(&graph)?;
            let block = on_backend!(backend, backend => ops::to_block(backend, &graph, &options))?;
            let nodes = |lists: &[Buffer<I>]| lists.iter().map(Array::new).collect();
            let lists = [
                nodes(block.src_nodes_by_type()),
                nodes(block.dst_nodes_by_type()),
                block.edge_ids_by_relation().iter().map(Array::signed).collect(),
            ];
            Ok((parts(block.graph()), lists))
        })
    })
}

#[pyclass(frozen, module = "graph_sampling._native")]
pub struct GraphBatch {
    #[pyo3(get)]
    graph: Parts,
    #[pyo3(get)]
    node_offsets: Vec<Vec<usize>>,
    #[pyo3(get)]
    edge_offsets: Vec<Vec<usize>>,
    /// It reads only the offsets, and none of the edges that users may write to.
    graph_numbers: Arc<dyn Fn(usize) -> Result<Array> + Send + Sync>,
}

#[pymethods]
impl GraphBatch {
    #[new]
    fn new(py: Python<'_>, backend: Backend, wide: bool, graphs: Vec<Parts>) -> PyResult<Self> {
        let size = graphs.iter().map(size).fold(0, usize::saturating_add);
        run(
            py,
            size,
            move || on_width!(wide, I => batch::<I>(backend, &graphs)),
        )
    }

    fn graph_numbers(&self, py: Python<'_>, node_type: usize) -> PyResult<Array> {
        let numbers = Arc::clone(&self.graph_numbers);
        let size = self.graph.0.get(node_type).map_or(LONG, |&nodes| nodes);
        run(py, size, move || numbers(node_type))
    }
}

fn batch<I: Id>(backend: Backend, graphs: &[Parts]) -> Result<GraphBatch> {
    let graphs = graphs.iter().map(joined::<I>).collect::<Result<Vec<_>>>()?;
    let batch = on_backend!(backend, backend => ops::batch_graphs(backend, &graphs))?;
    Ok(GraphBatch {
        graph: parts(batch.graph()),
        node_offsets: (0..)
            .map_while(|at| batch.node_offsets(at).map(Vec::from))
            .collect(),
        edge_offsets: (0..)
            .map_while(|at| batch.edge_offsets(at).map(Vec::from))
            .collect(),
        graph_numbers: Arc::new(move |node_type| {
            let numbers = on_backend!(backend, backend => batch.graph_numbers(backend, node_type));
            Ok(Array::new(&numbers?))
        }),
    })
}
