//! BERTScore of token vectors that the user has computed.

use measurand_metrics::progress::Progress;

use super::formula::{Best, Score, counts};
use crate::transformer::{Embeddings, best_matches};
use crate::{Error, Result};

/// The vectors of one text's tokens. They need not have unit length.
#[derive(Clone, Copy, Debug)]
pub struct TokenVectors<'a> {
    /// The matrix, a row for each token, with no padding.
    pub values: &'a [f32],
    /// The length of a row.
    pub width: usize,
    /// How much each token counts, if not equally. A token of weight 0 can still be matched, which
    /// is how bert_score treats the start and end tokens.
    pub weights: Option<&'a [f32]>,
}

impl TokenVectors<'_> {
    fn prepare(&self, width: usize) -> Result<(Embeddings, Vec<f64>)> {
        let refuse = |problem: String| Err(Error::Input(problem));
        let count = self.values.len();
        if self.width != width {
            return refuse(format!("embeddings have widths {width} and {}", self.width));
        }
        if width == 0 || !count.is_multiple_of(width) {
            return refuse(format!("{count} values are no embeddings of width {width}"));
        }
        if let Some(value) = self.values.iter().find(|value| !value.is_finite()) {
            return refuse(format!("an embedding holds {value}"));
        }
        let tokens = count / width;
        if self
            .values
            .chunks(width)
            .any(|row| row.iter().all(|&value| value == 0.0))
        {
            return refuse("an embedding is all zeros and has no cosine; drop padding rows".into());
        }
        let weights = match self.weights {
            None => vec![1.0; tokens],
            Some(weights) => weights.iter().map(|&weight| weight.into()).collect(),
        };
        if weights.len() != tokens {
            return refuse(format!("{tokens} tokens have {} weights", weights.len()));
        }
        if let Some(weight) = weights.iter().find(|w| !(0.0..f64::INFINITY).contains(*w)) {
            return refuse(format!(
                "a token's weight is {weight}; it must be 0 or more"
            ));
        }
        Ok((Embeddings::from_rows(self.values, width), weights))
    }
}

/// The score of `hypothesis` against its references, by the matching that texts get.
pub fn score_vectors(
    hypothesis: &TokenVectors,
    references: &[TokenVectors],
    progress: &Progress,
) -> Result<Best> {
    if references.is_empty() {
        return Err(Error::Input("it has no reference".into()));
    }
    let (vectors, weights) = hypothesis.prepare(hypothesis.width)?;
    let score = |reference: &TokenVectors| {
        let (other_vectors, other_weights) = reference.prepare(hypothesis.width)?;
        if !counts(&weights) || !counts(&other_weights) {
            return Ok(Score::default());
        }
        let matches = best_matches(&vectors, &other_vectors, &progress.silent())?;
        Ok(Score::of(&matches, &[weights.clone(), other_weights]))
    };
    Ok(Best::of(
        references.iter().map(score).collect::<Result<Vec<_>>>()?,
    ))
}
