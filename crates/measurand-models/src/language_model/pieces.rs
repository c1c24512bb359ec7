//! Tokenizing a document piece by piece, with the result of tokenizing it whole.
//!
//! Each piece is encoded behind the end of the one before, whose tokens are then dropped, so that a
//! tokenizer which marks the start of its input does so only once. A cut is made only where it is
//! seen to leave the tokens on both sides as they are.

use crate::Result;

const PIECE_BYTES: usize = 1 << 15;
/// The text on each side of a cut that could change the tokens at it. With its many divisors, a
/// run that is split into equal groups, as digits are, keeps its phase.
const MARGIN_BYTES: usize = 240;
const CUTS_TRIED: usize = 64;

/// The tokens of some bytes of the text.
pub(super) struct Piece {
    /// The tokens of the text before it, which for the first piece is the prompt.
    pub before: Vec<u32>,
    pub tokens: Vec<u32>,
    pub bytes: usize,
}

/// The part of a document that is still to be tokenized.
#[derive(Debug)]
pub(super) struct Pieces {
    text: String,
    /// The length of the start of `text`, which is only there to be encoded behind.
    context: usize,
    /// The length of new text at which to look for a cut. It doubles while none is found.
    wanted: usize,
}

impl Pieces {
    /// A token that joins the end of `prompt` to the start of the text belongs to the text.
    pub fn new(prompt: &str) -> Self {
        Self {
            text: prompt.to_owned(),
            context: prompt.len(),
            wanted: PIECE_BYTES,
        }
    }

    /// Takes in the start of `text`, as much as one piece needs, and leaves the rest there.
    pub fn take(&mut self, text: &mut &str) {
        let (taken, rest) = text.split_at(text.ceil_char_boundary(PIECE_BYTES));
        self.text.push_str(taken);
        *text = rest;
    }

    /// A piece, if there is enough text and a place to cut it.
    pub fn next(&mut self, encode: &impl Fn(&str) -> Result<Vec<u32>>) -> Result<Option<Piece>> {
        if self.text.len() < self.context + self.wanted {
            return Ok(None);
        }
        let all = encode(&self.text)?;
        for cut in self.candidate_cuts() {
            let margin = self.text.floor_char_boundary(cut - MARGIN_BYTES);
            let across = encode(&self.text[margin..])?;
            let after = across.strip_prefix(&encode(&self.text[margin..cut])?[..]);
            if let Some(tokens) = after.and_then(|after| all.strip_suffix(after)) {
                let piece = self.piece(tokens.to_vec(), cut, encode)?;
                self.text.drain(..margin);
                (self.context, self.wanted) = (cut - margin, PIECE_BYTES);
                return Ok(Some(piece));
            }
        }
        self.wanted *= 2;
        Ok(None)
    }

    /// All that is left, once the document has ended.
    pub fn last(&self, encode: &impl Fn(&str) -> Result<Vec<u32>>) -> Result<Piece> {
        self.piece(encode(&self.text)?, self.text.len(), encode)
    }

    /// Places near the end: first the ends of words, then any between two characters.
    fn candidate_cuts(&self) -> Vec<usize> {
        let last = self.text.len() - MARGIN_BYTES;
        let places = (last - PIECE_BYTES / 2..last)
            .rev()
            .filter(|&at| self.text.is_char_boundary(at));
        let ends_word = |&at: &usize| {
            let (before, after) = self.text.split_at(at);
            before.ends_with(char::is_alphanumeric) && !after.starts_with(char::is_alphanumeric)
        };
        let word_ends = places.clone().filter(ends_word).take(CUTS_TRIED);
        word_ends.chain(places.take(CUTS_TRIED)).collect()
    }

    fn piece(
        &self,
        mut tokens: Vec<u32>,
        end: usize,
        encode: &impl Fn(&str) -> Result<Vec<u32>>,
    ) -> Result<Piece> {
        let context = match self.context {
            0 => Vec::new(),
            length => encode(&self.text[..length])?,
        };
        let shared = context
            .iter()
            .zip(&tokens)
            .take_while(|(a, b)| a == b)
            .count();
        Ok(Piece {
            before: tokens.drain(..shared).collect(),
            tokens,
            bytes: end - self.context,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Marks its input's start, joins a space to the next character, and groups digits in threes.
    fn encode(text: &str) -> Result<Vec<u32>> {
        let mut ids = vec![0];
        let mut characters = text.chars().peekable();
        while let Some(first) = characters.next() {
            let joined = match first {
                ' ' => [characters.next(), None],
                '0'..='9' => [(); 2].map(|()| characters.next_if(char::is_ascii_digit)),
                _ => [None; 2],
            };
            ids.push(
                joined
                    .iter()
                    .flatten()
                    .fold(first as u32, |id, &c| id * 131 + c as u32),
            );
        }
        Ok(ids)
    }

    #[test]
    fn pieces_are_bounded_and_add_up_to_the_whole() {
        for unit in ["a few  words, 12345 é\n", "数字1没有空格", "1234567", " "] {
            let text = unit.repeat(200_000 / unit.len());
            let (mut pieces, mut rest, mut all) = (Pieces::new(""), &text[..], Vec::new());
            while !rest.is_empty() {
                pieces.take(&mut rest);
                all.extend(pieces.next(&encode).unwrap());
            }
            all.push(pieces.last(&encode).unwrap());
            assert!(
                all.iter().all(|piece| piece.bytes < 3 * PIECE_BYTES),
                "{unit}"
            );
            assert_eq!(
                all.iter().map(|piece| piece.bytes).sum::<usize>(),
                text.len()
            );
            let tokens = all.into_iter().flat_map(|piece| piece.tokens);
            assert!(tokens.eq(encode(&text).unwrap()), "{unit}");
        }
    }

    #[test]
    fn a_token_across_the_end_of_the_prompt_is_scored() {
        let mut pieces = Pieces::new("a ");
        pieces.take(&mut "bc");
        let piece = pieces.last(&encode).unwrap();
        assert_eq!(piece.before, [0, 'a' as u32]);
        assert_eq!(piece.tokens, [' ' as u32 * 131 + 'b' as u32, 'c' as u32]);
    }
}
