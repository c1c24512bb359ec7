//! The text metrics, by the names that `--metrics` and the subcommands use.

use measurand_metrics::text::{Chrf, ErrorRate, Metric, Squad, Tokenizer};
use serde::Serialize;

use super::options::TextOptions;
use crate::{Error, Result};

const USUAL: [&str; 2] = ["bleu", "chrf"];

/// Every text metric.
#[rustfmt::skip]
pub static METRICS: &[TextMetric] = &[
    lexical("bleu", "BLEU", "Score translations with BLEU", |o, tokenizer| boxed(o.bleu.metric(tokenizer)?)),
    lexical("chrf", "chrF", "Score translations by character n-grams", |o, _| boxed(o.chrf.metric(Chrf::default())?)),
    lexical("chrf++", "chrF", "Score translations by character and word n-grams", |o, _| boxed(o.chrf.metric(Chrf::plus_plus())?)),
    lexical("ter", "TER", "Score translations by their edit rate", |o, _| boxed(o.ter.metric(o.lowercase)?)),
    lexical("rouge", "ROUGE", "Score summaries with ROUGE-1, 2, L and Lsum", |o, _| boxed(o.rouge.metric())),
    lexical("wer", "WER", "Score transcripts by their word error rate", |_, _| boxed(ErrorRate::Words)),
    lexical("cer", "CER", "Score transcripts by their character error rate", |_, _| boxed(ErrorRate::Characters)),
    lexical("exact_match", "SQuAD", "Score short answers by exact match", |_, _| boxed(Squad::ExactMatch)),
    lexical("token_f1", "SQuAD", "Score short answers by the words that they share", |_, _| boxed(Squad::TokenF1)),
    TextMetric { name: "bertscore", family: "BERTScore", about: "Score text by its meaning with BERTScore", build: None },
];

type Build = fn(&TextOptions, Tokenizer) -> Result<Box<dyn Metric>>;

/// One choice of `--metrics`.
#[derive(Debug)]
pub struct TextMetric {
    /// What the user types.
    pub name: &'static str,
    /// The heading of its flags in the help.
    pub family: &'static str,
    /// What it is for, in a line.
    pub about: &'static str,
    /// Makes it from the options and BLEU's tokenizer, unless it needs a model.
    pub(super) build: Option<Build>,
}

const fn lexical(
    name: &'static str,
    family: &'static str,
    about: &'static str,
    build: Build,
) -> TextMetric {
    TextMetric {
        name,
        family,
        about,
        build: Some(build),
    }
}

fn boxed(metric: impl Metric + 'static) -> Result<Box<dyn Metric>> {
    Ok(Box::new(metric))
}

fn find(name: &str) -> Result<&'static TextMetric> {
    let wanted = name.trim().replace('-', "_");
    let found = METRICS
        .iter()
        .find(|metric| metric.name.eq_ignore_ascii_case(&wanted));
    found.ok_or_else(|| {
        let names: Vec<&str> = METRICS.iter().map(|metric| metric.name).collect();
        Error::input(format!(
            "--metrics has {name:?}; the text metrics are {}",
            names.join(", ")
        ))
    })
}

/// The metrics that `options` asks for, in order and each once. Flags of other metrics are refused.
pub(super) fn chosen(options: &TextOptions) -> Result<Vec<&'static TextMetric>> {
    let usual = USUAL.into_iter().filter(|_| options.metrics.is_empty());
    let mut chosen: Vec<&TextMetric> = Vec::new();
    for name in options.metrics.iter().map(String::as_str).chain(usual) {
        let metric = find(name)?;
        if !chosen.iter().any(|earlier| earlier.name == metric.name) {
            chosen.push(metric);
        }
    }
    for (family, flag) in [
        ("BLEU", first_flag(&options.bleu)),
        ("chrF", first_flag(&options.chrf)),
        ("TER", first_flag(&options.ter)),
        ("ROUGE", first_flag(&options.rouge)),
        ("BERTScore", first_flag(&options.bertscore)),
    ] {
        if let Some(flag) = flag.filter(|_| chosen.iter().all(|metric| metric.family != family)) {
            return Err(Error::input(format!(
                "{flag} applies to {family}, which is not among the metrics; add it with --metrics"
            )));
        }
    }
    Ok(chosen)
}

/// The first flag of a group of options that is not at its default.
fn first_flag<T: Default + PartialEq + Serialize>(options: &T) -> Option<String> {
    let usual = Some(T::default()).filter(|usual| usual != options)?;
    let [given, usual] =
        [options, &usual].map(|options| serde_json::to_value(options).unwrap_or_default());
    let (name, _) = given
        .as_object()?
        .iter()
        .find(|&(name, value)| usual[name] != *value)?;
    Some(format!("--{}", name.replace('_', "-")))
}
