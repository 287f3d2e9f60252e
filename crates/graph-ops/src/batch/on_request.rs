//! A part of a batch that few callers need.

use std::fmt;
use std::sync::Arc;

use graph_core::Result;

/// A value that is computed each time that it is asked for.
#[derive(Clone)]
pub(crate) struct OnRequest<T>(Arc<dyn Fn() -> Result<T> + Send + Sync>);

impl<T> OnRequest<T> {
    pub fn new(compute: impl Fn() -> Result<T> + Send + Sync + 'static) -> Self {
        Self(Arc::new(compute))
    }

    pub fn get(&self) -> Result<T> {
        (self.0)()
    }
}

impl<T> fmt::Debug for OnRequest<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("on request")
    }
}
