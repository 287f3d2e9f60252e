//! Keeps two changes to one store from losing either.

use std::fs::{self, Metadata};
use std::path::{Path, PathBuf};

use graph_core::{Result, ensure, is_same_file};

use super::{is_store, manifest};
use crate::claim::Claim;
use crate::errors::{in_file, io_error};

/// The sole right to change a store, among those who ask for it. Readers ignore it.
///
/// Its file is beside the store, because Windows neither lets others read a locked file nor renames
/// a folder that has an open one.
#[derive(Debug)]
pub struct StoreLock {
    _claim: Claim,
    manifest: PathBuf,
    /// The manifest as it was when the lock was taken.
    original: Metadata,
}

impl StoreLock {
    /// Fails if another process is changing the `store`.
    pub fn new(store: &Path) -> Result<Self> {
        in_file(store, || {
            let store = fs::canonicalize(store).map_err(io_error)?;
            ensure!(
                is_store(&store),
                Format,
                "this is not a store's folder: convert the graph first"
            );
            // The store's own name could make the file's name too long.
            let name = store.file_name().unwrap_or_default().as_encoded_bytes();
            let kind = format!(".appending-{:08x}-", crc32fast::hash(name));
            let parent = store.parent().unwrap_or(&store);
            let manifest = store.join(manifest::FILE);
            Ok(Self {
                _claim: Claim::named(parent, &kind, "appending to this store")?,
                original: fs::metadata(&manifest).map_err(io_error)?,
                manifest,
            })
        })
    }

    /// Fails if the store has been replaced, by a writer that took no lock.
    pub(super) fn ensure_same_store(&self) -> Result<()> {
        // A new file may get the number of a removed one, so the times are compared too.
        let is_original = |now: Metadata| {
            is_same_file(&now, &self.original)
                && now.modified().ok() == self.original.modified().ok()
        };
        ensure!(
            fs::metadata(&self.manifest).is_ok_and(is_original),
            Io,
            "another run has replaced the store meanwhile, so nothing was appended: try again"
        );
        Ok(())
    }
}
