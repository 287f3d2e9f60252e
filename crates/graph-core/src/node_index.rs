//! An index from nodes to the rows that they have in many sparse matrices.

use crate::Result;
use crate::host::HostMemory;

/// For each node, the rows that it has in several matrices with
/// [sparse rows](crate::Pick::sparse_rows), which are the index's *members*. It is on the host.
///
/// With it, a CPU finds a frontier's rows in hundreds of relations without asking each relation
/// about each node. Most rows of a sparse relation are short, and the index has a copy of their
/// entries. So taking them needs no read of the member's own arrays, which would miss the cache.
pub struct NodeIndex {
    /// Where each node's records start, and then their total.
    pub offsets: HostMemory<u64>,
    /// The words of all records. Those of one row are consecutive, and in storage order.
    words: HostMemory<u32>,
    /// The number of members.
    pub members: usize,
}

impl NodeIndex {
    /// The most members that an index can have.
    pub const MOST_MEMBERS: usize = 1 << 24;
    /// The length of the longest row whose entries are copied.
    pub const LONGEST_COPIED: u8 = 16;

    /// An index with room for as many records as the last of `offsets` says.
    pub fn new(offsets: HostMemory<u64>, members: usize) -> Result<Self> {
        let words = offsets[offsets.len() - 1] as usize * (size_of::<IndexRecord>() / 4);
        Ok(Self {
            words: HostMemory::zeroed(words)?,
            offsets,
            members,
        })
    }

    /// The records of all nodes.
    #[inline]
    pub fn records(&self) -> &[IndexRecord] {
        bytemuck::cast_slice(&self.words)
    }

    /// The offsets and the records, to fill them in.
    pub fn parts_mut(&mut self) -> (&mut [u64], &mut [IndexRecord]) {
        (&mut self.offsets, bytemuck::cast_slice_mut(&mut self.words))
    }
}

/// A copy of one entry of a short row, or a note that a node has a longer row.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct IndexRecord {
    /// The member in the high 24 bits, then 7 bits of the row's length, and whether this is the
    /// row's first record.
    tag: u32,
    /// The entry's column.
    pub column: u32,
    /// The entry's edge id.
    pub edge_id: u32,
}

impl IndexRecord {
    /// Entry number `at` of a row of `len` entries, at most [`NodeIndex::LONGEST_COPIED`].
    #[inline]
    pub fn entry(member: usize, (at, len): (usize, usize), column: u32, edge_id: u32) -> Self {
        Self {
            tag: (member << 8 | len << 1 | usize::from(at == 0)) as u32,
            column,
            edge_id,
        }
    }

    /// The only record of a row whose entries are not copied.
    #[inline]
    pub fn long_row(member: usize) -> Self {
        Self::entry(member, (0, NodeIndex::LONGEST_COPIED as usize + 1), 0, 0)
    }

    /// The number of the row's matrix.
    #[inline]
    pub fn member(self) -> usize {
        self.tag as usize >> 8
    }

    /// The row's length if its entries are copied, and else more than any such length.
    #[inline]
    pub fn row_len(self) -> u8 {
        self.tag as u8 >> 1
    }

    /// Whether this is its row's first record.
    #[inline]
    pub fn is_first(self) -> bool {
        self.tag & 1 == 1
    }
}
