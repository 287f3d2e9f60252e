//! The CPU backend of graph-sampling. `docs/cpu.md` explains its design.
//!
//! This crate promises no stability. Programs depend on `graph-sampling`.

mod arrays;
mod cpu;
mod crew;
mod features;
mod find;
mod group;
mod id_map;
mod machine;
mod pick;
mod process;
mod queue;
mod scattered;
mod segments;

pub use cpu::Cpu;
pub use queue::CpuQueue;
