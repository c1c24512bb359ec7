//! Scaled dot-product attention (Vaswani et al., 2017) over sequences of any lengths.
//!
//! Sequences of like length are padded and attended together, a block of queries at a time, so the
//! memory for scores is bounded however long they are.

use std::ops::Range;

use candle_core::{D, DType, Tensor};
use candle_nn::ops::softmax_last_dim;
use candle_nn::rotary_emb::rope;

use super::groups::like_lengths;
use super::{Candle, NOWHERE, blocks, soft_cap};
use crate::Result;
use crate::backend::{Attention, Mask, Rotations};

/// Tensor cores are quickest on sizes that are multiples of this.
const ALIGNMENT: usize = 8;

/// The most queries in a block under a mask. More would waste work on its hidden corner.
const MASKED_BLOCK: usize = 256;

/// Replaces the rows of queries, keys and values by what the queries find.
pub(super) fn attend(
    gpu: &Candle,
    chunks: &mut [Tensor],
    lengths: &[usize],
    attention: &Attention<'_, Candle>,
) -> Result<()> {
    if chunks.is_empty() {
        return Ok(());
    }
    let all = Tensor::cat(chunks, 0)?;
    share_out(&all, chunks)?;
    let ends = lengths.iter().scan(0, |end, &length| {
        *end += length;
        Some(*end - length..*end)
    });
    let spans: Vec<_> = ends.collect();
    let boundary = (attention
        .rotations
        .and_then(|rotations| rotations.long.as_ref()))
    .map(|long| long.0);
    let row_values = all.dim(1)?;
    let capacity =
        |longest: usize| gpu.block_values() / (longest.next_multiple_of(ALIGNMENT) * row_values);

    // For each of the batch's rows, its place among the padded rows of all groups.
    let mut places = vec![0; all.dim(0)?];
    let (mut found, mut padded_rows) = (Vec::new(), 0);
    for members in like_lengths(lengths, boundary, capacity) {
        let spans: Vec<_> = members.iter().map(|&at| spans[at].clone()).collect();
        let group = Group::new(gpu, attention, &all, &spans)?;
        found.push(group.attend()?);
        for span in spans {
            for (place, row) in (padded_rows..).zip(span) {
                places[row] = place;
            }
            padded_rows += group.padded as u32;
        }
    }
    share_out(&gpu.select(&Tensor::cat(&found, 0)?, places)?, chunks)
}

/// Makes each chunk a view of its rows of `all`, which frees what it held.
fn share_out(all: &Tensor, chunks: &mut [Tensor]) -> Result<()> {
    let mut first = 0;
    for chunk in chunks {
        let rows = chunk.dim(0)?;
        *chunk = all.narrow(0, first, rows)?;
        first += rows;
    }
    Ok(())
}

/// Sequences that are padded with zeros to one length.
struct Group<'a> {
    gpu: &'a Candle,
    attention: &'a Attention<'a, Candle>,
    padded: usize,
    /// Sequence, position, head (of queries, then keys, then values), width.
    rows: Tensor,
    /// The cosines and the sines, a row for each position.
    angles: Option<[Tensor; 2]>,
    /// Minus infinity for each sequence's padding, unless the mask hides that anyway.
    padding: Option<Tensor>,
}

impl<'a> Group<'a> {
    /// `spans` are the sequences' rows of `all`, with the longest first.
    fn new(
        gpu: &'a Candle,
        attention: &'a Attention<'a, Candle>,
        all: &Tensor,
        spans: &[Range<usize>],
    ) -> Result<Self> {
        let longest = spans[0].len();
        let padded = longest.next_multiple_of(ALIGNMENT);
        let pad = |span: &Range<usize>| {
            span.clone()
                .map(|row| row as u32)
                .chain([NOWHERE].into_iter().cycle())
                .take(padded)
        };
        let indices: Vec<_> = spans.iter().flat_map(pad).collect();
        let padding = (attention.mask.ahead != Some(0)).then(|| {
            let penalties = indices.iter().map(|&index| penalty(index != NOWHERE));
            Result::<_>::Ok(
                gpu.upload(penalties.collect())?
                    .reshape((spans.len(), 1, padded))?,
            )
        });
        let angles = attention
            .rotations
            .map(|rotations| angles(gpu, rotations, longest, padded));
        let shape = (spans.len(), padded, (), attention.heads.width);
        Ok(Self {
            gpu,
            attention,
            padded,
            padding: padding.transpose()?,
            angles: angles.transpose()?,
            rows: gpu.select(all, indices)?.reshape(shape)?,
        })
    }

    /// What the queries find, a row for each padded position of each sequence.
    fn attend(&self) -> Result<Tensor> {
        let Attention { heads, mask, .. } = *self.attention;
        let (sequences, everywhere) = (self.rows.dim(0)?, 0..self.padded);
        let keys = self.stack(heads.queries..heads.queries + heads.keys, &everywhere)?;
        let keys = self.place(keys, 1, &everywhere)?;
        let first_value = heads.queries + heads.keys;
        let values = self.stack(first_value..first_value + heads.keys, &everywhere)?;

        let mut size = self.gpu.block_values() / (sequences * heads.queries * self.padded);
        if is_limited(mask) {
            size = size.min(MASKED_BLOCK);
        }
        if size > ALIGNMENT {
            size -= size % ALIGNMENT;
        }
        let found = blocks(self.padded, size).map(|block| self.answer(block, &keys, &values));
        let found = Tensor::cat(&found.collect::<Result<Vec<_>>>()?, 1)?;
        Ok(found.flatten_to(1)?)
    }

    /// What the queries at the positions `block` find: sequence, position, all heads' values.
    fn answer(&self, block: Range<usize>, keys: &Tensor, values: &Tensor) -> Result<Tensor> {
        let Attention {
            heads,
            mask,
            scale,
            cap,
            ..
        } = *self.attention;
        let (gpu, sequences) = (self.gpu, self.rows.dim(0)?);
        let seen = mask.visible(block.start, self.padded).start
            ..mask.visible(block.end - 1, self.padded).end;
        let [keys, values] = [keys, values].map(|all| all.narrow(1, seen.start, seen.len()));
        let (keys, values) = (keys?, values?);

        let queries = self.place(self.stack(0..heads.queries, &block)?, 0, &block)?;
        let queries = (queries * f64::from(scale))?;
        // The query heads that share keys lie one above the next, and so share a product.
        let shared = queries.reshape((keys.dim(0)?, (), heads.width))?;
        let mut scores = gpu.product(&shared, &keys.t()?, DType::F32)?;
        scores = self.add_relative_terms(scores, [&queries, &keys], [&block, &seen])?;
        scores = soft_cap(scores, cap)?;
        scores = softmax_last_dim(&self.hide(scores, &block, &seen)?)?;
        scores = scores.to_dtype(values.dtype())?;
        let found = gpu.product(&scores, &values, values.dtype())?;
        let found = found.reshape((heads.keys, sequences, (), block.len(), heads.width))?;
        Ok(found.permute((1, 3, 0, 2, 4))?.flatten_from(2)?)
    }

    /// A matrix of `positions` by width for each of `heads` in each sequence. They are ordered by
    /// the head of keys that they go with, then by sequence, then by head.
    fn stack(&self, heads: Range<usize>, positions: &Range<usize>) -> Result<Tensor> {
        let (sequences, count) = (self.rows.dim(0)?, positions.len());
        let (keys, width) = (self.attention.heads.keys, self.attention.heads.width);
        let part = self.rows.narrow(1, positions.start, count)?;
        let part = part.narrow(2, heads.start, heads.len())?;
        let ordered = if heads.len() == keys {
            part.permute((2, 0, 1, 3))?
        } else {
            let grouped = part.reshape((sequences, count, keys, (), width))?;
            grouped.permute((2, 0, 3, 1, 4))?
        };
        Ok(ordered.reshape(((), count, width))?)
    }

    /// Normalizes and rotates a stack of queries (`side` 0) or keys (1).
    fn place(&self, mut stack: Tensor, side: usize, positions: &Range<usize>) -> Result<Tensor> {
        if let Some(norms) = self.attention.norms {
            stack = norms[side].apply(&stack)?.to_dtype(stack.dtype())?;
        }
        let Some([cosines, sines]) = &self.angles else {
            return Ok(stack);
        };
        let rows = |table: &Tensor| table.narrow(0, positions.start, positions.len());
        let (turned, width) = (2 * cosines.dim(1)?, stack.dim(2)?);
        let part = stack.narrow(2, 0, turned)?.contiguous()?.unsqueeze(0)?;
        let mut parts = vec![rope(&part, &rows(cosines)?, &rows(sines)?)?.squeeze(0)?];
        if turned < width {
            parts.push(stack.narrow(2, turned, width - turned)?.contiguous()?);
        }
        Ok(Tensor::cat(&parts, 2)?)
    }

    /// Sets the scores of padding and of masked keys to minus infinity.
    ///
    /// A query that is padding may see nothing and find NaN, but its row goes nowhere.
    fn hide(
        &self,
        mut scores: Tensor,
        block: &Range<usize>,
        seen: &Range<usize>,
    ) -> Result<Tensor> {
        let (shape, mask) = (scores.shape().clone(), self.attention.mask);
        if let Some(padding) = &self.padding {
            let by_sequence = (self.attention.heads.keys, padding.dim(0)?, (), seen.len());
            scores = scores.reshape(by_sequence)?;
            scores = scores.broadcast_add(&padding.narrow(2, seen.start, seen.len())?)?;
        }
        if is_limited(mask) {
            scores = scores.reshape(((), block.len(), seen.len()))?;
            scores = scores.broadcast_add(&self.band(block, seen)?)?;
        }
        Ok(scores.reshape(shape)?)
    }

    /// The mask's penalty for each query and key. It depends only on their distance, so one row
    /// goes to the device, whose copies are read back one value shorter, each a step further right.
    fn band(&self, block: &Range<usize>, seen: &Range<usize>) -> Result<Tensor> {
        let (queries, length) = (block.len(), block.len() + seen.len());
        // The last query sees these keys as the others see theirs.
        let visible = self.attention.mask.visible(block.end - 1, usize::MAX);
        let penalties = (seen.start..)
            .take(length)
            .map(|key| penalty(visible.contains(&key)));
        let copies = self
            .gpu
            .upload(penalties.collect())?
            .broadcast_left(queries)?;
        let shifted = copies
            .flatten_all()?
            .narrow(0, queries - 1, queries * (length - 1))?;
        Ok(shifted.reshape((queries, ()))?.narrow(1, 0, seen.len())?)
    }

    /// Adds the content-to-position and position-to-content terms of disentangled attention.
    fn add_relative_terms(
        &self,
        mut scores: Tensor,
        [queries, keys]: [&Tensor; 2],
        [block, seen]: [&Range<usize>; 2],
    ) -> Result<Tensor> {
        let attention = self.attention;
        let pairs = || {
            block
                .clone()
                .flat_map(|query| seen.clone().map(move |key| (query, key)))
        };
        let index = |(query, key): (usize, usize)| {
            // Only padding lies further apart than the indices reach.
            let indices = attention.relative_indices;
            indices[(indices.len() / 2 + key)
                .saturating_sub(query)
                .min(indices.len() - 1)]
        };
        if let Some(vectors) = attention.relative_keys {
            let wanted = pairs().map(|pair| (pair.0 - block.start, index(pair)));
            let terms = self.relative_terms(queries, vectors, wanted.collect())?;
            scores = scores.add(&terms.reshape(scores.shape())?)?;
        }
        if let Some(vectors) = attention.relative_queries {
            let wanted = pairs().map(|pair| (pair.1 - seen.start, index(pair)));
            let keys = (keys * f64::from(attention.scale))?;
            let terms = self.relative_terms(&keys, vectors, wanted.collect())?;
            scores = scores.add(&terms.reshape(scores.shape())?)?;
        }
        Ok(scores)
    }

    /// For each matrix of `stack`, the products of the `wanted` pairs of a row and a relative vector.
    fn relative_terms(
        &self,
        stack: &Tensor,
        vectors: &Tensor,
        wanted: Vec<(usize, u32)>,
    ) -> Result<Tensor> {
        let indices = || wanted.iter().map(|&(_, index)| index as usize);
        let first = indices().min().unwrap_or(0);
        let count = indices().max().unwrap_or(0) + 1 - first;
        let by_head = stack.reshape((vectors.dim(0)?, (), stack.dim(D::Minus1)?))?;
        let used = vectors.narrow(1, first, count)?;
        let products = self.gpu.product(&by_head, &used.t()?, DType::F32)?;
        let places = wanted
            .iter()
            .map(|&(row, index)| (row * count + index as usize - first) as u32);
        let places = self.gpu.upload(places.collect())?;
        Ok(products
            .reshape((stack.dim(0)?, ()))?
            .index_select(&places, 1)?)
    }
}

fn is_limited(mask: Mask) -> bool {
    mask.behind.is_some() || mask.ahead.is_some()
}

fn penalty(is_visible: bool) -> f32 {
    if is_visible { 0.0 } else { f32::NEG_INFINITY }
}

/// The cosines and the sines for sequences of about `length`, padded with their last row.
fn angles(
    gpu: &Candle,
    rotations: &Rotations,
    length: usize,
    padded: usize,
) -> Result<[Tensor; 2]> {
    let rows = (0..padded).map(|position| rotations.at(position.min(length - 1), length));
    let (cosines, sines): (Vec<_>, Vec<_>) = rows.unzip();
    let both = gpu.upload([cosines, sines].concat().concat())?;
    let both = both
        .to_dtype(gpu.operand_type())?
        .reshape((2, padded, rotations.pairs))?;
    Ok([both.get(0)?, both.get(1)?])
}
