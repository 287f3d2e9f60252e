//! Edges or pairs of nodes as a loader's inputs.

use std::sync::Arc;

use graph_core::{Backend, Buffer, Features, Id, Key, Queue, Result, check, ensure};

use super::exclusion::{Choice, Exclude, Exclusion, Target, Targets};
use super::negatives::{Ends, NegativeSampler, Negatives};
use super::temporal::Period;
use super::{Annotations, Inputs, Kind, LocalPairs, Request, SeedRules, checked_ids};
use crate::arrays::time::Times;
use crate::graph::with_graph_queue;
use crate::{Graph, Time};

/// The links to predict, for
/// [`NeighborSampler::link_loader`](crate::NeighborSampler::link_loader).
#[derive(Clone, Debug)]
pub struct LinkSeeds<I: Id> {
    targets: Given<I>,
    relation: Option<String>,
    reverse_relation: Option<String>,
    negatives: Option<Negatives>,
    exclude: Option<Exclude>,
    annotations: Annotations,
}

#[derive(Clone, Debug)]
enum Given<I: Id> {
    Pairs([Buffer<I>; 2]),
    Edges(Buffer<u64>),
}

impl<I: Id> LinkSeeds<I> {
    /// The pairs from `sources[i]` to `destinations[i]`, which need not be edges.
    pub fn pairs(sources: impl Into<Buffer<I>>, destinations: impl Into<Buffer<I>>) -> Self {
        Self::new(Given::Pairs([sources.into(), destinations.into()]))
    }

    /// The graph's edges with these ids. If a matrix's own edge ids repeat, an id
    /// stands for the first stored edge that has it, and for no edge between other ends.
    pub fn edges(edge_ids: impl Into<Buffer<u64>>) -> Self {
        Self::new(Given::Edges(edge_ids.into()))
    }

    fn new(targets: Given<I>) -> Self {
        Self {
            targets,
            relation: None,
            reverse_relation: None,
            negatives: None,
            exclude: None,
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
    /// It always looks in any relation that has exactly the links' relation's edges reversed.
    /// With neither, links within one node type use their own relation, and others use any in
    /// which every edge is the reverse of one in theirs.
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

    /// Sets which edges a batch must not sample. By default, links with negatives or with a named
    /// reverse relation hide themselves and any reverses, and other links hide nothing.
    #[must_use]
    pub fn exclude(self, exclude: Exclude) -> Self {
        Self {
            exclude: Some(exclude),
            ..self
        }
    }

    /// Sets each link's cut-off, which a [temporal](crate::Temporal) sampler needs. It holds for
    /// both ends, and for the link's negatives.
    #[must_use]
    pub fn cutoffs<T: Time>(self, cutoffs: impl Into<Buffer<T>>) -> Self {
        self.checked_cutoffs(Times::new("cutoffs", &cutoffs.into()))
    }

    /// As [`cutoffs`](Self::cutoffs), for times of any scale.
    #[doc(hidden)]
    #[must_use]
    pub fn checked_cutoffs(mut self, cutoffs: Result<Times>) -> Self {
        self.annotations.cutoffs = Some(cutoffs);
        self
    }

    /// Sets a row of labels for each link, which [`Batch::labels`](crate::Batch::labels) gives back.
    #[must_use]
    pub fn labels(mut self, labels: Features) -> Self {
        self.annotations.labels = Some(labels);
        self
    }

    pub(crate) fn checked<B: Backend>(
        self,
        graph: &Graph<B, I>,
        rules: &SeedRules,
    ) -> Result<Inputs<I>> {
        graph.mapped_files.ensure_unchanged()?;
        with_graph_queue!(graph.backend, queue => self.check_on(queue, graph, rules))
    }

    fn check_on<B: Backend>(
        self,
        queue: &mut impl Queue,
        graph: &Graph<B, I>,
        rules: &SeedRules,
    ) -> Result<Inputs<I>> {
        let number = graph.relation_number(self.relation.as_deref())?;
        let relation = &graph.relations[number];
        ensure!(
            rules.temporal.is_none() || self.annotations.cutoffs.is_some(),
            BadOption,
            "the sampler is temporal, but the links have no cut-offs"
        );
        let types = [relation.src_type, relation.dst_type];
        let (ends, edge_ids, edge_times) = match &self.targets {
            Given::Pairs([sources, destinations]) => {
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
                    None,
                )
            }
            Given::Edges(edges) => {
                graph.ensure_whole("giving links as edge ids, and not as pairs of nodes,")?;
                let edges = checked_ids("edges", edges, relation.csr.num_entries(), "edges")?;
                let found = relation.find_edges(queue, &edges)?;
                (found.ends, Some(edges), found.times)
            }
        };
        let choice = Choice {
            exclude: self.exclude,
            reverse_relation: self.reverse_relation.as_deref(),
            has_negatives: self.negatives.is_some(),
            is_bidirectional: rules.bidirectional,
        };
        let exclusions = choice.exclusions(queue, graph, number)?.into();
        let len = ends[0].len();
        let negatives = (self.negatives)
            .map(|negatives| NegativeSampler::new(queue, graph, rules, (number, len), &negatives));
        let negatives = negatives.transpose()?;
        let links = Links {
            relation: Arc::clone(&relation.name),
            types,
            ends,
            edge_ids,
            edge_times: edge_times.filter(|_| rules.temporal.is_some()),
            negatives,
            exclusions,
        };
        Inputs::new(
            graph,
            rules,
            len,
            Kind::Links(Box::new(links)),
            self.annotations,
        )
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
    /// For a temporal sampler, the own times of links that are edges.
    edge_times: Option<Buffer<u64>>,
    negatives: Option<NegativeSampler<I>>,
    exclusions: Arc<[Exclusion<I>]>,
}

impl<I: Id> Links<I> {
    /// For sources and for destinations, their type and the most that this many `links` bring.
    pub fn most_ends(&self, links: usize) -> [(usize, usize); 2] {
        let negatives = self.negatives.as_ref().map_or(0, |it| it.count(links));
        self.types.map(|it| (it, links.saturating_add(negatives)))
    }

    pub fn fill<B: Backend>(
        &self,
        graph: &Graph<B, I>,
        cutoffs: Option<&Times>,
        key: Key,
        request: &mut Request<I>,
    ) -> Result<()> {
        let inputs = &request.inputs;
        let mut ends: Ends<I> = self.ends.each_ref().map(|ids| {
            let ids = ids.host();
            inputs.iter().map(|&link| ids[link]).zip(0..).collect()
        });
        let period_of = |&link: &usize| request.rules.period(graph, cutoffs?.instant(link));
        let periods: Vec<Period> = inputs.iter().filter_map(period_of).collect();
        let mut valid = vec![true; inputs.len()];
        if let Some(negatives) = &self.negatives {
            valid.extend(negatives.append(&mut ends, inputs, &periods, key)?);
        }

        let mut sides = [Vec::new(), Vec::new()];
        for ((ends, &node_type), side) in ends.iter().zip(&self.types).zip(&mut sides) {
            let seeds = &mut request.seeds[node_type];
            side.extend(seeds.len()..seeds.len() + ends.len());
            seeds.extend(ends.iter().map(|&(node, _)| node));
            request.periods[node_type].extend(ends.iter().filter_map(|&(_, at)| periods.get(at)));
        }
        match self.targets(&ends, &periods, request) {
            Some(targets) if graph.shards.is_none() => request.excluded = targets.excluded()?,
            remote => request.targets = remote,
        }
        if !request.rules.is_disjoint() {
            self.share_seeds(&ends, &mut sides, &mut request.seeds);
        }
        let [mut sources, destinations] = sides;
        // Triplet negatives share their link's source.
        for &(_, link) in &ends[1][sources.len()..] {
            sources.push(sources[link]);
        }
        let local_ids =
            |side: Vec<usize>| side.into_iter().map(|at| I::with_bits(at as u64)).collect();
        request.pairs = Some(LocalPairs {
            relation: Arc::clone(&self.relation),
            ends: [local_ids(sources), local_ids(destinations)],
            valid,
        });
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

    /// The batch's links, if they hide any edges.
    fn targets(
        &self,
        ends: &Ends<I>,
        periods: &[Period],
        request: &Request<I>,
    ) -> Option<Targets<I>> {
        if self.exclusions.is_empty() {
            return None;
        }
        let of_link = |list: &Option<Buffer<u64>>, link: usize| Some(list.as_ref()?.host()[link]);
        let target = |(at, &link): (usize, &usize)| Target {
            ends: (ends[0][at].0, ends[1][at].0),
            edge_id: of_link(&self.edge_ids, link),
            present: periods.get(at).map_or(0..=u64::MAX, |period| {
                let first = of_link(&self.edge_times, link).unwrap_or(period.present);
                first..=period.last.unwrap_or(0)
            }),
        };
        let mut links = Vec::from_iter(request.inputs.iter().enumerate().map(target));
        let owners = request.rules.is_disjoint().then(|| {
            // Seeds are numbered through the node types in the graph's order.
            let sides = if self.types[0] <= self.types[1] {
                [0, 1]
            } else {
                [1, 0]
            };
            Vec::from_iter(sides.iter().flat_map(|&it| &ends[it]).map(|end| end.1))
        });
        if owners.is_none() {
            links.sort_unstable_by_key(|target| (target.ends, target.edge_id));
        }
        let exclusions = Arc::clone(&self.exclusions);
        Some(Targets {
            exclusions,
            links,
            owners,
        })
    }
}
