//! How well a language model predicts a text: perplexity, bits per byte and their relatives.
//!
//! [`perplexity()`] scores texts in one call. [`Perplexity`] takes them batch by batch, or takes
//! log-probabilities or logits that were computed elsewhere, and merges with other shards.

mod document;
#[cfg(feature = "files")]
mod files;
mod formulas;
mod items;
mod logits;
mod logprobs;
mod model;
#[cfg(feature = "files")]
mod ngram_files;
mod options;
mod panel;
#[cfg(feature = "files")]
mod reader;
mod record;
mod responses;
mod stretches;
mod tally;
mod totals;
#[cfg(feature = "neural")]
mod transformers;

pub use document::Texts;
#[cfg(feature = "files")]
pub use files::PerplexityFiles;
pub use logits::Logits;
pub use logprobs::LogProbabilities;
pub use measurand_metrics::perplexity::Logit;
pub use measurand_models::language_model::{Bos, Protocol};
pub use model::{Estimated, LanguageModel};
#[cfg(feature = "files")]
pub use ngram_files::NgramFiles;
pub use options::{LogBase, NgramOptions, PerplexityOptions, Smoothing};
pub use tally::Perplexity;

pub use crate::keys::Keys;

use crate::input::Column;
use crate::{Report, Result, Run, Tally};

/// The perplexity of `texts`, each a document, under `model`.
///
/// ```
/// use measurand::Run;
/// use measurand::perplexity::{LanguageModel, NgramOptions, Smoothing};
///
/// let bigrams = NgramOptions {
///     order: Some(2),
///     smooth: Some(Smoothing::None),
///     ..NgramOptions::default()
/// };
/// let model = LanguageModel::train(&["we like tea", "we like jam"], &bigrams, &Run::default())?;
/// let report = measurand::perplexity(&["we like tea"], &model)?;
/// // Of its four tokens, only "tea" was in doubt.
/// assert!((report.value("perplexity")? - 2_f64.powf(1.0 / 4.0)).abs() < 1e-6);
/// # Ok::<(), measurand::Error>(())
/// ```
///
/// [`LanguageModel::load`] gives a transformer, such as `gpt2`.
pub fn perplexity<'a>(texts: impl Into<Column<'a>>, model: &LanguageModel) -> Result<Report> {
    let run = Run::default();
    let mut tally = Perplexity::with_models(PerplexityOptions::default(), vec![model.clone()])?;
    tally.update(&Texts::new(texts), &run)?;
    tally.report(&run)
}

#[cfg(test)]
mod tests;
