//! What a reader of a classification report should know.

use measurand_metrics::classification::summary::Answer;

use super::classes::{Seen, case_twins, some_of};
use super::report::Settled;
use super::score::{Cutoff, NOT_PROBABILITIES};
use crate::render::{counted, figure};
use crate::report::{Note, Scores};

pub(super) fn on(settled: &Settled, seen: &Seen, systems: &[Scores]) -> Vec<Note> {
    let mut notes = on_data(settled, seen);
    notes.extend(systems.first().and_then(on_groups));
    for (index, system) in systems.iter().enumerate() {
        for (code, message) in on_system(settled, index, system) {
            notes.push(Note::new(
                code,
                if systems.len() > 1 {
                    format!("{}: {message}", system.name)
                } else {
                    message
                },
            ));
        }
    }
    notes
}

fn on_data(settled: &Settled, seen: &Seen) -> Vec<Note> {
    let (classes, dropped) = (settled.decisions.classes, settled.counted.dropped);
    let mut notes = Vec::new();
    if dropped > 0 {
        notes.push(Note::new(
            "rows-dropped",
            format!(
                "{} with a missing value went unscored",
                counted(dropped, "row")
            ),
        ));
    }
    if !classes.unlisted.is_empty() {
        notes.push(Note::new(
            "labels-not-listed",
            format!(
                "--labels leaves {} out of the averages",
                some_of(&classes.unlisted)
            ),
        ));
    }
    if settled.decisions.is_tuned {
        let message = "the threshold was tuned on the rows that it is scored on, which flatters it; --choose-on picks it on validation data";
        notes.push(Note::new("threshold-tuned-on-scored-data", message));
    }
    let is_never_true = |&predicted: &&str| {
        !seen
            .truth
            .iter()
            .any(|truth| truth.eq_ignore_ascii_case(predicted))
    };
    if classes.scheme.answer == Answer::Label
        && !seen.predicted.is_empty()
        && seen.predicted.iter().take(20).all(is_never_true)
    {
        let message = format!(
            "the predictions hold {}, but the truth holds {}",
            some_of(&seen.predicted),
            some_of(&seen.truth)
        );
        notes.push(Note::new("labels-not-in-truth", message));
    }
    notes
}

fn on_groups(system: &Scores) -> Option<Note> {
    let twins = case_twins(system.groups.iter().map(|group| group.name.as_str()))?;
    let message = format!(
        "the groups {} differ only in letter case, and are scored apart",
        some_of(&twins)
    );
    Some(Note::new("groups-differ-in-case", message))
}

fn on_system(settled: &Settled, index: usize, system: &Scores) -> Vec<(&'static str, String)> {
    let mut notes = Vec::new();
    if let (Some(accuracy), Some(baseline)) =
        (system.get("accuracy"), system.get("baseline_accuracy"))
        && accuracy <= baseline + 1e-13
    {
        let (accuracy, baseline) = (figure(accuracy), figure(baseline));
        notes.push(("no-better-than-majority", format!("accuracy, {accuracy}, is no better than the {baseline} of always answering the commonest class")));
    }
    for (metric, code, consequence) in [
        (
            "precision",
            "undefined-precision",
            "never predicted, so precision is undefined and counts as 0 in averages",
        ),
        (
            "recall",
            "undefined-recall",
            "not in the truth, so recall is undefined and counts as 0 in averages",
        ),
        (
            "roc_auc",
            "undefined-roc-auc",
            "in no row's truth or in every one, so ROC AUC is the mean of the other classes",
        ),
    ] {
        let is_undefined = |class: &&Scores| {
            class
                .metrics
                .get(metric)
                .is_some_and(|metric| metric.value.is_none())
        };
        let names: Vec<&str> = system
            .classes
            .iter()
            .filter(is_undefined)
            .map(|class| class.name.as_str())
            .collect();
        if !names.is_empty() {
            notes.push((
                code,
                format!(
                    "{} {} {consequence}",
                    some_of(&names),
                    if names.len() == 1 { "is" } else { "are" }
                ),
            ));
        }
    }
    match (settled.cutoffs.get(index), &settled.scoring) {
        (Some(Cutoff::Unknown(reason)), _) => notes.push(("no-threshold", (*reason).to_owned())),
        (_, Some(scoring)) if !scoring.are_probabilities[index] => {
            notes.push(("scores-not-probabilities", NOT_PROBABILITIES.to_owned()))
        }
        (_, Some(scoring)) if scoring.is_unnormalised(index) => {
            notes.push(("scores-do-not-sum-to-one", "some rows' class scores do not add up to 1; log loss and the Brier score take them as they are".to_owned()))
        }
        (_, Some(scoring)) if scoring.looks_like_confidence(index) => {
            let message = "no score is below 0.5, even where the other class is predicted; --score takes the score of the positive class, not the confidence in the prediction";
            notes.push(("scores-look-like-confidence", message.to_owned()))
        }
        _ => {}
    }
    notes
}
