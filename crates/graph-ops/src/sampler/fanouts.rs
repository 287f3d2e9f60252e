//! A sampler's fanouts, by relation, hop and edge type.

use std::sync::Arc;

use graph_core::{Backend, Id, Result, error};

use super::NeighborSampler;
use crate::{Fanout, Graph};

/// One relation's: for each hop, one fanout for all edge types or one for each.
pub(super) type Fanouts = Arc<[Vec<Fanout>]>;

pub(super) fn per_hop(fanouts: impl IntoIterator<Item: Into<Fanout>>) -> Fanouts {
    per_hop_and_type(fanouts.into_iter().map(|fanout| [fanout]))
}

pub(super) fn per_hop_and_type(
    fanouts: impl IntoIterator<Item: IntoIterator<Item: Into<Fanout>>>,
) -> Fanouts {
    let hops = fanouts.into_iter();
    hops.map(|hop| hop.into_iter().map(Into::into).collect())
        .collect()
}

/// `Shape` unless each hop has a fanout for each edge type of a relation.
pub(super) fn one_per_type<B: Backend, I: Id>(
    graph: &Graph<B, I>,
    relation: usize,
    fanouts: &Fanouts,
) -> Result<()> {
    let types = graph.relations[relation].eligible.groups;
    let Some(hop) = fanouts.iter().position(|hop| hop.len() != types) else {
        return Ok(());
    };
    let given = fanouts[hop].len();
    let error = error!(
        Shape,
        "fanouts[{hop}] lists {given} fanouts, but there are {types} edge types"
    );
    Err(graph.in_relation(relation, error))
}

impl<B: Backend, I: Id> NeighborSampler<B, I> {
    /// The fanout of each edge type of a relation in a hop, as backends take it.
    pub(super) fn checked_fanouts(&self, relation: usize, hop: usize) -> Result<Vec<u64>> {
        let types = self.graph.relations[relation].eligible.groups;
        let fanouts = self.fanouts[relation][hop].iter().cycle().take(types);
        let checked =
            fanouts.map(|fanout| fanout.checked(format_args!("fanouts[{hop}]"), self.replace));
        checked
            .collect::<Result<_>>()
            .map_err(|error| self.graph.in_relation(relation, error))
    }

    /// Finds an impossible fanout before any batch does.
    pub(crate) fn check_fanouts(&self) -> Result<()> {
        for relation in (0..self.fanouts.len()).filter(|_| self.replace) {
            (0..self.num_hops())
                .try_for_each(|hop| self.checked_fanouts(relation, hop).map(drop))?;
        }
        Ok(())
    }
}
