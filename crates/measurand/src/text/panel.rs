//! The chosen metrics side by side: where each one's statistics stand in a row, and what they give.

use measurand_metrics::statistics::wilson;
use measurand_metrics::text::{self, Batch, BertScore, Failure, Formula, Normalization, Tokenizer};
use rayon::prelude::*;

use super::neural::Neural;
use super::options::TextOptions;
use super::registry;
use super::segments::{EmptyList, Segments};
use crate::definition::Definition;
use crate::ledger::Formulas;
use crate::progress::Cancelled;
use crate::report::{Metric, Metrics};
use crate::{Error, Result, Run, VERSION};

enum Source {
    Lexical(Box<dyn text::Metric>),
    Neural(BertScore),
}

/// One of the chosen metrics.
pub(super) struct Member {
    pub name: &'static str,
    /// Where its statistics start in a system's row.
    column: usize,
    source: Source,
}

impl Member {
    pub(super) fn formula(&self) -> &dyn Formula {
        match &self.source {
            Source::Lexical(metric) => &**metric,
            Source::Neural(formula) => formula,
        }
    }

    pub(super) fn lexical(&self) -> Option<&dyn text::Metric> {
        match &self.source {
            Source::Lexical(metric) => Some(&**metric),
            Source::Neural(_) => None,
        }
    }

    /// Its part of a system's row.
    pub(super) fn part<'r>(&self, row: &'r [f64]) -> &'r [f64] {
        &row[self.column..][..self.formula().width()]
    }

    /// Its scores' definitions, each with the index that its formula knows it by.
    pub(super) fn outputs(&self) -> impl Iterator<Item = (usize, &'static Definition)> {
        self.formula().definitions().iter().enumerate()
    }
}

/// What is known of each segment and, within it, each system.
pub(super) struct Measures {
    pub rows: Vec<f64>,
    /// The index of BERTScore's best reference, if that is among the metrics.
    pub best_references: Vec<usize>,
}

pub(super) struct Panel {
    /// At least one.
    pub members: Vec<Member>,
    pub normalization: Normalization,
    /// The number of statistics of one system.
    pub width: usize,
}

impl Panel {
    /// Checks the options, and lays out the metrics that they choose.
    pub(super) fn new(
        options: &TextOptions,
        tokenizer: Tokenizer,
        neural: &Neural,
    ) -> Result<Self> {
        let (mut members, mut width) = (Vec::new(), 0);
        for metric in registry::chosen(options)? {
            let source = match metric.build {
                Some(build) => Source::Lexical(build(options, tokenizer)?),
                None => Source::Neural(BertScore {
                    settings: neural.settings.clone().unwrap_or_default(),
                }),
            };
            let member = Member {
                name: metric.name,
                column: width,
                source,
            };
            width += member.formula().width();
            members.push(member);
        }
        Ok(Self {
            members,
            normalization: options.normalization(),
            width,
        })
    }

    /// BERTScore alone, with these fields for its signature.
    #[cfg(feature = "neural")]
    pub(super) fn of_bertscore(settings: &str) -> Self {
        let formula = BertScore {
            settings: settings.into(),
        };
        Self {
            width: formula.width(),
            members: vec![Member {
                name: "bertscore",
                column: 0,
                source: Source::Neural(formula),
            }],
            normalization: Normalization::default(),
        }
    }

    pub(super) fn member(&self, name: &str) -> Option<&Member> {
        self.members.iter().find(|member| member.name == name)
    }

    /// The member that needs a model, if there is one.
    pub(super) fn neural(&self) -> Option<&Member> {
        self.members
            .iter()
            .find(|member| member.lexical().is_none())
    }

    /// Only SQuAD's metrics define a score against no reference.
    pub(super) fn empty_list(&self) -> EmptyList {
        let is_squad = |member: &Member| matches!(member.name, "exact_match" | "token_f1");
        if self.members.iter().all(is_squad) {
            EmptyList::NoAnswer
        } else {
            EmptyList::Refused
        }
    }

    /// Every setting that shards must share.
    pub(super) fn settings(&self) -> String {
        let settings = |member: &Member| format!("{} {}", member.name, self.signature(member));
        self.members
            .iter()
            .map(settings)
            .collect::<Vec<_>>()
            .join(", ")
    }

    fn signature(&self, member: &Member) -> String {
        member.formula().signature(self.normalization.lowercase) + &self.normalization.signature()
    }

    /// A row for each segment and, within it, each system. `batch` holds the texts of `segments`.
    pub(super) fn measure(
        &self,
        batch: &Batch,
        segments: &Segments,
        neural: &Neural,
        run: &Run,
    ) -> Result<Measures> {
        if self.normalization == Normalization::default() {
            return self.measure_normalized(batch, segments, neural, run);
        }
        let normalize = |text: &&str| self.normalization.apply(text);
        let texts: Vec<String> = if text::is_quick(batch) {
            batch.texts().iter().map(normalize).collect()
        } else {
            run.install(|| Ok(batch.texts().par_iter().map(normalize).collect()))?
        };
        self.measure_normalized(&batch.with_texts(&texts), segments, neural, run)
    }

    fn measure_normalized(
        &self,
        batch: &Batch,
        segments: &Segments,
        neural: &Neural,
        run: &Run,
    ) -> Result<Measures> {
        let mut rows = vec![0.0; batch.len() * batch.systems() * self.width];
        let lexical = self
            .members
            .iter()
            .filter_map(|member| Some((member.column, member.lexical()?)));
        let lexical: Vec<_> = lexical.collect();
        let measure = |rows: &mut [f64]| {
            let measured = text::measure(&lexical, batch, rows, &run.progress);
            measured.map_err(|(row, failure)| match failure {
                Failure::Cancelled => failure.into(),
                Failure::TooLong { .. } => {
                    Error::from(failure).context(place_of_longest(batch, segments, row))
                }
            })
        };
        if text::is_quick(batch) {
            measure(&mut rows)
        } else {
            run.install(|| measure(&mut rows))
        }?;
        let mut best_references = Vec::new();
        if let Some(member) = self.neural() {
            for (row, measure) in rows
                .chunks_exact_mut(self.width)
                .zip(neural.measure(batch, run)?)
            {
                best_references.push(measure.reference);
                let statistics = BertScore::row(measure.scores);
                row[member.column..][..statistics.len()].copy_from_slice(&statistics);
            }
        }
        Ok(Measures {
            rows,
            best_references,
        })
    }
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::Cancelled => Cancelled.into(),
            Failure::TooLong { .. } => Self::input(failure),
        }
    }
}

/// The place of a segment's longest text, which is the one to blame for passing a limit.
fn place_of_longest(batch: &Batch, segments: &Segments, row: usize) -> String {
    let columns = segments.references.iter().cycle();
    let reference = batch
        .references(row)
        .iter()
        .map(|text| text.len())
        .zip(columns);
    let hypotheses = batch.hypotheses(row).iter().zip(&segments.systems);
    let hypotheses = hypotheses.map(|(text, (_, column))| (text.len(), column));
    let longest = reference
        .chain(hypotheses)
        .max_by_key(|&(length, _)| length);
    longest
        .map(|(_, column)| column.place(row))
        .unwrap_or_default()
}

/// A panel, with the facts about the whole corpus that its metrics' descriptions need.
pub(super) struct Described<'a> {
    pub panel: &'a Panel,
    /// The signature's `nrefs`.
    pub references: String,
    /// The confidence level, if intervals are wanted and the segments are independent.
    pub independent: Option<f64>,
}

impl Formulas for Described<'_> {
    fn names(&self) -> Vec<&str> {
        let outputs = self.panel.members.iter().flat_map(Member::outputs);
        outputs.map(|(_, definition)| definition.name).collect()
    }

    fn values(&self, sum: &[f64], values: &mut [f64]) {
        let scores = self.panel.members.iter().flat_map(|member| {
            member
                .outputs()
                .map(|(output, _)| member.formula().score(output, member.part(sum)))
        });
        values
            .iter_mut()
            .zip(scores)
            .for_each(|(value, score)| *value = score);
    }

    fn describe(&self, _: usize, sum: &[f64], explain: bool) -> Metrics {
        let mut metrics = Metrics::default();
        for member in &self.panel.members {
            let (formula, sum) = (member.formula(), member.part(sum));
            let signature = format!(
                "nrefs:{}|{}|measurand:{VERSION}",
                self.references,
                self.panel.signature(member)
            );
            for (output, definition) in member.outputs() {
                let mut metric =
                    Metric::new(formula.score(output, sum), "the references are empty");
                metric.signature = Some(signature.clone());
                for (name, detail) in formula.details(output, sum) {
                    metric
                        .details
                        .insert(name.to_owned(), serde_json::json!(detail));
                }
                if explain && metric.value.is_some() {
                    metric.explanation = formula.explain(output, sum);
                }
                if let Some((confidence, [successes, trials])) =
                    self.independent.zip(formula.proportion(sum))
                {
                    metric.set_interval(
                        "wilson",
                        Ok::<_, &str>(wilson(successes, trials, confidence)),
                    );
                }
                metrics.insert(definition.name.to_owned(), metric);
            }
        }
        metrics
    }
}
