//! What only the CUDA backend has: device pointers, a driver that can fail, and a cost in launches
//! and waits. Equality with the CPU is tested in `suite`.

mod cuda_costs;
mod cuda_driver;
mod cuda_host_graphs;
mod cuda_host_tables;
mod cuda_memory;

use std::ffi::{CStr, c_char};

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

fn with_setting(name: &str, value: &str, test: impl FnOnce()) {
    with_settings(&[(name, value)], test);
}

/// Runs `test` in a process of its own with these settings of the stand-in, which reads them once.
fn with_settings(settings: &[(&str, &str)], test: impl FnOnce()) {
    const IS_CHILD: &str = "GRAPH_SAMPLING_TEST_CHILD";
    if std::env::var_os(IS_CHILD).is_some() {
        return test();
    }
    if on_stand_in() {
        let this_test = std::thread::current();
        let output = std::process::Command::new(std::env::current_exe().unwrap())
            .args(["--ignored", "--exact", this_test.name().unwrap()])
            .envs(settings.iter().copied())
            .env(IS_CHILD, "1")
            .output()
            .unwrap();
        let report = String::from_utf8_lossy(&output.stdout);
        assert!(
            output.status.success() && report.contains("1 passed"),
            "{report}"
        );
    }
}

/// One of the stand-in's counts.
#[allow(unsafe_code)]
fn count(what: &CStr) -> u64 {
    // SAFETY: the stand-in is loaded already, and exports this function with this signature.
    unsafe {
        let driver = libloading::Library::new("libcuda.so.1").unwrap();
        driver
            .get::<extern "C" fn(*const c_char) -> u64>("emulatorCount")
            .unwrap()(what.as_ptr())
    }
}

/// A read-only mapping of a file that has these values.
#[allow(unsafe_code)]
fn mapped<T: graph_sampling::Element + bytemuck::Pod>(values: &[T]) -> graph_sampling::Buffer<T> {
    struct Mapping(memmap2::Mmap);
    impl<T: bytemuck::Pod> AsRef<[T]> for Mapping {
        fn as_ref(&self) -> &[T] {
            bytemuck::cast_slice(&self.0)
        }
    }
    let mut file = tempfile::tempfile().unwrap();
    std::io::Write::write_all(&mut file, bytemuck::cast_slice(values)).unwrap();
    // SAFETY: the file has no name, so nothing else can write to it.
    graph_sampling::Buffer::from_owner(Mapping(unsafe { memmap2::Mmap::map(&file) }.unwrap()))
}
