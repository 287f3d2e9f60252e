//! Notices that a file which a graph has mapped was changed in place.

use std::fs::{self, Metadata};
use std::path::PathBuf;
use std::sync::Arc;

use crate::{Result, ensure};

/// The files that a graph's arrays are mapped from, each as it was when it was opened.
#[derive(Clone, Debug, Default)]
pub struct MappedFiles(Arc<[(PathBuf, Metadata)]>);

impl MappedFiles {
    /// The paths must be absolute, because the working directory may change.
    pub fn new(files: Vec<(PathBuf, Metadata)>) -> Self {
        Self(files.into())
    }

    /// Fails if a file has been written to. One that was removed or replaced by renaming stays as
    /// it was for those who have it mapped.
    pub fn ensure_unchanged(&self) -> Result<()> {
        let state = |file: &Metadata| (file.len(), file.modified().ok());
        for (path, then) in &*self.0 {
            let now = fs::metadata(path)
                .ok()
                .filter(|now| is_same_file(now, then));
            ensure!(
                now.is_none_or(|now| state(&now) == state(then)),
                Io,
                "{} has changed since its store was mapped: open the store again. To update a \
                 store that is in use, write the new one beside it and rename it",
                path.display()
            );
        }
        Ok(())
    }
}

/// Whether both describe one file. Outside Unix, Rust can only compare when they were made.
pub fn is_same_file(one: &Metadata, other: &Metadata) -> bool {
    cfg_select! {
        unix => {
            use std::os::unix::fs::MetadataExt;
            (one.dev(), one.ino()) == (other.dev(), other.ino())
        }
        _ => one.created().ok() == other.created().ok(),
    }
}
