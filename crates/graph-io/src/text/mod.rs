//! Reads edge lists, Matrix Market files and lists of ids from text, as spreadsheets and common
//! tools save it. A row that is ambiguous is an error that names its line.

mod edges;
mod first_lines;
mod id_list;
mod layout;
mod matrix_market;
mod parallel;

use std::io::Read;

use graph_core::Result;

use crate::edges::add_reverses_if_asked;
use crate::lines::Lines;
use crate::{GraphArrays, ReadOptions};
use first_lines::FirstLines;
pub use id_list::read_ids;

/// Reads an edge list, or a Matrix Market file if there is a banner.
pub fn read_graph(reader: impl Read, options: &ReadOptions) -> Result<GraphArrays> {
    let mut lines = Lines::new(reader);
    match FirstLines::read(&mut lines, options.skip_rows)? {
        FirstLines::Banner(banner) => matrix_market::read(&banner, lines, options),
        FirstLines::Lines(head) => {
            add_reverses_if_asked(edges::read(&head, lines, options)?, options)
        }
    }
}
