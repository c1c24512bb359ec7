//! Metrics that read scores as probabilities: log loss, the Brier score and calibration.

use rayon::prelude::*;

use super::ranking::Sorted;
use super::sort;

/// The number of equal bins in which calibration is judged.
pub const BINS: usize = 10;

/// What the stored scores are. They stay on a scale where confident ones do not round to a tie.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scale {
    /// The user's own numbers, which are probabilities if they lie between 0 and 1.
    Given,
    /// ln(p / (1 - p)).
    Logit,
    /// p / (1 - p).
    Odds,
}

impl Scale {
    /// The probability that a score stands for.
    #[inline]
    pub fn probability(self, score: f64) -> f64 {
        match self {
            Self::Given => score,
            Self::Logit => 1.0 / (1.0 + (-score).exp()),
            Self::Odds if score <= 0.0 => 0.0,
            Self::Odds => 1.0 / (1.0 + 1.0 / score),
        }
    }

    /// The least score that reaches a probability. Bisection finds it, since inverting would round.
    pub fn threshold(self, probability: f64) -> f64 {
        if self == Self::Given {
            return probability;
        }
        let (mut reaches, mut beyond) =
            (sort::key(f64::INFINITY), sort::key(f64::NEG_INFINITY) + 1);
        while beyond - reaches > 1 {
            let middle = reaches.midpoint(beyond);
            if self.probability(sort::score(middle)) >= probability {
                reaches = middle
            } else {
                beyond = middle
            }
        }
        sort::score(reaches)
    }

    /// The probability that a score gives to what happened.
    #[inline]
    fn of_outcome(self, score: f64, happened: bool) -> f64 {
        match self {
            _ if happened => self.probability(score),
            Self::Given => 1.0 - score,
            Self::Logit => self.probability(-score),
            Self::Odds => 1.0 / (1.0 + score),
        }
    }
}

/// For each row of `columns`, which hold `rows` scores each, the first column with its greatest score.
pub fn argmax(columns: &[f64], rows: usize) -> Vec<u32> {
    let mut greatest = vec![f64::NEG_INFINITY; rows];
    let mut best = vec![0; rows];
    for (index, column) in (0..).zip(columns.chunks_exact(rows)) {
        for ((greatest, best), &score) in greatest.iter_mut().zip(&mut best).zip(column) {
            (*greatest, *best) = if score > *greatest {
                (score, index)
            } else {
                (*greatest, *best)
            };
        }
    }
    best
}

/// Replaces each row's logits by the [odds](Scale::Odds) of their softmax.
pub fn softmax_odds(columns: &mut [f64], rows: usize) {
    let best = argmax(columns, rows);
    let greatest: Vec<f64> = (0..rows)
        .map(|row| columns[best[row] as usize * rows + row])
        .collect();
    // The greatest term, 1, is kept out of the sum, where it would swallow the small ones.
    let mut others = vec![0.0; rows];
    for (index, column) in (0..).zip(columns.chunks_exact_mut(rows)) {
        for (row, logit) in column.iter_mut().enumerate() {
            *logit = if *logit == greatest[row] {
                1.0
            } else {
                (*logit - greatest[row]).exp()
            };
            others[row] += if best[row] == index { 0.0 } else { *logit };
        }
    }
    for column in columns.chunks_exact_mut(rows) {
        column
            .iter_mut()
            .zip(&others)
            .for_each(|(term, others)| *term /= others + (1.0 - *term));
    }
}

/// Keeps a probability 2^-52 from either end, as scikit-learn does, so that log loss is finite.
#[inline]
fn clip(probability: f64) -> f64 {
    probability.clamp(f64::EPSILON, 1.0 - f64::EPSILON)
}

/// How one item's probabilities fared.
#[derive(Clone, Copy, Debug, Default)]
pub struct Forecast {
    /// -ln of the probability of the true class (Good 1952).
    pub log_loss: f64,
    /// The squared error (Brier 1950): of the positive class, or summed over all classes.
    pub brier: f64,
    /// The probability whose calibration is judged: the positive class's, or else the greatest.
    pub stated: f64,
    /// Whether that class was the true one.
    pub came_true: bool,
    /// The number of classes ranked above the true one.
    pub rank: u32,
}

impl Forecast {
    /// From the positive class's score.
    #[inline]
    pub fn binary(scale: Scale, score: f64, is_positive: bool) -> Self {
        let of_truth = scale.of_outcome(score, is_positive);
        Self {
            log_loss: -clip(of_truth).ln(),
            brier: (1.0 - of_truth).powi(2),
            stated: scale.probability(score),
            came_true: is_positive,
            rank: 0,
        }
    }

    /// From a column of scores for each class, and the column of each row's true class.
    pub fn multiclass(scale: Scale, columns: &[f64], truth: &[u32]) -> Vec<Self> {
        let rows = truth.len();
        let score = |row: usize, column: u32| columns[column as usize * rows + row];
        let of_truth: Vec<f64> = (0..rows).map(|row| score(row, truth[row])).collect();
        let (mut errors, mut ranks) = (vec![0.0; rows], vec![0; rows]);
        for (index, column) in (0..).zip(columns.chunks_exact(rows)) {
            for row in 0..rows {
                errors[row] +=
                    (scale.probability(column[row]) - f64::from(truth[row] == index)).powi(2);
                // Of tied classes scikit-learn's top-k puts the last first.
                let is_tied_ahead = (column[row] == of_truth[row]) & (index > truth[row]);
                ranks[row] += u32::from((column[row] > of_truth[row]) | is_tied_ahead);
            }
        }
        let forecast = |(row, best): (usize, u32)| Self {
            log_loss: -clip(scale.probability(of_truth[row])).ln(),
            brier: errors[row],
            stated: scale.probability(score(row, best)),
            came_true: best == truth[row],
            rank: ranks[row],
        };
        argmax(columns, rows)
            .into_iter()
            .enumerate()
            .map(forecast)
            .collect()
    }
}

/// The items whose stated probability lies in one range.
#[derive(Clone, Copy, Debug, Default)]
pub struct Bin {
    /// Their number or weight.
    pub weight: f64,
    /// The sum of their probabilities.
    pub stated: f64,
    /// The number or weight of those that came true.
    pub came_true: f64,
}

/// Stated probabilities against what happened.
#[derive(Clone, Copy, Debug, Default)]
pub struct Calibration([Bin; BINS]);

impl Calibration {
    /// A bin holds its upper edge. The edges round as those of scikit-learn's `calibration_curve`.
    #[inline]
    fn bin(probability: f64) -> usize {
        (1..BINS)
            .filter(|&edge| edge as f64 * (1.0 / BINS as f64) < probability)
            .count()
    }

    /// Adds items of a total `weight` whose mean probability is `stated`, all in one bin.
    #[inline]
    pub fn add(&mut self, stated: f64, came_true: bool, weight: f64) {
        let bin = &mut self.0[Self::bin(stated)];
        bin.weight += weight;
        bin.stated += weight * stated;
        bin.came_true += weight * f64::from(came_true);
    }

    /// Adds the items of `other`.
    pub fn merge(&mut self, other: &Self) {
        for (bin, other) in self.0.iter_mut().zip(other.0) {
            bin.weight += other.weight;
            bin.stated += other.stated;
            bin.came_true += other.came_true;
        }
    }

    /// The bins that hold items.
    pub fn bins(&self) -> impl Iterator<Item = &Bin> {
        self.0.iter().filter(|bin| bin.weight > 0.0)
    }

    /// Naeini, Cooper and Hauskrecht 2015: the gap between stated and observed in each bin, weighted.
    pub fn expected_error(&self) -> f64 {
        let gaps: f64 = self
            .bins()
            .map(|bin| (bin.stated - bin.came_true).abs())
            .sum();
        gaps / self.bins().map(|bin| bin.weight).sum::<f64>()
    }
}

/// The sums of a loss over items.
#[derive(Clone, Copy, Debug, Default)]
pub struct Moments {
    /// The sum of the losses.
    pub sum: f64,
    /// The sum of their squares.
    pub squares: f64,
}

impl Moments {
    #[inline]
    fn add(&mut self, loss: f64, times: f64) {
        self.sum += times * loss;
        self.squares += times * loss * loss;
    }

    fn merge(&mut self, other: Self) {
        self.sum += other.sum;
        self.squares += other.squares;
    }
}

/// The sum of the [binary forecasts](Forecast::binary) of sorted scores.
#[derive(Clone, Copy, Debug, Default)]
pub struct Losses {
    /// Of log loss. The squares, which only set an interval's width, are within a percent.
    pub log_loss: Moments,
    /// Of the Brier score.
    pub brier: Moments,
    /// Of the stated probabilities.
    pub calibration: Calibration,
}

impl Losses {
    /// Sums in parallel, in an order that the number of threads does not change.
    pub fn of_sorted(sorted: &Sorted, scale: Scale) -> Self {
        let (negatives, positives) = sorted.sides();
        let mut total = Self::default();
        for (keys, is_positive) in [(negatives, false), (positives, true)] {
            let parts: Vec<Self> = keys
                .par_chunks(1 << 16)
                .map(|keys| Self::of_side(keys, scale, is_positive))
                .collect();
            parts.iter().for_each(|part| total.merge(part));
        }
        total
    }

    fn merge(&mut self, other: &Self) {
        self.log_loss.merge(other.log_loss);
        self.brier.merge(other.brier);
        self.calibration.merge(&other.calibration);
    }

    /// Neighbours in sorted order are nearly equal, so one logarithm of their product serves 16.
    fn of_side(keys: &[u64], scale: Scale, is_positive: bool) -> Self {
        let mut total = Self::default();
        let bin = |key| Calibration::bin(scale.probability(sort::score(key)));
        let (runs, rest) = keys.as_chunks::<16>();
        for run in runs {
            let of_truth = run.map(|key| scale.of_outcome(sort::score(key), is_positive));
            let [first, .., last] = of_truth;
            let are_close = (first - last).abs() <= 0.05 * first.min(1.0 - first);
            if !are_close || bin(run[0]) != bin(run[15]) {
                total.add_each(run, scale, is_positive);
                continue;
            }
            total.log_loss.add(
                -of_truth.map(clip).iter().product::<f64>().ln() / 16.0,
                16.0,
            );
            total.brier.add(
                of_truth.iter().map(|p| (1.0 - p).powi(2)).sum::<f64>() / 16.0,
                16.0,
            );
            let mean = of_truth.iter().sum::<f64>() / 16.0;
            let bin = &mut total.calibration.0[bin(run[0])];
            bin.weight += 16.0;
            bin.stated += 16.0 * if is_positive { mean } else { 1.0 - mean };
            bin.came_true += 16.0 * f64::from(is_positive);
        }
        total.add_each(rest, scale, is_positive);
        total
    }

    fn add_each(&mut self, keys: &[u64], scale: Scale, is_positive: bool) {
        for &key in keys {
            let forecast = Forecast::binary(scale, sort::score(key), is_positive);
            self.log_loss.add(forecast.log_loss, 1.0);
            self.brier.add(forecast.brier, 1.0);
            self.calibration.add(forecast.stated, is_positive, 1.0);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn confident_logits_keep_their_order_through_the_softmax() {
        let mut columns = [0.0, 0.0, 3f64.ln(), 40.0, 41.0, 0.0];
        softmax_odds(&mut columns, 3);
        assert!(columns[3] < columns[4]);
        assert!((Scale::Odds.probability(columns[2]) - 0.75).abs() < 1e-15);
    }

    #[test]
    fn a_forecast_over_three_classes_gives_the_values_worked_by_hand() {
        let [forecast] = Forecast::multiclass(Scale::Given, &[0.5, 0.25, 0.25], &[1])[..] else {
            panic!()
        };
        assert_eq!((forecast.log_loss, forecast.brier), (4f64.ln(), 0.875));
        assert_eq!(
            (forecast.stated, forecast.came_true, forecast.rank),
            (0.5, false, 2)
        );
    }

    #[test]
    fn runs_of_neighbours_sum_as_single_scores_do() {
        let keys: Vec<u64> = (0..=5000)
            .rev()
            .map(|step| sort::key(f64::from(step) / 5000.0))
            .collect();
        for is_positive in [false, true] {
            let (fast, mut plain) = (
                Losses::of_side(&keys, Scale::Given, is_positive),
                Losses::default(),
            );
            plain.add_each(&keys, Scale::Given, is_positive);
            assert!((fast.log_loss.sum - plain.log_loss.sum).abs() < 1e-9);
            assert!((fast.log_loss.squares / plain.log_loss.squares - 1.0).abs() < 0.01);
            assert!((fast.brier.sum - plain.brier.sum).abs() < 1e-9);
            assert!((fast.calibration.expected_error() - 0.5).abs() < 1e-12);
        }
    }
}
