//! Matrices and graphs as plain lists, for brute force to work on.

use graph_sampling::ops::{CooGraph, CooRelation};
use graph_sampling::{Backend, Buffer, Coo, Csr, Id};
use rand::RngExt;
use rand::seq::SliceRandom;
use test_support::graphs::offsets_of;
use test_support::{Random, bits, from_bits};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Entry {
    pub row: u64,
    pub column: u64,
    pub id: u64,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Plain {
    pub shape: (usize, usize),
    pub entries: Vec<Entry>,
}

impl Plain {
    /// Up to `most` entries in any order, whose ids are their positions or else are shuffled.
    pub fn random(random: &mut Random, shape: (usize, usize), most: usize) -> Self {
        let len = if shape.0 * shape.1 == 0 {
            0
        } else {
            random.random_range(most / 2..=most)
        };
        let mut ids: Vec<_> = (0..len as u64).collect();
        if random.random() {
            ids.shuffle(random);
        }
        let mut below = |bound: usize| random.random_range(0..bound as u64);
        let entry = |id| Entry {
            row: below(shape.0),
            column: below(shape.1),
            id,
        };
        Self {
            shape,
            entries: ids.into_iter().map(entry).collect(),
        }
    }

    /// Often without rows, columns or entries.
    pub fn small(random: &mut Random) -> Self {
        let [rows, columns, most] = [6, 6, 30].map(|bound| random.random_range(0..bound));
        Self::random(random, (rows, columns), most)
    }

    pub fn sorted_by<K: Ord>(mut self, key: impl Fn(&Entry) -> K) -> Self {
        self.entries.sort_by_key(key);
        self
    }

    pub fn list(&self, field: impl Fn(&Entry) -> u64) -> Vec<u64> {
        self.entries.iter().map(field).collect()
    }

    /// The ids, unless they are the positions.
    fn explicit_ids(&self) -> Option<Vec<u64>> {
        Some(self.list(|entry| entry.id)).filter(|ids| !ids.is_sorted())
    }

    pub fn coo<I: Id>(&self, backend: &impl Backend) -> Coo<I> {
        let rows = from_bits(&self.list(|entry| entry.row));
        let columns = from_bits(&self.list(|entry| entry.column));
        let coo = Coo::new(backend, self.shape, rows, columns).unwrap();
        self.explicit_ids()
            .map_or(coo.clone(), |ids| coo.with_edge_ids(backend, ids).unwrap())
    }

    /// The entries in order of row.
    pub fn csr<I: Id>(&self, backend: &impl Backend) -> Csr<I> {
        let sorted = self.clone().sorted_by(|entry| entry.row);
        let mut degrees = vec![0; self.shape.0];
        self.entries
            .iter()
            .for_each(|entry| degrees[entry.row as usize] += 1);
        let columns = from_bits(&sorted.list(|entry| entry.column));
        let csr = Csr::new(backend, self.shape, offsets_of(degrees), columns).unwrap();
        sorted
            .explicit_ids()
            .map_or(csr.clone(), |ids| csr.with_edge_ids(backend, ids).unwrap())
    }

    fn zip(
        shape: (usize, usize),
        rows: Vec<u64>,
        columns: Vec<u64>,
        ids: Option<&Buffer<u64>>,
    ) -> Self {
        let ids = ids.map_or_else(|| (0..rows.len() as u64).collect(), bits);
        assert_eq!((rows.len(), ids.len()), (columns.len(), columns.len()));
        let entry = |((row, column), id)| Entry { row, column, id };
        let entries = rows.into_iter().zip(columns).zip(ids).map(entry).collect();
        Self { shape, entries }
    }
}

impl<I: Id> From<&Coo<I>> for Plain {
    fn from(coo: &Coo<I>) -> Self {
        let shape = (coo.num_rows(), coo.num_columns());
        Self::zip(shape, bits(coo.rows()), bits(coo.columns()), coo.edge_ids())
    }
}

impl<I: Id> From<&Csr<I>> for Plain {
    fn from(csr: &Csr<I>) -> Self {
        let offsets = bits(csr.offsets());
        assert_eq!(offsets[0], 0);
        let rows = (0..).zip(offsets.windows(2));
        let rows = rows.flat_map(|(row, ends)| (ends[0]..ends[1]).map(move |_| row));
        let shape = (csr.num_rows(), csr.num_columns());
        Self::zip(shape, rows.collect(), bits(csr.columns()), csr.edge_ids())
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PlainGraph {
    pub node_counts: Vec<usize>,
    /// Source type, destination type and edges.
    pub relations: Vec<(usize, usize, Plain)>,
}

/// A number of node types, and the pair of types of each relation.
pub fn random_schema(random: &mut Random) -> (usize, Vec<(usize, usize)>) {
    let (types, relations) = (random.random_range(1..4), random.random_range(0..5));
    let mut pick = || random.random_range(0..types);
    (types, (0..relations).map(|_| (pick(), pick())).collect())
}

impl PlainGraph {
    pub fn random(random: &mut Random, (types, pairs): &(usize, Vec<(usize, usize)>)) -> Self {
        let node_counts: Vec<_> = (0..*types).map(|_| random.random_range(0..9)).collect();
        let relation = |&(from, into): &(usize, usize)| {
            let (shape, most) = (
                (node_counts[from], node_counts[into]),
                random.random_range(0..9),
            );
            (from, into, Plain::random(random, shape, most))
        };
        let relations = pairs.iter().map(relation).collect();
        Self {
            node_counts,
            relations,
        }
    }

    pub fn graph(&self, backend: &impl Backend) -> CooGraph<i64> {
        let relations = self.relations.iter();
        let relations =
            relations.map(|(from, into, edges)| CooRelation::new(*from, *into, edges.coo(backend)));
        CooGraph::new(&*self.node_counts, relations.collect::<Vec<_>>()).unwrap()
    }
}

impl From<&CooGraph<i64>> for PlainGraph {
    fn from(graph: &CooGraph<i64>) -> Self {
        let relation = |it: &CooRelation<i64>| (it.src_type(), it.dst_type(), it.edges().into());
        Self {
            node_counts: graph.node_counts().to_vec(),
            relations: graph.relations().iter().map(relation).collect(),
        }
    }
}

/// The distinct values by first occurrence, found in quadratic time.
pub fn distinct<T: PartialEq>(values: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut seen = Vec::new();
    for value in values {
        if !seen.contains(&value) {
            seen.push(value);
        }
    }
    seen
}
