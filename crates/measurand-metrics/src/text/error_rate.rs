//! Word and character error rates: Levenshtein's edits over the reference's length, pooled over
//! all segments, as jiwer computes them.

use std::ops::Range;

use super::compare::levenshtein::{Edit, common_prefix, common_suffix};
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

    /// The part of `text` that counts.
    fn trim(self, text: &str) -> &str {
        match self {
            Self::Words => text,
            Self::Characters => text.trim_matches(is_space),
        }
    }

    fn length(self, text: &str, work: &mut Workspace) -> usize {
        match self {
            Self::Words => {
                work.splitter.start_at_spaces(text);
                work.splitter.count()
            }
            Self::Characters => text.chars().count(),
        }
    }

    /// Both texts without the tokens that they begin and end with alike. Most of a good transcript
    /// is among those, and comparing bytes costs far less than numbering tokens.
    fn differing(self, [first, second]: [&str; 2]) -> [&str; 2] {
        let is_boundary = |text: &str, position: usize| match self {
            Self::Words => text.as_bytes().get(position) == Some(&b' '),
            Self::Characters => text.is_char_boundary(position),
        };
        let both = |a: usize, b: usize| is_boundary(first, a) && is_boundary(second, b);
        let alike = common_prefix(first.as_bytes(), second.as_bytes());
        let start = (0..=alike)
            .rfind(|&position| both(position, position))
            .unwrap_or(0);
        let alike = common_suffix(&first.as_bytes()[start..], &second.as_bytes()[start..]);
        let kept = (0..=alike).rfind(|&kept| both(first.len() - kept, second.len() - kept));
        [first, second].map(|text| &text[start..text.len() - kept.unwrap_or(0)])
    }

    fn edits<'w>(self, texts: [&str; 2], work: &'w mut Workspace) -> Result<&'w [Edit], Failure> {
        let sides = [Side::Reference, Side::Hypothesis].into_iter().zip(texts);
        let tokens = match self {
            Self::Words => {
                work.words.reset();
                for (side, text) in sides {
                    work.splitter.start_at_spaces(text);
                    work.words.read(side, &mut work.splitter);
                }
                &work.words.sequences
            }
            Self::Characters => {
                work.characters.reset();
                sides.for_each(|(side, text)| work.characters.read(side, text, true));
                &work.characters.sequences
            }
        };
        Failure::unless_within(
            self.definitions()[0].label,
            self.unit(),
            tokens.longest(),
            MOST_TOKENS,
        )?;
        let (reference, hypothesis) = (&tokens.references()[0], tokens.hypothesis());
        Ok(work
            .aligner
            .align(reference, hypothesis, tokens.alphabet(), &work.progress)?)
    }

    /// The reference that needs the fewest edits, the first on a tie, and their counts.
    fn closest<'a>(
        self,
        references: &[&'a str],
        hypothesis: &str,
        work: &mut Workspace,
    ) -> Result<(&'a str, [usize; 3]), Failure> {
        let mut best = ("", [usize::MAX, 0, 0]);
        for reference in references {
            let texts = [self.trim(reference), self.trim(hypothesis)];
            let counts = if texts[0] == texts[1] {
                [0; 3]
            } else {
                count(self.edits(self.differing(texts), work)?)
            };
            if counts.iter().sum::<usize>() < best.1.iter().sum() {
                best = (self.trim(reference), counts);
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
            Self::Characters => text.split_inclusive(|_| true).map(span).collect(),
        }
    }
}

/// The substitutions, deletions and insertions.
fn count(edits: &[Edit]) -> [usize; 3] {
    let mut counts = [0; 3];
    for &edit in edits {
        counts[0] += usize::from(edit == Edit::Substitution);
        counts[1] += usize::from(edit == Edit::Deletion);
        counts[2] += usize::from(edit == Edit::Insertion);
    }
    counts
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
    /// Only what differs from each hypothesis is tokenized, so there is nothing to prepare.
    fn prepare(&self, _: &[&str], _: &mut Workspace) {}

    fn compare(
        &self,
        references: &[&str],
        hypothesis: &str,
        work: &mut Workspace,
        row: &mut [f64],
    ) -> Result<(), Failure> {
        let (reference, [substitutions, deletions, insertions]) =
            self.closest(references, hypothesis, work)?;
        let counts = [
            substitutions,
            deletions,
            insertions,
            self.length(reference, work),
        ];
        row.copy_from_slice(&counts.map(|count| count as f64));
        Ok(())
    }

    fn align<'a>(
        &self,
        references: &[&'a str],
        hypothesis: &'a str,
        work: &mut Workspace,
    ) -> Result<Option<Vec<Aligned<'a>>>, Failure> {
        let reference = match references {
            [only] => self.trim(only),
            _ => self.closest(references, hypothesis, work)?.0,
        };
        let hypothesis = self.trim(hypothesis);
        let spans = [self.spans(reference), self.spans(hypothesis)];
        let [mut theirs, mut ours] = [spans[0].as_slice(), spans[1].as_slice()];
        let runs = self
            .edits([reference, hypothesis], work)?
            .chunk_by(Edit::eq)
            .map(|run| {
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
