//! Where each token stands in a short sequence, as bits: the input of every bit-parallel method.

use std::ops::{BitAnd, BitOr, BitXor, Not, Shl};

/// A set of positions that fits in registers.
pub trait Bits:
    Copy
    + Default
    + From<bool>
    + Not<Output = Self>
    + BitAnd<Output = Self>
    + BitOr<Output = Self>
    + BitXor<Output = Self>
    + Shl<u32, Output = Self>
{
    /// The number of positions.
    const CAPACITY: usize = 8 * size_of::<Self>();
    /// The set of just the first position, if any.
    fn first(self) -> Self;
    /// The size of the set.
    fn count(self) -> usize;
}

macro_rules! bits {
    ($($integer:ty),*) => {$(
        impl Bits for $integer {
            #[inline]
            fn first(self) -> Self {
                self & self.wrapping_neg()
            }

            #[inline]
            fn count(self) -> usize {
                self.count_ones() as usize
            }
        }
    )*};
}
bits!(u64, u128);

/// A table from token to positions, which is empty between uses.
#[derive(Default)]
pub struct Positions<B>(Vec<B>);

impl<B: Bits> Positions<B> {
    /// Calls `action` with the positions in `block` of each token below `alphabet`.
    #[inline]
    pub fn with<T>(&mut self, block: &[u32], alphabet: usize, action: impl FnOnce(&[B]) -> T) -> T {
        debug_assert!(block.len() <= B::CAPACITY);
        if self.0.len() < alphabet {
            self.0.resize(alphabet, B::default());
        }
        let (table, mut bit) = (self.0.as_mut_slice(), B::from(true));
        for &token in block {
            table[token as usize] = table[token as usize] | bit;
            bit = bit << 1;
        }
        let result = action(table);
        for &token in block {
            table[token as usize] = B::default();
        }
        result
    }
}
