//! From a system's sums to its metrics, with their details and explanations.

use measurand_metrics::perplexity::Statistics;

use super::totals::System;
use crate::ledger::Formulas;
use crate::render::{counted, figure};
use crate::report::{Metric, Metrics};

/// A text of up to this many tokens is explained token by token.
const MOST_EXPLAINED_TOKENS: f64 = 16.0;

/// Which systems have a metric, and which can be compared on it.
#[derive(Clone, Copy, PartialEq)]
enum Scope {
    Tokens,
    /// It is the same whatever the tokenizer.
    Text,
    Ngram,
    Divergence,
}

pub(super) struct Formula {
    pub name: &'static str,
    pub value: fn(&Statistics) -> f64,
    scope: Scope,
    /// The formula in words, and with the numbers in it.
    explain: fn(&Statistics) -> String,
}

fn surprisal(sum: &Statistics) -> String {
    figure(sum.scored.surprisal())
}

pub(super) const FORMULAS: [Formula; 8] = [
    Formula {
        name: "perplexity",
        value: |sum| sum.scored.perplexity(),
        scope: Scope::Tokens,
        explain: |sum| {
            format!(
                "perplexity = exp(surprisal / tokens) = exp({} / {})",
                surprisal(sum),
                sum.scored.tokens
            )
        },
    },
    Formula {
        name: "perplexity_without_oov",
        value: |sum| sum.known.perplexity(),
        scope: Scope::Ngram,
        explain: |sum| {
            let (surprisal, tokens) = (figure(sum.known.surprisal()), sum.known.tokens);
            format!(
                "perplexity without OOV = exp(surprisal of known tokens / known tokens) = exp({surprisal} / {tokens})"
            )
        },
    },
    Formula {
        name: "cross_entropy",
        value: |sum| sum.scored.cross_entropy(),
        scope: Scope::Tokens,
        explain: |sum| {
            format!(
                "cross-entropy = surprisal / tokens = {} / {}",
                surprisal(sum),
                sum.scored.tokens
            )
        },
    },
    Formula {
        name: "bits_per_byte",
        value: Statistics::bits_per_byte,
        scope: Scope::Text,
        explain: |sum| {
            format!(
                "bits per byte = surprisal / ln 2 / bytes = {} / 0.6931 / {}",
                surprisal(sum),
                sum.bytes
            )
        },
    },
    Formula {
        name: "word_perplexity",
        value: Statistics::word_perplexity,
        scope: Scope::Text,
        explain: |sum| {
            format!(
                "word perplexity = exp(surprisal / words) = exp({} / {})",
                surprisal(sum),
                sum.words
            )
        },
    },
    Formula {
        name: "byte_perplexity",
        value: Statistics::byte_perplexity,
        scope: Scope::Text,
        explain: |sum| {
            format!(
                "byte perplexity = exp(surprisal / bytes) = exp({} / {})",
                surprisal(sum),
                sum.bytes
            )
        },
    },
    Formula {
        name: "kl_divergence",
        value: Statistics::kl_divergence,
        scope: Scope::Divergence,
        explain: |sum| {
            let (divergence, tokens) = (figure(sum.divergence), sum.scored.tokens);
            format!(
                "KL divergence = Σ KL(first model ‖ this one) / tokens = {divergence} / {tokens}"
            )
        },
    },
    Formula {
        name: "top1_agreement",
        value: Statistics::top1_agreement,
        scope: Scope::Divergence,
        explain: |sum| {
            format!(
                "top-1 agreement = same likeliest token / tokens = {} / {}",
                sum.agreements, sum.scored.tokens
            )
        },
    },
];

/// Whether the metric called `name` is the same whatever the tokenizer.
pub(super) fn is_of_text(name: &str) -> bool {
    FORMULAS
        .iter()
        .any(|formula| formula.name == name && formula.scope == Scope::Text)
}

impl Formula {
    pub fn applies_to(&self, system: &System) -> bool {
        match self.scope {
            Scope::Tokens | Scope::Text => true,
            Scope::Ngram => system.ngram,
            Scope::Divergence => system.has_divergence,
        }
    }

    /// Why the value is not a finite number, supposing that it is not.
    fn why_undefined(&self, sum: &Statistics) -> String {
        let of_text = self.scope == Scope::Text;
        let likelihood = if self.scope == Scope::Ngram {
            sum.known
        } else {
            sum.scored
        };
        if likelihood.tokens == 0.0 {
            "no token was scored".to_owned()
        } else if of_text && sum.textless > 0.0 {
            "the text behind the tokens is not known".to_owned()
        } else if of_text && sum.unscored > 0.0 {
            format!(
                "the text has {} left unscored",
                counted(sum.unscored as u64, "token")
            )
        } else if likelihood.impossible > 0.0 {
            format!(
                "infinite: the model gives probability 0 to {}",
                counted(likelihood.impossible as u64, "token")
            )
        } else if of_text && sum.words == 0.0 {
            "the text has no words".to_owned()
        } else {
            "too large for a 64-bit float".to_owned()
        }
    }
}

pub(super) struct PerplexityFormulas<'a> {
    pub systems: &'a [System],
}

impl Formulas for PerplexityFormulas<'_> {
    fn names(&self) -> Vec<&str> {
        FORMULAS.iter().map(|formula| formula.name).collect()
    }

    fn values(&self, sum: &[f64], values: &mut [f64]) {
        let sum = Statistics::from_row(sum);
        for (value, formula) in values.iter_mut().zip(&FORMULAS) {
            *value = (formula.value)(&sum);
        }
    }

    fn describe(&self, system: usize, sum: &[f64], explain: bool) -> Metrics {
        let (first, system, sum) = (
            &self.systems[0],
            &self.systems[system],
            Statistics::from_row(sum),
        );
        let describe = |formula: &Formula| {
            let value = (formula.value)(&sum);
            let mut metric = Metric::new(value, &formula.why_undefined(&sum));
            let against = match formula.scope {
                Scope::Divergence => format!("|against:[{}]", first.settings),
                _ => String::new(),
            };
            metric.signature = Some(format!(
                "{}{against}|measurand:{}",
                system.settings,
                crate::VERSION
            ));
            if explain && !value.is_nan() {
                metric
                    .explanation
                    .push(format!("{} = {}", (formula.explain)(&sum), figure(value)));
            }
            (formula.name.to_owned(), metric)
        };
        let formulas = FORMULAS.iter().filter(|formula| formula.applies_to(system));
        let mut metrics: Metrics = formulas.map(describe).collect();
        metrics[0].details = details(system, &sum);
        if explain {
            metrics[0]
                .explanation
                .splice(..0, explain_surprisal(system, &sum));
        }
        metrics
    }
}

fn details(system: &System, sum: &Statistics) -> serde_json::Map<String, serde_json::Value> {
    let count = |count: f64| serde_json::Value::from(count as u64);
    let has_text = sum.textless == 0.0;
    let details = [
        Some(("tokens", count(sum.scored.tokens))),
        has_text.then(|| ("words", count(sum.words))),
        has_text.then(|| ("bytes", count(sum.bytes))),
        Some(("log_likelihood", (0.0 - sum.scored.surprisal()).into())),
        system
            .ngram
            .then(|| ("oov", count(sum.out_of_vocabulary()))),
    ];
    details
        .into_iter()
        .flatten()
        .map(|(name, value)| (name.to_owned(), value))
        .collect()
}

fn explain_surprisal(system: &System, sum: &Statistics) -> Vec<String> {
    let general = format!(
        "surprisal = -ln P(text) = -Σ ln P(token | the tokens before it) = {}",
        surprisal(sum)
    );
    let mut passages = system.passages.values();
    let whole = passages.find(|passage| passage.tokens.len() as f64 == sum.scored.tokens);
    let Some(whole) = whole.filter(|_| sum.scored.tokens <= MOST_EXPLAINED_TOKENS) else {
        return vec![general];
    };
    let factor = |(text, nats): &(String, f32)| {
        (
            format!("P({})", text.trim().escape_debug()),
            figure(f64::from(-nats).exp()),
        )
    };
    let (symbols, numbers): (Vec<_>, Vec<_>) = whole.tokens.iter().map(factor).unzip();
    let probability = figure((-sum.scored.surprisal()).exp());
    vec![
        format!(
            "P(text) = {}, each given the tokens before it",
            symbols.join(" × ")
        ),
        format!("P(text) = {} = {probability}", numbers.join(" × ")),
        format!(
            "surprisal = -ln P(text) = -ln {probability} = {}",
            surprisal(sum)
        ),
    ]
}
