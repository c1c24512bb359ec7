//! Clipped n-gram matches in linear time, for sequences of any length.
//!
//! Equal n-grams share a number, their class. A token's class is itself, and a longer n-gram's is
//! found from its prefix's class and its last token, so no n-gram is ever stored or compared.

use crate::text::tokens::interner::{Interner, Table, UNKNOWN};

/// The most cells of a [`Grid`]. Few of them are ever touched.
const MOST_CELLS: usize = 1 << 21;

/// Numbers the pairs of a class and a token that the hypothesis holds, from 1 up to their count.
trait Numbering {
    /// The class of the hypothesis's pair number `ordinal`, counted from 1.
    fn insert(&mut self, prefix: u32, token: u32, ordinal: u32) -> u32;
    /// The class of a pair, or [`UNKNOWN`].
    fn find(&mut self, prefix: u32, token: u32) -> u32;
}

impl Numbering for Table<'_> {
    #[inline(always)]
    fn insert(&mut self, prefix: u32, token: u32, _: u32) -> u32 {
        Table::insert(self, (prefix.into(), token.into()))
    }

    #[inline(always)]
    fn find(&mut self, prefix: u32, token: u32) -> u32 {
        Table::find(self, (prefix.into(), token.into()))
    }
}

/// A cell for every pair, so that there is no hashing and no branch. Classes count down from the
/// first pair, so that a cell keeps its pair's first class by keeping the greatest.
struct Grid<'a> {
    cells: &'a mut [u32],
    classes: usize,
    /// Cells hold a class plus `base`, which is below `top`. Anything lower is left from before.
    base: u32,
    top: u32,
}

impl Grid<'_> {
    #[inline(always)]
    fn cell(&mut self, prefix: u32, token: u32) -> &mut u32 {
        &mut self.cells[token as usize * self.classes + prefix as usize]
    }
}

impl Numbering for Grid<'_> {
    #[inline(always)]
    fn insert(&mut self, prefix: u32, token: u32, ordinal: u32) -> u32 {
        let (own, base) = (self.top - ordinal, self.base);
        let cell = self.cell(prefix, token);
        *cell = own.max(*cell);
        *cell - base
    }

    #[inline(always)]
    fn find(&mut self, prefix: u32, token: u32) -> u32 {
        let base = self.base;
        self.cell(prefix, token).saturating_sub(base)
    }
}

/// An n-gram of a reference that the hypothesis holds too.
#[derive(Clone, Copy)]
struct Occurrence {
    /// The position after its last token.
    end: u32,
    class: u32,
}

/// Counts matches, reusing its memory.
#[derive(Default)]
pub struct ByClass {
    cells: Vec<u32>,
    base: u32,
    interner: Interner,
    ngrams: Ngrams,
}

/// The n-grams of one order.
#[derive(Default)]
struct Ngrams {
    /// The class of each of the hypothesis's.
    hypothesis: Vec<u32>,
    references: Vec<Vec<Occurrence>>,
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
        let Some((unigrams, higher)) = matches.split_first_mut() else {
            return;
        };
        *unigrams = self.ngrams.start(hypothesis, references, alphabet);
        let (classes, span) = (
            alphabet.max(hypothesis.len() + 1),
            hypothesis.len() as u32 + 1,
        );
        let cells = alphabet.saturating_mul(classes);
        for (skipped, matches) in (1..).zip(higher) {
            let last_tokens = hypothesis.get(skipped..).unwrap_or_default();
            if cells <= MOST_CELLS {
                if self.cells.len() < cells || self.base > u32::MAX / 2 {
                    (self.cells, self.base) = (vec![0; cells.next_power_of_two()], 0);
                }
                let (base, top) = (self.base, self.base + span);
                let mut grid = Grid {
                    cells: &mut self.cells,
                    classes,
                    base,
                    top,
                };
                *matches = self
                    .ngrams
                    .extend(last_tokens, references, span as usize, &mut grid);
                self.base = top;
            } else {
                self.interner.reset();
                self.interner.with_room(last_tokens.len(), |table| {
                    *matches = self
                        .ngrams
                        .extend(last_tokens, references, span as usize, table);
                });
            }
        }
    }
}

impl Ngrams {
    /// Takes the unigrams, and returns their matches.
    fn start(&mut self, hypothesis: &[u32], references: &[Vec<u32>], alphabet: usize) -> usize {
        hypothesis.clone_into(&mut self.hypothesis);
        let own = zeroed(&mut self.own, alphabet);
        hypothesis
            .iter()
            .for_each(|&token| own[token as usize] += 1);
        self.references.resize_with(references.len(), Vec::new);
        self.clip(references, |tokens, occurrences, seen| {
            tokens.iter().for_each(|&token| seen[token as usize] += 1);
            let unigram = |(start, &class): (usize, &u32)| Occurrence {
                end: start as u32 + 1,
                class,
            };
            occurrences.clear();
            occurrences.extend(tokens.iter().enumerate().map(unigram));
        })
    }

    /// Makes every n-gram a token longer, and returns their matches.
    #[inline(always)]
    fn extend(
        &mut self,
        last_tokens: &[u32],
        references: &[Vec<u32>],
        classes: usize,
        numbering: &mut impl Numbering,
    ) -> usize {
        let own = zeroed(&mut self.own, classes);
        for ((class, &token), ordinal) in self.hypothesis.iter_mut().zip(last_tokens).zip(1..) {
            *class = numbering.insert(*class, token, ordinal);
            own[*class as usize] += 1;
        }
        self.clip(references, |tokens, occurrences, seen| {
            occurrences.pop_if(|last| last.end as usize == tokens.len());
            // Unlike `retain`, this drops the unknown with no branch to mispredict.
            let (slots, mut kept) = (occurrences.as_mut_slice(), 0);
            for index in 0..slots.len() {
                let Occurrence { end, class } = slots[index];
                let class = numbering.find(class, tokens[end as usize]);
                seen[class as usize] += 1;
                slots[kept] = Occurrence {
                    end: end + 1,
                    class,
                };
                kept += usize::from(class != UNKNOWN);
            }
            occurrences.truncate(kept);
        })
    }

    /// Lets `tally` count each reference's n-grams by class, and clips the hypothesis's by them.
    #[inline(always)]
    fn clip(
        &mut self,
        references: &[Vec<u32>],
        mut tally: impl FnMut(&[u32], &mut Vec<Occurrence>, &mut [i32]),
    ) -> usize {
        for (index, (tokens, occurrences)) in
            references.iter().zip(&mut self.references).enumerate()
        {
            tally(tokens, occurrences, zeroed(&mut self.seen, self.own.len()));
            if index == 0 {
                std::mem::swap(&mut self.allowed, &mut self.seen);
            } else {
                let counts = self.allowed.iter_mut().zip(&self.seen);
                counts.for_each(|(allowed, &seen)| *allowed = seen.max(*allowed));
            }
        }
        let counts = self.own.iter().zip(&self.allowed);
        counts.map(|(&own, &allowed)| own.min(allowed)).sum::<i32>() as usize
    }
}

fn zeroed(counts: &mut Vec<i32>, length: usize) -> &mut [i32] {
    counts.clear();
    counts.resize(length, 0);
    counts
}
