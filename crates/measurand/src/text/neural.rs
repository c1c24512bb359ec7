//! The metric that needs a model. The model is loaded on first use and is no part of a saved state.

use std::sync::Arc;

use measurand_metrics::text::Batch;
use serde::{Deserialize, Serialize};

use super::bertscore::Scorer;
use super::options::TextOptions;
use crate::report::Scores;
use crate::report::exhibits::Segment;
use crate::state::check_same_settings;
use crate::{Result, Run};

/// One hypothesis's BERTScore.
pub(super) struct Measure {
    /// Precision, recall and F.
    pub scores: [f64; 3],
    /// The index of the reference with the greatest F.
    pub reference: usize,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Neural {
    /// The signature's fields for the model, once it has been loaded.
    pub settings: Option<String>,
    #[serde(skip)]
    scorer: Option<Arc<Scorer>>,
}

impl Neural {
    /// Loads the model, unless it is loaded, and sets `settings`.
    pub(super) fn load(&mut self, options: &TextOptions, run: &Run) -> Result<()> {
        if self.scorer.is_some() {
            return Ok(());
        }
        let scorer = Scorer::load(options, run)?;
        // A tally that was read back must not go on with a model that has changed since.
        let settings = self
            .settings
            .get_or_insert_with(|| scorer.signature.clone());
        check_same_settings(settings, &scorer.signature)?;
        self.scorer = Some(Arc::new(scorer));
        Ok(())
    }

    /// A measure for each segment and, within it, each system. It follows `load`.
    pub(super) fn measure(&self, batch: &Batch, run: &Run) -> Result<Vec<Measure>> {
        let scorer = self.scorer.as_ref().expect("the model is loaded first");
        run.install(|| scorer.measure(batch, run))
    }

    /// Adds the similarities of its tokens to an example, if the model is loaded.
    pub(super) fn illustrate(
        &self,
        example: &mut Segment,
        options: &TextOptions,
        run: &Run,
    ) -> Result<()> {
        if let Some(scorer) = &self.scorer {
            example.similarities = run.install(|| scorer.similarities(example, options, run))?;
        }
        Ok(())
    }

    /// Begins each system's explanation with its first segment, token by token, if the model is loaded.
    pub(super) fn explain(&self, systems: &mut [Scores], run: &Run) -> Result<()> {
        for (index, system) in systems.iter_mut().enumerate() {
            let (Some(scorer), Some(metric)) = (&self.scorer, system.metrics.get_mut("bertscore"))
            else {
                continue;
            };
            let lines = run.install(|| scorer.worked_example(index, run))?;
            if system.count == 1 && !lines.is_empty() {
                metric.explanation = lines;
            } else {
                let lines = lines.iter().map(|line| format!("first segment: {line}"));
                metric.explanation.splice(..0, lines);
            }
        }
        Ok(())
    }
}
