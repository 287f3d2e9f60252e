//! Splitting a line into cells. The `csv` crate cannot take a run of blanks as one separator, nor
//! end a row at a comment.

use std::borrow::Cow;
use std::ops::Range;

use graph_core::{Result, error};

use crate::ReadOptions;
use crate::edges::{is_failed_formula, looks_numeric};
use crate::errors::quoted;

const MAX_SEPARATOR: usize = 8;

#[derive(Clone, Copy, PartialEq)]
pub enum Separator {
    /// Each of these bytes, such as a comma, ends a cell, which may be empty.
    Byte(u8),
    /// The same for several bytes, such as `::`. The second field is their number.
    Several([u8; MAX_SEPARATOR], usize),
    /// Any run of spaces and tabs.
    Blanks,
}

impl Separator {
    /// The usual separators, starting with those that are least often part of a name.
    pub const ALL: [Self; 4] = [
        Self::Byte(b'\t'),
        Self::Byte(b';'),
        Self::Byte(b','),
        Self::Blanks,
    ];

    /// Separators that are common inside names, and so are tried only if no usual one splits a line.
    pub const UNUSUAL: [Self; 2] = [Self::Byte(b'|'), Self::Several(*b"::\0\0\0\0\0\0", 2)];

    /// The separator that the caller has set, if any.
    pub fn chosen(options: &ReadOptions) -> Result<Option<Self>> {
        let Some(text) = options.separator.as_deref() else {
            return Ok(None);
        };
        let is_allowed = |c: char| !c.is_alphanumeric() && !"\"#\r\n".contains(c);
        Ok(Some(match text {
            "tab" | "\\t" => Self::Byte(b'\t'),
            "space" | " " => Self::Blanks,
            _ if !(1..=MAX_SEPARATOR).contains(&text.len()) || !text.chars().all(is_allowed) => {
                return Err(error!(
                    BadOption,
                    "{text:?} is no separator: give tab, space, or up to {MAX_SEPARATOR} bytes of \
                     punctuation other than \" and #"
                ));
            }
            _ if text.len() == 1 => Self::Byte(text.as_bytes()[0]),
            _ => {
                let mut bytes = [0; MAX_SEPARATOR];
                bytes[..text.len()].copy_from_slice(text.as_bytes());
                Self::Several(bytes, text.len())
            }
        }))
    }

    /// The separator that the caller has set, or else all that may be detected.
    pub fn candidates(options: &ReadOptions) -> Result<Vec<Self>> {
        let all = || [&Self::ALL[..], &Self::UNUSUAL].concat();
        Ok(Self::chosen(options)?.map_or_else(all, |chosen| vec![chosen]))
    }

    /// The value of the option that chooses it.
    pub fn name(self) -> String {
        match self {
            Self::Byte(b'\t') => "tab".into(),
            Self::Blanks => "space".into(),
            Self::Byte(byte) => char::from(byte).into(),
            Self::Several(bytes, len) => String::from_utf8_lossy(&bytes[..len]).into(),
        }
    }

    /// The separator that follows the line's first number.
    pub fn of(line: &[u8]) -> Self {
        let gap = (line.trim_ascii().iter())
            .skip_while(|byte| !b" \t,;".contains(byte))
            .take_while(|byte| b" \t,;".contains(byte));
        let mut marks = gap.filter(|byte| b",;".contains(byte));
        marks.next().map_or(Self::Blanks, |&byte| Self::Byte(byte))
    }

    fn len(self) -> usize {
        match self {
            Self::Several(_, len) => len,
            _ => 1,
        }
    }

    pub fn find(self, text: &[u8]) -> Option<usize> {
        match self {
            Self::Several(bytes, len) => text.windows(len).position(|it| *it == bytes[..len]),
            Self::Byte(separator) => memchr::memchr(separator, text),
            Self::Blanks => memchr::memchr2(b' ', b'\t', text),
        }
    }
}

fn is_blank(byte: u8) -> bool {
    byte == b' ' || byte == b'\t'
}

pub fn is_comment(line: &[u8]) -> bool {
    let line = line.trim_ascii_start();
    // A spreadsheet quotes a comment that holds its separator.
    let is_quoted = line.starts_with(b"\"# ") || line.starts_with(b"\"% ");
    is_quoted || matches!(line, [b'#' | b'%', ..]) && !is_failed_formula(line)
}

/// Whether the line is no more than separators and empty quotes.
pub fn is_empty(line: &[u8]) -> bool {
    line.iter().all(|byte| b" \t,;\"\x1a".contains(byte))
}

/// How a file's lines are split.
#[derive(Clone, Copy)]
pub struct Dialect {
    pub separator: Separator,
    /// Whether the ids are names. A name keeps the blanks inside its quotes, and a `#` starts a
    /// comment only if it stands alone.
    pub has_names: bool,
}

/// Each cell's byte range in its line, and whether the cell was quoted.
pub type Cells = Vec<(Range<usize>, bool)>;

impl Dialect {
    pub fn of_names(separator: Separator) -> Self {
        Self {
            separator,
            has_names: true,
        }
    }

    pub fn split<'a>(self, line: &'a [u8], cells: &'a mut Cells) -> Result<Row<'a>> {
        self.split_cells(line, cells, memchr::memchr(b'#', line).is_some())
    }

    /// As [`Self::split`], for a table of any text, in which nothing is a comment.
    pub fn split_record<'a>(self, line: &'a [u8], cells: &'a mut Cells) -> Result<Row<'a>> {
        self.split_cells(line, cells, false)
    }

    fn split_cells<'a>(
        self,
        line: &'a [u8],
        cells: &'a mut Cells,
        has_hash: bool,
    ) -> Result<Row<'a>> {
        cells.clear();
        let is_padding = |&&byte: &&u8| is_blank(byte) && self.separator != Separator::Byte(byte);
        let mut next = 0;
        while next <= line.len() {
            let start = next + line[next..].iter().take_while(is_padding).count();
            let rest = &line[start..];
            if (has_hash && self.starts_comment(rest))
                || (rest.is_empty() && self.separator == Separator::Blanks)
            {
                break;
            }
            let held = self.held_together(rest)?;
            let end = (self.separator.find(&rest[held..])).map_or(rest.len(), |at| held + at);
            let is_comment =
                |&at: &usize| is_blank(rest[at - 1]) && self.starts_comment(&rest[at..]);
            let comment = has_hash.then(|| (held + 1..end).find(is_comment)).flatten();
            let cell = rest[..comment.unwrap_or(end)].trim_ascii_end();
            cells.push(match cell {
                [b'"', inner @ .., b'"'] if inner.len() + 1 == held => {
                    let kept = if self.has_names {
                        inner
                    } else {
                        inner.trim_ascii_start()
                    };
                    let start = start + 1 + inner.len() - kept.len();
                    let kept = if self.has_names {
                        kept
                    } else {
                        kept.trim_ascii_end()
                    };
                    (start..start + kept.len(), true)
                }
                _ => (start..start + cell.len(), false),
            });
            if comment.is_some() {
                break;
            }
            next = start + end + self.separator.len();
        }
        Ok(Row { line, cells })
    }

    fn starts_comment(self, text: &[u8]) -> bool {
        match text {
            [b'#'] | [b'#', b' ', ..] => true,
            [b'#', ..] => !self.has_names && !is_failed_formula(text),
            _ => false,
        }
    }

    /// The length of the start of `text` in which a separator does not end the cell, as inside
    /// quotes.
    fn held_together(self, text: &[u8]) -> Result<usize> {
        match text {
            [b'"', ..] => closing_quote(text),
            _ if self.separator != Separator::Blanks => Ok(0),
            // A dict of attributes, as NetworkX writes it.
            [b'{', .., b'}'] if text.starts_with(b"{'") => Ok(text.len() - 1),
            // A date followed by a space and a time of day.
            [
                b'0'..=b'9',
                _,
                _,
                _,
                b'-',
                _,
                _,
                b'-',
                _,
                _,
                b' ',
                _,
                _,
                b':',
                ..,
            ] => Ok(11),
            _ => Ok(0),
        }
    }
}

/// The position of the quote that closes the one at the start. A doubled quote is text.
pub fn closing_quote(text: &[u8]) -> Result<usize> {
    let mut quotes = memchr::memchr_iter(b'"', text).skip(1).peekable();
    while let Some(at) = quotes.next() {
        if quotes.next_if_eq(&(at + 1)).is_none() {
            return Ok(at);
        }
    }
    Err(error!(
        Format,
        "the quote in {} is not closed on its line. Only a description of tables reads cells with line breaks",
        quoted(text)
    ))
}

/// A line's cells, without their quotes and padding.
#[derive(Clone, Copy)]
pub struct Row<'a> {
    pub line: &'a [u8],
    cells: &'a [(Range<usize>, bool)],
}

impl<'a> Row<'a> {
    /// The row that [`Dialect::split`] left in `cells`.
    pub fn new(line: &'a [u8], cells: &'a Cells) -> Self {
        Self { line, cells }
    }

    pub fn width(&self) -> usize {
        self.cells.len()
    }

    /// The number of empty cells at the start.
    pub fn indent(&self) -> usize {
        self.cells().take_while(|cell| cell.is_empty()).count()
    }

    /// The width without the empty cells at the end.
    pub fn filled_width(&self) -> usize {
        let last = self.cells.iter().rposition(|(range, _)| !range.is_empty());
        last.map_or(0, |last| last + 1)
    }

    /// The row without its first cells.
    pub fn after(self, columns: usize) -> Self {
        let cells = self.cells.get(columns..).unwrap_or_default();
        Self { cells, ..self }
    }

    /// The cell in `column`, which is empty if the row has no such column.
    pub fn cell(&self, column: usize) -> &'a [u8] {
        (self.cells.get(column)).map_or(&[], |(range, _)| &self.line[range.clone()])
    }

    pub fn is_quoted(&self, column: usize) -> bool {
        self.cells.get(column).is_some_and(|&(_, quoted)| quoted)
    }

    /// The cell with its doubled quotes made single.
    pub fn text(&self, column: usize) -> Cow<'a, [u8]> {
        let cell = self.cell(column);
        if !self.is_quoted(column) || !cell.contains(&b'"') {
            return cell.into();
        }
        let pieces = cell.split_inclusive(|&byte| byte == b'"').step_by(2);
        pieces.flatten().copied().collect()
    }

    /// The cells as names, without the empty ones at the end.
    pub fn names(&self) -> Vec<Vec<u8>> {
        Vec::from_iter((0..self.filled_width()).map(|column| self.text(column).into_owned()))
    }

    pub fn cells(&self) -> impl Iterator<Item = &'a [u8]> {
        (0..self.width()).map(|column| self.cell(column))
    }

    /// Whether two tabs come before the second cell. They either line up columns, or enclose a
    /// missing id.
    pub fn has_gap(&self) -> bool {
        let second = self.cells.get(1).map_or(0, |(range, _)| range.start);
        memchr::memchr_iter(b'\t', &self.line[..second])
            .nth(1)
            .is_some()
    }

    /// How many cells, from the first, hold numbers.
    pub fn numbers(&self) -> usize {
        self.cells().take_while(|cell| looks_numeric(cell)).count()
    }
}
