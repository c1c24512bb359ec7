//! Zhang, Kishore, Wu, Weinberger and Artzi (2020), "BERTScore: Evaluating Text Generation with BERT".

use foldhash::HashMap;

use crate::transformer::Matches;

/// Precision, recall and their harmonic mean. The default is the score of an empty text.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Score {
    /// How well the reference covers the hypothesis's tokens.
    pub precision: f64,
    /// How well the hypothesis covers the reference's tokens.
    pub recall: f64,
    /// 2PR / (P + R).
    pub f1: f64,
}

impl Score {
    /// The score of a pair whose hypothesis and reference tokens have these weights.
    pub(super) fn of(matches: &Matches, [hypothesis, reference]: &[Vec<f64>; 2]) -> Self {
        let precision = weighted_mean(&matches.candidate, hypothesis);
        let recall = weighted_mean(&matches.reference, reference);
        Self::new(precision, recall)
    }

    fn new(precision: f64, recall: f64) -> Self {
        let f1 = 2.0 * precision * recall / (precision + recall);
        Self {
            precision,
            recall,
            f1: if f1.is_finite() { f1 } else { 0.0 },
        }
    }

    /// (x - b) / (1 - b), which puts unrelated sentences near 0.
    pub fn rescaled(self, baseline: Self) -> Self {
        self.combine(baseline, |x, b| (x - b) / (1.0 - b))
    }

    fn combine(self, other: Self, rule: impl Fn(f64, f64) -> f64) -> Self {
        Self {
            precision: rule(self.precision, other.precision),
            recall: rule(self.recall, other.recall),
            f1: rule(self.f1, other.f1),
        }
    }
}

/// A hypothesis's score against all its references.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Best {
    /// The greatest P, R and F, each taken on its own as bert_score does.
    pub score: Score,
    /// The index of the reference with the greatest F, the first on a tie.
    pub reference: usize,
}

impl Best {
    pub(super) fn of(scores: impl IntoIterator<Item = Score>) -> Self {
        let candidates = scores.into_iter().enumerate();
        let candidates = candidates.map(|(reference, score)| Self { score, reference });
        let best = candidates.reduce(|best, next| Self {
            score: best.score.combine(next.score, f64::max),
            ..if next.score.f1 > best.score.f1 {
                next
            } else {
                best
            }
        });
        best.unwrap_or_default()
    }
}

/// Σ w·s / Σ w over the tokens of one side, where s is a token's greatest similarity to the other side.
fn weighted_mean(similarities: &[f32], weights: &[f64]) -> f64 {
    let terms = similarities.iter().zip(weights);
    let sum: f64 = terms.map(|(&s, w)| w * f64::from(s)).sum();
    sum / weights.iter().sum::<f64>()
}

/// How much each token counts.
#[derive(Clone, Debug)]
pub(super) struct Weighting {
    /// The start and end tokens, which count for nothing but can still be another token's best match.
    frame: [u32; 2],
    idf: Option<Idf>,
}

#[derive(Clone, Debug, Default)]
struct Idf {
    references: u64,
    /// The number of references that hold each token.
    frequencies: HashMap<u32, u64>,
}

impl Weighting {
    pub(super) fn uniform(frame: [u32; 2]) -> Self {
        Self { frame, idf: None }
    }

    pub(super) fn idf<'a>(frame: [u32; 2], references: impl Iterator<Item = &'a [u32]>) -> Self {
        let mut idf = Idf::default();
        for reference in references {
            let mut distinct = reference.to_vec();
            distinct.sort_unstable();
            distinct.dedup();
            for id in distinct {
                *idf.frequencies.entry(id).or_default() += 1;
            }
            idf.references += 1;
        }
        let idf = Some(idf);
        Self { frame, idf }
    }

    /// The weight of each token. Where each is in every reference, the IDF is 0 throughout and
    /// bert_score gives NaN; the tokens then count equally, as they do under any other equal IDF.
    pub(super) fn weights(&self, ids: &[u32]) -> Vec<f64> {
        let uniform = || {
            ids.iter()
                .map(|id| f64::from(!self.frame.contains(id)))
                .collect()
        };
        let by_idf = |idf: &Idf| ids.iter().map(|&id| idf.of(id)).collect::<Vec<_>>();
        (self.idf.as_ref().map(by_idf))
            .filter(|weights| counts(weights))
            .unwrap_or_else(uniform)
    }
}

impl Idf {
    /// ln((M + 1) / (df + 1)).
    fn of(&self, id: u32) -> f64 {
        let frequency = self.frequencies.get(&id).copied().unwrap_or(0);
        ((self.references + 1) as f64 / (frequency + 1) as f64).ln()
    }
}

/// Whether a text with these weights has any token that counts.
pub(super) fn counts(weights: &[f64]) -> bool {
    weights.iter().any(|&weight| weight > 0.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_figure_takes_its_own_best_reference() {
        let best = Best::of(
            [(0.9, 0.1), (0.5, 0.5), (0.2, 0.8), (0.5, 0.5)].map(|(p, r)| Score::new(p, r)),
        );
        let Score {
            precision,
            recall,
            f1,
        } = best.score;
        assert_eq!((precision, recall, f1, best.reference), (0.9, 0.8, 0.5, 1));
    }

    #[test]
    fn idf_counts_references_and_not_occurrences() {
        let references: [&[u32]; 3] = [&[0, 5, 5, 6, 1], &[0, 6, 1], &[0, 6, 1]];
        let weighting = Weighting::idf([0, 1], references.into_iter());
        assert_eq!(
            weighting.weights(&[0, 5, 6, 7, 1]),
            [0.0, 2f64.ln(), 0.0, 4f64.ln(), 0.0]
        );
        assert_eq!(weighting.weights(&[0, 6, 1]), [0.0, 1.0, 0.0]);
    }
}
