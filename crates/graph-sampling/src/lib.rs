//! Fast, reproducible mini-batch sampling for graph neural networks, on CPU and GPU.

pub use graph_core::{
    Backend, Buffer, Coo, Csr, Element, Error, ErrorKind, Float, Id, Integer, Location, Result,
};
pub use graph_ops::{Batch, Block, Epoch, Fanout, Graph, Layout, Loader, NeighborSampler};
