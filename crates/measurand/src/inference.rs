//! Gives any task's scores their intervals, and compares its systems.

use measurand_metrics::statistics::{Bootstrap, Resampling, Sample, randomization};

use crate::definition::{self, Better};
use crate::report::{Comparison, Metric, Scores};
use crate::{Result, Run, Test};

/// Where one of a [`Sample`]'s metrics stands in each system's [`Scores`].
#[derive(Clone, Copy, Debug)]
pub(crate) struct Slot<'a> {
    pub name: &'a str,
    /// The index among `classes`, unless it is a metric of the whole system.
    pub class: Option<usize>,
}

impl<'a> Slot<'a> {
    pub(crate) fn system(name: &'a str) -> Self {
        Self { name, class: None }
    }

    pub(crate) fn metric_in<'s>(&self, scores: &'s mut Scores) -> Option<&'s mut Metric> {
        let owner = match self.class {
            Some(class) => scores.classes.get_mut(class)?,
            None => scores,
        };
        owner.metrics.get_mut(self.name)
    }
}

/// The difference of each system from the baseline, on each metric that both have and that has a better side.
pub(crate) fn differences(systems: &[Scores], run: &Run) -> Result<Vec<Comparison>> {
    let names: Vec<&str> = systems.iter().map(|system| &*system.name).collect();
    let baseline = match systems {
        [] | [_] => return Ok(Vec::new()),
        _ => &systems[run.statistics.baseline(&names)?],
    };
    let has_direction =
        |name: &&String| definition::find(name).is_some_and(|d| d.better != Better::Neither);
    let mut comparisons = Vec::new();
    for name in baseline.metrics.keys().filter(has_direction) {
        for system in systems.iter().filter(|system| system.name != baseline.name) {
            if let (Some(theirs), Some(ours)) = (baseline.get(name), system.get(name)) {
                comparisons.push(Comparison {
                    name: name.clone(),
                    baseline: baseline.name.clone(),
                    system: system.name.clone(),
                    difference: ours - theirs,
                    ..Comparison::default()
                });
            }
        }
    }
    Ok(comparisons)
}

/// Resamples `sample`, whose metrics stand at `slots`, and fills in what `systems` and `comparisons` still lack.
///
/// An interval, a reason for none, or a p-value that the task has already set stays, so a task puts its closed
/// forms first; only an explicit `--test` replaces a p-value. Groups pass no comparisons. This does nothing
/// without intervals, and may be called for several samples.
pub(crate) fn resample(
    sample: &dyn Sample,
    slots: &[Slot],
    systems: &mut [Scores],
    comparisons: &mut [Comparison],
    run: &Run,
) -> Result<()> {
    let Some(resampling) = run.statistics.resampling()? else {
        return Ok(());
    };
    run.install(|| {
        let bootstrap = Bootstrap::new(sample, resampling, &run.progress)?;
        for (system, scores) in systems.iter_mut().enumerate() {
            for (index, slot) in slots.iter().enumerate() {
                if let Some(metric) = slot.metric_in(scores)
                    && let (Some(value), None, None) =
                        (metric.value, metric.interval, &metric.no_interval)
                {
                    metric.set_interval("bootstrap", bootstrap.interval(system, index, value));
                }
            }
        }
        let mut tester = Tester {
            sample,
            bootstrap,
            resampling,
            run,
            randomized: vec![None; systems.len()],
        };
        let position = |name: &str| systems.iter().position(|system| system.name == name);
        for comparison in comparisons {
            let metric = slots
                .iter()
                .position(|slot| slot.class.is_none() && slot.name == comparison.name);
            if let (Some(metric), Some(baseline), Some(system)) = (
                metric,
                position(&comparison.baseline),
                position(&comparison.system),
            ) {
                tester.test(comparison, [baseline, system], metric)?;
            }
        }
        Ok(())
    })
}

struct Tester<'a> {
    sample: &'a dyn Sample,
    bootstrap: Bootstrap,
    resampling: Resampling,
    run: &'a Run,
    /// Each system's p-values against the baseline: one randomization serves all its metrics.
    randomized: Vec<Option<Vec<f64>>>,
}

impl Tester<'_> {
    fn test(&mut self, comparison: &mut Comparison, pair: [usize; 2], metric: usize) -> Result<()> {
        if comparison.no_interval.is_some() {
            return Ok(());
        }
        if comparison.interval.is_none() {
            comparison.set_interval(self.bootstrap.difference_interval(
                pair,
                metric,
                comparison.difference,
            ));
        }
        match self.run.statistics.test {
            None if comparison.p_value.is_some() => {}
            None | Some(Test::Bootstrap) => {
                let p_value = self.bootstrap.p_value(pair, metric);
                // No difference is no evidence of one, however few the units.
                let untested = if comparison.difference == 0.0 {
                    1.0
                } else {
                    f64::NAN
                };
                comparison.set_test("paired-bootstrap", p_value.unwrap_or(untested));
            }
            Some(Test::Randomization) => {
                let p_values = match &mut self.randomized[pair[1]] {
                    Some(known) => known,
                    unknown => unknown.insert(randomization(
                        self.sample,
                        pair,
                        self.resampling,
                        &self.run.progress,
                    )?),
                };
                comparison.set_test("randomization", p_values[metric]);
            }
        }
        Ok(())
    }
}
