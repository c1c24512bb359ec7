//! The text task's settings. Each field is the flag of that name.

use measurand_metrics::text::{
    Bleu, Chrf, MAX_ORDER, Normalization, Rouge, RougeTokenizer, Smoothing, Ter, Tokenizer,
    UnicodeForm,
};
use serde::{Deserialize, Serialize};

use super::bertscore::BertScoreOptions;
#[cfg(feature = "clap")]
use crate::choice::choice;
use crate::{Error, Result};

/// Which metrics are computed, and every setting that can change them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(
    feature = "clap",
    derive(clap::Args),
    command(next_help_heading = "Metrics")
)]
#[serde(default)]
pub struct TextOptions {
    /// Any of bleu, chrf, chrf++, ter, rouge, wer, cer, exact_match, token_f1, bertscore (default bleu,chrf)
    #[cfg_attr(
        feature = "clap",
        arg(short, long, value_name = "A,B", value_delimiter = ',')
    )]
    pub metrics: Vec<String>,
    /// The references' language, as zh or en-zh; it chooses BLEU's tokenizer and BERTScore's model
    #[cfg_attr(
        feature = "clap",
        arg(short, long, alias = "language-pair", value_name = "CODE")
    )]
    pub lang: Option<String>,
    /// Lower-case all text first
    #[cfg_attr(feature = "clap", arg(long))]
    pub lowercase: bool,
    /// Delete punctuation first
    #[cfg_attr(feature = "clap", arg(long))]
    pub strip_punctuation: bool,
    /// Put all text in this Unicode form first
    #[cfg_attr(feature = "clap", arg(long, value_name = "FORM", value_parser = choice::<UnicodeForm>()))]
    pub unicode: Option<UnicodeForm>,
    /// BLEU's settings.
    #[cfg_attr(feature = "clap", command(flatten))]
    #[serde(flatten)]
    pub bleu: BleuOptions,
    /// The settings of chrF and chrF++.
    #[cfg_attr(feature = "clap", command(flatten))]
    #[serde(flatten)]
    pub chrf: ChrfOptions,
    /// TER's settings.
    #[cfg_attr(feature = "clap", command(flatten))]
    #[serde(flatten)]
    pub ter: TerOptions,
    /// ROUGE's settings.
    #[cfg_attr(feature = "clap", command(flatten))]
    #[serde(flatten)]
    pub rouge: RougeOptions,
    /// BERTScore's settings.
    #[cfg_attr(feature = "clap", command(flatten, next_help_heading = "BERTScore"))]
    #[serde(flatten)]
    pub bertscore: BertScoreOptions,
}

impl TextOptions {
    /// These metrics, with their usual settings.
    pub fn for_metrics(metrics: &[&str]) -> Self {
        Self {
            metrics: metrics.iter().map(|&name| name.to_owned()).collect(),
            ..Self::default()
        }
    }

    pub(super) fn normalization(&self) -> Normalization {
        Normalization {
            unicode: self.unicode,
            lowercase: self.lowercase,
            strip_punctuation: self.strip_punctuation,
        }
    }
}

/// BLEU's settings. The defaults are sacrebleu's.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(
    feature = "clap",
    derive(clap::Args),
    command(next_help_heading = "BLEU")
)]
#[serde(default)]
pub struct BleuOptions {
    /// How text is split (default by --lang or the references' script: zh for Chinese, char for others without spaces, else 13a)
    #[cfg_attr(feature = "clap", arg(long, value_name = "NAME", value_parser = choice::<Tokenizer>()))]
    pub tokenize: Option<Tokenizer>,
    /// What stands in for a precision of 0 (default exp)
    #[cfg_attr(feature = "clap", arg(long, alias = "smooth-method", value_name = "METHOD", value_parser = choice::<Smoothing>()))]
    pub smooth: Option<Smoothing>,
    /// The floor (default 0.1), or add-k's k (default 1)
    #[cfg_attr(feature = "clap", arg(long, value_name = "X"))]
    pub smooth_value: Option<f64>,
    /// The longest n-grams (default 4)
    #[cfg_attr(feature = "clap", arg(long, value_name = "N"))]
    pub max_order: Option<usize>,
    /// Leave out orders of which the output has no n-grams, as each segment's score does
    #[cfg_attr(feature = "clap", arg(long))]
    pub effective_order: bool,
}

impl BleuOptions {
    pub(super) fn metric(&self, tokenizer: Tokenizer) -> Result<Bleu> {
        let usual = Bleu::default();
        let smoothing = self.smooth.unwrap_or(usual.smoothing);
        if let Some(value) = self.smooth_value {
            if smoothing.usual_value().is_none() {
                return Err(Error::input(
                    "--smooth-value applies to --smooth floor and --smooth add-k",
                ));
            }
            check_weight("--smooth-value", value)?;
        }
        Ok(Bleu {
            tokenizer,
            smoothing,
            smoothing_value: self.smooth_value,
            max_order: order("--max-order", self.max_order.unwrap_or(usual.max_order), 1)?,
            effective_order: self.effective_order,
        })
    }
}

/// The settings of chrF and chrF++. The defaults are sacrebleu's.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(
    feature = "clap",
    derive(clap::Args),
    command(next_help_heading = "chrF")
)]
#[serde(default)]
pub struct ChrfOptions {
    /// The longest character n-grams (default 6)
    #[cfg_attr(feature = "clap", arg(long, value_name = "N"))]
    pub chrf_char_order: Option<usize>,
    /// The longest word n-grams (default 0, and 2 for chrf++)
    #[cfg_attr(feature = "clap", arg(long, value_name = "N"))]
    pub chrf_word_order: Option<usize>,
    /// How many times as important recall is as precision (default 2)
    #[cfg_attr(feature = "clap", arg(long, value_name = "X"))]
    pub chrf_beta: Option<f64>,
    /// Count whitespace as characters
    #[cfg_attr(feature = "clap", arg(long))]
    pub chrf_whitespace: bool,
    /// Ignore letter case
    #[cfg_attr(feature = "clap", arg(long))]
    pub chrf_lowercase: bool,
    /// Average each order's F, as chrF++.py and NLTK do
    #[cfg_attr(feature = "clap", arg(long))]
    pub chrf_eps_smoothing: bool,
}

impl ChrfOptions {
    pub(super) fn metric(&self, usual: Chrf) -> Result<Chrf> {
        let word_order = self.chrf_word_order.unwrap_or(usual.word_order);
        let char_order = self.chrf_char_order.unwrap_or(usual.char_order);
        let beta = self.chrf_beta.unwrap_or(usual.beta);
        check_weight("--chrf-beta", beta)?;
        Ok(Chrf {
            char_order: order(
                "--chrf-char-order",
                char_order,
                usize::from(word_order == 0),
            )?,
            word_order: order(
                "--chrf-word-order",
                word_order,
                usize::from(usual.plus_plus),
            )?,
            beta,
            lowercase: self.chrf_lowercase,
            whitespace: self.chrf_whitespace,
            eps_smoothing: self.chrf_eps_smoothing,
            ..usual
        })
    }
}

/// TER's settings. The defaults are sacrebleu's.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(
    feature = "clap",
    derive(clap::Args),
    command(next_help_heading = "TER")
)]
#[serde(default)]
pub struct TerOptions {
    /// Tell upper from lower case
    #[cfg_attr(feature = "clap", arg(long))]
    pub ter_case_sensitive: bool,
    /// Split punctuation off words
    #[cfg_attr(feature = "clap", arg(long))]
    pub ter_normalized: bool,
    /// Delete punctuation
    #[cfg_attr(feature = "clap", arg(long))]
    pub ter_no_punct: bool,
    /// Extend those two to Chinese characters and East Asian punctuation
    #[cfg_attr(feature = "clap", arg(long))]
    pub ter_asian_support: bool,
}

impl TerOptions {
    pub(super) fn metric(&self, lowercase: bool) -> Result<Ter> {
        if lowercase && self.ter_case_sensitive {
            return Err(Error::input(
                "--lowercase and --ter-case-sensitive contradict each other; leave one out",
            ));
        }
        Ok(Ter {
            case_sensitive: self.ter_case_sensitive,
            normalized: self.ter_normalized,
            no_punct: self.ter_no_punct,
            asian_support: self.ter_asian_support,
        })
    }
}

/// ROUGE's settings.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(
    feature = "clap",
    derive(clap::Args),
    command(next_help_heading = "ROUGE")
)]
#[serde(default)]
pub struct RougeOptions {
    /// Reduce English words to their stems
    #[cfg_attr(feature = "clap", arg(long))]
    pub stem: bool,
    /// Count the letters of every script (the default), or only a-z and digits as rouge-score does
    #[cfg_attr(feature = "clap", arg(long, value_name = "NAME", value_parser = choice::<RougeTokenizer>()))]
    pub rouge_tokenize: Option<RougeTokenizer>,
}

impl RougeOptions {
    pub(super) fn metric(&self) -> Rouge {
        Rouge {
            tokenizer: self.rouge_tokenize.unwrap_or_default(),
            stem: self.stem,
        }
    }
}

fn order(flag: &str, order: usize, least: usize) -> Result<usize> {
    if (least..=MAX_ORDER).contains(&order) {
        return Ok(order);
    }
    Err(Error::input(format!(
        "{flag} is {order}; give an order from {least} to {MAX_ORDER}"
    )))
}

fn check_weight(flag: &str, weight: f64) -> Result<()> {
    const GREATEST: f64 = 1e6;
    if (0.0..=GREATEST).contains(&weight) {
        return Ok(());
    }
    Err(Error::input(format!(
        "{flag} is {weight}; give a number from 0 to {GREATEST}"
    )))
}
