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
    pub relation: usize,
    directions: Directions,
    /// It is missing if the graph is sharded.
    index: Option<Index<I>>,
}

/// Finds a relation's eligible edges, at least those between the ends of a batch's links.
pub(super) trait EdgeLookup<I> {
    /// The storage positions of the edges from `src` to `dst`, and their own times if they have any.
    fn between(&self, src: I, dst: I) -> (&[u64], Option<&[u64]>);

    fn edge_id(&self, position: u64) -> u64;

    /// If the relation was read as undirected, the positions of these edges and of their twins.
    fn with_twins(&self, ids: impl Iterator<Item = u64>) -> Option<Vec<u64>>;

    /// Those positions `between` two nodes whose edges are from this `period`.
    fn positions(&self, src: I, dst: I, period: &RangeInclusive<u64>) -> &[u64] {
        let (positions, times) = self.between(src, dst);
        let Some(times) = times else {
            return positions;
        };
        let end = times.partition_point(|time| time <= period.end());
        &positions[times[..end].partition_point(|time| time < period.start())..end]
    }
}

#[derive(Debug)]
struct Index<I: Id> {
    pairs: Arc<PairIndex<I>>,
    /// The index by edge id, which is needed only if the relation was read as undirected.
    ids: Option<IdIndex>,
}

impl<I: Id> EdgeLookup<I> for Index<I> {
    fn between(&self, src: I, dst: I) -> (&[u64], Option<&[u64]>) {
        self.pairs.between(src, dst)
    }

    fn edge_id(&self, position: u64) -> u64 {
        self.pairs.edge_id(position)
    }

    fn with_twins(&self, ids: impl Iterator<Item = u64>) -> Option<Vec<u64>> {
        let index = self.ids.as_ref()?;
        Some(ids.flat_map(|id| index.positions_hiding(id)).collect())
    }
}

/// A batch's links, whose edges are to be excluded.
pub(crate) struct Targets<I: Id> {
    pub(super) exclusions: Arc<[Exclusion<I>]>,
    /// Unless there are `owners`, they are sorted by their ends and then their ids.
    pub(super) links: Vec<Target<I>>,
    /// In disjoint mode, each seed's index in `links`.
    pub(super) owners: Option<Vec<usize>>,
}

impl<I: Id> Targets<I> {
    /// The edges to exclude from a graph that is not sharded.
    pub(super) fn excluded(&self) -> Result<Vec<Excluded>> {
        let of =
            |it: &Exclusion<I>| it.excluded(it.index.as_ref().expect("the graph is whole"), self);
        self.exclusions.iter().map(of).collect()
    }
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
            let index = graph.shards.is_none().then(|| {
                let ids = relation
                    .undirected
                    .then(|| relation.id_index(queue))
                    .transpose()?;
                let pairs = relation.pair_index(queue, Listed::Eligible)?;
                Ok(Index { pairs, ids })
            });
            Ok(Exclusion {
                relation: number,
                directions,
                index: index.transpose()?,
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
    /// The pairs of nodes between which it looks for the edges of a link with these ends.
    pub fn pairs(&self, (src, dst): (I, I), has_twins: bool) -> impl Iterator<Item = (I, I)> {
        let Directions {
            own,
            forward,
            backward,
        } = self.directions;
        let forward = (own || forward || has_twins).then_some((src, dst));
        forward
            .into_iter()
            .chain((backward || has_twins).then_some((dst, src)))
    }

    pub fn excluded(&self, edges: &impl EdgeLookup<I>, targets: &Targets<I>) -> Result<Excluded> {
        let Some(owners) = &targets.owners else {
            let positions = self.positions(edges, &targets.links);
            return Ok(Excluded {
                relation: self.relation,
                positions,
                seed_bounds: None,
            });
        };
        let (mut positions, mut starts) = (Vec::new(), vec![0]);
        for target in &targets.links {
            let own = self.positions(edges, std::slice::from_ref(target));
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
    fn positions(&self, pairs: &impl EdgeLookup<I>, targets: &[Target<I>]) -> Vec<u64> {
        let (directions, mut positions) = (self.directions, Vec::new());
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
        let found = positions.iter().map(|&position| pairs.edge_id(position));
        let own = targets
            .iter()
            .filter_map(|it| it.edge_id.filter(|_| directions.own));
        let mut positions = pairs.with_twins(found.chain(own)).unwrap_or(positions);
        positions.sort_unstable();
        positions.dedup();
        positions
    }
}
