//! Appending a file to a store, as the command does.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use graph_core::parts::TimeValues;
use graph_core::weights::Reals;
use graph_io::store::{self, Additions, Store, StoreLock};
use graph_io::{Edges, Nodes, ReadOptions, Storage};

use super::{GraphFile, GraphReader, StoreWriter};
use crate::{Backend, Graph, Id, NewEdges, NewNodes, Result};

/// A store that is locked and open, and what a file adds to it.
#[derive(Debug)]
pub struct StoreAppender {
    path: PathBuf,
    lock: Arc<StoreLock>,
    /// The store as it is.
    pub store: GraphFile,
    /// The file's nodes and edges, in the store's numbers.
    pub additions: Additions,
}

impl StoreAppender {
    /// Opens the store at `path`, and reads `file` with `reader`. If that has one relation, it is the
    /// store's `relation`.
    pub fn new(
        path: &Path,
        reader: &GraphReader,
        file: &Path,
        relation: Option<&str>,
    ) -> Result<Self> {
        let lock = Arc::new(StoreLock::new(path)?);
        let options = ReadOptions {
            // Windows cannot replace a store that is mapped.
            mmap: !cfg!(windows),
            ..ReadOptions::default()
        };
        // Mapping checks no checksums, and damage must not be given new ones.
        store::verify(path, &options.progress)?;
        let store = Store::open(path, &options)?;
        Ok(Self {
            path: path.to_owned(),
            additions: Additions::read(&store, file, relation, &reader.options)?,
            store: GraphFile::of_store(store),
            lock,
        })
    }

    /// The width in bits that the grown store's node ids need.
    pub fn id_bits(&self) -> u32 {
        let most = self.store.num_nodes()
            + self
                .additions
                .nodes
                .iter()
                .map(|it| it.count)
                .sum::<usize>();
        self.store
            .id_bits()
            .max(if u32::try_from(most).is_err() { 64 } else { 32 })
    }

    /// The grown graph, and the writer that puts it in the store's place.
    pub fn grown<B: Backend, I: Id>(self, backend: &B) -> Result<(Graph<B, I>, StoreWriter)> {
        let Additions {
            nodes,
            relations,
            tables,
            ..
        } = self.additions;
        let edges = relations
            .into_iter()
            .map(new_edges)
            .collect::<Result<Vec<_>>>()?;
        let old = self.store.into_unpacked_graph(backend)?;
        let graph = old.append(nodes.into_iter().map(new_nodes), edges)?;
        let mut writer = StoreWriter::new(self.path).force(true);
        (writer.tables, writer.options.replaces) = (tables, Some(self.lock));
        Ok((graph, writer))
    }
}

fn new_nodes(nodes: Nodes) -> NewNodes {
    let new = NewNodes::new(nodes.count).node_type(&nodes.name);
    let new = new.inferred_count(nodes.inferred_count);
    let new = match nodes.times {
        Some(TimeValues::Whole(times)) => new.times(times),
        Some(TimeValues::Real(times)) => new.times(times),
        None => new,
    };
    (nodes.features.into_iter()).fold(new, |new, (name, rows)| new.features(&name, rows))
}

fn new_edges<I: Id>(edges: Edges) -> Result<NewEdges<I>> {
    let memory = &Storage::Memory;
    let destinations = edges.destinations.listed(memory)?.into_buffer(memory)?;
    let mut new =
        NewEdges::new(edges.sources.into_buffer(memory)?, destinations).relation(&edges.name);
    new = match edges.weights {
        Some(Reals::F32(weights)) => new.weights(weights),
        Some(Reals::F64(weights)) => new.weights(weights),
        None => new,
    };
    new = match edges.times {
        Some(TimeValues::Whole(times)) => new.times(times),
        Some(TimeValues::Real(times)) => new.times(times),
        None => new,
    };
    if let Some(types) = edges.edge_types {
        new = new.types(types.types, types.count);
    }
    Ok((edges.features.into_iter()).fold(new, |new, (name, rows)| new.features(&name, rows)))
}
