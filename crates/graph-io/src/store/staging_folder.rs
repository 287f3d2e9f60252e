//! The temporary folder in which a store is written, and the rename that puts the finished store in
//! place.
//!
//! Nothing here removes a folder recursively. Only files with the names that a store uses are
//! removed, so any other file that ended up among them is kept.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{self, Path, PathBuf};

use graph_core::{Error, Result, error};

use super::manifest::{self, Manifest, is_array_name};
use super::{WriteOptions, is_store};
use crate::OptionName::Force;
use crate::claim;
use crate::errors::{in_file, io_error, os_error};

const PREFIX: &str = ".partial-store-";
const LOCK: &str = "lock";
const NEW: &str = "new";
const OLD: &str = "old";

/// A temporary folder beside the destination, which is removed on drop.
pub struct StagingFolder {
    folder: PathBuf,
    destination: PathBuf,
    options: WriteOptions,
    /// A lock on a file in the folder. The system releases it when the process dies, so an unlocked
    /// folder of this host is known to be a leftover.
    lock: Option<File>,
}

impl StagingFolder {
    pub fn new(destination: &Path, options: &WriteOptions) -> Result<Self> {
        check_replaceable(destination, options)?;
        // Resolve symbolic links, so that the store is replaced and not the link.
        let destination = fs::canonicalize(destination).or_else(|_| path::absolute(destination));
        let destination = destination.map_err(cannot_write)?;
        let (Some(parent), Some(_)) = (destination.parent(), destination.file_name()) else {
            return Err(error!(Io, "this is no name for a new folder"));
        };
        fs::create_dir_all(parent).map_err(cannot_write)?;
        let prefix = claim::on_this_host(PREFIX);
        remove_leftovers(parent, &prefix);
        let made = tempfile::Builder::new()
            .prefix(&prefix)
            .disable_cleanup(true)
            .make_in(parent, create_locked);
        let (lock, folder) = made.map_err(cannot_write)?.into_parts();
        Ok(Self {
            folder: folder.to_path_buf(),
            destination,
            options: options.clone(),
            lock: Some(lock),
        })
    }

    /// The empty folder to write the store in.
    pub fn store(&self) -> PathBuf {
        self.folder.join(NEW)
    }

    /// Moves the store to its destination. Its files must have been synced.
    pub fn put_in_place(self) -> Result<()> {
        let (new, destination) = (self.store(), &self.destination);
        sync_folder(&new).map_err(cannot_write)?;
        // Check the destination again, because writing may have taken hours.
        let replaces = check_replaceable(destination, &self.options)?;
        (self.options.replaces.iter()).try_for_each(|lock| lock.ensure_same_store())?;
        let moved = || {
            if let Ok(old) = fs::metadata(destination) {
                fs::set_permissions(&new, old.permissions())?;
            }
            if !replaces {
                // Not every system renames a folder onto an empty one.
                let _or_the_rename_fails = cfg!(windows).then(|| fs::remove_dir(destination));
                fs::rename(&new, destination)?;
            } else if exchange(&new, destination).is_err() {
                replace_in_two_steps(&new, destination, &self.folder.join(OLD))?;
            }
            destination.parent().map_or(Ok(()), sync_folder)
        };
        let what = match cfg!(windows) && replaces {
            true => "cannot replace the store, which no program may have mapped or open",
            false => "cannot put the store in place",
        };
        moved().map_err(|cause| os_error(cause).at(what))
    }
}

impl Drop for StagingFolder {
    fn drop(&mut self) {
        remove(&self.folder, self.lock.take());
    }
}

pub fn cannot_write(cause: io::Error) -> Error {
    os_error(cause).at("cannot write the store")
}

/// Refuses to replace what is at the destination. Python raises `FileExistsError` for this number.
fn refuse<T>(reason: &str) -> Result<T> {
    /// The same on Linux, macOS and in Python on Windows.
    const EEXIST: i32 = 17;
    Err(error!(Io, "{reason}").with_os_error(Some(EEXIST)))
}

/// Fails unless a store may be written to `path`.
pub fn check_destination(path: &Path, options: &WriteOptions) -> Result<()> {
    in_file(path, || check_replaceable(path, options).map(drop))
}

/// Returns whether writing to `path` replaces a store. Fails if it would replace anything else, or
/// a store without `force`.
fn check_replaceable(path: &Path, options: &WriteOptions) -> Result<bool> {
    match fs::symlink_metadata(path) {
        Err(cause) if cause.kind() == ErrorKind::NotFound => return Ok(false),
        found => found.map_err(cannot_write)?,
    };
    let no_store = "this exists and is no store, so it is never replaced: choose another name";
    if !path.is_dir() {
        return refuse(no_store);
    }
    if fs::metadata(path)
        .map_err(io_error)?
        .permissions()
        .readonly()
    {
        return refuse("this folder is read-only, so it is not replaced");
    }
    let entries = fs::read_dir(path).and_then(Iterator::collect::<io::Result<Vec<_>>>);
    let entries = entries.map_err(io_error)?;
    if entries.is_empty() {
        return Ok(false);
    }
    if !is_store(path) {
        return refuse(no_store);
    }
    if !options.force {
        let force = options.spelling.on(Force);
        return refuse(&format!(
            "a store exists here already: choose another name, or replace it with {force}"
        ));
    }
    // A damaged store has no list of its files, but may be replaced too.
    let manifest = Manifest::read(path).ok();
    let listed: Option<HashSet<&str>> = manifest
        .as_ref()
        .map(|(manifest, _)| manifest.files().into_iter().map(|(file, _)| file).collect());
    for entry in entries {
        let name = entry.file_name();
        let is_listed = |name| listed.as_ref().is_none_or(|listed| listed.contains(name));
        let is_own = |name| name == manifest::FILE || is_array_name(name) && is_listed(name);
        if !name.to_str().is_some_and(is_own) || entry.path().is_dir() {
            return refuse(&format!(
                "the store's folder also holds {name:?}, which replacing it would lose: move that \
                 out, or choose another name"
            ));
        }
    }
    Ok(true)
}

/// Creates `folder`, with a locked file and an empty folder for the store in it. Until the lock is
/// held, another writer may remove the folder as a leftover. This then returns `AlreadyExists`,
/// which makes `tempfile` try another name.
fn create_locked(folder: &Path) -> io::Result<File> {
    fs::create_dir(folder)?;
    let fill = || {
        let lock = claim::create_locked(&folder.join(LOCK))?;
        fs::create_dir(folder.join(NEW)).map(|()| lock)
    };
    fill().map_err(|cause: io::Error| {
        remove(folder, None);
        match cause.kind() {
            ErrorKind::NotFound => ErrorKind::AlreadyExists.into(),
            _ => cause,
        }
    })
}

/// Removes what killed writers left in `parent`. `prefix` has the mark of this host.
fn remove_leftovers(parent: &Path, prefix: &str) {
    for entry in fs::read_dir(parent).into_iter().flatten().flatten() {
        let folder = entry.path();
        if !entry.file_name().to_string_lossy().starts_with(prefix) || !is_real_folder(&folder) {
            continue;
        }
        match claim::take_over(&folder.join(LOCK)) {
            Ok(Some(lock)) => remove(&folder, Some(lock)),
            Ok(None) => {}
            // The lock file is created first and removed last, so a folder without one is empty.
            Err(_) => drop(fs::remove_dir(&folder)),
        }
    }
}

/// Removes as much of a staging folder as it can. The next writer tries again to remove the rest.
fn remove(folder: &Path, lock: Option<File>) {
    let stores = [NEW, OLD].map(|name| folder.join(name));
    // Both are here only between the two steps of a replacement, when they are the only copies.
    if stores.iter().all(|store| is_real_folder(store)) {
        return;
    }
    let mut is_empty = true;
    for store in stores.iter().filter(|store| is_real_folder(store)) {
        for entry in fs::read_dir(store).into_iter().flatten().flatten() {
            let is_own = |name| name == manifest::FILE || is_array_name(name);
            if entry.file_name().to_str().is_some_and(is_own) {
                let _left_for_later = fs::remove_file(entry.path());
            }
        }
        is_empty &= fs::remove_dir(store).is_ok();
    }
    if is_empty {
        let _left_for_later = fs::remove_file(folder.join(LOCK));
        // NFS keeps a removed file in its folder for as long as it is open.
        drop(lock);
        let _left_for_later = fs::remove_dir(folder);
    }
}

fn is_real_folder(path: &Path) -> bool {
    fs::symlink_metadata(path).is_ok_and(|found| found.is_dir())
}

/// Swaps two folders in one step. Network file systems cannot.
fn exchange(one: &Path, other: &Path) -> io::Result<()> {
    cfg_select! {
        any(target_os = "linux", target_os = "macos") => {
            use rustix::fs::{CWD, RenameFlags, renameat_with};
            Ok(renameat_with(CWD, one, CWD, other, RenameFlags::EXCHANGE)?)
        }
        _ => {
            let _ = (one, other);
            Err(ErrorKind::Unsupported.into())
        }
    }
}

/// Replaces `destination` by two renames, where [`exchange`] is not supported. Between them there
/// is no store at `destination`.
fn replace_in_two_steps(new: &Path, destination: &Path, old: &Path) -> io::Result<()> {
    fs::rename(destination, old)?;
    fs::rename(new, destination).inspect_err(|_| drop(fs::rename(old, destination)))
}

/// Syncs a folder's entries to disk. Windows has no call for that.
fn sync_folder(folder: &Path) -> io::Result<()> {
    if cfg!(unix) {
        File::open(folder)?.sync_all()
    } else {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn two_steps_replace_a_folder_or_bring_the_old_one_back() {
        let parent = tempfile::tempdir().unwrap();
        let [new, destination, old] = [NEW, "store", OLD].map(|name| parent.path().join(name));
        fs::create_dir_all(destination.join("first")).unwrap();
        replace_in_two_steps(&new, &destination, &old).unwrap_err();
        assert!(destination.join("first").exists() && !old.exists());

        fs::create_dir_all(new.join("second")).unwrap();
        replace_in_two_steps(&new, &destination, &old).unwrap();
        assert!(destination.join("second").exists() && old.join("first").exists());
    }

    #[test]
    fn a_writer_that_was_killed_between_the_two_steps_loses_no_store() {
        let parent = tempfile::tempdir().unwrap();
        let prefix = claim::on_this_host(PREFIX);
        let folder = parent.path().join(format!("{prefix}killed"));
        drop(create_locked(&folder).unwrap());
        fs::create_dir(folder.join(OLD)).unwrap();
        let manifests = [NEW, OLD].map(|name| folder.join(name).join(manifest::FILE));
        manifests.iter().for_each(|it| fs::write(it, "").unwrap());
        remove_leftovers(parent.path(), &prefix);
        assert!(manifests.iter().all(|it| it.exists()));

        fs::remove_dir_all(folder.join(NEW)).unwrap();
        remove_leftovers(parent.path(), &prefix);
        assert!(!folder.exists());
    }
}
