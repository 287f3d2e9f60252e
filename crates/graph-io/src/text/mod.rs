//! Reads graphs, tables and lists of ids from text, as spreadsheets and common tools save it. A row
//! that is ambiguous is an error that names its line.

mod doubts;
mod edges;
mod first_lines;
mod foreign;
mod grids;
mod id_list;
mod layout;
mod matrix_market;
mod metis;
mod parallel;
mod records;

use std::io::Read;
use std::path::Path;

use graph_core::Result;

use crate::lines::Lines;
use crate::{GraphArrays, OptionName, ReadOptions, TextFormat};
use first_lines::FirstLines;
use grids::Grid;
pub use id_list::read_ids;
pub use records::{scan_by_name, scan_without_header};

/// The options that every format of text takes, apart from those with a fixed layout.
const COMMON: [OptionName; 6] = [
    OptionName::Format,
    OptionName::Header,
    OptionName::SkipRows,
    OptionName::Separator,
    OptionName::NamedIds,
    OptionName::Bipartite,
];

/// Reads the format that the options name. Otherwise it reads an edge list, or a Matrix Market file
/// if there is a banner.
pub fn read_graph(reader: impl Read, path: &Path, options: &ReadOptions) -> Result<GraphArrays> {
    let mut lines = Lines::new(foreign::refuse(reader, path, options)?);
    if options.format == Some(TextFormat::Metis) {
        return metis::read(lines, options);
    }
    let head = match FirstLines::read(&mut lines, options.skip_rows)? {
        FirstLines::Banner(banner) => return matrix_market::read(&banner, lines, options),
        FirstLines::Lines(head) => head,
    };
    match options.format {
        Some(TextFormat::EdgeIndex) => Grid::new(head, lines, options)?.read_edge_index(),
        Some(TextFormat::AdjacencyList) => Grid::new(head, lines, options)?.read_adjacency_lists(),
        Some(TextFormat::Matrix) => Grid::new(head, lines, options)?.read_matrix(),
        _ => {
            options.allow_only(
                &[&COMMON[..], &[OptionName::Columns]].concat(),
                "an edge list",
            )?;
            edges::read(&head, lines, options)
        }
    }
}
