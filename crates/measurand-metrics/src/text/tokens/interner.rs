//! Dense numbers for small keys. Keys are compared whole, so a collision changes no number.

use std::hint::select_unpredictable;

/// The number of a key that was never inserted. Inserted keys count from 1.
pub const UNKNOWN: u32 = 0;

/// Sixteen bytes, as two integers.
pub type Key = (u64, u64);

/// A sparse open-addressed table. Whether a token is new is as good as random, so unlike a general
/// hash map it does not branch on that, only on the rare collision. It is emptied in constant time.
#[derive(Default)]
pub struct Interner {
    /// A key's number plus `base`. Anything lower is left from before, and stands for empty.
    slots: Vec<u32>,
    base: u32,
    /// The number of slots in use, a power of two.
    active: usize,
    /// Keys by number. The one at [`UNKNOWN`] is the key being sought, so an empty slot matches.
    keys: Vec<Key>,
    count: u32,
}

/// The table at a fixed size, so that a loop can keep it in registers.
pub struct Table<'a> {
    slots: &'a mut [u32],
    base: u32,
    keys: &'a mut [Key],
    count: u32,
}

impl Interner {
    const FEWEST_SLOTS: usize = 2048;

    /// Forgets all keys.
    pub fn reset(&mut self) {
        self.empty_slots(Self::FEWEST_SLOTS);
        self.count = 0;
    }

    /// One more than the greatest number given.
    pub fn bound(&self) -> usize {
        self.count as usize + 1
    }

    /// Calls `action` with the table, which has room for `more` keys.
    #[inline(always)]
    pub fn with_room(&mut self, more: usize, action: impl FnOnce(&mut Table)) {
        let keys = self.bound() + more;
        if self.keys.len() < keys || self.active < slots_for(keys) {
            self.grow(keys);
        }
        let mut table = self.table();
        action(&mut table);
        self.count = table.count;
    }

    #[inline(always)]
    fn table(&mut self) -> Table<'_> {
        Table {
            slots: &mut self.slots[..self.active],
            base: self.base,
            keys: &mut self.keys,
            count: self.count,
        }
    }

    fn empty_slots(&mut self, active: usize) {
        self.base += self.count;
        if self.base > u32::MAX / 2 {
            self.slots.fill(0);
            self.base = 0;
        }
        self.active = active;
        self.slots.resize(active.max(self.slots.len()), 0);
    }

    #[inline(never)]
    fn grow(&mut self, keys: usize) {
        self.keys.resize(keys.max(self.keys.len()), Key::default());
        self.empty_slots(slots_for(keys).next_power_of_two().max(self.active));
        let mut table = self.table();
        for number in 1..=table.count {
            let (slot, _) = table.probe(table.keys[number as usize]);
            table.slots[slot] = table.base + number;
        }
    }
}

/// Collisions are rare while that costs little memory.
fn slots_for(keys: usize) -> usize {
    (16 * keys).min(2 * keys + (1 << 16))
}

impl Table<'_> {
    /// The number of `key`, which gets the next one if it is new.
    #[inline(always)]
    pub fn insert(&mut self, key: Key) -> u32 {
        let (slot, found) = self.probe(key);
        let (is_new, next) = (found == UNKNOWN, self.count + 1);
        let number = select_unpredictable(is_new, next, found);
        self.slots[slot] = self.base + number;
        self.keys[next as usize] = key;
        self.count += u32::from(is_new);
        number
    }

    /// The number of `key`, or [`UNKNOWN`].
    #[inline(always)]
    pub fn find(&mut self, key: Key) -> u32 {
        self.probe(key).1
    }

    #[inline(always)]
    fn probe(&mut self, key: Key) -> (usize, u32) {
        let product =
            u128::from(key.0 ^ 0x243F_6A88_85A3_08D3) * u128::from(key.1 ^ 0x9E37_79B9_7F4A_7C15);
        let mut slot = (product ^ product >> 64) as usize;
        self.keys[UNKNOWN as usize] = key;
        loop {
            slot &= self.slots.len() - 1;
            let number = self.slots[slot].saturating_sub(self.base);
            if self.keys[number as usize] == key {
                return (slot, number);
            }
            slot += 1;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_survive_growth_but_no_reset() {
        // The base wraps around on the way.
        let mut interner = Interner {
            base: u32::MAX / 2 - 500,
            ..Interner::default()
        };
        for _ in 0..2 {
            interner.reset();
            interner.with_room(0, |table| assert_eq!(table.find((49, 0)), UNKNOWN));
            for key in 0..1000 {
                interner.with_room(1, |table| {
                    assert_eq!(table.insert((key * key, 0)), key as u32 + 1)
                });
            }
            interner.with_room(1, |table| {
                assert_eq!([table.insert((49, 0)), table.find((0, 0))], [8, 1]);
                assert_eq!(table.find((49, 1)), UNKNOWN);
            });
        }
    }
}
