//! Linear layers and norms, with their weights on the device.

use candle_core::{DType, Tensor};
use candle_nn::ops::{layer_norm, rms_norm};
use rayon::prelude::*;

use super::{Candle, blocks};
use crate::Result;
use crate::backend::{Activation, Arithmetic, LinearWeights, NormKind, NormWeights};
use crate::weights::{Affine, Format, Matrix};

/// The weights that one thread reads at a time.
const READ_VALUES: usize = 1 << 18;

/// A linear layer with its bias, activation and gate.
pub(crate) struct Linear {
    map: Map,
    activation: Activation,
    multiplier: Option<Map>,
}

struct Map {
    /// A row for each output.
    weight: Tensor,
    bias: Option<Tensor>,
}

impl Linear {
    pub(super) fn load(
        gpu: &Candle,
        weights: LinearWeights,
        arithmetic: Arithmetic,
    ) -> Result<Self> {
        let load = |affine| Map::load(gpu, affine, arithmetic);
        Ok(Self {
            map: load(weights.affine)?,
            activation: weights.activation,
            multiplier: weights.multiplier.map(load).transpose()?,
        })
    }

    /// The matrix, with a row for each output, in the type in which it is kept.
    pub(super) fn weight(&self) -> &Tensor {
        &self.map.weight
    }

    pub(super) fn apply(&self, gpu: &Candle, input: &Tensor, output: DType) -> Result<Tensor> {
        let input = input.to_dtype(gpu.operand_type())?;
        let activated = activate(self.map.apply(gpu, &input, output)?, self.activation)?;
        Ok(match &self.multiplier {
            Some(multiplier) => (activated * multiplier.apply(gpu, &input, output)?)?,
            None => activated,
        })
    }
}

fn activate(values: Tensor, activation: Activation) -> candle_core::Result<Tensor> {
    match activation {
        Activation::Identity => Ok(values),
        Activation::Gelu => values.gelu_erf(),
        Activation::GeluTanh => values.gelu(),
        Activation::Relu => values.relu(),
        Activation::Silu => values.silu(),
        Activation::Tanh => values.tanh(),
    }
}

impl Map {
    fn load(gpu: &Candle, affine: Affine, arithmetic: Arithmetic) -> Result<Self> {
        // Weights that were saved in 16 bits stay so, and are widened for each product. That loses
        // nothing, costs little beside a product of thousands of rows, and halves their memory.
        let dtype = match (arithmetic, affine.weight.format()) {
            (Arithmetic::Fast, _) | (_, Format::F16) => DType::F16,
            (_, Format::Bf16) if gpu.card.has_bf16 => DType::BF16,
            _ => DType::F32,
        };
        let bias = Some(affine.bias.values()?).filter(|bias| bias.iter().any(|&b| b != 0.0));
        Ok(Self {
            weight: upload_matrix(gpu, &affine.weight, dtype)?,
            bias: bias.map(|bias| gpu.upload(bias)).transpose()?,
        })
    }

    fn apply(&self, gpu: &Candle, input: &Tensor, output: DType) -> Result<Tensor> {
        let product = gpu.product(input, &self.weight.to_dtype(input.dtype())?.t()?, output)?;
        Ok(match &self.bias {
            Some(bias) => product.broadcast_add(&bias.to_dtype(output)?)?,
            None => product,
        })
    }
}

/// Copies a block at a time, so that neither side holds a large matrix twice.
fn upload_matrix(gpu: &Candle, matrix: &Matrix, dtype: DType) -> Result<Tensor> {
    let columns = matrix.columns();
    let whole = Tensor::zeros((matrix.rows(), columns), dtype, &gpu.card.device)?;
    let read_rows = READ_VALUES.div_ceil(columns);
    for rows in blocks(matrix.rows(), gpu.block_values() / columns) {
        gpu.progress.check()?;
        let mut values = vec![0.0; rows.len() * columns];
        let pieces = values.par_chunks_mut(read_rows * columns).enumerate();
        pieces.try_for_each(|(index, piece)| {
            let first = rows.start + index * read_rows;
            matrix.read(first..first + piece.len() / columns, piece)
        })?;
        let block = gpu.upload(values)?.reshape(((), columns))?;
        whole.slice_set(&block.to_dtype(dtype)?, 0, rows.start)?;
    }
    Ok(whole)
}

/// A norm, which works in f32.
pub(crate) struct Norm {
    epsilon: f32,
    gain: Tensor,
    /// Only a norm that subtracts the mean has one.
    bias: Option<Tensor>,
}

impl Norm {
    pub(super) fn load(gpu: &Candle, weights: NormWeights) -> Result<Self> {
        Ok(Self {
            epsilon: weights.epsilon,
            gain: gpu.upload(weights.gain)?,
            bias: match weights.kind {
                NormKind::Layer => Some(gpu.upload(weights.bias)?),
                NormKind::RootMeanSquare => None,
            },
        })
    }

    /// Normalizes along the last axis of `input`, which is contiguous.
    pub(super) fn apply(&self, input: &Tensor) -> Result<Tensor> {
        let input = input.to_dtype(DType::F32)?;
        Ok(match &self.bias {
            Some(bias) => layer_norm(&input, &self.gain, bias, self.epsilon)?,
            None => rms_norm(&input, &self.gain, self.epsilon)?,
        })
    }
}
