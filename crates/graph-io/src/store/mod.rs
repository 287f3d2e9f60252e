//! The store: a graph as a folder of `.npy` arrays and a manifest. `docs/reference/store.md`
//! defines it.

mod append;
mod checksums;
mod layout;
mod lock;
mod manifest;
mod open;
mod parts;
mod shard;
mod sort;
mod staging_folder;
mod write;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use graph_core::{Result, ensure};

pub use append::Additions;
pub use checksums::{Verified, verify};
pub use lock::StoreLock;
pub use open::Store;
pub use sort::sort_on_disk;
pub use staging_folder::check_destination;
pub use write::write;

use crate::{IdTable, Progress, Spelling};

/// The options of the facade's `StoreWriter`, which documents them.
#[derive(Clone, Debug, Default)]
#[allow(missing_docs)]
pub struct WriteOptions {
    pub force: bool,
    /// If set, it replaces no other store than the one with this lock.
    pub replaces: Option<Arc<StoreLock>>,
    pub progress: Progress,
    pub spelling: Spelling,
}

/// The id tables of a graph, which give the original id of each node and edge type.
#[derive(Clone, Debug, Default)]
pub struct IdTables {
    /// The ids of the nodes, by node type.
    pub nodes: BTreeMap<Arc<str>, IdTable>,
    /// The names of the edge types, by relation.
    pub edge_types: BTreeMap<Arc<str>, IdTable>,
}

/// Whether `path` is a store, even one that is damaged or too new to open.
pub fn is_store(path: &Path) -> bool {
    path.join(manifest::FILE_IN_EVERY_STORE).exists() || manifest::is_marked(path)
}

/// Whether `path` is the manifest of a store.
pub fn is_manifest(path: &Path) -> bool {
    path.ends_with(manifest::FILE) && path.parent().is_some_and(is_store)
}

fn ensure_one_id_each(table: &IdTable, count: usize, things: &str) -> Result<()> {
    let len = table.len();
    ensure!(
        len == count,
        Shape,
        "the id table has {len} ids, but there are {count} {things}"
    );
    Ok(())
}
