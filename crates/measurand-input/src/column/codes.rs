//! A map from texts to codes that is quick for short ones, as labels are.

use std::hint::select_unpredictable;

use foldhash::HashMap;

const LONGEST_SHORT: usize = 16;

/// The code of each text that has been given one.
#[derive(Debug, Default)]
pub struct TextCodes {
    short: HashMap<(u128, u32), u32>,
    long: HashMap<Box<str>, u32>,
}

impl TextCodes {
    /// The code of `text`, if it has one.
    #[inline]
    pub fn get(&self, text: &str) -> Option<u32> {
        match pack(text.as_bytes()) {
            Some(key) => self.short.get(&key).copied(),
            None => self.long.get(text).copied(),
        }
    }

    /// Gives `text` this code.
    #[cold]
    pub fn insert(&mut self, text: &str, code: u32) {
        match pack(text.as_bytes()) {
            Some(key) => self.short.insert(key, code),
            None => self.long.insert(text.into(), code),
        };
    }
}

/// All of a short text as one key, read by overlapping loads so that its length takes no branch.
#[inline]
fn pack(text: &[u8]) -> Option<(u128, u32)> {
    let length = text.len();
    if !(1..=LONGEST_SHORT).contains(&length) {
        return None;
    }
    let ends = u32::from_le_bytes([text[0], text[length / 2], text[length - 1], length as u8]);
    let wide = select_unpredictable(length >= 4, text, &[0; 4]);
    let last = wide.len() - 4;
    let word = |at: usize| {
        wide[at.min(last)..]
            .first_chunk()
            .map_or(0, |&word| u128::from(u32::from_le_bytes(word)))
    };
    Some((
        word(0) | word(4) << 32 | word(8) << 64 | word(12) << 96,
        ends,
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn short_texts_that_differ_in_any_byte_have_different_keys() {
        for length in 1..=LONGEST_SHORT {
            let plain = vec![0; length];
            assert_ne!(pack(&plain), pack(&plain[1..]));
            for at in 0..length {
                let mut changed = plain.clone();
                changed[at] = 1;
                assert_ne!(pack(&plain), pack(&changed));
            }
        }
    }
}
