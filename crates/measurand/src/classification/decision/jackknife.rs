//! Intervals for tables with too many cells to resample: the rows are dealt into parts, and each
//! part is left out in turn. That takes one pass over the rows, where the bootstrap takes a thousand.

use measurand_metrics::classification::spread::{Dealer, Student, jackknife};
use measurand_metrics::statistics::NoInterval;
use rayon::prelude::*;

use super::Decisions;
use super::measures::Measure;
use crate::classification::count::cells::CLUSTER;
use crate::classification::report::{Part, Scope};
use crate::{Result, Run, definition};

/// This many parts tell an interval's width to about 4%.
const PARTS: usize = 256;
const METHOD: &str = "jackknife";

/// Adds an interval and a test wherever `part` still lacks them.
pub fn infer(
    decisions: &Decisions,
    cells: &[u32],
    measures: &[Measure],
    totals: &[f64],
    scope: Scope,
    part: &mut Part,
    run: &Run,
) -> Result<()> {
    let Some(resampling) = run.statistics.resampling()? else {
        return Ok(());
    };
    let without = |dealt: &Vec<(u32, f32)>| {
        run.progress.check()?;
        Ok(values_without(decisions, dealt, measures, totals))
    };
    let others: Vec<Vec<f64>> = deal(decisions, cells, resampling.seed)
        .par_iter()
        .map(without)
        .collect::<Result<_>>()?;
    let student = Student::new(others.len() as u64, resampling.confidence);
    let other =
        |values: &[f64], system: usize, metric: usize| values[system * measures.len() + metric];

    for (system, scores) in part.systems.iter_mut().enumerate() {
        for (index, measure) in measures.iter().enumerate() {
            let Some(metric) = measure
                .slot
                .metric_in(scores)
                .filter(|metric| metric.interval.is_none())
            else {
                continue;
            };
            let Some(value) = metric.value else { continue };
            let (bias, error) = jackknife(
                value,
                others.iter().map(|values| other(values, system, index)),
            );
            let (least, greatest) = definition::find(measure.slot.name)
                .map_or((0.0, 1.0), |definition| definition.range);
            metric.set_interval(
                METHOD,
                interval(&student, value, bias, error)
                    .map(|ends| ends.map(|end| end.clamp(least, greatest))),
            );
        }
    }
    for comparison in &mut part.comparisons {
        let Some(index) = measures
            .iter()
            .position(|measure| measure.slot.name == comparison.name)
        else {
            continue;
        };
        let [baseline, system] = scope.pair(comparison);
        let differences = others
            .iter()
            .map(|values| other(values, system, index) - other(values, baseline, index));
        let (bias, error) = jackknife(comparison.difference, differences);
        comparison.set_interval(interval(&student, comparison.difference, bias, error));
        if comparison.p_value.is_none() {
            comparison.set_test(METHOD, student.p_value(comparison.difference, error));
        }
    }
    Ok(())
}

/// The interval, unless the value's own bias would put it outside.
fn interval(student: &Student, value: f64, bias: f64, error: f64) -> Result<[f64; 2], NoInterval> {
    let [low, high] = student.interval(value - bias, error)?;
    (low..=high)
        .contains(&value)
        .then_some([low, high])
        .ok_or(NoInterval::Biased)
}

/// The cells of each part that has any, with how many of a cell's items are in it.
fn deal(decisions: &Decisions, cells: &[u32], seed: u64) -> Vec<Vec<(u32, f32)>> {
    let all = &decisions.cells;
    let mut parts = vec![Vec::new(); PARTS];
    let mut dealer = Dealer::new(PARTS, seed);
    let mut of_cluster = foldhash::HashMap::default();
    for &cell in cells {
        let count = all.counts[cell as usize];
        if decisions.shape().has_clusters {
            let part = *of_cluster
                .entry(all.key(cell)[CLUSTER])
                .or_insert_with(|| dealer.next_part());
            parts[part].push((cell, count as f32));
        } else {
            dealer.deal(count, |part, items| parts[part].push((cell, items as f32)));
        }
    }
    parts.retain(|part| !part.is_empty());
    parts
}

/// Every system's measures, without the items that were `dealt` to one part.
fn values_without(
    decisions: &Decisions,
    dealt: &[(u32, f32)],
    measures: &[Measure],
    totals: &[f64],
) -> Vec<f64> {
    let (all, scheme) = (&decisions.cells, &decisions.classes.scheme);
    let mut rest = totals.to_vec();
    for &(cell, items) in dealt {
        let weight =
            all.weights[cell as usize] / all.counts[cell as usize] as f64 * f64::from(items);
        decisions.cell_statistics(cell, |at, value| rest[at] -= weight * value);
    }
    // Rounding must not keep a class whose rows were all in this part.
    rest.iter_mut()
        .zip(totals)
        .filter(|(rest, total)| **rest < **total * 1e-6)
        .for_each(|(rest, _)| *rest = 0.0);
    let mut values = vec![0.0; decisions.shape().systems * measures.len()];
    for (row, values) in rest
        .chunks_exact(scheme.width())
        .zip(values.chunks_exact_mut(measures.len()))
    {
        Measure::evaluate(measures, scheme, row, values);
    }
    values
}
