//! The fast path: a block whose rows all have the same number of separators.

#![allow(unsafe_code)]

use wide::u8x16;

/// Text with the position of each cell's end.
pub(super) struct Grid<'t> {
    text: &'t str,
    width: usize,
    /// The start of each cell, row by row, and then the text's length. Each but the first follows
    /// an ASCII separator or line end.
    starts: Vec<u32>,
}

impl<'t> Grid<'t> {
    /// `None` unless `text` is whole lines of `width` cells.
    pub fn new(text: &'t str, separator: u8, width: usize) -> Option<Self> {
        assert!(separator.is_ascii() && u32::try_from(text.len()).is_ok());
        let bytes = text.as_bytes();
        let (starts, lines) = cell_starts(bytes, separator);
        let ends_line = |row: &[u32]| bytes[row[width - 1] as usize - 1] == b'\n';
        let regular =
            starts.len() == lines * width + 1 && starts[1..].chunks_exact(width).all(ends_line);
        regular.then_some(Self {
            text,
            width,
            starts,
        })
    }

    fn rows(&self) -> usize {
        (self.starts.len() - 1) / self.width
    }

    /// The cells of a row.
    pub fn row(&self, row: usize) -> impl Iterator<Item = &'t str> {
        let bounds = self.starts[row * self.width..][..=self.width].windows(2);
        bounds.map(|bounds| &self.text[bounds[0] as usize..bounds[1] as usize - 1])
    }

    /// The cells of a column. Those of the last keep the CR of a CRLF.
    pub fn column(&self, column: usize) -> impl Iterator<Item = &'t str> {
        assert!(column < self.width);
        let (text, width, starts) = (self.text, self.width, &self.starts[..]);
        (0..self.rows()).map(move |row| {
            let cell = row * width + column;
            // SAFETY: `cell` is below `rows * width`, which is the last index of `starts`. Starts
            // ascend, lie within the text and follow an ASCII byte, so both ends are boundaries.
            unsafe {
                let (start, next) = (*starts.get_unchecked(cell), *starts.get_unchecked(cell + 1));
                text.get_unchecked(start as usize..next as usize - 1)
            }
        })
    }
}

/// Zero and the position after each separator and line end, with the number of line ends.
fn cell_starts(bytes: &[u8], separator: u8) -> (Vec<u32>, usize) {
    #[cfg(target_arch = "x86_64")]
    {
        // The same code is twice as fast with instructions that count and clear bits.
        #[target_feature(enable = "bmi1,popcnt")]
        fn with_bit_instructions(bytes: &[u8], separator: u8) -> (Vec<u32>, usize) {
            scan(bytes, separator)
        }
        if is_x86_feature_detected!("bmi1") && is_x86_feature_detected!("popcnt") {
            // SAFETY: the CPU has both features.
            return unsafe { with_bit_instructions(bytes, separator) };
        }
    }
    scan(bytes, separator)
}

#[inline(always)]
fn scan(bytes: &[u8], separator: u8) -> (Vec<u32>, usize) {
    let (chunks, tail) = bytes.as_chunks::<64>();
    let mut padded = [0; 64];
    padded[..tail.len()].copy_from_slice(tail);
    let mut starts = Vec::with_capacity(bytes.len() / 4 + 128);
    starts.push(0);
    let mut lines = 0;
    for (chunk, after) in chunks.iter().chain([&padded]).zip((1u32..).step_by(64)) {
        let line_ends = positions_of(b'\n', chunk);
        lines += line_ends.count_ones() as usize;
        push_bits(
            &mut starts,
            line_ends | positions_of(separator, chunk),
            after,
        );
    }
    (starts, lines)
}

#[inline(always)]
fn positions_of(byte: u8, chunk: &[u8; 64]) -> u64 {
    let lanes = chunk.as_chunks::<16>().0.iter().enumerate();
    lanes.fold(0, |bits, (lane, &bytes)| {
        let found = u8x16::from_array(bytes)
            .simd_eq(u8x16::splat(byte))
            .to_bitmask();
        bits | u64::from(found) << (16 * lane)
    })
}

/// Appends `offset` plus the position of each set bit. As in simdjson (Langdale and Lemire 2019),
/// they are written eight at a time and the surplus is dropped, which keeps branches predictable.
#[inline(always)]
fn push_bits(starts: &mut Vec<u32>, mut bits: u64, offset: u32) {
    let count = bits.count_ones() as usize;
    starts.reserve(64);
    let groups = starts.spare_capacity_mut().as_chunks_mut::<8>().0;
    for group in &mut groups[..count.div_ceil(8)] {
        for slot in group {
            slot.write(offset + bits.trailing_zeros());
            bits &= bits.wrapping_sub(1);
        }
    }
    // SAFETY: at least `count` slots were written just above.
    unsafe { starts.set_len(starts.len() + count) }
}

#[cfg(test)]
mod tests {
    use super::Grid;

    #[test]
    fn cells_match_a_plain_split_at_every_alignment() {
        for padding in 0..140 {
            let text = format!(
                "{},é,\n{}",
                "x".repeat(padding),
                ",,\nab,c,日本\n".repeat(30)
            );
            let grid = Grid::new(&text, b',', 3).unwrap();
            for column in 0..3 {
                let plain = text
                    .lines()
                    .map(|line| line.split(',').nth(column).unwrap());
                assert!(grid.column(column).eq(plain));
            }
        }
    }

    #[test]
    fn a_short_row_is_not_made_up_for_by_a_long_one() {
        assert!(Grid::new("a\nb,c,d\n", b',', 2).is_none());
    }
}
