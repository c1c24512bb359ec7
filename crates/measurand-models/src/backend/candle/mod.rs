//! The back end for NVIDIA GPUs, on candle. Tests run it on candle's CPU device.
//!
//! The residual stream, norms, attention scores and logits are f32. Under `fast`, the operands of
//! matrix products are f16.

mod attention;
#[cfg(feature = "cuda")]
mod cuda;
mod groups;
mod head;
mod layers;
mod matching;
mod product;

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use candle_core::{DType, Tensor, WithDType};
use measurand_metrics::progress::Progress;

use self::layers::{Linear, Norm};
use self::matching::Vectors;
use super::{
    Arithmetic, Attention, Backend, Compute, Device, Head, Heads, LinearWeights, Matches,
    NormWeights, Prediction,
};
use crate::weights::{Affine, Matrix};
use crate::{Error, Result};

/// The most bytes for a batch's activations. Larger products are hardly quicker, and candle's
/// kernels index with 32 bits.
const GREATEST_BUDGET: usize = 512 << 20;

/// How many times the budget is halved before a failed allocation is final.
const MOST_HALVINGS: usize = 10;

/// What a row needs inside the feed-forward layer of a model with a few billion weights.
const CHUNK_ROW_BYTES: usize = 96 << 10;

/// The index for which `index_select` and `gather` give zeros.
const NOWHERE: u32 = u32::MAX;

/// One of candle's devices.
#[derive(Clone)]
pub(crate) struct Candle {
    card: Card,
    compute: Compute,
    /// How often the budget has been halved. A model's sessions share it.
    halvings: Arc<AtomicUsize>,
    progress: Progress,
}

/// A device that has been opened, and what it can do.
#[derive(Clone)]
struct Card {
    device: candle_core::Device,
    memory: usize,
    /// Cards before Ampere have no kernels for bf16.
    has_bf16: bool,
}

impl Candle {
    /// The GPU `index`.
    #[cfg(feature = "cuda")]
    pub fn cuda(index: usize, arithmetic: Arithmetic) -> Result<Self> {
        Ok(Self::on(
            cuda::open(index)?,
            Device::Cuda(index),
            arithmetic,
        ))
    }

    /// candle's CPU device, in the part of a GPU with `memory` bytes.
    pub fn simulated(memory: usize, compute: Compute) -> Self {
        let card = Card {
            device: candle_core::Device::Cpu,
            memory,
            has_bf16: true,
        };
        Self::on(card, compute.device, compute.arithmetic)
    }

    fn on(card: Card, device: Device, arithmetic: Arithmetic) -> Self {
        Self {
            card,
            compute: Compute { arithmetic, device },
            halvings: Arc::default(),
            progress: Progress::default(),
        }
    }

    /// The type of the operands of matrix products.
    fn operand_type(&self) -> DType {
        match self.compute.arithmetic {
            Arithmetic::Exact => DType::F32,
            Arithmetic::Fast => DType::F16,
        }
    }

    /// The bytes for a batch's activations. cuBLAS picks its order of summing by shape, so this
    /// follows the card's whole memory: the free part would change results from run to run.
    fn budget(&self) -> usize {
        (self.card.memory / 32).min(GREATEST_BUDGET) >> self.halvings.load(Ordering::Relaxed)
    }

    /// The most values in a block of scores, logits or similarities, of which a few live at once.
    fn block_values(&self) -> usize {
        (self.budget() / (4 * size_of::<f32>())).max(1)
    }

    fn upload<T: WithDType>(&self, values: Vec<T>) -> Result<Tensor> {
        let count = values.len();
        Ok(Tensor::from_vec(values, count, &self.card.device)?)
    }

    /// The rows of `matrix` at these indices.
    fn select(&self, matrix: &Tensor, rows: impl IntoIterator<Item = u32>) -> Result<Tensor> {
        Ok(matrix.index_select(&self.upload(rows.into_iter().collect())?, 0)?)
    }
}

impl Backend for Candle {
    type Tensor = Tensor;
    type Linear = Linear;
    type Norm = Norm;
    /// Head, relative position, width.
    type Relative = Tensor;
    type Vectors = Vectors;

    fn compute(&self) -> Compute {
        self.compute
    }

    fn memory(&self) -> Option<u64> {
        Some(self.card.memory as u64)
    }

    fn batch_rows(&self, row_bytes: usize) -> usize {
        (self.budget() / row_bytes).max(1)
    }

    fn chunk_rows(&self, rows: usize) -> usize {
        let chunks = rows.div_ceil((self.budget() / CHUNK_ROW_BYTES).max(16));
        rows.div_ceil(chunks.max(1)).max(1)
    }

    fn chunks_at_once(&self, _: usize) -> usize {
        1
    }

    fn shrink(&self) -> bool {
        let can_shrink = self.halvings.fetch_add(1, Ordering::Relaxed) < MOST_HALVINGS;
        if !can_shrink {
            // One sequence is too long, which should not slow the calls that follow.
            self.halvings.store(0, Ordering::Relaxed);
        }
        can_shrink
    }

    fn session(&self, progress: &Progress) -> Self {
        Self {
            progress: progress.clone(),
            ..self.clone()
        }
    }

    fn load_linear(&self, weights: LinearWeights) -> Result<Linear> {
        Linear::load(self, weights, self.compute.arithmetic)
    }

    fn load_table(&self, table: Matrix) -> Result<Linear> {
        Linear::load(self, Affine::from(table).into(), Arithmetic::Exact)
    }

    fn load_norm(&self, weights: NormWeights) -> Result<Norm> {
        Norm::load(self, weights)
    }

    fn load_relative(&self, vectors: &Tensor, heads: Heads) -> Result<Tensor> {
        let by_head = vectors.reshape(((), heads.queries, heads.width))?;
        Ok(by_head.transpose(0, 1)?.contiguous()?)
    }

    fn embed(&self, table: &Linear, ids: &[u32], scale: f32) -> Result<Tensor> {
        let rows = self.select(table.weight(), ids.iter().copied())?;
        Ok((rows.to_dtype(DType::F32)? * f64::from(scale))?)
    }

    fn gather(&self, chunks: &[Tensor], rows: &[Option<usize>], abreast: usize) -> Result<Tensor> {
        let indices = rows.iter().map(|row| row.map_or(NOWHERE, |row| row as u32));
        let gathered = self.select(&Tensor::cat(chunks, 0)?, indices)?;
        Ok(gathered.reshape((rows.len() / abreast, ()))?)
    }

    fn add(&self, term: &Tensor, sum: &mut Tensor) -> Result<()> {
        *sum = sum.add(term)?;
        Ok(())
    }

    fn normalize(&self, input: &Tensor, norm: &Norm) -> Result<Tensor> {
        norm.apply(input)
    }

    fn linear(&self, input: &Tensor, layer: &Linear) -> Result<Tensor> {
        layer.apply(self, input, self.operand_type())
    }

    fn add_linear(&self, input: &Tensor, layer: &Linear, sum: &mut Tensor) -> Result<()> {
        self.add(&layer.apply(self, input, DType::F32)?, sum)
    }

    fn attend(
        &self,
        chunks: &mut [Tensor],
        lengths: &[usize],
        attention: &Attention<'_, Self>,
    ) -> Result<()> {
        attention::attend(self, chunks, lengths, attention)
    }

    fn predict(&self, heads: &[Head<'_, Self>], targets: &[u32]) -> Result<Vec<Vec<Prediction>>> {
        head::predict(self, heads, targets)
    }

    fn unit_vectors(
        &self,
        chunks: &[Tensor],
        spans: &[Range<usize>],
    ) -> Result<Option<Vec<Vectors>>> {
        matching::unit_vectors(chunks, spans)
    }

    fn join(parts: &[(&Vectors, Range<usize>)]) -> Vectors {
        Vectors::join(parts)
    }

    fn best_matches(&self, pairs: &[[&Vectors; 2]]) -> Result<Vec<Matches>> {
        matching::best_matches(self, pairs)
    }

    fn similarities(&self, candidate: &Vectors, reference: &Vectors) -> Result<Vec<f32>> {
        matching::similarities(self, candidate, reference)
    }
}

/// `cap * tanh(values / cap)`, if there is a cap.
fn soft_cap(values: Tensor, cap: Option<f32>) -> Result<Tensor> {
    Ok(match cap.map(f64::from) {
        Some(cap) => ((values / cap)?.tanh()? * cap)?,
        None => values,
    })
}

/// `0..count` in ranges of at most `size`.
fn blocks(count: usize, size: usize) -> impl Iterator<Item = Range<usize>> {
    let size = size.max(1);
    let starts = (0..count).step_by(size);
    starts.map(move |start| start..count.min(start + size))
}

impl From<candle_core::Error> for Error {
    fn from(error: candle_core::Error) -> Self {
        // candle boxes the driver's and cuBLAS's errors, and each prints the name of its status.
        const OUT_OF_MEMORY: [&str; 2] = ["CUDA_ERROR_OUT_OF_MEMORY", "CUBLAS_STATUS_ALLOC_FAILED"];
        let text = error.to_string();
        let cause = text.lines().next().unwrap_or_default();
        if OUT_OF_MEMORY.iter().any(|status| cause.contains(status)) {
            let advice = "free some, or try --arithmetic fast, shorter sequences or --device cpu";
            return Self::Memory(format!("the GPU is out of memory; {advice}"));
        }
        Self::Device(cause.into())
    }
}
