//! Lists and tables of values, and their renumbering.

use graph_sampling::io::IdTable;
use graph_sampling::{Buffer, Cpu, Fanout, Features, Id, ops};
use test_support::{bits, host};

use crate::dice::{Dice, all_below, raw, read};

/// The first occurrences.
pub fn distinct<T: Clone + PartialEq>(list: &[T]) -> Vec<T> {
    let mut seen = Vec::new();
    for value in list {
        if !seen.contains(value) {
            seen.push(value.clone());
        }
    }
    seen
}

pub fn containers<I: Id>(dice: &mut Dice) -> Option<()> {
    buffers_and_features::<I>(dice).and(id_tables::<I>(dice))
}

fn buffers_and_features<I: Id>(dice: &mut Dice) -> Option<()> {
    let (cpu, threads) = (&dice.cpu.clone(), dice.count(1));
    dice.call((1..=4096).contains(&threads), Cpu::with_threads(threads));
    let fanout = (dice.count(1) as i64).wrapping_sub(2);
    dice.call(fanout >= -1, Fanout::from_signed(fanout));

    let (rows, width) = (dice.up_to(9), dice.pick(&[1, 1, 2, 3, 4, 7, 16, 33]));
    let values = dice.about::<I>(rows * width, 1000);
    let (start, end) = (dice.up_to(values.len()), dice.up_to(values.len()));
    let range = dice.count(start)..dice.count(end);
    let buffer = Buffer::from_owner(values.clone());
    let due = values.get(range.clone());
    let part = dice.call(due.is_some(), buffer.slice(range));
    assert_eq!(part.as_ref().and_then(Buffer::as_slice), due);

    let width = dice.count(width);
    let plausible = values.len().is_multiple_of(width);
    let table = dice.attempt(plausible, Features::new(buffer, width))?;
    assert_eq!(table.num_rows() * table.width(), values.len());
    assert!(table.values::<f32>().is_err());
    let len = dice.pick(&[0, 1, 1, 2, 3, 31, 32]);
    let mut shape = dice.list(len, |dice| dice.count(1));
    shape.iter_mut().take(1).for_each(|first| *first = width);
    let size = (shape.iter()).fold(1, |size: u128, &it| size.saturating_mul(it as u128));
    let shaped = table.with_row_shape(&shape);
    let table = dice.attempt(size == width as u128 && len < 32, shaped)?;

    let len = dice.length();
    let rows = dice.ids::<I>(len, table.num_rows());
    let selected = table.upload(cpu).unwrap().select_rows(cpu, &rows);
    let selected = dice.call(all_below(&rows, table.num_rows()), selected)?;
    assert_eq!(selected.row_shape(), shape);
    let due = raw(&rows)
        .into_iter()
        .flat_map(|row| &values[row * width..][..width]);
    let found = host(&selected.download().unwrap().values::<I>().unwrap());
    assert!(found.iter().eq(due));
    Some(())
}

fn id_tables<I: Id>(dice: &mut Dice) -> Option<()> {
    let len = dice.length();
    let ids = dice.ids::<I>(len, 50);
    let ids = Vec::from_iter(ids.iter().map(|id| id.bits() as i64));
    let is_valid = distinct(&ids).len() == len;
    let integers = dice.attempt(is_valid, IdTable::from_integers(&ids));
    let mut names = Vec::from_iter(ids.iter().map(|id| id.to_string().into_bytes()));
    let named = dice.attempt(is_valid, IdTable::from_names(&names));
    let sought = dice.count(1) as i64;
    for table in integers.into_iter().chain(named) {
        let found = table.find_integer(sought).map(|at| ids[at]);
        assert_eq!(found, ids.contains(&sought).then_some(sought));
        assert_eq!(table.find(sought.to_string()), table.find_integer(sought));
        let at = dice.count(1);
        let due = ids.get(at).map(i64::to_string);
        assert_eq!(
            (table.len(), table.get(at).as_deref()),
            (len, due.as_deref())
        );
    }

    dice.spoil(&mut names, &[vec![], vec![0xff, 0], "é".into()]);
    let names = distinct(&names);
    let table = dice.call(true, IdTable::from_names(&names))?;
    for (at, name) in names.iter().enumerate() {
        assert_eq!(table.get(at), Some(String::from_utf8_lossy(name)));
        assert_eq!(table.find(name), Some(at));
    }
    Some(())
}

pub fn renumbering<I: Id>(dice: &mut Dice) -> Option<()> {
    let (cpu, len) = (&dice.cpu.clone(), dice.length());
    let times = dice.times(len);
    let unique = dice.call(true, ops::unique(cpu, &times))?;
    let keys = |times: &[f64]| Vec::from_iter(times.iter().map(|it| (!it.is_nan()).then_some(*it)));
    let (values, inverse) = (keys(&host(unique.values())), read(unique.inverse()));
    assert_eq!(values, distinct(&keys(&times)));
    assert!(inverse.iter().map(|&at| values[at]).eq(keys(&times)));
    let due = (0..values.len()).map(|at| inverse.iter().filter(|&&it| it == at).count());
    assert_eq!(read(&unique.counts(cpu).unwrap()), Vec::from_iter(due));

    let (bound, few) = (dice.count(40), dice.up_to(5));
    let (src, mut first) = (dice.ids::<I>(len, bound), dice.ids::<I>(few, bound));
    assert_eq!(ops::count_unique(cpu, &src).unwrap(), distinct(&src).len());
    if !dice.odd() {
        first = distinct(&first);
    }
    let all = distinct(&[&first[..], &src].concat());
    let mut dst = dice.list(len, |dice| dice.pick(&all));
    dice.spoil(&mut dst, &[0, 41, u64::MAX].map(I::with_bits));
    let valid = first == distinct(&first) && dst.iter().all(|id| all.contains(id));
    let compacted = dice.call(valid, ops::unique_and_compact(cpu, &src, &dst, first))?;
    assert_eq!(host(compacted.unique_ids()), all);
    for (local, ids) in [(compacted.src(), src), (compacted.dst(), dst)] {
        assert!(bits(local).iter().map(|&at| all[at as usize]).eq(ids));
    }
    Some(())
}
