//! How a line of text becomes an n-gram model's words.

use std::ops::Range;

use super::Error;
use super::vocabulary::{BEGIN, END, WordId};

/// KenLM splits on ASCII whitespace only, so a no-break space is part of a word.
pub(super) fn is_space(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t'..=b'\r')
}

/// Where each word of `line` lies.
pub(super) fn word_spans(line: &[u8]) -> impl Iterator<Item = Range<usize>> {
    let mut end = 0;
    std::iter::from_fn(move || {
        let start = end + line[end..].iter().position(|&byte| !is_space(byte))?;
        let length = line[start..].iter().position(|&byte| is_space(byte));
        end = length.map_or(line.len(), |length| start + length);
        Some(start..end)
    })
}

/// Whether `line` holds no word, and so is no sentence.
pub fn is_blank(line: &str) -> bool {
    line.bytes().all(is_space)
}

/// `line` without the `<s>` and `</s>` that some corpora put around each sentence.
pub fn without_markers(line: &str) -> &str {
    let space = |c: char| u8::try_from(c).is_ok_and(is_space);
    let line = match line.trim_start_matches(space).strip_prefix("<s>") {
        Some(rest) if rest.starts_with(space) => rest.trim_start_matches(space),
        _ => line,
    };
    match line.trim_end_matches(space).strip_suffix("</s>") {
        Some(rest) if rest.is_empty() || rest.ends_with(space) => rest.trim_end_matches(space),
        _ => line,
    }
}

/// Passes on any word but a sentence marker, which has no probability inside a sentence.
pub(super) fn inner_word(word: WordId) -> Result<WordId, Error> {
    let marker = match word {
        BEGIN => "<s>",
        END => "</s>",
        _ => return Ok(word),
    };
    Err(Error::Invalid(format!(
        "the marker {marker} stands inside a sentence; an n-gram model needs one sentence a line"
    )))
}
