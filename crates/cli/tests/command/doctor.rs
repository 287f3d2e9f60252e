//! `doctor`.

use crate::scratch::Scratch;

/// The exit status and all the output, with these variables set.
fn doctor(variables: &[(&str, &str)]) -> (Option<i32>, String) {
    let scratch = Scratch::new();
    let mut command = scratch.command("doctor");
    let output = command.envs(variables.iter().copied()).output().unwrap();
    let said = String::from_utf8([output.stdout, output.stderr].concat());
    (output.status.code(), said.unwrap())
}

#[test]
fn it_describes_the_machine_and_samples() {
    let (status, report) = doctor(&[]);
    assert_eq!(status, Some(0), "{report}");
    let version = format!("Version     {}\n", env!("CARGO_PKG_VERSION"));
    for words in [&version, "Cores", "iB may be used", "Huge pages", "Driver"] {
        assert!(report.contains(words), "{words:?} is not in {report}");
    }
    assert!(!report.contains("EiB"), "the memory is unknown: {report}");
    // Every platform must give this checksum.
    assert!(report.contains("checksum 48136d4a"), "{report}");
    assert!(report.contains("threads: the same batch"), "{report}");
}

#[cfg(feature = "cuda")]
#[test]
#[ignore = "needs a GPU or `cargo xtask emulate`"]
fn it_checks_every_cuda_device_and_fails_with_a_broken_driver() {
    let (status, report) = doctor(&[("EMULATOR_DEVICES", "2")]);
    let gpus = Vec::from_iter(report.lines().filter(|line| line.starts_with("GPU ")));
    assert!(status == Some(0) && !gpus.is_empty(), "{report}");
    assert!(gpus.iter().all(|line| line.ends_with("the same batch")));
    if std::env::var_os("GRAPH_SAMPLING_EMULATED").is_none() {
        return;
    }
    assert_eq!(gpus.len(), 2);
    for (variable, cause) in [
        (("EMULATOR_INIT_ERROR", "803"), "different releases"),
        (("EMULATOR_MEMORY", "1000"), "error: GPU 0: "),
    ] {
        let (status, report) = doctor(&[variable]);
        assert!(status == Some(1) && report.contains(cause), "{report}");
    }
}
