//! A last hop whose picks become one row of features for each node.

use std::sync::Arc;

use graph_core::{Backend, Features, Id, Queue, Reduction, Result, ensure};

use super::Layout;
use crate::Graph;
use crate::arrays::{join, offsets_of_sorted, shifted};
use crate::batch::{self, Edges, Reduced, SampledNodes};

/// Which table a last hop is reduced to, and how.
#[derive(Clone, Debug)]
pub(crate) struct LastHop {
    name: Arc<str>,
    reduction: Reduction,
    /// The table of each relation's source type, if that has one.
    tables: Vec<Option<Features>>,
}

impl LastHop {
    pub fn new<B: Backend, I: Id>(
        graph: &Graph<B, I>,
        name: &str,
        reduction: Reduction,
    ) -> Result<Self> {
        let sources = graph
            .relations
            .iter()
            .map(|it| &graph.node_types[it.src_type]);
        let tables = sources.map(|it| batch::table(&it.features, name).ok().cloned());
        let tables = Vec::from_iter(tables);
        ensure!(
            tables.iter().any(Option::is_some),
            NotListed,
            "the last hop is to be reduced to {name:?}, but no source of an edge has such a table"
        );
        // A table that cannot be read stands in for one that Python reduces on demand.
        for table in tables.iter().flatten().filter(|it| it.read().is_ok()) {
            let reducer = table.reducer(reduction);
            reducer.map_err(|error| error.at(format_args!("reducing {name:?}")))?;
        }
        Ok(Self {
            name: name.into(),
            reduction,
            tables,
        })
    }

    /// Fails if a relation lacks the table, but has picks for the first layer. `fanouts` are listed
    /// by hop, relation and edge type.
    pub fn check<B: Backend, I: Id>(
        &self,
        graph: &Graph<B, I>,
        layout: Layout,
        fanouts: &[Vec<Vec<u64>>],
    ) -> Result<()> {
        let first = if layout == Layout::Blocks {
            fanouts.len() - 1
        } else {
            0
        };
        for (number, relation) in graph.relations.iter().enumerate() {
            let mut own = fanouts[first..].iter().flat_map(|hop| &hop[number]);
            ensure!(
                self.tables[number].is_some() || own.all(|&fanout| fanout == 0),
                NotListed,
                "{:?} has no table {:?} to reduce: attach one, or give the relation {:?} the fanout 0",
                graph.node_types[relation.src_type].name,
                self.name,
                relation.name
            );
        }
        Ok(())
    }

    /// Reduces the picks that a model's first layer reads in one relation. The `earlier` ones have
    /// local sources, and the `last` ones have the graph's.
    pub(super) fn reduce<I: Id>(
        &self,
        queue: &mut impl Queue,
        (relation, layout): (usize, Layout),
        [sources, destinations]: [&SampledNodes<I>; 2],
        (earlier, last): (&Edges<I>, Edges<I>),
    ) -> Result<Option<Reduced<I>>> {
        let Some(table) = &self.tables[relation] else {
            return Ok(None);
        };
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
        Ok(Some(Reduced {
            values: table.reduce(queue, (&rows, &offsets), self.reduction)?,
            table: Arc::clone(&self.name),
            reduction: self.reduction,
            rows,
            offsets,
        }))
    }
}
