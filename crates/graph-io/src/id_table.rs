//! The mapping between a file's original ids and the numbers that a graph uses.

use std::borrow::Cow;
use std::fmt;
use std::sync::{Arc, OnceLock};

use ahash::RandomState;
use graph_core::{Buffer, Result, error, host};
use hashbrown::HashTable;

/// The most that the index takes for each id.
const MOST_INDEX_BYTES: usize = 21;

/// The ids that a file gives its nodes or edge types, listed by the number that stands for each in
/// the graph. They are all integers or all names. Clones share the data.
///
/// Lookups by id use a hash index whose size is proportional to the table's. A table that was read
/// from a file builds that index at its first lookup.
///
/// ```
/// # use graph_io::IdTable;
/// let table = IdTable::from_names(["ada", "007"])?;
/// assert_eq!(table.find("007"), Some(1));
/// assert_eq!(table.get(0).unwrap(), "ada");
/// # Ok::<(), graph_core::Error>(())
/// ```
#[derive(Clone)]
pub struct IdTable {
    ids: Listed,
    index: Arc<OnceLock<(RandomState, HashTable<usize>)>>,
}

#[derive(Clone)]
enum Listed {
    Integers(Buffer<i64>),
    Names(Buffer<u8>, Buffer<u64>),
}

#[derive(Clone, Copy, Hash, PartialEq)]
enum Key<'a> {
    Integer(i64),
    Name(&'a [u8]),
}

impl IdTable {
    fn new(ids: Listed) -> Self {
        let index = Arc::default();
        Self { ids, index }
    }

    /// The table in which number `n` has the id `ids[n]`.
    ///
    /// # Errors
    ///
    /// `Duplicate` if an id is listed twice, and `Backend` if `ids` is on a device and cannot be
    /// downloaded.
    pub fn from_integers(ids: impl Into<Buffer<i64>>) -> Result<Self> {
        Self::of_distinct_integers(ids.into().download()?).checked()
    }

    /// The table in which number `n` has the `n`th name.
    ///
    /// # Errors
    ///
    /// `Duplicate` if a name is listed twice.
    pub fn from_names(names: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Result<Self> {
        Self::of_distinct_names(names)?.checked()
    }

    /// This table followed by the ids of `more`, for a graph that has grown. If either has names,
    /// all ids become names.
    ///
    /// # Errors
    ///
    /// `Duplicate` if both have an id.
    pub fn append(&self, more: &Self) -> Result<Self> {
        self.prepare_lookups()?;
        for number in 0..more.len() {
            if let Some(old) = self.find(more.spelling(number)) {
                let id = more.get(number).unwrap_or_default();
                return Err(error!(
                    Duplicate,
                    "the new id {id:?} has the number {old} already"
                ));
            }
        }
        let (Some(old), Some(new)) = (self.integers(), more.integers()) else {
            let all = [self, more].map(|it| (0..it.len()).map(|number| it.spelling(number)));
            return match more.is_empty() {
                true => Ok(self.clone()),
                false => Self::of_distinct_names(all.into_iter().flatten()),
            };
        };
        host::ensure_room((old.len() + new.len()) * size_of::<i64>())?;
        Ok(Self::of_distinct_integers(
            [old.host(), new.host()].concat().into(),
        ))
    }

    /// The table of `ids`, which must be distinct and on the host. They are not checked.
    pub(crate) fn of_distinct_integers(ids: Buffer<i64>) -> Self {
        Self::new(Listed::Integers(ids))
    }

    pub(crate) fn of_distinct_names(
        names: impl IntoIterator<Item = impl AsRef<[u8]>>,
    ) -> Result<Self> {
        let (mut bytes, mut offsets) = (Vec::new(), vec![0]);
        for name in names {
            host::reserve(&mut bytes, name.as_ref().len())?;
            host::reserve(&mut offsets, 1)?;
            bytes.extend_from_slice(name.as_ref());
            offsets.push(bytes.len() as u64);
        }
        Ok(Self::new(Listed::Names(bytes.into(), offsets.into())))
    }

    /// Builds the index that the first lookup would, but fails if it does not fit in memory.
    #[doc(hidden)]
    pub fn prepare_lookups(&self) -> Result<()> {
        if self.index.get().is_none() {
            host::ensure_room(self.len().saturating_mul(MOST_INDEX_BYTES))?;
            self.index();
        }
        Ok(())
    }

    /// Whether lookups are quick from the first on.
    #[doc(hidden)]
    pub fn has_index(&self) -> bool {
        self.index.get().is_some()
    }

    fn checked(self) -> Result<Self> {
        self.prepare_lookups()?;
        if self.index().1.len() == self.len() {
            return Ok(self);
        }
        let repeat = (0..self.len()).find_map(|number| {
            let first = self.find_key(self.key(number))?;
            (first != number).then_some((first, number, self.get(number)?))
        });
        let (first, number, id) = repeat.expect("the index lacks only repeats");
        Err(error!(
            Duplicate,
            "ids[{number}] is {id:?}, and so is ids[{first}]: a table lists each id once"
        ))
    }

    /// The table whose [`name_arrays`](Self::name_arrays) are these, without a copy.
    ///
    /// # Errors
    ///
    /// `Shape` unless `offsets` starts at 0, never decreases and ends at the number of bytes.
    pub(crate) fn from_name_arrays(
        bytes: impl Into<Buffer<u8>>,
        offsets: impl Into<Buffer<u64>>,
    ) -> Result<Self> {
        let (bytes, offsets) = (bytes.into().download()?, offsets.into().download()?);
        crate::limits::offsets(offsets.host(), bytes.len(), "bytes of names")?;
        Ok(Self::new(Listed::Names(bytes, offsets)))
    }

    /// The number of ids.
    pub fn len(&self) -> usize {
        match &self.ids {
            Listed::Integers(ids) => ids.len(),
            Listed::Names(_, offsets) => offsets.len() - 1,
        }
    }

    /// Whether there are no ids.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// All ids, in host memory, if they are integers.
    pub fn integers(&self) -> Option<&Buffer<i64>> {
        match &self.ids {
            Listed::Integers(ids) => Some(ids),
            Listed::Names(..) => None,
        }
    }

    /// All ids, in host memory, if they are names: name `n` is `bytes[offsets[n]..offsets[n + 1]]`.
    /// The bytes are the file's, so they are UTF-8 if it was UTF-8 or UTF-16.
    pub fn name_arrays(&self) -> Option<(&Buffer<u8>, &Buffer<u64>)> {
        match &self.ids {
            Listed::Integers(_) => None,
            Listed::Names(bytes, offsets) => Some((bytes, offsets)),
        }
    }

    /// The id of `number` as text, or `None` past the end. Bytes that are not UTF-8 become U+FFFD.
    pub fn get(&self, number: usize) -> Option<Cow<'_, str>> {
        (number < self.len()).then(|| match self.key(number) {
            Key::Integer(id) => id.to_string().into(),
            Key::Name(name) => String::from_utf8_lossy(name),
        })
    }

    /// The id of `number`, as the file wrote it.
    pub(crate) fn spelling(&self, number: usize) -> Cow<'_, [u8]> {
        match self.key(number) {
            Key::Integer(id) => id.to_string().into_bytes().into(),
            Key::Name(name) => name.into(),
        }
    }

    /// The number of the id that is written as `id`, if it is listed.
    pub fn find(&self, id: impl AsRef<[u8]>) -> Option<usize> {
        match self.ids {
            Listed::Integers(_) => {
                let text = str::from_utf8(id.as_ref()).ok()?;
                let id = text.parse::<i64>().ok();
                self.find_integer(id.filter(|id| id.to_string() == text)?)
            }
            Listed::Names(..) => self.find_key(Key::Name(id.as_ref())),
        }
    }

    /// As [`find`](Self::find), for an id that is an integer.
    pub fn find_integer(&self, id: i64) -> Option<usize> {
        match self.ids {
            Listed::Integers(_) => self.find_key(Key::Integer(id)),
            Listed::Names(..) => self.find(id.to_string()),
        }
    }

    fn key(&self, number: usize) -> Key<'_> {
        match &self.ids {
            Listed::Integers(ids) => Key::Integer(ids.host()[number]),
            Listed::Names(bytes, offsets) => {
                let [start, end] = [number, number + 1].map(|at| offsets.host()[at] as usize);
                Key::Name(&bytes.host()[start..end])
            }
        }
    }

    fn find_key(&self, key: Key) -> Option<usize> {
        let (hasher, index) = self.index();
        let found = index.find(hasher.hash_one(key), |&number| self.key(number) == key);
        found.copied()
    }

    /// The hash index from an id to the first number that has it, which is built on first use.
    fn index(&self) -> &(RandomState, HashTable<usize>) {
        self.index.get_or_init(|| {
            let (hasher, mut index) = (RandomState::new(), HashTable::with_capacity(self.len()));
            let hash = |&number: &usize| hasher.hash_one(self.key(number));
            for number in 0..self.len() {
                let is_same = |&other: &usize| self.key(other) == self.key(number);
                index.entry(hash(&number), is_same, hash).or_insert(number);
            }
            (hasher, index)
        })
    }
}

impl fmt::Debug for IdTable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut table = f.debug_struct("IdTable");
        table.field("len", &self.len()).finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use graph_core::ErrorKind::Shape;
    use test_support::assert_error;

    use super::IdTable;

    #[test]
    fn offsets_must_span_the_names_in_order() {
        for offsets in [vec![], vec![1, 3], vec![0, 4, 3], vec![0, 2]] {
            assert_error(
                IdTable::from_name_arrays(*b"ab7", offsets),
                Shape,
                &["offset"],
            );
        }
    }
}
