//! The basic operations. Python has given the inputs of each call one id width.

pub mod graphs;
pub mod matrices;
pub mod renumber;
pub mod rows;
