//! Turning drawn positions into picks, without waiting for memory.

use std::ops::Range;

use graph_core::{Id, Pick, Picks};

use super::tiles::Group;
use crate::crew::split_off;
use crate::machine::prefetch;
use crate::queue::elements;
use crate::segments::fill_at_least;

/// The entries of a matrix with ids of any type, for prefetching.
#[derive(Clone, Copy)]
pub struct Entries<'a> {
    columns: &'a [u32],
    words_per_column: usize,
    edge_ids: Option<&'a [u64]>,
}

impl Entries<'_> {
    #[inline(always)]
    pub fn prefetch(self, position: u64) {
        prefetch(self.columns, position as usize * self.words_per_column);
        if let Some(edge_ids) = self.edge_ids {
            prefetch(edge_ids, position as usize);
        }
    }
}

/// Writes the picks of consecutive tiles.
pub struct Writer<'a, I> {
    stored_columns: &'a [I],
    stored_edge_ids: Option<&'a [u64]>,
    owners: &'a mut [I],
    columns: &'a mut [I],
    edge_ids: &'a mut [u64],
    /// The last tile's picks, whose `edge_ids` are still positions in the matrix.
    unread: Range<usize>,
}

impl<'a, I: Id> Writer<'a, I> {
    /// A writer of up to `room` more picks.
    pub fn new(pick: &Pick<'a, I>, picks: &'a mut Picks<I>, room: usize) -> Self {
        let before = picks.count().bound();
        Self {
            stored_columns: elements(pick.columns),
            stored_edge_ids: pick.edge_ids.map(elements),
            owners: &mut picks.owners.room_mut()[before..][..room],
            columns: &mut picks.columns.room_mut()[before..][..room],
            edge_ids: &mut picks.edge_ids.room_mut()[before..][..room],
            unread: 0..0,
        }
    }

    /// Gives the first `room` of an unused writer to another.
    pub fn split_off(&mut self, room: usize) -> Self {
        Self {
            owners: split_off(&mut self.owners, room),
            columns: split_off(&mut self.columns, room),
            edge_ids: split_off(&mut self.edge_ids, room),
            unread: 0..0,
            ..*self
        }
    }

    /// Adds the picks of `tile`, whose positions `draw` writes and prefetches.
    pub fn write(&mut self, tile: &[Group], draw: impl FnOnce(&mut [u64], Entries<'_>)) {
        let (start, mut end) = (self.unread.end, self.unread.end);
        let entries = Entries {
            columns: bytemuck::cast_slice(self.stored_columns),
            words_per_column: size_of::<I>() / 4,
            edge_ids: self.stored_edge_ids,
        };
        draw(&mut self.edge_ids[start..], entries);
        let owners = &mut *self.owners;
        for group in tile {
            fill_at_least(
                owners,
                end..end + group.picks,
                I::with_bits(group.owner as u64),
            );
            end += group.picks;
        }
        self.read_entries();
        self.unread = start..end;
    }

    /// Completes the picks, and returns their number.
    pub fn finish(mut self) -> usize {
        self.read_entries();
        self.unread.end
    }

    fn read_entries(&mut self) {
        let (positions, stored) = (&mut self.edge_ids[self.unread.clone()], self.stored_columns);
        for (column, &position) in self.columns[self.unread.clone()]
            .iter_mut()
            .zip(&*positions)
        {
            *column = stored[position as usize];
        }
        if let Some(stored) = self.stored_edge_ids {
            positions
                .iter_mut()
                .for_each(|at| *at = stored[*at as usize]);
        }
    }
}
