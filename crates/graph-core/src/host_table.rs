//! How a device reaches a table that stays in host memory, and its cache of the table's hot rows.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::{Buffer, Location};

/// The way that a table's rows take into a batch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum FeaturePath {
    /// The table is in the memory of the backend that samples.
    Local,
    /// The table is pinned in host memory, where the GPU reads it.
    InPlace,
    /// Workers gather the rows on the host, and copy them to the GPU.
    Staged,
}

/// How batches get the rows of an attached table. It comes from
/// [`Features::access`](crate::Features::access).
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct FeatureAccess {
    /// The way of the rows that are not cached.
    pub path: FeaturePath,
    /// Why the table is not read in place, if it is staged.
    pub reason: Option<String>,
    /// The number of rows in its cache on the GPU.
    pub cached_rows: usize,
    /// The number of rows that a GPU has needed from a table on the host.
    pub lookups: u64,
    /// How many of those were in the cache.
    pub hits: u64,
}

impl FeatureAccess {
    /// The share of the lookups that were hits, once there has been one.
    pub fn hit_rate(&self) -> Option<f64> {
        (self.lookups > 0).then(|| self.hits as f64 / self.lookups as f64)
    }
}

/// A table on the host, for [`gather_host_rows`](crate::ArrayOps::gather_host_rows).
#[derive(Clone, Copy)]
pub struct HostTable<'a> {
    /// Its rows.
    pub bytes: &'a Buffer<u8>,
    /// The size of a row.
    pub row_bytes: usize,
    /// The same rows as the device sees them, if they are [pinned](crate::MemoryOps::pin).
    pub pinned: Option<&'a Buffer<u8>>,
    /// Copies of some rows on the device.
    pub cache: Option<&'a HotRows>,
    /// Whether the result becomes a cache, which must not take more memory than it needs.
    pub fills_cache: bool,
}

/// Copies of some of a table's rows, on a device.
#[derive(Debug)]
pub struct HotRows {
    /// Which rows they are, in the format of [`sparse_row`](crate::sparse_row), on the device.
    pub index: Buffer<u64>,
    /// The same index on the host.
    pub host_index: Buffer<u64>,
    /// The rows, in the table's order.
    pub rows: Buffer<u8>,
}

/// A table's bytes as a device sees them, or the reason why it cannot.
#[derive(Debug)]
pub(crate) struct Pin(Mutex<Result<Buffer<u8>, String>>);

impl Pin {
    pub fn new(pinned: Result<Buffer<u8>, String>) -> Arc<Self> {
        Arc::new(Self(Mutex::new(pinned)))
    }

    pub fn get(&self) -> Result<Buffer<u8>, String> {
        lock(&self.0).clone()
    }

    /// Unpins the memory, which its owner is about to free.
    pub fn end(&self) {
        *lock(&self.0) = Err("its memory has moved".into());
    }
}

/// What one device has of a table on the host. The table's clones share it.
#[derive(Debug)]
pub(crate) struct Remote {
    pub device: Location,
    pub pin: Arc<Pin>,
    cache: Mutex<Option<Arc<HotRows>>>,
    lookups: AtomicU64,
    hits: AtomicU64,
}

impl Remote {
    pub fn new(device: Location, pin: Arc<Pin>) -> Arc<Self> {
        Arc::new(Self {
            device,
            pin,
            cache: Mutex::default(),
            lookups: AtomicU64::new(0),
            hits: AtomicU64::new(0),
        })
    }

    pub fn cache(&self) -> Option<Arc<HotRows>> {
        lock(&self.cache).clone()
    }

    pub fn set_cache(&self, cache: Option<HotRows>) {
        *lock(&self.cache) = cache.map(Arc::new);
    }

    pub fn count(&self, lookups: usize, hits: usize) {
        self.lookups.fetch_add(lookups as u64, Ordering::Relaxed);
        self.hits.fetch_add(hits as u64, Ordering::Release);
    }

    pub fn access(&self, row_bytes: usize) -> FeatureAccess {
        let reason = self.pin.get().err();
        // Hits are read first, so that they cannot exceed the lookups.
        let hits = self.hits.load(Ordering::Acquire);
        FeatureAccess {
            path: match reason {
                Some(_) => FeaturePath::Staged,
                None => FeaturePath::InPlace,
            },
            reason,
            cached_rows: self.cache().map_or(0, |it| it.rows.len() / row_bytes),
            lookups: self.lookups.load(Ordering::Relaxed),
            hits,
        }
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
