//! A sampler's fanouts, by relation, hop and edge type.

use std::sync::Arc;

use graph_core::{Backend, Id, Result, error};

use crate::{Fanout, Graph};

/// The fanouts of one relation. Each hop has one fanout for all edge types, or one for each.
pub type Fanouts = Arc<[Vec<Fanout>]>;

pub fn per_hop(fanouts: impl IntoIterator<Item: Into<Fanout>>) -> Fanouts {
    per_hop_and_type(fanouts.into_iter().map(|fanout| [fanout]))
}

pub fn per_hop_and_type(
    fanouts: impl IntoIterator<Item: IntoIterator<Item: Into<Fanout>>>,
) -> Fanouts {
    let hops = fanouts.into_iter();
    hops.map(|hop| hop.into_iter().map(Into::into).collect())
        .collect()
}

/// `Shape` unless each hop has a fanout for each edge type of a relation.
pub fn one_per_type<B: Backend, I: Id>(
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

/// Checks the `fanouts` of each relation, and lists them by hop, relation and edge type.
pub fn checked<B: Backend, I: Id>(
    graph: &Graph<B, I>,
    fanouts: &[Fanouts],
    replace: bool,
) -> Result<Vec<Vec<Vec<u64>>>> {
    let of_relation = |hop: usize, relation: usize| {
        let types = graph.relations[relation].eligible.groups;
        let per_type = fanouts[relation][hop].iter().cycle().take(types);
        let checked = per_type.map(|it| it.checked(format_args!("fanouts[{hop}]"), replace));
        checked
            .collect::<Result<_>>()
            .map_err(|error| graph.in_relation(relation, error))
    };
    let of_hop = |hop| (0..fanouts.len()).map(|it| of_relation(hop, it)).collect();
    (0..fanouts[0].len()).map(of_hop).collect()
}
