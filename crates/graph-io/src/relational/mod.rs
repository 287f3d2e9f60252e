//! Builds a graph from several tables, as a short description says.

mod description;
mod edges;
mod features;
mod nodes;

use std::borrow::Cow;
use std::collections::HashMap;
use std::io::Read;
use std::path::{Path, PathBuf};

use graph_core::parts::TimeValues;
use graph_core::{Result, ensure, error};

pub use crate::edges::{BATCH_ROWS, Place, Sink, Value, Visit, position_of};
use crate::edges::{DeferredChecks, IdCell, MAX_STRAY_NAMES, Names, exactly};
use crate::errors::{in_file, io_error, quoted};
use crate::input::{ByteCounter, Input};
use crate::lines::MAX_LINE_BYTES;
use crate::parquet::{Header, Scan, list_parts};
use crate::storage::values;
use crate::{
    GraphArrays, IdTable, Nodes, OptionName, ReadOptions, Reading, Spelling, limits, text,
};
use description::Description;
pub(crate) use features::FeatureList;

/// A table that is in memory already, such as a data frame.
pub trait Table: Send + Sync {
    /// Passes the cells of the columns with these names to `sink`.
    fn scan(&self, columns: &[&str], sink: &mut dyn Sink) -> Result<()>;
}

/// Tables by the name that a description and messages give them.
pub type Tables = HashMap<String, std::sync::Arc<dyn Table>>;

/// Reads a description in TOML, whose paths start at its own folder.
pub(crate) fn read_file(path: &Path, options: &ReadOptions) -> Result<GraphArrays> {
    in_file(path, || {
        let (mut text, counter) = (String::new(), ByteCounter::default());
        if let Input::Text(reader) = Input::open(path, &counter)? {
            reader
                .take(MAX_LINE_BYTES as u64)
                .read_to_string(&mut text)
                .map_err(io_error)?;
        }
        let description = toml::from_str(&text)
            .map_err(|cause| error!(Format, "{}", cause.to_string().trim_end()))?;
        read(
            &description,
            path.parent().unwrap_or(path),
            &Tables::new(),
            options,
        )
    })
}

/// Reads a description in JSON. A table that is not among the `given` ones is a path.
pub fn read_json(description: &str, given: &Tables, options: &ReadOptions) -> Result<GraphArrays> {
    let mut json = serde_json::Deserializer::from_str(description);
    let description = serde_path_to_error::deserialize(&mut json).map_err(|cause| {
        // The caller wrote no JSON, so the error names the key and not a line.
        let cause = cause.to_string();
        error!(
            BadOption,
            "{}",
            cause.rsplit_once(" at line ").map_or(&cause[..], |it| it.0)
        )
    })?;
    crate::edges::apply_options(read(&description, Path::new(""), given, options)?, options)
}

/// A node type while the edges are read.
enum NodeType {
    /// One with a table, and the ids that edges have named and that only the store has.
    Listed(Nodes, Names),
    /// One without a table: its name, and the ids that edges have named so far.
    Open(String, Names),
}

struct Reader<'a> {
    folder: &'a Path,
    given: &'a Tables,
    options: &'a ReadOptions,
    /// The options under which messages about a cell offer no other columns.
    cell_options: &'a ReadOptions,
    counter: ByteCounter,
    /// The first time that is a number and the first that is a date, in any table.
    times: DeferredChecks,
    reading: Reading,
}

fn read(
    description: &Description,
    folder: &Path,
    given: &Tables,
    options: &ReadOptions,
) -> Result<GraphArrays> {
    let allowed = [
        OptionName::DropUnknown,
        OptionName::NamedIds,
        OptionName::Separator,
    ];
    options.allow_only(&allowed, "a description of tables")?;
    ensure!(
        options.num_nodes.is_none(),
        BadOption,
        "{} does not apply to a description of tables",
        options.spelling.name(OptionName::NumNodes)
    );
    ensure!(
        !options.weighted() || description.edges.values().any(|it| it.weight.is_some()),
        BadOption,
        "weights were asked for, but no relation has a weight column"
    );
    let all_ends = description.check()?;
    let tables = description
        .nodes
        .values()
        .filter_map(|it| it.table.as_deref());
    let paths = Vec::from_iter(
        tables
            .chain(all_ends.iter().map(|it| it.table))
            .map(|it| folder.join(it)),
    );
    let cell_options = &ReadOptions {
        spelling: Spelling::Fixed,
        ..options.clone()
    };
    let mut reader = Reader {
        folder,
        given,
        options,
        cell_options,
        counter: ByteCounter::new(&options.progress, &paths),
        times: DeferredChecks::default(),
        reading: Reading::default(),
    };
    let mut node_types = Vec::new();
    for (name, nodes) in &description.nodes {
        node_types.push(match nodes.table.as_deref().zip(nodes.id.as_deref()) {
            Some(place) => NodeType::Listed(
                reader.read_nodes(name, place.into(), nodes)?,
                Names::default(),
            ),
            None => NodeType::Open(name.clone(), Names::default()),
        });
    }
    let mut relations = Vec::new();
    for ((name, edges), ends) in description.edges.iter().zip(&all_ends) {
        relations.push(reader.read_edges(name, ends, edges, &mut node_types)?);
        let ([src, dst], table) = (ends.columns, reader.shown(ends.table));
        reader
            .reading
            .details
            .push(format!("{name:?} goes from {src:?} to {dst:?} in {table}"));
    }
    reader.counter.finish()?;
    let (mut numbered, mut graph_nodes) = (Vec::new(), Vec::new());
    for node_type in node_types {
        let (nodes, numbers) = match node_type {
            NodeType::Listed(nodes, known) => (followed_by(nodes, known)?, None),
            NodeType::Open(name, ids) => named_by_edges(&name, ids, options)
                .map_err(|it| it.at(format_args!("nodes.{name}")))?,
        };
        numbered.push((nodes.count, numbers));
        graph_nodes.push(nodes);
    }
    let mut graph = GraphArrays {
        node_types: graph_nodes,
        relations: relations
            .into_iter()
            .map(|it| it.finish(&numbered))
            .collect::<Result<_>>()?,
        reading: reader.reading,
    };
    give_times_one_type(&mut graph, options)?;
    Ok(graph.read_as("a description of tables"))
}

/// Numbers a node type's ids, unless some look like damage among numbers, as they would in an edge list.
fn ordered(ids: Names, options: &ReadOptions) -> Result<(IdTable, Option<Vec<u64>>)> {
    if options.named_ids {
        return Ok((ids.into_table()?, None));
    }
    let others = || {
        let kinds = ids.iter().map(|id| (id, IdCell::of(id)));
        kinds.filter(|(_, kind)| !kind.is_integer() && *kind != IdCell::Digits)
    };
    let count = others().count();
    let are_stray =
        count <= MAX_STRAY_NAMES && 2 * count < ids.len() || others().all(|it| it.1.is_number());
    if let Some((id, kind)) = others().find(|it| are_stray || it.1 == IdCell::FailedFormula) {
        return Err(error!(
            Format,
            "the id {} {}, and may be damaged. Correct it, or add {} to take every id as it is written",
            quoted(id),
            kind.why_no_number(),
            options.spelling.on(OptionName::NamedIds)
        ));
    }
    ids.into_ordered()
}

/// Lists the `known` nodes of a store after those of a table. They have no times or features.
fn followed_by(mut nodes: Nodes, known: Names) -> Result<Nodes> {
    if let Some(table) = nodes.id_table.as_mut().filter(|_| known.len() > 0) {
        *table = table.append(&known.into_table_in_order()?)?;
        nodes.count = table.len();
    }
    Ok(nodes)
}

/// The nodes of a type that has no table, and the new number of each if any has changed.
fn named_by_edges(
    name: &str,
    ids: Names,
    options: &ReadOptions,
) -> Result<(Nodes, Option<Vec<u64>>)> {
    let (ids, numbers) = ordered(ids, options)?;
    let least = ids.integers().and_then(|it| it.host().first().copied());
    if let Some(id) = least.filter(|&id| id < 0 && limits::may_mark_a_missing_value(id)) {
        return Err(error!(
            OutOfRange,
            "the id {id} is negative, which may mark a missing value. If it is an id, give the nodes a table"
        ));
    }
    Ok((Nodes::listed(name, ids), numbers))
}

/// Makes all times floats if any table has a time with a fraction.
fn give_times_one_type(graph: &mut GraphArrays, options: &ReadOptions) -> Result<()> {
    let of_nodes = graph.node_types.iter_mut().flat_map(|it| &mut it.times);
    let mut all =
        Vec::from_iter(of_nodes.chain(graph.relations.iter_mut().flat_map(|it| &mut it.times)));
    if all
        .iter()
        .all(|times| matches!(times, TimeValues::Whole(_)))
    {
        return Ok(());
    }
    for times in &mut all {
        if let TimeValues::Whole(whole) = times {
            values(whole.host()).try_for_each(|time| exactly(time).map(drop))?;
            let real = options
                .storage
                .collect(whole.len(), values(whole.host()).map(|it| it as f64));
            **times = TimeValues::Real(real?);
        }
    }
    Ok(())
}

impl Reader<'_> {
    fn path(&self, table: &str) -> PathBuf {
        self.folder.join(table)
    }

    /// How messages name a table.
    fn shown(&self, table: &str) -> String {
        self.path(table).display().to_string()
    }

    fn scan(&self, table: &str, columns: &[&str], sink: &mut dyn Sink) -> Result<()> {
        let path = &self.path(table);
        if let Some(given) = self.given.get(table) {
            return in_file(path, || given.scan(columns, sink));
        }
        if !path.is_dir() {
            return self.scan_file(path, columns, sink);
        }
        // Spark writes an empty file for a part without rows.
        let mut parts = list_parts(path)?
            .into_iter()
            .filter(|it| it.metadata().is_ok_and(|it| it.len() > 0));
        parts.try_for_each(|part| self.scan_file(&part, columns, sink))
    }

    fn scan_file(&self, path: &Path, columns: &[&str], sink: &mut dyn Sink) -> Result<()> {
        let (counter, storage) = (&self.counter, &self.options.storage);
        let choose = &mut |header: &Header| {
            columns
                .iter()
                .map(|it| position_of(it, &header.names))
                .collect()
        };
        in_file(path, || match Input::open(path, counter)? {
            Input::Text(reader) => text::scan_by_name(reader, columns, self.options, sink),
            Input::Parquet(file) => Scan {
                choose,
                sink,
                counter,
                storage,
            }
            .file(file),
            _ => Err(error!(
                Format,
                "a table must be text, such as CSV, or Parquet"
            )),
        })
    }

    /// Runs the checks of one table's values, and fails if its times cannot be compared with earlier ones.
    fn check_times(&mut self, table: &str, checks: DeferredChecks) -> Result<()> {
        let table = self.shown(table);
        checks.check_values().map_err(|error| error.at(&table))?;
        for (first, own) in self
            .times
            .numbers_and_dates
            .iter_mut()
            .zip(checks.numbers_and_dates)
        {
            *first = first
                .take()
                .or(own.map(|place| format!("{table}: {place}")));
        }
        self.times.check_values()
    }
}

/// An id in a table.
#[derive(Clone, Copy)]
enum Key<'a> {
    Integer(i64),
    Text(&'a [u8]),
}

impl<'a> Key<'a> {
    /// The id in a cell, or `None` if it is empty.
    fn of(value: Value<'a>) -> Result<Option<Self>> {
        match value.whole() {
            Value::Null | Value::Text([]) => Ok(None),
            Value::Float(id, _) if id.is_nan() => Ok(None),
            Value::Integer(id) => Ok(Some(Self::Integer(id))),
            Value::Text(id) => Ok(Some(Self::Text(id))),
            other => Err(error!(Format, "the id is {}", other.kind())),
        }
    }

    /// The integer that text such as `3.0` stands for, unless ids are to be taken as they are written.
    fn canonical(self, options: &ReadOptions) -> Self {
        match self {
            Self::Text(id)
                if !options.named_ids
                    && let IdCell::Respelled(id) = IdCell::of(id) =>
            {
                Self::Integer(id)
            }
            _ => self,
        }
    }

    fn spelling(self) -> Cow<'a, [u8]> {
        match self {
            Self::Integer(id) => id.to_string().into_bytes().into(),
            Self::Text(id) => id.into(),
        }
    }
}
