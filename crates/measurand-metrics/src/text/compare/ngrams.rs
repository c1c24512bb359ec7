//! Clipped n-gram matches: each n-gram of the hypothesis counts as often as one reference holds it.

use super::classes::ByClass;
use super::positions::{Bits, Positions};

/// The greatest n-gram order of BLEU and chrF.
pub const MAX_ORDER: usize = 32;

/// The number of n-grams of `order` in `length` tokens.
pub fn total(length: usize, order: usize) -> usize {
    (length + 1).saturating_sub(order)
}

/// Counts matches, reusing its memory.
#[derive(Default)]
pub struct Ngrams {
    short: Positions<u64>,
    medium: Positions<u128>,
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
        if orders <= 6 && hypothesis.len() <= u64::CAPACITY {
            self.short.with(hypothesis, alphabet, |places| {
                by_position(places, references, matches)
            });
        } else if orders <= 6 && hypothesis.len() <= u128::CAPACITY {
            self.medium.with(hypothesis, alphabet, |places| {
                by_position(places, references, matches)
            });
        } else {
            self.long.count(hypothesis, references, alphabet, matches);
        }
        matches
    }
}

/// For a hypothesis whose positions fit in `B`, and at most 6 orders.
fn by_position<B: Bits>(places: &[B], references: &[Vec<u32>], matches: &mut [usize]) {
    match matches.len() {
        ..=2 => claim::<B, 2>(places, references, matches),
        3 | 4 => claim::<B, 4>(places, references, matches),
        _ => claim::<B, 6>(places, references, matches),
    }
}

/// Each n-gram of a reference claims the first unclaimed place where it ends in the hypothesis, so
/// the union over the references is the clipping. All orders' sets stay in registers.
#[inline(never)]
fn claim<B: Bits, const ORDERS: usize>(
    places: &[B],
    references: &[Vec<u32>],
    matches: &mut [usize],
) {
    let mut claimed = [B::default(); ORDERS];
    for reference in references {
        let mut unclaimed = [!B::default(); ORDERS];
        // Where each of the n-grams that end at the current token ends in the hypothesis.
        let mut ends = [B::default(); ORDERS];
        for &token in reference {
            let here = places[token as usize];
            for n in (0..ORDERS).rev() {
                ends[n] = if n == 0 {
                    here
                } else {
                    ends[n - 1] << 1 & here
                };
                unclaimed[n] = unclaimed[n] ^ (ends[n] & unclaimed[n]).first();
            }
        }
        claimed = std::array::from_fn(|n| claimed[n] | !unclaimed[n]);
    }
    for (matches, claimed) in matches.iter_mut().zip(claimed) {
        *matches = claimed.count();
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
    fn every_method_gives_the_definitions_counts() {
        let mut ngrams = Ngrams::default();
        for (case, (hypothesis, reference)) in pairs(70, 200).chain(pairs(70, 5)).enumerate() {
            let reversed = reference.iter().rev().copied().collect();
            let (both, orders) = ([reference, reversed], 1 + case % 7);
            // A large alphabet makes the classes come from a hash table.
            for (references, alphabet) in
                [(&both[..1], ALPHABET), (&both, ALPHABET), (&both, 50_000)]
            {
                let expected = (1..=orders).map(|n| by_definition(&hypothesis, references, n));
                let found = ngrams.matches(&hypothesis, references, alphabet, orders);
                assert_eq!(found, expected.collect::<Vec<_>>());
            }
        }
    }
}
