//! The example that trains with candle, and a program that calls the driver as candle does.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use xshell::{Shell, cmd};

use super::User;
use crate::shared::target_dir;

pub const EXAMPLE: &str = "crates/graph-sampling/examples/candle";
/// GraphSAGE gets about 80% on Cora, and a model that ignores the edges under 60%.
const LEAST_ACCURACY: f64 = 75.0;

/// Candle's CUDA backend links the driver through this crate. Its other parts need NVIDIA's toolkit.
const CUDARC: [&str; 3] = [
    "cudarc@0.19",
    "--no-default-features",
    "--features=std,driver,dynamic-linking,cuda-12000",
];

/// It reads a batch on the device through cudarc, in the context that both libraries use.
const SHARES_THE_DRIVER: &str = r#"
use cudarc::driver::result::{self, ctx, device, primary_ctx, stream};
use graph_sampling::{Cuda, Graph, NeighborSampler};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    result::init()?;
    unsafe { ctx::set_current(primary_ctx::retain(device::get(0)?)?)? };
    let graph = Graph::from_edges(&Cuda::new(0)?, 3, [2u32, 0, 1, 0], [1, 2, 0, 1])?;
    let batch = NeighborSampler::new(&graph, [5]).sample(&[1])?;
    let (address, mut nodes) = (batch.nodes().device_ptr().unwrap(), [0u32; 3]);
    let stream = stream::create(stream::StreamKind::NonBlocking)?;
    unsafe {
        result::memcpy_dtoh_async(&mut nodes, address, stream)?;
        stream::synchronize(stream)?;
    }
    println!("{nodes:?}");
    Ok(())
}
"#;

pub fn run(sh: &Shell) -> Result<()> {
    trains(sh)?;
    User::with(sh, |user, _| user.shares_the_driver())
}

fn trains(sh: &Shell) -> Result<()> {
    let _inside = sh.push_dir(EXAMPLE);
    let _target = sh.push_env("CARGO_TARGET_DIR", target_dir().join("candle"));
    cmd!(sh, "cargo clippy --locked --release -- -D warnings").run()?;
    cmd!(sh, "cargo build --locked --release").run()?;
    let Some(data) = sh.var_os("GRAPH_SAMPLING_DATA") else {
        println!("SKIPPED the training: GRAPH_SAMPLING_DATA is not set.");
        return Ok(());
    };
    let cora = Path::new(&data).join("cora");
    let report = cmd!(sh, "cargo run --locked --release {cora}").read()?;
    println!("{report}");
    let (_, accuracy) = report.split_once("test accuracy ").context("no accuracy")?;
    let accuracy: f64 = accuracy.trim_end_matches('%').parse()?;
    ensure!(accuracy >= LEAST_ACCURACY, "the model has not learned");
    Ok(())
}

impl User<'_> {
    fn shares_the_driver(&self) -> Result<()> {
        let _inside = self.sh.push_dir(self.new_crate(SHARES_THE_DRIVER)?);
        self.cargo().args(["add", "--quiet"]).args(CUDARC).run()?;
        let add = ["add", "--quiet", "graph-sampling", "--git", &self.url];
        self.cargo().args(add).arg("--features=cuda-linked").run()?;
        self.cargo_with_driver()?.args(["build", "--quiet"]).run()?;
        let nodes = self.on_the_stand_in(&self.target.join("debug/example"), &[])?;
        ensure!(nodes == "[1, 2, 0]", "cudarc read {nodes}");
        Ok(())
    }
}
