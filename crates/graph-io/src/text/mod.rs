//! Text as people save it. Each row is read as its writer meant it, or is an error that names its
//! line.

mod edges;
mod head;
mod heading;
mod id_list;
mod labels;
mod layout;
mod lines;
mod matrix_market;
mod parallel;
mod row;

use std::io::Read;

use graph_core::Result;

use crate::{GraphArrays, ReadOptions};
use head::Head;
pub use id_list::read_ids;
use lines::Lines;

/// Reads an edge list, or a Matrix Market file if there is a banner.
pub fn read_graph(reader: impl Read, options: &ReadOptions) -> Result<GraphArrays> {
    let mut lines = Lines::new(reader);
    match Head::read(&mut lines, options.skip_rows)? {
        Head::Banner(banner) => matrix_market::read(&banner, lines, options),
        Head::Lines(head) => crate::directed_as_asked(edges::read(&head, lines, options)?, options),
    }
}

/// A file's text as a message shows it: short, and with control characters made visible.
pub fn quoted(text: &[u8]) -> String {
    const SHOWN: usize = 80;
    let shown = String::from_utf8_lossy(&text[..text.len().min(SHOWN)]);
    format!("{shown:?}{}", if text.len() > SHOWN { "..." } else { "" })
}
