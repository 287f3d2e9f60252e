//! The primitives on ids, compiled once for each of the two widths of an id.
//!
//! Rust compiles a generic function again in every crate that calls it, and for every type. The
//! primitives look only at an id's bits, so signed ids can use the code of unsigned ones. Naming
//! that code in a `static` makes this crate compile it, which takes most of the time out of
//! building a program or a test.

use graph_core::walk::{Walk, Walked};
use graph_core::{
    Buffer, Grouped, Half, Id, IdMap, List, NodeSet, Pick, Picks, Piece, Reducer, Result, Tally,
    Test,
};

use crate::id_map::{self, IncomingIds, Table};
use crate::{CpuQueue, arrays, features, find, group, pick, segments, walk};

type Group<K, I> =
    fn(&CpuQueue, &[K], usize, &Buffer<I>, Option<&Buffer<u64>>) -> Result<Grouped<I>>;

/// The functions that [`crate::primitives`] calls for ids of the unsigned type `U`.
#[expect(
    clippy::type_complexity,
    reason = "each is the signature of a function"
)]
pub struct ForWidth<U: Id> {
    pub pick_all:
        fn(&mut CpuQueue, &[Pick<'_, U>], &mut [Picks<U>]) -> Result<Vec<Option<List<u64>>>>,
    pub induce: fn(&mut CpuQueue, &NodeSet<U>, &[Pick<'_, U>]) -> Result<Vec<Picks<U>>>,
    pub walk: fn(&CpuQueue, &Walk<'_, U>) -> Result<Walked<U>>,
    pub intern_all:
        fn(&mut CpuQueue, &mut [IdMap<U, Table>], Vec<IncomingIds<'_, U>>) -> Result<()>,
    pub lookup: fn(&CpuQueue, &mut IdMap<U, Table>, &[U]) -> Result<List<U>>,
    pub half: fn(&CpuQueue, &[u64], Half) -> Result<List<U>>,
    pub find: fn(&CpuQueue, &[U], Test<'_, U>) -> Result<Option<usize>>,
    pub nonzero: fn(&CpuQueue, &[U]) -> Result<List<u64>>,
    pub gather_rows: fn(&CpuQueue, &[u8], usize, &[U]) -> Result<List<u8>>,
    pub reduce_rows: fn(&CpuQueue, &[u8], Reducer, &[U], &[u64]) -> Result<List<f32>>,
    pub repeat: fn(&CpuQueue, &[u64], usize) -> Result<List<U>>,
    pub starts: fn(&CpuQueue, &[U], usize) -> Result<List<u64>>,
    pub tally: fn(&CpuQueue, &[U], usize, Tally) -> Result<List<u64>>,
    pub sort_groups: fn(&CpuQueue, &[u64], &[U]) -> Result<List<u64>>,
    pub splice: fn(&CpuQueue, &[Piece<U>]) -> Result<(List<U>, Option<usize>)>,
    /// For columns of this width, by keys of 32 bits and by keys of 64.
    pub group: (Group<u32, U>, Group<u64, U>),
}

impl<U: Id> ForWidth<U> {
    const ALL: Self = Self {
        pick_all: pick::pick_all,
        induce: pick::induce,
        walk: walk::walk,
        intern_all: id_map::intern_all,
        lookup: id_map::lookup,
        half: arrays::half,
        find: find::find,
        nonzero: find::nonzero,
        gather_rows: features::gather_rows,
        reduce_rows: features::reduce_rows,
        repeat: segments::repeat,
        starts: group::starts,
        tally: arrays::tally,
        sort_groups: segments::sort,
        splice: arrays::splice,
        group: (group::group, group::group),
    };
}

pub static NARROW: ForWidth<u32> = ForWidth::ALL;
pub static WIDE: ForWidth<u64> = ForWidth::ALL;

/// Evaluates `$body` with `$code` as the functions for the width of the id type `$I`.
macro_rules! by_width {
    ($I:ty, $code:ident => $body:expr) => {
        if const { size_of::<$I>() == size_of::<u32>() } {
            let $code = &$crate::by_width::NARROW;
            $body
        } else {
            let $code = &$crate::by_width::WIDE;
            $body
        }
    };
}
pub(crate) use by_width;
