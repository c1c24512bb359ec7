//! Seeded items that hold something for every task.

use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

pub const WORDS: [&str; 8] = ["cat", "sat", "on", "mat", "dog", "ran", "far", "home"];

#[derive(Clone)]
pub struct Item {
    /// Indexes of classes. Tasks with one label an item take the first.
    pub truth: Vec<usize>,
    pub predicted: Vec<usize>,
    pub probabilities: [f64; 3],
    pub weight: f64,
    pub reference: String,
    pub hypothesis: String,
}

impl Item {
    pub fn perfect(mut self) -> Self {
        self.predicted = self.truth.clone();
        self.probabilities = [0, 1, 2].map(|class| f64::from(class == self.truth[0]));
        self.hypothesis = self.reference.clone();
        self
    }

    pub fn empty(mut self) -> Self {
        self.predicted.clear();
        self.hypothesis.clear();
        self
    }
}

pub fn random(seed: u64) -> Vec<Item> {
    let rng = &mut Xoshiro256PlusPlus::seed_from_u64(seed);
    let item = |_| {
        let truth: Vec<usize> = (0..2).map(|_| rng.random_range(0..3)).collect();
        let predicted = truth
            .iter()
            .map(|&class| {
                if rng.random_bool(0.3) {
                    rng.random_range(0..3)
                } else {
                    class
                }
            })
            .collect();
        // Few distinct values, so that scores tie.
        let odds = [0, 1, 2]
            .map(|class| f64::from(rng.random_range(1..6) + 2 * i32::from(class == truth[0])));
        let words: Vec<&str> = (0..rng.random_range(4..9))
            .map(|_| WORDS[rng.random_range(0..8)])
            .collect();
        let kept: Vec<&str> = words
            .iter()
            .copied()
            .filter(|_| rng.random_bool(0.85))
            .collect();
        Item {
            truth,
            predicted,
            probabilities: odds.map(|share| share / odds.iter().sum::<f64>()),
            weight: 1.0,
            reference: words.join(" "),
            hypothesis: kept.join(" "),
        }
    };
    (0..40).map(item).collect()
}
