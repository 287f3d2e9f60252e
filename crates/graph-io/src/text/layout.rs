//! The layout of an edge list, which is inferred from its first lines: the separator, the indent,
//! the header and the shape of a row.

use graph_core::{Result, ensure};

use super::doubts::Sample;
use super::first_lines;
use crate::edges::{Columns, DeferredChecks, IdCell, looks_numeric};
use crate::errors::quoted;
use crate::header::{Declared, Heading, as_counts, counts_columns, id_spaces};
use crate::lines::{Line, LineNumber};
use crate::row::{Cells, Dialect, Row, Separator, is_comment};
use crate::{Column, OptionName, ReadOptions, Reading, Spelling, TextFormat};

pub struct Layout<'a> {
    pub options: &'a ReadOptions,
    pub columns: Columns,
    pub dialect: Dialect,
    /// The number of empty columns to the left of the table.
    pub indent: usize,
    /// The header's cells above the source and the destination, for detecting a repeated header.
    pub header: Option<[Vec<u8>; 2]>,
    pub first: FirstRow,
    pub reading: Reading,
    /// The names of the two node types, if the file declares them.
    pub node_types: Option<[String; 2]>,
}

/// The first edge's row, which the others must resemble.
pub struct FirstRow {
    pub line: LineNumber,
    pub width: usize,
    filled_width: usize,
    pub numbers: usize,
    has_gap: bool,
    /// Whether the rows below it agree with each other, so that it may be a title.
    is_odd_one_out: bool,
    /// Whether the first column is ignored, and has only integers above the last of the first rows.
    has_row_numbers: bool,
}

impl<'a> Layout<'a> {
    /// Infers the layout from the first lines, `head`. Returns `None` if the file has no edges.
    pub fn of(
        whole_head: &[Line],
        options: &'a ReadOptions,
        checks: &mut DeferredChecks,
    ) -> Result<Option<Self>> {
        let (declared, columns) = Declared::of_edges(whole_head, options)?.unzip();
        let columns = columns.map_or_else(|| Columns::of(options), Ok)?;
        let head = &whole_head[declared.as_ref().map_or(0, |header| header.at + 1)..];
        let lines: Vec<_> = head.iter().filter(|line| !is_comment(&line.text)).collect();
        let mut dialect = Dialect::of_names(match &declared {
            Some(header) => header.separator,
            None => first_lines::separator(&lines, &columns, options)?,
        });
        let mut cells = vec![Cells::new(); lines.len()];
        let (mut rows, mut numbers) = (Vec::new(), Vec::new());
        for (line, cells) in lines.iter().zip(&mut cells) {
            let dialect =
                numeric_dialect(&line.text, dialect, &columns, options).unwrap_or(dialect);
            rows.push(
                dialect
                    .split(&line.text, cells)
                    .map_err(|error| line.number.locate(error))?,
            );
            numbers.push(line.number);
        }
        let indent = declared
            .as_ref()
            .map_or_else(|| indent(&rows, options), |_| 0);
        rows.iter_mut().for_each(|row| *row = row.after(indent));
        let heading = Heading {
            rows: &rows,
            numbers: &numbers,
            columns: &columns,
            options,
        };
        let len = declared
            .as_ref()
            .map_or_else(|| heading.len(checks), |_| Ok(0))?;
        let Some(first) = rows.get(len) else {
            return Ok(None);
        };
        if !options.named_ids {
            refuse_brackets(first, options.spelling).map_err(|error| numbers[len].locate(error))?;
        }
        dialect.has_names = options.named_ids || !heading.is_numeric(first);
        let (names, header_line) = match (&declared, len.checked_sub(1)) {
            (Some(header), _) => {
                let line = whole_head[header.at].number;
                header
                    .ensure_as_wide_as(first, options)
                    .map_err(|it| line.locate(it))?;
                (
                    Vec::from_iter(header.names.iter().map(Vec::as_slice)),
                    Some(line),
                )
            }
            (None, Some(last)) => (Heading::names(&rows[last], first), Some(numbers[last])),
            (None, None) => (Vec::new(), None),
        };
        let mut reading = columns.describe(&names, names.len().max(first.filled_width()), options);
        reading.format = format!("text with the separator {:?}", dialect.separator.name());
        reading.format += &header_line.map_or(" and no header".into(), |it| {
            format!(" and a header on {it}")
        });
        if header_line.is_none() && options.header.is_none() && options.skip_rows == 0 {
            checks.counts = as_counts(first, numbers[0], options.spelling);
            let is_first_line = numbers[0].0 == 1;
            if is_first_line && counts_columns(first) && dialect.separator != Separator::Blanks {
                reading.notes.push(format!(
                    "{} was read as an edge. If it is the header that pandas gives to columns \
                     without names, add {}",
                    quoted(first.line),
                    options.spelling.on(OptionName::Header)
                ));
            }
        }
        let is_settled = options.has_columns() || options.format.is_some() || declared.is_some();
        if !is_settled && !Columns::marks_ends(&names) {
            let sample = Sample {
                rows: &rows[len..],
                line: numbers[len],
                options,
            };
            let above = head.iter().rfind(|line| line.number.0 < numbers[len].0);
            sample.check_comment(above.filter(|_| len == 0), dialect, &columns)?;
            sample.check(checks)?;
        }
        let header = columns
            .ends
            .map(|end| names.get(end).copied().unwrap_or_default());
        let is_text = header
            .iter()
            .any(|name| !name.is_empty() && !IdCell::of(name).is_number());
        let below = &rows[len + 1..];
        let mut layout = Self {
            options,
            columns,
            dialect,
            indent,
            header: is_text.then(|| header.map(<[u8]>::to_vec)),
            first: FirstRow {
                line: numbers[len],
                width: first.width(),
                filled_width: first.filled_width(),
                numbers: first.numbers(),
                has_gap: first.has_gap(),
                has_row_numbers: options.format.is_none()
                    && columns.read().all(|(_, at)| at > 0)
                    && below.len() > 1
                    && (rows[len..rows.len() - 1].iter())
                        .all(|row| IdCell::of(row.cell(0)).is_integer()),
                is_odd_one_out: below
                    .iter()
                    .all(|row| row.width() == below[0].width() && row.width() != first.width()),
            },
            reading,
            node_types: id_spaces(header),
        };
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

    /// Fails if this row has words where the others have their numbers, as a row of totals does.
    pub fn check_row_number(&self, row: &Row) -> Result<()> {
        let cell = row.cell(0);
        ensure!(
            !self.first.has_row_numbers || cell.is_empty() || looks_numeric(cell),
            Format,
            "{} starts with a word where the other rows have a number, as a row of totals does. \
             Remove it or, if it is an edge, add {}",
            quoted(row.line),
            self.options.spelling.format(TextFormat::Edges)
        );
        Ok(())
    }

    /// Fails if this row has a value in a column that the first row lacks, or the reverse. That
    /// happens when a value is missing, a name contains the separator, two lines were joined, or
    /// the file holds adjacency lists.
    pub fn check_width(&self, row: &Row) -> Result<()> {
        let (first, spelling) = (&self.first, self.options.spelling);
        let (kind, count, expected) = match !self.dialect.has_names && first.numbers >= 2 {
            true => ("numbers", row.numbers(), first.numbers),
            false => ("cells", row.filled_width(), first.filled_width),
        };
        let is_shifted = count != expected && self.indent == 0 && (first.has_gap || row.has_gap());
        ensure!(
            count <= first.width && expected <= row.width() && !is_shifted,
            Format,
            "{} has {count} {kind}, but {} has {expected}: every row must be one edge, with the \
             same columns. If each line lists a node's neighbours, add {lists} or {metis}{title}",
            quoted(row.line),
            first.line,
            lists = spelling.format(TextFormat::AdjacencyList),
            metis = spelling.format(TextFormat::Metis),
            title = match first.is_odd_one_out {
                true => format!(
                    ". If {} is a title, add {}",
                    first.line,
                    spelling.skip_rows(first.line.0)
                ),
                false => String::new(),
            }
        );
        Ok(())
    }
}

/// Fails if the row is JSON or a tuple, whose brackets would become parts of names.
pub fn refuse_brackets(row: &Row, spelling: Spelling) -> Result<()> {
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
pub fn numeric_dialect(
    line: &[u8],
    usual: Dialect,
    columns: &Columns,
    options: &ReadOptions,
) -> Option<Dialect> {
    let is_free = options.separator.is_none() && Separator::ALL.contains(&usual.separator);
    let own = if is_free {
        Separator::of(line)
    } else {
        usual.separator
    };
    let mut cells = Cells::new();
    let dialects = [usual.separator, own].map(|separator| Dialect {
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
