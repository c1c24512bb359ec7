//! The counts and discounts of modified Kneser-Ney smoothing.
//!
//! Chen and Goodman 1998, "An Empirical Study of Smoothing Techniques for Language Modeling", in
//! the form of Heafield et al. 2013, "Scalable Modified Kneser-Ney Language Model Estimation".

use super::counts::Counted;

/// What is taken from an adjusted count of 0, 1, 2, and 3 or more.
#[derive(Clone, Copy, Debug)]
pub(super) struct Discounts([f64; 4]);

impl Discounts {
    /// KenLM's choice for counts that give no estimate.
    pub const FALLBACK: Self = Self([0.0, 0.5, 1.0, 1.5]);

    /// D(k) = k - (k + 1) Y t(k + 1) / t(k), where Y = t(1) / (t(1) + 2 t(2)) and t(k) n-grams
    /// have count k.
    fn estimate(counts: impl Iterator<Item = u32>) -> Option<Self> {
        let mut counts_of_counts = [0_u32; 6];
        for count in counts {
            counts_of_counts[count.min(5) as usize] += 1;
        }
        // In single precision, as in KenLM, so that a discount at the edge of its range falls on
        // the same side.
        let t = counts_of_counts.map(|ngrams| ngrams as f32);
        let y = t[1] / (t[1] + 2.0 * t[2]);
        let mut discounts = [0.0; 4];
        for k in 1..=3 {
            let discount = k as f32 - (k + 1) as f32 * y * t[k + 1] / t[k];
            if !(0.0..=k as f32).contains(&discount) {
                return None;
            }
            discounts[k] = f64::from(discount);
        }
        Some(Self(discounts))
    }

    pub fn of(&self, count: u32) -> f64 {
        self.0[count.min(3) as usize]
    }
}

/// Replaces each count below the highest order by the number of distinct words seen before the
/// n-gram, and estimates the discounts of each order where its counts allow.
pub(super) fn adjust_counts(orders: &mut [Vec<Counted>]) -> Vec<Option<Discounts>> {
    let last_ngrams = last_in_suffix_order(orders);
    for length in 1..orders.len() {
        let (shorter, longer) = orders.split_at_mut(length);
        let shorter = &mut shorter[length - 1];
        for ngram in shorter.iter_mut().filter(|ngram| !ngram.opens_sentence()) {
            ngram.count = 0;
        }
        for ngram in &longer[0] {
            shorter[ngram.suffix as usize].count += 1;
        }
    }
    let discounts = |(order, ngrams): (usize, &Vec<Counted>)| {
        // KenLM enters the last n-gram of each order in the counts of counts with its raw count.
        // On a small corpus that moves the discounts, so we do the same.
        let last = last_ngrams.get(order);
        Discounts::estimate(ngrams.iter().enumerate().map(|(index, ngram)| match last {
            Some(&(last_index, raw_count)) if last_index == index => raw_count,
            _ => ngram.count,
        }))
    };
    orders.iter().enumerate().map(discounts).collect()
}

/// The index and count, in each order, of the suffixes of the n-gram that sorts last when n-grams
/// are compared from their last word backwards.
fn last_in_suffix_order(orders: &[Vec<Counted>]) -> Vec<(usize, u32)> {
    let mut suffix = 0;
    let longer_suffix = |ngrams: &Vec<Counted>| {
        suffix = ngrams
            .iter()
            .rposition(|ngram| ngram.suffix as usize == suffix)?;
        Some((suffix, ngrams[suffix].count))
    };
    orders.iter().map_while(longer_suffix).collect()
}
