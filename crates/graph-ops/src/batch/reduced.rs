//! What a batch keeps of a last hop that was reduced.

use std::sync::Arc;

use graph_core::{
    Backend, Buffer, Cores, Features, Id, MemoryOps, Reduction, Result, check, error,
};

/// One relation's picks for a model's first layer, and their reduction.
#[derive(Clone, Debug)]
pub struct Reduced<I: Id> {
    /// It is `None` if the table's loan had ended.
    pub(crate) values: Option<Features>,
    pub(crate) table: Arc<str>,
    pub(crate) reduction: Reduction,
    /// The graph's id of each pick's source, and where the picks of each node start.
    pub(crate) rows: Buffer<I>,
    pub(crate) offsets: Buffer<u64>,
}

impl<I: Id> Reduced<I> {
    /// The name of the table.
    pub fn table(&self) -> &str {
        &self.table
    }

    /// Reduces the same picks in a `table` that has changed since.
    pub fn again(&self, backend: &impl Backend, table: &Features) -> Result<Features> {
        let queue = &mut backend.queue(Cores::All)?;
        check::reachable(queue, "the table", table.location())?;
        check::in_range(queue, "rows", &self.rows, table.num_rows(), "rows")?;
        let values = table.reduce(queue, (&self.rows, &self.offsets), self.reduction)?;
        queue.wait()?;
        values.ok_or_else(|| error!(Backend, "another thread moved the table's memory"))
    }
}
