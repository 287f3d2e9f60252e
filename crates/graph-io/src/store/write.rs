//! Writes a store's files and syncs them to disk.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;
use std::sync::mpsc::{SyncSender, sync_channel};
use std::thread;

use crc32fast::Hasher;
use graph_core::parts::GraphParts;
use graph_core::{Features, Id, Result, ensure, error};

use super::layout::lay_out;
use super::manifest::{self, Manifest};
use super::staging_folder::{StagingFolder, cannot_write};
use super::{IdTables, WriteOptions, is_store};
use crate::errors::in_file;
use crate::{Progress, table};

/// A chunk is still in the cache when its checksum is taken.
const CHUNK_BYTES: usize = 1 << 20;
const BYTES_PER_SYNC: usize = 1 << 25;

/// Writes a store beside `path` and then moves it there. It replaces another store only with
/// `force`. Returns the store's size in bytes.
pub fn write<I: Id>(
    path: &Path,
    parts: &GraphParts<I>,
    tables: &IdTables,
    options: &WriteOptions,
) -> Result<u64> {
    let (manifest, arrays) = lay_out(parts, tables)?;
    write_arrays(path, manifest, &arrays, options)
}

/// The part of [`write()`] that is compiled only once, and not for each id type.
fn write_arrays(
    path: &Path,
    manifest: Manifest,
    arrays: &[(String, Features)],
    options: &WriteOptions,
) -> Result<u64> {
    let has_edges = manifest.has_edges();
    in_file(path, || {
        // An export that failed often leaves an empty file, or only a header.
        let old_has_edges = || Manifest::read(path).map_or(true, |old| old.0.has_edges());
        ensure!(
            has_edges || !options.force || !is_store(path) || !old_has_edges(),
            Shape,
            "the new graph is empty, with no edges, so the store that is here is not replaced: \
             check the input, or remove the store first"
        );
        let staging = StagingFolder::new(path, options)?;
        let bytes = write_synced(&staging.store(), arrays, manifest, &options.progress)?;
        staging.put_in_place().map(|()| bytes)
    })
}

/// Writes the files, while a second thread syncs what has been written so far.
fn write_synced(
    folder: &Path,
    arrays: &[(String, Features)],
    manifest: Manifest,
    progress: &Progress,
) -> Result<u64> {
    let (to_sync, files) = sync_channel::<File>(1);
    let syncer = thread::Builder::new()
        .spawn(move || files.iter().try_for_each(|file| file.sync_all()))
        .map_err(cannot_write)?;
    let bytes = write_files(folder, arrays, manifest, progress, to_sync);
    let synced = syncer.join().expect("syncing does not panic");
    synced.map_err(cannot_write).and(bytes)
}

fn write_files(
    folder: &Path,
    arrays: &[(String, Features)],
    mut manifest: Manifest,
    progress: &Progress,
    to_sync: SyncSender<File>,
) -> Result<u64> {
    let total = arrays.iter().map(|(_, it)| it.bytes().len() as u64).sum();
    let reading = arrays.iter().map(|(_, array)| array.read());
    let _reading = reading.collect::<Result<Vec<_>>>()?;
    let (mut done, mut other_bytes) = (0, 0);
    let mut create = |name: &str, start: &[u8]| {
        other_bytes += start.len() as u64;
        let mut file = File::create_new(folder.join(name)).map_err(cannot_write)?;
        file.write_all(start).map(|()| file).map_err(cannot_write)
    };
    let finish = |file| {
        to_sync
            .send(file)
            .map_err(|_| error!(Io, "cannot sync the store"))
    };
    let (mut checksums, mut copy) = (Vec::new(), Vec::new());
    for (name, array) in arrays {
        let mut header = Vec::new();
        table::write_header(&mut header, array).map_err(cannot_write)?;
        let (mut file, bytes) = (create(name, &header)?, array.bytes());
        let mut checksum = Hasher::new();
        checksum.update(&header);
        // Write in chunks, which also bounds the host copy of an array that is on a device.
        for start in (0..bytes.len()).step_by(CHUNK_BYTES) {
            if start > 0 && start.is_multiple_of(BYTES_PER_SYNC) {
                let _busy_already = to_sync.try_send(file.try_clone().map_err(cannot_write)?);
            }
            let chunk = bytes.slice(start..bytes.len().min(start + CHUNK_BYTES))?;
            // The copy keeps the checksum true to the file even if another thread writes to the array.
            copy.clear();
            copy.extend_from_slice(&chunk.to_host()?);
            table::release(chunk.as_slice().unwrap_or_default());
            checksum.update(&copy);
            file.write_all(&copy).map_err(cannot_write)?;
            done += chunk.len() as u64;
            progress.report(done, Some(total))?;
        }
        checksums.push((name.clone(), checksum.finalize()));
        make_read_only(&file).map_err(cannot_write)?;
        finish(file)?;
    }
    manifest.seal(checksums)?;
    finish(create(manifest::FILE, manifest.to_json()?.as_bytes())?)?;
    Ok(total + other_bytes)
}

/// Makes a copy over the file fail, since that would change the memory of those who have it mapped.
/// Windows refuses such a copy by itself, and would refuse to delete a read-only file.
fn make_read_only(file: &File) -> io::Result<()> {
    let mut permissions = file.metadata()?.permissions();
    permissions.set_readonly(!cfg!(windows));
    // Some file systems have no permissions, and the store is whole without them.
    let _only_a_safeguard = file.set_permissions(permissions);
    Ok(())
}
