//! Lists the files of a Parquet table that is saved as a folder.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};

use graph_core::{Result, ensure, error};

use crate::Column;
use crate::errors::{in_file, io_error};
use crate::header::role_named;
use crate::input::{ByteCounter, Input};

/// Real partitions are only a few levels deep, so this limit catches symbolic links that form a
/// loop.
const MAX_DEPTH: usize = 16;

/// The files in `folder` and in its `key=value` folders, by name, with digits compared as numbers.
pub fn list(folder: &Path) -> Result<Vec<PathBuf>> {
    in_file(folder, || {
        let whole = fs::canonicalize(folder).map_err(io_error)?;
        let mut steps = whole.ancestors().skip(1).zip(whole.ancestors());
        steps.try_for_each(|(outer, inner)| refuse_managed(outer, inner.file_name()))
    })?;
    let mut parts = Vec::new();
    collect(folder, 0, &mut parts)?;
    in_file(folder, || {
        ensure!(!parts.is_empty(), Format, "{NO_GRAPH}");
        Ok(parts)
    })
}

/// As [`list`], for a folder that must hold only Parquet.
pub fn list_parquet(folder: &Path) -> Result<Vec<PathBuf>> {
    let parts = list(folder)?;
    for path in &parts {
        let is_parquet = matches!(
            Input::open(path, &ByteCounter::default()),
            Ok(Input::Parquet(_))
        );
        ensure!(
            is_parquet,
            Format,
            "{}: this is not a readable Parquet file, but {NO_GRAPH}. A description of tables also \
             takes parts in CSV",
            path.display()
        );
    }
    Ok(parts)
}

/// The keys of the `key=value` folders on the way from the table's folder to a part.
pub fn keys(part: &Path) -> Vec<String> {
    let folders = part.parent().into_iter().flatten();
    folders
        .filter_map(|name| Some(name.to_string_lossy().split_once('=')?.0.to_owned()))
        .collect()
}

/// Fails if `folder`, or the one called `inner` in it, belongs to a table of which only a log says
/// which files count.
fn refuse_managed(folder: &Path, inner: Option<&OsStr>) -> Result<()> {
    let has = |name: &str| folder.join(name).exists();
    let has_iceberg_log = || {
        let mut files = fs::read_dir(folder.join("metadata"))
            .into_iter()
            .flatten()
            .flatten();
        files.any(|file| {
            file.file_name()
                .to_string_lossy()
                .contains(".metadata.json")
        })
    };
    let kind = if has("_delta_log") {
        "a Delta table"
    } else if has(".hoodie") || has(".hoodie_partition_metadata") {
        "a Hudi table"
    } else if inner.is_none_or(|name| name == "data") && has_iceberg_log() {
        "an Iceberg table"
    } else if has("_spark_metadata") {
        "the output of a Spark stream"
    } else if inner.map_or_else(|| has("_temporary"), |name| name == "_temporary") {
        "the output of a job that has not finished, as its _temporary folder shows"
    } else {
        return Ok(());
    };
    let part = inner.map_or("", |_| "a part of ");
    Err(error!(
        Format,
        "this is {part}{kind}, so its files may hold deleted or unfinished rows: export the table \
         as plain Parquet"
    ))
}

const NO_GRAPH: &str = "a folder must be a store, hold indptr.npy and indices.npy, hold OGB's raw \
                        files, or hold only Parquet parts. To read one file in it, name that file";

fn collect(folder: &Path, depth: usize, parts: &mut Vec<PathBuf>) -> Result<()> {
    let mut entries = in_file(folder, || {
        ensure!(
            depth <= MAX_DEPTH,
            Format,
            "the folders are more than {MAX_DEPTH} deep"
        );
        refuse_managed(folder, None)?;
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
            ensure!(path.is_file(), Format, "this is no file, but {NO_GRAPH}");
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
