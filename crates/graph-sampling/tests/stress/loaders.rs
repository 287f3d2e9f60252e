//! Random seeds, links and schedules.

use graph_sampling::{Batch, Cpu, Exclude, Id, LinkSeeds, Loader, Negatives, NodeSeeds, Share};

use crate::batches::{Sampling, assert_rows};
use crate::dice::{Dice, all_below, is_weight, raw, read};
use crate::graphs::{Model, numbered_rows, times, whole};
use crate::plain::are_ends;
use crate::values::distinct;

fn sampling<I: Id>(dice: &mut Dice) -> Option<Sampling<I>> {
    let model = Model::random(dice)?;
    Sampling::random(dice, model)
}

/// A few ids below `bound`.
pub fn few<I: Id>(dice: &mut Dice, bound: usize) -> Vec<I> {
    let len = dice.pick(&[0, 1, 2, 5, 9, 20]) * bound.min(1);
    dice.about(len, bound)
}

/// Some batches of an epoch of `len` inputs under random options.
fn batches<I: Id>(dice: &mut Dice, loader: Loader<Cpu, I>, len: usize) -> Option<Vec<Batch<I>>> {
    let [size, ranks, workers, prefetch] = [8, 1, 2, 2].map(|most| {
        let usual = 1 + dice.up_to(most);
        dice.count(usual)
    });
    let rank = dice.up_to(ranks.saturating_sub(1));
    let (rank, drop_last) = (dice.count(rank), dice.one_in(4));
    let is_exact = (!drop_last || dice.odd()) && dice.flip();
    let share = if is_exact {
        Share::Exact
    } else {
        Share::Padded
    };
    let loader = loader
        .batch_size(size)
        .shuffle(dice.flip())
        .drop_last(drop_last);
    let loader = loader
        .rank(rank, ranks, share)
        .workers(workers)
        .prefetch(prefetch);
    let (epoch, steps) = (dice.seed(), loader.num_batches());
    let first = dice.pick(&[0, 0, steps / 2, steps]);
    let first = dice.count(first);
    let mut rest = loader.resume(epoch, first);
    let taken = dice.pick(&[1, 3, usize::MAX]);
    let plausible = size.min(prefetch) > 0
        && (rank < ranks && (1..=4096).contains(&workers))
        && (first <= steps && !(drop_last && is_exact));
    let batches = rest.by_ref().take(taken).collect::<Result<Vec<_>, _>>();
    assert!(
        batches.is_ok() || rest.next().is_none(),
        "more after an error"
    );
    let batches = dice.attempt(plausible, batches)?;

    assert_eq!(batches.len(), taken.min(steps - first));
    assert_eq!(rest.position(), first + batches.len());
    let per_step = size.saturating_mul(ranks);
    let due = if drop_last {
        len / per_step
    } else {
        len.div_ceil(per_step)
    };
    assert_eq!(steps, due);
    let inputs = Vec::from_iter(batches.iter().flat_map(Batch::inputs));
    assert!(!is_exact || inputs == distinct(&inputs));
    for (position, batch) in (first..).zip(&batches) {
        assert!(batch.inputs().len() == size || position == steps - 1 && !drop_last);
        batch
            .labels()
            .iter()
            .for_each(|labels| assert_rows(labels, batch.inputs()));
        let direct = loader.batch(epoch, position).unwrap();
        for (direct, nodes) in direct.node_types().iter().zip(batch.node_types()) {
            assert_eq!(read(direct.ids()), read(nodes.ids()));
        }
        for (direct, edges) in direct.relations().iter().zip(batch.relations()) {
            assert_eq!(read(direct.edge_ids()), read(edges.edge_ids()));
        }
    }
    assert!(loader.batch(epoch, steps).is_err() && loader.batch(epoch, usize::MAX).is_err());
    Some(batches)
}

/// Gives `NodeSeeds` or `LinkSeeds` their cut-offs and labels, and returns the former.
macro_rules! cutoffs_and_labels {
    ($seeds:ident, $plausible:ident, $dice:ident, $sampling:ident, $len:expr) => {{
        if $dice.flip() {
            let rows = $dice.near($len);
            $plausible &= rows == $len;
            $seeds = $seeds.labels(numbered_rows($dice, rows));
        }
        let real = $sampling.model.real != $dice.odd();
        let (cutoffs, valid) = times($dice, $len, real);
        let given = $sampling.temporal != $dice.odd() && !$dice.one_in(8);
        if given {
            $plausible &= valid && $sampling.temporal;
            $seeds = match real {
                true => $seeds.cutoffs(&cutoffs),
                false => $seeds.cutoffs(whole(&cutoffs)),
            };
        }
        given.then_some(cutoffs)
    }};
}

pub fn node_batches<I: Id>(dice: &mut Dice) -> Option<()> {
    let mut sampling = sampling::<I>(dice)?;
    let (sampler, types) = (&sampling.sampler, &sampling.model.node_types);
    let (mut inputs, mut seeds, mut plausible) = (Vec::new(), None::<NodeSeeds<I>>, true);
    for _ in 0..=dice.up_to(2) {
        let at = dice.up_to(types.len() - 1);
        let (name, ids) = (dice.name(types[at].name), few::<I>(dice, types[at].count));
        let is_plain = types.len() == 1 && all_below(&ids, types[at].count);
        let batch = match dice.up_to(8) {
            0 => Some(sampler.sample_at(&ids, dice.seed(), dice.seed())),
            1 => sampler.loader(&ids).epoch(0).next(),
            _ => None,
        };
        if let Some(batch) = batch.and_then(|batch| dice.attempt(is_plain, batch)) {
            assert!(read(batch.nodes()).starts_with(&raw(&ids)));
            sampling.check(&batch, None);
        }
        plausible &= all_below(&ids, types[at].count);
        inputs.extend(raw(&ids).into_iter().map(|id| (at, id)));
        let unnamed = seeds.is_none() && (types.len() == 1 || dice.odd()) && dice.flip();
        plausible &= if unnamed {
            is_plain
        } else {
            name == types[at].name
        };
        seeds = Some(match seeds {
            Some(seeds) => seeds.and(name, ids),
            None if unnamed => NodeSeeds::new(ids),
            None => NodeSeeds::of_type(name, ids),
        });
    }
    let mut seeds = seeds?;
    let cutoffs = cutoffs_and_labels!(seeds, plausible, dice, sampling, inputs.len());
    let at = dice.up_to(sampling.model.relations.len() - 1);
    let relation = &sampling.model.relations[at];
    let mut excluded = Vec::new();
    if dice.one_in(3) {
        excluded = few::<u64>(dice, relation.edges.entries.len());
        let name = dice.name(relation.name);
        (plausible, sampling.excludes) = (plausible && name == relation.name, true);
        seeds = seeds.exclude_edges(name, &excluded);
    }
    let loader = dice.attempt(plausible, sampler.node_loader(seeds))?;
    for batch in batches(dice, loader, inputs.len())? {
        let seeds = batch
            .node_types()
            .iter()
            .enumerate()
            .flat_map(|(at, nodes)| {
                let seeds = read(nodes.ids()).into_iter().take(nodes.num_seeds());
                seeds.map(move |id| (at, id))
            });
        assert!(seeds.eq(batch.inputs().iter().map(|&input| inputs[input])));
        let own = |cutoffs: &Vec<f64>| Vec::from_iter(batch.inputs().iter().map(|&at| cutoffs[at]));
        sampling.check(&batch, cutoffs.as_ref().map(own).as_deref());
        for block in batch.relations()[at].blocks() {
            assert!(
                !read(block.edge_ids())
                    .iter()
                    .any(|&id| excluded.contains(&(id as u64)))
            );
        }
    }
    Some(())
}

pub fn link_batches<I: Id>(dice: &mut Dice) -> Option<()> {
    let mut sampling = sampling::<I>(dice)?;
    let relations = &sampling.model.relations;
    let at = dice.up_to(relations.len() - 1);
    let (relation, edges) = (&relations[at], &relations[at].edges);
    let (mut edge_ids, mut ends, mut plausible) = (None, [vec![], vec![]], true);
    let mut links = if dice.flip() {
        LinkSeeds::edges(&*edge_ids.insert(few::<u64>(dice, edges.entries.len())))
    } else {
        let destinations = few::<I>(dice, edges.shape.0);
        let sources = dice.about(destinations.len(), edges.shape.1);
        ends = [destinations, sources];
        plausible &= are_ends(&ends, edges.shape);
        LinkSeeds::pairs(&ends[1], &ends[0])
    };
    if (relations.len() > 1 || dice.flip()) && !dice.odd() {
        let name = dice.name(relation.name);
        (plausible, links) = (plausible && name == relation.name, links.relation(name));
    } else {
        plausible &= relations.len() == 1;
    }
    let exclude = dice.pick(&[
        Exclude::Nothing,
        Exclude::Targets,
        Exclude::TargetsAndReverses,
    ]);
    (links, sampling.excludes) = (links.exclude(exclude), exclude != Exclude::Nothing);
    if exclude == Exclude::TargetsAndReverses && dice.one_in(3) || dice.odd() {
        let name = dice.pick(relations).name;
        links = links.reverse_relation(dice.name(name));
    }
    let (mut per_link, mut weights, filtered) = (0.0, [None, None], dice.flip());
    if !dice.one_in(3) {
        let mut negatives = if dice.flip() {
            let mut ratio = [dice.pick(&[0.0, 5e-324, 0.4, 1.0, 2.5])];
            dice.spoil(&mut ratio, &[f64::NAN, f64::INFINITY, -1.0, 1e10, f64::MAX]);
            (per_link, plausible) = (ratio[0], plausible && is_weight(&ratio[0]));
            Negatives::binary(per_link)
        } else {
            let count = dice.count(2);
            per_link = count as f64;
            Negatives::triplet(count)
        };
        let [num_dst, num_src] = [edges.shape.0, edges.shape.1].map(|count| count.min(1000));
        if dice.one_in(4) {
            negatives = negatives.src_weights(weights[0].insert(dice.weights(num_src)));
        }
        if dice.one_in(3) {
            negatives = negatives.dst_weights(weights[1].insert(dice.weights(num_dst)));
        }
        plausible &= weights.iter().flatten().flatten().all(is_weight);
        links = links.negatives(negatives.filtered(filtered));
    }
    let len = edge_ids.as_ref().map_or(ends[0].len(), Vec::len);
    let cutoffs = cutoffs_and_labels!(links, plausible, dice, sampling, len);
    plausible &= cutoffs.is_some() == sampling.temporal;
    let loader = dice.attempt(plausible, sampling.sampler.link_loader(links))?;

    let [destinations, sources] = ends.map(|ids| raw(&ids));
    for batch in batches(dice, loader, len)? {
        sampling.check(&batch, None);
        let (pairs, inputs) = (batch.pairs().unwrap(), batch.inputs());
        let [src, dst] =
            [(pairs.src(), relation.src), (pairs.dst(), relation.dst)].map(|(local, at)| {
                let nodes = &batch.node_types()[at];
                let seeds = &read(nodes.ids())[..nodes.num_seeds()];
                Vec::from_iter(read(local).into_iter().map(|local| seeds[local]))
            });
        assert_eq!(
            (pairs.relation(), pairs.num_positive()),
            (relation.name, inputs.len())
        );
        let negatives = (per_link * inputs.len() as f64).ceil() as usize;
        assert_eq!([src.len(), dst.len()], [inputs.len() + negatives; 2]);
        for (number, (src, dst)) in src.into_iter().zip(dst).enumerate() {
            match (inputs.get(number), &edge_ids) {
                (Some(&link), Some(ids)) => {
                    assert!(edges.entries.contains(&[dst, src, ids[link] as usize]))
                }
                (Some(&link), None) => assert_eq!((src, dst), (sources[link], destinations[link])),
                (None, _) if !pairs.valid().to_vec().unwrap()[number] => {}
                (None, _) => {
                    assert!(!filtered || edges.row(dst).all(|edge| edge[1] != src));
                    let mut ends = weights.iter().zip([src, dst]);
                    assert!(
                        ends.all(|(weights, end)| weights.as_ref().is_none_or(|it| it[end] > 0.0))
                    );
                }
            }
        }
        // An id that several edges share names only one of them as a link, and disjoint links see
        // each other's edges.
        let hides_all = sampling.excludes && (!sampling.disjoint || inputs.len() == 1);
        let own_ids = Vec::from_iter(edges.entries.iter().map(|edge| edge[2]));
        if let (Some(ids), true) = (&edge_ids, hides_all && own_ids == distinct(&own_ids)) {
            let sampled = batch.relations()[at]
                .blocks()
                .iter()
                .flat_map(|it| read(it.edge_ids()));
            let targets = Vec::from_iter(inputs.iter().map(|&link| ids[link] as usize));
            assert!(
                sampled.into_iter().all(|id| !targets.contains(&id)),
                "a target"
            );
        }
    }
    Some(())
}
