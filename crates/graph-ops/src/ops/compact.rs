//! Renumbering the two ends of a list of edges.

use graph_core::{Backend, Buffer, Cores, Integer, MemoryOps, Result};

use crate::arrays;
use crate::arrays::numbering::{Numbering, universe};

/// The result of [`unique_and_compact`]. Positions have the ids' type, widened to 32 bits if that
/// has 8 or 16.
#[derive(Clone, Debug)]
pub struct Compacted<T: Integer> {
    unique_ids: Buffer<T>,
    src: Buffer<T::Id>,
    dst: Buffer<T::Id>,
}

impl<T: Integer> Compacted<T> {
    /// `unique_dst_ids`, and then the other sources in order of first occurrence.
    pub fn unique_ids(&self) -> &Buffer<T> {
        &self.unique_ids
    }

    /// The position of each of `src_ids` in [`unique_ids`](Self::unique_ids).
    pub fn src(&self) -> &Buffer<T::Id> {
        &self.src
    }

    /// The position of each of `dst_ids` in [`unique_ids`](Self::unique_ids).
    pub fn dst(&self) -> &Buffer<T::Id> {
        &self.dst
    }
}

/// Numbers `unique_dst_ids` and then `src_ids` by first occurrence, and replaces `src_ids` and
/// `dst_ids` by those numbers.
///
/// The three lists may have different lengths, and any integer is a valid id, even a negative one.
/// `dst_ids` adds no new ids, but may contain one that occurs only in `src_ids`.
///
/// # Errors
///
/// `Duplicate` if `unique_dst_ids` has a repeat, `NotListed` if one of `dst_ids` is in neither of
/// the other lists, and `Overflow` past 1.8 billion distinct ids.
///
/// # Examples
///
/// ```
/// use graph_sampling::{Cpu, ops};
///
/// let compacted = ops::unique_and_compact(&Cpu::new(), [8, 2, 6, 8], [5, 5, 2, 2], [5, 2])?;
/// assert_eq!(compacted.unique_ids().to_vec()?, [5, 2, 8, 6]);
/// assert_eq!(compacted.src().to_vec()?, [2, 1, 3, 2]);
/// assert_eq!(compacted.dst().to_vec()?, [0, 0, 1, 1]);
/// # Ok::<(), graph_sampling::Error>(())
/// ```
pub fn unique_and_compact<T: Integer>(
    backend: &impl Backend,
    src_ids: impl Into<Buffer<T>>,
    dst_ids: impl Into<Buffer<T>>,
    unique_dst_ids: impl Into<Buffer<T>>,
) -> Result<Compacted<T>> {
    let queue = &mut backend.queue(Cores::All)?;
    let src_ids = queue.place("src_ids", &src_ids.into())?;
    let dst_ids = queue.place("dst_ids", &dst_ids.into())?;
    let first = queue.place("unique_dst_ids", &unique_dst_ids.into())?;

    let universe = universe(queue, &[&first, &src_ids, &dst_ids])?;
    let mut numbering = Numbering::new(queue, universe, first.len() + src_ids.len())?;
    numbering.start_with(queue, "unique_dst_ids", &first)?;
    let src = numbering.add(queue, &src_ids)?;
    let dst = numbering.find_all(queue, "dst_ids", &dst_ids, "unique_dst_ids or src_ids")?;
    let keys = numbering.finish(queue)?;
    let unique_ids = arrays::cast(queue, &keys)?;
    queue.wait()?;
    Ok(Compacted {
        unique_ids,
        src,
        dst,
    })
}
