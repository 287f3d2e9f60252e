//! The layout of an edge list, which is inferred from its first lines: the separator, the indent,
//! the header and the shape of a row.

use graph_core::{Result, ensure, error};

use super::first_lines;
use crate::edges::{Columns, DeferredChecks, IdCell};
use crate::errors::quoted;
use crate::header::{Heading, as_counts};
use crate::lines::{Line, LineNumber};
use crate::row::{Cells, Dialect, Row, Separator, is_comment};
use crate::{Column, OptionName, ReadOptions, Spelling};

pub struct Layout<'a> {
    pub options: &'a ReadOptions,
    pub columns: Columns,
    pub dialect: Dialect,
    /// The number of empty columns to the left of the table.
    pub indent: usize,
    /// The header's cells above the source and the destination, for detecting a repeated header.
    pub header: Option<[Vec<u8>; 2]>,
    pub first: FirstRow,
}

/// The first edge's row, which the others must resemble.
pub struct FirstRow {
    pub line: LineNumber,
    pub width: usize,
    filled_width: usize,
    pub numbers: usize,
    has_gap: bool,
}

impl<'a> Layout<'a> {
    /// Infers the layout from the first lines, `head`. Returns `None` if the file has no edges.
    pub fn of(
        head: &[Line],
        columns: Columns,
        options: &'a ReadOptions,
        checks: &mut DeferredChecks,
    ) -> Result<Option<Self>> {
        let lines: Vec<_> = head.iter().filter(|line| !is_comment(&line.text)).collect();
        let mut dialect = Dialect {
            separator: first_lines::separator(&lines, &columns),
            has_names: true,
        };
        let mut cells = vec![Cells::new(); lines.len()];
        let (mut rows, mut numbers) = (Vec::new(), Vec::new());
        for (line, cells) in lines.iter().zip(&mut cells) {
            let dialect = numeric_dialect(&line.text, dialect, &columns).unwrap_or(dialect);
            rows.push(
                dialect
                    .split(&line.text, cells)
                    .map_err(|error| line.number.locate(error))?,
            );
            numbers.push(line.number);
        }
        let indent = indent(&rows, options);
        rows.iter_mut().for_each(|row| *row = row.after(indent));
        let heading = Heading {
            rows: &rows,
            numbers: &numbers,
            columns: &columns,
            options,
        };
        let len = heading.len(checks)?;
        let Some(first) = rows.get(len) else {
            return Ok(None);
        };
        if !options.named_ids {
            refuse_brackets(first, options.spelling).map_err(|error| numbers[len].locate(error))?;
        }
        if len == 0 && options.header.is_none() && options.skip_rows == 0 {
            checks.counts = as_counts(first, numbers[0], options.spelling);
        }
        dialect.has_names = options.named_ids || !heading.is_numeric(first);
        let header = len
            .checked_sub(1)
            .map(|last| &rows[last])
            .filter(|row| !heading.is_numeric(row));
        let mut layout = Self {
            options,
            columns,
            dialect,
            indent,
            header: header.map(|row| columns.ends.map(|end| row.cell(end).to_vec())),
            first: FirstRow {
                line: numbers[len],
                width: first.width(),
                filled_width: first.filled_width(),
                numbers: first.numbers(),
                has_gap: first.has_gap(),
            },
        };
        if options.columns.is_none() && layout.header.is_none() && !options.weighted() {
            layout.check_third_column(&rows[len..], checks)?;
        }
        // The first edges may have names that start like comments.
        let mut cells = Cells::new();
        let mut is_edge = |line: &&Line| {
            let row = layout.comment_as_row(&line.text, &mut cells);
            row.is_some_and(|row| heading.shares_an_id(&row, &rows[len..]))
        };
        let heading_end = len.checked_sub(1).map_or(0, |last| numbers[last].0);
        let mut above = head
            .iter()
            .filter(|line| (heading_end + 1..numbers[len].0).contains(&line.number.0));
        layout.first.line = above
            .find(&mut is_edge)
            .map_or(numbers[len], |line| line.number);
        Ok(Some(layout))
    }

    /// Guards against triples of head, relation and tail, which the default columns would read as
    /// edges from heads to relations.
    fn check_third_column(&self, rows: &[Row], checks: &mut DeferredChecks) -> Result<()> {
        let is_name = |cell: &&[u8]| {
            matches!(IdCell::of(cell), IdCell::Name | IdCell::Digits)
                && !matches!(cell, [] | [b'{', ..])
        };
        let third = rows[0].cell(2);
        if !is_name(&third) || IdCell::of(rows[0].cell(1)).is_number() {
            return Ok(());
        }
        let error = self.first.line.locate(error!(
            Format,
            "in {}, the destination may be the second column or the third. Settle it with {pairs} \
             or {triples}, or for a title with {skip_rows}",
            quoted(rows[0].line),
            skip_rows = self.options.spelling.skip_rows(self.first.line.0),
            pairs = self.options.spelling.columns(&[Column::Src, Column::Dst]),
            triples = self
                .options
                .spelling
                .columns(&[Column::Src, Column::Type, Column::Dst])
        ));
        // If blanks separate the cells, they may also be the words of longer names.
        if self.dialect.separator == Separator::Blanks && !third[0].is_ascii_digit() {
            return Err(error);
        }
        let cells = rows.iter().map(|row| row.cell(2)).filter(is_name);
        checks.third_column = Some((cells.map(<[u8]>::to_vec).collect(), error));
        Ok(())
    }

    /// The comment's cells, if it could as well be an edge from a name such as `#rust`.
    pub fn comment_as_row<'l>(&self, line: &'l [u8], cells: &'l mut Cells) -> Option<Row<'l>> {
        let is_like_a_name = !matches!(
            line.trim_ascii_start(),
            [_] | [_, b' ' | b'\t' | b'#' | b'%', ..] | [b'"', ..]
        );
        if !self.dialect.has_names || !is_like_a_name {
            return None;
        }
        let row = self.dialect.split(line, cells).ok()?;
        let has_ids = self
            .columns
            .ends
            .iter()
            .all(|&end| !row.cell(end).is_empty());
        (has_ids && self.check_width(&row).is_ok()).then_some(row)
    }

    /// Fails if this row has a value in a column that the first row lacks, or the reverse. That
    /// happens when a value is missing, a name contains the separator, two lines were joined, or
    /// the file holds adjacency lists.
    pub fn check_width(&self, row: &Row) -> Result<()> {
        let first = &self.first;
        let (kind, count, expected) = match !self.dialect.has_names && first.numbers >= 2 {
            true => ("numbers", row.numbers(), first.numbers),
            false => ("cells", row.filled_width(), first.filled_width),
        };
        let is_shifted = count != expected && self.indent == 0 && (first.has_gap || row.has_gap());
        ensure!(
            count <= first.width && expected <= row.width() && !is_shifted,
            Format,
            "{} has {count} {kind}, but {} has {expected}: every row must be one edge, with the \
             same columns. If {1} is not an edge, add {skip_rows}",
            quoted(row.line),
            first.line,
            skip_rows = self.options.spelling.skip_rows(first.line.0)
        );
        Ok(())
    }
}

/// Fails if the row is JSON or a tuple, whose brackets would become parts of names.
fn refuse_brackets(row: &Row, spelling: Spelling) -> Result<()> {
    let cell = row.cell(0);
    let count = |brackets: &[u8]| cell.iter().filter(|byte| brackets.contains(byte)).count();
    let is_open = matches!(cell, [b'(' | b'[' | b'{', ..]) && count(b"([{") > count(b")]}");
    ensure!(
        !is_open || row.is_quoted(0),
        Format,
        "{} is in brackets, like JSON or a tuple, which is not read: save the edges as CSV. If \
         the brackets belong to names, add {named_ids}",
        quoted(row.line),
        named_ids = spelling.on(OptionName::NamedIds)
    );
    Ok(())
}

/// The dialect under which this line's ids are integers, if there is one. It may have another
/// separator than the rest of the file, because between numbers any separator is unambiguous.
pub fn numeric_dialect(line: &[u8], usual: Dialect, columns: &Columns) -> Option<Dialect> {
    let mut cells = Cells::new();
    let dialects = [usual.separator, Separator::of(line)].map(|separator| Dialect {
        separator,
        has_names: false,
    });
    dialects.into_iter().find(|dialect| {
        let row = dialect.split(line, &mut cells);
        row.is_ok_and(|row| first_lines::has_integer_ids(row, columns))
    })
}

/// The number of empty columns to the left of the table. It is 0 if the caller's list of columns
/// starts with an ignored one, and so counts them itself.
fn indent(rows: &[Row], options: &ReadOptions) -> usize {
    if let Some([Column::Ignored, ..]) = options.columns.as_deref() {
        return 0;
    }
    let is_in_table = |row: &&Row| row.filled_width() > row.indent() + 1;
    rows.iter()
        .filter(is_in_table)
        .map(Row::indent)
        .min()
        .unwrap_or(0)
}
