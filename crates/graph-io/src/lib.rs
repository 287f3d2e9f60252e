//! The file formats of graph-sampling. Readers return checked host buffers, and every error names
//! the file, the place in it and the value.
//!
//! This crate promises no stability. Programs use the `io` module of `graph-sampling`.

mod arrays;
mod column;
mod edges;
mod errors;
mod header;
mod id_table;
mod input;
mod limits;
mod lines;
mod node_lookup;
mod npy;
mod npz;
mod numpy;
mod options;
mod parquet;
mod row;
mod seeds;
mod spelling;
pub mod store;
mod table;
mod text;

use std::path::Path;

use graph_core::Result;

pub use arrays::{Destinations, EdgeTypes, GraphArrays, Ids};
pub use column::Column;
use edges::add_reverses_if_asked;
use errors::in_file;
pub use id_table::IdTable;
use input::{ByteCounter, Input};
pub use npz::NpzWriter;
pub use options::{Progress, ReadOptions};
pub use seeds::read_seeds;
pub use spelling::{OptionName, Spelling};
pub use table::read_features;

/// Reads a graph in any format but a store. The contents decide the format, never the name.
pub fn read_graph(path: &Path, options: &ReadOptions) -> Result<GraphArrays> {
    in_file(path, || options.check())?;
    if path.is_dir() {
        let graph = match numpy::is_folder_of_rows(path) {
            true => numpy::read_folder(path, options)?,
            false => parquet::read_folder(path, options)?,
        };
        return in_file(path, || add_reverses_if_asked(graph, options));
    }
    let counter = ByteCounter::new(&options.progress, &[path]);
    in_file(path, || {
        let graph = match Input::open(path, &counter)? {
            Input::Text(reader) => text::read_graph(reader, options)?,
            Input::Npy(array) => {
                add_reverses_if_asked(numpy::read_edge_index(array, options)?, options)?
            }
            Input::Npz(file) => {
                add_reverses_if_asked(numpy::read_archive(file, options)?, options)?
            }
            Input::Parquet(file) => {
                add_reverses_if_asked(parquet::read_file(file, options, &counter)?, options)?
            }
        };
        counter.finish().map(|()| graph)
    })
}
