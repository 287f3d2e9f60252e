//! The CPU backend of graph-sampling.
