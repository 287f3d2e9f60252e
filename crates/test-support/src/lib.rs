//! The serial oracle and shared helpers for the tests of graph-sampling.
