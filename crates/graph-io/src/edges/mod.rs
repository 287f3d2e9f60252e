//! Turns a file's rows into a graph. Every format fills [`Rows`], a block at a time, and an
//! [`EdgeList`] joins the blocks and numbers the nodes, so that all formats follow the same rules.

mod columns;
mod deferred_checks;
mod id_cell;
mod lists;
mod numbering;
mod reverse;
mod rows;
mod values;

use graph_core::Result;
use graph_core::weights::Reals;

pub use columns::Columns;
pub use deferred_checks::DeferredChecks;
pub use id_cell::{IdCell, is_failed_formula, looks_numeric, plain_id};
use lists::{ChunkedList, DestinationList, Integers};
use numbering::{Names, SortedIds};
pub use reverse::{add_reverses, add_reverses_if_asked, repeat_rows};
pub use rows::{IdColumn, Rows};
use values::TimeList;
pub use values::{EXACT_IN_F64, Time};

use crate::{EdgeTypes, GraphArrays, IdTable, ReadOptions, Spelling, limits};

/// The edges that have been read so far.
#[derive(Default)]
pub struct EdgeList {
    sources: Integers,
    destinations: DestinationList,
    /// Set once an id is not an integer. From then on, `sources` and `destinations` hold the
    /// numbers of these names.
    names: Option<Names>,
    weights: Option<ChunkedList<f64>>,
    times: Option<TimeList>,
    types: Option<(Integers, Names)>,
    num_nodes: Option<usize>,
    spelling: Spelling,
    pub checks: DeferredChecks,
}

impl EdgeList {
    pub fn new(columns: &Columns, options: &ReadOptions) -> Self {
        Self {
            names: options.named_ids.then(Names::default),
            weights: columns.weight.map(|_| ChunkedList::default()),
            times: columns.time.map(|_| TimeList::default()),
            types: columns.edge_type.map(|_| Default::default()),
            num_nodes: options.num_nodes,
            spelling: options.spelling,
            ..Self::default()
        }
    }

    pub fn len(&self) -> usize {
        self.sources.len()
    }

    /// Moves `rows` to the end of the list.
    pub fn append(&mut self, rows: &mut Rows) -> Result<()> {
        limits::listed_edges(self.len() + rows.len())?;
        match (rows.sources.integers(), rows.destinations.integers()) {
            (Some(sources), Some(destinations)) if self.names.is_none() => {
                self.extend_sources(sources)?;
                self.extend_destinations(destinations)?;
            }
            _ => self.append_named(&mut rows.sources, &mut rows.destinations)?,
        }
        if let Some(weights) = &mut self.weights {
            weights.extend(&rows.weights, |weight| weight)?;
        }
        if let Some(times) = &mut self.times {
            times.append(&rows.times)?;
        }
        if let Some((types, names)) = &mut self.types {
            types.extend(&names.numbers(rows.types.names())?)?;
        }
        self.checks.merge(std::mem::take(&mut rows.checks));
        rows.clear();
        Ok(())
    }

    /// Appends sources alone, for a file that has all its sources before its destinations.
    pub fn extend_sources(&mut self, ids: &[i64]) -> Result<()> {
        self.sources.extend(ids)
    }

    pub fn extend_destinations(&mut self, ids: &[i64]) -> Result<()> {
        self.destinations.extend(ids)
    }

    fn append_named(&mut self, sources: &mut IdColumn, destinations: &mut IdColumn) -> Result<()> {
        let Some(names) = &mut self.names else {
            self.name_earlier_edges()?;
            return self.append_named(sources, destinations);
        };
        let ends = sources.names().zip(destinations.names());
        let numbers = names.numbers(ends.flat_map(<[_; 2]>::from))?;
        self.extend_sources(&column_of_pairs(&numbers, 0))?;
        self.extend_destinations(&column_of_pairs(&numbers, 1))
    }

    /// Numbers the integers so far as if they had been names from the start.
    fn name_earlier_edges(&mut self) -> Result<()> {
        let sources = std::mem::take(&mut self.sources);
        let destinations = std::mem::take(&mut self.destinations);
        self.names = Some(Names::default());
        let mut rows = Rows::default();
        for (source, destination) in sources.iter().zip(destinations.iter()) {
            rows.sources.push_integer(source);
            rows.destinations.push_integer(destination);
            if rows.len() == 1 << 16 {
                self.append_named(&mut rows.sources, &mut rows.destinations)?;
                rows.clear();
            }
        }
        self.append_named(&mut rows.sources, &mut rows.destinations)
    }

    /// Runs the deferred checks, numbers the nodes and returns the graph.
    pub fn finish(self) -> Result<GraphArrays> {
        let (mut sources, mut destinations) = (self.sources, self.destinations);
        let range = sources.range().join(destinations.range());
        self.checks.check_values()?;
        self.checks.check_negative_ids(range.least, self.spelling)?;
        self.checks
            .check_counts(&sources, &destinations, self.names.is_some())?;
        let (num_nodes, id_table) = if let Some(names) = self.names {
            self.checks
                .check_names(&names, &sources, &destinations, self.spelling)?;
            (names.len(), Some(names.into_table()?))
        } else if let Some(num_nodes) = self.num_nodes {
            (num_nodes, None)
        } else if range.least >= 0 && range.end() <= limits::plain_ids(sources.len()) {
            (range.end() as usize, None)
        } else {
            let sorted = SortedIds::of(sources.iter().chain(destinations.values()));
            sources = sources.map(|id| sorted.number(id))?;
            destinations = destinations.map(|id| sorted.number(id))?;
            let table = sorted.into_table();
            (table.len(), Some(table))
        };
        limits::nodes(num_nodes)?;
        let destinations = destinations.finish(num_nodes)?;
        let weights = self.weights.map(ChunkedList::finish).transpose()?;
        Ok(GraphArrays {
            num_nodes,
            inferred_count: self.num_nodes.is_none() && id_table.is_none(),
            undirected: false,
            sources: sources.finish(num_nodes)?,
            destinations,
            weights: weights.map(Reals::F64),
            times: self.times.map(TimeList::finish).transpose()?,
            edge_types: self.types.map(edge_types).transpose()?,
            id_table,
        })
    }
}

/// The first or the second of every two ids.
pub fn column_of_pairs(ids: &[i64], column: usize) -> Vec<i64> {
    ids.as_chunks::<2>()
        .0
        .iter()
        .map(|pair| pair[column])
        .collect()
}

/// Numbers the edge types. The file's own numbers are kept only if they leave few gaps, because
/// every type, even an unused one, costs memory for every node.
fn edge_types((types, names): (Integers, Names)) -> Result<EdgeTypes> {
    let limit = limits::plain_types(names.len());
    let plain = names.iter().map(|name| match plain_id(name) {
        Some((number, [])) if number < limit => Some(number as i64),
        _ => None,
    });
    let (types, names): (_, Option<IdTable>) = match plain.collect::<Option<Vec<_>>>() {
        Some(numbers) => (types.map(|number| numbers[number as usize])?, None),
        None => (types, Some(names.into_table()?)),
    };
    let count = types.range().end().max(1) as usize;
    let types = types.finish(count)?.into_buffer()?;
    Ok(EdgeTypes {
        types,
        count,
        names,
    })
}
