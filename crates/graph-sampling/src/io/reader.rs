//! Reading graphs.

use std::path::Path;

use graph_core::{ensure, error};
use graph_io::relational::{self, Tables};
use graph_io::store::{self, Store, is_manifest, is_store};
use graph_io::{OptionName, Progress, ReadOptions, Spelling, Storage};

use super::{Column, GraphFile, TextFormat, Verified};
use crate::{Backend, Features, Result};

/// Reads graphs from files.
#[derive(Clone, Debug, Default)]
pub struct GraphReader {
    pub(super) options: ReadOptions,
}

impl GraphReader {
    /// Maps a store, from which [`GraphFile::into_shard`] then copies a part.
    #[doc(hidden)]
    #[must_use]
    pub fn for_a_shard(mut self) -> Self {
        self.options.for_a_shard = true;
        self.mmap(true)
    }

    /// A reader with the default options, which reads only the edges of an edge list.
    pub fn new() -> Self {
        Self::default()
    }

    /// With `true`, reads edge weights and fails if there are none: a table's third column, a
    /// matrix's values or a folder's `weights.npy`. With `false`, leaves them out. By default they
    /// are read if [`columns`](Self::columns) has one for them, or if a store has them.
    #[must_use]
    pub fn weighted(mut self, weighted: bool) -> Self {
        self.options.weighted = Some(weighted);
        self
    }

    /// Says whether the first row of a text file names the columns. By default this is detected
    /// from the file, and reading fails if the file is ambiguous.
    #[must_use]
    pub fn header(mut self, header: bool) -> Self {
        self.options.header = Some(header);
        self
    }

    /// Skips this many lines at the top of a text file, comments and empty ones included.
    #[must_use]
    pub fn skip_rows(mut self, lines: usize) -> Self {
        self.options.skip_rows = lines;
        self
    }

    /// Says what each column of a table holds, in order. Later columns are ignored. The default is
    /// source, destination, and then weight if weights are asked for.
    #[must_use]
    pub fn columns(mut self, columns: impl IntoIterator<Item = Column>) -> Self {
        (self.options.columns, self.options.column_names) =
            (Some(columns.into_iter().collect()), None);
        self
    }

    /// Chooses columns by their names in the header of a text or Parquet table, in place of
    /// [`columns`](Self::columns). A name that the table lacks is an error that lists its names.
    #[must_use]
    pub fn named_columns(
        mut self,
        columns: impl IntoIterator<Item = (Column, impl Into<String>)>,
    ) -> Self {
        let columns = columns.into_iter().map(|(role, name)| (role, name.into()));
        (self.options.columns, self.options.column_names) = (None, Some(columns.collect()));
        self
    }

    /// Sets the columns from entries such as `src`, or from entries such as `src=from_account`.
    #[doc(hidden)]
    pub fn column_entries(self, entries: &[String]) -> Result<Self> {
        if !entries.iter().any(|entry| entry.contains('=')) {
            let roles = entries.iter().map(|entry| entry.parse());
            return Ok(self.columns(roles.collect::<Result<Vec<_>>>()?));
        }
        let named = entries.iter().map(|entry| match entry.split_once('=') {
            Some((role, name)) => Ok((role.parse()?, name)),
            None => Err(error!(
                BadOption,
                "{entry:?} names no column: give all columns by name, as in src=NAME, or all in order"
            )),
        });
        Ok(self.named_columns(named.collect::<Result<Vec<_>>>()?))
    }

    /// Sets what separates the cells of a text file: `"tab"`, `"space"` for any run of blanks, or
    /// punctuation such as `"|"`. By default it is detected.
    #[must_use]
    pub fn separator(mut self, separator: &str) -> Self {
        self.options.separator = Some(separator.to_owned());
        self
    }

    /// Says how the lines of a text file make edges. By default it is an edge list, and reading
    /// fails if the file gives reason to doubt that.
    #[must_use]
    pub fn format(mut self, format: TextFormat) -> Self {
        self.options.format = Some(format);
        self
    }

    /// Sets whether sources and destinations are different things, such as users and items. They
    /// then get the node types `"src"` and `"dst"`, each with its own ids. By default that is so
    /// only if the file declares it.
    #[must_use]
    pub fn bipartite(mut self, bipartite: bool) -> Self {
        self.options.bipartite = Some(bipartite);
        self
    }

    /// Sets whether a description of tables leaves out the edges with an id that is missing or is
    /// not in its node table. They are counted in [`GraphFile::reading`]. By default they are an error.
    #[must_use]
    pub fn drop_unknown(mut self, drop_unknown: bool) -> Self {
        self.options.drop_unknown = drop_unknown;
        self
    }

    /// Sets where the edges are kept while they are read.
    #[doc(hidden)]
    #[must_use]
    pub fn storage(mut self, storage: Storage) -> Self {
        self.options.storage = storage;
        self
    }

    /// Sets whether every id is a name, exactly as it is written, even if it looks like a number.
    #[must_use]
    pub fn named_ids(mut self, named_ids: bool) -> Self {
        self.options.named_ids = named_ids;
        self
    }

    /// Sets whether to add the reverse of every edge but self-loops, with the same weight, time and
    /// type. The reverses follow all the file's edges, in the same order. An edge and its reverse
    /// are *twins*, and whatever masks or excludes one also hides the other. Between two node
    /// types, the reverses form a relation whose name starts with `rev_`.
    #[must_use]
    pub fn undirected(mut self, undirected: bool) -> Self {
        self.options.undirected = undirected;
        self
    }

    /// Says that the nodes are `0..num_nodes`, whether or not an edge names them. The file's ids
    /// must be among those, and are used as they are.
    #[must_use]
    pub fn num_nodes(mut self, num_nodes: usize) -> Self {
        self.options.num_nodes = Some(num_nodes);
        self
    }

    /// Sets whether to memory-map a [store](super::StoreWriter) instead of reading it. Processes
    /// then share one copy, and the graph and its features may exceed memory. Other graph files
    /// cannot be mapped, and are then a `BadOption` error.
    ///
    /// Replacing or removing a mapped store does no harm. **Nothing may write to its files** for as
    /// long as the graph is in use: that is an error when the next epoch starts, and during one
    /// can end the process. Mapping does not check the files' checksums.
    #[must_use]
    pub fn mmap(mut self, mmap: bool) -> Self {
        self.options.mmap = mmap;
        self
    }

    /// Calls `report` periodically, on the thread that called [`read`](Self::read), with the bytes
    /// read so far and their total. The total is `None` for a pipe. If `report` returns an error,
    /// reading stops with that error.
    #[must_use]
    pub fn progress(
        mut self,
        report: impl Fn(u64, Option<u64>) -> Result<()> + Send + Sync + 'static,
    ) -> Self {
        self.options.progress = Progress::new(report);
        self
    }

    /// Sets how error messages write an option. The default is the name of its method.
    #[doc(hidden)]
    #[must_use]
    pub fn spelling(mut self, spelling: Spelling) -> Self {
        self.options.spelling = spelling;
        self
    }

    /// Reads a graph. The format is detected from the contents, and is one of these:
    ///
    /// - a text edge list or a Matrix Market coordinate file, plain or gzip;
    /// - a `.npy` or `.npz` array of shape `[2, E]` or `[E, 2]`, or SciPy's COO, CSR or CSC;
    /// - a Parquet file, or a folder of them;
    /// - a folder with `indptr.npy` and `indices.npy`, whose rows are destinations;
    /// - the raw folder of an OGB data set for node or link prediction;
    /// - a description of several tables, whose name ends in `.toml`;
    /// - a [store](super::StoreWriter).
    ///
    /// Edge ids count the file's edges from 0. Node ids are used as they are if all are integers
    /// from 0 and below either 2^20 or ten times the number of edges. Otherwise nodes are numbered
    /// through an [`IdTable`](super::IdTable): integers in ascending order, and names by first occurrence.
    ///
    /// # Errors
    ///
    /// `Io` if a file cannot be read. `Format`, `Shape`, `OutOfRange` or `BadWeight` if it is not
    /// such a graph or is ambiguous, `BadOption` if an option does not apply to it, and `Overflow`
    /// if the graph would not fit in memory.
    pub fn read(&self, path: impl AsRef<Path>) -> Result<GraphFile> {
        let path = path.as_ref();
        if is_store(path) {
            return Store::open(path, &self.options).map(GraphFile::of_store);
        }
        ensure!(
            !self.options.for_a_shard,
            BadOption,
            "{} is not a store, and only a store can be sharded: make one with `graph-sampling convert`",
            path.display()
        );
        ensure!(
            !is_manifest(path),
            BadOption,
            "{} is a part of a store: name the store's folder",
            path.display()
        );
        ensure!(
            !self.options.mmap || !path.exists(),
            BadOption,
            "{}: {} works only on a store, and this is not a store: convert it first",
            path.display(),
            self.options.spelling.on(OptionName::Mmap)
        );
        graph_io::read_graph(path, &self.options).map(GraphFile::of_arrays)
    }

    /// Reads the tables of a description in JSON, of which some are `given` in memory.
    #[doc(hidden)]
    pub fn read_tables(&self, description: &str, given: &Tables) -> Result<GraphFile> {
        relational::read_json(description, given, &self.options).map(GraphFile::of_arrays)
    }

    /// Checks that the store at `path` is whole: every file is read, a chunk at a time, and compared
    /// with its checksum. A store from an early release has none, and is checked on `backend` as
    /// opening it would be. No option but [`progress`](Self::progress) applies.
    ///
    /// # Errors
    ///
    /// `Format` if the store is damaged or this is no store, and `Io` if a file cannot be read.
    pub fn verify(&self, path: impl AsRef<Path>, backend: &impl Backend) -> Result<Verified> {
        let path = path.as_ref();
        ensure!(
            is_store(path) || !path.exists(),
            Format,
            "{}: this is not a store's folder",
            path.display()
        );
        let verified = store::verify(path, &self.options.progress)?;
        if !verified.has_checksums {
            let file = Self::new().mmap(true).read(path)?;
            match file.id_bits() {
                32 => drop(file.into_graph::<_, u32>(backend)?),
                _ => drop(file.into_graph::<_, u64>(backend)?),
            }
        }
        Ok(verified)
    }

    /// Reads a `.npy` array of booleans or numbers as a table with a row for each index of its first
    /// dimension. Under [`mmap`](Self::mmap) it is mapped, unless it has Fortran order or the other
    /// byte order. No other option but [`progress`](Self::progress) applies.
    ///
    /// # Errors
    ///
    /// `Io` if the file cannot be read, `Format` or `Shape` if it is no such array, and `Overflow`
    /// if it would not fit in memory.
    pub fn read_features(&self, path: impl AsRef<Path>) -> Result<Features> {
        graph_io::read_features(path.as_ref(), self.options.mmap, &self.options.progress)
    }
}
