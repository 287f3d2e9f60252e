//! `--backend`, in builds with and without the `cuda` feature.

use test_support::npy;

use crate::scratch::Scratch;

#[cfg(not(feature = "cuda"))]
#[test]
fn a_cpu_build_says_how_to_get_the_gpu_backend() {
    Scratch::new().fails(
        "sample edges.txt --backend cuda",
        &["built without", "--features cuda"],
    );
}

#[cfg(feature = "cuda")]
#[test]
fn a_gpu_build_needs_a_driver_only_when_asked_for_the_gpu() {
    let scratch = Scratch::new();
    // This hides the stand-in driver, and the devices of a real one.
    let without_gpu = |arguments| {
        let mut command = scratch.command(arguments);
        command
            .env_remove("LD_LIBRARY_PATH")
            .env("CUDA_VISIBLE_DEVICES", "");
        command.output().unwrap()
    };
    let on_cpu = without_gpu("sample edges.txt --out out");
    assert!(on_cpu.status.success(), "{on_cpu:?}");
    assert_eq!(scratch.files("out").len(), 1);
    let on_gpu = without_gpu("sample edges.txt --backend cuda");
    crate::scratch::assert_failure(&on_gpu, &["--backend cuda", "CUDA"]);
}

#[cfg(feature = "cuda")]
#[test]
#[ignore = "needs a GPU or `cargo xtask emulate`"]
fn cuda_writes_the_bytes_that_the_cpu_does() {
    let scratch = Scratch::new();
    for options in [
        "--shuffle --epochs 2",
        "--layout subgraph --replace",
        "--weighted --threads 1",
        "--labor --layer-dependency",
    ] {
        let [cpu, cuda] = ["cpu", "cuda"].map(|backend| {
            let report = scratch.run(&format!(
                "sample edges.txt --fanouts 4,-1,2 --batch-size 128 {options} --backend {backend} \
                 --out {backend} --force"
            ));
            assert!(report.contains(&backend.to_uppercase()), "{report}");
            scratch.files(backend)
        });
        assert!(cpu.len() >= 3 && cpu == cuda, "{options}");
    }
}

/// A folder with a store, whose nodes have 40 bytes of features each.
fn with_store() -> Scratch {
    let (scratch, nodes) = (Scratch::new(), crate::scratch::NODES);
    let values = Vec::from_iter(0..5 * nodes);
    scratch.write(
        "x.npy",
        npy::raw(
            "<i8",
            &format!("({nodes}, 5)"),
            false,
            &npy::encode("<i8", &values),
        ),
    );
    scratch.run("convert edges.txt store --node-features x=x.npy");
    scratch
}

#[test]
fn the_cpu_says_that_it_caches_nothing() {
    let options = "sample store --graph-memory host --feature-cache 4000";
    with_store().run_with_note(options, "nothing is cached");
}

#[cfg(feature = "cuda")]
#[test]
#[ignore = "needs a GPU or `cargo xtask emulate`"]
fn cuda_writes_the_same_bytes_from_host_memory() {
    let (scratch, sample) = (with_store(), "sample store --fanouts 3,2 --batch-size 100");
    scratch.run(&format!("{sample} --out cpu"));
    let sample = format!("{sample} --backend cuda --graph-memory host --feature-cache 4080");
    let report = scratch.json(&format!("{sample} --out cuda"));
    assert!(scratch.files("cpu") == scratch.files("cuda"));
    let table = &report["features"][0];
    assert!(table["staged_because"].is_null() && table["cached_rows"] == 100);
    assert!((0.3..0.9).contains(&table["hit_rate"].as_f64().unwrap()));

    let mut mapped = scratch.command(&format!("{sample} --mmap --out mapped"));
    let output = mapped.env("EMULATOR_PINS_READ_ONLY", "0").output().unwrap();
    assert!(scratch.files("cpu") == scratch.files("mapped"));
    if std::env::var_os("GRAPH_SAMPLING_EMULATED").is_some() {
        assert!(String::from_utf8_lossy(&output.stderr).contains("copied to pinned memory"));
        assert!(String::from_utf8_lossy(&output.stdout).contains("staged on the host"));
    }
}
