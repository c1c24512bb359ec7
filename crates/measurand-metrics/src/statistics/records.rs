//! Rows of statistics that add up, kept by unit of resampling in bounded memory.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::draws::scatter;

/// Past this many units, they are dealt at random into this many buckets, which are resampled in their place.
pub const BUCKETS: usize = 10_000;

/// The grand sum of some rows of statistics, and their sum in each unit of resampling.
///
/// Counts are exact, since an f64 holds every integer up to 2^53.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Records {
    total: Vec<f64>,
    /// A row for each unit or, once folded, for each bucket.
    units: Vec<f64>,
    /// The number of rows pushed.
    rows: u64,
    /// The unit of each cluster, by the hash of its name. Empty without clusters, and once folded.
    clusters: BTreeMap<u64, usize>,
    folded: bool,
}

impl Records {
    /// No rows yet, of `width` statistics each.
    pub fn new(width: usize) -> Self {
        Self {
            total: vec![0.0; width],
            units: Vec::new(),
            rows: 0,
            clusters: BTreeMap::new(),
            folded: false,
        }
    }

    /// The sum of all rows, added in the order given.
    pub fn total(&self) -> &[f64] {
        &self.total
    }

    /// The number of units, or of buckets.
    pub fn units(&self) -> usize {
        self.units.len().checked_div(self.width()).unwrap_or(0)
    }

    fn width(&self) -> usize {
        self.total.len()
    }

    /// Whether records read from a file hold together, with `width` statistics a row.
    pub fn is_valid(&self, width: usize) -> bool {
        self.width() == width
            && self.rows <= 1 << 53
            && self.units.len() == self.units() * width
            && self.units() <= BUCKETS
            && (!self.folded || self.units() == BUCKETS)
            && self.clusters.values().all(|&unit| unit < self.units())
    }

    /// Adds a row, as a unit of its own or to the unit of its cluster.
    pub fn push(&mut self, row: &[f64], cluster: Option<&str>) {
        add(&mut self.total, row);
        self.add_to_unit(row, cluster.map(stable_hash), self.rows);
        self.rows += 1;
    }

    /// Adds the rows of `other`, which has the same width. A cluster that is in both stays one unit.
    pub fn merge(&mut self, other: &Self) {
        add(&mut self.total, &other.total);
        if other.folded {
            self.fold();
            add(&mut self.units, &other.units);
        } else {
            for (position, (row, cluster)) in (self.rows..).zip(other.rows_with_clusters()) {
                self.add_to_unit(row, cluster, position);
            }
        }
        self.rows = self.rows.saturating_add(other.rows);
    }

    /// Adds to `sum` the statistics from column `start` on, with unit `u` counted `draws[u]` times.
    pub fn add_drawn(&self, draws: &[f64], start: usize, sum: &mut [f64]) {
        let width = sum.len();
        let row = |unit: usize| &self.units[unit * self.width() + start..][..width];
        // Four rows at a time, so that the sum is loaded and stored a quarter as often.
        let (fours, rest) = draws.as_chunks::<4>();
        for (four, &[p, q, r, s]) in fours.iter().enumerate() {
            let [a, b, c, d] = [0, 1, 2, 3].map(|offset| row(4 * four + offset));
            for i in 0..width {
                sum[i] += (p * a[i] + q * b[i]) + (r * c[i] + s * d[i]);
            }
        }
        for (unit, times) in (4 * fours.len()..).zip(rest) {
            sum.iter_mut()
                .zip(row(unit))
                .for_each(|(sum, x)| *sum += times * x);
        }
    }

    fn add_to_unit(&mut self, row: &[f64], cluster: Option<u64>, position: u64) {
        let known = cluster.and_then(|hash| self.clusters.get(&hash).copied());
        if known.is_none() && !self.folded {
            let next = self.units();
            if next < BUCKETS {
                self.clusters.extend(cluster.map(|hash| (hash, next)));
                return self.units.extend_from_slice(row);
            }
            self.fold();
        }
        // Dealing in turn would mirror any period in the input's order, so deal by a hash.
        let bucket = || (scatter(cluster.unwrap_or(position)) % BUCKETS as u64) as usize;
        let start = known.unwrap_or_else(bucket) * self.width();
        add(&mut self.units[start..], row);
    }

    fn fold(&mut self) {
        if self.folded {
            return;
        }
        let mut folded = Self {
            total: self.total.clone(),
            units: vec![0.0; BUCKETS * self.width()],
            rows: self.rows,
            clusters: BTreeMap::new(),
            folded: true,
        };
        for (position, (row, cluster)) in (0..).zip(self.rows_with_clusters()) {
            folded.add_to_unit(row, cluster, position);
        }
        *self = folded;
    }

    fn rows_with_clusters(&self) -> impl Iterator<Item = (&[f64], Option<u64>)> {
        let mut clusters = vec![None; self.units()];
        for (&hash, &unit) in &self.clusters {
            clusters[unit] = Some(hash);
        }
        self.units.chunks_exact(self.width().max(1)).zip(clusters)
    }
}

fn add(sum: &mut [f64], row: &[f64]) {
    sum.iter_mut().zip(row).for_each(|(sum, x)| *sum += x);
}

/// FNV-1a. Saved states hold these hashes, so the function can never change.
fn stable_hash(name: &str) -> u64 {
    name.bytes().fold(0xcbf2_9ce4_8422_2325, |hash, byte| {
        (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn records(rows: std::ops::Range<u64>, clusters: Option<u64>) -> Records {
        let mut records = Records::new(2);
        for row in rows {
            let cluster = clusters.map(|count| (row % count).to_string());
            records.push(&[1.0, row as f64], cluster.as_deref());
        }
        records
    }

    #[test]
    fn folding_keeps_the_sum() {
        let records = records(0..25_000, None);
        let mut sum = [0.0; 2];
        records.add_drawn(&[1.0; BUCKETS], 0, &mut sum);
        assert_eq!(records.units(), BUCKETS);
        assert_eq!(sum, [25_000.0, 25_000.0 * 24_999.0 / 2.0]);
        assert_eq!(records.total(), sum);
    }

    #[test]
    fn shards_merge_into_the_units_of_one_run() {
        for (split, end, clusters) in [
            (7, 30, None),
            (7, 30, Some(4)),
            (8_000, 15_000, None),
            (12_000, 30_000, Some(11_000)),
        ] {
            let mut merged = records(0..split, clusters);
            merged.merge(&records(split..end, clusters));
            assert_eq!(merged, records(0..end, clusters));
            assert!(merged.is_valid(2));
        }
    }

    #[test]
    fn draws_weigh_each_unit() {
        let mut sum = [0.0];
        records(0..5, None).add_drawn(&[0.0, 2.0, 0.0, 1.0, 2.0], 1, &mut sum);
        assert_eq!(sum, [2.0 + 3.0 + 8.0]);
    }
}
