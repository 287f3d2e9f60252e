//! The file formats of graph-sampling. Readers return checked host buffers, and every error names
//! the file, the place in it and the value.
//!
//! This crate promises no stability. Programs use the `io` module of `graph-sampling`.

mod arrays;
mod edges;
mod id_table;
mod input;
mod limits;
mod npy;
mod npz;
mod numpy;
mod options;
mod parquet;
mod seeds;
pub mod store;
mod table;
mod text;

use std::path::Path;

use graph_core::Result;

pub use arrays::{Destinations, EdgeTypes, GraphArrays, Ids};
pub use id_table::IdTable;
use input::{Input, Meter, in_file};
pub use npz::NpzWriter;
pub use options::{Column, Progress, ReadOptions};
pub use seeds::read_seeds;
pub use table::read_features;

/// Reads a graph in any format but a store. The contents decide the format, never the name.
pub fn read_graph(path: &Path, options: &ReadOptions) -> Result<GraphArrays> {
    in_file(path, || options.check())?;
    if path.is_dir() {
        let graph = match numpy::is_folder_of_rows(path) {
            true => numpy::read_folder(path, options)?,
            false => parquet::read_folder(path, options)?,
        };
        return in_file(path, || directed_as_asked(graph, options));
    }
    let meter = Meter::new(&options.progress, &[path]);
    in_file(path, || {
        let graph = match Input::open(path, &meter)? {
            Input::Text(reader) => text::read_graph(reader, options)?,
            Input::Npy(array) => {
                directed_as_asked(numpy::read_edge_index(array, options)?, options)?
            }
            Input::Npz(file) => directed_as_asked(numpy::read_archive(file, options)?, options)?,
            Input::Parquet(file) => {
                directed_as_asked(parquet::read_file(file, options, &meter)?, options)?
            }
        };
        meter.finish().map(|()| graph)
    })
}

fn directed_as_asked(graph: GraphArrays, options: &ReadOptions) -> Result<GraphArrays> {
    match options.undirected {
        true => edges::add_reverses(graph),
        false => Ok(graph),
    }
}
