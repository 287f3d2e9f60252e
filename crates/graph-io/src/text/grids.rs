//! Text in which a line is not one edge: two rows of ends, adjacency lists, and dense matrices.

use std::io::Read;

use graph_core::{Result, ensure, error};

use super::COMMON;
use super::layout::refuse_brackets;
use crate::edges::{Columns, EdgeList, IdCell, Rows, as_matrix, parse_number};
use crate::errors::quoted;
use crate::lines::{Line, LineNumber, Lines};
use crate::row::{Cells, Dialect, Separator, is_comment, is_empty};
use crate::{GraphArrays, IdTable, OptionName, ReadOptions, Spelling, limits};

const BLOCK_ROWS: usize = 1 << 14;

/// The lines of a file, each as a list of cells.
pub struct Grid<'a, R> {
    head: std::vec::IntoIter<Line>,
    lines: Lines<R>,
    dialect: Dialect,
    options: &'a ReadOptions,
}

/// A line's number and its cells, without the empty ones at the end.
type Cut = (LineNumber, Vec<Vec<u8>>);

impl<'a, R: Read> Grid<'a, R> {
    pub fn new(head: Vec<Line>, lines: Lines<R>, options: &'a ReadOptions) -> Result<Self> {
        options.allow_only(&COMMON, "this format")?;
        let occurs = |separator: &Separator| {
            let mut rows = head.iter().filter(|line| !is_comment(&line.text));
            rows.any(|line| separator.find(line.text.trim_ascii()).is_some())
        };
        let candidates = Separator::candidates(options)?;
        let separator = candidates
            .iter()
            .copied()
            .find(occurs)
            .unwrap_or(candidates[0]);
        Ok(Self {
            head: head.into_iter(),
            lines,
            dialect: Dialect::of_names(separator),
            options,
        })
    }

    fn next(&mut self) -> Result<Option<Cut>> {
        while let Some(line) = self
            .head
            .next()
            .map_or_else(|| self.lines.next_line(), |it| Ok(Some(it)))?
        {
            if !is_empty(&line.text) && !is_comment(&line.text) {
                let cells = self
                    .split(&line.text)
                    .map_err(|error| line.number.locate(error))?;
                if !cells.is_empty() {
                    return Ok(Some((line.number, cells)));
                }
            }
        }
        Ok(None)
    }

    fn split(&self, line: &[u8]) -> Result<Vec<Vec<u8>>> {
        // A cell of two bytes takes about this many as a list of its own.
        graph_core::host::ensure_room(line.len() * 40)?;
        let mut cells = Cells::new();
        let row = self.dialect.split(line, &mut cells)?;
        if !self.options.named_ids {
            refuse_brackets(&row, self.options.spelling)?;
        }
        Ok(row.names())
    }

    /// The next line that is neither a header nor a comment.
    fn first(&mut self) -> Result<Option<Cut>> {
        if self.options.header == Some(true) {
            self.next()?;
        }
        self.next()
    }

    pub fn read_edge_index(mut self) -> Result<GraphArrays> {
        let options = self.options;
        let mut list = EdgeList::new(&Columns::of(options)?, options);
        let mut lines = Vec::from_iter(self.first()?);
        while lines.len() < 4
            && let Some(line) = self.next()?
        {
            lines.push(line);
        }
        let has_weights = lines.len() == 3 && options.weighted.is_some();
        ensure!(
            has_weights || lines.len() == 2 && !options.weighted(),
            Format,
            "expected a line of sources, a line of destinations and, with {}, a line of weights, \
             but there are {} lines. If the first is a header, add {}",
            options.spelling.on(OptionName::Weighted),
            if lines.len() < 4 {
                lines.len().to_string()
            } else {
                "more".into()
            },
            options.spelling.on(OptionName::Header)
        );
        let (first, edges) = (lines[0].0, lines[0].1.len());
        if let Some((number, cells)) = lines.iter().find(|(_, cells)| cells.len() != edges) {
            return Err(error!(
                Format,
                "{number} has {} cells, but {first} has {edges}",
                cells.len()
            ));
        }
        let mut rows = Rows::default();
        for edge in 0..edges {
            for (at, (number, cells)) in
                lines.iter().enumerate().take(options.usual_columns().len())
            {
                let pushed = match at {
                    0 | 1 => rows.push_id(at, &cells[edge], options, number),
                    _ => rows.push_weight(&cells[edge], number, options.spelling),
                };
                pushed.map_err(|error| error.at(format_args!("{number}, cell {}", edge + 1)))?;
            }
        }
        list.append(&mut rows)?;
        let mut graph = list
            .finish()?
            .read_as("text with a line of sources and a line of destinations");
        graph.reading.may_be_bipartite = true;
        Ok(graph)
    }

    pub fn read_adjacency_lists(mut self) -> Result<GraphArrays> {
        let options = self.options;
        ensure!(
            !options.weighted(),
            Format,
            "adjacency lists have no weights: leave out {}",
            options.spelling.on(OptionName::Weighted)
        );
        let mut list = EdgeList::new(&Columns::of(options)?, options);
        let (mut edges, mut nodes, mut line) = (Rows::default(), Rows::default(), self.first()?);
        while let Some((number, cells)) = line {
            let ids = self.ids(&cells).map_err(|error| number.locate(error))?;
            let mut push = || {
                let (node, neighbours) = ids
                    .split_first()
                    .ok_or_else(|| error!(Format, "the node is missing"))?;
                nodes.push_id(0, node, options, &number)?;
                neighbours.iter().try_for_each(|neighbour| {
                    edges.push_id(0, node, options, &number)?;
                    edges.push_id(1, neighbour, options, &number)
                })
            };
            push().map_err(|error| number.locate(error))?;
            line = self.next()?;
            if line.is_none() || edges.len() + nodes.len() >= BLOCK_ROWS {
                list.append(&mut edges)?;
                list.declare(&mut nodes)?;
            }
        }
        let mut graph = list
            .finish()?
            .read_as("text with a node and its destinations on each line");
        graph.reading.may_be_bipartite = true;
        Ok(graph)
    }

    /// The ids of an adjacency list, which may be written as `3: 7, 5` or with a tab after the node.
    fn ids<'c>(&self, cells: &'c [Vec<u8>]) -> Result<Vec<&'c [u8]>> {
        let is_gap = |byte: &u8| b" \t,;:".contains(byte);
        let is_plain = self.options.separator.is_none() && !self.options.named_ids;
        let mut bytes = cells.iter().flatten();
        if is_plain && !cells[0].is_empty() && bytes.all(|it| it.is_ascii_digit() || is_gap(it)) {
            let ids = cells.iter().flat_map(|cell| cell.split(is_gap));
            return Ok(ids.filter(|id| !id.is_empty()).collect());
        }
        let mut ids = Vec::from_iter(cells.iter().map(Vec::as_slice));
        if !is_plain {
            return Ok(ids);
        }
        if let Some(colon) = memchr::memmem::find(ids[0], b": ") {
            let (node, first) = (&ids[0][..colon], ids[0][colon + 1..].trim_ascii());
            ids.splice(..1, [node, first]);
        }
        ids[0] = ids[0].strip_suffix(b":").unwrap_or(ids[0]);
        ensure!(
            self.dialect.separator != Separator::Byte(b'\t')
                || ids.len() != 2
                || !ids[1].contains(&b','),
            Format,
            "{} may be one name or several. If it is one, add {}; if not, put tabs between them",
            quoted(ids[1]),
            self.options.spelling.text(OptionName::Separator, "tab")
        );
        Ok(ids)
    }

    pub fn read_matrix(mut self) -> Result<GraphArrays> {
        let options = self.options;
        let mut line = self.next()?;
        let is_label = |cell: &Vec<u8>| cell.is_empty() || IdCell::of(cell) == IdCell::Name;
        let has_labels =
            |(_, cells): &mut Cut| options.header.unwrap_or(cells.iter().any(is_label));
        let header = line.take_if(has_labels);
        if header.is_some() {
            line = self.next()?;
        }
        let mut labels = Labels::new(header, line.as_ref());
        let width = line.as_ref().map_or(0, |(_, cells)| cells.len());
        let columns = width - usize::from(labels.has_column);
        let numbered = ReadOptions {
            named_ids: false,
            ..options.clone()
        };
        let mut entries = EdgeList::new(&Columns::of(options)?, &numbered);
        let (mut rows, mut height) = (Rows::default(), 0);
        while let Some((number, cells)) = line {
            let mut push = || {
                ensure!(
                    cells.len() == width,
                    Format,
                    "there are {} cells, but the first row has {width}",
                    cells.len()
                );
                let values = labels.strip(&cells)?;
                for (column, cell) in (0..).zip(values).filter(|(_, cell)| *cell != b"0") {
                    let value = parse_number(
                        "entry",
                        cell,
                        &mut rows.checks.weights,
                        &number,
                        Spelling::Fixed,
                    )?;
                    ensure!(
                        !value.is_nan(),
                        Format,
                        "the entry {} is not a number",
                        quoted(cell)
                    );
                    if value != 0.0 {
                        rows.sources.push_integer(height);
                        rows.destinations.push_integer(column);
                        if options.weighted() {
                            rows.push_weight(cell, &number, options.spelling)?;
                        }
                    }
                }
                Ok(())
            };
            push().map_err(|error| number.locate(error))?;
            entries.append(&mut rows)?;
            (height, line) = (height + 1, self.next()?);
        }
        let shape = [height as u64, columns as u64];
        ensure!(
            shape[0] != shape[1] + 1
                || labels.columns.is_some()
                || options.header.is_some()
                || options.bipartite(),
            Shape,
            "the matrix has one more row than columns. If the first is a header, add {}",
            options.spelling.on(OptionName::Header)
        );
        let num_nodes = limits::matrix_nodes(shape, u64::MAX, options)?;
        let mut graph = as_matrix(
            entries.finish_with(Some(num_nodes))?,
            shape,
            "a dense matrix",
            options,
        )?;
        labels.attach(&mut graph, options)?;
        Ok(graph)
    }
}

/// The names above and to the left of a matrix, as pandas and R write them.
struct Labels {
    columns: Option<Vec<Vec<u8>>>,
    /// Whether each row starts with its name.
    has_column: bool,
    /// The first cell of each row.
    rows: Vec<Vec<u8>>,
}

impl Labels {
    fn new(header: Option<Cut>, first: Option<&Cut>) -> Self {
        let (mut columns, mut has_column) = (header.map(|(_, cells)| cells), false);
        if let (Some(names), Some((_, cells))) = (&mut columns, first) {
            // R leaves out the corner, and pandas leaves it empty or names the index in it.
            let is_word = |cell: &Vec<u8>| IdCell::of(cell) == IdCell::Name;
            let is_named = is_word(&cells[0])
                || is_word(&names[0]) && names.len() > 1 && !names[1..].iter().any(is_word);
            let has_corner = names.len() == cells.len() && (names[0].is_empty() || is_named);
            has_column = has_corner || names.len() + 1 == cells.len();
            names.drain(..usize::from(has_corner));
        }
        Self {
            columns,
            has_column,
            rows: Vec::new(),
        }
    }

    /// The entries of a row.
    fn strip<'c>(&mut self, cells: &'c [Vec<u8>]) -> Result<&'c [Vec<u8>]> {
        let values = &cells[usize::from(self.has_column)..];
        self.rows.push(cells[0].clone());
        let names = self.columns.as_ref().map_or(values.len(), Vec::len);
        ensure!(
            names == values.len(),
            Format,
            "there are {} entries below {names} names",
            values.len()
        );
        Ok(values)
    }

    fn attach(self, graph: &mut GraphArrays, options: &ReadOptions) -> Result<()> {
        let Some(columns) = &self.columns else {
            return Ok(());
        };
        ensure!(
            options.bipartite() || !self.has_column || self.rows == *columns,
            Format,
            "the rows do not have the names of the columns, in the same order. If they are different \
             things, add {}",
            options.spelling.on(OptionName::Bipartite)
        );
        let is_distinct = || self.rows.len() > 2 && IdTable::from_names(&self.rows).is_ok();
        ensure!(
            self.has_column || !options.bipartite() || !is_distinct(),
            Format,
            "the column {} may hold entries or the names of the rows. If it holds names, leave the \
             cell above it empty; if not, put a column of names before it",
            quoted(&columns[0])
        );
        let lists = [columns]
            .into_iter()
            .chain(self.has_column.then_some(&self.rows));
        for (nodes, names) in graph.node_types.iter_mut().rev().zip(lists) {
            let is_position = |(at, name): (usize, &Vec<u8>)| *name == at.to_string().as_bytes();
            if !names.iter().enumerate().all(is_position) {
                ensure!(
                    names.len() == nodes.count,
                    Shape,
                    "there are {} names for {} nodes",
                    names.len(),
                    nodes.count
                );
                nodes.id_table = Some(IdTable::from_names(names)?);
            }
        }
        Ok(())
    }
}
