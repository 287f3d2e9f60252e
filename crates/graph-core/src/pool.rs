//! Reuse of allocations, so that a warm sampler asks the system or the driver for none.

use std::collections::BTreeMap;
use std::ops::{Deref, DerefMut};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use crate::Result;

/// Idle allocations of type `M`, by size in bytes, up to a limit on their total.
pub struct Pool<M> {
    idle: Mutex<Idle<M>>,
    limit: usize,
    process: u32,
}

struct Idle<M> {
    by_size: BTreeMap<usize, Vec<M>>,
    bytes: usize,
}

impl<M> Pool<M> {
    /// A pool that keeps at most `limit` idle bytes.
    pub fn new(limit: usize) -> Arc<Self> {
        let idle = Mutex::new(Idle {
            by_size: BTreeMap::new(),
            bytes: 0,
        });
        let process = std::process::id();
        Arc::new(Self {
            idle,
            limit,
            process,
        })
    }

    /// An allocation of at least `bytes`: an idle one, or else one that `allocate` makes for the
    /// rounded size, which is a positive multiple of 256.
    pub fn take(
        self: &Arc<Self>,
        bytes: usize,
        allocate: impl FnOnce(usize) -> Result<M>,
    ) -> Result<Pooled<M>> {
        let bytes = self.rounded(bytes);
        let reused = self.lock().and_then(|mut idle| idle.remove(bytes));
        let memory = Some(reused.map_or_else(|| allocate(bytes), Ok)?);
        let pool = Arc::downgrade(self);
        Ok(Pooled {
            memory,
            bytes,
            pool,
        })
    }

    /// Releases every idle allocation.
    pub fn clear(&self) {
        if let Some(mut idle) = self.lock() {
            idle.by_size.clear();
            idle.bytes = 0;
        }
    }

    /// Four sizes per doubling: batches of one shape share a size, and under a fifth is wasted.
    fn rounded(&self, bytes: usize) -> usize {
        let step = if bytes > self.limit {
            0
        } else {
            bytes.next_power_of_two() / 8
        };
        let bytes = bytes.clamp(1, isize::MAX as usize);
        bytes.next_multiple_of(step.max(256))
    }

    fn give(&self, memory: M, bytes: usize) {
        let Some(mut idle) = self.lock().filter(|_| bytes <= self.limit) else {
            return;
        };
        // Sizes that no longer occur must not keep the current ones out.
        while idle.bytes + bytes > self.limit {
            let largest = *idle
                .by_size
                .keys()
                .next_back()
                .expect("idle bytes have a size");
            idle.remove(largest);
        }
        idle.bytes += bytes;
        idle.by_size.entry(bytes).or_default().push(memory);
    }

    /// None in a forked child, where a thread that no longer exists may hold the lock.
    fn lock(&self) -> Option<MutexGuard<'_, Idle<M>>> {
        let ours = self.process == std::process::id();
        ours.then(|| self.idle.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

impl<M> Idle<M> {
    fn remove(&mut self, bytes: usize) -> Option<M> {
        let same_size = self.by_size.get_mut(&bytes)?;
        let memory = same_size.pop();
        if same_size.is_empty() {
            self.by_size.remove(&bytes);
        }
        self.bytes -= bytes;
        memory
    }
}

/// An allocation that returns to its pool when dropped. It dereferences as the allocation does.
pub struct Pooled<M> {
    memory: Option<M>,
    bytes: usize,
    pool: Weak<Pool<M>>,
}

impl<M> Pooled<M> {
    /// The allocation.
    pub fn memory(&self) -> &M {
        self.memory.as_ref().expect("present until dropped")
    }

    /// Its size.
    pub fn bytes(&self) -> usize {
        self.bytes
    }
}

impl<M: Deref> Deref for Pooled<M> {
    type Target = M::Target;

    fn deref(&self) -> &M::Target {
        self.memory()
    }
}

impl<M: DerefMut> DerefMut for Pooled<M> {
    fn deref_mut(&mut self) -> &mut M::Target {
        self.memory.as_mut().expect("present until dropped")
    }
}

impl<M> Drop for Pooled<M> {
    fn drop(&mut self) {
        if let (Some(pool), Some(memory)) = (self.pool.upgrade(), self.memory.take()) {
            pool.give(memory, self.bytes);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Whether taking `bytes` had to allocate.
    fn allocates(pool: &Arc<Pool<()>>, bytes: usize) -> bool {
        let mut allocated = false;
        let memory = pool.take(bytes, |_| {
            allocated = true;
            Ok(())
        });
        assert!(memory.unwrap().bytes() >= bytes);
        allocated
    }

    #[test]
    fn similar_sizes_share_an_allocation() {
        let pool = Pool::new(1 << 20);
        assert!(allocates(&pool, 100_000));
        assert!(!allocates(&pool, 101_000));
        assert!(allocates(&pool, 200_000));
    }

    #[test]
    fn idle_bytes_stay_within_the_limit() {
        let pool = Pool::new(1000);
        assert!(allocates(&pool, 2000) && allocates(&pool, 2000));
        assert!(allocates(&pool, 768) && allocates(&pool, 512));
        assert!(!allocates(&pool, 512));
        assert!(allocates(&pool, 768));
    }
}
