//! How a line of text becomes an n-gram model's words.

use super::Error;
use super::vocabulary::{BEGIN, END, WordId};

/// KenLM splits on ASCII whitespace only, so a no-break space is part of a word.
fn is_space(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t'..=b'\r')
}

/// A word of a line.
#[derive(Clone, Copy, Debug)]
pub(super) struct Word<'a> {
    pub bytes: &'a [u8],
    /// Where it starts in the line.
    pub start: usize,
    /// Its first eight bytes, padded with zeros, by which most words are looked up.
    pub head: u64,
}

/// The words of `line`.
#[inline]
pub(super) fn words(line: &[u8]) -> impl Iterator<Item = Word<'_>> {
    Words { line, end: 0 }
}

struct Words<'a> {
    line: &'a [u8],
    end: usize,
}

impl<'a> Iterator for Words<'a> {
    type Item = Word<'a>;

    #[inline(always)]
    fn next(&mut self) -> Option<Word<'a>> {
        let spaces = self.line[self.end..]
            .iter()
            .position(|&byte| !is_space(byte))?;
        let start = self.end + spaces;
        let rest = &self.line[start..];
        let length = word_length(rest);
        self.end = start + length;
        Some(Word {
            bytes: &rest[..length],
            start,
            head: eight_bytes(rest) & (u64::MAX >> (64 - 8 * length.min(8))),
        })
    }
}

/// Looks at eight bytes at a time, since a branch for each byte is mispredicted once a word.
#[inline(always)]
fn word_length(text: &[u8]) -> usize {
    const EACH_BYTE: u64 = u64::MAX / 0xFF;
    let mut length = 0;
    while length < text.len() {
        let bytes = eight_bytes(&text[length..]);
        // The lowest bit set is in the first byte below `!`: a space or a control character.
        let low = bytes.wrapping_sub(EACH_BYTE * u64::from(b'!')) & !bytes & (EACH_BYTE * 0x80);
        length += low.trailing_zeros() as usize / 8;
        if low != 0 {
            match text.get(length) {
                Some(&byte) if !is_space(byte) => length += 1,
                _ => break,
            }
        }
    }
    length
}

/// The start of `text`, padded with zeros.
#[inline]
fn eight_bytes(text: &[u8]) -> u64 {
    match text.first_chunk() {
        Some(bytes) => u64::from_le_bytes(*bytes),
        None => (text.iter().rev()).fold(0, |bytes, &byte| bytes << 8 | u64::from(byte)),
    }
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_ascii_whitespace_ends_a_word() {
        let line = " a\tseven77 eight888\x0Bnine\u{a0}é \x01x\0\x1F!sixteen6sixteen6\r\n\0";
        for end in 0..=line.len() {
            let line = &line.as_bytes()[..end];
            let expected = line
                .split(|&byte| is_space(byte))
                .filter(|word| !word.is_empty());
            assert!(words(line).map(|word| word.bytes).eq(expected));
            assert!(words(line).all(|word| word.head == eight_bytes(word.bytes)));
        }
    }
}
