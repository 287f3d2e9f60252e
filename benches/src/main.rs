//! The benchmarks of graph-sampling.

fn main() {}
