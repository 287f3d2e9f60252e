//! The graph format of METIS: a line of counts, and then line `i` lists the neighbours of node `i`,
//! counted from 1. An empty line is a node without any.

use std::io::Read;

use graph_core::{Result, ensure, error};

use super::first_lines::refuse_binary;
use super::matrix_market::{number, words};
use crate::edges::{Columns, EdgeList, Rows};
use crate::errors::quoted;
use crate::lines::{Line, Lines};
use crate::{GraphArrays, OptionName, ReadOptions, limits};

const BLOCK_ROWS: usize = 1 << 14;

struct Header {
    nodes: u64,
    /// The number of undirected edges, each of which is listed at both its ends.
    edges: u64,
    /// How many numbers describe the node itself, at the start of its line.
    node_values: usize,
    has_weights: bool,
}

pub fn read(mut lines: Lines<impl Read>, options: &ReadOptions) -> Result<GraphArrays> {
    options.allow_only(&[OptionName::Format, OptionName::SkipRows], "a METIS file")?;
    let is_comment = |line: &Line| line.text.trim_ascii_start().starts_with(b"%");
    let is_above = |line: &Line| {
        line.number.0 <= options.skip_rows as u64
            || is_comment(line)
            || line.text.trim_ascii().is_empty()
    };
    let first = loop {
        match lines.next_line()? {
            Some(line) if is_above(&line) => {}
            line => break line.ok_or_else(|| error!(Format, "the file has no line of counts"))?,
        }
    };
    refuse_binary(&first)?;
    let header = Header::of(&first.text, options).map_err(|error| first.number.locate(error))?;
    let entries = header.edges.saturating_mul(2);
    let sized = ReadOptions {
        num_nodes: Some(limits::matrix_nodes([header.nodes; 2], entries, options)?),
        ..options.clone()
    };
    let (mut list, mut rows) = (
        EdgeList::new(&Columns::of(options)?, &sized),
        Rows::default(),
    );
    let mut node = 0;
    while let Some(line) = lines.next_line()? {
        if is_comment(&line) || node == header.nodes && line.text.trim_ascii().is_empty() {
            continue;
        }
        header
            .push(node, &line, &mut rows, options)
            .map_err(|error| line.number.locate(error))?;
        node += 1;
        if rows.len() >= BLOCK_ROWS {
            list.append(&mut rows)?;
        }
    }
    list.append(&mut rows)?;
    ensure!(
        (node, list.len() as u64) == (header.nodes, entries),
        Format,
        "{} claims {} nodes and {} edges, each listed at both its ends, but the file has {node} \
         lines with {} neighbours",
        first.number,
        header.nodes,
        header.edges,
        list.len()
    );
    Ok(list
        .finish()?
        .read_as("a METIS file, whose node i is node i - 1 here"))
}

impl Header {
    fn of(line: &[u8], options: &ReadOptions) -> Result<Self> {
        let numbers: Option<Vec<_>> = words(line).take(5).map(number).collect();
        let (nodes, edges, flags, weights) = match numbers.unwrap_or_default()[..] {
            [nodes, edges] => (nodes, edges, 0, 1),
            [nodes, edges, flags] => (nodes, edges, flags, 1),
            [nodes, edges, flags, weights] => (nodes, edges, flags, weights.max(1)),
            _ => (0, 0, u64::MAX, 0),
        };
        ensure!(
            matches!(flags, 0 | 1 | 10 | 11 | 100 | 101 | 110 | 111),
            Format,
            "expected the numbers of nodes and edges, and perhaps flags such as 011, but found {}",
            quoted(line)
        );
        ensure!(
            flags % 10 == 1 || !options.weighted(),
            Format,
            "the file says that its edges have no weights: leave out {}",
            options.spelling.on(OptionName::Weighted)
        );
        Ok(Self {
            nodes,
            edges,
            node_values: (flags / 100).saturating_add(flags / 10 % 10 * weights) as usize,
            has_weights: flags % 10 == 1,
        })
    }

    fn push(&self, node: u64, line: &Line, rows: &mut Rows, options: &ReadOptions) -> Result<()> {
        let nodes = self.nodes;
        ensure!(
            node < nodes,
            Format,
            "there are more than the {nodes} nodes that the file claims"
        );
        let mut cells = words(&line.text).skip(self.node_values);
        while let Some(cell) = cells.next() {
            let neighbour = number(cell)
                .filter(|it| (1..=nodes).contains(it))
                .ok_or_else(|| {
                    error!(
                        OutOfRange,
                        "the neighbour {} is not one of 1 to {nodes}",
                        quoted(cell)
                    )
                })?;
            rows.sources.push_integer(node as i64);
            rows.destinations.push_integer(neighbour as i64 - 1);
            if self.has_weights {
                let weight = cells
                    .next()
                    .ok_or_else(|| error!(Format, "the last weight is missing"))?;
                if options.weighted() {
                    rows.push_weight(weight, &line.number, options.spelling)?;
                }
            }
        }
        Ok(())
    }
}
