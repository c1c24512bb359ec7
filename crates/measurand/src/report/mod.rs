//! The result of an evaluation, in one shape for every task.

pub(crate) mod comparison;
pub mod exhibits;
mod metric;
mod scores;

use measurand_metrics::statistics::Resampling;
use serde::{Deserialize, Serialize};

pub use comparison::{Comparison, Verdict};
pub use metric::Metric;
pub use scores::{Confusion, Metrics, Scores, Summary};

pub use crate::require::Outcome;
use crate::{Error, Result, Run};

const SCHEMA: u32 = 1;

/// What was evaluated.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Task {
    /// Labels or scores against true labels.
    Classify,
    /// Generated text against references.
    Text,
    /// A language model on text.
    Perplexity,
}

/// Something that a reader of the numbers should know.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Note {
    /// A fixed name for programs, such as `no-better-than-majority`.
    pub code: String,
    /// The note in words.
    pub message: String,
}

impl Note {
    pub(crate) fn new(code: &str, message: impl Into<String>) -> Self {
        Self {
            code: code.to_owned(),
            message: message.into(),
        }
    }
}

/// Every system's scores, how they differ, and notes. It prints as the terminal's table.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Report {
    /// The version of this shape.
    pub schema: u32,
    /// The version of Measurand that made the report.
    pub version: String,
    /// What was evaluated.
    pub task: Task,
    /// What the counts count, in the singular: `row`, `segment`, `sentence` or `document`.
    pub item: String,
    /// Which columns were read as what, a phrase each.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub inputs: Vec<String>,
    /// The settings behind intervals and tests, if there are any.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub resampling: Option<Resampling>,
    /// The systems, in the order given.
    pub systems: Vec<Scores>,
    /// Each other system against the baseline, on each metric.
    pub comparisons: Vec<Comparison>,
    /// What a reader of the numbers should know.
    pub notes: Vec<Note>,
    /// Whether each `--require` holds, for each system.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub requirements: Vec<Outcome>,
    /// The curves and examples of the HTML page, which the JSON leaves out.
    #[serde(skip)]
    pub exhibits: exhibits::Exhibits,
}

impl Report {
    /// Completes a task's results with group summaries, adjusted p-values, verdicts and requirements.
    ///
    /// The task then fills in `inputs`, `notes` and `exhibits`.
    pub(crate) fn new(
        task: Task,
        item: &str,
        mut systems: Vec<Scores>,
        mut comparisons: Vec<Comparison>,
        run: &Run,
    ) -> Result<Self> {
        let resampling = run.statistics.resampling()?;
        systems.iter_mut().for_each(Scores::summarise_groups);
        if let Some(resampling) = resampling {
            comparison::judge(&mut comparisons, resampling.confidence);
        }
        let names: Vec<&str> = systems.iter().map(|system| &*system.name).collect();
        let baseline = run.statistics.baseline(&names)?;
        let requirements = (run.statistics.requirements()?.iter())
            .flat_map(|requirement| requirement.check(&systems, baseline, &comparisons))
            .collect();
        Ok(Self {
            schema: SCHEMA,
            version: crate::VERSION.to_owned(),
            task,
            item: item.to_owned(),
            inputs: Vec::new(),
            resampling,
            systems,
            comparisons,
            notes: Vec::new(),
            requirements,
            exhibits: exhibits::Exhibits::default(),
        })
    }

    /// Reads a report that this or an earlier version wrote as JSON.
    pub fn from_json(json: &str) -> Result<Self> {
        let report: Self = serde_json::from_str(json)
            .map_err(|error| Error::input(error).context("not a Measurand report"))?;
        if report.schema > SCHEMA {
            return Err(Error::input(format!(
                "the report has schema {}, and this version reads up to {SCHEMA}",
                report.schema
            )));
        }
        Ok(report)
    }

    /// The system called `name`.
    pub fn system(&self, name: &str) -> Result<&Scores> {
        scores::named(&self.systems, name, "system")
    }

    /// The metric called `name`, of a report on one system. For several, see [`Report::system`].
    pub fn metric(&self, name: &str) -> Result<&Metric> {
        match self.systems.as_slice() {
            [system] => system.metric(name),
            systems => Err(Error::input(format!(
                "the report has several systems, so choose one of {}",
                scores::list_names(systems)
            ))),
        }
    }

    /// That metric's value. An undefined one is an error that gives the reason.
    pub fn value(&self, name: &str) -> Result<f64> {
        self.metric(name)?.defined_value(name)
    }

    /// How the system called `system` differs from the baseline on `metric`.
    pub fn comparison(&self, system: &str, metric: &str) -> Result<&Comparison> {
        self.system(system)?.value(metric)?;
        comparison::find(&self.comparisons, system, metric).ok_or_else(|| {
            Error::input(format!(
                "{system} is not compared with a baseline on {metric}"
            ))
        })
    }

    /// Whether every requirement holds.
    pub fn passed(&self) -> bool {
        self.requirements.iter().all(|outcome| outcome.holds)
    }
}
