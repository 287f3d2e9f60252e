//! The basic operations behind sampling, for pipelines of your own.
//!
//! Each takes the backend first, uploads whatever is still on the host, and leaves finished results
//! on that backend. Inputs never change, empty ones are valid, and every backend and thread count
//! gives the same bytes. Any operation can fail with `Overflow` if memory runs out, and with
//! `Backend` if an input is on another device.
//!
//! | To | Use |
//! |---|---|
//! | Renumber ids | [`unique`], [`count_unique`], [`unique_and_compact`], [`to_block`] |
//! | Join and cut matrices | [`disjoint_union`], [`slice()`], [`partition`] |
//! | Join and cut whole graphs | [`batch_graphs`], [`unbatch_graphs`] |
//! | Reorder entries | [`coo_to_csr`], [`csr_to_coo`], [`transpose`], [`sort_by_tag`] |
//! | Draw from rows | [`sample_rows`], [`sample_rows_by_type`], [`sample_rows_by_tag`] |

pub use graph_ops::ops::{
    BlockOptions, Compacted, CooBlock, CooGraph, CooRelation, EdgeTypes, GraphBatch, Matrix,
    RowOptions, SortedByTag, Unique, batch_graphs, coo_to_csr, count_unique, csr_to_coo,
    disjoint_union, partition, sample_rows, sample_rows_by_tag, sample_rows_by_type, slice,
    sort_by_tag, to_block, transpose, unbatch_graphs, unique, unique_and_compact,
};
