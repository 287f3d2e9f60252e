//! Finding edges by their ends, for link prediction.
//!
//! A batch looks up a few thousand pairs while it prepares its seeds. That is done on the host for
//! every backend, so that a device gets its whole request at once and need not report back.

use std::ops::Range;

use graph_core::{Buffer, Entries, Id};

/// Which of a relation's edges a [`PairIndex`] lists.
#[derive(Clone, Copy)]
pub(crate) enum Listed {
    All,
    Eligible,
}

/// A relation's rows sorted by source, and then by time, on the host.
#[derive(Debug)]
pub(crate) struct PairIndex<I: Id> {
    pub(super) offsets: Buffer<u64>,
    pub(super) sparse_rows: Option<Buffer<u64>>,
    pub(super) sources: Buffer<I>,
    /// The storage position of the edge from each of `sources`.
    pub(super) positions: Buffer<u64>,
    /// The own time of the edge from each of `sources`. Only an index of eligible edges has them,
    /// and only if the edges have times.
    pub(super) times: Option<Buffer<u64>>,
    /// The entries, for their edge ids, or `None` if those equal the positions.
    pub(super) entries: Option<Entries<I>>,
}

impl<I: Id> PairIndex<I> {
    /// The sources of the edges into `dst`, ascending.
    pub fn sources(&self, dst: I) -> &[I] {
        &self.sources.host()[self.row(dst)]
    }

    pub fn contains(&self, src: I, dst: I) -> bool {
        self.sources(dst).binary_search(&src).is_ok()
    }

    /// The storage positions of the edges from `src` to `dst`, and their own times if it has times.
    pub fn between(&self, src: I, dst: I) -> (&[u64], Option<&[u64]>) {
        let sources = self.sources(dst);
        let first = sources.partition_point(|&source| source < src);
        let parallel = sources[first..].partition_point(|&source| source == src);
        let start = self.row(dst).start + first;
        let times = self
            .times
            .as_ref()
            .map(|it| &it.host()[start..start + parallel]);
        (&self.positions.host()[start..start + parallel], times)
    }

    pub fn edge_id(&self, position: u64) -> u64 {
        (self.entries.as_ref()).map_or(position, |entries| entries.get(position as usize).1)
    }

    pub fn num_edges(&self) -> usize {
        self.sources.len()
    }

    fn row(&self, dst: I) -> Range<usize> {
        let sparse = self.sparse_rows.as_ref();
        let row = sparse.map_or(dst.bits(), |index| {
            graph_core::sparse_row(index.host(), dst.bits())
        }) as usize;
        self.offsets.host()[row] as usize..self.offsets.host()[row + 1] as usize
    }
}
