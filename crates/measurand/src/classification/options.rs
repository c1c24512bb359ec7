//! The settings that can change a classification metric's value.

use std::borrow::Cow;

use measurand_metrics::classification::label;
use measurand_metrics::classification::spans::TagScheme;
use measurand_metrics::classification::summary::Answer;
use measurand_metrics::classification::threshold::Goal;
use serde::{Deserialize, Serialize};

use super::count::Shape;
use crate::{Error, Result};

/// What becomes of a row that lacks a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[cfg_attr(feature = "clap", derive(clap::ValueEnum))]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Missing {
    /// A missing prediction or score is a mistake
    Wrong,
    /// The row is left out, for every system
    Drop,
}

/// What becomes of labels that differ only in letter case.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[cfg_attr(feature = "clap", derive(clap::ValueEnum))]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum LabelCase {
    /// They are one label
    Fold,
    /// They are different labels
    Keep,
}

/// How labels and scores are read and which metrics are given. The default suits most uses.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(
    feature = "clap",
    derive(clap::Args),
    command(next_help_heading = "Classes and decisions"),
    group(id = "classification")
)]
#[serde(default)]
pub struct Options {
    /// The class that precision, recall and scores speak of (found unasked for 0/1, yes/no and the like)
    #[cfg_attr(
        feature = "clap",
        arg(long, value_name = "LABEL", allow_negative_numbers = true)
    )]
    pub positive: Option<String>,
    /// The classes to report and average, in their order
    #[cfg_attr(
        feature = "clap",
        arg(
            long,
            value_name = "A,B,C",
            value_delimiter = ',',
            allow_hyphen_values = true
        )
    )]
    pub labels: Vec<String>,
    /// Drop the rows with this truth, and average without it (repeatable)
    #[cfg_attr(
        feature = "clap",
        arg(long, value_name = "LABEL", allow_negative_numbers = true)
    )]
    pub ignore: Vec<String>,
    /// What to do with a missing label or score (default: stop)
    #[cfg_attr(feature = "clap", arg(long, value_name = "ACTION"))]
    pub missing: Option<Missing>,
    /// What to do with labels that differ only in letter case (default: stop)
    #[cfg_attr(feature = "clap", arg(long, value_name = "ACTION"))]
    pub label_case: Option<LabelCase>,
    /// The scores are logits: a sigmoid or a softmax makes them probabilities
    #[cfg_attr(feature = "clap", arg(long))]
    pub logits: bool,
    /// The least score, or with --logits probability, that is called positive (default 0.5)
    #[cfg_attr(
        feature = "clap",
        arg(long, value_name = "SCORE", allow_hyphen_values = true)
    )]
    pub threshold: Option<f64>,
    /// Choose the threshold: f1, youden, cost:fp=1,fn=5, 'precision>=0.9', 'recall>=0.9' or 'specificity>=0.9'
    #[cfg_attr(feature = "clap", arg(long, value_name = "GOAL"))]
    pub choose_threshold: Option<Goal>,
    /// Give F-beta too, in which recall counts this many times as much as precision
    #[cfg_attr(feature = "clap", arg(long, allow_negative_numbers = true))]
    pub beta: Option<f64>,
    /// Give the share of rows whose true class is among the K highest class scores
    #[cfg_attr(feature = "clap", arg(long, value_name = "K"))]
    pub top_k: Option<usize>,
    /// A row has any number of labels: as a list, or as a column of 0 and 1 for each
    #[cfg_attr(feature = "clap", arg(long))]
    pub multilabel: bool,
    /// Score entities or chunks, from tags such as B-PER, as conlleval does
    #[cfg_attr(feature = "clap", arg(long))]
    pub spans: bool,
    /// Count only the spans that are well formed in the tagging scheme
    #[cfg_attr(feature = "clap", arg(long))]
    pub strict: bool,
    /// The tagging scheme of --strict (default: that of the truth)
    #[cfg_attr(feature = "clap", arg(long, ignore_case = true, value_parser = crate::choice::choice::<TagScheme>()))]
    pub scheme: Option<TagScheme>,
}

/// Fails with the message of the first rule that is broken.
pub(super) fn refuse(rules: &[(bool, &str)]) -> Result<()> {
    match rules.iter().find(|(is_broken, _)| *is_broken) {
        Some((_, message)) => Err(Error::input(message)),
        None => Ok(()),
    }
}

impl Options {
    /// These options with each label in its one spelling, unless they contradict each other.
    pub(super) fn checked(mut self) -> Result<Self> {
        let respell = |labels: &[String]| -> Vec<String> {
            labels
                .iter()
                .map(|text| self.fold(&label::canonical(text)).into_owned())
                .collect()
        };
        (self.labels, self.ignore, self.positive) = (
            respell(&self.labels),
            respell(&self.ignore),
            respell(self.positive.as_slice()).pop(),
        );
        self.ignore.sort();
        let mut listed: Vec<&String> = self.labels.iter().collect();
        listed.sort();
        let is_single = self.answer() == Answer::Label;
        refuse(&[
            (
                self.multilabel && self.spans,
                "give --multilabel or --spans, not both",
            ),
            (
                self.spans && self.ignores("O"),
                "--spans never counts O as a class, and --ignore O would hide the false spans on its tokens",
            ),
            (self.strict && !self.spans, "--strict applies to --spans"),
            (
                self.scheme.is_some() && !self.strict,
                "--scheme applies to --spans --strict",
            ),
            (
                self.positive.is_some() && !is_single,
                "--positive applies to one label a row; each label has its own metrics under `classes`",
            ),
            (
                self.top_k.is_some() && !is_single,
                "--top-k applies to one label a row",
            ),
            (
                self.choose_threshold.is_some() && !is_single,
                "--choose-threshold applies to one label a row",
            ),
            (
                self.threshold.is_some() && self.choose_threshold.is_some(),
                "give --threshold or --choose-threshold, not both",
            ),
            (
                self.threshold.is_some_and(|at| !at.is_finite()),
                "--threshold must be a finite number",
            ),
            (
                self.logits && self.threshold.is_some_and(|at| !(0.0..=1.0).contains(&at)),
                "with --logits, --threshold is a probability, from 0 to 1",
            ),
            (
                self.beta.is_some_and(|beta| !(0.0..=1e6).contains(&beta)),
                "--beta must be from 0 to 1000000",
            ),
            (self.top_k == Some(0), "--top-k must be at least 1"),
            (
                self.positive
                    .as_ref()
                    .is_some_and(|label| self.ignore.contains(label)),
                "--ignore names the --positive class",
            ),
            (
                listed.iter().any(|label| label.is_empty()),
                "--labels holds an empty label",
            ),
            (
                listed.windows(2).any(|pair| pair[0] == pair[1]),
                "--labels holds one label twice",
            ),
        ])?;
        Ok(self)
    }

    /// Refuses the options that mean nothing for data of this shape.
    pub(super) fn check_against(&self, shape: &Shape) -> Result<()> {
        let width = shape.score_width;
        let decides = self.threshold.is_some() || self.choose_threshold.is_some();
        refuse(&[
            (self.spans && width > 0, "--spans takes tags, not scores"),
            (
                self.logits && width == 0,
                "--logits applies to --score or --class-scores",
            ),
            (
                decides && width == 0,
                "a threshold applies to scores; name their column with --score",
            ),
            (
                decides && shape.has_predictions,
                "a threshold makes its own predictions from the scores, so leave out --pred",
            ),
            (
                decides && width > 2 && !self.multilabel,
                "a threshold applies to two classes; with more, the largest of --class-scores wins",
            ),
            (
                self.top_k.is_some() && width < 2,
                "--top-k needs a score for each class, from --class-scores",
            ),
            (
                self.top_k.is_some_and(|k| k > width),
                "--top-k is more than the number of classes",
            ),
        ])
    }

    pub(super) fn answer(&self) -> Answer {
        match (self.multilabel, self.spans) {
            (true, _) => Answer::Labels,
            (_, true) => Answer::Spans,
            _ => Answer::Label,
        }
    }

    /// A canonical label as `--label-case` has it.
    pub(super) fn fold<'a>(&self, label: &'a str) -> Cow<'a, str> {
        match self.label_case {
            Some(LabelCase::Fold) => label.to_lowercase().into(),
            _ => label.into(),
        }
    }

    pub(super) fn ignores(&self, label: &str) -> bool {
        !self.ignore.is_empty() && self.ignore.contains(&self.fold(label).into_owned())
    }

    /// Each setting that is not the default, as `flag:value`.
    pub(super) fn settings(&self) -> Vec<String> {
        fn text(value: Option<impl ToString>) -> Option<String> {
            value.map(|value| value.to_string())
        }
        let list = |labels: &[String]| (!labels.is_empty()).then(|| labels.join(","));
        let flag = |is_set: bool| text(is_set.then_some("yes"));
        let settings = [
            ("multilabel", flag(self.multilabel)),
            (
                "spans",
                text(
                    self.spans
                        .then_some(if self.strict { "strict" } else { "conlleval" }),
                ),
            ),
            ("scheme", text(self.scheme)),
            ("positive", self.positive.clone()),
            ("labels", list(&self.labels)),
            ("ignore", list(&self.ignore)),
            ("missing", text(self.missing)),
            ("label-case", text(self.label_case)),
            ("logits", flag(self.logits)),
            ("threshold", text(self.threshold)),
            ("choose-threshold", text(self.choose_threshold)),
            ("beta", text(self.beta)),
            ("top-k", text(self.top_k)),
        ];
        settings
            .into_iter()
            .filter_map(|(name, value)| Some(format!("{name}:{}", value?)))
            .collect()
    }
}
