//! Joining many small graphs into one large graph, and splitting it again.

use graph_core::{ArrayOps, Backend, Buffer, Cores, Id, MemoryOps, Result, check, ensure, error};

use super::{CooGraph, CooRelation, disjoint_union, partition};
use crate::arrays::add;

/// The result of [`batch_graphs`]: the union of some graphs, and where each of them lies in it.
#[derive(Clone, Debug)]
pub struct GraphBatch<I: Id> {
    graph: CooGraph<I>,
    num_graphs: usize,
    node_offsets: Vec<Vec<usize>>,
    edge_offsets: Vec<Vec<usize>>,
}

impl<I: Id> GraphBatch<I> {
    /// The disjoint union of the graphs.
    pub fn graph(&self) -> &CooGraph<I> {
        &self.graph
    }

    /// The number of graphs.
    pub fn num_graphs(&self) -> usize {
        self.num_graphs
    }

    /// Where each graph's nodes of a type start, followed by their total, or `None` if there is no
    /// such type. A homogeneous graph has only the type 0.
    pub fn node_offsets(&self, node_type: usize) -> Option<&[usize]> {
        self.node_offsets.get(node_type).map(Vec::as_slice)
    }

    /// Where each graph's edges in a relation start, followed by their total, or `None` if there is
    /// no such relation. A homogeneous graph has only the relation 0.
    pub fn edge_offsets(&self, relation: usize) -> Option<&[usize]> {
        self.edge_offsets.get(relation).map(Vec::as_slice)
    }

    /// For each node of a type, the number of its graph: PyTorch Geometric's `batch` vector.
    ///
    /// # Errors
    ///
    /// `OutOfRange` if there is no such type.
    pub fn graph_numbers(&self, backend: &impl Backend, node_type: usize) -> Result<Buffer<I>> {
        let types = self.node_offsets.len();
        let offsets = self.node_offsets(node_type).ok_or_else(|| {
            error!(
                OutOfRange,
                "node_type is {node_type}, but there are {types} types"
            )
        })?;
        let queue = &mut backend.queue(Cores::All)?;
        let nodes = offsets[self.num_graphs];
        queue.ensure_fits(nodes.saturating_mul(size_of::<I>()))?;
        let offsets: Vec<_> = offsets.iter().map(|&offset| offset as u64).collect();
        let offsets = queue.place("the node offsets", &offsets.into())?;
        let numbers = queue.repeat(&offsets, nodes)?;
        queue.wait()?;
        Ok(numbers)
    }
}

/// Joins `graphs` into one, by a [`disjoint_union`] of each relation, and remembers their sizes.
///
/// Nodes without edges are kept. For blocks, pass each one's [`graph`](super::CooBlock::graph). An
/// empty list gives a graph without node types or relations.
///
/// # Errors
///
/// `Shape` unless all graphs have the same number of node types, and relations between the same
/// types in the same order. `Overflow` if the number of graphs, or of one type's nodes, does not
/// fit `I`.
///
/// # Examples
///
/// ```
/// use graph_sampling::Cpu;
/// use graph_sampling::ops::{CooGraph, batch_graphs};
///
/// let cpu = Cpu::new();
/// let pair = CooGraph::from_edges(&cpu, 2, [0], [1])?;
/// let path = CooGraph::from_edges(&cpu, 3, [0, 1], [1, 2])?;
/// let both = batch_graphs(&cpu, [&pair, &path])?;
/// assert_eq!(both.graph().edges().unwrap().rows().to_vec()?, [0, 2, 3]);
/// assert_eq!(both.graph_numbers(&cpu, 0)?.to_vec()?, [0, 0, 1, 1, 1]);
/// # Ok::<(), graph_sampling::Error>(())
/// ```
pub fn batch_graphs<'a, I: Id>(
    backend: &impl Backend,
    graphs: impl IntoIterator<Item = &'a CooGraph<I>>,
) -> Result<GraphBatch<I>> {
    let graphs: Vec<_> = graphs.into_iter().collect();
    check::fits_id::<I>("graphs", graphs.len())?;
    let (num_types, model) = graphs.first().map_or((0, &[][..]), |first| {
        (first.node_counts().len(), first.relations())
    });
    for (at, graph) in graphs.iter().enumerate() {
        check_alike(at, graph, graphs[0])?;
    }

    let offsets = |things: &str, size: &dyn Fn(&CooGraph<I>) -> usize| -> Result<Vec<usize>> {
        let mut offsets = vec![0; graphs.len() + 1];
        for (at, graph) in graphs.iter().enumerate() {
            offsets[at + 1] = add(things, offsets[at], size(graph))?;
        }
        Ok(offsets)
    };
    let node_offsets = (0..num_types).map(|t| offsets("nodes", &|graph| graph.node_counts()[t]));
    let node_offsets = node_offsets.collect::<Result<Vec<_>>>()?;
    let (mut relations, mut edge_offsets) = (Vec::new(), Vec::new());
    for (r, relation) in model.iter().enumerate() {
        let parts = graphs.iter().map(|graph| graph.relations()[r].edges());
        let edges = disjoint_union(backend, parts)?;
        relations.push(CooRelation::new(
            relation.src_type(),
            relation.dst_type(),
            edges,
        ));
        let size = |graph: &CooGraph<I>| graph.relations()[r].edges().num_entries();
        edge_offsets.push(offsets("edges", &size)?);
    }
    let num_graphs = graphs.len();
    let totals: Vec<_> = node_offsets
        .iter()
        .map(|starts| starts[num_graphs])
        .collect();
    Ok(GraphBatch {
        graph: CooGraph::new(totals, relations)?,
        num_graphs,
        node_offsets,
        edge_offsets,
    })
}

/// The graphs that went into a [`batch_graphs`], by a [`partition`] of each relation.
///
/// A graph whose edge ids were implicit comes back with explicit ones if any other graph had edge
/// ids. A flag that says the rows or columns are sorted is kept only if all graphs had it.
///
/// # Errors
///
/// `Backend` if the batch is on another device.
///
/// # Examples
///
/// ```
/// use graph_sampling::Cpu;
/// use graph_sampling::ops::{CooGraph, batch_graphs, unbatch_graphs};
///
/// let cpu = Cpu::new();
/// let graph = CooGraph::from_edges(&cpu, 3, [0], [1])?;
/// let graphs = unbatch_graphs(&cpu, &batch_graphs(&cpu, [&graph, &graph])?)?;
/// assert_eq!(graphs[1].num_nodes(), 3);
/// assert_eq!(graphs[1].edges().unwrap().columns().to_vec()?, [1]);
/// # Ok::<(), graph_sampling::Error>(())
/// ```
pub fn unbatch_graphs<I: Id>(
    backend: &impl Backend,
    batch: &GraphBatch<I>,
) -> Result<Vec<CooGraph<I>>> {
    let (relations, nodes) = (batch.graph.relations(), &batch.node_offsets);
    let room = || Vec::with_capacity(relations.len());
    let mut graphs: Vec<_> = std::iter::repeat_with(room)
        .take(batch.num_graphs)
        .collect();
    for (relation, entries) in relations.iter().zip(&batch.edge_offsets) {
        let (from, into) = (relation.src_type(), relation.dst_type());
        let parts = partition(
            backend,
            relation.edges(),
            entries,
            &nodes[from],
            &nodes[into],
        )?;
        for (graph, edges) in graphs.iter_mut().zip(parts) {
            graph.push(CooRelation::new(from, into, edges));
        }
    }
    let graph = |(g, relations): (usize, Vec<_>)| {
        let counts: Vec<_> = nodes
            .iter()
            .map(|starts| starts[g + 1] - starts[g])
            .collect();
        CooGraph::new(counts, relations)
    };
    graphs.into_iter().enumerate().map(graph).collect()
}

fn check_alike<I: Id>(at: usize, graph: &CooGraph<I>, first: &CooGraph<I>) -> Result<()> {
    let sizes = |graph: &CooGraph<I>| (graph.node_counts().len(), graph.relations().len());
    let ((types, relations), (due_types, due_relations)) = (sizes(graph), sizes(first));
    ensure!(
        sizes(graph) == sizes(first),
        Shape,
        "graphs[{at}] has {types} node types and {relations} relations, but graphs[0] has \
         {due_types} and {due_relations}"
    );
    for (r, pair) in graph.relations().iter().zip(first.relations()).enumerate() {
        let [ends, due] = [pair.0, pair.1].map(|it| (it.src_type(), it.dst_type()));
        ensure!(
            ends == due,
            Shape,
            "relation {r} joins the types {ends:?} in graphs[{at}], but {due:?} in graphs[0]"
        );
    }
    Ok(())
}
