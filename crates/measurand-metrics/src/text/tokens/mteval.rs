//! BLEU's tokenizers, which descend from NIST's mteval scripts, as sacrebleu applies them.

use std::borrow::Cow;
use std::ops::Range;

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, VariantNames};
use wide::u8x16;

use super::characters::{Category, category, is_space};
use super::splitter::{Splitter, between, beyond_ascii, character_at, equal};

/// How BLEU splits text into tokens.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Display,
    EnumString,
    VariantNames,
    Serialize,
    Deserialize,
)]
#[strum(serialize_all = "lowercase")]
#[serde(rename_all = "lowercase")]
pub enum Tokenizer {
    /// Splits off ASCII punctuation, as mteval-v13a and WMT do.
    #[default]
    #[strum(serialize = "13a")]
    #[serde(rename = "13a")]
    V13a,
    /// Splits off Unicode punctuation and symbols, as mteval-v14 does.
    Intl,
    /// Makes each Chinese character a token, and treats the rest as `13a` does.
    Zh,
    /// Makes each character a token.
    Char,
    /// Splits at whitespace only.
    None,
}

impl Tokenizer {
    /// Starts `splitter` on `text`, and returns the text that its tokens are parts of.
    pub(in crate::text) fn split<'a>(self, text: &'a str, splitter: &mut Splitter) -> Cow<'a, str> {
        let trimmed = text.trim_end_matches(is_space);
        let text = match self {
            Self::V13a => unescape(trimmed, &["<skipped>", "-\n"]),
            Self::Zh => trimmed.trim_start_matches(is_space).into(),
            Self::Intl | Self::Char | Self::None => trimmed.into(),
        };
        splitter.start_at_spaces(&text);
        match self {
            Self::V13a => split_ascii_punctuation(&text, splitter, Some(' ')),
            Self::Intl => split_unicode_punctuation(&text, splitter),
            Self::Zh => {
                split_ascii_punctuation(&text, splitter, None);
                isolate_characters(&text, splitter, is_chinese);
            }
            Self::Char => splitter.cut_before_all(|b| !between(b, 0x80, 0xBF)),
            Self::None => {}
        }
        text
    }
}

/// Removes each of `dropped`, which hold `<` or a line feed, then decodes SGML's entities.
/// The passes are successive, so that `&amp;lt;` becomes `<`.
pub fn unescape<'a>(text: &'a str, dropped: &[&str]) -> Cow<'a, str> {
    const ENTITIES: [(&str, &str); 4] = [
        ("&quot;", "\""),
        ("&amp;", "&"),
        ("&lt;", "<"),
        ("&gt;", ">"),
    ];
    let mut text = Cow::Borrowed(text);
    if memchr::memchr3(b'<', b'\n', b'&', text.as_bytes()).is_some() {
        for (from, to) in dropped.iter().map(|&from| (from, "")).chain(ENTITIES) {
            if text.contains(from) {
                text = text.replace(from, to).into();
            }
        }
    }
    text
}

/// Marks ASCII punctuation other than `'`, `,`, `-` and `.`.
#[inline(always)]
fn symbols(bytes: u8x16) -> u8x16 {
    between(bytes, b'!', b'&')
        | between(bytes, b'(', b'+')
        | equal(bytes, b'/')
        | between(bytes, b':', b'@')
        | between(bytes, b'[', b'`')
        | between(bytes, b'{', b'~')
}

/// Whether `13a` makes this character a token wherever it stands.
pub fn is_symbol(character: char) -> bool {
    character.is_ascii_punctuation() && !matches!(character, '\'' | ',' | '-' | '.')
}

/// Splits off symbols, periods and commas outside numbers, and a dash after a digit.
/// `edge` stands in for the characters before and after the text.
pub fn split_ascii_punctuation(text: &str, splitter: &mut Splitter, edge: Option<char>) {
    splitter.isolate_all(symbols);
    let is_digit = |position: usize| {
        let byte = text.as_bytes().get(position);
        byte.map(|&byte| char::from(byte))
            .or(edge)
            .map(|c| c.is_ascii_digit())
    };
    let mut marks = Marks::default();
    splitter.visit(
        |bytes| between(bytes, b',', b'.'),
        |splitter, position| {
            let (span, before) = (position..position + 1, is_digit(position.wrapping_sub(1)));
            let is_token = match text.as_bytes()[position] {
                b'-' => before == Some(true),
                _ => marks.is_token(&span, before, is_digit(span.end)),
            };
            if is_token {
                splitter.isolate(span);
            }
        },
    );
}

fn split_unicode_punctuation(text: &str, splitter: &mut Splitter) {
    let is_number = |character: char| category(character) == Category::Number;
    let candidates = |b| symbols(b) | between(b, b'\'', b'.') | beyond_ascii(b);
    let mut marks = Marks::default();
    splitter.visit(candidates, |splitter, position| {
        let character = character_at(text, position).unwrap_or_default();
        let span = position..position + character.len_utf8();
        let is_token = match category(character) {
            Category::Symbol => true,
            Category::Punctuation => marks.is_token(
                &span,
                text[..position].chars().next_back().map(is_number),
                character_at(text, span.end).map(is_number),
            ),
            _ => false,
        };
        if is_token {
            splitter.isolate(span);
        }
    });
}

/// Decides which punctuation marks are split off, meeting them from left to right.
///
/// mteval makes two passes, for a mark after a non-digit and for a mark before one. Matches of the
/// first cannot overlap, so it takes only every other mark of a run: `..5` gives `.` and `.5`.
#[derive(Default)]
struct Marks {
    end_of_first_pass_match: Option<usize>,
}

impl Marks {
    /// `before` and `after` say whether the neighbours are digits, if there are any.
    fn is_token(&mut self, span: &Range<usize>, before: Option<bool>, after: Option<bool>) -> bool {
        if before == Some(false) && self.end_of_first_pass_match != Some(span.start) {
            self.end_of_first_pass_match = Some(span.end);
            return true;
        }
        after == Some(false)
    }
}

/// Makes each character beyond ASCII that passes `test` a token.
pub fn isolate_characters(text: &str, splitter: &mut Splitter, test: impl Fn(char) -> bool) {
    splitter.visit(beyond_ascii, |splitter, position| {
        if let Some(character) = character_at(text, position).filter(|&c| test(c)) {
            splitter.isolate(position..position + character.len_utf8());
        }
    });
}

/// The first range is sacrebleu's mistyped CJK Extension B. Published scores depend on it.
fn is_chinese(character: char) -> bool {
    matches!(character as u32,
        0x2001..=0x2A6D
        | 0x2E80..=0x2FDF
        | 0x2FF0..=0x303F
        | 0x3100..=0x312F
        | 0x31A0..=0x31EF
        | 0x3200..=0x4DB5
        | 0x4E00..=0x9FBB
        | 0xF900..=0xFA2D
        | 0xFA30..=0xFA6A
        | 0xFA70..=0xFAD9
        | 0xFE10..=0xFE1F
        | 0xFE30..=0xFE4F
        | 0xFF00..=0xFFEF)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The expected tokens are sacrebleu 2.6.0's.
    #[test]
    fn tokens_are_sacrebleus() {
        let text = ".5 $1,234.50 ..5 3-4 x-y &amp;lt; “中文” 1.";
        for (tokenizer, expected) in [
            (
                Tokenizer::V13a,
                ". 5 $ 1,234.50 . .5 3 - 4 x-y < “中文” 1 .",
            ),
            (
                Tokenizer::Intl,
                ".5 $ 1,234.50 . .5 3-4 x - y & amp ; lt ; “ 中文 ” 1.",
            ),
            (
                Tokenizer::Zh,
                ".5 $ 1,234.50 . .5 3 - 4 x-y & amp ; lt ; “ 中 文 ” 1.",
            ),
            (
                Tokenizer::Char,
                ". 5 $ 1 , 2 3 4 . 5 0 . . 5 3 - 4 x - y & a m p ; l t ; “ 中 文 ” 1 .",
            ),
            (
                Tokenizer::None,
                ".5 $1,234.50 ..5 3-4 x-y &amp;lt; “中文” 1.",
            ),
        ] {
            let (mut splitter, mut joined) = (Splitter::default(), String::new());
            let prepared = tokenizer.split(text, &mut splitter);
            splitter.join_into(&prepared, &mut joined);
            assert_eq!(joined, expected, "{tokenizer}");
        }
    }
}
