//! How a matrix holds the column and the edge id of each entry.

use crate::{ArrayOps, Buffer, Combine, Half, Id, Result, Test};

/// The column and the edge id of each entry of a matrix.
#[derive(Clone, Debug)]
pub enum Entries<I: Id> {
    /// In two arrays.
    Apart {
        /// Each entry's column.
        columns: Buffer<I>,
        /// Each entry's edge id, if that is not its position.
        edge_ids: Option<Buffer<u64>>,
    },
    /// In one word for each entry, with the column in its high half and the edge id in its low
    /// half. That takes less memory, and a pick misses the cache once and not twice.
    Packed(Buffer<u64>),
}

impl<I: Id> Entries<I> {
    /// The number of entries.
    pub fn count(&self) -> usize {
        match self {
            Self::Apart { columns, .. } => columns.len(),
            Self::Packed(words) => words.len(),
        }
    }

    /// Whether each entry's edge id is its position.
    pub fn ids_are_positions(&self) -> bool {
        matches!(self, Self::Apart { edge_ids: None, .. })
    }

    /// These entries packed, if they have edge ids and both halves fit. `num_columns` is above
    /// every column.
    pub fn packed(self, queue: &mut impl ArrayOps, num_columns: usize) -> Result<Self> {
        const HALF: u64 = 1 << 32;
        let Self::Apart {
            columns,
            edge_ids: Some(edge_ids),
        } = &self
        else {
            return Ok(self);
        };
        // Both forms exist for a moment, which must not exhaust the memory of a large graph's owner.
        let both_forms = columns.len().saturating_mul(size_of::<I>() + 16);
        if num_columns as u64 > HALF
            || queue.ensure_fits(both_forms.saturating_mul(2)).is_err()
            || queue.find(edge_ids, Test::AtLeast(HALF))?.is_some()
        {
            return Ok(self);
        }
        let words = queue.combine(columns, edge_ids, Combine::Stride(HALF))?;
        queue.wait().map(|()| Self::Packed(words))
    }

    /// The columns, which are copied if they are packed.
    pub fn columns(&self, queue: &mut impl ArrayOps) -> Result<Buffer<I>> {
        match self {
            Self::Apart { columns, .. } => Ok(columns.clone()),
            Self::Packed(words) => queue.half(words, Half::High),
        }
    }

    /// The edge ids, unless they are the positions. They are copied if they are packed.
    pub fn edge_ids(&self, queue: &mut impl ArrayOps) -> Result<Option<Buffer<u64>>> {
        match self {
            Self::Apart { edge_ids, .. } => Ok(edge_ids.clone()),
            Self::Packed(words) => queue.half(words, Half::Low).map(Some),
        }
    }

    /// The columns of the entries at `positions`.
    pub fn columns_at(
        &self,
        queue: &mut impl ArrayOps,
        positions: &Buffer<u64>,
    ) -> Result<Buffer<I>> {
        match self {
            Self::Apart { columns, .. } => queue.gather(columns, positions),
            Self::Packed(words) => {
                let words = queue.gather(words, positions)?;
                queue.half(&words, Half::High)
            }
        }
    }

    /// These entries on the host.
    pub fn download(&self) -> Result<Self> {
        Ok(match self {
            Self::Apart { columns, edge_ids } => Self::Apart {
                columns: columns.download()?,
                edge_ids: edge_ids.as_ref().map(Buffer::download).transpose()?,
            },
            Self::Packed(words) => Self::Packed(words.download()?),
        })
    }

    /// The column and the edge id at `position`, of entries that are on the host.
    #[inline]
    pub fn get(&self, position: usize) -> (u64, u64) {
        match self {
            Self::Apart { columns, edge_ids } => (
                columns.host()[position].bits(),
                (edge_ids.as_ref()).map_or(position as u64, |ids| ids.host()[position]),
            ),
            Self::Packed(words) => {
                let word = words.host()[position];
                (Half::High.of(word), Half::Low.of(word))
            }
        }
    }

    /// The same entries with columns of another type of the same size.
    pub fn reinterpret<U: Id>(&self) -> Entries<U> {
        match self {
            Self::Apart { columns, edge_ids } => Entries::Apart {
                columns: columns.reinterpret(),
                edge_ids: edge_ids.clone(),
            },
            Self::Packed(words) => Entries::Packed(words.clone()),
        }
    }
}
