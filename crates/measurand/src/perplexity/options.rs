//! The settings of perplexity, and which of them go together.

use std::path::PathBuf;

use measurand_models::language_model::{Bos, Choices, Protocol};
use measurand_models::ngram::{self, MAX_ORDER};
use serde::{Deserialize, Serialize};

#[cfg(feature = "clap")]
use crate::choice::choice;
#[cfg(feature = "neural")]
use crate::neural::NeuralOptions;
use crate::{Error, Result};

const DEFAULT_ORDER: usize = 3;

/// How an n-gram model gives probability to what its corpus lacks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "clap", derive(clap::ValueEnum))]
#[serde(rename_all = "kebab-case")]
pub enum Smoothing {
    /// Interpolated modified Kneser-Ney, as in KenLM
    #[default]
    KneserNey,
    /// Add --smooth-value to every count
    AddK,
    /// Plain relative frequencies
    None,
}

/// The base of saved logarithms.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumString,
    strum::VariantNames,
)]
pub enum LogBase {
    /// Natural logarithms, which servers give.
    #[default]
    #[serde(rename = "e")]
    #[strum(to_string = "e")]
    E,
    /// Bits.
    #[serde(rename = "2")]
    #[strum(to_string = "2")]
    Two,
    /// As in ARPA files.
    #[serde(rename = "10")]
    #[strum(to_string = "10")]
    Ten,
}

impl LogBase {
    /// What turns a logarithm in this base into a natural one.
    pub(super) fn to_nats(self) -> f64 {
        match self {
            Self::E => 1.0,
            Self::Two => std::f64::consts::LN_2,
            Self::Ten => std::f64::consts::LN_10,
        }
    }
}

/// How an n-gram model is estimated.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "clap", derive(clap::Args))]
#[serde(default)]
pub struct NgramOptions {
    /// The words in the longest n-gram (default 3)
    #[cfg_attr(feature = "clap", arg(long, value_name = "N"))]
    pub order: Option<usize>,
    /// How unseen n-grams get a probability (default kneser-ney)
    #[cfg_attr(feature = "clap", arg(long, value_name = "METHOD"))]
    pub smooth: Option<Smoothing>,
    /// The k of add-k (default 1)
    #[cfg_attr(
        feature = "clap",
        arg(long, value_name = "K", allow_negative_numbers = true)
    )]
    pub smooth_value: Option<f64>,
}

impl NgramOptions {
    /// The order and the smoothing.
    pub(super) fn resolve(&self) -> Result<(usize, ngram::Smoothing)> {
        let order = self.order.unwrap_or(DEFAULT_ORDER);
        if !(1..=MAX_ORDER).contains(&order) {
            return Err(Error::input(format!(
                "--order is {order}; give a number from 1 to {MAX_ORDER}"
            )));
        }
        let smoothing = match (self.smooth.unwrap_or_default(), self.smooth_value) {
            (Smoothing::AddK, Some(k)) if !(k > 0.0 && k <= 1e9) => {
                return Err(Error::input(format!(
                    "--smooth-value is {k}; give a number above 0 and up to 1e9, or --smooth none"
                )));
            }
            (Smoothing::AddK, k) => ngram::Smoothing::AddK(k.unwrap_or(1.0)),
            (_, Some(_)) => {
                return Err(Error::input(
                    "--smooth-value applies only to --smooth add-k",
                ));
            }
            (Smoothing::KneserNey, None) => ngram::Smoothing::KneserNey,
            (Smoothing::None, None) => ngram::Smoothing::None,
        };
        Ok((order, smoothing))
    }
}

/// Which models score a text, and how. With no model, the tally takes log-probabilities or logits.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(
    feature = "clap",
    derive(clap::Args),
    command(next_help_heading = "Models")
)]
#[serde(default)]
pub struct PerplexityOptions {
    /// A name on Hugging Face, a model's folder, or an ARPA file (repeat it to compare models)
    #[cfg_attr(feature = "clap", arg(long))]
    pub model: Vec<String>,
    /// Estimate an n-gram model from this text, a sentence a line
    #[cfg_attr(feature = "clap", arg(long, value_name = "FILE"))]
    pub train: Option<PathBuf>,
    /// How that model is estimated.
    #[cfg_attr(feature = "clap", command(flatten))]
    #[serde(flatten)]
    pub ngram: NgramOptions,
    /// How a transformer reads a long document (default rolling)
    #[cfg_attr(feature = "clap", arg(long, value_parser = choice::<Protocol>()))]
    pub protocol: Option<Protocol>,
    /// The tokens that a transformer reads at once (default its context, at most 2048)
    #[cfg_attr(feature = "clap", arg(long, value_name = "TOKENS"))]
    pub window: Option<usize>,
    /// The tokens that each later window scores; fewer get more context (default the window)
    #[cfg_attr(feature = "clap", arg(long, value_name = "TOKENS"))]
    pub stride: Option<usize>,
    /// What begins with the start token (default by protocol and tokenizer)
    #[cfg_attr(feature = "clap", arg(long, value_parser = choice::<Bos>()))]
    pub bos: Option<Bos>,
    /// Which version of a transformer runs, and how.
    #[cfg(feature = "neural")]
    #[cfg_attr(feature = "clap", command(flatten))]
    #[serde(flatten)]
    pub neural: NeuralOptions,
    /// The base of the logarithms in --logprobs (default e)
    #[cfg_attr(feature = "clap", arg(long, value_name = "BASE", value_parser = choice::<LogBase>()))]
    pub log_base: Option<LogBase>,
    /// List each token and its surprisal, in nats, in --items
    #[cfg_attr(feature = "clap", arg(long, help_heading = "Output"))]
    pub tokens: bool,
}

impl PerplexityOptions {
    pub(super) fn choices(&self) -> Choices {
        Choices {
            protocol: self.protocol.unwrap_or_default(),
            window: self.window,
            stride: self.stride,
            bos: self.bos,
        }
    }

    /// Refuses bad values, and flags that none of the models has a use for.
    ///
    /// `transformers` says of each model whether it is one.
    pub(super) fn check(&self, transformers: &[bool]) -> Result<()> {
        let NgramOptions {
            order,
            smooth,
            smooth_value,
        } = self.ngram;
        if self.train.is_none() {
            let flags = [
                order.map(|_| "--order"),
                smooth.map(|_| "--smooth"),
                smooth_value.map(|_| "--smooth-value"),
            ];
            refuse(flags, "only to a model estimated with --train")?;
        }
        if !transformers.contains(&true) {
            let flags = [
                self.protocol.map(|_| "--protocol"),
                self.window.map(|_| "--window"),
                self.stride.map(|_| "--stride"),
                self.bos.map(|_| "--bos"),
                #[cfg(feature = "neural")]
                self.neural.first_flag(),
            ];
            refuse(flags, "only to a transformer given as --model")?;
        }
        if !transformers.is_empty() {
            refuse([self.log_base.map(|_| "--log-base")], "only to --logprobs")?;
        }
        self.ngram.resolve()?;
        Ok(self.choices().check()?)
    }
}

/// An error that names the first of `flags` that is there, and says to what it `applies`.
pub(super) fn refuse<const N: usize>(flags: [Option<&str>; N], applies: &str) -> Result<()> {
    match flags.into_iter().flatten().next() {
        Some(flag) => Err(Error::input(format!("{flag} applies {applies}"))),
        None => Ok(()),
    }
}
