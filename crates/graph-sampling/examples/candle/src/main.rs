//! Classifies the papers of Cora with GraphSAGE: `cargo run --release FOLDER`.
//!
//! The folder has `edge_index.npy` (2 by edges, in both directions), `features.npz` (key `x`),
//! `labels.npy`, `train_idx.npy` and `test_idx.npy`.

mod model;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use candle_core::{DType, Device, Tensor};
use candle_nn::{AdamW, Optimizer, VarBuilder, VarMap, loss};
use graph_sampling::io::GraphReader;
use graph_sampling::{Batch, Cpu, Fanout, Features, Graph, NeighborSampler};

use model::GraphSage;

const HIDDEN: usize = 32;
const EPOCHS: u64 = 10;

fn main() -> Result<()> {
    let folder = std::env::args_os().nth(1).context("name Cora's folder")?;
    let folder = PathBuf::from(folder);
    let x = Tensor::read_npz_by_name(folder.join("features.npz"), &["x"])?.remove(0);
    let (width, labels) = (x.dim(1)?, read(&folder, "labels.npy")?);
    let classes = *labels.iter().max().context("there are no labels")? as usize + 1;

    // Candle indexes with `u32`, so the graph's node ids have that type too.
    let file = GraphReader::new()
        .num_nodes(labels.len())
        .read(folder.join("edge_index.npy"))?;
    let graph: Graph<_, u32> = file.into_graph(&Cpu::new())?;
    let graph = graph
        .with_node_features(
            "x",
            Features::new(x.flatten_all()?.to_vec1::<f32>()?, width)?,
        )?
        .with_node_features("y", Features::new(labels, 1)?)?;

    let (device, weights) = (Device::Cpu, VarMap::new());
    let builder = VarBuilder::from_varmap(&weights, DType::F32, &device);
    let model = GraphSage::new(&[width, HIDDEN, classes], builder)?;
    let mut optimizer = AdamW::new_lr(weights.all_vars(), 0.01)?;

    let sampler = NeighborSampler::new(&graph, [10, 10]).seed(42);
    let train = sampler.loader(read(&folder, "train_idx.npy")?);
    let train = train.batch_size(64).shuffle(true);
    for epoch in 0..EPOCHS {
        let mut total = 0.0;
        for batch in train.epoch(epoch) {
            let batch = batch?;
            let scores = model.forward(&batch, &device, true)?;
            let loss = loss::cross_entropy(&scores, &seed_labels(&batch, &device)?)?;
            optimizer.backward_step(&loss)?;
            total += loss.to_scalar::<f32>()?;
        }
        let loss = total / train.num_batches() as f32;
        println!("epoch {epoch}: loss {loss:.3}");
    }

    let sampler = NeighborSampler::new(&graph, [Fanout::All; 2]);
    let test = sampler.sample(&read(&folder, "test_idx.npy")?)?;
    let predicted = model.forward(&test, &device, false)?.argmax(1)?;
    let is_right = predicted.eq(&seed_labels(&test, &device)?)?;
    let accuracy: f32 = is_right.to_dtype(DType::F32)?.mean_all()?.to_scalar()?;
    println!("test accuracy {:.1}%", 100.0 * accuracy);
    Ok(())
}

fn read(folder: &Path, name: &str) -> Result<Vec<u32>> {
    let values = Tensor::read_npy(folder.join(name)).with_context(|| name.to_owned())?;
    Ok(values.to_dtype(DType::U32)?.to_vec1()?)
}

/// The seeds are the first of a batch's nodes.
fn seed_labels(batch: &Batch<u32>, device: &Device) -> Result<Tensor> {
    let labels = batch.node_features("y")?.values::<u32>()?;
    let labels = labels.slice(0..batch.num_seeds())?.into_vec()?;
    Ok(Tensor::new(labels, device)?)
}
