//! The lock-free insert, which leaves each id's slot holding the id's lowest position.
//!
//! Once a slot is taken, it only ever passes to a lower position of the same id, so a probe that
//! has gone past it never needs to look at it again. Every position also gets a link, which points
//! to itself while it holds its slot, and otherwise to a lower position of the same id. Once all
//! threads are done, following the links leads to each id's first occurrence without another look
//! at the table.

use std::sync::atomic::Ordering::{AcqRel, Relaxed};

/// The atomic operations that the insert needs. They are a trait so that `loom` can check the same
/// code that runs in production.
pub trait Atomic {
    fn get(&self) -> u32;
    fn set(&self, value: u32);
    /// Replaces `old` by `new`, or returns what is there instead.
    fn replace(&self, old: u32, new: u32) -> Result<u32, u32>;
}

macro_rules! atomic {
    ($type:ty) => {
        impl Atomic for $type {
            #[inline(always)]
            fn get(&self) -> u32 {
                self.load(Relaxed)
            }

            #[inline(always)]
            fn set(&self, value: u32) {
                self.store(value, Relaxed);
            }

            // A thread that takes a slot from another position overwrites that position's link.
            // `AcqRel` orders this after the position's own write to its link.
            #[inline(always)]
            fn replace(&self, old: u32, new: u32) -> Result<u32, u32> {
                self.compare_exchange(old, new, AcqRel, Relaxed)
            }
        }
    };
}

atomic!(std::sync::atomic::AtomicU32);
#[cfg(test)]
atomic!(loom::sync::atomic::AtomicU32);

/// A table that threads insert positions into.
pub struct Claims<'a, A> {
    /// A slot holds `base` plus a position, and is empty if it holds less than `base`. If ids can
    /// collide, the number of slots must be a power of two, and at least one must stay empty.
    pub slots: &'a [A],
    pub base: u32,
    pub links: &'a [A],
}

impl<A: Atomic> Claims<'_, A> {
    /// Inserts `position`, starting at the slot `home`. `has_same_id` compares another position's
    /// id with its own.
    #[inline(always)]
    pub fn claim(&self, home: usize, position: u32, has_same_id: impl Fn(u32) -> bool) {
        let link = &self.links[position as usize];
        link.set(position);
        let mut slot = home;
        let mut seen = self.slots[slot].get();
        loop {
            let holder = seen.checked_sub(self.base);
            match holder {
                Some(holder) if !has_same_id(holder) => {
                    slot = (slot + 1) & (self.slots.len() - 1);
                    seen = self.slots[slot].get();
                }
                Some(holder) if holder < position => return link.set(holder),
                _ => match self.slots[slot].replace(seen, self.base + position) {
                    Ok(_) => {
                        if let Some(ousted) = holder {
                            self.links[ousted as usize].set(position);
                        }
                        return;
                    }
                    Err(now) => seen = now,
                },
            }
        }
    }
}

// Loom runs threads on stacks of its own, which the LLVM target for Windows cannot unwind.
#[cfg(all(test, not(all(windows, target_abi = "llvm"))))]
mod tests {
    use std::sync::Arc;

    use loom::sync::atomic::AtomicU32;

    use super::{Atomic, Claims};

    const BASE: u32 = 10;

    /// Checks every interleaving of threads that each claim some positions of `ids`, all of which
    /// start at the last slot.
    fn check(ids: &'static [char], threads: &'static [&'static [u32]]) {
        loom::model(move || {
            // The slots hold stale values from an earlier use, and the links are arbitrary.
            let slots = Arc::new([BASE - 1, 0, 3, BASE - 1].map(AtomicU32::new));
            let links = Arc::new(Vec::from_iter(ids.iter().map(|_| AtomicU32::new(99))));
            let spawn = |positions: &'static &[u32]| {
                let (slots, links) = (slots.clone(), links.clone());
                loom::thread::spawn(move || {
                    let claims = Claims {
                        slots: &slots[..],
                        base: BASE,
                        links: &links[..],
                    };
                    for &at in *positions {
                        claims.claim(3, at, |other| ids[other as usize] == ids[at as usize]);
                    }
                })
            };
            for thread in Vec::from_iter(threads.iter().map(spawn)) {
                thread.join().unwrap();
            }

            let first = |at: usize| ids.iter().position(|&id| id == ids[at]).unwrap();
            for (at, link) in links.iter().enumerate() {
                let link = link.get() as usize;
                assert_eq!(ids[link], ids[at]);
                assert!(if at == first(at) {
                    link == at
                } else {
                    link < at
                });
            }
            let held = slots.iter().filter_map(|slot| slot.get().checked_sub(BASE));
            let mut held = Vec::from_iter(held.map(|at| at as usize));
            held.sort_unstable();
            let firsts = (0..ids.len()).filter(|&at| at == first(at));
            assert_eq!(held, Vec::from_iter(firsts));
        });
    }

    #[test]
    fn the_lowest_of_three_racing_copies_wins() {
        check(&['a', 'a', 'a'], &[&[2], &[1], &[0]]);
    }

    #[test]
    fn colliding_ids_get_one_slot_each() {
        check(&['a', 'b', 'b', 'a'], &[&[0, 1], &[2, 3]]);
        check(&['a', 'b', 'a'], &[&[2], &[1], &[0]]);
    }
}
