//! Scaled dot-product attention (Vaswani et al., 2017) over sequences of any lengths.

use std::ops::Range;

use rayon::prelude::*;
use rten_simd::Isa;

use super::Cpu;
use super::kernel::{Rows, TILE_ROWS};
use super::panels::Panels;
use super::rowwise;
use super::simd::vectorize;
use super::tensor::{Tensor, column_blocks};
use crate::Result;
use crate::backend::{Attention, Heads, NormWeights};

/// The queries that share one reading of the keys and values. More would waste work on the
/// masked corner of a causal block.
const QUERY_BLOCK: usize = 6 * TILE_ROWS;

/// The values in one pass, which stay in cache for all the block's tiles.
const VALUE_BLOCK: usize = 256;

/// The vectors of relative positions as columns, for each head.
pub(crate) struct Relative(Vec<Panels>);

impl Relative {
    pub(super) fn load(cpu: &Cpu, vectors: &Tensor, heads: Heads) -> Result<Self> {
        let panels = (0..heads.queries).map(|head| {
            let column = |index| &vectors.row(index)[head * heads.width..];
            Panels::of_columns(cpu.simd, &cpu.pool, heads.width, vectors.rows(), column)
        });
        panels.collect::<Result<_>>().map(Self)
    }
}

/// Overwrites each query with what it finds, and drops the keys and values.
pub(super) fn attend(
    cpu: &Cpu,
    chunks: &mut [Tensor],
    lengths: &[usize],
    attention: &Attention<'_, Cpu>,
) -> Result<()> {
    let mut rows = chunks.iter_mut().flat_map(Tensor::rows_mut);
    let sequences: Vec<Vec<_>> = lengths
        .iter()
        .map(|&length| rows.by_ref().take(length).collect())
        .collect();
    drop(rows);
    let sequences = sequences.into_par_iter().with_max_len(1);
    sequences.try_for_each(|rows| attend_within(cpu, rows, attention))?;
    for chunk in chunks {
        chunk.narrow(attention.heads.widths()[0]);
    }
    Ok(())
}

fn attend_within(cpu: &Cpu, rows: Vec<&mut [f32]>, attention: &Attention<'_, Cpu>) -> Result<()> {
    let heads = attention.heads;
    let mut columns = column_blocks(rows.into_iter(), heads.width);
    let (queries, rest) = columns.split_at_mut(heads.queries);
    let (keys, values) = rest.split_at_mut(heads.keys);
    let groups = queries.par_chunks_mut(heads.queries / heads.keys);
    let groups = groups.zip(keys).zip(values).enumerate().with_max_len(1);
    groups.try_for_each(|(head, ((queries, keys), values))| {
        let memory = Memory::new(cpu, attention, head, keys, values)?;
        queries.par_iter_mut().try_for_each(|queries| {
            let blocks = queries
                .par_chunks_mut(QUERY_BLOCK)
                .enumerate()
                .with_max_len(1);
            blocks.try_for_each(|(index, block)| memory.answer(index * QUERY_BLOCK, block))
        })
    })
}

/// One head's keys and values in one sequence, packed for the queries that share them.
struct Memory<'a> {
    cpu: &'a Cpu,
    attention: &'a Attention<'a, Cpu>,
    head: usize,
    length: usize,
    keys: Panels,
    values: Panels,
    /// Each key's products with the relative queries.
    key_terms: Option<RelativeTerms>,
}

/// The products of some rows with a run of relative vectors.
struct RelativeTerms {
    products: Tensor,
    first_index: usize,
}

impl RelativeTerms {
    /// `indices` are those in use, which never rise.
    fn new(cpu: &Cpu, rows: Rows<'_>, vectors: &Panels, indices: &[u32]) -> Result<Self> {
        let columns =
            cpu.whole_panels(indices[indices.len() - 1] as usize..indices[0] as usize + 1);
        let mut products = Tensor::scratch(&cpu.pool, rows.count, columns.len())?;
        let first_index = columns.start;
        vectors.multiply(rows, columns, products.as_output());
        Ok(Self {
            products,
            first_index,
        })
    }
}

impl<'a> Memory<'a> {
    fn new(
        cpu: &'a Cpu,
        attention: &'a Attention<'a, Cpu>,
        head: usize,
        keys: &mut [&mut [f32]],
        values: &[&mut [f32]],
    ) -> Result<Self> {
        let (length, width) = (keys.len(), attention.heads.width);
        let norm = attention.norms.map(|[_, key]| key);
        vectorize!(cpu.simd, |isa| place(isa, keys, 0, length, norm, attention));
        let key_terms = attention.relative_queries.map(|relative| {
            let scaled = scaled(cpu, keys, attention)?;
            let indices = relative_indices(attention, 0..length, 0..length);
            RelativeTerms::new(cpu, scaled.as_rows(), &relative.0[head], indices)
        });
        Ok(Self {
            cpu,
            attention,
            head,
            length,
            keys: Panels::of_columns(cpu.simd, &cpu.pool, width, length, |key| &*keys[key])?,
            values: Panels::of_rows(cpu.simd, &cpu.pool, width, values)?,
            key_terms: key_terms.transpose()?,
        })
    }

    /// Overwrites the queries in `block`, which begins at position `first`.
    fn answer(&self, first: usize, block: &mut [&mut [f32]]) -> Result<()> {
        let Self {
            cpu,
            attention,
            length,
            ..
        } = *self;
        cpu.progress.check()?;
        let norm = attention.norms.map(|[query, _]| query);
        vectorize!(cpu.simd, |isa| place(
            isa, block, first, length, norm, attention
        ));
        let queries = scaled(cpu, block, attention)?;

        let start = attention.mask.visible(first, length).start;
        let end = attention.mask.visible(first + block.len() - 1, length).end;
        let columns = cpu.whole_panels(start..end);
        let keys = columns.start..end;
        let mut scores = Tensor::scratch(&cpu.pool, block.len(), columns.len())?;
        self.keys
            .multiply(queries.as_rows(), columns, scores.as_output());
        self.add_relative_terms(&queries, first, keys.clone(), &mut scores)?;

        let mut totals = [0.0; QUERY_BLOCK];
        vectorize!(cpu.simd, |isa| self.weigh(
            isa,
            &mut scores,
            first,
            keys.start,
            &mut totals
        ));
        let found = self.mix_values(&scores, keys)?;
        vectorize!(cpu.simd, |_| {
            for (index, (row, total)) in block.iter_mut().zip(totals).enumerate() {
                rowwise::scale_into(found.row(index), total.recip(), row);
            }
        });
        Ok(())
    }

    /// Adds the content-to-position and position-to-content terms of disentangled attention.
    fn add_relative_terms(
        &self,
        queries: &Tensor,
        first: usize,
        keys: Range<usize>,
        scores: &mut Tensor,
    ) -> Result<()> {
        let indices_at = |position: usize| {
            relative_indices(self.attention, position..position + 1, keys.clone())
        };
        if let Some(relative) = self.attention.relative_keys {
            let used =
                relative_indices(self.attention, first..first + queries.rows(), keys.clone());
            let terms =
                RelativeTerms::new(self.cpu, queries.as_rows(), &relative.0[self.head], used)?;
            for (query, scores) in scores.rows_mut().enumerate() {
                let products = terms.products.row(query);
                for (score, &index) in scores.iter_mut().zip(indices_at(first + query)) {
                    *score += products[index as usize - terms.first_index];
                }
            }
        }
        if let Some(terms) = &self.key_terms {
            let products = terms.products.as_rows().slice(keys.clone(), 0);
            for (query, scores) in scores.rows_mut().enumerate() {
                let by_key = products
                    .words
                    .chunks(products.stride)
                    .zip(indices_at(first + query));
                for (score, (products, &index)) in scores.iter_mut().zip(by_key) {
                    *score += products[index as usize - terms.first_index];
                }
            }
        }
        Ok(())
    }

    /// Turns scores into the numerators of their softmax, and `totals` into its denominators.
    #[inline(always)]
    fn weigh<I: Isa>(
        &self,
        isa: I,
        scores: &mut Tensor,
        first_query: usize,
        first_key: usize,
        totals: &mut [f32],
    ) {
        for (query, (scores, total)) in scores.rows_mut().zip(totals).enumerate() {
            if let Some(cap) = self.attention.cap {
                rowwise::soft_cap(isa, scores, cap);
            }
            let visible = self
                .attention
                .mask
                .visible(first_query + query, self.length);
            scores[..visible.start - first_key].fill(f32::NEG_INFINITY);
            scores[visible.end - first_key..].fill(f32::NEG_INFINITY);
            let peak = rowwise::greatest(isa, scores);
            *total = rowwise::exponentiate(isa, scores, peak);
        }
    }

    /// The sums of the values of `keys`, by each row of `weights`.
    fn mix_values(&self, weights: &Tensor, keys: Range<usize>) -> Result<Tensor> {
        let columns = self.cpu.whole_panels(0..self.attention.heads.width);
        let mut sums = Tensor::scratch(&self.cpu.pool, weights.rows(), columns.len())?;
        for start in keys.clone().step_by(VALUE_BLOCK) {
            let left = weights
                .as_rows()
                .slice(0..weights.rows(), start - keys.start);
            let depth = start..keys.end.min(start + VALUE_BLOCK);
            let mut product = self
                .values
                .product(left, depth, columns.clone(), sums.as_output());
            product.accumulate = start > keys.start;
            product.floats(self.cpu.simd);
        }
        Ok(sums)
    }
}

/// Normalizes and rotates one head's queries or keys, which begin at position `first`.
#[inline(always)]
fn place<I: Isa>(
    isa: I,
    rows: &mut [&mut [f32]],
    first: usize,
    length: usize,
    norm: Option<&NormWeights>,
    attention: &Attention<'_, Cpu>,
) {
    for (index, row) in rows.iter_mut().enumerate() {
        if let Some(norm) = norm {
            rowwise::normalize(isa, row, norm);
        }
        if let Some(rotations) = attention.rotations {
            rowwise::rotate(row, rotations.at(first + index, length));
        }
    }
}

/// A copy of one head's `rows`, times the scale of the scores.
fn scaled(cpu: &Cpu, rows: &[&mut [f32]], attention: &Attention<'_, Cpu>) -> Result<Tensor> {
    let mut copy = Tensor::scratch(&cpu.pool, rows.len(), attention.heads.width)?;
    vectorize!(cpu.simd, |_| {
        for (copy, row) in copy.rows_mut().zip(rows) {
            rowwise::scale_into(row, attention.scale, copy);
        }
    });
    Ok(copy)
}

/// The relative index of every distance from one of `queries` to one of `keys`, least distance first.
fn relative_indices<'a>(
    attention: &Attention<'a, Cpu>,
    queries: Range<usize>,
    keys: Range<usize>,
) -> &'a [u32] {
    let middle = attention.relative_indices.len() / 2;
    &attention.relative_indices
        [middle + keys.start + 1 - queries.end..middle + keys.end - queries.start]
}
