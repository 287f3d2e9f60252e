//! Checks the values of new edges, and passes them on to reverse relations and to twins.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;

use graph_core::weights::Reals;
use graph_core::{
    Backend, Buffer, Element, Error, Id, Number, Queue, Result, check, ensure, error, host,
};

use super::NewEdges;
use crate::arrays::time::Times;
use crate::graph::{Graph, Relation, find_table};

/// The rule that new nodes or edges have the same kinds of values as the old. It has their name.
pub(super) struct Needed<'a>(pub &'a str);

impl Needed<'_> {
    pub fn check(&self, what: impl Display, old_have: bool, new_have: bool) -> Result<()> {
        match (old_have, new_have, self.0) {
            (true, false, _) => Err(self.missing(what)),
            (false, true, things) => Err(error!(
                Shape,
                "the new {things} have {what}, but the graph's {things} do not"
            )),
            _ => Ok(()),
        }
    }

    pub fn missing(&self, what: impl Display) -> Error {
        let things = self.0;
        error!(
            Shape,
            "the graph's {things} have {what}, but the new {things} do not"
        )
    }
}

pub(super) fn ensure_one_each(
    what: &str,
    len: usize,
    (count, things): (usize, &str),
) -> Result<()> {
    ensure!(
        len == count,
        Shape,
        "{what} has the length {len}, but there are {count} new {things}"
    );
    Ok(())
}

impl<B: Backend, I: Id> Graph<B, I> {
    /// For each relation that grows, all of its new edges with exactly the values that it needs,
    /// apart from tables, which may still be missing.
    pub(super) fn edges_of_each(
        &self,
        queue: &mut impl Queue,
        given: &BTreeMap<usize, NewEdges<I>>,
    ) -> Result<BTreeMap<usize, NewEdges<I>>> {
        let mut all = BTreeMap::new();
        for (&number, new) in given {
            let relation = &self.relations[number];
            let checked = new
                .check_lengths()
                .and_then(|()| match relation.undirected {
                    true => new.with_twins(&self.backend),
                    false => Ok(new.clone()),
                });
            all.insert(
                number,
                checked.map_err(|error| self.in_relation(number, error))?,
            );
        }
        all.retain(|_, new| !new.ends[0].is_empty());
        let listed = BTreeSet::from_iter(all.keys().copied());
        for &number in &listed {
            let is_first = |&reverse: &usize| number < reverse || !listed.contains(&reverse);
            if let Some(reverse) = self.relations[number].reverse.filter(is_first) {
                let pair = [number, reverse].map(|it| &*self.relations[it]);
                let lists = [number, reverse].map(|it| all.get(&it));
                let shared =
                    share(queue, pair, lists).map_err(|it| self.in_relation(number, it))?;
                all.extend([number, reverse].into_iter().zip(shared));
            }
        }
        for (&number, new) in &all {
            let checked = new.check_kinds(&self.relations[number]);
            checked.map_err(|error| self.in_relation(number, error))?;
        }
        Ok(all)
    }
}

impl<I: Id> NewEdges<I> {
    fn check_lengths(&self) -> Result<()> {
        let [sources, destinations] = self.ends.each_ref().map(Buffer::len);
        check::same_len(("sources", sources), ("destinations", destinations))?;
        let lists = [
            ("weights", self.weights.as_ref().map(Reals::count)),
            ("times", self.times.clone().transpose()?.map(|it| it.len())),
            ("types", self.types.as_ref().map(|it| it.0.len())),
            ("mask", self.mask.as_ref().map(Buffer::len)),
        ];
        for (name, len) in lists {
            ensure_one_each(name, len.unwrap_or(sources), (sources, "edges"))?;
        }
        self.features.iter().try_for_each(|(name, rows)| {
            ensure_one_each(
                &format!("the table {name:?}"),
                rows.num_rows(),
                (sources, "edges"),
            )
        })
    }

    fn check_kinds(&self, relation: &Relation<I>) -> Result<()> {
        let (old, needed) = (&relation.attributes, Needed("edges"));
        needed.check("weights", old.weights.is_some(), self.weights.is_some())?;
        needed.check("times", old.times.is_some(), self.times.is_some())?;
        needed.check("types", old.labels.is_some(), self.types.is_some())?;
        needed.check("a mask", old.mask.is_some(), self.mask.is_some())
    }

    /// These edges, followed by the reverse of each that is not a self-loop, with the same values.
    fn with_twins(&self, backend: &impl Backend) -> Result<Self> {
        let [sources, destinations] = [self.ends[0].to_host()?, self.ends[1].to_host()?];
        let count = sources.len();
        host::ensure_room(count.saturating_mul(2 * size_of::<u64>()))?;
        let twinned = (0..count).filter(|&edge| sources[edge] != destinations[edge]);
        let edges = Buffer::from(Vec::from_iter(
            (0..count).chain(twinned).map(|it| it as u64),
        ));
        let end = |own: &[I], other: &[I]| {
            let of =
                |(at, &edge): (usize, &u64)| (if at < count { own } else { other })[edge as usize];
            host::collect(edges.host().iter().enumerate().map(of)).map(Buffer::from)
        };
        fn repeated<T: Element>(values: &Buffer<T>, edges: &Buffer<u64>) -> Result<Buffer<T>> {
            let values = values.to_host()?;
            host::collect(edges.host().iter().map(|&edge| values[edge as usize])).map(Buffer::from)
        }
        let mut both = self.clone();
        both.ends = [end(&sources, &destinations)?, end(&destinations, &sources)?];
        match &mut both.weights {
            Some(Reals::F32(weights)) => *weights = repeated(weights, &edges)?,
            Some(Reals::F64(weights)) => *weights = repeated(weights, &edges)?,
            None => {}
        }
        if let Some(Ok(Times { keys, .. })) = &mut both.times {
            *keys = repeated(keys, &edges)?;
        }
        if let Some((types, _)) = &mut both.types {
            *types = repeated(types, &edges)?;
        }
        both.mask = both.mask.map(|mask| repeated(&mask, &edges)).transpose()?;
        for (_, table) in &mut both.features {
            *table = table.select_rows(backend, &edges)?;
        }
        Ok(both)
    }
}

/// The new edges of a relation and of its reverse, from the `lists` that were given for them. Each
/// takes from the other the values that it needs and was not given.
fn share<I: Id>(
    queue: &mut impl Queue,
    [relation, reverse]: [&Relation<I>; 2],
    [list, reverse_list]: [Option<&NewEdges<I>>; 2],
) -> Result<[NewEdges<I>; 2]> {
    let mut list = list.expect("the relation has new edges").clone();
    let [sources, destinations] = list.ends.clone();
    let mut turned = NewEdges::new(destinations, sources);
    if let Some(given) = reverse_list {
        ensure!(
            same(&given.ends[0], &turned.ends[0])? && same(&given.ends[1], &turned.ends[1])?,
            Shape,
            "the new edges of its reverse {:?} are not its own, reversed and in the same order",
            reverse.name
        );
        ensure!(
            given.times.as_ref().and(list.times.as_ref()).is_none()
                && given.mask.as_ref().and(list.mask.as_ref()).is_none(),
            Duplicate,
            "it shares times and a mask with its reverse {:?}, so give those once",
            reverse.name
        );
        turned = given.clone();
    }
    take_missing(queue, (reverse, &mut turned), (relation, &mut list))?;
    take_missing(queue, (relation, &mut list), (reverse, &mut turned))?;
    Ok([list, turned])
}

/// Gives `list` the values that `relation` needs from those of its reverse. They are moved if the
/// reverse does not need them, and copied only if the old values of both are equal.
fn take_missing<I: Id>(
    queue: &mut impl Queue,
    (relation, list): (&Relation<I>, &mut NewEdges<I>),
    (reverse, other): (&Relation<I>, &mut NewEdges<I>),
) -> Result<()> {
    let (own, theirs) = (&relation.attributes, &reverse.attributes);
    let ensure_equal = |what: &dyn Display, are_equal: bool| {
        ensure!(
            are_equal,
            Shape,
            "{:?} has other {what} than {:?}, so its new edges need their own",
            relation.name,
            reverse.name
        );
        Ok(())
    };
    list.times = list.times.take().or_else(|| other.times.clone());
    list.mask = list.mask.take().or_else(|| other.mask.clone());
    if let (Some(old), None, Some(_)) = (&own.weights, &list.weights, &other.weights) {
        if let Some(their_old) = &theirs.weights {
            let are_equal = match (old, their_old) {
                (Reals::F32(a), Reals::F32(b)) => same_by_id(queue, (relation, a), (reverse, b))?,
                (Reals::F64(a), Reals::F64(b)) => same_by_id(queue, (relation, a), (reverse, b))?,
                _ => false,
            };
            ensure_equal(&"weights", are_equal)?;
        }
        list.weights = copy_or_move(&mut other.weights, theirs.weights.is_some());
    }
    if let (Some(old), None, Some(_)) = (&own.labels, &list.types, &other.types) {
        if let Some(their_old) = &theirs.labels {
            let (own, theirs) = ((relation, &old.values), (reverse, &their_old.values));
            ensure_equal(&"types", same_by_id(queue, own, theirs)?)?;
        }
        list.types = copy_or_move(&mut other.types, theirs.labels.is_some());
    }
    for (name, old) in &relation.features {
        let at = other.features.iter().position(|(other, _)| other == name);
        let Some(at) = at.filter(|_| find_table(&list.features, name).is_none()) else {
            continue;
        };
        list.features.push(other.features[at].clone());
        match find_table(&reverse.features, name) {
            Some(their_old) => {
                let _reading = (old.read()?, their_old.read()?);
                let are_equal = same(old.bytes(), their_old.bytes())?;
                ensure_equal(&format_args!("rows of {name:?}"), are_equal)?;
            }
            None => drop(other.features.remove(at)),
        }
    }
    Ok(())
}

fn copy_or_move<T: Clone>(value: &mut Option<T>, copies: bool) -> Option<T> {
    if copies { value.clone() } else { value.take() }
}

fn same<T: Element>(one: &Buffer<T>, other: &Buffer<T>) -> Result<bool> {
    Ok(one.to_host()? == other.to_host()?)
}

/// Whether two relations have equal values for each edge id. The values are in storage order.
fn same_by_id<I: Id, T: Number>(
    queue: &mut impl Queue,
    (relation, values): (&Relation<I>, &Buffer<T>),
    (other, other_values): (&Relation<I>, &Buffer<T>),
) -> Result<bool> {
    let by_id = [
        relation.by_id(queue, values)?,
        other.by_id(queue, other_values)?,
    ];
    queue.wait().and_then(|()| same(&by_id[0], &by_id[1]))
}
