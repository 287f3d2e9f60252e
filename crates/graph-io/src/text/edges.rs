//! Edge lists: one edge on each line.

use std::io::Read;

use graph_core::{Result, ensure, error};

use super::first_lines::has_integer_ids;
use super::layout::{Layout, numeric_dialect};
use super::matrix_market::words;
use super::parallel::parse_blocks;
use crate::edges::{Columns, EdgeList, Rows, SIDES, plain_id, split};
use crate::errors::quoted;
use crate::lines::{Cursor, Line, LineNumber, Lines};
use crate::row::{Cells, Dialect, Row, Separator, is_comment, is_empty};
use crate::{Column, GraphArrays, OptionName, ReadOptions, TextFormat};

/// The widest row that the fast path takes.
const MAX_PLAIN_WIDTH: usize = 8;

pub fn read(head: &[Line], lines: Lines<impl Read>, options: &ReadOptions) -> Result<GraphArrays> {
    let mut list = EdgeList::new(&Columns::of(options)?, options);
    let Some(layout) = Layout::of(head, options, &mut list.checks)? else {
        return Ok(list.finish()?.read_as("text without edges"));
    };
    let (mut rows, mut cells) = (Rows::default(), Cells::new());
    for line in head
        .iter()
        .filter(|line| line.number.0 >= layout.first.line.0)
    {
        layout.parse_line(line.number, &line.text, &mut cells, &mut rows)?;
    }
    list.append(&mut rows)?;
    let parse = |lines: Cursor, rows: &mut Rows| layout.parse_block(lines, rows);
    parse_blocks(lines, &options.storage, parse, |_, rows| list.append(rows))?;
    let mut graph = list.finish()?;
    graph.reading = layout.reading;
    let konect = head
        .first()
        .map_or(Vec::new(), |line| Vec::from_iter(words(&line.text).take(2)));
    if konect == [&b"%"[..], b"sym"] && !options.undirected {
        graph.reading.notes.push(format!(
            "the file says that it is undirected, but lists each edge once: add {} to have both directions",
            options.spelling.on(OptionName::Undirected)
        ));
    }
    let sides = (konect == [&b"%"[..], b"bip"]).then_some(SIDES);
    let sides = layout
        .node_types
        .as_ref()
        .map(|it| it.each_ref().map(String::as_str))
        .or(sides);
    if let Some(names) = sides.filter(|_| options.bipartite != Some(false)) {
        ensure!(
            options.num_nodes.is_none(),
            BadOption,
            "the file says that it has two node types, so {} needs {}",
            options.spelling.name(OptionName::NumNodes),
            options.spelling.off(OptionName::Bipartite)
        );
        split(&mut graph, names, options)?;
    }
    Ok(graph)
}

impl Layout<'_> {
    fn parse_block(&self, mut lines: Cursor, rows: &mut Rows) -> Result<()> {
        let is_plain = !self.dialect.has_names
            && !matches!(self.dialect.separator, Separator::Several(..))
            && (self.indent, self.columns.ends) == (0, [0, 1])
            && self.first.numbers == self.first.width
            && (self.columns.count..=MAX_PLAIN_WIDTH).contains(&self.first.width);
        let mut cells = Cells::new();
        loop {
            match self.first.width {
                2 if is_plain => self.parse_plain_lines::<false>(&mut lines, rows)?,
                _ if is_plain => self.parse_plain_lines::<true>(&mut lines, rows)?,
                _ => {}
            }
            let Some((number, line)) = lines.next() else {
                return Ok(());
            };
            self.parse_line(number, line, &mut cells, rows)?;
        }
    }

    /// The fast path, which parses lines in one pass. It stops at the first line that is anything
    /// but numbers with single separators between them.
    fn parse_plain_lines<const HAS_VALUES: bool>(
        &self,
        lines: &mut Cursor,
        rows: &mut Rows,
    ) -> Result<()> {
        let separator = match self.dialect.separator {
            Separator::Byte(separator) => separator,
            _ => b' ',
        };
        let bound = self
            .options
            .num_nodes
            .map_or(u64::MAX, |count| count as u64);
        let mut cells = [&[][..]; MAX_PLAIN_WIDTH];
        while let Some(([source, destination], mut rest)) = plain_ids(lines.rest, separator) {
            if HAS_VALUES {
                for cell in &mut cells[2..self.first.width] {
                    let Some(split) = plain_number(rest, separator) else {
                        return Ok(());
                    };
                    (*cell, rest) = split;
                }
            }
            if source.max(destination) >= bound {
                break;
            }
            let Some(number) = lines.end_line_at(rest) else {
                break;
            };
            rows.sources.push_integer(source as i64);
            rows.destinations.push_integer(destination as i64);
            if HAS_VALUES {
                let pushed = self.push_values(number, |column| cells[column], rows);
                pushed.map_err(|error| number.locate(error))?;
            }
        }
        Ok(())
    }

    fn parse_line(
        &self,
        number: LineNumber,
        line: &[u8],
        cells: &mut Cells,
        rows: &mut Rows,
    ) -> Result<()> {
        let pushed = self.row(line, cells).and_then(|row| match row {
            Some(row) => self.push_row(number, &row, rows),
            None => Ok(()),
        });
        pushed.map_err(|error| number.locate(error))
    }

    /// Splits a line into the table's cells. Returns `None` for an empty line or a comment.
    fn row<'l>(&self, line: &'l [u8], cells: &'l mut Cells) -> Result<Option<Row<'l>>> {
        if is_empty(line) {
            return Ok(None);
        }
        if is_comment(line) {
            let row = self.comment_as_row(line, cells);
            ensure!(
                row.is_none() || self.options.named_ids,
                Format,
                "{} may be a comment or an edge. For a comment, put a space after its first \
                 character; for an edge, add {named_ids}",
                quoted(line),
                named_ids = self.options.spelling.on(OptionName::NamedIds)
            );
            return Ok(row);
        }
        let mut dialect = self.dialect;
        let row = dialect.split(line, cells)?;
        if !dialect.has_names && self.indent == 0 && !has_integer_ids(row, &self.columns) {
            // Try another separator for this line, but accept it only if the row then has as many
            // numbers as the first. Two tabs in a row may also enclose a missing id.
            let mut is_whole = |other: &Dialect| {
                other
                    .split(line, cells)
                    .is_ok_and(|row| row.numbers() == self.first.numbers)
            };
            dialect = numeric_dialect(line, dialect, &self.columns, self.options)
                .filter(&mut is_whole)
                .unwrap_or(dialect);
            dialect.split(line, cells)?;
        }
        let row = Row::new(line, cells);
        ensure!(
            row.indent() >= self.indent,
            Format,
            "{} has a value to the left of the table. Count the empty columns in {columns}, as in \
             {}",
            quoted(line),
            self.options
                .spelling
                .list(&[Column::Ignored, Column::Src, Column::Dst]),
            columns = self.options.spelling.name(OptionName::Columns)
        );
        Ok(Some(row.after(self.indent)).filter(|row| row.filled_width() > 0))
    }

    fn push_row(&self, number: LineNumber, row: &Row, rows: &mut Rows) -> Result<()> {
        let ids = self.columns.ends.map(|column| row.text(column));
        if let Some(missing) = ids.iter().position(|id| id.is_empty()) {
            let is_first = number.0 == self.first.line.0;
            return Err(error!(
                Format,
                "the {} is missing in {}{}",
                ["source", "destination"][missing],
                quoted(row.line),
                if is_first {
                    format!(
                        ". If this is a title, add {skip_rows}. If each line lists a node's \
                         neighbours, add {lists}",
                        lists = self.options.spelling.format(TextFormat::AdjacencyList),
                        skip_rows = self.options.spelling.skip_rows(number.0)
                    )
                } else {
                    String::new()
                }
            ));
        }
        ensure!(
            self.header
                .as_ref()
                .is_none_or(|header| *header != ids.each_ref().map(|id| &**id)),
            Format,
            "{} repeats the header, as where files were joined: remove it",
            quoted(row.line)
        );
        for (end, id) in ids.iter().enumerate() {
            rows.push_id(end, id, self.options, &number)?;
        }
        let edge_type = self.columns.edge_type.map(|column| row.text(column));
        let attributes = self
            .columns
            .weight
            .filter(|&column| row.cell(column).starts_with(b"{"));
        let weight = attributes.map(|_| weight_in_dict(row.line)).transpose()?;
        let cell = |column| match (&edge_type, weight) {
            (Some(text), _) if Some(column) == self.columns.edge_type => text,
            (_, Some(weight)) if Some(column) == self.columns.weight => weight,
            _ => row.cell(column),
        };
        self.push_values(number, cell, rows)?;
        self.check_row_number(row)?;
        self.check_width(row)
    }

    #[inline]
    fn push_values<'c>(
        &self,
        number: LineNumber,
        cell: impl Fn(usize) -> &'c [u8],
        rows: &mut Rows,
    ) -> Result<()> {
        if let Some(column) = self.columns.weight {
            rows.push_weight(cell(column), &number, self.options.spelling)?;
        }
        if let Some(column) = self.columns.time {
            rows.push_time(cell(column), &number, self.options.spelling)?;
        }
        (self.columns.edge_type).map_or(Ok(()), |column| rows.push_type(cell(column)))
    }
}

/// The weight in the dict of attributes that NetworkX writes at the end of a line.
fn weight_in_dict(line: &[u8]) -> Result<&[u8]> {
    const KEY: &[u8] = b"'weight': ";
    let dict = &line[memchr::memchr(b'{', line).map_or(0, |at| at + 1)..];
    let starts = Vec::from_iter(memchr::memmem::find_iter(dict, KEY));
    let is_own = |start: &usize| {
        let count = |brace| memchr::memchr_iter(brace, &dict[..*start]).count();
        count(b'{') == count(b'}')
    };
    let Some(start) = starts.first().filter(|it| starts.len() == 1 && is_own(it)) else {
        return Err(error!(
            Format,
            "the attributes in {} do not have one weight",
            quoted(line)
        ));
    };
    let mut values = dict[start + KEY.len()..].split(|byte| b",}".contains(byte));
    // NumPy 2 writes its scalars as in `np.float64(1.5)`.
    Ok(match values.next().unwrap_or_default() {
        [b'n', b'p', b'.', call @ .., b')'] => call.rsplit(|&it| it == b'(').next().unwrap_or(call),
        number => number,
    })
}

#[inline(always)]
fn after_separator(text: &[u8], separator: u8) -> Option<&[u8]> {
    let rest = text.strip_prefix(&[separator])?;
    Some(rest.strip_prefix(b" ").unwrap_or(rest))
}

/// The two ids at the start of `text`, and what follows them.
#[inline(always)]
fn plain_ids(text: &[u8], separator: u8) -> Option<([u64; 2], &[u8])> {
    let (source, rest) = plain_id(text)?;
    let (destination, rest) = plain_id(after_separator(rest, separator)?)?;
    Some(([source, destination], rest))
}

/// The number after the separator at the start of `text`, and what follows it.
#[inline(always)]
fn plain_number(text: &[u8], separator: u8) -> Option<(&[u8], &[u8])> {
    let text = after_separator(text, separator)?;
    let in_number = |byte: &&u8| matches!(byte, b'0'..=b'9' | b'.' | b'e' | b'+' | b'-');
    let len = text.iter().take_while(in_number).count();
    (len > 0).then(|| text.split_at(len))
}
