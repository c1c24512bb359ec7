//! Seeded random counts of a sample's units.

use rand::{Rng, SeedableRng};
use rand_distr::{Binomial, Distribution};
use rand_xoshiro::Xoshiro256PlusPlus;

use super::Units;

/// A binomial variate costs about as much as this many uniform picks.
const OFTEN: u64 = 24;

/// The finaliser of SplitMix64, which sends neighbouring numbers far apart.
pub(super) fn scatter(mut x: u64) -> u64 {
    x = (x ^ (x >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    x = (x ^ (x >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    x ^ (x >> 31)
}

/// Each resample has a generator of its own, so that threads cannot change a result.
pub(super) fn generator(seed: u64, resample: usize) -> Xoshiro256PlusPlus {
    Xoshiro256PlusPlus::seed_from_u64(scatter(scatter(seed).wrapping_add(resample as u64)))
}

fn binomial(trials: u64, chance: f64, rng: &mut impl Rng) -> u64 {
    Binomial::new(trials, chance).map_or(0, |binomial| binomial.sample(rng))
}

/// Calls `pick` with `count` uniform numbers below `bound`.
fn pick_uniformly(count: u64, bound: usize, rng: &mut impl Rng, mut pick: impl FnMut(usize)) {
    for _ in 0..count {
        pick(((u128::from(rng.next_u64()) * bound as u128) >> 64) as usize);
    }
}

/// Draws, with replacement, as many units as the sample has.
pub(super) struct Multinomial<'a> {
    units: Units<'a>,
    total: u64,
    /// Units seen often, each drawn as one binomial variate.
    frequent: Vec<(usize, u64)>,
    /// An entry for each sighting of any other unit.
    rare: Vec<u32>,
}

impl<'a> Multinomial<'a> {
    pub(super) fn new(units: Units<'a>) -> Self {
        let (mut frequent, mut rare) = (Vec::new(), Vec::new());
        if let Units::Repeated(times) = units {
            for (unit, &seen) in times.iter().enumerate() {
                if seen >= OFTEN {
                    frequent.push((unit, seen));
                } else {
                    rare.extend(std::iter::repeat_n(unit as u32, seen as usize));
                }
            }
        }
        Self {
            units,
            total: units.total(),
            frequent,
            rare,
        }
    }

    pub(super) fn draw(&self, rng: &mut impl Rng, draws: &mut [f64]) {
        draws.fill(0.0);
        if let Units::Each(count) = self.units {
            return pick_uniformly(self.total, count, rng, |unit| draws[unit] += 1.0);
        }
        let (mut left, mut mass) = (self.total, self.total);
        for &(unit, seen) in &self.frequent {
            let drawn = binomial(left, seen as f64 / mass as f64, rng);
            draws[unit] = drawn as f64;
            left -= drawn;
            mass = mass.saturating_sub(seen);
        }
        if !self.rare.is_empty() {
            pick_uniformly(left, self.rare.len(), rng, |sighting| {
                draws[self.rare[sighting] as usize] += 1.0;
            });
        }
    }
}

/// Tosses a coin for each sighting of each unit.
pub(super) fn split_in_two(seen: &[f64], rng: &mut impl Rng, heads: &mut [f64], tails: &mut [f64]) {
    for ((&seen, heads), tails) in seen.iter().zip(heads).zip(tails) {
        *heads = match seen as u64 {
            0 => 0.0,
            few @ 1..=64 => f64::from((rng.next_u64() >> (64 - few)).count_ones()),
            many => binomial(many, 0.5, rng) as f64,
        };
        *tails = seen - *heads;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cell_counts_have_the_moments_of_a_multinomial() {
        let seen = [3, 500, 0, 20, 77];
        let multinomial = Multinomial::new(Units::Repeated(&seen));
        let (mut sums, mut squares, mut draws) = ([0.0; 5], [0.0; 5], [0.0; 5]);
        let resamples = 20_000;
        for resample in 0..resamples {
            multinomial.draw(&mut generator(1, resample), &mut draws);
            assert_eq!(draws.iter().sum::<f64>(), 600.0);
            for unit in 0..5 {
                sums[unit] += draws[unit];
                squares[unit] += (draws[unit] - seen[unit] as f64).powi(2);
            }
        }
        for unit in 0..5 {
            let mean = seen[unit] as f64;
            let variance = mean * (1.0 - mean / 600.0);
            assert!((sums[unit] / resamples as f64 - mean).abs() <= 0.03 * variance.sqrt());
            assert!((squares[unit] / resamples as f64 - variance).abs() <= 0.05 * variance);
        }
    }
}
