//! The title and header above a table. They are skipped only once it is plain that they are not
//! edges, and that they do not give the columns another meaning.

use graph_core::{Error, Result, ensure, error};

use super::head::MAX_HEADING_LINES;
use super::labels::look_like_a_header;
use super::lines::LineNumber;
use super::quoted;
use super::row::Row;
use crate::ReadOptions;
use crate::edges::{Columns, Doubts, IdCell, looks_numeric, role_named};

/// The first rows of a file.
pub struct Heading<'a> {
    pub rows: &'a [Row<'a>],
    pub numbers: &'a [LineNumber],
    pub columns: &'a Columns,
    pub options: &'a ReadOptions,
}

impl<'a> Heading<'a> {
    /// How many of the rows are title and header. What only the whole file can show is left in
    /// `doubts`.
    pub fn len(&self, doubts: &mut Doubts) -> Result<usize> {
        let above_numbers = self.text_above_numbers();
        let len = match (self.options.header, above_numbers) {
            (Some(false), _) => 0,
            (Some(true), _) => self.declared_header().max(above_numbers.unwrap_or(0)),
            (None, _) if self.has_pandas_header() => 1,
            (None, Some(len)) => self.check_above_numbers(len, doubts).map(|()| len)?,
            (None, None) => self.above_names(doubts)?,
        };
        if let Some([header, first]) = len
            .checked_sub(1)
            .and_then(|last| self.rows.get(last..=len))
        {
            let checked = self.check_header(header, first);
            checked.map_err(|error| self.numbers[len - 1].has(error))?;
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

    /// The position of the first row with numeric ids, if that is what the table has.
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

    /// A number where an id belongs is allowed only in a sentence of another length than the rows.
    fn may_be_mistyped(&self, row: &Row<'a>, first: &Row) -> bool {
        let is_word = |cell: &&[u8]| !cell.is_empty() && !looks_numeric(cell);
        let is_sentence = row.cells().filter(is_word).count() >= 2 && row.width() != first.width();
        self.ids(row).into_iter().any(looks_numeric) && !is_sentence
    }

    fn check_above_numbers(&self, len: usize, doubts: &mut Doubts) -> Result<()> {
        let (above, first) = (&self.rows[..len], &self.rows[len]);
        if let Some(at) = above
            .iter()
            .position(|row| self.may_be_mistyped(row, first))
        {
            return Err(self.numbers[at].has(error!(
                Format,
                "expected a source and a destination, but found {}. If this is a title or header, add \
                 --skip-rows {}; if ids may be names, add --named-ids",
                quoted(above[at].line),
                self.numbers[at].0
            )));
        }
        if above.last().is_some_and(|row| !names_both_ends(row)) {
            doubts.skipped_text = Some(self.undecided(len - 1));
        }
        Ok(())
    }

    fn declared_header(&self) -> usize {
        let width = self.columns.ends[0].max(self.columns.ends[1]) + 1;
        let is_wide = |row: &Row| row.filled_width() >= width;
        let header = self
            .header_of_names()
            .or_else(|| self.rows.iter().position(is_wide));
        (header.unwrap_or(0) + 1).min(self.rows.len())
    }

    /// `,0,1`: an unnamed index, and columns that have only their numbers.
    fn has_pandas_header(&self) -> bool {
        matches!(self.rows, [header, first, ..]
            if header.indent() == 1 && first.indent() == 0 && counts_columns(&header.after(1)))
    }

    /// The first row that shows itself to be a header, by its words or by having text above numbers.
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

    fn above_names(&self, doubts: &mut Doubts) -> Result<usize> {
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
            doubts.header_like_first_edge = Some(self.undecided(0));
        } else if first.cells().take(first.filled_width()).all(is_label) {
            doubts.lone_first_edge = Some(self.undecided(0));
        }
        Ok(0)
    }

    fn undecided(&self, at: usize) -> Error {
        self.numbers[at].has(error!(
            Format,
            "{} may be an edge between names, a header or a title. Settle it with --header=false, \
             --header or --skip-rows {}",
            quoted(self.rows[at].line),
            self.numbers[at].0
        ))
    }

    fn check_header(&self, header: &Row, first: &Row) -> Result<()> {
        let (names, cells) = (header.width(), first.filled_width());
        let is_known = header.cells().all(|cell| role_named(cell).is_some());
        let has_row_names = names + 1 == cells && first.is_quoted(0) && first.cell(0) == b"1";
        let is_short =
            names >= 2 && names < cells && (has_row_names || is_known && names < first.numbers());
        ensure!(
            !is_short || self.options.columns.is_some() && self.columns.count >= cells,
            Format,
            "the header names {names} columns, but the next row has {cells}. Row numbers, or decimal \
             commas in a comma-separated file, would be misread: say what every column is with \
             --columns and a list such as _,src,dst"
        );
        // In a title, words such as "from" name nothing.
        if header.filled_width() < 2 || header.filled_width() > first.width() {
            return Ok(());
        }
        let names: Vec<_> = header.cells().take(header.filled_width()).collect();
        self.columns.check_names(&names, self.options)
    }
}

fn names_both_ends(row: &Row) -> bool {
    Columns::names_ends(&row.cells().collect::<Vec<_>>())
}

/// Whether the row is 0, 1 and so on, as pandas heads columns that have no names.
fn counts_columns(row: &Row) -> bool {
    let is_position =
        |(position, cell): (i64, &[u8])| IdCell::of(cell) == IdCell::Integer(position);
    row.width() >= 2 && (0..).zip(row.cells()).all(is_position)
}
