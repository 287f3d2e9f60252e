//! Numbering by first occurrence, for lists of any length and with errors that name the id.

use graph_core::{Buffer, Count, Id, IdMap, Integer, Number, Queue, Result, Test, check, error};

use crate::arrays;

/// The most ids that are interned in one call. Longer lists are split, because a map's limit counts
/// all incoming ids of a call, including repeats.
const CHUNK: usize = 1 << 28;

/// Ids of type `I`, numbered in the order in which they were first added.
pub(crate) struct Numbering<Q: Queue, I> {
    map: IdMap<I, Q::Table>,
}

impl<Q: Queue, I: Id> Numbering<Q, I> {
    /// An empty numbering for at most `incoming` ids. If `universe` is given, all ids are below it
    /// when read as unsigned integers.
    pub fn new(queue: &mut Q, universe: Option<usize>, incoming: usize) -> Result<Self> {
        let expected = incoming.min(universe.unwrap_or(usize::MAX)).min(CHUNK);
        let map = IdMap::new(queue.list(expected)?, universe, expected);
        Ok(Self { map })
    }

    /// The number of distinct ids so far.
    pub fn len(&mut self, queue: &mut Q) -> Result<usize> {
        let len = queue.resolve(self.map.ids.count())?;
        self.map.ids.set_count(Count::Exact(len));
        Ok(len)
    }

    /// Adds `values` and gives the number of each.
    pub fn add<T: Number>(&mut self, queue: &mut Q, values: &Buffer<T>) -> Result<Buffer<I>> {
        self.add_in_chunks(queue, values, CHUNK)
    }

    fn add_in_chunks<T: Number>(
        &mut self,
        queue: &mut Q,
        values: &Buffer<T>,
        chunk: usize,
    ) -> Result<Buffer<I>> {
        let total = values.len();
        if total > chunk {
            let mut numbers = queue.list(total)?;
            for start in (0..total).step_by(chunk) {
                let part = values.slice(start..total.min(start + chunk))?;
                let part = self.add_in_chunks(queue, &part, chunk)?;
                queue.append(&mut numbers, (&part).into())?;
            }
            return queue.finish(numbers);
        }
        self.len(queue)?;
        let mut ids = queue.convert(values)?;
        queue.intern(&mut self.map, &mut ids, Count::Exact(0))?;
        queue.finish(ids)
    }

    /// Starts the numbering with the list called `name`. Fails with `Duplicate` if it has a repeat.
    pub fn start_with<T: Integer>(
        &mut self,
        queue: &mut Q,
        name: &str,
        values: &Buffer<T>,
    ) -> Result<()> {
        let numbers = self.add(queue, values)?;
        if self.len(queue)? == values.len() {
            return Ok(());
        }
        // Numbers equal their positions up to the first repeat and are smaller from there on, so a
        // binary search finds that repeat.
        let (mut level, mut lagging) = (0, values.len() - 1);
        while lagging - level > 1 {
            let middle = level.midpoint(lagging);
            if queue.read(&numbers, middle)?.bits() == middle as u64 {
                level = middle;
            } else {
                lagging = middle;
            }
        }
        let (value, first) = (queue.read(values, lagging)?, queue.read(&numbers, lagging)?);
        Err(error!(
            Duplicate,
            "{name}[{lagging}] is {value}, as is {name}[{first}]: the ids must be distinct"
        ))
    }

    /// The number of each of `values`, or all ones for a value that has not been added.
    pub fn lookup<T: Integer>(&mut self, queue: &mut Q, values: &Buffer<T>) -> Result<Buffer<I>> {
        let ids = arrays::cast(queue, values)?;
        queue.lookup(&mut self.map, &ids)
    }

    /// The number of each of `values`. Fails with `NotListed` if one has not been added; the
    /// message calls the values `name`, and the added ids `list`.
    pub fn find_all<T: Integer>(
        &mut self,
        queue: &mut Q,
        name: &str,
        values: &Buffer<T>,
        list: &str,
    ) -> Result<Buffer<I>> {
        let (numbers, len) = (self.lookup(queue, values)?, self.len(queue)?);
        let Some(at) = check::first_outside(queue, &numbers, len)? else {
            return Ok(numbers);
        };
        let value = queue.read(values, at)?;
        Err(error!(
            NotListed,
            "{name}[{at}] is {value}, which is not in {list}"
        ))
    }

    /// The distinct ids, in order.
    pub fn finish(self, queue: &mut Q) -> Result<Buffer<I>> {
        queue.finish(self.map.ids)
    }
}

/// An exclusive upper bound on all values in `lists`, read as unsigned integers, or `None` if they
/// are too sparse for a table with a slot for every possible id. Ids are usually dense, and the
/// search stops at the first value that shows otherwise.
pub(crate) fn universe<T: Number>(
    queue: &mut impl Queue,
    lists: &[&Buffer<T>],
) -> Result<Option<usize>> {
    if size_of::<T>() <= 2 {
        return Ok(Some(1 << (8 * size_of::<T>())));
    }
    let total: usize = lists.iter().map(|list| list.len()).sum();
    let mut bound = 1;
    for &list in lists {
        let mut rest = list.clone();
        while let Some(at) = queue.find(&rest, Test::AtLeast(bound))? {
            let bits = queue.read(&rest, at)?.canonical_bits();
            if bits / 16 > total as u64 {
                return Ok(None);
            }
            bound = (bits + 1).next_power_of_two();
            rest = rest.slice(at..rest.len())?;
        }
    }
    Ok(Some(bound as usize))
}

#[cfg(test)]
mod tests {
    use graph_core::{Backend, Cores};

    use super::*;

    #[test]
    fn numbers_carry_over_from_chunk_to_chunk() -> Result<()> {
        let queue = &mut backend_cpu::Cpu::new().queue(Cores::All)?;
        let values = Buffer::from([7_i64, 3, 7, 9, 3, -1, 9]);
        let mut numbering = Numbering::<_, i64>::new(queue, None, 2)?;
        let numbers = numbering.add_in_chunks(queue, &values, 2)?;
        assert_eq!(numbers.to_vec()?, [0, 1, 0, 2, 1, 3, 2]);
        assert_eq!(numbering.finish(queue)?.to_vec()?, [7, 3, 9, -1]);
        Ok(())
    }
}
