//! The state of any task whose items are rows of statistics that add up.

use std::collections::BTreeMap;

use measurand_metrics::classification::label;
use measurand_metrics::statistics::{Records, Sample, Units};
use serde::{Deserialize, Serialize};

use crate::inference::{self, Slot};
use crate::report::{Comparison, Metrics, Scores};
use crate::state::merge_system_names;
use crate::{Error, Result, Run};

/// Turns one system's sum of rows into its metrics.
pub(crate) trait Formulas: Sync {
    /// The metrics that are resampled, in the order of [`Formulas::values`].
    fn names(&self) -> Vec<&str>;

    /// Writes their values, NaN where undefined. This runs once a resample and system.
    fn values(&self, sum: &[f64], values: &mut [f64]);

    /// All metrics of system number `system`, with details, signatures and, if asked, explanations.
    fn describe(&self, system: usize, sum: &[f64], explain: bool) -> Metrics;
}

/// Where a row belongs.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Entry<'a> {
    /// The number of items that it adds to the count: 1, or 0 for a later stretch of one document.
    pub items: u64,
    pub group: Option<&'a str>,
    pub cluster: Option<&'a str>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Account {
    items: u64,
    records: Records,
}

impl Account {
    fn new(width: usize) -> Self {
        Self {
            items: 0,
            records: Records::new(width),
        }
    }

    fn push(&mut self, row: &[f64], entry: Entry) {
        self.items += entry.items;
        self.records.push(row, entry.cluster);
    }

    fn merge(&mut self, other: &Self) {
        self.items = self.items.saturating_add(other.items);
        self.records.merge(&other.records);
    }
}

/// All systems' statistics side by side, for the whole input and for each group.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Ledger {
    systems: Vec<String>,
    /// The number of statistics of one system.
    width: usize,
    whole: Account,
    groups: BTreeMap<String, Account>,
    clustered: bool,
}

impl Ledger {
    pub(crate) fn new(systems: Vec<String>, width: usize) -> Self {
        Self {
            whole: Account::new(systems.len() * width),
            systems,
            width,
            groups: BTreeMap::new(),
            clustered: false,
        }
    }

    pub(crate) fn systems(&self) -> &[String] {
        &self.systems
    }

    pub(crate) fn items(&self) -> u64 {
        self.whole.items
    }

    /// One system's sum over all rows.
    pub(crate) fn total(&self, system: usize) -> &[f64] {
        &self.whole.records.total()[system * self.width..][..self.width]
    }

    /// Whether a ledger read from a file holds together, with `width` statistics a system.
    pub(crate) fn is_valid(&self, width: usize) -> bool {
        let mut accounts = self.groups.values().chain([&self.whole]);
        self.width == width
            && !self.systems.is_empty()
            && accounts.all(|account| account.records.is_valid(self.systems.len() * width))
    }

    /// Adds a row that holds each system's statistics in turn.
    pub(crate) fn push(&mut self, row: &[f64], entry: Entry) {
        self.clustered |= entry.cluster.is_some();
        self.whole.push(row, entry);
        let Some(group) = entry.group else { return };
        match self.groups.get_mut(group) {
            Some(account) => account.push(row, entry),
            None => self.group(group, row.len()).push(row, entry),
        }
    }

    fn group(&mut self, name: &str, width: usize) -> &mut Account {
        (self.groups.entry(name.to_owned())).or_insert_with(|| Account::new(width))
    }

    /// Adds another shard's rows. The task has checked that both have the same settings, and so the same width.
    pub(crate) fn merge(&mut self, other: &Self) -> Result<()> {
        if self.items() > 0 && other.items() > 0 {
            for (flag, ours, theirs) in [
                ("--by", self.groups.is_empty(), other.groups.is_empty()),
                ("--cluster", self.clustered, other.clustered),
            ] {
                if ours != theirs {
                    return Err(Error::input(format!(
                        "only one of the shards was scored with {flag}"
                    )));
                }
            }
        }
        merge_system_names(&mut self.systems, &other.systems)?;
        self.clustered |= other.clustered;
        self.whole.merge(&other.whole);
        for (name, account) in &other.groups {
            self.group(name, account.records.total().len())
                .merge(account);
        }
        Ok(())
    }

    /// Each system's scores, with groups and intervals, and its comparisons with the baseline.
    pub(crate) fn score(
        &self,
        formulas: &dyn Formulas,
        run: &Run,
    ) -> Result<(Vec<Scores>, Vec<Comparison>)> {
        let names = run.system_names(&self.systems)?;
        let resampled = formulas.names();
        let slots: Vec<Slot> = resampled.iter().map(|name| Slot::system(name)).collect();
        let sample = |account| Resampled {
            ledger: self,
            account,
            formulas,
            metrics: slots.len(),
        };

        let whole = sample(&self.whole);
        let mut systems = whole.describe(|system| &names[system], run.explain);
        let mut comparisons = inference::differences(&systems, run)?;
        inference::resample(&whole, &slots, &mut systems, &mut comparisons, run)?;
        let mut groups = Vec::from_iter(&self.groups);
        groups.sort_by(|a, b| label::compare(a.0, b.0));
        for (name, account) in groups {
            let group = sample(account);
            let mut scores = group.describe(|_| name, false);
            inference::resample(&group, &slots, &mut scores, &mut [], run)?;
            for (system, mut scores) in systems.iter_mut().zip(scores) {
                scores
                    .metrics
                    .values_mut()
                    .for_each(|metric| metric.signature = None);
                system.groups.push(scores);
            }
        }
        Ok((systems, comparisons))
    }
}

struct Resampled<'a> {
    ledger: &'a Ledger,
    account: &'a Account,
    formulas: &'a dyn Formulas,
    metrics: usize,
}

impl Resampled<'_> {
    fn describe<'n>(&self, name: impl Fn(usize) -> &'n String, explain: bool) -> Vec<Scores> {
        let sums = self.account.records.total().chunks_exact(self.ledger.width);
        let scores = |(system, sum)| {
            Scores::new(
                name(system),
                self.account.items,
                self.formulas.describe(system, sum, explain),
            )
        };
        sums.enumerate().map(scores).collect()
    }
}

impl Sample for Resampled<'_> {
    fn units(&self) -> Units<'_> {
        Units::Each(self.account.records.units())
    }

    fn systems(&self) -> usize {
        self.ledger.systems.len()
    }

    fn metrics(&self) -> usize {
        self.metrics
    }

    fn score(&self, draws: &[f64], values: &mut [f64]) {
        let mut sums = vec![0.0; self.systems() * self.ledger.width];
        self.account.records.add_drawn(draws, 0, &mut sums);
        for (sum, values) in sums
            .chunks_exact(self.ledger.width)
            .zip(values.chunks_exact_mut(self.metrics))
        {
            self.formulas.values(sum, values);
        }
    }

    fn score_mixture(&self, parts: [(usize, &[f64]); 2], values: &mut [f64]) {
        let mut sum = vec![0.0; self.ledger.width];
        for (system, draws) in parts {
            self.account
                .records
                .add_drawn(draws, system * self.ledger.width, &mut sum);
        }
        self.formulas.values(&sum, values);
    }
}
