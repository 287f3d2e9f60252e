//! The `--out` folder, which only ever holds whole batches of one run.

use std::fs::{self, File};
use std::io::{self, BufWriter, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use graph_sampling::io::{BatchWriter, Claim};
use graph_sampling::{Batch, Id};

const PARTIAL_PREFIX: &str = ".partial-batch-";
const HOW_TO_REPLACE: &str = "Choose another --out folder, or add --force to replace its batches";

pub struct BatchFolder {
    path: PathBuf,
    writer: BatchWriter,
    /// The number of batches that an earlier run left in the folder. This run must produce the same
    /// bytes for them.
    kept: usize,
    /// Files of an earlier run that must go. They are removed only once there is a batch to write,
    /// so that a run that fails at the start loses nothing.
    stale: Vec<PathBuf>,
    _claim: Claim,
}

fn file_name(number: usize) -> String {
    format!("batch-{number:06}.npz")
}

fn batch_number(name: &str) -> Option<usize> {
    let digits = name.strip_prefix("batch-")?.strip_suffix(".npz")?;
    digits
        .parse()
        .ok()
        .filter(|&number| file_name(number) == name)
}

impl BatchFolder {
    /// Creates the folder for a run of `batches` batches. Without `force`, any batches that are
    /// already in it must be the first batches of this run. A run that `is_empty`, as after a
    /// failed export, never replaces batches.
    pub fn open(
        path: &Path,
        writer: BatchWriter,
        batches: usize,
        is_empty: bool,
        force: bool,
    ) -> Result<Self> {
        let shown = path.display();
        fs::create_dir_all(path).with_context(|| format!("cannot create the folder {shown}"))?;
        let _claim = Claim::new(path)?;
        let (mut kept, mut stale) = (Vec::new(), Vec::new());
        let unreadable = || format!("cannot list the folder {shown}");
        for entry in fs::read_dir(path).with_context(unreadable)? {
            let entry = entry.with_context(unreadable)?;
            let name = entry.file_name().to_string_lossy().into_owned();
            match batch_number(&name) {
                Some(number) if !force || is_empty => kept.push(number),
                None if !name.starts_with(PARTIAL_PREFIX) => {}
                _ => stale.push(entry.path()),
            }
        }
        if let Some(&last) = kept.iter().max() {
            let name = file_name(last);
            ensure!(
                !force && batches > 0,
                "this run is empty, with no seeds or no edges, so the batches in {shown} are not \
                 replaced: check the input, or remove them first"
            );
            ensure!(
                last < batches,
                "{shown} holds {name} from another run: this one has {batches} batches. \
                 {HOW_TO_REPLACE}"
            );
            // Filling a gap would mix two runs before a later file could show that they differ.
            ensure!(
                last + 1 == kept.len(),
                "{shown} holds {name} from an earlier run, but not all the batches before it. \
                 {HOW_TO_REPLACE}"
            );
        }
        Ok(Self {
            path: path.to_owned(),
            writer,
            kept: kept.len(),
            stale,
            _claim,
        })
    }

    pub fn write<I: Id>(&mut self, number: usize, batch: &Batch<I>) -> Result<()> {
        let path = self.path.join(file_name(number));
        let shown = path.display();
        let cannot_write = || format!("cannot write {shown}");
        if number >= self.kept {
            self.remove_stale()?;
        }
        // `create_new` gives the user's usual permissions, where `tempfile`'s own are private.
        let partial = tempfile::Builder::new()
            .prefix(PARTIAL_PREFIX)
            .make_in(&self.path, |path| File::create_new(path))
            .with_context(cannot_write)?;
        (self.writer.write(BufWriter::new(partial.as_file()), batch)).with_context(cannot_write)?;
        if number < self.kept {
            ensure!(
                are_equal([&path, partial.path()])
                    .with_context(|| format!("cannot read {shown}"))?,
                "{shown} is from another run, and differs from this one's. {HOW_TO_REPLACE}"
            );
            return Ok(());
        }
        let moved = partial.persist_noclobber(&path);
        moved
            .map(drop)
            .map_err(|it| it.error)
            .with_context(cannot_write)
    }

    fn remove_stale(&mut self) -> Result<()> {
        self.stale.drain(..).try_for_each(|path| {
            fs::remove_file(&path).with_context(|| format!("cannot remove {}", path.display()))
        })
    }

    /// Ends a successful run. It removes the stale files even if the run wrote nothing.
    pub fn finish(mut self) -> Result<()> {
        self.remove_stale()
    }
}

/// Compares two files a chunk at a time, because a batch may take much of the memory.
fn are_equal([one, other]: [&Path; 2]) -> io::Result<bool> {
    let (mut one, mut other) = (File::open(one)?, File::open(other)?);
    let next = |file: &mut File| {
        let mut chunk = Vec::new();
        file.take(1 << 16).read_to_end(&mut chunk).map(|_| chunk)
    };
    loop {
        let (chunk, expected) = (next(&mut one)?, next(&mut other)?);
        if chunk != expected || chunk.is_empty() {
            return Ok(chunk == expected);
        }
    }
}
