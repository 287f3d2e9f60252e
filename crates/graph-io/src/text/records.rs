//! Tables as databases export them: there are no comments, every row has all columns, and a quoted
//! cell may hold line breaks.

use std::io::Read;

use graph_core::{Result, ensure, error};

use super::first_lines::refuse_binary;
use crate::ReadOptions;
use crate::edges::{BATCH_ROWS, Place, Sink, Value, position_of};
use crate::errors::quoted;
use crate::header::{Declared, MAX_HEADING_LINES};
use crate::lines::{Block, Line, LineNumber, Lines, MAX_LINE_BYTES};
use crate::row::{Cells, Dialect, Row, Separator, closing_quote};

/// Passes the `wanted` columns of a table with a header to `sink`.
pub fn scan_by_name(
    reader: impl Read,
    wanted: &[&str],
    options: &ReadOptions,
    sink: &mut dyn Sink,
) -> Result<()> {
    let (mut lines, mut head) = (Lines::new(reader), Vec::new());
    while head.len() < MAX_HEADING_LINES
        && let Some(line) = lines.next_line()?
    {
        head.push(line);
    }
    head.first().map_or(Ok(()), refuse_binary)?;
    let header = Declared::with_names(&head, wanted, options)?;
    let columns = wanted.iter().map(|name| position_of(name, &header.names));
    let mut records = Records::new(header.separator, sink);
    (records.columns, records.width) = (columns.collect::<Result<_>>()?, header.names.len());
    records.header = &head[header.at].text;
    records.scan(&head[header.at + 1..], lines)
}

/// Passes all columns of a table with commas and no header to `sink`.
pub fn scan_without_header(reader: impl Read, sink: &mut dyn Sink) -> Result<()> {
    Records::new(Separator::Byte(b','), sink).scan(&[], Lines::new(reader))
}

struct Records<'a> {
    dialect: Dialect,
    header: &'a [u8],
    /// The number of columns and the positions of the wanted ones. If there is no header, the first
    /// row sets them.
    width: usize,
    columns: Vec<usize>,
    /// The start of a row whose quote is still open.
    begun: Option<Line>,
    rows_in_batch: usize,
    sink: &'a mut dyn Sink,
}

impl<'a> Records<'a> {
    fn new(separator: Separator, sink: &'a mut dyn Sink) -> Self {
        Self {
            dialect: Dialect::of_names(separator),
            header: &[],
            width: 0,
            columns: Vec::new(),
            begun: None,
            rows_in_batch: 0,
            sink,
        }
    }

    fn scan(mut self, head: &[Line], mut lines: Lines<impl Read>) -> Result<()> {
        let (mut block, mut cells) = (Block::default(), Cells::new());
        (head.iter()).try_for_each(|line| self.add_line(line.number, &line.text, &mut cells))?;
        while lines.next_block(&mut block)? {
            (block.cursor())
                .try_for_each(|(number, line)| self.add_line(number, line, &mut cells))?;
        }
        match self.begun {
            Some(line) => Err(not_closed(&line)),
            None => self.sink.end_batch(),
        }
    }

    fn add_line(&mut self, number: LineNumber, line: &[u8], cells: &mut Cells) -> Result<()> {
        let Some(mut begun) = self.begun.take() else {
            return self.add_record(number, line, cells);
        };
        begun.text.push(b'\n');
        begun.text.extend_from_slice(line);
        if begun.text.len() > MAX_LINE_BYTES {
            return Err(not_closed(&begun));
        }
        if closing_quote(&[b"\"", line].concat()).is_ok() {
            return self.add_record(begun.number, &begun.text, cells);
        }
        self.begun = Some(begun);
        Ok(())
    }

    fn add_record(&mut self, number: LineNumber, text: &[u8], cells: &mut Cells) -> Result<()> {
        let Ok(row) = self.dialect.split_record(text, cells) else {
            let text = text.to_vec();
            self.begun = Some(Line { number, text });
            return Ok(());
        };
        // Without a header, a row of empty cells is one of missing values, and not a spreadsheet's.
        if text.trim_ascii().is_empty() || row.filled_width() == 0 && !self.header.is_empty() {
            return Ok(());
        }
        self.add_row(&row, number)
            .map_err(|error| number.locate(error))?;
        self.rows_in_batch += 1;
        if self.rows_in_batch == BATCH_ROWS {
            self.rows_in_batch = 0;
            self.sink.end_batch()?;
        }
        Ok(())
    }

    fn add_row(&mut self, row: &Row, number: LineNumber) -> Result<()> {
        if self.width == 0 {
            (self.width, self.columns) = (row.width(), Vec::from_iter(0..row.width()));
        }
        ensure!(
            (row.filled_width()..=row.width()).contains(&self.width),
            Format,
            "{} has {} cells, but the table has {} columns",
            quoted(row.line),
            row.width(),
            self.width
        );
        let is_broken = |&column: &usize| row.cell(column).contains(&b'\n');
        if row.line.contains(&b'\n') {
            // Writers of tab-separated text seldom quote, so a quote there may be just a character.
            let has_all_tabs =
                |line: &[u8]| memchr::memchr_iter(b'\t', line).count() + 1 == self.width;
            let are_rows = self.dialect.separator == Separator::Byte(b'\t')
                && row.line.split(|&byte| byte == b'\n').all(has_all_tabs);
            ensure!(
                !are_rows
                    && (0..row.width())
                        .filter(is_broken)
                        .all(|it| row.is_quoted(it)),
                Format,
                "a quote in {} is closed only on a later line, which may be a row of its own. Put \
                 a cell that has quotes in quotes, and double those inside it",
                quoted(row.line)
            );
        }
        ensure!(
            row.line != self.header,
            Format,
            "this repeats the header, as where files were joined: remove it"
        );
        let place = Place {
            part: "",
            unit: "line",
            number: number.0,
        };
        for (at, &column) in self.columns.iter().enumerate() {
            let text = row.text(column);
            let value = if text.is_empty() {
                Value::Null
            } else {
                Value::Text(&text)
            };
            self.sink.push(at, self.rows_in_batch, value, &place)?;
        }
        Ok(())
    }
}

fn not_closed(line: &Line) -> graph_core::Error {
    (line.number).locate(error!(
        Format,
        "a quote in {} is never closed",
        quoted(&line.text)
    ))
}
