//! Random matrices, and their contents as plain lists.

use graph_sampling::ops::{self, Matrix};
use graph_sampling::{Buffer, Coo, Csr, Id};
use test_support::graphs::offsets_of;

use crate::dice::{Dice, all_below, fits, raw, read};

/// A row, a column and an edge id.
pub type Entry = [usize; 3];

#[derive(Clone, Debug, PartialEq)]
pub struct Plain {
    pub shape: (usize, usize),
    pub entries: Vec<Entry>,
}

impl Plain {
    fn new(shape: (usize, usize), ends: [Vec<usize>; 2], ids: Option<&Buffer<u64>>) -> Self {
        let [rows, columns] = ends;
        let ids = ids.map_or_else(|| Vec::from_iter(0..rows.len()), read);
        assert_eq!([columns.len(), ids.len()], [rows.len(); 2]);
        let entries = Vec::from_iter((0..rows.len()).map(|at| [rows[at], columns[at], ids[at]]));
        assert!(entries.iter().all(|it| it[0] < shape.0 && it[1] < shape.1));
        Self { shape, entries }
    }

    pub fn is_sorted(&self, fields: usize) -> bool {
        self.entries.is_sorted_by_key(|entry| &entry[..fields])
    }

    pub fn by_row(mut self) -> Self {
        self.entries.sort_by_key(|entry| entry[0]);
        self
    }

    pub fn transposed(&self) -> Self {
        let entries = self.entries.iter().map(|&[row, col, id]| [col, row, id]);
        Self {
            shape: (self.shape.1, self.shape.0),
            entries: entries.collect(),
        }
    }

    pub fn row(&self, row: usize) -> impl Iterator<Item = Entry> {
        self.entries.iter().copied().filter(move |it| it[0] == row)
    }
}

pub trait Format<I: Id>: Matrix<I> {
    /// A random matrix of about this shape, unless its arguments were rightly refused.
    fn random(dice: &mut Dice, shape: (usize, usize)) -> Option<Self>;

    /// Its contents, which must be within its shape and as sorted as it says.
    fn plain(&self) -> Plain;
}

pub fn shape(dice: &mut Dice) -> (usize, usize) {
    let [rows, columns] = [(); 2].map(|()| dice.up_to(9));
    (dice.size(rows), dice.size(columns))
}

/// The rows and columns of some entries, which are often sorted.
pub fn ends<I: Id>(dice: &mut Dice, shape: (usize, usize)) -> [Vec<I>; 2] {
    let is_empty = shape.0.min(shape.1) == 0 && !dice.odd();
    let len = if is_empty { 0 } else { dice.length() };
    let mut ends = [dice.ids(len, shape.0), dice.about(len, shape.1)];
    for list in &mut ends {
        if dice.one_in(3) {
            list.sort();
        }
    }
    ends
}

pub fn are_ends<I: Id>([rows, columns]: &[Vec<I>; 2], shape: (usize, usize)) -> bool {
    let inside = all_below(rows, shape.0) && all_below(columns, shape.1);
    inside && rows.len() == columns.len() && fits::<I>(shape.0.max(shape.1))
}

/// Edge ids for `len` entries, and whether they are valid.
fn edge_ids<I: Id>(dice: &mut Dice, len: usize) -> (Vec<I>, bool) {
    let ids = match dice.one_in(3) {
        true => dice.about(len, len),
        false => dice.shuffled(Vec::from_iter((0..len as u64).map(I::with_bits))),
    };
    let valid = ids.len() == len && all_below(&ids, 1 << 63);
    (ids, valid)
}

impl<I: Id> Format<I> for Coo<I> {
    fn random(dice: &mut Dice, shape: (usize, usize)) -> Option<Self> {
        let (cpu, ends) = (&dice.cpu.clone(), ends::<I>(dice, shape));
        let coo = Coo::new(cpu, shape, &ends[0], &ends[1]);
        let mut coo = dice.call(are_ends(&ends, shape), coo)?;
        let mut due = Plain::new(shape, ends.map(|ids| raw(&ids)), None);
        if dice.flip() {
            let (ids, valid) = edge_ids::<I>(dice, due.entries.len());
            coo = dice.call(valid, coo.with_edge_ids(cpu, &ids))?;
            (due.entries.iter_mut().zip(raw(&ids))).for_each(|(entry, id)| entry[2] = id);
        }
        let declared = match dice.up_to(2) {
            0 => dice.call(due.is_sorted(1), coo.declare_rows_sorted(cpu)),
            1 => dice.call(due.is_sorted(2), coo.declare_columns_sorted(cpu)),
            _ => None,
        };
        let coo = declared.unwrap_or(coo);
        assert_eq!(coo.plain(), due);
        Some(coo)
    }

    fn plain(&self) -> Plain {
        let shape = (self.num_rows(), self.num_columns());
        let ends = [self.rows(), self.columns()].map(read);
        let plain = Plain::new(shape, ends, self.edge_ids());
        assert_eq!(self.num_entries(), plain.entries.len());
        assert!(!self.rows_sorted() || plain.is_sorted(1));
        assert!(!self.columns_sorted() || plain.is_sorted(2));
        plain
    }
}

impl<I: Id> Format<I> for Csr<I> {
    fn random(dice: &mut Dice, shape: (usize, usize)) -> Option<Self> {
        let cpu = &dice.cpu.clone();
        if dice.flip() {
            let coo = Coo::<I>::random(dice, shape)?;
            let csr = dice.call(true, ops::coo_to_csr(cpu, &coo))?;
            assert_eq!(csr.plain(), coo.plain().by_row());
            return Some(csr);
        }
        let rows = dice.near(shape.0.min(20));
        let degrees = dice.list(rows, |dice| (dice.length() / 4 * shape.1.min(1)) as u64);
        let mut offsets = offsets_of(degrees);
        let columns = dice.about::<I>(offsets[rows] as usize, shape.1);
        dice.spoil(&mut offsets, &[0, 1, 1 << 31, u64::MAX]);
        offsets.truncate(dice.near(rows + 1));
        let offsets = test_support::from_bits::<I>(&offsets);
        let valid = offsets.len().checked_sub(1) == Some(shape.0)
            && (offsets.is_sorted() && offsets[0].bits() == 0)
            && offsets[shape.0].bits() == columns.len() as u64
            && (all_below(&columns, shape.1) && fits::<I>(shape.1));
        let mut csr = dice.call(valid, Csr::new(cpu, shape, &offsets, &columns))?;
        assert_eq!(read(csr.offsets()), raw(&offsets));
        assert_eq!(read(csr.columns()), raw(&columns));
        if dice.flip() {
            let (ids, valid) = edge_ids::<I>(dice, columns.len());
            csr = dice.call(valid, csr.with_edge_ids(cpu, &ids))?;
            assert_eq!(csr.edge_ids().map(read).unwrap_or_default(), raw(&ids));
        }
        let declared = dice.call(csr.plain().is_sorted(2), csr.declare_columns_sorted(cpu));
        Some(declared.unwrap_or(csr))
    }

    fn plain(&self) -> Plain {
        let (shape, offsets) = ((self.num_rows(), self.num_columns()), read(self.offsets()));
        assert_eq!((offsets.len(), offsets[0]), (shape.0 + 1, 0));
        let rows = (0..shape.0).flat_map(|row| vec![row; offsets[row + 1] - offsets[row]]);
        let ends = [rows.collect(), read(self.columns())];
        let plain = Plain::new(shape, ends, self.edge_ids());
        assert_eq!(self.num_entries(), plain.entries.len());
        assert!(!self.columns_sorted() || plain.is_sorted(2));
        plain
    }
}
