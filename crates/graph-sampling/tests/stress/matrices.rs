//! Converting, joining and cutting matrices.

use std::ops::Range;

use graph_sampling::{Coo, Csr, Id, ops};

use crate::dice::{Dice, fits};
use crate::plain::{Format, Plain, shape};

pub fn conversions<I: Id>(dice: &mut Dice) -> Option<()> {
    let (cpu, shape) = (&dice.cpu.clone(), shape(dice));
    if dice.flip() {
        let coo = Coo::<I>::random(dice, shape)?;
        let turned = dice.call(true, ops::transpose(cpu, &coo))?;
        assert_eq!(turned.plain(), coo.plain().transposed());
    } else {
        let csr = Csr::<I>::random(dice, shape)?;
        let coo = dice.call(true, ops::csr_to_coo(cpu, &csr))?;
        assert_eq!(coo.plain(), csr.plain());
        let turned = dice.call(true, ops::transpose(cpu, &csr))?;
        assert_eq!(turned.plain(), csr.plain().transposed().by_row());
    }
    Some(())
}

pub fn unions_and_cuts<I: Id>(dice: &mut Dice) -> Option<()> {
    match dice.flip() {
        true => join_and_cut::<I, Coo<I>>(dice),
        false => join_and_cut::<I, Csr<I>>(dice),
    }
}

fn join_and_cut<I: Id, M: Format<I>>(dice: &mut Dice) -> Option<()> {
    let (cpu, len) = (&dice.cpu.clone(), dice.up_to(4));
    let parts = dice.list(len, |dice| {
        let shape = shape(dice);
        M::random(dice, shape)
    });
    let parts = Vec::from_iter(parts.into_iter().flatten());
    let plains = Vec::from_iter(parts.iter().map(M::plain));
    let union = ops::disjoint_union(cpu, &parts);
    let Some((due, right)) = joined::<I>(&plains) else {
        assert!(union.is_err(), "the union's sizes overflow");
        return None;
    };
    let union = dice.call(true, union)?;
    assert_eq!(union.plain(), due);

    let mut cuts = right.clone();
    for offsets in &mut cuts {
        let odd = dice.count(3);
        dice.spoil(offsets, &[0, 1, odd]);
        offsets.truncate(dice.near(offsets.len()));
    }
    let part = |at: usize| cuts.each_ref().map(|cuts| cuts[at]..cuts[at + 1]);
    let partition = ops::partition(cpu, &union, &cuts[0], &cuts[1], &cuts[2]);
    if cuts == right {
        let partition = dice.call(true, partition)?;
        assert_eq!(Vec::from_iter(partition.iter().map(M::plain)), plains);
    } else if let Some(partition) = dice.attempt(true, partition) {
        for (at, matrix) in partition.iter().enumerate() {
            assert_eq!(Some(matrix.plain()), sliced(&due, part(at)));
        }
    }

    let (first, last) = (dice.up_to(parts.len()), dice.up_to(parts.len()));
    let ranges = right.map(|cuts| dice.count(cuts[first])..dice.count(cuts[last]));
    let (due, [entries, rows, columns]) = (sliced(&due, ranges.clone()), ranges);
    let slice = ops::slice(cpu, &union, entries, rows, columns);
    assert_eq!(Some(dice.attempt(due.is_some(), slice)?.plain()), due);
    Some(())
}

/// The union, and where each part's entries, rows and columns start, unless a number overflows.
pub fn joined<I: Id>(parts: &[Plain]) -> Option<(Plain, [Vec<usize>; 3])> {
    let (mut entries, mut shape) = (Vec::new(), (0_usize, 0_usize));
    let mut cuts = [vec![0], vec![0], vec![0]];
    for part in parts {
        let (first, (top, left)) = (entries.len(), shape);
        shape.0 = top.checked_add(part.shape.0)?;
        shape.1 = left.checked_add(part.shape.1)?;
        for &[row, column, id] in &part.entries {
            entries.push([top + row, left + column, id.checked_add(first)?]);
        }
        for (cuts, end) in cuts.iter_mut().zip([entries.len(), shape.0, shape.1]) {
            cuts.push(end);
        }
    }
    fits::<I>(shape.0.max(shape.1)).then_some((Plain { shape, entries }, cuts))
}

fn sliced(matrix: &Plain, [entries, rows, columns]: [Range<usize>; 3]) -> Option<Plain> {
    let size = |range: &Range<usize>, most| {
        (range.end <= most)
            .then_some(range.end)?
            .checked_sub(range.start)
    };
    let shape = (
        size(&rows, matrix.shape.0)?,
        size(&columns, matrix.shape.1)?,
    );
    let taken = matrix.entries.get(entries.clone())?.iter();
    let moved = taken.map(|&[row, column, id]| {
        let id = id.checked_sub(entries.start)?;
        let inside = rows.contains(&row) && columns.contains(&column);
        inside.then(|| [row - rows.start, column - columns.start, id])
    });
    let entries = moved.collect::<Option<_>>()?;
    Some(Plain { shape, entries })
}
