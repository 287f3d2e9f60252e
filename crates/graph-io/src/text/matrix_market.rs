//! Matrix Market coordinate files, read as SciPy's `mmread` reads them: every stored entry counts,
//! and the mirror images of a symmetric matrix's entries follow them all.

use std::io::Read;

use graph_core::{Result, ensure, error};

use super::parallel::parse_blocks;
use crate::edges::{Columns, EdgeList, Rows, add_twins, as_matrix};
use crate::errors::quoted;
use crate::lines::{Cursor, Line, LineNumber, Lines};
use crate::{GraphArrays, OptionName, ReadOptions, Spelling, limits};

pub fn words(line: &[u8]) -> impl Iterator<Item = &[u8]> {
    line.split(u8::is_ascii_whitespace)
        .filter(|word| !word.is_empty())
}

/// Whether the line is a banner, even a damaged one. If it were missed, it would be read as a
/// comment, and the line of sizes below it as an edge.
pub fn is_banner(line: &[u8]) -> bool {
    let Some(text) = line.trim_ascii_start().strip_prefix(b"%") else {
        return false;
    };
    let text = text[..text.len().min(200)].to_ascii_lowercase();
    let name = text.strip_prefix(b"%").unwrap_or(&text).trim_ascii_start();
    let rest: Vec<_> = words(name).skip(1).take(2).collect();
    name.starts_with(b"matrixmarket") || rest == [&b"matrix"[..], b"coordinate"]
}

fn is_entry(line: &[u8]) -> bool {
    !matches!(line.trim_ascii_start(), [] | [b'%', ..])
}

struct Matrix {
    /// How many numbers follow an entry's row and column.
    values: usize,
    is_mirrored: bool,
    is_skew: bool,
    weighted: bool,
    spelling: Spelling,
    shape: [u64; 2],
    entries: u64,
}

pub fn read(
    banner: &Line,
    mut lines: Lines<impl Read>,
    options: &ReadOptions,
) -> Result<GraphArrays> {
    options.allow_only(&[OptionName::Bipartite], "a Matrix Market file")?;
    let mut matrix =
        Matrix::of(&banner.text, options).map_err(|error| banner.number.locate(error))?;
    let sizes = loop {
        match lines.next_line()? {
            Some(line) if is_entry(&line.text) => break line,
            Some(_) => {}
            None => {
                return Err(error!(
                    Format,
                    "the file is truncated: no sizes follow the banner on {}", banner.number
                ));
            }
        }
    };
    let num_nodes = matrix
        .read_sizes(&sizes.text, options)
        .map_err(|error| sizes.number.locate(error))?;
    let sized = ReadOptions {
        num_nodes: Some(num_nodes),
        ..options.clone()
    };
    let mut list = EdgeList::new(&Columns::of(options)?, &sized);
    let entries = matrix.entries;
    let parse = |lines: Cursor, rows: &mut Rows| {
        let mut entries = lines.filter(|(_, line)| is_entry(line));
        entries.try_for_each(|(number, line)| {
            matrix
                .push(number, line, rows)
                .map_err(|error| number.locate(error))
        })
    };
    parse_blocks(lines, &options.storage, parse, |lines, rows| {
        let room = entries - list.len() as u64;
        if rows.len() as u64 > room
            && let Some((number, _)) = lines.filter(|(_, line)| is_entry(line)).nth(room as usize)
        {
            return Err(number.locate(error!(
                Format,
                "there are more than the {entries} entries that {} claims", sizes.number
            )));
        }
        list.append(rows)
    })?;
    ensure!(
        list.len() as u64 == entries,
        Format,
        "{}: the file is truncated: it claims {entries} entries, but has {}",
        sizes.number,
        list.len()
    );
    let mut graph = list.finish()?;
    if matrix.is_mirrored {
        add_twins(&mut graph.relations[0], &options.storage)?;
    }
    as_matrix(graph, matrix.shape, "a Matrix Market file", options)
}

impl Matrix {
    fn of(banner: &[u8], options: &ReadOptions) -> Result<Self> {
        let (weighted, spelling) = (options.weighted(), options.spelling);
        let text = banner.to_ascii_lowercase();
        let start = text
            .iter()
            .take_while(|byte| b"% \t".contains(byte))
            .count();
        let damaged = || {
            error!(
                Format,
                "{} is not a Matrix Market banner, such as \"%%MatrixMarket matrix coordinate real general\"",
                quoted(banner)
            )
        };
        let [b"matrixmarket", object, format, field, symmetry] =
            words(&text[start..]).take(6).collect::<Vec<_>>()[..]
        else {
            return Err(damaged());
        };
        ensure!(
            object != b"vector",
            Format,
            "this is a vector, not a graph's matrix"
        );
        ensure!(
            format != b"array",
            Format,
            "this is a dense array, not a graph's entries: save it as a sparse matrix, in coordinate format"
        );
        let values = match (object, format, field) {
            (b"matrix", b"coordinate", b"pattern") => 0,
            (b"matrix", b"coordinate", b"real" | b"double" | b"integer" | b"unsigned-integer") => 1,
            (b"matrix", b"coordinate", b"complex") => 2,
            _ => return Err(damaged()),
        };
        let is_mirrored = match symmetry {
            b"general" => false,
            b"symmetric" | b"skew-symmetric" | b"hermitian" => true,
            _ => return Err(damaged()),
        };
        ensure!(
            !weighted || values == 1,
            Format,
            "a {} matrix has no weights: leave out {weighted}",
            field.escape_ascii(),
            weighted = spelling.on(OptionName::Weighted)
        );
        Ok(Self {
            values,
            is_mirrored,
            is_skew: symmetry == b"skew-symmetric",
            weighted,
            spelling,
            shape: [0; 2],
            entries: 0,
        })
    }

    /// Parses the line of sizes, and returns the node count. Nothing is allocated for the entries
    /// that the line claims.
    fn read_sizes(&mut self, line: &[u8], options: &ReadOptions) -> Result<usize> {
        let sizes: Vec<_> = words(line).take(4).map(number).collect();
        let [Some(rows), Some(columns), Some(entries)] = sizes[..] else {
            return Err(error!(
                Format,
                "expected the numbers of rows, columns and entries, but found {}",
                quoted(line)
            ));
        };
        (self.shape, self.entries) = ([rows, columns], entries);
        ensure!(
            rows == columns || !self.is_mirrored,
            Shape,
            "the matrix is {rows} by {columns}, but a symmetric one is square"
        );
        options
            .storage
            .ensure_edges_fit(usize::try_from(entries).unwrap_or(usize::MAX))?;
        limits::matrix_nodes(self.shape, entries, options)
    }

    fn push(&self, place: LineNumber, line: &[u8], rows: &mut Rows) -> Result<()> {
        let (mut cells, mut count) = ([&line[..0]; 5], 0);
        for (cell, word) in cells.iter_mut().zip(words(line)) {
            (*cell, count) = (word, count + 1);
        }
        let is_number =
            |cell: &&[u8]| str::from_utf8(cell).is_ok_and(|text| text.parse::<f64>().is_ok());
        ensure!(
            count == 2 + self.values && cells[2..count].iter().all(is_number),
            Format,
            "the banner says that an entry is {} numbers, but this is {}",
            2 + self.values,
            quoted(line)
        );
        let index = |axis: usize| {
            let (name, size) = (["row", "column"][axis], self.shape[axis]);
            match number(cells[axis]) {
                Some(index) if (1..=size).contains(&index) => Ok((index - 1) as i64),
                _ => Err(error!(
                    OutOfRange,
                    "the {name} {} is not one of 1 to {size}",
                    quoted(cells[axis])
                )),
            }
        };
        let (row, column) = (index(0)?, index(1)?);
        rows.sources.push_integer(row);
        rows.destinations.push_integer(column);
        if self.weighted {
            rows.push_weight(cells[2], &place, self.spelling)?;
            if let Some(weight) = rows
                .weights
                .last()
                .filter(|_| self.is_skew && row != column)
            {
                limits::usable_weight(
                    -weight,
                    format_args!("{} in the skew-symmetric mirror image", -weight),
                    self.spelling,
                )?;
            }
        }
        Ok(())
    }
}

pub fn number(word: &[u8]) -> Option<u64> {
    str::from_utf8(word).ok()?.parse().ok()
}
