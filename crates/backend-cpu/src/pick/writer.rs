//! Turning drawn offsets into picks, without waiting for memory.

use graph_core::{Id, Pick};

use super::rows::Group;
use crate::machine::prefetch;
use crate::queue::elements;
use crate::segments::fill_at_least;

/// How many picks are drawn between the prefetch of an entry and its read.
const LAG: usize = 64;

/// Writes the picks of consecutive groups.
pub struct Writer<'a, I> {
    stored_columns: &'a [I],
    stored_edge_ids: Option<&'a [u64]>,
    owners: &'a mut [I],
    columns: &'a mut [I],
    /// The last [`LAG`] that are written still hold positions in the matrix.
    edge_ids: &'a mut [u64],
    written: usize,
}

impl<'a, I: Id> Writer<'a, I> {
    pub fn new(
        pick: &Pick<'a, I>,
        owners: &'a mut [I],
        columns: &'a mut [I],
        edge_ids: &'a mut [u64],
    ) -> Self {
        Self {
            stored_columns: elements(pick.columns),
            stored_edge_ids: pick.edge_ids.map(elements),
            owners,
            columns,
            edge_ids,
            written: 0,
        }
    }

    /// Where the offsets drawn from the next group go.
    #[inline(always)]
    pub fn room(&mut self, group: &Group) -> &mut [u64] {
        &mut self.edge_ids[self.written..][..group.picks]
    }

    /// Takes the offsets in the group's [`room`](Self::room).
    #[inline(always)]
    pub fn commit(&mut self, group: &Group) {
        let picks = self.written..self.written + group.picks;
        self.written = picks.end;
        let owner = I::with_bits(group.owner as u64);
        fill_at_least(self.owners, picks.clone(), owner);
        for at in picks {
            self.edge_ids[at] += group.start;
            let position = self.edge_ids[at] as usize;
            prefetch(self.stored_columns, position);
            if let Some(stored) = self.stored_edge_ids {
                prefetch(stored, position);
            }
            if let Some(earlier) = at.checked_sub(LAG) {
                self.read_entry(earlier);
            }
        }
    }

    pub fn finish(mut self) {
        for at in self.written.saturating_sub(LAG)..self.written {
            self.read_entry(at);
        }
    }

    #[inline(always)]
    fn read_entry(&mut self, at: usize) {
        let position = self.edge_ids[at] as usize;
        self.columns[at] = self.stored_columns[position];
        if let Some(stored) = self.stored_edge_ids {
            self.edge_ids[at] = stored[position];
        }
    }
}
