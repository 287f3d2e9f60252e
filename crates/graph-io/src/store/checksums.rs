//! The checksums of a store's files, which are CRC-32 as in zlib.

use std::io::Read;
use std::path::Path;

use crc32fast::Hasher;
use graph_core::{Result, ensure, error};

use super::manifest::{self, Manifest};
use crate::Progress;
use crate::errors::{in_file, io_error};
use crate::input::ByteCounter;
use crate::table::open_regular;

const CHUNK_BYTES: usize = 1 << 19;

impl Manifest {
    /// Records the checksums of the arrays, and then its own.
    pub fn seal(&mut self, arrays: impl IntoIterator<Item = (String, u32)>) -> Result<()> {
        self.extra.checksums = arrays.into_iter().collect();
        let own = self.checksum()?;
        self.extra.checksums.insert(manifest::FILE.into(), own);
        Ok(())
    }

    /// The checksum of what the manifest says, however its text is laid out.
    fn checksum(&self) -> Result<u32> {
        let mut bare = self.clone();
        bare.extra.checksums.clear();
        let mut value = serde_json::to_value(bare).map_err(|cause| error!(Io, "{cause}"))?;
        value.sort_all_objects();
        Ok(crc32fast::hash(value.to_string().as_bytes()))
    }

    pub fn has_checksums(&self) -> bool {
        !self.extra.checksums.is_empty()
    }

    /// Fails if the manifest has checksums, and no longer says what it did when it was written.
    pub fn verify_itself(&self, folder: &Path) -> Result<()> {
        in_file(&folder.join(manifest::FILE), || {
            self.verify(manifest::FILE, self.checksum()?)
        })
    }

    /// Fails if the manifest has checksums, and that of `file` is not the one that was `found`.
    pub fn verify(&self, file: &str, found: u32) -> Result<()> {
        ensure!(
            !self.has_checksums() || self.extra.checksums.get(file) == Some(&found),
            Format,
            "the store is damaged: this file does not have the checksum that was written for it. \
             Copy or convert the store again"
        );
        Ok(())
    }
}

/// What `verify_store` has found of a store that is whole.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Verified {
    /// The number of its arrays.
    pub arrays: usize,
    /// The size of their files.
    pub bytes: u64,
    /// Whether it has checksums. One from an early release does not, so that only its structure
    /// could be checked.
    pub has_checksums: bool,
}

/// Reads every file of the store at `path`, a chunk at a time, and compares it with its checksum.
pub fn verify(path: &Path, progress: &Progress) -> Result<Verified> {
    let (manifest, _) = Manifest::read(path)?;
    manifest.verify_itself(path)?;
    let files = manifest.distinct_files();
    let paths = Vec::from_iter(files.iter().map(|(file, _)| path.join(file)));
    let (counter, mut chunk) = (ByteCounter::new(progress, &paths), vec![0; CHUNK_BYTES]);
    for ((name, _), path) in files.iter().zip(&paths) {
        in_file(path, || {
            let (mut file, mut checksum) = (open_regular(path)?.0, Hasher::new());
            while let count @ 1.. = file.read(&mut chunk).map_err(io_error)? {
                checksum.update(&chunk[..count]);
                counter.add(count as u64)?;
            }
            manifest.verify(name, checksum.finalize())
        })?;
    }
    counter.finish()?;
    Ok(Verified {
        arrays: files.len(),
        bytes: counter.total.unwrap_or(0),
        has_checksums: manifest.has_checksums(),
    })
}
