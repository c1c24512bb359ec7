//! Gives a column's cells their codes, working out each distinct cell only once.

use std::ops::Range;

use foldhash::HashMap;
use measurand_input::{Column, TextCodes, Values, with_integers};

use crate::Result;

const UNKNOWN: u32 = u32::MAX;
/// Whole numbers from `-NEGATIVES` up to `SMALL` index an array. That takes in -1 and -100.
const NEGATIVES: u64 = 128;
const SMALL: u64 = 1 << 18;

/// The codes of the cells that one column has shown so far.
pub struct Encoder<'c> {
    column: &'c Column<'c>,
    small: Vec<u32>,
    /// Other numbers, by their bits.
    large: HashMap<u64, u32>,
    texts: TextCodes,
}

impl<'c> Encoder<'c> {
    pub fn new(column: &'c Column<'c>) -> Self {
        Self {
            column,
            small: Vec::new(),
            large: HashMap::default(),
            texts: TextCodes::default(),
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
                self.large.entry(at).or_insert(UNKNOWN)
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
        cells: &[&str],
        codes: &mut [u32],
        resolve: &mut dyn FnMut(usize) -> Result<u32>,
    ) -> Result<()> {
        for (row, (code, &text)) in codes.iter_mut().zip(cells).enumerate() {
            if let Some(known) = self.texts.get(text) {
                *code = known;
            } else {
                *code = resolve(row)?;
                self.texts.insert(text, *code);
            }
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
