//! Random samplers, and what each of their batches must be.

use graph_sampling::{
    Batch, Block, Cpu, Fanout, Features, Id, Layout, NeighborSampler, Subgraph, Temporal,
};

use crate::dice::{Dice, picks_due, read};
use crate::graphs::{Model, Relation, TABLE};
use crate::plain::Entry;
use crate::values::distinct;

pub struct Sampling<I: Id> {
    pub model: Model<I>,
    pub sampler: NeighborSampler<Cpu, I>,
    pub temporal: bool,
    /// Whether the loader leaves edges out, so that a row may give fewer than its fanout.
    pub excludes: bool,
    /// For each relation and hop, one fanout or one for each edge type.
    fanouts: Vec<Vec<Vec<Fanout>>>,
    replace: bool,
    pub disjoint: bool,
    subgraph: Subgraph,
}

/// A fanout for each of about `hops` hops, or for each of two edge types in each.
fn fanouts(dice: &mut Dice, hops: usize, by_type: bool) -> Vec<Vec<Fanout>> {
    dice.list(hops, |dice| {
        let types = if by_type { dice.near(2) } else { 1 };
        dice.list(types, Dice::fanout)
    })
}

/// Asserts that a table made by `numbered_rows` has just these rows.
pub fn assert_rows(table: &Features, rows: &[usize]) {
    let due = rows.iter().flat_map(|&row| vec![row; table.width()]);
    assert_eq!(read(&table.values::<u16>().unwrap()), Vec::from_iter(due));
}

impl<I: Id> Sampling<I> {
    pub fn random(dice: &mut Dice, model: Model<I>) -> Option<Self> {
        let (graph, hops) = (&model.graph, dice.pick(&[0, 1, 1, 2, 2, 2, 3]));
        let has_types = |dice: &mut Dice, it: &Relation| it.types.is_some() || dice.odd();
        let fit = |given: &[Vec<Fanout>], name| {
            let types = graph.relation(name).unwrap().num_edge_types().unwrap_or(1);
            given.iter().all(|hop| hop.len() == types)
        };
        let by_type = has_types(dice, &model.relations[0]) && dice.flip();
        let given = fanouts(dice, hops, by_type);
        let mut sampler = if by_type {
            let valid = model.relations.iter().all(|it| fit(&given, it.name));
            dice.attempt(valid, NeighborSampler::per_edge_type(graph, &given))?
        } else {
            NeighborSampler::new(graph, given.concat())
        };
        let mut all = vec![given; model.relations.len()];
        for (relation, due) in model.relations.iter().zip(&mut all) {
            if dice.one_in(4) {
                let (by_type, len) = (has_types(dice, relation), dice.near(hops));
                let name = dice.name(relation.name);
                *due = fanouts(dice, len, by_type);
                let changed = match by_type {
                    true => sampler.relation_fanouts_per_edge_type(name, &*due),
                    false => sampler.relation_fanouts(name, due.concat()),
                };
                let valid = name == relation.name && len == hops && (!by_type || fit(due, name));
                sampler = dice.call(valid, changed)?;
            }
        }
        let (replace, disjoint) = (dice.one_in(3), dice.one_in(4));
        let layout = dice.pick(&[Layout::Blocks, Layout::Subgraph]);
        sampler = sampler
            .seed(dice.seed())
            .replace(replace)
            .disjoint(disjoint)
            .layout(layout);
        let mut subgraph = Subgraph::Sampled;
        if dice.one_in(3) {
            subgraph = dice.pick(&[subgraph, Subgraph::Bidirectional, Subgraph::Induced]);
            let turns = model
                .relations
                .iter()
                .all(|it| it.src == it.dst || it.reverse.is_some());
            let valid = turns || subgraph != Subgraph::Bidirectional;
            sampler = dice.call(valid, sampler.subgraph(subgraph))?;
        }
        let has_times = model.relations.iter().any(|it| it.times.is_some())
            || model.node_types.iter().any(|it| it.times.is_some());
        let temporal = (has_times || dice.odd()) && !dice.one_in(4);
        if temporal {
            let clock = Temporal::new().latest(dice.flip()).strict(dice.flip());
            let window = dice.weights(2).first().copied().unwrap_or(f64::INFINITY);
            let clock = match (dice.one_in(3), model.real != dice.odd()) {
                (true, true) => clock.window(window),
                (true, false) => clock.window(window as i64),
                (false, _) => clock,
            };
            sampler = dice.attempt(has_times, sampler.temporal(clock))?;
        }
        Some(Self {
            model,
            sampler,
            temporal,
            excludes: false,
            fanouts: all,
            replace,
            disjoint: disjoint || temporal,
            subgraph,
        })
    }

    /// `cutoffs` has one for each of the batch's seeds, if they are known.
    pub fn check(&self, batch: &Batch<I>, cutoffs: Option<&[f64]>) {
        let (types, model) = (batch.node_types(), &self.model);
        let ids = Vec::from_iter(types.iter().map(|nodes| read(nodes.ids())));
        let owners = Vec::from_iter(types.iter().map(|nodes| {
            assert_eq!(nodes.seed_numbers().is_some(), self.disjoint);
            nodes
                .seed_numbers()
                .map_or(vec![0; nodes.ids().len()], read)
        }));
        assert_eq!(batch.num_nodes(), ids.iter().map(Vec::len).sum::<usize>());
        for (at, due) in model.node_types.iter().enumerate() {
            let nodes = batch.node_type(due.name).unwrap();
            assert!(ids[at].iter().all(|&node| node < due.count));
            assert_eq!(nodes.counts().first(), Some(&nodes.num_seeds()));
            assert_eq!(nodes.counts().last(), Some(&ids[at].len()));
            let mut seen = std::collections::HashSet::new();
            for (local, key) in ids[at].iter().zip(&owners[at]).enumerate() {
                assert!(
                    seen.insert(key) || local < nodes.num_seeds(),
                    "a node twice"
                );
            }
            let tables = model.graph.node_type(due.name).unwrap().feature_tables();
            assert_eq!(nodes.feature_tables().len(), tables.len());
            nodes
                .features(TABLE)
                .iter()
                .for_each(|table| assert_rows(table, &ids[at]));
        }
        for (at, relation) in model.relations.iter().enumerate() {
            let (edges, [from, into]) = (
                batch.relation(relation.name).unwrap(),
                [relation.src, relation.dst],
            );
            let [src, dst, edge_ids] =
                [read(edges.src()), read(edges.dst()), read(edges.edge_ids())];
            assert_eq!([src.len(), dst.len()], [edge_ids.len(); 2]);
            let mut real = relation.edges.entries.clone();
            real.sort_unstable();
            for ((src, dst), &id) in src.into_iter().zip(dst).zip(&edge_ids) {
                assert_eq!(owners[from][src], owners[into][dst]);
                let (src, dst) = (ids[from][src], ids[into][dst]);
                let is_real = |entry| real.binary_search(&entry).is_ok();
                let turned = self.subgraph == Subgraph::Bidirectional && is_real([src, dst, id]);
                assert!(is_real([dst, src, id]) || turned, "no such edge");
            }
            let tables = model
                .graph
                .relation(relation.name)
                .unwrap()
                .feature_tables();
            assert_eq!(edges.feature_tables().len(), tables.len());
            edges
                .features(TABLE)
                .iter()
                .for_each(|table| assert_rows(table, &edge_ids));
            assert_eq!(edges.blocks().len(), self.fanouts[at].len());
            for (block, fanouts) in edges.blocks().iter().zip(&self.fanouts[at]) {
                let cutoff = |row: usize| Some(cutoffs?[owners[into][row]]);
                self.check_block(block, relation, fanouts, &cutoff);
            }
        }
        assert!(batch.node_type("none").is_err() && batch.relation("none").is_err());
        assert!(batch.node_features("").is_err() && batch.edge_features("").is_err());
    }

    fn check_block(
        &self,
        block: &Block<I>,
        relation: &Relation,
        fanouts: &[Fanout],
        cutoff: &dyn Fn(usize) -> Option<f64>,
    ) {
        let [src_nodes, dst_nodes, src, dst] = [
            block.src_nodes(),
            block.dst_nodes(),
            block.src(),
            block.dst(),
        ]
        .map(read);
        let (ids, offsets) = (read(block.edge_ids()), read(&block.offsets().unwrap()));
        assert_eq!(
            [block.num_src(), block.num_dst()],
            [src_nodes.len(), dst_nodes.len()]
        );
        assert_eq!(offsets.len(), block.rows().len() + 1);
        assert_eq!(
            [offsets[0], offsets[offsets.len() - 1]],
            [0, block.num_edges()]
        );
        let node_times = &self.model.node_types[relation.src].times;
        let type_of = |entry: &Entry| relation.types.as_ref().map_or(0, |types| types[entry[2]]);
        for (row, span) in block.rows().zip(offsets.windows(2)) {
            assert!(dst[span[0]..span[1]].iter().all(|&dst| dst == row));
            let in_time = |times: &Option<Vec<f64>>, at: usize| {
                let limit = times.as_ref().zip(cutoff(row));
                limit.is_none_or(|(times, cutoff)| times[at] <= cutoff)
            };
            let eligible =
                Vec::from_iter(relation.edges.row(dst_nodes[row]).filter(|&[_, src, id]| {
                    relation.weights.as_ref().is_none_or(|it| it[id] > 0.0)
                        && relation.mask.as_ref().is_none_or(|it| it[id])
                        && (in_time(&relation.times, id) && in_time(node_times, src))
                }));
            let picks = (span[0]..span[1]).map(|at| [dst_nodes[row], src_nodes[src[at]], ids[at]]);
            let picks = Vec::from_iter(picks);
            assert!(
                picks.iter().all(|pick| eligible.contains(pick)),
                "an ineligible edge"
            );
            for kind in distinct(&Vec::from_iter(eligible.iter().map(type_of))) {
                let count = |list: &[Entry]| list.iter().filter(|it| type_of(it) == kind).count();
                let due = picks_due(
                    count(&eligible),
                    fanouts[kind % fanouts.len()],
                    self.replace,
                );
                let (found, narrowed) = (count(&picks), self.temporal || self.excludes);
                assert!(
                    found == due || narrowed && found < due,
                    "{found} picks, not {due}"
                );
            }
        }
    }
}
