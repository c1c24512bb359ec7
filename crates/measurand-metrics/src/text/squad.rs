//! Exact match and token F1 of short answers: Rajpurkar, Zhang, Lopyrev and Liang (2016), "SQuAD".
//! As in SQuAD 2.0, two answers that both normalise to nothing agree.

use std::slice;

use super::metric::{Detail, Failure, Formula, Metric, Workspace, overlap};
use super::tokens::characters::{Category, category, lowercase_into};
use super::tokens::vocabulary::Side;
use crate::definition::{Better, Definition};

pub(super) const EXACT_MATCH: Definition = Definition {
    name: "exact_match",
    label: "exact match",
    better: Better::Higher,
    range: (0.0, 1.0),
    decimals: 4,
    meaning: "The share of answers that equal a reference, ignoring case, punctuation and articles.",
};

pub(super) const TOKEN_F1: Definition = Definition {
    name: "token_f1",
    label: "token F1",
    meaning: "How many words an answer shares with its best reference, as the mean F-score.",
    ..EXACT_MATCH
};

/// A metric of short answers. A row holds the best score over the references, and a count of 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Squad {
    /// 1 if the words are the same, in the same order.
    ExactMatch,
    /// The F-score of the bags of words.
    TokenF1,
}

/// Lower-cases, deletes ASCII punctuation, then turns each article into a gap.
fn read(side: Side, text: &str, work: &mut Workspace) {
    lowercase_into(text, &mut work.lower);
    work.lower
        .retain(|character| !character.is_ascii_punctuation());
    work.splitter.start_at_spaces(&work.lower);
    let is_boundary = |c: char| !matches!(category(c), Category::Letter | Category::Number);
    for run in work.lower.split(is_boundary) {
        if matches!(run, "a" | "an" | "the") {
            let start = run.as_ptr().addr() - work.lower.as_ptr().addr();
            work.splitter.skip(start..start + run.len());
        }
    }
    work.words.read(side, &mut work.splitter);
}

impl Formula for Squad {
    fn definitions(&self) -> &'static [Definition] {
        match self {
            Self::ExactMatch => &[EXACT_MATCH],
            Self::TokenF1 => &[TOKEN_F1],
        }
    }

    fn width(&self) -> usize {
        2
    }

    fn score(&self, _: usize, sum: &[f64]) -> f64 {
        sum[0] / sum[1]
    }

    fn proportion(&self, sum: &[f64]) -> Option<[f64; 2]> {
        (*self == Self::ExactMatch).then(|| [sum[0], sum[1]])
    }

    fn signature(&self, _: bool) -> String {
        "case:lc|tok:squad".to_owned()
    }

    fn details(&self, _: usize, _: &[f64]) -> Vec<(&'static str, Detail)> {
        Vec::new()
    }

    fn explain(&self, _: usize, sum: &[f64]) -> Vec<String> {
        let (total, answers, score) = (sum[0], sum[1], self.score(0, sum));
        vec![match self {
            Self::ExactMatch => format!(
                "exact match = matching answers / answers = {total} / {answers} = {score:.4}"
            ),
            Self::TokenF1 => format!(
                "token F1 = mean of 2 × shared words / (output words + reference words) = {total:.4} / {answers} = {score:.4}"
            ),
        }]
    }
}

impl Metric for Squad {
    fn prepare(&self, references: &[&str], work: &mut Workspace) {
        work.words.reset();
        for reference in references {
            read(Side::Reference, reference, work);
        }
    }

    fn compare(
        &self,
        _: &[&str],
        hypothesis: &str,
        work: &mut Workspace,
        row: &mut [f64],
    ) -> Result<(), Failure> {
        read(Side::Hypothesis, hypothesis, work);
        let words = &work.words.sequences;
        let answer = words.hypothesis();
        let scores = words.references().iter().map(|reference| match self {
            _ if answer == reference => 1.0,
            Self::ExactMatch => 0.0,
            Self::TokenF1 => {
                let shared =
                    work.ngrams
                        .matches(answer, slice::from_ref(reference), words.alphabet(), 1)[0];
                overlap(shared, answer.len(), reference.len())[2]
            }
        });
        row.copy_from_slice(&[scores.fold(0.0, f64::max), 1.0]);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::super::metric::statistics;
    use super::*;

    #[test]
    fn case_punctuation_and_articles_are_ignored() {
        let scores = |references: &[&str], answer| {
            [Squad::ExactMatch, Squad::TokenF1]
                .map(|metric| statistics(&metric, references, answer)[0])
        };
        assert_eq!(
            scores(&["Paris", "U.S. theatre"], "the us theatre!"),
            [1.0, 1.0]
        );
        assert_eq!(scores(&["red blue"], "a blue red"), [0.0, 1.0]);
        assert_eq!(scores(&["1889"], "in 1889 or so"), [0.0, 0.4]);
        assert_eq!(scores(&[""], "The."), [1.0, 1.0]);
        assert_eq!(scores(&["yes"], ""), [0.0, 0.0]);
    }
}
