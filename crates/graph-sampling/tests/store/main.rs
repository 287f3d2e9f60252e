//! Stores: their contents, their checks, and what may replace them. That they give the same batches
//! is tested on the random cases of `training`, and kills and full disks through the command.

mod checksums;
mod contents;
mod damage;
mod features;
mod fixture;
mod replacing;
mod shop;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use graph_sampling::io::GraphReader;
use graph_sampling::{Cpu, Graph, Id, Result};
use tempfile::TempDir;

/// A temporary folder, and a free name in it.
fn scratch() -> (TempDir, PathBuf) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("store");
    (folder, path)
}

fn open<I: Id>(path: &Path, mmap: bool) -> Result<Graph<Cpu, I>> {
    let file = GraphReader::new().mmap(mmap).read(path)?;
    file.into_graph(&Cpu::new())
}

fn names(folder: &Path) -> Vec<String> {
    let name = |entry: fs::DirEntry| entry.file_name().into_string().unwrap();
    let mut names = Vec::from_iter(fs::read_dir(folder).unwrap().flatten().map(name));
    names.sort();
    names
}

fn files(folder: &Path) -> BTreeMap<String, Vec<u8>> {
    let read = |name: String| (name.clone(), fs::read(folder.join(name)).unwrap());
    names(folder).into_iter().map(read).collect()
}
