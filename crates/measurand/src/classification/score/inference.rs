//! Intervals and tests for the metrics of scores: DeLong's, the bootstrap, or for many rows the
//! delta method, which needs only how much each row moves a metric.

use foldhash::HashMap;
use measurand_metrics::classification::ranking::Ranked;
use measurand_metrics::classification::spread::{Student, delong_variance};
use measurand_metrics::statistics::{
    NoInterval, Sample, Units, normal_interval, normal_p_value, wilson,
};

use super::rows::{Influences, Rows};
use super::{MEANS, mean_areas};
use crate::classification::count::Block;
use crate::classification::count::cells::CLUSTER;
use crate::classification::report::{Part, Scope};
use crate::inference::{self, Slot};
use crate::report::Metric;
use crate::{Result, Run};

const DELTA: &str = "delta-method";
const DELONG: &str = "delong";

/// DeLong's interval, unless his variance says nothing.
fn delong_interval(value: f64, variance: f64, confidence: f64) -> Result<[f64; 2], &'static str> {
    match variance.sqrt() {
        error if !error.is_finite() => Err("DeLong's method needs two rows of each class"),
        error if error < 1e-12 => {
            Err("DeLong's variance is zero, which is no proof that other data would agree")
        }
        error => Ok(normal_interval(value, error, confidence)),
    }
}

/// Gives binary ROC AUC its interval.
pub fn set_delong(metric: &mut Metric, variance: f64, confidence: f64) {
    if let Some(value) = metric.value {
        metric.set_interval(
            DELONG,
            delong_interval(value, variance, confidence)
                .map(|ends| ends.map(|end| end.clamp(0.0, 1.0))),
        );
    }
}

/// Gives the metric called `name` an interval from its standard error, unless it has one.
pub fn set_delta(
    name: &str,
    metric: &mut Metric,
    error: impl FnOnce(f64) -> f64,
    student: &Student,
) {
    if let (Some(value), None, None) = (metric.value, metric.interval, &metric.no_interval) {
        let interval: Result<_, NoInterval> = match name {
            "log_loss" | "brier" => student
                .interval(value, error(value))
                .map(|ends| ends.map(|end| end.max(0.0))),
            _ => student.share_interval(value, error(value)),
        };
        metric.set_interval(DELTA, interval);
    }
}

/// The rows with their units of resampling.
struct Resampled<'a> {
    rows: &'a Rows<'a>,
    systems: &'a [Influences],
    /// Each row's cluster, if there are clusters. Otherwise a row is a unit.
    clusters: Vec<u32>,
    /// How often each unit was seen, if not always once.
    times: Vec<u64>,
    distinct: usize,
    total_weight: f64,
}

/// Adds an interval and a test to each metric of scores. `resamples` chooses the bootstrap.
pub fn infer(
    rows: &Rows,
    systems: &[Influences],
    resamples: bool,
    scope: Scope,
    part: &mut Part,
    run: &Run,
) -> Result<()> {
    let Some(resampling) = run.statistics.resampling()? else {
        return Ok(());
    };
    let sample = Resampled::new(rows, systems);
    if rows.scoring.counted.shape.is_plain() {
        sample.add_closed_forms(scope, part, resampling.confidence);
    }
    if resamples {
        return inference::resample(
            &sample,
            &MEANS.map(Slot::system),
            &mut part.systems,
            &mut part.comparisons,
            run,
        );
    }
    let student = Student::new(sample.units().total(), resampling.confidence);
    for (scores, system) in part.systems.iter_mut().zip(systems) {
        for (name, values) in MEANS.into_iter().zip(&system.values) {
            if let Some(metric) = scores.metrics.get_mut(name) {
                set_delta(
                    name,
                    metric,
                    |mean| sample.standard_error(|row| values[row] - mean),
                    &student,
                );
            }
        }
    }
    for comparison in part
        .comparisons
        .iter_mut()
        .filter(|comparison| comparison.test.is_none())
    {
        let Some(metric) = MEANS.iter().position(|&name| name == comparison.name) else {
            continue;
        };
        let [baseline, system] = scope
            .pair(comparison)
            .map(|system| &systems[system].values[metric]);
        let error =
            sample.standard_error(|row| system[row] - baseline[row] - comparison.difference);
        comparison.set_interval(student.interval(comparison.difference, error));
        comparison.set_test(DELTA, student.p_value(comparison.difference, error));
    }
    Ok(())
}

impl<'a> Resampled<'a> {
    fn new(rows: &'a Rows<'a>, systems: &'a [Influences]) -> Self {
        let counted = rows.scoring.counted;
        let mut sample = Self {
            rows,
            systems,
            clusters: Vec::new(),
            times: Vec::new(),
            distinct: rows.len(),
            total_weight: rows.weights().sum(),
        };
        if counted.shape.has_clusters {
            let mut units = HashMap::default();
            for cluster in rows.each(|block, row| counted.cells.key(block.cells[row])[CLUSTER]) {
                let next = units.len() as u32;
                sample.clusters.push(*units.entry(cluster).or_insert(next));
            }
            sample.distinct = units.len();
        } else if counted.shape.has_frequencies {
            sample.times = rows.each(Block::frequency).collect();
        }
        sample
    }

    /// The square of a row's `deviation` from a mean, as a share of that mean, for all that it stands for.
    fn squares(&self, deviation: impl Fn(usize) -> f64) -> impl Iterator<Item = f64> {
        let rows = self
            .rows
            .each(|block, row| block.weight(row).powi(2) / block.frequency(row) as f64)
            .enumerate();
        let scale = self.total_weight.powi(-2);
        rows.map(move |(row, square)| square * scale * deviation(row).powi(2))
    }

    /// The standard error of a weighted mean, from each row's `deviation` from it.
    fn standard_error(&self, deviation: impl Fn(usize) -> f64) -> f64 {
        let squares: f64 = if self.clusters.is_empty() {
            self.squares(deviation).sum()
        } else {
            let mut sums = vec![0.0; self.distinct];
            self.rows.weights().enumerate().for_each(|(row, weight)| {
                sums[self.clusters[row] as usize] += weight * deviation(row)
            });
            sums.iter()
                .map(|sum| (sum / self.total_weight).powi(2))
                .sum()
        };
        let units = self.units().total() as f64;
        (squares * units / (units - 1.0)).sqrt()
    }

    fn add_closed_forms(&self, scope: Scope, part: &mut Part, confidence: f64) {
        for metric in part
            .systems
            .iter_mut()
            .filter_map(|scores| scores.metrics.get_mut("top_k_accuracy"))
        {
            if let Some(share) = metric.value {
                metric.set_interval(
                    "wilson",
                    Ok::<_, &str>(wilson(
                        (share * self.total_weight).round(),
                        self.total_weight,
                        confidence,
                    )),
                );
            }
        }
        let Some(positive) = self
            .rows
            .scoring
            .classes
            .positive
            .filter(|_| self.rows.scoring.is_binary)
        else {
            return;
        };
        let sides = self.rows.are_of(positive);
        for (scores, system) in part.systems.iter_mut().zip(self.systems) {
            let metric = &mut scores.metrics["roc_auc"];
            if let Some(area) = metric.value {
                set_delong(
                    metric,
                    self.delong(&sides, |row| system.values[0][row] - area),
                    confidence,
                );
            }
        }
        for comparison in part
            .comparisons
            .iter_mut()
            .filter(|comparison| comparison.name == "roc_auc")
        {
            let [baseline, system] = scope
                .pair(comparison)
                .map(|system| &self.systems[system].values[0]);
            let variance = self.delong(&sides, |row| {
                system[row] - baseline[row] - comparison.difference
            });
            let interval = delong_interval(comparison.difference, variance, confidence);
            comparison.set_interval(interval);
            // A variance of zero would make any difference certain.
            let error = if interval.is_ok() {
                variance.sqrt()
            } else {
                f64::NAN
            };
            comparison.set_test(DELONG, normal_p_value(comparison.difference, error));
        }
    }

    fn delong(&self, sides: &[bool], deviation: impl Fn(usize) -> f64) -> f64 {
        let mut classes = [(0.0, 0.0); 2];
        self.squares(deviation)
            .zip(sides)
            .for_each(|(square, &side)| classes[usize::from(side)].1 += square);
        self.rows
            .weights()
            .zip(sides)
            .for_each(|(items, &side)| classes[usize::from(side)].0 += items);
        delong_variance(classes)
    }

    /// The weight of each row under some draws of the units.
    fn weights<'d>(&self, draws: &'d [f64]) -> std::borrow::Cow<'d, [f64]> {
        if self.rows.scoring.counted.shape.is_plain() {
            return draws.into();
        }
        let times = |row: usize| self.times.get(row).map_or(1.0, |&times| times as f64);
        let mut weights = Vec::with_capacity(self.rows.len());
        self.rows.weights().enumerate().for_each(|(row, weight)| {
            weights.push(
                weight / times(row)
                    * draws[self.clusters.get(row).map_or(row, |&unit| unit as usize)],
            );
        });
        weights.into()
    }
}

/// The sum of `values` under `weights`, in eight strands so that it vectorises; NaN for no values.
fn weighted_sum(values: &[f64], weights: &[f64]) -> f64 {
    if values.is_empty() {
        return f64::NAN;
    }
    let ((values, last_values), (weights, last_weights)) =
        (values.as_chunks::<8>(), weights.as_chunks::<8>());
    let mut sums = [0.0; 8];
    for (values, weights) in values.iter().zip(weights) {
        sums = std::array::from_fn(|strand| sums[strand] + values[strand] * weights[strand]);
    }
    sums.into_iter()
        .chain(
            last_values
                .iter()
                .zip(last_weights)
                .map(|(value, weight)| value * weight),
        )
        .sum()
}

impl Sample for Resampled<'_> {
    fn units(&self) -> Units<'_> {
        if self.times.is_empty() {
            Units::Each(self.distinct)
        } else {
            Units::Repeated(&self.times)
        }
    }

    fn systems(&self) -> usize {
        self.systems.len()
    }

    fn metrics(&self) -> usize {
        MEANS.len()
    }

    fn score(&self, draws: &[f64], values: &mut [f64]) {
        let weights = self.weights(draws);
        let total: f64 = weights.iter().sum();
        for (system, values) in self
            .systems
            .iter()
            .zip(values.chunks_exact_mut(MEANS.len()))
        {
            let areas = system
                .placements
                .iter()
                .map(|placement| placement.weigh(weights.iter().copied()).areas());
            values[..2].copy_from_slice(&mean_areas(areas));
            for (value, rows) in values.iter_mut().zip(&system.values).skip(2) {
                *value = weighted_sum(rows, &weights) / total;
            }
        }
    }

    /// Two systems' scores need not share a scale, so what is swapped is the rows' pseudo-values.
    fn score_mixture(&self, parts: [(usize, &[f64]); 2], values: &mut [f64]) {
        values.fill(0.0);
        for (system, draws) in parts {
            let weights = self.weights(draws);
            for (value, rows) in values.iter_mut().zip(&self.systems[system].values) {
                *value += weighted_sum(rows, &weights) / self.total_weight;
            }
        }
    }
}
