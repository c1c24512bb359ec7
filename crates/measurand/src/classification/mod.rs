//! Classification: labels, scores, sets of labels and spans against the truth.
//!
//! For labels in memory, call [`classify`]. For anything more, feed a [`Classification`]:
//!
//! ```
//! use measurand::classification::{Classification, Data, Options, System};
//! use measurand::{Run, Tally};
//!
//! let options = Options { positive: Some("fraud".into()), ..Options::default() };
//! let (mut tally, run) = (Classification::new(options)?, Run::default());
//! tally.update(&Data::new(&["fraud", "ok"], [System::scoring(&[0.9, 0.4])]), &run)?;
//! tally.update(&Data::new(&["fraud", "ok"], [System::scoring(&[0.3, 0.1])]), &run)?;
//! assert_eq!(tally.report(&run)?.value("roc_auc")?, 0.75);
//! # Ok::<(), measurand::Error>(())
//! ```

mod classes;
mod count;
mod counts;
mod data;
mod decision;
#[cfg(feature = "files")]
mod files;
mod items;
mod notes;
mod options;
mod report;
mod score;
#[cfg(test)]
mod tests;

use measurand_input::Column;
pub use measurand_metrics::classification::spans::TagScheme;
pub use measurand_metrics::classification::threshold::Goal;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::report::{Note, Report, Task};
use crate::state::{check_same_settings, merge_system_names};
use crate::{Error, Result, Rows, Run, Tally};
use count::{Counted, Shape};
pub use counts::Counts;
pub use data::{Answers, Data, Matrix, System};
#[cfg(feature = "files")]
pub use files::ClassificationFiles;
pub use options::{LabelCase, Missing, Options};
use score::Scoring;

/// The rows that one thread counts at a time. It is fixed, so that threads cannot change a sum.
const PIECE_OF_LABELS: usize = 1 << 19;
/// The numbers that one thread reads at a time, which stay in its cache.
const PIECE_OF_NUMBERS: usize = 1 << 15;

/// Scores predicted labels, which may be integers, booleans or strings, against true ones.
///
/// ```
/// let report = measurand::classify(&[1, 1, 0, 1], &[1, 0, 0, 1])?;
/// assert_eq!(report.value("f1")?, 0.8);
///
/// let report = measurand::classify(&["cat", "dog", "dog"], &["cat", "cat", "dog"])?;
/// assert_eq!(report.systems[0].class("dog")?.value("recall")?, 0.5);
/// # Ok::<(), measurand::Error>(())
/// ```
pub fn classify<'a>(
    truth: impl Into<Column<'a>>,
    predictions: impl Into<Column<'a>>,
) -> Result<Report> {
    let (mut tally, run) = (Classification::new(Options::default())?, Run::default());
    tally.update(
        &Data::new(truth.into(), [System::predicting(predictions.into())]),
        &run,
    )?;
    tally.report(&run)
}

/// A running tally of classified rows, for all systems jointly.
///
/// Labels take memory for each distinct combination seen. Scores are kept, since ranking needs them all.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Classification {
    options: Options,
    systems: Vec<String>,
    counted: Option<Counted>,
    /// Each system's threshold, if it was chosen on other data.
    thresholds: Vec<f64>,
    inputs: Vec<String>,
    notes: Vec<Note>,
}

impl Classification {
    /// A tally of no rows, unless the options contradict each other.
    pub fn new(options: Options) -> Result<Self> {
        Ok(Self {
            options: options.checked()?,
            ..Self::default()
        })
    }

    /// The options that it was made with.
    pub fn options(&self) -> &Options {
        &self.options
    }

    /// Whether no row has been added.
    pub fn is_empty(&self) -> bool {
        self.counted.is_none()
    }

    /// This tally with [`Options::logits`] set, for a caller that learns of it from the first batch.
    pub fn with_logits(&self) -> Result<Self> {
        let mut options = self.options.clone();
        if !options.logits && (!self.is_empty() || !self.thresholds.is_empty()) {
            return Err(Error::input(
                "these scores are logits, and the earlier ones were not",
            ));
        }
        options.logits = true;
        Ok(Self {
            options: options.checked()?,
            ..self.clone()
        })
    }

    /// Adds rows, which must have the same columns as earlier ones. A row that is refused adds none.
    ///
    /// [`Run::items`] is filled by [`Tally::report`], from the rows that were added with it set.
    pub fn update(&mut self, data: &Data, run: &Run) -> Result<()> {
        let (rows, shape) = (data.rows()?, Shape::of(data, &self.options)?);
        if rows == 0 {
            return Ok(());
        }
        let numbers = shape.systems * shape.score_width
            + usize::from(shape.has_weights || shape.has_frequencies);
        let piece = PIECE_OF_NUMBERS
            .checked_div(numbers)
            .map_or(PIECE_OF_LABELS, |rows| rows.max(256));
        let read = |start: usize| {
            run.progress.check()?;
            count::read(
                data,
                start..rows.min(start + piece),
                &shape,
                &self.options,
                run.items.is_some(),
            )
        };
        let counted = if let Some(all) = count::integers::count(data, &shape, &self.options, run)? {
            all
        } else if rows <= piece {
            read(0)?
        } else {
            run.install(|| {
                let mut all = Counted::new(shape.clone());
                let starts: Vec<usize> = (0..rows).step_by(piece).collect();
                for wave in starts.chunks(16 * rayon::current_num_threads()) {
                    // The first error is that of the first row, whichever thread met it.
                    let pieces: Vec<Result<Counted>> =
                        wave.par_iter().map(|&start| read(start)).collect();
                    pieces
                        .into_iter()
                        .try_for_each(|piece| all.merge(piece?, &self.options))?;
                }
                Ok(all)
            })?
        };
        let name = |(system, number): (&System, usize)| match &*system.name {
            "" => format!("system {number}"),
            name => name.to_owned(),
        };
        self.add(data.systems.iter().zip(1..).map(name).collect(), counted)
    }

    fn add(&mut self, systems: Vec<String>, later: Counted) -> Result<()> {
        let Some(counted) = &mut self.counted else {
            later.check_labels(&self.options)?;
            (self.systems, self.counted) = (systems, Some(later));
            return Ok(());
        };
        let mut names = self.systems.clone();
        merge_system_names(&mut names, &systems)?;
        counted.merge(later, &self.options)?;
        self.systems = names;
        Ok(())
    }

    /// Has each system use the threshold that best meets [`Options::choose_threshold`] on `validation`.
    pub fn choose_on(&mut self, validation: &Self, run: &Run) -> Result<()> {
        let goal = self
            .options
            .choose_threshold
            .ok_or_else(|| Error::input("--choose-on needs a goal from --choose-threshold"))?;
        let choose = |scoring: Scoring| Ok(scoring.choose(goal));
        let chosen = validation
            .with_scores("--choose-on", run, choose)
            .map_err(|error| error.context("the validation data"))?;
        let unmet = || Error::input(format!("no threshold meets {goal} on the validation data"));
        self.thresholds = chosen
            .into_iter()
            .collect::<Option<_>>()
            .ok_or_else(unmet)?;
        Ok(())
    }

    /// Writes each point of the ROC, precision-recall and calibration curves, for each system and class.
    pub fn write_curves(&self, to: &Rows, run: &Run) -> Result<()> {
        self.with_scores("--curves", run, |scoring| {
            scoring.write_curves(&run.system_names(&self.systems)?, to, run)
        })
    }

    fn with_scores<T: Send>(
        &self,
        flag: &str,
        run: &Run,
        work: impl FnOnce(Scoring) -> Result<T> + Send,
    ) -> Result<T> {
        run.install(|| {
            let (counted, _, classes) = self.classes()?;
            let scoring = Scoring::new(counted, &classes, &self.options);
            work(scoring.ok_or_else(|| {
                Error::input(format!(
                    "{flag} needs scores, from --score or --class-scores"
                ))
            })?)
        })
    }

    fn settings(&self) -> Vec<String> {
        let mut settings = self.options.settings();
        settings.extend(
            (!self.thresholds.is_empty())
                .then(|| format!("chosen-elsewhere:{:?}", self.thresholds)),
        );
        settings
    }
}

impl Tally for Classification {
    const TASK: Task = Task::Classify;

    fn merge(&mut self, other: Self) -> Result<()> {
        let settings = |tally: &Self| {
            ["classify".to_owned()]
                .into_iter()
                .chain(tally.settings())
                .collect::<Vec<_>>()
                .join("|")
        };
        check_same_settings(&settings(self), &settings(&other))?;
        if let Some(counted) = other.counted {
            self.add(other.systems, counted)?;
        }
        self.inputs.retain(|input| other.inputs.contains(input));
        self.notes.extend(other.notes);
        Ok(())
    }

    fn report(&self, run: &Run) -> Result<Report> {
        let thresholds = self.thresholds.len();
        if thresholds > 0 && self.counted.is_some() && thresholds != self.systems.len() {
            return Err(Error::input(format!(
                "the validation data and the scored data have {thresholds} and {} systems",
                self.systems.len()
            )));
        }
        if self
            .counted
            .as_ref()
            .is_some_and(|counted| counted.shape.score_width > 0)
        {
            return run.install(|| self.build_report(run));
        }
        run.check()?;
        self.build_report(run)
    }

    fn is_valid(&self) -> bool {
        self.options.clone().checked().is_ok()
            && self.counted.as_ref().is_none_or(|counted| {
                counted.shape.systems == self.systems.len()
                    && !self.systems.is_empty()
                    && counted.is_valid(&self.options)
            })
    }
}
