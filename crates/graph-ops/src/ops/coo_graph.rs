//! Whole graphs as lists of edges, with any number of node types and relations.

use graph_core::{Backend, Buffer, Coo, Id, Result, check, ensure, error};

/// The edges from one node type to another.
#[derive(Clone, Debug)]
pub struct CooRelation<I: Id> {
    src_type: usize,
    dst_type: usize,
    edges: Coo<I>,
}

impl<I: Id> CooRelation<I> {
    /// A relation whose `edges` have sources as rows and destinations as columns.
    pub fn new(src_type: usize, dst_type: usize, edges: Coo<I>) -> Self {
        Self {
            src_type,
            dst_type,
            edges,
        }
    }

    /// The node type of the sources.
    pub fn src_type(&self) -> usize {
        self.src_type
    }

    /// The node type of the destinations.
    pub fn dst_type(&self) -> usize {
        self.dst_type
    }

    /// The edges: rows are sources and columns are destinations.
    pub fn edges(&self) -> &Coo<I> {
        &self.edges
    }
}

/// A graph as lists of edges: a node count for each node type, and relations in a definite order.
///
/// Nodes are numbered from 0 within their type, and relations may share a pair of types. A
/// homogeneous graph has one type and one relation.
///
/// # Examples
///
/// ```
/// use graph_sampling::ops::{CooGraph, CooRelation};
/// use graph_sampling::{Coo, Cpu};
///
/// let (authors, papers) = (2, 3);
/// let writes = Coo::new(&Cpu::new(), (authors, papers), [0, 0, 1], [0, 2, 2])?;
/// let graph = CooGraph::new([authors, papers], [CooRelation::new(0, 1, writes)])?;
/// assert_eq!((graph.num_nodes(), graph.num_edges()), (5, 3));
/// # Ok::<(), graph_sampling::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct CooGraph<I: Id> {
    node_counts: Vec<usize>,
    relations: Vec<CooRelation<I>>,
}

impl<I: Id> CooGraph<I> {
    /// A graph with `node_counts[t]` nodes of type `t`.
    ///
    /// # Errors
    ///
    /// `OutOfRange` if a relation names a type that does not exist, `Shape` unless its matrix has
    /// the node counts of its two types as its shape, and `Overflow` if a count does not fit `I`
    /// or their sum does not fit `usize`.
    pub fn new(
        node_counts: impl Into<Vec<usize>>,
        relations: impl Into<Vec<CooRelation<I>>>,
    ) -> Result<Self> {
        let (node_counts, relations) = (node_counts.into(), relations.into());
        let mut total = 0;
        for &count in &node_counts {
            check::fits_id::<I>("nodes", count)?;
            total = crate::arrays::add("nodes", total, count)?;
        }
        for (at, relation) in relations.iter().enumerate() {
            let count = |node_type: usize| {
                node_counts.get(node_type).copied().ok_or_else(|| {
                    let types = node_counts.len();
                    error!(
                        OutOfRange,
                        "relations[{at}] names node type {node_type}, but there are {types} types"
                    )
                })
            };
            let (sources, destinations) = (count(relation.src_type)?, count(relation.dst_type)?);
            let (rows, columns) = (relation.edges.num_rows(), relation.edges.num_columns());
            ensure!(
                (rows, columns) == (sources, destinations),
                Shape,
                "relations[{at}] has a matrix of {rows} by {columns}, but its types have \
                 {sources} and {destinations} nodes"
            );
        }
        Ok(Self {
            node_counts,
            relations,
        })
    }

    /// A homogeneous graph.
    ///
    /// # Errors
    ///
    /// As for [`Coo::new`], with `sources` as rows and `destinations` as columns.
    pub fn from_edges(
        backend: &impl Backend,
        num_nodes: usize,
        sources: impl Into<Buffer<I>>,
        destinations: impl Into<Buffer<I>>,
    ) -> Result<Self> {
        Self::from_coo(Coo::new(
            backend,
            (num_nodes, num_nodes),
            sources,
            destinations,
        )?)
    }

    /// A homogeneous graph whose sources are the rows of `edges`. Fails with `Shape` unless the
    /// matrix is square.
    pub fn from_coo(edges: Coo<I>) -> Result<Self> {
        Self::new([edges.num_rows()], [CooRelation::new(0, 0, edges)])
    }

    /// The number of nodes of each type.
    pub fn node_counts(&self) -> &[usize] {
        &self.node_counts
    }

    /// The relations, in order.
    pub fn relations(&self) -> &[CooRelation<I>] {
        &self.relations
    }

    /// The number of nodes of all types.
    pub fn num_nodes(&self) -> usize {
        self.node_counts.iter().sum()
    }

    /// The number of edges in all relations.
    pub fn num_edges(&self) -> usize {
        let relations = self.relations.iter();
        relations.map(|relation| relation.edges.num_entries()).sum()
    }

    /// The edges, if there is exactly one relation.
    pub fn edges(&self) -> Option<&Coo<I>> {
        match &self.relations[..] {
            [only] => Some(&only.edges),
            _ => None,
        }
    }
}
