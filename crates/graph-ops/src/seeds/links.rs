//! Edges or pairs of nodes as a loader's inputs.

use std::sync::Arc;

use graph_core::{Backend, Buffer, Cores, Features, Id, Key, Result, check, ensure};

use super::negatives::{NegativeSampler, Negatives};
use super::{Annotations, Inputs, Kind, Request, checked_ids};
use crate::graph::{Listed, PairIndex};
use crate::time::Times;
use crate::{Graph, NeighborSampler, Subgraph, Time};

/// Which edges a batch of links must not sample, so that a model cannot read off its answers.
///
/// They are excluded before drawing, in every hop and for every seed of the batch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Exclude {
    /// None, as in PyTorch Geometric.
    #[default]
    Nothing,
    /// The batch's own edges; for pairs, every edge of the relation from source to destination.
    Targets,
    /// Those, and every edge of the reverse relation from destination to source.
    TargetsAndReverses,
}

/// The links to predict, for [`NeighborSampler::link_loader`].
#[derive(Clone, Debug)]
pub struct LinkSeeds<I: Id> {
    targets: Targets<I>,
    relation: Option<String>,
    reverse_relation: Option<String>,
    negatives: Option<Negatives>,
    exclude: Exclude,
    annotations: Annotations,
}

#[derive(Clone, Debug)]
enum Targets<I: Id> {
    Pairs([Buffer<I>; 2]),
    Edges(Buffer<u64>),
}

impl<I: Id> LinkSeeds<I> {
    /// The pairs from `sources[i]` to `destinations[i]`, which need not be edges.
    pub fn pairs(sources: impl Into<Buffer<I>>, destinations: impl Into<Buffer<I>>) -> Self {
        Self::new(Targets::Pairs([sources.into(), destinations.into()]))
    }

    /// The graph's edges with these ids. If a matrix's own edge ids repeat, an id
    /// stands for the first stored edge that has it, and for no edge between other ends.
    pub fn edges(edge_ids: impl Into<Buffer<u64>>) -> Self {
        Self::new(Targets::Edges(edge_ids.into()))
    }

    fn new(targets: Targets<I>) -> Self {
        Self {
            targets,
            relation: None,
            reverse_relation: None,
            negatives: None,
            exclude: Exclude::default(),
            annotations: Annotations::default(),
        }
    }

    /// Names the relation that the links belong to, which a graph with several needs.
    #[must_use]
    pub fn relation(self, name: &str) -> Self {
        Self {
            relation: Some(name.into()),
            ..self
        }
    }

    /// Names a relation of your own in which [`Exclude::TargetsAndReverses`] looks for reverses.
    /// It always looks in one made by [`GraphBuilder::reverse`](crate::GraphBuilder::reverse), and
    /// with neither, in the links' own relation if that stays within one node type.
    #[must_use]
    pub fn reverse_relation(self, name: &str) -> Self {
        Self {
            reverse_relation: Some(name.into()),
            ..self
        }
    }

    /// Adds negative pairs to every batch.
    #[must_use]
    pub fn negatives(self, negatives: Negatives) -> Self {
        Self {
            negatives: Some(negatives),
            ..self
        }
    }

    /// Sets which edges a batch must not sample.
    #[must_use]
    pub fn exclude(self, exclude: Exclude) -> Self {
        Self { exclude, ..self }
    }

    /// Sets each link's cut-off, which a [temporal](crate::Temporal) sampler needs. It holds for
    /// both ends, and for the link's negatives.
    #[must_use]
    pub fn cutoffs<T: Time>(mut self, cutoffs: impl Into<Buffer<T>>) -> Self {
        self.annotations.cutoffs = Some(Times::new("cutoffs", &cutoffs.into()));
        self
    }

    /// Sets a row of labels for each link, which [`Batch::labels`](crate::Batch::labels) gives back.
    #[must_use]
    pub fn labels(mut self, labels: Features) -> Self {
        self.annotations.labels = Some(labels);
        self
    }

    pub(crate) fn checked<B: Backend>(self, sampler: &NeighborSampler<B, I>) -> Result<Inputs<I>> {
        let graph = &sampler.graph;
        let number = graph.relation_number(self.relation.as_deref())?;
        let (relation, reverse) = (&graph.relations[number], self.reverse(graph, number)?);
        ensure!(
            sampler.temporal.is_none() || self.annotations.cutoffs.is_some(),
            BadOption,
            "the sampler is temporal, but the links have no cut-offs"
        );
        if sampler.subgraph == Subgraph::Bidirectional {
            let mirror = &graph.relations[graph.reverse_of(number)?].name;
            ensure!(
                self.exclude != Exclude::Targets,
                BadOption,
                "a bidirectional subgraph would bring the excluded targets back from {mirror:?}: exclude \
                 them there too, with `Exclude::TargetsAndReverses`"
            );
        }
        let types = [relation.src_type, relation.dst_type];
        let queue = &mut graph.backend.queue(Cores::All)?;
        let (ends, edge_ids) = match &self.targets {
            Targets::Pairs([sources, destinations]) => {
                check::same_len(
                    ("sources", sources.len()),
                    ("destinations", destinations.len()),
                )?;
                let [num_src, num_dst] = types.map(|node_type| graph.node_types[node_type].count);
                let sources = checked_ids("sources", sources, num_src, "nodes")?;
                (
                    [
                        sources,
                        checked_ids("destinations", destinations, num_dst, "nodes")?,
                    ],
                    None,
                )
            }
            Targets::Edges(edges) => {
                let edges = checked_ids("edges", edges, relation.csr.num_entries(), "edges")?;
                (relation.ends(queue, &edges)?, Some(edges))
            }
        };
        let negatives = self
            .negatives
            .map(|negatives| NegativeSampler::new(queue, sampler, number, &negatives));
        let negatives = negatives.transpose()?;
        let mut exclusions = Vec::new();
        let forward = (self.exclude != Exclude::Nothing).then_some(number);
        // Besides a named relation, the one whose edges are these turned round.
        let turned = sampler.subgraph == Subgraph::Bidirectional || relation.reverse.is_some();
        let mirror = graph
            .reverse_of(number)
            .ok()
            .filter(|&mirror| turned && reverse.is_some_and(|named| named != mirror));
        for (relation, reversed) in [(forward, false), (reverse, true), (mirror, true)] {
            if let Some(relation) = relation {
                let index = graph.relations[relation].pair_index(queue, Listed::Eligible)?;
                exclusions.push(Exclusion {
                    relation,
                    reversed,
                    index,
                });
            }
        }
        let len = ends[0].len();
        let links = Links {
            relation: Arc::clone(&relation.name),
            types,
            ends,
            edge_ids,
            negatives,
            exclusions,
        };
        Inputs::new(sampler, len, Kind::Links(Box::new(links)), self.annotations)
    }

    /// The relation to exclude reverses from, if they are to be excluded.
    fn reverse<B: Backend>(&self, graph: &Graph<B, I>, forward: usize) -> Result<Option<usize>> {
        let wanted = self.exclude == Exclude::TargetsAndReverses;
        let Some(name) = &self.reverse_relation else {
            return wanted.then(|| graph.reverse_of(forward)).transpose();
        };
        ensure!(
            wanted,
            BadOption,
            "the reverse relation {name:?} is named, but reverses are not excluded"
        );
        let reverse = graph.relation_number(Some(name))?;
        let (there, back) = (&graph.relations[forward], &graph.relations[reverse]);
        ensure!(
            (there.src_type, there.dst_type) == (back.dst_type, back.src_type),
            BadOption,
            "{name:?} cannot be the reverse of {:?}: it does not join the same types the other way",
            there.name
        );
        Ok(Some(reverse))
    }
}

/// Checked links, on the host.
#[derive(Debug)]
pub(super) struct Links<I: Id> {
    relation: Arc<str>,
    /// Of the sources and of the destinations.
    types: [usize; 2],
    ends: [Buffer<I>; 2],
    edge_ids: Option<Buffer<u64>>,
    negatives: Option<NegativeSampler<I>>,
    exclusions: Vec<Exclusion<I>>,
}

#[derive(Debug)]
struct Exclusion<I: Id> {
    relation: usize,
    reversed: bool,
    index: Arc<PairIndex<I>>,
}

/// The sources and the destinations of a batch's pairs, each with the link whose cut-off it has.
/// Negatives that share their link's source add only a destination.
pub(super) type Ends<I> = [Vec<(I, usize)>; 2];

impl<I: Id> Links<I> {
    pub fn fill<B: Backend>(
        &self,
        sampler: &NeighborSampler<B, I>,
        cutoffs: Option<&Times>,
        key: Key,
        request: &mut Request<I>,
    ) -> Result<()> {
        let mut ends: Ends<I> = self.ends.each_ref().map(|ids| {
            let ids = ids.host();
            request
                .inputs
                .iter()
                .map(|&link| (ids[link], link))
                .collect()
        });
        self.exclude(&ends, request);
        if let Some(negatives) = &self.negatives {
            negatives.append(&mut ends, cutoffs, key)?;
        }

        let mut sides = [Vec::new(), Vec::new()];
        for ((ends, &node_type), side) in ends.iter().zip(&self.types).zip(&mut sides) {
            let seeds = &mut request.seeds[node_type];
            side.extend(seeds.len()..seeds.len() + ends.len());
            seeds.extend(ends.iter().map(|&(node, _)| node));
            if let Some(cutoffs) = cutoffs {
                request.cutoffs[node_type].extend(ends.iter().map(|&(_, link)| cutoffs.get(link)));
            }
        }
        if !sampler.is_disjoint() {
            self.share_seeds(&ends, &mut sides, &mut request.seeds);
        }
        let [mut sources, destinations] = sides;
        let (links, shared) = (request.inputs.len(), destinations.len() - sources.len());
        for negative in 0..shared {
            sources.push(sources[negative / (shared / links)]);
        }
        let local_ids =
            |side: Vec<usize>| side.into_iter().map(|at| I::with_bits(at as u64)).collect();
        request.pairs = Some((
            Arc::clone(&self.relation),
            [local_ids(sources), local_ids(destinations)],
        ));
        Ok(())
    }

    /// Makes each node one seed however often it is an end, with the seeds ascending as in PyG.
    fn share_seeds(&self, ends: &Ends<I>, sides: &mut [Vec<usize>; 2], seeds: &mut [Vec<I>]) {
        for ((ends, &node_type), side) in ends.iter().zip(&self.types).zip(sides) {
            let seeds = &mut seeds[node_type];
            seeds.sort_unstable();
            seeds.dedup();
            for (local, (node, _)) in side.iter_mut().zip(ends) {
                *local = seeds.partition_point(|seed| seed < node);
            }
        }
    }

    fn exclude(&self, [sources, destinations]: &Ends<I>, request: &mut Request<I>) {
        if self.exclusions.is_empty() {
            return;
        }
        // Sorted, so that the parallel edges of a pair are visited once for all its links.
        let edge_ids = self.edge_ids.as_ref().map(|ids| ids.host());
        let links = sources.iter().zip(destinations);
        let mut links = Vec::from_iter(
            links.map(|(&(src, link), &(dst, _))| ((src, dst), edge_ids.map(|ids| ids[link]))),
        );
        links.sort_unstable();
        for Exclusion {
            relation,
            reversed,
            index,
        } in &self.exclusions
        {
            let earlier = request
                .excluded
                .extract_if(.., |(other, _)| other == relation)
                .next();
            let (_, mut positions) = earlier.unwrap_or_default();
            for same_ends in links.chunk_by(|one, other| one.0 == other.0) {
                let ((src, dst), edge_id) = same_ends[0];
                let is_target = |&&position: &&u64| {
                    let link = ((src, dst), Some(index.edge_id(position)));
                    same_ends.binary_search(&link).is_ok()
                };
                match (reversed, edge_id) {
                    (true, _) => positions.extend(index.positions(dst, src)),
                    (false, None) => positions.extend(index.positions(src, dst)),
                    (false, Some(_)) => {
                        positions.extend(index.positions(src, dst).iter().filter(is_target));
                    }
                }
            }
            positions.sort_unstable();
            positions.dedup();
            request.excluded.push((*relation, positions));
        }
    }
}
