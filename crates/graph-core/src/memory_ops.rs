//! The part of the backend contract that allocates, copies and waits.

use crate::{Buffer, Count, Element, List, Location, Number, Result, View, ensure};

/// The memory of a [`Queue`](crate::Queue), and the order of its work.
pub trait MemoryOps: Sized {
    /// Whether counts stay [pending](Count::Pending) until a wait. It then pays to reserve lists
    /// for the worst case, since growing one has to wait.
    const DEFERRED: bool;

    /// Where this queue's buffers are.
    fn location(&self) -> Location;

    /// Fails with `Overflow` if `bytes` can never be held at once.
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
            let mut larger = self.list(capacity.max(list.capacity().saturating_mul(3) / 2))?;
            self.append(&mut larger, list.view())?;
            *list = larger;
        }
        Ok(())
    }

    /// The finished elements of `list`. Waits for a pending count.
    fn finish<T: Number>(&mut self, list: List<T>) -> Result<Buffer<T>> {
        let len = self.resolve(list.count())?;
        Ok(list.into_buffer(len))
    }

    /// `buffer` in this queue's location: itself if it is there, uploaded if it is on the host.
    /// Nothing is downloaded unasked, so the `name`d argument on another device is an error.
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

    /// One element, brought to the host. Waits.
    fn read<T: Element>(&mut self, buffer: &Buffer<T>, position: usize) -> Result<T> {
        self.wait()?;
        Ok(buffer.slice(position..position + 1)?.to_host()?[0])
    }
}

/// `Backend` unless `queue` can use the `name`d argument where it is, or upload it.
pub fn reachable(queue: &impl MemoryOps, name: &str, from: Location) -> Result<()> {
    let to = queue.location();
    ensure!(
        from == to || from == Location::Host,
        Backend,
        "{name} is on {from}, but the backend works on {to}: download it first"
    );
    Ok(())
}
