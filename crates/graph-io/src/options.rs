//! What a caller says about a file.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use graph_core::{Error, Result, error};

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

    /// The flag of the first option that describes a file of edges, which a store has no use for.
    pub fn first_file_flag(&self) -> Option<&'static str> {
        let flags = [
            ("--header", self.header.is_some()),
            ("--skip-rows", self.skip_rows > 0),
            ("--columns", self.columns.is_some()),
            ("--named-ids", self.named_ids),
            ("--undirected", self.undirected),
            ("--num-nodes", self.num_nodes.is_some()),
        ];
        flags.iter().find(|(_, set)| *set).map(|&(flag, _)| flag)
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

impl FromStr for Column {
    type Err = Error;

    /// Parses `src`, `dst`, `weight`, `time`, `type` or `_`.
    fn from_str(name: &str) -> Result<Self> {
        match name.trim() {
            "src" => Ok(Self::Src),
            "dst" => Ok(Self::Dst),
            "weight" => Ok(Self::Weight),
            "time" => Ok(Self::Time),
            "type" => Ok(Self::Type),
            "_" => Ok(Self::Ignored),
            _ => Err(error!(
                BadOption,
                "{name:?} is not a kind of column: say what each holds, in order, with src, dst, \
                 weight, time, type, or _ to ignore it"
            )),
        }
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
