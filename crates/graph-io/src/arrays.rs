//! The arrays that every reader of a graph file returns.

use std::sync::Arc;

use graph_core::parts::{NamedFeatures, PLAIN, TimeValues};
use graph_core::weights::Reals;
use graph_core::{Buffer, Element, Features, Id, Result};

use crate::storage::values;
use crate::store::IdTables;
use crate::{IdTable, Reading, Storage, limits, table};

/// A graph as its file stores it.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub struct GraphArrays {
    pub node_types: Vec<Nodes>,
    pub relations: Vec<Edges>,
    pub reading: Reading,
}

impl GraphArrays {
    /// A graph of one node type and one relation.
    pub(crate) fn plain(nodes: Nodes, edges: Edges) -> Self {
        Self {
            node_types: vec![nodes],
            relations: vec![edges],
            reading: Reading::default(),
        }
    }

    /// Records the format that it was read in.
    pub(crate) fn read_as(mut self, format: impl Into<String>) -> Self {
        self.reading.format = format.into();
        self
    }

    /// The ids of its nodes, and the names of its edge types.
    pub fn id_tables(&self) -> IdTables {
        let of_nodes = |it: &Nodes| Some((Arc::clone(&it.name), it.id_table.clone()?));
        let of_edges =
            |it: &Edges| Some((Arc::clone(&it.name), it.edge_types.as_ref()?.names.clone()?));
        IdTables {
            nodes: self.node_types.iter().filter_map(of_nodes).collect(),
            edge_types: self.relations.iter().filter_map(of_edges).collect(),
        }
    }

    /// The names of the relations in the graph's order, in which a reverse follows its original.
    pub fn relation_names(&self) -> impl Iterator<Item = &str> {
        let names = self.relations.iter();
        names.flat_map(|it| [&*it.name].into_iter().chain(it.reverse.as_deref()))
    }
}

/// The nodes of one type.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub struct Nodes {
    pub name: Arc<str>,
    pub count: usize,
    /// Whether `count` was inferred as the largest id plus 1, so that some numbers may be gaps and
    /// not nodes.
    pub inferred_count: bool,
    /// The file's original id for each node, unless those ids are used as the node numbers.
    pub id_table: Option<IdTable>,
    pub times: Option<TimeValues>,
    pub features: NamedFeatures,
}

impl Nodes {
    pub(crate) fn new(count: usize) -> Self {
        Self::named(PLAIN.0, count)
    }

    pub(crate) fn named(name: &str, count: usize) -> Self {
        Self {
            name: name.into(),
            count,
            inferred_count: false,
            id_table: None,
            times: None,
            features: Vec::new(),
        }
    }

    pub(crate) fn listed(name: &str, ids: IdTable) -> Self {
        let nodes = Self::named(name, ids.len());
        let id_table = Some(ids);
        Self { id_table, ..nodes }
    }
}

/// The edges of one relation. An edge's id is its position in these arrays.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub struct Edges {
    pub name: Arc<str>,
    /// The positions of the source's and the destination's node type.
    pub ends: [usize; 2],
    /// The name of a relation to add, with these edges, weights and times in the other direction.
    pub reverse: Option<Arc<str>>,
    /// Whether the file's edges are followed by the reverse of each that is not a self-loop.
    pub undirected: bool,
    pub sources: Ids,
    pub destinations: Destinations,
    /// Each edge's weight, finite and not negative, if weights were asked for.
    pub weights: Option<Reals>,
    /// Each edge's time. They are integers unless one has a fraction, and are never NaN.
    pub times: Option<TimeValues>,
    pub edge_types: Option<EdgeTypes>,
    pub features: NamedFeatures,
}

impl Default for Edges {
    fn default() -> Self {
        let none = || Ids::U32(Vec::new().into());
        Self::new(none(), Destinations::Listed(none()))
    }
}

impl Edges {
    pub(crate) fn new(sources: Ids, destinations: Destinations) -> Self {
        Self {
            name: PLAIN.1.into(),
            ends: [0; 2],
            reverse: None,
            undirected: false,
            sources,
            destinations,
            weights: None,
            times: None,
            edge_types: None,
            features: Vec::new(),
        }
    }

    /// Takes the sources and the destinations, and leaves none.
    pub fn take_ends(&mut self) -> (Ids, Destinations) {
        let none = Self::default();
        (
            std::mem::replace(&mut self.sources, none.sources),
            std::mem::replace(&mut self.destinations, none.destinations),
        )
    }

    /// Replaces the weights, the times and the types by what `change` makes of each as a table.
    pub(crate) fn change_values(&mut self, change: &mut Change) -> Result<()> {
        match &mut self.weights {
            Some(Reals::F32(weights)) => change_list(weights, change)?,
            Some(Reals::F64(weights)) => change_list(weights, change)?,
            None => {}
        }
        change_times(&mut self.times, change)?;
        (self.edge_types.iter_mut()).try_for_each(|it| change_list(&mut it.types, change))
    }

    /// Fails unless the sources and the destinations are below these counts.
    pub(crate) fn ensure_between(&self, [sources, destinations]: [usize; 2]) -> Result<()> {
        let ends = self.sources.iter().zip(self.destinations.iter());
        ends.enumerate().try_for_each(|(edge, (src, dst))| {
            limits::known_node(src.into(), sources)
                .and_then(|()| limits::known_node(dst.into(), destinations))
                .map_err(|error| error.at(format_args!("edge {edge}")))
        })
    }
}

/// Makes a table of the same type from another.
pub(crate) type Change<'a> = dyn FnMut(&Features) -> Result<Features> + 'a;

fn change_list<T: Element>(list: &mut Buffer<T>, change: &mut Change) -> Result<()> {
    *list = change(&table::from_list(list)?)?.values()?;
    Ok(())
}

pub(crate) fn change_times(times: &mut Option<TimeValues>, change: &mut Change) -> Result<()> {
    match times {
        Some(TimeValues::Whole(times)) => change_list(times, change),
        Some(TimeValues::Real(times)) => change_list(times, change),
        None => Ok(()),
    }
}

/// A type for each edge.
#[derive(Clone, Debug)]
pub struct EdgeTypes {
    /// Each edge's type, below `count`.
    pub types: Buffer<u32>,
    /// The number of types, which is at least 1.
    pub count: usize,
    /// The file's name for each type, unless the file's numbers are used as they are.
    pub names: Option<IdTable>,
}

/// How a file gives its edges' destinations.
#[derive(Clone, Debug)]
pub enum Destinations {
    /// One destination per edge.
    Listed(Ids),
    /// The edges into node `v` are `offsets[v]..offsets[v + 1]`.
    Grouped(Buffer<u64>),
}

impl Destinations {
    /// Each edge's destination.
    pub fn iter(&self) -> Box<dyn Iterator<Item = u64> + '_> {
        match self {
            Self::Listed(ids) => ids.iter(),
            Self::Grouped(offsets) => {
                let rows = values(offsets.host()).zip(values(&offsets.host()[1..]));
                let repeat = |(row, (start, end))| (start..end).map(move |_: u64| row);
                Box::new((0..).zip(rows).flat_map(repeat))
            }
        }
    }

    /// One destination per edge.
    pub fn listed(&self, storage: &Storage) -> Result<Ids> {
        match self {
            Self::Listed(ids) => Ok(ids.clone()),
            Self::Grouped(offsets) => {
                let nodes = offsets.len() - 1;
                Ids::collect(offsets.host()[nodes] as usize, nodes, self.iter(), storage)
            }
        }
    }
}

/// Node ids, in 32 bits wherever the node count allows.
#[derive(Clone, Debug)]
#[allow(missing_docs, reason = "each variant is named for its type")]
pub enum Ids {
    U32(Buffer<u32>),
    U64(Buffer<u64>),
}

impl Ids {
    /// The `len` ids, at the width that `num_nodes` needs.
    pub(crate) fn collect(
        len: usize,
        num_nodes: usize,
        ids: impl Iterator<Item = u64>,
        storage: &Storage,
    ) -> Result<Self> {
        match u32::try_from(num_nodes) {
            Ok(_) => storage.collect(len, ids.map(|id| id as u32)).map(Self::U32),
            Err(_) => storage.collect(len, ids).map(Self::U64),
        }
    }

    /// The number of ids.
    pub fn count(&self) -> usize {
        match self {
            Self::U32(ids) => ids.len(),
            Self::U64(ids) => ids.len(),
        }
    }

    /// The ids, in order.
    pub fn iter(&self) -> Box<dyn Iterator<Item = u64> + '_> {
        match self {
            Self::U32(ids) => Box::new(values(ids.host()).map(u64::from)),
            Self::U64(ids) => Box::new(values(ids.host())),
        }
    }

    /// The ids as `I`, which must hold the node count. They are copied only to change their width.
    pub fn into_buffer<I: Id>(self, storage: &Storage) -> Result<Buffer<I>> {
        match self {
            Self::U32(ids) => cast(&ids, storage),
            Self::U64(ids) => cast(&ids, storage),
        }
    }
}

fn cast<A: Id, B: Id>(ids: &Buffer<A>, storage: &Storage) -> Result<Buffer<B>> {
    if size_of::<A>() == size_of::<B>() {
        return Ok(ids.reinterpret());
    }
    storage.collect(
        ids.len(),
        values(ids.host()).map(|id| B::with_bits(id.bits())),
    )
}
