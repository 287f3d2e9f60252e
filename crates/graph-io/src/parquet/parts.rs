//! Lists the files of a Parquet table that is saved as a folder.

use std::fs;
use std::path::{Path, PathBuf};

use graph_core::{Result, ensure};

use crate::Column;
use crate::errors::{in_file, io_error};
use crate::header::role_named;
use crate::input::{ByteCounter, Input};

/// Real partitions are only a few levels deep, so this limit catches symbolic links that form a
/// loop.
const MAX_DEPTH: usize = 16;

/// The files in `folder` and in its `key=value` folders, by name, with digits compared as numbers.
pub fn list(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut parts = Vec::new();
    collect(folder, 0, &mut parts)?;
    in_file(folder, || {
        ensure!(!parts.is_empty(), Format, "{NO_GRAPH}");
        Ok(parts)
    })
}

/// The keys of the `key=value` folders on the way from the table's folder to a part.
pub fn keys(part: &Path) -> Vec<String> {
    let folders = part.parent().into_iter().flatten();
    folders
        .filter_map(|name| Some(name.to_string_lossy().split_once('=')?.0.to_owned()))
        .collect()
}

const NO_GRAPH: &str = "a folder must be a store, hold indptr.npy and indices.npy, or hold only Parquet \
                        parts. To read one file in it, name that file";

fn collect(folder: &Path, depth: usize, parts: &mut Vec<PathBuf>) -> Result<()> {
    let mut entries = in_file(folder, || {
        ensure!(
            depth <= MAX_DEPTH,
            Format,
            "the folders are more than {MAX_DEPTH} deep"
        );
        ensure!(
            !folder.join("_delta_log").exists(),
            Format,
            "this is a Delta table, whose folder may hold deleted rows: export it as plain Parquet"
        );
        let entries = fs::read_dir(folder).map_err(io_error)?;
        let named = |entry: fs::DirEntry| {
            (
                entry.file_name().to_string_lossy().into_owned(),
                entry.path(),
            )
        };
        entries
            .map(|entry| entry.map(named).map_err(io_error))
            .collect::<Result<Vec<_>>>()
    })?;
    entries.retain(|(name, _)| !name.starts_with(['.', '_']));
    entries.sort_by_cached_key(|(name, _)| (natural_order(name), name.clone()));
    for (name, path) in entries {
        if let Some((key, _)) = name.split_once('=').filter(|_| path.is_dir()) {
            let is_end = matches!(role_named(key.as_bytes()), Some(Column::Src | Column::Dst));
            ensure!(
                !is_end,
                Format,
                "{}: the table is partitioned by {key}, so its parts lack that column: write it without partitions",
                path.display()
            );
            collect(&path, depth + 1, parts)?;
            continue;
        }
        in_file(&path, || {
            let is_part = path.is_file()
                && matches!(
                    Input::open(&path, &ByteCounter::default()),
                    Ok(Input::Parquet(_))
                );
            ensure!(
                is_part,
                Format,
                "this is not a readable Parquet file, but {NO_GRAPH}"
            );
            Ok(())
        })?;
        parts.push(path);
    }
    Ok(())
}

/// The name with every run of digits at one width, so that `part.2` sorts before `part.10`.
fn natural_order(name: &str) -> Vec<u8> {
    let runs = name
        .as_bytes()
        .chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit());
    let padded = |run: &[u8]| {
        let zeros = if run[0].is_ascii_digit() {
            20usize.saturating_sub(run.len())
        } else {
            0
        };
        [&b"0".repeat(zeros), run].concat()
    };
    runs.flat_map(padded).collect()
}
