//! The CUDA backend of graph-sampling.
