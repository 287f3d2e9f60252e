//! Lists of node ids: one on each line, or all on one.

use std::io::Read;

use graph_core::{Result, ensure, error, host};

use super::first_lines::refuse_binary;
use crate::edges::looks_numeric;
use crate::errors::quoted;
use crate::header::{MAX_HEADING_LINES, is_seed_header};
use crate::lines::{Line, LineNumber, Lines};
use crate::node_lookup::NodeLookup;
use crate::row::{Cells, Dialect, Separator, is_comment, is_empty};

pub fn read_ids(reader: Box<dyn Read + '_>, nodes: NodeLookup) -> Result<Vec<u64>> {
    let (mut lines, has_names) = (Lines::new(reader), nodes.has_names());
    let (mut ids, mut heading, mut long_line) =
        (Vec::new(), Vec::<Line>::new(), None::<LineNumber>);
    let mut cells = Cells::new();
    while let Some(line) = lines.next_line()? {
        let (number, text) = (line.number, line.text.trim_ascii());
        refuse_binary(&line)?;
        let found = match has_names {
            true => names_on(text, nodes, &mut cells),
            false => numbers_on(text, &mut cells).map_err(|error| number.locate(error))?,
        };
        let Some(first) = found.first() else {
            continue;
        };
        let is_heading = match has_names {
            true => heading.is_empty() && nodes.find(first).is_err() && is_seed_header(first),
            false => {
                heading.len() < MAX_HEADING_LINES
                    && !looks_numeric(first)
                    && nodes.find(first).is_err()
            }
        };
        if ids.is_empty() && is_heading {
            heading.push(line);
            continue;
        }
        if found.len() > 1 {
            long_line.get_or_insert(number);
        }
        if let Some(long_line) = long_line.filter(|_| !ids.is_empty() || !heading.is_empty()) {
            return Err(long_line.locate(error!(
                Format,
                "there are several ids, which may be a list or other columns: put one id on each \
                 line, or all of them on the only line"
            )));
        }
        host::reserve(&mut ids, found.len())?;
        for id in &found {
            ids.push(nodes.find(id).map_err(|error| number.locate(error))?);
        }
    }
    let Some(header) = heading.last() else {
        return Ok(ids);
    };
    // With only one column, nothing shows whether a line such as "about 12" is a title or a
    // mistyped id.
    let has_number = header
        .text
        .split(|byte| b" \t,;".contains(byte))
        .any(looks_numeric);
    ensure!(
        !has_number && (!ids.is_empty() || is_seed_header(&header.text)),
        Format,
        "{}: expected an id, but found {}. If this is a title, put a # before it",
        header.number,
        quoted(&header.text)
    );
    Ok(ids)
}

/// The seeds on a line, for a graph with numeric ids: the first cell, or all cells if another one
/// is a number too.
fn numbers_on(line: &[u8], cells: &mut Cells) -> Result<Vec<Vec<u8>>> {
    if is_comment(line) {
        return Ok(Vec::new());
    }
    let dialect = Dialect {
        separator: Separator::of(line),
        has_names: false,
    };
    let row = dialect.split(line, cells)?;
    let filled: Vec<_> = row.cells().filter(|cell| !cell.is_empty()).collect();
    let has_several = filled.iter().skip(1).any(|cell| looks_numeric(cell));
    let count = if has_several { filled.len() } else { 1 };
    Ok(filled.into_iter().take(count).map(<[u8]>::to_vec).collect())
}

/// As [`numbers_on`], for a graph whose ids are names. A name may contain any separator, so each
/// separator is tried until the first cell is one of the graph's names.
fn names_on(line: &[u8], nodes: NodeLookup, cells: &mut Cells) -> Vec<Vec<u8>> {
    let is_node = |name: &[u8]| nodes.find(name).is_ok();
    if is_node(line) {
        return vec![line.to_vec()];
    }
    for separator in Separator::ALL {
        let Ok(row) = (Dialect {
            separator,
            has_names: true,
        })
        .split(line, cells) else {
            continue;
        };
        let names = (0..row.width()).map(|column| row.text(column).into_owned());
        let mut names: Vec<_> = names.filter(|name| !name.is_empty()).collect();
        if names
            .first()
            .is_some_and(|name| is_node(name) || is_seed_header(name))
        {
            // Drop further columns that hold no nodes. But after a blank, a word may be the rest of
            // a name that the graph lacks, so it is kept and reported.
            if separator != Separator::Blanks && !names[1..].iter().any(|name| is_node(name)) {
                names.truncate(1);
            }
            return names;
        }
    }
    let is_skipped = is_empty(line) || is_comment(line);
    Vec::from_iter((!is_skipped).then(|| line.to_vec()))
}
