//! One segment's references and hypothesis as sequences of token numbers.
//!
//! A hypothesis token has the number of a reference token exactly if their texts are equal.
//! Tokens that no reference holds may share a number.

use std::hash::BuildHasher;

use foldhash::fast::FixedState;
use hashbrown::HashTable;

use super::characters::is_space;
use super::interner::{Interner, Key, UNKNOWN};
use super::splitter::{HEAD, Splitter, Token};

/// Which text a sequence comes from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Side {
    /// The next reference.
    Reference,
    /// The hypothesis, which replaces the one before.
    Hypothesis,
}

/// The numbered tokens of a segment.
#[derive(Default)]
pub struct Sequences {
    /// Only the first `count` are in use: the others keep their memory.
    references: Vec<Vec<u32>>,
    count: usize,
    hypothesis: Vec<u32>,
    alphabet: usize,
}

impl Sequences {
    /// Each reference's tokens.
    pub fn references(&self) -> &[Vec<u32>] {
        &self.references[..self.count]
    }

    /// The hypothesis's tokens.
    pub fn hypothesis(&self) -> &[u32] {
        &self.hypothesis
    }

    /// One more than the greatest token number.
    pub fn alphabet(&self) -> usize {
        self.alphabet
    }

    /// The number of tokens in the longest sequence.
    pub fn longest(&self) -> usize {
        let lengths = self.references().iter().map(Vec::len);
        lengths.fold(self.hypothesis.len(), usize::max)
    }

    fn begin(&mut self, side: Side) {
        if side == Side::Reference {
            self.count += 1;
            if self.references.len() < self.count {
                self.references.push(Vec::new());
            }
        }
        self.current(side).clear();
    }

    fn current(&mut self, side: Side) -> &mut Vec<u32> {
        match side {
            Side::Reference => &mut self.references[self.count - 1],
            Side::Hypothesis => &mut self.hypothesis,
        }
    }
}

/// Numbers the words of a segment.
#[derive(Default)]
pub struct Words {
    /// The words read so far.
    pub sequences: Sequences,
    keys: Interner,
    long: LongWords,
}

impl Words {
    /// Starts on a new segment.
    pub fn reset(&mut self) {
        self.keys.reset();
        self.long.clear();
        self.sequences.count = 0;
        self.sequences.alphabet = self.keys.bound();
    }

    /// Reads the splitter's tokens as a whole text.
    pub fn read(&mut self, side: Side, splitter: &mut Splitter) {
        self.begin(side);
        self.extend(side, splitter);
    }

    /// Begins a text that is read in parts.
    pub fn begin(&mut self, side: Side) {
        self.sequences.begin(side);
    }

    /// Adds the splitter's tokens, and returns the text's length so far.
    pub fn extend(&mut self, side: Side, splitter: &mut Splitter) -> usize {
        let Self { keys, long, .. } = self;
        let (tokens, sequence) = (splitter.tokens(), self.sequences.current(side));
        let earlier = sequence.len();
        sequence.resize(earlier + tokens.len(), UNKNOWN);
        let numbered = sequence[earlier..].iter_mut().zip(tokens);
        match side {
            Side::Reference => keys.with_room(numbered.len(), |table| {
                for (number, token) in numbered {
                    *number = table.insert(key(&token, |word| long.insert(word)));
                }
            }),
            Side::Hypothesis => keys.with_room(0, |table| {
                for (number, token) in numbered {
                    *number = table.find(key(&token, |word| long.find(word)));
                }
            }),
        }
        let length = sequence.len();
        self.sequences.alphabet = keys.bound();
        length
    }
}

/// A short word's bytes and length, or a long word's place among the long words.
#[inline(always)]
fn key(token: &Token, place: impl FnOnce(&[u8]) -> u64) -> Key {
    static KEEP: [u128; HEAD] = {
        let mut masks = [0; HEAD];
        let mut length = 0;
        while length < HEAD {
            masks[length] = (1 << (8 * length)) - 1;
            length += 1;
        }
        masks
    };
    match KEEP.get(token.len()) {
        Some(keep) => {
            let bytes = u128::from_le_bytes(token.head()) & keep;
            let length = (token.len() as u64) << 56;
            (bytes as u64, (bytes >> 64) as u64 | length)
        }
        None => (place(token.bytes()), u64::MAX),
    }
}

/// The words that do not fit in a key, each known by where it starts in `text`.
#[derive(Default)]
struct LongWords {
    text: Vec<u8>,
    spans: HashTable<(usize, usize)>,
}

impl LongWords {
    const ABSENT: u64 = u64::MAX;

    fn clear(&mut self) {
        self.text.clear();
        self.spans.clear();
    }

    #[inline(never)]
    fn insert(&mut self, word: &[u8]) -> u64 {
        let Self { text, spans } = self;
        let entry = spans.entry(
            hash(word),
            |&(start, end)| text[start..end] == *word,
            |&(start, end)| hash(&text[start..end]),
        );
        let entry = entry.or_insert_with(|| {
            text.extend_from_slice(word);
            (text.len() - word.len(), text.len())
        });
        entry.get().0 as u64
    }

    #[inline(never)]
    fn find(&self, word: &[u8]) -> u64 {
        let is_word = |&(start, end): &(usize, usize)| self.text[start..end] == *word;
        let span = self.spans.find(hash(word), is_word);
        span.map_or(Self::ABSENT, |&(start, _)| start as u64)
    }
}

fn hash(word: &[u8]) -> u64 {
    FixedState::default().hash_one(word)
}

/// Whether each ASCII byte is kept, without and with whitespace.
static ASCII: [[bool; 256]; 2] = {
    let mut kept = [[true; 256]; 2];
    let mut code = 0;
    while code < 128 {
        kept[0][code as usize] = !is_space(code as u8 as char);
        code += 1;
    }
    kept
};

/// Numbers the characters of a segment.
#[derive(Default)]
pub struct Characters {
    /// The characters read so far.
    pub sequences: Sequences,
    /// The number of each character beyond ASCII, by code point, up to the greatest met so far.
    numbers: Vec<u32>,
    numbered: Vec<char>,
}

impl Characters {
    /// ASCII characters are numbered by their codes, after [`UNKNOWN`].
    const FIRST_BEYOND_ASCII: usize = 129;

    /// Starts on a new segment.
    pub fn reset(&mut self) {
        for character in self.numbered.drain(..) {
            self.numbers[character as usize] = UNKNOWN;
        }
        self.sequences.count = 0;
    }

    /// Reads a text, with or without its whitespace.
    pub fn read(&mut self, side: Side, text: &str, keep_spaces: bool) {
        self.sequences.begin(side);
        let sequence = self.sequences.current(side);
        sequence.resize(text.len(), UNKNOWN);
        let (slots, mut length) = (sequence.as_mut_slice(), 0);
        let ascii = &ASCII[usize::from(keep_spaces)];
        let mut rest = text.chars();
        loop {
            // Eight ASCII characters at a time need no decoding.
            let run = rest
                .as_str()
                .as_bytes()
                .first_chunk::<8>()
                .filter(|run| run.is_ascii());
            if let Some(run) = run {
                let (slots, mut kept) = (&mut slots[length..][..8], 0);
                for &byte in run {
                    slots[kept % 8] = u32::from(byte) + 1;
                    kept += usize::from(ascii[usize::from(byte)]);
                }
                length += kept;
                rest = rest.as_str()[8..].chars();
                continue;
            }
            if rest.as_str().is_empty() {
                break;
            }
            for character in rest.by_ref().take(8) {
                if character.is_ascii() {
                    slots[length] = character as u32 + 1;
                    length += usize::from(ascii[character as usize]);
                } else if keep_spaces || !is_space(character) {
                    slots[length] = Self::number(&mut self.numbers, &mut self.numbered, character);
                    length += 1;
                }
            }
        }
        sequence.truncate(length);
        self.sequences.alphabet = Self::FIRST_BEYOND_ASCII + self.numbered.len();
    }

    #[inline]
    fn number(numbers: &mut Vec<u32>, numbered: &mut Vec<char>, character: char) -> u32 {
        let code = character as usize;
        if numbers.len() <= code {
            numbers.resize(code + 1, UNKNOWN);
        }
        if numbers[code] == UNKNOWN {
            numbers[code] = (Self::FIRST_BEYOND_ASCII + numbered.len()) as u32;
            numbered.push(character);
        }
        numbers[code]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_that_differ_anywhere_get_different_numbers() {
        let reference = "a a\0 fifteen-letters sixteen-letters! sixteen-letters? a";
        let (mut words, mut splitter) = (Words::default(), Splitter::default());
        words.reset();
        splitter.start_at_spaces(reference);
        words.read(Side::Reference, &mut splitter);
        splitter.start_at_spaces("sixteen-letters? sixteen-letters. fifteen-letterz a\0");
        words.read(Side::Hypothesis, &mut splitter);
        assert_eq!(words.sequences.references(), [[1, 2, 3, 4, 5, 1]]);
        assert_eq!(words.sequences.hypothesis(), [5, UNKNOWN, UNKNOWN, 2]);
    }
}
