//! A language model's output layer, reduced a block of the vocabulary at a time.
//!
//! A block's terms are added in f32, and the blocks in f64. Only the results leave the device.

use std::ops::Range;

use candle_core::{DType, Tensor};

use super::{Candle, NOWHERE, blocks, soft_cap};
use crate::Result;
use crate::backend::{Head, Prediction};

/// The most logits of a position that are summed in f32.
const GREATEST_BLOCK: usize = 8192;

/// One model's logits for a part of the vocabulary, less each position's greatest.
struct Block {
    shifted: Tensor,
    /// `exp(shifted)`.
    weights: Tensor,
}

/// What is kept of one model's logits: a column of each kind for each block.
#[derive(Default)]
struct Summary {
    /// The greatest logit.
    peaks: Vec<Tensor>,
    /// The token that has it. Found only when models are compared.
    likeliest: Vec<Tensor>,
    /// The sum of `exp(logit - peak)`.
    masses: Vec<Tensor>,
    /// The target's logit, or 0 in a block without the target.
    targets: Vec<Tensor>,
    /// The sum of the first model's `exp(logit - peak)`, over the tokens that both models have.
    shared_masses: Vec<Tensor>,
    /// That sum, with each term times the first model's shifted logit less this one's.
    gaps: Vec<Tensor>,
}

pub(super) fn predict(
    gpu: &Candle,
    heads: &[Head<'_, Candle>],
    targets: &[u32],
) -> Result<Vec<Vec<Prediction>>> {
    let states = heads
        .iter()
        .map(|head| head.states.to_dtype(gpu.operand_type()));
    let states = states.collect::<candle_core::Result<Vec<_>>>()?;
    let vocabulary = |head: &Head<'_, Candle>| head.layer.weight().dims()[0];
    let size = (gpu.block_values() / targets.len()).clamp(16, GREATEST_BLOCK);

    let mut summaries: Vec<_> = heads.iter().map(|_| Summary::default()).collect();
    for tokens in blocks(
        heads.iter().map(vocabulary).max().unwrap_or(0),
        1 << size.ilog2(),
    ) {
        let mut first = None;
        for (model, (head, summary)) in heads.iter().zip(&mut summaries).enumerate() {
            let tokens = tokens.start..tokens.end.min(vocabulary(head));
            if tokens.is_empty() {
                continue;
            }
            let logits = logits(gpu, head, &states[model], &tokens)?;
            if heads.len() > 1 {
                let likeliest = logits.argmax_keepdim(1)?.to_dtype(DType::F64)?;
                summary.likeliest.push((likeliest + tokens.start as f64)?);
            }
            let block = summary.add(logits, &target_columns(gpu, targets, &tokens)?)?;
            match &first {
                Some(first) => summary.compare(first, &block)?,
                None => first = (model == 0).then_some(block),
            }
        }
    }
    let first = &summaries[0];
    summaries
        .iter()
        .map(|summary| summary.predictions(first))
        .collect()
}

fn logits(
    gpu: &Candle,
    head: &Head<'_, Candle>,
    states: &Tensor,
    tokens: &Range<usize>,
) -> Result<Tensor> {
    let weight = head.layer.weight().narrow(0, tokens.start, tokens.len())?;
    let logits = gpu.product(states, &weight.to_dtype(states.dtype())?.t()?, DType::F32)?;
    soft_cap(logits, head.cap)
}

/// Where each target lies among `tokens`.
fn target_columns(gpu: &Candle, targets: &[u32], tokens: &Range<usize>) -> Result<Tensor> {
    let column = |&target: &u32| match tokens.contains(&(target as usize)) {
        true => target - tokens.start as u32,
        false => NOWHERE,
    };
    Ok(gpu
        .upload(targets.iter().map(column).collect())?
        .unsqueeze(1)?)
}

/// Columns side by side, in f64.
fn table(columns: &[Tensor]) -> candle_core::Result<Tensor> {
    Tensor::cat(columns, 1)?.to_dtype(DType::F64)
}

impl Summary {
    fn add(&mut self, logits: Tensor, target_columns: &Tensor) -> Result<Block> {
        let peaks = logits.max_keepdim(1)?;
        self.targets.push(logits.gather(target_columns, 1)?);
        let shifted = logits.broadcast_sub(&peaks)?;
        drop(logits);
        let weights = shifted.exp()?;
        self.peaks.push(peaks);
        self.masses.push(weights.sum_keepdim(1)?);
        Ok(Block { shifted, weights })
    }

    fn compare(&mut self, first: &Block, own: &Block) -> Result<()> {
        let count = first.shifted.dim(1)?.min(own.shifted.dim(1)?);
        let shared = |values: &Tensor| values.narrow(1, 0, count);
        let weights = shared(&first.weights)?;
        let gaps = (shared(&first.shifted)? - shared(&own.shifted)?)?;
        self.shared_masses.push(weights.sum_keepdim(1)?);
        self.gaps.push((gaps * weights)?.sum_keepdim(1)?);
        Ok(())
    }

    fn log_sum_exp(&self) -> candle_core::Result<Tensor> {
        let peaks = table(&self.peaks)?;
        let peak = peaks.max_keepdim(1)?;
        let masses = (peaks.broadcast_sub(&peak)?.exp()? * table(&self.masses)?)?;
        masses.sum_keepdim(1)?.log()? + peak
    }

    /// The log-probability of the likeliest token in each of the first `count` blocks.
    fn peak_log_probs(&self, count: usize) -> candle_core::Result<Tensor> {
        table(&self.peaks[..count])?.broadcast_sub(&self.log_sum_exp()?)
    }

    /// KL(p ‖ q) = Σ p (ln p - ln q), where each logarithm is its shifted logit plus the
    /// log-probability of its block's peak.
    fn divergences(&self, first: &Self) -> candle_core::Result<Tensor> {
        let count = self.gaps.len();
        let (p, q) = (first.peak_log_probs(count)?, self.peak_log_probs(count)?);
        let sums = (table(&self.gaps)? + table(&self.shared_masses)?.mul(&(&p - q)?)?)?;
        (p.exp()? * sums)?.sum_keepdim(1)
    }

    fn likeliest_tokens(&self) -> candle_core::Result<Tensor> {
        table(&self.likeliest)?.gather(&table(&self.peaks)?.argmax_keepdim(1)?, 1)
    }

    fn predictions(&self, first: &Self) -> Result<Vec<Prediction>> {
        let mut columns = vec![(table(&self.targets)?.sum_keepdim(1)? - self.log_sum_exp()?)?];
        if !self.gaps.is_empty() {
            columns.push(self.divergences(first)?);
            columns.push((self.likeliest_tokens()? - first.likeliest_tokens()?)?);
        }
        let values = table(&columns)?.flatten_all()?.to_vec1::<f64>()?;
        let prediction = |row: &[f64]| Prediction {
            log_prob: row[0],
            divergence: row.get(1).map_or(0.0, |divergence| divergence.max(0.0)),
            agrees: row.get(2).is_none_or(|&difference| difference == 0.0),
        };
        Ok(values.chunks(columns.len()).map(prediction).collect())
    }
}
