//! Linear layers: a matrix product with its bias, activation, gate and residual sum in one pass.

use std::ops::Range;

use rayon::prelude::*;
use rten_simd::Isa;

use super::Cpu;
use super::kernel::{Rows, TILE_ROWS};
use super::panels::{Panels, STRIP};
use super::quantize::{self, BLOCK_WORDS};
use super::rowwise;
use super::simd::vectorize;
use super::tensor::{Tensor, column_blocks};
use crate::Result;
use crate::backend::{Activation, Arithmetic, LinearWeights};

/// The most words of depth in one pass over the rows. A strip of weights that deep takes 264 kB,
/// and so stays in a second-level cache of 512 kB while the rows stream past.
const DEEPEST: usize = 8 * BLOCK_WORDS;

/// A packed linear layer. In a gated one, the second half of each strip multiplies the first.
pub(crate) struct Linear {
    panels: Panels,
    arithmetic: Arithmetic,
    /// In the order of the packed columns.
    bias: Vec<f32>,
    activation: Activation,
    inputs: usize,
    outputs: usize,
    outputs_a_strip: usize,
}

/// Whether a layer's result replaces its output or is added to it.
#[derive(Clone, Copy)]
pub(super) enum Write {
    Replace,
    Add,
}

/// A layer's input in that layer's arithmetic.
pub(super) enum Operand<'a> {
    Floats(&'a Tensor),
    Quantized(Tensor),
}

impl Operand<'_> {
    pub fn rows(&self) -> Rows<'_> {
        match self {
            Self::Floats(tensor) => tensor.as_rows(),
            Self::Quantized(tensor) => tensor.as_rows(),
        }
    }
}

impl Linear {
    pub(super) fn load(cpu: &Cpu, weights: LinearWeights, arithmetic: Arithmetic) -> Result<Self> {
        let first = &weights.affine.weight;
        let (outputs, inputs) = (first.rows(), first.columns());
        let parts: Vec<_> = [&weights.affine]
            .into_iter()
            .chain(&weights.multiplier)
            .collect();
        let share = STRIP / parts.len();
        let strips = outputs.div_ceil(share);
        let outputs_of = |strip: usize| strip * share..outputs.min((strip + 1) * share);

        let read = |strip: usize, columns: &mut [f32]| {
            cpu.progress.check()?;
            for (part, columns) in parts.iter().zip(columns.chunks_mut(share * inputs)) {
                let (used, padding) = columns.split_at_mut(outputs_of(strip).len() * inputs);
                part.weight.read(outputs_of(strip), used)?;
                padding.fill(0.0);
            }
            Ok(())
        };
        let panels = match arithmetic {
            Arithmetic::Exact => Panels::load(cpu.simd, inputs, strips, |strip, words, _| {
                read(strip, words)
            }),
            Arithmetic::Fast => {
                let depth = quantize::words(inputs);
                Panels::load(cpu.simd, depth, strips, |strip, words, floats| {
                    floats.resize(STRIP * inputs, 0.0);
                    read(strip, floats)?;
                    for (floats, words) in floats.chunks(inputs).zip(words.chunks_mut(depth)) {
                        vectorize!(cpu.simd, |isa| quantize::quantize(isa, floats, words));
                    }
                    Ok(())
                })
            }
        }?;

        let mut bias = vec![0.0; strips * STRIP];
        for (strip, places) in bias.chunks_mut(STRIP).enumerate() {
            for (part, places) in parts.iter().zip(places.chunks_mut(share)) {
                part.bias
                    .read(outputs_of(strip), &mut places[..outputs_of(strip).len()])?;
            }
        }
        Ok(Self {
            panels,
            arithmetic,
            bias,
            activation: weights.activation,
            inputs,
            outputs,
            outputs_a_strip: share,
        })
    }

    pub(super) fn inputs(&self) -> usize {
        self.inputs
    }

    pub(super) fn outputs(&self) -> usize {
        self.outputs
    }

    /// The weights of one output: in a table, an embedding.
    pub(super) fn read_row(&self, output: usize, row: &mut [f32]) {
        match self.arithmetic {
            Arithmetic::Exact => self.panels.read_column(output, row),
            Arithmetic::Fast => {
                let mut words = vec![0.0; self.panels.depth()];
                self.panels.read_column(output, &mut words);
                quantize::dequantize(&words, row);
            }
        }
    }

    pub(super) fn operand<'a>(&self, cpu: &Cpu, input: &'a Tensor) -> Result<Operand<'a>> {
        assert_eq!(input.width(), self.inputs);
        if self.arithmetic == Arithmetic::Exact {
            return Ok(Operand::Floats(input));
        }
        let mut words = Tensor::scratch(&cpu.pool, input.rows(), self.panels.depth())?;
        words.each_row(|index, words| {
            let floats = input.row(index);
            vectorize!(cpu.simd, |isa| quantize::quantize(isa, floats, words));
        });
        Ok(Operand::Quantized(words))
    }

    /// Applies the layer to every row of `input`.
    pub(super) fn apply(
        &self,
        cpu: &Cpu,
        input: &Tensor,
        output: &mut Tensor,
        write: Write,
    ) -> Result<()> {
        let operand = self.operand(cpu, input)?;
        let left = operand.rows();
        let mut strips = column_blocks(output.rows_mut(), self.outputs_a_strip);
        // The rows are shared out only when there are too few strips to go round.
        let shares = rayon::current_num_threads().div_ceil(strips.len());
        let share = left.count.div_ceil(shares).next_multiple_of(TILE_ROWS);

        let strips = strips.par_iter_mut().enumerate().with_max_len(1);
        strips.try_for_each(|(strip, rows)| {
            let shares = rows.par_chunks_mut(share).enumerate();
            shares.try_for_each(|(index, rows)| {
                cpu.progress.check()?;
                let left = left.slice(index * share..index * share + rows.len(), 0);
                self.apply_strip(cpu, left, strip, rows, write)
            })
        })
    }

    fn apply_strip(
        &self,
        cpu: &Cpu,
        left: Rows<'_>,
        strip: usize,
        output: &mut [&mut [f32]],
        write: Write,
    ) -> Result<()> {
        let passes: Vec<_> = self.passes().collect();
        let (last, earlier) = passes.split_last().expect("a layer has inputs");
        let columns = strip * STRIP..(strip + 1) * STRIP;
        // One pass needs only a tile's worth of sums, which stays in the first-level cache.
        let kept_stride = if earlier.is_empty() { 0 } else { STRIP };
        let mut sums = cpu
            .pool
            .take(left.count * kept_stride + TILE_ROWS * STRIP)?;
        for depth in earlier {
            self.pass(
                cpu,
                left,
                depth.clone(),
                columns.clone(),
                (&mut sums, STRIP),
            );
        }

        // The last pass goes a tile at a time, to finish each one while it is at hand.
        let bias = &self.bias[columns.clone()];
        for (tile, output) in output.chunks_mut(TILE_ROWS).enumerate() {
            let first = tile * TILE_ROWS;
            let left = left.slice(first..first + output.len(), 0);
            let sums = &mut sums[first * kept_stride..][..output.len() * STRIP];
            self.pass(cpu, left, last.clone(), columns.clone(), (sums, STRIP));
            vectorize!(cpu.simd, |isa| self.finish(isa, sums, bias, output, write));
        }
        Ok(())
    }

    /// The bare product of `left` with one strip of weights.
    pub(super) fn multiply_strip(
        &self,
        cpu: &Cpu,
        left: Rows<'_>,
        strip: usize,
        (output, stride): (&mut [f32], usize),
    ) {
        for depth in self.passes() {
            let columns = strip * STRIP..(strip + 1) * STRIP;
            self.pass(cpu, left, depth, columns, (output, stride));
        }
    }

    /// The depth in about equal parts of whole blocks.
    fn passes(&self) -> impl Iterator<Item = Range<usize>> {
        let depth = self.panels.depth();
        let grain = match self.arithmetic {
            Arithmetic::Exact => 8,
            Arithmetic::Fast => BLOCK_WORDS,
        };
        let step = depth
            .div_ceil(depth.div_ceil(DEEPEST))
            .next_multiple_of(grain);
        let starts = (0..depth).step_by(step);
        starts.map(move |start| start..depth.min(start + step))
    }

    fn pass(
        &self,
        cpu: &Cpu,
        left: Rows<'_>,
        depth: Range<usize>,
        columns: Range<usize>,
        output: (&mut [f32], usize),
    ) {
        let start = depth.start;
        let left = left.slice(0..left.count, start);
        let mut product = self.panels.product(left, depth, columns, output);
        product.accumulate = start > 0;
        match self.arithmetic {
            Arithmetic::Exact => product.floats(cpu.simd),
            Arithmetic::Fast => product.integers(cpu.simd),
        }
    }

    /// Takes a tile's sums through the bias, the activation and the gate to the output.
    #[inline(always)]
    fn finish<I: Isa>(
        &self,
        isa: I,
        sums: &mut [f32],
        bias: &[f32],
        output: &mut [&mut [f32]],
        write: Write,
    ) {
        for (sums, output) in sums.as_chunks_mut::<STRIP>().0.iter_mut().zip(output) {
            rowwise::add(&bias[..STRIP], sums);
            let (values, multipliers) = sums.split_at_mut(self.outputs_a_strip);
            rowwise::activate(isa, values, self.activation);
            for (value, multiplier) in values.iter_mut().zip(multipliers) {
                *value *= *multiplier;
            }
            match write {
                Write::Replace => output.copy_from_slice(&values[..output.len()]),
                Write::Add => rowwise::add(values, output),
            }
        }
    }
}
