//! Alignments with the fewest edits, 64 tokens at a time and in linear memory.
//!
//! Myers (1999), "A fast bit-vector algorithm for approximate string matching", within Ukkonen's
//! (1985) band, and Hirschberg's (1975) division for long sequences. Alignments of equal cost differ
//! in their kinds of edits, so ties go as in RapidFuzz, whose counts jiwer reports.

use std::ops::Range;

use super::positions::{Bits, Positions};
use crate::progress::{Cancelled, Progress};

const BLOCK: usize = u64::CAPACITY;

/// One step of an alignment, from the reference to the hypothesis.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Edit {
    /// Both hold the same token.
    Match,
    /// The hypothesis holds another token.
    Substitution,
    /// The hypothesis lacks the reference's token.
    Deletion,
    /// The hypothesis adds a token.
    Insertion,
}

/// Where the distance rises and falls by one from each cell of a line of the table to the next.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Slope {
    /// A bit for each rise.
    pub rises: u64,
    /// A bit for each fall.
    pub falls: u64,
}

/// What one token does to a line of the table.
pub struct Advance {
    /// The next line.
    pub along: Slope,
    /// The changes from each cell of the old line to its neighbour in the next.
    pub across: Slope,
    /// The cells of the next line that equal their diagonal neighbour.
    pub level: u64,
}

impl Slope {
    /// The table's first line, which counts up.
    pub const RISING: Self = Self {
        rises: u64::MAX,
        falls: 0,
    };

    /// Myers's step, for a token at the positions `equal`. The line's first cell changes by `carry`.
    #[inline(always)]
    pub fn advance(self, equal: u64, carry: i8) -> Advance {
        let (carry_rises, carry_falls) = (u64::from(carry > 0), u64::from(carry < 0));
        let equal = equal | carry_falls;
        let sum = (equal & self.rises).wrapping_add(self.rises);
        let level = (sum ^ self.rises) | equal | self.falls;
        let across = Self {
            rises: self.falls | !(level | self.rises),
            falls: level & self.rises,
        };
        let (rises, falls) = (
            across.rises << 1 | carry_rises,
            across.falls << 1 | carry_falls,
        );
        let along = Self {
            rises: falls | !(level | rises),
            falls: level & rises,
        };
        Advance {
            along,
            across,
            level,
        }
    }

    /// The total change over the first `cells` cells, fewer than 64.
    #[inline]
    pub fn change(self, cells: usize) -> isize {
        let kept = (1 << cells) - 1;
        (self.rises & kept).count() as isize - (self.falls & kept).count() as isize
    }

    #[inline(always)]
    fn at(self, cell: usize) -> i8 {
        (self.rises >> cell & 1) as i8 - (self.falls >> cell & 1) as i8
    }
}

/// The diagonals that a path of bounded cost can touch.
#[derive(Clone, Copy)]
struct Band {
    behind: usize,
    ahead: usize,
}

impl Band {
    fn new(rows: usize, columns: usize, bound: usize) -> Self {
        let slack = bound.saturating_sub(rows.abs_diff(columns)) / 2;
        Self {
            behind: rows.saturating_sub(columns) + slack,
            ahead: columns.saturating_sub(rows) + slack,
        }
    }

    /// The columns that the block with this index needs.
    fn columns(self, block: usize, columns: usize) -> Range<usize> {
        (block * BLOCK).saturating_sub(self.behind)..columns.min((block + 1) * BLOCK + self.ahead)
    }
}

/// Aligns sequences, reusing its memory.
#[derive(Default)]
pub struct Aligner {
    positions: Positions<u64>,
    /// The changes along the last row computed.
    carries: Vec<i8>,
    /// The columns of each block, one block after another.
    columns: Vec<Slope>,
    edits: Vec<Edit>,
    alphabet: usize,
}

impl Aligner {
    /// The edits that turn `reference` into `hypothesis`. Tokens are below `alphabet`.
    pub fn align(
        &mut self,
        reference: &[u32],
        hypothesis: &[u32],
        alphabet: usize,
        progress: &Progress,
    ) -> Result<&[Edit], Cancelled> {
        self.edits.clear();
        self.alphabet = alphabet;
        self.align_part(reference, hypothesis, None, progress)?;
        Ok(&self.edits)
    }

    fn align_part(
        &mut self,
        reference: &[u32],
        hypothesis: &[u32],
        distance: Option<usize>,
        progress: &Progress,
    ) -> Result<(), Cancelled> {
        let prefix = common_prefix(reference, hypothesis);
        let (reference, hypothesis) = (&reference[prefix..], &hypothesis[prefix..]);
        let suffix = common_suffix(reference, hypothesis);
        let (rows, columns) = (reference.len() - suffix, hypothesis.len() - suffix);
        let (reference, hypothesis) = (&reference[..rows], &hypothesis[..columns]);

        self.repeat(Edit::Match, prefix);
        let bound = distance.unwrap_or(rows.max(columns));
        if rows == 0 || columns == 0 {
            self.repeat(Edit::Deletion, rows);
            self.repeat(Edit::Insertion, columns);
        } else if rows <= BLOCK || columns < 10 || rows.min(2 * bound + 1) * columns < 1 << 22 {
            self.trace(
                reference,
                hypothesis,
                Band::new(rows, columns, bound),
                progress,
            )?;
        } else {
            let (left, right) = hypothesis.split_at(columns / 2);
            let (middle, costs) = self.divide(reference, left, right, distance, progress)?;
            self.align_part(&reference[..middle], left, Some(costs[0]), progress)?;
            self.align_part(&reference[middle..], right, Some(costs[1]), progress)?;
        }
        self.repeat(Edit::Match, suffix);
        Ok(())
    }

    fn repeat(&mut self, edit: Edit, times: usize) {
        self.edits.resize(self.edits.len() + times, edit);
    }

    /// Fills the band and follows a best path back, preferring a deletion, then an insertion.
    fn trace(
        &mut self,
        reference: &[u32],
        hypothesis: &[u32],
        band: Band,
        progress: &Progress,
    ) -> Result<(), Cancelled> {
        self.sweep::<true>(reference, hypothesis, band, progress)?;
        let first_edit = self.edits.len();
        let (mut i, mut j) = (reference.len(), hypothesis.len());
        let mut remaining = self.columns.as_slice();
        for block in (0..reference.len().div_ceil(BLOCK)).rev() {
            let range = band.columns(block, hypothesis.len());
            let (earlier, columns) = remaining.split_at(remaining.len() - range.len());
            remaining = earlier;
            while i > block * BLOCK {
                let slope = |j: usize| match j.checked_sub(range.start + 1) {
                    Some(column) => columns[column].at((i - 1) % BLOCK),
                    None => 1,
                };
                let edit = if slope(j) > 0 {
                    Edit::Deletion
                } else if slope(j - 1) < 0 {
                    Edit::Insertion
                } else if reference[i - 1] == hypothesis[j - 1] {
                    Edit::Match
                } else {
                    Edit::Substitution
                };
                i -= usize::from(edit != Edit::Insertion);
                j -= usize::from(edit != Edit::Deletion);
                self.edits.push(edit);
            }
        }
        self.repeat(Edit::Insertion, j);
        self.edits[first_edit..].reverse();
        Ok(())
    }

    /// The first place in the reference at which a best path passes from `left` to `right`, and
    /// the cost of each half. An unknown distance is found by widening the band.
    fn divide(
        &mut self,
        reference: &[u32],
        left: &[u32],
        right: &[u32],
        distance: Option<usize>,
        progress: &Progress,
    ) -> Result<(usize, [usize; 2]), Cancelled> {
        let reverse = |tokens: &[u32]| tokens.iter().rev().copied().collect::<Vec<_>>();
        let (reversed_reference, reversed_right) = (reverse(reference), reverse(right));
        let rows = left.len() + right.len();
        let mut bound = distance.unwrap_or(rows.abs_diff(reference.len()) + 4 * BLOCK);
        loop {
            let band = Band::new(rows, reference.len(), bound);
            let before = self.last_row(left, reference, band, progress)?;
            let after = self.last_row(&reversed_right, &reversed_reference, band, progress)?;
            let halves = before.iter().zip(after.iter().rev()).map(|(&a, &b)| [a, b]);
            let best = halves.enumerate().min_by_key(|(_, [a, b])| a + b);
            let (middle, costs) = best.expect("a row has a cell");
            if costs[0] + costs[1] <= bound {
                return Ok((middle, costs));
            }
            bound = (costs[0] + costs[1]).min(4 * bound);
        }
    }

    /// The distance from `rows` to each prefix of `columns`: exact on best paths within the band,
    /// and no less than the truth elsewhere.
    fn last_row(
        &mut self,
        rows: &[u32],
        columns: &[u32],
        band: Band,
        progress: &Progress,
    ) -> Result<Vec<usize>, Cancelled> {
        self.sweep::<false>(rows, columns, band, progress)?;
        // Carries left of a block were last written by an earlier one. Their sum is still a path:
        // along each block's last row, and down the next block's left edge.
        let start = band.columns((rows.len() - 1) / BLOCK, columns.len()).start;
        let mut row = vec![rows.len()];
        row.extend(self.carries.iter().scan(rows.len(), |distance, &change| {
            *distance = distance.wrapping_add_signed(change.into());
            Some(*distance)
        }));
        row[..start].fill(rows.len() + columns.len());
        Ok(row)
    }

    /// Computes the band block by block, taking the table to rise beyond its edges.
    fn sweep<const KEEP_COLUMNS: bool>(
        &mut self,
        rows: &[u32],
        columns: &[u32],
        band: Band,
        progress: &Progress,
    ) -> Result<(), Cancelled> {
        self.columns.clear();
        self.carries.clear();
        self.carries.resize(columns.len(), 1);
        for (index, block) in rows.chunks(BLOCK).enumerate() {
            progress.check()?;
            let range = band.columns(index, columns.len());
            let cells = columns[range.clone()].iter().zip(&mut self.carries[range]);
            self.positions.with(block, self.alphabet, |positions| {
                let mut column = Slope::RISING;
                let slopes = cells.map(|(&token, carry)| {
                    let next = column.advance(positions[token as usize], *carry);
                    *carry = next.across.at(block.len() - 1);
                    column = next.along;
                    column
                });
                if KEEP_COLUMNS {
                    self.columns.extend(slopes);
                } else {
                    slopes.for_each(drop);
                }
            });
        }
        Ok(())
    }
}

/// How many items two sequences begin with alike.
pub fn common_prefix<T: PartialEq>(first: &[T], second: &[T]) -> usize {
    let bulk = 8 * alike(first.as_chunks::<8>().0, second.as_chunks::<8>().0);
    bulk + alike(&first[bulk..], &second[bulk..])
}

/// How many items they end with alike.
pub fn common_suffix<T: PartialEq>(first: &[T], second: &[T]) -> usize {
    let [a, b] = [first, second].map(|items| items.as_rchunks::<8>().1.iter().rev());
    let bulk = 8 * alike(a, b);
    let [a, b] = [first, second].map(|items| items[..items.len() - bulk].iter().rev());
    bulk + alike(a, b)
}

fn alike<I: IntoIterator<Item: PartialEq>>(first: I, second: I) -> usize {
    first
        .into_iter()
        .zip(second)
        .take_while(|(a, b)| a == b)
        .count()
}

#[cfg(test)]
mod tests {
    use super::super::testing::{ALPHABET, pairs};
    use super::*;

    fn distance(reference: &[u32], hypothesis: &[u32]) -> usize {
        let mut row: Vec<usize> = (0..=hypothesis.len()).collect();
        for (i, a) in reference.iter().enumerate() {
            let mut diagonal = std::mem::replace(&mut row[0], i + 1);
            for (j, b) in hypothesis.iter().enumerate() {
                let best = (diagonal + usize::from(a != b)).min(row[j].min(row[j + 1]) + 1);
                diagonal = std::mem::replace(&mut row[j + 1], best);
            }
        }
        row[hypothesis.len()]
    }

    #[test]
    fn alignments_are_valid_and_shortest() {
        let (mut aligner, progress) = (Aligner::default(), Progress::default());
        let long = pairs(20, 3500)
            .filter(|(a, b)| a.len() * b.len() > 5_000_000)
            .take(3);
        for (reference, hypothesis) in pairs(80, 200).chain(pairs(40, 4)).chain(long) {
            let edits = aligner
                .align(&reference, &hypothesis, ALPHABET, &progress)
                .unwrap();
            let (mut from, mut to) = (reference.iter(), hypothesis.iter());
            for edit in edits {
                match edit {
                    Edit::Match => assert_eq!(from.next().unwrap(), to.next().unwrap()),
                    Edit::Substitution => assert_ne!(from.next().unwrap(), to.next().unwrap()),
                    Edit::Deletion => assert!(from.next().is_some()),
                    Edit::Insertion => assert!(to.next().is_some()),
                }
            }
            assert_eq!((from.len(), to.len()), (0, 0));
            let cost = edits.iter().filter(|&&edit| edit != Edit::Match).count();
            assert_eq!(cost, distance(&reference, &hypothesis));
        }
    }
}
