//! Dense numbers for small keys. Keys are compared whole, so a collision changes no number.

use std::hint::select_unpredictable;

/// The number of a key that was never inserted. Inserted keys count from 1.
pub const UNKNOWN: u32 = 0;

/// A key that fits in registers.
pub trait Key: Copy + Default {
    /// A hash whose high bits are well mixed.
    fn hash(self) -> u64;
    /// Equality, without a branch.
    fn equals(self, other: Self) -> bool;
}

impl Key for u64 {
    #[inline]
    fn hash(self) -> u64 {
        self.wrapping_mul(0x9E37_79B9_7F4A_7C15)
    }

    #[inline]
    fn equals(self, other: Self) -> bool {
        self == other
    }
}

impl Key for (u64, u64) {
    #[inline]
    fn hash(self) -> u64 {
        let mixed = self.0.hash() ^ self.1;
        (mixed ^ mixed >> 32).hash()
    }

    #[inline]
    fn equals(self, other: Self) -> bool {
        (self.0 ^ other.0) | (self.1 ^ other.1) == 0
    }
}

/// A sparse open-addressed table. Whether a token is new is as good as random, so unlike a general
/// hash map it does not branch on that, only on the rare collision.
#[derive(Default)]
pub struct Interner<K> {
    slots: Vec<u32>,
    /// Keys by number. The one at [`UNKNOWN`] is the key being sought, so an empty slot matches.
    keys: Vec<K>,
    next: usize,
    shift: u32,
}

impl<K: Key> Interner<K> {
    /// Slots for each key, at the least.
    const SPARSENESS: usize = 4;

    /// Forgets all keys and makes room for about `expected`.
    pub fn reset(&mut self, expected: usize) {
        self.next = 1;
        self.resize((2 * Self::SPARSENESS * expected.clamp(4, 1 << 14)).next_power_of_two());
    }

    /// One more than the greatest number given.
    #[inline]
    pub fn bound(&self) -> usize {
        self.next
    }

    /// The number of `key`, which gets the next one if it is new.
    #[inline]
    pub fn insert(&mut self, key: K) -> u32 {
        if self.next * Self::SPARSENESS >= self.slots.len() {
            self.grow();
        }
        let (slot, found) = self.probe(key);
        let is_new = found == UNKNOWN;
        let number = select_unpredictable(is_new, self.next as u32, found);
        self.slots[slot] = number;
        self.keys[self.next] = key;
        self.next += usize::from(is_new);
        number
    }

    /// The number of `key`, or [`UNKNOWN`].
    #[inline]
    pub fn find(&mut self, key: K) -> u32 {
        self.probe(key).1
    }

    #[inline]
    fn probe(&mut self, key: K) -> (usize, u32) {
        let (slots, keys) = (self.slots.as_slice(), self.keys.as_mut_slice());
        let mut slot = (key.hash() >> self.shift) as usize;
        keys[UNKNOWN as usize] = key;
        while !keys[slots[slot] as usize].equals(key) {
            slot = (slot + 1) & (slots.len() - 1);
        }
        (slot, slots[slot])
    }

    fn resize(&mut self, slots: usize) {
        self.slots.clear();
        self.slots.resize(slots, UNKNOWN);
        self.shift = u64::BITS - slots.ilog2();
        if self.keys.len() < slots / Self::SPARSENESS {
            self.keys.resize(slots / Self::SPARSENESS, K::default());
        }
    }

    #[cold]
    fn grow(&mut self) {
        self.resize(2 * self.slots.len());
        for number in 1..self.next {
            let (slot, _) = self.probe(self.keys[number]);
            self.slots[slot] = number as u32;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_survive_growth() {
        let mut interner = Interner::<u64>::default();
        interner.reset(0);
        for key in 0..1000 {
            assert_eq!(interner.insert(key * key), key as u32 + 1);
        }
        assert_eq!(interner.insert(49), 8);
        assert_eq!(interner.find(0), 1);
        assert_eq!(interner.find(50), UNKNOWN);
    }
}
