//! The accumulator, which is also the saved state.

use measurand_metrics::perplexity::Logit;
use serde::{Deserialize, Serialize};

use super::document::{Origin, Texts};
use super::logits::Logits;
use super::logprobs::LogProbabilities;
use super::model::{LanguageModel, names_a_file};
use super::options::{PerplexityOptions, refuse};
use super::panel::Panel;
use super::totals::Totals;
use crate::report::{Note, Task};
use crate::{Error, Report, Result, Run, Tally};

/// Perplexity over any number of batches: of texts, of log-probabilities or of logits.
///
/// An update that fails or is cancelled leaves the tally as it was. A saved tally holds no model:
/// it can be merged and reported as it is, and loads the models of its options if it is updated.
///
/// ```
/// use measurand::perplexity::{LogProbabilities, Perplexity};
/// use measurand::{Run, Tally};
///
/// let run = Run::default();
/// let mut tally = Perplexity::default();
/// tally.update_logprobs(&LogProbabilities::new(&[0.5_f64.ln()]), &run)?;
/// tally.update_logprobs(&LogProbabilities::new(&[0.125_f64.ln()]), &run)?;
/// assert!((tally.report(&run)?.value("perplexity")? - 4.0).abs() < 1e-12);
/// # Ok::<(), measurand::Error>(())
/// ```
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Perplexity {
    pub(super) options: PerplexityOptions,
    /// Absent until the first update, which settles the systems.
    pub(super) totals: Option<Totals>,
    /// What the reader of the files had to say.
    pub(super) notes: Vec<Note>,
    #[serde(skip)]
    pub(super) inputs: Vec<String>,
    #[serde(skip)]
    panel: Option<Panel>,
}

impl Perplexity {
    /// An empty tally. The models that `options` names are loaded by the first update.
    pub fn new(options: PerplexityOptions) -> Result<Self> {
        let tally = Self {
            options,
            ..Self::default()
        };
        tally.options.check(&tally.transformers())?;
        Ok(tally)
    }

    /// An empty tally that scores with `models`, which are loaded already.
    pub fn with_models(options: PerplexityOptions, models: Vec<LanguageModel>) -> Result<Self> {
        let mut tally = Self {
            options,
            ..Self::default()
        };
        tally.set_models(models)?;
        Ok(tally)
    }

    /// Scores with `models` from now on, in place of loading those of the options.
    pub fn set_models(&mut self, models: Vec<LanguageModel>) -> Result<()> {
        if models.is_empty() {
            return Err(no_model());
        }
        self.options.check(&Vec::from_iter(
            models.iter().map(LanguageModel::is_transformer),
        ))?;
        self.panel = Some(Panel::new(models, &self.options)?);
        Ok(())
    }

    /// Loads any models of the options now, and not at the next update, so that clones share them.
    pub fn load_models(&mut self, run: &Run) -> Result<()> {
        if self.has_models() {
            self.panel(run)?;
        }
        Ok(())
    }

    /// Whether it scores texts, and not log-probabilities or logits.
    pub fn has_models(&self) -> bool {
        !self.transformers().is_empty()
    }

    /// The options that it was made with.
    pub fn options(&self) -> &PerplexityOptions {
        &self.options
    }

    /// Scores `texts` with the models.
    pub fn update(&mut self, texts: &Texts, run: &Run) -> Result<()> {
        let documents = texts.documents(&self.last_origin())?;
        run.install(|| {
            let panel = self.panel(run)?;
            let bytes = documents
                .iter()
                .map(|document| document.text.len() as u64)
                .sum();
            self.add(panel.totals(texts.reading())?, run, |totals, options| {
                panel.start(Some(bytes), run);
                panel.score(&documents, totals, options.tokens, run)
            })
        })
    }

    /// Adds documents whose tokens have been scored already.
    pub fn update_logprobs(&mut self, saved: &LogProbabilities, run: &Run) -> Result<()> {
        self.check_no_model("log-probabilities")?;
        let names = saved.systems.iter().map(|(name, _)| name.clone()).collect();
        let (last, totals) = (
            self.last_origin(),
            LogProbabilities::totals(names, &self.options),
        );
        run.install(|| {
            self.add(totals, run, |totals, options| {
                saved.score(&last, totals, options, run)
            })
        })
    }

    /// Adds sequences by their logits, which are not copied.
    ///
    /// ```
    /// use measurand::perplexity::{Keys, Logits, Perplexity};
    /// use measurand::{Run, Tally};
    ///
    /// let (mut tally, run) = (Perplexity::default(), Run::default());
    /// let logits = Logits {
    ///     values: &[0.0_f32; 3 * 50],
    ///     classes: 50,
    ///     targets: &[7, 21, -100],
    ///     length: 3,
    ///     shift: true,
    ///     ignore: Some(-100),
    ///     keys: Keys::default(),
    /// };
    /// tally.update_logits(&logits, &run)?;
    /// assert!((tally.report(&run)?.value("perplexity")? - 50.0).abs() < 1e-12);
    /// # Ok::<(), measurand::Error>(())
    /// ```
    pub fn update_logits<T: Logit>(&mut self, logits: &Logits<T>, run: &Run) -> Result<()> {
        self.check_no_model("logits")?;
        refuse(
            [self.options.log_base.map(|_| "--log-base")],
            "only to --logprobs",
        )?;
        let last = self.last_origin();
        run.install(|| {
            self.add(logits.totals(), run, |totals, options| {
                logits.score(&last, totals, options.tokens, run)
            })
        })
    }

    /// Has `score` fill `totals`, which are empty, and adds them if it succeeds.
    pub(super) fn add(
        &mut self,
        mut totals: Totals,
        run: &Run,
        score: impl FnOnce(&mut Totals, &PerplexityOptions) -> Result<()>,
    ) -> Result<()> {
        run.system_names(totals.names())?;
        if let Some(earlier) = &self.totals {
            earlier.check_same_settings(&totals)?;
        }
        score(&mut totals, &self.options)?;
        self.merge_totals(totals)
    }

    fn merge_totals(&mut self, totals: Totals) -> Result<()> {
        match &mut self.totals {
            Some(earlier) => earlier.merge(totals)?,
            none => *none = Some(totals),
        }
        Ok(())
    }

    pub(super) fn check_no_model(&self, given: &str) -> Result<()> {
        if self.has_models() {
            return Err(Error::input(format!(
                "{given} need no model; leave out --model and --train"
            )));
        }
        Ok(())
    }

    fn last_origin(&self) -> Origin<'static> {
        Origin {
            unit: "document",
            number: self.totals.as_ref().map_or(0, Totals::documents),
            ..Origin::default()
        }
    }

    fn panel(&mut self, run: &Run) -> Result<Panel> {
        self.panel_or_load(|options| {
            let load = |name: &String| LanguageModel::load(name, options, run);
            let trained = options
                .train
                .iter()
                .map(|path| LanguageModel::train_on_file(path, &options.ngram, run));
            options.model.iter().map(load).chain(trained).collect()
        })
    }

    /// The models, from `load` if the tally has none yet.
    pub(super) fn panel_or_load(
        &mut self,
        load: impl FnOnce(&PerplexityOptions) -> Result<Vec<LanguageModel>>,
    ) -> Result<Panel> {
        if self.panel.is_none() {
            self.set_models(load(&self.options)?)?;
        }
        self.panel.clone().ok_or_else(no_model)
    }

    /// Which of the models are transformers, as is known before they are loaded.
    pub(super) fn transformers(&self) -> Vec<bool> {
        let named = self.options.model.iter().map(|name| !names_a_file(name));
        match &self.panel {
            Some(panel) => panel
                .models
                .iter()
                .map(LanguageModel::is_transformer)
                .collect(),
            None => named
                .chain(self.options.train.as_ref().map(|_| false))
                .collect(),
        }
    }
}

pub(super) fn no_model() -> Error {
    Error::input("nothing to score with: give --model, --train or --logprobs")
}

impl Tally for Perplexity {
    const TASK: Task = Task::Perplexity;

    fn merge(&mut self, other: Self) -> Result<()> {
        if let Some(totals) = other.totals {
            self.merge_totals(totals)?;
        }
        self.notes.extend(other.notes);
        self.notes.dedup();
        self.inputs.clear();
        Ok(())
    }

    fn report(&self, run: &Run) -> Result<Report> {
        let totals = self
            .totals
            .as_ref()
            .ok_or_else(|| Error::input("there is no token to score"))?;
        let mut report = totals.report(run)?;
        report.inputs.clone_from(&self.inputs);
        report.notes.extend_from_slice(&self.notes);
        Ok(report)
    }

    fn is_valid(&self) -> bool {
        self.totals.as_ref().is_none_or(Totals::is_valid)
    }
}
