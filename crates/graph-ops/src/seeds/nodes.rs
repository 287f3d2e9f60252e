//! Nodes as a loader's inputs.

use std::collections::{BTreeMap, BTreeSet};

use graph_core::{Backend, Buffer, Features, Id, Queue, Result, check, ensure};

use super::{Annotations, Excluded, Inputs, Kind, Request, SeedRules, checked_ids};
use crate::arrays::time::Times;
use crate::graph::with_graph_queue;
use crate::{Graph, Time};

/// Seed nodes with types, cut-offs or labels, for
/// [`NeighborSampler::node_loader`](crate::NeighborSampler::node_loader).
#[derive(Clone, Debug)]
pub struct NodeSeeds<I: Id> {
    lists: Vec<(Option<String>, Buffer<I>)>,
    excluded: Vec<(String, Buffer<u64>)>,
    alone: bool,
    annotations: Annotations,
}

impl<I: Id> NodeSeeds<I> {
    /// Nodes of the graph's only type.
    pub fn new(seeds: impl Into<Buffer<I>>) -> Self {
        Self {
            lists: vec![(None, seeds.into())],
            excluded: Vec::new(),
            alone: false,
            annotations: Annotations::default(),
        }
    }

    /// Nodes of the named type.
    pub fn of_type(node_type: &str, seeds: impl Into<Buffer<I>>) -> Self {
        Self {
            lists: Vec::new(),
            excluded: Vec::new(),
            alone: false,
            annotations: Annotations::default(),
        }
        .and(node_type, seeds)
    }

    /// These seeds followed by more, of any type. They are shuffled and cut into batches together.
    #[must_use]
    pub fn and(mut self, node_type: &str, seeds: impl Into<Buffer<I>>) -> Self {
        self.lists.push((Some(node_type.into()), seeds.into()));
        self
    }

    /// Sets each seed's cut-off for a [temporal](crate::Temporal) sampler, in place of its own time.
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

    /// Sets a row of labels for each seed, which [`Batch::labels`](crate::Batch::labels) gives back.
    #[must_use]
    pub fn labels(mut self, labels: Features) -> Self {
        self.annotations.labels = Some(labels);
        self
    }

    /// Adds edges of the named relation that no batch may sample. Their counterparts in a reverse
    /// relation are hidden too, as are their twins in a graph that was read as undirected. If one
    /// relation lists both directions, give the ids of both.
    ///
    /// They use up no fanout, and cost time in proportion to their own number. The first use may
    /// build indexes of 8 bytes an edge, which the graph keeps.
    #[must_use]
    pub fn exclude_edges(mut self, relation: &str, edge_ids: impl Into<Buffer<u64>>) -> Self {
        self.excluded.push((relation.into(), edge_ids.into()));
        self
    }

    /// As [`RelationRef::alone`](crate::RelationRef::alone), for the excluded edges.
    #[doc(hidden)]
    #[must_use]
    pub fn alone(self, alone: bool) -> Self {
        Self { alone, ..self }
    }

    /// Whether they have cut-offs or excluded edges.
    pub(crate) fn limits_edges(&self) -> bool {
        self.annotations.cutoffs.is_some() || !self.excluded.is_empty()
    }

    pub(crate) fn checked<B: Backend>(
        self,
        graph: &Graph<B, I>,
        rules: &SeedRules,
    ) -> Result<Inputs<I>> {
        graph.mapped_files.ensure_unchanged()?;
        let (mut lists, mut len) = (Vec::new(), 0);
        let needs_own_times = rules.temporal.is_some() && self.annotations.cutoffs.is_none();
        for (name, seeds) in &self.lists {
            let node_type = graph.node_type_number(name.as_deref())?;
            let nodes = &graph.node_types[node_type];
            ensure!(
                !needs_own_times || nodes.times.is_some(),
                BadOption,
                "the sampler is temporal, but the seeds have no cut-offs, and the type {:?} has no times",
                nodes.name
            );
            let ids = match name {
                Some(name) => {
                    checked_ids(&format!("{name:?} seeds"), seeds, nodes.count, "such nodes")?
                }
                None => checked_ids("seeds", seeds, nodes.count, "nodes")?,
            };
            // A mask that is passed as ids is refused. If the file's ids have gaps, such a mask has
            // one entry for each id that occurs.
            let values = ids.host().iter().map(|id| id.bits());
            if self.annotations.cutoffs.is_none()
                && values.len() > 2
                && values.clone().all(|id| id <= 1)
                && let Some(exists) = graph.existing_nodes(node_type)?
            {
                let count = exists.host().iter().filter(|&&exists| exists).count();
                check::not_a_mask("seeds", values, count, "nodes that the graph's edges name")?;
            }
            lists.push(List {
                node_type,
                first: len,
                ids,
            });
            len += seeds.len();
        }
        let excluded = match self.excluded.is_empty() {
            true => Vec::new(),
            false => {
                with_graph_queue!(graph.backend, queue => self.excluded_positions(queue, graph))?
            }
        };
        let kind = Kind::Nodes(Nodes { lists, excluded });
        Inputs::new(graph, rules, len, kind, self.annotations)
    }

    fn excluded_positions<B: Backend>(
        &self,
        queue: &mut impl Queue,
        graph: &Graph<B, I>,
    ) -> Result<Vec<Excluded>> {
        graph.ensure_whole("exclude_edges")?;
        let mut excluded = BTreeMap::<usize, BTreeSet<u64>>::new();
        for (name, edges) in &self.excluded {
            let number = graph.relation_number(Some(name))?;
            let relation = &graph.relations[number];
            let edges = checked_ids("excluded edges", edges, relation.csr.num_entries(), "edges")
                .map_err(|error| graph.in_relation(number, error))?;
            let mut hidden = vec![(number, edges.clone())];
            hidden.extend(relation.reverse.map(|reverse| (reverse, edges.clone())));
            if !self.alone && graph.relations.len() > 1 {
                for reverse in graph.reverses_by_content(number)? {
                    if reverse != number && Some(reverse) != relation.reverse {
                        let ids = graph.reverse_ids(queue, [number, reverse])?;
                        let ids = edges.host().iter().map(|&id| ids.host()[id as usize]);
                        hidden.push((reverse, Vec::from_iter(ids).into()));
                    }
                }
            }
            for (number, edges) in hidden {
                let index = graph.relations[number].id_index(queue);
                let index = index.map_err(|error| graph.in_relation(number, error))?;
                let ids = edges.host().iter();
                let positions = ids.flat_map(|&id| index.positions_hiding(id));
                excluded.entry(number).or_default().extend(positions);
            }
        }
        let listed = |(relation, positions)| Excluded {
            relation,
            positions: Vec::from_iter(positions),
            seed_bounds: None,
        };
        Ok(excluded.into_iter().map(listed).collect())
    }
}

/// Checked lists of seeds, end to end.
#[derive(Debug)]
pub(super) struct Nodes<I: Id> {
    lists: Vec<List<I>>,
    excluded: Vec<Excluded>,
}

#[derive(Debug)]
struct List<I: Id> {
    node_type: usize,
    /// The position of its first seed among all.
    first: usize,
    ids: Buffer<I>,
}

impl<I: Id> Nodes<I> {
    pub fn node_types(&self) -> impl Iterator<Item = usize> {
        self.lists.iter().map(|list| list.node_type)
    }

    pub fn fill<B: Backend>(
        &self,
        graph: &Graph<B, I>,
        cutoffs: Option<&Times>,
        request: &mut Request<I>,
    ) {
        request.excluded.clone_from(&self.excluded);
        let list_of =
            |input: usize| &self.lists[self.lists.partition_point(|list| list.first <= input) - 1];
        if self.lists.len() > 1 {
            request
                .inputs
                .sort_by_key(|&input| list_of(input).node_type);
        }
        for &input in &request.inputs {
            let List {
                node_type,
                first,
                ids,
            } = list_of(input);
            let seed = ids.host()[input - first];
            request.seeds[*node_type].push(seed);
            if request.rules.temporal.is_some() {
                let own = graph.node_types[*node_type].times.as_ref();
                let own = || own.map(|times| times.instant(seed.bits() as usize));
                let cutoff = cutoffs.map(|cutoffs| cutoffs.instant(input)).or_else(own);
                let period = cutoff.and_then(|cutoff| request.rules.period(graph, cutoff));
                request.periods[*node_type].extend(period);
            }
        }
    }
}
