//! The flags that say how to read GRAPH. The doc comments here are their `--help`.
#![allow(
    rustdoc::broken_intra_doc_links,
    reason = "defaults are written in brackets"
)]

use std::path::Path;

use anyhow::Result;
use graph_sampling::io::{Column, GraphFile, GraphReader, Spelling};

use crate::output::byte_progress;

pub const GRAPH_HELP: &str = "\
GRAPH is known by its contents, and is one of:
  a text edge list  a source and a destination on each line, as numbers or names; plain or gzip
  .npy or .npz      integers of shape [2, E] or [E, 2], or SciPy's COO, CSR or CSC
  Matrix Market     a coordinate file; plain or gzip
  Parquet           a file, or a folder of parts
  a folder          a store, or indptr.npy and indices.npy whose rows are destinations";

#[derive(clap::Args)]
#[command(next_help_heading = "Reading GRAPH")]
pub struct ReadingArgs {
    /// What each column is, in order: src, dst, weight, time, type, or _ to ignore it
    /// [default: src,dst, and then weight with --weighted]
    #[arg(
        long,
        value_name = "C,C,...",
        value_delimiter = ',',
        requires = "graph"
    )]
    columns: Option<Vec<Column>>,

    /// The first row of text names the columns; with --header=false it is an edge
    /// [default: decided from the file]
    #[arg(long, value_name = "BOOL", requires = "graph")]
    #[arg(num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    header: Option<bool>,

    /// Skip this many lines at the top of a text file, comments and empty ones included
    #[arg(long, value_name = "N", requires = "graph")]
    skip_rows: Option<usize>,

    /// Take every id as a name, exactly as it is written, even if it looks like a number
    #[arg(long, requires = "graph")]
    named_ids: bool,

    /// Add the reverse of every edge but self-loops
    #[arg(long, requires = "graph")]
    undirected: bool,

    /// The nodes are 0 to N - 1, whether or not an edge names them
    #[arg(
        long,
        value_name = "N",
        requires = "graph",
        conflicts_with = "named_ids"
    )]
    num_nodes: Option<usize>,

    /// Map a store in place of reading it: processes share it, and it may exceed memory
    #[arg(long, requires = "graph")]
    mmap: bool,
}

impl ReadingArgs {
    pub fn reader(&self, weighted: Option<bool>) -> GraphReader {
        let mut reader = GraphReader::new()
            .spelling(Spelling::Flag)
            .skip_rows(self.skip_rows.unwrap_or(0))
            .mmap(self.mmap)
            .named_ids(self.named_ids)
            .undirected(self.undirected);
        if let Some(columns) = &self.columns {
            reader = reader.columns(columns.iter().copied());
        }
        if let Some(weighted) = weighted {
            reader = reader.weighted(weighted);
        }
        if let Some(header) = self.header {
            reader = reader.header(header);
        }
        if let Some(num_nodes) = self.num_nodes {
            reader = reader.num_nodes(num_nodes);
        }
        reader
    }
}

/// Reads a graph, with a progress bar on a terminal.
pub fn read(reader: GraphReader, path: &Path) -> Result<GraphFile> {
    Ok(reader.progress(byte_progress("Reading")?).read(path)?)
}
