//! Generated text against references: BLEU, chrF, TER, ROUGE, WER, CER, exact match, token F1 and
//! BERTScore.
//!
//! [`bleu`] and [`text`] score slices of strings in one line. [`Text`] takes any settings, several
//! references and systems, and segments a batch at a time:
//!
//! ```
//! use measurand::text::{Segments, Text, TextOptions};
//! use measurand::{Run, Tally};
//!
//! let mut options = TextOptions::for_metrics(&["wer", "cer"]);
//! options.lowercase = true;
//! let (mut tally, run) = (Text::new(options)?, Run::default());
//! tally.update(Segments::new(&["turn left now"], &["Turn right now"]), &run)?;
//! tally.update(Segments::new(&["stop"], &["stop"]), &run)?;
//! assert_eq!(tally.report(&run)?.value("wer")?, 0.25);
//! # Ok::<(), measurand::Error>(())
//! ```

#[cfg_attr(not(feature = "neural"), path = "bertscore/absent.rs")]
mod bertscore;
mod examples;
#[cfg(feature = "files")]
mod files;
mod held;
mod items;
mod language;
mod neural;
mod notes;
mod options;
mod panel;
mod registry;
mod segments;
mod tally;
#[cfg(test)]
mod tests;
mod totals;

pub use bertscore::BertScoreOptions;
#[cfg(feature = "neural")]
pub use bertscore::{
    BertScoreModel, EmbeddedSegments, Long, TokenVectors, bertscore_of_embeddings,
};
#[cfg(feature = "files")]
pub use files::TextFiles;
use measurand_input::Column;
pub use measurand_metrics::text::{RougeTokenizer, Smoothing, Tokenizer, UnicodeForm};
pub use options::{BleuOptions, ChrfOptions, RougeOptions, TerOptions, TextOptions};
pub use registry::{METRICS, TextMetric};
pub use segments::Segments;
pub use tally::Text;

use crate::{Report, Result, Run};

/// The corpus BLEU of `predictions`, from 0 to 100, as sacrebleu gives it.
///
/// ```
/// let bleu = measurand::bleu(&["the red boat left early"], &["the red boat left late"])?;
/// assert_eq!(bleu.round(), 67.0);
/// # Ok::<(), measurand::Error>(())
/// ```
pub fn bleu<'a>(
    references: impl Into<Column<'a>>,
    predictions: impl Into<Column<'a>>,
) -> Result<f64> {
    let segments = Segments::new(references, predictions);
    let options = TextOptions::for_metrics(&["bleu"]);
    Text::score(options, segments, &Run::without_intervals())?.value("bleu")
}

/// The report of `metrics`, such as `chrf` or `wer`, with their usual settings and intervals.
///
/// ```
/// let report = measurand::text(&["dogs bark loudly"], &["dogs bark"], &["rouge", "wer"])?;
/// assert_eq!(report.value("rouge1")?, 0.8);
/// # Ok::<(), measurand::Error>(())
/// ```
pub fn text<'a>(
    references: impl Into<Column<'a>>,
    predictions: impl Into<Column<'a>>,
    metrics: &[&str],
) -> Result<Report> {
    let segments = Segments::new(references, predictions);
    Text::score(TextOptions::for_metrics(metrics), segments, &Run::default())
}
