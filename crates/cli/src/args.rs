//! The command line. The doc comments here are its `--help`.
#![allow(
    rustdoc::broken_intra_doc_links,
    reason = "defaults are written in brackets"
)]

use std::path::PathBuf;

use clap::{Parser, Subcommand, ValueEnum};
use graph_sampling::{Fanout, Layout};

use crate::backend::{BackendArgs, parse_count};
use crate::reading::{GRAPH_HELP, ReadingArgs};

const EXAMPLES: &str = "\
Examples:
  graph-sampling sample
  graph-sampling info edges.txt.gz
  graph-sampling sample edges.csv --fanouts 10,-1 --seeds train.txt --shuffle --out batches
  graph-sampling walk edges.csv --undirected --length 80 --q 0.5 --out walks.txt
  graph-sampling convert edges.csv store --node-features x=features.npy
  graph-sampling convert graph.toml store --memory 8G
  graph-sampling append store today.csv
  graph-sampling sample store --mmap";

/// Sample mini-batches for graph neural networks, reproducibly, on CPU or GPU
#[derive(Parser)]
#[command(
    name = "graph-sampling",
    bin_name = "graph-sampling",
    no_binary_name = true
)]
#[command(version, after_help = EXAMPLES)]
pub struct Args {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Show how a graph's file is read, its size and its in-degrees
    #[command(after_help = GRAPH_HELP)]
    Info(InfoArgs),
    /// Sample the neighbourhoods of seed nodes in batches, and show their sizes and the rate
    #[command(after_help = format!("{GRAPH_HELP}\n\n{EXAMPLES}"))]
    Sample(SampleArgs),
    /// Take random walks, as for DeepWalk or node2vec, and write them for NumPy or gensim
    #[command(after_help = GRAPH_HELP)]
    Walk(WalkArgs),
    /// Write a graph as a store: a folder of .npy arrays that opens at once and can be mapped
    #[command(after_help = GRAPH_HELP)]
    Convert(ConvertArgs),
    /// Add a file's nodes and edges to a store. Old nodes and edges keep their numbers
    #[command(after_help = GRAPH_HELP.replace("GRAPH", "FILE").replace("a store, ", ""))]
    Append(AppendArgs),
    /// Check that a store is whole, by comparing every file with its checksum
    Verify(VerifyArgs),
    /// Describe this machine, and check that the CPU and every GPU give the same batch
    Doctor,
}

#[derive(clap::Args)]
pub struct VerifyArgs {
    /// The store's folder
    pub store: PathBuf,

    /// Print only JSON, with arrays, bytes and has_checksums
    #[arg(long)]
    pub json: bool,
}

#[derive(clap::Args)]
pub struct ConvertArgs {
    /// The graph's file or folder
    pub graph: PathBuf,

    /// The store's folder, which must be new or empty unless --force is given
    pub out: PathBuf,

    /// Keep edge weights: an edge list's third column, a matrix's values or a folder's weights.npy
    /// [default: true for a store with weights, or if --columns names a weight column]
    #[arg(long, value_name = "BOOL")]
    #[arg(num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    pub weighted: Option<bool>,

    /// Attach a .npy array with a row per node, as in x=features.npy; may be repeated
    #[arg(long, value_name = "NAME=FILE", value_parser = parse_named_file)]
    pub node_features: Vec<NamedFile>,

    /// The id of each row of --node-features, listed as for --seeds [default: row n is node n]
    #[arg(long, value_name = "FILE", requires = "node_features")]
    pub feature_ids: Option<PathBuf>,

    /// The node type that gets --node-features, if GRAPH has several
    #[arg(long, value_name = "NAME", requires = "node_features")]
    pub node_type: Option<String>,

    /// Sort the edges on disk, beside OUT, and use at most this much memory apart from id tables
    #[arg(long, value_name = "SIZE", value_parser = parse_size, conflicts_with = "mmap")]
    pub memory: Option<usize>,

    /// Replace a store at OUT; nothing else is ever replaced
    #[arg(long)]
    pub force: bool,

    /// Print only JSON, with nodes, edges, dropped_edges, bytes and seconds
    #[arg(long)]
    pub json: bool,

    #[command(flatten)]
    pub reading: ReadingArgs,
}

#[derive(clap::Args)]
pub struct AppendArgs {
    /// The store's folder, which is replaced in one step, and only if all went well
    pub store: PathBuf,

    /// The new edges, which are read as by convert
    #[arg(value_name = "FILE")]
    pub graph: PathBuf,

    /// The relation that gets the edges of an edge list, if the store has several
    #[arg(long, value_name = "NAME")]
    pub relation: Option<String>,

    /// Read edge weights, as convert does [default: true if --columns names a weight column]
    #[arg(long, value_name = "BOOL")]
    #[arg(num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    pub weighted: Option<bool>,

    /// A .npy array with the new nodes' rows of a table, as in x=new.npy; may be repeated
    #[arg(long, value_name = "NAME=FILE", value_parser = parse_named_file)]
    pub node_features: Vec<NamedFile>,

    /// The id of each row of --node-features, listed as for --seeds [default: the last nodes]
    #[arg(long, value_name = "FILE", requires = "node_features")]
    pub feature_ids: Option<PathBuf>,

    /// The node type that gets --node-features, if the store has several
    #[arg(long, value_name = "NAME", requires = "node_features")]
    pub node_type: Option<String>,

    /// Print only JSON, with nodes, edges, new_nodes, new_edges, dropped_edges, bytes and seconds
    #[arg(long)]
    pub json: bool,

    #[command(flatten)]
    pub reading: ReadingArgs,
}

#[derive(Clone)]
pub struct NamedFile {
    pub name: String,
    pub path: PathBuf,
}

#[derive(clap::Args)]
pub struct InfoArgs {
    /// The graph's file or folder
    pub graph: PathBuf,

    /// Read the edge weights too, as sample and convert do with this flag
    #[arg(long, value_name = "BOOL")]
    #[arg(num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    pub weighted: Option<bool>,

    /// Print only JSON, with nodes, edges, max_in_degree, node_types and relations
    #[arg(long)]
    pub json: bool,

    #[command(flatten)]
    pub reading: ReadingArgs,
}

#[derive(clap::Args)]
#[command(allow_negative_numbers = true)]
pub struct SampleArgs {
    /// The graph's file or folder [default: a generated power-law graph]
    pub graph: Option<PathBuf>,

    /// In-neighbours to pick per node in each hop, from the seeds outward; -1 takes all
    #[arg(long, value_name = "K,K,...", default_value = "15,10,5")]
    #[arg(value_parser = parse_fanouts, allow_hyphen_values = true)]
    pub fanouts: Fanouts,

    /// Seed nodes per batch; a short last batch is kept
    #[arg(long, value_name = "N", default_value_t = 1024, value_parser = parse_count)]
    pub batch_size: usize,

    /// The seed nodes: a text list or a .npy of integers [default: all nodes]
    #[arg(long, value_name = "FILE")]
    pub seeds: Option<PathBuf>,

    /// The type of the seed nodes, if GRAPH has several
    #[arg(long, value_name = "NAME", requires = "graph")]
    pub node_type: Option<String>,

    /// The random seed; equal seeds give equal batches on any thread count and backend
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub seed: u64,

    /// Passes over the seed nodes, each with its own draws
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = parse_count)]
    pub epochs: usize,

    /// Shuffle the seed nodes anew in each epoch
    #[arg(long)]
    pub shuffle: bool,

    /// Sample with replacement
    #[arg(long)]
    pub replace: bool,

    /// Draw by LABOR-0, in which nodes tend to pick the same neighbours, so that batches are smaller
    #[arg(long, conflicts_with = "replace")]
    pub labor: bool,

    /// Let all hops of --labor prefer the same neighbours
    #[arg(long, requires = "labor")]
    pub layer_dependency: bool,

    /// Pick edges in proportion to their weights, such as an edge list's third column
    /// [default: true for a store with weights, or if --columns names a weight column]
    #[arg(long, value_name = "BOOL")]
    #[arg(num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    pub weighted: Option<bool>,

    /// What each hop samples: all nodes found so far (blocks, as in DGL) or only the newest
    /// (subgraph, as in PyTorch Geometric)
    #[arg(long, value_enum, default_value_t = LayoutName::Blocks)]
    pub layout: LayoutName,

    #[command(flatten)]
    pub backend: BackendArgs,

    /// Keep this many bytes of a store's node features on the GPU, for the nodes with most edges
    #[arg(long, value_name = "BYTES", value_parser = parse_size, requires = "graph")]
    pub feature_cache: Option<usize>,

    /// Write batch-000000.npz and so on, with nodes, counts and each hop's src_h, dst_h and edge_ids_h
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,

    /// Replace the batches of another run in the --out folder
    #[arg(long, requires = "out")]
    pub force: bool,

    /// Print only JSON, with batches, edges, seconds, write_seconds and, on a GPU, features
    #[arg(long)]
    pub json: bool,

    #[command(flatten)]
    pub reading: ReadingArgs,
}

#[derive(clap::Args)]
#[command(allow_negative_numbers = true)]
pub struct WalkArgs {
    /// The graph's file or folder
    pub graph: PathBuf,

    /// The steps of a walk, each along an edge out of its node; a node without one ends the walk
    #[arg(long, value_name = "L")]
    pub length: usize,

    /// The walks from each start
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = parse_count)]
    pub walks_per_node: usize,

    /// The start nodes: a text list or a .npy of integers [default: all nodes]
    #[arg(long, value_name = "FILE")]
    pub starts: Option<PathBuf>,

    /// node2vec's return parameter: a step back to the last node is 1/P times as likely
    #[arg(long, default_value_t = 1.0)]
    pub p: f64,

    /// node2vec's in-out parameter: a step away from the last node is 1/Q times as likely
    #[arg(long, default_value_t = 1.0)]
    pub q: f64,

    /// Take edges in proportion to their weights, such as an edge list's third column
    /// [default: true for a store with weights, or if --columns names a weight column]
    #[arg(long, value_name = "BOOL")]
    #[arg(num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    pub weighted: Option<bool>,

    /// The random seed; equal seeds give equal walks on any thread count and backend
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub seed: u64,

    #[command(flatten)]
    pub backend: BackendArgs,

    /// Write a .npy array of node numbers, or a .txt file with a line of the graph's own ids a walk
    #[arg(long, value_name = "FILE")]
    pub out: Option<PathBuf>,

    /// Print only JSON, with walks, steps, seconds and write_seconds
    #[arg(long)]
    pub json: bool,

    #[command(flatten)]
    pub reading: ReadingArgs,
}

#[derive(Clone)]
pub struct Fanouts(pub Vec<Fanout>);

#[derive(Clone, Copy, ValueEnum)]
pub enum LayoutName {
    Blocks,
    Subgraph,
}

impl From<LayoutName> for Layout {
    fn from(name: LayoutName) -> Self {
        match name {
            LayoutName::Blocks => Self::Blocks,
            LayoutName::Subgraph => Self::Subgraph,
        }
    }
}

fn parse_fanouts(list: &str) -> Result<Fanouts, String> {
    let fanouts = list.split(',').enumerate().map(|(hop, text)| {
        let number = text.trim().parse().map_err(|cause| {
            format!("hop {hop} has {text:?} ({cause}): give whole numbers, such as 15,10,5")
        })?;
        Fanout::from_signed(number).map_err(|error| format!("at hop {hop}, {error}"))
    });
    fanouts.collect::<Result<_, _>>().map(Fanouts)
}

fn parse_named_file(text: &str) -> Result<NamedFile, String> {
    let parts = text
        .split_once('=')
        .filter(|(name, path)| !name.is_empty() && !path.is_empty());
    let (name, path) = parts.ok_or("give a name and a file, as in x=features.npy")?;
    let (name, path) = (name.to_owned(), path.into());
    Ok(NamedFile { name, path })
}

/// Parses `512M` or `512MB` as a multiple of 1,000, and `512MiB` as one of 1,024.
fn parse_size(text: &str) -> Result<usize, String> {
    let bytes = parse_size::parse_size(text)
        .ok()
        .and_then(|it| it.try_into().ok());
    bytes.ok_or_else(|| "give a number of bytes, or a size such as 512M or 8GiB".to_owned())
}
