//! Words and their numbers.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use hashbrown::HashTable;

use super::sentence::{Word, words};

/// A word's number. Words are numbered as they first appear, after the three special ones.
pub(super) type WordId = u32;

pub(super) const UNKNOWN: WordId = 0;
pub(super) const BEGIN: WordId = 1;
pub(super) const END: WordId = 2;

/// Words are bytes, since ARPA files declare no encoding.
#[derive(Clone, Debug)]
pub(super) struct Vocabulary {
    spellings: Vec<u8>,
    /// Word `i` is `spellings[bounds[i]..bounds[i + 1]]`.
    bounds: Vec<usize>,
    index: HashTable<Entry>,
    hasher: RandomState,
}

/// Most words are told apart by their head, without a visit to their spelling.
#[derive(Clone, Copy, Debug)]
struct Entry {
    head: u64,
    length: u32,
    word: WordId,
}

#[inline]
fn hash(hasher: &RandomState, head: u64, word: &[u8]) -> u64 {
    match word.len() {
        ..=8 => hasher.hash_one(head),
        _ => hasher.hash_one(word),
    }
}

impl Default for Vocabulary {
    fn default() -> Self {
        let mut vocabulary = Self {
            spellings: Vec::new(),
            bounds: vec![0],
            index: HashTable::new(),
            hasher: RandomState::default(),
        };
        for special in words(b"<unk> <s> </s>") {
            vocabulary.insert(special);
        }
        vocabulary
    }
}

impl Vocabulary {
    /// The number of words, the special ones included.
    pub fn len(&self) -> usize {
        self.bounds.len() - 1
    }

    pub fn spelling(&self, word: WordId) -> &[u8] {
        &self.spellings[self.bounds[word as usize]..self.bounds[word as usize + 1]]
    }

    /// The number of `word`. `<UNK>` is the CMU toolkit's spelling of `<unk>`.
    #[inline]
    pub fn find(&self, word: Word) -> Option<WordId> {
        let Word { bytes, head, .. } = word;
        let found = self.index.find(hash(&self.hasher, head, bytes), |entry| {
            (entry.head, entry.length) == (head, bytes.len() as u32)
                && (bytes.len() <= 8 || self.spelling(entry.word) == bytes)
        });
        match found {
            Some(entry) => Some(entry.word),
            None => (bytes == b"<UNK>").then_some(UNKNOWN),
        }
    }

    /// The number of `word`, which is added if it is new.
    pub fn insert(&mut self, word: Word) -> WordId {
        if let Some(known) = self.find(word) {
            return known;
        }
        let entry = Entry {
            head: word.head,
            length: word.bytes.len() as u32,
            word: self.len() as WordId,
        };
        self.spellings.extend_from_slice(word.bytes);
        self.bounds.push(self.spellings.len());
        let mut index = std::mem::take(&mut self.index);
        let hash = |entry: &Entry| hash(&self.hasher, entry.head, self.spelling(entry.word));
        index.insert_unique(hash(&entry), entry, hash);
        self.index = index;
        entry.word
    }
}
