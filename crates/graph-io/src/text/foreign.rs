//! Recognises formats that are not read, so that the error can say how to convert them.

use std::io::{Cursor, Read};
use std::path::Path;

use graph_core::{Result, error};

use super::matrix_market::words;
use crate::ReadOptions;
use crate::errors::io_error;

const SEEN_BYTES: u64 = 4096;

/// Fails if the start of `reader` shows such a format, and otherwise gives a reader of all its bytes.
pub fn refuse(mut reader: impl Read, path: &Path, options: &ReadOptions) -> Result<impl Read> {
    let mut start = Vec::new();
    (&mut reader)
        .take(SEEN_BYTES)
        .read_to_end(&mut start)
        .map_err(io_error)?;
    match conversion(&start, path).filter(|_| options.format.is_none()) {
        Some((format, python)) => Err(error!(
            Format,
            "this is a {format} file, which is not read. This line of Python converts it: {python}"
        )),
        None => Ok(Cursor::new(start).chain(reader)),
    }
}

/// The name of the format, and a line of Python that saves the graph in one that is read.
fn conversion(start: &[u8], path: &Path) -> Option<(&'static str, String)> {
    if start.starts_with(b"MATLAB 5.0 MAT-file") || start.starts_with(b"MATLAB 7.3 MAT-file") {
        let (module, load) = match start[7] {
            b'5' => ("scipy.io", "scipy.io.loadmat"),
            _ => ("mat73", "mat73.loadmat"),
        };
        let python = format!(
            "import {module}, scipy.sparse as sp; [sp.save_npz(f\"{{name}}.npz\", sp.csr_array(it)) \
             for name, it in {load}({path:?}).items() if sp.issparse(it) or getattr(it, \"ndim\", \
             0) == 2 and it.dtype.kind in \"biuf\"]"
        );
        return Some(("MATLAB .mat", python));
    }
    let lines = start.split(|byte| b"\r\n".contains(byte));
    let is_preamble = |line: &&[u8]| {
        ["#", "Creator ", "Version "]
            .iter()
            .any(|it| line.starts_with(it.as_bytes()))
    };
    let first = Vec::from_iter(lines.filter(|it| !is_preamble(it)).flat_map(words).take(2));
    let has = |tag: &[u8]| first[0].starts_with(b"<") && memchr::memmem::find(start, tag).is_some();
    let (format, read, more) = match first[..] {
        [] => return None,
        _ if has(b"<graphml") => ("GraphML", "graphml", ""),
        _ if has(b"<gexf") => ("GEXF", "gexf", ""),
        [b"graph", b"["] | [b"graph[", ..] => ("GML", "gml", ", label=\"id\""),
        [word, ..] if word.eq_ignore_ascii_case(b"*vertices") => ("Pajek", "pajek", ""),
        _ => return None,
    };
    let python = format!(
        "import networkx as nx; nx.to_pandas_edgelist(nx.read_{read}({path:?}{more}).to_directed())\
         .to_csv(\"edges.csv\", index=False)"
    );
    Some((format, python))
}
