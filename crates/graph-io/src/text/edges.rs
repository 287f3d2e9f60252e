//! Edge lists: a source, a destination and perhaps a weight on each line.

use std::io::Read;

use graph_core::{Result, ensure};

use super::heading::{Column, Heading};
use super::lines::{at_line, for_each_line};
use super::number::{WeightParser, parse_id, plain_id};
use super::quoted;
use super::row::{Row, Shape};
use crate::arrays::GrowingIds;
use crate::{Destinations, GraphArrays, ReadOptions, Weights, limits};

static COLUMNS: [Column; 3] = [
    Column {
        role: "source",
        names: &["source", "src", "from"],
    },
    Column {
        role: "destination",
        names: &["destination", "dest", "dst", "target", "to"],
    },
    Column {
        role: "weight",
        names: &["weight", "weights"],
    },
];

pub fn read_edges(reader: impl Read, options: &ReadOptions) -> Result<GraphArrays> {
    let mut heading = Heading::new(&COLUMNS[..2 + usize::from(options.weighted())], 2);
    let mut list = EdgeList::new(options);
    let mut cells = Vec::new();
    for_each_line(reader, |number, line| {
        let added = match plain_row(line) {
            // The first row goes the long way, past the heading's checks.
            Some(row) if list.first.is_some() => list.push(number, line, row),
            _ => match heading.data_row(number, line, &mut cells)? {
                Some(row) => any_row(&row).and_then(|row| list.push(number, line, row)),
                None => Ok(()),
            },
        };
        added.map_err(|error| at_line(number, error))
    })?;
    heading.finish()?;
    list.finish()
}

struct EdgeRow<'a> {
    source: u64,
    destination: u64,
    weight: &'a [u8],
    shape: Shape,
}

/// The usual line, read in one pass: numbers alone, with one separator between each two.
#[inline]
fn plain_row(line: &[u8]) -> Option<EdgeRow<'_>> {
    let (source, &[separator @ (b' ' | b'\t' | b',' | b';'), ref rest @ ..]) = plain_id(line)?
    else {
        return None;
    };
    let (destination, mut rest) = plain_id(rest)?;
    let (mut weight, mut width) = (&line[..0], 2);
    while !rest.is_empty() {
        let cell = rest.strip_prefix(&[separator])?;
        let in_number = |byte: &&u8| matches!(byte, b'0'..=b'9' | b'.' | b'e' | b'+' | b'-');
        let (number, after) = cell.split_at(cell.iter().take_while(in_number).count());
        if !number.first()?.is_ascii_digit() {
            return None;
        }
        if width == 2 {
            weight = number;
        }
        (rest, width) = (after, width + 1);
    }
    let shape = Shape {
        width,
        numbers: width,
        skips_cells: false,
    };
    Some(EdgeRow {
        source,
        destination,
        weight,
        shape,
    })
}

fn any_row<'a>(row: &Row<'a>) -> Result<EdgeRow<'a>> {
    Ok(EdgeRow {
        source: parse_id(COLUMNS[0].role, row.cell(0))?,
        destination: parse_id(COLUMNS[1].role, row.cell(1))?,
        weight: row.cell(2),
        shape: row.shape(),
    })
}

struct EdgeList {
    num_nodes: usize,
    num_edges: usize,
    sources: GrowingIds,
    destinations: GrowingIds,
    weights: Option<(Vec<f64>, WeightParser)>,
    /// The first row's shape and line.
    first: Option<(Shape, u64)>,
}

impl EdgeList {
    fn new(options: &ReadOptions) -> Self {
        Self {
            num_nodes: 0,
            num_edges: 0,
            sources: GrowingIds::new(),
            destinations: GrowingIds::new(),
            weights: options.weighted().then(Default::default),
            first: None,
        }
    }

    #[inline(always)]
    fn push(&mut self, number: u64, line: &[u8], row: EdgeRow) -> Result<()> {
        if let Some((weights, parser)) = &mut self.weights {
            weights.push(parser.parse(number, row.weight)?);
        }
        let (first, first_line) = *self.first.get_or_insert((row.shape, number));
        ensure!(
            row.shape.agrees_with(first),
            Format,
            "{} has {} numbers, but line {first_line} has {}: every row must be one edge, with \
             the same columns",
            quoted(line),
            row.shape.numbers,
            first.numbers
        );
        let largest = row.source.max(row.destination);
        if largest >= self.num_nodes as u64 {
            self.num_nodes = limits::nodes_up_to(largest)?;
        }
        self.num_edges += 1;
        if self.num_edges.is_multiple_of(1 << 20) {
            limits::listed_edges(self.num_edges)?;
        }
        self.sources.push(row.source);
        self.destinations.push(row.destination);
        Ok(())
    }

    fn finish(self) -> Result<GraphArrays> {
        let weights = self
            .weights
            .map(|(weights, parser)| parser.finish().map(|()| Weights::F64(weights.into())));
        Ok(GraphArrays {
            weights: weights.transpose()?,
            ..GraphArrays::new(
                self.num_nodes,
                self.sources.finish(),
                Destinations::Listed(self.destinations.finish()),
            )
        })
    }
}
