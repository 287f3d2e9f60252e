//! The first lines of a file, which show what kind of file it is and how its rows are split.

use std::cmp::Reverse;
use std::io::Read;

use graph_core::{Result, error};

use super::matrix_market::is_banner;
use crate::edges::{Columns, IdCell};
use crate::errors::quoted;
use crate::header::MAX_HEADING_LINES;
use crate::lines::{Line, Lines};
use crate::row::{Cells, Dialect, Row, Separator, is_comment, is_empty};
use crate::{OptionName, ReadOptions};

const MAX_FIRST_LINES: usize = 100;

pub enum FirstLines {
    /// The banner of a Matrix Market file, whose other lines are still unread.
    Banner(Line),
    /// The first lines of an edge list that are not empty, including comments.
    Lines(Vec<Line>),
}

impl FirstLines {
    pub fn read(lines: &mut Lines<impl Read>, skip_rows: usize) -> Result<Self> {
        let (mut head, mut has_rows) = (Vec::new(), false);
        while let Some(line) = lines.next_line()? {
            let text = &line.text[..];
            if !has_rows && is_banner(text) {
                return Ok(Self::Banner(line));
            }
            if line.number.0 <= skip_rows as u64 || is_empty(text) {
                continue;
            }
            refuse_binary(&line)?;
            // Excel may name its separator in a first line such as `sep=;`.
            if !has_rows && text.len() == 5 && text.starts_with(b"sep=") {
                continue;
            }
            has_rows |= !is_comment(text);
            head.push(line);
            if !has_rows && head.len() > MAX_HEADING_LINES {
                head.remove(0);
            } else if head.len() == MAX_FIRST_LINES {
                break;
            }
        }
        Ok(Self::Lines(head))
    }
}

pub fn refuse_binary(line: &Line) -> Result<()> {
    if line.text.iter().all(|&byte| byte >= b'\t') {
        return Ok(());
    }
    Err(line.number.locate(error!(
        Format,
        "{} is not text, and not the start of another known format. Unpack any archive but gzip and \
         .npz first. Pickles are never loaded",
        quoted(&line.text[..line.text.len().min(8)])
    )))
}

pub fn has_integer_ids(row: Row, columns: &Columns) -> bool {
    columns.ends.iter().all(|&end| {
        let id = IdCell::of(row.cell(end));
        id.is_integer() || id == IdCell::Digits
    })
}

/// Chooses the separator that gives numeric ids on the most lines. If none does, it chooses the
/// first that splits the lines into at least two cells.
pub fn separator(lines: &[&Line], columns: &Columns, options: &ReadOptions) -> Result<Separator> {
    if let Some(chosen) = Separator::chosen(options)? {
        return Ok(chosen);
    }
    let is_numeric = |row: Row| {
        has_integer_ids(row, columns) || has_integer_ids(row.after(row.indent()), columns)
    };
    let scores = Separator::ALL.into_iter().filter_map(|separator| {
        let dialect = Dialect {
            separator,
            has_names: false,
        };
        Some((separator, count_passing(lines, dialect, is_numeric)?))
    });
    if let Some((separator, _)) = scores.min_by_key(|&(_, count)| Reverse(count)) {
        return Ok(separator);
    }
    let is_wide = |row: Row| row.width() > row.indent() + 1;
    let splits = |&it: &Separator| count_passing(lines, Dialect::of_names(it), is_wide).is_some();
    let Some(usual) = Separator::ALL.into_iter().find(splits) else {
        return Separator::UNUSUAL.into_iter().find(splits).map_or_else(
            || match lines.first() {
                Some(line) => Err(line.number.locate(error!(
                    Format,
                    "no tab, semicolon, comma, space, | or :: splits {} into a source and a \
                     destination. Give the separator with {}",
                    quoted(&line.text),
                    options.spelling.name(OptionName::Separator)
                ))),
                None => Ok(Separator::Blanks),
            },
            Ok,
        );
    };
    // The usual separator may only be part of a cell, as the space in `3|7|2024-01-31 12:00` is.
    let is_rival = |&other: &Separator| {
        let dialect = Dialect::of_names(other);
        let is_on_one_side = |line: &&Line| {
            let marks = line.text.split(u8::is_ascii_whitespace);
            marks.filter(|word| other.find(word).is_some()).count() == 1
        };
        let splits_all = lines.iter().all(|line| other.find(&line.text).is_some());
        count_passing(lines, dialect, is_numeric).is_some()
            || (usual, other) == (Separator::Blanks, Separator::Byte(b'|'))
                && splits_all
                && lines.iter().any(is_on_one_side)
    };
    let Some(rival) = Separator::UNUSUAL.into_iter().find(is_rival) else {
        return Ok(usual);
    };
    let [rival, usual] =
        [rival, usual].map(|it| options.spelling.text(OptionName::Separator, &it.name()));
    Err(lines[0].number.locate(error!(
        Format,
        "{} can be split in two ways. Settle it with {rival} or {usual}",
        quoted(&lines[0].text)
    )))
}

/// How many of the lines pass `test`, or `None` unless at least half of them or the last one do.
/// The last line is enough, because a title may have more lines than the table.
fn count_passing(lines: &[&Line], dialect: Dialect, test: impl Fn(Row) -> bool) -> Option<usize> {
    let mut cells = Cells::new();
    let mut passes = |line: &&&Line| {
        // NetworkX writes a dict of attributes after an edge, whose commas are not separators.
        let end = memchr::memmem::find(&line.text, b" {'").unwrap_or(line.text.len());
        dialect
            .split(&line.text[..end], &mut cells)
            .is_ok_and(&test)
    };
    let count = lines.iter().filter(&mut passes).count();
    (2 * count >= lines.len() || passes(&lines.last()?)).then_some(count)
}
