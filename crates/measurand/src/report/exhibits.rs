//! The curves and examples that the HTML page shows. All are bounded, whatever the input's size.

use serde::{Deserialize, Serialize};

/// The most examples of one kind that a task keeps.
pub(crate) const EXAMPLES: usize = 8;
/// The most characters of a text that an example keeps.
pub(crate) const EXCERPT: usize = 1500;

/// All that the HTML page shows besides numbers.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Exhibits {
    /// Curves for each system and class that has scores.
    pub curves: Vec<Curves>,
    /// The segments on which the systems did worst, the worst first.
    pub worst: Vec<Segment>,
    /// The segments on which the systems differ most, the most first.
    pub differing: Vec<Segment>,
    /// The passages that surprised the models most, the most first.
    pub passages: Vec<Passage>,
}

/// How one system's scores separate one class from the rest.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Curves {
    /// The system's index.
    pub system: usize,
    /// The class.
    pub class: String,
    /// The decisions at a few hundred thresholds at most, falling to the least score.
    pub cuts: Vec<Cut>,
    /// Mean score and share of positives in each bin that has rows; empty unless scores are probabilities.
    pub calibration: Vec<[f64; 2]>,
}

/// The rows that are called positive at one threshold.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Cut {
    /// The least score that is called positive.
    pub threshold: f64,
    /// The count or weight of those rows that are positive.
    pub true_positives: f64,
    /// The count or weight of those that are not.
    pub false_positives: f64,
}

/// A segment, with what each system made of it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Segment {
    /// Its id, or its number from 1.
    pub name: String,
    /// The metric by which it was chosen.
    pub metric: String,
    /// Excerpts of its references.
    pub references: Vec<String>,
    /// An excerpt of each system's hypothesis.
    pub hypotheses: Vec<String>,
    /// Each system's score on it.
    pub scores: Vec<f64>,
    /// BERTScore's view of it, if that was among the metrics.
    pub similarities: Vec<Similarity>,
}

/// The cosine similarity of each token of a hypothesis with each of a reference, for some dozens of each.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Similarity {
    /// The system's index.
    pub system: usize,
    /// The rows.
    pub hypothesis_tokens: Vec<String>,
    /// The columns.
    pub reference_tokens: Vec<String>,
    /// The matrix, row by row.
    pub values: Vec<f32>,
}

/// Some dozens of tokens, with how much each surprised a model.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Passage {
    /// The system's index.
    pub system: usize,
    /// Where the passage is, such as `document 3`.
    pub name: String,
    /// Each token's text, with any space before it, and its surprisal in nats.
    pub tokens: Vec<(String, f32)>,
}

/// The start of `text`, marked where it was cut.
pub(crate) fn excerpt(text: &str) -> String {
    crate::render::shorten(text, EXCERPT).into_owned()
}

/// The [`EXAMPLES`] values with the greatest keys; on a tie, the first offered.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Top<T>(Vec<(f64, T)>);

impl<T> Default for Top<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> Top<T> {
    /// Keeps what `make` gives if `key` earns a place. Otherwise `make` is not called.
    pub(crate) fn offer(&mut self, key: f64, make: impl FnOnce() -> T) {
        let place = self.0.partition_point(|(kept, _)| *kept >= key);
        if place < EXAMPLES && !key.is_nan() {
            self.0.truncate(EXAMPLES - 1);
            self.0.insert(place, (key, make()));
        }
    }

    /// Offers each value of `later`.
    pub(crate) fn merge(&mut self, later: Self) {
        for (key, value) in later.0 {
            self.offer(key, || value);
        }
    }

    /// The values, from the greatest key down.
    pub(crate) fn values(&self) -> impl Iterator<Item = &T> {
        self.0.iter().map(|(_, value)| value)
    }

    /// The same, to change.
    pub(crate) fn values_mut(&mut self) -> impl Iterator<Item = &mut T> {
        self.0.iter_mut().map(|(_, value)| value)
    }
}

impl<T> IntoIterator for Top<T> {
    type Item = (f64, T);
    type IntoIter = std::vec::IntoIter<(f64, T)>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}
