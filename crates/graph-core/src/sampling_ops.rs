//! The part of the backend contract that draws edges and numbers nodes.

use crate::walk::{Walk, Walked};
use crate::weights::{Reals, WeightTable};
use crate::{Buffer, Count, Id, IdMap, Incoming, List, MemoryOps, NodeSet, Pick, Picks, Result};

/// The primitives that every batch runs. They take counts that are still pending, so a GPU can
/// queue a whole batch without waiting. They also take the work of many relations and batches at
/// once, so that a GPU needs no launch for each.
pub trait SamplingOps: MemoryOps {
    /// The index of an [`IdMap`].
    type Table;

    /// Draws entries from rows for each of `requests`, and appends them to the `picks` at the same
    /// position, which grow if they must. For each request that needs offsets, it returns where
    /// each row's picks start, counting from this call's first, and then their total.
    fn pick_all<I: Id>(
        &mut self,
        requests: &[Pick<'_, I>],
        picks: &mut [&mut Picks<I>],
    ) -> Result<Vec<Option<List<u64>>>>;

    /// Prepares positive, finite weights, given by position, for [`Rule::Weighted`](crate::Rule).
    /// `offsets` cut all of them into groups of at most [`MAX_DEGREE`](crate::weights::MAX_DEGREE).
    fn weigh(&mut self, offsets: &Buffer<u64>, weights: Reals) -> Result<WeightTable>;

    /// Replaces each incoming id by its number in its map. Ids that are not in their map yet get
    /// the next numbers, in order of first occurrence through all of `incoming`.
    fn intern_all<I: Id>(
        &mut self,
        maps: &mut [&mut IdMap<I, Self::Table>],
        incoming: &mut [Incoming<'_, I>],
    ) -> Result<()>;

    /// Each id's number in `map`, or all ones if it has none. The map must not be disjoint.
    fn lookup<I: Id>(
        &mut self,
        map: &mut IdMap<I, Self::Table>,
        ids: &Buffer<I>,
    ) -> Result<Buffer<I>>;

    /// For each of `requests`, those of its picks whose column is one of `sources`, with that
    /// source's number as their column. In disjoint mode the source must belong to the row's seed.
    /// Every fanout is [`ALL`](crate::ALL), and every frontier has exact counts. Waits.
    fn induce<I: Id>(
        &mut self,
        sources: &NodeSet<I>,
        requests: &[Pick<'_, I>],
    ) -> Result<Vec<Picks<I>>>;

    /// Takes random walks.
    fn walk<I: Id>(&mut self, request: &Walk<'_, I>) -> Result<Walked<I>>;

    /// [`pick_all`](Self::pick_all) for one request.
    fn pick<I: Id>(
        &mut self,
        request: &Pick<'_, I>,
        picks: &mut Picks<I>,
    ) -> Result<Option<List<u64>>> {
        let mut offsets = self.pick_all(std::slice::from_ref(request), &mut [picks])?;
        Ok(offsets.swap_remove(0))
    }

    /// [`intern_all`](Self::intern_all) for `ids[start..]`, in a map that is not disjoint.
    fn intern<I: Id>(
        &mut self,
        map: &mut IdMap<I, Self::Table>,
        ids: &mut List<I>,
        start: Count,
    ) -> Result<()> {
        let incoming = Incoming {
            map: 0,
            ids,
            start,
            owners: None,
        };
        self.intern_all(&mut [map], &mut [incoming])
    }
}
