//! The basic operations, each composed of a backend's primitives.

mod batch;
mod block;
mod compact;
mod convert;
mod coo_graph;
mod matrix;
mod partition;
mod rows;
mod tags;
mod to_block;
mod union;
mod unique;

pub use batch::{GraphBatch, batch_graphs, unbatch_graphs};
pub use block::{BlockOptions, CooBlock};
pub use compact::{Compacted, unique_and_compact};
pub use convert::{coo_to_csr, csr_to_coo, transpose};
pub use coo_graph::{CooGraph, CooRelation};
pub use matrix::Matrix;
pub use partition::{partition, slice};
pub use rows::{EdgeTypes, RowOptions, sample_rows, sample_rows_by_tag, sample_rows_by_type};
pub use tags::{SortedByTag, sort_by_tag};
pub use to_block::to_block;
pub use union::disjoint_union;
pub use unique::{Unique, count_unique, unique};
