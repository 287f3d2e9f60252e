//! After a kill or a full disk, the path holds the old store or nothing, and every batch file is
//! complete.

use std::collections::BTreeMap;
use std::fs;
use std::process::{Child, Command, Output, Stdio};
use std::time::Instant;

use test_support::npy;

use crate::scratch::{NODES, Scratch, assert_failure};

type Files = BTreeMap<String, Vec<u8>>;

const CONVERT: &str = "convert edges.txt in/store --force --weighted --node-features x=x.npy";

/// The files of a store that is at `in/store`, and of the one that [`CONVERT`] writes.
fn old_and_new(scratch: &Scratch) -> [Files; 2] {
    let (shape, bytes) = (format!("({NODES}, 8192)"), vec![7; NODES as usize * 8192]);
    scratch.write("x.npy", npy::raw("|u1", &shape, false, &bytes));
    let [new, old] = [CONVERT, "convert edges.txt in/store --force"].map(|arguments| {
        scratch.run(arguments);
        scratch.files("in/store")
    });
    [old, new]
}

fn entries(scratch: &Scratch, folder: &str) -> usize {
    fs::read_dir(scratch.path(folder)).unwrap().count()
}

/// Runs the command with a limit on the size of a file, in blocks of 512 bytes. Passing it kills the
/// command, or else fails the write as a full disk does.
fn limited(scratch: &Scratch, arguments: &str, blocks: usize, kills: bool) -> Output {
    let trap = if kills { "" } else { "trap '' XFSZ;" };
    scratch.limited(
        arguments,
        &format!("{trap} ulimit -c 0; ulimit -f {blocks}"),
    )
}

#[test]
fn a_kill_at_any_moment_leaves_a_whole_store_or_none() {
    const MOMENTS: u32 = 60;
    let scratch = Scratch::new();
    let [old, new] = old_and_new(&scratch);
    let began = Instant::now();
    scratch.run(CONVERT);
    let whole_run = began.elapsed();
    for moment in 0..MOMENTS {
        let replaces = moment % 2 == 0;
        let _if_there_is_one = fs::remove_dir_all(scratch.path("in/store"));
        for (name, bytes) in old.iter().filter(|_| replaces) {
            scratch.write(&format!("in/store/{name}"), bytes);
        }
        let mut child = scratch
            .command(CONVERT)
            .stdout(Stdio::null())
            .spawn()
            .unwrap();
        std::thread::sleep(whole_run * moment / (MOMENTS - 10));
        child.kill().unwrap();
        child.wait().unwrap();
        if scratch.path("in/store").exists() {
            let found = scratch.files("in/store");
            assert!(found == new || replaces && found == old, "moment {moment}");
        }
    }
    scratch.run(CONVERT);
    assert!(scratch.files("in/store") == new && entries(&scratch, "in") == 1);
}

#[test]
fn a_kill_or_a_full_disk_in_any_file_leaves_the_old_store() {
    let scratch = Scratch::new();
    let [old, new] = old_and_new(&scratch);
    for blocks in [0, 1, 10, 100, 4000] {
        let killed = limited(&scratch, CONVERT, blocks, true);
        assert_eq!((killed.status.code(), entries(&scratch, "in")), (None, 2));
        assert!(scratch.files("in/store") == old);
        // This run removes the killed run's leftovers, and its own.
        let full = limited(&scratch, CONVERT, blocks, false);
        assert_failure(&full, &["in/store", "cannot write the store"]);
        assert!(scratch.files("in/store") == old && entries(&scratch, "in") == 1);
    }
    scratch.run(CONVERT);
    assert!(scratch.files("in/store") == new);
}

#[test]
fn a_kill_or_a_full_disk_leaves_no_part_of_a_batch() {
    let (scratch, sample) = (Scratch::new(), "sample edges.txt --out out");
    assert_eq!(limited(&scratch, sample, 10, true).status.code(), None);
    assert!(!scratch.path("out/batch-000000.npz").exists());
    assert_failure(&limited(&scratch, sample, 10, false), &["batch-000000.npz"]);
    assert_eq!(entries(&scratch, "out"), 0);
}

/// Starts the command, and suspends it once `folder` has an entry whose name starts with `prefix`.
fn suspended(scratch: &Scratch, arguments: &str, folder: &str, prefix: &str) -> Child {
    let mut child = scratch
        .command(arguments)
        .stdout(Stdio::null())
        .spawn()
        .unwrap();
    let has_entry = || {
        let mut entries = fs::read_dir(scratch.path(folder))
            .into_iter()
            .flatten()
            .flatten();
        entries.any(|it| it.file_name().to_string_lossy().starts_with(prefix))
    };
    while !has_entry() {
        assert!(child.try_wait().unwrap().is_none(), "it ended too soon");
    }
    signal(&child, "STOP");
    child
}

fn signal(child: &Child, name: &str) {
    let kill = format!("kill -{name} {}", child.id());
    assert!(
        Command::new("sh")
            .args(["-c", &kill])
            .status()
            .unwrap()
            .success()
    );
}

#[test]
fn ctrl_c_leaves_no_partial_store() {
    let scratch = Scratch::new();
    // The features are a hole in their file, and take seconds to write.
    let header = npy::raw("|u1", &format!("({NODES}, 10000000)"), false, &[]);
    scratch.write("x.npy", &header);
    let file = fs::File::options().write(true).open(scratch.path("x.npy"));
    file.unwrap()
        .set_len(header.len() as u64 + NODES as u64 * 10_000_000)
        .unwrap();
    for name in ["INT", "TERM"] {
        let mut child = suspended(&scratch, CONVERT, "in", ".partial-store-");
        signal(&child, name);
        signal(&child, "CONT");
        assert_eq!(
            (child.wait().unwrap().code(), entries(&scratch, "in")),
            (None, 0)
        );
    }
}

#[test]
fn a_second_run_cannot_write_to_the_folder_of_a_first() {
    let scratch = Scratch::new();
    let sample = "sample edges.txt --out out --force --batch-size 1";
    let mut first = suspended(
        &scratch,
        &format!("{sample} --epochs 99999"),
        "out",
        "batch-",
    );
    let second = scratch.command(sample).output().unwrap();
    first.kill().and_then(|()| first.wait()).unwrap();
    assert_failure(&second, &["out", "another run"]);
    scratch.run(sample);
    assert_eq!(entries(&scratch, "out"), NODES as usize);
    scratch.write("out/.in-use-00000000-other", "");
    scratch.fails(sample, &["another host", ".in-use-00000000-other"]);
}

#[test]
fn the_partial_store_of_another_host_is_left_alone() {
    let scratch = Scratch::new();
    let theirs = ["lock", "new/relation-0-offsets.npy"]
        .map(|it| format!(".partial-store-00000000-abcdef/{it}"));
    theirs.iter().for_each(|name| scratch.write(name, ""));
    scratch.run("convert edges.txt store");
    assert!(theirs.iter().all(|name| scratch.path(name).exists()));
}
