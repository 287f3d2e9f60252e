//! Builds a [`NodeIndex`] for each node type that many sparse relations lead into.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use graph_core::host::{self, HostMemory};
use graph_core::{Id, IndexRecord, Location, NodeIndex, Result};

use super::Relation;

/// With fewer sparse relations into a type, asking each of them about every node is as quick.
const FEWEST_MEMBERS: usize = 8;

/// An index only saves time, so it is left out if it would take more than this share of the memory.
const MEMORY_DIVISOR: usize = 8;

/// For each relation, the index that lists its rows and its number there.
pub(crate) struct NodeIndexes(Vec<Option<(Arc<NodeIndex>, usize)>>);

impl NodeIndexes {
    pub fn new<I: Id>(relations: &[Arc<Relation<I>>]) -> Result<Self> {
        let mut by_type = BTreeMap::<usize, Vec<usize>>::new();
        for (number, relation) in relations.iter().enumerate() {
            let is_on_host = relation.for_sampling().0.offsets.location() == Location::Host;
            if is_on_host && relation.sparse_rows.is_some() && relation.eligible.entries.count() > 0
            {
                by_type.entry(relation.dst_type).or_default().push(number);
            }
        }
        let mut indexes = vec![None; relations.len()];
        for numbers in by_type.values().filter(|it| it.len() >= FEWEST_MEMBERS) {
            let members = Vec::from_iter(numbers.iter().map(|&number| &*relations[number]));
            if let Some(index) = index(&members)?.map(Arc::new) {
                for (member, &number) in numbers.iter().enumerate() {
                    indexes[number] = Some((Arc::clone(&index), member));
                }
            }
        }
        Ok(Self(indexes))
    }

    pub fn of(&self, relation: usize) -> Option<(&NodeIndex, usize)> {
        let (index, member) = self.0[relation].as_ref()?;
        Some((index, *member))
    }
}

impl fmt::Debug for NodeIndexes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} indexed relations", self.0.iter().flatten().count())
    }
}

fn index<I: Id>(members: &[&Relation<I>]) -> Result<Option<NodeIndex>> {
    let mut num_records = 0;
    for member in members {
        for_each_row(member, |_, copied| num_records += copied.len().max(1));
    }
    let sparse_rows = members.iter().flat_map(|it| &it.sparse_rows);
    let nodes = sparse_rows.fold(0, |_, it| 32 * it.index.len());
    let bytes = nodes * size_of::<u64>() + num_records * size_of::<IndexRecord>();
    if bytes > host::memory() / MEMORY_DIVISOR || members.len() > NodeIndex::MOST_MEMBERS {
        return Ok(None);
    }
    // Each node's offset counts up to the end of its records, and then down as they are filled in.
    let mut offsets = HostMemory::<u64>::zeroed(nodes + 1)?;
    for member in members {
        for_each_row(member, |node, copied| {
            offsets[node] += copied.len().max(1) as u64;
        });
    }
    let mut total = 0;
    for offset in offsets.iter_mut() {
        total += *offset;
        *offset = total;
    }
    let mut index = NodeIndex::new(offsets, members.len())?;
    let (offsets, records) = index.parts_mut();
    for (number, member) in members.iter().enumerate().rev() {
        for_each_row(member, |node, copied| {
            let len = copied.len();
            offsets[node] -= len.max(1) as u64;
            let records = &mut records[offsets[node] as usize..];
            records[0] = IndexRecord::long_row(number);
            for (at, position) in copied.enumerate() {
                let (column, edge_id) = member.eligible.entries.get(position);
                records[at] = IndexRecord::entry(number, (at, len), column as u32, edge_id as u32);
            }
        });
    }
    Ok(Some(index))
}

/// Visits each node that has eligible edges, with their positions if the index copies them.
fn for_each_row<I: Id>(relation: &Relation<I>, mut visit: impl FnMut(usize, Range<usize>)) {
    let (offsets, groups) = (relation.eligible.offsets.host(), relation.eligible.groups);
    let fits_a_record = |position| {
        let (column, edge_id) = relation.eligible.entries.get(position);
        u32::try_from(column | edge_id).is_ok()
    };
    let nodes = relation.sparse_rows.iter().flat_map(|it| it.nodes.host());
    for (row, node) in nodes.enumerate() {
        let entries = offsets[row * groups] as usize..offsets[(row + 1) * groups] as usize;
        if !entries.is_empty() {
            let is_copied = entries.len() <= NodeIndex::LONGEST_COPIED.into()
                && entries.clone().all(fits_a_record);
            visit(node.bits() as usize, if is_copied { entries } else { 0..0 });
        }
    }
}
