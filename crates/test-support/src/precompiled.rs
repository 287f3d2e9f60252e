//! Makes this crate compile the generic code in which tests spend most of their time.
//!
//! The test programs are not optimised, but this crate is. In a development build, a program links
//! to a generic function that a dependency has already compiled, and does not compile it again.

use std::hint::black_box;

use graph_core::{ArrayOps, Id, SamplingOps};

use crate::{Serial, assert_same, bits, from_bits};

/// It is public so that it is compiled. Nothing needs to call it.
pub fn precompiled() {
    for_id::<u32>();
    for_id::<i32>();
    for_id::<u64>();
    for_id::<i64>();
    black_box(assert_same::<u64> as *const ());
}

fn for_id<I: Id>() {
    black_box(bits::<I> as *const ());
    black_box(from_bits::<I> as *const ());
    black_box(Serial::pick_all::<I> as *const ());
    black_box(Serial::intern_all::<I> as *const ());
    black_box(Serial::induce::<I> as *const ());
    black_box(Serial::walk::<I> as *const ());
    black_box(Serial::lookup::<I> as *const ());
    black_box(Serial::find::<I> as *const ());
    black_box(Serial::tally::<I> as *const ());
    black_box(Serial::repeat::<I> as *const ());
    black_box(Serial::splice::<I> as *const ());
}
