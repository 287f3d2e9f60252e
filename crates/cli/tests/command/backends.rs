//! `--backend`, in builds with and without the `cuda` feature.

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
