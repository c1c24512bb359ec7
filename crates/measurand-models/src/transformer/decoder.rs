//! Log-probabilities of next tokens, under one language model or several.

use std::fmt;
use std::path::PathBuf;

use measurand_metrics::progress::Progress;

use super::Config;
use super::batch::{self, Batch};
use super::load::{Loaded, load};
use crate::backend::cpu::Cpu;
use crate::backend::{Backend, Compute, Head};
use crate::{Error, ModelFiles, Result};

/// A causal language model such as GPT-2.
pub struct Decoder {
    config: Config,
    device: Cpu,
    loaded: Loaded<Cpu>,
}

/// Tokens that a model reads together, and those that it is asked to predict from them.
#[derive(Clone, Copy, Debug)]
pub struct Window<'a> {
    /// What the model reads.
    pub tokens: &'a [u32],
    /// The token that follows each of the last `targets.len()` of `tokens`.
    pub targets: &'a [u32],
}

/// One model's results for each target, with the windows end to end.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Scores {
    /// The target's log-probability, in nats.
    pub log_probs: Vec<f64>,
    /// KL(first model ‖ this one), in nats. Empty for the first model.
    pub kl_divergences: Vec<f64>,
    /// Whether this model's likeliest token is the first one's. Empty for the first model.
    pub top1_agreements: Vec<bool>,
}

impl Decoder {
    /// Loads the model.
    pub fn load(files: &dyn ModelFiles, compute: Compute, progress: &Progress) -> Result<Self> {
        let config = Config::read(files)?;
        config.require_decoder()?;
        let device = Cpu::new(compute)?;
        let loaded = load(&device.session(progress), files, &config, config.layers())?;
        Ok(Self {
            config,
            device,
            loaded,
        })
    }

    /// The model's config.
    pub fn config(&self) -> &Config {
        &self.config
    }

    /// The device and arithmetic that really run.
    pub fn compute(&self) -> Compute {
        self.device.compute()
    }

    /// The files from which the weights were read.
    pub fn weight_files(&self) -> &[PathBuf] {
        &self.loaded.files
    }

    /// Each target's log-probability in nats. `progress` advances by the windows' tokens.
    ///
    /// A window's result does not depend on the others, nor on the number of threads.
    pub fn score(&self, windows: &[Window<'_>], progress: &Progress) -> Result<Vec<f64>> {
        Ok(Self::compare(&[self], windows, progress)?
            .remove(0)
            .log_probs)
    }

    /// Scores the windows with models that share a tokenizer, and compares each with the first.
    /// `progress` advances by the windows' tokens for each model.
    ///
    /// Where one model pads its vocabulary further than another, the divergence is summed over
    /// the ids that both have.
    pub fn compare(
        models: &[&Self],
        windows: &[Window<'_>],
        progress: &Progress,
    ) -> Result<Vec<Scores>> {
        let mut scores = vec![Scores::default(); models.len()];
        let Some(first) = models.first() else {
            return Ok(scores);
        };
        for model in models {
            windows.iter().try_for_each(|window| model.check(window))?;
        }
        let device = &first.device.session(progress);
        let rows = models
            .iter()
            .map(|model| model.loaded.network.batch_rows(device));
        for windows in batch::split(
            windows,
            |window| window.tokens.len(),
            rows.min().unwrap_or(1),
        ) {
            score_batch(device, models, windows, progress, &mut scores)?;
        }
        Ok(scores)
    }

    fn check(&self, window: &Window<'_>) -> Result<()> {
        if window.targets.len() > window.tokens.len() {
            return Err(Error::Input(format!(
                "a window of {} tokens cannot predict {} targets",
                window.tokens.len(),
                window.targets.len()
            )));
        }
        self.config.check_sequence(window.tokens)?;
        self.config.check_ids(window.targets)
    }

    fn head<'a>(&'a self, states: &'a <Cpu as Backend>::Tensor) -> Head<'a, Cpu> {
        let Loaded {
            network,
            output_layer,
            ..
        } = &self.loaded;
        Head {
            states,
            layer: output_layer.as_ref().unwrap_or(&network.tokens),
            cap: network.description.logit_cap,
        }
    }
}

/// Appends one batch's results to `scores`. The output layer sees only the scored positions.
fn score_batch(
    device: &Cpu,
    models: &[&Decoder],
    windows: &[Window<'_>],
    progress: &Progress,
    scores: &mut [Scores],
) -> Result<()> {
    let batch = Batch::new(windows.iter().map(|window| window.tokens));
    let states = models
        .iter()
        .map(|model| model.loaded.network.forward(device, &batch, progress));
    let states = states.collect::<Result<Vec<_>>>()?;

    let spans = batch::spans(windows.iter().map(|window| window.tokens.len())).zip(windows);
    let rows = spans.flat_map(|(span, window)| span.end - window.targets.len()..span.end);
    let rows: Vec<_> = rows.map(Some).collect();
    let targets: Vec<_> = windows
        .iter()
        .flat_map(|window| window.targets)
        .copied()
        .collect();
    let chunk_rows = device.chunk_rows(rows.len());
    for (rows, targets) in rows.chunks(chunk_rows).zip(targets.chunks(chunk_rows)) {
        let scored = states.iter().map(|states| device.gather(states, rows, 1));
        let scored = scored.collect::<Result<Vec<_>>>()?;
        let heads: Vec<_> = models
            .iter()
            .zip(&scored)
            .map(|(model, states)| model.head(states))
            .collect();
        for (index, predictions) in device.predict(&heads, targets)?.iter().enumerate() {
            if !predictions.iter().all(|each| each.log_prob.is_finite()) {
                return Err(models[index].config.not_finite());
            }
            let scores = &mut scores[index];
            scores
                .log_probs
                .extend(predictions.iter().map(|each| each.log_prob));
            if index > 0 {
                scores
                    .kl_divergences
                    .extend(predictions.iter().map(|each| each.divergence));
                scores
                    .top1_agreements
                    .extend(predictions.iter().map(|each| each.agrees));
            }
        }
    }
    Ok(())
}

impl fmt::Debug for Decoder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Decoder({})", self.config.name())
    }
}
