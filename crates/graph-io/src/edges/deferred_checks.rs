//! Checks that can be decided only after the whole file is read.
//!
//! For example, one word among a million numeric ids is a typo, but among other words it is a name.
//! Each check keeps its error, or the start of its message, with the place where the question first
//! arose.

use graph_core::{Error, Result, ensure, error, host};

use super::IdCell;
use super::lists::{DestinationList, Integers};
use super::numbering::{Names, SortedIds};
use super::values::Decimals;
use crate::limits;
use crate::{OptionName, Spelling};

/// A file with more different names than this has named ids. Fewer may be typos, totals or repeated
/// headers among numeric ids.
pub const MAX_STRAY_NAMES: usize = 20;
/// With this many rows, a first column that only rises is taken for row numbers.
const MIN_ROWS_WITH_GAPS: usize = 10;

#[derive(Default)]
pub struct DeferredChecks {
    /// The first id that is neither an integer nor digits.
    pub first_text: Option<String>,
    /// The number of ids that are neither integers nor digits.
    pub text_ids: u64,
    /// The first id such as `1.0`, which was taken for an integer.
    pub respelled: Option<String>,
    /// The first negative id.
    pub negative: Option<String>,
    pub weights: Decimals,
    pub times: Decimals,
    /// The first time that is a number, and the first that is a date.
    pub numbers_and_dates: [Option<String>; 2],
    /// Text above numeric ids was skipped as a heading. This is the error to report if later ids
    /// turn out to be names, since that text may then be an edge.
    pub skipped_text: Option<Error>,
    /// The error to report if the first edge is the only one that shares no node with another, and
    /// so may be a header.
    pub lone_first_edge: Option<Error>,
    /// The first edge looks like a header. This is the error to report if it shares no node with
    /// another edge.
    pub header_like_first_edge: Option<Error>,
    /// The first row's two numbers, and the error to report if they match the counts of the nodes
    /// and edges below that row.
    pub counts: Option<([usize; 2], Error)>,
    /// The error to report if the first column only counts the rows.
    pub row_numbers: Option<Error>,
    /// The width of a row of numbers, and the error to report if there are as many rows.
    pub square: Option<(usize, Error)>,
}

impl DeferredChecks {
    /// Adds the checks of a `later` block of rows.
    pub fn merge(&mut self, later: Self) {
        let [number, date] = later.numbers_and_dates;
        let [first_number, first_date] = &mut self.numbers_and_dates;
        for (first, later) in [
            (&mut self.first_text, later.first_text),
            (&mut self.respelled, later.respelled),
            (&mut self.negative, later.negative),
            (first_number, number),
            (first_date, date),
        ] {
            *first = first.take().or(later);
        }
        self.text_ids += later.text_ids;
        self.weights.merge(later.weights);
        self.times.merge(later.times);
    }

    /// Fails if the whole file shows that its first two columns may not be the ends of edges.
    pub(super) fn check_layout(&self, sources: &Integers, has_names: bool) -> Result<()> {
        if let Some((_, error)) = self.square.as_ref().filter(|it| it.0 == sources.len()) {
            return Err(error.clone());
        }
        let steps = || sources.iter().zip(sources.iter().skip(1));
        // Rows may have been filtered out, but in a short file that could be chance.
        let is_counting = || match sources.len() {
            0..=2 => false,
            3..MIN_ROWS_WITH_GAPS => steps().all(|(id, next)| id.checked_add(1) == Some(next)),
            _ => steps().all(|(id, next)| id < next),
        };
        let error = self
            .row_numbers
            .as_ref()
            .filter(|_| !has_names && is_counting());
        error.cloned().map_or(Ok(()), Err)
    }

    pub fn check_values(&self) -> Result<()> {
        if let [Some(number), Some(date)] = &self.numbers_and_dates {
            return Err(error!(
                Format,
                "{number} is a number, but on {date} is a date: write all times in one way"
            ));
        }
        self.weights.check()?;
        self.times.check()
    }

    /// Fails if negative ids probably mark missing values, as -1 or -999 do. Signed hashes, which
    /// go far lower, are accepted.
    pub fn check_negative_ids(&self, least: i64, spelling: Spelling) -> Result<()> {
        match &self.negative {
            Some(id) if self.first_text.is_none() && limits::may_mark_a_missing_value(least) => {
                Err(error!(
                    OutOfRange,
                    "{id} is negative, which may mark a missing value. If it is an id, add \
                     {named_ids}",
                    named_ids = spelling.on(OptionName::NamedIds)
                ))
            }
            _ => Ok(()),
        }
    }

    pub(super) fn check_counts(
        &self,
        sources: &Integers,
        destinations: &DestinationList,
        has_names: bool,
    ) -> Result<()> {
        // With only one edge below the first row, a match is too likely to be chance.
        let counts_rows =
            |([_, edges], _): &&([usize; 2], Error)| *edges > 1 && *edges + 1 == sources.len();
        let Some(([nodes, _], error)) = self.counts.as_ref().filter(counts_rows) else {
            return Ok(());
        };
        let ids = || sources.iter().skip(1).chain(destinations.iter().skip(1));
        let counts_from = |first: i64| ids().all(|id| id >= first && id - first < *nodes as i64);
        let counts_nodes = has_names
            || counts_from(0)
            || counts_from(1)
            || SortedIds::of(ids())?.into_table().len() == *nodes;
        match counts_nodes {
            true => Err(error.clone()),
            false => Ok(()),
        }
    }

    pub(super) fn check_names(
        &self,
        names: &Names,
        sources: &Integers,
        destinations: &DestinationList,
        spelling: Spelling,
    ) -> Result<()> {
        if let Some(id) = &self.first_text {
            let is_name = |name: &&[u8]| IdCell::of(name) == IdCell::Name;
            let count = names
                .iter()
                .filter(is_name)
                .take(MAX_STRAY_NAMES + 1)
                .count();
            // Names must be more than half of the ids. Exactly half is enough if the first edge has
            // a name, as in a file from users' names to items' numbers.
            let starts_with_a_name = names.iter().take(2).any(|name| is_name(&name));
            let is_usual = self.text_ids + u64::from(starts_with_a_name) > sources.len() as u64;
            ensure!(
                count > MAX_STRAY_NAMES || (count > 0 && is_usual),
                Format,
                "{id}, in a file of numeric ids. Correct it, or add {named_ids} to take every id \
                 as it is written",
                named_ids = spelling.on(OptionName::NamedIds)
            );
        }
        if let Some(id) = &self.respelled {
            return Err(error!(
                Format,
                "{id} may be a number or, like other ids, a name. Add {named_ids} to take every \
                 id as it is written",
                named_ids = spelling.on(OptionName::NamedIds)
            ));
        }
        let has_names = || names.iter().any(|name| !IdCell::of(name).is_number());
        if let Some(error) = self.skipped_text.as_ref().filter(|_| has_names()) {
            return Err(error.clone());
        }
        if self.lone_first_edge.is_none() && self.header_like_first_edge.is_none() {
            return Ok(());
        }
        self.check_shape(names, sources, destinations)
    }

    /// Decides the checks that depend on how the graph is connected.
    fn check_shape(
        &self,
        names: &Names,
        sources: &Integers,
        destinations: &DestinationList,
    ) -> Result<()> {
        // How often each node is a source and a destination, up to 255.
        let mut uses = host::collect((0..names.len()).map(|_| [0u8; 2]))?;
        let mut count = |node: i64, end: usize| {
            let uses = &mut uses[node as usize][end];
            *uses = uses.saturating_add(1);
        };
        sources.iter().for_each(|node| count(node, 0));
        destinations.iter().for_each(|node| count(node, 1));
        let is_lone = |(source, destination): (i64, i64)| {
            let ends = [uses[source as usize], uses[destination as usize]];
            ends == [[1, 0], [0, 1]] || source == destination && ends[0] == [1, 1]
        };
        let mut lone = sources.iter().zip(destinations.iter()).map(is_lone);
        let leading = lone.by_ref().take_while(|&is_lone| is_lone).count();
        if let Some(error) = self.header_like_first_edge.as_ref().filter(|_| leading > 0) {
            return Err(error.clone());
        }
        // A title and a header that were read as edges make two isolated edges.
        let stands_out = |_: &&Error| {
            (1..=2).contains(&leading)
                && sources.len() > leading + 1
                && !lone.any(|is_lone| is_lone)
        };
        self.lone_first_edge
            .as_ref()
            .filter(stands_out)
            .cloned()
            .map_or(Ok(()), Err)
    }
}
