//! Comparisons of sequences of token numbers: shared n-grams, edits and common subsequences.

mod classes;
pub(super) mod lcs;
pub(super) mod levenshtein;
pub(super) mod ngrams;
mod positions;

#[cfg(test)]
pub(super) mod testing {
    use rand::{RngExt, SeedableRng};
    use rand_xoshiro::Xoshiro256PlusPlus;

    /// One more than the greatest token of [`pairs`].
    pub const ALPHABET: usize = 40;

    /// Seeded pairs of up to `longest` tokens: unrelated ones, and edited copies.
    pub fn pairs(count: usize, longest: usize) -> impl Iterator<Item = (Vec<u32>, Vec<u32>)> {
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(4);
        (0..count).map(move |index| {
            let letters = [2, 5, ALPHABET as u32 - 1][index % 3];
            let mut draw = |longest: usize| -> Vec<u32> {
                let length = rng.random_range(0..=longest);
                (0..length).map(|_| rng.random_range(1..=letters)).collect()
            };
            let (first, mut second) = (draw(longest), draw(longest));
            if index % 2 == 0 {
                second.clear();
                for piece in first.chunks(7) {
                    second.extend(draw(2));
                    second.extend(piece.iter().skip(draw(2).len()));
                }
            }
            (first, second)
        })
    }
}
