//! The options for reading a file, and the callback for progress reports.

use std::fmt;
use std::sync::Arc;

use graph_core::{Result, ensure, error};

use crate::{Column, OptionName, Spelling};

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
    pub spelling: Spelling,
}

impl ReadOptions {
    /// Whether weights were asked for.
    pub fn weighted(&self) -> bool {
        self.weighted == Some(true)
    }

    /// Fails if the options are invalid whatever the file is.
    pub(crate) fn check(&self) -> Result<()> {
        ensure!(
            !self.named_ids || self.num_nodes.is_none(),
            BadOption,
            "{option} needs ids that are numbers, so it cannot go with {named_ids}",
            option = self.spelling.name(OptionName::NumNodes),
            named_ids = self.spelling.on(OptionName::NamedIds)
        );
        self.num_nodes.map_or(Ok(()), crate::limits::nodes)
    }

    /// The options that are set and that describe a file of edges. A store accepts none of them.
    pub(crate) fn file_options(&self) -> impl Iterator<Item = OptionName> {
        let options = [
            (OptionName::Header, self.header.is_some()),
            (OptionName::SkipRows, self.skip_rows > 0),
            (OptionName::Columns, self.columns.is_some()),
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
