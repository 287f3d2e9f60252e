//! Finds a header that chooses the columns: the one with the caller's names, or Neo4j's.

use std::cmp::Reverse;

use graph_core::{Result, ensure, error};

use super::{MAX_HEADING_LINES, role_named};
use crate::edges::{Columns, position_of};
use crate::errors::listed;
use crate::lines::Line;
use crate::row::{Cells, Dialect, Row, Separator, is_comment, is_empty};
use crate::{Column, OptionName, ReadOptions};

/// A header among the first lines of a text file.
pub struct Declared {
    /// Its position among those lines.
    pub at: usize,
    pub separator: Separator,
    pub names: Vec<Vec<u8>>,
    /// Whether the next row has as many cells, which a title with the same words seldom does.
    fits_next_row: bool,
}

impl Declared {
    /// Each way to split each of the lines that may be a header. A header may be a comment, as
    /// NumPy and SNAP write it.
    fn candidates(head: &[Line], options: &ReadOptions) -> Result<Vec<Self>> {
        let (mut found, mut cells) = (Vec::new(), Cells::new());
        for (at, line) in head.iter().enumerate().take(2 * MAX_HEADING_LINES) {
            let text = line.text.trim_ascii_start();
            let unmarked = text.get(1..).filter(|_| is_comment(text));
            let is_row = |line: &&Line| !is_comment(&line.text) && !is_empty(&line.text);
            let next = head[at + 1..].iter().find(is_row);
            for text in [&line.text[..]].into_iter().chain(unmarked) {
                for separator in Separator::candidates(options)? {
                    let dialect = Dialect::of_names(separator);
                    let Ok(names) = dialect
                        .split_record(text, &mut cells)
                        .map(|row| row.names())
                    else {
                        continue;
                    };
                    let next = next.and_then(|it| dialect.split_record(&it.text, &mut cells).ok());
                    let fits = |row: Row| (row.filled_width()..=row.width()).contains(&names.len());
                    found.push(Self {
                        at,
                        separator,
                        fits_next_row: next.is_none_or(fits),
                        names,
                    });
                }
            }
        }
        Ok(found)
    }

    /// The first line that has all the `wanted` names.
    pub fn with_names(head: &[Line], wanted: &[&str], options: &ReadOptions) -> Result<Self> {
        let rank = |header: &Self| {
            let has = |name: &&&str| header.names.iter().any(|it| it == name.as_bytes());
            let (matches, text) = (wanted.iter().filter(has).count(), &head[header.at].text);
            let is_marked = header
                .names
                .first()
                .is_some_and(|it| it == b"#" || it == b"%");
            // If no name matches, the message lists the first line that looks like a header.
            let is_title = matches == 0 && (header.names.len() < 2 || is_comment(text));
            let is_words = matches == 0 && header.separator == Separator::Blanks;
            (
                Reverse(matches),
                is_marked,
                is_title,
                !header.fits_next_row,
                is_words,
                is_comment(text),
            )
        };
        let best = Self::candidates(head, options)?
            .into_iter()
            .min_by_key(rank);
        let best =
            best.ok_or_else(|| error!(Format, "there is no header that names the columns"))?;
        for name in wanted {
            position_of(name, &best.names).map_err(|error| head[best.at].number.locate(error))?;
        }
        Ok(best)
    }

    /// The header that chooses the columns of an edge list, if there is one, with those columns.
    pub fn of_edges(head: &[Line], options: &ReadOptions) -> Result<Option<(Self, Columns)>> {
        let columns = Columns::of(options)?;
        if let Some(named) = &options.column_names {
            let wanted = Vec::from_iter(named.iter().map(|(_, name)| name.as_str()));
            let header = Self::with_names(head, &wanted, options)?;
            let columns = columns.in_header(named, &header.names)?;
            return Ok(Some((header, columns)));
        }
        let mut lines = head.iter().take(2 * MAX_HEADING_LINES);
        let may_be = lines.any(|line| memchr::memmem::find(&line.text, START).is_some());
        if !may_be || options.columns.is_some() || options.header == Some(false) {
            return Ok(None);
        }
        let neo4j = |header: Self| Some((header.neo4j_ends()?, header));
        let Some((ends, header)) = Self::candidates(head, options)?.into_iter().find_map(neo4j)
        else {
            return Ok(None);
        };
        let is_weight = |name: &Vec<u8>| {
            name.split(|&byte| byte == b':').next().and_then(role_named) == Some(Column::Weight)
        };
        let weight = columns
            .weight
            .and_then(|_| header.names.iter().position(is_weight));
        ensure!(
            weight.is_some() == columns.weight.is_some(),
            Format,
            "none of the columns {} is called weight. Say which is which with {}",
            listed(&header.names),
            options.spelling.name(OptionName::Columns)
        );
        let count = header.names.len();
        Ok(Some((
            header,
            Columns {
                ends,
                weight,
                count,
                ..columns
            },
        )))
    }

    /// Fails if `row` has cells that the header does not name, since the names may then be shifted.
    pub fn ensure_as_wide_as(&self, row: &Row, options: &ReadOptions) -> Result<()> {
        let (names, cells) = (self.names.len(), row.filled_width());
        ensure!(
            cells <= names,
            Format,
            "the header names {names} columns, but the next row has {cells}. Say what each is, in \
             order, with {}",
            options.spelling.columns_with_example()
        );
        Ok(())
    }

    fn neo4j_ends(&self) -> Option<[usize; 2]> {
        let find = |mark| {
            self.names
                .iter()
                .position(|name| id_space(name, mark).is_some())
        };
        Some([find(START)?, find(END)?])
    }
}

/// The names of the node types, if a Neo4j header puts the `ends` in different id spaces.
pub fn id_spaces(ends: [&[u8]; 2]) -> Option<[String; 2]> {
    let [src, dst] = ends.map(|name| {
        let space = id_space(name, START).or_else(|| id_space(name, END))?;
        Some(String::from_utf8_lossy(if space.is_empty() { b"node" } else { space }).into())
    });
    Some([src?, dst?]).filter(|[src, dst]: &[String; 2]| src != dst)
}

const START: &[u8] = b":START_ID";
const END: &[u8] = b":END_ID";

/// What is in the brackets of a name such as `:START_ID(User)`, if it has the `mark`.
fn id_space<'a>(name: &'a [u8], mark: &[u8]) -> Option<&'a [u8]> {
    match &name[memchr::memmem::find(name, mark)? + mark.len()..] {
        [] => Some(&[]),
        [b'(', space @ .., b')'] => Some(space).filter(|it| !it.contains(&b'(')),
        _ => None,
    }
}
