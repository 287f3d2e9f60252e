//! The file formats of graph-sampling.
