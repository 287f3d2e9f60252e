//! Turns a file's rows into a graph. Every format fills [`Rows`], a block at a time, and an
//! [`EdgeList`] joins the blocks and numbers the nodes, so that all formats follow the same rules.

mod attributes;
mod bipartite;
mod columns;
mod deferred_checks;
mod id_cell;
mod lists;
mod numbering;
mod reverse;
mod rows;
mod value;
mod values;

use graph_core::Result;
use graph_core::parts::PLAIN;

pub use attributes::Attributes;
pub use bipartite::{SIDES, as_matrix, split};
pub use columns::{Columns, position_of};
pub use deferred_checks::{DeferredChecks, MAX_STRAY_NAMES};
pub use id_cell::{IdCell, is_failed_formula, looks_numeric, marks_a_missing_value, plain_id};
use lists::DestinationList;
pub use lists::Integers;
pub use numbering::Names;
use numbering::SortedIds;
pub use reverse::add_twins;
pub use rows::{IdColumn, Rows};
pub use value::{BATCH_ROWS, Place, Sink, Value, Visit};
pub use values::{Decimals, EXACT_IN_F64, Time, TimeList, exactly, is_date, parse_number};

use crate::{Edges, GraphArrays, Nodes, OptionName, ReadOptions, limits};

/// Applies the options that work alike in every format.
pub fn apply_options(mut graph: GraphArrays, options: &ReadOptions) -> Result<GraphArrays> {
    if options.bipartite() && graph.node_types.len() == 1 {
        split(&mut graph, SIDES, options)?;
    }
    if graph.reading.may_be_bipartite && graph.node_types.len() == 1 {
        graph.reading.details.push(format!(
            "both columns share one set of ids: if they are different things, such as users and \
             items, add {}",
            options.spelling.on(OptionName::Bipartite)
        ));
    }
    if options.undirected {
        reverse::make_undirected(&mut graph, &options.storage)?;
    }
    Ok(graph.with_first_edges())
}

/// The edges that have been read so far.
pub struct EdgeList<'a> {
    sources: Integers,
    destinations: DestinationList,
    /// Ids that the file lists as nodes, whether or not they have edges.
    declared: Integers,
    /// Set once an id is not an integer. From then on, the lists hold the numbers of these names.
    names: Option<Names>,
    attributes: Attributes,
    options: &'a ReadOptions,
    pub checks: DeferredChecks,
}

impl<'a> EdgeList<'a> {
    pub fn new(columns: &Columns, options: &'a ReadOptions) -> Self {
        let storage = &options.storage;
        Self {
            sources: Integers::new(storage),
            destinations: DestinationList::new(storage),
            declared: Integers::new(storage),
            names: options.named_ids.then(Names::default),
            attributes: Attributes::new(columns, storage),
            options,
            checks: DeferredChecks::default(),
        }
    }

    pub fn len(&self) -> usize {
        self.sources.len()
    }

    /// Moves `rows` to the end of the list.
    pub fn append(&mut self, rows: &mut Rows) -> Result<()> {
        self.options
            .storage
            .ensure_edges_fit(self.len() + rows.len())?;
        match (rows.sources.integers(), rows.destinations.integers()) {
            (Some(sources), Some(destinations)) if self.names.is_none() => {
                self.extend_sources(sources)?;
                self.extend_destinations(destinations)?;
            }
            _ => self.append_named(&mut rows.sources, &mut rows.destinations)?,
        }
        self.attributes.append(rows)?;
        self.checks.merge(std::mem::take(&mut rows.checks));
        rows.clear();
        Ok(())
    }

    /// Moves the sources of `rows` to the declared nodes.
    pub fn declare(&mut self, rows: &mut Rows) -> Result<()> {
        if self.names.is_none() && rows.sources.integers().is_none() {
            self.name_earlier_edges()?;
        }
        match &mut self.names {
            Some(names) => self
                .declared
                .extend(&names.numbers(rows.sources.names())?)?,
            None => self
                .declared
                .extend(rows.sources.integers().unwrap_or_default())?,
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
        let storage = &self.options.storage;
        let sources = std::mem::replace(&mut self.sources, Integers::new(storage));
        let declared = std::mem::replace(&mut self.declared, Integers::new(storage));
        let destinations = std::mem::replace(&mut self.destinations, DestinationList::new(storage));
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
        self.append_named(&mut rows.sources, &mut rows.destinations)?;
        declared.iter().try_for_each(|id| {
            let mut node = Rows::default();
            node.sources.push_integer(id);
            self.declare(&mut node)
        })
    }

    /// Runs the deferred checks, numbers the nodes and returns the graph.
    pub fn finish(self) -> Result<GraphArrays> {
        let num_nodes = self.options.num_nodes;
        self.finish_with(num_nodes)
    }

    /// As [`Self::finish`], for a file that shows its number of nodes only at its end.
    pub fn finish_with(self, num_nodes: Option<usize>) -> Result<GraphArrays> {
        let (mut sources, mut destinations) = (self.sources, self.destinations);
        let ReadOptions {
            spelling, storage, ..
        } = self.options;
        let range = (sources.range().join(destinations.range())).join(self.declared.range());
        self.checks.check_layout(&sources, self.names.is_some())?;
        self.checks.check_values()?;
        if !(self.options.known_nodes.values()).any(crate::KnownIds::has_negative) {
            self.checks.check_negative_ids(range.least, *spelling)?;
        }
        (self.checks).check_counts(&sources, &destinations, self.names.is_some())?;
        let nodes = if let Some(names) = self.names {
            (self.checks).check_names(&names, &sources, &destinations, *spelling)?;
            Nodes::listed(PLAIN.0, names.into_table()?)
        } else if let Some(num_nodes) = num_nodes {
            Nodes::new(num_nodes)
        } else if range.least >= 0
            && range.end() <= limits::plain_ids(sources.len() + self.declared.len())
        {
            Nodes {
                inferred_count: self.declared.len() == 0
                    || self.declared.len() as u64 != range.end(),
                ..Nodes::new(range.end() as usize)
            }
        } else {
            let ids = sources.iter().chain(destinations.values());
            let sorted = SortedIds::of(ids.chain(self.declared.iter()))?;
            sources = sources.map(|id| sorted.number(id))?;
            destinations = destinations.map(|id| sorted.number(id))?;
            Nodes::listed(PLAIN.0, sorted.into_table())
        };
        storage.ensure_nodes_fit(nodes.count)?;
        let destinations = destinations.finish(nodes.count)?;
        let edges = Edges::new(sources.finish(nodes.count)?, destinations);
        Ok(GraphArrays::plain(nodes, self.attributes.attach_to(edges)?))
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
