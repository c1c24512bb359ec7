//! The relative positions of DeBERTa's disentangled attention (He et al., 2021).

/// A map from the table of relative embeddings to keys or queries.
#[derive(Clone, Copy, Debug)]
pub(super) struct RelativeMap {
    pub name: &'static str,
    pub bias: bool,
}

/// How distances between tokens are embedded.
#[derive(Clone, Copy, Debug)]
pub(super) struct RelativePositions {
    /// The greatest distance that is told apart.
    pub farthest: usize,
    /// The number of buckets on each side, if far distances share them.
    pub buckets: Option<usize>,
    /// Whether the table passes through a norm.
    pub normalized: bool,
    /// For the content-to-position term.
    pub keys: Option<RelativeMap>,
    /// For the position-to-content term.
    pub queries: Option<RelativeMap>,
}

impl RelativePositions {
    /// The rows of the table.
    pub fn count(&self) -> usize {
        2 * self.buckets.unwrap_or(self.farthest)
    }

    /// The table's row for each key from `length - 1` before its query to as far after it.
    pub fn indices(&self, length: usize) -> Vec<u32> {
        let (reach, count) = (length as i64 - 1, self.count() as i64);
        let index = |behind: i64| {
            let bucket = behind.signum() * self.bucket(behind.abs());
            (count / 2 + bucket).clamp(0, count - 1) as u32
        };
        (-reach..=reach).rev().map(index).collect()
    }

    /// Near distances have a bucket each; the other half of the buckets grow geometrically.
    fn bucket(&self, distance: i64) -> i64 {
        match self.buckets.map(|buckets| buckets as i64 / 2) {
            Some(near) if distance > near => {
                // In f32, as transformers does it, so that the edges of the buckets agree.
                let whole_way = (((self.farthest - 1) as f64 / near as f64) as f32).ln();
                let share = (distance as f32 / near as f32).ln() / whole_way;
                near + (share * (near - 1) as f32).ceil() as i64
            }
            _ => distance,
        }
    }
}
