//! The title and header above a table. They are skipped only once it is plain that they are not
//! mistyped rows, and that they do not give the columns another meaning.

use graph_core::{Error, Result, ensure, error};

use super::lines::at_line;
use super::number::looks_numeric;
use super::quoted;
use super::row::{Row, Separator};

const MAX_LINES: usize = 20;

/// A column that the reader expects, with the names that headers give it.
pub struct Column {
    pub role: &'static str,
    pub names: &'static [&'static str],
}

impl Column {
    fn is_named(&self, cell: &[u8]) -> bool {
        let mut name = cell.to_ascii_lowercase();
        name.retain(u8::is_ascii_alphanumeric);
        let name = name.strip_suffix(b"id").unwrap_or(&name);
        let name = name.strip_suffix(b"node").unwrap_or(name);
        self.names.iter().any(|known| known.as_bytes() == name)
    }
}

/// The lines of text before the first row of numbers.
pub struct Heading {
    columns: &'static [Column],
    /// How many of the columns hold ids.
    id_columns: usize,
    lines: Vec<(u64, Vec<u8>)>,
    finished: bool,
}

impl Heading {
    pub fn new(columns: &'static [Column], id_columns: usize) -> Self {
        let lines = Vec::new();
        Self {
            columns,
            id_columns,
            lines,
            finished: false,
        }
    }

    /// Whether there was a title or header.
    pub fn exists(&self) -> bool {
        !self.lines.is_empty()
    }

    /// The line's cells, unless it is blank, a comment or part of the heading.
    pub fn data_row<'a>(
        &mut self,
        number: u64,
        line: &'a [u8],
        cells: &'a mut Vec<std::ops::Range<usize>>,
    ) -> Result<Option<Row<'a>>> {
        let here = |error| at_line(number, error);
        if !self.finished {
            refuse_other_formats(line).map_err(here)?;
        }
        let separator = Separator::of(line);
        let row = Row::split(line, separator, cells).map_err(here)?;
        if row.width() == 0 {
            return Ok(None);
        }
        if !self.finished {
            if !(0..self.id_columns).all(|column| looks_numeric(row.cell(column))) {
                self.lines.push((number, line.to_vec()));
                return if self.lines.len() > MAX_LINES {
                    Err(self.no_ids())
                } else {
                    Ok(None)
                };
            }
            self.check_lines(&row, separator)?;
            self.finished = true;
        }
        Ok(Some(row))
    }

    /// Fails if the file held text and nothing else.
    pub fn finish(&self) -> Result<()> {
        if self.exists() && !self.finished {
            Err(self.no_ids())
        } else {
            Ok(())
        }
    }

    fn no_ids(&self) -> Error {
        // The first line may well be a header, unless it starts with a digit.
        let may_be_header = self.lines.len() > 1 && !self.lines[0].1[0].is_ascii_digit();
        let (number, line) = &self.lines[usize::from(may_be_header)];
        let error = error!(
            Format,
            "expected {}, but found {}. Node ids are whole numbers from 0, separated by spaces, \
             tabs, commas or semicolons",
            self.expected(),
            quoted(line)
        );
        at_line(*number, error)
    }

    fn expected(&self) -> String {
        let ids = self.columns[..self.id_columns].iter();
        let roles: Vec<_> = ids.map(|column| format!("a {}", column.role)).collect();
        roles.join(" and ")
    }

    fn check_lines(&self, first: &Row, separator: Separator) -> Result<()> {
        let mut cells = Vec::new();
        for (index, (number, line)) in self.lines.iter().enumerate() {
            let is_last = index + 1 == self.lines.len();
            let mut check = || {
                let row = Row::split(line, separator, &mut cells)?;
                ensure!(
                    !self.may_be_mistyped(&row, first, is_last),
                    Format,
                    "expected {}, but found {}. If this line is a title, put a # before it",
                    self.expected(),
                    quoted(line)
                );
                if is_last {
                    self.check_header(&row, first)
                } else {
                    Ok(())
                }
            };
            check().map_err(|error| at_line(*number, error))?;
        }
        Ok(())
    }

    /// A number where an id belongs is allowed only in a sentence of another length than the rows.
    fn may_be_mistyped(&self, row: &Row, first: &Row, is_last: bool) -> bool {
        // A lone column has no neighbour to show that "about 12" is a row.
        let mut words = row
            .cells()
            .flat_map(|cell| cell.split(|&byte| byte == b' '));
        if is_last && self.id_columns == 1 && words.any(looks_numeric) {
            return true;
        }
        let is_word = |cell: &&[u8]| !cell.is_empty() && !looks_numeric(cell);
        let is_sentence = row.cells().filter(is_word).count() >= 2 && row.width() != first.width();
        row.cells().take(self.id_columns).any(looks_numeric) && !is_sentence
    }

    fn check_header(&self, header: &Row, first: &Row) -> Result<()> {
        let is_known = |cell| self.columns.iter().any(|column| column.is_named(cell));
        // In a title, words such as "from" name nothing.
        let is_header = header.indent + header.width() == first.indent + first.width();
        ensure!(
            !is_header || (header.indent <= first.indent && header.cell(0) != b"Unnamed: 0"),
            Format,
            "the first column has no name, so it may hold row numbers: save the table without \
             them (index=False in pandas, row.names=FALSE in R)"
        );
        let (names, numbers) = (header.width(), first.shape().numbers);
        ensure!(
            names >= numbers || names < 2 || !header.cells().all(is_known),
            Format,
            "the header names {names} columns, but the next row has {numbers} numbers. Row \
             numbers, or decimal commas in a comma-separated file, would be misread: remove them, \
             or name every column"
        );
        for (expected, column) in self.columns.iter().enumerate() {
            let found = header.cells().position(|cell| column.is_named(cell));
            if let Some(found) = found.filter(|_| is_header) {
                ensure!(
                    column.is_named(header.cell(expected)),
                    Format,
                    "the header has {} in column {}, but the {} is read from column {}: reorder \
                     the columns",
                    quoted(header.cell(found)),
                    found + 1,
                    column.role,
                    expected + 1
                );
            }
        }
        Ok(())
    }
}

fn refuse_other_formats(line: &[u8]) -> Result<()> {
    // Its banner would pass as a comment, and its sizes as an edge.
    let mut banner = line.iter().skip_while(|byte| b"% \t".contains(byte));
    ensure!(
        !(b"matrixmarket".iter()).all(|c| banner.next().is_some_and(|b| b.eq_ignore_ascii_case(c))),
        Format,
        "this is a Matrix Market file, which is not supported: save its entries as an edge list"
    );
    ensure!(
        !line.iter().any(|&byte| byte < b'\t'),
        Format,
        "{} is not text. The formats are plain or gzip text, and .npy; unpack .npz, .zip and \
         other archives first",
        quoted(&line[..line.len().min(8)])
    );
    Ok(())
}
