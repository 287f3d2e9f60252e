//! The file formats of graph-sampling. Readers return checked host buffers, and every error names
//! the file, the place in it and the value.
//!
//! This crate promises no stability. Programs use the `io` module of `graph-sampling`.

mod arrays;
mod edge_index;
mod folder;
mod id_table;
mod input;
mod limits;
mod npy;
mod npz;
mod options;
mod seeds;
pub mod store;
mod table;
mod text;

use std::path::Path;

use graph_core::Result;

pub use arrays::{Destinations, EdgeTypes, GraphArrays, Ids, Times, Weights};
pub use id_table::IdTable;
use input::{Input, in_file};
pub use npz::NpzWriter;
pub use options::{Column, Progress, ReadOptions};
pub use seeds::read_seeds;
pub use table::read_features;

/// Reads a text edge list, a `[2, E]` `.npy` file or a folder of compressed rows. The contents
/// decide the format, never the name.
pub fn read_graph(path: &Path, options: &ReadOptions) -> Result<GraphArrays> {
    if path.is_dir() {
        return folder::read(path, options);
    }
    in_file(path, || match Input::open(path)? {
        Input::Npy(array) => edge_index::read(array, options),
        Input::Text(reader) => text::read_edges(reader, options),
    })
}
