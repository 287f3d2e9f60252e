//! Edge lists: a source, a destination and perhaps a weight on each line.

use std::io::Read;

use graph_core::Result;

use super::heading::{Column, Heading};
use super::lines::{at_line, for_each_line};
use super::number::{WeightParser, parse_id, plain_id};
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

/// The shape of every line that [`plain_pair`] accepts.
const PAIR: Shape = Shape {
    width: 2,
    numbers: 2,
    skips_cells: false,
};

pub fn read_edges(reader: impl Read, options: &ReadOptions) -> Result<GraphArrays> {
    let mut heading = Heading::new(&COLUMNS[..2 + usize::from(options.weighted)], 2);
    let mut list = EdgeList::new(options);
    let mut cells = Vec::new();
    for_each_line(reader, |number, line| {
        let added = if list.takes_pairs
            && let Some((source, destination)) = plain_pair(line)
        {
            list.push(source, destination)
        } else if let Some(row) = heading.data_row(number, line, &mut cells)? {
            list.push_row(number, line, &row)
        } else {
            Ok(())
        };
        added.map_err(|error| at_line(number, error))
    })?;
    heading.finish()?;
    list.finish()
}

/// The usual line, which needs no splitting: two ids and one separator.
#[inline]
fn plain_pair(line: &[u8]) -> Option<(u64, u64)> {
    let (source, [b' ' | b'\t' | b',' | b';', rest @ ..]) = plain_id(line)? else {
        return None;
    };
    let (destination, rest) = plain_id(rest)?;
    rest.is_empty().then_some((source, destination))
}

struct EdgeList {
    num_nodes: usize,
    num_edges: usize,
    sources: GrowingIds,
    destinations: GrowingIds,
    weights: Option<(Vec<f64>, WeightParser)>,
    /// The first row's shape and line.
    first: Option<(Shape, u64)>,
    /// Whether a [`plain_pair`] is a whole row of this file.
    takes_pairs: bool,
}

impl EdgeList {
    fn new(options: &ReadOptions) -> Self {
        Self {
            num_nodes: 0,
            num_edges: 0,
            sources: GrowingIds::new(),
            destinations: GrowingIds::new(),
            weights: options.weighted.then(Default::default),
            first: None,
            takes_pairs: false,
        }
    }

    fn push_row(&mut self, number: u64, line: &[u8], row: &Row) -> Result<()> {
        let source = parse_id(COLUMNS[0].role, row.cell(0))?;
        let destination = parse_id(COLUMNS[1].role, row.cell(1))?;
        if let Some((weights, parser)) = &mut self.weights {
            weights.push(parser.parse(number, row.cell(2))?);
        }
        let shape = row.shape();
        if let Some((first, first_line)) = self.first {
            shape.expect_like(first, first_line, line)?;
        } else {
            self.first = Some((shape, number));
            self.takes_pairs = self.weights.is_none() && PAIR.agrees_with(shape);
        }
        self.push(source, destination)
    }

    #[inline]
    fn push(&mut self, source: u64, destination: u64) -> Result<()> {
        let largest = source.max(destination);
        if largest >= self.num_nodes as u64 {
            self.num_nodes = limits::nodes_up_to(largest)?;
        }
        self.num_edges += 1;
        if self.num_edges.is_multiple_of(1 << 20) {
            limits::listed_edges(self.num_edges)?;
        }
        self.sources.push(source);
        self.destinations.push(destination);
        Ok(())
    }

    fn finish(self) -> Result<GraphArrays> {
        let weights = self
            .weights
            .map(|(weights, parser)| parser.finish().map(|()| Weights::F64(weights.into())));
        Ok(GraphArrays {
            num_nodes: self.num_nodes,
            sources: self.sources.finish(),
            destinations: Destinations::Listed(self.destinations.finish()),
            weights: weights.transpose()?,
        })
    }
}
