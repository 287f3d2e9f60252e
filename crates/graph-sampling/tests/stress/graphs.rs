//! Random graphs with everything that can be attached, beside a plain model of them.

use graph_sampling::{Cpu, Csr, Features, Graph, Id, Result};

use crate::dice::{Dice, all_below, fits, is_weight, raw};
use crate::plain::{Format, Plain, are_ends, ends};

/// Valid names, of which some would trouble a file system or a manifest.
const NAMES: [&str; 6] = ["user", "", "../é", "a\"\n", "User", "0"];

/// The name of every table of features. Each value of its row `n` is `n`.
pub const TABLE: &str = "own number";

pub struct NodeType {
    pub name: &'static str,
    pub count: usize,
    pub times: Option<Vec<f64>>,
}

#[derive(Clone)]
pub struct Relation {
    pub name: &'static str,
    pub src: usize,
    pub dst: usize,
    /// Rows are destinations.
    pub edges: Plain,
    pub reverse: Option<usize>,
    pub weights: Option<Vec<f64>>,
    pub mask: Option<Vec<bool>>,
    pub types: Option<Vec<usize>>,
    pub times: Option<Vec<f64>>,
}

impl Relation {
    fn new(name: &'static str, [src, dst]: [usize; 2], edges: Plain) -> Self {
        Self {
            name,
            src,
            dst,
            edges,
            reverse: None,
            weights: None,
            mask: None,
            types: None,
            times: None,
        }
    }
}

pub struct Model<I: Id> {
    pub graph: Graph<Cpu, I>,
    pub node_types: Vec<NodeType>,
    pub relations: Vec<Relation>,
    /// Whether times are floats.
    pub real: bool,
}

/// A graph with nothing attached, and its parts.
type Bare<I> = (Graph<Cpu, I>, Vec<NodeType>, Vec<Relation>);

pub fn numbered_rows(dice: &mut Dice, rows: usize) -> Features {
    let width = dice.pick(&[1, 3, 20]);
    let values = (0..rows as u16).flat_map(|row| vec![row; width]);
    Features::new(Vec::from_iter(values), width).unwrap()
}

pub fn whole(times: &[f64]) -> Vec<i64> {
    Vec::from_iter(times.iter().map(|&time| time as i64))
}

/// About `len` times of one kind, and whether they are valid.
pub fn times(dice: &mut Dice, len: usize, real: bool) -> (Vec<f64>, bool) {
    let mut times = dice.times(len);
    if !real {
        times = Vec::from_iter(whole(&times).into_iter().map(|time| time as f64));
    }
    let valid = times.len() == len && !times.iter().any(|time| time.is_nan());
    (times, valid)
}

fn listed<I: Id>([destinations, sources]: &[Vec<I>; 2], shape: (usize, usize)) -> Plain {
    let pairs = raw(destinations).into_iter().zip(raw(sources)).enumerate();
    let entries = pairs.map(|(id, (dst, src))| [dst, src, id]).collect();
    Plain { shape, entries }
}

fn node_type(dice: &mut Dice, name: &'static str) -> NodeType {
    let usual = dice.pick(&[0, 1, 2, 3, 5, 5, 9, 9, 30, 200]);
    let (count, times) = (dice.size(usual), None);
    NodeType { name, count, times }
}

impl<I: Id> Model<I> {
    pub fn random(dice: &mut Dice) -> Option<Self> {
        let (graph, node_types, relations) = match dice.flip() {
            true => Self::homogeneous(dice)?,
            false => Self::heterogeneous(dice)?,
        };
        let mut model = Self {
            graph,
            node_types,
            relations,
            real: dice.flip(),
        };
        for _ in 0..dice.up_to(6) {
            match dice.one_in(4) {
                true => model.attach_to_nodes(dice),
                false => model.attach_to_edges(dice),
            };
        }
        model.assert_describes(&model.graph);
        Some(model)
    }

    fn homogeneous(dice: &mut Dice) -> Option<Bare<I>> {
        let nodes = node_type(dice, "node");
        let shape = (nodes.count, nodes.count);
        let (graph, edges) = if dice.flip() {
            let ends = ends::<I>(dice, shape);
            let graph = Graph::from_edges(&dice.cpu, shape.0, &ends[1], &ends[0]);
            (
                dice.call(are_ends(&ends, shape), graph)?,
                listed(&ends, shape),
            )
        } else {
            let columns = dice.near(shape.0);
            let csr = Csr::random(dice, (shape.0, columns))?;
            let graph = Graph::from_csr(&dice.cpu, &csr);
            (dice.call(columns == shape.0, graph)?, csr.plain())
        };
        Some((
            graph,
            vec![nodes],
            vec![Relation::new("edge", [0, 0], edges)],
        ))
    }

    fn heterogeneous(dice: &mut Dice) -> Option<Bare<I>> {
        let (last, mut builder) = (dice.up_to(2), Graph::builder(&dice.cpu));
        let mut names = dice.shuffled(NAMES.to_vec());
        dice.spoil(&mut names, &NAMES);
        let types = Vec::from_iter(names[..=last].iter().map(|name| node_type(dice, name)));
        let (mut relations, mut valid) = (Vec::<Relation>::new(), true);
        for (at, nodes) in types.iter().enumerate() {
            builder = builder.node_type(nodes.name, nodes.count);
            valid &= fits::<I>(nodes.count) && !names[..at].contains(&nodes.name);
        }
        let len = 1 + dice.up_to(3);
        for (at, &name) in names[..dice.near(len)].iter().enumerate() {
            valid &= !names[..at].contains(&name);
            if at > 0 && dice.flip() {
                let of = if dice.odd() {
                    dice.up_to(at - 1)
                } else {
                    at - 1
                };
                let forward = &mut relations[of];
                if forward.reverse.is_none() || dice.odd() {
                    let named = dice.name(forward.name);
                    valid &= named == forward.name && forward.reverse.replace(at).is_none();
                    builder = builder.reverse(named, name);
                    let edges = forward.edges.transposed();
                    let mut turned = Relation::new(name, [forward.dst, forward.src], edges);
                    turned.reverse = Some(of);
                    relations.push(turned);
                    continue;
                }
            }
            let [src, dst] = [(); 2].map(|()| dice.up_to(last));
            let shape = (types[dst].count, types[src].count);
            let triple = (dice.name(types[src].name), name, types[dst].name);
            valid &= triple.0 == types[src].name;
            let edges = if dice.one_in(4) {
                let rows = dice.near(shape.0);
                let csr = Csr::random(dice, (rows, shape.1))?;
                (valid, builder) = (
                    valid && rows == shape.0,
                    builder.relation_from_csr(triple, &csr),
                );
                csr.plain()
            } else {
                let ends = ends::<I>(dice, shape);
                valid &= are_ends(&ends, shape);
                builder = builder.relation(triple, &ends[1], &ends[0]);
                listed(&ends, shape)
            };
            relations.push(Relation::new(name, [src, dst], edges));
        }
        valid &= types.iter().map(|it| it.count as u128).sum::<u128>() < 1 << 64;
        let graph = dice.call(valid && !relations.is_empty(), builder.build())?;
        Some((graph, types, relations))
    }

    fn attach_to_nodes(&mut self, dice: &mut Dice) -> Option<()> {
        let at = dice.up_to(self.node_types.len() - 1);
        let (graph, nodes) = (&self.graph, &mut self.node_types[at]);
        let name = dice.name(nodes.name);
        let named = dice.call(name == nodes.name, graph.node_type(name))?;
        let len = nodes.count.min(1000);
        self.graph = if dice.flip() {
            let rows = dice.near(len);
            let attached = named.with_node_features(TABLE, numbered_rows(dice, rows));
            dice.call(rows == nodes.count, attached)?
        } else {
            let (times, valid) = times(dice, len, self.real);
            let attached = match self.real {
                true => named.with_node_times(&times),
                false => named.with_node_times(whole(&times)),
            };
            let graph = dice.attempt(valid && len == nodes.count, attached)?;
            nodes.times = Some(times);
            graph
        };
        Some(())
    }

    /// A refusal leaves the graph as it was, which later calls then show.
    fn attach_to_edges(&mut self, dice: &mut Dice) -> Option<()> {
        let (graph, at) = (&self.graph, dice.up_to(self.relations.len() - 1));
        let (mut new, several) = (self.relations[at].clone(), self.relations.len() > 1);
        let name = dice.name(new.name);
        let named = dice.call(name == new.name, graph.relation(name))?;
        let (len, unnamed) = (
            new.edges.entries.len(),
            (!several || dice.odd()) && dice.flip(),
        );
        macro_rules! attach {
            ($method:ident($($argument:expr),+)) => {
                if unnamed { graph.$method($($argument),+) } else { named.$method($($argument),+) }
            };
        }
        let ids = Vec::from_iter(new.edges.entries.iter().map(|entry| entry[2]));
        let covers = |given: usize, is_good: &dyn Fn(usize) -> bool| {
            ids.iter().all(|&id| id < given && is_good(id))
        };
        let (plausible, attached): (bool, Result<_>) = match dice.up_to(6) {
            0 => {
                let weights = new.weights.insert(dice.weights(len));
                let plausible = covers(weights.len(), &|id| is_weight(&weights[id]));
                (plausible, attach!(with_weights(&*weights)))
            }
            1 => {
                let bias = Vec::from_iter(dice.weights(3).iter().map(|&it| it as f32));
                let tags = dice.about::<I>(len, 3);
                let weight = |&tag: &usize| bias.get(tag).map_or(f64::NAN, |&it| it.into());
                let weights = new.weights.insert(raw(&tags).iter().map(weight).collect());
                let plausible = covers(tags.len(), &|id| is_weight(&weights[id]));
                (plausible, attach!(with_tag_bias(&tags, &bias)))
            }
            2 => {
                let mask = new.mask.insert(dice.mask(len));
                (covers(mask.len(), &|_| true), attach!(with_mask(&*mask)))
            }
            3 => {
                let (types, count) = (dice.about::<I>(len, 2), dice.near(2));
                let count = dice.size(count);
                new.types = Some(raw(&types));
                let plausible = covers(types.len(), &|id| all_below(&types[id..=id], count));
                (plausible, attach!(with_edge_types(&types, count)))
            }
            4 => {
                let rows = dice.near(len);
                let table = numbered_rows(dice, rows);
                (
                    covers(rows, &|_| true),
                    attach!(with_edge_features(TABLE, table)),
                )
            }
            _ => {
                let times = new.times.insert(times(dice, len, self.real).0);
                let attached = match self.real {
                    true => attach!(with_edge_times(&*times)),
                    false => attach!(with_edge_times(whole(times))),
                };
                (covers(times.len(), &|id| !times[id].is_nan()), attached)
            }
        };
        self.graph = dice.attempt(plausible && !(several && unnamed), attached)?;
        if let Some(reverse) = new.reverse {
            self.relations[reverse].mask.clone_from(&new.mask);
            self.relations[reverse].times.clone_from(&new.times);
        }
        self.relations[at] = new;
        Some(())
    }

    pub fn assert_describes(&self, graph: &Graph<Cpu, I>) {
        let types = graph
            .node_types()
            .map(|it| (it.name(), it.num_nodes(), it.has_times()));
        assert!(
            types.eq(self
                .node_types
                .iter()
                .map(|it| (it.name, it.count, it.times.is_some())))
        );
        let nodes = self.node_types.iter().map(|it| it.count as u128);
        assert_eq!(graph.num_nodes() as u128, nodes.sum::<u128>());
        assert_eq!(graph.relations().len(), self.relations.len());
        assert_eq!(graph.csr().is_ok(), self.relations.len() == 1);
        for (found, due) in graph.relations().zip(&self.relations) {
            let [src, dst] = [due.src, due.dst].map(|at| self.node_types[at].name);
            assert_eq!(
                [found.src_type(), found.name(), found.dst_type()],
                [src, due.name, dst]
            );
            assert_eq!(
                found.reverse(),
                due.reverse.map(|at| self.relations[at].name)
            );
            assert_eq!(found.has_weights(), due.weights.is_some());
            assert_eq!(found.has_mask(), due.mask.is_some());
            assert_eq!(found.has_times(), due.times.is_some());
            assert_eq!(found.num_edge_types().is_some(), due.types.is_some());
            let [mut entries, mut edges] = [
                found.csr().unwrap().plain().entries,
                due.edges.entries.clone(),
            ];
            entries.sort_unstable();
            edges.sort_unstable();
            assert_eq!((found.num_edges(), &entries), (edges.len(), &edges));
            let degrees = edges.chunk_by(|a, b| a[0] == b[0]).map(<[_]>::len);
            assert_eq!(found.max_in_degree(), degrees.max().unwrap_or(0));
        }
    }
}
