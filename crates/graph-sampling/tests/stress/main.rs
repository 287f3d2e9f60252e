//! Seeded random input, valid and not, for every public entry point. No call may panic or hang: it
//! fails with an error, or gives a result that agrees with its input.

mod batches;
mod coo_graphs;
mod dice;
mod endurance;
mod files;
mod graphs;
mod huge;
mod loaders;
mod matrices;
mod plain;
mod rows;
mod values;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::sync::{PoisonError, RwLock};
use std::time::Duration;

use dice::{Dice, Tally};

/// A case takes milliseconds.
const HANG: Duration = Duration::from_secs(300);

/// Tests that measure or need much of the process's memory run alone.
static TURN: RwLock<()> = RwLock::new(());

#[cfg(target_os = "linux")]
fn alone() -> std::sync::RwLockWriteGuard<'static, ()> {
    TURN.write().unwrap_or_else(PoisonError::into_inner)
}

/// Runs `cases` times the scale, taking turns with the functions for a narrow signed id type and a
/// wide unsigned one.
fn run(cases: u64, by_id_type: [fn(&mut Dice) -> Option<()>; 2]) {
    let _turn = TURN.read().unwrap_or_else(PoisonError::into_inner);
    let scale = std::env::var("GRAPH_SAMPLING_STRESS_SCALE");
    let scale: u64 = scale.map_or(1, |scale| scale.parse().expect("a whole number"));
    let cases = scale * test_support::scaled(cases, cases / 10);
    let (starting, started) = channel();
    let thread = std::thread::spawn(move || {
        let mut tally = Tally::default();
        let failed = Vec::from_iter((0..cases).filter(|&case| {
            starting.send(case).unwrap();
            let (mut dice, run) = (Dice::new(case, &mut tally), by_id_type[case as usize % 2]);
            let failed = catch_unwind(AssertUnwindSafe(|| run(&mut dice))).is_err();
            if failed {
                eprintln!("That was case {case}.");
            }
            failed
        }));
        (failed, tally)
    });
    let mut case = 0;
    loop {
        match started.recv_timeout(HANG) {
            Ok(next) => case = next,
            Err(RecvTimeoutError::Timeout) => panic!("case {case} hangs"),
            Err(RecvTimeoutError::Disconnected) => break,
        }
    }
    let (failed, tally) = thread.join().unwrap();
    assert!(failed.is_empty(), "the cases {failed:?} of {cases} failed");

    let [results, errors] = [0, 1].map(|at| tally.values().map(|it| it[at]).sum::<usize>());
    println!("{cases} cases gave {results} results and {errors} errors");
    assert!(errors > 0, "nothing was refused");
    for (call, [results, _]) in tally {
        let untested = results == 0 && test_support::scaled(true, false);
        assert!(!untested, "the call at {call} never gave a result to check");
    }
}

macro_rules! random_calls {
    ($($module:ident::$test:ident, $cases:expr;)+) => {
        $(#[test]
        fn $test() {
            run($cases, [$module::$test::<i32>, $module::$test::<u64>]);
        })+
    };
}

random_calls! {
    values::containers, 2000;
    values::renumbering, 2000;
    matrices::conversions, 3000;
    matrices::unions_and_cuts, 3000;
    rows::picks_from_rows, 4000;
    rows::picks_by_tag, 3000;
    coo_graphs::blocks, 3000;
    coo_graphs::batches_of_graphs, 2000;
    loaders::node_batches, 5000;
    loaders::link_batches, 5000;
    files::stores, 200;
    files::reading_options, 1000;
}
