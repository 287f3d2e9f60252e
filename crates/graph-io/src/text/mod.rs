//! Tables of numbers as people save them. Each row is read as its writer meant it, or is an error
//! that names its line.

mod edges;
mod heading;
mod id_list;
mod lines;
mod number;
mod row;

pub use edges::read_edges;
pub use id_list::read_ids;

/// A file's text as a message shows it: short, and with control characters made visible.
pub fn quoted(text: &[u8]) -> String {
    const SHOWN: usize = 80;
    let shown = String::from_utf8_lossy(&text[..text.len().min(SHOWN)]);
    format!("{shown:?}{}", if text.len() > SHOWN { "..." } else { "" })
}
