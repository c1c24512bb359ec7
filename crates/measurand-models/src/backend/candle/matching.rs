//! Unit vectors that stay on the device, and their greedy matching, many pairs at a time.

use std::ops::Range;

use candle_core::{DType, Tensor};

use super::groups::like_lengths;
use super::{Candle, blocks};
use crate::Result;
use crate::backend::Matches;

/// A sentence's unit vectors: matrices, none of them empty, whose rows follow one another.
pub(crate) struct Vectors(Vec<Tensor>);

impl Vectors {
    fn len(&self) -> usize {
        self.0.iter().map(|piece| piece.dims()[0]).sum()
    }

    pub(super) fn join(parts: &[(&Self, Range<usize>)]) -> Self {
        let mut pieces = Vec::new();
        for (part, rows) in parts {
            assert!(rows.end <= part.len(), "a range reaches beyond its part");
            let mut first = 0;
            for piece in &part.0 {
                let count = piece.dims()[0];
                let [start, end] =
                    [rows.start, rows.end].map(|row| row.saturating_sub(first).min(count));
                if start < end {
                    pieces.push(
                        piece
                            .narrow(0, start, end - start)
                            .expect("the rows are the piece's"),
                    );
                }
                first += count;
            }
        }
        Self(pieces)
    }
}

pub(super) fn unit_vectors(
    chunks: &[Tensor],
    spans: &[Range<usize>],
) -> Result<Option<Vec<Vectors>>> {
    if chunks.is_empty() {
        return Ok(Some(spans.iter().map(|_| Vectors(Vec::new())).collect()));
    }
    let states = Tensor::cat(chunks, 0)?;
    let lengths = states.sqr()?.sum_keepdim(1)?.sqrt()?;
    if !lengths.sum_all()?.to_scalar::<f32>()?.is_finite() {
        return Ok(None);
    }
    // A row of zeros stays as it is.
    let units = states.broadcast_div(&(lengths + f64::from(f32::MIN_POSITIVE))?)?;
    let sentence = |span: &Range<usize>| {
        // A copy, since a view in the caller's cache would keep the whole batch alive.
        let copy = || units.narrow(0, span.start, span.len())?.force_contiguous();
        Ok(Vectors(Vec::from_iter(
            (!span.is_empty()).then(copy).transpose()?,
        )))
    };
    spans.iter().map(sentence).collect::<Result<_>>().map(Some)
}

pub(super) fn best_matches(gpu: &Candle, pairs: &[[&Vectors; 2]]) -> Result<Vec<Matches>> {
    let unmatched = |pair: &[&Vectors; 2]| Matches {
        candidate: vec![f32::NEG_INFINITY; pair[0].len()],
        reference: vec![f32::NEG_INFINITY; pair[1].len()],
    };
    let mut all: Vec<_> = pairs.iter().map(unmatched).collect();
    let longer = |pair: &[&Vectors; 2]| match pair.map(Vectors::len) {
        [0, _] | [_, 0] => 0,
        [candidate, reference] => candidate.max(reference),
    };
    let lengths: Vec<_> = pairs.iter().map(longer).collect();
    let piece = pairs.iter().find_map(|pair| pair[0].0.first());
    let width = piece.map_or(1, |piece| piece.dims()[1]);
    let capacity = |longest: usize| gpu.block_values() / (longest * longest.max(width));

    for members in like_lengths(&lengths, None, capacity) {
        let side = |side: usize| padded(gpu, members.iter().map(|&at| pairs[at][side]).collect());
        let [of_candidates, of_references] = greatest_products(gpu, &side(0)?, &side(1)?)?;
        for ((&at, candidate), reference) in members.iter().zip(of_candidates).zip(of_references) {
            all[at] = Matches {
                candidate: candidate[..pairs[at][0].len()].to_vec(),
                reference: reference[..pairs[at][1].len()].to_vec(),
            };
        }
    }
    Ok(all)
}

/// A matrix for each sentence, padded with its own last vector, which changes no best match.
fn padded(gpu: &Candle, sentences: Vec<&Vectors>) -> Result<Tensor> {
    let pieces: Vec<_> = sentences.iter().flat_map(|sentence| &sentence.0).collect();
    let longest = sentences
        .iter()
        .map(|sentence| sentence.len())
        .max()
        .unwrap_or(0);
    let (mut rows, mut first) = (Vec::new(), 0);
    for length in sentences.iter().map(|sentence| sentence.len()) {
        rows.extend((0..longest).map(|token| (first + token.min(length - 1)) as u32));
        first += length;
    }
    let rows = gpu.select(&Tensor::cat(&pieces, 0)?, rows)?;
    Ok(rows.reshape((sentences.len(), longest, ()))?)
}

/// For each pair of matrices, the greatest dot product of each row on each side.
fn greatest_products(
    gpu: &Candle,
    candidates: &Tensor,
    references: &Tensor,
) -> Result<[Vec<Vec<f32>>; 2]> {
    let (pairs, columns, _) = references.dims3()?;
    let mut of_candidates = Vec::new();
    let mut of_references = Tensor::full(f32::NEG_INFINITY, (pairs, columns), references.device())?;
    for rows in blocks(candidates.dim(1)?, gpu.block_values() / (pairs * columns)) {
        let block = candidates.narrow(1, rows.start, rows.len())?;
        let products = gpu.product(&block, &references.t()?, DType::F32)?;
        of_candidates.push(products.max(2)?);
        of_references = of_references.maximum(&products.max(1)?)?;
    }
    Ok([
        Tensor::cat(&of_candidates, 1)?.to_vec2()?,
        of_references.to_vec2()?,
    ])
}

pub(super) fn similarities(
    gpu: &Candle,
    candidate: &Vectors,
    reference: &Vectors,
) -> Result<Vec<f32>> {
    if candidate.0.is_empty() || reference.0.is_empty() {
        return Ok(Vec::new());
    }
    let (rows, columns) = (Tensor::cat(&candidate.0, 0)?, Tensor::cat(&reference.0, 0)?);
    let products = gpu.product(&rows, &columns.t()?, DType::F32)?;
    Ok(products.flatten_all()?.to_vec1()?)
}
