//! Checks that the stand-in driver runs correct kernels correctly, and that it catches the bugs
//! planted in other kernels.

use std::path::Path;

use anyhow::{Result, ensure};
use xshell::{Shell, cmd};

use super::{StandIn, build};
use crate::shared::target_dir;

/// Names of cases in `self_test/main.cpp`, each with a text that its output must contain.
type Cases = [(&'static str, &'static str)];

const ALWAYS: &Cases = &[
    (
        "block_scan",
        "running totals; launches=1 waits=1 allocations=1 copies=1 fills=0",
    ),
    ("collectives", "ones;"),
    ("new_memory", "poison; launches=0"),
    ("stale_shared", "poison; launches=1"),
    ("divergent_shuffle", "waits for lanes that never arrive"),
    ("divergent_shuffle", "error 719"),
    ("divergent_barrier", "at another __syncthreads"),
    ("host_pointer", "argument 0 is a host or freed pointer"),
    ("registered", "ones"),
    ("unregistered_too_early", "is a host or freed pointer"),
    ("unregistered_too_early", "error 700"),
    ("missing_wait", "poison; launches=1"),
    ("freed_too_early", "error 700"),
    ("empty_launch", "a launch of 0 blocks"),
    ("no_context", "no current context"),
    ("long_fill", "not inside one allocation"),
];
const ASCENDING: &Cases = &[
    ("tickets", "tickets in order"),
    ("tickets", "fills=1 live_bytes=3072"),
];
const SHUFFLED: &Cases = &[
    ("tickets", "tickets shuffled"),
    ("missing_barrier", "rubbish"),
];
const SANITIZED: &Cases = &[
    ("global_overrun", "heap-buffer-overflow"),
    ("shared_overrun", "global-buffer-overflow"),
    ("long_shift", "shift exponent"),
];

pub fn run(sh: &Shell) -> Result<()> {
    let sources = Path::new(build::SOURCES).join("self_test");
    let planted = sources.join("planted.cu");
    let text = sh.read_file(&planted)?;
    let names = build::names_after("__global__ void ", &text);
    let plain = build::library(sh, &planted, &names, false)?;
    let program = target_dir().join("emulator/self-test");
    cmd!(
        sh,
        "g++ {sources}/main.cpp {plain}/libcuda.so.1 -o {program}"
    )
    .run()?;

    let runs = [
        (0, false, ASCENDING),
        (1, false, SHUFFLED),
        (2, true, SANITIZED),
    ];
    for (schedule, sanitize, cases) in runs {
        let folder = build::library(sh, &planted, &names, sanitize)?;
        let stand_in = StandIn {
            folder,
            schedule,
            sanitize,
        };
        for (case, expected) in ALWAYS.iter().chain(cases) {
            let command = stand_in.command(sh, &program)?.arg(case);
            let output = command.ignore_status().output()?;
            let output = [output.stdout, output.stderr].concat();
            let output = String::from_utf8_lossy(&output);
            ensure!(
                output.contains(expected),
                "{case}, in schedule {schedule}, should say {expected:?}, but said:\n{output}"
            );
        }
        println!(
            "schedule {schedule}: {} checks passed",
            ALWAYS.len() + cases.len()
        );
    }
    Ok(())
}
