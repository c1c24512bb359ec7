//! Decisions as a sample. A cell's items are alike, so its count is drawn in one step.

use measurand_metrics::statistics::{Sample, Units};

use super::Decisions;
use super::measures::Measure;
use crate::classification::count::cells::{BAND, CLUSTER, TRUTH};

/// The statistics of each unit, without their zeros.
pub struct Resampled<'a> {
    decisions: &'a Decisions<'a>,
    measures: &'a [Measure],
    /// How often each unit was seen.
    times: Vec<u64>,
    /// Where each unit's entries end.
    ends: Vec<usize>,
    /// An index into all systems' rows of statistics, and what one draw of the unit adds there.
    entries: Vec<(u32, f64)>,
}

impl<'a> Resampled<'a> {
    pub fn new(decisions: &'a Decisions<'a>, cells: &[u32], measures: &'a [Measure]) -> Self {
        let all = &decisions.cells;
        let has_clusters = decisions.shape().has_clusters;
        // In this order neither the rows' own order nor their groups change a draw.
        let unit_of = |&cell: &u32| match all.key(cell) {
            key if has_clusters => (key[CLUSTER], &[][..]),
            key => (key[TRUTH], &key[BAND..]),
        };
        let mut cells = cells.to_vec();
        cells.sort_by_key(unit_of);

        let mut sample = Self {
            decisions,
            measures,
            times: Vec::new(),
            ends: Vec::new(),
            entries: Vec::new(),
        };
        let mut added = Vec::new();
        for unit in cells.chunk_by(|a, b| unit_of(a) == unit_of(b)) {
            let times = if has_clusters {
                1
            } else {
                unit.iter().map(|&cell| all.counts[cell as usize]).sum()
            };
            added.clear();
            for &cell in unit {
                decisions.cell_statistics(cell, |at, value| {
                    added.push((at as u32, value * all.weights[cell as usize]))
                });
            }
            added.sort_by_key(|entry| entry.0);
            let sum = |same: &[(u32, f64)]| {
                (
                    same[0].0,
                    same.iter().map(|entry| entry.1).sum::<f64>() / times as f64,
                )
            };
            sample
                .entries
                .extend(added.chunk_by(|a, b| a.0 == b.0).map(sum));
            sample.ends.push(sample.entries.len());
            sample.times.push(times);
        }
        sample
    }

    fn totals(&self, draws: &[f64]) -> Vec<f64> {
        let mut totals = vec![0.0; self.systems() * self.decisions.classes.scheme.width()];
        let mut start = 0;
        for (&end, draws) in self.ends.iter().zip(draws) {
            self.entries[start..end]
                .iter()
                .for_each(|&(at, value)| totals[at as usize] += draws * value);
            start = end;
        }
        totals
    }
}

impl Sample for Resampled<'_> {
    fn units(&self) -> Units<'_> {
        Units::Repeated(&self.times)
    }

    fn systems(&self) -> usize {
        self.decisions.shape().systems
    }

    fn metrics(&self) -> usize {
        self.measures.len()
    }

    fn score(&self, draws: &[f64], values: &mut [f64]) {
        let scheme = &self.decisions.classes.scheme;
        for (row, values) in self
            .totals(draws)
            .chunks_exact(scheme.width())
            .zip(values.chunks_exact_mut(self.metrics()))
        {
            Measure::evaluate(self.measures, scheme, row, values);
        }
    }

    fn score_mixture(&self, parts: [(usize, &[f64]); 2], values: &mut [f64]) {
        let scheme = &self.decisions.classes.scheme;
        let mut row = vec![0.0; scheme.width()];
        for (system, draws) in parts {
            row.iter_mut()
                .zip(&self.totals(draws)[system * scheme.width()..])
                .for_each(|(sum, value)| *sum += value);
        }
        Measure::evaluate(self.measures, scheme, &row, values);
    }
}
