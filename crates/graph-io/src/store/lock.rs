//! Keeps two changes to one store from losing either.

use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};

use graph_core::{Result, ensure};

use super::open::is_still_at;
use super::{is_store, manifest};
use crate::errors::{in_file, io_error};

/// The sole right to change a store, among those who ask for it. Readers ignore it.
#[derive(Debug)]
pub struct StoreLock {
    manifest: File,
    path: PathBuf,
}

impl StoreLock {
    /// Fails if another process is changing the `store`.
    pub fn new(store: &Path) -> Result<Self> {
        in_file(store, || {
            ensure!(
                is_store(store) || !store.exists(),
                Format,
                "this is not a store's folder: convert the graph first"
            );
            let path = store.join(manifest::FILE);
            // NFS locks only a file that is open for writing.
            let manifest = File::options()
                .read(true)
                .write(true)
                .open(&path)
                .map_err(io_error)?;
            ensure!(
                !matches!(manifest.try_lock(), Err(TryLockError::WouldBlock)),
                Io,
                "another run is appending to this store: try again when it has ended"
            );
            Ok(Self { manifest, path })
        })
    }

    /// Fails if the store has been replaced, by a writer that took no lock or could not see this one.
    pub(super) fn ensure_same_store(&self) -> Result<()> {
        ensure!(
            is_still_at(&self.manifest, &self.path),
            Io,
            "another run has replaced the store meanwhile, so nothing was appended: try again"
        );
        Ok(())
    }
}
