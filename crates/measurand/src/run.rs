//! The settings that every task shares and that cannot change a metric's value.

use measurand_metrics::statistics::Resampling;
use serde::{Deserialize, Serialize};

use crate::progress::Progress;
use crate::require::Requirement;
use crate::{Error, Result, Rows, threads};

const MOST_RESAMPLES: usize = 1_000_000;
const MOST_THREADS: usize = 4096;

/// A paired test of two systems.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "clap", derive(clap::ValueEnum))]
#[serde(rename_all = "kebab-case")]
pub enum Test {
    /// Resample the items, the same ones for both systems
    Bootstrap,
    /// Swap the systems' outputs on random items
    Randomization,
}

/// How intervals are made, systems compared and results gated.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(
    feature = "clap",
    derive(clap::Args),
    command(next_help_heading = "Statistics")
)]
#[serde(default)]
pub struct Statistics {
    /// Give no intervals and run no tests
    #[cfg_attr(feature = "clap", arg(long))]
    pub no_intervals: bool,
    /// The confidence level of intervals and verdicts (default 0.95)
    #[cfg_attr(feature = "clap", arg(long, value_name = "LEVEL"))]
    pub confidence: Option<f64>,
    /// The number of resamples (default 1000)
    #[cfg_attr(feature = "clap", arg(long, value_name = "N"))]
    pub resamples: Option<usize>,
    /// The seed of the resampling (default 12345)
    #[cfg_attr(feature = "clap", arg(long, value_name = "N"))]
    pub seed: Option<u64>,
    /// The paired test (default McNemar's or DeLong's where one applies, else bootstrap)
    #[cfg_attr(feature = "clap", arg(long))]
    pub test: Option<Test>,
    /// The system that the others are compared with (default the first)
    #[cfg_attr(feature = "clap", arg(long, value_name = "NAME"))]
    pub compare_to: Option<String>,
    /// Fail unless this holds: 'f1>=0.8', 'bleu.difference>=-0.5' or 'wer:not-worse' (repeatable)
    #[cfg_attr(feature = "clap", arg(long, value_name = "CONDITION"))]
    pub require: Vec<String>,
}

impl Statistics {
    /// The resampling asked for, or none without intervals.
    pub(crate) fn resampling(&self) -> Result<Option<Resampling>> {
        let usual = Resampling::default();
        let confidence = self.confidence.unwrap_or(usual.confidence);
        let resamples = self.resamples.unwrap_or(usual.resamples);
        if !(0.5..1.0).contains(&confidence) {
            return Err(Error::input(format!(
                "--confidence is {confidence}; give a level from 0.5 up to 1, such as 0.95"
            )));
        }
        if self.no_intervals {
            return Ok(None);
        }
        // With fewer, the interval's ends lie beyond the extreme resamples.
        let fewest = (2.0 / (1.0 - confidence)).round() as usize;
        if !(fewest..=MOST_RESAMPLES).contains(&resamples) {
            return Err(Error::input(format!(
                "--resamples is {resamples}; a confidence of {confidence} needs at least {fewest}, \
                 and the limit is {MOST_RESAMPLES}"
            )));
        }
        Ok(Some(Resampling {
            confidence,
            resamples,
            seed: self.seed.unwrap_or(usual.seed),
        }))
    }

    pub(crate) fn requirements(&self) -> Result<Vec<Requirement>> {
        self.require.iter().map(|text| text.parse()).collect()
    }

    /// The index of the system that the others are compared with.
    pub(crate) fn baseline<S: AsRef<str>>(&self, systems: &[S]) -> Result<usize> {
        let Some(wanted) = &self.compare_to else {
            return Ok(0);
        };
        let names: Vec<&str> = systems.iter().map(AsRef::as_ref).collect();
        names.iter().position(|name| name == wanted).ok_or_else(|| {
            Error::input(format!(
                "--compare-to {wanted:?} is not a system; the systems are {}",
                names.join(", ")
            ))
        })
    }
}

/// One evaluation's statistics, by-products, threads and progress. The default suits most uses.
#[derive(Debug, Default)]
pub struct Run {
    /// How intervals are made, systems compared and results gated.
    pub statistics: Statistics,
    /// The systems' names, in place of those of their files or columns.
    pub names: Vec<String>,
    /// Whether each metric comes with its formula, worked on these data.
    pub explain: bool,
    /// Whether to gather the curves and examples that the HTML page shows.
    pub exhibits: bool,
    /// Whether the tally will be saved as a shard, which some settings cannot be.
    pub sharded: bool,
    /// Where each item's scores go.
    pub items: Option<Rows>,
    /// The number of threads, if not one a core.
    pub threads: Option<usize>,
    /// Shows progress and cancels the work.
    pub progress: Progress,
}

impl Run {
    /// A run that gives values alone.
    pub fn without_intervals() -> Self {
        let mut run = Self::default();
        run.statistics.no_intervals = true;
        run
    }

    /// Refuses bad settings, so that they fail before the work and not after it.
    pub fn check(&self) -> Result<()> {
        if let Some(threads) = self.threads.filter(|n| !(1..=MOST_THREADS).contains(n)) {
            return Err(Error::input(format!(
                "--threads is {threads}; give a number from 1 to {MOST_THREADS}"
            )));
        }
        self.statistics.resampling()?;
        self.statistics.requirements().map(drop)
    }

    /// Does `work` in this run's thread pool, where every parallel iterator must run.
    ///
    /// Entering the pool costs some microseconds, and nothing from inside it.
    pub fn install<T: Send>(&self, work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
        if rayon::current_thread_index().is_some() {
            return work();
        }
        self.check()?;
        threads::pool(self.threads)?.install(work)
    }

    /// The names of systems that their inputs call `found`: those of `--names`, and never one twice.
    ///
    /// A task calls this before its work too, since it refuses a bad `--names` or `--compare-to`.
    pub(crate) fn system_names(&self, found: &[String]) -> Result<Vec<String>> {
        if !self.names.is_empty() && self.names.len() != found.len() {
            return Err(Error::input(format!(
                "--names gives {} for {}: {}",
                crate::render::counted(self.names.len() as u64, "name"),
                crate::render::counted(found.len() as u64, "system"),
                found.join(", ")
            )));
        }
        let mut names: Vec<String> = Vec::new();
        for wanted in if self.names.is_empty() {
            found
        } else {
            &self.names
        } {
            let (mut name, mut copy) = (wanted.clone(), 1);
            while names.contains(&name) {
                copy += 1;
                name = format!("{wanted} ({copy})");
            }
            names.push(name);
        }
        self.statistics.baseline(&names)?;
        Ok(names)
    }
}
