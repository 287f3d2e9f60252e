//! The basic operations against brute force, against the serial oracle, and on inputs that have
//! tripped other libraries.

mod blocks;
mod conversions;
mod oracle;
mod pitfalls;
mod plain;
mod refusals;
mod renumbering;
mod sampling;
mod unions;

use test_support::{Random, random, scaled};

/// A generator for each case of a property, whose number is printed if the test fails.
fn cases() -> impl Iterator<Item = Random> {
    (0..scaled(200, 12)).map(|seed| {
        println!("case {seed}");
        random(seed)
    })
}
