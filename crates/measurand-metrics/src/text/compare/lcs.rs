//! Longest common subsequences, 64 reference tokens at a time.
//!
//! Crochemore, Iliopoulos, Pinzon and Reid (2001), "A fast and practical bit-vector algorithm for
//! the longest common subsequence problem". In a column, a bit is clear where the reference's token
//! makes the subsequence longer.

use super::positions::{Bits, Positions};
use crate::progress::{Cancelled, Progress};

const BLOCK: usize = u64::CAPACITY;

/// Finds common subsequences, reusing its memory.
#[derive(Default)]
pub struct Lcs {
    positions: Positions<u64>,
    /// A row of bits for each block: the carries into it, one for each hypothesis token.
    carries: Vec<u64>,
    columns: Vec<u64>,
}

impl Lcs {
    /// The length of a longest common subsequence.
    pub fn length(
        &mut self,
        reference: &[u32],
        hypothesis: &[u32],
        alphabet: usize,
        progress: &Progress,
    ) -> Result<usize, Cancelled> {
        if reference.len() <= BLOCK {
            let last = self.positions.with(reference, alphabet, |positions| {
                let next =
                    |column, &token: &u32| advance(column, positions[token as usize], false).0;
                hypothesis.iter().fold(u64::MAX, next)
            });
            return Ok((!last).count());
        }
        self.carries.clear();
        self.carries.resize(hypothesis.len().div_ceil(BLOCK), 0);
        let mut length = 0;
        for block in reference.chunks(BLOCK) {
            progress.check()?;
            let last = self.positions.with(block, alphabet, |positions| {
                sweep(positions, hypothesis, &mut self.carries, |_| {})
            });
            length += (!last).count();
        }
        Ok(length)
    }

    /// Marks the reference's tokens in the subsequence that rouge-score picks. From the end, that
    /// takes equal tokens at once, and otherwise drops the reference's token if nothing is lost.
    pub fn mark(
        &mut self,
        reference: &[u32],
        hypothesis: &[u32],
        alphabet: usize,
        marks: &mut [bool],
        progress: &Progress,
    ) -> Result<(), Cancelled> {
        let row = hypothesis.len().div_ceil(BLOCK);
        let blocks = reference.chunks(BLOCK).enumerate();
        self.carries.clear();
        self.carries.resize(row, 0);
        for (index, block) in blocks.clone().take(blocks.len().saturating_sub(1)) {
            progress.check()?;
            self.carries.extend_from_within(index * row..);
            let carries = &mut self.carries[(index + 1) * row..];
            self.positions.with(block, alphabet, |positions| {
                sweep(positions, hypothesis, carries, |_| {})
            });
        }
        // Only the carries were kept, so each block's columns are computed again on the way back.
        let mut j = hypothesis.len();
        for (index, block) in blocks.rev() {
            progress.check()?;
            let (carries, columns) = (&mut self.carries[index * row..], &mut self.columns);
            columns.clear();
            self.positions.with(block, alphabet, |positions| {
                sweep(positions, &hypothesis[..j], carries, |column| {
                    columns.push(column)
                })
            });
            let mut i = block.len();
            while i > 0 && j > 0 {
                let is_match = block[i - 1] == hypothesis[j - 1];
                let is_needed = columns[j - 1] >> (i - 1) & 1 == 0;
                marks[index * BLOCK + i - 1] |= is_match;
                i -= usize::from(is_match | !is_needed);
                j -= usize::from(is_match | is_needed);
            }
        }
        Ok(())
    }
}

/// The next column and the carry out of it, for a token at the positions `equal`.
#[inline(always)]
fn advance(column: u64, equal: u64, carry: bool) -> (u64, bool) {
    let (sum, carry) = column.carrying_add(column & equal, carry);
    (sum | (column & !equal), carry)
}

/// Runs one block over the hypothesis, replacing the carries into it with those out of it.
#[inline]
fn sweep(
    positions: &[u64],
    hypothesis: &[u32],
    carries: &mut [u64],
    mut record: impl FnMut(u64),
) -> u64 {
    let mut column = u64::MAX;
    for (tokens, carries) in hypothesis.chunks(BLOCK).zip(carries) {
        let (mut incoming, mut outgoing) = (*carries, 0);
        for &token in tokens {
            let carry;
            (column, carry) = advance(column, positions[token as usize], incoming & 1 == 1);
            incoming >>= 1;
            outgoing = outgoing >> 1 | u64::from(carry) << (BLOCK - 1);
            record(column);
        }
        *carries = outgoing >> (BLOCK - tokens.len());
    }
    column
}

#[cfg(test)]
mod tests {
    use super::super::testing::{ALPHABET, pairs};
    use super::*;

    fn by_table(reference: &[u32], hypothesis: &[u32]) -> Vec<bool> {
        let mut table = vec![vec![0; hypothesis.len() + 1]; reference.len() + 1];
        for (i, a) in reference.iter().enumerate() {
            for (j, b) in hypothesis.iter().enumerate() {
                let diagonal = table[i][j] + usize::from(a == b);
                table[i + 1][j + 1] = diagonal.max(table[i][j + 1]).max(table[i + 1][j]);
            }
        }
        let mut marks = vec![false; reference.len()];
        let (mut i, mut j) = (reference.len(), hypothesis.len());
        while i > 0 && j > 0 {
            marks[i - 1] = reference[i - 1] == hypothesis[j - 1];
            (i, j) = match (marks[i - 1], table[i - 1][j] == table[i][j]) {
                (true, _) => (i - 1, j - 1),
                (false, true) => (i - 1, j),
                (false, false) => (i, j - 1),
            };
        }
        marks
    }

    #[test]
    fn bits_agree_with_the_full_table() {
        let (mut lcs, progress) = (Lcs::default(), Progress::default());
        for (reference, hypothesis) in pairs(80, 220).chain(pairs(40, 4)) {
            let expected = by_table(&reference, &hypothesis);
            let mut marks = vec![false; reference.len()];
            lcs.mark(&reference, &hypothesis, ALPHABET, &mut marks, &progress)
                .unwrap();
            assert_eq!(marks, expected);
            let length = lcs.length(&reference, &hypothesis, ALPHABET, &progress);
            assert_eq!(length, Ok(expected.iter().filter(|&&mark| mark).count()));
        }
    }
}
