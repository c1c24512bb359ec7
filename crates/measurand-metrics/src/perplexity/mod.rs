//! Perplexity and its relatives, from sums over scored tokens.
//!
//! Perplexity: Jelinek et al. 1977, "Perplexity: a measure of the difficulty of speech recognition
//! tasks". Bits per byte: Gao et al. 2020, "The Pile".

mod softmax;

use std::f64::consts::LN_2;
use std::iter::Sum;
use std::ops::AddAssign;

pub use softmax::{Logit, log_softmax_at};

use crate::definition::{Better, Definition};

/// The sums, over any amount of text, that every figure is made of.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Statistics {
    /// All scored tokens.
    pub scored: Likelihood,
    /// The scored tokens that are in the model's vocabulary.
    pub known: Likelihood,
    /// Runs of non-space in the text.
    pub words: f64,
    /// The text's length in UTF-8.
    pub bytes: f64,
    /// Tokens of the text that were not scored.
    pub unscored: f64,
    /// Scored tokens whose text is not known.
    pub textless: f64,
    /// The sum over tokens of KL(first model ‖ this one), in nats.
    pub divergence: f64,
    /// Tokens at which this model and the first have the same likeliest token.
    pub agreements: f64,
}

/// The probability of some tokens.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Likelihood {
    /// How many there are.
    pub tokens: f64,
    /// How many had probability 0. They are kept apart so that the sums stay finite.
    pub impossible: f64,
    /// The sum of the natural logarithms of the others' probabilities.
    pub log_sum: f64,
}

impl Likelihood {
    /// Adds a token, given the natural logarithm of its probability.
    pub fn add(&mut self, log_probability: f64) {
        self.tokens += 1.0;
        if log_probability == f64::NEG_INFINITY {
            self.impossible += 1.0;
        } else {
            self.log_sum += log_probability;
        }
    }

    /// -ln p of all the tokens, in nats.
    pub fn surprisal(&self) -> f64 {
        if self.impossible > 0.0 {
            f64::INFINITY
        } else {
            // Not a negation, which would turn certainty into -0.
            0.0 - self.log_sum
        }
    }

    /// The mean surprisal of a token, in nats.
    pub fn cross_entropy(&self) -> f64 {
        self.surprisal() / self.tokens
    }

    /// The inverse of the tokens' geometric mean probability.
    pub fn perplexity(&self) -> f64 {
        self.cross_entropy().exp()
    }
}

impl Statistics {
    /// The number of values in a row.
    pub const WIDTH: usize = 12;

    /// The sums as a row. Saved states depend on this order.
    pub fn to_row(self) -> [f64; Self::WIDTH] {
        let Self { scored, known, .. } = self;
        [
            scored.tokens,
            scored.impossible,
            scored.log_sum,
            known.tokens,
            known.impossible,
            known.log_sum,
            self.words,
            self.bytes,
            self.unscored,
            self.textless,
            self.divergence,
            self.agreements,
        ]
    }

    /// The inverse of [`Statistics::to_row`].
    ///
    /// # Panics
    /// If `row` is shorter than [`Statistics::WIDTH`].
    pub fn from_row(row: &[f64]) -> Self {
        let likelihood = |row: &[f64]| Likelihood {
            tokens: row[0],
            impossible: row[1],
            log_sum: row[2],
        };
        Self {
            scored: likelihood(row),
            known: likelihood(&row[3..]),
            words: row[6],
            bytes: row[7],
            unscored: row[8],
            textless: row[9],
            divergence: row[10],
            agreements: row[11],
        }
    }

    /// The number of scored tokens that are out of the model's vocabulary.
    pub fn out_of_vocabulary(&self) -> f64 {
        self.scored.tokens - self.known.tokens
    }

    /// The surprisal of the whole text, which is NaN unless the scored tokens are that text.
    fn text_surprisal(&self) -> f64 {
        if self.unscored > 0.0 || self.textless > 0.0 {
            f64::NAN
        } else {
            self.scored.surprisal()
        }
    }

    /// Perplexity with the word for its unit.
    pub fn word_perplexity(&self) -> f64 {
        (self.text_surprisal() / self.words).exp()
    }

    /// Perplexity with the byte for its unit.
    pub fn byte_perplexity(&self) -> f64 {
        (self.text_surprisal() / self.bytes).exp()
    }

    /// The length of the text's code under the model, for each byte of text.
    pub fn bits_per_byte(&self) -> f64 {
        self.text_surprisal() / LN_2 / self.bytes
    }

    /// The mean over tokens of KL(first model ‖ this one), in nats.
    pub fn kl_divergence(&self) -> f64 {
        self.divergence / self.scored.tokens
    }

    /// The share of tokens at which this model and the first have the same likeliest token.
    pub fn top1_agreement(&self) -> f64 {
        self.agreements / self.scored.tokens
    }
}

impl AddAssign for Statistics {
    fn add_assign(&mut self, other: Self) {
        let (ours, theirs) = (self.to_row(), other.to_row());
        let sum: [f64; Self::WIDTH] = std::array::from_fn(|i| ours[i] + theirs[i]);
        *self = Self::from_row(&sum);
    }
}

impl Sum for Statistics {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        let mut sum = Self::default();
        parts.for_each(|part| sum += part);
        sum
    }
}

const fn lower(
    name: &'static str,
    label: &'static str,
    least: f64,
    decimals: usize,
    meaning: &'static str,
) -> Definition {
    Definition {
        name,
        label,
        better: Better::Lower,
        range: (least, f64::INFINITY),
        decimals,
        meaning,
    }
}

/// The metrics of language models.
pub const DEFINITIONS: &[Definition] = &[
    lower(
        "perplexity",
        "perplexity",
        1.0,
        3,
        "The model is as unsure of each token as if it chose among this many equally likely ones.",
    ),
    lower(
        "perplexity_without_oov",
        "perplexity without OOV",
        1.0,
        3,
        "Perplexity over only the words that the model knows.",
    ),
    lower(
        "cross_entropy",
        "cross-entropy (nats)",
        0.0,
        4,
        "The mean surprisal of a token, which is the logarithm of perplexity and the loss of training.",
    ),
    lower(
        "bits_per_byte",
        "bits per byte",
        0.0,
        4,
        "The bits that the model needs to encode a byte of the text, comparable across tokenizers.",
    ),
    lower(
        "word_perplexity",
        "word perplexity",
        1.0,
        3,
        "Perplexity for each word of the text, however many tokens that takes.",
    ),
    lower(
        "byte_perplexity",
        "byte perplexity",
        1.0,
        4,
        "Perplexity for each byte of the text, which is 2 to the power of bits per byte.",
    ),
    lower(
        "kl_divergence",
        "KL divergence (nats)",
        0.0,
        5,
        "How far this model's whole distribution for the next token is from the first model's.",
    ),
    Definition {
        name: "top1_agreement",
        label: "top-1 agreement",
        better: Better::Higher,
        range: (0.0, 1.0),
        decimals: 4,
        meaning: "The share of positions at which this model and the first would pick the same next token.",
    },
];

#[cfg(test)]
mod tests {
    use super::*;

    fn of(probabilities: &[f64], words: f64, bytes: f64) -> Statistics {
        let mut statistics = Statistics {
            words,
            bytes,
            ..Statistics::default()
        };
        probabilities
            .iter()
            .for_each(|p| statistics.scored.add(p.ln()));
        statistics
    }

    #[test]
    fn texts_are_pooled_by_token_word_and_byte() {
        // 1 + 2 + 9 = 12 bits, over 3 tokens, 2 words and 6 bytes.
        let mut sum = of(&[0.5, 0.25], 1.0, 4.0);
        sum += of(&[1.0 / 512.0], 1.0, 2.0);
        for (found, expected) in [
            (sum.scored.perplexity(), 16.0),
            (sum.word_perplexity(), 64.0),
            (sum.byte_perplexity(), 4.0),
            (sum.bits_per_byte(), 2.0),
        ] {
            assert!((found - expected).abs() < 1e-12, "{found}");
        }
    }

    #[test]
    fn an_impossible_token_is_infinite_with_finite_sums() {
        let sum = of(&[0.5, 0.0], 2.0, 3.0);
        assert_eq!(sum.scored.perplexity(), f64::INFINITY);
        assert!(sum.to_row().iter().all(|value| value.is_finite()));
    }

    #[test]
    fn a_partly_scored_text_has_no_byte_figures() {
        let mut sum = of(&[0.5], 2.0, 3.0);
        sum.unscored = 1.0;
        assert!(sum.bits_per_byte().is_nan() && sum.word_perplexity().is_nan());
    }
}
