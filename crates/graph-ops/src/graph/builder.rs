//! Describing a heterogeneous graph.

use std::collections::HashMap;
use std::sync::Arc;

use graph_core::{Backend, Buffer, Csr, Id, MappedFiles, Queue, Result, check, ensure, error};

use super::node_type::NodeType;
use super::relation::Relation;
use super::relations::Relations;
use super::reverses::ReverseIds;
use super::sparse::SparseRows;
use super::topology::Topology;
use super::{Graph, with_graph_queue, within};

/// Collects the node types and relations of a [`Graph`]. It comes from [`Graph::builder`].
///
/// Node ids count from 0 in each type, and edge ids in each relation. The order in which types and
/// relations are added is the order in which batches list and number them.
#[derive(Clone, Debug)]
pub struct GraphBuilder<B: Backend, I: Id> {
    pub(super) backend: B,
    pub(super) node_types: Vec<(Arc<str>, usize)>,
    pub(super) relations: Vec<(Arc<str>, Source<I>)>,
}

/// Where a relation's edges come from.
#[derive(Clone, Debug)]
pub(super) enum Source<I: Id> {
    Edges([String; 2], [Buffer<I>; 2]),
    Matrix([String; 2], Csr<I>),
    ReverseOf(String),
}

impl<B: Backend, I: Id> GraphBuilder<B, I> {
    /// Adds a type with `num_nodes` nodes.
    #[must_use]
    pub fn node_type(mut self, name: &str, num_nodes: usize) -> Self {
        self.node_types.push((name.into(), num_nodes));
        self
    }

    /// Adds a relation whose edge `e` goes from `sources[e]`, of `src_type`, to `destinations[e]`,
    /// of `dst_type`.
    #[must_use]
    pub fn relation(
        self,
        (src_type, name, dst_type): (&str, &str, &str),
        sources: impl Into<Buffer<I>>,
        destinations: impl Into<Buffer<I>>,
    ) -> Self {
        let ends = [sources.into(), destinations.into()];
        self.add(
            name,
            Source::Edges([src_type.into(), dst_type.into()], ends),
        )
    }

    /// Adds a relation from a matrix with a row for each node of `dst_type`, which lists its
    /// sources of `src_type`.
    #[must_use]
    pub fn relation_from_csr(
        self,
        (src_type, name, dst_type): (&str, &str, &str),
        csr: &Csr<I>,
    ) -> Self {
        self.add(
            name,
            Source::Matrix([src_type.into(), dst_type.into()], csr.clone()),
        )
    }

    /// Adds a relation that has the edges of the earlier relation `forward` in the opposite
    /// direction, with the same edge ids. Each is then the other's reverse, for link exclusion and
    /// bidirectional subgraphs. A mask, edge times or edge features on either apply to both.
    /// Weights and edge types are attached to each separately.
    #[must_use]
    pub fn reverse(self, forward: &str, name: &str) -> Self {
        self.add(name, Source::ReverseOf(forward.into()))
    }

    fn add(mut self, name: &str, source: Source<I>) -> Self {
        self.relations.push((name.into(), source));
        self
    }

    /// Checks the graph and puts it on the backend.
    ///
    /// # Errors
    ///
    /// `Duplicate` if two types or two relations share a name, or a relation gets two reverses.
    /// `NotListed` for a name that was not added, and `BadOption` if there is no relation.
    /// Otherwise as for [`Graph::from_edges`], with the relation's name.
    pub fn build(self) -> Result<Graph<B, I>> {
        // A matrix is shared with its owner, so packing it would add a copy.
        let sources = self.relations.iter();
        let is_ours = Vec::from_iter(sources.map(|(_, it)| !matches!(it, Source::Matrix(..))));
        self.build_unpacked()?
            .packed_where(|number| is_ours[number])
    }

    /// As [`build`](Self::build), with edge ids of 64 bits as a store has them.
    #[doc(hidden)]
    pub fn build_unpacked(self) -> Result<Graph<B, I>> {
        with_graph_queue!(self.backend, queue => self.build_on(queue))
    }

    fn build_on(self, queue: &mut impl Queue) -> Result<Graph<B, I>> {
        let (types, names) = check_names::<I>(
            self.node_types.iter().map(|(name, count)| (name, *count)),
            self.relations.iter().map(|(name, _)| name),
        )?;
        let mut relations = Vec::with_capacity(names.len());
        let several = names.len() > 1;
        for (name, source) in self.relations {
            let added = source.add(
                queue,
                &name,
                (&self.node_types, &types),
                (&mut relations, &names),
            );
            added.map_err(|error| within(several.then_some(&name), error))?;
        }
        queue.wait()?;
        let node_types = self
            .node_types
            .into_iter()
            .map(|(name, count)| Arc::new(NodeType::new(name, count)));
        Ok(Graph {
            shards: None,
            backend: self.backend,
            node_types: node_types.collect(),
            relations: Relations::new(relations.into_iter().map(Arc::new).collect()),
            clock: None,
            mapped_files: MappedFiles::default(),
            reverse_ids: ReverseIds::default(),
        })
    }
}

type Numbers = HashMap<Arc<str>, usize>;

impl<I: Id> Source<I> {
    /// Appends the relation with these edges to the `relations` so far.
    fn add(
        self,
        queue: &mut impl Queue,
        name: &Arc<str>,
        (node_types, type_numbers): (&[(Arc<str>, usize)], &Numbers),
        (relations, relation_numbers): (&mut Vec<Relation<I>>, &Numbers),
    ) -> Result<()> {
        let node_type = |name: &String| {
            let number = type_numbers.get(name.as_str()).copied();
            number.ok_or_else(|| error!(NotListed, "there is no node type {name:?}"))
        };
        let ends = |[src, dst]: &[String; 2]| Ok((node_type(src)?, node_type(dst)?));
        let counts = |(src, dst): (usize, usize)| (node_types[src].1, node_types[dst].1);
        let (number, mut reverse) = (relations.len(), None);
        let (types, mut topology) = match &self {
            Self::Edges(types, [sources, destinations]) => {
                let types: (usize, usize) = ends(types)?;
                (
                    types,
                    Topology::from_edges(queue, counts(types), sources, destinations)?,
                )
            }
            Self::Matrix(types, csr) => {
                let types = ends(types)?;
                (types, Topology::from_csr(queue, counts(types), csr)?)
            }
            Self::ReverseOf(name) => {
                reverse = relation_numbers.get(name.as_str()).copied();
                let forward = reverse.and_then(|forward| relations.get_mut(forward));
                let forward = forward
                    .ok_or_else(|| error!(NotListed, "there is no earlier relation {name:?}"))?;
                ensure!(
                    forward.reverse.replace(number).is_none(),
                    Duplicate,
                    "{name:?} has a reverse already"
                );
                let types = (forward.dst_type, forward.src_type);
                (types, forward.turned_round(queue, counts(types))?)
            }
        };
        // In a graph with one relation every row is kept, so that `Graph::csr` need not copy.
        let sparse_rows = match relation_numbers.len() {
            1 => None,
            _ => SparseRows::compact(queue, &mut topology.csr.offsets, topology.csr.columns.len())?,
        };
        let mut relation = topology.into_relation(queue, Arc::clone(name), types, sparse_rows)?;
        relation.reverse = reverse;
        relations.push(relation);
        Ok(())
    }
}

/// Checks the node types' names and sizes and the relations' names. Returns a map from name to
/// index for each.
pub(super) fn check_names<'a, I: Id>(
    node_types: impl Iterator<Item = (&'a Arc<str>, usize)> + Clone,
    relations: impl ExactSizeIterator<Item = &'a Arc<str>>,
) -> Result<(Numbers, Numbers)> {
    ensure!(
        relations.len() > 0,
        BadOption,
        "a graph needs at least one relation"
    );
    let types = numbered("node type", node_types.clone().map(|(name, _)| name))?;
    let names = numbered("relation", relations)?;
    let mut total = 0;
    for (name, count) in node_types {
        check::fits_id::<I>(&format!("nodes of type {name:?}"), count)?;
        total += count as u128;
    }
    ensure!(
        total <= usize::MAX as u128,
        Overflow,
        "the node types have {total} nodes together, but the limit is {}",
        usize::MAX
    );
    Ok((types, names))
}

fn numbered<'a>(kind: &str, names: impl Iterator<Item = &'a Arc<str>>) -> Result<Numbers> {
    let mut numbers = Numbers::new();
    for (number, name) in names.enumerate() {
        let is_new = numbers.insert(Arc::clone(name), number).is_none();
        ensure!(
            is_new,
            Duplicate,
            "there is more than one {kind} called {name:?}"
        );
    }
    Ok(numbers)
}
