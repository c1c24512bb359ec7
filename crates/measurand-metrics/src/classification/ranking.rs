//! ROC AUC and average precision, and how much each item moves them.

use std::hint::select_unpredictable;

use rayon::prelude::*;

use super::outcomes::Outcomes;
use super::sort::{self, Stretch};

/// What lowering the threshold to the next score lets in. Every positive's score has a step.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Step {
    /// The new threshold.
    pub score: f64,
    /// The negatives between it and the last one.
    pub above: f64,
    /// The negatives with exactly this score.
    pub tied: f64,
    /// The positives with exactly this score.
    pub positives: f64,
}

/// Items in descending order of score. The last step is at -∞, so that all are let in.
pub trait Ranked {
    /// The steps, from the highest threshold.
    fn steps(&self) -> impl Iterator<Item = Step>;

    /// The total weight of (positives, negatives).
    fn totals(&self) -> (f64, f64);

    /// The threshold of each step, with the outcomes of calling positive all that reach it.
    fn operating_points(&self) -> impl Iterator<Item = (f64, Outcomes)> {
        let (positives, negatives) = self.totals();
        let (mut tp, mut fp) = (0.0, 0.0);
        self.steps().map(move |step| {
            tp += step.positives;
            fp += step.above + step.tied;
            (
                step.score,
                Outcomes {
                    tp,
                    fp,
                    fn_: positives - tp,
                    tn: negatives - fp,
                },
            )
        })
    }

    /// Both areas, in one pass.
    fn areas(&self) -> Areas {
        let mut sweep = Sweep::default();
        self.steps().for_each(|step| _ = sweep.take(step));
        Areas(sweep)
    }
}

/// Running sums over the steps so far.
#[derive(Clone, Copy, Debug, Default)]
struct Sweep {
    tp: f64,
    fp: f64,
    /// Pairs in which the positive outscores the negative; a tie is half a pair.
    ordered_pairs: f64,
    /// The precision at each positive.
    precisions: f64,
    /// What one more false positive above them all would take from those precisions.
    fp_slope: f64,
    /// What one more true positive would add.
    tp_slope: f64,
}

impl Sweep {
    /// Adds a step and returns the precision there.
    #[inline]
    fn take(&mut self, step: Step) -> f64 {
        self.ordered_pairs += step.above * self.tp + step.tied * (self.tp + step.positives / 2.0);
        self.tp += step.positives;
        self.fp += step.above + step.tied;
        let called = (self.tp + self.fp).max(f64::MIN_POSITIVE);
        let (precision, share) = (self.tp / called, step.positives / called);
        self.precisions += step.positives * precision;
        self.fp_slope += share * precision;
        self.tp_slope += share * (1.0 - precision);
        precision
    }
}

/// The areas under the ROC and precision-recall curves.
#[derive(Clone, Copy, Debug)]
pub struct Areas(Sweep);

/// The derivatives of (ROC AUC, average precision) by one item's weight.
pub type Influence = [f64; 2];

impl Areas {
    /// The total weight of (positives, negatives).
    pub fn totals(&self) -> (f64, f64) {
        (self.0.tp, self.0.fp)
    }

    /// Hanley and McNeil 1982: the share of (positive, negative) pairs that are in the right order.
    pub fn roc_auc(&self) -> Option<f64> {
        let Sweep {
            tp,
            fp,
            ordered_pairs,
            ..
        } = self.0;
        (tp > 0.0 && fp > 0.0).then(|| (ordered_pairs / (tp * fp)).min(1.0))
    }

    /// The sum over thresholds of precision times the gain in recall, without interpolation.
    pub fn average_precision(&self) -> Option<f64> {
        (self.0.tp > 0.0).then(|| self.0.precisions / self.0.tp)
    }

    /// For each step, the influence of a negative above it, a tied negative and a positive.
    ///
    /// Those on ROC AUC are the centred placements of DeLong, DeLong and Clarke-Pearson 1988.
    pub fn influences(&self, ranked: &impl Ranked) -> impl Iterator<Item = (Step, [Influence; 3])> {
        let end = self.0;
        let (auc, mean_precision) = (
            self.roc_auc().unwrap_or(0.0),
            self.average_precision().unwrap_or(0.0),
        );
        // Where an area is undefined, nothing has an influence on it.
        let [per_positive, per_negative] =
            [end.tp, end.fp].map(|total| if total > 0.0 { total.recip() } else { 0.0 });
        let mut sweep = Sweep::default();
        ranked.steps().map(move |step| {
            let before = sweep;
            let precision = sweep.take(step);
            let negative = |outscored_by: f64| {
                [
                    (outscored_by * per_positive - auc) * per_negative,
                    (before.fp_slope - end.fp_slope) * per_positive,
                ]
            };
            let outscores = end.fp - sweep.fp + step.tied / 2.0;
            let positive = [
                (outscores * per_negative - auc) * per_positive,
                (precision - mean_precision + end.tp_slope - before.tp_slope) * per_positive,
            ];
            (
                step,
                [
                    negative(before.tp),
                    negative(before.tp + step.positives / 2.0),
                    positive,
                ],
            )
        })
    }
}

/// Unweighted scores, sorted within each class. It is fast and small, but forgets which row is which.
#[derive(Debug)]
pub struct Sorted {
    keys: Vec<u64>,
    negatives: usize,
}

impl Sorted {
    /// Sorts the scores of `stretches`, none of which is NaN.
    pub fn new(stretches: &[impl Stretch]) -> Self {
        let (keys, negatives) = sort::by_side(stretches);
        Self { keys, negatives }
    }

    /// The [`sort::key`]s of the negatives and of the positives.
    pub fn sides(&self) -> (&[u64], &[u64]) {
        self.keys.split_at(self.negatives)
    }
}

/// How many of the sorted `keys` are below `limit`, when few are likely to be.
#[inline]
fn count_below(keys: &[u64], limit: u64) -> usize {
    let mut count = 0;
    while let Some(next) = keys[count..].first_chunk::<4>() {
        let below: usize = next.iter().map(|&key| usize::from(key < limit)).sum();
        count += below;
        if below < next.len() {
            return count;
        }
    }
    count + keys[count..].partition_point(|&key| key < limit)
}

impl Ranked for Sorted {
    fn steps(&self) -> impl Iterator<Item = Step> {
        let (mut negatives, mut positives) = self.sides();
        let last = sort::key(f64::NEG_INFINITY);
        let mut is_done = false;
        std::iter::from_fn(move || {
            let key = *positives.first().unwrap_or(&last);
            if std::mem::replace(&mut is_done, key == last) {
                return None;
            }
            let take = |keys: &mut &[u64], count: usize| {
                *keys = &keys[count..];
                count as i64 as f64
            };
            let ties = |keys: &[u64]| keys.iter().take_while(|&&other| other == key).count();
            let count = count_below(negatives, key);
            let above = take(&mut negatives, count);
            let (tied, found) = (ties(negatives), ties(positives));
            Some(Step {
                score: sort::score(key),
                above,
                tied: take(&mut negatives, tied),
                positives: take(&mut positives, found),
            })
        })
    }

    fn totals(&self) -> (f64, f64) {
        (
            (self.keys.len() - self.negatives) as f64,
            self.negatives as f64,
        )
    }
}

/// The step at which each row is let in, so that rows can be weighed again without sorting again.
#[derive(Debug)]
pub struct Placement {
    thresholds: Vec<u64>,
    /// Three times a row's step, plus its place in [`Areas::influences`].
    slots: Vec<u32>,
}

impl Placement {
    /// Places rows at the scores of the positives, and at those of every `stride`th row.
    pub fn new(scores: &[f64], is_positive: &[bool], stride: Option<usize>) -> Self {
        // Sides are as good as random, so each key is written and then kept or not, with no branch.
        let (mut thresholds, mut kept) = (vec![0; scores.len() + 1], 0);
        for (&score, &is_positive) in scores.iter().zip(is_positive) {
            thresholds[kept] = sort::key(score);
            kept += usize::from(is_positive);
        }
        thresholds.truncate(kept);
        let of_others = stride
            .into_iter()
            .flat_map(|stride| scores.iter().step_by(stride));
        thresholds.extend(
            of_others
                .chain(&[f64::NEG_INFINITY])
                .map(|&score| sort::key(score)),
        );
        thresholds.shrink_to_fit();
        thresholds.par_sort_unstable();
        thresholds.dedup();

        let mut slots = vec![0; scores.len()];
        let rows = scores
            .par_chunks(SEARCHES)
            .zip(is_positive.par_chunks(SEARCHES));
        slots
            .par_chunks_mut(SEARCHES)
            .zip(rows)
            .with_min_len(512)
            .for_each(|(slots, (scores, is_positive))| {
                let mut keys = [0; SEARCHES];
                keys.iter_mut()
                    .zip(scores)
                    .for_each(|(key, &score)| *key = sort::key(score));
                let found = first_not_below(&thresholds, &keys).into_iter().zip(keys);
                for ((slot, &is_positive), (step, key)) in
                    slots.iter_mut().zip(is_positive).zip(found)
                {
                    *slot = 3 * step as u32
                        + u32::from(thresholds[step] == key)
                        + u32::from(is_positive);
                }
            });
        Self { thresholds, slots }
    }

    /// The ranking in which each row has the given weight.
    pub fn weigh(&self, weights: impl IntoIterator<Item = f64>) -> Weighed<'_> {
        let mut totals = vec![[0.0; 3]; self.thresholds.len()];
        let by_slot = totals.as_flattened_mut();
        self.slots
            .iter()
            .zip(weights)
            .for_each(|(&slot, weight)| by_slot[slot as usize] += weight);
        Weighed {
            placement: self,
            totals,
        }
    }
}

/// Binary searches made in step with each other, so that their cache misses overlap.
const SEARCHES: usize = 32;

/// For each key, the index of the first of `sorted` that is not below it. The last one is not.
fn first_not_below(sorted: &[u64], keys: &[u64; SEARCHES]) -> [usize; SEARCHES] {
    let mut starts = [0; SEARCHES];
    let mut length = sorted.len();
    while length > 1 {
        let half = length / 2;
        for (start, &key) in starts.iter_mut().zip(keys) {
            *start = select_unpredictable(sorted[*start + half - 1] < key, *start + half, *start);
        }
        length -= half;
    }
    starts
}

/// A [`Placement`] under one set of weights.
#[derive(Debug)]
pub struct Weighed<'a> {
    placement: &'a Placement,
    totals: Vec<[f64; 3]>,
}

impl Weighed<'_> {
    /// The influence of each row on the `areas` of this ranking.
    pub fn row_influences(&self, areas: &Areas) -> impl Iterator<Item = Influence> {
        let by_slot: Vec<Influence> = areas
            .influences(self)
            .flat_map(|(_, influences)| influences)
            .collect();
        self.placement
            .slots
            .iter()
            .map(move |&slot| by_slot[slot as usize])
    }
}

impl Ranked for Weighed<'_> {
    fn steps(&self) -> impl Iterator<Item = Step> {
        let steps = self.placement.thresholds.iter().zip(&self.totals);
        steps.map(|(&key, &[above, tied, positives])| Step {
            score: sort::score(key),
            above,
            tied,
            positives,
        })
    }

    fn totals(&self) -> (f64, f64) {
        self.steps().fold((0.0, 0.0), |(tp, fp), step| {
            (tp + step.positives, fp + (step.above + step.tied))
        })
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
    use rand_xoshiro::Xoshiro256PlusPlus;

    use super::*;

    struct Rows(Vec<f64>, Vec<bool>);

    impl Stretch for Rows {
        fn scores(&self) -> &[f64] {
            &self.0
        }

        fn sides(&self) -> impl Iterator<Item = bool> {
            self.1.iter().copied()
        }
    }

    /// Both areas from their definitions, pair by pair.
    fn by_definition(rows: &Rows, weights: &[f64]) -> [f64; 2] {
        let total = |keep: &dyn Fn(f64, bool) -> bool| -> f64 {
            (0..weights.len())
                .filter(|&row| keep(rows.0[row], rows.1[row]))
                .map(|row| weights[row])
                .sum()
        };
        let (mut pairs, mut precisions) = (0.0, 0.0);
        for row in (0..weights.len()).filter(|&row| rows.1[row]) {
            let score = rows.0[row];
            pairs += weights[row]
                * (total(&|s, p| !p && s < score) + total(&|s, p| !p && s == score) / 2.0);
            precisions += weights[row] * total(&|s, p| p && s >= score) / total(&|s, _| s >= score);
        }
        let positives = total(&|_, p| p);
        [
            pairs / positives / total(&|_, p| !p),
            precisions / positives,
        ]
    }

    #[test]
    fn areas_and_influences_follow_their_definitions() {
        let mut random = Xoshiro256PlusPlus::seed_from_u64(1);
        for count in 0..64 {
            let drawn = (0..count).map(|_| (random.random_range(-6i32..6), random.random()));
            let drawn = drawn.chain([(0, true), (1, false)]);
            let (scores, sides) = drawn
                .map(|(score, side)| (6.0 / f64::from(score) * if side { -1.0 } else { 1.0 }, side))
                .unzip();
            let rows = Rows(scores, sides);
            let weights = vec![1.0; rows.0.len()];
            let expected = by_definition(&rows, &weights);
            let placement = Placement::new(&rows.0, &rows.1, Some(5));
            let weighed = placement.weigh(weights.clone());
            for areas in [
                weighed.areas(),
                Sorted::new(std::slice::from_ref(&rows)).areas(),
            ] {
                assert!((areas.roc_auc().unwrap() - expected[0]).abs() < 1e-12);
                assert!((areas.average_precision().unwrap() - expected[1]).abs() < 1e-12);
            }
            for (row, influence) in weighed.row_influences(&weighed.areas()).enumerate() {
                let mut nudged = weights.clone();
                nudged[row] += 1e-6;
                let moved = by_definition(&rows, &nudged);
                for area in 0..2 {
                    assert!(((moved[area] - expected[area]) / 1e-6 - influence[area]).abs() < 1e-5);
                }
            }
        }
    }
}
