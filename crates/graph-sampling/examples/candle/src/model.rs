//! GraphSAGE with mean aggregation, on a batch's blocks.

use anyhow::Result;
use candle_core::{DType, Device, Module, Tensor};
use candle_nn::{Linear, VarBuilder, linear, linear_no_bias, ops};
use graph_sampling::{Batch, Block};

const DROPOUT: f32 = 0.5;

pub struct GraphSage(Vec<Layer>);

impl GraphSage {
    /// `widths` has the width of the input, and then that of each layer's output.
    pub fn new(widths: &[usize], weights: VarBuilder) -> Result<Self> {
        let layer = |(number, &[from, to]): (usize, &[usize; 2])| {
            let weights = weights.pp(number);
            Ok(Layer {
                own: linear(from, to, weights.pp("own"))?,
                neighbors: linear_no_bias(from, to, weights.pp("neighbors"))?,
            })
        };
        let layers = widths.array_windows().enumerate().map(layer);
        Ok(Self(layers.collect::<Result<_>>()?))
    }

    /// A row of scores for each seed.
    pub fn forward(&self, batch: &Batch<u32>, device: &Device, training: bool) -> Result<Tensor> {
        let x = batch.node_features("x")?;
        let shape = (x.num_rows(), x.width());
        let mut x = Tensor::from_vec(x.values::<f32>()?.into_vec()?, shape, device)?;
        // Blocks are listed from the seeds outward, and messages flow inward.
        let blocks = batch.blocks().iter().rev();
        for (number, (layer, block)) in self.0.iter().zip(blocks).enumerate() {
            if number > 0 {
                x = x.relu()?;
                x = if training {
                    ops::dropout(&x, DROPOUT)?
                } else {
                    x
                };
            }
            x = layer.forward(&x, block)?;
        }
        Ok(x)
    }
}

struct Layer {
    own: Linear,
    neighbors: Linear,
}

impl Layer {
    /// From a row for each of the block's sources to a row for each of its destinations.
    fn forward(&self, x: &Tensor, block: &Block<u32>) -> Result<Tensor> {
        let (rows, device) = (block.num_dst(), x.device());
        let src = Tensor::new(block.src().to_vec()?, device)?;
        let dst = Tensor::new(block.dst().to_vec()?, device)?;
        // Offsets are `u64`, which candle lacks.
        let offsets = Tensor::new(block.offsets()?.to_vec_as::<i64>()?, device)?;
        let degrees = (offsets.narrow(0, 1, rows)? - offsets.narrow(0, 0, rows)?)?;
        let degrees = degrees.to_dtype(DType::F32)?.maximum(1f32)?.unsqueeze(1)?;

        let own = self.own.forward(&x.narrow(0, 0, rows)?)?;
        let messages = self.neighbors.forward(x)?.index_select(&src, 0)?;
        let sums = own.zeros_like()?.index_add(&dst, &messages, 0)?;
        Ok((own + sums.broadcast_div(&degrees)?)?)
    }
}
