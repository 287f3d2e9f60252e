//! Excluding from a batch the edges that it is to predict.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::sync::Arc;

use graph_core::{Backend, Id, Queue, Result, ensure};

use crate::Graph;
use crate::graph::{IdIndex, Listed, PairIndex};

/// Which edges a batch of links must not sample, so that a model cannot read off its answers.
///
/// The edges are excluded before drawing, in every hop. When seeds share their neighbourhoods, the
/// edges of all the batch's links are excluded for every seed. In disjoint mode, the seeds of a
/// link and of its negatives exclude only that link's edges. With a temporal sampler, earlier edges
/// between the same two nodes are history, and can still be sampled.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Exclude {
    /// No edges, as in PyTorch Geometric. This is the default for links with neither negatives
    /// nor a reverse relation.
    #[default]
    Nothing,
    /// The edges that the batch is to predict. For a link that was given as a pair of nodes, that
    /// is every edge of the relation from its source to its destination. In a graph that was read
    /// as undirected, both directions of an edge are excluded.
    Targets,
    /// The targets, and every edge of the reverse relation from a link's destination to its source.
    /// This is the default for links with negatives or with a
    /// [`reverse_relation`](crate::LinkSeeds::reverse_relation).
    TargetsAndReverses,
}

/// The edges of one relation that a batch must not pick.
#[derive(Clone, Debug)]
pub(crate) struct Excluded {
    pub relation: usize,
    /// Storage positions: one ascending list for the batch, or one for each link, concatenated.
    pub positions: Vec<u64>,
    /// If there are several lists, where the list of each seed starts and ends.
    pub seed_bounds: Option<Vec<u64>>,
}

/// One link of a batch.
#[derive(Clone, PartialEq, Eq)]
pub(super) struct Target<I> {
    pub ends: (I, I),
    /// None if the link was given as a pair.
    pub edge_id: Option<u64>,
    /// The times at which an edge between its ends is the link itself and not its history.
    pub present: RangeInclusive<u64>,
}

/// Finds the edges of one relation that would reveal a batch's links to the model.
#[derive(Debug)]
pub(super) struct Exclusion<I: Id> {
    relation: usize,
    directions: Directions,
    pairs: Arc<PairIndex<I>>,
    /// The index by edge id, which is needed only if the relation was read as undirected.
    ids: Option<IdIndex>,
}

/// Which edges between a link's ends are hidden in a relation.
#[derive(Clone, Copy, Debug, Default)]
struct Directions {
    /// The link itself, in its own relation.
    own: bool,
    /// Every edge from the link's source to its destination.
    forward: bool,
    /// Every edge from the link's destination to its source.
    backward: bool,
}

/// What the user said about the edges to exclude.
pub(super) struct Choice<'a> {
    pub exclude: Option<Exclude>,
    pub reverse_relation: Option<&'a str>,
    pub has_negatives: bool,
    pub is_bidirectional: bool,
}

impl Choice<'_> {
    /// An [`Exclusion`] for each relation in which links of the relation `own` have edges to hide.
    pub fn exclusions<B: Backend, I: Id>(
        &self,
        queue: &mut impl Queue,
        graph: &Graph<B, I>,
        own: usize,
    ) -> Result<Vec<Exclusion<I>>> {
        let hides_by_default = self.has_negatives || self.reverse_relation.is_some();
        let exclude = self.exclude.unwrap_or(match hides_by_default {
            true => Exclude::TargetsAndReverses,
            false => Exclude::Nothing,
        });
        let mut relations = BTreeMap::<usize, Directions>::new();
        if exclude != Exclude::Nothing {
            relations.entry(own).or_default().own = true;
        }
        if exclude == Exclude::TargetsAndReverses {
            let (reverses, is_symmetric) = self.reverses(queue, graph, own)?;
            for reverse in reverses {
                let directions = relations.entry(reverse).or_default();
                // The reverse of a symmetric relation also has a copy of the link itself.
                (directions.backward, directions.forward) = (true, is_symmetric && reverse != own);
            }
        } else if let Some(name) = self.reverse_relation {
            return Err(graph_core::error!(
                BadOption,
                "the reverse relation {name:?} is named, but reverses are not excluded"
            ));
        }
        if self.is_bidirectional {
            let mirror = &graph.relations[graph.reverse_of(own)?].name;
            ensure!(
                exclude != Exclude::Targets,
                BadOption,
                "a bidirectional subgraph would bring the excluded targets back from {mirror:?}: \
                 exclude them there too, by excluding targets and reverses"
            );
        }
        let exclusion = |(number, directions): (usize, Directions)| {
            let relation = &graph.relations[number];
            let ids = relation.undirected.then(|| relation.id_index(queue));
            Ok(Exclusion {
                relation: number,
                directions,
                ids: ids.transpose()?,
                pairs: relation.pair_index(queue, Listed::Eligible)?,
            })
        };
        relations.into_iter().map(exclusion).collect()
    }

    /// The relations that may hold the links' reverses, and whether the links' own is symmetric.
    fn reverses<B: Backend, I: Id>(
        &self,
        queue: &mut impl Queue,
        graph: &Graph<B, I>,
        own: usize,
    ) -> Result<(Vec<usize>, bool)> {
        let there = &graph.relations[own];
        // In a graph with one relation, only that relation can be the reverse, so no pass over the
        // edges is needed.
        let mut reverses = match graph.relations.len() {
            1 => Vec::new(),
            _ => graph.reverses_by_content(own)?,
        };
        let is_symmetric = reverses.contains(&own);
        if let Some(name) = self.reverse_relation {
            let named = graph.relation_number(Some(name))?;
            let back = &graph.relations[named];
            ensure!(
                (there.src_type, there.dst_type) == (back.dst_type, back.src_type),
                BadOption,
                "{name:?} cannot be the reverse of {:?}: it does not join the same types the other way",
                there.name
            );
            reverses.push(named);
        }
        let is_unknown = reverses.is_empty();
        if is_unknown {
            reverses = graph.partial_reverses(queue, own)?.to_vec();
        }
        if is_unknown || self.is_bidirectional {
            reverses.extend(graph.reverse_of(own).ok());
        }
        // The default must work on a graph that has no reverses at all.
        ensure!(
            !reverses.is_empty() || self.exclude.is_none(),
            BadOption,
            "{:?} joins two node types and has no reverse: name the relation that holds its \
             reverses with `reverse_relation`, or exclude only the targets",
            there.name
        );
        Ok((reverses, is_symmetric))
    }
}

impl<I: Id> Exclusion<I> {
    /// The edges to exclude when all seeds share their neighbourhoods. `targets` must be sorted by
    /// their ends and then their ids.
    pub fn for_all(&self, targets: &[Target<I>]) -> Excluded {
        Excluded {
            relation: self.relation,
            positions: self.positions(targets),
            seed_bounds: None,
        }
    }

    /// The edges to exclude for each seed in disjoint mode. `owners` gives each seed's index in
    /// `targets`.
    pub fn for_each_seed(&self, targets: &[Target<I>], owners: &[usize]) -> Result<Excluded> {
        let (mut positions, mut starts) = (Vec::new(), vec![0]);
        for target in targets {
            let own = self.positions(std::slice::from_ref(target));
            let total = positions.len() + own.len();
            graph_core::check::fits_id::<u32>("excluded edges in one batch", total)?;
            graph_core::host::reserve(&mut positions, own.len())?;
            positions.extend(own);
            starts.push(total as u64);
        }
        let bounds = owners.iter().flat_map(|&at| [starts[at], starts[at + 1]]);
        Ok(Excluded {
            relation: self.relation,
            positions,
            seed_bounds: Some(bounds.collect()),
        })
    }

    /// The ascending storage positions of the edges that would reveal any of the sorted `targets`.
    fn positions(&self, targets: &[Target<I>]) -> Vec<u64> {
        let (pairs, directions, mut positions) = (&self.pairs, self.directions, Vec::new());
        // The parallel edges of a pair are visited once for all its links.
        for same_ends in targets.chunk_by(|one, other| one.ends == other.ends) {
            let Target {
                ends: (src, dst),
                edge_id,
                ref present,
            } = same_ends[0];
            if directions.forward || directions.own && edge_id.is_none() {
                positions.extend(pairs.positions(src, dst, present));
            } else if directions.own {
                let is_target = |&&position: &&u64| {
                    let id = Some(pairs.edge_id(position));
                    same_ends.binary_search_by_key(&id, |it| it.edge_id).is_ok()
                };
                positions.extend(pairs.positions(src, dst, present).iter().filter(is_target));
            }
            if directions.backward {
                positions.extend(pairs.positions(dst, src, present));
            }
        }
        if let Some(ids) = &self.ids {
            let found = positions.iter().map(|&position| pairs.edge_id(position));
            let own = targets
                .iter()
                .filter_map(|it| it.edge_id.filter(|_| directions.own));
            positions = found
                .chain(own)
                .flat_map(|id| ids.positions_hiding(id))
                .collect();
        }
        positions.sort_unstable();
        positions.dedup();
        positions
    }
}
