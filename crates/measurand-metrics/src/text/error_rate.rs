//! Word and character error rates: Levenshtein's edits over the reference's length, pooled over
//! all segments, as jiwer computes them.

use std::ops::Range;

use super::compare::levenshtein::Edit;
use super::metric::{Aligned, Detail, Failure, Formula, Metric, Workspace, case};
use super::tokens::characters::{is_space, words};
use super::tokens::vocabulary::Side;
use crate::definition::{Better, Definition};

pub(super) const WER: Definition = Definition {
    name: "wer",
    label: "WER",
    better: Better::Lower,
    range: (0.0, f64::INFINITY),
    decimals: 4,
    meaning: "The words that were substituted, deleted or inserted, for each word of the reference.",
};

pub(super) const CER: Definition = Definition {
    name: "cer",
    label: "CER",
    meaning: "The characters that were substituted, deleted or inserted, for each character of the reference.",
    ..WER
};

/// The longest text, in tokens. Time grows with the length times the number of errors.
const MOST_TOKENS: usize = 1_000_000;

/// An error rate. A row holds the substitutions, deletions, insertions and reference length.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorRate {
    /// WER, over runs of non-space.
    Words,
    /// CER, over code points, with the spaces between words.
    Characters,
}

impl ErrorRate {
    fn unit(self) -> &'static str {
        match self {
            Self::Words => "words",
            Self::Characters => "characters",
        }
    }

    fn read(self, side: Side, text: &str, work: &mut Workspace) {
        match self {
            Self::Words => {
                work.splitter.start_at_spaces(text);
                work.words.read(side, &mut work.splitter);
            }
            Self::Characters => work
                .characters
                .read(side, text.trim_matches(is_space), true),
        }
    }

    fn edits(self, reference: usize, work: &mut Workspace) -> Result<&[Edit], Failure> {
        let tokens = match self {
            Self::Words => &work.words.sequences,
            Self::Characters => &work.characters.sequences,
        };
        Failure::unless_within(
            self.definitions()[0].label,
            self.unit(),
            tokens.longest(),
            MOST_TOKENS,
        )?;
        let (reference, hypothesis) = (&tokens.references()[reference], tokens.hypothesis());
        Ok(work
            .aligner
            .align(reference, hypothesis, tokens.alphabet(), &work.progress)?)
    }

    /// The reference that needs the fewest edits, the first on a tie, and the row against it.
    fn closest(
        self,
        hypothesis: &str,
        work: &mut Workspace,
    ) -> Result<(usize, [usize; 4]), Failure> {
        self.read(Side::Hypothesis, hypothesis, work);
        let references = match self {
            Self::Words => work.words.sequences.references().len(),
            Self::Characters => work.characters.sequences.references().len(),
        };
        let errors = |row: [usize; 4]| row[0] + row[1] + row[2];
        let mut best = (0, count(self.edits(0, work)?));
        for reference in 1..references {
            let row = count(self.edits(reference, work)?);
            if errors(row) < errors(best.1) {
                best = (reference, row);
            }
        }
        Ok(best)
    }

    /// The bytes of each token of `text`.
    fn spans(self, text: &str) -> Vec<Range<usize>> {
        let span = |token: &str| {
            let start = token.as_ptr().addr() - text.as_ptr().addr();
            start..start + token.len()
        };
        match self {
            Self::Words => words(text).map(span).collect(),
            Self::Characters => text
                .trim_matches(is_space)
                .split_inclusive(|_| true)
                .map(span)
                .collect(),
        }
    }
}

fn count(edits: &[Edit]) -> [usize; 4] {
    let (mut substitutions, mut deletions, mut insertions) = (0, 0, 0);
    for &edit in edits {
        substitutions += usize::from(edit == Edit::Substitution);
        deletions += usize::from(edit == Edit::Deletion);
        insertions += usize::from(edit == Edit::Insertion);
    }
    [
        substitutions,
        deletions,
        insertions,
        edits.len() - insertions,
    ]
}

/// The text of the first `count` tokens, which are then removed from `spans`.
fn take<'a>(text: &'a str, spans: &mut &[Range<usize>], count: usize) -> &'a str {
    let taken = spans.split_off(..count).unwrap_or_default();
    taken
        .first()
        .zip(taken.last())
        .map_or("", |(first, last)| &text[first.start..last.end])
}

impl Formula for ErrorRate {
    fn definitions(&self) -> &'static [Definition] {
        match self {
            Self::Words => &[WER],
            Self::Characters => &[CER],
        }
    }

    fn width(&self) -> usize {
        4
    }

    fn score(&self, output: usize, sum: &[f64]) -> f64 {
        if sum[3] > 0.0 {
            self.segment_score(output, sum)
        } else {
            f64::NAN
        }
    }

    /// Against an empty reference this is the number of insertions, as in jiwer.
    fn segment_score(&self, _: usize, row: &[f64]) -> f64 {
        (row[0] + row[1] + row[2]) / row[3].max(1.0)
    }

    fn signature(&self, lowercased: bool) -> String {
        format!("case:{}", case(lowercased))
    }

    fn details(&self, _: usize, sum: &[f64]) -> Vec<(&'static str, Detail)> {
        let names = [
            "substitutions",
            "deletions",
            "insertions",
            "reference_length",
        ];
        names
            .into_iter()
            .zip(sum.iter().copied().map(Detail::count))
            .collect()
    }

    fn explain(&self, _: usize, sum: &[f64]) -> Vec<String> {
        vec![format!(
            "{} = (substitutions + deletions + insertions) / reference {} = ({} + {} + {}) / {} = {:.4}",
            self.definitions()[0].label,
            self.unit(),
            sum[0],
            sum[1],
            sum[2],
            sum[3],
            self.score(0, sum)
        )]
    }
}

impl Metric for ErrorRate {
    fn prepare(&self, references: &[&str], work: &mut Workspace) {
        match self {
            Self::Words => work.words.reset(references),
            Self::Characters => work.characters.reset(),
        }
        for reference in references {
            self.read(Side::Reference, reference, work);
        }
    }

    fn compare(
        &self,
        hypothesis: &str,
        work: &mut Workspace,
        row: &mut [f64],
    ) -> Result<(), Failure> {
        let (_, counts) = self.closest(hypothesis, work)?;
        row.copy_from_slice(&counts.map(|count| count as f64));
        Ok(())
    }

    fn align<'a>(
        &self,
        references: &[&'a str],
        hypothesis: &'a str,
        work: &mut Workspace,
    ) -> Result<Option<Vec<Aligned<'a>>>, Failure> {
        self.prepare(references, work);
        let (closest, _) = self.closest(hypothesis, work)?;
        let reference = references[closest];
        let spans = [self.spans(reference), self.spans(hypothesis)];
        let [mut theirs, mut ours] = [spans[0].as_slice(), spans[1].as_slice()];
        let runs = self.edits(closest, work)?.chunk_by(Edit::eq).map(|run| {
            let tokens_unless = |edit| if run[0] == edit { 0 } else { run.len() };
            Aligned {
                edit: run[0],
                reference: take(reference, &mut theirs, tokens_unless(Edit::Insertion)),
                hypothesis: take(hypothesis, &mut ours, tokens_unless(Edit::Deletion)),
            }
        });
        Ok(Some(runs.collect()))
    }
}

#[cfg(test)]
mod tests {
    use super::super::metric::statistics;
    use super::*;

    #[test]
    fn kitten_becomes_sitting_in_three_edits() {
        assert_eq!(
            statistics(&ErrorRate::Characters, &[" kitten"], "sitting\n"),
            [2.0, 0.0, 1.0, 6.0]
        );
    }

    #[test]
    fn the_alignment_is_with_the_closest_reference() {
        let (references, mut work) = (
            ["stop", "now turn left at\tthe light"],
            Workspace::default(),
        );
        let runs = ErrorRate::Words.align(&references, "turn right at the light", &mut work);
        let runs: Vec<_> = runs
            .unwrap()
            .unwrap()
            .iter()
            .map(|run| (run.edit, run.reference, run.hypothesis))
            .collect();
        let expected = [
            (Edit::Deletion, "now", ""),
            (Edit::Match, "turn", "turn"),
            (Edit::Substitution, "left", "right"),
            (Edit::Match, "at\tthe light", "at the light"),
        ];
        assert_eq!(runs, expected);
    }
}
