//! Sorting millions of scores: one pass deals them into buckets that fit the cache, and each
//! bucket is then sorted apart.

use rayon::prelude::*;

/// Below this many keys, a comparison sort wins.
const SMALL: usize = 1 << 9;
/// A bucket of this size and its scratch space stay within a core's second-level cache.
const BUCKET: usize = 1 << 13;
/// Keys are first told apart by this many leading bits of their range.
const FINE_BITS: u32 = 16;

/// An integer that ascends as `score` descends. Both zeros have one key.
#[inline]
pub fn key(score: f64) -> u64 {
    flip((score + 0.0).to_bits())
}

/// The score that has this [`key`].
#[inline]
pub fn score(key: u64) -> f64 {
    f64::from_bits(flip(key))
}

#[inline]
fn flip(bits: u64) -> u64 {
    bits ^ (!((bits as i64 >> 63) as u64) >> 1)
}

/// Equal slices of a range of keys.
#[derive(Clone, Copy)]
struct Bins {
    least: u64,
    shift: u32,
    last: usize,
}

impl Bins {
    /// At most `2^bits` bins that cover `keys`.
    fn over(keys: &[u64], bits: u32) -> Self {
        let (least, greatest) = keys.iter().fold((u64::MAX, 0), |(least, greatest), &key| {
            (key.min(least), key.max(greatest))
        });
        let range = greatest.saturating_sub(least);
        let shift = (u64::BITS - range.leading_zeros()).saturating_sub(bits);
        Self {
            least,
            shift,
            last: (range >> shift) as usize,
        }
    }

    /// The bin of a key; those outside the range fall in the end bins.
    #[inline]
    fn of(self, key: u64) -> usize {
        (key.saturating_sub(self.least) >> self.shift).min(self.last as u64) as usize
    }
}

/// Buckets of similar size, each a run of fine bins, found from a sample of the keys.
struct Buckets {
    bins: Bins,
    of_bin: Vec<u16>,
    count: usize,
}

impl Buckets {
    fn new(sample: &[u64], wanted: usize) -> Self {
        let bins = Bins::over(sample, FINE_BITS);
        let mut sizes = vec![0; bins.last + 1];
        sample.iter().for_each(|&key| sizes[bins.of(key)] += 1);
        let mut before = 0;
        let bucket_of = |size: usize| {
            before += size;
            ((before - size) * wanted / (sample.len() + 1)) as u16
        };
        Self {
            bins,
            of_bin: sizes.into_iter().map(bucket_of).collect(),
            count: wanted,
        }
    }

    #[inline]
    fn of(&self, key: u64) -> usize {
        usize::from(self.of_bin[self.bins.of(key)])
    }
}

/// A stretch of scores, each with the side that it goes to.
pub trait Stretch: Sync {
    /// Its scores.
    fn scores(&self) -> &[f64];
    /// Whether each score is a positive's.
    fn sides(&self) -> impl Iterator<Item = bool>;
}

/// The sorted [`key`]s of the negatives followed by those of the positives, and where those start.
///
/// It needs no memory beyond its result but a bucket's worth for each thread.
pub fn by_side<S: Stretch>(stretches: &[S]) -> (Vec<u64>, usize) {
    let total: usize = stretches.iter().map(|stretch| stretch.scores().len()).sum();
    let every = (total >> FINE_BITS) | 1;
    let sample: Vec<u64> = stretches
        .iter()
        .flat_map(|stretch| stretch.scores().iter().step_by(every))
        .map(|&score| key(score))
        .collect();
    let buckets = Buckets::new(&sample, (total / (2 * BUCKET)).clamp(1, 1024));
    let place = |score, side| {
        (
            key(score),
            usize::from(side) * buckets.count + buckets.of(key(score)),
        )
    };

    let shares = || {
        stretches.par_chunks(
            stretches
                .len()
                .div_ceil(2 * rayon::current_num_threads())
                .max(1),
        )
    };
    let count_share = |share: &[S]| {
        let mut sizes = vec![0; 2 * buckets.count];
        for stretch in share {
            stretch
                .scores()
                .iter()
                .zip(stretch.sides())
                .for_each(|(&score, side)| sizes[place(score, side).1] += 1);
        }
        sizes
    };
    let sizes: Vec<Vec<usize>> = shares().map(count_share).collect();

    let mut keys = vec![0; total];
    shares()
        .zip(carve(&mut keys, &sizes))
        .for_each(|(share, mut room)| {
            for stretch in share {
                for (&score, side) in stretch.scores().iter().zip(stretch.sides()) {
                    let (key, bucket) = place(score, side);
                    *room[bucket].next().expect("the bucket was counted") = key;
                }
            }
        });

    let totals: Vec<usize> = (0..2 * buckets.count)
        .map(|bucket| sizes.iter().map(|share| share[bucket]).sum())
        .collect();
    let mut rest = &mut keys[..];
    let parts: Vec<_> = totals
        .iter()
        .filter_map(|&size| rest.split_off_mut(..size))
        .collect();
    parts
        .into_par_iter()
        .for_each_init(Scratch::default, |scratch, part| scratch.sort(part));
    (keys, totals[..buckets.count].iter().sum())
}

/// Gives each share its own room in every bucket.
fn carve<'a>(
    mut keys: &'a mut [u64],
    sizes: &[Vec<usize>],
) -> Vec<Vec<std::slice::IterMut<'a, u64>>> {
    let mut rooms: Vec<Vec<_>> = sizes.iter().map(|_| Vec::new()).collect();
    for bucket in 0..sizes.first().map_or(0, Vec::len) {
        for (room, share) in rooms.iter_mut().zip(sizes) {
            room.push(
                keys.split_off_mut(..share[bucket])
                    .unwrap_or_default()
                    .iter_mut(),
            );
        }
    }
    rooms
}

/// The space in which a bucket is sorted.
#[derive(Default)]
struct Scratch {
    keys: Vec<u64>,
    starts: Vec<u32>,
}

impl Scratch {
    /// Deals keys into more bins than there are keys, which leaves little for an insertion sort.
    fn sort(&mut self, keys: &mut [u64]) {
        if keys.len() < SMALL {
            return keys.sort_unstable();
        }
        if keys.len() > 64 * BUCKET {
            return keys.par_sort_unstable();
        }
        let bins = Bins::over(keys, keys.len().ilog2() + 2);
        self.starts.clear();
        self.starts.resize(bins.last + 1, 0);
        keys.iter().for_each(|&key| self.starts[bins.of(key)] += 1);
        let (mut start, mut fullest) = (0, 0);
        for slot in &mut self.starts {
            fullest = fullest.max(*slot);
            start += std::mem::replace(slot, start);
        }
        // Crowded bins would make the insertion sort quadratic.
        if fullest > 64 {
            return keys.sort_unstable();
        }
        self.keys.resize(keys.len(), 0);
        for &key in keys.iter() {
            let slot = &mut self.starts[bins.of(key)];
            self.keys[*slot as usize] = key;
            *slot += 1;
        }
        insert_in_order(&self.keys, keys);
    }
}

/// Copies nearly sorted keys into order. The usual step, a swap of neighbours, takes no branch.
fn insert_in_order(from: &[u64], to: &mut [u64]) {
    let mut greatest = from[0];
    for (index, &key) in from.iter().enumerate().skip(1) {
        let lesser = key.min(greatest);
        greatest = key.max(greatest);
        let mut at = index - 1;
        while at > 0 && to[at - 1] > lesser {
            to[at] = to[at - 1];
            at -= 1;
        }
        to[at] = lesser;
    }
    to[from.len() - 1] = greatest;
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
    use rand_xoshiro::Xoshiro256PlusPlus;

    use super::*;

    impl Stretch for &[f64] {
        fn scores(&self) -> &[f64] {
            self
        }

        fn sides(&self) -> impl Iterator<Item = bool> {
            (0..).map(|row| row % 3 == 0)
        }
    }

    #[test]
    fn keys_ascend_as_scores_descend() {
        let scores = [
            f64::INFINITY,
            1.0,
            5e-324,
            0.0,
            -5e-324,
            -2.0,
            f64::NEG_INFINITY,
        ];
        assert!(scores.map(key).is_sorted_by(|a, b| a < b));
        assert_eq!(scores.map(key).map(score), scores);
        assert_eq!(key(-0.0), key(0.0));
    }

    #[test]
    fn any_shape_of_scores_sorts_as_the_standard_sort_does() {
        let mut random = Xoshiro256PlusPlus::seed_from_u64(1);
        let shapes: [fn(f64) -> f64; 5] = [
            |u| u,
            |u| (u * 20.0).round(),
            |u| 1.0 - u.powi(40),
            |u| (u - 0.5).powi(-9),
            |_| 0.25,
        ];
        for (shape, rows) in shapes
            .into_iter()
            .flat_map(|shape| [(shape, 0), (shape, 7), (shape, 60_000)])
        {
            let scores: Vec<f64> = (0..rows).map(|_| shape(random.random())).collect();
            let stretches: Vec<&[f64]> = scores.chunks(3000).collect();
            let mut expected: Vec<_> = scores
                .iter()
                .enumerate()
                .map(|(row, &score)| (row % 3 == 0, key(score)))
                .collect();
            expected.sort_unstable();
            let (keys, negatives) = by_side(&stretches);
            assert!(
                keys.iter()
                    .enumerate()
                    .map(|(at, &key)| (at >= negatives, key))
                    .eq(expected)
            );
        }
    }
}
