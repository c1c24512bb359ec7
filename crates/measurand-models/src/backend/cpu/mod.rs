//! The back end that runs on the CPU's vector units, on every thread of the current pool.

mod attention;
mod buffer;
mod head;
#[cfg(target_arch = "x86_64")]
mod integers;
mod kernel;
mod linear;
mod matching;
mod panels;
mod quantize;
mod rowwise;
mod simd;
mod tensor;
#[cfg(test)]
mod tests;

use std::ops::Range;

use measurand_metrics::progress::Progress;
use rayon::prelude::*;
use sysinfo::{MemoryRefreshKind, RefreshKind, System};

use self::attention::Relative;
use self::buffer::Pool;
use self::kernel::TILE_ROWS;
use self::linear::{Linear, Write};
use self::matching::Vectors;
use self::simd::{Simd, vectorize};
use self::tensor::Tensor;
use super::{
    Arithmetic, Attention, Backend, Compute, Device, Head, Heads, LinearWeights, Matches,
    NormWeights, Prediction,
};
use crate::Result;
use crate::weights::{Affine, Matrix};

/// The most rows in a chunk. Reading the weights from memory then costs about 1% of the product,
/// and the chunk's activations still fit in the last-level cache.
const CHUNK_ROWS: usize = 86 * TILE_ROWS;

/// The most bytes for a batch's activations, unless one sequence needs more, and again for those
/// of the chunks that are being worked on.
const BUDGET: usize = 96 << 20;

/// The CPU.
pub(crate) struct Cpu {
    simd: Simd,
    arithmetic: Arithmetic,
    pool: Pool,
    progress: Progress,
}

impl Cpu {
    pub fn new(arithmetic: Arithmetic) -> Self {
        Self::with(Simd::best(), arithmetic)
    }

    fn with(simd: Simd, arithmetic: Arithmetic) -> Self {
        Self {
            simd,
            arithmetic: if simd.has_integer_kernel() {
                arithmetic
            } else {
                Arithmetic::Exact
            },
            pool: Pool::default(),
            progress: Progress::default(),
        }
    }

    /// The least run of whole panels that covers `columns`.
    fn whole_panels(&self, columns: Range<usize>) -> Range<usize> {
        let width = self.simd.panel_width;
        columns.start / width * width..columns.end.next_multiple_of(width)
    }
}

impl Backend for Cpu {
    type Tensor = Tensor;
    type Linear = Linear;
    type Norm = NormWeights;
    type Relative = Relative;
    type Vectors = Vectors;

    fn compute(&self) -> Compute {
        Compute {
            arithmetic: self.arithmetic,
            device: Device::Cpu,
        }
    }

    fn memory(&self) -> Option<u64> {
        let memory = RefreshKind::nothing().with_memory(MemoryRefreshKind::nothing().with_ram());
        let system = System::new_with_specifics(memory);
        let container = system.cgroup_limits().map(|limits| limits.total_memory);
        Some(container.unwrap_or(system.total_memory())).filter(|&bytes| bytes > 0)
    }

    fn batch_rows(&self, row_bytes: usize) -> usize {
        let wanted = CHUNK_ROWS * rayon::current_num_threads().max(4);
        wanted.min(BUDGET / row_bytes).max(CHUNK_ROWS)
    }

    fn chunk_rows(&self, rows: usize) -> usize {
        let chunks = rows.div_ceil(CHUNK_ROWS).max(1);
        rows.max(1).div_ceil(chunks).next_multiple_of(TILE_ROWS)
    }

    fn chunks_at_once(&self, row_bytes: usize) -> usize {
        (BUDGET / (CHUNK_ROWS * row_bytes)).max(1)
    }

    fn session(&self, progress: &Progress) -> Self {
        Self {
            progress: progress.clone(),
            ..Self::with(self.simd, self.arithmetic)
        }
    }

    fn load_linear(&self, weights: LinearWeights) -> Result<Linear> {
        Linear::load(self, weights, self.arithmetic)
    }

    fn load_table(&self, table: Matrix) -> Result<Linear> {
        Linear::load(self, Affine::from(table).into(), Arithmetic::Exact)
    }

    fn load_norm(&self, weights: NormWeights) -> Result<NormWeights> {
        Ok(weights)
    }

    fn load_relative(&self, vectors: &Tensor, heads: Heads) -> Result<Relative> {
        Relative::load(self, vectors, heads)
    }

    fn embed(&self, table: &Linear, ids: &[u32], scale: f32) -> Result<Tensor> {
        let mut output = Tensor::scratch(&self.pool, ids.len(), table.inputs())?;
        output.each_row(|index, row| {
            table.read_row(ids[index] as usize, row);
            row.iter_mut().for_each(|value| *value *= scale);
        });
        Ok(output)
    }

    fn gather(&self, chunks: &[Tensor], rows: &[Option<usize>], abreast: usize) -> Result<Tensor> {
        let width = chunks[0].width();
        let mut output = Tensor::scratch(&self.pool, rows.len() / abreast, width * abreast)?;
        output.each_row(|index, row| {
            for (place, source) in row.chunks_mut(width).zip(&rows[index * abreast..]) {
                match *source {
                    Some(source) => place.copy_from_slice(Tensor::row_of(chunks, source)),
                    None => place.fill(0.0),
                }
            }
        });
        Ok(output)
    }

    fn add(&self, term: &Tensor, sum: &mut Tensor) -> Result<()> {
        sum.each_row(|index, row| rowwise::add(term.row(index), row));
        Ok(())
    }

    fn normalize(&self, input: &Tensor, norm: &NormWeights) -> Result<Tensor> {
        let mut output = Tensor::scratch(&self.pool, input.rows(), input.width())?;
        output.each_row(|index, row| {
            row.copy_from_slice(input.row(index));
            vectorize!(self.simd, |isa| rowwise::normalize(isa, row, norm));
        });
        Ok(output)
    }

    fn linear(&self, input: &Tensor, layer: &Linear) -> Result<Tensor> {
        let mut output = Tensor::scratch(&self.pool, input.rows(), layer.outputs())?;
        layer.apply(self, input, &mut output, Write::Replace)?;
        Ok(output)
    }

    fn add_linear(&self, input: &Tensor, layer: &Linear, sum: &mut Tensor) -> Result<()> {
        layer.apply(self, input, sum, Write::Add)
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
        let sentence = |rows: &Range<usize>| {
            let rows = rows.clone().map(|index| Tensor::row_of(chunks, index));
            let vectors = Vectors::new(rows, chunks.first().map_or(1, Tensor::width));
            Some(vectors).filter(Vectors::is_finite)
        };
        Ok(spans.par_iter().map(sentence).collect())
    }

    fn join(parts: &[(&Vectors, Range<usize>)]) -> Vectors {
        Vectors::join(parts)
    }

    fn best_matches(&self, pairs: &[[&Vectors; 2]]) -> Result<Vec<Matches>> {
        let matches = pairs
            .par_iter()
            .map(|[candidate, reference]| matching::best_matches(self, candidate, reference));
        matches.collect()
    }

    fn similarities(&self, candidate: &Vectors, reference: &Vectors) -> Result<Vec<f32>> {
        matching::similarities(self, candidate, reference)
    }
}
