//! Development tasks of graph-sampling.

fn main() {}
