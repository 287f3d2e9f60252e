//! Finds the title and the header above a text table. Rows are skipped only if it is clear that
//! they are not edges, and that they do not give the columns another meaning.

use graph_core::{Error, Result, ensure, error};

use super::MAX_HEADING_LINES;
use super::column_names::role_named;
use super::labels::look_like_a_header;
use crate::edges::{Columns, DeferredChecks, IdCell, looks_numeric};
use crate::errors::quoted;
use crate::lines::LineNumber;
use crate::row::Row;
use crate::{OptionName, ReadOptions, Spelling, TextFormat};

/// The first rows of a text file with their line numbers, among which a title and a header are
/// sought.
pub struct Heading<'a> {
    pub rows: &'a [Row<'a>],
    pub numbers: &'a [LineNumber],
    pub columns: &'a Columns,
    pub options: &'a ReadOptions,
}

impl<'a> Heading<'a> {
    /// The number of rows that are title or header. Questions that only the whole file can answer
    /// are added to `checks`.
    pub fn len(&self, checks: &mut DeferredChecks) -> Result<usize> {
        let above_numbers = self.text_above_numbers();
        let len = match (self.options.header, above_numbers) {
            (Some(false), _) => 0,
            (Some(true), _) => self.declared_header().max(above_numbers.unwrap_or(0)),
            (None, _) if self.has_pandas_header() => 1,
            (None, Some(len)) => self.check_above_numbers(len, checks).map(|()| len)?,
            (None, None) => self.above_names(checks)?,
        };
        if let Some([header, first]) = len
            .checked_sub(1)
            .and_then(|last| self.rows.get(last..=len))
        {
            let checked = self.check_header(header, first);
            checked.map_err(|error| self.numbers[len - 1].locate(error))?;
        }
        Ok(len)
    }

    fn ids(&self, row: &Row<'a>) -> [&'a [u8]; 2] {
        self.columns.ends.map(|end| row.cell(end))
    }

    pub fn is_numeric(&self, row: &Row<'a>) -> bool {
        self.ids(row).iter().all(|id| IdCell::of(id).is_number())
    }

    /// Whether an id of `row` is also one in `others`, which shows that it is an edge.
    pub fn shares_an_id(&self, row: &Row, others: &[Row<'a>]) -> bool {
        let ids = self.columns.ends.map(|end| row.cell(end));
        let others = others.iter().filter(|other| other.line != row.line);
        let mut other_ids = others.flat_map(|other| self.ids(other));
        other_ids.any(|id| !id.is_empty() && ids.contains(&id))
    }

    /// The rows that may be part of a heading, each with the rows below it.
    fn candidates(&self) -> impl Iterator<Item = (&Row<'a>, &[Row<'a>])> {
        let rows = self.rows.iter().enumerate().take(MAX_HEADING_LINES);
        rows.map(|(at, row)| (row, &self.rows[at + 1..]))
    }

    /// The position of the first row with numeric ids, if the table's ids are mostly numeric and
    /// the rows above that one can be a heading.
    fn text_above_numbers(&self) -> Option<usize> {
        let len = self.rows.iter().position(|row| self.is_numeric(row))?;
        let (above, table) = self.rows.split_at(len);
        let is_edge = |(at, row): (usize, &Row<'a>)| {
            let is_linked = row.width() == table[0].width() && self.shares_an_id(row, &above[..at]);
            is_linked || (self.options.named_ids && self.may_be_mistyped(row, &table[0]))
        };
        let numeric = table.iter().filter(|row| self.is_numeric(row)).count();
        let is_heading = len <= MAX_HEADING_LINES && !above.iter().enumerate().any(is_edge);
        (is_heading && 2 * numeric >= table.len()).then_some(len)
    }

    /// Whether `row` may be an edge with a typo. That is so if it has a number in a column of ids,
    /// unless it is a sentence with another width than the `first` edge.
    fn may_be_mistyped(&self, row: &Row<'a>, first: &Row) -> bool {
        let is_word = |cell: &&[u8]| !cell.is_empty() && !looks_numeric(cell);
        let is_sentence = row.cells().filter(is_word).count() >= 2 && row.width() != first.width();
        self.ids(row).into_iter().any(looks_numeric) && !is_sentence
    }

    /// Fails if one of the `len` rows above a table of numeric ids may be a mistyped edge.
    fn check_above_numbers(&self, len: usize, checks: &mut DeferredChecks) -> Result<()> {
        let (above, first) = (&self.rows[..len], &self.rows[len]);
        if let Some(at) = above
            .iter()
            .position(|row| self.may_be_mistyped(row, first))
        {
            return Err(self.numbers[at].locate(error!(
                Format,
                "expected a source and a destination, but found {}. If this is a title or header, \
                 add {skip_rows}; if ids may be names, add {named_ids}",
                quoted(above[at].line),
                skip_rows = self.options.spelling.skip_rows(self.numbers[len - 1].0),
                named_ids = self.options.spelling.on(OptionName::NamedIds)
            )));
        }
        if above.last().is_some_and(|row| !names_both_ends(row)) {
            checks.skipped_text = Some(self.undecided(len - 1));
        }
        Ok(())
    }

    /// The number of rows up to and including the header, when the caller has said that there is
    /// one.
    fn declared_header(&self) -> usize {
        let width = self.columns.ends[0].max(self.columns.ends[1]) + 1;
        let is_wide = |row: &Row| row.filled_width() >= width;
        let header = self
            .header_of_names()
            .or_else(|| self.rows.iter().position(is_wide));
        (header.unwrap_or(0) + 1).min(self.rows.len())
    }

    /// Whether the first row is like `,0,1`, which pandas writes for an unnamed index and unnamed
    /// columns.
    fn has_pandas_header(&self) -> bool {
        matches!(self.rows, [header, first, ..]
            if header.indent() == 1 && first.indent() == 0 && counts_columns(&header.after(1)))
    }

    /// The position of the first row that is clearly a header, because it has words such as
    /// `source` and `target` or has text above a column of numbers.
    fn header_of_names(&self) -> Option<usize> {
        self.candidates().position(|(row, below)| {
            let is_above_numbers = |column: usize| {
                let is_number: fn(&[u8]) -> bool = match self.columns.ends.contains(&column) {
                    true => |cell| IdCell::of(cell).is_number(),
                    false => |cell| {
                        looks_numeric(cell)
                            || cell.get(4) == Some(&b'-') && looks_numeric(&cell[..4])
                    },
                };
                let name = row.cell(column);
                !name.is_empty()
                    && !is_number(name)
                    && below.iter().all(|row| is_number(row.cell(column)))
            };
            let Some(first) = below.first() else {
                return names_both_ends(row);
            };
            let is_as_wide = row.filled_width() == first.filled_width();
            let is_all_words = !row.cells().any(|cell| IdCell::of(cell).is_number());
            let has_numbers = below.len() > 1 || self.rows.len() == 2;
            names_both_ends(row) && row.filled_width() <= first.width()
                || is_as_wide
                    && is_all_words
                    && has_numbers
                    && (0..row.width()).any(is_above_numbers)
        })
    }

    /// The number of heading rows above a table whose ids are names.
    fn above_names(&self, checks: &mut DeferredChecks) -> Result<usize> {
        let Some(first) = self.rows.first() else {
            return Ok(0);
        };
        if let Some(header) = self.header_of_names() {
            let is_edge = |(row, below): (&Row, _)| self.shares_an_id(row, below);
            if !self.candidates().take(header + 1).any(is_edge) {
                return Ok(header + 1);
            }
            if header == 0 && names_both_ends(first) {
                return Err(self.undecided(0));
            }
        }
        if counts_columns(first) && !self.shares_an_id(first, &self.rows[1..]) {
            return Err(self.undecided(0));
        }
        let is_label = |cell: &[u8]| {
            let is_plain = |byte: &u8| byte.is_ascii_alphanumeric() || b" _-.".contains(byte);
            cell.first().is_some_and(u8::is_ascii_alphabetic) && cell.iter().all(is_plain)
        };
        let below: Vec<_> = self.rows[1..].iter().map(|row| self.ids(row)).collect();
        let ids = self.ids(first);
        if !ids.into_iter().any(looks_numeric) && look_like_a_header(ids, &below) {
            checks.header_like_first_edge = Some(self.undecided(0));
        } else if first.cells().take(first.filled_width()).all(is_label) {
            checks.lone_first_edge = Some(self.undecided(0));
        }
        Ok(0)
    }

    /// The error for a row that could be an edge, a header or a title.
    fn undecided(&self, at: usize) -> Error {
        self.numbers[at].locate(error!(
            Format,
            "{} may be an edge between names, a header or a title. Settle it with {no_header}, \
             {header} or {skip_rows}",
            quoted(self.rows[at].line),
            skip_rows = self.options.spelling.skip_rows(self.numbers[at].0),
            no_header = self.options.spelling.off(OptionName::Header),
            header = self.options.spelling.on(OptionName::Header)
        ))
    }

    /// Fails if the header has fewer columns than the `first` row, or names them against the
    /// options.
    fn check_header(&self, header: &Row<'a>, first: &Row) -> Result<()> {
        let (names, cells) = (header.width(), first.filled_width());
        let is_known = header.cells().all(|cell| role_named(cell).is_some());
        let has_row_names = names + 1 == cells && !first.cell(names).starts_with(b"{");
        let is_short = names >= 2 && (has_row_names || is_known && names < first.numbers());
        let is_settled = self.options.format.is_some()
            || self.options.columns.is_some() && self.columns.count >= cells;
        ensure!(
            !is_short || is_settled,
            Format,
            "the header names {names} columns, but the next row has {cells}. Row numbers, or \
             decimal commas in a comma-separated file, would be misread: say what every column is \
             with {columns}. If the first two are the source and the destination, add {edges}",
            columns = self.options.spelling.columns_with_example(),
            edges = self.options.spelling.format(TextFormat::Edges)
        );
        match Self::names(header, first) {
            names if names.is_empty() => Ok(()),
            names => self.columns.check_names(&names, self.options),
        }
    }

    /// The names of the columns. There are none if `header` has another width than the `first` row:
    /// it is then a title, in which words such as "from" do not name columns.
    pub fn names(header: &Row<'a>, first: &Row) -> Vec<&'a [u8]> {
        let width = Some(header.filled_width()).filter(|it| (2..=first.width()).contains(it));
        header.cells().take(width.unwrap_or(0)).collect()
    }
}

fn names_both_ends(row: &Row) -> bool {
    Columns::names_ends(&row.cells().collect::<Vec<_>>())
}

/// Whether the row is 0, 1 and so on, as pandas heads columns that have no names.
pub fn counts_columns(row: &Row) -> bool {
    let is_position =
        |(position, cell): (i64, &[u8])| IdCell::of(cell) == IdCell::Integer(position);
    row.width() >= 2 && (0..).zip(row.cells()).all(is_position)
}

/// Reads a first row of two integers as the counts of nodes and edges. Returns the counts, and the
/// error to report if the rest of the file matches them.
pub fn as_counts(row: &Row, number: LineNumber, spelling: Spelling) -> Option<([usize; 2], Error)> {
    let count = |column| match IdCell::of(row.cell(column)) {
        IdCell::Integer(count) => usize::try_from(count).ok(),
        _ => None,
    };
    let error = number.locate(error!(
        Format,
        "{} may be an edge, or the counts of the nodes and edges below it. Settle it with \
         {no_header} or {skip_rows}",
        quoted(row.line),
        skip_rows = spelling.skip_rows(number.0),
        no_header = spelling.off(OptionName::Header)
    ));
    (row.filled_width() == 2).then_some(([count(0)?, count(1)?], error))
}
