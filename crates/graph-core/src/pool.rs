//! Reuse of allocations, so that a warm sampler asks the system or the driver for none.

use std::collections::{BTreeMap, VecDeque};
use std::ops::{Deref, DerefMut};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use crate::Result;

/// An idle allocation is stale after this many requests for each of the most that were ever in use
/// at once. A batch asks for each about once, so that is some dozens of batches.
const STALE_AFTER: u64 = 32;

/// Idle allocations of type `M`, by size in bytes, up to a limit on their total.
///
/// Whenever it has to allocate, it first releases the stale ones. So it holds what recent work
/// needed, and not the most of each size that was ever needed.
pub struct Pool<M> {
    state: Mutex<PoolState<M>>,
    limit: usize,
    process: u32,
}

struct PoolState<M> {
    /// Oldest first, each with the number of requests before it came back.
    idle: BTreeMap<usize, VecDeque<(u64, M)>>,
    idle_bytes: usize,
    /// How many allocations are in use, and the most that ever were.
    lent: u64,
    most_lent: u64,
    requests: u64,
}

impl<M> Pool<M> {
    /// A pool that keeps at most `limit` idle bytes.
    pub fn new(limit: usize) -> Arc<Self> {
        let state = Mutex::new(PoolState {
            idle: BTreeMap::new(),
            idle_bytes: 0,
            lent: 0,
            most_lent: 0,
            requests: 0,
        });
        let process = std::process::id();
        Arc::new(Self {
            state,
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
        // Counted as lent from here on, even if allocating fails.
        let mut pooled = Pooled {
            memory: None,
            bytes,
            pool: Arc::downgrade(self),
        };
        let lent = self
            .lock()
            .map_or(Err(Vec::new()), |mut state| state.lend(bytes));
        // Releasing can be slow, so it happens outside the lock.
        pooled.memory = Some(lent.map_err(drop).or_else(|()| allocate(bytes))?);
        Ok(pooled)
    }

    /// Releases every idle allocation.
    pub fn clear(&self) {
        if let Some(mut state) = self.lock() {
            state.idle.clear();
            state.idle_bytes = 0;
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

    fn give_back(&self, memory: Option<M>, bytes: usize) {
        let Some(mut state) = self.lock() else {
            return;
        };
        state.lent -= 1;
        let Some(memory) = memory.filter(|_| bytes <= self.limit) else {
            return;
        };
        // Sizes that no longer occur must not keep the current ones out.
        while state.idle_bytes + bytes > self.limit {
            let (&largest, _) = state.idle.last_key_value().expect("idle bytes have a size");
            state.remove(largest);
        }
        state.idle_bytes += bytes;
        let since = state.requests;
        state
            .idle
            .entry(bytes)
            .or_default()
            .push_back((since, memory));
    }

    /// None in a forked child, where a thread that no longer exists may hold the lock.
    fn lock(&self) -> Option<MutexGuard<'_, PoolState<M>>> {
        let ours = self.process == std::process::id();
        ours.then(|| self.state.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

impl<M> PoolState<M> {
    /// An idle allocation of this size, or else those that are stale.
    fn lend(&mut self, bytes: usize) -> Result<M, Vec<M>> {
        (self.requests, self.lent) = (self.requests + 1, self.lent + 1);
        self.most_lent = self.most_lent.max(self.lent);
        self.remove(bytes).ok_or_else(|| self.remove_stale())
    }

    /// The newest of this size, which leaves any that are too many to go stale.
    fn remove(&mut self, bytes: usize) -> Option<M> {
        let same_size = self.idle.get_mut(&bytes)?;
        let (_, memory) = same_size.pop_back()?;
        if same_size.is_empty() {
            self.idle.remove(&bytes);
        }
        self.idle_bytes -= bytes;
        Some(memory)
    }

    fn remove_stale(&mut self) -> Vec<M> {
        let patience = STALE_AFTER * self.most_lent;
        let mut stale = Vec::new();
        self.idle.retain(|bytes, same_size| {
            let count = same_size.partition_point(|(since, _)| self.requests - since > patience);
            stale.extend(same_size.drain(..count).map(|(_, memory)| memory));
            self.idle_bytes -= count * bytes;
            !same_size.is_empty()
        });
        stale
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
        if let Some(pool) = self.pool.upgrade() {
            pool.give_back(self.memory.take(), self.bytes);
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

    #[test]
    fn a_size_that_no_longer_occurs_goes_when_a_new_one_comes() {
        let pool = Pool::new(1 << 20);
        assert!(allocates(&pool, 1024) && allocates(&pool, 2048));
        let use_the_first = |times| (0..times).all(|_| !allocates(&pool, 1024));
        assert!(use_the_first(10) && allocates(&pool, 4096));
        assert!(!allocates(&pool, 2048), "it was recent");
        assert!(
            use_the_first(1000) && !allocates(&pool, 4096),
            "nothing new came"
        );
        assert!(allocates(&pool, 8192) && allocates(&pool, 2048));
        assert!(use_the_first(1) && !allocates(&pool, 4096));
    }

    #[test]
    fn a_batch_of_thousands_of_arrays_keeps_them_all() {
        let pool = Pool::new(1 << 30);
        let allocations_of_a_batch = |extra_size| {
            let mut allocations = 0;
            let sizes = [extra_size].into_iter().chain([256; 5000]);
            let held = Vec::from_iter(sizes.map(|bytes| {
                pool.take(bytes, |_| {
                    allocations += 1;
                    Ok(())
                })
            }));
            assert!(held.iter().all(Result::is_ok));
            allocations
        };
        assert_eq!(allocations_of_a_batch(512), 5001);
        assert!((10..20).all(|bits| allocations_of_a_batch(1 << bits) == 1));
    }
}
