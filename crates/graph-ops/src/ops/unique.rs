//! The distinct values of an array.

use std::any::Any;

use graph_core::{
    ArrayOps, Backend, Buffer, Cores, Element, Id, MemoryOps, Number, Queue, Result, Tally, check,
};

use crate::arrays::numbering::{Numbering, universe};

/// The result of [`unique`].
#[derive(Clone, Debug)]
pub struct Unique<T: Element> {
    values: Buffer<T>,
    inverse: Buffer<u64>,
}

impl<T: Element> Unique<T> {
    /// The distinct values in order of first occurrence. Of values that count as equal, such as 0.0
    /// and -0.0, the first is kept.
    pub fn values(&self) -> &Buffer<T> {
        &self.values
    }

    /// For each element of the input, its position in [`values`](Self::values).
    pub fn inverse(&self) -> &Buffer<u64> {
        &self.inverse
    }

    /// Counts how many elements of the input equal each of [`values`](Self::values).
    pub fn counts(&self, backend: &impl Backend) -> Result<Buffer<u64>> {
        let queue = &mut backend.queue(Cores::All)?;
        let inverse = queue.place("the inverse", &self.inverse)?;
        let counts = queue.tally(&inverse, self.values.len(), Tally::Count)?;
        queue.wait()?;
        Ok(counts)
    }
}

/// The distinct `values` in order of first occurrence, and each element's position among them.
///
/// 0.0 equals -0.0, and all NaNs equal one another. The expected time is linear.
///
/// # Errors
///
/// `Overflow` past 1.8 billion distinct values. The input may be of any length.
///
/// # Examples
///
/// ```
/// use graph_sampling::{Cpu, ops};
///
/// let cpu = Cpu::new();
/// let unique = ops::unique(&cpu, [7, 3, 7, 9, 3, 7])?;
/// assert_eq!(unique.values().to_vec()?, [7, 3, 9]);
/// assert_eq!(unique.inverse().to_vec()?, [0, 1, 0, 2, 1, 0]);
/// assert_eq!(unique.counts(&cpu)?.to_vec()?, [3, 2, 1]);
/// # Ok::<(), graph_sampling::Error>(())
/// ```
pub fn unique<T: Element>(
    backend: &impl Backend,
    values: impl Into<Buffer<T>>,
) -> Result<Unique<T>> {
    let queue = &mut backend.queue(Cores::All)?;
    let input = queue.place("values", &values.into())?;
    let (keys, numbers) = number::<_, T::Id>(queue, &input.reinterpret::<T::Number>())?;
    // Integers of an id's width are their own keys. Any other type was converted, perhaps with loss
    // (as for -0.0 and NaN), so its values are read back from the input.
    let values = match (&keys as &dyn Any).downcast_ref::<Buffer<T>>() {
        Some(values) => values.clone(),
        None => {
            let first = queue.tally(&numbers, keys.len(), Tally::First)?;
            queue.gather(&input, &first)?
        }
    };
    let inverse = check::widen(queue, &numbers)?;
    queue.wait()?;
    Ok(Unique { values, inverse })
}

/// How many values [`unique`] would find.
///
/// # Errors
///
/// As for [`unique`].
///
/// # Examples
///
/// ```
/// use graph_sampling::{Cpu, ops};
///
/// assert_eq!(ops::count_unique(&Cpu::new(), [-0.0, f32::NAN, 0.0, -f32::NAN])?, 2);
/// # Ok::<(), graph_sampling::Error>(())
/// ```
pub fn count_unique<T: Element>(
    backend: &impl Backend,
    values: impl Into<Buffer<T>>,
) -> Result<usize> {
    let queue = &mut backend.queue(Cores::All)?;
    let input = queue.place("values", &values.into())?;
    let (keys, _) = number::<_, T::Id>(queue, &input.reinterpret::<T::Number>())?;
    queue.wait()?;
    Ok(keys.len())
}

/// The distinct canonical keys, and each element's position among them.
fn number<T: Number, I: Id>(
    queue: &mut impl Queue,
    values: &Buffer<T>,
) -> Result<(Buffer<I>, Buffer<I>)> {
    let universe = universe(queue, &[values])?;
    let mut numbering = Numbering::new(queue, universe, values.len())?;
    let numbers = numbering.add(queue, values)?;
    Ok((numbering.finish(queue)?, numbers))
}
