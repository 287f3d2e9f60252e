//! Turning drawn positions into picks.
//!
//! Entries are read in pick order, since reading them in address order gained nothing. Touching each
//! row's page first and pacing the reads between draws saved about 4%, but only with timing that
//! suits one processor. Stores that bypass the cache saved about 2%.

use graph_core::{Entries, Half, Id, Pick, Picks};

use super::tiles::Tile;
use crate::machine::vectorized;
use crate::scattered;
use crate::segments::fill_at_least;
use crate::threads::split_off;

/// Writes the picks of consecutive tiles.
pub struct Writer<'a, I: Id> {
    entries: &'a Entries<I>,
    /// The parts of the three output lists that are not written yet.
    owners: &'a mut [I],
    columns: &'a mut [I],
    edge_ids: &'a mut [u64],
}

impl<'a, I: Id> Writer<'a, I> {
    /// A writer of up to `room` more picks.
    pub fn new(pick: &'a Pick<'_, I>, picks: &'a mut Picks<I>, room: usize) -> Self {
        let before = picks.count().bound();
        Self {
            entries: &pick.entries,
            owners: &mut picks.owners.room_mut()[before..][..room],
            columns: &mut picks.columns.room_mut()[before..][..room],
            edge_ids: &mut picks.edge_ids.room_mut()[before..][..room],
        }
    }

    /// Splits off a writer for the next `room` picks, which another thread can use.
    pub fn split_off(&mut self, room: usize) -> Self {
        Self {
            owners: split_off(&mut self.owners, room),
            columns: split_off(&mut self.columns, room),
            edge_ids: split_off(&mut self.edge_ids, room),
            ..*self
        }
    }

    /// Adds the picks of `tile`, whose positions `draw` writes, and returns their number.
    pub fn write(&mut self, tile: &Tile, draw: impl FnOnce(&mut [u64])) -> usize {
        draw(self.edge_ids);
        let (owners, mut len) = (&mut *self.owners, 0);
        vectorized(
            #[inline(always)]
            || {
                for (&owner, &picks) in tile.owners.iter().zip(&tile.picks[..tile.width]) {
                    fill_at_least(owners, len..len + picks, I::with_bits(owner as u64));
                    len += picks;
                }
            },
        );
        let written = self.split_off(len);
        match self.entries {
            Entries::Apart { columns, edge_ids } => {
                scattered::read(columns.host(), written.edge_ids, written.columns);
                if let Some(edge_ids) = edge_ids {
                    scattered::read_in_place(edge_ids.host(), written.edge_ids);
                }
            }
            Entries::Packed(words) => {
                scattered::read_in_place(words.host(), written.edge_ids);
                for (column, word) in written.columns.iter_mut().zip(written.edge_ids) {
                    (*column, *word) = (I::with_bits(Half::High.of(*word)), Half::Low.of(*word));
                }
            }
        }
        len
    }
}
