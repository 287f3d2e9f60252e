//! Times of nodes, edges and seeds.
//!
//! Backends see a time only as a *key*: 64 bits that are ordered as the times are. All the times of
//! one graph have one [`Scale`], which says what its keys stand for.

mod instant;
mod list;

pub use instant::{Instant, Time};
pub(crate) use instant::{Scale, key_of_real, key_of_ticks};
pub(crate) use list::Clock;
pub use list::Times;
