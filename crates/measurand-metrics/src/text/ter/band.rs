//! The edit distance within Tercom's band around the diagonal.
//!
//! It can exceed the true distance on long segments, and sacrebleu's scores depend on that. Row `i`
//! is the hypothesis's first `i` words, and column `j` the reference's first `j`.

use std::ops::Range;

use crate::text::compare::levenshtein::Slope;

/// Half the band's width, unless the reference is far longer than the hypothesis.
const BEAM: usize = 25;

/// The words from `middle` up to `to` move in front of those from `from` up to `middle`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Rotation {
    pub from: usize,
    pub middle: usize,
    pub to: usize,
}

impl Rotation {
    pub fn apply(self, words: &mut [u32]) {
        words[self.from..self.to].rotate_left(self.middle - self.from);
    }
}

/// Whose word the last step of a best path uses up. Ties go in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    Both,
    Hypothesis,
    Reference,
}

/// The table for one reference and hypotheses of one length, neither of them empty.
pub trait Table {
    /// Fills the table for `words`, and returns their distance.
    fn fill(&mut self, words: &[u32]) -> usize;
    /// The step into a cell of a best path, off the first row and column, right after a fill.
    fn step(&self, words: &[u32], i: usize, j: usize) -> Step;
    /// The distance that the words last filled in would have after `rotation`.
    fn distance_after(&mut self, words: &[u32], rotation: Rotation) -> usize;
}

/// The columns of each row from the first word's on.
fn band(rows: usize, columns: usize) -> impl Iterator<Item = Range<usize>> {
    let ratio = columns as f64 / rows as f64;
    let beam = if BitTable::fits(rows, columns) {
        BEAM
    } else {
        (ratio / 2.0 + BEAM as f64).ceil() as usize
    };
    (1..=rows).map(move |i| {
        let diagonal = (i as f64 * ratio) as usize;
        diagonal.saturating_sub(beam)..(diagonal + beam).min(columns + 1)
    })
}

/// Where a row's bits lie: they are the columns after `anchor`.
#[derive(Clone, Copy)]
struct Window {
    anchor: usize,
    /// How far the anchor has moved from the row before.
    slide: usize,
    /// The bits that are within the band in the row before.
    above: u64,
    /// The bits whose diagonal neighbour is.
    diagonal: u64,
}

/// A row: the distance at its anchor, and the slope from there.
#[derive(Clone, Copy)]
struct Row {
    at_anchor: isize,
    slope: Slope,
}

/// Each row in one machine word, by Myers's method. Outside the band the table is taken to rise
/// and words never to match, so that no path through there is better than one inside.
#[derive(Default)]
pub struct BitTable {
    /// For each token, `stride` bytes with a bit for each place where the reference holds it.
    places: Vec<u8>,
    stride: usize,
    columns: usize,
    windows: Vec<Window>,
    rows: Vec<Row>,
    /// For each row after the first, the cells that a best path enters by each of the first two steps.
    steps: Vec<[u64; 2]>,
}

impl BitTable {
    /// Whether the band has its usual width.
    pub fn fits(rows: usize, columns: usize) -> bool {
        columns <= 2 * BEAM * rows
    }

    pub fn reset(&mut self, rows: usize, reference: &[u32], alphabet: usize) {
        self.columns = reference.len();
        self.stride = reference.len() / 8 + size_of::<u64>();
        self.places.clear();
        self.places.resize(alphabet * self.stride, 0);
        for (place, &token) in reference.iter().enumerate() {
            self.places[token as usize * self.stride + place / 8] |= 1 << (place % 8);
        }
        let (mut before, mut anchor_before) = (None::<Range<usize>>, 0);
        self.windows.clear();
        self.windows
            .extend(band(rows, reference.len()).map(|columns| {
                let anchor = columns
                    .start
                    .saturating_sub(1)
                    .max(before.as_ref().map_or(0, |row| row.start));
                // The first row rises throughout, like the cells outside the band, but is all inside.
                let diagonal = before
                    .replace(columns)
                    .map(|row| (1 << (row.end - anchor)) - 1);
                Window {
                    anchor,
                    slide: anchor - std::mem::replace(&mut anchor_before, anchor),
                    above: diagonal.map_or(0, |bits: u64| bits >> 1),
                    diagonal: diagonal.unwrap_or(u64::MAX),
                }
            }));
    }

    #[inline(always)]
    fn next(&self, row: Row, window: &Window, word: u32) -> (Row, [u64; 2]) {
        let places = &self.places[word as usize * self.stride + window.anchor / 8..];
        let places =
            u64::from_le_bytes(*places.first_chunk().expect("each token's bits are padded"));
        let equal = places >> (window.anchor % 8) & window.diagonal;
        let slid = Slope {
            rises: row.slope.rises >> window.slide | !window.above,
            falls: row.slope.falls >> window.slide & window.above,
        };
        let next = slid.advance(equal, 1);
        let passed = if window.slide > 0 {
            row.slope.change(window.slide)
        } else {
            0
        };
        let row = Row {
            at_anchor: row.at_anchor + passed + 1,
            slope: next.along,
        };
        (
            row,
            [(equal | !next.level) & window.diagonal, next.across.rises],
        )
    }

    fn distance(&self, last: Row) -> isize {
        last.at_anchor
            + last
                .slope
                .change(self.columns - self.windows[self.windows.len() - 1].anchor)
    }
}

impl Table for BitTable {
    fn fill(&mut self, words: &[u32]) -> usize {
        let mut row = Row {
            at_anchor: 0,
            slope: Slope::RISING,
        };
        self.rows.resize(words.len() + 1, row);
        self.steps.resize(words.len(), [0; 2]);
        self.rows[0] = row;
        for (i, &word) in words.iter().enumerate() {
            (row, self.steps[i]) = self.next(row, &self.windows[i], word);
            self.rows[i + 1] = row;
        }
        self.distance(row) as usize
    }

    #[inline]
    fn step(&self, _: &[u32], i: usize, j: usize) -> Step {
        let Some(bit) = j.checked_sub(self.windows[i - 1].anchor + 1) else {
            return Step::Hypothesis;
        };
        match self.steps[i - 1].map(|cells| cells >> bit & 1 == 1) {
            [true, _] => Step::Both,
            [false, true] => Step::Hypothesis,
            [false, false] => Step::Reference,
        }
    }

    fn distance_after(&mut self, words: &[u32], Rotation { from, middle, to }: Rotation) -> usize {
        let (mut row, mut windows) = (self.rows[from], self.windows[from..].iter());
        for moved in [&words[middle..to], &words[from..middle]] {
            for (&word, window) in moved.iter().zip(&mut windows) {
                row = self.next(row, window, word).0;
            }
        }
        for ((&word, window), unshifted) in words[to..].iter().zip(windows).zip(&self.rows[to..]) {
            // From a row of the same slope on, the two tables differ by a constant.
            if row.slope == unshifted.slope {
                let gain = unshifted.at_anchor - row.at_anchor;
                return (self.distance(self.rows[words.len()]) - gain) as usize;
            }
            row = self.next(row, window, word).0;
        }
        self.distance(row) as usize
    }
}

/// A number for each cell, for a band of any width.
#[derive(Default)]
pub struct PlainTable {
    reference: Vec<u32>,
    cells: Vec<u32>,
    shifted: Vec<u32>,
}

impl PlainTable {
    const OUTSIDE: u32 = u32::MAX / 2;

    pub fn reset(&mut self, rows: usize, reference: &[u32]) {
        reference.clone_into(&mut self.reference);
        self.cells.clear();
        self.cells.extend(0..=reference.len() as u32);
        self.cells
            .resize((rows + 1) * (reference.len() + 1), Self::OUTSIDE);
    }

    fn best(&self, words: &[u32], i: usize, j: usize) -> (u32, Step) {
        let cell = |i: usize, j: usize| self.cells[i * (self.reference.len() + 1) + j];
        let from_above = (cell(i - 1, j) + 1, Step::Hypothesis);
        if j == 0 {
            return from_above;
        }
        let diagonal = (
            cell(i - 1, j - 1) + u32::from(words[i - 1] != self.reference[j - 1]),
            Step::Both,
        );
        let others = [from_above, (cell(i, j - 1) + 1, Step::Reference)];
        others.into_iter().fold(
            diagonal,
            |best, other| if other.0 < best.0 { other } else { best },
        )
    }
}

impl Table for PlainTable {
    fn fill(&mut self, words: &[u32]) -> usize {
        let width = self.reference.len() + 1;
        for (i, columns) in (1..).zip(band(words.len(), self.reference.len())) {
            for j in columns {
                self.cells[i * width + j] = self.best(words, i, j).0;
            }
        }
        self.cells[self.cells.len() - 1] as usize
    }

    fn step(&self, words: &[u32], i: usize, j: usize) -> Step {
        self.best(words, i, j).1
    }

    fn distance_after(&mut self, words: &[u32], rotation: Rotation) -> usize {
        let mut shifted = std::mem::take(&mut self.shifted);
        words.clone_into(&mut shifted);
        rotation.apply(&mut shifted);
        let distance = self.fill(&shifted);
        self.shifted = shifted;
        distance
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::text::compare::testing::{ALPHABET, pairs};

    #[test]
    fn bits_agree_with_the_plain_table() {
        let (mut bits, mut plain) = (BitTable::default(), PlainTable::default());
        let lopsided = pairs(60, 150).map(|(a, b)| (a[..a.len().min(3)].to_vec(), b));
        let usable =
            |(a, b): &(Vec<u32>, Vec<u32>)| !b.is_empty() && BitTable::fits(a.len(), b.len());
        for (words, reference) in pairs(150, 150).chain(lopsided).filter(usable) {
            bits.reset(words.len(), &reference, ALPHABET);
            plain.reset(words.len(), &reference);
            assert_eq!(bits.fill(&words), plain.fill(&words));
            let (mut i, mut j) = (words.len(), reference.len());
            while i > 0 && j > 0 {
                let step = plain.step(&words, i, j);
                assert_eq!(bits.step(&words, i, j), step);
                i -= usize::from(step != Step::Reference);
                j -= usize::from(step != Step::Hypothesis);
            }
            let [from, middle, to] = [8, 4, 2].map(|part| words.len() / part);
            let rotation = Rotation { from, middle, to };
            assert_eq!(
                bits.distance_after(&words, rotation),
                plain.distance_after(&words, rotation)
            );
        }
    }
}
