//! The CPU backend of graph-sampling. `docs/internals/cpu.md` explains its design.
//!
//! This crate promises no stability. Programs depend on `graph-sampling`.

mod arrays;
mod by_width;
mod cpu;
mod features;
mod find;
mod group;
mod id_map;
mod machine;
mod pick;
mod primitives;
mod process;
mod queue;
mod scattered;
mod segments;
mod threads;
mod walk;

pub use cpu::Cpu;
pub use queue::CpuQueue;
