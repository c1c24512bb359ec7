//! What a text metric supplies. Sums, groups, intervals and tests are written once above this.

use std::fmt;
use std::ops::Range;

use serde::Serialize;

use super::compare::lcs::Lcs;
use super::compare::levenshtein::{Aligner, Edit};
use super::compare::ngrams::Ngrams;
use super::ter::ShiftSearch;
use super::tokens::splitter::Splitter;
use super::tokens::vocabulary::{Characters, Words};
use crate::definition::Definition;
use crate::progress::{Cancelled, Progress};

/// Turns a sum of rows of statistics into scores. `output` is an index into its definitions.
pub trait Formula: Send + Sync {
    /// The scores that it gives.
    fn definitions(&self) -> &'static [Definition];

    /// The number of statistics in a row.
    fn width(&self) -> usize;

    /// The score of a corpus. It is NaN for references without any token, if it needs one.
    fn score(&self, output: usize, sum: &[f64]) -> f64;

    /// The score of one segment alone.
    fn segment_score(&self, output: usize, row: &[f64]) -> f64 {
        self.score(output, row)
    }

    /// The successes and trials, if the score is the share of segments that succeed.
    fn proportion(&self, _sum: &[f64]) -> Option<[f64; 2]> {
        None
    }

    /// Its settings as `key:value|…`, for texts that were or were not `lowercased` beforehand.
    fn signature(&self, lowercased: bool) -> String;

    /// The figures that the score is made of.
    fn details(&self, output: usize, sum: &[f64]) -> Vec<(&'static str, Detail)>;

    /// The formula worked on these statistics, a step a line.
    fn explain(&self, output: usize, sum: &[f64]) -> Vec<String>;
}

/// A formula whose statistics come from the texts alone, a segment at a time.
pub trait Metric: Formula {
    /// Reads a segment's references, at least one, into `work`.
    fn prepare(&self, references: &[&str], work: &mut Workspace);

    /// Writes the statistics of `hypothesis` against `references`, which were prepared last.
    fn compare(
        &self,
        references: &[&str],
        hypothesis: &str,
        work: &mut Workspace,
        row: &mut [f64],
    ) -> Result<(), Failure>;

    /// The alignment behind a segment's statistics, for a metric that has one.
    fn align<'a>(
        &self,
        _references: &[&'a str],
        _hypothesis: &'a str,
        _work: &mut Workspace,
    ) -> Result<Option<Vec<Aligned<'a>>>, Failure> {
        Ok(None)
    }
}

/// A run of edits of one kind, with the text that it covers on each side.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Aligned<'a> {
    /// The kind of edit.
    pub edit: Edit,
    /// The reference's part, which is empty for insertions.
    pub reference: &'a str,
    /// The hypothesis's part, which is empty for deletions.
    pub hypothesis: &'a str,
}

/// One of the figures behind a score.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Detail {
    /// A count.
    Count(u64),
    /// Any other number.
    Number(f64),
    /// A figure for each n-gram order.
    List(Vec<Detail>),
}

impl Detail {
    pub(super) fn count(count: f64) -> Self {
        Self::Count(count as u64)
    }
}

/// Why a segment could not be measured.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Failure {
    /// The work was cancelled.
    Cancelled,
    /// One of its texts is beyond a limit.
    TooLong {
        /// Whose limit it is.
        metric: &'static str,
        /// What the length and the limit count.
        unit: &'static str,
        /// The text's length.
        length: usize,
        /// The greatest length allowed.
        limit: usize,
    },
}

impl Failure {
    pub(super) fn unless_within(
        metric: &'static str,
        unit: &'static str,
        length: usize,
        limit: usize,
    ) -> Result<(), Self> {
        if length <= limit {
            return Ok(());
        }
        Err(Self::TooLong {
            metric,
            unit,
            length,
            limit,
        })
    }
}

impl From<Cancelled> for Failure {
    fn from(_: Cancelled) -> Self {
        Self::Cancelled
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Cancelled => Cancelled.fmt(f),
            Self::TooLong {
                metric,
                unit,
                length,
                limit,
            } => write!(
                f,
                "a text has {length} {unit}, and the limit for {metric} is {limit}; \
                 split it into shorter segments"
            ),
        }
    }
}

impl std::error::Error for Failure {}

/// One thread's memory, which all metrics reuse from segment to segment.
#[derive(Default)]
pub struct Workspace {
    pub(super) progress: Progress,
    /// Texts on their way to the splitter.
    pub(super) lower: String,
    pub(super) rewritten: String,
    pub(super) splitter: Splitter,
    pub(super) words: Words,
    pub(super) characters: Characters,
    /// The tokens of each line of each reference, then of the hypothesis.
    pub(super) sentences: Vec<Vec<Range<usize>>>,
    pub(super) ngrams: Ngrams,
    pub(super) lcs: Lcs,
    pub(super) aligner: Aligner,
    pub(super) shifts: ShiftSearch,
}

impl Workspace {
    /// An empty workspace whose long computations stop when `progress` is cancelled.
    pub fn new(progress: &Progress) -> Self {
        Self {
            progress: progress.silent(),
            ..Self::default()
        }
    }
}

/// The signature's word for a setting.
pub(super) fn yes_or_no(setting: bool) -> &'static str {
    if setting { "yes" } else { "no" }
}

/// The signature's word for letter case.
pub(super) fn case(lowercased: bool) -> &'static str {
    if lowercased { "lc" } else { "mixed" }
}

/// Precision, recall and their harmonic mean. All are 0 without a match.
pub(super) fn overlap(matches: usize, hypothesis: usize, reference: usize) -> [f64; 3] {
    if matches == 0 {
        return [0.0; 3];
    }
    let precision = matches as f64 / hypothesis as f64;
    let recall = matches as f64 / reference as f64;
    [
        precision,
        recall,
        2.0 * precision * recall / (precision + recall),
    ]
}

/// The details of a mean F, from the sums of the segments' precision, recall and F.
pub(super) fn mean_overlap(sums: &[f64], segments: f64) -> Vec<(&'static str, Detail)> {
    vec![
        ("precision", Detail::Number(sums[0] / segments)),
        ("recall", Detail::Number(sums[1] / segments)),
    ]
}

/// The explanation of a mean F, from the same sums and what precision and recall are.
pub(super) fn explain_mean_overlap(sums: &[f64], segments: f64, [p, r]: [&str; 2]) -> Vec<String> {
    let [precision, recall, f] = [0, 1, 2].map(|index| sums[index] / segments);
    if segments == 1.0 {
        return vec![
            format!("P = {p} = {precision:.4}"),
            format!("R = {r} = {recall:.4}"),
            format!(
                "F = 2PR / (P + R) = 2 × {precision:.4} × {recall:.4} / ({precision:.4} + {recall:.4}) = {f:.4}"
            ),
        ];
    }
    vec![
        format!(
            "P = {p}; mean = {:.4} / {segments} = {precision:.4}",
            sums[0]
        ),
        format!("R = {r}; mean = {:.4} / {segments} = {recall:.4}", sums[1]),
        format!(
            "F = 2PR / (P + R) for each segment; mean = {:.4} / {segments} = {f:.4}",
            sums[2]
        ),
    ]
}

#[cfg(test)]
pub(super) fn statistics(metric: &dyn Metric, references: &[&str], hypothesis: &str) -> Vec<f64> {
    let (mut work, mut row) = (Workspace::default(), vec![0.0; metric.width()]);
    metric.prepare(references, &mut work);
    metric
        .compare(references, hypothesis, &mut work, &mut row)
        .unwrap();
    row
}
