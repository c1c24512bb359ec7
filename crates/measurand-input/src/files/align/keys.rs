//! The keys of a join, numbered in the order in which they are first seen.

use std::borrow::Cow;
use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use hashbrown::HashTable;

/// A hash table that is asked for many keys at once.
pub(super) struct KeyIndex<'k> {
    pub keys: Vec<Cow<'k, str>>,
    numbers: HashTable<u32>,
    hasher: RandomState,
}

impl<'k> KeyIndex<'k> {
    pub fn with_capacity(keys: usize) -> Self {
        Self {
            keys: Vec::with_capacity(keys),
            numbers: HashTable::with_capacity(keys),
            hasher: RandomState::default(),
        }
    }

    /// The number of `key`, which gets the next one if it is new.
    pub fn insert(&mut self, key: Cow<'k, str>) -> u32 {
        let Self {
            keys,
            numbers,
            hasher,
        } = self;
        let entry = numbers.entry(
            hasher.hash_one(&key),
            |&number| keys[number as usize] == key,
            |&number| hasher.hash_one(&keys[number as usize]),
        );
        let entry = entry.or_insert_with(|| {
            keys.push(key);
            keys.len() as u32 - 1
        });
        *entry.get()
    }

    /// The number of each of `wanted` that has one.
    ///
    /// A look-up waits for memory three times. Each step is a short loop of its own, so that the
    /// waits of many keys overlap.
    pub fn find_all(&self, wanted: &[Cow<str>]) -> Vec<Option<u32>> {
        let hashes = Vec::from_iter(wanted.iter().map(|key| self.hasher.hash_one(key)));
        let guess = |&hash: &u64| self.numbers.find(hash, |_| true).copied();
        let guesses = Vec::from_iter(hashes.iter().map(guess));
        let key = |number: u32| &*self.keys[number as usize];
        let guessed = Vec::from_iter(guesses.iter().map(|guess| guess.map(key)));
        let settle = |(at, wanted): (usize, &Cow<str>)| match guessed[at]? == wanted {
            true => guesses[at],
            false => self
                .numbers
                .find(hashes[at], |&number| key(number) == wanted)
                .copied(),
        };
        wanted.iter().enumerate().map(settle).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wrong_first_guess_is_put_right() {
        let keys = Vec::from_iter((0..20_000).map(|n| Cow::from(n.to_string())));
        let mut index = KeyIndex::with_capacity(0);
        for (number, key) in (0..10_000).zip(&keys).chain([(7, &keys[7])]) {
            assert_eq!(index.insert(key.clone()), number);
        }
        let expected = (0..20_000).map(|number| Some(number).filter(|&n| n < 10_000));
        assert_eq!(index.find_all(&keys), Vec::from_iter(expected));
    }
}
