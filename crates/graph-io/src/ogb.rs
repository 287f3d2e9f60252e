//! The raw folders of the Open Graph Benchmark's data sets for node and link prediction.
//!
//! Feature tables get the names that OGB gives them for PyTorch Geometric: `x`, `edge_attr`, `y`,
//! and for a further file its own, such as `node_year`.

use std::fs;
use std::path::{Path, PathBuf};

use graph_core::parts::NamedFeatures;
use graph_core::{Features, Result, ensure, error};

use crate::edges::{Place, Sink, Value};
use crate::errors::{in_file, io_error, quoted};
use crate::input::{ByteCounter, Input, open_counted};
use crate::numpy::{Archive, read_edge_index};
use crate::relational::FeatureList;
use crate::{Edges, GraphArrays, Nodes, ReadOptions, TextFormat, text};

const COUNTS: &str = "num-node-list.csv.gz";
const TYPED_COUNTS: &str = "num-node-dict.csv.gz";
const ARCHIVE: &str = "data.npz";

/// The raw folder, if `path` is one or is the data set's folder that holds it.
pub fn raw_folder(path: &Path) -> Option<PathBuf> {
    let is_raw = |raw: &PathBuf| {
        [COUNTS, TYPED_COUNTS, ARCHIVE]
            .iter()
            .any(|it| raw.join(it).exists())
    };
    [path.to_owned(), path.join("raw")].into_iter().find(is_raw)
}

pub fn read(raw: &Path, options: &ReadOptions) -> Result<GraphArrays> {
    in_file(raw, || {
        options.allow_only(&[], "an OGB data set")?;
        ensure!(
            options.num_nodes.is_none() && !options.weighted(),
            BadOption,
            "an OGB data set gives its own number of nodes, and its edges have features but no weights"
        );
        Ok(())
    })?;
    let counter = ByteCounter::new(&options.progress, &[raw]);
    let folder = Folder {
        raw,
        options,
        counter,
    };
    let graph = if raw.join(TYPED_COUNTS).exists() {
        folder.read_typed()?
    } else if raw.join(COUNTS).exists() {
        folder.read_plain()?
    } else {
        folder.read_archives()?
    };
    folder.counter.finish()?;
    Ok(graph.read_as("an OGB data set, with its edges in the directions that it lists"))
}

struct Folder<'a> {
    raw: &'a Path,
    options: &'a ReadOptions,
    counter: ByteCounter,
}

/// The name of the feature table in a file or an array, if it is about a `kind`: "node" or "edge".
fn table_name<'a>(stem: &'a str, kind: &str) -> Option<&'a str> {
    match (kind, stem.strip_prefix(kind)?) {
        ("node", "-feat" | "_feat") => Some("x"),
        ("node", "-label" | "_label") => Some("y"),
        (_, "-feat" | "_feat") => Some("edge_attr"),
        (_, "_index") => None,
        (_, rest) => rest.starts_with('_').then_some(stem),
    }
}

fn one_graph<T>(counts: &[T]) -> Result<&T> {
    match counts {
        [count] => Ok(count),
        _ => Err(error!(
            Format,
            "there are {} graphs, but only data sets of one graph, for node and link prediction, are read",
            counts.len()
        )),
    }
}

fn count(cell: &[u8]) -> Result<usize> {
    let count = str::from_utf8(cell).ok().and_then(|it| it.parse().ok());
    count.ok_or_else(|| error!(Format, "{} is not a count", quoted(cell)))
}

fn ensure_rows(table: &Features, count: usize, kind: &str) -> Result<()> {
    let rows = table.num_rows();
    ensure!(
        rows == count,
        Shape,
        "there are {rows} rows for {count} {kind}s"
    );
    Ok(())
}

impl Folder<'_> {
    fn read_plain(&self) -> Result<GraphArrays> {
        let num_nodes = self.single_count(&self.raw.join(COUNTS))?;
        let nodes = Nodes {
            features: self.tables(self.raw, "node", num_nodes)?,
            ..Nodes::new(num_nodes)
        };
        Ok(GraphArrays::plain(nodes, self.edges(self.raw, num_nodes)?))
    }

    fn read_typed(&self) -> Result<GraphArrays> {
        let path = self.raw.join(TYPED_COUNTS);
        let (rows, mut node_types) = (self.cells(&path)?, Vec::<Nodes>::new());
        let counts = in_file(&path, || one_graph(rows.get(1..).unwrap_or_default()))?;
        for (name, cell) in rows[0].iter().zip(counts) {
            let mut nodes = Nodes::named(name, in_file(&path, || count(cell.as_bytes()))?);
            for folder in ["node-feat", "node-label"].map(|it| self.raw.join(it).join(name)) {
                if folder.is_dir() {
                    nodes
                        .features
                        .extend(self.tables(&folder, "node", nodes.count)?);
                }
            }
            node_types.push(nodes);
        }
        let path = self.raw.join("triplet-type-list.csv.gz");
        let (triples, mut relations) = (self.cells(&path)?, Vec::new());
        for triple in &triples {
            let position = |name: &str| node_types.iter().position(|it| *it.name == *name);
            let ends = match &triple[..] {
                [src, _, dst] => position(&src[..]).zip(position(&dst[..])),
                _ => None,
            };
            let ends: [_; 2] = in_file(&path, || {
                ends.ok_or_else(|| error!(Format, "{triple:?} does not join two of the node types"))
            })?
            .into();
            let (full_name, counts) = (triple.join("___"), ends.map(|end| node_types[end].count));
            let folder = self.raw.join("relations").join(&full_name);
            let mut edges = self.edges(&folder, counts[0].max(counts[1]))?;
            in_file(&folder, || edges.join(ends, counts))?;
            let is_unique = triples.iter().filter(|it| it[1] == triple[1]).count() == 1;
            edges.name = if is_unique { &triple[1] } else { &full_name }
                .as_str()
                .into();
            relations.push(edges);
        }
        in_file(&path, || {
            ensure!(!relations.is_empty(), Format, "there is no relation");
            Ok(GraphArrays {
                node_types,
                relations,
                reading: Default::default(),
            })
        })
    }

    fn read_archives(&self) -> Result<GraphArrays> {
        let path = self.raw.join(ARCHIVE);
        let mut graph = in_file(&path, || {
            let mut archive = Archive::open(open_counted(&path, &self.counter)?)?;
            let counts = archive.read("num_nodes_list.npy", |array| {
                array.read_list::<u64>(&self.options.storage, |it| Ok(it as u64))
            })?;
            let options = self.options_of_edges(*one_graph(counts.host())? as usize)?;
            archive.read("edge_index.npy", |array| read_edge_index(array, &options))
        })?;
        for path in [path, self.raw.join("node-label.npz")]
            .iter()
            .filter(|it| it.exists())
        {
            in_file(path, || {
                let mut archive = Archive::open(open_counted(path, &self.counter)?)?;
                let (nodes, edges) = (&mut graph.node_types[0], &mut graph.relations[0]);
                let owners = [
                    ("node", nodes.count, &mut nodes.features),
                    ("edge", edges.sources.count(), &mut edges.features),
                ];
                for (kind, count, tables) in owners {
                    for file in archive.names() {
                        if let Some(name) = table_name(file.trim_end_matches(".npy"), kind) {
                            let table = archive.read(&file, |array| {
                                let table = array.read_table(&self.options.storage)?;
                                ensure_rows(&table, count, kind).map(|()| table)
                            });
                            tables.push((name.into(), table?));
                        }
                    }
                }
                Ok(())
            })?;
        }
        Ok(graph)
    }

    fn options_of_edges(&self, num_nodes: usize) -> Result<ReadOptions> {
        self.options.storage.ensure_nodes_fit(num_nodes)?;
        Ok(ReadOptions {
            num_nodes: Some(num_nodes),
            ..self.options.clone()
        })
    }

    fn edges(&self, folder: &Path, num_nodes: usize) -> Result<Edges> {
        let claimed = self.single_count(&folder.join("num-edge-list.csv.gz"))?;
        let path = folder.join("edge.csv.gz");
        let edges = in_file(&path, || {
            let options = ReadOptions {
                header: Some(false),
                format: Some(TextFormat::Edges),
                ..self.options_of_edges(num_nodes)?
            };
            let edges = text::read_graph(self.text(&path)?, &path, &options)?
                .relations
                .remove(0);
            let count = edges.sources.count();
            ensure!(
                count == claimed,
                Format,
                "there are {count} edges, but the data set claims {claimed}"
            );
            Ok(edges)
        })?;
        let features = self.tables(folder, "edge", claimed)?;
        Ok(Edges { features, ..edges })
    }

    /// The tables in `folder` that have a row for each of `count` nodes or edges.
    fn tables(&self, folder: &Path, kind: &str, count: usize) -> Result<NamedFeatures> {
        let files =
            fs::read_dir(folder).and_then(|it| it.map(|file| Ok(file?.file_name())).collect());
        let mut files: Vec<_> = in_file(folder, || files.map_err(io_error))?;
        files.sort_unstable();
        let mut tables = NamedFeatures::new();
        for file in files.iter().filter_map(|file| file.to_str()) {
            let Some(name) = file
                .strip_suffix(".csv.gz")
                .and_then(|it| table_name(it, kind))
            else {
                continue;
            };
            let (path, mut sink) = (
                folder.join(file),
                Numbers(FeatureList::new(true, &self.options.storage)),
            );
            let table = in_file(&path, || {
                text::scan_without_header(self.text(&path)?, &mut sink)?;
                let table = sink.0.finish(1)?;
                ensure_rows(&table, count, kind).map(|()| table)
            });
            tables.push((name.into(), table?));
        }
        Ok(tables)
    }

    fn single_count(&self, path: &Path) -> Result<usize> {
        let rows = self.cells(path)?;
        in_file(path, || count(one_graph(&rows)?[0].as_bytes()))
    }

    /// The rows of a small table.
    fn cells(&self, path: &Path) -> Result<Vec<Vec<String>>> {
        let mut sink = Texts(Vec::new());
        in_file(path, || {
            text::scan_without_header(self.text(path)?, &mut sink)
        })?;
        Ok(sink.0)
    }

    fn text(&self, path: &Path) -> Result<Box<dyn std::io::Read + '_>> {
        match Input::open(path, &self.counter)? {
            Input::Text(reader) => Ok(reader),
            _ => Err(error!(Format, "this must be text")),
        }
    }
}

struct Numbers(FeatureList);

impl Sink for Numbers {
    fn push(&mut self, column: usize, _: usize, value: Value, place: &Place) -> Result<()> {
        // An empty cell is a missing label, which OGB gives as NaN.
        let value = if let Value::Null = value {
            Value::double(f64::NAN)
        } else {
            value
        };
        self.0.push(column, value, place)
    }

    fn end_batch(&mut self) -> Result<()> {
        self.0.end_batch()
    }
}

struct Texts(Vec<Vec<String>>);

impl Sink for Texts {
    fn push(&mut self, column: usize, _: usize, value: Value, _: &Place) -> Result<()> {
        let Value::Text(text) = value else {
            return Err(error!(Format, "a cell is empty"));
        };
        let text = String::from_utf8_lossy(text).into_owned();
        match self.0.last_mut().filter(|_| column > 0) {
            Some(row) => row.push(text),
            None => self.0.push(vec![text]),
        }
        Ok(())
    }

    fn end_batch(&mut self) -> Result<()> {
        Ok(())
    }
}
