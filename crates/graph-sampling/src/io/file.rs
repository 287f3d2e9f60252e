//! A graph between its file and a backend.

use std::sync::Arc;

use graph_core::parts::{GraphParts, TimeValues, put_features};
use graph_core::weights::Reals;
use graph_core::{ErrorKind, check, error};
use graph_io::store::{self, IdTables, Store};
use graph_io::{Destinations, Disk, Edges, GraphArrays, Storage};
use graph_ops::Transport;

use super::{IdTable, Reading};
use crate::{Backend, Csr, Features, Graph, Id, Result};

/// A graph that has been read, but not yet given an id type and a backend.
#[derive(Clone, Debug)]
pub struct GraphFile {
    contents: Contents,
    pub(super) tables: IdTables,
    reading: Reading,
}

#[derive(Clone, Debug)]
enum Contents {
    Arrays(Box<GraphArrays>),
    Store(Box<Store>),
}

impl GraphFile {
    pub(super) fn of_arrays(mut arrays: GraphArrays) -> Self {
        Self {
            tables: arrays.id_tables(),
            reading: std::mem::take(&mut arrays.reading),
            contents: Contents::Arrays(Box::new(arrays)),
        }
    }

    pub(super) fn of_store(store: Store) -> Self {
        Self {
            tables: store.tables.clone(),
            reading: store.reading(),
            contents: Contents::Store(Box::new(store)),
        }
    }

    /// How the file was read, with its first edges. A program should show its user the `notes`.
    pub fn reading(&self) -> &Reading {
        &self.reading
    }

    /// The number of nodes of the named type.
    #[doc(hidden)]
    pub fn node_count(&self, node_type: &str) -> Result<usize> {
        let [names, _] = self.names();
        let number = graph_ops::number_of("node type", names.iter().copied(), Some(node_type))?;
        Ok(match &self.contents {
            Contents::Arrays(arrays) => arrays.node_types[number].count,
            Contents::Store(store) => store.node_count(number),
        })
    }

    /// The number of nodes of all types.
    pub fn num_nodes(&self) -> usize {
        match &self.contents {
            Contents::Arrays(arrays) => arrays.node_types.iter().map(|it| it.count).sum(),
            Contents::Store(store) => store.num_nodes(),
        }
    }

    /// The names of its node types, in the graph's order.
    pub fn node_type_names(&self) -> impl ExactSizeIterator<Item = &str> {
        let [node_types, _] = self.names();
        node_types.into_iter()
    }

    /// The number of edges of all relations.
    pub fn num_edges(&self) -> usize {
        match &self.contents {
            Contents::Arrays(arrays) => {
                let both_ways =
                    |it: &Edges| it.sources.count() << usize::from(it.reverse.is_some());
                arrays.relations.iter().map(both_ways).sum()
            }
            Contents::Store(store) => store.num_edges(),
        }
    }

    /// The width of the file's node ids in bits, 32 or 64. [`into_graph`](Self::into_graph) needs
    /// no copy for an id type of this width. A store has the width of the graph that was written,
    /// and any other file has the smallest width that holds its ids.
    pub fn id_bits(&self) -> u32 {
        let is_wide = match &self.contents {
            Contents::Arrays(arrays) => arrays
                .node_types
                .iter()
                .any(|it| u32::try_from(it.count).is_err()),
            Contents::Store(store) => store.has_wide_ids(),
        };
        if is_wide { 64 } else { 32 }
    }

    /// The original id that the file gives each node, or `None` if the file's ids are used as the
    /// node numbers.
    ///
    /// # Panics
    ///
    /// If there are several node types: use [`id_table_of`](Self::id_table_of).
    #[track_caller]
    pub fn id_table(&self) -> Option<&IdTable> {
        let [node_types, _] = self.names();
        self.id_table_of(only(&node_types, "node types", "id_table")?)
    }

    /// The [`id_table`](Self::id_table) of the named node type, if there is one.
    pub fn id_table_of(&self, node_type: &str) -> Option<&IdTable> {
        self.tables.nodes.get(node_type)
    }

    /// The name that the file gives each edge type, or `None` if the file has no types or its
    /// numbers are used as they are.
    ///
    /// # Panics
    ///
    /// If there are several relations: use [`edge_type_names_of`](Self::edge_type_names_of).
    #[track_caller]
    pub fn edge_type_names(&self) -> Option<&IdTable> {
        let [_, relations] = self.names();
        self.edge_type_names_of(only(&relations, "relations", "edge_type_names")?)
    }

    /// The [`edge_type_names`](Self::edge_type_names) of the named relation, if there are any.
    pub fn edge_type_names_of(&self, relation: &str) -> Option<&IdTable> {
        self.tables.edge_types.get(relation)
    }

    fn names(&self) -> [Vec<&str>; 2] {
        match &self.contents {
            Contents::Arrays(arrays) => [
                arrays.node_types.iter().map(|it| &*it.name).collect(),
                arrays.relation_names().collect(),
            ],
            Contents::Store(store) => store.names(),
        }
    }

    /// The graph on `backend`, with everything that was read. Node ids are copied only if `I` has
    /// another width than [`id_bits`](Self::id_bits).
    ///
    /// # Errors
    ///
    /// `Overflow` if the node count does not fit `I` or the graph does not fit the backend's memory.
    /// `Format` if a store's values are not those of a graph: they are checked here, on `backend`.
    pub fn into_graph<B: Backend, I: Id>(self, backend: &B) -> Result<Graph<B, I>> {
        let is_mapped = matches!(&self.contents, Contents::Store(store) if store.is_mapped);
        let graph = self.into_unpacked_graph(backend)?;
        if is_mapped { Ok(graph) } else { graph.packed() }
    }

    /// This rank's part of a store that was read [for a shard](super::GraphReader::for_a_shard). It is
    /// a collective.
    #[doc(hidden)]
    pub fn into_shard<B: Backend, I: Id>(
        self,
        backend: &B,
        transport: Arc<dyn Transport>,
        cache_bytes: usize,
    ) -> Result<Graph<B, I>> {
        let Contents::Store(store) = self.contents else {
            return Err(error!(BadOption, "only a store can be sharded"));
        };
        let (rank, ranks) = transport.place();
        let graph =
            graph_ops::from_shard(backend, store.shard(rank, ranks)?, transport, cache_bytes);
        graph.map_err(|error| match error.kind() {
            ErrorKind::BadOption => error,
            _ => store.locate_error(error),
        })
    }

    /// The arrays of the graph's store, with more `features` for the named node type. They are
    /// sorted in temporary files, and equal those of the graph that memory would hold.
    #[doc(hidden)]
    pub fn sort_on_disk<I: Id>(
        self,
        (node_type, features): (&str, Vec<(&str, Features)>),
        disk: &Disk,
    ) -> Result<GraphParts<I>> {
        let Contents::Arrays(mut arrays) = self.contents else {
            return Err(error!(BadOption, "a store is sorted already"));
        };
        if let Some(nodes) = arrays
            .node_types
            .iter_mut()
            .find(|it| *it.name == *node_type)
        {
            for (name, table) in features {
                put_features(&mut nodes.features, name, table);
            }
        }
        store::sort_on_disk(*arrays, disk)
    }

    /// As [`into_graph`](Self::into_graph), for a graph that will not be sampled. Its edge ids keep
    /// the 64 bits that a store needs.
    #[doc(hidden)]
    pub fn into_unpacked_graph<B: Backend, I: Id>(self, backend: &B) -> Result<Graph<B, I>> {
        match self.contents {
            Contents::Arrays(arrays) => graph_of(*arrays, backend),
            Contents::Store(store) => graph_ops::from_parts(backend, &store.parts()?)
                .map_err(|error| store.locate_error(error)),
        }
    }
}

/// The only name in `names`. If there are several `things`, it panics with a message about the
/// accessor that was `called`.
#[track_caller]
fn only<'a>(names: &[&'a str], things: &str, called: &str) -> Option<&'a str> {
    let count = names.len();
    assert!(
        count <= 1,
        "the graph has {count} {things}, so `{called}()` could mean any of them: use \
         `{called}_of(name)`"
    );
    names.first().copied()
}

fn graph_of<B: Backend, I: Id>(arrays: GraphArrays, backend: &B) -> Result<Graph<B, I>> {
    let (node_types, mut builder) = (arrays.node_types, Graph::builder(backend));
    for nodes in &node_types {
        check::fits_id::<I>("nodes", nodes.count)?;
        builder = builder.node_type(&nodes.name, nodes.count);
    }
    let (mut undirected, mut relations) = (Vec::new(), arrays.relations);
    for edges in &mut relations {
        let [src, dst] = edges.ends.map(|end| &node_types[end]);
        // The lists are taken, so that they are freed as soon as the edges are sorted.
        let (sources, destinations) = edges.take_ends();
        let names = (&*src.name, &*edges.name, &*dst.name);
        let sources = sources.into_buffer(&Storage::Memory)?;
        builder = match destinations {
            Destinations::Listed(ids) => {
                builder.relation(names, sources, ids.into_buffer(&Storage::Memory)?)
            }
            Destinations::Grouped(offsets) => {
                let shape = (dst.count, src.count);
                let csr = match backend.graph_host() {
                    Some(host) => Csr::new(&host, shape, offsets, sources),
                    None => Csr::new(backend, shape, offsets, sources),
                };
                builder.relation_from_csr(names, &csr.map_err(graph_ops::suggest_host_memory)?)
            }
        };
        undirected.push(edges.undirected);
        if let Some(reverse) = &edges.reverse {
            builder = builder.reverse(&edges.name, reverse);
            undirected.push(false);
        }
    }
    let inferred = Vec::from_iter(node_types.iter().map(|it| it.inferred_count));
    let mut graph = builder
        .build_unpacked()?
        .read_from_file(&inferred, &undirected);
    for edges in relations {
        graph = with_values(graph, edges)?;
    }
    for nodes in node_types {
        graph = match nodes.times {
            Some(TimeValues::Whole(times)) => {
                graph.node_type(&nodes.name)?.with_node_times(times)?
            }
            Some(TimeValues::Real(times)) => {
                graph.node_type(&nodes.name)?.with_node_times(times)?
            }
            None => graph,
        };
        for (name, table) in nodes.features {
            graph = graph
                .node_type(&nodes.name)?
                .with_node_features(&name, table)?;
        }
    }
    Ok(graph)
}

fn with_values<B: Backend, I: Id>(mut graph: Graph<B, I>, edges: Edges) -> Result<Graph<B, I>> {
    let own = &*edges.name;
    if let Some(types) = edges.edge_types {
        graph = graph
            .relation(own)?
            .with_edge_types(types.types, types.count)?;
    }
    graph = match edges.times {
        Some(TimeValues::Whole(times)) => graph.relation(own)?.with_edge_times(times)?,
        Some(TimeValues::Real(times)) => graph.relation(own)?.with_edge_times(times)?,
        None => graph,
    };
    for name in [own].into_iter().chain(edges.reverse.as_deref()) {
        graph = match &edges.weights {
            Some(Reals::F32(weights)) => graph.relation(name)?.with_weights(weights)?,
            Some(Reals::F64(weights)) => graph.relation(name)?.with_weights(weights)?,
            None => graph,
        };
    }
    for (name, table) in edges.features {
        graph = graph.relation(own)?.with_edge_features(&name, table)?;
    }
    Ok(graph)
}
