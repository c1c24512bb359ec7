//! Token boundaries as bit masks over a text's bytes, found 64 bytes at a time.

use std::hint::select_unpredictable;
use std::ops::Range;

use wide::u8x16;

use super::characters::is_space;

/// The bytes that one mask covers.
const CHUNK: usize = 64;
/// The bytes that [`Token::head`] reads at once, so the padding that the text needs.
pub const HEAD: usize = 16;

/// Marks the bytes from `low` to `high`.
#[inline(always)]
pub fn between(bytes: u8x16, low: u8, high: u8) -> u8x16 {
    (bytes - u8x16::splat(low)).simd_le(u8x16::splat(high - low))
}

/// Marks the bytes that equal `byte`.
#[inline(always)]
pub fn equal(bytes: u8x16, byte: u8) -> u8x16 {
    bytes.simd_eq(u8x16::splat(byte))
}

/// Marks the first byte of each character outside ASCII.
#[inline(always)]
pub fn beyond_ascii(bytes: u8x16) -> u8x16 {
    between(bytes, 0xC0, 0xFF)
}

/// The character that starts at byte `position`, if any.
#[inline]
pub fn character_at(text: &str, position: usize) -> Option<char> {
    text.get(position..)?.chars().next()
}

/// A token, followed in memory by at least [`HEAD`] readable bytes.
pub struct Token<'a> {
    onwards: &'a mut [u8],
    length: usize,
}

impl Token<'_> {
    /// Its length in bytes.
    #[inline]
    pub fn len(&self) -> usize {
        self.length
    }

    /// Its text.
    #[inline]
    pub fn bytes(&self) -> &[u8] {
        &self.onwards[..self.length]
    }

    /// Its first bytes and, if it is shorter, whatever follows it.
    #[inline]
    pub fn head(&self) -> [u8; HEAD] {
        *self.onwards.first_chunk().expect("the text is padded")
    }

    /// Lets `edit` change the token in place and return its new length, which is no greater.
    pub fn rewrite(&mut self, edit: impl FnOnce(&mut [u8]) -> usize) {
        self.length = edit(&mut self.onwards[..self.length]);
    }
}

/// The boundaries within one chunk, a bit for each byte.
#[derive(Clone, Copy)]
struct Boundaries {
    /// The byte belongs to no token.
    gaps: u64,
    /// No token continues from the byte before into this one.
    cuts: u64,
}

/// Splits one text at a time. A tokenizer starts it, adds its own boundaries and reads the tokens.
#[derive(Default)]
pub struct Splitter {
    /// The text, then spaces.
    bytes: Vec<u8>,
    chunks: Vec<Boundaries>,
}

impl Splitter {
    /// Starts on `text`, with the bytes that `is_gap` marks, which must include the space, as gaps.
    #[inline]
    pub fn start(&mut self, text: &str, is_gap: impl Fn(u8x16) -> u8x16) {
        self.bytes.clear();
        self.bytes.extend_from_slice(text.as_bytes());
        self.bytes.extend_from_slice(&[b' '; CHUNK + HEAD]);
        let chunks = &self.bytes.as_chunks().0[..text.len() / CHUNK + 1];
        self.chunks.clear();
        self.chunks.extend(chunks.iter().map(|chunk| Boundaries {
            gaps: mask(chunk, &is_gap),
            cuts: 0,
        }));
    }

    /// Starts on `text`, split at whitespace.
    pub fn start_at_spaces(&mut self, text: &str) {
        self.start(text, |b| between(b, b'\t', b'\r') | between(b, 0x1C, b' '));
        let may_begin_a_space = |b| equal(b, 0xC2) | between(b, 0xE1, 0xE3);
        self.visit(may_begin_a_space, |splitter, position| {
            if let Some(space) = character_at(text, position).filter(|&c| is_space(c)) {
                splitter.skip(position..position + space.len_utf8());
            }
        });
    }

    /// Makes each ASCII byte that `class` marks a token of its own.
    #[inline]
    pub fn isolate_all(&mut self, class: impl Fn(u8x16) -> u8x16) {
        let mut carry = 0;
        for (chunk, bytes) in self.chunks.iter_mut().zip(self.bytes.as_chunks().0) {
            let marked = mask(bytes, &class);
            chunk.cuts |= marked | marked << 1 | carry;
            carry = marked >> (CHUNK - 1);
        }
    }

    /// Ends any token before each byte that `class` marks.
    #[inline]
    pub fn cut_before_all(&mut self, class: impl Fn(u8x16) -> u8x16) {
        for (chunk, bytes) in self.chunks.iter_mut().zip(self.bytes.as_chunks().0) {
            chunk.cuts |= mask(bytes, &class);
        }
    }

    /// Calls `action` with the position of each byte that `class` marks, in order.
    #[inline]
    pub fn visit(
        &mut self,
        class: impl Fn(u8x16) -> u8x16,
        mut action: impl FnMut(&mut Self, usize),
    ) {
        for index in 0..self.chunks.len() {
            let mut marked = mask(&self.bytes.as_chunks().0[index], &class);
            while marked != 0 {
                action(self, index * CHUNK + marked.trailing_zeros() as usize);
                marked &= marked - 1;
            }
        }
    }

    /// Ends any token before the byte at `position`.
    #[inline]
    pub fn cut(&mut self, position: usize) {
        self.chunks[position / CHUNK].cuts |= 1 << (position % CHUNK);
    }

    /// Makes the bytes of `span` a token of their own.
    #[inline]
    pub fn isolate(&mut self, span: Range<usize>) {
        self.cut(span.start);
        self.cut(span.end);
    }

    /// Leaves the bytes of `span` out of every token.
    #[inline]
    pub fn skip(&mut self, span: Range<usize>) {
        for position in span {
            self.chunks[position / CHUNK].gaps |= 1 << (position % CHUNK);
        }
    }

    /// Whether the byte before `position` is part of a token.
    pub fn follows_token(&self, position: usize) -> bool {
        position
            .checked_sub(1)
            .is_some_and(|before| self.chunks[before / CHUNK].gaps >> (before % CHUNK) & 1 == 0)
    }

    /// Calls `action` with each token, in order.
    #[inline]
    pub fn for_each(&mut self, mut action: impl FnMut(Token)) {
        let bytes = self.bytes.as_mut_slice();
        for_each_span(&self.chunks, |span| {
            action(Token {
                length: span.len(),
                onwards: &mut bytes[span.start..],
            });
        });
    }

    /// Appends the tokens of `text`, on which it was started, with a space between each two.
    pub fn join_into(&self, text: &str, joined: &mut String) {
        let mut separator = "";
        for_each_span(&self.chunks, |span| {
            joined.push_str(separator);
            joined.push_str(&text[span]);
            separator = " ";
        });
    }
}

#[inline(always)]
fn mask(chunk: &[u8; CHUNK], class: &impl Fn(u8x16) -> u8x16) -> u64 {
    let mut bits = 0;
    for (index, &lanes) in chunk.as_chunks().0.iter().enumerate() {
        bits |= u64::from(class(u8x16::from_array(lanes)).to_bitmask()) << (16 * index);
    }
    bits
}

#[inline(always)]
fn for_each_span(chunks: &[Boundaries], mut action: impl FnMut(Range<usize>)) {
    let (mut start, mut carry) = (0, 1);
    for (index, &Boundaries { gaps, cuts }) in chunks.iter().enumerate() {
        let position = |bits: u64| index * CHUNK + bits.trailing_zeros() as usize;
        let after_gap = gaps << 1 | carry;
        carry = gaps >> (CHUNK - 1);
        let mut starts = !gaps & (after_gap | cuts);
        let mut ends = !after_gap & (gaps | cuts);
        while ends != 0 {
            // No start lies below the first end if the token began in an earlier chunk.
            let first = starts & !ends & (ends - 1);
            start = select_unpredictable(first != 0, position(first), start);
            action(start..position(ends));
            starts ^= first;
            ends &= ends - 1;
        }
        start = select_unpredictable(starts != 0, position(starts), start);
    }
}

#[cfg(test)]
mod tests {
    use super::super::characters::words;
    use super::*;

    #[test]
    fn splits_at_every_kind_of_space_wherever_chunks_end() {
        let mut splitter = Splitter::default();
        for space in ('\0'..='\u{3100}').filter(|&c| is_space(c)) {
            for length in [0, 1, 60, 61, 62, 63, 64, 65, 127, 128, 200] {
                let text = format!("{}{space}“é”{space}{space}z", "a".repeat(length));
                splitter.start_at_spaces(&text);
                let mut joined = String::new();
                splitter.join_into(&text, &mut joined);
                assert_eq!(joined, words(&text).collect::<Vec<_>>().join(" "));
            }
        }
    }
}
