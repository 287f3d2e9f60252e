//! Reuses allocations, so that after its first batches a sampler no longer asks the system or the
//! GPU driver for memory.

use std::collections::{BTreeMap, VecDeque};
use std::ops::{Deref, DerefMut};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use crate::Result;

/// An idle allocation is stale once the pool has served this many times as many requests as it ever
/// had allocations in use at once. A batch requests each allocation about once, so this is some
/// dozens of batches.
const STALE_AFTER: u64 = 32;
/// Nothing is stale while fewer bytes than this are idle. Single requests come in many small sizes,
/// and the page faults of allocating a rare one again would triple its time.
const ALWAYS_KEPT: usize = 8 << 20;

/// Idle allocations of type `M`, by size in bytes, up to a limit on their total.
///
/// Whenever the pool has to allocate, it first releases its stale allocations. So it holds what
/// recent batches needed, and not the peak demand for every size that ever occurred.
pub struct Pool<M> {
    state: Mutex<PoolState<M>>,
    limit: usize,
    process: u32,
}

struct PoolState<M> {
    /// The idle allocations of each size, oldest first. Each is paired with the value of `requests`
    /// when it was returned.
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
        self.take_exactly(self.rounded(bytes), allocate)
    }

    /// As [`take`](Self::take), but the size is not rounded up to a class.
    pub fn take_exactly(
        self: &Arc<Self>,
        bytes: usize,
        allocate: impl FnOnce(usize) -> Result<M>,
    ) -> Result<Pooled<M>> {
        let bytes = bytes.max(1).next_multiple_of(256);
        // The allocation counts as lent from here on. If allocating fails, dropping `pooled`
        // corrects the count.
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
        let _released_outside_the_lock = self.lock().map(|mut state| {
            state.idle_bytes = 0;
            std::mem::take(&mut state.idle)
        });
    }

    /// Rounds `bytes` up to one of four size classes per doubling. Batches of one shape then share
    /// a class, and less than a fifth of an allocation is wasted.
    fn rounded(&self, bytes: usize) -> usize {
        let step = if bytes > self.limit {
            0
        } else {
            bytes.next_power_of_two() / 8
        };
        let bytes = bytes.clamp(1, isize::MAX as usize);
        bytes.next_multiple_of(step.max(256))
    }

    fn give_back(&self, mut memory: Option<M>, bytes: usize) {
        // Releasing can be slow, so whatever is not kept outlives the lock.
        let mut released = Vec::new();
        let Some(mut state) = self.lock() else {
            return;
        };
        state.lent -= 1;
        let Some(memory) = memory.take_if(|_| bytes <= self.limit) else {
            return;
        };
        // Make room by releasing the largest idle allocations, so that sizes that no longer occur
        // cannot keep the current ones out.
        while state.idle_bytes + bytes > self.limit {
            let (&largest, _) = state.idle.last_key_value().expect("idle bytes have a size");
            released.extend(state.remove(largest));
        }
        state.idle_bytes += bytes;
        let since = state.requests;
        state
            .idle
            .entry(bytes)
            .or_default()
            .push_back((since, memory));
    }

    /// Locks the state. Returns `None` in a forked child, where a thread that no longer exists may
    /// hold the lock.
    fn lock(&self) -> Option<MutexGuard<'_, PoolState<M>>> {
        let ours = self.process == std::process::id();
        ours.then(|| self.state.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

impl<M> PoolState<M> {
    /// Lends an idle allocation of this size. If there is none, the error holds the stale
    /// allocations, for the caller to release.
    fn lend(&mut self, bytes: usize) -> Result<M, Vec<M>> {
        (self.requests, self.lent) = (self.requests + 1, self.lent + 1);
        self.most_lent = self.most_lent.max(self.lent);
        self.remove(bytes).ok_or_else(|| self.remove_stale())
    }

    /// Removes the newest idle allocation of this size. Taking the newest lets surplus ones grow
    /// stale.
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
        if self.idle_bytes < ALWAYS_KEPT {
            return stale;
        }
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

    /// The allocation's size in bytes.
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
        let (pool, size) = (Pool::new(1 << 30), |times: usize| times * ALWAYS_KEPT);
        assert!(allocates(&pool, size(1)) && allocates(&pool, size(2)));
        let use_the_first = |times| (0..times).all(|_| !allocates(&pool, size(1)));
        assert!(use_the_first(10) && allocates(&pool, size(4)));
        assert!(!allocates(&pool, size(2)), "it was recent");
        assert!(
            use_the_first(1000) && !allocates(&pool, size(4)),
            "nothing new came"
        );
        assert!(allocates(&pool, size(8)) && allocates(&pool, size(2)));
        assert!(use_the_first(1) && !allocates(&pool, size(4)));
    }

    #[test]
    fn a_few_small_allocations_never_go() {
        let pool = Pool::new(1 << 30);
        assert!(allocates(&pool, 1024) && allocates(&pool, 2048));
        assert!((0..1000).all(|_| !allocates(&pool, 1024)));
        assert!(allocates(&pool, 4096) && !allocates(&pool, 2048));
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
