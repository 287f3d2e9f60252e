use std::collections::HashMap;

use graph_core::{Backend, Cores, Key, SamplingOps, View};

use super::*;
use crate::Cpu;

/// A map under test, with a `HashMap` that gives the expected results.
struct Checked {
    queue: CpuQueue,
    map: IdMap<u64, Table>,
    ids: Vec<u64>,
    numbers: HashMap<u64, u64>,
}

impl Checked {
    fn new(cpu: &Cpu, given: &[u64], universe: Option<usize>, expected: usize) -> Self {
        let mut queue = cpu.queue(Cores::All).unwrap();
        let map = IdMap::new(list_of(&mut queue, given), universe, expected);
        let numbered = given.iter().enumerate().rev();
        Self {
            queue,
            map,
            ids: given.to_vec(),
            numbers: numbered.map(|(number, &id)| (id, number as u64)).collect(),
        }
    }

    fn intern(&mut self, ids: &[u64]) {
        let mut list = list_of(&mut self.queue, ids);
        let start = Count::Exact(0);
        self.queue.intern(&mut self.map, &mut list, start).unwrap();
        for (&id, number) in ids.iter().zip(list.view().host()) {
            let expected = self.numbers.entry(id).or_insert_with(|| {
                self.ids.push(id);
                self.ids.len() as u64 - 1
            });
            assert_eq!(number, expected, "the number of {id}");
        }
        assert!(self.map.ids.view().host() == self.ids);
    }

    fn lookup(&mut self, ids: &[u64]) {
        let numbers = lookup(&self.queue, &mut self.map, ids).unwrap();
        for (id, number) in ids.iter().zip(numbers.view().host()) {
            assert_eq!(number, self.numbers.get(id).unwrap_or(&u64::MAX), "{id}");
        }
    }

    fn slots(&mut self) -> Option<&mut Slots> {
        match self.map.table.as_mut().unwrap() {
            Table::Dense(slots) => Some(slots),
            Table::Hashed(_) => None,
        }
    }
}

fn list_of(queue: &mut CpuQueue, ids: &[u64]) -> List<u64> {
    let mut list = queue.list(ids.len()).unwrap();
    queue.append(&mut list, View::Host(ids)).unwrap();
    list
}

/// `len` random values, drawn from the first `distinct` multiples of `stride`.
fn random(seed: u64, len: u64, distinct: u64, stride: u64) -> Vec<u64> {
    let draw = |at| Key::new(seed).at(at).below(distinct) * stride;
    (0..len).map(draw).collect()
}

#[test]
fn a_reused_table_forgets_its_ids_even_when_its_base_runs_out() {
    let cpu = Cpu::with_threads(1).unwrap();
    let mut bases = Vec::new();
    for batch in 0..6 {
        let mut map = Checked::new(&cpu, &[], None, 8000);
        map.intern(&random(batch, 3000, 6000, 1));
        bases.push(map.slots().unwrap().base);
        map.intern(&random(batch + 10, 3000, 6000, 1));
        map.lookup(&random(batch + 20, 3000, 6000, 1));
        // The base runs out when the next batch starts, or between its calls.
        match batch {
            1 => map.slots().unwrap().raise_ceiling(u32::MAX - 2999),
            3 => map.slots().unwrap().raise_ceiling(u32::MAX - 3000),
            _ => {}
        }
    }
    assert!(bases[1] > bases[0], "{bases:?}");
    assert_eq!((bases[2], bases[4]), (1, u32::MAX - 3000));
}

#[test]
fn a_hash_table_that_is_full_finds_every_id() {
    // Small tables wrap round often, and a large one has many equal tags.
    let cpu = Cpu::with_threads(1).unwrap();
    for len in (1..200).chain([1 << 18]) {
        let ids: Vec<u64> = (1..=len).map(|id| id << 40).collect();
        let mut map = Checked::new(&cpu, &[], None, 0);
        map.intern(&ids);
        map.lookup(&ids);
        map.lookup(&random(len, len, 2 * len, 1 << 40));
    }
}

#[test]
fn a_table_grows_and_changes_kind_with_its_ids() {
    let mut map = Checked::new(&Cpu::with_threads(1).unwrap(), &[7, 0, 7], None, 0);
    map.intern(&[7, 1, 0]);
    assert!(map.slots().is_some());
    map.lookup(&[0, 2, 7, 1 << 20, u64::MAX]);
    for len in [5, 50, 500] {
        map.intern(&random(len, len, 10_000, 1));
        assert!(map.slots().is_none());
    }
    map.intern(&random(1, 5000, 10_000, 1));
    assert!(map.slots().is_some());
    map.intern(&[u64::MAX, 7, u64::MAX]);
    assert!(map.slots().is_none());
    map.lookup(&random(2, 5000, 20_000, 1));
}

#[test]
fn a_small_batch_gets_a_small_table_on_a_large_graph() {
    let nodes = 1 << 30;
    let mut map = Checked::new(&Cpu::new(), &[5], Some(nodes), nodes);
    map.intern(&random(0, 15, nodes as u64, 1));
    assert!(matches!(map.map.table, Some(Table::Hashed(table)) if table.capacity <= 16));
}

#[test]
fn threads_number_ids_as_one_does() {
    let cpu = Cpu::with_threads(8).unwrap();
    for (distinct, stride) in [
        (1, 1),
        (1000, 1),
        (400_000, 1),
        (50, 1 << 32),
        (1 << 30, 1 << 32),
    ] {
        let mut map = Checked::new(&cpu, &random(0, 1001, distinct, stride), None, 0);
        map.intern(&random(1, 600_001, distinct, stride));
        assert!(map.map.table.is_none(), "the call was not concurrent");
        map.intern(&random(2, 1000, distinct, stride));
        assert!(map.map.table.is_some(), "the small call was concurrent");
        map.lookup(&random(1, 100_000, 2 * distinct, stride));
    }
}
