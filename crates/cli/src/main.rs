//! The graph-sampling command.

fn main() {}
