//! Log-probabilities of next tokens, under one language model or several.

use std::any::Any;
use std::fmt;

use measurand_metrics::progress::Progress;

use super::Config;
use super::batch::{self, Batch};
use super::resident::{Model, Resident, not_finite, settle};
use crate::backend::{Backend, Compute, Head, Prediction};
use crate::{Error, ModelFiles, Result};

/// A causal language model such as GPT-2.
pub struct Decoder {
    config: Config,
    model: Box<dyn Model>,
}

/// Tokens that a model reads together, and those that it is asked to predict from them.
#[derive(Clone, Copy, Debug)]
pub struct Window<'a> {
    /// What the model reads.
    pub tokens: &'a [u32],
    /// The token that follows each of the last `targets.len()` of `tokens`.
    pub targets: &'a [u32],
    /// Each model's own start token, which it reads in place of the first of `tokens`; or empty.
    pub starts: &'a [u32],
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
        let model = settle(files, &config, config.layers(), compute, progress)?;
        Ok(Self { config, model })
    }

    /// The model's config.
    pub fn config(&self) -> &Config {
        &self.config
    }

    /// The device and arithmetic that really run.
    pub fn compute(&self) -> Compute {
        self.model.compute()
    }

    /// Each target's log-probability in nats. `progress` advances by the windows' tokens.
    ///
    /// On the CPU, a window's result does not depend on the others, nor on the number of threads.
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
        let Some(first) = models.first() else {
            return Ok(Vec::new());
        };
        for (index, model) in models.iter().enumerate() {
            for window in windows {
                model.check(window)?;
                model.config.check_ids(window.start(index).as_slice())?;
            }
        }
        first.model.compare(models, windows, progress)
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
}

impl Window<'_> {
    fn start(&self, model: usize) -> Option<u32> {
        self.tokens.first().and(self.starts.get(model)).copied()
    }
}

impl Scores {
    fn extend(&mut self, predictions: &[Prediction], is_first: bool) {
        let each = predictions.iter();
        self.log_probs
            .extend(each.clone().map(|each| each.log_prob));
        if !is_first {
            self.kl_divergences
                .extend(each.clone().map(|each| each.divergence));
            self.top1_agreements.extend(each.map(|each| each.agrees));
        }
    }
}

/// A decoder's work, whatever its back end.
pub(super) trait Decode {
    /// [`Decoder::compare`], on the device of this model, which is the first of `models`.
    fn compare(
        &self,
        models: &[&Decoder],
        windows: &[Window<'_>],
        progress: &Progress,
    ) -> Result<Vec<Scores>>;
}

impl<B: Backend> Decode for Resident<B> {
    fn compare(
        &self,
        models: &[&Decoder],
        windows: &[Window<'_>],
        progress: &Progress,
    ) -> Result<Vec<Scores>> {
        let residents = models.iter().map(|model| self.neighbour(model));
        let residents = residents.collect::<Result<Vec<_>>>()?;
        let device = &self.device.session(progress);
        let rows = || {
            let each = residents
                .iter()
                .map(|model| model.loaded.network.batch_rows(device));
            each.min().unwrap_or(1)
        };
        let work = |windows: &[Window<'_>]| {
            let predictions = score_batch(device, &residents, windows, progress)?;
            let is_broken =
                |all: &Vec<Prediction>| all.iter().any(|each| !each.log_prob.is_finite());
            match predictions.iter().position(is_broken) {
                Some(index) => Err(not_finite(&models[index].config, models[index].compute())),
                None => Ok(predictions),
            }
        };
        let mut scores = vec![Scores::default(); models.len()];
        for batch in batch::each_batch(device, windows, |window| window.tokens.len(), rows, work)? {
            for (index, predictions) in batch.iter().enumerate() {
                scores[index].extend(predictions, index == 0);
            }
        }
        Ok(scores)
    }
}

impl<B: Backend> Resident<B> {
    /// The weights of `other`, if they are on the same device as these.
    fn neighbour<'a>(&self, other: &'a Decoder) -> Result<&'a Self> {
        let (here, there) = (self.device.compute().device, other.compute().device);
        let resident = (&*other.model as &dyn Any).downcast_ref();
        resident.filter(|_| here == there).ok_or_else(|| {
            Error::Input(format!(
                "models on {here} and on {there} cannot be compared; give them one --device"
            ))
        })
    }

    fn head<'a>(&'a self, states: &'a B::Tensor) -> Head<'a, B> {
        let network = &self.loaded.network;
        Head {
            states,
            layer: self.loaded.output_layer.as_ref().unwrap_or(&network.tokens),
            cap: network.description.logit_cap,
        }
    }
}

/// Each model's predictions for one batch. The output layer sees only the scored positions.
fn score_batch<B: Backend>(
    device: &B,
    models: &[&Resident<B>],
    windows: &[Window<'_>],
    progress: &Progress,
) -> Result<Vec<Vec<Prediction>>> {
    let spans = || batch::spans(windows.iter().map(|window| window.tokens.len())).zip(windows);
    let states = models.iter().enumerate().map(|(index, model)| {
        let mut batch = Batch::new(windows.iter().map(|window| window.tokens));
        for (span, window) in spans() {
            if let Some(start) = window.start(index) {
                batch.tokens[span.start] = start;
            }
        }
        model.loaded.network.forward(device, &batch, progress)
    });
    let states = states.collect::<Result<Vec<_>>>()?;

    let rows = spans().flat_map(|(span, window)| span.end - window.targets.len()..span.end);
    let rows: Vec<_> = rows.map(Some).collect();
    let targets: Vec<_> = windows
        .iter()
        .flat_map(|window| window.targets)
        .copied()
        .collect();
    let chunk_rows = device.chunk_rows(rows.len());
    let mut all = vec![Vec::new(); models.len()];
    for (rows, targets) in rows.chunks(chunk_rows).zip(targets.chunks(chunk_rows)) {
        let scored = states.iter().map(|states| device.gather(states, rows, 1));
        let scored = scored.collect::<Result<Vec<_>>>()?;
        let heads: Vec<_> = models
            .iter()
            .zip(&scored)
            .map(|(model, states)| model.head(states))
            .collect();
        for (all, predictions) in all.iter_mut().zip(device.predict(&heads, targets)?) {
            all.extend(predictions);
        }
    }
    Ok(all)
}

impl fmt::Debug for Decoder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Decoder({})", self.config.name())
    }
}
