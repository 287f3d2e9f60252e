//! What only the CUDA backend has: device pointers, a driver that can fail, and a cost in launches
//! and waits. Equality with the CPU is tested in `suite`.

mod cuda_costs;
mod cuda_driver;
mod cuda_memory;

use backend_cuda::Cuda;
use graph_sampling::Graph;
use test_support::from_bits;
use test_support::graphs::Edges;

/// A graph with hubs, isolated nodes and parallel edges, on device 0.
fn graph(num_nodes: usize, num_edges: usize) -> Graph<Cuda, u32> {
    let edges = Edges::awkward(num_nodes, num_edges, 1);
    let (sources, destinations) = (from_bits(&edges.sources), from_bits(&edges.destinations));
    Graph::from_edges(&Cuda::new(0).unwrap(), num_nodes, sources, destinations).unwrap()
}

/// Whether the driver is the stand-in. If not, it says that the test is skipped.
fn on_stand_in() -> bool {
    let emulated = std::env::var_os("GRAPH_SAMPLING_EMULATED").is_some();
    if !emulated {
        let test = std::thread::current();
        let notice = format!(
            "skipped {}: needs `cargo xtask emulate`\n",
            test.name().unwrap()
        );
        // Directly, since the test harness hides what a passing test prints.
        std::io::Write::write_all(&mut std::io::stderr(), notice.as_bytes()).unwrap();
    }
    emulated
}

/// Runs `test` in a new process with one setting of the stand-in, which reads them only once.
fn with_setting(name: &str, value: &str, test: impl FnOnce()) {
    if std::env::var_os(name).is_some() {
        return test();
    }
    if on_stand_in() {
        let this_test = std::thread::current();
        let output = std::process::Command::new(std::env::current_exe().unwrap())
            .args(["--ignored", "--exact", this_test.name().unwrap()])
            .env(name, value)
            .output()
            .unwrap();
        let report = String::from_utf8_lossy(&output.stdout);
        assert!(
            output.status.success() && report.contains("1 passed"),
            "{report}"
        );
    }
}
