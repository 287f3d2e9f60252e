//! The reasons to doubt that the first two columns of a text file are the ends of its edges.
//!
//! Each is an error that shows the columns and the options that settle it. The reasons in a header
//! are in `header/column_names.rs`.

use graph_core::{Error, Result};

use crate::edges::{Columns, DeferredChecks, IdCell, is_date};
use crate::header::{counts_columns, doubt, role_named};
use crate::lines::{Line, LineNumber};
use crate::row::{Cells, Dialect, Row, Separator};
use crate::{Column, ReadOptions, TextFormat};

/// Rows of this many numbers are longer than a source, a destination and a weight.
const LONG_ROW: usize = 4;

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Integer,
    OtherNumber,
    Date,
    Name,
    /// An empty cell, or NetworkX's dict of attributes.
    Nothing,
}

impl Kind {
    fn of(cell: &[u8]) -> Self {
        match IdCell::of(cell) {
            _ if matches!(cell, [] | [b'{', ..]) => Self::Nothing,
            _ if is_date(cell) => Self::Date,
            IdCell::Integer(_) | IdCell::Respelled(_) | IdCell::Digits => Self::Integer,
            IdCell::Ambiguous(_) | IdCell::FailedFormula => Self::OtherNumber,
            IdCell::Name => Self::Name,
        }
    }
}

/// The first rows below any header, of which there is at least one.
pub struct Sample<'a> {
    pub rows: &'a [Row<'a>],
    pub line: LineNumber,
    pub options: &'a ReadOptions,
}

impl Sample<'_> {
    /// Fails if these rows raise a doubt. Those that need all rows are added to `checks`.
    pub fn check(&self, checks: &mut DeferredChecks) -> Result<()> {
        let (first, spelling) = (&self.rows[0], self.options.spelling);
        let width = first.filled_width();
        let kinds = Vec::from_iter((0..width).map(|column| self.kind(column)));
        let [src, dst, others @ ..] = &kinds[..] else {
            return Ok(());
        };
        if others.iter().all(|&kind| kind == Kind::Nothing) {
            return Ok(());
        }
        let is_numeric = |kind: &Kind| matches!(kind, Kind::Integer | Kind::OtherNumber);
        let is_integer = |row: &Row| {
            row.cells()
                .take(width)
                .all(|it| Kind::of(it) == Kind::Integer)
        };
        let is_few = self.rows.len() == 2 || self.rows.len() == 3 && width >= 2 * LONG_ROW;
        if width >= LONG_ROW && is_few && self.rows[..2].iter().all(is_integer) {
            let reason =
                "the file starts with two long rows, which may be the sources and the destinations";
            return Err(self.doubt(reason, &spelling.format(TextFormat::EdgeIndex)));
        }
        if kinds.iter().all(is_numeric) && (width >= LONG_ROW || self.may_be_small_matrix()) {
            let reason = "the file is a square of numbers, which may be a matrix";
            checks.square = Some((
                width,
                self.doubt(reason, &spelling.format(TextFormat::Matrix)),
            ));
        }
        if width >= LONG_ROW && counts_columns(first) && self.options.header.is_none() {
            let reason = "the first row only counts the columns, as a header from pandas does";
            let header = spelling.on(crate::OptionName::Header);
            return Err(self.doubt(reason, &format!("{header} {}", self.later_pair(&kinds))));
        }
        if src != dst && !(is_numeric(src) && is_numeric(dst)) || *src == Kind::Date {
            let reason = "the first two columns hold different kinds of value, or dates";
            return Err(self.doubt(reason, &self.later_pair(&kinds)));
        }
        if kinds[..3] == [Kind::Name; 3] {
            let reason = "in a row of three names, the destination may be the second or the third";
            let triples = spelling.columns(&[Column::Src, Column::Type, Column::Dst]);
            let lists = spelling.format(TextFormat::AdjacencyList);
            return Err(self.doubt(reason, &format!("{triples} or {lists}")));
        }
        if *src == Kind::Integer && others.contains(&Kind::Integer) {
            let reason = "the first column only counts the rows";
            checks.row_numbers = Some(self.doubt(reason, &self.later_pair(&kinds)));
        }
        Ok(())
    }

    /// Fails if the comment above the rows is a header that raises a doubt.
    pub fn check_comment(
        &self,
        above: Option<&Line>,
        dialect: Dialect,
        columns: &Columns,
    ) -> Result<()> {
        let Some(line) = above else {
            return Ok(());
        };
        let mut cells = Cells::new();
        let header = dialect.split_record(&line.text.trim_ascii_start()[1..], &mut cells);
        let names = header.map_or(Vec::new(), |row| Vec::from_iter(row.cells()));
        // Between blanks, any sentence of the right length would pass for a header.
        let is_like_a_column =
            |name: &&[u8]| name.contains(&b'_') || role_named(name) == Some(Column::Weight);
        let is_header = Columns::names_ends(&names)
            || names.len() > 2
                && names.iter().all(|name| Kind::of(name) == Kind::Name)
                && (dialect.separator != Separator::Blanks || names.iter().any(is_like_a_column));
        if names.len() != self.rows[0].width() || !is_header {
            return Ok(());
        }
        (columns.check_names(&names, self.options)).map_err(|error| line.number.locate(error))
    }

    /// The kind of most of a column's cells.
    fn kind(&self, column: usize) -> Kind {
        let kinds = Vec::from_iter(self.rows.iter().map(|row| Kind::of(row.cell(column))));
        let count = |kind: &Kind| kinds.iter().filter(|it| *it == kind).count();
        let all = [
            Kind::Nothing,
            Kind::Name,
            Kind::Date,
            Kind::OtherNumber,
            Kind::Integer,
        ];
        all.into_iter().max_by_key(count).unwrap_or(Kind::Nothing)
    }

    /// Three edges with weights make a square too, so three rows need a further sign of a matrix.
    fn may_be_small_matrix(&self) -> bool {
        let is = |cell: &[u8], value| matches!(IdCell::of(cell), IdCell::Integer(it) | IdCell::Respelled(it) if it == value);
        let rows = || self.rows.iter().enumerate();
        rows().all(|(at, row)| is(row.cell(at), 0))
            || rows().all(|(_, row)| row.cells().all(|cell| is(cell, 0) || is(cell, 1)))
    }

    /// The columns option for the first other pair of columns that may hold ids of one kind.
    fn later_pair(&self, kinds: &[Kind]) -> String {
        let is_pair = |&(src, dst): &(usize, usize)| {
            kinds[src] == kinds[dst] && matches!(kinds[src], Kind::Integer | Kind::Name)
        };
        let pairs = [(1, 2), (0, 2), (2, 3), (1, 3), (0, 3)].into_iter();
        let (src, dst) = pairs
            .filter(|it| it.1 < kinds.len())
            .find(is_pair)
            .unwrap_or((1, 2));
        let mut columns = vec![Column::Ignored; dst + 1];
        (columns[src], columns[dst]) = (Column::Src, Column::Dst);
        columns.extend(&self.options.usual_columns()[2..]);
        self.options.spelling.columns(&columns)
    }

    fn doubt(&self, reason: &str, otherwise: &str) -> Error {
        let cells = Vec::from_iter(self.rows[0].cells().take(self.rows[0].filled_width()));
        self.line
            .locate(doubt(reason, &cells, otherwise, self.options))
    }
}
