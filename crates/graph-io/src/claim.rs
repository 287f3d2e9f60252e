//! Tells whether the process that made a temporary file is still running.
//!
//! Its maker locks the file, and the system releases the lock when the process dies. But on Lustre
//! and some NFS mounts, other hosts cannot see a lock. So the file's name says which host made it,
//! and only that host may conclude that it is a leftover.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use graph_core::{Result, error};

use crate::errors::{in_file, os_error};

/// `prefix`, followed by a mark of this host.
pub fn on_this_host(prefix: &str) -> String {
    let mut host = crc32fast::Hasher::new();
    host.update(gethostname::gethostname().as_encoded_bytes());
    // Hosts that were cloned from one image may share a name.
    host.update(&fs::read("/proc/sys/kernel/random/boot_id").unwrap_or_default());
    format!("{prefix}{:08x}-", host.finalize())
}

/// Creates a locked file. Until the lock is held, another process may remove the file as a
/// leftover. This then returns `AlreadyExists`, which makes `tempfile` try another name.
pub fn create_locked(path: &Path) -> io::Result<File> {
    let lock = File::create_new(path)?;
    // On a file system without locks, others cannot lock the file either, so they leave it alone.
    let is_taken = matches!(lock.try_lock(), Err(TryLockError::WouldBlock));
    match is_taken || !path.exists() {
        true => Err(ErrorKind::AlreadyExists.into()),
        false => Ok(lock),
    }
}

/// Locks a file that this host made, unless its maker is still running.
pub fn take_over(path: &Path) -> io::Result<Option<File>> {
    let lock = File::options().read(true).write(true).open(path)?;
    Ok(lock.try_lock().is_ok().then_some(lock))
}

/// The sole right to do something, among those who ask for it. It ends on drop.
#[derive(Debug)]
pub struct Claim {
    path: PathBuf,
    _lock: File,
}

impl Claim {
    /// The right to write to `folder`. Fails if another process has it.
    pub fn new(folder: &Path) -> Result<Self> {
        in_file(folder, || {
            Self::named(folder, ".in-use-", "writing to this folder")
        })
    }

    /// A claim that is shown by a file in `folder` whose name starts with `kind`. `doing` says what
    /// the holder of such a claim is doing.
    pub(crate) fn named(folder: &Path, kind: &str, doing: &str) -> Result<Self> {
        let prefix = on_this_host(kind);
        let mut builder = tempfile::Builder::new();
        let made = builder.prefix(&prefix).disable_cleanup(true);
        let (_lock, path) = made
            .make_in(folder, create_locked)
            .map_err(os_error)?
            .into_parts();
        let path = path.to_path_buf();
        // Each process makes its file before it looks for others, so one of any two sees both.
        let claim = Self { path, _lock };
        for entry in fs::read_dir(folder).map_err(os_error)? {
            let other = entry.map_err(os_error)?.file_name();
            let name = other.to_string_lossy();
            if !name.starts_with(kind) || claim.path.ends_with(&other) {
                continue;
            }
            let other = folder.join(&other);
            if name.starts_with(&prefix)
                && let Ok(Some(_lock)) = take_over(&other)
            {
                let _left_for_later = fs::remove_file(&other);
            } else if other.exists() {
                return Err(error!(
                    Io,
                    "another run is {doing}. If that was on another host and has been killed, \
                     remove {}",
                    other.display()
                ));
            }
        }
        Ok(claim)
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        let _left_for_later = fs::remove_file(&self.path);
    }
}
