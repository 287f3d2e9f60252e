//! Times of nodes, edges and seeds, and what a seed may see of them.
//!
//! Backends see a time only as a *key*: 64 bits that are ordered as the times are. All the times of
//! one graph have one [`Scale`], which says what its keys stand for.

mod instant;
mod list;
mod temporal;

pub(crate) use instant::Scale;
pub use instant::{Instant, Time};
pub(crate) use list::Clock;
pub use list::Times;
pub(crate) use temporal::Period;
pub use temporal::Temporal;
