//! Tercom's greedy search for phrases to move.

use std::cmp::Reverse;

use super::band::{BitTable, PlainTable, Rotation, Step, Table};
use crate::progress::{Cancelled, Progress};

/// The longest phrase that moves.
const MOST_WORDS: usize = 10;
/// How far a phrase may stand from its place in the reference.
const MOST_DISTANCE: usize = 50;
/// The search stops, dropping its last round, once it has met this many candidates in all.
const BUDGET: usize = 1000;

/// Moves the `length` words at `start` to before the word at `target`.
#[derive(Clone, Copy)]
struct Shift {
    start: usize,
    length: usize,
    target: usize,
}

impl Shift {
    fn rotation(self, words: usize) -> Rotation {
        let (
            Self {
                start,
                length,
                target,
            },
            end,
        ) = (self, self.start + self.length);
        if target < start {
            Rotation {
                from: target,
                middle: start,
                to: end,
            }
        } else {
            // A target within the phrase is taken as a place among the words that remain.
            let to = if target > end {
                target
            } else {
                words.min(target + length)
            };
            Rotation {
                from: start,
                middle: end,
                to,
            }
        }
    }
}

/// Counts TER's edits, reusing its memory.
#[derive(Default)]
pub struct ShiftSearch {
    bits: BitTable,
    plain: PlainTable,
    search: Search,
}

impl ShiftSearch {
    /// The shifts made, plus the edit distance that remains. Tokens are below `alphabet`.
    pub fn edits(
        &mut self,
        hypothesis: &[u32],
        reference: &[u32],
        alphabet: usize,
        progress: &Progress,
    ) -> Result<usize, Cancelled> {
        if hypothesis.is_empty() || reference.is_empty() {
            Ok(hypothesis.len() + reference.len())
        } else if BitTable::fits(hypothesis.len(), reference.len()) {
            self.bits.reset(hypothesis.len(), reference, alphabet);
            self.search
                .run(&mut self.bits, hypothesis, reference, progress)
        } else {
            self.plain.reset(hypothesis.len(), reference);
            self.search
                .run(&mut self.plain, hypothesis, reference, progress)
        }
    }
}

#[derive(Default)]
struct Search {
    /// The hypothesis, with the shifts so far.
    words: Vec<u32>,
    wrong_in_hypothesis: Vec<bool>,
    wrong_in_reference: Vec<bool>,
    /// For each prefix of the reference, the length of the hypothesis's prefix that it aligns with.
    aligned: Vec<usize>,
    candidates: Vec<Shift>,
}

impl Search {
    fn run(
        &mut self,
        table: &mut impl Table,
        hypothesis: &[u32],
        reference: &[u32],
        progress: &Progress,
    ) -> Result<usize, Cancelled> {
        hypothesis.clone_into(&mut self.words);
        let (mut shifts, mut budget) = (0, BUDGET);
        loop {
            progress.check()?;
            let distance = table.fill(&self.words);
            self.align(table, reference);
            self.find_candidates(reference, budget);
            if self.candidates.len() >= budget {
                return Ok(shifts + distance);
            }
            budget -= self.candidates.len();
            let ranks = self.candidates.iter().map(|&shift| {
                let rotation = shift.rotation(self.words.len());
                let after = table.distance_after(&self.words, rotation);
                (
                    after,
                    Reverse(shift.length),
                    shift.start,
                    shift.target,
                    rotation,
                )
            });
            match ranks.min() {
                Some((after, .., best)) if after < distance => best.apply(&mut self.words),
                _ => return Ok(shifts + distance),
            }
            shifts += 1;
        }
    }

    fn align(&mut self, table: &impl Table, reference: &[u32]) {
        let (mut i, mut j) = (self.words.len(), reference.len());
        for (wrong, length) in [
            (&mut self.wrong_in_hypothesis, i),
            (&mut self.wrong_in_reference, j),
        ] {
            wrong.clear();
            wrong.resize(length, true);
        }
        self.aligned.clear();
        self.aligned.resize(j + 1, 0);
        while i > 0 && j > 0 {
            self.aligned[j] = i;
            let step = table.step(&self.words, i, j);
            if step == Step::Both && self.words[i - 1] == reference[j - 1] {
                self.wrong_in_hypothesis[i - 1] = false;
                self.wrong_in_reference[j - 1] = false;
            }
            i -= usize::from(step != Step::Reference);
            j -= usize::from(step != Step::Hypothesis);
        }
    }

    /// Lists the moves of each phrase that the reference also holds, and that is wrong on both
    /// sides where it stands. It may stop once there are `enough`.
    fn find_candidates(&mut self, reference: &[u32], enough: usize) {
        self.candidates.clear();
        for start in 0..self.words.len() {
            let nearest = start.saturating_sub(MOST_DISTANCE);
            let nearby = reference
                .iter()
                .enumerate()
                .take(start + MOST_DISTANCE + 1)
                .skip(nearest);
            let word = self.words[start];
            for (place, _) in nearby.filter(|&(_, &other)| other == word) {
                self.add_phrases(reference, start, place);
            }
            if self.candidates.len() >= enough {
                return;
            }
        }
    }

    /// Adds the phrases that begin at `start` in the hypothesis and at `place` in the reference.
    #[inline]
    fn add_phrases(&mut self, reference: &[u32], start: usize, place: usize) {
        let pairs = self.words[start..]
            .iter()
            .zip(&reference[place..])
            .take(MOST_WORDS);
        let (mut wrong_here, mut wrong_there) = (false, false);
        for (length, (ours, theirs)) in (1..).zip(pairs) {
            let is_in_place = (start + 1..=start + length).contains(&self.aligned[place + 1]);
            if ours != theirs || is_in_place {
                return;
            }
            wrong_here |= self.wrong_in_hypothesis[start + length - 1];
            wrong_there |= self.wrong_in_reference[place + length - 1];
            if wrong_here && wrong_there {
                let targets = self.aligned[place..=place + length].chunk_by(usize::eq);
                self.candidates.extend(targets.map(|same| Shift {
                    start,
                    length,
                    target: same[0],
                }));
            }
        }
    }
}
