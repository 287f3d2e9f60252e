//! Small random cases with chosen options.

use graph_sampling::{Exclude, Layout, Subgraph};
use rand::RngExt;
use test_support::{Random, random};

use crate::case::{Case, Clock, Draws, Links, NodeType, Relation};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Choice {
    Typed,
    Timed,
    Weighted,
    Masked,
    Grouped,
    Linked,
    Disjoint,
    Bidirectional,
    Induced,
    Featured,
    Replacing,
    Exhaustive,
}

use Choice::*;

pub const CHOICES: [Choice; 12] = [
    Typed,
    Timed,
    Weighted,
    Masked,
    Grouped,
    Linked,
    Disjoint,
    Bidirectional,
    Induced,
    Featured,
    Replacing,
    Exhaustive,
];

struct Generator<'a> {
    random: Random,
    choices: &'a [Choice],
}

/// A case that makes these `choices`, and leaves their details to chance.
pub fn case(choices: &[Choice], seed: u64) -> Case {
    let random = random(seed);
    Generator { random, choices }.case(seed)
}

impl Generator<'_> {
    fn case(&mut self, seed: u64) -> Case {
        let subgraph = match (self.has(Bidirectional), self.has(Induced) && self.toss()) {
            (true, false) => Subgraph::Bidirectional,
            _ if self.has(Induced) => Subgraph::Induced,
            _ => Subgraph::Sampled,
        };
        let only_new = subgraph != Subgraph::Sampled || self.toss();
        let mut case = Case {
            layout: if only_new {
                Layout::Subgraph
            } else {
                Layout::Blocks
            },
            subgraph,
            disjoint: self.has(Disjoint),
            replace: self.has(Replacing),
            real_times: self.toss(),
            features: self.has(Featured),
            batch_size: self.one_of(&[2, 5, 100]),
            shuffle: self.toss(),
            seed,
            ..Case::default()
        };
        self.add_graph(&mut case);
        if self.has(Linked) {
            case.links = Some(self.links(&case));
        }
        for _ in 0..self.one_of(&[1, 1, 3]) {
            let node_type = self.below(case.types.len());
            let count = case.types[node_type].count;
            let len = self.below(8).min(4 * count);
            case.seeds
                .push((node_type, self.list(len, |g| g.below(count) as u32)));
        }
        if self.has(Timed) {
            case.clock = Some(Clock {
                latest: self.toss(),
                strict: self.toss(),
                window: self.one_of(&[None, None, Some(0), Some(3), Some(9)]),
            });
            let have_times = case
                .seeds
                .iter()
                .all(|&(t, _)| case.types[t].times.is_some());
            if self.has(Linked) || !have_times || self.toss() {
                case.cutoffs = Some(self.list(case.num_inputs(), |g| g.time() + 3));
            }
        }
        case
    }

    fn add_graph(&mut self, case: &mut Case) {
        let (types, relations) = match self.has(Typed) {
            true => (1 + self.below(4), 1 + self.below(5)),
            false => (1, 1),
        };
        for number in 0..types {
            let count = self.one_of(&[0, 1, 3, 8, 8, 20, 70][usize::from(number == 0)..]);
            let times = self.maybe(Timed, count, Self::time);
            case.types.push(NodeType { count, times });
        }
        let hops = self.one_of(&[0, 1, 2, 2, 2, 3]);
        for _ in 0..relations {
            let ends = [self.below(types), self.below(types)];
            let len = self.one_of(&[0, 4, 15, 60, 60, 150]);
            let mut relation = Relation::new(ends, self.pairs(case, ends, len), &[]);
            // The model knows only the reverses that are built as such.
            let is_taken = |new: &Relation| {
                let mut earlier = case.relations.iter();
                earlier.any(|it| new.is_reverse_of(it) || new.reversed(0).is_reverse_of(it))
            };
            while is_taken(&relation) {
                relation.pairs.pop();
            }
            if self.toss() {
                relation.pairs.sort_by_key(|pair| pair.1);
            }
            let len = relation.pairs.len();
            relation.times = match case.types.iter().any(|nodes| nodes.times.is_some()) {
                false if self.has(Timed) => Some(self.list(len, Self::time)),
                _ => self.maybe(Timed, len, Self::time),
            };
            let number = case.relations.len();
            case.relations.push(relation);
            if self.has(Typed) && (self.toss() || self.has(Bidirectional) && ends[0] != ends[1]) {
                case.relations.push(case.relations[number].reversed(number));
            }
        }
        // Disjoint batches and repeated picks multiply in each hop, so deep ones stay narrow.
        let fanouts = &[0, 1, 2, 2, 3, -1, 5, 33][..if hops > 2 { 5 } else { 8 }];
        for relation in &mut case.relations {
            let len = relation.pairs.len();
            relation.weights =
                self.maybe(Weighted, len, |g| g.one_of(&[0.0, 1e-30, 0.5, 1.0, 3.0]));
            relation.mask = self.maybe(Masked, len, |g| g.below(4) > 0);
            relation.groups = self.maybe(Grouped, len, |g| g.one_of(&[0, 1]));
            let fanouts = if self.has(Exhaustive) { &[-1] } else { fanouts };
            relation.fanouts = self.list(hops, |g| g.one_of(fanouts));
        }
        for number in 0..case.relations.len() {
            if let Some(forward) = case.relations[number].reverse_of {
                case.relations[number].mask = case.relations[forward].mask.clone();
            }
        }
    }

    fn links(&mut self, case: &Case) -> Links {
        let number = self.below(case.relations.len());
        let relation = &case.relations[number];
        let (len, num_edges) = (self.below(9), relation.pairs.len());
        let edges = self.list(len.min(num_edges), |g| g.below(num_edges) as u64);
        let mut pairs = Vec::from_iter(edges.iter().map(|&edge| relation.pairs[edge as usize]));
        let edges = self.toss().then_some(edges);
        if edges.is_none() {
            pairs.extend(self.pairs(case, relation.types, 2));
        }
        let has_reverse = relation.reverse_of.is_some()
            || case
                .relations
                .iter()
                .any(|other| other.reverse_of == Some(number));
        let mut excludes = vec![Exclude::Nothing];
        if case.subgraph != Subgraph::Bidirectional {
            excludes.push(Exclude::Targets);
        }
        if has_reverse || relation.types[0] == relation.types[1] {
            excludes.extend([Exclude::TargetsAndReverses; 2]);
        }
        let triplet = self.toss();
        let weights = [0, 1].map(|side| {
            let count = case.types[relation.types[side]].count;
            let weights = self.maybe(Weighted, count, |g| g.one_of(&[0.0, 1e-300, 1.0, 1e300]));
            let has_any = |weights: &Vec<f64>| weights.iter().any(|&weight| weight > 0.0);
            weights.filter(|it| has_any(it) && (side == 1 || !triplet))
        });
        let draws = Draws {
            triplet,
            amount: self.one_of(if triplet {
                &[0.0, 1.0, 3.0]
            } else {
                &[0.3, 1.0, 2.5]
            }),
            filtered: self.toss(),
            weights,
        };
        Links {
            relation: number,
            pairs,
            edges,
            exclude: self.one_of(&excludes),
            negatives: (self.below(4) > 0).then_some(draws),
        }
    }

    /// A third of the ends are node 0, which makes a hub, parallel edges and self loops.
    fn pairs(&mut self, case: &Case, types: [usize; 2], len: usize) -> Vec<(u32, u32)> {
        let counts = types.map(|node_type| case.types[node_type].count);
        self.list(if counts.contains(&0) { 0 } else { len }, |g| {
            counts
                .map(|count| (g.below(count) * g.one_of(&[0, 1, 1])) as u32)
                .into()
        })
    }

    fn time(&mut self) -> i64 {
        self.random.random_range(-6..7)
    }

    /// Usually a list if that `choice` was made, and never otherwise.
    fn maybe<T>(&mut self, choice: Choice, len: usize, item: fn(&mut Self) -> T) -> Option<Vec<T>> {
        (self.has(choice) && self.below(3) > 0).then(|| self.list(len, item))
    }

    fn list<T>(&mut self, len: usize, item: impl Fn(&mut Self) -> T) -> Vec<T> {
        (0..len).map(|_| item(self)).collect()
    }

    fn one_of<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.below(items.len())]
    }

    fn below(&mut self, bound: usize) -> usize {
        self.random.random_range(0..bound)
    }

    fn toss(&mut self) -> bool {
        self.random.random()
    }

    fn has(&self, choice: Choice) -> bool {
        self.choices.contains(&choice)
    }
}
