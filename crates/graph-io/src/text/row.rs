//! Splitting a line into cells. The `csv` crate needs one separator for the whole file, and cannot
//! take a run of blanks as one.

use std::ops::Range;

use graph_core::{Result, error};

use super::number::{is_failed_formula, looks_numeric};
use super::quoted;

#[derive(Clone, Copy, PartialEq)]
pub enum Separator {
    /// Each comma, semicolon or tab ends a cell, which may be empty.
    Byte(u8),
    /// Any run of spaces and tabs.
    Blanks,
}

impl Separator {
    /// The separator that follows the line's first cell.
    pub fn of(line: &[u8]) -> Self {
        let line = line.trim_ascii();
        let quote_end = closing_quote(line).unwrap_or(0);
        let gap = line[quote_end..]
            .iter()
            .skip_while(|byte| !b" \t,;".contains(byte))
            .take_while(|byte| b" \t,;".contains(byte));
        let mut tabs = 0;
        for &byte in gap {
            match byte {
                b',' | b';' => return Self::Byte(byte),
                _ => tabs += usize::from(byte == b'\t'),
            }
        }
        if tabs == 1 {
            Self::Byte(b'\t')
        } else {
            Self::Blanks
        }
    }

    fn matches(self, byte: u8) -> bool {
        match self {
            Self::Byte(separator) => byte == separator,
            Self::Blanks => is_blank(byte),
        }
    }
}

fn is_blank(byte: u8) -> bool {
    byte == b' ' || byte == b'\t'
}

fn is_comment(text: &[u8]) -> bool {
    text.starts_with(b"#") && !is_failed_formula(text)
}

/// A line's cells, without their quotes and padding, from the first that is not empty. A comment
/// or a line of separators has none.
pub struct Row<'a> {
    line: &'a [u8],
    cells: &'a [Range<usize>],
    /// The number of empty cells before the first.
    pub indent: usize,
}

impl<'a> Row<'a> {
    pub fn split(
        line: &'a [u8],
        separator: Separator,
        cells: &'a mut Vec<Range<usize>>,
    ) -> Result<Self> {
        cells.clear();
        let find = |from: usize, found: &dyn Fn(u8) -> bool| {
            let offset = line[from..].iter().position(|&byte| found(byte));
            offset.map_or(line.len(), |offset| from + offset)
        };
        let is_content = |byte| !is_blank(byte) || separator == Separator::Byte(byte);
        let mut next = 0;
        let is_percent_comment = line.trim_ascii_start().starts_with(b"%");
        while next <= line.len() && !is_percent_comment {
            let start = find(next, &is_content);
            let rest = &line[start..];
            if is_comment(rest) || (rest.is_empty() && separator == Separator::Blanks) {
                break;
            }
            let quote_end = start + closing_quote(rest)?;
            let end = find(quote_end, &|byte| separator.matches(byte));
            let comment =
                (quote_end + 1..end).find(|&at| line[at] == b'#' && is_blank(line[at - 1]));
            let cell = line[start..comment.unwrap_or(end)].trim_ascii_end();
            cells.push(match cell {
                [b'"', inner @ .., b'"'] => {
                    let start = start + 1 + inner.len() - inner.trim_ascii_start().len();
                    start..start + inner.trim_ascii().len()
                }
                _ => start..start + cell.len(),
            });
            if comment.is_some() {
                break;
            }
            next = end + 1;
        }
        let indent = cells
            .iter()
            .take_while(|cell| cell.start == cell.end)
            .count();
        let cells = &cells[indent..];
        Ok(Self {
            line,
            cells,
            indent,
        })
    }

    pub fn width(&self) -> usize {
        self.cells.len()
    }

    /// Empty where the row has no such column.
    pub fn cell(&self, column: usize) -> &'a [u8] {
        let range = self.cells.get(column).cloned();
        &self.line[range.unwrap_or_default()]
    }

    pub fn cells(&self) -> impl Iterator<Item = &'a [u8]> {
        (0..self.width()).map(|column| self.cell(column))
    }

    pub fn shape(&self) -> Shape {
        Shape {
            width: self.width(),
            numbers: self.cells().take_while(|cell| looks_numeric(cell)).count(),
            skips_cells: self.indent > 0 || self.has_double_tab(),
        }
    }

    /// Such a gap either lines up columns or is a missing destination.
    fn has_double_tab(&self) -> bool {
        let before_second = &self.line[..self.cells.get(1).map_or(0, |cell| cell.start)];
        before_second.iter().filter(|&&byte| byte == b'\t').count() > 1
    }
}

/// The position of the quote that closes one at the start, or 0 if there is none to close. A
/// doubled quote is text.
fn closing_quote(text: &[u8]) -> Result<usize> {
    if !text.starts_with(b"\"") {
        return Ok(0);
    }
    let mut quotes = memchr::memchr_iter(b'"', text).skip(1).peekable();
    while let Some(at) = quotes.next() {
        if quotes.next_if_eq(&(at + 1)).is_none() {
            return Ok(at);
        }
    }
    Err(error!(
        Format,
        "the quote in {} is not closed on its line",
        quoted(text)
    ))
}

/// How far a row's numbers and cells reach.
#[derive(Clone, Copy)]
pub struct Shape {
    pub width: usize,
    /// How many cells, from the first, hold numbers.
    pub numbers: usize,
    pub skips_cells: bool,
}

impl Shape {
    /// Whether the two rows can have the same columns. They cannot if one has a number where the
    /// other has no cell at all: a value is missing, or these are adjacency lists or joined lines.
    #[inline]
    pub fn agrees_with(self, other: Self) -> bool {
        if self.skips_cells || other.skips_cells {
            return self.numbers == other.numbers;
        }
        self.numbers <= other.width && other.numbers <= self.width
    }
}
