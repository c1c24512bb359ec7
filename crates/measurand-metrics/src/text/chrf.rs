//! Popović (2015), "chrF: character n-gram F-score for automatic MT evaluation", and (2017),
//! "chrF++: words helping character n-grams", as sacrebleu computes them.

use std::slice;

use super::compare::ngrams::{self, MAX_ORDER, Ngrams};
use super::metric::{Detail, Failure, Formula, Metric, Workspace, case, yes_or_no};
use super::tokens::characters::{is_space, lowercase_into};
use super::tokens::splitter::{Splitter, between, character_at};
use super::tokens::vocabulary::{Sequences, Side};
use crate::definition::{Better, Definition};

pub(super) const CHRF: Definition = Definition {
    name: "chrf",
    label: "chrF",
    better: Better::Higher,
    range: (0.0, 100.0),
    decimals: 2,
    meaning: "How many short character sequences the output and the reference share, with recall counting for more than precision.",
};

pub(super) const CHRF_PLUS_PLUS: Definition = Definition {
    name: "chrf++",
    label: "chrF++",
    meaning: "chrF with single words and word pairs counted too.",
    ..CHRF
};

/// What sacrebleu puts in place of an undefined precision, recall or F.
const EPSILON: f64 = 1e-16;

/// chrF's settings. The default is sacrebleu's.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Chrf {
    /// Whether it is reported as `chrf++`.
    pub plus_plus: bool,
    /// The longest character n-grams, up to [`MAX_ORDER`].
    pub char_order: usize,
    /// The longest word n-grams, up to [`MAX_ORDER`].
    pub word_order: usize,
    /// How many times as important recall is as precision.
    pub beta: f64,
    /// Whether letter case is ignored.
    pub lowercase: bool,
    /// Whether whitespace counts as characters.
    pub whitespace: bool,
    /// Whether each order's F is averaged, rather than the precisions and recalls that are defined.
    pub eps_smoothing: bool,
}

impl Default for Chrf {
    fn default() -> Self {
        Self {
            plus_plus: false,
            char_order: 6,
            word_order: 0,
            beta: 2.0,
            lowercase: false,
            whitespace: false,
            eps_smoothing: false,
        }
    }
}

/// A row holds, for each order, the hypothesis's n-grams, the reference's and the matches.
fn orders(sum: &[f64]) -> &[[f64; 3]] {
    sum.as_chunks().0
}

/// The means over the orders of which both sides have n-grams.
fn precision_and_recall(sum: &[f64]) -> (f64, f64) {
    let (mut precision, mut recall, mut defined) = (0.0, 0.0, 0.0_f64);
    for &[hypothesis, reference, matches] in orders(sum) {
        if hypothesis > 0.0 && reference > 0.0 {
            precision += matches / hypothesis;
            recall += matches / reference;
            defined += 1.0;
        }
    }
    (precision / defined.max(1.0), recall / defined.max(1.0))
}

impl Chrf {
    /// chrF++'s usual settings.
    pub fn plus_plus() -> Self {
        Self {
            plus_plus: true,
            word_order: 2,
            ..Self::default()
        }
    }

    /// F = (1 + β²)PR / (β²P + R).
    fn f_score(&self, precision: f64, recall: f64) -> Option<f64> {
        let weight = self.beta * self.beta;
        let denominator = weight * precision + recall;
        (denominator > 0.0).then(|| (1.0 + weight) * precision * recall / denominator)
    }

    fn read(&self, side: Side, text: &str, work: &mut Workspace) {
        let Workspace {
            lower,
            characters,
            splitter,
            words,
            ..
        } = work;
        let text = if self.lowercase {
            lowercase_into(text, lower)
        } else {
            text
        };
        characters.read(side, text, self.whitespace);
        if self.word_order > 0 {
            split_words(text, splitter);
            words.read(side, splitter);
        }
    }

    fn count_against(&self, reference: usize, work: &mut Workspace, row: &mut [f64]) {
        let (characters, words) = row.as_chunks_mut().0.split_at_mut(self.char_order);
        count(
            &work.characters.sequences,
            reference,
            &mut work.ngrams,
            characters,
        );
        if self.word_order > 0 {
            count(&work.words.sequences, reference, &mut work.ngrams, words);
        }
    }
}

fn count(tokens: &Sequences, reference: usize, ngrams: &mut Ngrams, orders: &mut [[f64; 3]]) {
    let (hypothesis, reference) = (tokens.hypothesis(), &tokens.references()[reference]);
    let matches = ngrams.matches(
        hypothesis,
        slice::from_ref(reference),
        tokens.alphabet(),
        orders.len(),
    );
    for ((n, counts), &matches) in (1..).zip(orders).zip(matches) {
        let in_reference = ngrams::total(reference.len(), n);
        // sacrebleu does not count the hypothesis's n-grams of an order that the reference lacks.
        let in_hypothesis = if in_reference > 0 {
            ngrams::total(hypothesis.len(), n)
        } else {
            0
        };
        *counts = [in_hypothesis, in_reference, matches].map(|count| count as f64);
    }
}

/// Splits one punctuation mark off each word: the last character or, failing that, the first.
fn split_words(text: &str, splitter: &mut Splitter) {
    splitter.start_at_spaces(text);
    let marks = |b| {
        between(b, b'!', b'/')
            | between(b, b':', b'@')
            | between(b, b'[', b'`')
            | between(b, b'{', b'~')
    };
    splitter.visit(marks, |splitter, position| {
        if character_at(text, position + 1).is_none_or(is_space) {
            splitter.cut(position);
        } else if !splitter.follows_token(position) {
            let word = text[position..].split(is_space).next().unwrap_or_default();
            if !word.ends_with(|last: char| last.is_ascii_punctuation()) {
                splitter.cut(position + 1);
            }
        }
    });
}

impl Formula for Chrf {
    fn definitions(&self) -> &'static [Definition] {
        if self.plus_plus {
            &[CHRF_PLUS_PLUS]
        } else {
            &[CHRF]
        }
    }

    fn width(&self) -> usize {
        3 * (self.char_order + self.word_order)
    }

    fn score(&self, _: usize, sum: &[f64]) -> f64 {
        if !self.eps_smoothing {
            let (precision, recall) = precision_and_recall(sum);
            return 100.0 * self.f_score(precision, recall).unwrap_or(0.0);
        }
        let share = |matches: f64, total: f64| {
            if total > 0.0 {
                matches / total
            } else {
                EPSILON
            }
        };
        let f_scores = orders(sum).iter().map(|&[hypothesis, reference, matches]| {
            self.f_score(share(matches, hypothesis), share(matches, reference))
                .unwrap_or(EPSILON)
        });
        100.0 * f_scores.sum::<f64>() / orders(sum).len() as f64
    }

    fn signature(&self, lowercased: bool) -> String {
        let mut signature = format!(
            "case:{}|eff:{}|nc:{}|nw:{}|space:{}",
            case(lowercased || self.lowercase),
            yes_or_no(!self.eps_smoothing),
            self.char_order,
            self.word_order,
            yes_or_no(self.whitespace)
        );
        // sacrebleu shows β in the metric's name instead.
        if self.beta != Self::default().beta {
            signature += &format!("|beta:{}", self.beta);
        }
        signature
    }

    fn details(&self, _: usize, sum: &[f64]) -> Vec<(&'static str, Detail)> {
        let (precision, recall) = precision_and_recall(sum);
        vec![
            ("precision", Detail::Number(100.0 * precision)),
            ("recall", Detail::Number(100.0 * recall)),
        ]
    }

    fn explain(&self, _: usize, sum: &[f64]) -> Vec<String> {
        let characters = (1..=self.char_order).map(|n| format!("character {n}-grams"));
        let words = (1..=self.word_order).map(|n| format!("word {n}-grams"));
        let line = |(kind, [hypothesis, reference, matches]): (String, &[f64; 3])| {
            format!(
                "{kind}: precision = {matches} / {hypothesis}, recall = {matches} / {reference}"
            )
        };
        let mut lines: Vec<_> = characters.chain(words).zip(orders(sum)).map(line).collect();
        let (label, score) = (self.definitions()[0].label, self.score(0, sum));
        let (weight, (p, r)) = (self.beta * self.beta, precision_and_recall(sum));
        if self.eps_smoothing {
            lines.push(format!("{label} = 100 × mean over the orders of (1 + β²)PR / (β²P + R), with β² = {weight}, = {score:.2}"));
        } else {
            lines.push(format!(
                "P = mean precision = {p:.4}, R = mean recall = {r:.4}"
            ));
            lines.push(format!(
                "{label} = 100 × (1 + β²)PR / (β²P + R) = 100 × {} × {p:.4} × {r:.4} / ({weight} × {p:.4} + {r:.4}) = {score:.2}",
                1.0 + weight
            ));
        }
        lines
    }
}

impl Metric for Chrf {
    fn prepare(&self, references: &[&str], work: &mut Workspace) {
        work.characters.reset();
        if self.word_order > 0 {
            work.words.reset();
        }
        for reference in references {
            self.read(Side::Reference, reference, work);
        }
    }

    /// Takes the reference that scores best, the first on a tie.
    fn compare(
        &self,
        references: &[&str],
        hypothesis: &str,
        work: &mut Workspace,
        row: &mut [f64],
    ) -> Result<(), Failure> {
        self.read(Side::Hypothesis, hypothesis, work);
        self.count_against(0, work, row);
        for reference in 1..references.len() {
            let other = &mut [0.0; 6 * MAX_ORDER][..row.len()];
            self.count_against(reference, work, other);
            if self.score(0, other) > self.score(0, row) {
                row.copy_from_slice(other);
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::super::metric::statistics;
    use super::*;

    #[test]
    fn orders_that_the_reference_lacks_are_left_out() {
        let chrf = Chrf {
            char_order: 3,
            ..Chrf::default()
        };
        let row = statistics(&chrf, &["xy", "a b"], "abc");
        assert_eq!(row, [3.0, 2.0, 2.0, 2.0, 1.0, 1.0, 0.0, 0.0, 0.0]);
        let precision = (2.0 / 3.0 + 0.5) / 2.0;
        assert!((chrf.score(0, &row) - 500.0 * precision / (4.0 * precision + 1.0)).abs() < 1e-12);
    }

    #[test]
    fn one_mark_is_split_off_each_word() {
        let (text, mut splitter, mut joined) =
            ("(a) (b c.. . d-e", Splitter::default(), String::new());
        split_words(text, &mut splitter);
        splitter.join_into(text, &mut joined);
        assert_eq!(joined, "(a ) ( b c. . . d-e");
    }
}
