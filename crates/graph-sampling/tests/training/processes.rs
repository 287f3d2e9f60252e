//! Separate processes give the same bytes.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::process::Command;

use graph_sampling::{Backend, Share};
use test_support::on_every_backend;

use crate::generate::{self, CHOICES};
use crate::properties::shop;
use crate::sample::Sample;

on_every_backend!(another_process_resumes_a_rank_with_the_same_bytes);

/// Set in the child, which runs this same test on the CPU and only prints its rank's checksum.
const RANK: &str = "GRAPH_SAMPLING_TEST_RANK";
const CHILD: &str = "processes::cpu::another_process_resumes_a_rank_with_the_same_bytes";

fn another_process_resumes_a_rank_with_the_same_bytes<B: Backend>(backend: &B) {
    let loader = shop(300).loader(backend).unwrap().batch_size(32);
    let share = |rank| loader.clone().rank(rank, 2, Share::Padded);
    let checksum = |samples: Vec<Sample>| {
        let others = CHOICES.map(|choice| generate::case(&[choice], 4).check(backend));
        let hash = BuildHasherDefault::<DefaultHasher>::new().hash_one((samples, others));
        format!("checksum {hash:016x}")
    };
    if let Ok(rank) = std::env::var(RANK) {
        let resumed = share(rank.parse().unwrap()).workers(1).resume(9, 2);
        return println!("{}", checksum(Sample::all(resumed)));
    }
    let expected = [0, 1].map(|rank| checksum(Sample::all(share(rank).epoch(9).skip(2))));
    assert_ne!(expected[0], expected[1]);
    for (rank, expected) in expected.iter().enumerate() {
        let mut child = Command::new(std::env::current_exe().unwrap());
        child.args([CHILD, "--exact", "--nocapture"]);
        let output = child.env(RANK, rank.to_string()).output().unwrap();
        let printed = String::from_utf8_lossy(&output.stdout);
        assert!(printed.contains(expected), "no {expected} in {output:?}");
    }
}
