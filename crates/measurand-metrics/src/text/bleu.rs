//! Papineni, Roukos, Ward and Zhu (2002), "BLEU: a Method for Automatic Evaluation of Machine
//! Translation", with the smoothing methods of Chen and Cherry (2014), as sacrebleu computes it.

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, VariantNames};

use super::compare::ngrams;
use super::metric::{Detail, Failure, Formula, Metric, Workspace, case, yes_or_no};
use super::tokens::mteval::Tokenizer;
use super::tokens::vocabulary::Side;
use crate::definition::{Better, Definition};

pub(super) const BLEU: Definition = Definition {
    name: "bleu",
    label: "BLEU",
    better: Better::Higher,
    range: (0.0, 100.0),
    decimals: 2,
    meaning: "The share of the output's word sequences that a reference also holds, marked down if the output is too short.",
};

/// What stands in for an n-gram precision of 0, which would make BLEU 0.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Display,
    EnumString,
    VariantNames,
    Serialize,
    Deserialize,
)]
#[strum(serialize_all = "kebab-case")]
#[serde(rename_all = "kebab-case")]
pub enum Smoothing {
    /// Half a match for the first order that has none, a quarter for the next, and so on.
    #[default]
    Exp,
    /// A fixed fraction of a match.
    Floor,
    /// Adds k to the matches and the total of each order above 1.
    AddK,
    /// Nothing.
    None,
}

impl Smoothing {
    /// The usual value of a method that takes one.
    pub fn usual_value(self) -> Option<f64> {
        match self {
            Self::Floor => Some(0.1),
            Self::AddK => Some(1.0),
            Self::Exp | Self::None => None,
        }
    }
}

/// BLEU's settings. The default is sacrebleu's.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Bleu {
    /// How text is split.
    pub tokenizer: Tokenizer,
    /// The smoothing method.
    pub smoothing: Smoothing,
    /// The floor or the k, if not the usual one.
    pub smoothing_value: Option<f64>,
    /// The longest n-grams, from 1 to [`MAX_ORDER`](super::MAX_ORDER).
    pub max_order: usize,
    /// Whether orders of which the hypotheses hold no n-gram are left out.
    pub effective_order: bool,
}

impl Default for Bleu {
    fn default() -> Self {
        Self {
            tokenizer: Tokenizer::default(),
            smoothing: Smoothing::default(),
            smoothing_value: None,
            max_order: 4,
            effective_order: false,
        }
    }
}

/// A row: the reference's length, then the matches and the total of each order.
struct Counts<'a> {
    reference_length: f64,
    matches: &'a [f64],
    totals: &'a [f64],
}

impl<'a> Counts<'a> {
    fn of(sum: &'a [f64]) -> Self {
        let (matches, totals) = sum[1..].split_at(sum.len() / 2);
        Self {
            reference_length: sum[0],
            matches,
            totals,
        }
    }

    fn hypothesis_length(&self) -> f64 {
        self.totals[0]
    }

    fn brevity_penalty(&self) -> f64 {
        if self.hypothesis_length() >= self.reference_length {
            return 1.0;
        }
        (1.0 - self.reference_length / self.hypothesis_length()).exp()
    }
}

impl Bleu {
    /// The lowest order that makes the score of `sum` 0 even though some words match.
    pub fn missing_order(&self, sum: &[f64]) -> Option<usize> {
        let counts = Counts::of(sum);
        let is_zero = counts.matches[0] > 0.0 && self.score(0, sum) == 0.0;
        let missing = counts.matches.iter().position(|&matches| matches == 0.0);
        missing.filter(|_| is_zero).map(|index| index + 1)
    }

    fn value(&self) -> Option<f64> {
        let usual = self.smoothing.usual_value()?;
        Some(self.smoothing_value.unwrap_or(usual))
    }

    /// Smoothed matches and totals, up to the first order that has no n-grams.
    fn fractions(&self, counts: &Counts) -> impl Iterator<Item = (f64, f64)> {
        let (value, mut share) = (self.value().unwrap_or_default(), 1.0);
        let any_match = counts.matches[0] > 0.0;
        let orders = counts.matches.iter().zip(counts.totals).enumerate();
        let smoothed = orders.map(move |(index, (&matches, &total))| match self.smoothing {
            Smoothing::AddK if any_match && index > 0 => (matches + value, total + value),
            Smoothing::Floor if any_match && matches == 0.0 => (value, total),
            Smoothing::Exp if any_match && matches == 0.0 => {
                share /= 2.0;
                (share, total)
            }
            _ => (matches, total),
        });
        smoothed.take_while(|&(_, total)| total > 0.0)
    }

    fn precisions(&self, counts: &Counts) -> impl Iterator<Item = f64> {
        self.fractions(counts)
            .map(|(matches, total)| 100.0 * matches / total)
    }

    /// BLEU = BP × exp(mean of ln pₙ).
    fn bleu(&self, sum: &[f64], effective_order: bool) -> f64 {
        let counts = Counts::of(sum);
        let (mut orders, mut logs, mut greatest) = (0, 0.0, 0.0);
        for precision in self.precisions(&counts) {
            orders += 1;
            logs += precision.ln();
            greatest = precision.max(greatest);
        }
        if orders == 0 || (orders < self.max_order && !effective_order) {
            return 0.0;
        }
        // Rounding would put a perfect score just above 100.
        counts.brevity_penalty() * (logs / orders as f64).exp().min(greatest)
    }
}

impl Formula for Bleu {
    fn definitions(&self) -> &'static [Definition] {
        &[BLEU]
    }

    fn width(&self) -> usize {
        1 + 2 * self.max_order
    }

    fn score(&self, _: usize, sum: &[f64]) -> f64 {
        self.bleu(sum, self.effective_order)
    }

    fn segment_score(&self, _: usize, row: &[f64]) -> f64 {
        self.bleu(row, true)
    }

    fn signature(&self, lowercased: bool) -> String {
        let Self {
            tokenizer,
            smoothing,
            max_order,
            ..
        } = self;
        let (case, effective) = (case(lowercased), yes_or_no(self.effective_order));
        let mut signature =
            format!("case:{case}|eff:{effective}|tok:{tokenizer}|smooth:{smoothing}");
        // sacrebleu's own fields would not tell every value and order apart.
        if let Some(value) = self.value() {
            let rounded = format!("{value:.2}");
            signature += &format!("[{rounded}]");
            if rounded.parse() != Ok(value) {
                signature += &format!("|smooth-value:{value}");
            }
        }
        if *max_order != Self::default().max_order {
            signature += &format!("|order:{max_order}");
        }
        signature
    }

    fn details(&self, _: usize, sum: &[f64]) -> Vec<(&'static str, Detail)> {
        let counts = Counts::of(sum);
        let list =
            |counts: &[f64]| Detail::List(counts.iter().copied().map(Detail::count).collect());
        let mut precisions: Vec<_> = self.precisions(&counts).map(Detail::Number).collect();
        precisions.resize(self.max_order, Detail::Number(0.0));
        vec![
            ("matches", list(counts.matches)),
            ("totals", list(counts.totals)),
            ("precisions", Detail::List(precisions)),
            ("brevity_penalty", Detail::Number(counts.brevity_penalty())),
            (
                "hypothesis_length",
                Detail::count(counts.hypothesis_length()),
            ),
            ("reference_length", Detail::count(counts.reference_length)),
        ]
    }

    fn explain(&self, _: usize, sum: &[f64]) -> Vec<String> {
        let counts = Counts::of(sum);
        let (mut lines, mut names, mut factors) = (Vec::new(), Vec::new(), Vec::new());
        for (n, (matches, total)) in (1..).zip(self.fractions(&counts)) {
            let (counted, precision) = (counts.matches[n - 1], matches / total);
            let mut line = format!(
                "p{n} = matching {n}-grams / {n}-grams = {matches} / {total} = {precision:.4}"
            );
            if matches != counted {
                line += &format!(
                    " ({} smoothing of {counted} / {})",
                    self.smoothing,
                    counts.totals[n - 1]
                );
            }
            lines.push(line);
            names.push(format!("p{n}"));
            factors.push(format!("{precision:.4}"));
        }
        let orders = factors.len();
        if orders == 0 || (orders < self.max_order && !self.effective_order) {
            lines.push(format!(
                "BLEU = 0, since the output has no {}-grams",
                orders + 1
            ));
            return lines;
        }
        let (c, r, penalty) = (
            counts.hypothesis_length(),
            counts.reference_length,
            counts.brevity_penalty(),
        );
        lines.push(if c >= r {
            format!("brevity penalty = 1, since output length {c} ≥ reference length {r}")
        } else {
            format!("brevity penalty = exp(1 - reference length / output length) = exp(1 - {r} / {c}) = {penalty:.4}")
        });
        lines.push(format!(
            "BLEU = 100 × brevity penalty × ({})^(1/{orders}) = 100 × {penalty:.4} × ({})^(1/{orders}) = {:.2}",
            names.join(" × "),
            factors.join(" × "),
            self.score(0, sum)
        ));
        lines
    }
}

impl Metric for Bleu {
    fn prepare(&self, references: &[&str], work: &mut Workspace) {
        work.words.reset();
        for reference in references {
            self.tokenizer.split(reference, &mut work.splitter);
            work.words.read(Side::Reference, &mut work.splitter);
        }
    }

    fn compare(
        &self,
        _: &[&str],
        hypothesis: &str,
        work: &mut Workspace,
        row: &mut [f64],
    ) -> Result<(), Failure> {
        self.tokenizer.split(hypothesis, &mut work.splitter);
        work.words.read(Side::Hypothesis, &mut work.splitter);
        let words = &work.words.sequences;
        let (hypothesis, references) = (words.hypothesis(), words.references());

        let lengths = references.iter().map(Vec::len);
        let closest = lengths.min_by_key(|&length| (length.abs_diff(hypothesis.len()), length));
        row[0] = closest.unwrap_or_default() as f64;
        let matches = work
            .ngrams
            .matches(hypothesis, references, words.alphabet(), self.max_order);
        for (n, &matches) in (1..).zip(matches) {
            row[n] = matches as f64;
            row[self.max_order + n] = ngrams::total(hypothesis.len(), n) as f64;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::super::metric::statistics;
    use super::*;

    /// Example 2 of the paper.
    #[test]
    fn matches_are_clipped_by_the_best_reference() {
        let references = ["the cat is on the mat", "there is a cat on the mat"];
        let row = statistics(&Bleu::default(), &references, "the the the the the the the");
        assert_eq!(row, [7.0, 2.0, 0.0, 0.0, 0.0, 7.0, 6.0, 5.0, 4.0]);
    }

    #[test]
    fn each_smoothing_fills_in_its_own_way() {
        let row = [4.0, 3.0, 1.0, 0.0, 0.0, 4.0, 3.0, 2.0, 1.0];
        for (smoothing, product) in [
            (Smoothing::Exp, 0.75 / 3.0 * (0.5 / 2.0) * 0.25),
            (Smoothing::Floor, 0.75 / 3.0 * (0.1 / 2.0) * 0.1),
            (Smoothing::AddK, 0.75 * 0.5 / 3.0 * 0.5),
            (Smoothing::None, 0.0_f64),
        ] {
            let bleu = Bleu {
                smoothing,
                ..Bleu::default()
            };
            assert!(
                (bleu.score(0, &row) - 100.0 * product.powf(0.25)).abs() < 1e-12,
                "{smoothing}"
            );
        }
    }

    #[test]
    fn a_short_segment_is_scored_on_the_orders_that_it_has() {
        let bleu = Bleu::default();
        let row = statistics(&bleu, &["good night"], "good night");
        assert_eq!(
            (bleu.score(0, &row), bleu.segment_score(0, &row)),
            (0.0, 100.0)
        );
        assert_eq!(bleu.missing_order(&row), Some(3));
    }
}
