//! The flags that say how to read GRAPH. The doc comments here are their `--help`.
#![allow(
    rustdoc::broken_intra_doc_links,
    reason = "defaults are written in brackets"
)]

use std::path::Path;

use anyhow::{Context, Result};
use graph_sampling::io::{
    GraphFile, GraphReader, IdTable, Reading, Spelling, TextFormat, read_seeds,
};
use graph_sampling::{Buffer, Id, reserve};

use crate::output::{byte_progress, print_to_stderr};

pub const GRAPH_HELP: &str = "\
GRAPH is known by its contents, and is one of:
  a text edge list  a source and a destination on each line, as numbers or names; plain or gzip
  .npy or .npz      integers of shape [2, E] or [E, 2], or SciPy's COO, CSR or CSC
  Matrix Market     a coordinate file; plain or gzip
  Parquet           a file, or a folder of parts
  a folder          a store, OGB's raw files, or indptr.npy and indices.npy whose rows are destinations
  a .toml file      a description of node tables and edge tables, in CSV or Parquet";

#[derive(clap::Args)]
#[command(next_help_heading = "Reading the graph's file")]
pub struct ReadingArgs {
    /// What each column is, in order: src, dst, weight, time, type, or _ to ignore it; or by name,
    /// as in src=payer,dst=payee [default: src,dst, and then weight with --weighted]
    #[arg(
        long,
        value_name = "C,C,...",
        value_delimiter = ',',
        requires = "graph"
    )]
    columns: Option<Vec<String>>,

    /// What separates the cells of text: tab, space, or punctuation such as '|'
    /// [default: decided from the file]
    #[arg(long, value_name = "TEXT", requires = "graph")]
    separator: Option<String>,

    /// How the lines of text make edges: edges, edge-index, adjacency-list, matrix or metis
    /// [default: edges, unless the file raises a doubt]
    #[arg(long, value_name = "FORMAT", requires = "graph")]
    format: Option<TextFormat>,

    /// Sources and destinations are different things, with the node types src and dst
    /// [default: only if the file declares it]
    #[arg(long, value_name = "BOOL", requires = "graph")]
    #[arg(num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    bipartite: Option<bool>,

    /// With a .toml file, leave out and count the edges with an id that no node has
    #[arg(long, requires = "graph")]
    drop_unknown: bool,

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
    pub fn reader(&self, weighted: Option<bool>) -> Result<GraphReader> {
        let mut reader = GraphReader::new()
            .spelling(Spelling::Flag)
            .skip_rows(self.skip_rows.unwrap_or(0))
            .mmap(self.mmap)
            .drop_unknown(self.drop_unknown)
            .named_ids(self.named_ids)
            .undirected(self.undirected);
        if let Some(columns) = &self.columns {
            reader = reader.column_entries(columns).context("--columns")?;
        }
        if let Some(separator) = &self.separator {
            reader = reader.separator(separator);
        }
        if let Some(format) = self.format {
            reader = reader.format(format);
        }
        if let Some(bipartite) = self.bipartite {
            reader = reader.bipartite(bipartite);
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
        Ok(reader)
    }
}

/// Reads a graph, with a progress bar on a terminal.
pub fn read(reader: GraphReader, path: &Path) -> Result<GraphFile> {
    Ok(reader.progress(byte_progress("Reading")?).read(path)?)
}

/// The nodes that the file of this `flag` lists, or without a file all of them.
pub fn nodes_or_all<I: Id>(
    flag: &str,
    file: Option<&Path>,
    count: usize,
    ids: Option<&IdTable>,
) -> Result<Buffer<I>> {
    if let Some(path) = file {
        return read_seeds(path, count, ids).with_context(|| format!("the {flag} file"));
    }
    let mut all = Vec::new();
    reserve(&mut all, count).with_context(|| {
        format!("all {count} nodes are too many seeds: choose some with {flag}")
    })?;
    all.extend((0..count as u64).map(I::with_bits));
    Ok(all.into())
}

/// Tells the user what was left out of the file, or assumed about it.
pub fn print_notes(reading: &Reading) {
    for note in &reading.notes {
        print_to_stderr(format_args!("note: {note}"));
    }
}
