//! The catalogue of basic operations. Each entry becomes a row on both backends and a criterion
//! benchmark. The peer's version has the same name in `python/dgl_operations.py`.

mod inputs;
mod operands;
mod outcome;

use anyhow::Result;
use graph_sampling::ops::{self, BlockOptions, EdgeTypes, Matrix, RowOptions};
use graph_sampling::{Backend, Buffer, Element};

pub use self::inputs::Inputs;
use self::inputs::{BIAS, FANOUT, PART_EDGES, PART_NODES, TYPE_FANOUTS};
pub use self::operands::Operands;
use self::operands::Parts;
use self::outcome::Arrays;
pub use self::outcome::Outcome;

/// One way to call one operation.
pub struct Operation<B> {
    /// Its name, after `op/`.
    pub name: &'static str,
    /// The target: how many times as fast as the peer it should be.
    pub times_the_peer: f64,
    /// Makes the call and drops the result.
    pub call: fn(&Operands<B>) -> Result<Outcome>,
}

/// Every operation.
#[rustfmt::skip]
pub fn catalogue<B: Backend>() -> Vec<Operation<B>> {
    let row = |name, times_the_peer, call| Operation::<B> { name, times_the_peer, call };
    vec![
        row("unique", 2.0, |x| x.unique_with_counts(&x.hop.src)),
        row("unique-no-counts", 2.0, Operands::unique),
        row("unique-f32", 2.0, |x| x.unique_with_counts(&x.hop_floats)),
        row("count-unique", 2.0, Operands::count_unique),
        row("unique-and-compact", 10.0, Operands::unique_and_compact),
        row("to-block", 5.0, |x| x.to_block(&x.hop_graph)),
        row("to-block-heterogeneous", 5.0, |x| x.to_block(&x.hop_relations)),
        row("union-coo", 2.0, |x| sized(ops::disjoint_union(&x.backend, &x.coo_parts.each))),
        row("union-csr", 2.0, |x| sized(ops::disjoint_union(&x.backend, &x.csr_parts.each))),
        row("partition-coo", 2.0, |x| x.partition(&x.coo_parts)),
        row("partition-csr", 2.0, |x| x.partition(&x.csr_parts)),
        row("slice-coo", 2.0, |x| x.slice_middle(&x.coo_parts)),
        row("slice-csr", 2.0, |x| x.slice_middle(&x.csr_parts)),
        row("batch", 2.0, |x| Ok(Outcome::of(ops::batch_graphs(&x.backend, &x.graphs)?.graph()))),
        row("unbatch", 2.0, |x| sized(ops::unbatch_graphs(&x.backend, &x.batch))),
        row("coo-to-csr", 2.0, |x| sized(ops::coo_to_csr(&x.backend, &x.coo))),
        row("csr-to-coo", 2.0, |x| sized(ops::csr_to_coo(&x.backend, &x.csr))),
        row("transpose-coo", 2.0, |x| sized(ops::transpose(&x.backend, &x.coo))),
        row("transpose-csr", 2.0, |x| sized(ops::transpose(&x.backend, &x.csr))),
        row("sort-by-tag", 2.0, Operands::sort_by_tag),
        row("sample-uniform", 2.0, |x| x.sample(&x.csr, RowOptions::new())),
        row("sample-uniform-replace", 2.0, |x| x.sample(&x.csr, RowOptions::new().replace(true))),
        row("sample-uniform-coo", 2.0, |x| x.sample(&x.coo, RowOptions::new())),
        row("sample-weighted", 2.0, |x| x.sample(&x.csr, x.weighted())),
        row("sample-weighted-replace", 2.0, |x| x.sample(&x.csr, x.weighted().replace(true))),
        row("sample-weighted-f64", 2.0, |x| x.sample(&x.csr, RowOptions::new().weights(&x.wide_weights))),
        row("sample-masked", 2.0, |x| x.sample(&x.csr, RowOptions::new().mask(&x.mask))),
        row("sample-types", 2.0, |x| x.sample_types(false, RowOptions::new())),
        row("sample-types-sorted", 2.0, |x| x.sample_types(true, RowOptions::new())),
        row("sample-types-weighted", 2.0, |x| x.sample_types(false, x.weighted())),
        row("sample-biased", 2.0, Operands::sample_biased),
    ]
}

fn sized(result: graph_sampling::Result<impl Arrays>) -> Result<Outcome> {
    Ok(Outcome::of(&result?))
}

impl<B: Backend> Operands<B> {
    fn unique(&self) -> Result<Outcome> {
        let unique = ops::unique(&self.backend, &self.hop.src)?;
        Ok(Outcome::of(unique.values()).and(unique.inverse()))
    }

    fn unique_with_counts<T: Element>(&self, values: &Buffer<T>) -> Result<Outcome> {
        let unique = ops::unique(&self.backend, values)?;
        let counts = unique.counts(&self.backend)?;
        Ok(Outcome::of(unique.values())
            .and(unique.inverse())
            .and(&counts))
    }

    /// This operation returns no array, so the plain copy is timed on the size of its input.
    fn count_unique(&self) -> Result<Outcome> {
        let items = ops::count_unique(&self.backend, &self.hop.src)?;
        Ok(Outcome {
            items,
            bytes: self.hop.src.bytes(),
        })
    }

    fn unique_and_compact(&self) -> Result<Outcome> {
        let hop = &self.hop;
        let compacted = ops::unique_and_compact(&self.backend, &hop.src, &hop.dst, &hop.rows)?;
        Ok(Outcome::of(compacted.unique_ids())
            .and(compacted.src())
            .and(compacted.dst()))
    }

    fn to_block(&self, graph: &ops::CooGraph<i32>) -> Result<Outcome> {
        let rows = graph.node_counts().iter().map(|_| &self.hop.rows);
        sized(ops::to_block(
            &self.backend,
            graph,
            &BlockOptions::new().dst_nodes_by_type(rows),
        ))
    }

    fn partition<M: Matrix<i32> + Arrays>(&self, parts: &Parts<M>) -> Result<Outcome> {
        let offsets = |size: usize| {
            (0..=parts.each.len())
                .map(|part| part * size)
                .collect::<Vec<_>>()
        };
        let (edges, nodes) = (offsets(PART_EDGES), offsets(PART_NODES));
        sized(ops::partition(
            &self.backend,
            &parts.whole,
            &edges,
            &nodes,
            &nodes,
        ))
    }

    fn slice_middle<M: Matrix<i32> + Arrays>(&self, parts: &Parts<M>) -> Result<Outcome> {
        let quarter = parts.each.len() / 4;
        let middle = |size: usize| quarter * size..3 * quarter * size;
        sized(ops::slice(
            &self.backend,
            &parts.whole,
            middle(PART_EDGES),
            middle(PART_NODES),
            middle(PART_NODES),
        ))
    }

    fn sort_by_tag(&self) -> Result<Outcome> {
        let sorted = ops::sort_by_tag(&self.backend, &self.csr, &self.tags, BIAS.len())?;
        Ok(Outcome::of(sorted.matrix()).and(sorted.tag_offsets()))
    }

    fn weighted(&self) -> RowOptions {
        RowOptions::new().weights(&self.weights)
    }

    fn sample(&self, matrix: &impl Matrix<i32>, options: RowOptions) -> Result<Outcome> {
        sized(ops::sample_rows(
            &self.backend,
            matrix,
            &self.rows,
            FANOUT,
            &options,
        ))
    }

    fn sample_types(&self, sorted: bool, options: RowOptions) -> Result<Outcome> {
        let matrix = if sorted {
            &self.ascending
        } else {
            &self.scattered
        };
        let types = EdgeTypes::from_offsets(&self.type_offsets).sorted(sorted);
        sized(ops::sample_rows_by_type(
            &self.backend,
            matrix,
            &self.rows,
            &types,
            TYPE_FANOUTS,
            &options,
        ))
    }

    fn sample_biased(&self) -> Result<Outcome> {
        let (matrix, offsets) = (self.by_tag.matrix(), self.by_tag.tag_offsets());
        sized(ops::sample_rows_by_tag(
            &self.backend,
            matrix,
            &self.rows,
            offsets,
            &BIAS,
            FANOUT,
            &RowOptions::new(),
        ))
    }
}
