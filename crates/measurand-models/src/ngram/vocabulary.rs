//! Words and their numbers.

use std::hash::{BuildHasher, Hasher};

use foldhash::fast::RandomState;
use hashbrown::HashTable;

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

/// Eight bytes which, with its length, determine a word of up to eight.
fn head(word: &[u8]) -> u64 {
    if let Some(first) = word.first_chunk() {
        u64::from_le_bytes(*first)
    } else if let (Some(first), Some(last)) = (word.first_chunk(), word.last_chunk()) {
        u64::from(u32::from_le_bytes(*first)) << 32 | u64::from(u32::from_le_bytes(*last))
    } else if let (Some(&first), Some(&last)) = (word.first(), word.last()) {
        u64::from(first) << 16 | u64::from(word[word.len() / 2]) << 8 | u64::from(last)
    } else {
        0
    }
}

fn hash(hasher: &RandomState, word: &[u8]) -> u64 {
    let mut hasher = hasher.build_hasher();
    hasher.write(word);
    hasher.finish()
}

impl Default for Vocabulary {
    fn default() -> Self {
        let mut vocabulary = Self {
            spellings: Vec::new(),
            bounds: vec![0],
            index: HashTable::new(),
            hasher: RandomState::default(),
        };
        for special in ["<unk>", "<s>", "</s>"] {
            vocabulary.insert(special.as_bytes());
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
    pub fn find(&self, word: &[u8]) -> Option<WordId> {
        let (head, length) = (head(word), word.len() as u32);
        let found = self.index.find(hash(&self.hasher, word), |entry| {
            (entry.head, entry.length) == (head, length)
                && (word.len() <= 8 || self.spelling(entry.word) == word)
        });
        match found {
            Some(entry) => Some(entry.word),
            None => (word == b"<UNK>").then_some(UNKNOWN),
        }
    }

    /// The number of `word`, which is added if it is new.
    pub fn insert(&mut self, word: &[u8]) -> WordId {
        if let Some(known) = self.find(word) {
            return known;
        }
        let entry = Entry {
            head: head(word),
            length: word.len() as u32,
            word: self.len() as WordId,
        };
        self.spellings.extend_from_slice(word);
        self.bounds.push(self.spellings.len());
        let mut index = std::mem::take(&mut self.index);
        index.insert_unique(hash(&self.hasher, word), entry, |entry| {
            hash(&self.hasher, self.spelling(entry.word))
        });
        self.index = index;
        entry.word
    }
}
