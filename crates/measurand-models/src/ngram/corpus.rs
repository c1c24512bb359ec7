//! Training text, as word numbers.

use super::Error;
use super::sentence::{inner_word, is_blank, without_markers, words};
use super::vocabulary::{BEGIN, END, Vocabulary, WordId};

/// Positions in a corpus are 32-bit.
const MAX_TOKENS: usize = u32::MAX as usize;

/// The sentences from which a model is estimated.
#[derive(Clone, Debug, Default)]
pub struct Corpus {
    pub(super) vocabulary: Vocabulary,
    /// Every sentence, between `<s>` and `</s>`.
    pub(super) tokens: Vec<WordId>,
}

impl Corpus {
    /// Adds one sentence, unless `line` is blank. A literal `<unk>` is the unknown word.
    pub fn add_sentence(&mut self, line: &str) -> Result<(), Error> {
        if is_blank(line) {
            return Ok(());
        }
        let before = self.tokens.len();
        self.append(without_markers(line).as_bytes())
            .inspect_err(|_| self.tokens.truncate(before))
    }

    fn append(&mut self, sentence: &[u8]) -> Result<(), Error> {
        self.tokens.push(BEGIN);
        for word in words(sentence) {
            let word = self.vocabulary.insert(word);
            self.tokens.push(inner_word(word)?);
        }
        self.tokens.push(END);
        if self.tokens.len() > MAX_TOKENS {
            return Err(Error::Invalid(format!(
                "the training text is over the limit of {MAX_TOKENS} tokens"
            )));
        }
        Ok(())
    }
}
