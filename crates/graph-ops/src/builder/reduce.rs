//! A last hop whose picks become one row of features for each node.

use std::sync::Arc;

use graph_core::{Backend, Features, Id, Queue, Reduction, Result};

use super::Layout;
use crate::Graph;
use crate::arrays::{join, offsets_of_sorted, shifted};
use crate::batch::{self, Edges, Reduced, SampledNodes};

/// Which table a last hop is reduced to, and how.
#[derive(Clone, Debug)]
pub(crate) struct LastHop {
    name: Arc<str>,
    reduction: Reduction,
    /// The table of each relation's source type.
    tables: Vec<Features>,
}

impl LastHop {
    pub fn new<B: Backend, I: Id>(
        graph: &Graph<B, I>,
        name: &str,
        reduction: Reduction,
    ) -> Result<Self> {
        let tables = graph.relations.iter().map(|relation| {
            let sources = &graph.node_types[relation.src_type];
            let table = batch::table(&sources.features, name).and_then(|table| {
                // A table that cannot be read stands in for one that Python reduces on demand.
                let reducer = table.read().ok().map(|_| table.reducer(reduction));
                reducer.transpose().map(|_| table.clone())
            });
            table.map_err(|it| it.at(format_args!("reducing {name:?} of {:?}", sources.name)))
        });
        Ok(Self {
            name: name.into(),
            reduction,
            tables: tables.collect::<Result<_>>()?,
        })
    }

    /// Reduces the picks that a model's first layer reads in one relation. The `earlier` ones have
    /// local sources, and the `last` ones have the graph's.
    pub(super) fn reduce<I: Id>(
        &self,
        queue: &mut impl Queue,
        (relation, layout): (usize, Layout),
        [sources, destinations]: [&SampledNodes<I>; 2],
        (earlier, last): (&Edges<I>, Edges<I>),
    ) -> Result<Reduced<I>> {
        let (mut rows, mut owners) = (last.src, last.dst);
        // In this layout each node draws only once, so those of earlier hops have their picks there.
        if layout == Layout::Subgraph {
            let earlier_rows = queue.gather(&sources.ids, &earlier.src)?;
            rows = join(queue, &[earlier_rows, rows].map(|it| shifted(it, 0)))?;
            owners = join(
                queue,
                &[earlier.dst.clone(), owners].map(|it| shifted(it, 0)),
            )?;
        }
        let offsets = offsets_of_sorted(queue, &owners, destinations.ids.len())?;
        Ok(Reduced {
            values: self.tables[relation].reduce(queue, (&rows, &offsets), self.reduction)?,
            table: Arc::clone(&self.name),
            reduction: self.reduction,
            rows,
            offsets,
        })
    }
}
