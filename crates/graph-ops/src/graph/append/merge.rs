//! Merges the rows of two matrices, on the host. Between the rows that grow, entries are copied in
//! long runs, so the cost is close to that of a plain copy.

use std::ops::Range;

use graph_core::host::{self, HostMemory};
use graph_core::{Buffer, Entries, Id, Number, Result};

/// Where the entries of an old and a new matrix go, if each old row is followed by the new one.
pub(super) struct Merge {
    pub offsets: Buffer<u64>,
    /// The ends of the runs that are taken in turns from the old entries and from the new.
    runs: Vec<[usize; 2]>,
}

impl Merge {
    /// The `old` offsets may be for fewer rows than the `new`.
    pub fn new(old: &[u64], new: &[u64]) -> Result<Self> {
        let (mut offsets, mut runs) = (HostMemory::zeroed(new.len())?, Vec::new());
        let (last, added) = (old.len() - 1, new[new.len() - 1] as usize);
        host::reserve(&mut runs, added.min(new.len()) + 1)?;
        for (row, (offset, &[start, end])) in
            (1..).zip(offsets[1..].iter_mut().zip(new.array_windows()))
        {
            let old_end = old[last.min(row)];
            *offset = old_end + end;
            runs.extend((start < end).then_some([old_end as usize, end as usize]));
        }
        runs.push([old[last] as usize, added]);
        let offsets = offsets.into();
        Ok(Self { offsets, runs })
    }

    /// The numbers of old and of new entries.
    fn counts(&self) -> [usize; 2] {
        self.runs[self.runs.len() - 1]
    }

    /// A value for each merged entry, from those of the `old` and the `new` entries.
    pub fn values<T: Number>(&self, old: &Buffer<T>, new: &Buffer<T>) -> Result<Buffer<T>> {
        if new.is_empty() {
            return Ok(old.clone());
        }
        let old = old.to_host()?;
        self.fill(|run, into| into.copy_from_slice(&old[run]), &new.to_host()?)
    }

    /// The merged entries. The new edge ids count on from the old, which are 0, 1, 2 and so on in
    /// some order. All columns are below `num_columns`.
    pub fn entries<I: Id>(
        &self,
        old: &Entries<I>,
        new: &Entries<I>,
        num_columns: usize,
    ) -> Result<Entries<I>> {
        let [first, added] = self.counts();
        if added == 0 {
            return Ok(old.clone());
        }
        let (old, new) = (old.download()?, new.download()?);
        let new = (0..added)
            .map(|at| new.get(at))
            .map(|(column, id)| (column, first as u64 + id));
        if num_columns.max(first + added) as u64 > 1 << 32 {
            let columns = host::collect(new.clone().map(|(column, _)| I::with_bits(column)))?;
            let edge_ids = host::collect(new.map(|(_, id)| id))?;
            return Ok(Entries::Apart {
                columns: self.fill(each(|at| I::with_bits(old.get(at).0)), &columns)?,
                edge_ids: Some(self.fill(each(|at| old.get(at).1), &edge_ids)?),
            });
        }
        let new = host::collect(new.map(|(column, id)| column << 32 | id))?;
        let words = match &old {
            Entries::Packed(words) => self.values(words, &new.into()),
            Entries::Apart {
                columns,
                edge_ids: None,
            } => self.fill(packed(columns.host(), |run| run.map(|at| at as u64)), &new),
            Entries::Apart {
                columns,
                edge_ids: Some(ids),
            } => {
                let ids = ids.host();
                self.fill(packed(columns.host(), |run| ids[run].iter().copied()), &new)
            }
        };
        words.map(Entries::Packed)
    }

    fn fill<T: Number>(
        &self,
        copy_old: impl Fn(Range<usize>, &mut [T]),
        new: &[T],
    ) -> Result<Buffer<T>> {
        let mut merged = HostMemory::zeroed(self.counts().iter().sum())?;
        let (into, mut old_start, mut new_start) = (&mut *merged, 0, 0);
        for &[old_end, new_end] in &self.runs {
            let middle = old_end + new_start;
            copy_old(old_start..old_end, &mut into[old_start + new_start..middle]);
            into[middle..old_end + new_end].copy_from_slice(&new[new_start..new_end]);
            (old_start, new_start) = (old_end, new_end);
        }
        Ok(merged.into())
    }
}

/// Writes the `value` of each position of a run.
fn each<T>(value: impl Fn(usize) -> T) -> impl Fn(Range<usize>, &mut [T]) {
    move |run, into| (into.iter_mut().zip(run)).for_each(|(to, at)| *to = value(at))
}

/// Writes the entries of a run as [`Entries::Packed`] has them.
fn packed<I: Id, Ids: Iterator<Item = u64>>(
    columns: &[I],
    ids: impl Fn(Range<usize>) -> Ids,
) -> impl Fn(Range<usize>, &mut [u64]) {
    move |run, into| {
        for ((word, column), id) in into.iter_mut().zip(&columns[run.clone()]).zip(ids(run)) {
            *word = column.bits() << 32 | id;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn columns_past_32_bits_are_not_packed() {
        let apart = |columns: Vec<u64>| Entries::Apart {
            columns: columns.into(),
            edge_ids: None,
        };
        let merge = Merge::new(&[0, 1, 2], &[0, 1, 1, 2]).unwrap();
        let merged = merge
            .entries(&apart(vec![7, 8]), &apart(vec![1 << 32, 9]), 1 << 33)
            .unwrap();
        let entries = Vec::from_iter((0..4).map(|at| merged.get(at)));
        assert_eq!(entries, [(7, 0), (1 << 32, 2), (8, 1), (9, 3)]);
        assert_eq!(merge.offsets.host(), [0, 2, 3, 4]);
    }
}
