//! Token boundaries as bit masks over a text's bytes, found 64 bytes at a time.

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
    onwards: &'a [u8],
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
    /// Where the tokens start and end, once they are read. Both have slack at the end.
    starts: Vec<u32>,
    ends: Vec<u32>,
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
        for chunk in chunks {
            let gaps = mask(chunk, &is_gap);
            self.chunks.push(Boundaries { gaps, cuts: 0 });
        }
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

    /// The tokens, in order.
    #[inline]
    pub fn tokens(&mut self) -> impl ExactSizeIterator<Item = Token<'_>> {
        let count = self.find_spans();
        let bytes = self.bytes.as_slice();
        let spans = self.starts[..count].iter().zip(&self.ends[..count]);
        spans.map(move |(&start, &end)| Token {
            onwards: &bytes[start as usize..],
            length: (end - start) as usize,
        })
    }

    /// Lets `edit` change each token in place and return its new length, which is no greater.
    pub fn shorten_each(&mut self, mut edit: impl FnMut(&mut [u8]) -> usize) {
        for index in 0..self.find_spans() {
            let (start, end) = (self.starts[index] as usize, self.ends[index] as usize);
            let length = edit(&mut self.bytes[start..end]);
            self.skip(start + length..end);
        }
    }

    /// Appends the tokens of `text`, on which it was started, with a space between each two.
    pub fn join_into(&mut self, text: &str, joined: &mut String) {
        for index in 0..self.find_spans() {
            joined.push_str(if index > 0 { " " } else { "" });
            joined.push_str(&text[self.starts[index] as usize..self.ends[index] as usize]);
        }
    }

    /// The number of tokens.
    pub fn count(&self) -> usize {
        edges(&self.chunks)
            .map(|[starts, _]| starts.count_ones() as usize)
            .sum()
    }

    fn find_spans(&mut self) -> usize {
        let (mut started, mut ended) = (0, 0);
        for (offset, [starts, ends]) in (0..).step_by(CHUNK).zip(edges(&self.chunks)) {
            if self.starts.len() < started + CHUNK {
                self.starts.resize(2 * started + CHUNK, 0);
                self.ends.resize(2 * started + CHUNK, 0);
            }
            started += list_bits(starts, offset, &mut self.starts[started..]);
            ended += list_bits(ends, offset, &mut self.ends[ended..]);
        }
        ended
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

/// For each chunk, the bytes at which tokens start, and those before which tokens end.
#[inline(always)]
fn edges(chunks: &[Boundaries]) -> impl Iterator<Item = [u64; 2]> {
    let mut carry = 1;
    chunks.iter().map(move |&Boundaries { gaps, cuts }| {
        let after_gap = gaps << 1 | carry;
        carry = gaps >> (CHUNK - 1);
        [!gaps & (after_gap | cuts), !after_gap & (gaps | cuts)]
    })
}

/// Writes the positions of the set bits, and returns how many there are. It writes past them, a
/// group at a time, so that the loop's length is nearly always the same.
#[inline(always)]
fn list_bits(mut bits: u64, offset: u32, positions: &mut [u32]) -> usize {
    let count = bits.count_ones() as usize;
    for group in positions.as_chunks_mut::<16>().0 {
        for position in group {
            *position = offset + bits.trailing_zeros();
            bits &= bits.wrapping_sub(1);
        }
        if bits == 0 {
            break;
        }
    }
    count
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
