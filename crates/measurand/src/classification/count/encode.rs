//! Gives a column's cells their codes, working out each distinct cell only once.

use std::hint::{cold_path, select_unpredictable};
use std::ops::Range;

use foldhash::HashMap;
use measurand_input::{Column, Values, with_integers};

use crate::Result;

const UNKNOWN: u32 = u32::MAX;
/// Whole numbers from `-NEGATIVES` up to `SMALL` index an array. That takes in -1 and -100.
const NEGATIVES: u64 = 128;
const SMALL: u64 = 1 << 18;
const LONGEST_SHORT: usize = 16;

/// The codes of the cells that one column has shown so far.
pub struct Encoder<'c> {
    column: &'c Column<'c>,
    small: Vec<u32>,
    /// Other numbers by their bits, and short texts by [`pack`].
    packed: HashMap<(u128, u32), u32>,
    long: HashMap<&'c str, u32>,
}

impl<'c> Encoder<'c> {
    pub fn new(column: &'c Column<'c>) -> Self {
        Self {
            column,
            small: Vec::new(),
            packed: HashMap::default(),
            long: HashMap::default(),
        }
    }

    /// Writes the codes of `rows`. `resolve` gives that of a row whose like has not been seen.
    pub fn encode(
        &mut self,
        rows: Range<usize>,
        codes: &mut Vec<u32>,
        mut resolve: impl FnMut(&Column, usize) -> Result<u32>,
    ) -> Result<()> {
        codes.resize(rows.len(), 0);
        let column = self.column;
        let Some(nulls) = column.nulls() else {
            return self.encode_present(rows, codes, &mut |row| resolve(column, row));
        };
        // What a null row holds is arbitrary, so it must not be remembered.
        let (mut start, mut null) = (0, None);
        for run in nulls[rows.clone()].chunk_by(|a, b| a == b) {
            let (first, codes) = (rows.start + start, &mut codes[start..][..run.len()]);
            match (run[0], null) {
                (false, _) => self.encode_present(first..first + run.len(), codes, &mut |row| {
                    resolve(column, row)
                })?,
                (true, Some(code)) => codes.fill(code),
                (true, None) => codes.fill(*null.insert(resolve(column, first)?)),
            }
            start += run.len();
        }
        Ok(())
    }

    fn encode_present(
        &mut self,
        rows: Range<usize>,
        codes: &mut [u32],
        resolve: &mut dyn FnMut(usize) -> Result<u32>,
    ) -> Result<()> {
        let first = rows.start;
        let resolve = &mut |offset| resolve(first + offset);
        with_integers!(self.column.values(),
            cells => self.numbers(&cells[rows], |number| i128::from(number) as u64, codes, resolve),
            Values::Bool(cells) => self.numbers(&cells[rows], u64::from, codes, resolve),
            Values::F32(cells) => self.numbers(&cells[rows], |number| float_key(number.into()), codes, resolve),
            Values::F64(cells) => self.numbers(&cells[rows], float_key, codes, resolve),
            Values::Dictionary { codes: cells, .. } => self.numbers(&cells[rows], u64::from, codes, resolve),
            Values::Text(texts) | Values::Json(texts) => self.texts(&texts.as_slice()[rows], codes, resolve),
            Values::List { .. } => (codes.iter_mut().enumerate()).try_for_each(|(row, code)| resolve(row).map(|found| *code = found)),
        )
    }

    fn numbers<T: Copy>(
        &mut self,
        cells: &[T],
        key: impl Fn(T) -> u64,
        codes: &mut [u32],
        resolve: &mut dyn FnMut(usize) -> Result<u32>,
    ) -> Result<()> {
        let index = |cell: T| key(cell).wrapping_add(NEGATIVES);
        // A first pass without branches nearly always finds every code.
        let (small, mut all) = (self.small.as_slice(), 0);
        for (code, &cell) in codes.iter_mut().zip(cells) {
            *code = usize::try_from(index(cell))
                .ok()
                .and_then(|at| small.get(at).copied())
                .unwrap_or(UNKNOWN);
            all |= *code;
        }
        if all != UNKNOWN {
            return Ok(());
        }
        for (row, code) in codes
            .iter_mut()
            .enumerate()
            .filter(|(_, code)| **code == UNKNOWN)
        {
            let at = index(cells[row]);
            let known = if at < SMALL {
                self.small
                    .resize(self.small.len().max(at as usize + 1), UNKNOWN);
                &mut self.small[at as usize]
            } else {
                self.packed.entry((at.into(), 0)).or_insert(UNKNOWN)
            };
            if *known == UNKNOWN {
                *known = resolve(row)?;
            }
            *code = *known;
        }
        Ok(())
    }

    fn texts(
        &mut self,
        cells: &'c [&'c str],
        codes: &mut [u32],
        resolve: &mut dyn FnMut(usize) -> Result<u32>,
    ) -> Result<()> {
        for (row, (code, &text)) in codes.iter_mut().zip(cells).enumerate() {
            let key = pack(text.as_bytes());
            let known = match &key {
                Some(key) => self.packed.get(key),
                None => self.long.get(text),
            };
            if let Some(&known) = known {
                *code = known;
                continue;
            }
            cold_path();
            *code = resolve(row)?;
            match key {
                Some(key) => self.packed.insert(key, *code),
                None => self.long.insert(text, *code),
            };
        }
        Ok(())
    }
}

/// A small whole number as itself, and any other as its bits, which then lie far from those.
fn float_key(number: f64) -> u64 {
    let whole = number as i16;
    // Only a rare NaN's bits could be flipped into a small number, and every NaN is made the usual one.
    let bits = if number.is_nan() {
        f64::NAN.to_bits()
    } else {
        number.to_bits()
    };
    if f64::from(whole) == number {
        whole as u64
    } else {
        bits ^ 0x7ffc_0000_0000_0000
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
