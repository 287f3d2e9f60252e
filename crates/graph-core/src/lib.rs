//! What the algorithms and the backends of graph-sampling agree on: buffers, sparse matrices,
//! errors, random streams and the [`Backend`] trait.
//!
//! This crate promises no stability. Programs depend on `graph-sampling`.

mod array_ops;
mod backend;
pub mod bias;
mod buffer;
pub mod check;
mod coo;
mod csr;
mod dtype;
mod element;
mod entries;
mod error;
mod features;
mod filter;
pub mod host;
mod host_table;
mod id_map;
pub mod labor;
mod list;
mod loan;
mod mapped_files;
mod memory_ops;
mod node_index;
pub mod parts;
mod pick;
mod pool;
mod random;
mod reduce;
mod sampling_ops;
pub mod walk;
pub mod weight_tree;
pub mod weights;

pub use array_ops::{ArrayOps, Combine, Grouped, Half, Piece, Side, Tally, Test};
pub use backend::{Backend, Cores, Queue};
pub use buffer::{Buffer, DeviceMemory, Location, View};
pub use coo::{Coo, CooParts};
pub use csr::{Csr, CsrParts};
pub use dtype::DType;
pub use element::{Element, Float, Id, Integer, Number};
pub use entries::Entries;
pub use error::{Error, ErrorKind, Result};
pub use features::Features;
pub use filter::{Filter, Window, sparse_index, sparse_row};
pub use half::{bf16, f16};
pub use host_table::{FeatureAccess, FeaturePath, HostTable, HotRows};
pub use id_map::{DISJOINT_ID_BITS, IdMap, Incoming, NodeSet};
pub use labor::{EdgeNames, Labor, LaborKeys};
pub use list::{Count, List};
pub use loan::{Loan, Reading};
pub use mapped_files::{MappedFiles, is_same_file};
pub use memory_ops::{MemoryOps, Pinning};
pub use node_index::{IndexRecord, NodeIndex};
pub use pick::{ALL, Frontier, MAX_FANOUT_WITH_REPLACEMENT, Pick, Picks, Rule, quota, repeats};
pub use pool::{Pool, Pooled};
pub use random::Key;
pub use reduce::{Reducer, Reduction};
pub use sampling_ops::SamplingOps;
