//! From counts to probabilities.
//!
//! Every smoothing has the form p(w | h) = u(w | h) + b(h) p(w | h without its first word), which
//! ends in a uniform distribution. They differ in the share u that an n-gram keeps and the share b
//! that its context passes down, so each gives an ordinary back-off model.

use measurand_metrics::progress::{Progress, Unit};
use rayon::prelude::*;

use super::corpus::Corpus;
use super::counts::{Counted, count};
use super::kneser_ney::{Discounts, adjust_counts};
use super::tables::{Table, Tables, Weights};
use super::vocabulary::{BEGIN, WordId};
use super::{Error, MAX_ORDER};

/// How probability is given to n-grams that the corpus lacks.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Smoothing {
    /// Interpolated modified Kneser-Ney, as in KenLM.
    KneserNey,
    /// This much is added to every count, over the training words, `</s>` and `<unk>`.
    AddK(f64),
    /// Plain relative frequencies.
    None,
}

/// A model estimated from a corpus.
#[derive(Debug)]
pub struct Estimate {
    /// Its n-grams and their weights.
    pub tables: Tables,
    /// The orders whose counts gave no Kneser-Ney discounts, and which use 0.5, 1 and 1.5.
    pub fallback_orders: Vec<usize>,
}

/// Estimates a model of n-grams of up to `order` words.
pub fn estimate(
    corpus: Corpus,
    order: usize,
    smoothing: Smoothing,
    progress: &Progress,
) -> Result<Estimate, Error> {
    if !(1..=MAX_ORDER).contains(&order) {
        let range = format!("the order must be from 1 to {MAX_ORDER}, not {order}");
        return Err(Error::Invalid(range));
    }
    if corpus.tokens.is_empty() {
        return Err(Error::Invalid("the training text has no sentence".into()));
    }
    progress.start("estimating", Some(2 * order as u64), Unit::Items);
    let mut orders = count(&corpus, order, progress)?;

    // `<s>` is never predicted.
    let outcomes = (corpus.vocabulary.len() - 1) as f64;
    let (rules, fallback_orders) = match smoothing {
        Smoothing::KneserNey => discount_rules(adjust_counts(&mut orders)),
        Smoothing::AddK(k) => (frequency_rules(order, k * outcomes), Vec::new()),
        Smoothing::None => (frequency_rules(order, 0.0), Vec::new()),
    };
    let uniform = match smoothing {
        Smoothing::None => 0.0,
        _ => 1.0 / outcomes,
    };

    let mut tables: Vec<Table> = Vec::with_capacity(order);
    let mut lower = vec![uniform];
    for (ngrams, rule) in orders.into_iter().zip(rules) {
        let contexts = tables.last_mut().map(|table| &mut table.weights[..]);
        lower = interpolate(&ngrams, rule, &lower, contexts.unwrap_or_default());
        tables.push(tabulate(&ngrams, &lower, tables.len() + 1, &corpus.tokens));
        progress.advance(1)?;
    }
    // KenLM's convention, under which a sentence may be scored with its opening marker.
    tables[0].weights[BEGIN as usize].log10_probability = 0.0;
    Ok(Estimate {
        tables: Tables {
            vocabulary: corpus.vocabulary,
            orders: tables,
        },
        fallback_orders,
    })
}

/// How the contexts of one order divide their counts.
#[derive(Clone, Copy)]
enum Rule {
    /// Each n-gram gives up a discount.
    Discount(Discounts),
    /// Only a whole history has frequencies of its own; a shorter one passes everything down.
    Frequency { highest: bool, added: f64 },
}

fn discount_rules(discounts: Vec<Option<Discounts>>) -> (Vec<Rule>, Vec<usize>) {
    let fallback_orders = (1..=discounts.len())
        .filter(|order| discounts[order - 1].is_none())
        .collect();
    let rule = |discounts: Option<_>| Rule::Discount(discounts.unwrap_or(Discounts::FALLBACK));
    (discounts.into_iter().map(rule).collect(), fallback_orders)
}

fn frequency_rules(order: usize, added: f64) -> Vec<Rule> {
    let rule = |length| Rule::Frequency {
        highest: length == order,
        added,
    };
    (1..=order).map(rule).collect()
}

impl Rule {
    /// The count that `ngram` keeps.
    fn kept(&self, ngram: &Counted) -> f64 {
        let count = f64::from(ngram.count);
        match *self {
            Self::Discount(discounts) => count - discounts.of(ngram.count),
            Self::Frequency { highest, .. } if highest || ngram.opens_sentence() => count,
            Self::Frequency { .. } => 0.0,
        }
    }

    /// The count that the context of `ngrams` passes down.
    fn passed_down(&self, ngrams: &[Counted]) -> f64 {
        match *self {
            Self::Discount(discounts) => ngrams.iter().map(|n| discounts.of(n.count)).sum(),
            Self::Frequency { highest, added } if highest || ngrams[0].opens_sentence() => added,
            Self::Frequency { .. } => 1.0,
        }
    }
}

/// The probability of each n-gram given those of the order below, whose back-offs it sets.
fn interpolate(
    ngrams: &[Counted],
    rule: Rule,
    lower: &[f64],
    contexts: &mut [Weights],
) -> Vec<f64> {
    let mut probabilities = Vec::with_capacity(ngrams.len());
    let mut backoffs = vec![1.0; lower.len()];
    for same_context in ngrams.chunk_by(|a, b| a.context == b.context) {
        let passed_down = rule.passed_down(same_context);
        let kept: f64 = same_context.iter().map(|ngram| rule.kept(ngram)).sum();
        let total = kept + passed_down;
        backoffs[same_context[0].context as usize] = passed_down / total;
        probabilities.extend(
            same_context.iter().map(|ngram| {
                (rule.kept(ngram) + passed_down * lower[ngram.suffix as usize]) / total
            }),
        );
    }
    contexts
        .par_iter_mut()
        .zip(backoffs)
        .for_each(|(context, backoff)| context.log10_backoff = log10(backoff));
    probabilities
}

/// A sum of shares can round to just above 1.
fn log10(share: f64) -> f32 {
    (share.ln() * std::f64::consts::LOG10_E).min(0.0) as f32
}

fn tabulate(ngrams: &[Counted], probabilities: &[f64], length: usize, tokens: &[WordId]) -> Table {
    let mut words = vec![0; ngrams.len() * length];
    words
        .par_chunks_exact_mut(length)
        .zip(ngrams)
        .for_each(|(words, ngram)| match words {
            // An unseen `<unk>` has no position.
            [word] => *word = ngram.first_word,
            _ => words.copy_from_slice(&tokens[ngram.position as usize..][..length]),
        });
    let weights = |&probability: &f64| Weights {
        log10_probability: log10(probability),
        log10_backoff: 0.0,
    };
    Table {
        length,
        words,
        weights: probabilities.par_iter().map(weights).collect(),
    }
}
