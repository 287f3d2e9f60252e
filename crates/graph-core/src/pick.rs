//! The request and the result of [`pick`](crate::SamplingOps::pick), and the exact definition of
//! each draw, which every backend must follow.
//!
//! In neighbour sampling a matrix's row is a frontier node, an *entry* is one of its edges, the
//! entry's column is the neighbour, and a *pick* is a sampled edge.

use crate::weights::WeightTable;
use crate::{
    Buffer, Count, Entries, Filter, Id, Key, Labor, List, MemoryOps, NodeIndex, Result, View,
};

/// The fanout that takes every entry once, with or without replacement.
pub const ALL: u64 = u64::MAX;

/// The largest fanout with replacement. It keeps every sum of picks far inside 64 bits.
pub const MAX_FANOUT_WITH_REPLACEMENT: u64 = (1 << 31) - 1;

/// Whether a fanout draws with replacement.
#[inline]
pub fn repeats(fanout: u64, replace: bool) -> bool {
    replace && fanout != ALL
}

/// The number of picks that a fanout takes from `len` entries.
#[inline]
pub fn quota(fanout: u64, replace: bool, len: u64) -> u64 {
    if repeats(fanout, replace) && len > 0 {
        fanout
    } else {
        fanout.min(len)
    }
}

/// The rows to pick from: `ids[start..end]`.
#[derive(Clone, Copy)]
pub struct Frontier<'a, I> {
    /// Valid row numbers. Every position in this list fits `I`.
    pub ids: View<'a, I>,
    /// In disjoint mode, the number of the seed that each of `ids` belongs to. A [`Filter`] with a
    /// window or with exclusions by seed needs them.
    pub seed_numbers: Option<View<'a, I>>,
    /// The first position.
    pub start: Count,
    /// The position after the last.
    pub end: Count,
    /// The most that `end - start` can be.
    pub bound: usize,
}

impl<'a, I: Id> From<&'a Buffer<I>> for Frontier<'a, I> {
    fn from(rows: &'a Buffer<I>) -> Self {
        let ids = View::from(rows);
        let (start, end) = (Count::Exact(0), Count::Exact(ids.len()));
        Self {
            ids,
            seed_numbers: None,
            start,
            end,
            bound: ids.len(),
        }
    }
}

/// A request to draw entries from some rows of a sparse matrix.
///
/// A row is cut into [`groups`](Self::groups) runs of entries, which are drawn from separately and
/// in order. Group `g` of the row at position `p` of the frontier's list has the key
/// `key.at(n * groups + g)`, wrapping, where `n` is [`row_name(p)`](Self::row_name). A group with `len` [eligible](Filter) entries yields
/// [`quota`](Self::quota) picks: those entries in storage order if it
/// [is taken whole](Self::takes_whole), and else what the [`Rule`] draws.
#[derive(Clone)]
pub struct Pick<'a, I: Id> {
    /// Group `g` of row `r` starts at the position `offsets[r * groups + g]`, and ends where the
    /// next starts. With [`Rule::Biased`] there is one offset per row instead.
    pub offsets: &'a Buffer<u64>,
    /// If given, only some nodes have rows: the frontier lists nodes, and
    /// [`sparse_row`](crate::sparse_row) finds their rows with this index. It cannot be combined
    /// with [`Rule::Biased`].
    pub sparse_rows: Option<&'a Buffer<u64>>,
    /// An index that lists this matrix's sparse rows, and the matrix's number in it. It changes no
    /// result, so a backend may ignore it. Within one call, all picks that name an index must have
    /// the same frontier, which ends below 2^32, and different numbers.
    pub node_index: Option<(&'a NodeIndex, usize)>,
    /// Each entry's column and edge id.
    pub entries: Entries<I>,
    /// The rows to draw from.
    pub frontier: Frontier<'a, I>,
    /// One fanout per group, or with [`Rule::Biased`] one for the whole row. Never empty.
    pub fanouts: &'a [u64],
    /// Whether an entry may be drawn again. Fanouts are then [`ALL`] or at most
    /// [`MAX_FANOUT_WITH_REPLACEMENT`].
    pub replace: bool,
    /// Which entries are eligible. It must be [`Filter::NONE`] with [`Rule::Biased`].
    pub filter: Filter<'a>,
    /// How to draw.
    pub rule: Rule<'a>,
    /// The random key from which the keys of all draws are derived.
    pub key: Key,
    /// If given, the bits of a key for each [seed](Frontier::seed_numbers), which make a row's draws
    /// independent of its position. It cannot be combined with [`Rule::Biased`].
    pub seed_keys: Option<&'a Buffer<u64>>,
    /// If given, the name of each row of the frontier's list, so that one process can draw what
    /// another would. It replaces `seed_keys`, and cannot be combined with [`Rule::Biased`].
    pub row_names: Option<&'a Buffer<u64>>,
    /// Whether the call must return the rows' offsets.
    pub needs_offsets: bool,
    /// An upper bound on the number of picks. If the output lists have room for that many, a device
    /// need not wait for the exact number.
    pub bound: usize,
}

/// How a group with the key `group` draws `k` of its entries.
#[derive(Clone, Copy)]
pub enum Rule<'a> {
    /// The `len` eligible entries are numbered from 0. With replacement, pick `j` is
    /// `group.at(j).below(len)`. Without replacement, Floyd's method is used: with
    /// `top = len - k + j`, pick `j` is `group.at(j).below(top + 1)`, or `top` if that was picked
    /// before.
    Uniform,
    /// Here `len` and offsets are those of the span, excluded entries included, and `base` is the
    /// running sum of the group's entries before the span.
    ///
    /// Attempt `a` has the key `draw = group.at(a)`, and hits the first entry whose running sum is
    /// above `unit = base + draw.below(the span's last sum - base)`. It fails if that entry is
    /// excluded, or if its sum is `unit + 1` and
    /// [`Scale::accepts`](crate::weights::Scale::accepts) says no.
    ///
    /// Without replacement, the picks are the first `k` distinct hits of
    /// [`attempts(k, len, the span's units)`](crate::weights::attempts). With replacement, pick `j`
    /// is the first hit of the attempts `j`, `j + k`, ..., which are as many as for a `k` of 1.
    ///
    /// Picks that are still missing are drawn with the key `group`, or with replacement one by one
    /// with the key `group.at(j)`. [`weight_tree::draw`](crate::weight_tree::draw) draws them unless
    /// it declines. Then they are the first of the other eligible entries in a *race*, which orders
    /// entries by [`finish_time`](crate::weights::finish_time) and then by offset.
    Weighted(&'a WeightTable),
    /// The picks are the `k` eligible entries of lowest [`rank`](Labor::rank), with ties going to the
    /// earlier entry, listed in storage order. `group` is not used, and there is no replacement.
    Labor(Labor<'a>),
    /// Each tag is a group. [`bias::share`](crate::bias::share), with the key
    /// `key.at(u64::MAX - 1).at(p)`, gives each its `k`, which it draws as in [`Rule::Uniform`].
    Biased {
        /// `bias.len() + 1` offsets per row, relative to the row's start; valid for the frontier.
        tag_offsets: &'a Buffer<u64>,
        /// The weight of each entry of a tag: finite and not negative. Never empty.
        bias: &'a [f64],
    },
}

impl<I: Id> Pick<'_, I> {
    /// The number of groups in a row.
    #[inline]
    pub fn groups(&self) -> usize {
        match self.rule {
            Rule::Biased { bias, .. } => bias.len(),
            _ => self.fanouts.len(),
        }
    }

    /// What stands for the row at `position` of the frontier's list in its keys, for a host backend.
    #[inline]
    pub fn row_name(&self, position: usize) -> u64 {
        if let Some(names) = self.row_names {
            return names.host()[position];
        }
        let Some((keys, seeds)) = self.seed_keys.zip(self.frontier.seed_numbers) else {
            return position as u64;
        };
        let seed = Key::from_bits(keys.host()[seeds.host()[position].bits() as usize]);
        seed.at(self.frontier.ids.host()[position].bits()).bits()
    }

    /// The number of picks from a group of `len` entries, unless the rule is [`Rule::Biased`].
    #[inline]
    pub fn quota(&self, fanout: u64, len: u64) -> u64 {
        quota(fanout, self.replace, len)
    }

    /// Whether a group of `len` entries that yields `picks` is taken whole: all of its entries in
    /// storage order, with no random draw.
    #[inline]
    pub fn takes_whole(&self, fanout: u64, picks: u64, len: u64) -> bool {
        picks == len && !self.repeats(fanout)
    }

    /// Whether this fanout draws with replacement.
    #[inline]
    pub fn repeats(&self, fanout: u64) -> bool {
        repeats(fanout, self.replace)
    }
}

/// Picked entries: three lists of equal length, ordered by row, then group, then pick.
pub struct Picks<I> {
    /// The position, in the frontier's list, of the row that made each pick.
    pub owners: List<I>,
    /// Each pick's column.
    pub columns: List<I>,
    /// Each pick's edge id.
    pub edge_ids: List<u64>,
}

impl<I: Id> Picks<I> {
    /// The size of one pick.
    pub const BYTES: usize = 2 * size_of::<I>() + size_of::<u64>();

    /// No picks yet, and room for `capacity`.
    pub fn new(queue: &mut impl MemoryOps, capacity: usize) -> Result<Self> {
        queue.ensure_fits(capacity.saturating_mul(Self::BYTES))?;
        Ok(Self {
            owners: queue.list(capacity)?,
            columns: queue.list(capacity)?,
            edge_ids: queue.list(capacity)?,
        })
    }

    /// Takes the lists out of these picks, with ids of another type of the same size.
    pub fn take_as<U: Id>(&mut self) -> Picks<U> {
        Picks {
            owners: self.owners.take_as(),
            columns: self.columns.take_as(),
            edge_ids: self.edge_ids.take_as(),
        }
    }

    /// The number of picks so far.
    pub fn count(&self) -> Count {
        self.columns.count()
    }

    /// Sets the number of picks.
    pub fn set_count(&mut self, count: Count) {
        self.owners.set_count(count);
        self.columns.set_count(count);
        self.edge_ids.set_count(count);
    }

    /// How many picks fit.
    pub fn capacity(&self) -> usize {
        self.columns.capacity().min(self.edge_ids.capacity())
    }

    /// Makes room for `capacity` picks in all.
    pub fn reserve(&mut self, queue: &mut impl MemoryOps, capacity: usize) -> Result<()> {
        if capacity > self.capacity() {
            queue.ensure_fits(capacity.saturating_mul(Self::BYTES))?;
            queue.reserve(&mut self.owners, capacity)?;
            queue.reserve(&mut self.columns, capacity)?;
            queue.reserve(&mut self.edge_ids, capacity)?;
        }
        Ok(())
    }
}
