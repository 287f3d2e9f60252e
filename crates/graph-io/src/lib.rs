//! The file formats of graph-sampling. Readers return checked host buffers, and every error names
//! the file, the place in it and the value.
//!
//! This crate promises no stability. Programs use the `io` module of `graph-sampling`.

mod arrays;
mod claim;
mod column;
mod edges;
mod errors;
mod header;
mod id_table;
mod input;
mod known_ids;
mod limits;
mod lines;
mod node_lookup;
mod npy;
mod npz;
mod numpy;
mod ogb;
mod options;
mod parquet;
mod reading;
pub mod relational;
mod row;
mod seeds;
mod spelling;
mod storage;
pub mod store;
mod table;
mod text;
mod walks;

use std::path::Path;

use graph_core::Result;

pub use arrays::{Destinations, EdgeTypes, Edges, GraphArrays, Ids, Nodes};
pub use claim::Claim;
pub use column::Column;
use errors::in_file;
pub use id_table::IdTable;
use input::{ByteCounter, Input};
pub use known_ids::KnownIds;
pub use npz::NpzWriter;
pub use options::{Progress, ReadOptions, TextFormat};
pub use reading::Reading;
pub use seeds::read_seeds;
pub use spelling::{OptionName, Spelling};
pub use storage::{Disk, Storage};
pub use table::read_features;
pub use walks::WalkWriter;

/// Reads a graph in any format but a store. The contents decide the format, except that a
/// description of tables is known by its extension.
pub fn read_graph(path: &Path, options: &ReadOptions) -> Result<GraphArrays> {
    in_file(path, || options.check())?;
    let graph = if path.is_dir() {
        read_folder(path, options)?
    } else if path
        .extension()
        .is_some_and(|it| it.eq_ignore_ascii_case("toml"))
    {
        relational::read_file(path, options)?
    } else {
        in_file(path, || read_file(path, options))?
    };
    in_file(path, || edges::apply_options(graph, options))
}

fn read_folder(path: &Path, options: &ReadOptions) -> Result<GraphArrays> {
    if numpy::is_folder_of_rows(path) {
        numpy::read_folder(path, options)
    } else if let Some(raw) = ogb::raw_folder(path) {
        ogb::read(&raw, options)
    } else {
        parquet::read_folder(path, options)
    }
}

fn read_file(path: &Path, options: &ReadOptions) -> Result<GraphArrays> {
    let counter = ByteCounter::new(&options.progress, &[path]);
    let graph = match Input::open(path, &counter)? {
        Input::Text(reader) => text::read_graph(reader, path, options)?,
        Input::Npy(array) => numpy::read_edge_index(array, options)?,
        Input::Npz(file) => numpy::read_archive(file, options)?,
        Input::Parquet(file) => parquet::read_file(file, options, &counter)?,
    };
    counter.finish().map(|()| graph)
}
