//! Clipped n-gram matches: each n-gram of the hypothesis counts as often as one reference holds it.

use super::positions::{Bits, Positions};
use crate::text::tokens::interner::Interner;

/// The greatest n-gram order of BLEU and chrF.
pub const MAX_ORDER: usize = 32;

/// The number of n-grams of `order` in `length` tokens.
pub fn total(length: usize, order: usize) -> usize {
    (length + 1).saturating_sub(order)
}

/// Counts matches, reusing its memory.
#[derive(Default)]
pub struct Ngrams {
    short: ByPosition<u64>,
    medium: ByPosition<u128>,
    long: ByClass,
    matches: [usize; MAX_ORDER],
}

impl Ngrams {
    /// The clipped matches of each order from 1 to `orders`. Tokens are below `alphabet`.
    pub fn matches(
        &mut self,
        hypothesis: &[u32],
        references: &[Vec<u32>],
        alphabet: usize,
        orders: usize,
    ) -> &[usize] {
        let matches = &mut self.matches[..orders];
        if hypothesis.len() <= u64::CAPACITY {
            self.short.count(hypothesis, references, alphabet, matches);
        } else if hypothesis.len() <= u128::CAPACITY {
            self.medium.count(hypothesis, references, alphabet, matches);
        } else {
            self.long.count(hypothesis, references, alphabet, matches);
        }
        matches
    }
}

/// For a hypothesis whose positions fit in `B`. Each n-gram of a reference claims the first
/// unclaimed place where it ends in the hypothesis, so the union over references is the clipping.
#[derive(Default)]
struct ByPosition<B> {
    positions: Positions<B>,
    /// For each n-gram of the reference, the places where it ends in the hypothesis.
    ends: Vec<B>,
    claimed: Vec<B>,
}

impl<B: Bits> ByPosition<B> {
    fn count(
        &mut self,
        hypothesis: &[u32],
        references: &[Vec<u32>],
        alphabet: usize,
        matches: &mut [usize],
    ) {
        let Self { ends, claimed, .. } = self;
        claimed.clear();
        claimed.resize(matches.len(), B::default());
        self.positions.with(hypothesis, alphabet, |positions| {
            for reference in references {
                // Holds, shifted to the next token, the ends of the n-grams one shorter.
                ends.clear();
                ends.resize(reference.len(), !B::default());
                for (skipped, claimed) in claimed.iter_mut().enumerate().take(reference.len()) {
                    let mut unclaimed = !B::default();
                    for (ends, &last) in ends.iter_mut().zip(&reference[skipped..]) {
                        let here = *ends & positions[last as usize];
                        unclaimed = unclaimed ^ (here & unclaimed).first();
                        *ends = here << 1;
                    }
                    *claimed = *claimed | !unclaimed;
                }
            }
        });
        for (matches, claimed) in matches.iter_mut().zip(claimed) {
            *matches = claimed.count();
        }
    }
}

/// An n-gram, by the position of its last token and a number that equal n-grams share.
#[derive(Clone, Copy)]
struct Occurrence {
    end: u32,
    class: u32,
}

/// For any length, in linear time. An n-gram's class is the number of the pair of its prefix's
/// class and its last token, and only n-grams that both sides hold are extended.
#[derive(Default)]
struct ByClass {
    classes: Interner<u64>,
    hypothesis: Vec<Occurrence>,
    references: Vec<Vec<Occurrence>>,
    in_hypothesis: Vec<u32>,
    in_best_reference: Vec<u32>,
    in_reference: Vec<u32>,
}

impl ByClass {
    fn count(
        &mut self,
        hypothesis: &[u32],
        references: &[Vec<u32>],
        alphabet: usize,
        matches: &mut [usize],
    ) {
        self.references.resize_with(references.len(), Vec::new);
        unigrams(hypothesis, &mut self.hypothesis);
        for (reference, occurrences) in references.iter().zip(&mut self.references) {
            unigrams(reference, occurrences);
        }
        let Some((first, higher)) = matches.split_first_mut() else {
            return;
        };
        *first = self.clip(alphabet);
        for matches in higher {
            let classes = &mut self.classes;
            classes.reset(self.hypothesis.len());
            let shared = &self.in_best_reference;
            extend(&mut self.hypothesis, hypothesis, shared, |pair| {
                classes.insert(pair)
            });
            for (reference, occurrences) in references.iter().zip(&mut self.references) {
                extend(occurrences, reference, &self.in_hypothesis, |pair| {
                    classes.find(pair)
                });
            }
            *matches = self.clip(self.classes.bound());
        }
    }

    fn clip(&mut self, classes: usize) -> usize {
        tally(&self.hypothesis, classes, &mut self.in_hypothesis);
        tally(&self.references[0], classes, &mut self.in_best_reference);
        for reference in &self.references[1..] {
            tally(reference, classes, &mut self.in_reference);
            for (best, &count) in self.in_best_reference.iter_mut().zip(&self.in_reference) {
                *best = count.max(*best);
            }
        }
        let counts = self.in_hypothesis.iter().zip(&self.in_best_reference);
        counts.map(|(&own, &allowed)| own.min(allowed)).sum::<u32>() as usize
    }
}

fn unigrams(tokens: &[u32], occurrences: &mut Vec<Occurrence>) {
    let unigram = |(end, &class): (usize, &u32)| Occurrence {
        end: end as u32,
        class,
    };
    occurrences.clear();
    occurrences.extend(tokens.iter().enumerate().map(unigram));
}

fn tally(occurrences: &[Occurrence], classes: usize, counts: &mut Vec<u32>) {
    counts.clear();
    counts.resize(classes, 0);
    let counts = counts.as_mut_slice();
    for occurrence in occurrences {
        counts[occurrence.class as usize] += 1;
    }
}

/// Makes each n-gram that the other side holds a token longer, and drops the rest.
#[inline]
fn extend(
    occurrences: &mut Vec<Occurrence>,
    tokens: &[u32],
    in_other_side: &[u32],
    mut classify: impl FnMut(u64) -> u32,
) {
    occurrences.pop_if(|last| last.end as usize + 1 == tokens.len());
    // Unlike `retain`, this loop has no branch to mispredict.
    let (slots, mut kept) = (occurrences.as_mut_slice(), 0);
    for index in 0..slots.len() {
        let occurrence = slots[index];
        slots[kept] = occurrence;
        kept += usize::from(in_other_side[occurrence.class as usize] > 0);
    }
    occurrences.truncate(kept);
    for Occurrence { end, class } in occurrences {
        *end += 1;
        *class = classify(u64::from(*class) << 32 | u64::from(tokens[*end as usize]));
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::super::testing::{ALPHABET, pairs};
    use super::*;

    fn by_definition(hypothesis: &[u32], references: &[Vec<u32>], order: usize) -> usize {
        let count = |tokens: &[u32], ngram| tokens.windows(order).filter(|&w| w == ngram).count();
        let distinct: BTreeSet<_> = hypothesis.windows(order).collect();
        let clipped = distinct.into_iter().map(|ngram| {
            let allowed = references.iter().map(|tokens| count(tokens, ngram)).max();
            count(hypothesis, ngram).min(allowed.unwrap())
        });
        clipped.sum()
    }

    #[test]
    fn every_length_gives_the_definitions_counts() {
        let mut ngrams = Ngrams::default();
        for (hypothesis, reference) in pairs(60, 200).chain(pairs(60, 5)) {
            let reversed = reference.iter().rev().copied().collect();
            let both = [reference, reversed];
            for references in [&both[..1], &both] {
                let expected = [1, 2, 3, 4].map(|n| by_definition(&hypothesis, references, n));
                assert_eq!(
                    ngrams.matches(&hypothesis, references, ALPHABET, 4),
                    expected
                );
            }
        }
    }
}
