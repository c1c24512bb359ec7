//! Intervals and tests from a standard error, for data that would take too long to resample.

use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use rand_distr::{Binomial, Distribution};
use rand_xoshiro::Xoshiro256PlusPlus;
use statrs::distribution::{ContinuousCDF, StudentsT};

use crate::statistics::{FEWEST_UNITS, NoInterval, normal_interval, normal_p_value};

/// With more units than this, Student's distribution is the normal one to four digits.
const MANY_UNITS: u64 = 20_000;

/// The distribution of an estimate over its standard error, given the units behind that error.
#[derive(Clone, Copy, Debug)]
pub struct Student {
    units: u64,
    distribution: Option<StudentsT>,
    critical_value: f64,
}

impl Student {
    /// For a standard error that was estimated from this many independent units.
    pub fn new(units: u64, confidence: f64) -> Self {
        let distribution = StudentsT::new(0.0, 1.0, units as f64 - 1.0)
            .ok()
            .filter(|_| units <= MANY_UNITS);
        let critical_value = match distribution {
            Some(distribution) => distribution.inverse_cdf(0.5 + confidence / 2.0),
            None => normal_interval(0.0, 1.0, confidence)[1],
        };
        Self {
            units,
            distribution,
            critical_value,
        }
    }

    /// The interval around `centre`.
    pub fn interval(&self, centre: f64, standard_error: f64) -> Result<[f64; 2], NoInterval> {
        if self.units < FEWEST_UNITS {
            Err(NoInterval::TooFewUnits(self.units))
        } else if !standard_error.is_finite() {
            Err(NoInterval::OftenUndefined)
        } else if standard_error <= 1e-12 * centre.abs() {
            Err(NoInterval::ZeroWidth)
        } else {
            Ok([-1.0, 1.0].map(|side| centre + side * self.critical_value * standard_error))
        }
    }

    /// The interval of a value between 0 and 1, made on the logit scale, where it is nearer normal.
    pub fn share_interval(&self, share: f64, standard_error: f64) -> Result<[f64; 2], NoInterval> {
        self.interval(share, standard_error)?;
        let ends = self.interval(
            (share / (1.0 - share)).ln(),
            standard_error / (share * (1.0 - share)),
        )?;
        Ok(ends.map(|logit| 1.0 / (1.0 + (-logit).exp())))
    }

    /// The two-sided p-value of a difference, or NaN if there are too few units.
    pub fn p_value(&self, difference: f64, standard_error: f64) -> f64 {
        let t = difference.abs() / standard_error;
        match self.distribution {
            _ if difference == 0.0 => 1.0,
            _ if self.units < FEWEST_UNITS || t.is_nan() => f64::NAN,
            Some(distribution) => 2.0 * distribution.sf(t),
            None => normal_p_value(difference, standard_error),
        }
    }
}

/// The (bias, standard error) of `value`, from its values without each of some equal parts of the
/// data (Quenouille 1956; Kott 2001, "The delete-a-group jackknife").
pub fn jackknife(value: f64, without_each: impl ExactSizeIterator<Item = f64>) -> (f64, f64) {
    let parts = without_each.len() as f64;
    let shifts = without_each.map(|other| other - value);
    let (sum, squares) = shifts.fold((0.0, 0.0), |(sum, squares), shift| {
        (sum + shift, squares + shift * shift)
    });
    let variance = (parts - 1.0) / parts * (squares - sum * sum / parts);
    ((parts - 1.0) / parts * sum, variance.abs().sqrt())
}

/// Deals units into parts at random.
#[derive(Debug)]
pub struct Dealer {
    random: Xoshiro256PlusPlus,
    order: Vec<usize>,
    dealt: usize,
}

impl Dealer {
    /// For this many parts, at least one.
    pub fn new(parts: usize, seed: u64) -> Self {
        Self {
            random: Xoshiro256PlusPlus::seed_from_u64(seed),
            order: (0..parts).collect(),
            dealt: 0,
        }
    }

    /// The part of the next of some units that are all different. Parts stay equal in size.
    pub fn next_part(&mut self) -> usize {
        let turn = self.dealt % self.order.len();
        if turn == 0 {
            self.order.shuffle(&mut self.random);
        }
        self.dealt += 1;
        self.order[turn]
    }

    /// Deals `count` equal units, each apart from the others, and calls `give` with parts and their shares.
    pub fn deal(&mut self, mut count: u64, mut give: impl FnMut(usize, u64)) {
        let parts = self.order.len();
        if count < 4 * parts as u64 {
            return (0..count)
                .for_each(|_| give(self.random.random_range(0..parts as u32) as usize, 1));
        }
        for part in 0..parts {
            let share = Binomial::new(count, 1.0 / (parts - part) as f64)
                .map_or(0, |share| share.sample(&mut self.random));
            give(part, share);
            count -= share;
        }
    }
}

/// The variance of ROC AUC (DeLong, DeLong and Clarke-Pearson 1988), from each class's number of
/// items and the sum of their squared influences.
pub fn delong_variance(classes: [(f64, f64); 2]) -> f64 {
    classes
        .iter()
        .map(|(items, squares)| squares * items / (items - 1.0))
        .sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn eleven_units_have_the_critical_value_of_students_table() {
        let student = Student::new(11, 0.95);
        assert!((student.interval(0.0, 1.0).unwrap()[1] - 2.228).abs() < 5e-4);
        assert!((student.p_value(2.228, 1.0) - 0.05).abs() < 5e-5);
        assert_eq!(student.interval(0.5, 0.0), Err(NoInterval::ZeroWidth));
    }

    #[test]
    fn the_jackknife_of_a_mean_is_its_usual_standard_error() {
        let values = [1.0, 2.0, 3.0, 6.0];
        let (bias, error) = jackknife(3.0, values.iter().map(|value| (12.0 - value) / 3.0));
        assert!(bias.abs() < 1e-12);
        assert!((error - (14.0_f64 / 3.0 / 4.0).sqrt()).abs() < 1e-12);
    }
}
