//! Pinning a table on the host for a GPU, and caching its hot rows there.

use std::sync::Arc;

use super::Features;
use crate::host_table::{Pin, Remote};
use crate::{
    Buffer, FeatureAccess, FeaturePath, HostTable, HotRows, Id, Location, MemoryOps, Pinning,
    Queue, Result, sparse_index,
};

impl Features {
    /// How batches get this table's rows, and how often its cache has had them. Ask the table that
    /// a graph lists among its `feature_tables`, because attaching is what pins it.
    pub fn access(&self) -> FeatureAccess {
        let local = || FeatureAccess {
            path: FeaturePath::Local,
            reason: None,
            cached_rows: 0,
            lookups: 0,
            hits: 0,
        };
        (self.remote.as_ref()).map_or_else(local, |remote| remote.access(self.row_bytes))
    }

    /// This table, pinned if it is on the host and `queue` is not. One that cannot be pinned is
    /// staged, and its [`access`](Self::access) says why.
    #[doc(hidden)]
    #[must_use]
    pub fn pinned_for(mut self, queue: &mut impl Queue, how: Pinning) -> Self {
        let device = queue.location();
        if self.location() != Location::Host || self.remote_of(queue).is_some() {
            return self;
        }
        self.remote = self
            .read()
            .ok()
            .filter(|_| device != Location::Host)
            .map(|_reading| {
                let pin = Pin::new(queue.pin(&self.bytes, how).map_err(|it| it.to_string()));
                self.loan.iter().for_each(|loan| loan.limit(&pin));
                Remote::new(device, pin)
            });
        self
    }

    /// This table with an empty cache and counts that it shares with no other.
    #[doc(hidden)]
    #[must_use]
    pub fn with_own_cache(&self) -> Self {
        let own = |it: &Arc<Remote>| Remote::new(it.device, Arc::clone(&it.pin));
        Self {
            remote: self.remote.as_ref().map(own),
            ..self.clone()
        }
    }

    /// Replaces the cache that this table and its clones have on the device of `queue`, if they
    /// are on the host. The `rows` are on the host too. They ascend, and are in range.
    #[doc(hidden)]
    pub fn fill_cache(&self, queue: &mut impl Queue, rows: &Buffer<u64>) -> Result<()> {
        // The old cache goes first, because the device may not have room for both.
        self.clear_cache();
        let Some(remote) = self.remote_of(queue).filter(|_| !rows.is_empty()) else {
            return Ok(());
        };
        let (_reading, pinned) = (self.read()?, remote.pin.get().ok());
        let table = HostTable {
            fills_cache: true,
            ..self.on_host(pinned.as_ref(), None)
        };
        let host_index = sparse_index(rows.host(), self.num_rows())?;
        let advise = |error: crate::Error| error.if_device_full("make the feature cache smaller");
        let rows = queue.place("rows", rows).map_err(advise)?;
        let cache = HotRows {
            index: queue.place("index", &host_index).map_err(advise)?,
            rows: queue.gather_host_rows(table, &rows).map_err(advise)?.0,
            host_index,
        };
        remote.set_cache(Some(cache));
        Ok(())
    }

    /// Empties the cache of this table and its clones.
    #[doc(hidden)]
    pub fn clear_cache(&self) {
        self.remote.iter().for_each(|it| it.set_cache(None));
    }

    pub(super) fn remote_of(&self, queue: &impl MemoryOps) -> Option<&Remote> {
        (self.remote.as_deref()).filter(|remote| remote.device == queue.location())
    }

    /// Calls `read` with all that the device has of this table, and counts the hits among `rows`.
    pub(super) fn look_up<T>(
        &self,
        remote: &Remote,
        rows: &Buffer<impl Id>,
        read: impl FnOnce(HostTable<'_>) -> Result<(T, usize)>,
    ) -> Result<T> {
        let (pinned, cache) = (remote.pin.get().ok(), remote.cache());
        let (values, hits) = read(self.on_host(pinned.as_ref(), cache.as_deref()))?;
        remote.count(rows.len(), hits);
        Ok(values)
    }

    fn on_host<'a>(
        &'a self,
        pinned: Option<&'a Buffer<u8>>,
        cache: Option<&'a HotRows>,
    ) -> HostTable<'a> {
        HostTable {
            bytes: &self.bytes,
            row_bytes: self.row_bytes,
            pinned,
            cache,
            fills_cache: false,
        }
    }
}
