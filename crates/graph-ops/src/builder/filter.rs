//! The edges that one batch may not draw, because of its seeds' cut-offs or its exclusions.

use graph_core::{Buffer, Filter, Frontier, Id, Key, Pick, Queue, Result, Rule, Window};

use super::bounds::Draw;
use crate::graph::Relation;
use crate::seeds::{self, Request, SeedRules};

/// A request's time limits, excluded edges and seeds' keys, in the backend's memory.
pub(super) struct BatchFilter {
    limits: Option<Buffer<u64>>,
    /// Whether only the latest edges within those limits count.
    latest: bool,
    excluded: Vec<Excluded>,
    seed_keys: Option<Buffer<u64>>,
}

/// A [`crate::seeds::Excluded`] in the backend's memory.
struct Excluded {
    relation: usize,
    positions: Buffer<u64>,
    seed_bounds: Option<Buffer<u64>>,
}

impl BatchFilter {
    pub fn new<I: Id>(queue: &mut impl Queue, request: &Request<I>) -> Result<Self> {
        let limits = limits_of(request).map(Buffer::from);
        let seed_keys = seed_keys_of(request).map(|keys| queue.place("keys", &keys.into()));
        Ok(Self {
            seed_keys: seed_keys.transpose()?,
            ..Self::of_lists(queue, &request.rules, limits, &request.excluded)?
        })
    }

    /// The filter of a batch whose rows are named by another rank, so that it needs no seeds' keys.
    pub fn of_lists(
        queue: &mut impl Queue,
        rules: &SeedRules,
        limits: Option<Buffer<u64>>,
        excluded: &[seeds::Excluded],
    ) -> Result<Self> {
        let limits = limits.map(|it| queue.place("limits", &it)).transpose()?;
        let mut place = |values: &Vec<u64>| queue.place("excluded", &values.into());
        let excluded = excluded
            .iter()
            .filter(|list| !list.positions.is_empty())
            .map(|list| {
                Ok(Excluded {
                    relation: list.relation,
                    seed_bounds: list.seed_bounds.as_ref().map(&mut place).transpose()?,
                    positions: place(&list.positions)?,
                })
            });
        Ok(Self {
            limits,
            seed_keys: None,
            latest: rules
                .temporal
                .as_ref()
                .is_some_and(|temporal| temporal.latest),
            excluded: excluded.collect::<Result<_>>()?,
        })
    }

    /// The request for a `draw` in the relation with this `number`, among the edges that the batch
    /// may see.
    pub fn request<'a, I: Id>(
        &'a self,
        (number, relation): (usize, &'a Relation<I>),
        frontier: Frontier<'a, I>,
        draw: &Draw<'a>,
        key: Key,
    ) -> Pick<'a, I> {
        let excluded = self.excluded.iter().find(|list| list.relation == number);
        let (eligible, sparse_rows) = relation.for_sampling();
        let times = eligible.times.as_ref().zip(self.limits.as_ref());
        let plain = eligible.pick(frontier, draw.fanouts, draw.replace, key);
        Pick {
            rule: (draw.labor).map_or(plain.rule, |keys| Rule::Labor(relation.labor(keys))),
            sparse_rows,
            needs_offsets: sparse_rows.is_none(),
            filter: Filter {
                window: times.map(|(times, limits)| Window {
                    times,
                    limits,
                    latest: self.latest,
                }),
                excluded: excluded.map(|list| &list.positions),
                excluded_by_seed: excluded.and_then(|list| list.seed_bounds.as_ref()),
            },
            seed_keys: self.seed_keys.as_ref(),
            bound: draw.most_edges,
            ..plain
        }
    }
}

/// The first and last time that each seed may see, if the sampler is temporal.
pub(super) fn limits_of<I: Id>(request: &Request<I>) -> Option<Vec<u64>> {
    let limits = request.periods.iter().flatten().flat_map(|it| it.limits());
    request.rules.temporal.as_ref().map(|_| limits.collect())
}

/// Each seed's own random key, if its draws must not depend on the rest of the batch.
pub(super) fn seed_keys_of<I: Id>(request: &Request<I>) -> Option<Vec<u64>> {
    let keys = (0..).zip(&request.seeds).flat_map(|(node_type, seeds)| {
        let key = Key::new(node_type);
        seeds.iter().map(move |seed| key.at(seed.bits()).bits())
    });
    request.rules.per_seed.then(|| keys.collect())
}
