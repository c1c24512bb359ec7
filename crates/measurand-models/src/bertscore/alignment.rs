//! One pair token by token, for explanations and heat maps.

use measurand_metrics::progress::Progress;

use super::formula::{Score, counts};
use super::scorer::Scorer;
use crate::Result;

/// A token of one side of a pair.
#[derive(Clone, Debug)]
pub struct Token {
    /// Its text, without the space before it.
    pub text: String,
    /// How much it counts.
    pub weight: f64,
    /// Its greatest cosine similarity to a token of the other side.
    pub best: f32,
}

/// How the tokens of a pair match. It leaves out the start and end tokens.
#[derive(Clone, Debug)]
pub struct Alignment {
    /// The hypothesis's tokens.
    pub hypothesis: Vec<Token>,
    /// The reference's tokens.
    pub reference: Vec<Token>,
    /// The similarities of the first tokens of each, a row for each of the hypothesis's.
    pub similarities: Vec<f32>,
    /// The pair's score.
    pub score: Score,
}

impl Scorer {
    /// Aligns a pair, with the similarities of up to `shown` tokens a side, unless a side is empty.
    pub fn align(
        &self,
        [hypothesis, reference]: [&str; 2],
        shown: usize,
        progress: &Progress,
    ) -> Result<Option<Alignment>> {
        let (hypothesis, reference) = (self.tokenize(hypothesis)?, self.tokenize(reference)?);
        let pair = [&hypothesis[..], &reference[..]];
        let weights = pair.map(|ids| self.weighting().weights(ids));
        if !weights.iter().all(|weights| counts(weights)) {
            return Ok(None);
        }
        let progress = progress.silent();
        let (_, round) = self.embed_round(&[pair], &progress)?;
        let vectors = pair.map(|ids| &*round[ids]);
        let encoder = &self.model.encoder;
        let matches = encoder.best_matches(vectors[0], vectors[1], &progress)?;
        let [rows, columns] = vectors.map(|all| {
            let end = 1 + shown.min(all.tokens() - 2);
            encoder.join(&[(all, 1..end)])
        });
        Ok(Some(Alignment {
            hypothesis: self.tokens(pair[0], &weights[0], &matches.candidate),
            reference: self.tokens(pair[1], &weights[1], &matches.reference),
            similarities: encoder.similarities(&rows?, &columns?)?,
            score: Score::of(&matches, &weights),
        }))
    }

    fn tokens(&self, ids: &[u32], weights: &[f64], best: &[f32]) -> Vec<Token> {
        let token = |index: usize| {
            let bytes = self.model.tokenizer.token_bytes(ids[index]);
            Token {
                text: String::from_utf8_lossy(&bytes)
                    .trim_start_matches(' ')
                    .into(),
                weight: weights[index],
                best: best[index],
            }
        };
        (1..ids.len() - 1).map(token).collect()
    }
}
