//! A language model's output layer, reduced a block of the vocabulary at a time.

use std::ops::Range;

use rayon::prelude::*;
use rten_simd::Isa;
use rten_simd::ops::{BitOps, NumOps};

use super::Cpu;
use super::linear::Operand;
use super::panels::STRIP;
use super::rowwise;
use super::simd::vectorize;
use super::tensor::Tensor;
use crate::Result;
use crate::backend::{Head, Prediction};

/// The logits of a row that are summed in f32. The blocks are added in f64, in order.
const BLOCK: usize = 8 * STRIP;

/// The blocks whose summaries are held at once.
const BLOCKS_A_ROUND: usize = 256;

/// What is kept of one position's logits over a part of the vocabulary.
#[derive(Clone, Copy)]
struct Summary {
    /// The greatest logit.
    peak: f64,
    /// The first token that has it. Found only when models are compared.
    likeliest: usize,
    /// The sum of `exp(logit - peak)`.
    mass: f64,
    /// The target's logit, or 0 in a part without the target.
    target: f64,
    /// The sum of the first model's `exp(logit - peak)`, over the tokens that both models have.
    shared_mass: f64,
    /// That sum, with each term times the first model's logit less this one's.
    gap: f64,
}

impl Summary {
    const EMPTY: Self = Self {
        peak: f64::MIN,
        likeliest: 0,
        mass: 0.0,
        target: 0.0,
        shared_mass: 0.0,
        gap: 0.0,
    };

    fn log_sum_exp(&self) -> f64 {
        self.peak + self.mass.ln()
    }

    /// What the two sides' sums are multiplied by to stand on their common peak.
    fn rescalings(&self, later: &Self) -> (f64, f64) {
        if later.peak > self.peak {
            ((self.peak - later.peak).exp(), 1.0)
        } else {
            (1.0, (later.peak - self.peak).exp())
        }
    }

    /// Takes in the next part. `first` holds the first model's rescalings.
    fn merge(&mut self, later: &Self, first: (f64, f64)) {
        let own = self.rescalings(later);
        self.mass = own.0 * self.mass + own.1 * later.mass;
        self.shared_mass = first.0 * self.shared_mass + first.1 * later.shared_mass;
        self.gap = first.0 * self.gap + first.1 * later.gap;
        self.target += later.target;
        if later.peak > self.peak {
            (self.peak, self.likeliest) = (later.peak, later.likeliest);
        }
    }

    /// KL(p ‖ q) = Σ p (ln p - ln q), where each logarithm is a logit less its log-sum-exp.
    fn prediction(&self, first: &Self) -> Prediction {
        let shift = self.log_sum_exp() - first.log_sum_exp();
        Prediction {
            log_prob: self.target - self.log_sum_exp(),
            divergence: ((self.gap + self.shared_mass * shift) / first.mass).max(0.0),
            agrees: self.likeliest == first.likeliest,
        }
    }
}

pub(super) fn predict(
    cpu: &Cpu,
    heads: &[Head<'_, Cpu>],
    targets: &[u32],
) -> Result<Vec<Vec<Prediction>>> {
    let operands = heads
        .iter()
        .map(|head| head.layer.operand(cpu, head.states));
    let operands = operands.collect::<Result<Vec<_>>>()?;
    let vocabulary = heads.iter().map(|head| head.layer.outputs()).max();
    let starts: Vec<_> = (0..vocabulary.unwrap_or(0)).step_by(BLOCK).collect();

    // Here and in each block's summaries, a position's models lie side by side.
    let mut totals = vec![Summary::EMPTY; targets.len() * heads.len()];
    for starts in starts.chunks(BLOCKS_A_ROUND) {
        let blocks = starts.par_iter().with_max_len(1);
        let blocks = blocks.map(|&start| summarize_block(cpu, heads, &operands, targets, start));
        let blocks = blocks.collect::<Result<Vec<_>>>()?;
        let positions = totals.par_chunks_mut(heads.len()).enumerate();
        positions.for_each(|(position, totals)| {
            for block in &blocks {
                let later = &block[position * heads.len()..];
                let first = totals[0].rescalings(&later[0]);
                for (total, later) in totals.iter_mut().zip(later) {
                    total.merge(later, first);
                }
            }
        });
    }
    let of_model = |model: usize| {
        let positions = totals.chunks(heads.len());
        positions
            .map(|all| all[model].prediction(&all[0]))
            .collect()
    };
    Ok((0..heads.len()).map(of_model).collect())
}

fn summarize_block(
    cpu: &Cpu,
    heads: &[Head<'_, Cpu>],
    operands: &[Operand<'_>],
    targets: &[u32],
    start: usize,
) -> Result<Vec<Summary>> {
    let mut summaries = vec![Summary::EMPTY; targets.len() * heads.len()];
    let mut first: Option<Tensor> = None;
    for (model, (head, operand)) in heads.iter().zip(operands).enumerate() {
        cpu.progress.check()?;
        let tokens = start..head.layer.outputs().clamp(start, start + BLOCK);
        let mut logits = Tensor::scratch(&cpu.pool, targets.len(), BLOCK)?;
        for token in tokens.clone().step_by(STRIP) {
            let (output, stride) = logits.as_output();
            let output = (&mut output[token - start..], stride);
            head.layer
                .multiply_strip(cpu, operand.rows(), token / STRIP, output);
        }

        let positions = summaries.chunks_mut(heads.len()).zip(targets).enumerate();
        for ((position, (all, &target)), logits) in positions.zip(logits.rows_mut()) {
            all[model] = vectorize!(cpu.simd, |isa| summarize(
                isa, logits, &tokens, target, head.cap
            ));
            if heads.len() > 1 {
                let peak = all[model].peak as f32;
                all[model].likeliest = start + logits.iter().position(|&x| x == peak).unwrap_or(0);
            }
            if let Some(first) = &first {
                let shared = tokens
                    .end
                    .min(heads[0].layer.outputs())
                    .saturating_sub(start);
                let (first, own) = (&first.row(position)[..shared], &logits[..shared]);
                let peaks = [all[0].peak, all[model].peak];
                (all[model].shared_mass, all[model].gap) =
                    vectorize!(cpu.simd, |isa| compare(isa, first, own, peaks));
            }
        }
        first.get_or_insert(logits);
    }
    Ok(summaries)
}

/// Caps and summarizes a block of `logits`, of which only those of `tokens` are real.
#[inline(always)]
fn summarize<I: Isa>(
    isa: I,
    logits: &mut [f32],
    tokens: &Range<usize>,
    target: u32,
    cap: Option<f32>,
) -> Summary {
    let ops = isa.f32();
    let (real, padding) = logits.split_at_mut(tokens.len());
    if let Some(cap) = cap {
        rowwise::soft_cap(isa, real, cap);
    }
    padding.fill(f32::NEG_INFINITY);
    let target = (target as usize).checked_sub(tokens.start);
    let target = target.and_then(|index| real.get(index).copied());

    let peak = rowwise::greatest(isa, logits);
    let mut mass = ops.zero();
    for vector in logits.chunks_exact(ops.len()) {
        let shifted = ops.sub(ops.load(vector), ops.splat(peak));
        mass = ops.add(mass, rowwise::exp_nonpositive(isa, shifted));
    }
    Summary {
        peak: peak.into(),
        mass: ops.sum(mass).into(),
        target: target.unwrap_or(0.0).into(),
        ..Summary::EMPTY
    }
}

/// A block's [`Summary::shared_mass`] and [`Summary::gap`].
#[inline(always)]
fn compare<I: Isa>(isa: I, first: &[f32], other: &[f32], peaks: [f64; 2]) -> (f64, f64) {
    let ops = isa.f32();
    let (mut mass, mut gap) = (ops.zero(), ops.zero());
    for (first, other) in first.chunks(ops.len()).zip(other.chunks(ops.len())) {
        let (first, real) = ops.load_pad(first);
        // Two models' logits can lie far apart. Less their peaks, they keep their precision.
        let first = ops.sub(first, ops.splat(peaks[0] as f32));
        let other = ops.sub(ops.load_pad(other).0, ops.splat(peaks[1] as f32));
        let weight = ops.select(rowwise::exp_nonpositive(isa, first), ops.zero(), real);
        mass = ops.add(mass, weight);
        gap = ops.mul_add(weight, ops.sub(first, other), gap);
    }
    let (mass, gap) = (f64::from(ops.sum(mass)), f64::from(ops.sum(gap)));
    (mass, gap + mass * (peaks[0] - peaks[1]))
}
