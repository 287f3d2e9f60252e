//! The generic suite: each test body runs on every backend, and must give the serial oracle's bytes.

mod attributes;
mod case;
mod constructors;
mod distributions;
mod huge_rows;
mod loader;
mod primitives;
mod properties;
mod sample;
mod sampler;
mod samplers;
mod workers;
