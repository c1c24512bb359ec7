//! The statistics that one item adds, for each kind of answer.

use measurand_metrics::classification::spans::{Prefix, spans};
use measurand_metrics::classification::summary::{Answer, Statistic, item_f1, label_statistics};

use super::Decisions;
use crate::classification::count::MISSING;
use crate::classification::count::cells::{PREDICTED, TRUTH};

impl Decisions<'_> {
    /// Calls `add` with each statistic of an item that has these two answers.
    #[inline]
    pub fn statistics(&self, truth: u32, predicted: u32, mut add: impl FnMut(Statistic, f64)) {
        match self.classes.scheme.answer {
            Answer::Label => label_statistics(truth as usize, predicted as usize, add),
            Answer::Labels => {
                let (actual, called) = (&self.sets[truth as usize], &self.sets[predicted as usize]);
                let shared = matches(actual, called, |&class| class as usize, &mut add);
                add(Statistic::Total, 1.0);
                if predicted != MISSING {
                    add(Statistic::Right, f64::from(actual == called));
                    add(
                        Statistic::ItemF1,
                        item_f1(shared, actual.len(), called.len()),
                    );
                }
            }
            Answer::Spans => self.sentence_statistics(truth, predicted, &mut add),
        }
    }

    fn sentence_statistics(
        &self,
        truth: u32,
        predicted: u32,
        add: &mut impl FnMut(Statistic, f64),
    ) {
        let (classes, lists) = (self.classes, &self.counted.names.lists);
        let tag = |&code: &u32| {
            Some((
                classes.prefixes[code as usize]?,
                classes.of_label[code as usize],
            ))
        };
        let (mut actual, mut called, mut right) = (Vec::new(), Vec::new(), 0.0);
        for (token, true_tag) in lists[truth as usize].iter().map(tag).enumerate() {
            let Some(true_tag) = true_tag else { continue };
            let predicted_tag = lists[predicted as usize].get(token).and_then(tag);
            right += f64::from(predicted_tag == Some(true_tag));
            actual.push(true_tag);
            called.push(predicted_tag.unwrap_or((Prefix::Outside, 0)));
        }
        add(Statistic::Total, actual.len() as f64);
        add(Statistic::Right, right);
        matches(
            &spans(&actual, classes.strict),
            &spans(&called, classes.strict),
            |span| span.kind as usize,
            add,
        );
    }

    /// Calls `add` with each statistic of a cell's item, by its index in all systems' rows together.
    #[inline]
    pub(super) fn cell_statistics(&self, cell: u32, mut add: impl FnMut(usize, f64)) {
        let (key, width) = (self.cells.key(cell), self.classes.scheme.width());
        for (system, &predicted) in key[PREDICTED..].iter().enumerate() {
            self.statistics(key[TRUTH], predicted, |statistic, value| {
                add(system * width + statistic.index(), value)
            });
        }
    }

    /// Each system's row of statistics, summed over `cells` with the given weights.
    pub(super) fn totals(&self, cells: &[u32], weight: impl Fn(u32) -> f64) -> Vec<f64> {
        let mut totals = vec![0.0; self.shape().systems * self.classes.scheme.width()];
        for &cell in cells {
            let weight = weight(cell);
            self.cell_statistics(cell, |at, value| totals[at] += weight * value);
        }
        totals
    }

    /// Whether an answer is right in every part.
    pub fn is_right(&self, truth: u32, predicted: u32) -> bool {
        let mut wrong = 0.0;
        self.statistics(truth, predicted, |statistic, value| match statistic {
            Statistic::Total => wrong += value,
            Statistic::Right => wrong -= value,
            _ => {}
        });
        wrong == 0.0
    }

    /// The classes of a multilabel answer.
    pub fn set(&self, answer: u32) -> &[u32] {
        &self.sets[answer as usize]
    }
}

/// Adds the outcomes of comparing two sorted lists, and returns how many members they share.
fn matches<T: Ord>(
    actual: &[T],
    called: &[T],
    class: impl Fn(&T) -> usize,
    add: &mut impl FnMut(Statistic, f64),
) -> usize {
    let mut shared = 0;
    for member in actual {
        let is_found = called.binary_search(member).is_ok();
        shared += usize::from(is_found);
        let outcome = if is_found {
            Statistic::TruePositives
        } else {
            Statistic::FalseNegatives
        };
        add(outcome(class(member)), 1.0);
    }
    for member in called
        .iter()
        .filter(|member| actual.binary_search(member).is_err())
    {
        add(Statistic::FalsePositives(class(member)), 1.0);
    }
    shared
}
