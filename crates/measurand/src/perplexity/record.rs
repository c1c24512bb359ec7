//! What one system made of one document.

use measurand_metrics::perplexity::Statistics;

use super::stretches::Slices;
use crate::report::exhibits::Top;

const PASSAGE_TOKENS: usize = 64;
/// A passage is ranked as if it had at least this many tokens, so that a lone odd word does not win.
const FEWEST_RANKED_TOKENS: usize = 16;
/// An n-gram model's word can be as long as a line.
const MOST_SHOWN_BYTES: usize = 200;

/// What a record keeps besides its sums.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Keep {
    pub slices: bool,
    pub passages: bool,
    pub tokens: bool,
}

/// A scored token.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Token<'a> {
    /// Where it starts in the document, in bytes.
    pub offset: u64,
    /// Its bytes, which may be part of a character, or none if they are not known.
    pub spelling: &'a [u8],
    /// Whether a space that is not part of it stands before it.
    pub spaced: bool,
    pub log_probability: f64,
    pub out_of_vocabulary: bool,
    pub divergence: f64,
    pub agrees: bool,
}

impl Token<'_> {
    fn add_to(&self, sum: &mut Statistics) {
        sum.scored.add(self.log_probability);
        if !self.out_of_vocabulary {
            sum.known.add(self.log_probability);
        }
        sum.divergence += self.divergence;
        sum.agreements += f64::from(self.agrees);
    }
}

/// Tokens' texts and surprisals in nats, as the HTML page shows them.
pub(super) type PassageTokens = Vec<(String, f32)>;

/// Takes a document's text and its scored tokens, each in order, in memory that does not grow with them.
#[derive(Debug, Default)]
pub(super) struct Record {
    sum: Statistics,
    in_word: bool,
    /// Those of the tokens and those of the text, apart so that it matters not which is ahead.
    slices: Option<Box<[Slices; 2]>>,
    listing: Option<Box<Listing>>,
}

/// The parts of a finished [`Record`].
pub(super) struct Finished {
    pub sum: Statistics,
    pub slices: Option<Slices>,
    pub passages: Top<PassageTokens>,
    pub tokens: Vec<(String, f64)>,
}

impl Record {
    pub fn new(keep: Keep) -> Self {
        let listing = || {
            Box::new(Listing {
                keep,
                ..Listing::default()
            })
        };
        Self {
            slices: keep.slices.then(Box::default),
            listing: (keep.passages || keep.tokens).then(listing),
            ..Self::default()
        }
    }

    /// The bytes of text so far.
    pub fn bytes(&self) -> u64 {
        self.sum.bytes as u64
    }

    /// The tokens scored so far.
    pub fn tokens(&self) -> u64 {
        self.sum.scored.tokens as u64
    }

    /// Counts the words and bytes of the document's next text.
    pub fn add_text(&mut self, text: &str) {
        let (start, mut words) = (self.bytes(), 0_u64);
        for (at, character) in text.char_indices() {
            let in_word = !character.is_whitespace();
            let starts_word = in_word && !self.in_word;
            self.in_word = in_word;
            words += u64::from(starts_word);
            if let Some(slices) = &mut self.slices {
                let slice = slices[1].at(start + at as u64);
                slice.words += f64::from(starts_word);
                slice.bytes += character.len_utf8() as f64;
            }
        }
        self.sum.words += words as f64;
        self.sum.bytes += text.len() as f64;
    }

    /// As [`Record::add_text`], for a line whose end is not counted.
    pub fn add_line(&mut self, line: &str) {
        self.add_text(line);
        self.in_word = false;
    }

    pub fn add_token(&mut self, token: Token) {
        token.add_to(&mut self.sum);
        if let Some(slices) = &mut self.slices {
            token.add_to(slices[0].at(token.offset));
        }
        if let Some(listing) = &mut self.listing {
            listing.add(token);
        }
    }

    /// Records that `count` tokens of the text were not scored.
    pub fn add_unscored(&mut self, count: u64) {
        self.add_to_start(Statistics {
            unscored: count as f64,
            ..Statistics::default()
        });
    }

    /// Records that the text behind the tokens so far is not known.
    pub fn mark_textless(&mut self) {
        self.add_to_start(Statistics {
            textless: self.sum.scored.tokens,
            ..Statistics::default()
        });
    }

    fn add_to_start(&mut self, statistics: Statistics) {
        self.sum += statistics;
        if let Some(slices) = &mut self.slices {
            *slices[1].at(0) += statistics;
        }
    }

    pub fn finish(self) -> Finished {
        let mut listing = self
            .listing
            .map_or_else(Listing::default, |listing| *listing);
        listing.end_passage();
        Finished {
            sum: self.sum,
            slices: self.slices.map(|both| {
                let [mut tokens, text] = *both;
                tokens.add(text);
                tokens
            }),
            passages: listing.passages,
            tokens: listing.tokens,
        }
    }
}

/// Tokens as a person reads them.
#[derive(Debug, Default)]
struct Listing {
    keep: Keep,
    /// The start of a character, which is shown with the token that completes it.
    partial: Vec<u8>,
    passage: PassageTokens,
    passages: Top<PassageTokens>,
    tokens: Vec<(String, f64)>,
}

impl Listing {
    fn add(&mut self, token: Token) {
        let (mut text, surprisal) = (self.decode(token.spelling), 0.0 - token.log_probability);
        if self.keep.tokens {
            self.tokens.push((text.clone(), surprisal));
        }
        if self.keep.passages {
            if token.spaced {
                text.insert(0, ' ');
            }
            text.truncate(text.floor_char_boundary(MOST_SHOWN_BYTES));
            self.passage.push((text, surprisal as f32));
            if self.passage.len() == PASSAGE_TOKENS {
                self.end_passage();
            }
        }
    }

    fn decode(&mut self, spelling: &[u8]) -> String {
        self.partial.extend_from_slice(spelling);
        let whole = match str::from_utf8(&self.partial) {
            Err(error) if error.error_len().is_none() => error.valid_up_to(),
            _ => self.partial.len(),
        };
        let text = String::from_utf8_lossy(&self.partial[..whole]).into_owned();
        self.partial.drain(..whole);
        text
    }

    fn end_passage(&mut self) {
        let passage = std::mem::take(&mut self.passage);
        if passage.iter().any(|(text, _)| !text.is_empty()) {
            let surprisal: f64 = passage.iter().map(|(_, nats)| f64::from(*nats)).sum();
            let mean = surprisal / passage.len().max(FEWEST_RANKED_TOKENS) as f64;
            self.passages.offer(mean, || passage);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_word_across_two_blocks_is_one_word() {
        let mut record = Record::new(Keep::default());
        ["one t", "wo\u{a0}", "é\n"]
            .iter()
            .for_each(|block| record.add_text(block));
        let sum = record.finish().sum;
        assert_eq!((sum.words, sum.bytes), (3.0, 12.0));
    }

    #[test]
    fn a_character_is_shown_with_the_token_that_completes_it() {
        let mut record = Record::new(Keep {
            tokens: true,
            ..Keep::default()
        });
        for spelling in [&b"a\xE4"[..], b"\xB8", b"\xADb"] {
            record.add_token(Token {
                spelling,
                ..Token::default()
            });
        }
        let texts: Vec<_> = record
            .finish()
            .tokens
            .into_iter()
            .map(|(text, _)| text)
            .collect();
        assert_eq!(texts, ["a", "", "中b"]);
    }
}
