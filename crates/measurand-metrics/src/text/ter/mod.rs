//! Snover, Dorr, Schwartz, Micciulla and Makhoul (2006), "A Study of Translation Edit Rate with
//! Targeted Human Annotation", with the heuristics of Tercom as sacrebleu has them.

mod band;
mod shifts;
mod tokenize;

pub(super) use shifts::ShiftSearch;

use super::metric::{Detail, Failure, Formula, Metric, Workspace, case, yes_or_no};
use super::tokens::vocabulary::Side;
use crate::definition::{Better, Definition};

pub(super) const TER: Definition = Definition {
    name: "ter",
    label: "TER",
    better: Better::Lower,
    range: (0.0, f64::INFINITY),
    decimals: 2,
    meaning: "The word edits and moves of phrases that turn the output into a reference, for each 100 reference words.",
};

/// The longest text, in words. Memory grows with the square of the reference's length.
const MOST_WORDS: usize = 20_000;

/// TER's settings. A row holds the fewest edits and the references' mean length.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Ter {
    /// Whether letter case matters.
    pub case_sensitive: bool,
    /// Whether punctuation is split off words.
    pub normalized: bool,
    /// Whether punctuation is deleted.
    pub no_punct: bool,
    /// Whether those two cover Chinese characters and East Asian punctuation.
    pub asian_support: bool,
}

impl Formula for Ter {
    fn definitions(&self) -> &'static [Definition] {
        &[TER]
    }

    fn width(&self) -> usize {
        2
    }

    fn score(&self, _: usize, sum: &[f64]) -> f64 {
        let (edits, length) = (sum[0], sum[1]);
        // As in sacrebleu, any output at all against empty references scores 100.
        100.0
            * if length > 0.0 {
                edits / length
            } else {
                edits.min(1.0)
            }
    }

    fn signature(&self, lowercased: bool) -> String {
        format!(
            "case:{}|tok:tercom|norm:{}|punct:{}|asian:{}",
            case(lowercased || !self.case_sensitive),
            yes_or_no(self.normalized),
            yes_or_no(!self.no_punct),
            yes_or_no(self.asian_support)
        )
    }

    fn details(&self, _: usize, sum: &[f64]) -> Vec<(&'static str, Detail)> {
        vec![
            ("edits", Detail::count(sum[0])),
            ("reference_length", Detail::Number(sum[1])),
        ]
    }

    fn explain(&self, _: usize, sum: &[f64]) -> Vec<String> {
        let (edits, length, score) = (sum[0], (100.0 * sum[1]).round() / 100.0, self.score(0, sum));
        vec![format!(
            "TER = 100 × (shifts + substitutions + deletions + insertions) / mean reference words = 100 × {edits} / {length} = {score:.2}"
        )]
    }
}

impl Metric for Ter {
    fn prepare(&self, references: &[&str], work: &mut Workspace) {
        work.words.reset();
        for reference in references {
            self.read(Side::Reference, reference, work);
        }
    }

    fn compare(
        &self,
        _: &[&str],
        hypothesis: &str,
        work: &mut Workspace,
        row: &mut [f64],
    ) -> Result<(), Failure> {
        self.read(Side::Hypothesis, hypothesis, work);
        let words = &work.words.sequences;
        Failure::unless_within("TER", "words", words.longest(), MOST_WORDS)?;
        let (mut fewest, mut length) = (usize::MAX, 0);
        for reference in words.references() {
            let edits = work.shifts.edits(
                words.hypothesis(),
                reference,
                words.alphabet(),
                &work.progress,
            )?;
            fewest = fewest.min(edits);
            length += reference.len();
        }
        row.copy_from_slice(&[
            fewest as f64,
            length as f64 / words.references().len() as f64,
        ]);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::super::metric::statistics;
    use super::*;

    /// The example in section 3 of the paper: one shift, two substitutions and an insertion.
    #[test]
    fn a_moved_phrase_is_one_edit() {
        let reference =
            "SAUDI ARABIA denied THIS WEEK information published in the AMERICAN new york times";
        let hypothesis = "THIS WEEK THE SAUDIS denied information published in the new york times";
        assert_eq!(
            statistics(&Ter::default(), &[reference], hypothesis),
            [4.0, 13.0]
        );
    }
}
