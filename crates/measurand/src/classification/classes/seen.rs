//! Which labels the truth and the predictions hold, and the mistakes that this alone reveals.

use foldhash::HashMap;
use measurand_input::{excerpt, listing};
use measurand_metrics::classification::label;
use measurand_metrics::classification::summary::Answer;

use crate::classification::Options;
use crate::classification::count::cells::{PREDICTED, TRUTH};
use crate::classification::count::{Counted, MISSING};
use crate::{Error, Result};

/// The labels of the scored rows.
pub struct Seen<'a> {
    answer: Answer,
    pub truth: Vec<&'a str>,
    pub predicted: Vec<&'a str>,
    pub has_missing: bool,
}

/// Whether the truth, and whether some prediction, has each code of an answer.
pub fn used_answers(counted: &Counted, options: &Options) -> [Vec<bool>; 2] {
    let mut truth = vec![false; counted.names.answers(options)];
    let mut predicted = truth.clone();
    for key in counted.cells.keys() {
        truth[key[TRUTH] as usize] = true;
        key[PREDICTED..]
            .iter()
            .for_each(|&code| predicted[code as usize] = true);
    }
    [truth, predicted]
}

/// Some labels for a message.
pub fn some_of<S: AsRef<str>>(labels: &[S]) -> String {
    listing(labels, 10)
}

impl<'a> Seen<'a> {
    /// Lists that are rows of 0 and 1 show as those two labels.
    pub fn of(counted: &'a Counted, options: &Options) -> Self {
        let (names, answer) = (&counted.names, options.answer());
        let used = used_answers(counted, options);
        let has_missing = used[1][MISSING as usize];
        let [truth, predicted] = used.map(|mut is_used| {
            if answer != Answer::Label {
                let lists = names.lists.iter().zip(std::mem::replace(
                    &mut is_used,
                    vec![false; names.labels.len()],
                ));
                lists
                    .filter(|list| list.1)
                    .flat_map(|list| list.0)
                    .for_each(|&code| is_used[code as usize] = true);
            }
            names
                .labels
                .iter()
                .zip(is_used)
                .skip(1)
                .filter(|label| label.1)
                .map(|label| label.0.as_str())
                .collect()
        });
        Self {
            answer,
            truth,
            predicted,
            has_missing,
        }
    }

    pub fn refuse_scores_as_labels(&self, options: &Options) -> Result<()> {
        let is_whole =
            |label: &&str| label::number(label).is_some_and(|number| number.fract() == 0.0);
        let is_number = |label: &&str| label::number(label).is_some();
        // Among named classes, one stray number is only a wrong answer.
        let are_numbers_for_names =
            !self.truth.iter().any(is_number) && self.predicted.iter().all(is_number);
        let truth_has_no_fractions = self.truth.iter().all(is_whole) || are_numbers_for_names;
        let is_named =
            |label: &str| options.ignores(label) || options.labels.iter().any(|name| name == label);
        let is_fraction = |label: &&&str| is_number(label) && !is_whole(label) && !is_named(label);
        match self.predicted.iter().find(is_fraction) {
            Some(fraction) if truth_has_no_fractions => Err(Error::input(format!(
                "the predictions hold fractions such as {fraction}, and the truth holds none; if they are scores, pass them with {}",
                if self.answer == Answer::Label {
                    "--score COLUMN (--score 1 for a file of lines)"
                } else {
                    "--class-scores"
                }
            ))),
            _ => Ok(()),
        }
    }

    /// Refuses class numbers on one side against class names on the other.
    pub fn refuse_two_vocabularies(&self) -> Result<()> {
        let numbers = |labels: &[&str]| {
            labels
                .iter()
                .filter(|label| label::number(label).is_some())
                .count()
        };
        let are_apart = |numeric: &[&str], named: &[&str]| {
            numeric.len().min(named.len()) > 1
                && numbers(numeric) == numeric.len()
                && numbers(named) == 0
        };
        if are_apart(&self.truth, &self.predicted) || are_apart(&self.predicted, &self.truth) {
            return Err(Error::input(format!(
                "the truth holds {}, but the predictions hold {}; write the classes the same way in both, or pass scores with --score",
                some_of(&self.truth),
                some_of(&self.predicted)
            )));
        }
        Ok(())
    }
}

/// The first two of distinct `names` that differ only in letter case.
pub fn case_twins<'n>(mut names: impl Iterator<Item = &'n str> + Clone) -> Option<[&'n str; 2]> {
    if !names.clone().flat_map(str::chars).any(char::is_uppercase) {
        return None;
    }
    let mut by_lower_case = HashMap::default();
    names.find_map(|name| Some([by_lower_case.insert(name.to_lowercase(), name)?, name]))
}

pub fn refuse_case_twins(names: &[String]) -> Result<()> {
    match case_twins(names.iter().map(String::as_str)) {
        None => Ok(()),
        Some([first, second]) => Err(Error::input(format!(
            "the labels {} and {} differ only in letter case; --label-case fold makes them one, and --label-case keep leaves them two",
            excerpt(first),
            excerpt(second)
        ))),
    }
}
