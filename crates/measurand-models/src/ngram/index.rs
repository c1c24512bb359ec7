//! The weights of n-grams by a 64-bit hash of their words, as in KenLM's default table.
//!
//! Without the words a look-up reads one line of memory, whose place is known beforehand. Among a
//! billion n-grams, one look-up in 10^10 would meet another n-gram's hash.

use super::tables::Weights;
use super::vocabulary::WordId;

/// So many reads are begun together, so that their waits for memory overlap.
pub(super) const BATCH: usize = 32;

/// The hash of an n-gram, which is the same in every release. The default is that of no words.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Key(u64);

impl Key {
    /// The key of these words and then `word`.
    #[inline]
    pub fn then(self, word: WordId) -> Self {
        Self(mix(self.0, u64::from(word)).max(1))
    }
}

/// A step of SplitMix64 (Steele, Lea and Flood 2014) from `hash` plus `value`.
#[inline]
pub(super) fn mix(hash: u64, value: u64) -> u64 {
    let z = hash.wrapping_add(value).wrapping_add(0x9e37_79b9_7f4a_7c15);
    let z = (z ^ (z >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let z = (z ^ (z >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    z ^ (z >> 31)
}

/// An n-gram. The default is an empty slot.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Entry {
    pub key: Key,
    pub weights: Weights,
}

impl Entry {
    /// Summed over a model's entries, in any order, this identifies it.
    pub fn hash(&self) -> u64 {
        let [high, low] =
            [self.weights.log10_probability, self.weights.log10_backoff].map(f32::to_bits);
        mix(self.key.0, u64::from(high) << 32 | u64::from(low))
    }
}

/// A table with linear probing, for the n-grams of one length.
#[derive(Debug)]
pub(super) struct Index(Vec<Entry>);

impl Index {
    /// Of an n-gram that is listed twice the first counts, as in KenLM.
    pub fn new(pieces: Vec<Vec<Entry>>) -> Self {
        let count: usize = pieces.iter().map(Vec::len).sum();
        let mut index = Self(vec![Entry::default(); count + count * 2 / 3 + 1]);
        for piece in pieces {
            for batch in piece.chunks(BATCH) {
                batch.iter().for_each(|entry| index.fetch(entry.key));
                for entry in batch {
                    let slot = index.slot(entry.key);
                    if index.0[slot].key != entry.key {
                        index.0[slot] = *entry;
                    }
                }
            }
        }
        index
    }

    /// Begins to bring the place of `key` into the cache.
    #[inline]
    pub fn fetch(&self, key: Key) {
        std::hint::black_box(self.0[self.home(key)].key);
    }

    #[inline]
    pub fn get(&self, key: Key) -> Option<Weights> {
        let entry = &self.0[self.slot(key)];
        (entry.key == key).then_some(entry.weights)
    }

    #[inline]
    fn home(&self, key: Key) -> usize {
        ((u128::from(key.0) * self.0.len() as u128) >> 64) as usize
    }

    /// The slot that holds `key`, or else the empty one that would.
    #[inline]
    fn slot(&self, key: Key) -> usize {
        let mut slot = self.home(key);
        while self.0[slot].key != key && self.0[slot].key != Key::default() {
            slot = if slot + 1 == self.0.len() {
                0
            } else {
                slot + 1
            };
        }
        slot
    }
}
