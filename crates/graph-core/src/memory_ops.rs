//! The part of the backend contract that allocates, copies and waits.

use crate::{Buffer, Count, Element, List, Location, Number, Result, View, ensure};

/// How far [`MemoryOps::pin`] may go to let a device read host memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pinning {
    /// The memory must be pinned already, for example by PyTorch.
    Existing,
    /// It is pinned where it is, unless it is already.
    InPlace,
    /// It is copied to new pinned memory.
    Copy,
}

/// Allocating and copying the memory of a [`Queue`](crate::Queue), and waiting for its work.
pub trait MemoryOps: Sized {
    /// Whether counts stay [pending](Count::Pending) until a wait, as on a GPU. Lists should then
    /// be reserved for the worst case, because growing one has to wait for its count.
    const DEFERRED: bool;

    /// Where this queue's buffers are.
    fn location(&self) -> Location;

    /// Fails with `Overflow` if `bytes` is more than the machine or the device can ever hold.
    fn ensure_fits(&self, bytes: usize) -> Result<()>;

    /// An empty list with room for at least `capacity` elements.
    fn list<T: Number>(&mut self, capacity: usize) -> Result<List<T>>;

    /// Copies `elements`, from the host or this queue's location, to the end of a list that has an
    /// exact count and room for them.
    fn append<T: Number>(&mut self, list: &mut List<T>, elements: View<'_, T>) -> Result<()>;

    /// Blocks until all work so far is done. Free if there is none.
    fn wait(&mut self) -> Result<()>;

    /// The value of a count from this queue. Waits if it is not known yet.
    fn resolve(&mut self, count: Count) -> Result<usize>;

    /// Makes room in `list` for `capacity` elements in all. Growing waits for a pending count.
    fn reserve<T: Number>(&mut self, list: &mut List<T>, capacity: usize) -> Result<()> {
        if capacity > list.capacity() {
            let len = self.resolve(list.count())?;
            list.set_count(Count::Exact(len));
            let mut larger = self.list(list.capacity_for(capacity))?;
            self.append(&mut larger, list.view())?;
            *list = larger;
        }
        Ok(())
    }

    /// Turns `list` into a buffer of its elements. Waits if its count is pending.
    fn finish<T: Number>(&mut self, list: List<T>) -> Result<Buffer<T>> {
        let len = self.resolve(list.count())?;
        Ok(list.into_buffer(len))
    }

    /// Returns `buffer` in this queue's location: as it is if it is there already, or uploaded if
    /// it is on the host. Nothing is downloaded implicitly, so a buffer on another device is an
    /// error, which calls it `name`.
    #[allow(unsafe_code)]
    fn place<T: Element>(&mut self, name: &str, buffer: &Buffer<T>) -> Result<Buffer<T>> {
        reachable(self, name, buffer.location())?;
        if buffer.location() == self.location() {
            return Ok(buffer.clone());
        }
        let mut copy = self.list::<T::Number>(buffer.len())?;
        self.append(&mut copy, View::from(&buffer.reinterpret()))?;
        // SAFETY: these are the bytes of valid elements.
        Ok(unsafe { copy.into_buffer(buffer.len()).reinterpret_unchecked() })
    }

    /// Returns `buffer`, which is on the host, as an input for this queue that takes no device
    /// memory. A device reads it over the bus, and keeps it pinned for as long as the result lives.
    fn pin<T: Number>(&mut self, buffer: &Buffer<T>, _how: Pinning) -> Result<Buffer<T>> {
        Ok(buffer.clone())
    }

    /// One element, brought to the host. Waits.
    fn read<T: Element>(&mut self, buffer: &Buffer<T>, position: usize) -> Result<T> {
        self.wait()?;
        Ok(buffer.slice(position..position + 1)?.to_host()?[0])
    }
}

/// Fails with `Backend` unless the argument `name`, which is at `from`, is in the location of
/// `queue` or can be uploaded to it.
pub fn reachable(queue: &impl MemoryOps, name: &str, from: Location) -> Result<()> {
    let to = queue.location();
    ensure!(
        from == to || from == Location::Host,
        Backend,
        "{name} is on {from}, but the backend works on {to}: download it first"
    );
    Ok(())
}
