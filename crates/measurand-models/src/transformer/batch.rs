//! Sequences laid end to end, without padding.

use std::ops::Range;

use super::description::Positions;
use crate::backend::Backend;
use crate::{Error, Result};

/// The sequences that pass through a network together.
pub(super) struct Batch {
    pub tokens: Vec<u32>,
    /// Of the sequences that are not empty.
    pub lengths: Vec<usize>,
}

impl Batch {
    pub fn new<'a>(sequences: impl IntoIterator<Item = &'a [u32]>) -> Self {
        let sequences: Vec<_> = sequences
            .into_iter()
            .filter(|tokens| !tokens.is_empty())
            .collect();
        Self {
            tokens: sequences.concat(),
            lengths: sequences.iter().map(|tokens| tokens.len()).collect(),
        }
    }

    pub fn longest(&self) -> usize {
        self.lengths.iter().copied().max().unwrap_or(0)
    }

    /// Each token's row in the table of position embeddings.
    pub fn positions(&self, positions: Positions) -> Vec<u32> {
        let mut rows = Vec::with_capacity(self.tokens.len());
        for span in spans(self.lengths.iter().copied()) {
            if let Positions::AfterPadding(padding) = positions {
                let mut last = padding;
                rows.extend(self.tokens[span].iter().map(|&token| {
                    last += u32::from(token != padding);
                    if token == padding { padding } else { last }
                }));
            } else {
                rows.extend(0..span.len() as u32);
            }
        }
        rows
    }

    /// For each token, the `taps` rows centred on it, or `None` beyond its sequence's ends.
    pub fn neighbours(&self, taps: usize) -> Vec<Option<usize>> {
        let mut rows = Vec::with_capacity(self.tokens.len() * taps);
        for span in spans(self.lengths.iter().copied()) {
            for row in span.clone() {
                let around = (row..row + taps).map(|shifted| shifted.checked_sub(taps / 2));
                rows.extend(around.map(|row| row.filter(|row| span.contains(row))));
            }
        }
        rows
    }
}

/// The rows of each sequence, when sequences of these lengths lie end to end.
pub(super) fn spans(lengths: impl Iterator<Item = usize>) -> impl Iterator<Item = Range<usize>> {
    lengths.scan(0, |end, length| {
        *end += length;
        Some(*end - length..*end)
    })
}

/// Runs `work` on `items` in batches of about `rows()` tokens, and returns its results. After a
/// failed allocation it goes on with smaller batches, if `device` has any.
pub(super) fn each_batch<T, R>(
    device: &impl Backend,
    mut items: &[T],
    length: impl Fn(&T) -> usize,
    rows: impl Fn() -> usize,
    work: impl Fn(&[T]) -> Result<R>,
) -> Result<Vec<R>> {
    let mut results = Vec::new();
    while !items.is_empty() {
        for batch in split(items, &length, rows()) {
            match work(batch) {
                Err(Error::Memory(_)) if device.shrink() => break,
                result => results.push(result?),
            }
            items = &items[batch.len()..];
        }
    }
    Ok(results)
}

/// Cuts `items` into runs of about equal numbers of tokens, near `rows` each. A run passes that
/// only by a part of its last item.
fn split<T>(items: &[T], length: impl Fn(&T) -> usize, rows: usize) -> Vec<&[T]> {
    let total: usize = items.iter().map(&length).sum();
    let target = total.div_ceil(total.div_ceil(rows).max(1));
    let mut runs = Vec::new();
    let (mut start, mut tokens) = (0, 0);
    for (index, item) in items.iter().enumerate() {
        let length = length(item);
        if tokens > 0 && tokens + length / 2 > target {
            runs.push(&items[start..index]);
            (start, tokens) = (index, 0);
        }
        tokens += length;
    }
    runs.extend((start < items.len()).then(|| &items[start..]));
    runs
}
