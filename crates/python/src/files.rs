//! Graph files, stores and their id tables.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::mpsc::channel;

use graph_core::{check, host};
use graph_sampling::Cpu;
use graph_sampling::io::{self, GraphFile, GraphReader, Spelling, StoreWriter};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyCapsule};

use crate::array::Array;
use crate::arrow::ArrowTable;
use crate::backend::{Backend, on_backend};
use crate::call::{LONG, ProgressRelay, exception, run};
use crate::graph::Graph;
use crate::matrix::on_width;
use crate::transport::Transport;

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct ReadOptions {
    weighted: Option<bool>,
    header: Option<bool>,
    skip_rows: usize,
    columns: Option<Vec<String>>,
    separator: Option<String>,
    format: Option<String>,
    bipartite: Option<bool>,
    drop_unknown: bool,
    named_ids: bool,
    undirected: bool,
    num_nodes: Option<usize>,
    mmap: bool,
}

impl ReadOptions {
    fn reader(self) -> graph_sampling::Result<GraphReader> {
        let mut reader = GraphReader::new()
            .spelling(Spelling::Keyword)
            .skip_rows(self.skip_rows)
            .named_ids(self.named_ids)
            .undirected(self.undirected)
            .drop_unknown(self.drop_unknown)
            .mmap(self.mmap);
        if let Some(weighted) = self.weighted {
            reader = reader.weighted(weighted);
        }
        if let Some(header) = self.header {
            reader = reader.header(header);
        }
        if let Some(num_nodes) = self.num_nodes {
            reader = reader.num_nodes(num_nodes);
        }
        if let Some(columns) = self.columns {
            reader = reader.column_entries(&columns)?;
        }
        if let Some(separator) = self.separator {
            reader = reader.separator(&separator);
        }
        if let Some(format) = self.format {
            reader = reader.format(format.parse()?);
        }
        if let Some(bipartite) = self.bipartite {
            reader = reader.bipartite(bipartite);
        }
        Ok(reader)
    }
}

/// The id tables by node type, and the names of edge types by relation.
type Tables = (Vec<(String, IdTable)>, Vec<(String, IdTable)>);

/// What a graph is read from.
#[derive(FromPyObject)]
pub enum Origin<'py> {
    /// A description in JSON, and Arrow streams by the names that it has for them.
    Tables(String, Vec<(String, Bound<'py, PyCapsule>)>),
    File(PathBuf),
    /// A store, the ranks that share it, and the size of the cache of their feature rows.
    Shard(PathBuf, Transport, usize),
}

/// Reads a graph, its id tables and the notes for the user. If `wide` is `None`, node ids keep the width that needs no
/// copy.
#[pyfunction]
pub fn read_graph(
    py: Python<'_>,
    origin: Origin<'_>,
    options: &Bound<'_, PyAny>,
    backend: Backend,
    wide: Option<bool>,
    progress: Option<Py<PyAny>>,
) -> PyResult<(Graph, Tables, Vec<String>)> {
    let relay = ProgressRelay::default();
    let reader = options.extract::<ReadOptions>()?.reader();
    let reader = reader.map_err(exception)?.progress(relay.reporter());
    let mut shard = None;
    let read: Box<dyn FnOnce() -> _ + Send> = match origin {
        Origin::Shard(path, transport, cache_bytes) => {
            shard = Some((Arc::new(transport), cache_bytes));
            Box::new(move || reader.for_a_shard().read(path))
        }
        Origin::File(path) => Box::new(move || reader.read(path)),
        Origin::Tables(description, streams) => {
            let take =
                |(name, stream): (String, _)| ArrowTable::take(&stream, &name).map(|it| (name, it));
            let given = streams.into_iter().map(take).collect::<PyResult<_>>()?;
            Box::new(move || reader.read_tables(&description, &given))
        }
    };
    relay.run(py, progress, move || {
        let file = read()?;
        let is_large = check::fits_id::<i32>("nodes", file.num_nodes()).is_err();
        let wide = wide.unwrap_or(file.id_bits() == 64 || is_large);
        let graph = on_width!(wide, I => on_backend!(backend, backend => {
            Graph::from(match shard {
                Some((transport, bytes)) => file.clone().into_shard::<_, I>(backend, transport, bytes),
                None => file.clone().into_graph(backend),
            }?)
        }));
        let (node_types, relations) = graph.names();
        let found =
            |names: Vec<String>, of: for<'f> fn(&'f GraphFile, &str) -> Option<&'f io::IdTable>| {
                let named = |name: String| Some((name.clone(), IdTable(of(&file, &name)?.clone())));
                names.into_iter().filter_map(named).collect()
            };
        let tables = (
            found(node_types, GraphFile::id_table_of),
            found(relations, GraphFile::edge_type_names_of),
        );
        Ok((graph, tables, file.reading().notes.clone()))
    })
}

#[pyfunction]
pub fn write_store(
    py: Python<'_>,
    path: PathBuf,
    graph: Graph,
    tables: Tables,
    force: bool,
    progress: Option<Py<PyAny>>,
) -> PyResult<u64> {
    let relay = ProgressRelay::default();
    let mut writer = StoreWriter::new(path)
        .spelling(Spelling::Keyword)
        .force(force);
    for (node_type, IdTable(table)) in &tables.0 {
        writer = writer.id_table(node_type, table);
    }
    for (relation, IdTable(names)) in &tables.1 {
        writer = writer.edge_type_names(relation, names);
    }
    let writer = writer.progress(relay.reporter());
    let (running, ended) = channel::<()>();
    let written = relay.run(py, progress, move || {
        let _until_the_job_ends = running;
        graph.write(&writer)
    });
    // After Ctrl-C the process may exit, so the writer must have removed its partial store by then.
    let _always_an_error = py.detach(move || ended.recv());
    written
}

/// Whether the store has checksums. It fails unless the store is whole.
#[pyfunction]
pub fn verify_store(py: Python<'_>, path: PathBuf, progress: Option<Py<PyAny>>) -> PyResult<bool> {
    let relay = ProgressRelay::default();
    let reader = GraphReader::new().progress(relay.reporter());
    relay.run(py, progress, move || {
        Ok(reader.verify(path, &Cpu::new())?.has_checksums)
    })
}

#[pyfunction]
pub fn read_seeds(
    py: Python<'_>,
    path: PathBuf,
    num_nodes: usize,
    table: Option<IdTable>,
) -> PyResult<Array> {
    run(py, LONG, move || {
        let table = table.map(|IdTable(table)| table);
        let seeds = io::read_seeds::<i64>(path, num_nodes, table.as_ref())?;
        Ok(Array::new(&seeds))
    })
}

#[pyclass(frozen, from_py_object, module = "graph_sampling._native")]
#[derive(Clone)]
pub struct IdTable(io::IdTable);

/// A list of ids from Python: integers, or names as bytes.
#[derive(FromPyObject)]
enum Ids {
    Integers(Array),
    Names(Vec<Vec<u8>>),
}

impl Ids {
    fn len(&self) -> usize {
        match self {
            Self::Integers(ids) => ids.len(),
            Self::Names(names) => names.len(),
        }
    }
}

#[pymethods]
impl IdTable {
    #[new]
    fn new(py: Python<'_>, ids: Ids) -> PyResult<Self> {
        run(py, ids.len(), move || match ids {
            Ids::Integers(ids) => io::IdTable::from_integers(ids.trusted()?).map(Self),
            Ids::Names(names) => io::IdTable::from_names(names).map(Self),
        })
    }

    fn __len__(&self) -> usize {
        self.0.len()
    }

    fn append(&self, py: Python<'_>, more: Self) -> PyResult<Self> {
        let table = self.0.clone();
        run(py, table.len() + more.0.len(), move || {
            table.append(&more.0).map(Self)
        })
    }

    /// The ids, if they are integers. The array shares the table's memory, which may be mapped.
    fn integers(&self) -> Option<Array> {
        self.0.integers().map(Array::new)
    }

    /// The name of node `number`, or `None` if the ids are integers or `number` is out of range.
    fn name<'py>(&self, py: Python<'py>, number: usize) -> Option<Bound<'py, PyBytes>> {
        let (bytes, offsets) = self.0.name_arrays()?;
        let &[start, end] = offsets.as_slice()?.get(number..)?.first_chunk()?;
        Some(PyBytes::new(
            py,
            &bytes.as_slice()?[start as usize..end as usize],
        ))
    }

    /// Each id's number, or -1 if it is not listed.
    fn find(&self, py: Python<'_>, ids: Ids) -> PyResult<Array> {
        let table = self.0.clone();
        // The first lookup builds an index of the whole table.
        let unindexed = if table.has_index() { 0 } else { table.len() };
        run(py, ids.len().max(unindexed), move || {
            table.prepare_lookups()?;
            let signed = |number: Option<usize>| number.map_or(-1, |number| number as i64);
            let numbers: Vec<_> = match ids {
                Ids::Names(names) => {
                    host::collect(names.iter().map(|name| signed(table.find(name))))?
                }
                Ids::Integers(ids) => {
                    let ids = ids.trusted::<i64>()?;
                    let ids = ids.to_host()?;
                    host::collect(ids.iter().map(|&id| signed(table.find_integer(id))))?
                }
            };
            Ok(Array::new(&numbers.into()))
        })
    }
}
