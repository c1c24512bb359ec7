//! A language model's own logits, as a training loop has them.

use measurand_metrics::perplexity::{Logit, log_softmax_at};
use rayon::prelude::*;

use super::document::Origin;
use super::logprobs::TOKEN_BYTES;
use super::record::Token;
use super::totals::{System, Totals};
use crate::keys::Keys;
use crate::{Error, Result, Run};

/// Logits of shape `[sequences, length, classes]`, and the tokens that they should predict.
#[derive(Clone, Debug)]
pub struct Logits<'a, T> {
    /// The logits of each position in turn, as `f32` or `f64`.
    pub values: &'a [T],
    /// The logits that a position has: the size of the vocabulary.
    pub classes: usize,
    /// A token for each position.
    pub targets: &'a [i64],
    /// The positions that a sequence has. Each sequence is a document.
    pub length: usize,
    /// Whether a position's logits predict the next position's target, as with the labels of a
    /// Hugging Face causal model, and not its own.
    pub shift: bool,
    /// A target that is not scored, such as -100.
    pub ignore: Option<i64>,
    /// Where each sequence belongs.
    pub keys: Keys<'a>,
}

impl<T: Logit> Logits<'_, T> {
    pub(super) fn totals(&self) -> Totals {
        let ignore = self.ignore.map_or("none".to_owned(), |id| id.to_string());
        let shift = if self.shift { "yes" } else { "no" };
        let system = System {
            settings: format!("model:logits|shift:{shift}|ignore:{ignore}"),
            ..System::default()
        };
        Totals::new(vec!["logits".to_owned()], vec![system])
    }

    /// Adds the sequences, which follow `last`.
    pub(super) fn score(
        &self,
        last: &Origin,
        totals: &mut Totals,
        tokens: bool,
        run: &Run,
    ) -> Result<()> {
        self.check_shape()?;
        let positions = (0..self.targets.len()).into_par_iter();
        let scores: Vec<_> = positions
            .map(|position| self.log_probability(position, run))
            .collect();
        for (sequence, scores) in scores.chunks(self.length.max(1)).enumerate() {
            let mut records = totals.records(0, tokens, run);
            for score in scores {
                if let Some(log_probability) = score.clone()? {
                    let offset = records[0].tokens() * TOKEN_BYTES;
                    records[0].add_token(Token {
                        offset,
                        log_probability,
                        ..Token::default()
                    });
                }
            }
            records[0].mark_textless();
            totals.add(&last.following(&self.keys, sequence)?, records, tokens, run)?;
        }
        Ok(())
    }

    fn check_shape(&self) -> Result<()> {
        let (positions, classes, length) = (self.targets.len(), self.classes, self.length);
        if positions.checked_mul(classes) != Some(self.values.len()) {
            return Err(Error::input(format!(
                "there are {} logits for {positions} targets of {classes} classes each",
                self.values.len()
            )));
        }
        if !positions.is_multiple_of(length) {
            return Err(Error::input(format!(
                "{positions} targets are not whole sequences of {length}"
            )));
        }
        let sequences = positions / length.max(1);
        match self.keys.columns().find(|keys| keys.len() != sequences) {
            Some(keys) => Err(Error::input(format!(
                "{} has {} values for {sequences} sequences",
                keys.name(),
                keys.len()
            ))),
            None => Ok(()),
        }
    }

    /// That of the target at `position`, if it is scored.
    fn log_probability(&self, position: usize, run: &Run) -> Result<Option<f64>> {
        run.progress.check()?;
        let (sequence, within) = (position / self.length, position % self.length);
        let (target, shift) = (self.targets[position], usize::from(self.shift));
        if within < shift || Some(target) == self.ignore {
            return Ok(None);
        }
        let classes = self.classes;
        let Some(class) = usize::try_from(target)
            .ok()
            .filter(|&class| class < classes)
        else {
            return Err(Error::input(format!(
                "targets[{sequence}, {within}] is {target}, which is not one of {classes} classes; \
                 if it marks padding, give it as `ignore`"
            )));
        };
        let logits = &self.values[(position - shift) * classes..][..classes];
        match log_softmax_at(logits, class) {
            value if value.is_nan() => Err(Error::input(format!(
                "logits[{sequence}, {}] give no distribution: they hold NaN or infinity",
                within - shift
            ))),
            value => Ok(Some(value)),
        }
    }
}
