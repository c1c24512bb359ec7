//! Clipped n-gram matches in linear time, for sequences of any length.
//!
//! Equal n-grams share a number, their class. A token's class is itself, and a longer n-gram's is
//! found from its prefix's class and its last token, so no n-gram is ever stored or compared. Only
//! n-grams that both sides hold are made longer.
//!
//! Each step is a loop of its own. Fused, their stores to unpredictable places stall the loads.

use std::hint::select_unpredictable;

use crate::text::tokens::interner::{Interner, UNKNOWN};

/// The most cells of a [`Grid`]. Few of them are ever touched.
const MOST_CELLS: usize = 1 << 21;

/// An n-gram, by the position after its last token.
#[derive(Clone, Copy, Default)]
struct Occurrence {
    end: u32,
    class: u32,
}

/// One text's n-grams of one order.
#[derive(Default)]
struct Ngrams {
    /// Only the first `count` are in use.
    all: Vec<Occurrence>,
    count: usize,
    spare: Vec<Occurrence>,
}

impl Ngrams {
    fn start(&mut self, tokens: &[u32]) {
        self.count = tokens.len();
        for buffer in [&mut self.all, &mut self.spare] {
            buffer.resize(buffer.len().max(tokens.len()), Occurrence::default());
        }
        for ((unigram, &class), end) in self.all.iter_mut().zip(tokens).zip(1..) {
            *unigram = Occurrence { end, class };
        }
    }

    /// Makes each n-gram a token longer, with the class that `classify` gives for its old class
    /// and that token.
    #[inline(never)]
    fn extend(&mut self, tokens: &[u32], mut classify: impl FnMut(u32, u32) -> u32) {
        let last = self.all[..self.count].last();
        self.count -= usize::from(last.is_some_and(|last| last.end as usize == tokens.len()));
        for ngram in &mut self.all[..self.count] {
            let class = classify(ngram.class, tokens[ngram.end as usize]);
            *ngram = Occurrence {
                end: ngram.end + 1,
                class,
            };
        }
    }

    /// Unlike `Vec::retain`, this has no branch to mispredict.
    #[inline(never)]
    fn retain(&mut self, keep: impl Fn(u32) -> bool) {
        let (kept, mut count) = (self.spare.as_mut_slice(), 0);
        for &ngram in &self.all[..self.count] {
            kept[count] = ngram;
            count += usize::from(keep(ngram.class));
        }
        self.count = count;
        std::mem::swap(&mut self.all, &mut self.spare);
    }

    #[inline(never)]
    fn tally(&self, classes: usize, counts: &mut Vec<i32>) {
        counts.clear();
        counts.resize(classes, 0);
        let counts = counts.as_mut_slice();
        for ngram in &self.all[..self.count] {
            counts[ngram.class as usize] += 1;
        }
    }
}

/// A cell for every pair of a class and a token, which numbers pairs with no hashing and no branch.
#[derive(Default)]
struct Grid {
    /// A pair's class plus `base`. Anything lower is left from before.
    cells: Vec<u32>,
    base: u32,
}

/// Counts matches, reusing its memory.
#[derive(Default)]
pub struct ByClass {
    grid: Grid,
    /// Takes the grid's place where that would be too large.
    interner: Interner,
    hypothesis: Ngrams,
    references: Vec<Ngrams>,
    /// How often each class occurs: in the hypothesis, in one reference, and in any at most.
    own: Vec<i32>,
    seen: Vec<i32>,
    allowed: Vec<i32>,
}

impl ByClass {
    /// Writes the clipped matches of each order from 1 on. Tokens are below `alphabet`.
    pub fn count(
        &mut self,
        hypothesis: &[u32],
        references: &[Vec<u32>],
        alphabet: usize,
        matches: &mut [usize],
    ) {
        self.hypothesis.start(hypothesis);
        self.references
            .resize_with(references.len(), Ngrams::default);
        for (ngrams, tokens) in self.references.iter_mut().zip(references) {
            ngrams.start(tokens);
        }
        let mut classes = alphabet;
        for (index, matches) in matches.iter_mut().enumerate() {
            if index > 0 {
                // Nearly every character is shared, so there is little to drop before the bigrams.
                if index > 1 {
                    let allowed = self.allowed.as_slice();
                    self.hypothesis.retain(|class| allowed[class as usize] > 0);
                }
                let pairs = self.hypothesis.count;
                if alphabet.saturating_mul(classes) <= MOST_CELLS {
                    self.extend_in_grid(hypothesis, references, alphabet, classes);
                } else {
                    self.extend_by_hashing(hypothesis, references);
                }
                for ngrams in &mut self.references {
                    ngrams.retain(|class| class != UNKNOWN);
                }
                classes = pairs + 1;
            }
            *matches = self.clip(classes);
        }
    }

    /// Classes count down along the hypothesis, so a cell keeps its first by keeping the greatest.
    fn extend_in_grid(
        &mut self,
        hypothesis: &[u32],
        references: &[Vec<u32>],
        alphabet: usize,
        classes: usize,
    ) {
        let grid = &mut self.grid;
        if grid.cells.len() < alphabet * classes || grid.base > u32::MAX / 2 {
            *grid = Grid {
                cells: vec![0; (alphabet * classes).next_power_of_two()],
                base: 0,
            };
        }
        let (cells, base) = (grid.cells.as_mut_slice(), grid.base);
        let index = move |class: u32, token: u32| token as usize * classes + class as usize;
        grid.base += self.hypothesis.count as u32;
        let (own, mut next) = (&mut *cells, grid.base);
        self.hypothesis.extend(hypothesis, move |class, token| {
            let cell = &mut own[index(class, token)];
            *cell = select_unpredictable(*cell > next, *cell, next);
            next -= 1;
            *cell - base
        });
        let cells = &*cells;
        for (ngrams, tokens) in self.references.iter_mut().zip(references) {
            ngrams.extend(tokens, move |class, token| {
                cells[index(class, token)].saturating_sub(base)
            });
        }
    }

    fn extend_by_hashing(&mut self, hypothesis: &[u32], references: &[Vec<u32>]) {
        self.interner.reset();
        self.interner.with_room(self.hypothesis.count, |table| {
            self.hypothesis.extend(hypothesis, |class, token| {
                table.insert((class.into(), token.into()))
            });
            for (ngrams, tokens) in self.references.iter_mut().zip(references) {
                ngrams.extend(tokens, |class, token| {
                    table.find((class.into(), token.into()))
                });
            }
        });
    }

    fn clip(&mut self, classes: usize) -> usize {
        self.hypothesis.tally(classes, &mut self.own);
        self.references[0].tally(classes, &mut self.allowed);
        for reference in &self.references[1..] {
            reference.tally(classes, &mut self.seen);
            for (allowed, &seen) in self.allowed.iter_mut().zip(&self.seen) {
                *allowed = seen.max(*allowed);
            }
        }
        let counts = self.own.iter().zip(&self.allowed);
        counts.map(|(&own, &allowed)| own.min(allowed)).sum::<i32>() as usize
    }
}
