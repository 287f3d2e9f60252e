//! The part of the backend contract that draws edges and numbers nodes.

use std::ops::Range;

use crate::weights::{Reals, WeightTable};
use crate::{Buffer, Count, Id, IdMap, List, MemoryOps, Pick, Picks, Result, View};

/// The primitives that every batch runs. They take counts that are still pending, so a GPU can
/// queue a whole batch without waiting.
pub trait SamplingOps: MemoryOps {
    /// The index of an [`IdMap`].
    type Table;

    /// Draws entries from rows and appends them to `picks`, which grows if it must. Returns where
    /// each row's picks start, counting from this call's first, and then their total.
    fn pick<I: Id>(&mut self, pick: &Pick<'_, I>, picks: &mut Picks<I>) -> Result<List<u64>>;

    /// Prepares positive, finite weights, given by position, for [`Rule::Weighted`](crate::Rule).
    /// `offsets` cut all of them into groups of at most [`MAX_DEGREE`](crate::weights::MAX_DEGREE).
    fn weigh(&mut self, offsets: &Buffer<u64>, weights: Reals) -> Result<WeightTable>;

    /// Replaces each of `ids[start..]` by its number in `map`. Ids that are not in the map yet get
    /// the next numbers, in order of first occurrence.
    fn intern<I: Id>(
        &mut self,
        map: &mut IdMap<I, Self::Table>,
        ids: &mut List<I>,
        start: Count,
    ) -> Result<()>;

    /// Each id's number in `map`, or all ones if it has none.
    fn lookup<I: Id>(
        &mut self,
        map: &mut IdMap<I, Self::Table>,
        ids: &Buffer<I>,
    ) -> Result<Buffer<I>>;

    /// Packs each of `picks[start..]` into one key, `majors[its owner] << shift | its column`,
    /// which must fit 64 bits. Disjoint sampling uses this to number pairs of a seed and a node.
    fn pair<I: Id>(
        &mut self,
        majors: View<'_, I>,
        shift: u32,
        picks: &Picks<I>,
        start: Count,
    ) -> Result<List<u64>>;

    /// Writes these `bits` of each of `from[start..]` to `to[at..]`, which has room for them. The
    /// range lies in `0..64` and is not empty. It leaves the count of `to` as it is.
    fn extract<I: Id>(
        &mut self,
        from: &List<u64>,
        start: Count,
        bits: Range<u32>,
        to: &mut List<I>,
        at: Count,
    ) -> Result<()>;
}
