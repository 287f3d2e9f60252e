//! What a caller says about a file.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use graph_core::{Error, Result, ensure, error};

/// The options of the facade's `GraphReader`, which documents them.
#[derive(Clone, Debug, Default)]
#[allow(missing_docs)]
pub struct ReadOptions {
    pub weighted: Option<bool>,
    pub header: Option<bool>,
    pub skip_rows: usize,
    pub columns: Option<Vec<Column>>,
    pub named_ids: bool,
    pub undirected: bool,
    pub num_nodes: Option<usize>,
    pub mmap: bool,
    pub progress: Progress,
}

impl ReadOptions {
    /// Whether weights were asked for.
    pub fn weighted(&self) -> bool {
        self.weighted == Some(true)
    }

    /// Fails if the options suit no file.
    pub(crate) fn check(&self) -> Result<()> {
        ensure!(
            !self.named_ids || self.num_nodes.is_none(),
            BadOption,
            "--num-nodes needs ids that are numbers, so it cannot go with --named-ids"
        );
        self.num_nodes.map_or(Ok(()), crate::limits::nodes)
    }

    /// The flags of the options that are set and describe a file of edges.
    fn file_flags(&self) -> impl Iterator<Item = &'static str> {
        let flags = [
            ("--header", self.header.is_some()),
            ("--skip-rows", self.skip_rows > 0),
            ("--columns", self.columns.is_some()),
            ("--named-ids", self.named_ids),
            ("--undirected", self.undirected),
            ("--num-nodes", self.num_nodes.is_some()),
        ];
        flags
            .into_iter()
            .filter_map(|(flag, set)| set.then_some(flag))
    }

    /// The flag of the first option that describes a file of edges, which a store has no use for.
    pub fn first_file_flag(&self) -> Option<&'static str> {
        self.file_flags().next()
    }

    /// Fails if an option is set that `format` would have to ignore. All formats can be made
    /// undirected and given more nodes.
    pub(crate) fn allow_only(&self, flags: &[&str], format: &str) -> Result<()> {
        let applies =
            |flag: &&str| flags.contains(flag) || ["--undirected", "--num-nodes"].contains(flag);
        match self.file_flags().find(|flag| !applies(flag)) {
            Some(flag) => Err(error!(BadOption, "{flag} does not apply to {format}")),
            None => Ok(()),
        }
    }
}

/// What a column of an edge list or a Parquet table holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Column {
    /// `src`: the node that the edge leaves.
    Src,
    /// `dst`: the node that the edge enters.
    Dst,
    /// `weight`: a finite number that is not negative.
    Weight,
    /// `time`: a number, or an ISO 8601 date or time, which becomes seconds since 1970.
    Time,
    /// `type`: the edge's type, as a name or a number.
    Type,
    /// `_`: anything.
    Ignored,
}

impl fmt::Display for Column {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Src => "src",
            Self::Dst => "dst",
            Self::Weight => "weight",
            Self::Time => "time",
            Self::Type => "type",
            Self::Ignored => "_",
        })
    }
}

impl FromStr for Column {
    type Err = Error;

    /// Parses `src`, `dst`, `weight`, `time`, `type` or `_`.
    fn from_str(name: &str) -> Result<Self> {
        let all = [
            Self::Src,
            Self::Dst,
            Self::Weight,
            Self::Time,
            Self::Type,
            Self::Ignored,
        ];
        let found = all
            .into_iter()
            .find(|column| column.to_string() == name.trim());
        found.ok_or_else(|| {
            error!(
                BadOption,
                "{name:?} is not a kind of column: say what each holds, in order, with src, dst, \
                 weight, time, type, or _ to ignore it"
            )
        })
    }
}

type Report = dyn Fn(u64, Option<u64>) -> Result<()> + Send + Sync;

/// Who to tell how many of a file's bytes have been read.
#[derive(Clone, Default)]
pub struct Progress(Option<Arc<Report>>);

impl Progress {
    /// `report` gets the bytes so far and their total. Its error ends the reading.
    pub fn new(report: impl Fn(u64, Option<u64>) -> Result<()> + Send + Sync + 'static) -> Self {
        Self(Some(Arc::new(report)))
    }

    /// Tells whoever listens.
    pub fn report(&self, done: u64, total: Option<u64>) -> Result<()> {
        self.0.as_ref().map_or(Ok(()), |report| report(done, total))
    }
}

impl fmt::Debug for Progress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Progress").finish_non_exhaustive()
    }
}
