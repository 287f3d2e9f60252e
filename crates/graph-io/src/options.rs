//! The options for reading a file, and the callback for progress reports.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use graph_core::{Error, Result, ensure, error};

use crate::{Column, KnownIds, OptionName, Spelling, Storage};

/// The options of the facade's `GraphReader`, which documents them.
#[derive(Clone, Debug, Default)]
#[allow(missing_docs)]
pub struct ReadOptions {
    pub weighted: Option<bool>,
    pub header: Option<bool>,
    pub skip_rows: usize,
    pub columns: Option<Vec<Column>>,
    pub column_names: Option<Vec<(Column, String)>>,
    pub separator: Option<String>,
    pub format: Option<TextFormat>,
    pub bipartite: Option<bool>,
    pub drop_unknown: bool,
    pub named_ids: bool,
    pub undirected: bool,
    pub num_nodes: Option<usize>,
    pub mmap: bool,
    /// Whether parts of a mapped store will be copied from start to end, so that reading ahead pays.
    pub for_a_shard: bool,
    /// For a file that is appended to a store, the store's nodes by the name of their type.
    pub known_nodes: BTreeMap<Arc<str>, KnownIds>,
    pub storage: Storage,
    pub progress: Progress,
    pub spelling: Spelling,
}

impl ReadOptions {
    /// Whether weights were asked for.
    pub fn weighted(&self) -> bool {
        self.weighted == Some(true)
    }

    pub(crate) fn bipartite(&self) -> bool {
        self.bipartite == Some(true)
    }

    /// Whether the caller has said what the columns are, in order or by name.
    pub(crate) fn has_columns(&self) -> bool {
        self.columns.is_some() || self.column_names.is_some()
    }

    /// The columns that are read unless the caller says otherwise.
    pub(crate) fn usual_columns(&self) -> &'static [Column] {
        &[Column::Src, Column::Dst, Column::Weight][..2 + usize::from(self.weighted())]
    }

    /// Fails if the options are invalid whatever the file is.
    pub(crate) fn check(&self) -> Result<()> {
        let spelling = self.spelling;
        let tables = [
            (OptionName::NamedIds, self.named_ids),
            (OptionName::Bipartite, self.bipartite()),
        ];
        for (option, is_set) in tables {
            ensure!(
                !is_set || self.num_nodes.is_none(),
                BadOption,
                "{} takes ids as the numbers of the nodes, so it cannot go with {}",
                spelling.name(OptionName::NumNodes),
                spelling.on(option)
            );
        }
        ensure!(
            self.column_names.is_none() || self.header != Some(false),
            BadOption,
            "columns can be chosen by name only from a header, so they cannot go with {}",
            spelling.off(OptionName::Header)
        );
        self.num_nodes
            .map_or(Ok(()), |count| self.storage.ensure_nodes_fit(count))
    }

    /// The options that are set and that describe a file of edges. A store accepts none of them.
    pub(crate) fn file_options(&self) -> impl Iterator<Item = OptionName> {
        let options = [
            (OptionName::Header, self.header.is_some()),
            (OptionName::SkipRows, self.skip_rows > 0),
            (OptionName::Columns, self.has_columns()),
            (OptionName::Separator, self.separator.is_some()),
            (OptionName::Format, self.format.is_some()),
            (OptionName::Bipartite, self.bipartite.is_some()),
            (OptionName::DropUnknown, self.drop_unknown),
            (OptionName::NamedIds, self.named_ids),
            (OptionName::Undirected, self.undirected),
            (OptionName::NumNodes, self.num_nodes.is_some()),
        ];
        options
            .into_iter()
            .filter_map(|(option, set)| set.then_some(option))
    }

    /// Fails if an option is set that `format` would have to ignore. Every format accepts
    /// `undirected` and `num_nodes` in addition to the `allowed` options.
    pub(crate) fn allow_only(&self, allowed: &[OptionName], format: &str) -> Result<()> {
        let always = [OptionName::Undirected, OptionName::NumNodes];
        let mut unused = self
            .file_options()
            .filter(|it| !allowed.contains(it) && !always.contains(it));
        match unused.next().map(|option| self.spelling.name(option)) {
            Some(option) => Err(error!(BadOption, "{option} does not apply to {format}")),
            None => Ok(()),
        }
    }
}

/// How the lines of a text file make edges.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum TextFormat {
    /// `edges`: one edge on each line.
    Edges,
    /// `edge-index`: a line of sources, a line of destinations, and perhaps one of weights.
    EdgeIndex,
    /// `adjacency-list`: on each line a node, and then the destinations of its edges.
    AdjacencyList,
    /// `matrix`: a dense matrix, with an edge from i to j wherever entry (i, j) is not 0.
    Matrix,
    /// `metis`: the graph format of METIS, Chaco and the 10th DIMACS challenge.
    Metis,
}

impl fmt::Display for TextFormat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Edges => "edges",
            Self::EdgeIndex => "edge-index",
            Self::AdjacencyList => "adjacency-list",
            Self::Matrix => "matrix",
            Self::Metis => "metis",
        })
    }
}

impl FromStr for TextFormat {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let all = [
            Self::Edges,
            Self::EdgeIndex,
            Self::AdjacencyList,
            Self::Matrix,
            Self::Metis,
        ];
        let found = all.into_iter().find(|format| format.to_string() == name);
        found.ok_or_else(|| {
            let names = all.map(|format| format.to_string()).join(", ");
            error!(
                BadOption,
                "{name:?} is not a format of text: choose one of {names}"
            )
        })
    }
}

type Report = dyn Fn(u64, Option<u64>) -> Result<()> + Send + Sync;

/// An optional callback that is told how many bytes have been read or written.
#[derive(Clone, Default)]
pub struct Progress(Option<Arc<Report>>);

impl Progress {
    /// `report` gets the bytes done so far and their total. If it returns an error, the work stops.
    pub fn new(report: impl Fn(u64, Option<u64>) -> Result<()> + Send + Sync + 'static) -> Self {
        Self(Some(Arc::new(report)))
    }

    /// Calls the callback, if there is one.
    pub fn report(&self, done: u64, total: Option<u64>) -> Result<()> {
        self.0.as_ref().map_or(Ok(()), |report| report(done, total))
    }
}

impl fmt::Debug for Progress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Progress").finish_non_exhaustive()
    }
}
